//! Describing a sandbox.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::SystemTime;

use sandbox_core::{
    Enforcement, Error, HostEnv, JobTable, Limit, Limits, Network, Policy, Remedy, Result,
    SecretHeader, Wording,
};
use vbash_kernel::{Environment, Errno, Identity, Machine, Timestamp};

use crate::custom::CustomCommand;
use crate::host::Host;
use crate::loader::Loader;
use crate::mounts::{MountRules, workspace_guest_path};
use crate::network::Rights;
use crate::provided::Provided;
#[cfg(feature = "python")]
use crate::python::{self, PythonRuntime};
use crate::sandbox::Setup;
use crate::{Invocation, Vbash, shell};

/// Describes a [`Vbash`].
///
/// ```
/// use vbash::{Access, Policy, Sandbox, Vbash};
///
/// let policy = Policy::new().mount("src", "/code", Access::ReadOnly);
/// let mut bash = Vbash::builder().allow_mounts_under(".").policy(policy).build()?;
/// assert!(bash.exec("grep -q Builder /code/lib.rs")?.exit.success());
/// # Ok::<(), vbash::Error>(())
/// ```
#[derive(Clone)]
pub struct Builder {
    policy: Policy,
    /// `None` permits any mount.
    mount_prefixes: Option<Vec<PathBuf>>,
    changes_dir: Option<PathBuf>,
    identity: Identity,
    working_dir: Option<String>,
    commands: BTreeMap<String, CustomCommand>,
    host: Option<Arc<dyn Host>>,
    secret_headers: Vec<[String; 3]>,
    fixed_time: Option<SystemTime>,
    seed: Option<u64>,
    wording: Wording,
    job_table: Option<JobTable>,
    pub(crate) provided: Provided,
    #[cfg(feature = "python")]
    python: Option<PythonRuntime>,
}

impl Default for Builder {
    fn default() -> Self {
        let identity = Identity {
            user: "sandbox".into(),
            hostname: "sandbox".into(),
        };
        Self {
            policy: Policy::new(),
            mount_prefixes: Some(Vec::new()),
            changes_dir: None,
            identity,
            working_dir: None,
            commands: BTreeMap::new(),
            host: None,
            secret_headers: Vec::new(),
            fixed_time: None,
            seed: None,
            wording: Remedy::to_string,
            job_table: None,
            provided: Provided::default(),
            #[cfg(feature = "python")]
            python: None,
        }
    }
}

impl Builder {
    /// Sets the mounts, network rights, limits and variables.
    ///
    /// A policy that was deserialised may be a tenant's. Unless it is
    /// [`trusted`](Policy::trusted), it is refused if it asks for the network, for
    /// host variables or for single paths. To permit some of those, or to put ceilings on a
    /// tenant's limits, use `Config` and `Permissions` of the crate `sandbox`.
    #[must_use]
    pub fn policy(mut self, policy: Policy) -> Self {
        self.policy = policy;
        self
    }

    /// Permits mounts, the workspace included, that resolve to this host path or below it. Without a prefix,
    /// every mount is refused.
    #[must_use]
    pub fn allow_mounts_under(mut self, prefix: impl Into<PathBuf>) -> Self {
        if let Some(prefixes) = &mut self.mount_prefixes {
            prefixes.push(prefix.into());
        }
        self
    }

    /// Permits any mount, for a caller that has checked them itself.
    #[must_use]
    pub fn allow_all_mounts(mut self) -> Self {
        self.mount_prefixes = None;
        self
    }

    /// Sets how explanations name a remedy. By default they name the keys of a
    /// `Config`.
    #[must_use]
    pub fn wording(mut self, wording: Wording) -> Self {
        self.wording = wording;
        self
    }

    /// Keeps the changes to overlays in this host folder, and carries on from those that it holds. Otherwise they
    /// last as long as the sandbox. See [`Changes`](crate::Changes).
    #[must_use]
    pub fn keep_changes_in(mut self, folder: impl Into<PathBuf>) -> Self {
        self.changes_dir = Some(folder.into());
        self
    }

    /// Sets the user's name, `sandbox` by default. The home is `/home/NAME`.
    #[must_use]
    pub fn username(mut self, name: impl Into<String>) -> Self {
        self.identity.user = name.into();
        self
    }

    /// Sets the host name, `sandbox` by default.
    #[must_use]
    pub fn hostname(mut self, name: impl Into<String>) -> Self {
        self.identity.hostname = name.into();
        self
    }

    /// Starts in this guest folder, which is created if it is missing. The default is the workspace, or else the home.
    #[must_use]
    pub fn working_dir(mut self, path: impl Into<String>) -> Self {
        self.working_dir = Some(path.into());
        self
    }

