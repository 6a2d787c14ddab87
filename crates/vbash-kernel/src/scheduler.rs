//! Runs one call's tasks in turn on the caller's thread.
//!
//! A task is a fiber with one process on it, and the children that this process runs inline. It
//! keeps the thread until it waits or has used up its turn. Then the run loop, which is on the
//! caller's own stack, hands output to the host, wakes the tasks whose wait is over, and resumes
//! the next.
//!
//! Stopping a call destroys no task. Each is woken, gets [`Error::Stopped`] from its tick or wait,
//! and returns by itself.

use std::any::Any;
use std::cell::{Cell, OnceCell, RefCell};
use std::collections::{BTreeSet, VecDeque};
use std::panic::{self, AssertUnwindSafe};
use std::rc::Rc;
use std::sync::Arc;
use std::thread;
use std::time::Instant;

use sandbox_core::{CancelHandle, Exit};
use smallvec::SmallVec;

use crate::io::HostOutputs;
use crate::process::Signals;
use crate::stack::{self, Fiber, StackUse};
use crate::waker::Waker;
use crate::{Error, Result, budget, tick};

/// Counted rather than timed, so that the order of concurrent output is repeatable.
const CHECKPOINTS_PER_TURN: u32 = 16;

/// A position in the table of tasks. It is reused once its task has finished.
pub(crate) type TaskId = usize;

thread_local! {
    static CURRENT: RefCell<Option<Rc<Scheduler>>> = const { RefCell::new(None) };
}

/// The scheduler of the call that this thread is running.
pub(crate) fn current() -> Option<Rc<Scheduler>> {
    CURRENT.with_borrow(Clone::clone)
}

/// The same, where there must be one: a worker thread has none, and so cannot wait.
pub(crate) fn require_current() -> Result<Rc<Scheduler>> {
    current().ok_or(Error::Stopped)
}

/// Why a whole call ended early.
#[derive(Clone)]
pub(crate) enum StopReason {
    /// A limit or a cancellation.
    Exit(Exit),
    /// A command panicked, with this message.
    Panic(String),
}

struct Task {
    stack: StackUse,
    /// Whether it is in the ready queue.
    is_ready: bool,
    /// Those of the innermost process on this task.
    signals: Rc<Signals>,
}

/// The tasks of one call. At most one runs at a time, and each is in the ready queue at most once.
pub(crate) struct Scheduler {
    tasks: RefCell<Vec<Option<Task>>>,
    ready: RefCell<VecDeque<TaskId>>,
    timers: RefCell<BTreeSet<(Instant, TaskId)>>,
    /// Fibers on their way to the run loop, which owns them.
    spawned: RefCell<Vec<(TaskId, Fiber<'static>)>>,
    running: Cell<TaskId>,
    /// How many the running task has passed in this turn.
    checkpoints: Cell<u32>,
    stopped: OnceCell<StopReason>,
    deadline: Option<Instant>,
    cancel: CancelHandle,
    /// Whether the caller was already unwinding, as when a destructor makes a call.
    started_in_panic: bool,
    pub(crate) waker: Arc<Waker>,
    /// Tasks that wait for another thread.
    pub(crate) waiting_for_waker: WaitQueue,
}

/// Makes a scheduler the thread's current one while it lives. It holds the previous one, since a
/// host callback may run another sandbox.
pub(crate) struct SchedulerScope(Option<Rc<Scheduler>>);

impl Drop for SchedulerScope {
    fn drop(&mut self) {
        CURRENT.set(self.0.take());
    }
}

impl Scheduler {
    pub(crate) fn enter(
        deadline: Option<Instant>,
        cancel: CancelHandle,
    ) -> (Rc<Self>, SchedulerScope) {
        let scheduler = Rc::new(Self {
            tasks: RefCell::default(),
            ready: RefCell::default(),
            timers: RefCell::default(),
            spawned: RefCell::default(),
            running: Cell::new(0),
            checkpoints: Cell::new(0),
            stopped: OnceCell::new(),
            deadline,
            cancel,
            started_in_panic: thread::panicking(),
            waker: Arc::new(Waker::for_this_thread()),
            waiting_for_waker: WaitQueue::default(),
        });
        let previous = CURRENT.replace(Some(scheduler.clone()));
        (scheduler, SchedulerScope(previous))
    }

