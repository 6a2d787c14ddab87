//! Processes.
//!
//! A [`Process`] is the handle through which a command makes every system call. It owns what only
//! that command can touch: its umask and its `environment`. What other processes may see or change
//! (ids, working folder, `descriptors`, signal state) is in its entry in the kernel's process
//! `table`, from its start until it is dropped.
//!
//! `child` starts processes, either on a task of their own or inline on the parent's stack.
//! `signal` names the signals, and `delivery` sends them and keeps each process's dispositions.
//! `alarm` has the timers, and `waiting` the waits that a signal ends. The file calls are in
//! [`crate::fs`].

mod alarm;
mod child;
mod delivery;
mod descriptors;
mod environment;
mod observed;
mod signal;
mod table;
mod waiting;

use std::any::Any;
use std::cell::{Cell, OnceCell, RefCell};
use std::rc::Rc;
use std::time::{Duration, Instant};

use jiff::Timestamp;
use sandbox_core::Resource;

pub(crate) use self::alarm::Alarms;
pub use self::alarm::Timer;
pub use self::child::{Child, Status};
pub use self::delivery::Disposition;
pub(crate) use self::delivery::Signals;
pub use self::environment::Environment;
pub use self::signal::Signal;
pub(crate) use self::table::Entry;
pub use self::table::ProcessInfo;
pub(crate) use self::table::{MAX_PID, ProcessTable};
use crate::call::CallState;
use crate::fs::{SendFailure, Written};
use crate::kernel::{Kernel, Role};
use crate::{File, Identity, Machine, Programs, Result, catch_stop, stop, tick};

/// A process id.
pub type Pid = u32;
/// A descriptor's number.
pub type Fd = u32;
/// The soft and hard limits that `ulimit` has set, by option letter. They are not enforced.
pub type RecordedLimits = Vec<(u8, [u64; 2])>;

/// The running program's view of the kernel.
pub struct Process {
    pub(crate) kernel: Rc<Kernel>,
    pub(crate) entry: Rc<Entry>,
    /// See [`Process::keep_until_exec`].
    kept_until_exec: Cell<Option<File>>,
    umask: Cell<u32>,
    recorded_limits: RefCell<RecordedLimits>,
    pub(crate) allows_long_paths: Cell<bool>,
    environment: RefCell<Environment>,
    /// The git folder in which it may change the history, if it is `git`.
    pub(crate) git_folder: RefCell<Option<Vec<u8>>>,
    pub(crate) observed: OnceCell<Rc<observed::Observed>>,
    /// How many commands it has started, and how often it has paused. A provider is asked afresh
    /// after each.
    pub(crate) steps: Cell<u64>,
    pub(crate) written: RefCell<Vec<Written>>,
    pub(crate) send_failure: Cell<SendFailure>,
}

impl Process {
    /// The first process of a call, with `standard` as its descriptors 0, 1 and 2.
    pub(crate) fn first(
        kernel: Rc<Kernel>,
        call: Rc<CallState>,
        role: Role,
        machine: &Machine,
        standard: [File; 3],
    ) -> Self {
        let now = kernel.vfs.clock.now();
        let cwd = machine.working_dir().into();
        let entry = kernel.processes.add_first(call, role, cwd, now);
        entry.descriptors.replace((0..).zip(standard).collect());
        Self {
            kernel,
            entry,
            kept_until_exec: Cell::default(),
            umask: Cell::new(machine.umask),
            recorded_limits: RefCell::default(),
            allows_long_paths: Cell::default(),
            environment: RefCell::default(),
            git_folder: RefCell::default(),
            observed: OnceCell::new(),
            steps: Cell::new(0),
            written: RefCell::default(),
            send_failure: Cell::default(),
        }
    }

    /// Runs the process's code, unless it was stopped before its first turn.
    pub(crate) fn run_body<T>(&self, body: impl FnOnce(&Process) -> Result<T>) -> Result<T> {
        tick()?;
        catch_stop(|| body(self))?
    }

    pub(crate) fn signals(&self) -> &Rc<Signals> {
        &self.entry.signals
    }

    /// Its id. The first process of every call has the same one.
    pub fn pid(&self) -> Pid {
        self.entry.pid
    }

    /// Its parent's id.
    pub fn parent_pid(&self) -> Pid {
        self.entry.parent
    }

    /// The names of the user and the host.
    pub fn identity(&self) -> &Identity {
        &self.kernel.identity
    }

