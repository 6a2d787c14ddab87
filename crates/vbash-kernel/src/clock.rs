//! The time that commands see. It can be fixed, for repeatable runs.

use std::cell::Cell;
use std::time::Duration;

use jiff::Timestamp;

/// The host's clock, or a fixed one that moves only when a process sleeps, and never backwards.
#[derive(Clone)]
pub(crate) struct Clock {
    fixed: Cell<Option<Timestamp>>,
}

impl Clock {
    pub(crate) fn new(fixed: Option<Timestamp>) -> Self {
        Self {
            fixed: Cell::new(fixed),
        }
    }

    pub(crate) fn now(&self) -> Timestamp {
        self.fixed.get().unwrap_or_else(Timestamp::now)
    }

    /// Notes a sleep that began at `start`. Sleeps that overlap do not add up.
    pub(crate) fn slept(&self, start: Timestamp, duration: Duration) {
        if let Some(now) = self.fixed.get() {
            let end = start.checked_add(duration).unwrap_or(Timestamp::MAX);
            self.fixed.set(Some(now.max(end)));
        }
    }
}
