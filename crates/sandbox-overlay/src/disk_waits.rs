//! Waiting for the disk on behalf of many files at once. One after another, each takes milliseconds.

use std::ffi::OsStr;
use std::sync::{Mutex, PoisonError};
use std::time::{Duration, Instant};

use cap_std::fs::Dir;

/// How many files are held open for one round. Some systems allow a process only 256.
pub(crate) const BATCH: usize = 64;
const MOST_THREADS: usize = 16;
/// A step that is quicker has not waited for the disk, and is not worth a thread.
const SLOW: Duration = Duration::from_micros(300);

/// Does `step` for each item, in any order. Once one has been slow, threads share the rest.
pub(crate) fn for_each<T: Send>(items: Vec<T>, step: impl Fn(T) + Sync) {
    let mut items = items.into_iter();
    for item in items.by_ref() {
        let started = Instant::now();
        step(item);
        if started.elapsed() > SLOW {
            break;
        }
    }
    let threads = items.len().min(MOST_THREADS);
    let items = Mutex::new(items);
    let next = || items.lock().unwrap_or_else(PoisonError::into_inner).next();
    let work = || std::iter::from_fn(next).for_each(&step);
    std::thread::scope(|scope| {
        for _ in 1..threads {
            // The others do the work of a thread that cannot be started.
            std::thread::Builder::new().spawn_scoped(scope, work).ok();
        }
        work();
    });
}

/// Files that are about to lose their names. It is the last close that frees a file's blocks, which
/// waits for the disk on some filesystems.
#[derive(Default)]
pub(crate) struct Freeing(Vec<std::fs::File>);

impl Freeing {
    #[cfg(target_os = "linux")]
    pub fn hold(&mut self, dir: &Dir, name: &OsStr) {
        use rustix::fs::{Mode, OFlags, openat};

        if self.0.len() == BATCH {
            self.finish();
        }
        let flags = OFlags::PATH | OFlags::NOFOLLOW | OFlags::CLOEXEC;
        // One that cannot be held is freed as it is removed.
        if let Ok(file) = openat(dir, name, flags, Mode::empty()) {
            self.0.push(file.into());
        }
    }

    #[cfg(not(target_os = "linux"))]
    pub fn hold(&mut self, _dir: &Dir, _name: &OsStr) {}

    /// Call it before their folder is removed. NFS keeps a name for each file that is open.
    pub fn finish(&mut self) {
        for_each(std::mem::take(&mut self.0), drop);
    }
}

impl Drop for Freeing {
    fn drop(&mut self) {
        self.finish();
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_item_is_done_once_whichever_step_is_slow() {
        for slow in [0, 20, 39, 40] {
            let done = Mutex::new(Vec::new());
            for_each(Vec::from_iter(0..40), |item| {
                if item == slow {
                    std::thread::sleep(SLOW * 2);
                }
                done.lock().unwrap().push(item);
            });
            let mut done = done.into_inner().unwrap();
            done.sort_unstable();
            assert_eq!(done, Vec::from_iter(0..40));
        }
    }
}
