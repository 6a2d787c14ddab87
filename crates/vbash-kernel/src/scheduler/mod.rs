//! Runs a kernel's tasks in turn on one thread.
//!
//! A task is a fiber with one process on it, and the children that this process runs inline. It
//! keeps the thread until it waits or has used up its turn. Then the run loop, which is on the
//! thread's own stack, hands output to the host, wakes the tasks whose wait is over, and resumes
//! the next.
//!
//! Each task belongs to a call. Stopping a call destroys no task. Each of its own is woken, gets
//! [`Error::Stopped`] from its tick or wait, and returns by itself.

mod wait_queue;

use std::any::Any;
use std::cell::{Cell, RefCell};
use std::collections::{BTreeSet, VecDeque};
use std::panic::{self, AssertUnwindSafe};
use std::rc::Rc;
use std::sync::Arc;
use std::thread;
use std::time::Instant;

use sandbox_core::{CancelHandle, Exit, Resource, Subscription};

pub(crate) use self::wait_queue::WaitQueue;
use crate::call::{CallState, StopReason};
use crate::kernel::Role;
use crate::process::{Alarms, Signals};
use crate::stack::{self, Fiber, StackUse};
use crate::waker::Waker;
use crate::{Error, Result, budget, tick};

/// Counted rather than timed, so that the order of concurrent output is repeatable.
const CHECKPOINTS_PER_TURN: u32 = 16;

/// A position in the table of tasks. It is reused once its task has finished.
pub(crate) type TaskId = usize;

const NO_TASK: TaskId = TaskId::MAX;

thread_local! {
    static CURRENT: RefCell<Option<Rc<Scheduler>>> = const { RefCell::new(None) };
}

/// The scheduler of the kernel that this thread is running.
pub(crate) fn current() -> Option<Rc<Scheduler>> {
    CURRENT.with_borrow(Clone::clone)
}

/// The same, where there must be one: a worker thread has none, and so cannot wait.
pub(crate) fn require_current() -> Result<Rc<Scheduler>> {
    current().ok_or(Error::Stopped)
}

struct Task {
    call: Rc<CallState>,
    stack: StackUse,
    /// Whether it is in the ready queue.
    is_ready: bool,
    /// Those of the innermost process on this task.
    signals: Rc<Signals>,
}

/// The tasks' fibers, by id. The run loop owns them, because the first may borrow from the caller.
#[derive(Default)]
pub(crate) struct Fibers<'a>(Vec<Option<Fiber<'a>>>);

impl<'a> Fibers<'a> {
    fn insert(&mut self, id: TaskId, fiber: Fiber<'a>) {
        if id >= self.0.len() {
            self.0.resize_with(id + 1, || None);
        }
        self.0[id] = Some(fiber);
    }
}

/// At most one task runs at a time, and each is in the ready queue at most once.
pub(crate) struct Scheduler {
    calls: RefCell<Vec<Rc<CallState>>>,
    tasks: RefCell<Vec<Option<Task>>>,
    ready: RefCell<VecDeque<TaskId>>,
    timers: RefCell<BTreeSet<(Instant, TaskId)>>,
    pub(crate) alarms: Alarms,
    /// Fibers on their way to the run loop, which owns them.
    spawned: RefCell<Vec<(TaskId, Fiber<'static>)>>,
    running: Cell<TaskId>,
    /// Its call. A limit needs that even while the task is borrowed.
    running_call: RefCell<Option<Rc<CallState>>>,
    /// The first task of the latest call that somebody waits for.
    shell: Cell<TaskId>,
    /// How many the running task has passed in this turn.
    checkpoints: Cell<u32>,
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
    pub(crate) fn enter() -> (Rc<Self>, SchedulerScope) {
        let scheduler = Rc::new(Self {
            calls: RefCell::default(),
            tasks: RefCell::default(),
            ready: RefCell::default(),
            timers: RefCell::default(),
            alarms: Alarms::default(),
            spawned: RefCell::default(),
            running: Cell::new(NO_TASK),
            running_call: RefCell::default(),
            shell: Cell::new(NO_TASK),
            checkpoints: Cell::new(0),
            started_in_panic: thread::panicking(),
            waker: Arc::new(Waker::for_this_thread()),
            waiting_for_waker: WaitQueue::default(),
        });
        let previous = CURRENT.replace(Some(scheduler.clone()));
        (scheduler, SchedulerScope(previous))
    }

    /// Makes a cancellation end its [`sleep`](Self::sleep).
    pub(crate) fn wake_on(&self, cancel: &CancelHandle) -> Subscription {
        let thread = thread::current();
        cancel.subscribe(move || thread.unpark())
    }

    /// Adds a call, with its first task.
    pub(crate) fn start<'a>(
        &self,
        call: &Rc<CallState>,
        role: Role,
        signals: Rc<Signals>,
        body: impl FnOnce() + 'a,
        fibers: &mut Fibers<'a>,
    ) {
        self.calls.borrow_mut().push(call.clone());
        budget::set_allowance(call.allowance.get());
        let Ok((id, fiber)) = self.add_task(call.clone(), signals, body) else {
            return call.stop(StopReason::Exit(Exit::Limit(Resource::Memory)));
        };
        fibers.insert(id, fiber);
        if role == Role::Shell {
            self.shell.set(id);
        }
    }

