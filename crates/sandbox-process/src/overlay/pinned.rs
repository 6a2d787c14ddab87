//! Notices when the host replaces a folder that a job holds in an overlay.
//!
//! Overlayfs cannot forget a name that is in use. So every later call would see the old folder,
//! which is empty by then, and git would commit its files as deleted.

use std::collections::{BTreeMap, BTreeSet};
use std::io;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use nix::unistd::Pid;
use sandbox_core::Result;

use super::Overlays;
use crate::Context;
use crate::process::tree;
use crate::protect::Guarded;

/// How often the folders are looked at...
const INTERVAL: Duration = Duration::from_millis(200);
/// ...unless that would take more than this share of the time.
const SHARE: u32 = 50;

/// The host's folders that one job keeps an overlay from forgetting.
pub(crate) struct PinnedFolders {
    roots: Vec<PathBuf>,
    /// The inode of each when it was first seen. While it is held, no other file can get that.
    inodes: BTreeMap<PathBuf, u64>,
    next_look: Instant,
}

impl PinnedFolders {
    pub(crate) fn new(overlays: &Overlays) -> Self {
        let roots = overlays.layers().iter().map(|layer| layer.host().into());
        Self {
            roots: roots.collect(),
            inodes: BTreeMap::new(),
            next_look: Instant::now(),
        }
    }

    /// Fails once one has been replaced, and the job must then be stopped.
    pub(crate) fn check(
        &mut self,
        guarded: &Guarded,
        processes: impl Iterator<Item = Pid>,
    ) -> Result<()> {
        let started = Instant::now();
        if self.roots.is_empty() || started < self.next_look {
            return Ok(());
        }
        let used = processes.flat_map(tree::paths_in_use);
        let mut paths: BTreeSet<PathBuf> = used.filter_map(|it| guarded.host_path(&it)).collect();
        paths.extend(guarded.folders().map(PathBuf::from));
        let above = paths.iter().flat_map(|path| path.ancestors());
        let pinned: BTreeSet<&Path> = above.filter(|path| self.is_covered(path)).collect();

        self.inodes.retain(|path, _| pinned.contains(&**path));
        for path in pinned {
            let Some(found) = path.symlink_metadata().ok().filter(|it| it.is_dir()) else {
                continue;
            };
            let first = *self.inodes.entry(path.into()).or_insert(found.ino());
            if first != found.ino() {
                let why = "it was replaced outside the sandbox, and no call could see the new folder beside this job; start the job again";
                return Err(io::Error::other(why)).context(path.display());
            }
        }
        self.next_look = Instant::now() + INTERVAL.max(started.elapsed() * SHARE);
        Ok(())
    }

    fn is_covered(&self, path: &Path) -> bool {
        self.roots.iter().any(|root| path.starts_with(root))
    }
}
