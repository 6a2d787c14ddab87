//! The time that commands see. It can be fixed, for repeatable runs.

use std::cell::Cell;
use std::time::{Duration, Instant};

use jiff::Timestamp;

/// Where monotonic time starts. Programs take zero for "long ago".
const UPTIME_AT_START: Duration = Duration::from_secs(24 * 60 * 60);
/// How far each reading moves the monotonic time of a fixed clock. Without it, a program that waits
/// until a deadline has passed would stay exactly at the deadline for ever.
const STEP_PER_READING: Duration = Duration::from_micros(1);

/// The host's clock, or a fixed one that moves only when a process sleeps, and never backwards.
#[derive(Clone)]
pub(crate) struct Clock {
    fixed: Cell<Option<Timestamp>>,
    /// When it was made, on the host's clock and on the fixed one.
    started: (Instant, Timestamp),
    steps: Cell<Duration>,
}

impl Clock {
    pub(crate) fn new(fixed: Option<Timestamp>) -> Self {
        Self {
            fixed: Cell::new(fixed),
            started: (Instant::now(), fixed.unwrap_or_default()),
            steps: Cell::default(),
        }
    }

    pub(crate) fn now(&self) -> Timestamp {
        self.fixed.get().unwrap_or_else(Timestamp::now)
    }

    pub(crate) fn fixed(&self) -> Option<Timestamp> {
        self.fixed.get()
    }

    pub(crate) fn monotonic(&self) -> Duration {
        self.steps.set(self.steps.get() + STEP_PER_READING);
        self.peek_monotonic()
    }

    pub(crate) fn peek_monotonic(&self) -> Duration {
        let Some(now) = self.fixed.get() else {
            return UPTIME_AT_START + self.started.0.elapsed();
        };
        let slept = now.duration_since(self.started.1).unsigned_abs();
        UPTIME_AT_START + slept + self.steps.get()
    }

    /// Notes a sleep that began at `start`. Sleeps that overlap do not add up.
    pub(crate) fn slept(&self, start: Timestamp, duration: Duration) {
        if let Some(now) = self.fixed.get() {
            let end = start.checked_add(duration).unwrap_or(Timestamp::MAX);
            self.fixed.set(Some(now.max(end)));
        }
    }
}
