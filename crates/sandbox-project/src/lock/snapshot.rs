//! The hashes of a project's dependencies, as a lock stores them.

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::fs::{self, File};
use std::io::{self, BufRead, BufReader, Read};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::OpenOptionsExt;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::{Duration, SystemTime};

use data_encoding::HEXLOWER;
use rayon::prelude::*;
use sandbox_core::Result;
use sandbox_process::Context;
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

use super::walk::{Item, Stamp, as_path, joined};
use super::{ChangeKind, Difference, steady};

/// A file that changed this recently could change again and keep its stamp, since file times are coarse.
const CLOCK_GRAIN: Duration = Duration::from_millis(20);
/// The same, for a filesystem that keeps whole seconds.
const WHOLE_SECONDS_GRAIN: Duration = Duration::from_secs(2);

/// Told how many entries are done and how many there are, from many threads.
pub type Progress<'a> = &'a (dyn Fn(usize, usize) + Sync);

type Hash = [u8; 32];

#[derive(Serialize, Deserialize)]
pub(super) struct Record<'a> {
    #[serde(borrow)]
    pub(super) path: Cow<'a, [u8]>,
    pub(super) mode: u32,
    /// Of a file's content, less what is not [`steady`], or of a link's target.
    pub(super) hash: Hash,
    /// While the file has this stamp, it need not be read again.
    pub(super) stamp: Option<Stamp>,
    /// Of the whole content, where that is another. The first format has only these.
    #[serde(skip)]
    whole_hash: Option<Hash>,
}

impl Record<'_> {
    fn matches(&self, locked: &Record<'_>) -> bool {
        self.mode == locked.mode
            && (self.hash == locked.hash || self.whole_hash == Some(locked.hash))
    }
}

/// Sorted by path.
#[derive(Default, Serialize, Deserialize)]
pub(super) struct Snapshot<'a>(#[serde(borrow)] Vec<Record<'a>>);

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
            let (hash, whole_hash) = match known {
                Some(known) => (known.hash, None),
                None => hash(project, item).context(as_path(&item.path).display())?,
            };
            progress(done.fetch_add(1, Ordering::Relaxed) + 1, items.len());
            let stamp = Some(item.stamp).filter(|stamp| has_settled(stamp, started));
            Ok(Record {
                path: Cow::Borrowed(&item.path),
                mode: item.mode,
                hash,
                stamp,
                whole_hash,
            })
        });
        records.collect::<Result<_>>().map(Self)
    }

    pub(super) fn records(&self) -> &[Record<'a>] {
        &self.0
    }

    /// The dependency folders that it was taken of.
    pub(super) fn roots(&self) -> Vec<PathBuf> {
        let mut roots: Vec<&[u8]> = Vec::new();
        for record in &self.0 {
            let holds_it = |root: &&[u8]| {
                let below = record.path.strip_prefix(*root);
                below.is_some_and(|below| below.starts_with(b"/"))
            };
            if !roots.iter().rev().any(holds_it) {
                roots.push(&record.path);
            }
        }
        roots.into_iter().map(|root| as_path(root).into()).collect()
    }

    /// Adds the records of an older snapshot of the subfolder `prefix`, for the folders that this one lacks.
    pub(super) fn include(&mut self, prefix: &[u8], older: Self) {
        if self.0.is_empty() && prefix.is_empty() {
            *self = older;
            return;
        }
        let covered = self.roots();
        for mut record in older.0 {
            record.path = joined(prefix, &record.path).into();
            if !covered
                .iter()
                .any(|root| as_path(&record.path).starts_with(root))
            {
                self.0.push(record);
            }
        }
        self.0.sort_by(|one, other| one.path.cmp(&other.path));
        self.0.dedup_by(|one, other| one.path == other.path);
    }

    /// Drops the records at and below `path`.
    pub(super) fn forget(&mut self, path: &Path) {
        self.0
            .retain(|record| !as_path(&record.path).starts_with(path));
    }

    /// Has them read again, since their hashes may be of the first format.
    pub(super) fn forget_stamps_of_rewritten_files(&mut self) {
        for record in &mut self.0 {
            if steady::filter_for(as_path(&record.path)).is_some() {
                record.stamp = None;
            }
        }
    }

    /// Takes over the hash and the stamp of each file that still matches.
    pub(super) fn refresh_from(&mut self, now: &Snapshot<'_>) {
        for (index, record) in self.0.iter_mut().enumerate() {
            if let Some(found) = now.find(index, &record.path)
                && found.matches(record)
            {
                record.hash = found.hash;
                record.stamp = found.stamp;
            }
        }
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
                    .binary_search_by(|record| (*record.path).cmp(path))
                    .ok()?,
            )
        })
    }

    pub(super) fn changes_since(&self, locked: &Snapshot<'_>) -> Vec<Difference> {
        let mut changes = BTreeMap::new();
        for (index, now) in self.0.iter().enumerate() {
            match locked.find(index, &now.path) {
                None => changes.insert(&*now.path, ChangeKind::Added),
                Some(then) if !now.matches(then) => {
                    changes.insert(&*now.path, ChangeKind::Modified)
                }
                Some(_) => None,
            };
        }
        let removed = locked
            .0
            .iter()
            .enumerate()
            .filter(|(index, then)| self.find(*index, &then.path).is_none())
            .filter(|(_, then)| !steady::may_be_missing(as_path(&then.path)));
        changes.extend(removed.map(|(_, then)| (&*then.path, ChangeKind::Deleted)));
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
            .filter(|record| !super::walk::is_bytecode(as_path(&record.path)))
        {
            whole.update(
                [
                    &*record.path,
                    b"\0",
                    &record.mode.to_be_bytes(),
                    &record.hash,
                ]
                .concat(),
            );
        }
        HEXLOWER.encode(&whole.finalize())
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

/// The hash to record, and that of the whole content if it is another.
fn hash(project: &Path, item: &Item) -> io::Result<(Hash, Option<Hash>)> {
    let path = project.join(as_path(&item.path));
    let mut hasher = Sha256::new();
    if item.is(libc::S_IFLNK) {
        hasher.update(fs::read_link(path)?.as_os_str().as_bytes());
    } else if item.is(libc::S_IFREG) {
        let file = File::options()
            .read(true)
            .custom_flags(libc::O_NOFOLLOW | libc::O_NONBLOCK)
            .open(&path)?;
        if let Some(filter) = steady::filter_for(&path)
            && item.stamp.size < steady::LARGEST
        {
            return hash_rewritten(file, |text| filter(text, &path));
        }
        let mut reader = BufReader::with_capacity(64 * 1024, file);
        while let chunk @ [_, ..] = reader.fill_buf()? {
            let length = chunk.len();
            hasher.update(chunk);
            reader.consume(length);
        }
    }
    Ok((hasher.finalize().into(), None))
}

fn hash_rewritten(file: File, filter: impl Fn(&str) -> String) -> io::Result<(Hash, Option<Hash>)> {
    let mut content = Vec::new();
    file.take(steady::LARGEST).read_to_end(&mut content)?;
    let whole = Sha256::digest(&content).into();
    Ok(match str::from_utf8(&content) {
        Ok(text) => (Sha256::digest(filter(text)).into(), Some(whole)),
        Err(_) => (whole, None),
    })
}
