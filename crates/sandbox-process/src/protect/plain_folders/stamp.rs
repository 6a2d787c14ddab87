//! What shows that a folder is as it was.

use std::fs::Metadata;
use std::os::unix::fs::MetadataExt;
use std::path::Path;
use std::time::{Duration, SystemTime};

use serde::{Deserialize, Serialize};

use crate::protect::local_filesystem::is_local;

/// A filesystem's clock may be this coarse, so a change this soon after another may not show.
const COARSEST_CLOCK: Duration = Duration::from_secs(3);

/// The same for the kernel's own clock, which ticks at least every 10 ms.
const KERNEL_CLOCK: Duration = Duration::from_millis(200);

/// It differs once a folder has been replaced, has another mode, or has gained or lost a name. No
/// command can set it.
#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
pub(in crate::protect) struct Stamp {
    pub(super) device: u64,
    inode: u64,
    changed: Duration,
}

/// The time at which a search began.
pub(in crate::protect) struct Clock {
    now: Duration,
    local_device: Option<u64>,
}

impl Clock {
    pub(in crate::protect) fn of(root: &Path) -> Self {
        let is_local = rustix::fs::statfs(root).is_ok_and(|found| is_local(&found));
        let device = root.metadata().ok().map(|found| found.dev());
        Self {
            now: SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default(),
            local_device: device.filter(|_| is_local),
        }
    }

    /// The root's device, if this kernel sets the times there.
    pub(super) fn local_device(&self) -> Option<u64> {
        self.local_device
    }

    /// `None` if the folder has changed too recently to be trusted.
    pub(in crate::protect) fn stamp(&self, folder: &Metadata) -> Option<Stamp> {
        let seconds = folder.ctime().try_into().ok()?;
        let changed = Duration::new(seconds, folder.ctime_nsec().try_into().ok()?);
        // Ext4 with small inodes keeps whole seconds.
        let is_fine = self.local_device == Some(folder.dev()) && changed.subsec_nanos() != 0;
        let tick = if is_fine {
            KERNEL_CLOCK
        } else {
            COARSEST_CLOCK
        };
        (changed + tick < self.now).then(|| Stamp {
            device: folder.dev(),
            inode: folder.ino(),
            changed,
        })
    }
}
