//! Starting the backend that a `Config` names, out of those that are built in.

#[cfg(all(feature = "bwrap", target_os = "linux"))]
mod bubblewrap;
#[cfg(all(feature = "virtual", feature = "landlock", target_os = "linux"))]
mod host_commands;
#[cfg(all(feature = "virtual", feature = "landlock", target_os = "linux"))]
mod host_launch;
#[cfg(feature = "virtual")]
mod host_side;
#[cfg(feature = "virtual")]
mod host_tmp;
mod host_view;
#[cfg(all(feature = "landlock", target_os = "linux"))]
mod landlock;
#[cfg(all(any(feature = "bwrap", feature = "landlock"), target_os = "linux"))]
mod trial;
#[cfg(feature = "virtual")]
mod virtual_shell;

use std::path::PathBuf;
use std::sync::{Arc, OnceLock};

use sandbox_core::{Access, Error, Key, Policy, Provider, Remedy, Result, Sandbox, Wording};
use sandbox_overlay::TemporaryFolder;

pub(crate) use self::host_view::HostView;
use crate::{Backend, Config};

/// What a backend is opened with, once everything has been checked. See
/// [`Builder::open_with`](crate::Builder::open_with).
#[derive(Clone)]
pub struct Plan {
    /// What to enforce. It is resolved.
    pub policy: Policy,
    /// Where overlays must keep their changes. `None` for a temporary folder.
    pub changes_dir: Option<PathBuf>,
    /// How to name a remedy.
    pub wording: Wording,
    /// Whether anyone needs the shell's state after a call.
    pub keeps_state: bool,
    /// The settings, for those that a [`Policy`] does not cover.
    pub config: Config,
    pub(crate) options: Options,
}

impl Plan {
    /// A way to give the embedder a warning of one line.
    pub fn warner(&self) -> impl Fn(&str) + Send + Sync + 'static {
        let warn = self.options.warn.clone();
        move |warning| warn(warning)
    }

    /// The plan of the Landlock sandbox in which host commands run.
    #[cfg(all(feature = "virtual", feature = "landlock", target_os = "linux"))]
    pub(crate) fn for_host_command(&self) -> Self {
        use sandbox_core::Limit;

        let mut plan = self.clone();
        // The virtual shell enforces these on the whole call, and gets its signals.
        plan.policy.limits.commands = Limit::Default;
        plan.policy.limits.streamed_output = Limit::Default;
        plan.options.forwards_signals = false;
        plan.keeps_state = false;
        // Each host command goes to the virtual shell's folder by itself.
        plan.options.start_folder = None;
        plan
    }
}

/// What the embedder's code gave a [`Builder`](crate::Builder) for the backend.
#[derive(Clone)]
pub(crate) struct Options {
    pub(crate) wording: Wording,
    pub(crate) warn: Arc<dyn Fn(&str) + Send + Sync>,
    pub(crate) forwards_signals: bool,
    pub(crate) is_single_call: bool,
    pub(crate) max_landlock_abi: Option<u8>,
    /// The canonical host folder that commands start in, if the backend is not to choose.
    pub(crate) start_folder: Option<PathBuf>,
    /// `None` for the project's lasting home.
    pub(crate) home: Option<Arc<TemporaryFolder>>,
    /// Set by the virtual backend, if it has host commands.
    pub(crate) host_view: Arc<OnceLock<Arc<HostView>>>,
    /// Each with its guest path.
    pub(crate) providers: Vec<(String, Arc<dyn Provider>, Access)>,
    /// The custom commands, if there are any.
    #[cfg(feature = "virtual")]
    pub(crate) virtual_shell: Option<vbash::Builder>,
    /// `None` for the user's own.
    #[cfg(feature = "python")]
    pub(crate) python: Option<vbash::python::PythonRuntime>,
}

impl Default for Options {
    fn default() -> Self {
        Self {
            wording: Remedy::to_string,
            warn: Arc::new(|_| {}),
            forwards_signals: false,
            is_single_call: false,
            max_landlock_abi: None,
            start_folder: None,
            home: None,
            host_view: Arc::default(),
            providers: Vec::new(),
            #[cfg(feature = "virtual")]
            virtual_shell: None,
            #[cfg(feature = "python")]
            python: None,
        }
    }
}

impl Options {
    /// Refuses an option that `backend` would ignore. `None` is an outside one.
    pub(crate) fn check_fit(&self, backend: Option<Backend>) -> Result<()> {
        #[cfg(feature = "virtual")]
        let needs_virtual = self.virtual_shell.is_some();
        #[cfg(not(feature = "virtual"))]
        let needs_virtual = false;

        if needs_virtual && backend != Some(Backend::Virtual) {
            let reason = "custom commands are for the virtual backend";
            return Err(Error::refused(reason, Remedy::set(Key::Backend, "virtual")));
        }
        Ok(())
    }
}

pub(crate) fn open(backend: Backend, plan: Plan) -> Result<Box<dyn Sandbox>> {
    // This may be the next run after a killed one, and need no folder itself.
    TemporaryFolder::remove_abandoned();
    match backend {
        #[cfg(feature = "virtual")]
        Backend::Virtual => Ok(Box::new(virtual_shell::open(plan)?)),
        #[cfg(all(feature = "bwrap", target_os = "linux"))]
        Backend::Bwrap => Ok(Box::new(bubblewrap::open(plan)?)),
        #[cfg(all(feature = "landlock", target_os = "linux"))]
        Backend::Landlock => Ok(Box::new(landlock::open(plan)?)),
        #[allow(unreachable_patterns, reason = "it is reached in other builds")]
        absent => {
            drop(plan);
            let reason = format!("the {absent} backend {}", why_absent(absent));
            Err(Error::refused(
                reason,
                Remedy::Set {
                    key: Key::Backend,
                    value: None,
                },
            ))
        }
    }
}

fn why_absent(backend: Backend) -> String {
    if backend == Backend::Virtual || cfg!(target_os = "linux") {
        format!("needs the cargo feature `{backend}`")
    } else {
        "needs Linux".into()
    }
}

/// What this machine can enforce on each backend, and how to fix the rest. It
/// finds that out by trying.
pub fn diagnose() -> String {
    let reports = [Backend::Landlock, Backend::Bwrap, Backend::Virtual].map(diagnose_one);
    reports.join("\n")
}

fn diagnose_one(backend: Backend) -> String {
    match backend {
        #[cfg(feature = "virtual")]
        Backend::Virtual => virtual_shell::diagnose(),
        #[cfg(all(feature = "bwrap", target_os = "linux"))]
        Backend::Bwrap => bubblewrap::diagnose(),
        #[cfg(all(feature = "landlock", target_os = "linux"))]
        Backend::Landlock => landlock::diagnose(),
        #[allow(unreachable_patterns, reason = "it is reached in other builds")]
        absent => format!("{absent} backend: unavailable: it {}", why_absent(absent)),
    }
}

/// Whether the host has a program of this name that the virtual shell could run.
#[cfg(all(feature = "landlock", target_os = "linux"))]
pub(crate) fn could_be_host_command(name: &str) -> bool {
    which::which(name).is_ok()
}

#[cfg(not(all(feature = "landlock", target_os = "linux")))]
pub(crate) fn could_be_host_command(_: &str) -> bool {
    false
}
