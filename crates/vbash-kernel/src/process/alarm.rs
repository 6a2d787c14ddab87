//! Timers that send `SIGALRM`.

use std::cell::RefCell;
use std::rc::Rc;
use std::time::{Duration, Instant};

use jiff::Timestamp;

use super::{Process, Signal, Signals};
use crate::fs::Vfs;
use crate::scheduler::Scheduler;

/// The state of a process's timer.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Timer {
    /// The time until it rings. Zero means that it is off.
    pub delay: Duration,
    /// The time between later rings. Zero means that it rings once.
    pub interval: Duration,
}

struct Alarm {
    signals: Rc<Signals>,
    vfs: Rc<Vfs>,
    timer: Timer,
    /// When the delay began, on the host's clock and on the sandbox's.
    started: (Instant, Timestamp),
}

impl Alarm {
    /// A delay too long to represent has no end.
    fn due(&self) -> Option<Instant> {
        self.started.0.checked_add(self.timer.delay)
    }

    /// Tells whether it will ring again.
    fn ring(&mut self, now: Instant, scheduler: &Scheduler) -> bool {
        let clock = &self.vfs.clock;
        clock.slept(self.started.1, self.timer.delay);
        self.signals.deliver(Signal::ALRM, scheduler);
        // The next ring keeps the beat, unless this one is a whole interval late.
        let due = self.due().unwrap_or(now);
        let is_late = now.duration_since(due) >= self.timer.interval;
        self.started = (if is_late { now } else { due }, clock.now());
        self.timer.delay = self.timer.interval;
        !self.timer.delay.is_zero()
    }

    fn state(&self) -> Timer {
        let passed = match self.vfs.clock.fixed() {
            Some(now) => now.duration_since(self.started.1).unsigned_abs(),
            None => self.started.0.elapsed(),
        };
        let left = self.timer.delay.saturating_sub(passed);
        Timer {
            // Zero would say that it is off.
            delay: left.max(Duration::from_micros(1)),
            ..self.timer
        }
    }
}

/// The timers that are on, at most one for each living process.
#[derive(Default)]
pub(crate) struct Alarms(RefCell<Vec<Alarm>>);

impl Alarms {
    pub(crate) fn next_due(&self) -> Option<Instant> {
        self.0.borrow().iter().filter_map(Alarm::due).min()
    }

    pub(crate) fn ring_due(&self, now: Instant, scheduler: &Scheduler) {
        self.0.borrow_mut().retain_mut(|alarm| {
            let is_due = alarm.due().is_some_and(|due| due <= now);
            !is_due || alarm.ring(now, scheduler)
        });
    }

    pub(super) fn cancel(&self, signals: &Rc<Signals>) {
        let mut alarms = self.0.borrow_mut();
        alarms.retain(|alarm| !Rc::ptr_eq(&alarm.signals, signals));
    }
}

impl Process {
    /// The state of its timer.
    pub fn timer(&self) -> Timer {
        let alarms = self.kernel.scheduler.alarms.0.borrow();
        let is_own = |alarm: &&Alarm| Rc::ptr_eq(&alarm.signals, self.signals());
        let own = alarms.iter().find(is_own);
        own.map(Alarm::state).unwrap_or_default()
    }

    /// Replaces its timer, which children do not inherit. A ring moves a fixed clock as a sleep
    /// does.
    pub fn set_timer(&self, timer: Timer) {
        let alarms = &self.kernel.scheduler.alarms;
        alarms.cancel(self.signals());
        if !timer.delay.is_zero() {
            alarms.0.borrow_mut().push(Alarm {
                signals: self.signals().clone(),
                vfs: self.kernel.vfs.clone(),
                timer,
                started: (Instant::now(), self.now()),
            });
        }
    }
}
