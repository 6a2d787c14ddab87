//! The limit on disk. It is sampled, which needs no quota and works on any filesystem.
//!
//! Adding up the files is exact but slow. The free space is quick, but other programs change it too.
//! So the free space says when to add up again.

use std::collections::BTreeMap;
use std::fs::{self, Metadata};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use nix::sys::statvfs::statvfs;
use nix::unistd::Pid;

/// What any name counts for at least. Empty files use up a disk's inodes.
const ENTRY_BYTES: u64 = 4096;

/// Another program's deletions can hide growth, so the files are also added up this often...
const RECOUNT_INTERVAL: Duration = Duration::from_millis(500);
/// ...unless that would take more than this share of the time.
const RECOUNT_SHARE: u32 = 10;

pub(super) struct DiskWatch {
    places: Vec<PathBuf>,
    limit: i64,
    first: Count,
    last: Count,
}

struct Count {
    /// What the files take.
    in_files: i64,
    /// What their filesystems have in use.
    on_disks: i64,
    /// A command can lock a folder, and still write to a file in it.
    locked_folders: usize,
    next: Instant,
}

impl DiskWatch {
    pub(super) fn start(places: &[PathBuf], limit: u64) -> Self {
        let first = Count::take(places, [].into_iter());
        Self {
            places: places.to_vec(),
            limit: i64::try_from(limit).unwrap_or(i64::MAX),
            last: Count { ..first },
            first,
        }
    }

    pub(super) fn is_exceeded(&mut self, processes: impl Iterator<Item = Pid>) -> bool {
        let estimate = self.growth() + (in_use(&self.places) - self.last.on_disks);
        if estimate <= self.limit && Instant::now() < self.last.next {
            return false;
        }
        self.is_exceeded_exactly(processes)
    }

    pub(super) fn is_exceeded_exactly(&mut self, processes: impl Iterator<Item = Pid>) -> bool {
        self.last = Count::take(&self.places, processes);
        self.growth() > self.limit
    }

    fn growth(&self) -> i64 {
        let in_files = self.last.in_files - self.first.in_files;
        if self.last.locked_folders > self.first.locked_folders {
            return in_files.max(self.last.on_disks - self.first.on_disks);
        }
        in_files
    }
}

impl Count {
    fn take(places: &[PathBuf], processes: impl Iterator<Item = Pid>) -> Self {
        let started = Instant::now();
        // First, so that what is written during the walk shows in the next estimate.
        let on_disks = in_use(places);
        let mut tally = Tally::default();
        for place in places {
            tally.add_tree(place);
        }
        for process in processes {
            tally.add_unlinked_files(process);
        }
        let shared: u64 = tally.shared.values().sum();
        Self {
            in_files: i64::try_from(tally.bytes + shared).unwrap_or(i64::MAX),
            on_disks,
            locked_folders: tally.locked_folders,
            next: Instant::now() + RECOUNT_INTERVAL.max(started.elapsed() * RECOUNT_SHARE),
        }
    }
}

#[derive(Default)]
struct Tally {
    bytes: u64,
    /// Files that can be met more than once, by device and inode.
    shared: BTreeMap<(u64, u64), u64>,
    devices: Vec<u64>,
    locked_folders: usize,
}

impl Tally {
    fn add_tree(&mut self, top: &Path) {
        let Ok(found) = top.symlink_metadata() else {
            return;
        };
        self.devices.push(found.dev());
        self.add(&found);
        let mut folders = Vec::from_iter(found.is_dir().then(|| top.to_owned()));
        while let Some(folder) = folders.pop() {
            // The dot needs the right to enter it, as looking at its files does.
            let Ok(entries) = fs::read_dir(folder.join(".")) else {
                self.locked_folders +=
                    usize::from(folder.symlink_metadata().is_ok() || is_too_deep(&folder));
                continue;
            };
            for entry in entries.flatten() {
                let Ok(found) = entry.metadata() else {
                    continue;
                };
                self.add(&found);
                if found.is_dir() {
                    folders.push(entry.path());
                }
            }
        }
    }

    /// A file without a name keeps its room while it is open.
    fn add_unlinked_files(&mut self, process: Pid) {
        for descriptor in fs::read_dir(format!("/proc/{process}/fd"))
            .into_iter()
            .flatten()
            .flatten()
        {
            if let Ok(found) = fs::metadata(descriptor.path())
                && found.is_file()
                && found.nlink() == 0
                && self.devices.contains(&found.dev())
            {
                self.add(&found);
            }
        }
    }

    fn add(&mut self, found: &Metadata) {
        let bytes = (found.blocks() * 512).max(ENTRY_BYTES);
        if found.is_dir() || found.nlink() == 1 {
            self.bytes += bytes;
        } else {
            self.shared.insert((found.dev(), found.ino()), bytes);
        }
    }
}

fn is_too_deep(folder: &Path) -> bool {
    folder.as_os_str().len() >= libc::PATH_MAX as usize - 2
}

/// The bytes in use on the filesystems that hold `places`, each once.
fn in_use(places: &[PathBuf]) -> i64 {
    let mut by_device = BTreeMap::new();
    for place in places {
        if let (Ok(found), Ok(disk)) = (place.metadata(), statvfs(place)) {
            let blocks = disk.blocks().saturating_sub(disk.blocks_free());
            by_device.insert(found.dev(), blocks.saturating_mul(disk.fragment_size()));
        }
    }
    i64::try_from(by_device.values().sum::<u64>()).unwrap_or(i64::MAX)
}
