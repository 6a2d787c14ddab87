//! The one schema of settings.

mod policy;
mod read;
mod setters;
mod values;
mod written;

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::time::{Duration, SystemTime};

use sandbox_core::{ByteSize, HostPattern, Limit, Mount, Result, SecretTemplate, Workspace};
use serde::{Deserialize, Serialize};

pub use self::values::{Allowed, Backend, Preset};
use crate::{Builder, Handle, Permissions};

/// The host command that stands for every program that the virtual shell lacks.
pub(crate) const EVERY_PROGRAM: &str = "*";

/// What a sandbox should be like. The default grants nothing.
///
/// Its keys are those of a policy file, and the long options of the `sandbox`
/// command. It holds no right by itself: opening it takes [`Permissions`].
///
/// ```
/// use std::time::Duration;
/// use sandbox::{Access, Config};
///
/// let in_code = Config::new().workspace(".", Access::ReadOnly).timeout(Duration::from_secs(5));
/// let as_data = Config::from_json(r#"{"workspace": ".:ro", "timeout": "5s"}"#)?;
/// assert_eq!(in_code, as_data);
/// # Ok::<(), sandbox::Error>(())
/// ```
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "kebab-case")]
#[non_exhaustive]
pub struct Config {
    /// Where to run. The default is [`Backend::Virtual`].
    pub backend: Option<Backend>,
    /// The bwrap backend's profile. The default is [`Preset::PublicBot`].
    pub preset: Option<Preset>,
    /// A host folder that keeps the shell's state, the virtual files and the
    /// overlays' changes from one opening to the next.
    pub session: Option<PathBuf>,
    /// A host file that gets one line of JSON for each [`Event`](crate::Event).
    /// Commands cannot change it.
    pub audit: Option<PathBuf>,
    /// The names of the [`Gap`](crate::Gap)s that the sandbox may start with.
    pub accept_gap: Vec<String>,

    /// The host folder that commands start in.
    #[serde(deserialize_with = "written::workspace")]
    pub workspace: Option<Workspace>,
    /// More host paths.
    #[serde(deserialize_with = "written::mounts")]
    pub mount: Vec<Mount>,
    /// Host paths to show read-only, each at its own place. Naming a masked file
    /// unmasks that file alone.
    pub allow_read: Vec<PathBuf>,
    /// The same, writable. Naming a protected path lifts its protection.
    pub allow_write: Vec<PathBuf>,
    /// Globs, as in `.gitignore`, for more to hide in the workspace and the mounts.
    pub deny: Vec<String>,
    /// The hosts that commands may connect to. The default is none, except under
    /// [`Preset::TrustedMaintenance`].
    pub allow_net_out: Option<Allowed<HostPattern>>,
    /// Whether there is no network at all, and no port is published.
    pub offline: bool,
    /// Headers to add to requests, out of the commands' sight. They grant no access.
    pub secret_header: Vec<SecretTemplate>,
    /// Variables to set.
    #[serde(deserialize_with = "written::variables")]
    pub env: BTreeMap<String, String>,
    /// The host's variables to pass. With all of them, no secret file is masked.
    pub allow_env: Option<Allowed<String>>,
    /// Whether the host's programs may commit. Hooks and config stay read-only.
    pub allow_git_write: bool,
    /// Whether to leave out the grants that the user has saved. Only the `sandbox`
    /// command adds them by itself.
    pub no_saved_grants: bool,
    /// Names that, in the virtual shell, run the host's program on the Landlock
    /// backend, with the same policy, overlays and `/tmp`. `*` stands for every
    /// program that the virtual shell lacks.
    pub host_command: Vec<String>,

    /// Wall time of one call.
    pub timeout: Option<Limit<Duration>>,
    /// Memory. On the virtual backend it includes the files.
    pub max_memory: Option<Limit<ByteSize>>,
    /// By how much one call may grow the host's files and the overlays.
    pub max_disk: Option<Limit<ByteSize>>,
    /// How much may be written to each stream before the call is ended.
    pub max_output: Option<Limit<ByteSize>>,
    /// How much of each stream a result keeps. The command runs on.
    pub max_captured_output: Option<Limit<ByteSize>>,
    /// Processes alive at once.
    pub max_processes: Option<Limit<u64>>,
    /// Commands run in one call. Only the virtual backend can count them.
    pub max_commands: Option<Limit<u64>>,

