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
    device: u64,
    inode: u64,
    changed: Duration,
}

impl Stamp {
    /// Whether its time is as fine as this kernel's clock. Ext4 with small inodes keeps whole
    /// seconds, and so do the tools that give every build of a disk image the same times.
    pub(super) fn is_fine(&self, local_device: u64) -> bool {
        self.device == local_device && self.changed.subsec_nanos() != 0
    }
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
        let stamp = Stamp {
            device: folder.dev(),
            inode: folder.ino(),
            changed,
        };
        let is_fine = self.local_device.is_some_and(|local| stamp.is_fine(local));
        let tick = if is_fine {
            KERNEL_CLOCK
        } else {
            COARSEST_CLOCK
        };
        (changed + tick < self.now).then_some(stamp)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_local_time_with_a_fraction_is_fine() {
        let stamp = |device, nanoseconds| Stamp {
            device,
            inode: 2,
            changed: Duration::new(1_700_000_000, nanoseconds),
        };
        assert!(stamp(1, 5).is_fine(1));
        assert!(!stamp(1, 0).is_fine(1));
        assert!(!stamp(2, 5).is_fine(1));
    }

    #[test]
    fn a_folder_has_no_stamp_until_its_clock_has_surely_ticked() {
        let folder = Path::new("/").metadata().unwrap();
        let changed = Duration::new(folder.ctime() as u64, folder.ctime_nsec() as u32);
        let has_stamp = |age: Duration, local_device: Option<u64>| {
            let now = changed + age;
            Clock { now, local_device }.stamp(&folder).is_some()
        };
        assert!(!has_stamp(KERNEL_CLOCK, Some(folder.dev())));
        assert!(!has_stamp(COARSEST_CLOCK, None));
        assert!(has_stamp(COARSEST_CLOCK * 2, None));
    }
}
