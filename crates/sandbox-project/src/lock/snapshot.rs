//! The hashes of a project's dependencies, as a lock stores them.

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::io::{self, BufRead, BufReader};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::OpenOptionsExt;
use std::path::Path;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::{Duration, SystemTime};

use data_encoding::HEXLOWER;
use rayon::prelude::*;
use sandbox_core::{Error, Remedy, Result};
use sandbox_process::Context;
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

use super::walk::{Item, Stamp, as_path};
use super::{ChangeKind, Difference};

const HEADER: &[u8] = b"sandbox lock 1\n";

/// A file that changed this recently could change again and keep its stamp, since file times are coarse.
const CLOCK_GRAIN: Duration = Duration::from_millis(20);
/// The same, for a filesystem that keeps whole seconds.
const WHOLE_SECONDS_GRAIN: Duration = Duration::from_secs(2);

/// Told how many entries are done and how many there are, from many threads.
pub type Progress<'a> = &'a (dyn Fn(usize, usize) + Sync);

#[derive(Serialize, Deserialize)]
struct Record<'a> {
    path: &'a [u8],
    mode: u32,
    /// Of a file's content or a link's target.
    hash: [u8; 32],
    /// While the file has this stamp, it need not be read again.
    stamp: Option<Stamp>,
}

/// Sorted by path.
pub(super) struct Snapshot<'a>(Vec<Record<'a>>);

impl<'a> Snapshot<'a> {
    /// Hashes the `items` that `earlier` has no valid hash for.
    pub(super) fn take(
        project: &Path,
        items: &'a [Item],
        earlier: Option<&Snapshot<'_>>,
        progress: Progress<'_>,
    ) -> Result<Self> {
        let (done, started) = (AtomicUsize::new(0), SystemTime::now());
        let records = items.par_iter().enumerate().map(|(index, item)| {
            let known = earlier
                .and_then(|earlier| earlier.find(index, &item.path))
                .filter(|known| known.stamp == Some(item.stamp));
            let hash = match known {
                Some(known) => known.hash,
                None => hash(project, item).context(as_path(&item.path).display())?,
            };
            progress(done.fetch_add(1, Ordering::Relaxed) + 1, items.len());
            let stamp = Some(item.stamp).filter(|stamp| has_settled(stamp, started));
            Ok(Record {
                path: &item.path,
                mode: item.mode,
                hash,
                stamp,
            })
        });
        records.collect::<Result<_>>().map(Self)
    }

    /// With nothing added or removed, a path is where it was.
    fn find(&self, likely_index: usize, path: &[u8]) -> Option<&Record<'a>> {
        let likely = self
            .0
            .get(likely_index)
            .filter(|record| record.path == path);
        likely.or_else(|| {
            self.0.get(
                self.0
                    .binary_search_by(|record| record.path.cmp(path))
                    .ok()?,
            )
        })
    }

    pub(super) fn changes_since(&self, locked: &Snapshot<'_>) -> Vec<Difference> {
        let mut changes = BTreeMap::new();
        for (index, now) in self.0.iter().enumerate() {
            match locked.find(index, now.path) {
                None => changes.insert(now.path, ChangeKind::Added),
                Some(then) if (then.mode, then.hash) != (now.mode, now.hash) => {
                    changes.insert(now.path, ChangeKind::Modified)
                }
                Some(_) => None,
            };
        }
        let removed = locked
            .0
            .iter()
            .enumerate()
            .filter(|(index, then)| self.find(*index, then.path).is_none());
        changes.extend(removed.map(|(_, then)| (then.path, ChangeKind::Deleted)));
        changes
            .into_iter()
            .map(|(path, kind)| Difference {
                path: as_path(path).to_owned(),
                kind,
            })
            .collect()
    }

    pub(super) fn digest(&self) -> String {
        let mut whole = Sha256::new();
        for record in self
            .0
            .iter()
            .filter(|record| !super::walk::is_bytecode(as_path(record.path)))
        {
            whole.update([record.path, b"\0", &record.mode.to_be_bytes(), &record.hash].concat());
        }
        HEXLOWER.encode(&whole.finalize())
    }

    pub(super) fn encode(&self) -> Result<Vec<u8>> {
        postcard::to_extend(&self.0, HEADER.to_vec())
            .map_err(|error| Error::Internal(error.to_string()))
    }

    pub(super) fn decode(stored: &'a [u8]) -> Result<Self> {
        let records = stored
            .strip_prefix(HEADER)
            .and_then(|body| postcard::from_bytes(body).ok());
        let problem = "the dependency lock is damaged, or comes from another version";
        records
            .map(Self)
            .ok_or_else(|| Error::refused(problem, Remedy::Lock))
    }
}

fn has_settled(stamp: &Stamp, now: SystemTime) -> bool {
    let (Ok(seconds), Ok(nanoseconds)) = (stamp.changed.0.try_into(), stamp.changed.1.try_into())
    else {
        return false;
    };
    let grain = if nanoseconds == 0 {
        WHOLE_SECONDS_GRAIN
    } else {
        CLOCK_GRAIN
    };
    SystemTime::UNIX_EPOCH
        .checked_add(Duration::new(seconds, nanoseconds) + grain)
        .is_some_and(|settled| settled < now)
}

fn hash(project: &Path, item: &Item) -> io::Result<[u8; 32]> {
    let (path, mut hasher) = (project.join(as_path(&item.path)), Sha256::new());
    if item.is(libc::S_IFLNK) {
        hasher.update(fs::read_link(path)?.as_os_str().as_bytes());
    } else if item.is(libc::S_IFREG) {
        let file = File::options()
            .read(true)
            .custom_flags(libc::O_NOFOLLOW | libc::O_NONBLOCK)
            .open(path)?;
        let mut reader = BufReader::with_capacity(64 * 1024, file);
        while let chunk @ [_, ..] = reader.fill_buf()? {
            let length = chunk.len();
            hasher.update(chunk);
            reader.consume(length);
        }
    }
    Ok(hasher.finalize().into())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_lock_of_the_first_format_is_read() {
        // One record: the path, the mode 0o100644, the hash, and a stamp (inode 5, size 6, change time 7 s 8 ns).
        let fixture = [
            b"sandbox lock 1\n\x01\x08vendor/a\xa4\x83\x02".as_slice(),
            &[9; 32],
            b"\x01\x05\x06\x0e\x10",
        ]
        .concat();
        let snapshot = Snapshot::decode(&fixture).unwrap();
        let record = &snapshot.0[0];
        assert_eq!(
            (record.path, record.mode, record.hash),
            (b"vendor/a".as_slice(), 0o100644, [9; 32])
        );
        assert_eq!(
            record.stamp,
            Some(Stamp {
                inode: 5,
                size: 6,
                changed: (7, 8)
            })
        );
        assert_eq!(snapshot.encode().unwrap(), fixture);
        assert!(Snapshot::decode(&fixture[..30]).is_err());
    }
}
