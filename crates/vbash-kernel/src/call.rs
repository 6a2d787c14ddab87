//! One call: what it is given, what its processes share, and how it ends.
//!
//! A job is a call too, which nobody waits for. Memory, processes and files belong to the
//! [kernel](crate::kernel), and so to all calls.

use std::any::Any;
use std::cell::{Cell, OnceCell, RefCell};
use std::rc::Rc;
use std::time::{Duration, Instant};

use sandbox_core::{CancelHandle, Denial, Exit, Io, Limits};

use crate::budget::{self, Allowance};
use crate::fs::OwnFiles;
use crate::{Denials, Pid, Result};

/// What one call is given.
pub struct Call<'a> {
    /// How long it may take.
    pub time_limit: Option<Duration>,
    /// Ends it early.
    pub cancel: CancelHandle,
    /// Its standard streams.
    pub io: Io<'a>,
}

/// How a call ended.
#[derive(Debug)]
pub enum Outcome<T> {
    /// The first process returned this.
    Returned(Result<T>),
    /// The call was stopped, or a signal killed its first process.
    Ended(Exit),
}

/// What there is to tell of a call.
pub struct Report<T> {
    /// How it ended.
    pub outcome: Outcome<T>,
    /// What the policy blocked.
    pub denials: Vec<Denial>,
}

/// Why a whole call ended early.
#[derive(Clone)]
pub(crate) enum StopReason {
    /// A limit or a cancellation.
    Exit(Exit),
    /// A command panicked, with this message.
    Panic(String),
}

/// What the processes of one call share.
pub(crate) struct CallState {
    stopped: OnceCell<StopReason>,
    pub(crate) deadline: Cell<Option<Instant>>,
    /// A time limit that starts with the first wait for the embedder's code.
    pub(crate) waiting_limit: Cell<Option<Duration>>,
    pub(crate) cancel: RefCell<CancelHandle>,
    /// How many of its tasks are alive.
    pub(crate) tasks: Cell<usize>,
    /// It is in the meter while one of its tasks runs.
    pub(crate) allowance: Cell<Allowance>,
    pub(crate) commands_left: Cell<u64>,
    pub(crate) may_leave_jobs: Cell<bool>,
    /// Once it has become a job, the processes that it left.
    pub(crate) left: OnceCell<Vec<Pid>>,
    /// The status of the last of those to end.
    pub(crate) last_status: Cell<u8>,
    pub(crate) own_files: OwnFiles,
    pub(crate) shared: SharedValues,
}

impl CallState {
    pub(crate) fn new(
        limits: &Limits,
        time_limit: Option<Duration>,
        cancel: CancelHandle,
    ) -> Rc<Self> {
        // A time too long to represent is no limit.
        let deadline = time_limit.and_then(|time| Instant::now().checked_add(time));
        Rc::new(Self {
            stopped: OnceCell::new(),
            deadline: Cell::new(deadline),
            waiting_limit: Cell::new(None),
            cancel: RefCell::new(cancel),
            tasks: Cell::new(0),
            allowance: Cell::new(Allowance::new(limits.disk.or(None))),
            commands_left: Cell::new(limits.commands.or(None).unwrap_or(u64::MAX)),
            may_leave_jobs: Cell::new(false),
            left: OnceCell::new(),
            last_status: Cell::new(0),
            own_files: OwnFiles::default(),
            shared: SharedValues::default(),
        })
    }

    /// Ends it. The first reason counts.
    pub(crate) fn stop(&self, reason: StopReason) {
        budget::drain_fuel();
        self.stopped.get_or_init(|| reason);
    }

    pub(crate) fn stop_reason(&self) -> Option<&StopReason> {
        self.stopped.get()
    }

    pub(crate) fn is_stopped(&self) -> bool {
        self.stopped.get().is_some()
    }

    /// Whether none of its processes is left.
    pub(crate) fn has_ended(&self) -> bool {
        self.tasks.get() == 0
    }

    /// Stops it if it is cancelled or out of time.
    pub(crate) fn check_cancel_and_deadline(&self, now: Instant) {
        if self.cancel.borrow().is_cancelled() {
            self.stop(StopReason::Exit(Exit::Cancelled));
        } else if self.deadline.get().is_some_and(|deadline| now >= deadline) {
            self.stop(StopReason::Exit(Exit::TimedOut));
        }
    }

    pub(crate) fn note_exit(&self, pid: Pid, status: u8) {
        if self.left.get().is_some_and(|left| left.contains(&pid)) {
            self.last_status.set(status);
        }
    }

    /// What was blocked since this was last asked.
    pub(crate) fn take_denials(&self) -> Vec<Denial> {
        match self.shared.find::<Denials>() {
            Some(denials) => denials.take(),
            None => Vec::new(),
        }
    }
}

/// At most one value of each type.
#[derive(Default)]
pub(crate) struct SharedValues(RefCell<Vec<Rc<dyn Any>>>);

impl SharedValues {
    fn find<T: Any>(&self) -> Option<Rc<T>> {
        let values = self.0.borrow();
        values
            .iter()
            .find_map(|value| value.clone().downcast().ok())
    }

    pub(crate) fn get<T: Any + Default>(&self) -> Rc<T> {
        if let Some(found) = self.find() {
            return found;
        }
        let value = Rc::new(T::default());
        self.0.borrow_mut().push(value.clone());
        value
    }

    /// The values may hold open files, which must close while the tree is still in the kernel.
    pub(crate) fn clear(&self) {
        self.0.take();
    }
}