    /// Runs `first` and every task that it starts to their ends. If the call was stopped, tells
    /// why.
    pub(crate) fn run<'a>(
        &self,
        signals: Rc<Signals>,
        first: impl FnOnce() + 'a,
        outputs: &mut HostOutputs<'_>,
    ) -> Option<StopReason> {
        let waker = self.waker.clone();
        let _subscription = self.cancel.subscribe(move || waker.wake());
        // The fibers are kept here, by task id, because the first one borrows from the caller.
        let mut fibers: Vec<Option<Fiber<'a>>> = match self.add_task(signals, first) {
            Ok((_, fiber)) => vec![Some(fiber)],
            // There was no memory for its stack, which has stopped the call.
            Err(_) => Vec::new(),
        };
        let mut alive = fibers.len();
        loop {
            let is_idle = self.ready.borrow().is_empty();
            let is_flushed = outputs.flush(is_idle);
            // A call that was stopped does not wait for a host that is slow to take its output.
            if alive == 0 && (is_flushed || self.is_stopped()) {
                break;
            }
            self.poll_events();
            let next = self.ready.borrow_mut().pop_front();
            if let Some(id) = next {
                let has_finished = self.resume(id, &mut fibers[id]);
                if has_finished {
                    alive -= 1;
                }
            } else if is_flushed {
                // With output left over we must not sleep: nothing would wake us when the host is
                // ready for it.
                self.idle();
            }
            for (id, fiber) in self.spawned.borrow_mut().drain(..) {
                if id >= fibers.len() {
                    fibers.resize_with(id + 1, || None);
                }
                fibers[id] = Some(fiber);
                alive += 1;
            }
        }
        self.stopped.get().cloned()
    }

    /// Gives a task one turn, and tells whether it finished.
    fn resume(&self, id: TaskId, slot: &mut Option<Fiber<'_>>) -> bool {
        self.running.set(id);
        self.checkpoints.set(0);
        self.with_running(|task| {
            task.is_ready = false;
            budget::set_stack_floor(task.stack.floor());
        });
        // A signal may have come while it waited, so its first tick must be a checkpoint.
        budget::drain_fuel();
        let has_finished = slot.as_mut().is_some_and(Fiber::resume);
        if has_finished {
            let task = self.tasks.borrow_mut()[id].take();
            if let (Some(fiber), Some(task)) = (slot.take(), task) {
                fiber.recycle(&task.stack);
            }
            // It may have been woken during its last turn, and its id is now free for another task.
            self.ready.borrow_mut().retain(|&other| other != id);
        }
        has_finished
    }

    /// Wakes the tasks whose wait is over.
    fn poll_events(&self) {
        let now = self.check_cancel_and_deadline();
        while let Some(id) = self.pop_due_timer(now) {
            self.wake(id);
        }
        if self.waker.take_wakeup() {
            self.waiting_for_waker.wake_all();
        }
        // After a stop, every task that still waits needs a turn in which to return.
        if self.is_stopped() && self.ready.borrow().is_empty() {
            let count = self.tasks.borrow().len();
            for id in 0..count {
                self.wake(id);
            }
        }
    }

    fn pop_due_timer(&self, now: Instant) -> Option<TaskId> {
        let mut timers = self.timers.borrow_mut();
        let &(due, id) = timers.first()?;
        if due > now {
            return None;
        }
        timers.pop_first();
        Some(id)
    }

    /// Puts the thread to sleep until the next timer, the call's deadline or a wake-up.
    fn idle(&self) {
        let next_timer = self.timers.borrow().first().map(|&(at, _)| at);
        let wake_at = match (next_timer, self.deadline) {
            (Some(timer), Some(deadline)) => Some(timer.min(deadline)),
            (timer, deadline) => timer.or(deadline),
        };
        match wake_at {
            Some(at) => thread::park_timeout(at.saturating_duration_since(Instant::now())),
            None => thread::park(),
        }
    }

    /// Stops the call if it is cancelled or out of time. Gives the time, to save a second look at
    /// the clock.
    fn check_cancel_and_deadline(&self) -> Instant {
        let now = Instant::now();
        if self.cancel.is_cancelled() {
            self.stop(StopReason::Exit(Exit::Cancelled));
        } else if self.deadline.is_some_and(|deadline| now >= deadline) {
            self.stop(StopReason::Exit(Exit::TimedOut));
        }
        now
    }

    fn is_stopped(&self) -> bool {
        self.stopped.get().is_some()
    }

    /// Ends the call. The first reason counts.
    pub(crate) fn stop(&self, reason: StopReason) {
        budget::drain_fuel();
        self.stopped.get_or_init(|| reason);
    }

    pub(crate) fn spawn(&self, signals: Rc<Signals>, body: impl FnOnce() + 'static) -> Result<()> {
        let task = self.add_task(signals, body)?;
        self.spawned.borrow_mut().push(task);
        Ok(())
    }

    fn add_task<'a>(
        &self,
        signals: Rc<Signals>,
        body: impl FnOnce() + 'a,
    ) -> Result<(TaskId, Fiber<'a>)> {
        let (fiber, stack) = Fiber::new(|| {
            // A panic ends the call, and must not unwind into the host.
            if let Err(payload) = panic::catch_unwind(AssertUnwindSafe(body))
                && let Some(scheduler) = current()
            {
                scheduler.stop(StopReason::Panic(panic_message(&*payload)));
            }
        })?;
        let mut tasks = self.tasks.borrow_mut();
        let id = match tasks.iter().position(Option::is_none) {
            Some(free) => free,
            None => {
                tasks.push(None);
                tasks.len() - 1
            }
        };
        signals.task.set(id);
        tasks[id] = Some(Task {
            stack,
            is_ready: true,
            signals,
        });
        self.ready.borrow_mut().push_back(id);
        Ok((id, fiber))
    }

    /// Gives a task a turn soon. Waking one for no reason is harmless: every wait is a loop on its
    /// condition.
    pub(crate) fn wake(&self, id: TaskId) {
        let mut tasks = self.tasks.borrow_mut();
        if let Some(Some(task)) = tasks.get_mut(id)
            && !task.is_ready
        {
            task.is_ready = true;
            self.ready.borrow_mut().push_back(id);
        }
    }

    /// Lets `action` change the task that ran last, unless that has finished.
    fn with_running<T>(&self, action: impl FnOnce(&mut Task) -> T) -> Option<T> {
        let mut tasks = self.tasks.borrow_mut();
        let task = tasks.get_mut(self.running.get())?.as_mut()?;
        Some(action(task))
    }

    /// Those of the process that is running.
    pub(crate) fn signals(&self) -> Result<Rc<Signals>> {
        self.with_running(|task| task.signals.clone())
            .ok_or(Error::Stopped)
    }

    /// Makes the owner of `signals` the running process of the running task.
    pub(crate) fn switch_process(&self, signals: Rc<Signals>) {
        signals.task.set(self.running.get());
        self.with_running(|task| task.signals = signals);
    }

    /// The slow part of a tick.
    pub(crate) fn checkpoint(&self, stack_position: usize) -> Result<()> {
        self.check_cancel_and_deadline();
        if let Some(charged) = self.with_running(|task| task.stack.reach(stack_position)) {
            charged?;
        }
        let passed = self.checkpoints.get();
        self.checkpoints.set(passed + 1);
        if passed >= CHECKPOINTS_PER_TURN {
            self.yield_now()?;
        }
        let signals = self.signals()?;
        // After `SIGSTOP`, the process stays here until `SIGCONT`.
        while signals.is_suspended() {
            self.suspend()?;
        }
        self.check_alive()
    }

    /// Fails if the running process must end.
    fn check_alive(&self) -> Result<()> {
        // The count of panics is the thread's, so a fiber that is unwinding must not let another
        // one run.
        let is_unwinding = thread::panicking() && !self.started_in_panic;
        let is_killed = self
            .with_running(|task| task.signals.killed_by().is_some())
            .unwrap_or(true);
        if self.is_stopped() || is_killed || is_unwinding {
            Err(Error::Stopped)
        } else {
            Ok(())
        }
    }

    /// Returns to the run loop until this task is woken.
    fn suspend(&self) -> Result<()> {
        self.check_alive()?;
        stack::suspend();
        self.check_alive()
    }

    /// Ends this task's turn, and puts it at the back of the ready queue.
    pub(crate) fn yield_now(&self) -> Result<()> {
        self.check_alive()?;
        self.wake(self.running.get());
        self.suspend()
    }

    /// Sleeps until something wakes this task, or until `deadline`.
    pub(crate) fn park(&self, deadline: Option<Instant>) -> Result<()> {
        let timer = deadline.map(|at| (at, self.running.get()));
        if let Some(timer) = timer {
            self.timers.borrow_mut().insert(timer);
        }
        let woken = self.suspend();
        if let Some(timer) = timer {
            self.timers.borrow_mut().remove(&timer);
        }
        woken?;
        tick()
    }
}

