//! Work on another thread, for what blocks on the host or gains from a second core.

use std::cell::RefCell;
use std::panic::{self, AssertUnwindSafe};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, mpsc};
use std::thread::{self, Thread};
use std::time::Instant;

use crate::{Error, Result, scheduler};

thread_local! {
    static ABANDONED: RefCell<Option<Arc<AtomicBool>>> = const { RefCell::new(None) };
}

/// Whether this is a worker thread whose result nobody waits for any more.
pub(crate) fn is_abandoned() -> bool {
    ABANDONED.with_borrow(|flag| flag.as_ref().is_some_and(|flag| flag.load(Ordering::Relaxed)))
}

/// Wakes a scheduler from another thread.
pub(crate) struct Bell {
    has_rung: AtomicBool,
    thread: Thread,
}

impl Bell {
    pub(crate) fn for_this_thread() -> Self {
        Self { has_rung: AtomicBool::new(false), thread: thread::current() }
    }

    pub(crate) fn ring(&self) {
        self.has_rung.store(true, Ordering::SeqCst);
        self.thread.unpark();
    }

    pub(crate) fn take(&self) -> bool {
        self.has_rung.load(Ordering::SeqCst) && self.has_rung.swap(false, Ordering::SeqCst)
    }
}

/// Parks the running process until some worker has news, or until `deadline`.
pub(crate) fn wait_for_bell(deadline: Option<Instant>) -> Result<()> {
    scheduler::current().ok_or(Error::Stopped)?.listeners.wait(deadline)
}

/// A closure running on a thread of its own, while processes run on.
///
/// Dropping the worker abandons it: its next [`tick`](crate::tick) fails. A worker has no budget of its own, so
/// the process charges its memory beforehand.
pub struct Worker<T> {
    result: mpsc::Receiver<thread::Result<T>>,
    abandoned: Arc<AtomicBool>,
}

impl<T: Send + 'static> Worker<T> {
    /// Starts `work`.
    pub fn start(work: impl FnOnce() -> T + Send + 'static) -> Result<Self> {
        let bell = scheduler::current().ok_or(Error::Stopped)?.bell.clone();
        let (sender, result) = mpsc::channel();
        let abandoned = Arc::new(AtomicBool::new(false));
        let flag = abandoned.clone();
        let run = move || {
            ABANDONED.set(Some(flag));
            if sender.send(panic::catch_unwind(AssertUnwindSafe(work))).is_ok() {
                bell.ring();
            }
        };
        thread::Builder::new().name("vbash-worker".into()).spawn(run)?;
        Ok(Self { result, abandoned })
    }

    /// Parks the process until the work is done.
    pub fn join(self) -> Result<T> {
        loop {
            match self.poll() {
                Some(result) => return Ok(result),
                None => wait_for_bell(None)?,
            }
        }
    }

    pub(crate) fn poll(&self) -> Option<T> {
        self.result.try_recv().ok().map(|result| result.unwrap_or_else(|payload| panic::resume_unwind(payload)))
    }
}

impl<T> Drop for Worker<T> {
    fn drop(&mut self) {
        self.abandoned.store(true, Ordering::Relaxed);
    }
}
