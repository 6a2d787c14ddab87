//! The virtual backend's [`Sandbox`].

use std::collections::{BTreeMap, BTreeSet};
use std::ffi::OsStr;
use std::fmt;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use bstr::ByteSlice;
use sandbox_core::{
    CancelHandle, Denial, Enforcement, Error, Exit, Files, Io, Job, Limit, Limits, Mount, Policy,
    Request, Result, Sandbox, Sink, Stdin, Wording,
};
use sandbox_guard::Guards;
use sandbox_overlay::Store;
use vbash_kernel::{
    Call, Denials, Errno, Lease, Machine, Outcome, Process, Programs, ResultExt, Timestamp,
};

use crate::builder::Builder;

use crate::loader::Loader;
use crate::mounts::MountRules;
use crate::network::Rights;
use crate::shell::{self, Script, UnknownCommands};

/// A bash, its tools and its files, all in memory. Between calls it is plain data, with no thread.
pub struct Vbash {
    pub(crate) machine: Machine,
    pub(crate) shell: shell::State,
    pub(crate) setup: Arc<Setup>,
    pub(crate) denials: Vec<Denial>,
    pub(crate) unknown_commands: BTreeSet<String>,
    /// It is opened for the first overlay.
    pub(crate) overlays: Option<Arc<Store>>,
    /// They are set up for the first mount, since most sandboxes have none.
    pub(crate) guards: Option<Guards>,
}

/// What no script can change.
#[derive(Clone)]
pub(crate) struct Setup {
    pub(crate) policy: Policy,
    pub(crate) enforcement: Enforcement,
    pub(crate) mount_rules: MountRules,
    pub(crate) loader: Arc<Loader>,
    pub(crate) network: Rights,
    /// `None` for the home.
    pub(crate) start_dir: Option<Vec<u8>>,
    /// `None` for a temporary folder.
    pub(crate) changes_dir: Option<PathBuf>,
    pub(crate) fixed_time: Option<Timestamp>,
    pub(crate) seed: Option<u64>,
    pub(crate) wording: Wording,
}

impl Vbash {
    /// A sandbox with no host files, no network and the default limits.
    pub fn new() -> Self {
        Self::builder()
            .build()
            .expect("the default settings are valid")
    }

    /// Starts to describe a sandbox.
    pub fn builder() -> Builder {
        Builder::default()
    }

    /// An independent copy of the shell's state and the files, in time that does not depend on their size. The
    /// copy has the same policy, mounts and custom commands, and a memory budget of its own. What either
    /// writes to a mount or an overlay, both see.
    pub fn fork(&self) -> Self {
        Self {
            machine: self.machine.clone(),
            shell: self.shell.clone(),
            setup: self.setup.clone(),
            denials: Vec::new(),
            unknown_commands: BTreeSet::new(),
            overlays: self.overlays.clone(),
            guards: self.guards.clone(),
        }
    }

    /// The bytes of the memory budget that its files and shell state hold between calls.
    pub fn memory_used(&self) -> usize {
        self.machine.file_bytes() + self.shell.bytes()
    }

    /// The names and values of the variables that the next command would get.
    pub fn exported_variables(&self) -> Result<BTreeMap<Vec<u8>, Vec<u8>>> {
        // Printing an exported function recurses, so it needs a process's stack.
        let environment =
            self.fork()
                .with_process_within(Limits::default(), b"environment", |_| {
                    Ok(self.shell.environment())
                })?;
        Ok(environment
            .iter()
            .map(|(name, value)| (name.into(), value.into()))
            .collect())
    }

    /// The names of the first commands that the last call's shell could not find.
    pub fn unknown_commands(&self) -> impl Iterator<Item = &str> {
        self.unknown_commands.iter().map(String::as_str)
    }

    fn call(&mut self, request: Request, io: Io<'_>) -> Result<Exit> {
        let Request {
            job, args, cancel, ..
        } = request;
        if args.iter().any(|arg| arg.contains(&0)) {
            return Err(Error::InvalidRequest("an argument holds a NUL byte".into()));
        }
        let call = Call {
            limits: self.setup.policy.limits,
            cancel,
            io,
            programs: self.setup.loader.clone(),
        };
        self.machine.repair_programs();
        let shell = &mut self.shell;
        // What the call's processes take note of, to be read when they have ended.
        let mut notes = None;
        let outcome = self.machine.run(call, |process| {
            notes = Some((
                self.setup.network.admit(process),
                process.shared::<Denials>(),
                process.shared::<UnknownCommands>(),
            ));
            match job {
                Job::Script {
                    text,
                    name,
                    is_file,
                    ..
                } => shell.run(
                    process,
                    Script {
                        text,
                        name,
                        is_file,
                        args,
                    },
                ),
                Job::Program(name) => run_program(process, shell, name, args),
            }
        })?;
        self.denials.clear();
        self.unknown_commands.clear();
        if let Some((network_denials, reported, unknown)) = notes {
            self.denials = network_denials();
            let mut others = reported.take();
            others.retain(|denial| !self.denials.contains(denial));
            self.denials.append(&mut others);
            self.unknown_commands = unknown.take();
        }
        match outcome {
            Outcome::Returned(status) => status
                .map(Exit::Code)
                .map_err(|error| Error::Internal(error.to_string())),
            Outcome::Ended(exit) => {
                self.shell.status = exit.status();
                Ok(exit)
            }
        }
    }

