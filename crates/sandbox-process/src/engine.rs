//! The [`Sandbox`] that both backends are, apart from how they confine a process.

use std::ffi::OsStr;
use std::io;
use std::net::{SocketAddr, TcpStream};
use std::os::fd::OwnedFd;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use sandbox_core::explain::Subject;
use sandbox_core::{
    Denial, Enforcement, Exit, Files, Gap, Io, JobTable, Policy, Remedy, Request, Result, Sandbox,
    Wording,
};

use crate::Tether;
use crate::call::{Call, Jobs, ShellState};
use crate::environment::Variables;
use crate::machine::{MachineSlot, Sharing};
use crate::net::Gateway;
use crate::process::{Child, Descriptors, Namespaces};
use crate::{Layout, Overlays, Protection, Watch};

/// Receives warnings, each as one line of text.
pub type Warn = Arc<dyn Fn(&str) + Send + Sync>;

/// The settings that both backends have, beyond the [`Policy`].
#[derive(Clone)]
pub struct Options {
    /// Whether commands may write to `.git`, except for hooks and config.
    pub allow_git_write: bool,
    /// Whether the shell's state lasts from call to call.
    pub keep_shell_state: bool,
    /// Whether signals that the calling process receives during a call go to the command instead.
    pub forward_signals: bool,
    /// Where warnings go.
    pub warn: Warn,
    /// How warnings and explanations name a remedy.
    pub wording: Wording,
    /// Where the changes to overlays are kept. `None` for a temporary folder.
    pub changes_dir: Option<PathBuf>,
    /// The canonical host folder that commands start in. `None` for the workspace.
    pub start_folder: Option<PathBuf>,
    /// Makes every call share one machine, and lists the jobs here. Otherwise only jobs start one.
    pub one_machine: Option<JobTable>,
}

impl Default for Options {
    fn default() -> Self {
        Self {
            allow_git_write: false,
            keep_shell_state: true,
            forward_signals: false,
            warn: Arc::new(|_| {}),
            wording: Remedy::to_string,
            changes_dir: None,
            start_folder: None,
            one_machine: None,
        }
    }
}

/// A backend's way to confine a process.
pub trait Launcher: Send + Sync {
    /// Sets a sandbox up for `command`, which then waits for [`Child::release`].
    fn launch(&self, command: Command) -> Result<Launched>;

    /// What its calls can share while jobs run.
    fn sharing(&self) -> Sharing;

    /// The way to and from the network for the namespace that `member` is waiting in, if it has one of ours.
    fn gateway(&self, member: &Child) -> Result<Option<Gateway>>;

    /// The folder that commands start in, as they see it.
    fn start_folder(&self) -> &Path;

    /// Its overlays.
    fn overlays(&self) -> &Overlays;

    /// Its guards.
    fn protection(&self) -> &Protection;

    /// The path of bash, as commands see it.
    fn shell(&self) -> &Path;

    /// The files and variables that a command would get now.
    fn view(&self) -> Result<(Layout, Variables)>;

    /// Notes how things stand before `request`, to tell afterwards which of its changes had no effect.
    fn watch_effects(&self, _request: &Request) -> Option<EffectWatch<'_>> {
        None
    }

    /// Whether a command is kept from opening its standard streams again with more rights.
    fn guards_streams(&self) -> bool {
        false
    }

    /// A Landlock ruleset for the files API, where mounts alone do not decide what commands may touch.
    fn file_rules(&self) -> Result<Option<OwnedFd>> {
        Ok(None)
    }
}

/// Completes the denials of a call that has ended so.
pub type EffectWatch<'a> = Box<dyn FnOnce(Exit, &mut Vec<Denial>) + 'a>;

/// What a [`Launcher`] is to run.
#[derive(Default)]
pub struct Command {
    /// The program, then its arguments.
    pub arguments: Vec<Vec<u8>>,
    /// Variables on top of the sandbox's own.
    pub environment: Variables,
    /// The standard streams, and any other descriptors.
    pub descriptors: Descriptors,
    /// Whether it uses the caller's terminal.
    pub shares_terminal: bool,
    /// Whether it goes to its working folder by itself, and so may be started anywhere.
    pub finds_own_folder: bool,
    /// The namespaces to start in. The overlays are mounted there.
    pub joined: Option<Namespaces>,
}

impl Command {
    /// Whether it joins a machine, which has the namespaces of processes and of the network, and the gateway.
    pub fn is_in_machine(&self) -> bool {
        self.joined.as_ref().is_some_and(Namespaces::is_machine)
    }
}

/// A sandbox that is set up.
pub struct Launched {
    /// Its first process.
    pub child: Child,
    /// Its way to and from the network, if it has one of its own.
    pub gateway: Option<Gateway>,
    /// Its guards.
    pub watch: Watch,
}

/// The parts of `policy` that no Linux backend can enforce.
pub fn common_gaps(policy: &Policy) -> Vec<Gap> {
    let reason = "a real shell's commands cannot be counted";
    let gap = |_| {
        Gap::new(
            "max-commands",
            reason,
            "use the virtual backend or a timeout",
        )
    };
    policy
        .limits
        .commands
        .or(None)
        .map(gap)
        .into_iter()
        .collect()
}

