//! Starting processes and waiting for them.

use std::cell::{Cell, RefCell};
use std::rc::{Rc, Weak};
use std::sync::{Arc, OnceLock};
use std::time::Instant;

use super::{Pid, Process, Signal, Signals};
use crate::scheduler::Scheduler;
use crate::{Error, File, Result, tick};

/// How a process ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Status {
    /// It returned this status.
    Exited(u8),
    /// A signal killed it.
    Killed(Signal),
}

impl Status {
    /// The status as `$?` shows it.
    pub fn code(self) -> u8 {
        match self {
            Self::Exited(code) => code,
            Self::Killed(signal) => signal.exit_code(),
        }
    }
}

/// A process started by [`Process::spawn`]. Dropping this leaves it running. It is plain data,
/// which a shell may keep from call to call.
#[derive(Clone)]
pub struct Child {
    pid: Pid,
    /// Set once, after the child's descriptors have closed, unless a child on its stack outlives it.
    outcome: Arc<OnceLock<Result<Status>>>,
}

impl Child {
    /// Its id.
    pub fn pid(&self) -> Pid {
        self.pid
    }

    /// How it ended, if it has: as [`Process::run_child`] tells it.
    pub fn outcome(&self) -> Option<Result<Status>> {
        self.outcome.get().cloned()
    }
}

/// How a parent learns that a [`Child`] has ended.
pub(crate) struct ExitNotice {
    outcome: Arc<OnceLock<Result<Status>>>,
    parent: Weak<Signals>,
}

impl ExitNotice {
    pub(super) fn wake_parent(&self, scheduler: &Scheduler) {
        if let Some(parent) = self.parent.upgrade() {
            scheduler.wake(parent.task.get());
        }
    }

    /// Only the first call has an effect.
    pub(super) fn send(&self, ended: Result<Status>, scheduler: &Scheduler) {
        if self.outcome.set(ended).is_ok()
            && let Some(parent) = self.parent.upgrade()
        {
            parent.note_child_ended(scheduler);
            // `SIGCHLD` wakes only a parent that catches it, but any parent may be in `wait`.
            scheduler.wake(parent.task.get());
        }
    }
}

impl Process {
    /// Starts a child that runs beside this process. It inherits the descriptors, the working
    /// folder, the umask, the environment and the ignored signals, and first runs when this process
    /// waits or has had its turn.
    pub fn spawn(&self, body: impl FnOnce(&Process) -> Result<u8> + 'static) -> Result<Child> {
        // Children that are quick get to finish, so that a loop of `cmd &` is not taken for a fork
        // bomb.
        if self.kernel.processes.is_crowded() {
            self.yield_now()?;
        }
        let process = self.fork()?;
        let child = Child {
            pid: process.pid(),
            outcome: Arc::default(),
        };
        let scheduler = self.kernel.scheduler.clone();
        let signals = process.signals().clone();
        signals.exit_notice.get_or_init(|| ExitNotice {
            outcome: child.outcome.clone(),
            parent: Rc::downgrade(self.signals()),
        });
        self.kernel.scheduler.spawn(signals.clone(), move || {
            let call = process.entry.call.clone();
            let pid = process.pid();
            let ended = process.run_to_exit(body);
            call.note_exit(pid, ended.as_ref().map_or(1, |status| status.code()));
            if let Some(notice) = signals.exit_notice.get() {
                notice.send(ended, &scheduler);
            }
        })?;
        Ok(child)
    }

    /// Runs a child to its end on this process's stack, which is cheaper than
    /// [`spawn`](Self::spawn) and lets `body` borrow. A signal that kills this process goes to the
    /// child too, unless it came from there. An error that `body` returns is passed on, so
    /// `run_child(|child| child.exec(argv))` tells why a program could not be started.
    pub fn run_child(&self, body: impl FnOnce(&Process) -> Result<u8>) -> Result<Status> {
        let scheduler = &self.kernel.scheduler;
        let signals = self.signals();
        let child = self.fork()?;

        signals.inline_child.replace(Some(child.signals().clone()));
        scheduler.switch_process(child.signals().clone());
        let ended = child.run_to_exit(body);
        signals.inline_child.take();
        scheduler.switch_process(signals.clone());
        signals.note_child_ended(scheduler);

        // A real program may have run on long after the signal that killed this process.
        if signals.killed_by().is_some() {
            crate::budget::drain_fuel();
        }
        // If this process was stopped too, that comes before the child's result.
        tick()?;
        ended
    }

    /// Becomes the program `argv[0]`, found on the environment's `PATH`, and gives its status. An
    /// [`Error::Os`] means that it could not be started.
    pub fn exec(&self, argv: Vec<Vec<u8>>) -> Result<u8> {
        self.count_command()?;
        self.kernel.programs.exec(self, argv)
    }

    /// Keeps `file` open until this process becomes a program or ends. With the writing end of a
    /// pipe, a parent learns when that is.
    pub fn keep_until_exec(&self, file: File) {
        self.kept_until_exec.set(Some(file));
    }

    /// Waits for a child to end.
    pub fn wait(&self, child: &Child) -> Result<Status> {
        self.wait_until(child, None)?.ok_or(Error::Stopped)
    }

    /// Waits for a child to end, unless `deadline` comes first.
    pub fn wait_until(&self, child: &Child, deadline: Option<Instant>) -> Result<Option<Status>> {
        while child.outcome.get().is_none() {
            if deadline.is_some_and(|deadline| Instant::now() >= deadline) {
                break;
            }
            self.pause(deadline)?;
        }
        child.outcome().transpose()
    }

    /// How many children it has started.
    pub fn children_started(&self) -> u64 {
        self.signals().children_started.get()
    }

    /// How many children have ended while it caught `SIGCHLD`, since this was last called.
    pub fn take_ended_children(&self) -> u64 {
        self.signals().children_ended.take()
    }

    fn fork(&self) -> Result<Process> {
        tick()?;
        let started = &self.signals().children_started;
        started.set(started.get() + 1);
        Ok(Process {
            entry: self.kernel.processes.add_child(&self.entry, self.now())?,
            kernel: self.kernel.clone(),
            kept_until_exec: Cell::default(),
            umask: Cell::new(self.umask()),
            recorded_limits: self.recorded_limits.clone(),
            allows_long_paths: Cell::default(),
            environment: RefCell::new(self.environment()),
            git_folder: RefCell::default(),
            observed: self.observed.clone(),
            steps: Cell::new(0),
            written: RefCell::default(),
            send_failure: Cell::default(),
        })
    }

    /// Runs `body` as this process's whole life. Its descriptors close when it returns.
    fn run_to_exit(self, body: impl FnOnce(&Process) -> Result<u8>) -> Result<Status> {
        let returned = self.run_body(body);
        let returned = self.exit_with(returned);
        match self.signals().killed_by() {
            Some(signal) => Ok(Status::Killed(signal)),
            None => returned.map(Status::Exited),
        }
    }
}
