//! Runs one call's tasks in turn on the caller's thread. A task is a fiber with one process on it, and the
//! children that this process runs inline.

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
use crate::worker::Bell;
use crate::{Error, Result, budget, tick};

/// Counted rather than timed, so that the order of concurrent output is repeatable.
const CHECKPOINTS_PER_TURN: u32 = 16;

pub(crate) type TaskId = usize;

thread_local! {
    static CURRENT: RefCell<Option<Rc<Scheduler>>> = const { RefCell::new(None) };
}

/// The scheduler of the call that this thread is running.
pub(crate) fn current() -> Option<Rc<Scheduler>> {
    CURRENT.with_borrow(Clone::clone)
}

struct Task {
    stack: StackUse,
    is_ready: bool,
    /// Those of the innermost process on this task.
    signals: Rc<Signals>,
}

pub(crate) struct Scheduler {
    tasks: RefCell<Vec<Option<Task>>>,
    ready: RefCell<VecDeque<TaskId>>,
    timers: RefCell<BTreeSet<(Instant, TaskId)>>,
    /// Fibers on their way to the run loop, which owns them.
    newborn: RefCell<Vec<(TaskId, Fiber<'static>)>>,
    running: Cell<TaskId>,
    checkpoints: Cell<u32>,
    stopped: OnceCell<sandbox_core::Result<Exit, String>>,
    deadline: Option<Instant>,
    cancel: CancelHandle,
    started_in_panic: bool,
    pub(crate) bell: Arc<Bell>,
    /// Tasks that wait for another thread to ring the bell.
    pub(crate) listeners: WaitQueue,
}

/// Makes a scheduler the thread's current one while it lives.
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
            newborn: RefCell::default(),
            running: Cell::new(0),
            checkpoints: Cell::new(0),
            stopped: OnceCell::new(),
            deadline,
            cancel,
            started_in_panic: thread::panicking(),
            bell: Arc::new(Bell::for_this_thread()),
            listeners: WaitQueue::default(),
        });
        (
            scheduler.clone(),
            SchedulerScope(CURRENT.replace(Some(scheduler))),
        )
    }

    /// Runs `first` and every task that it starts to their ends. If the call was stopped, tells why: with a
    /// limit, or with the message of a panic.
    pub(crate) fn run<'a>(
        &self,
        signals: Rc<Signals>,
        first: impl FnOnce() + 'a,
        outputs: &mut HostOutputs<'_>,
    ) -> Option<Result<Exit, String>> {
        let bell = self.bell.clone();
        let _subscription = self.cancel.subscribe(move || bell.ring());
        let mut fibers: Vec<Option<Fiber<'a>>> = self
            .add_task(signals, first)
            .into_iter()
            .map(|(_, f)| Some(f))
            .collect();
        let mut alive = fibers.len();
        loop {
            let is_idle = self.ready.borrow().is_empty();
            let is_flushed = outputs.flush(is_idle);
            if alive == 0 && (is_flushed || self.stopped.get().is_some()) {
                break;
            }
            self.poll_events();
            let next = self.ready.borrow_mut().pop_front();
            match next {
                Some(id) => alive -= usize::from(self.resume(id, &mut fibers[id])),
                None if is_flushed => self.idle(),
                None => {}
            }
            for (id, fiber) in self.newborn.borrow_mut().drain(..) {
                fibers.resize_with(fibers.len().max(id + 1), || None);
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
        budget::drain_fuel();
        let Some(finished) = slot.take_if(Fiber::resume) else {
            return false;
        };
        if let Some(task) = self.tasks.borrow_mut()[id].take() {
            finished.recycle(&task.stack);
        }
        self.ready.borrow_mut().retain(|&other| other != id);
        true
    }

    fn poll_events(&self) {
        let now = self.check_clock();
        while let Some((_, id)) = self.pop_due_timer(now) {
            self.wake(id);
        }
        if self.bell.take() {
            self.listeners.wake_all();
        }
        if self.stopped.get().is_some() && self.ready.borrow().is_empty() {
            let count = self.tasks.borrow().len();
            (0..count).for_each(|id| self.wake(id));
        }
    }

    fn pop_due_timer(&self, now: Instant) -> Option<(Instant, TaskId)> {
        let mut timers = self.timers.borrow_mut();
        if timers.first()?.0 <= now {
            timers.pop_first()
        } else {
            None
        }
    }

    fn idle(&self) {
        let next_timer = self.timers.borrow().first().map(|&(at, _)| at);
        match next_timer.into_iter().chain(self.deadline).min() {
            Some(at) => thread::park_timeout(at.saturating_duration_since(Instant::now())),
            None => thread::park(),
        }
    }

    fn check_clock(&self) -> Instant {
        let now = Instant::now();
        if self.cancel.is_cancelled() {
            self.stop(Ok(Exit::Cancelled));
        } else if self.deadline.is_some_and(|deadline| now >= deadline) {
            self.stop(Ok(Exit::TimedOut));
        }
        now
    }

    /// Ends the call. The first reason counts.
    pub(crate) fn stop(&self, reason: Result<Exit, String>) {
        budget::drain_fuel();
        self.stopped.get_or_init(|| reason);
    }

    pub(crate) fn spawn(&self, signals: Rc<Signals>, body: impl FnOnce() + 'static) -> Result<()> {
        let born = self.add_task(signals, body)?;
        self.newborn.borrow_mut().push(born);
        Ok(())
    }

    fn add_task<'a>(
        &self,
        signals: Rc<Signals>,
        body: impl FnOnce() + 'a,
    ) -> Result<(TaskId, Fiber<'a>)> {
        let (fiber, stack) = Fiber::new(|| {
            if let Err(payload) = panic::catch_unwind(AssertUnwindSafe(body))
                && let Some(scheduler) = current()
            {
                scheduler.stop(Err(panic_message(&*payload)));
            }
        })?;
        let mut tasks = self.tasks.borrow_mut();
        let id = tasks.iter().position(Option::is_none).unwrap_or_else(|| {
            tasks.push(None);
            tasks.len() - 1
        });
        signals.task.set(id);
        tasks[id] = Some(Task {
            stack,
            is_ready: true,
            signals,
        });
        self.ready.borrow_mut().push_back(id);
        Ok((id, fiber))
    }

    /// Gives a task a turn soon. Waking one for no reason is harmless: every wait is a loop on its condition.
    pub(crate) fn wake(&self, id: TaskId) {
        if let Some(Some(task)) = self.tasks.borrow_mut().get_mut(id)
            && !std::mem::replace(&mut task.is_ready, true)
        {
            self.ready.borrow_mut().push_back(id);
        }
    }

    fn with_running<T>(&self, action: impl FnOnce(&mut Task) -> T) -> Option<T> {
        self.tasks
            .borrow_mut()
            .get_mut(self.running.get())?
            .as_mut()
            .map(action)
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
        self.check_clock();
        self.with_running(|task| task.stack.reach(stack_position))
            .transpose()?;
        if self.checkpoints.replace(self.checkpoints.get() + 1) >= CHECKPOINTS_PER_TURN {
            self.yield_now()?;
        }
        let signals = self.signals()?;
        while signals.is_suspended() {
            self.suspend()?;
        }
        self.check_alive()
    }

    fn check_alive(&self) -> Result<()> {
        // The count of panics is the thread's, so a fiber that is unwinding must not let another one run.
        let is_unwinding = thread::panicking() && !self.started_in_panic;
        let is_killed = self.with_running(|task| task.signals.killed_by().is_some()) != Some(false);
        if self.stopped.get().is_some() || is_killed || is_unwinding {
            Err(Error::Stopped)
        } else {
            Ok(())
        }
    }

    fn suspend(&self) -> Result<()> {
        self.check_alive()?;
        stack::suspend();
        self.check_alive()
    }

    pub(crate) fn yield_now(&self) -> Result<()> {
        self.check_alive()?;
        self.wake(self.running.get());
        self.suspend()
    }

    /// Sleeps until something wakes this task, or until `deadline`.
    pub(crate) fn park(&self, deadline: Option<Instant>) -> Result<()> {
        let timer = deadline.map(|at| (at, self.running.get()));
        self.timers.borrow_mut().extend(timer);
        let woken = self.suspend();
        if let Some(timer) = timer {
            self.timers.borrow_mut().remove(&timer);
        }
        woken.and_then(|()| tick())
    }
}

/// The tasks that wait for one thing.
#[derive(Default)]
pub(crate) struct WaitQueue(RefCell<SmallVec<[TaskId; 2]>>);

impl WaitQueue {
    pub(crate) fn wait(&self, deadline: Option<Instant>) -> Result<()> {
        let scheduler = current().ok_or(Error::Stopped)?;
        let id = scheduler.running.get();
        if !self.0.borrow().contains(&id) {
            self.0.borrow_mut().push(id);
        }
        scheduler.park(deadline)
    }

    pub(crate) fn wake_all(&self) {
        if !self.is_empty()
            && let Some(scheduler) = current()
        {
            self.0
                .borrow_mut()
                .drain(..)
                .for_each(|id| scheduler.wake(id));
        }
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.0.borrow().is_empty()
    }
}

fn panic_message(payload: &(dyn Any + Send)) -> String {
    let text = payload
        .downcast_ref::<String>()
        .map(String::as_str)
        .or_else(|| payload.downcast_ref::<&str>().copied());
    text.unwrap_or("a command panicked").to_owned()
}
