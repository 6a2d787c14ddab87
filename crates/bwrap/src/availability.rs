//! Whether bubblewrap works on this machine, and what to do if not.

use std::fmt;
use std::fs::File;
use std::os::unix::fs::MetadataExt;
use std::path::Path;

use sandbox_process::{Command, Scratch, kernel};

use crate::{Builder, Error};

const SETUID: u32 = 0o4000;

/// Whether bubblewrap can start a sandbox here.
///
/// ```
/// use bwrap::Availability;
///
/// if let Availability::Unavailable { reason } = Availability::detect() {
///     eprintln!("{reason}; {}", reason.fix());
/// }
/// ```
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub enum Availability {
    /// It has not been checked.
    #[default]
    Unknown,
    /// A sandbox started, and ran a command.
    Available,
    /// It did not.
    Unavailable {
        /// Why not.
        reason: Obstacle,
    },
}

impl Availability {
    /// Starts a real sandbox, with the flags of the public-bot preset.
    pub fn detect() -> Self {
        match run_trial() {
            Ok(0) => Self::Available,
            Ok(status) => Self::Unavailable {
                reason: Obstacle::Other(format!("a trial command gave status {status}")),
            },
            Err(Error::Unavailable(reason)) => Self::Unavailable { reason },
            Err(other) => Self::Unavailable {
                reason: Obstacle::Other(other.to_string()),
            },
        }
    }
}

fn run_trial() -> Result<u8, Error> {
    if let Some(missing) = kernel::obstacle(kernel::PROCESSES) {
        return Err(Error::Unavailable(Obstacle::KernelTooOld(missing)));
    }
    let scratch = Scratch::new()?;
    let folder = scratch.folder("trial")?;
    let profile = Builder::public_bot(&folder, &folder, &folder, None).build()?;
    let mut command = Command {
        arguments: profile.shell_command(":".as_ref()),
        ..Command::default()
    };
    for number in 0..3 {
        command
            .descriptors
            .insert(number, File::open("/dev/null")?.into());
    }
    let mut child = profile.start(command, &profile.working_folder(None)?)?;
    child.release();
    Ok(child.wait()?)
}

/// What keeps bubblewrap from running. A message is bubblewrap's own, where it gave one.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Obstacle {
    /// There is no `bwrap` on `PATH`.
    NotInstalled,
    /// The kernel or a security policy refuses user namespaces.
    NamespacesBlocked(String),
    /// Namespaces work but a new `/proc` is refused, as in a container that masks parts of its own.
    ProcNotMountable(String),
    /// It does not know an option that it is given.
    TooOld(String),
    /// It is installed setuid, and then fails or keeps its namespaces from us.
    Setuid(String),
    /// The kernel lacks a system call.
    KernelTooOld(String),
    /// Something else.
    Other(String),
}

impl Obstacle {
    /// What to do about it.
    pub fn fix(&self) -> &'static str {
        match self {
            Self::NotInstalled => "install the package `bubblewrap`",
            Self::NamespacesBlocked(_) => {
                "allow user namespaces: on Ubuntu give bwrap an AppArmor profile with `userns,`, in Docker add \
                 --security-opt seccomp=unconfined, and elsewhere raise the sysctl user.max_user_namespaces"
            }
            Self::ProcNotMountable(_) => "in Docker add --security-opt systempaths=unconfined",
            Self::TooOld(_) => "install bubblewrap 0.4 or later",
            Self::Setuid(_) => {
                "allow user namespaces, and take the setuid bit off bwrap with `chmod u-s`"
            }
            Self::KernelTooOld(_) => kernel::FIX,
            Self::Other(_) => "check that `bwrap --unshare-all --ro-bind / / true` works",
        }
    }

    /// The obstacle behind a set-up failure, if the machine is at fault and not the profile.
    pub(crate) fn behind(message: &str) -> Option<Self> {
        let says = |signs: &[&str]| signs.iter().any(|sign| message.contains(sign));
        if says(&["Unknown option"]) {
            Some(Self::TooOld(message.into()))
        } else if says(&["setuid use", "setuid mode"]) {
            Some(Self::Setuid(message.into()))
        } else if says(&["mount proc"]) {
            Some(Self::ProcNotMountable(message.into()))
        } else {
            let signs = [
                "new namespace",
                "uid map",
                "setgroups",
                "RTM_NEW",
                "make / slave",
            ];
            says(&signs).then(|| Self::NamespacesBlocked(message.into()))
        }
    }
}

/// Names the machine's part in a failure to set up a sandbox that `bubblewrap` has started.
pub(crate) fn explain(error: sandbox_core::Error, bubblewrap: &Path) -> sandbox_core::Error {
    let is_setuid = bubblewrap
        .metadata()
        .is_ok_and(|file| file.mode() & SETUID != 0);
    let obstacle = match kernel::obstacle(kernel::MOUNTS) {
        Some(missing) => Obstacle::KernelTooOld(missing),
        None if is_setuid => Obstacle::Setuid(error.to_string()),
        None => return error,
    };
    Error::Unavailable(obstacle).into()
}

impl fmt::Display for Obstacle {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::NotInstalled => f.write_str("bwrap is not on PATH"),
            Self::NamespacesBlocked(message) => {
                write!(f, "user namespaces are blocked ({message})")
            }
            Self::ProcNotMountable(message) => write!(f, "/proc cannot be mounted ({message})"),
            Self::TooOld(message) => write!(f, "bubblewrap is too old ({message})"),
            Self::Setuid(message) => write!(f, "bwrap is setuid ({message})"),
            Self::KernelTooOld(message) | Self::Other(message) => f.write_str(message),
        }
    }
}