    /// Forgets a call that has ended.
    pub(crate) fn retire(&self, call: &Rc<CallState>) {
        call.shared.clear();
        let mut calls = self.calls.borrow_mut();
        calls.retain(|other| !Rc::ptr_eq(other, call));
    }

    /// Whether no task is ready.
    pub(crate) fn is_idle(&self) -> bool {
        self.ready.borrow().is_empty()
    }

    /// Runs the next task that is ready, if there is one, and tells whose it was.
    pub(crate) fn give_turn(&self, fibers: &mut Fibers<'_>) -> Option<Rc<CallState>> {
        self.poll_events();
        let id = self.ready.borrow_mut().pop_front()?;
        let call = self.resume(id, &mut fibers.0[id]);
        for (id, fiber) in self.spawned.borrow_mut().drain(..) {
            fibers.insert(id, fiber);
        }
        call
    }

    fn resume(&self, id: TaskId, slot: &mut Option<Fiber<'_>>) -> Option<Rc<CallState>> {
        self.running.set(id);
        self.checkpoints.set(0);
        let call = self.with_running(|task| {
            task.is_ready = false;
            budget::set_stack_floor(task.stack.floor());
            task.call.clone()
        })?;
        budget::set_allowance(call.allowance.get());
        // A signal may have come while it waited, so its first tick must be a checkpoint.
        budget::drain_fuel();
        self.running_call.replace(Some(call));
        let has_finished = slot.as_mut().is_some_and(Fiber::resume);
        self.running.set(NO_TASK);
        let call = self.running_call.take()?;
        call.allowance.set(budget::allowance());
        if has_finished {
            let task = self.tasks.borrow_mut()[id].take();
            if let (Some(fiber), Some(task)) = (slot.take(), task) {
                fiber.recycle(&task.stack);
            }
            // It may have been woken during its last turn, and its id is now free for another task.
            self.ready.borrow_mut().retain(|&other| other != id);
            call.tasks.set(call.tasks.get() - 1);
            // A later call's shell stands in for its parent, and may be in `wait`.
            if call.left.get().is_some() {
                self.wake(self.shell.get());
            }
        }
        Some(call)
    }

    /// Wakes the tasks whose wait is over.
    fn poll_events(&self) {
        let now = Instant::now();
        while let Some(id) = self.pop_due_timer(now) {
            self.wake(id);
        }
        self.alarms.ring_due(now, self);
        if self.waker.take_wakeup() {
            self.waiting_for_waker.wake_all();
        }
        for call in self.calls.borrow().iter() {
            call.check_cancel_and_deadline(now);
            // After a stop, every task that still waits needs a turn in which to return.
            if call.is_stopped() {
                self.wake_tasks_of(call);
            }
        }
    }

    pub(crate) fn wake_tasks_of(&self, call: &Rc<CallState>) {
        let count = self.tasks.borrow().len();
        for id in 0..count {
            let is_its = self.tasks.borrow()[id]
                .as_ref()
                .is_some_and(|task| Rc::ptr_eq(&task.call, call));
            if is_its {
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

    /// Puts the thread to sleep until the next timer, a call's deadline, a wake-up or `latest`.
    pub(crate) fn sleep(&self, latest: Option<Instant>) {
        let calls = self.calls.borrow();
        // One that was stopped just now, with no task left to wake, is for the run loop to end.
        if calls.iter().any(|call| call.is_stopped()) {
            return;
        }
        let next_timer = self.timers.borrow().first().map(|&(at, _)| at);
        let deadlines = calls.iter().filter_map(|call| call.deadline.get());
        let timers = next_timer.into_iter().chain(self.alarms.next_due());
        match deadlines.chain(timers).chain(latest).min() {
            Some(at) => thread::park_timeout(at.saturating_duration_since(Instant::now())),
            None => thread::park(),
        }
    }

    pub(crate) fn is_running(&self, id: TaskId) -> bool {
        self.running.get() == id
    }

    /// The call of the task that is running.
    pub(crate) fn running_call(&self) -> Option<Rc<CallState>> {
        self.running_call.borrow().clone()
    }

    /// Ends the call of the task that is running.
    pub(crate) fn stop(&self, reason: StopReason) {
        if let Some(call) = self.running_call() {
            call.stop(reason);
        }
    }

    pub(crate) fn spawn(&self, signals: Rc<Signals>, body: impl FnOnce() + 'static) -> Result<()> {
        let call = self.running_call().ok_or(Error::Stopped)?;
        let task = self.add_task(call, signals, body)?;
        self.spawned.borrow_mut().push(task);
        Ok(())
    }

    fn add_task<'a>(
        &self,
        call: Rc<CallState>,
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
        call.tasks.set(call.tasks.get() + 1);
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
            call,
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

    /// Lets `action` change the task that is running, if one is.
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
        if let Some(call) = &*self.running_call.borrow() {
            call.check_cancel_and_deadline(Instant::now());
        }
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
        let must_end = self
            .with_running(|task| task.call.is_stopped() || task.signals.killed_by().is_some())
            .unwrap_or(true);
        if must_end || is_unwinding {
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

pub(crate) fn panic_message(payload: &(dyn Any + Send)) -> String {
    if let Some(text) = payload.downcast_ref::<String>() {
        text.clone()
    } else if let Some(&text) = payload.downcast_ref::<&str>() {
        text.to_owned()
    } else {
        "a command panicked".to_owned()
    }
}
