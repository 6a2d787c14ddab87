//! The time and the randomness that commands see. Either can be fixed, for repeatable runs.

use std::cell::{Cell, RefCell};
use std::time::Duration;

use jiff::Timestamp;

use crate::{Errno, Result};

/// The host's clock, or one that moves only when a process sleeps.
#[derive(Clone, Default)]
pub(crate) struct Clock {
    pub(crate) fixed: Cell<Option<Timestamp>>,
}

impl Clock {
    pub(crate) fn now(&self) -> Timestamp {
        self.fixed.get().unwrap_or_else(Timestamp::now)
    }

    /// Notes a sleep that began at `start`. Sleeps that overlap do not add up.
    pub(crate) fn slept(&self, start: Timestamp, duration: Duration) {
        let end = start.checked_add(duration).unwrap_or(Timestamp::MAX);
        self.fixed.set(self.fixed.get().map(|now| now.max(end)));
    }
}

/// The host's secure generator, or a seeded one.
#[derive(Clone, Default)]
pub(crate) struct Randomness {
    pub(crate) seeded: RefCell<Option<fastrand::Rng>>,
}

impl Randomness {
    pub(crate) fn fill(&self, bytes: &mut [u8]) -> Result<()> {
        match &mut *self.seeded.borrow_mut() {
            Some(generator) => generator.fill(bytes),
            None => getrandom::fill(bytes).map_err(|_| Errno::Io)?,
        }
        Ok(())
    }
}