/// A [`Sandbox`] over a [`Launcher`].
pub struct Engine<L> {
    /// First, since jobs must end before the launcher's folders go.
    jobs: Arc<Jobs>,
    pub(crate) machine: Arc<MachineSlot>,
    pub(crate) launcher: Arc<L>,
    /// Variables on top of the sandbox's own.
    pub variables: Variables,
    /// The shell's last dump. It is untrusted, and only ever sourced inside the sandbox.
    pub shell_state: Vec<u8>,
    policy: Policy,
    enforcement: Enforcement,
    pub(crate) options: Options,
    pub(crate) denials: Vec<Denial>,
    /// For the next operation of the files API.
    pub(crate) file_observer: sandbox_core::Observer,
}

impl<L: Launcher> Engine<L> {
    /// Joins the parts.
    pub fn new(launcher: L, policy: Policy, enforcement: Enforcement, options: Options) -> Self {
        Self {
            jobs: Arc::new(Jobs::new(options.one_machine.clone().unwrap_or_default())),
            machine: Arc::default(),
            launcher: Arc::new(launcher),
            variables: Variables::new(),
            shell_state: Vec::new(),
            policy,
            enforcement,
            options,
            denials: Vec::new(),
            file_observer: Default::default(),
        }
    }

    /// A second handle on the same files, machine and jobs, with a shell state of its own.
    pub fn sibling(&self) -> Self {
        Self {
            jobs: self.jobs.clone(),
            machine: self.machine.clone(),
            launcher: self.launcher.clone(),
            variables: self.variables.clone(),
            shell_state: self.shell_state.clone(),
            policy: self.policy.clone(),
            enforcement: self.enforcement.clone(),
            options: self.options.clone(),
            denials: Vec::new(),
            file_observer: Default::default(),
        }
    }

    /// The backend.
    pub fn launcher(&self) -> &L {
        &self.launcher
    }

    /// Connects to a server on the machine's own loopback.
    pub fn connect(&self, address: SocketAddr) -> io::Result<TcpStream> {
        let machine = self.machine.running();
        match machine.as_ref().and_then(|it| it.loopback.as_ref()) {
            Some(loopback) => loopback.connect(address),
            None => Err(io::ErrorKind::ConnectionRefused.into()),
        }
    }

    /// Runs a call, which may be a command of another shell.
    pub fn run_tethered(
        &mut self,
        request: Request,
        io: Io<'_>,
        tether: Option<Tether>,
    ) -> Result<Exit> {
        self.denials.clear();
        if request.cancel.is_cancelled() {
            return Ok(Exit::Cancelled);
        }
        let mut denials = Vec::new();
        let effects = self.launcher.watch_effects(&request);
        let outcome = self.with_call(request.leaves_jobs, |call| {
            call.run(request, io, tether, &mut denials)
        });
        if let (Some(effects), Ok(outcome)) = ({ effects }, &outcome) {
            effects(outcome.exit, &mut denials);
        }
        self.denials = denials;
        // A caller that gets an error will not ask for them.
        if outcome.is_err() {
            for denial in &self.denials {
                (self.options.warn)(&denial.worded(self.options.wording));
            }
        }
        let outcome = outcome?;
        if let Some(state) = outcome.shell_state {
            self.shell_state = state;
        }
        Ok(outcome.exit)
    }

    /// Lets `action` make one call. One that `starts_job` gets a machine that others can join.
    fn with_call<T>(
        &self,
        starts_job: bool,
        action: impl FnOnce(Call<'_>) -> Result<T>,
    ) -> Result<T> {
        let state = ShellState::parse(&self.shell_state)?;
        let launcher = self.launcher.as_ref();
        let limits = &self.policy.limits;
        let options = &self.options;
        let is_shared = starts_job || options.one_machine.is_some();
        let call = || {
            action(Call {
                launcher,
                machine: self.machine.enter(launcher, limits, options, is_shared)?,
                jobs: &self.jobs,
                state,
                variables: &self.variables,
                limits,
                options,
            })
        };
        // The virtual shell keeps the books. A server that ran within a call would hold up every review.
        if options.one_machine.is_some() {
            return call();
        }
        launcher.overlays().during(call)
    }
}

impl<L: Launcher> Sandbox for Engine<L> {
    fn run(&mut self, request: Request, io: Io<'_>) -> Result<Exit> {
        self.run_tethered(request, io, None)
    }

    fn spawn(&mut self, request: Request) -> Result<sandbox_core::Child> {
        self.with_call(true, |call| call.spawn(request))
    }

    fn jobs(&self) -> Vec<sandbox_core::Child> {
        self.jobs.table.list()
    }

    fn files(&mut self) -> &mut dyn Files {
        self
    }

    fn policy(&self) -> &Policy {
        &self.policy
    }

    fn enforcement(&self) -> &Enforcement {
        &self.enforcement
    }

    fn denials(&self) -> &[Denial] {
        &self.denials
    }

    fn working_dir(&self) -> Option<&[u8]> {
        let folder = match ShellState::parse(&self.shell_state).ok()? {
            Some(state) => state.folder,
            None => self.launcher.start_folder().as_os_str().as_encoded_bytes(),
        };
        Some(folder)
    }

    fn changes_dir(&self) -> Option<&Path> {
        self.launcher.overlays().folder()
    }

    fn explain(&self, subject: Option<&OsStr>) -> Result<String> {
        self.explanation(subject)
    }

    fn out_of_reach(&self, subjects: Vec<Subject>) -> Result<Vec<Subject>> {
        self.grantable(subjects)
    }

    fn snapshot(&self) -> Result<Vec<u8>> {
        Ok(self.shell_state.clone())
    }

    fn restore(&mut self, snapshot: &[u8]) -> Result<()> {
        ShellState::parse(snapshot)?;
        self.shell_state = snapshot.to_vec();
        Ok(())
    }
}