    /// The programs in `/usr/bin`.
    pub fn programs(&self) -> &dyn Programs {
        &*self.kernel.programs
    }

    /// The working folder: absolute, and free of symbolic links.
    pub fn cwd(&self) -> Rc<[u8]> {
        self.entry.cwd.borrow().clone()
    }

    /// The permission bits that new files do not get.
    pub fn umask(&self) -> u32 {
        self.umask.get()
    }

    /// Lets its paths be longer than Linux's `PATH_MAX`. This stands in for `openat`, with which real tools reach the
    /// bottom of a deep tree. A child does not inherit it.
    pub fn allow_long_paths(&self, is_allowed: bool) {
        self.allows_long_paths.set(is_allowed);
    }

    /// Sets the umask.
    pub fn set_umask(&self, umask: u32) {
        self.umask.set(umask & 0o777);
    }

    /// The limits that it has inherited, or was given.
    pub fn recorded_limits(&self) -> RecordedLimits {
        self.recorded_limits.borrow().clone()
    }

    /// Sets the limits that its program and its children find.
    pub fn record_limits(&self, limits: RecordedLimits) {
        self.recorded_limits.replace(limits);
    }

    /// Runs `program`, and then goes back to the working folder and the umask from before.
    pub fn keeping_folder_and_umask<T>(&self, program: impl FnOnce() -> T) -> T {
        let (cwd, umask) = (self.cwd(), self.umask());
        let ended = program();
        self.entry.cwd.replace(cwd);
        self.set_umask(umask);
        ended
    }

    /// The environment. It is shared, so this is cheap.
    pub fn environment(&self) -> Environment {
        self.environment.borrow().clone()
    }

    /// Replaces the environment.
    pub fn set_environment(&self, environment: Environment) {
        self.environment.replace(environment);
    }

    /// The time of day.
    pub fn now(&self) -> Timestamp {
        self.kernel.vfs.clock.now()
    }

    /// Lets other processes run for `duration`.
    pub fn sleep(&self, duration: Duration) -> Result<()> {
        let start = self.now();
        // A sleep too long to represent has no end.
        let end = Instant::now().checked_add(duration);
        // Even `sleep 0` gives the others a turn.
        self.yield_now()?;
        while end.is_none_or(|end| Instant::now() < end) {
            self.pause(end)?;
        }
        self.kernel.vfs.clock.slept(start, duration);
        Ok(())
    }

    /// Sleeps until a child ends, a signal arrives or `deadline` passes. It may wake sooner: call
    /// it in a loop.
    pub fn pause(&self, deadline: Option<Instant>) -> Result<()> {
        self.steps.set(self.steps.get() + 1);
        self.kernel.scheduler.park(deadline)
    }

    /// Gives every other process that is ready a turn.
    pub fn yield_now(&self) -> Result<()> {
        self.kernel.scheduler.yield_now()
    }

    /// Fills `bytes` as `/dev/urandom` would.
    pub fn fill_random(&self, bytes: &mut [u8]) -> Result<()> {
        self.kernel.randomness.fill(bytes)
    }

    /// A random number, for example to seed a faster generator.
    pub fn random(&self) -> Result<u64> {
        let mut bytes = [0; 8];
        self.fill_random(&mut bytes)?;
        Ok(u64::from_le_bytes(bytes))
    }

    /// Counts one command against the limit on commands, and ticks.
    #[inline]
    pub fn count_command(&self) -> Result<()> {
        let left = self.entry.call.commands_left.get();
        if left == 0 {
            return Err(stop(Resource::Commands));
        }
        self.entry.call.commands_left.set(left - 1);
        self.steps.set(self.steps.get() + 1);
        tick()
    }

    /// The sandbox's memory limit, in bytes.
    pub fn memory_limit(&self) -> Option<usize> {
        self.kernel.memory_limit
    }

    /// Whether what its call starts may run on when that call's script has ended.
    pub fn may_leave_jobs(&self) -> bool {
        self.entry.call.may_leave_jobs.get()
    }

    /// The one `T` that all processes of this call share, such as a cache.
    pub fn shared<T: Any + Default>(&self) -> Rc<T> {
        self.entry.call.shared.get()
    }

    /// The one `T` that the call and every job share, such as a table of locks.
    pub fn shared_with_jobs<T: Any + Default>(&self) -> Rc<T> {
        self.kernel.shared.get()
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        self.kernel.scheduler.alarms.cancel(self.signals());
        self.kernel.processes.remove(&self.entry);
        self.entry.descriptors.take();
    }
}