    /// Does something to `subject` for the embedder, with a command's rights and memory budget, and no time limit.
    pub(crate) fn with_process<T>(
        &mut self,
        subject: &[u8],
        action: impl FnOnce(&Process) -> vbash_kernel::Result<T>,
    ) -> Result<T> {
        let mut limits = self.setup.policy.limits;
        limits.time = Limit::Unlimited;
        self.with_process_within(limits, subject, action)
    }

    pub(crate) fn with_process_within<T>(
        &mut self,
        limits: Limits,
        subject: &[u8],
        action: impl FnOnce(&Process) -> vbash_kernel::Result<T>,
    ) -> Result<T> {
        let io = Io::new(Stdin::Empty, Sink::Discard, Sink::Discard);
        let call = Call {
            limits,
            cancel: CancelHandle::new(),
            io,
            programs: self.setup.loader.clone(),
        };
        let held = self.shell.bytes();
        let cause = match self.machine.run(call, |process| {
            Lease::for_kept_state(held).and_then(|_held| action(process))
        })? {
            Outcome::Returned(Ok(value)) => return Ok(value),
            Outcome::Returned(Err(error)) => error.into(),
            Outcome::Ended(exit) => {
                std::io::Error::new(std::io::ErrorKind::OutOfMemory, exit.to_string())
            }
        };
        Err(Error::io(subject.to_str_lossy(), cause))
    }
}

impl fmt::Debug for Vbash {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Vbash")
            .field("memory_used", &self.memory_used())
            .finish_non_exhaustive()
    }
}

impl Default for Vbash {
    fn default() -> Self {
        Self::new()
    }
}

impl Sandbox for Vbash {
    fn run(&mut self, request: Request, io: Io<'_>) -> Result<Exit> {
        self.tracking_changes(|bash| bash.call(request, io))
    }

    fn files(&mut self) -> &mut dyn Files {
        self
    }

    fn policy(&self) -> &Policy {
        &self.setup.policy
    }

    fn enforcement(&self) -> &Enforcement {
        &self.setup.enforcement
    }

    fn denials(&self) -> &[Denial] {
        &self.denials
    }

    fn commands(&self) -> Vec<&str> {
        let mut names = self.setup.loader.names();
        shell::builtin_names().for_each(|name| names.push(name));
        names.sort_unstable();
        names.dedup();
        names
    }

    fn changes_dir(&self) -> Option<&Path> {
        self.overlays.as_deref().map(Store::path)
    }

    fn commands_not_found(&self) -> Vec<&str> {
        self.unknown_commands().collect()
    }

    fn working_dir(&self) -> Option<&[u8]> {
        Some(self.machine.working_dir())
    }

    fn has_exited(&self) -> bool {
        self.shell.has_exited
    }

    fn explain(&self, subject: Option<&OsStr>) -> Result<String> {
        Ok(self.explanation(subject))
    }

    fn snapshot(&self) -> Result<Vec<u8>> {
        Vbash::snapshot(self)
    }

    fn restore(&mut self, snapshot: &[u8]) -> Result<()> {
        self.replace_state(snapshot)
    }

    fn try_fork(&self) -> Result<Box<dyn Sandbox>> {
        Ok(Box::new(self.fork()))
    }

    fn add_mount(&mut self, mount: Mount) -> Result<()> {
        self.mount(mount.host, &mount.guest, mount.access)
    }

    fn remove_mount(&mut self, guest: &str) -> Result<()> {
        self.unmount(guest)
    }

    fn exported_variables(&self) -> Result<BTreeMap<Vec<u8>, Vec<u8>>> {
        Vbash::exported_variables(self)
    }
}

/// Runs a program as the shell would, in a child, so that it cannot move the shell's working folder.
fn run_program(
    process: &Process,
    shell: &shell::State,
    name: Vec<u8>,
    args: Vec<Vec<u8>>,
) -> vbash_kernel::Result<u8> {
    let _held = Lease::for_kept_state(shell.bytes())?;
    process.set_environment(shell.environment());
    let argv = std::iter::once(name.clone()).chain(args).collect();
    let (cause, status) = match process.run_child(|child| child.exec(argv)) {
        Err(vbash_kernel::Error::Os(Errno::NotFound)) => ("command not found".to_owned(), 127),
        Err(vbash_kernel::Error::Os(errno)) => (errno.to_string(), 126),
        other => return other.map(|status| status.code()),
    };
    process
        .fd(2)?
        .write_all(&[b"bash: ", &name[..], b": ", cause.as_bytes(), b"\n"].concat())
        .optional()?;
    Ok(status)
}
