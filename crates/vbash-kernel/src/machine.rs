//! A sandbox between calls, which is plain data, and the kernel that one call builds around it.

use std::any::Any;
use std::cell::{Cell, RefCell};
use std::rc::Rc;
use std::sync::Arc;
use std::time::Instant;

use jiff::Timestamp;
use sandbox_core::{ByteSize, CancelHandle, Exit, Io, Limits};

use crate::budget::MeterScope;
use crate::clock::Clock;
use crate::fs::{Mounts, Tree, Vfs};
use crate::io::{self, HostOutputs};
use crate::process::{Pid, ProcessTable};
use crate::randomness::Randomness;
use crate::scheduler::{Scheduler, StopReason};
use crate::{Error, Process, Result};

/// The id of the one user that commands run as.
pub const USER_ID: u32 = 1000;
/// The id of that user's one group.
pub const GROUP_ID: u32 = 1000;

/// The names that commands see.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Identity {
    /// The name of the user, and of the user's group.
    pub user: String,
    /// The host name.
    pub hostname: String,
}

impl Identity {
    /// The user's home folder.
    pub fn home(&self) -> String {
        format!("/home/{}", self.user)
    }
}

/// The programs in `/usr/bin`, and how any program is started.
pub trait Programs {
    /// Runs `argv` in `process`, as `execvp` would. An [`Error::Os`] means that it could not be
    /// started.
    fn exec(&self, process: &Process, argv: Vec<Vec<u8>>) -> Result<u8>;

    /// Runs the executable `file` in `process`, with no search and whatever `argv[0]` is.
    fn exec_file(&self, process: &Process, file: &[u8], argv: Vec<Vec<u8>>) -> Result<u8>;

    /// Whether `/usr/bin` has this name.
    fn contains(&self, name: &[u8]) -> bool;

    /// Every name in `/usr/bin`.
    fn names(&self) -> Vec<&str>;
}

/// What one call is given.
pub struct Call<'a> {
    /// Its budget.
    pub limits: Limits,
    /// Ends it early.
    pub cancel: CancelHandle,
    /// Its standard streams.
    pub io: Io<'a>,
    /// Its programs.
    pub programs: Arc<dyn Programs>,
}

/// How a call ended.
#[derive(Debug)]
pub enum Outcome<T> {
    /// The first process returned this.
    Returned(Result<T>),
    /// The call was stopped, or a signal killed its first process.
    Ended(Exit),
}

/// Everything that the kernel keeps between calls. It has no thread or stack, and cloning it takes
/// constant time.
#[derive(Clone)]
pub struct Machine {
    pub(crate) tree: Tree,
    pub(crate) mounts: Mounts,
    pub(crate) identity: Arc<Identity>,
    pub(crate) cwd: Arc<[u8]>,
    pub(crate) umask: u32,
    pub(crate) last_pid: Pid,
    pub(crate) clock: Clock,
    pub(crate) randomness: Randomness,
}

/// What the processes of one call share. It owns the machine's files until the call ends.
pub(crate) struct Kernel {
    pub(crate) scheduler: Rc<Scheduler>,
    pub(crate) vfs: Rc<Vfs>,
    pub(crate) processes: ProcessTable,
    pub(crate) programs: Arc<dyn Programs>,
    pub(crate) identity: Arc<Identity>,
    pub(crate) randomness: Rc<Randomness>,
    pub(crate) commands_left: Cell<u64>,
    pub(crate) memory_limit: Option<usize>,
    /// The values of [`Process::shared`], at most one of each type.
    pub(crate) shared: RefCell<Vec<Rc<dyn Any>>>,
}

impl Machine {
    /// The folder in which the next call starts.
    pub fn working_dir(&self) -> &[u8] {
        &self.cwd
    }

