//! What a sandbox's commands may see and use.

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;
use std::time::Duration;

use serde::{Deserialize, Serialize};

use crate::{ByteSize, Error, Limit, Limits, Network, Result};

/// What a sandbox's commands may see and use. The default grants nothing.
///
/// ```
/// # use std::time::Duration;
/// # use sandbox_core::{Access, Policy};
/// let policy = Policy::new().workspace(".", Access::ReadOnly).env("CI", "1").timeout(Duration::from_secs(5));
/// ```
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "kebab-case")]
#[non_exhaustive]
pub struct Policy {
    /// The host folder that commands start in.
    pub workspace: Option<Workspace>,
    /// More host paths.
    pub mounts: Vec<Mount>,
    /// Outbound network rights.
    pub network: Network,
    /// Budgets.
    pub limits: Limits,
    /// Environment variables.
    pub env: Env,
    /// The names of the [`Gap`](crate::Gap)s that the sandbox may start with.
    pub accepted_gaps: BTreeSet<String>,
}

impl Policy {
    /// No host files, no network, and the backend's default limits.
    pub fn new() -> Self {
        Self::default()
    }

    /// Starts commands in this host folder.
    #[must_use]
    pub fn workspace(mut self, path: impl Into<PathBuf>, access: Access) -> Self {
        self.workspace = Some(Workspace {
            path: path.into(),
            access,
        });
        self
    }

    /// Shows a host file or folder at the absolute path `guest`.
    #[must_use]
    pub fn mount(
        mut self,
        host: impl Into<PathBuf>,
        guest: impl Into<String>,
        access: Access,
    ) -> Self {
        self.mounts.push(Mount::new(host, guest, access));
        self
    }

    /// Sets the outbound network rights.
    #[must_use]
    pub fn network(mut self, network: Network) -> Self {
        self.network = network;
        self
    }

    /// Sets an environment variable.
    #[must_use]
    pub fn env(mut self, name: impl Into<String>, value: impl Into<String>) -> Self {
        self.env.set.insert(name.into(), value.into());
        self
    }

    /// Sets [`Limits::time`].
    #[must_use]
    pub fn timeout(mut self, time: impl Into<Limit<Duration>>) -> Self {
        self.limits.time = time.into();
        self
    }

    /// Sets [`Limits::memory`].
    #[must_use]
    pub fn max_memory(mut self, memory: impl Into<Limit<ByteSize>>) -> Self {
        self.limits.memory = memory.into();
        self
    }

    /// Lets the sandbox start although it cannot enforce this part of the policy.
    #[must_use]
    pub fn accept_gap(mut self, name: impl Into<String>) -> Self {
        self.accepted_gaps.insert(name.into());
        self
    }

    /// The same policy, checked, with host paths canonical and guest paths normalised. Every backend starts here.
    #[doc(hidden)]
    pub fn resolve(mut self) -> Result<Self> {
        if let Some(workspace) = &mut self.workspace {
            workspace.path = canonical("workspace", &workspace.path)?;
            if !workspace.path.is_dir() {
                return Err(Error::InvalidPolicy(format!(
                    "workspace {} is not a folder",
                    workspace.path.display()
                )));
            }
        }
        self.mounts = self
            .mounts
            .into_iter()
            .map(Mount::resolve)
            .collect::<Result<_>>()?;
        let mut guests = BTreeSet::new();
        if let Some(second) = self
            .mounts
            .iter()
            .find(|mount| !guests.insert(&mount.guest))
        {
            return Err(Error::InvalidPolicy(format!(
                "two mounts share the guest path {}",
                second.guest
            )));
        }
        self.env.check()?;
        Ok(self)
    }
}

/// What commands may do to a host path.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub enum Access {
    /// Read it.
    #[default]
    #[serde(rename = "ro")]
    ReadOnly,
    /// Read it, and change it for real.
    #[serde(rename = "rw")]
    ReadWrite,
    /// Read a folder, and seem to change it. The host's stays as it is, until the changes are applied.
    #[serde(rename = "overlay")]
    Overlay,
}

/// The host folder that commands start in.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub struct Workspace {
    /// The folder.
    pub path: PathBuf,
    /// What commands may do to it.
    pub access: Access,
}

/// A host file or folder, shown inside the sandbox.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub struct Mount {
    /// The path on the host.
    pub host: PathBuf,
    /// The absolute path that commands see.
    pub guest: String,
    /// What commands may do to it.
    #[serde(default)]
    pub access: Access,
}

impl Mount {
    /// Describes a mount.
    pub fn new(host: impl Into<PathBuf>, guest: impl Into<String>, access: Access) -> Self {
        Self {
            host: host.into(),
            guest: guest.into(),
            access,
        }
    }

