//! Work on another thread, for what blocks on the host or gains from a second core.

use std::cell::RefCell;
use std::panic::{self, AssertUnwindSafe};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, mpsc};
use std::thread::{self, Thread};
use std::time::Instant;

use crate::{Error, Process, Resource, Result, scheduler, stop};

/// Every living worker holds the bell, abandoned ones too, so this bounds a call's threads.
const MAX_BELL_HOLDERS: usize = 512;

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

pub(crate) fn current_bell() -> Result<Arc<Bell>> {
    Ok(scheduler::current().ok_or(Error::Stopped)?.bell.clone())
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
        let bell = current_bell()?;
        if Arc::strong_count(&bell) > MAX_BELL_HOLDERS {
            return Err(stop(Resource::Processes));
        }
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

type Errand = Box<dyn FnOnce(&Process) + Send>;

/// A worker's way to make system calls: the process that started it makes them, one at a time.
#[derive(Clone)]
pub struct Remote {
    errands: mpsc::Sender<Errand>,
    bell: Arc<Bell>,
}

impl Remote {
    /// Runs `errand` in the process, and waits for its result. Once the process is gone it fails with a stop.
    pub fn call<T: Send + 'static>(&self, errand: impl FnOnce(&Process) -> Result<T> + Send + 'static) -> Result<T> {
        let (sender, result) = mpsc::channel();
        self.errands.send(Box::new(move |process| drop(sender.send(errand(process))))).map_err(|_| Error::Stopped)?;
        self.bell.ring();
        result.recv().map_err(|_| Error::Stopped)?
    }
}

impl Process {
    /// Runs `work` on a worker, and serves its system calls until it returns.
    pub fn serve<T: Send + 'static>(&self, work: impl FnOnce(Remote) -> T + Send + 'static) -> Result<T> {
        let (sender, errands) = mpsc::channel();
        let remote = Remote { errands: sender, bell: current_bell()? };
        let worker = Worker::start(|| work(remote))?;
        loop {
            if let Ok(errand) = errands.try_recv() {
                errand(self);
                crate::tick()?;
            } else if let Some(result) = worker.poll() {
                return Ok(result);
            } else {
                wait_for_bell(None)?;
            }
        }
    }
}
