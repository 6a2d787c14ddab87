//! What the embedder permits.

mod check;
mod paths;

use std::path::{Path, PathBuf};
use std::time::Duration;

use sandbox_core::{
    Access, ByteSize, HostPattern, Limit, Limits, Mount, Network, SecretTemplate, Workspace,
    resolve_host_path,
};

use crate::{Allowed, Backend, Config, Preset};

/// The most that a [`Config`] may ask for. It grants nothing by itself.
///
/// It is never deserialised, so no tenant can write one. A `Config` that exceeds
/// it is refused with [`Error::NotPermitted`](crate::Error::NotPermitted), which
/// names the key.
///
/// ```
/// use sandbox::{Config, Error, Key, Permissions};
///
/// let permissions = Permissions::new().allow_net_out("*.example.com:443".parse()?);
/// let modest = Config::from_json(r#"{"allow-net-out": ["api.example.com:443"]}"#)?;
/// assert!(modest.open(permissions.clone()).is_ok());
///
/// let greedy = Config::from_json(r#"{"allow-env": true}"#)?;
/// let refusal = greedy.open(permissions).unwrap_err();
/// assert!(matches!(refusal, Error::NotPermitted { key: Key::AllowEnv, .. }));
/// # Ok::<(), Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct Permissions {
    backends: Allowed<Backend>,
    trusted_maintenance: bool,
    /// Resolved prefixes, each with the most that may be done below it.
    mounts: Allowed<(PathBuf, Access)>,
    /// What the embedder's own `Config` has. They are permitted only as they are.
    own_workspace: Option<Workspace>,
    own_mounts: Vec<Mount>,
    own_reads: Vec<PathBuf>,
    own_writes: Vec<PathBuf>,
    lifts_guards: bool,
    /// Resolved prefixes.
    sessions: Allowed<PathBuf>,
    /// Resolved prefixes.
    audit_files: Allowed<PathBuf>,
    pub(crate) project_home: bool,
    hosts: Allowed<HostPattern>,
    /// Whether no port may be published.
    stays_offline: bool,
    variables: Allowed<String>,
    /// One can send any variable of the host to a server, so only the embedder's own pass.
    secret_headers: Allowed<SecretTemplate>,
    git_write: bool,
    git_settings: bool,
    host_commands: Allowed<String>,
    gaps: Allowed<String>,
    ceilings: Limits,
}

impl Default for Permissions {
    fn default() -> Self {
        Self::new()
    }
}

impl Permissions {
    /// For a tenant's `Config`: the virtual backend, nothing of the host, and no
    /// more than 30 s, 1 GiB of memory, 8 GiB of disk, 256 processes and 16 MiB of
    /// collected output.
    pub fn new() -> Self {
        let mut ceilings = Limits::default();
        ceilings.time = Limits::USUAL_TIME.into();
        ceilings.memory = Limits::USUAL_MEMORY.into();
        ceilings.disk = Limits::USUAL_DISK.into();
        ceilings.processes = Limits::USUAL_PROCESSES.into();
        Self {
            backends: Allowed::Only(vec![Backend::Virtual]),
            trusted_maintenance: false,
            mounts: Allowed::none(),
            own_workspace: None,
            own_mounts: Vec::new(),
            own_reads: Vec::new(),
            own_writes: Vec::new(),
            lifts_guards: false,
            sessions: Allowed::none(),
            audit_files: Allowed::none(),
            project_home: false,
            hosts: Allowed::none(),
            stays_offline: false,
            variables: Allowed::none(),
            secret_headers: Allowed::none(),
            git_write: false,
            git_settings: false,
            host_commands: Allowed::none(),
            gaps: Allowed::none(),
            ceilings,
        }
    }

    /// For a `Config` of your own: whatever it asks for.
    pub fn all() -> Self {
        let mut ceilings = Limits::default();
        ceilings.time = Limit::Unlimited;
        ceilings.memory = Limit::Unlimited;
        ceilings.disk = Limit::Unlimited;
        ceilings.processes = Limit::Unlimited;
        ceilings.captured_output = Limit::Unlimited;
        Self {
            backends: Allowed::All,
            trusted_maintenance: true,
            mounts: Allowed::All,
            own_workspace: None,
            own_mounts: Vec::new(),
            own_reads: Vec::new(),
            own_writes: Vec::new(),
            lifts_guards: true,
            sessions: Allowed::All,
            audit_files: Allowed::All,
            project_home: true,
            hosts: Allowed::All,
            stays_offline: false,
            variables: Allowed::All,
            secret_headers: Allowed::All,
            git_write: true,
            git_settings: true,
            host_commands: Allowed::All,
            gaps: Allowed::All,
            ceilings,
        }
    }

