//! Threads for work that may block.
//!
//! Work may wait for other work for as long as a user likes, so none ever waits for a thread. The
//! runtimes' own pools are all bounded.

use std::collections::VecDeque;
use std::io;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Condvar, Mutex, MutexGuard, PoisonError};
use std::thread;
use std::time::{Duration, Instant};

/// How long an idle thread waits for more.
const LINGER: Duration = Duration::from_secs(1);

/// Waking a thread that sleeps takes longer than a short script, so a wait starts awake.
const TIME_AWAKE: Duration = Duration::from_micros(50);

type Task = Box<dyn FnOnce() + Send>;

#[derive(Default)]
pub(crate) struct Pool {
    state: Mutex<State>,
    arrived: Condvar,
    /// Whether `tasks` has any, for a thread that waits awake.
    has_tasks: AtomicBool,
}

#[derive(Default)]
struct State {
    /// Never more than there are idle threads.
    tasks: VecDeque<Task>,
    threads: usize,
    idle_threads: usize,
    /// Whether one of the idle threads is still awake.
    is_one_awake: bool,
}

impl Pool {
    pub(crate) fn run(self: &Arc<Self>, task: impl FnOnce() + Send + 'static) -> io::Result<()> {
        let mut state = self.lock();
        if state.tasks.len() < state.idle_threads {
            let must_wake = !state.is_one_awake || !state.tasks.is_empty();
            state.tasks.push_back(Box::new(task));
            drop(state);
            self.has_tasks.store(true, Ordering::Relaxed);
            if must_wake {
                self.arrived.notify_one();
            }
            return Ok(());
        }

        let pool = self.clone();
        thread::Builder::new().name("vbash".into()).spawn(move || {
            task();
            while let Some(task) = pool.next() {
                task();
            }
        })?;
        state.threads += 1;
        Ok(())
    }

    pub(crate) fn wait_until_idle(&self, time: Duration) {
        let started = Instant::now();
        while self.is_busy() && started.elapsed() < time {
            thread::sleep(Duration::from_millis(1));
        }
    }

    fn is_busy(&self) -> bool {
        let state = self.lock();
        state.threads > state.idle_threads || !state.tasks.is_empty()
    }

    /// `None` once the thread is to end.
    fn next(&self) -> Option<Task> {
        let mut state = self.lock();
        state.idle_threads += 1;
        if !state.is_one_awake {
            state.is_one_awake = true;
            drop(state);
            wait_awake(|| self.has_tasks.load(Ordering::Relaxed));
            state = self.lock();
            state.is_one_awake = false;
        }
        let waited = self
            .arrived
            .wait_timeout_while(state, LINGER, |state| state.tasks.is_empty());
        let (mut state, _) = waited.unwrap_or_else(PoisonError::into_inner);
        state.idle_threads -= 1;
        let task = state.tasks.pop_front();
        self.has_tasks
            .store(!state.tasks.is_empty(), Ordering::Relaxed);
        if task.is_none() {
            state.threads -= 1;
        }
        task
    }

    fn lock(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

/// Waits a moment for `is_done`, without going to sleep.
pub(crate) fn wait_awake(is_done: impl Fn() -> bool) {
    let started = Instant::now();
    while !is_done() && started.elapsed() < TIME_AWAKE {
        // On one core, the thread that we wait for needs it.
        thread::yield_now();
    }
}
