//! Locks on files, and waiting for one.

use std::fs::{File, TryLockError};
use std::io;
use std::time::{Duration, Instant};

const POLL: Duration = Duration::from_millis(10);
/// A shorter wait is not worth a word.
const MOMENT: Duration = Duration::from_millis(300);

/// A lock on a file, until it is dropped.
pub struct Lock(File);

impl Lock {
    /// Waits until nobody else has it.
    pub fn take(file: File) -> io::Result<Self> {
        file.lock()?;
        Ok(Self(file))
    }

    /// It gives `None` if somebody else has it.
    pub fn try_take(file: File) -> io::Result<Option<Self>> {
        match file.try_lock() {
            Ok(()) => Ok(Some(Self(file))),
            Err(TryLockError::WouldBlock) => Ok(None),
            Err(TryLockError::Error(error)) => Err(error),
        }
    }

    pub(crate) fn share(file: File) -> io::Result<Self> {
        file.lock_shared()?;
        Ok(Self(file))
    }
}

/// Closing alone would leave the file locked while a forked child shares its descriptor.
impl Drop for Lock {
    fn drop(&mut self) {
        self.0.unlock().ok();
    }
}

/// The pauses between tries for a lock.
pub struct Waiting<'a> {
    tell: &'a dyn Fn(),
    tell_at: Option<Instant>,
}

impl<'a> Waiting<'a> {
    /// If the wait takes more than a moment, `tell` is called once.
    pub fn new(tell: &'a dyn Fn()) -> Self {
        Self {
            tell,
            tell_at: Some(Instant::now() + MOMENT),
        }
    }

    /// Sleeps until the next try.
    pub fn pause(&mut self) {
        if self.tell_at.is_some_and(|time| Instant::now() > time) {
            self.tell_at = None;
            (self.tell)();
        }
        std::thread::sleep(POLL);
    }

    /// Whether the moment has passed.
    pub fn has_told(&self) -> bool {
        self.tell_at.is_none()
    }
}
