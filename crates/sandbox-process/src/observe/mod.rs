//! What real commands do, for an [`Observer`].
//!
//! A new process loads an `exec_filter`, through which `programs` sees each `execve`. `files`
//! compares the writable places with what they held before.
//!
//! The same filter shows `renames` each `rename`, if a single file is granted for writing. That
//! needs no observer.

mod exec_filter;
mod files;
mod programs;
mod renames;

use std::sync::{Mutex, MutexGuard, PoisonError};

use sandbox_core::Observer;

pub(crate) use self::exec_filter::ExecFilter;
use self::files::FileWatch;
pub(crate) use self::programs::ProgramWatch;
use crate::Launcher;

/// The one watch on files that the calls and jobs of a machine share, so that each change is told once.
#[derive(Default)]
pub(crate) struct SharedFileWatch(Mutex<Option<FileWatch>>);

impl SharedFileWatch {
    /// Call it before a command is launched, so that what the guards put up and take down again
    /// is no change.
    pub(crate) fn begin(&self, observer: &Observer, launcher: &dyn Launcher) {
        if !observer.is_on() {
            return;
        }
        match &mut *self.lock() {
            // This command has had no part in what jobs, or the user, did meanwhile.
            Some(watch) => watch.report(&observer.between_calls()),
            none => {
                let policy = launcher.protection().guards().policy();
                *none = Some(FileWatch::start(policy, launcher.overlays()));
            }
        }
    }

    /// Tells what has changed since the last time.
    pub(crate) fn report(&self, observer: &Observer) {
        if observer.is_on()
            && let Some(watch) = &mut *self.lock()
        {
            watch.report(observer);
        }
    }

    fn lock(&self) -> MutexGuard<'_, Option<FileWatch>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
