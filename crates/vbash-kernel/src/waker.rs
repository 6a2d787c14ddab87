//! How another thread wakes the scheduler.
//!
//! A kernel has one [`Waker`], which does not tell who used it. So every process that waits for a
//! thread wakes up, and checks its own condition again.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::thread::{self, Thread};
use std::time::Instant;

use crate::{Result, scheduler};

/// Wakes a scheduler from another thread. A wake-up is never lost: it stays set until the scheduler
/// takes it.
pub(crate) struct Waker {
    is_woken: AtomicBool,
    thread: Thread,
}

impl Waker {
    pub(crate) fn for_this_thread() -> Self {
        Self {
            is_woken: AtomicBool::new(false),
            thread: thread::current(),
        }
    }

    pub(crate) fn wake(&self) {
        self.is_woken.store(true, Ordering::SeqCst);
        self.thread.unpark();
    }

    /// Whether it was woken since this was last asked.
    pub(crate) fn take_wakeup(&self) -> bool {
        // This runs before every turn and is nearly always false, and a load costs less than a
        // swap.
        self.is_woken.load(Ordering::SeqCst) && self.is_woken.swap(false, Ordering::SeqCst)
    }
}

/// The waker of the call that this thread is running.
pub(crate) fn current() -> Result<Arc<Waker>> {
    let scheduler = scheduler::require_current()?;
    Ok(scheduler.waker.clone())
}

/// Makes the next use of the call's waker wake the running process, without parking it.
pub(crate) fn enlist() -> Result<()> {
    scheduler::require_current()?.waiting_for_waker.enlist()
}

/// Parks the running process until any thread uses the call's waker, or until `deadline`.
pub(crate) fn wait(deadline: Option<Instant>) -> Result<()> {
    let scheduler = scheduler::require_current()?;
    scheduler.waiting_for_waker.wait(deadline)
}
