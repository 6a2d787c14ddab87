//! Sending signals, and what they do to a process.
//!
//! Delivery only records the effect and wakes the target's task. The target meets it at its next
//! tick.

use std::cell::{Cell, OnceCell, RefCell};
use std::rc::Rc;

use super::child::ExitNotice;
use super::{Entry, Pid, Process, Signal, Status};
use crate::scheduler::{Scheduler, TaskId};
use crate::{Errno, Result, budget, tick};

/// What a process does with a signal.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Disposition {
    /// Most signals kill it.
    Default,
    /// Nothing. Children inherit this.
    Ignore,
    /// It is kept for [`Process::take_signal`].
    Catch,
}

/// Passes a signal on to a real program. It must neither wait nor tick.
pub type Forward = Box<dyn Fn(Signal)>;

/// One process's signal state. `ignored`, `caught` and `pending` are sets of [`Signal::bit`], and
/// no signal is both ignored and caught. `delayed` is a part of `caught`.
#[derive(Default)]
pub(crate) struct Signals {
    /// The task that it runs on, which a signal wakes.
    pub(crate) task: Cell<TaskId>,
    /// The child that runs on this process's stack, and so has to end before it can.
    pub(super) inline_child: RefCell<Option<Rc<Signals>>>,
    ignored: Cell<u64>,
    caught: Cell<u64>,
    /// See [`Process::delay_death_by`].
    delayed: Cell<u64>,
    pending: Cell<u64>,
    suspended: Cell<bool>,
    /// The first fatal signal. It is never cleared.
    killed_by: Cell<Option<Signal>>,
    /// See [`Process::forward_signals`].
    forward: RefCell<Option<Forward>>,
    /// Where its parent waits to hear of its end, if it runs beside that parent.
    pub(super) exit_notice: OnceCell<ExitNotice>,
    pub(super) children_started: Cell<u64>,
    /// How many children have ended while it caught `SIGCHLD`.
    pub(super) children_ended: Cell<u64>,
}

impl Signals {
    pub(super) fn inherit(&self) -> Self {
        Self {
            ignored: self.ignored.clone(),
            ..Self::default()
        }
    }

    pub(crate) fn killed_by(&self) -> Option<Signal> {
        self.killed_by.get()
    }

    /// Lets `last_steps` wait, although a signal may have killed the process. Another one ends them.
    pub(crate) fn despite_death<T>(&self, last_steps: impl FnOnce() -> T) -> T {
        let killed_by = self.killed_by.take();
        let outcome = last_steps();
        self.killed_by.set(killed_by.or(self.killed_by.get()));
        crate::budget::drain_fuel();
        outcome
    }

    pub(crate) fn is_suspended(&self) -> bool {
        self.suspended.get()
    }

    pub(crate) fn has_pending(&self) -> bool {
        self.pending.get() != 0
    }

    /// Whether a signal is pending of which the process is going to die.
    pub(crate) fn is_dying(&self) -> bool {
        self.pending.get() & self.delayed.get() != 0
    }

    /// Whether it was killed, and only its stack is left, on which a child still runs.
    pub(super) fn is_outlived(&self) -> bool {
        self.killed_by().is_some() && self.has_living_inline_child()
    }

    fn has_living_inline_child(&self) -> bool {
        match &*self.inline_child.borrow() {
            // A real program is waited for, since it may still change files.
            Some(child) if child.forward.borrow().is_some() => false,
            Some(child) => child.killed_by().is_none() || child.has_living_inline_child(),
            None => false,
        }
    }

    pub(super) fn note_child_ended(&self, scheduler: &Scheduler) {
        if self.disposition(Signal::CHLD) == Disposition::Catch {
            self.children_ended.set(self.children_ended.get() + 1);
            self.deliver(Signal::CHLD, scheduler);
        }
    }

    fn disposition(&self, signal: Signal) -> Disposition {
        if self.caught.get() & signal.bit() != 0 {
            Disposition::Catch
        } else if self.ignored.get() & signal.bit() != 0 {
            Disposition::Ignore
        } else {
            Disposition::Default
        }
    }

    pub(crate) fn deliver(&self, signal: Signal, scheduler: &Scheduler) {
        // `SIGCONT` resumes a process whatever its disposition is.
        if signal == Signal::CONT && self.suspended.get() {
            self.suspended.set(false);
            scheduler.wake(self.task.get());
        }
        if signal == Signal::CONT || signal.suspends_by_default() {
            self.pass_on(signal);
        }
        match self.disposition(signal) {
            Disposition::Catch => {
                self.pending.set(self.pending.get() | signal.bit());
                if self.delayed.get() & signal.bit() != 0 {
                    self.deliver_to_inline_child(signal, scheduler);
                }
            }
            Disposition::Ignore => return,
            Disposition::Default if signal.is_ignored_by_default() => return,
            Disposition::Default if signal.suspends_by_default() => {
                self.suspended.set(true);
                if let Some(notice) = self.exit_notice.get() {
                    notice.wake_parent(scheduler);
                }
            }
            Disposition::Default => self.kill(signal, scheduler),
        }
        // The target may be the running process, which must then notice at its very next tick.
        budget::drain_fuel();
        scheduler.wake(self.task.get());
    }

