//! Describing a sandbox.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::Arc;

use sandbox_core::{Enforcement, Error, Policy, Result};
use vbash_kernel::{Environment, Identity, Machine};

use crate::loader::Loader;
use crate::mounts::{MountRules, workspace_guest_path};
use crate::sandbox::Setup;
use crate::{Vbash, shell};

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
    mount_prefixes: Vec<PathBuf>,
    identity: Identity,
    working_dir: Option<String>,
}

impl Default for Builder {
    fn default() -> Self {
        let identity = Identity { user: "sandbox".into(), hostname: "sandbox".into() };
        Self { policy: Policy::new(), mount_prefixes: Vec::new(), identity, working_dir: None }
    }
}

impl Builder {
    /// Sets the mounts, network rights, limits and variables.
    #[must_use]
    pub fn policy(mut self, policy: Policy) -> Self {
        self.policy = policy;
        self
    }

    /// Permits mounts, the workspace included, that resolve to this host path or below it. Without a prefix,
    /// every mount is refused, so a policy from a tenant cannot reach the host by itself.
    #[must_use]
    pub fn allow_mounts_under(mut self, prefix: impl Into<PathBuf>) -> Self {
        self.mount_prefixes.push(prefix.into());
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

    /// Checks the settings and makes the sandbox.
    pub fn build(self) -> Result<Vbash> {
        check_identity(&self.identity)?;
        let policy = self.policy.resolve()?;
        let layers = vec!["no host process".to_owned(), "virtual filesystem".to_owned()];
        let setup = Setup {
            enforcement: Enforcement::new("virtual", layers, Vec::new(), &policy)?,
            mount_rules: MountRules::new(&self.mount_prefixes)?,
            loader: Arc::new(Loader),
            policy,
        };
        let shell = shell::State::new(environment(&self.identity, &setup.policy));
        let mut bash = Vbash { machine: Machine::new(self.identity, None), shell, setup: Arc::new(setup) };
        bash.apply_mounts()?;
        let setup = bash.setup.clone();
        let workspace = setup.policy.workspace.as_ref().map(|workspace| workspace_guest_path(&workspace.path));
        if let Some(dir) = self.working_dir.as_ref().map(String::as_bytes).or(workspace) {
            bash.administer(dir, |process| process.create_dir_all(dir, 0o777).and_then(|()| process.chdir(dir)))?;
        }
        Ok(bash)
    }
}

impl Vbash {
    fn apply_mounts(&mut self) -> Result<()> {
        let setup = self.setup.clone();
        let workspace =
            setup.policy.workspace.iter().map(|found| (workspace_guest_path(&found.path), &found.path, found.access));
        let others = setup.policy.mounts.iter().map(|mount| (mount.guest.as_bytes(), &mount.host, mount.access));
        let mut mounts: Vec<_> = workspace.chain(others).collect();
        // Outer ones first.
        mounts.sort_by_key(|&(guest, ..)| guest);
        mounts.into_iter().try_for_each(|(guest, host, access)| self.mount_resolved(host, guest, access))
    }
}

fn check_identity(identity: &Identity) -> Result<()> {
    for (role, name) in [("user", &identity.user), ("host", &identity.hostname)] {
        if matches!(name.as_str(), "" | "." | "..")
            || name.len() > 255
            || name.contains(|c: char| c == '/' || c.is_control())
        {
            return Err(Error::InvalidPolicy(format!("{name:?} is not a valid {role} name")));
        }
    }
    Ok(())
}

fn environment(identity: &Identity, policy: &Policy) -> Environment {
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
