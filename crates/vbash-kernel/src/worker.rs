//! Work on another thread, for what blocks on the host or gains from a second core.

use std::cell::RefCell;
use std::panic::{self, AssertUnwindSafe};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, mpsc};
use std::thread;

use crate::{Resource, Result, stop, waker};

/// Every living worker holds the kernel's waker, abandoned ones too, so this bounds its threads.
const MAX_WAKER_HOLDERS: usize = 512;

thread_local! {
    /// On a worker thread, the flag that its [`Worker`] sets when it is dropped.
    static ABANDONED: RefCell<Option<Arc<AtomicBool>>> = const { RefCell::new(None) };
}

/// Whether this is a worker thread whose result nobody waits for any more.
pub(crate) fn is_abandoned() -> bool {
    ABANDONED.with_borrow(|flag| match flag {
        Some(flag) => flag.load(Ordering::Relaxed),
        None => false,
    })
}

/// Whether this is a worker thread, which may take long without delaying a timeout.
pub fn is_on_worker() -> bool {
    ABANDONED.with_borrow(Option::is_some)
}

/// A closure running on a thread of its own, while processes run on.
///
/// Dropping the worker abandons it: its next [`tick`](crate::tick) fails. A worker has no budget of
/// its own, so the process charges its memory beforehand.
pub struct Worker<T> {
    result: mpsc::Receiver<thread::Result<T>>,
    abandoned: Arc<AtomicBool>,
}

impl<T: Send + 'static> Worker<T> {
    /// Starts work that only saves time, unless threads are scarce.
    pub(crate) fn start_if_possible(work: impl FnOnce() -> T + Send + 'static) -> Option<Self> {
        if Arc::strong_count(&waker::current().ok()?) > MAX_WAKER_HOLDERS / 8 {
            return None;
        }
        Self::start(work).ok()
    }

    /// Starts `work`.
    pub fn start(work: impl FnOnce() -> T + Send + 'static) -> Result<Self> {
        let waker = waker::current()?;
        if Arc::strong_count(&waker) > MAX_WAKER_HOLDERS {
            return Err(stop(Resource::Processes));
        }
        let (sender, result) = mpsc::channel();
        let abandoned = Arc::new(AtomicBool::new(false));
        let flag = abandoned.clone();
        let run = move || {
            ABANDONED.set(Some(flag));
            let outcome = panic::catch_unwind(AssertUnwindSafe(work));
            // Sending fails if the worker was abandoned, and then nobody needs waking.
            if sender.send(outcome).is_ok() {
                waker.wake();
            }
        };
        thread::Builder::new()
            .name("vbash-worker".into())
            .spawn(run)?;
        Ok(Self { result, abandoned })
    }

    /// Parks the process until the work is done.
    pub fn join(self) -> Result<T> {
        loop {
            match self.poll() {
                Some(result) => return Ok(result),
                None => waker::wait(None)?,
            }
        }
    }

    /// The result, if the work is done. It is given only once. A panic of the work continues here.
    pub(crate) fn poll(&self) -> Option<T> {
        match self.result.try_recv() {
            Ok(Ok(result)) => Some(result),
            Ok(Err(payload)) => panic::resume_unwind(payload),
            Err(_) => None,
        }
    }
}

impl<T> Drop for Worker<T> {
    fn drop(&mut self) {
        self.abandoned.store(true, Ordering::Relaxed);
    }
}
