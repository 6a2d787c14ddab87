//! Work on another thread, for what blocks on the host or gains from a second core.

use std::cell::RefCell;
use std::panic::{self, AssertUnwindSafe};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, mpsc};
use std::thread::{self, Thread};
use std::time::Instant;

use crate::{Child, Error, Fd, Process, Resource, Result, Signal, scheduler, stop};

/// Every living worker holds the bell, abandoned ones too, so this bounds a call's threads.
const MAX_BELL_HOLDERS: usize = 512;

thread_local! {
    static ABANDONED: RefCell<Option<Arc<AtomicBool>>> = const { RefCell::new(None) };
}

/// Whether this is a worker thread whose result nobody waits for any more.
pub(crate) fn is_abandoned() -> bool {
    ABANDONED.with_borrow(|flag| {
        flag.as_ref()
            .is_some_and(|flag| flag.load(Ordering::Relaxed))
    })
}

/// Wakes a scheduler from another thread.
pub(crate) struct Bell {
    has_rung: AtomicBool,
    thread: Thread,
}

impl Bell {
    pub(crate) fn for_this_thread() -> Self {
        Self {
            has_rung: AtomicBool::new(false),
            thread: thread::current(),
        }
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
    scheduler::current()
        .ok_or(Error::Stopped)?
        .listeners
        .wait(deadline)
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
            if sender
                .send(panic::catch_unwind(AssertUnwindSafe(work)))
                .is_ok()
            {
                bell.ring();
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
                None => wait_for_bell(None)?,
            }
        }
    }

    pub(crate) fn poll(&self) -> Option<T> {
        self.result
            .try_recv()
            .ok()
            .map(|result| result.unwrap_or_else(|payload| panic::resume_unwind(payload)))
    }
}

impl<T> Drop for Worker<T> {
    fn drop(&mut self) {
        self.abandoned.store(true, Ordering::Relaxed);
    }
}

/// It gives the child that carries it on, if there is one.
type Errand = Box<dyn FnOnce(&Process) -> Option<Child> + Send>;

/// A worker's way to make system calls: the process that started it makes them, one at a time.
#[derive(Clone)]
pub struct Remote {
    errands: mpsc::Sender<Errand>,
    bell: Arc<Bell>,
}

impl Remote {
    /// Runs `errand` in the process, and waits for its result. Once the process is gone it fails with a stop.
    pub fn call<T: Send + 'static>(
        &self,
        errand: impl FnOnce(&Process) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        self.call_when(|_| true, errand)
    }

    /// Reads at most `len` bytes. A read that must wait does so in a child, so that the worker's other threads are
    /// still served.
    pub fn read(&self, fd: Fd, len: usize) -> Result<Vec<u8>> {
        self.call_when(
            move |process| process.fd(fd).map_or(true, |file| file.is_ready()),
            move |process| {
                let mut bytes = vec![0; len];
                let count = process.fd(fd)?.read(&mut bytes)?;
                bytes.truncate(count);
                Ok(bytes)
            },
        )
    }

    fn call_when<T: Send + 'static>(
        &self,
        is_prompt: impl FnOnce(&Process) -> bool + Send + 'static,
        errand: impl FnOnce(&Process) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        let (sender, result) = mpsc::channel();
        let run = move |process: &Process| sender.send(errand(process)).or(Ok(())).map(|()| 0);
        let errand = move |process: &Process| {
            if is_prompt(process) {
                run(process).ok().and(None)
            } else {
                process.spawn(run).ok()
            }
        };
        self.errands
            .send(Box::new(errand))
            .map_err(|_| Error::Stopped)?;
        self.bell.ring();
        result.recv().map_err(|_| Error::Stopped)?
    }
}

/// The children that wait for a worker's input. They end with it.
struct Waiters<'a>(&'a Process, Vec<Child>);

impl Drop for Waiters<'_> {
    fn drop(&mut self) {
        for child in self.1.iter().filter(|child| child.outcome().is_none()) {
            self.0.kill(child.pid(), Some(Signal::KILL)).ok();
        }
    }
}

impl Process {
    /// Runs `work` on a worker, and serves its system calls until it returns.
    pub fn serve<T: Send + 'static>(
        &self,
        work: impl FnOnce(Remote) -> T + Send + 'static,
    ) -> Result<T> {
        let (sender, errands) = mpsc::channel();
        let remote = Remote {
            errands: sender,
            bell: current_bell()?,
        };
        let worker = Worker::start(|| work(remote))?;
        let mut waiters = Waiters(self, Vec::new());
        loop {
            if let Ok(errand) = errands.try_recv() {
                waiters.1.retain(|child| child.outcome().is_none());
                waiters.1.extend(errand(self));
                crate::tick()?;
            } else if let Some(result) = worker.poll() {
                return Ok(result);
            } else {
                wait_for_bell(None)?;
            }
        }
    }
}