/// The tasks that wait for one thing, each at most once. A task that has stopped waiting may still
/// be listed, which costs only a needless wake-up.
#[derive(Default)]
pub(crate) struct WaitQueue(RefCell<SmallVec<[TaskId; 2]>>);

impl WaitQueue {
    /// Parks the running task. It may wake for another reason, so call this in a loop on the
    /// condition.
    pub(crate) fn wait(&self, deadline: Option<Instant>) -> Result<()> {
        let scheduler = require_current()?;
        let id = scheduler.running.get();
        if !self.0.borrow().contains(&id) {
            self.0.borrow_mut().push(id);
        }
        scheduler.park(deadline)
    }

    pub(crate) fn wake_all(&self) {
        // Every pipe read and write comes here, and mostly nobody waits.
        if self.0.borrow().is_empty() {
            return;
        }
        if let Some(scheduler) = current() {
            for id in self.0.borrow_mut().drain(..) {
                scheduler.wake(id);
            }
        }
    }
}

fn panic_message(payload: &(dyn Any + Send)) -> String {
    if let Some(text) = payload.downcast_ref::<String>() {
        text.clone()
    } else if let Some(&text) = payload.downcast_ref::<&str>() {
        text.to_owned()
    } else {
        "a command panicked".to_owned()
    }
}