    /// Tells whether there is a real program to take the signal.
    fn pass_on(&self, signal: Signal) -> bool {
        let forward = self.forward.borrow();
        if let Some(forward) = &*forward {
            forward(signal);
        }
        forward.is_some()
    }

    fn kill(&self, signal: Signal, scheduler: &Scheduler) {
        // A broken pipe is this process's own, since it does the real program's writing.
        if !matches!(signal, Signal::KILL | Signal::PIPE) && self.pass_on(signal) {
            return;
        }
        if self.killed_by.get().is_none() {
            self.killed_by.set(Some(signal));
        }
        self.deliver_to_inline_child(signal, scheduler);
        // A child that handles the signal may take its time, and nobody should wait for that.
        if self.is_outlived()
            && let Some(notice) = self.exit_notice.get()
        {
            notice.send(Ok(Status::Killed(signal)), scheduler);
        }
    }

    fn deliver_to_inline_child(&self, signal: Signal, scheduler: &Scheduler) {
        // Then the signal comes from that child or its own, which may have more to do.
        if scheduler.is_running(self.task.get()) {
            return;
        }
        if let Some(child) = &*self.inline_child.borrow() {
            child.deliver(signal, scheduler);
        }
    }
}

impl Process {
    /// What this process does with a signal.
    pub fn disposition(&self, signal: Signal) -> Disposition {
        self.signals().disposition(signal)
    }

    /// Sets what this process does with a signal. `KILL` and `STOP` keep their default.
    pub fn set_disposition(&self, signal: Signal, disposition: Disposition) {
        if matches!(signal, Signal::KILL | Signal::STOP) {
            return;
        }
        let signals = self.signals();
        let mut ignored = signals.ignored.get() & !signal.bit();
        let mut caught = signals.caught.get() & !signal.bit();
        match disposition {
            Disposition::Default => {}
            Disposition::Ignore => ignored |= signal.bit(),
            Disposition::Catch => caught |= signal.bit(),
        }
        signals.ignored.set(ignored);
        signals.caught.set(caught);
        signals.delayed.set(signals.delayed.get() & !signal.bit());
    }

    /// Catches a signal only in order to clean up before dying of it. So that this happens soon,
    /// the signal also goes to a child on this process's stack, and ends any wait for a pipe.
    pub fn delay_death_by(&self, signal: Signal) {
        self.set_disposition(signal, Disposition::Catch);
        let delayed = &self.signals().delayed;
        delayed.set(delayed.get() | signal.bit());
    }

    /// Whether a signal of [`delay_death_by`](Self::delay_death_by) is waiting.
    pub fn is_dying(&self) -> bool {
        self.signals().is_dying()
    }

    /// The signal that has killed it, if one has.
    pub fn killed_by(&self) -> Option<Signal> {
        self.signals().killed_by()
    }

    /// Tells whether a caught signal was waiting, and forgets it.
    pub fn take_pending(&self, signal: Signal) -> bool {
        let pending = &self.signals().pending;
        let before = pending.replace(pending.get() & !signal.bit());
        before & signal.bit() != 0
    }

    /// Makes this process stand for a real program, or ends that. The signals that would kill it go
    /// to `forward` instead, except for `KILL` and `PIPE`. Those that stop or resume it go there too.
    pub fn forward_signals(&self, forward: Option<Forward>) {
        self.signals().forward.replace(forward);
    }

    /// Starts a new program in this process: `ps` shows `argv`, and caught signals get their
    /// default back.
    pub fn reset_for_exec(&self, argv: &[impl AsRef<[u8]>]) {
        self.signals().caught.set(0);
        self.signals().delayed.set(0);
        self.signals().pending.set(0);
        self.kept_until_exec.take();
        self.entry.set_command(argv);
    }

    /// Whether a caught signal is waiting.
    #[inline]
    pub fn has_pending_signal(&self) -> bool {
        self.signals().has_pending()
    }

    /// The lowest caught signal that is waiting.
    pub fn take_signal(&self) -> Option<Signal> {
        let pending = &self.signals().pending;
        let signal = Signal::lowest_in(pending.get())?;
        pending.set(pending.get() & !signal.bit());
        Some(signal)
    }

    /// Sends a signal to a process. Without a signal, only checks that the process is there.
    pub fn kill(&self, pid: Pid, signal: Option<Signal>) -> Result<()> {
        self.signal_where(|entry| entry.pid == pid, signal)
    }

    /// Sends a signal to every process in a group.
    pub fn kill_group(&self, group: Pid, signal: Option<Signal>) -> Result<()> {
        self.signal_where(|entry| entry.group.get() == group, signal)
    }

    fn signal_where(
        &self,
        is_target: impl Fn(&Entry) -> bool,
        signal: Option<Signal>,
    ) -> Result<()> {
        let mut targets = self.kernel.processes.entries();
        // Only `KILL` has a use for the stack of a dead process: it ends the child that is on it.
        let is_there = |entry: &Entry| signal == Some(Signal::KILL) || !entry.signals.is_outlived();
        targets.retain(|entry| is_target(entry) && is_there(entry));
        if let Some(signal) = signal {
            for target in &targets {
                target.signals.deliver(signal, &self.kernel.scheduler);
            }
        }
        // This process may have been among the targets.
        tick()?;
        if targets.is_empty() {
            Err(Errno::NoProcess.into())
        } else {
            Ok(())
        }
    }
}
