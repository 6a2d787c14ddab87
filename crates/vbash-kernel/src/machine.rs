//! A sandbox between calls, which is plain data, and a call on the caller's own thread.

use std::sync::Arc;
use std::time::Instant;

use jiff::Timestamp;

use crate::budget;
use crate::call::CallState;
use crate::clock::Clock;
use crate::fs::{Mounts, Tree};
use crate::io::{Destination, HostOutputs};
use crate::kernel::{Booted, Role};
use crate::process::{Pid, ProcessTable};
use crate::randomness::Randomness;
use crate::scheduler::Fibers;
use crate::{Call, KernelSetup, Process, Report, Result};

/// The id of the one user that commands run as.
pub const USER_ID: u32 = 1000;
/// The id of that user's one group.
pub const GROUP_ID: u32 = 1000;
/// What `uname -r` prints.
pub const KERNEL_RELEASE: &str = "6.1.0-vbash";
/// What `uname -v` prints.
pub const KERNEL_VERSION: &str = "#1 SMP vbash";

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
pub trait Programs: Send + Sync {
    /// Runs `argv` in `process`, as `execvp` would. An [`Error::Os`] means that it could not be
    /// started.
    fn exec(&self, process: &Process, argv: Vec<Vec<u8>>) -> Result<u8>;

    /// Runs the executable `file` in `process`, with no search and whatever `argv[0]` is.
    fn exec_file(&self, process: &Process, file: &[u8], argv: Vec<Vec<u8>>) -> Result<u8>;

    /// Whether `/usr/bin` has this name.
    fn contains(&self, name: &[u8]) -> bool;

    /// Every name in `/usr/bin`.
    fn names(&self) -> Vec<&str>;

    /// Whether the embedder has added a command by this name.
    fn is_added(&self, _name: &str) -> bool {
        false
    }

    /// Hears of a command that a program has searched for in vain.
    fn note_missing(&self, _process: &Process, _name: &[u8]) {}

    /// Whether it can run programs of the host.
    fn has_host_programs(&self) -> bool {
        false
    }

    /// Signals the process of those that has this id, and tells whether there is one.
    fn signal_on_host(
        &self,
        _process: &Process,
        _pid: crate::Pid,
        _signal: Option<crate::Signal>,
    ) -> Result<bool> {
        Ok(false)
    }

    /// Whether those would find a program at this absolute path.
    fn is_host_program(&self, _path: &[u8]) -> bool {
        false
    }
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
        setup: KernelSetup,
        call: Call<'_>,
        body: impl FnOnce(&Process) -> Result<T>,
    ) -> sandbox_core::Result<Report<T>> {
        let kept_bytes = setup.kept_bytes;
        let booted = Booted::new(self, setup);
        let scheduler = &booted.kernel.scheduler;
        let _subscription = scheduler.wake_on(&call.cancel);
        let state = CallState::new(&booted.limits, call.time_limit, call.cancel.clone());
        let sinks = [call.io.stdout, call.io.stderr].map(Destination::Sink);
        let mut outputs = HostOutputs::new(sinks, &booted.limits);
        let streams = outputs.standard_streams(call.io.stdin);

        let mut fibers = Fibers::default();
        let first = booted.start(self, &state, Role::Shell, streams, &mut fibers, |process| {
            budget::charge_kept_state(kept_bytes)?;
            body(process)
        });
        let mut next_poll = call.cancel.next_poll();
        loop {
            if next_poll.is_some_and(|due| due <= Instant::now()) {
                call.cancel.poll();
                next_poll = call.cancel.next_poll();
            }
            let is_flushed = outputs.flush(scheduler.is_idle());
            // A call that was stopped does not wait for a host that is slow to take its output.
            if state.has_ended() && (is_flushed || state.is_stopped()) {
                break;
            }
            // With output left over we must not sleep: nothing would wake us when the host is
            // ready for it.
            if scheduler.give_turn(&mut fibers).is_none() && is_flushed {
                scheduler.sleep(next_poll);
            }
        }

        first.bequeath(self);
        let report = first.report();
        scheduler.retire(&state);
        booted.shut_down(self);
        outputs.finish()?;
        report
    }
}