    /// The same mount, checked, with the host path canonical and the guest path normalised.
    #[doc(hidden)]
    pub fn resolve(self) -> Result<Self> {
        let names: Vec<&str> = self
            .guest
            .split('/')
            .filter(|name| !matches!(*name, "" | "."))
            .collect();
        if !self.guest.starts_with('/')
            || names.is_empty()
            || names.contains(&"..")
            || self.guest.contains('\0')
        {
            let rule = "must be absolute, below `/` and free of `..`";
            return Err(Error::InvalidPolicy(format!(
                "the mount's guest path `{}` {rule}",
                self.guest
            )));
        }
        Ok(Self::new(
            canonical("mount", &self.host)?,
            format!("/{}", names.join("/")),
            self.access,
        ))
    }
}

fn canonical(role: &str, path: &std::path::Path) -> Result<PathBuf> {
    path.canonicalize()
        .map_err(|error| Error::InvalidPolicy(format!("{role} {}: {error}", path.display())))
}

/// The variables that commands start with, on top of the backend's own.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct Env {
    /// Variables to set. They win over the host's.
    pub set: BTreeMap<String, String>,
    /// Which of the host's variables pass.
    pub pass: HostEnv,
}

impl Env {
    /// The host's variables that [`pass`](Self::pass) lets through, then those of [`set`](Self::set).
    #[doc(hidden)]
    pub fn variables(&self) -> BTreeMap<Vec<u8>, Vec<u8>> {
        let host = match &self.pass {
            HostEnv::Default => Vec::new(),
            HostEnv::Named(names) => names
                .iter()
                .filter_map(|name| Some((name.into(), std::env::var_os(name)?)))
                .collect(),
            HostEnv::All => std::env::vars_os().collect(),
        };
        let set = self
            .set
            .iter()
            .map(|(name, value)| (name.into(), value.into()));
        host.into_iter()
            .chain(set)
            .map(|(name, value)| (name.into_encoded_bytes(), value.into_encoded_bytes()))
            .collect()
    }

    fn check(&self) -> Result<()> {
        let passed = if let HostEnv::Named(names) = &self.pass {
            names.as_slice()
        } else {
            &[]
        };
        if let Some(name) = self
            .set
            .keys()
            .chain(passed)
            .find(|name| name.is_empty() || name.contains(['=', '\0']))
        {
            return Err(Error::InvalidPolicy(format!(
                "{name:?} is not a variable name"
            )));
        }
        match self.set.iter().find(|(_, value)| value.contains('\0')) {
            Some((name, _)) => Err(Error::InvalidPolicy(format!(
                "the value of {name} holds a NUL byte"
            ))),
            None => Ok(()),
        }
    }
}

/// Which of the host's variables reach the sandbox.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum HostEnv {
    /// The backend's choice, which never includes a secret.
    #[default]
    Default,
    /// The backend's choice, and these.
    Named(Vec<String>),
    /// All of them. Secret files are not masked either.
    All,
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_policy_survives_serialisation() {
        let policy = Policy::new()
            .workspace("/srv/app", Access::ReadWrite)
            .mount("/srv/data", "/data", Access::ReadOnly)
            .network(Network::Hosts(vec![
                "*.example.com:443".parse().unwrap(),
                "[::1]:80".parse().unwrap(),
            ]))
            .env("CI", "1")
            .timeout(Duration::from_millis(1500))
            .max_memory(Limit::Unlimited)
            .accept_gap("max-commands");
        assert_eq!(
            serde_json::from_str::<Policy>(&serde_json::to_string(&policy).unwrap()).unwrap(),
            policy
        );
    }

    #[test]
    fn a_misspelt_key_is_refused() {
        let message = serde_json::from_str::<Policy>(r#"{"limits": {"memroy": "1M"}}"#)
            .unwrap_err()
            .to_string();
        assert!(message.contains("unknown field `memroy`"), "{message}");
    }

    #[test]
    fn resolving_normalises_paths() {
        let policy = Policy::new()
            .mount(".", "//data/./in/", Access::ReadOnly)
            .resolve()
            .unwrap();
        assert_eq!(policy.mounts[0].guest, "/data/in");
        assert!(policy.mounts[0].host.is_absolute());
    }

    #[test]
    fn resolving_names_what_is_wrong() {
        let mount = |guest| Policy::new().mount(".", guest, Access::ReadOnly);
        for (policy, cause) in [
            (mount("data"), "must be absolute"),
            (mount("/"), "below `/`"),
            (mount("/a/../b"), "free of `..`"),
            (
                mount("/a").mount("src", "/a/", Access::ReadWrite),
                "two mounts share",
            ),
            (
                Policy::new().workspace("no-such-folder", Access::ReadOnly),
                "workspace no-such-folder",
            ),
            (
                Policy::new().workspace("Cargo.toml", Access::ReadOnly),
                "is not a folder",
            ),
            (Policy::new().env("A=B", ""), "not a variable name"),
            (Policy::new().env("A", "\0"), "NUL"),
        ] {
            let message = policy.resolve().unwrap_err().to_string();
            assert!(message.contains(cause), "{message}");
        }
    }
}