    /// Adds a command, or replaces a built-in one. It works wherever a program does: in pipelines, from `xargs`,
    /// at `/usr/bin/NAME`. The closure gives the exit status. An error is printed after the name, with status 1.
    /// It cannot have the name of one of the shell's builtins, except those for interactive use, such as `history`.
    ///
    /// Each run is on a thread of its own. A limit ends the call without waiting for it.
    ///
    /// ```
    /// use std::io::{Read, Write};
    /// use vbash::{Sandbox, Vbash};
    ///
    /// let mut bash = Vbash::builder()
    ///     .command("shout", |call| {
    ///         let mut text = String::new();
    ///         call.stdin().read_to_string(&mut text)?;
    ///         call.stdout().write_all(text.to_uppercase().as_bytes())?;
    ///         Ok(0)
    ///     })
    ///     .build()?;
    /// assert_eq!(bash.exec("echo hello | shout")?.stdout_text(), "HELLO\n");
    /// # Ok::<(), vbash::Error>(())
    /// ```
    #[must_use]
    pub fn command(
        mut self,
        name: impl Into<String>,
        run: impl Fn(&mut Invocation) -> Result<u8, Box<dyn std::error::Error + Send + Sync>>
        + Send
        + Sync
        + 'static,
    ) -> Self {
        self.commands
            .insert(name.into(), CustomCommand(Arc::new(run)));
        self
    }

    /// Gives `python3` and `sqlite3` their runtime. Without one, they say that it is not installed.
    /// Its folder is hidden in every mount, and nothing in that folder can be mounted.
    #[cfg(feature = "python")]
    #[must_use]
    pub fn python(mut self, runtime: PythonRuntime) -> Self {
        self.python = Some(python::anchored(runtime));
        self
    }

    /// Joins it to real programs.
    #[doc(hidden)]
    #[must_use]
    pub fn host(mut self, host: Arc<dyn Host>) -> Self {
        self.host = Some(host);
        self
    }

    /// Adds a header to every request that `curl` or `wget` sends to `host`, a [`HostPattern`](crate::HostPattern).
    /// The script never sees it, unless the server sends it back. It goes over HTTPS only, unless `host` names a
    /// port other than 443. It grants no access: the policy must allow the host.
    #[must_use]
    pub fn secret_header(
        mut self,
        host: impl Into<String>,
        name: impl Into<String>,
        value: impl Into<String>,
    ) -> Self {
        self.secret_headers
            .push([host.into(), name.into(), value.into()]);
        self
    }

    /// Stops the sandbox's clock at `time`. It then moves only by what commands `sleep`. Limits keep real time.
    #[must_use]
    pub fn fixed_clock(mut self, time: SystemTime) -> Self {
        self.fixed_time = Some(time);
        self
    }

    /// Makes `$RANDOM`, `/dev/urandom`, `mktemp`, `shuf` and the like follow from `seed`, and so be guessable.
    #[must_use]
    pub fn random_seed(mut self, seed: u64) -> Self {
        self.seed = Some(seed);
        self
    }

    /// Lists the sandbox's jobs in `table`, to which custom commands may add their own. All of them
    /// end when the sandbox is dropped. A fork gets a table of its own.
    #[doc(hidden)]
    #[must_use]
    pub fn job_table(mut self, table: JobTable) -> Self {
        self.job_table = Some(table);
        self
    }

    /// Checks the settings and makes the sandbox.
    pub fn build(self) -> Result<Vbash> {
        let mut bash = self.assemble()?;
        bash.apply_mounts()?;
        bash.mount_providers()?;
        if bash.setup.start_dir.is_some() {
            bash.enter_start_dir()?;
        }
        bash.add_lazy_files(false)?;
        Ok(bash)
    }

