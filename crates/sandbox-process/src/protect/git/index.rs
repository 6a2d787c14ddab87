//! Notes the masks' stats in an index, for the time of a call.
//!
//! They never match the host's files, so the user's git compares those by content. No edit is hidden
//! from it, even if the call is killed and they stay.

use std::collections::{BTreeMap, BTreeSet};
use std::fs::{File, Metadata};
use std::io::{self, Read, Write};
use std::os::unix::fs::{MetadataExt, fchown};

use cap_std::fs::{Dir, OpenOptions};
use sandbox_guard::git::{FileStat, Repository, with_stats};

const INDEX: &str = "index";
const LOCK: &str = "index.lock";
/// A command may have made the file, and it is read into memory.
const LARGEST: u64 = 256 << 20;

/// Stats, by tracked path.
pub(super) type Stats = BTreeMap<Vec<u8>, FileStat>;

pub(super) fn stat_of(file: &Metadata) -> FileStat {
    FileStat {
        changed: [file.ctime() as u32, file.ctime_nsec() as u32],
        modified: [file.mtime() as u32, file.mtime_nsec() as u32],
        device: file.dev() as u32,
        inode: file.ino() as u32,
        owner: [file.uid(), file.gid()],
        size: file.size() as u32,
    }
}

/// An index that holds the masks' stats. Dropping it takes them out.
pub(super) struct NotedMasks {
    git_folder: Dir,
    repository: Repository,
    written: File,
    originals: Stats,
    /// The user's git would take these for modified, by their size alone.
    resized: BTreeSet<Vec<u8>>,
}

impl NotedMasks {
    /// It is `None` if the index is locked or cannot be changed. Git then runs the masks' filter.
    pub(super) fn new(git_folder: Dir, repository: Repository, masks: &Stats) -> Option<Self> {
        let mut originals = Stats::new();
        let mut resized = BTreeSet::new();
        let written = rewrite(&git_folder, |index, _| {
            with_stats(&repository, index, |entry| {
                let mask = *masks.get(entry.path)?;
                originals.insert(entry.path.into(), entry.stat);
                if mask.size != entry.stat.size {
                    resized.insert(entry.path.into());
                }
                Some(mask)
            })
        });
        Some(Self {
            written: written.ok()??,
            git_folder,
            repository,
            originals,
            resized,
        })
    }
}

impl Drop for NotedMasks {
    fn drop(&mut self) {
        let written = self.written.metadata().map(|found| found.ino()).ok();
        // If that fails, they stay as they do after a kill.
        let _ = rewrite(&self.git_folder, |index, found| {
            with_stats(&self.repository, index, |entry| {
                // The old stats are true only of the old entries, and of the index's old time.
                if written == Some(found.ino()) {
                    return self.originals.get(entry.path).copied();
                }
                self.resized.contains(entry.path).then(FileStat::default)
            })
        });
    }
}

/// Replaces the index under git's lock, if `change` gives a new content. Gives the new file.
fn rewrite(
    git_folder: &Dir,
    change: impl FnOnce(&[u8], &Metadata) -> Option<Vec<u8>>,
) -> io::Result<Option<File>> {
    let mut options = OpenOptions::new();
    options.write(true).create_new(true);
    let lock = git_folder.open_with(LOCK, &options)?.into_std();
    let outcome = replace_by(lock, git_folder, change);
    if !matches!(outcome, Ok(Some(_))) {
        git_folder.remove_file(LOCK)?;
    }
    outcome
}

fn replace_by(
    mut lock: File,
    git_folder: &Dir,
    change: impl FnOnce(&[u8], &Metadata) -> Option<Vec<u8>>,
) -> io::Result<Option<File>> {
    let named = git_folder.symlink_metadata(INDEX)?;
    if !named.is_file() || named.len() > LARGEST {
        return Ok(None);
    }
    let mut old = git_folder.open(INDEX)?.into_std();
    let found = old.metadata()?;
    let mut content = Vec::new();
    old.read_to_end(&mut content)?;
    let Some(content) = change(&content, &found) else {
        return Ok(None);
    };
    lock.write_all(&content)?;
    lock.set_permissions(found.permissions())?;
    // Only root may give it to another user, and git itself would not.
    let _ = fchown(&lock, Some(found.uid()), Some(found.gid()));
    // Git distrusts the stat of a file that is as new as the index. A later time would end that.
    lock.set_modified(found.modified()?)?;
    git_folder.rename(LOCK, git_folder, INDEX)?;
    Ok(Some(lock))
}
