//! Starting processes and waiting for them.

use std::cell::{Cell, RefCell};
use std::sync::{Arc, OnceLock};
use std::time::Instant;

use super::{Pid, Process, Signal};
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
    /// Set once, after the child's descriptors have closed.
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
        let outcome = child.outcome.clone();
        let parent = self.signals().clone();
        let scheduler = self.kernel.scheduler.clone();
        let signals = process.signals().clone();
        self.kernel.scheduler.spawn(signals, move || {
            let call = process.entry.call.clone();
            let pid = process.pid();
            let ended = process.run_to_exit(body);
            call.note_exit(pid, ended.as_ref().map_or(1, |status| status.code()));
            outcome.get_or_init(|| ended);
            parent.deliver(Signal::CHLD, &scheduler);
            // `SIGCHLD` wakes only a parent that catches it, but any parent may be in `wait`.
            scheduler.wake(parent.task.get());
        })?;
        Ok(child)
    }

    /// Runs a child to its end on this process's stack, which is cheaper than
    /// [`spawn`](Self::spawn) and lets `body` borrow. A signal that kills this process kills the
    /// child too. An error that `body` returns is passed on, so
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

    fn fork(&self) -> Result<Process> {
        tick()?;
        Ok(Process {
            entry: self.kernel.processes.add_child(&self.entry, self.now())?,
            kernel: self.kernel.clone(),
            descriptors: self.descriptors.clone(),
            kept_until_exec: Cell::default(),
            umask: Cell::new(self.umask()),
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
