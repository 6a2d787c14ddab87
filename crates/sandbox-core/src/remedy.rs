//! What a user can do about a denial, a limit or an error.

use std::fmt;

use serde::{Serialize, Serializer};

/// Puts a [`Remedy`] into the words of one front end's users, as a command to
/// the reader: `pass --timeout`, or `call Builder.timeout`.
///
/// `Remedy::to_string` is the wording that names the keys of a `Config`.
pub type Wording = fn(&Remedy) -> String;

/// What would get a user past a denial, a limit or an error.
///
/// It is data, because a flag means nothing to someone who calls a builder.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[serde(tag = "action", rename_all = "snake_case")]
#[non_exhaustive]
pub enum Remedy {
    /// Grant what was blocked.
    Allow {
        /// The setting that grants it.
        key: Key,
        /// What to add to that setting, or `None` to turn it on.
        value: Option<String>,
    },
    /// Give a setting.
    Set {
        /// The setting.
        key: Key,
        /// Its value, or `None` where only the user can choose one.
        value: Option<String>,
    },
    /// Leave a setting out.
    Unset {
        /// The setting.
        key: Key,
    },
    /// Raise a limit.
    Raise {
        /// The limit.
        key: Key,
    },
    /// Have the embedder permit more. No setting can.
    Permit {
        /// The setting that asks for too much.
        key: Key,
    },
    /// Lock the project's dependencies as they are now.
    Lock,
    /// Install the project's dependencies again, in a sandbox.
    Reinstall {
        /// The package manager's command, as a shell reads it.
        command: String,
        /// The host folder to run it in.
        folder: String,
    },
    /// Run in spite of what this machine cannot enforce.
    AcceptGaps {
        /// The gaps' names.
        names: Vec<String>,
    },
    /// Trust the registries that the project's settings name now.
    TrustRegistries,
    /// Install the shims.
    InstallShims,
    /// Install the runtime of the virtual backend's `python3` and `sqlite3`.
    InstallPython,
    /// Attach an overlay's changes to the folder that theirs was moved to.
    Attach,
    /// Read the report on what this machine can enforce.
    Diagnose,
    /// Run the command once outside the sandbox, if it is trusted.
    RunOutside,
}

impl Remedy {
    /// A [`Remedy::Allow`] that adds `value` to a setting.
    pub fn allow(key: Key, value: impl Into<String>) -> Self {
        let value = Some(value.into());
        Self::Allow { key, value }
    }

    /// A [`Remedy::Set`] with a known value.
    pub fn set(key: Key, value: impl Into<String>) -> Self {
        let value = Some(value.into());
        Self::Set { key, value }
    }
}

impl fmt::Display for Remedy {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Allow { key, value } => match value {
                Some(value) => write!(f, "allow it by adding `{value}` to `{key}`"),
                None => write!(f, "allow it by turning `{key}` on"),
            },
            Self::Set { key, value } => match value {
                Some(value) => write!(f, "set `{key}` to `{value}`"),
                None => write!(f, "set `{key}`"),
            },
            Self::Unset { key } => write!(f, "leave `{key}` out"),
            Self::Raise { key } => write!(f, "raise `{key}`"),
            Self::Permit { .. } => f.write_str("only the embedder can permit it"),
            Self::Lock => f.write_str("lock the dependencies as they are now"),
            Self::Reinstall { command, folder } => {
                write!(f, "reinstall them with `{command}` in {folder}")
            }
            Self::AcceptGaps { names } => {
                write!(f, "add `{}` to `{}`", names.join("`, `"), Key::AcceptGap)
            }
            Self::TrustRegistries => f.write_str("trust the project's registries anew"),
            Self::InstallShims => f.write_str("install the shims"),
            Self::InstallPython => f.write_str("install it with `python::Installer`"),
            Self::Attach => f.write_str("if it was moved, attach them to its new place"),
            Self::RunOutside => {
                f.write_str("if you asked for that, run only that step outside the sandbox")
            }
            Self::Diagnose => f.write_str("see the diagnosis of this machine"),
        }
    }
}

/// A setting, by its key in a `Config` or a policy file.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
#[allow(missing_docs, reason = "each is the field of `Config` with that name")]
pub enum Key {
    AcceptGap,
    AllowEnv,
    AllowGitWrite,
    AllowNetOut,
    AllowRead,
    AllowWrite,
    Audit,
    Backend,
    Cwd,
    Deny,
    FixedClock,
    HostCommand,
    Hostname,
    MaxCapturedOutput,
    MaxCommands,
    MaxDisk,
    MaxMemory,
    MaxOutput,
    MaxProcesses,
    Mount,
    Offline,
    Preset,
    RandomSeed,
    SecretHeader,
    Session,
    Timeout,
    Username,
    Workspace,
}

impl Key {
    /// The key as it is written, such as `allow-net-out`.
    pub fn name(self) -> &'static str {
        match self {
            Self::AcceptGap => "accept-gap",
            Self::AllowEnv => "allow-env",
            Self::AllowGitWrite => "allow-git-write",
            Self::AllowNetOut => "allow-net-out",
            Self::AllowRead => "allow-read",
            Self::AllowWrite => "allow-write",
            Self::Audit => "audit",
            Self::Backend => "backend",
            Self::Cwd => "cwd",
            Self::Deny => "deny",
            Self::FixedClock => "fixed-clock",
            Self::HostCommand => "host-command",
            Self::Hostname => "hostname",
            Self::MaxCapturedOutput => "max-captured-output",
            Self::MaxCommands => "max-commands",
            Self::MaxDisk => "max-disk",
            Self::MaxMemory => "max-memory",
            Self::MaxOutput => "max-output",
            Self::MaxProcesses => "max-processes",
            Self::Mount => "mount",
            Self::Offline => "offline",
            Self::Preset => "preset",
            Self::RandomSeed => "random-seed",
            Self::SecretHeader => "secret-header",
            Self::Session => "session",
            Self::Timeout => "timeout",
            Self::Username => "username",
            Self::Workspace => "workspace",
        }
    }
}

impl fmt::Display for Key {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.name())
    }
}

impl Serialize for Key {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_str(self.name())
    }
}
