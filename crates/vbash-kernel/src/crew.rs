//! Many small jobs on all cores.
//!
//! A process submits jobs ahead of their need, and later asks for their results in its own order. It
//! runs whichever job no worker has taken, so a crew without workers gives the same results.

use std::any::Any;
use std::cell::{OnceCell, RefCell, RefMut};
use std::collections::VecDeque;
use std::panic::{self, AssertUnwindSafe};
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};
use std::sync::{Arc, Condvar, Mutex, MutexGuard, OnceLock, PoisonError, Weak};
use std::thread;
use std::time::{Duration, Instant};

use crate::budget::MeterScope;
use crate::waker::{self, Waker};
use crate::{Lease, Result, Worker, memory_left, tick};

/// With more threads, the process that feeds them is the bottleneck.
const MAX_THREADS: usize = 8;
/// How long a wait stays awake, since a wake-up costs more than most jobs.
const SPIN: Duration = Duration::from_micros(100);
/// Working ahead only saves time, so it takes at most one in this many of the bytes that are left.
const SPARE_SHARE: usize = 16;
/// The same for all workers together.
const WORKERS_SHARE: usize = 8;

/// The worker threads of one command. They end when it is dropped.
pub struct Crew {
    shared: Arc<Shared>,
    /// The most that one worker may allocate at a time.
    worker_memory: usize,
    preparation: Option<Preparation>,
    workers: OnceCell<Vec<(Worker<()>, Lease)>>,
    scratch: RefCell<Scratch>,
}

/// What a thread keeps from one job for the next.
#[derive(Default)]
pub struct Scratch(Option<Box<dyn Any>>);

/// The claim to a job's result. Dropping it cancels a job that has not begun.
pub struct Ticket<T>(Arc<Slot<T>>);

type Preparation = Arc<dyn Fn(&mut Scratch) + Send + Sync>;
type Work<T> = Box<dyn FnOnce(&mut Scratch) -> T + Send>;

struct Slot<T> {
    /// Whoever takes it runs it.
    work: Mutex<Option<Work<T>>>,
    result: Mutex<Option<thread::Result<T>>>,
    is_done: AtomicBool,
}

/// A slot of any type.
trait Job: Send + Sync {
    /// Does nothing if another thread has taken the job.
    fn run(&self, scratch: &mut Scratch);
}

#[derive(Default)]
struct Shared {
    queue: Mutex<Queue>,
    /// The length of the queue, to watch without the lock.
    queued: AtomicUsize,
    has_news: Condvar,
    /// Whether the process is parked until a job is done.
    is_awaited: AtomicBool,
}

#[derive(Default)]
struct Queue {
    jobs: VecDeque<Weak<dyn Job>>,
    sleepers: usize,
    is_closed: bool,
}

impl Crew {
    /// A crew that has no workers yet. Each will be charged `worker_memory`, and held to it.
    pub fn new(worker_memory: usize) -> Self {
        Self {
            shared: Arc::default(),
            worker_memory,
            preparation: None,
            workers: OnceCell::new(),
            scratch: RefCell::default(),
        }
    }

    /// Each worker runs `prepare` before it takes a job, so that nobody waits for that.
    #[must_use]
    pub fn preparing(mut self, prepare: impl Fn(&mut Scratch) + Send + Sync + 'static) -> Self {
        self.preparation = Some(Arc::new(prepare));
        self
    }

    /// Charges `bytes` for working ahead, unless the command could need them.
    pub fn spare_memory(bytes: usize) -> Option<Lease> {
        if bytes > memory_left() / SPARE_SHARE {
            return None;
        }
        Lease::new(bytes).ok()
    }

    /// Starts as many workers as cores and memory allow, once, and tells how many there are.
    pub fn start(&self) -> usize {
        let start_all = || {
            let affordable = memory_left() / WORKERS_SHARE / self.worker_memory.max(1);
            let count = affordable.min(cores() - 1);
            (0..count).map_while(|_| self.start_worker()).collect()
        };
        self.workers.get_or_init(start_all).len()
    }

