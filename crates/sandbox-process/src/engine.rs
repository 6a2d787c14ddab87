//! The [`Sandbox`] that both backends are, apart from how they confine a process.

use std::ffi::OsStr;
use std::os::fd::OwnedFd;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use sandbox_core::{
    Denial, Enforcement, Exit, Files, Gap, Io, Policy, Remedy, Request, Result, Sandbox, Wording,
};

use crate::call::{self, ShellState};
use crate::environment::Variables;
use crate::net::Gateway;
use crate::process::{Child, Descriptors};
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
        }
    }
}

/// A backend's way to confine a process.
pub trait Launcher: Send {
    /// Sets a sandbox up for `command`, which then waits for [`Child::release`].
    fn launch(&self, command: Command) -> Result<Launched>;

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

    /// Whether a command is kept from opening its standard streams again with more rights.
    fn guards_streams(&self) -> bool {
        false
    }

    /// A Landlock ruleset for the files API, where mounts alone do not decide what commands may touch.
    fn file_rules(&self) -> Result<Option<OwnedFd>> {
        Ok(None)
    }
}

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
}

/// A sandbox that is set up.
pub struct Launched {
    /// Its first process.
    pub child: Child,
    /// Its way to and from the network, if it has one of ours.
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
    /// The backend.
    pub launcher: L,
    /// The shell's last dump. It is untrusted, and only ever sourced inside the sandbox.
    pub shell_state: Vec<u8>,
    policy: Policy,
    enforcement: Enforcement,
    pub(crate) options: Options,
    pub(crate) denials: Vec<Denial>,
}

impl<L: Launcher> Engine<L> {
    /// Joins the parts.
    pub fn new(launcher: L, policy: Policy, enforcement: Enforcement, options: Options) -> Self {
        Self {
            launcher,
            shell_state: Vec::new(),
            policy,
            enforcement,
            options,
            denials: Vec::new(),
        }
    }
}

impl<L: Launcher> Sandbox for Engine<L> {
    fn run(&mut self, request: Request, io: Io<'_>) -> Result<Exit> {
        self.denials.clear();
        if request.cancel.is_cancelled() {
            return Ok(Exit::Cancelled);
        }
        let state = ShellState::parse(&self.shell_state)?;
        let call = || {
            call::run(
                &self.launcher,
                request,
                io,
                state,
                &self.policy.limits,
                &self.options,
                &mut self.denials,
            )
        };
        let outcome = self.launcher.overlays().during(call);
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

    fn snapshot(&self) -> Result<Vec<u8>> {
        Ok(self.shell_state.clone())
    }

    fn restore(&mut self, snapshot: &[u8]) -> Result<()> {
        ShellState::parse(snapshot)?;
        self.shell_state = snapshot.to_vec();
        Ok(())
    }
}

/// Implements [`Sandbox`] and the shell-state accessors for a struct whose field `engine` is an [`Engine`].
#[macro_export]
macro_rules! sandbox_over_engine {
    ($backend:ty) => {
        impl std::fmt::Debug for $backend {
            fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                f.debug_struct(stringify!($backend)).finish_non_exhaustive()
            }
        }

        impl $backend {
            /// The working folder, variables and functions that the last script left, as opaque bytes.
            pub fn shell_state(&self) -> &[u8] {
                &self.engine.shell_state
            }

            /// Carries on from an earlier [`shell_state`](Self::shell_state). The bytes need not be trusted: only
            /// the sandboxed shell runs them.
            pub fn set_shell_state(&mut self, state: Vec<u8>) {
                self.engine.shell_state = state;
            }
        }

        impl sandbox_core::Sandbox for $backend {
            fn run(
                &mut self,
                request: sandbox_core::Request,
                io: sandbox_core::Io<'_>,
            ) -> sandbox_core::Result<sandbox_core::Exit> {
                self.engine.run(request, io)
            }

            fn files(&mut self) -> &mut dyn sandbox_core::Files {
                self.engine.files()
            }

            fn policy(&self) -> &sandbox_core::Policy {
                self.engine.policy()
            }

            fn enforcement(&self) -> &sandbox_core::Enforcement {
                self.engine.enforcement()
            }

            fn denials(&self) -> &[sandbox_core::Denial] {
                self.engine.denials()
            }

            fn working_dir(&self) -> Option<&[u8]> {
                self.engine.working_dir()
            }

            fn changes_dir(&self) -> Option<&std::path::Path> {
                self.engine.changes_dir()
            }

            fn explain(&self, subject: Option<&std::ffi::OsStr>) -> sandbox_core::Result<String> {
                self.engine.explain(subject)
            }

            fn snapshot(&self) -> sandbox_core::Result<Vec<u8>> {
                self.engine.snapshot()
            }

            fn restore(&mut self, snapshot: &[u8]) -> sandbox_core::Result<()> {
                self.engine.restore(snapshot)
            }
        }
    };
}

/// Implements the setters of [`Options`] for a builder whose field `options` holds them.
#[macro_export]
macro_rules! option_setters {
    ($builder:ty) => {
        impl $builder {
            /// Lets commands commit. Git's hooks and config stay read-only. Off by default.
            #[must_use]
            pub fn allow_git_write(mut self, allow: bool) -> Self {
                self.options.allow_git_write = allow;
                self
            }

            /// Keeps the working folder, variables and functions from call to call. On by default.
            #[must_use]
            pub fn keep_shell_state(mut self, keep: bool) -> Self {
                self.options.keep_shell_state = keep;
                self
            }

            /// Keeps the changes to overlays in this host folder, and carries on from those that it holds. Otherwise
            /// they last as long as the sandbox. See [`Changes`](crate::Changes).
            #[must_use]
            pub fn keep_changes_in(mut self, folder: impl Into<std::path::PathBuf>) -> Self {
                self.options.changes_dir = Some(folder.into());
                self
            }

            /// Passes the signals that this process gets during a call on to the command. It replaces the process's
            /// handlers for that time, so it suits a program that makes one call at a time. Off by default.
            #[must_use]
            pub fn forward_signals(mut self, forward: bool) -> Self {
                self.options.forward_signals = forward;
                self
            }

            /// Sets how warnings and explanations name a remedy. By default they
            /// name the keys of a `Config`.
            #[must_use]
            pub fn wording(mut self, wording: sandbox_core::Wording) -> Self {
                self.options.wording = wording;
                self
            }

            /// Receives warnings, such as that a port could not be published. By default they are dropped.
            #[must_use]
            pub fn on_warning(mut self, warn: impl Fn(&str) + Send + Sync + 'static) -> Self {
                self.options.warn = std::sync::Arc::new(warn);
                self
            }
        }
    };
}