    /// Files to start with, by their paths in the sandbox, from its first working
    /// folder. Under a writable mount they are written to the host. A sandbox
    /// that carries on from a session or a snapshot gets only those that it lacks.
    #[serde(deserialize_with = "written::files")]
    pub files: BTreeMap<String, Vec<u8>>,
    /// The first working folder: a host path within the workspace, or one from its top.
    /// A session keeps its own. The default is the workspace.
    ///
    /// On the virtual backend it may be any other path of the sandbox, which is
    /// created. On Landlock with no workspace, it is an absolute host path at which
    /// commands find an empty folder that they cannot write to.
    pub cwd: Option<String>,
    /// The virtual user's name, `sandbox` by default. The home is `/home/NAME`.
    /// A session or a snapshot keeps the name that it started with.
    pub username: Option<String>,
    /// The virtual host name, `sandbox` by default. It is kept in the same way.
    pub hostname: Option<String>,
    /// Stops the virtual clock at this time, written as in RFC 3339. It then
    /// moves only by what commands `sleep`. Limits keep real time.
    #[serde(with = "written::time")]
    pub fixed_clock: Option<SystemTime>,
    /// Makes the virtual backend's random numbers repeatable, and so guessable.
    pub random_seed: Option<u64>,

    /// See [`Config::start_in`].
    #[serde(skip)]
    pub(crate) start_in: Option<PathBuf>,
    /// See [`Config::first_folder`].
    #[serde(skip)]
    pub(crate) first_folder: Option<PathBuf>,
    #[serde(skip)]
    sources: Sources,
    /// The [`Permissions`] decide it, as it is opened.
    #[serde(skip)]
    pub(crate) uses_git_settings: bool,
}

/// The policy files that a `Config` was read from, which commands must not
/// change. They are no part of its value, so all are equal.
#[derive(Clone, Debug, Default, Eq)]
struct Sources(Vec<PathBuf>);

impl PartialEq for Sources {
    fn eq(&self, _: &Self) -> bool {
        true
    }
}

impl Config {
    /// The virtual backend, with no host files, no network and default limits.
    pub fn new() -> Self {
        Self::default()
    }

    /// Opens a sandbox, unless this asks for more than `permissions` allows.
    pub fn open(self, permissions: Permissions) -> Result<Handle> {
        Builder::new(self, permissions).open()
    }

    /// These settings on top of `base`, as flags go on top of a policy file.
    ///
    /// Mounts, paths, variables, files, host commands and accepted gaps add up.
    /// Any other setting that both have is this one's.
    #[must_use]
    pub fn over(self, mut base: Self) -> Self {
        // The two contradict each other, so the later replaces both.
        if self.offline || self.allow_net_out.is_some() {
            base.offline = false;
            base.allow_net_out = None;
        }
        let is_replaced = |old: &Mount| self.mount.iter().any(|new| new.guest == old.guest);
        base.mount.retain(|old| !is_replaced(old));
        base.env.extend(self.env);
        base.files.extend(self.files);

        Self {
            backend: self.backend.or(base.backend),
            preset: self.preset.or(base.preset),
            session: self.session.or(base.session),
            audit: self.audit.or(base.audit),
            accept_gap: [base.accept_gap, self.accept_gap].concat(),
            workspace: self.workspace.or(base.workspace),
            mount: [base.mount, self.mount].concat(),
            allow_read: [base.allow_read, self.allow_read].concat(),
            allow_write: [base.allow_write, self.allow_write].concat(),
            deny: [base.deny, self.deny].concat(),
            allow_net_out: self.allow_net_out.or(base.allow_net_out),
            offline: self.offline || base.offline,
            secret_header: [base.secret_header, self.secret_header].concat(),
            env: base.env,
            allow_env: self.allow_env.or(base.allow_env),
            allow_git_write: self.allow_git_write || base.allow_git_write,
            no_saved_grants: self.no_saved_grants || base.no_saved_grants,
            host_command: [base.host_command, self.host_command].concat(),
            timeout: self.timeout.or(base.timeout),
            max_memory: self.max_memory.or(base.max_memory),
            max_disk: self.max_disk.or(base.max_disk),
            max_output: self.max_output.or(base.max_output),
            max_captured_output: self.max_captured_output.or(base.max_captured_output),
            max_processes: self.max_processes.or(base.max_processes),
            max_commands: self.max_commands.or(base.max_commands),
            files: base.files,
            cwd: self.cwd.or(base.cwd),
            start_in: self.start_in.or(base.start_in),
            first_folder: self.first_folder.or(base.first_folder),
            username: self.username.or(base.username),
            hostname: self.hostname.or(base.hostname),
            fixed_clock: self.fixed_clock.or(base.fixed_clock),
            random_seed: self.random_seed.or(base.random_seed),
            uses_git_settings: false,
            sources: Sources([base.sources.0, self.sources.0].concat()),
        }
    }
}