    /// What the process keeps between the jobs that it runs itself.
    pub fn scratch(&self) -> RefMut<'_, Scratch> {
        self.scratch.borrow_mut()
    }

    /// How many workers it has.
    pub fn worker_count(&self) -> usize {
        self.workers.get().map_or(0, Vec::len)
    }

    fn start_worker(&self) -> Option<(Worker<()>, Lease)> {
        let memory = self.worker_memory;
        let lease = Lease::new(memory).ok()?;
        let shared = self.shared.clone();
        let preparation = self.preparation.clone();
        let waker = waker::current().ok()?;
        let worker = Worker::start_if_possible(move || {
            let _meter = MeterScope::enter(0, memory);
            let mut scratch = Scratch::default();
            if let Some(prepare) = preparation {
                prepare(&mut scratch);
            }
            shared.serve(&mut scratch, &waker);
        })?;
        Some((worker, lease))
    }

    /// Queues `work`. The caller charges what it will give.
    pub fn submit<T: Send + 'static>(
        &self,
        work: impl FnOnce(&mut Scratch) -> T + Send + 'static,
    ) -> Ticket<T> {
        let slot = Arc::new(Slot {
            work: Mutex::new(Some(Box::new(work))),
            result: Mutex::new(None),
            is_done: AtomicBool::new(false),
        });
        if self.worker_count() > 0 {
            self.shared.push(Arc::<Slot<T>>::downgrade(&slot));
        }
        Ticket(slot)
    }

    /// The result of a job. While a worker is at it, the process runs other jobs.
    pub fn finish<T: Send>(&self, Ticket(slot): Ticket<T>) -> Result<T> {
        let is_done = || slot.is_done.load(Ordering::SeqCst);
        slot.run(&mut self.scratch());
        while !is_done() {
            tick()?;
            if let Some(other) = self.shared.pop() {
                other.run(&mut self.scratch());
            } else if !spin_until(is_done) {
                self.shared.is_awaited.store(true, Ordering::SeqCst);
                if !is_done() {
                    waker::wait(None)?;
                }
                self.shared.is_awaited.store(false, Ordering::SeqCst);
            }
        }
        // A job that this thread ran may have given up because the process must end.
        tick()?;
        let result = lock(&slot.result).take();
        match result.expect("a job that is done has a result") {
            Ok(result) => Ok(result),
            Err(payload) => panic::resume_unwind(payload),
        }
    }
}

impl Drop for Crew {
    fn drop(&mut self) {
        if self.worker_count() > 0 {
            lock(&self.shared.queue).is_closed = true;
            self.shared.has_news.notify_all();
        }
    }
}

impl Scratch {
    /// The thread's state, which `make` supplies the first time.
    pub fn get_or_insert_with<T: 'static>(&mut self, make: impl FnOnce() -> T) -> &mut T {
        self.0.take_if(|state| !state.is::<T>());
        let state = self.0.get_or_insert_with(|| Box::new(make()));
        state.downcast_mut().expect("any other type was dropped")
    }
}

impl<T: Send> Job for Slot<T> {
    fn run(&self, scratch: &mut Scratch) {
        let Some(work) = lock(&self.work).take() else {
            return;
        };
        let result = panic::catch_unwind(AssertUnwindSafe(|| work(scratch)));
        *lock(&self.result) = Some(result);
        self.is_done.store(true, Ordering::SeqCst);
    }
}

impl Shared {
    fn push(&self, job: Weak<dyn Job>) {
        let mut queue = lock(&self.queue);
        // Jobs that the process ran itself would pile up behind a worker that is slow.
        while queue
            .jobs
            .front()
            .is_some_and(|job| job.strong_count() == 0)
        {
            queue.jobs.pop_front();
        }
        queue.jobs.push_back(job);
        self.queued.store(queue.jobs.len(), Ordering::Relaxed);
        let has_sleeper = queue.sleepers > 0;
        drop(queue);
        if has_sleeper {
            self.has_news.notify_one();
        }
    }

    /// The oldest job that is still wanted.
    fn pop(&self) -> Option<Arc<dyn Job>> {
        let mut queue = lock(&self.queue);
        let job = std::iter::from_fn(|| queue.jobs.pop_front()).find_map(|job| job.upgrade());
        self.queued.store(queue.jobs.len(), Ordering::Relaxed);
        job
    }

    /// Runs jobs until the crew is dropped.
    fn serve(&self, scratch: &mut Scratch, waker: &Waker) {
        loop {
            while let Some(job) = self.pop() {
                job.run(scratch);
                if self.is_awaited.load(Ordering::SeqCst) {
                    waker.wake();
                }
            }
            if spin_until(|| self.queued.load(Ordering::Relaxed) > 0) {
                continue;
            }
            let mut queue = lock(&self.queue);
            queue.sleepers += 1;
            let is_idle = |queue: &mut Queue| queue.jobs.is_empty() && !queue.is_closed;
            let woken = self.has_news.wait_while(queue, is_idle);
            let mut queue = woken.unwrap_or_else(PoisonError::into_inner);
            queue.sleepers -= 1;
            if queue.is_closed {
                return;
            }
        }
    }
}

/// Tells whether `condition` came to hold within [`SPIN`].
fn spin_until(condition: impl Fn() -> bool) -> bool {
    let started = Instant::now();
    while !condition() {
        if started.elapsed() > SPIN {
            return false;
        }
        // On a busy host, the thread that it waits for may need this very core.
        thread::yield_now();
    }
    true
}

/// The threads that one command may run at once, its own included. The host is asked once, since it
/// reads several files for that.
pub fn cores() -> usize {
    static CORES: OnceLock<usize> = OnceLock::new();
    let ask = || thread::available_parallelism().map_or(1, usize::from);
    MAX_THREADS.min(*CORES.get_or_init(ask))
}

/// No lock is held while a job runs, so a panic leaves nothing half done.
fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