    /// What your own `Config` asks for, and no more, so that a tenant's can go
    /// [`over`](Config::over) it. Its workspace, mounts and paths are permitted
    /// only as they are: any other needs a prefix.
    pub fn up_to(own: &Config) -> Self {
        let hosts = match own.network() {
            Ok(Network::Any) => Allowed::All,
            Ok(Network::Hosts(hosts)) => Allowed::Only(hosts),
            _ => Allowed::none(),
        };
        let sessions = own.session.iter().map(|folder| resolve_host_path(folder));
        let audit_files = own.audit.iter().map(|file| resolve_host_path(file));
        Self {
            backends: Allowed::Only(vec![own.backend.unwrap_or_default()]),
            trusted_maintenance: own.preset == Some(Preset::TrustedMaintenance),
            mounts: Allowed::none(),
            own_workspace: own.workspace.clone(),
            own_mounts: own.mount.clone(),
            own_reads: own.allow_read.clone(),
            own_writes: own.allow_write.clone(),
            lifts_guards: false,
            sessions: Allowed::Only(sessions.collect()),
            audit_files: Allowed::Only(audit_files.collect()),
            project_home: false,
            hosts,
            stays_offline: own.offline,
            variables: own.allow_env.clone().unwrap_or_else(Allowed::none),
            secret_headers: Allowed::Only(own.secret_header.clone()),
            git_write: own.allow_git_write,
            git_settings: false,
            host_commands: Allowed::Only(own.host_command.clone()),
            gaps: Allowed::Only(own.accept_gap.clone()),
            ceilings: ceilings_of(own),
        }
    }

    /// Permits one more backend. A Linux backend shows the host's system folders.
    /// `landlock` also shows the user's toolchains and the variables that do not
    /// look secret, and publishes ports on the host's loopback.
    #[must_use]
    pub fn allow_backend(mut self, backend: Backend) -> Self {
        self.backends.add(backend);
        self
    }

    /// Permits [`Preset::TrustedMaintenance`], which shows most of the host. Its
    /// open network needs [`allow_any_net_out`](Self::allow_any_net_out).
    #[must_use]
    pub fn allow_trusted_maintenance(mut self) -> Self {
        self.trusted_maintenance = true;
        self
    }

    /// Permits mounts, the workspace included, that resolve to this host path or
    /// below it. An overlay is more than read-only, and less than writable. A
    /// mount that overlaps a prefix for sessions may only be read-only.
    ///
    /// The same goes for `allow-read` and `allow-write`. None of them may name a
    /// masked or protected path below the prefix, without
    /// [`allow_lifting_guards`](Self::allow_lifting_guards).
    #[must_use]
    pub fn allow_mounts_under(mut self, prefix: impl AsRef<Path>, at_most: Access) -> Self {
        self.mounts
            .add((resolve_host_path(prefix.as_ref()), at_most));
        self
    }

    /// Permits naming a masked or protected path under a prefix, such as a
    /// project's `.env` or its git hooks. That lifts its guard.
    #[must_use]
    pub fn allow_lifting_guards(mut self) -> Self {
        self.lifts_guards = true;
        self
    }

    /// Permits a session in this host folder or below it. A session holds its
    /// user's files and variables, so give each tenant a prefix of its own.
    #[must_use]
    pub fn allow_sessions_under(mut self, prefix: impl AsRef<Path>) -> Self {
        self.sessions.add(resolve_host_path(prefix.as_ref()));
        self
    }

    /// Permits an audit file at this host path or below it. A tenant can then
    /// append to any file there, so give each a prefix of its own.
    #[must_use]
    pub fn allow_audit_under(mut self, prefix: impl AsRef<Path>) -> Self {
        self.audit_files.add(resolve_host_path(prefix.as_ref()));
        self
    }