    /// A machine with `/dev`, `/tmp` and the user's home, which is its working folder. A
    /// `fixed_time` stops the clock there, to move only when a process sleeps.
    pub fn new(identity: Identity, fixed_time: Option<Timestamp>) -> Self {
        let clock = Clock::new(fixed_time);
        Self {
            tree: Tree::skeleton(&identity.user, clock.now()),
            mounts: Mounts::default(),
            cwd: identity.home().as_bytes().into(),
            identity: Arc::new(identity),
            umask: 0o022,
            last_pid: ProcessTable::FIRST_PID,
            clock,
            randomness: Randomness::default(),
        }
    }

    /// Makes every random number follow from `seed`.
    pub fn seed(&mut self, seed: u64) {
        self.randomness = Randomness::seeded(seed);
    }

    /// The names that commands see.
    pub fn identity(&self) -> &Identity {
        &self.identity
    }

    /// The bytes that the files are charged.
    pub fn file_bytes(&self) -> usize {
        self.tree.bytes()
    }

    /// Runs `body` as the first process, until it and every process that it started have ended. The
    /// first process's working folder and umask are kept for the next call.
    pub fn run<T>(
        &mut self,
        call: Call<'_>,
        body: impl FnOnce(&Process) -> Result<T>,
    ) -> sandbox_core::Result<Outcome<T>> {
        let Call {
            limits,
            cancel,
            io,
            programs,
        } = call;
        let memory_limit = limits.memory.or(None).map(ByteSize::as_usize);
        let time_limit = limits.time.or(None);
        // A time too long to represent is no limit.
        let deadline = time_limit.and_then(|time| Instant::now().checked_add(time));
        let disk_limit = limits.disk.or(None).map_or(u64::MAX, |size| size.0);
        // The files that earlier calls left count against this call's memory.
        let _meter = MeterScope::enter(
            self.tree.bytes(),
            memory_limit.unwrap_or(usize::MAX),
            disk_limit,
        );
        let (scheduler, _scope) = Scheduler::enter(deadline, cancel);
        let mut outputs = HostOutputs::new(io.stdout, io.stderr, limits.streamed_output.or(None));
        let tree = std::mem::take(&mut self.tree);
        let vfs = Vfs::new(tree, self.mounts.clone(), self.clock.clone());
        let kernel = Rc::new(Kernel {
            scheduler: scheduler.clone(),
            vfs: Rc::new(vfs),
            processes: ProcessTable::new(self.last_pid, limits.processes.or(None)),
            programs,
            identity: self.identity.clone(),
            randomness: Rc::new(self.randomness.clone()),
            commands_left: Cell::new(limits.commands.or(None).unwrap_or(u64::MAX)),
            memory_limit,
            shared: RefCell::default(),
        });

        let [stdout, stderr] = outputs.files();
        let streams = [io::standard_input(io.stdin), stdout, stderr];
        let process = Process::first(kernel.clone(), &self.cwd, self.umask, streams);
        let signals = process.signals().clone();
        let mut returned = Err(Error::Stopped);
        let first = || {
            // The closure owns the process, so that its descriptors close as soon as `body`
            // returns. A background job may be waiting for that.
            let process = process;
            returned = process.run_body(body);
            self.cwd = process.cwd().as_ref().into();
            self.umask = process.umask();
        };
        let stopped = scheduler.run(signals.clone(), first, &mut outputs);

        // Shared values may hold open files, which must close while the tree is still in the
        // kernel.
        kernel.shared.take();
        (self.tree, self.mounts, self.clock) = kernel.vfs.take_state();
        self.randomness = (*kernel.randomness).clone();
        self.last_pid = kernel.processes.last_pid();
        outputs.finish()?;
        match stopped {
            Some(StopReason::Exit(exit)) => Ok(Outcome::Ended(exit)),
            Some(StopReason::Panic(message)) => Err(sandbox_core::Error::Internal(message)),
            None => match signals.killed_by() {
                Some(signal) => Ok(Outcome::Ended(Exit::Code(signal.exit_code()))),
                None => Ok(Outcome::Returned(returned)),
            },
        }
    }
}
