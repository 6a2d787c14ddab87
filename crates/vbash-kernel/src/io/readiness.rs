//! Waiting for any of several files.

use std::time::{Duration, Instant};

use super::File;
use crate::{Process, Result};

/// How soon a file that wakes nobody is looked at again, at first and at most.
const SHORTEST_PAUSE: Duration = Duration::from_micros(50);
const LONGEST_PAUSE: Duration = Duration::from_millis(20);

/// What a process wants to do with a file.
#[derive(Clone, Copy, Debug, Default)]
pub struct Interest {
    /// Read from it.
    pub read: bool,
    /// Write to it.
    pub write: bool,
}

/// What can be done with a file without waiting.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Readiness {
    /// It has something to read. A regular file always has.
    pub readable: bool,
    /// A short write would fit.
    pub writable: bool,
    /// It is a pipe whose writers have all gone.
    pub hung_up: bool,
    /// It is a pipe whose readers have all gone.
    pub broken: bool,
}

impl Readiness {
    /// Whether it ends a wait.
    pub fn is_any(self) -> bool {
        self != Self::default()
    }
}

impl File {
    /// What is possible now of `interest`. A hang-up and a broken pipe are told unasked.
    fn readiness(&self, interest: Interest) -> Result<Readiness> {
        let found = self.0.watch(interest)?;
        Ok(Readiness {
            readable: found.readable && interest.read,
            writable: found.writable && interest.write,
            ..found
        })
    }
}

impl Process {
    /// Waits until one of the files is ready, and describes them all. It ends early as
    /// [`wait_for`](Self::wait_for) does.
    pub fn poll(
        &self,
        watched: &[(File, Interest)],
        timeout: Option<Duration>,
    ) -> Result<Vec<Readiness>> {
        let needs_polling = watched.iter().any(|(file, _)| file.0.needs_polling());
        let mut pause = SHORTEST_PAUSE;
        let next_look = || {
            pause = LONGEST_PAUSE.min(2 * pause);
            needs_polling.then(|| Instant::now() + pause)
        };
        let look = || {
            // No tick may come between a look and the wait, or a wake-up could be lost.
            let mut found = Vec::with_capacity(watched.len());
            for (file, interest) in watched {
                found.push(file.readiness(*interest)?);
            }
            Ok(found.iter().any(|one| one.is_any()).then_some(found))
        };
        let found = self.wait_looking(timeout, next_look, look)?;
        Ok(found.unwrap_or_else(|| vec![Readiness::default(); watched.len()]))
    }
}