    /// Lets `landlock` and host commands use the workspace's lasting private
    /// home, which keeps its caches. Everyone who opens that workspace shares
    /// it, so otherwise they get a home that goes with the handle.
    #[must_use]
    pub fn allow_project_home(mut self) -> Self {
        self.project_home = true;
        self
    }

    /// Permits the hosts that this pattern matches.
    #[must_use]
    pub fn allow_net_out(mut self, host: HostPattern) -> Self {
        self.hosts.add(host);
        self
    }

    /// Permits any host, the embedder's own services included.
    #[must_use]
    pub fn allow_any_net_out(mut self) -> Self {
        self.hosts = Allowed::All;
        self
    }

    /// Permits passing the host's variable of this name.
    #[must_use]
    pub fn allow_env(mut self, name: impl Into<String>) -> Self {
        self.variables.add(name.into());
        self
    }

    /// Permits any command to change the history of the host's repositories.
    #[must_use]
    pub fn allow_git_write(mut self) -> Self {
        self.git_write = true;
        self
    }

    /// Gives git your name and address, your global ignore and attributes rules, and your
    /// settings that change what it stores or deletes. `landlock` and host commands always get
    /// all but the name and the address.
    #[must_use]
    pub fn allow_git_settings(mut self) -> Self {
        self.git_settings = true;
        self
    }

    /// Permits this host command. A script can make it start any other program,
    /// so this permits all that the `landlock` backend shows and runs. `*` permits
    /// every name, itself included.
    #[must_use]
    pub fn allow_host_command(mut self, name: impl Into<String>) -> Self {
        self.host_commands.add(name.into());
        self
    }

    /// Permits accepting the [`Gap`](crate::Gap) of this name.
    #[must_use]
    pub fn allow_gap(mut self, name: impl Into<String>) -> Self {
        self.gaps.add(name.into());
        self
    }

    /// Sets the ceiling on [`Config::timeout`](Config#structfield.timeout).
    ///
    /// Under any ceiling, a limit that a `Config` leaves out is the virtual
    /// backend's default or the ceiling, whichever is lower, on every backend.
    #[must_use]
    pub fn timeout(mut self, ceiling: impl Into<Limit<Duration>>) -> Self {
        self.ceilings.time = ceiling.into();
        self
    }

    /// Sets the ceiling on memory.
    #[must_use]
    pub fn max_memory(mut self, ceiling: impl Into<Limit<ByteSize>>) -> Self {
        self.ceilings.memory = ceiling.into();
        self
    }

    /// Sets the ceiling on the growth of host files in one call.
    #[must_use]
    pub fn max_disk(mut self, ceiling: impl Into<Limit<ByteSize>>) -> Self {
        self.ceilings.disk = ceiling.into();
        self
    }

    /// Sets the ceiling on processes.
    #[must_use]
    pub fn max_processes(mut self, ceiling: impl Into<Limit<u64>>) -> Self {
        self.ceilings.processes = ceiling.into();
        self
    }

    /// Sets the ceiling on commands in one call.
    #[must_use]
    pub fn max_commands(mut self, ceiling: impl Into<Limit<u64>>) -> Self {
        self.ceilings.commands = ceiling.into();
        self
    }

    /// Sets the ceiling on what is written to each stream.
    #[must_use]
    pub fn max_output(mut self, ceiling: impl Into<Limit<ByteSize>>) -> Self {
        self.ceilings.streamed_output = ceiling.into();
        self
    }

    /// Sets the ceiling on what a result keeps of each stream.
    #[must_use]
    pub fn max_captured_output(mut self, ceiling: impl Into<Limit<ByteSize>>) -> Self {
        self.ceilings.captured_output = ceiling.into();
        self
    }
}

/// The limits that `own` runs under.
fn ceilings_of(own: &Config) -> Limits {
    let mut limits = own.limits();
    // On a Linux backend, these have no default.
    if own.backend.unwrap_or_default() != Backend::Virtual {
        lift_default(&mut limits.time);
        lift_default(&mut limits.memory);
        lift_default(&mut limits.disk);
        lift_default(&mut limits.processes);
    }
    limits
}

fn lift_default<T>(limit: &mut Limit<T>) {
    if matches!(limit, Limit::Default) {
        *limit = Limit::Unlimited;
    }
}