    /// A sandbox that has no mounts yet, and is still in its home.
    pub(crate) fn assemble(self) -> Result<Vbash> {
        check_name("user", &self.identity.user)?;
        check_name("host", &self.identity.hostname)?;
        let host_commands = self.host.as_ref().and_then(|host| host.commands());
        let host_names = host_commands.iter().flat_map(|host| host.named());
        for name in self.commands.keys().chain(host_names) {
            check_name("command", name)?;
            if shell::builtin_names().any(|builtin| builtin == name) && !shell::gives_way(name) {
                return Err(Error::InvalidPolicy(format!(
                    "the shell's builtin `{name}` would hide a command of that name"
                )));
            }
        }
        refuse_untrusted_rights(&self.policy)?;
        let mut policy = self.policy;
        self.provided.enter_in(&mut policy)?;
        for [host, name, value] in &self.secret_headers {
            policy = policy.secret(SecretHeader::new(host, name, value)?);
        }
        #[cfg(feature = "python")]
        if let Some(runtime) = &self.python {
            python::guard(runtime, &mut policy);
        }
        let mut policy = policy.resolve()?;
        fill_default(&mut policy.limits.time, Limits::USUAL_TIME);
        fill_default(&mut policy.limits.memory, Limits::USUAL_MEMORY);
        fill_default(&mut policy.limits.disk, Limits::USUAL_DISK);
        fill_default(&mut policy.limits.processes, Limits::USUAL_PROCESSES);

        let fixed_time = match self.fixed_time.map(Timestamp::try_from) {
            Some(Ok(time)) => Some(time),
            Some(Err(error)) => {
                return Err(Error::InvalidPolicy(format!("the fixed clock: {error}")));
            }
            None => None,
        };
        let start_dir = match (self.working_dir, &policy.workspace) {
            (Some(dir), _) => Some(dir.into_bytes()),
            (None, Some(workspace)) => Some(workspace_guest_path(&workspace.path).to_vec()),
            (None, None) => None,
        };
        let layers = vec!["no host process".into(), "virtual filesystem".into()];
        let setup = Setup {
            enforcement: Enforcement::new("virtual", layers, Vec::new(), &policy)?,
            mount_rules: MountRules::new(self.mount_prefixes.as_deref())?,
            loader: Arc::new(Loader {
                custom: self.commands,
                host: host_commands.clone(),
            }),
            host: self.host,
            network: Rights::new(&policy, host_commands)?,
            #[cfg(feature = "python")]
            python: python::provision(self.python, self.wording),
            start_dir,
            changes_dir: self.changes_dir,
            fixed_time,
            seed: self.seed,
            wording: self.wording,
            provided: self.provided,
            policy,
        };
        let mut bash = Vbash::blank(Arc::new(setup), self.identity);
        if let Some(table) = self.job_table {
            bash.jobs.table = table;
        }
        Ok(bash)
    }
}

fn refuse_untrusted_rights(policy: &Policy) -> Result<()> {
    if policy.is_trusted() {
        return Ok(());
    }
    let key = if policy.network != Network::Deny {
        "network"
    } else if policy.env.pass != HostEnv::Default {
        "env.pass"
    } else if policy.paths.grants_any() {
        "paths"
    } else {
        return Ok(());
    };
    Err(Error::InvalidPolicy(format!(
        "`{key}` is not permitted in a deserialised policy; if it is your own, call `Policy::trusted`"
    )))
}

impl Vbash {
    /// A sandbox that has run nothing, has no mounts yet, and is in its home.
    pub(crate) fn blank(setup: Arc<Setup>, identity: Identity) -> Self {
        let shell = shell::State::new(environment(&identity, &setup.policy));
        let mut machine = Machine::new(identity, setup.fixed_time);
        if let Some(seed) = setup.seed {
            machine.seed(seed);
        }
        Self {
            jobs: Default::default(),
            machine,
            shell,
            setup,
            denials: Vec::new(),
            file_observer: Default::default(),
            unknown_commands: Default::default(),
            overlays: None,
            guards: None,
        }
    }

    pub(crate) fn enter_start_dir(&mut self) -> Result<()> {
        let dir = self
            .setup
            .start_dir
            .clone()
            .unwrap_or_else(|| self.machine.identity().home().into_bytes());
        let limits = self.setup.policy.limits;
        let is_closed_mount = self.with_process_within(limits, &dir, |process| {
            process.give_up_proc_for(&dir)?;
            let entered = process
                .create_dir_all(&dir, 0o777)
                .and_then(|()| process.chdir(&dir));
            match entered {
                Err(vbash_kernel::Error::Os(Errno::PermissionDenied))
                    if process.mount_points().contains(&dir) =>
                {
                    Ok(true)
                }
                other => other.map(|()| false),
            }
        })?;
        // An earlier call may have closed the workspace, and another must be able to open it.
        if is_closed_mount {
            self.machine.force_working_dir(&dir);
        }
        Ok(())
    }
}

fn fill_default<T>(limit: &mut Limit<T>, default: T) {
    if matches!(limit, Limit::Default) {
        *limit = Limit::Max(default);
    }
}

fn check_name(role: &str, name: &str) -> Result<()> {
    if matches!(name, "" | "." | "..")
        || name.len() > 255
        || name.contains(|c: char| c == '/' || c.is_control())
    {
        return Err(Error::InvalidPolicy(format!(
            "{name:?} is not a valid {role} name"
        )));
    }
    Ok(())
}

pub(crate) fn environment(identity: &Identity, policy: &Policy) -> Environment {
    let defaults = [
        ("HOME", &*identity.home()),
        ("LANG", "C.UTF-8"),
        ("LOGNAME", &identity.user),
        ("PATH", "/usr/local/bin:/usr/bin:/bin"),
        ("USER", &identity.user),
    ]
    .map(|(name, value)| (name.into(), value.into()));
    let mut variables: BTreeMap<Vec<u8>, Vec<u8>> = defaults.into();
    variables.extend(policy.env.variables());
    variables.into_iter().collect()
}
