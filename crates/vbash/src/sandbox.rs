//! The virtual backend's [`Sandbox`].

use std::collections::{BTreeMap, BTreeSet};
use std::ffi::OsStr;
use std::fmt;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use sandbox_core::{
    Child, Denial, Enforcement, Exit, Files, Io, Limits, Mount, Policy, Request, Result, Sandbox,
    Wording,
};
use sandbox_guard::Guards;
use sandbox_overlay::Store;
use vbash_kernel::{Machine, Timestamp};

use crate::builder::Builder;
use crate::jobs::Jobs;
use crate::loader::Loader;
use crate::mounts::MountRules;
use crate::network::Rights;
use crate::shell;

/// A bash, its tools and its files, all in memory. Between calls it is plain data, and it has a
/// thread only while a job runs.
pub struct Vbash {
    /// It comes first, so that the jobs end before anything that they use.
    pub(crate) jobs: Jobs,
    /// While jobs run, their thread has its files.
    pub(crate) machine: Machine,
    pub(crate) shell: shell::State,
    pub(crate) setup: Arc<Setup>,
    pub(crate) denials: Vec<Denial>,
    /// For the next operation of the files API.
    pub(crate) file_observer: sandbox_core::Observer,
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
    pub(crate) host: Option<Arc<dyn crate::host::Host>>,
    pub(crate) network: Rights,
    #[cfg(feature = "python")]
    pub(crate) python: vbash_python::Provision,
    /// `None` for the home.
    pub(crate) start_dir: Option<Vec<u8>>,
    /// `None` for a temporary folder.
    pub(crate) changes_dir: Option<PathBuf>,
    pub(crate) fixed_time: Option<Timestamp>,
    pub(crate) seed: Option<u64>,
    pub(crate) wording: Wording,
    /// It keeps the embedder's objects alive, so that none is dropped on a coroutine.
    pub(crate) provided: crate::provided::Provided,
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
    ///
    /// It has no jobs. While this sandbox has any, the time depends on the size of the shell's state.
    pub fn fork(&self) -> Self {
        let mut fork = self.brief_fork();
        if self.jobs.have_thread() {
            // What the fork let go of last would stay charged to the jobs' kernel.
            let copy = |_: &_| self.shell.save()?.restore();
            if let Ok(shell) = fork.with_process_within(Limits::default(), b"fork", copy) {
                fork.shell = shell;
            }
        }
        fork
    }

    /// A fork that is dropped before the next call.
    pub(crate) fn brief_fork(&self) -> Self {
        Self {
            jobs: Jobs::default(),
            machine: self.current_machine(),
            shell: self.shell.without_jobs(),
            setup: self.setup.clone(),
            denials: Vec::new(),
            file_observer: Default::default(),
            unknown_commands: BTreeSet::new(),
            overlays: self.overlays.clone(),
            guards: self.guards.clone(),
        }
    }

    /// The bytes of the memory budget that its files and shell state hold between calls.
    pub fn memory_used(&self) -> usize {
        self.current_machine().file_bytes() + self.shell.bytes()
    }

    /// The names and values of the variables that the next command would get.
    pub fn exported_variables(&self) -> Result<BTreeMap<Vec<u8>, Vec<u8>>> {
        // Printing an exported function recurses, so it needs a process's stack.
        let environment =
            self.brief_fork()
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

    fn spawn(&mut self, request: Request) -> Result<Child> {
        self.tracking_changes(|bash| bash.start_job(request))
    }

    fn jobs(&self) -> Vec<Child> {
        self.jobs.table.list()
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
        let mut names = self.setup.loader.own_names();
        shell::builtin_names().for_each(|name| names.push(name));
        names.sort_unstable();
        names.dedup();
        names
    }

    #[cfg(feature = "python")]
    fn built_in_python(&self) -> sandbox_core::BuiltInPython {
        use sandbox_core::BuiltInPython;

        if self.setup.loader.gives_way(b"python3") {
            BuiltInPython::Absent
        } else if crate::python::is_installed(&self.setup.python) {
            BuiltInPython::Installed
        } else {
            BuiltInPython::NotInstalled
        }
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

    fn as_any_mut(&mut self) -> Option<&mut dyn std::any::Any> {
        Some(self)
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
