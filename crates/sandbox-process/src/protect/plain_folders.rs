//! Remembers the folders in which a search found nothing, so that the next one need not list them.

use std::collections::HashMap;
use std::fs::Metadata;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::SystemTime;

/// A filesystem's clock may be this coarse, so a change this soon after another may not show.
const COARSEST_CLOCK_SECONDS: u64 = 2;

/// By the granted root, and then by the folder.
#[derive(Default)]
pub(super) struct PlainFolders(Mutex<HashMap<(PathBuf, PathBuf), Plain>>);

struct Plain {
    stamp: Stamp,
    subfolders: Vec<PathBuf>,
}

/// It differs once a folder has been replaced, or has gained or lost a name. No command can set it.
#[derive(Clone, Copy, PartialEq)]
pub(super) struct Stamp {
    device: u64,
    inode: u64,
    changed: (i64, i64),
}

impl Stamp {
    /// `None` if the folder has changed too recently to be trusted.
    pub(super) fn of(folder: &Metadata) -> Option<Self> {
        let now = SystemTime::UNIX_EPOCH.elapsed().ok()?.as_secs();
        let is_settled = folder.ctime().unsigned_abs() + COARSEST_CLOCK_SECONDS < now;
        is_settled.then(|| Self {
            device: folder.dev(),
            inode: folder.ino(),
            changed: (folder.ctime(), folder.ctime_nsec()),
        })
    }
}

impl PlainFolders {
    /// The folders in `folder`, if it is still as it was.
    pub(super) fn subfolders(
        &self,
        root: &Path,
        folder: &Path,
        stamp: Stamp,
    ) -> Option<Vec<PathBuf>> {
        let folders = self.folders();
        let plain = folders.get(&(root.into(), folder.into()))?;
        (plain.stamp == stamp).then(|| plain.subfolders.clone())
    }

    pub(super) fn note(&self, root: &Path, folder: &Path, stamp: Stamp, subfolders: Vec<PathBuf>) {
        let plain = Plain { stamp, subfolders };
        self.folders().insert((root.into(), folder.into()), plain);
    }

    fn folders(&self) -> MutexGuard<'_, HashMap<(PathBuf, PathBuf), Plain>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
