//! What a sandbox's commands may see and use.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::time::Duration;

use serde::{Deserialize, Serialize};

use crate::{
    Access, Approver, ByteSize, Env, Error, Limit, Limits, Mount, Network, Paths, ProvidedMount,
    Result, SecretHeader, Workspace,
};

/// What a sandbox's commands may see and use. The default grants nothing.
///
/// Within what it grants, every [`Guard`](crate::Guard) holds: secret files are
/// masked, and what the host would run cannot be changed.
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
    /// Where providers are mounted. A builder's `provider` sets it.
    #[serde(skip)]
    pub provided: Vec<ProvidedMount>,
    /// Single host paths that are granted or hidden.
    pub paths: Paths,
    /// Outbound network rights.
    pub network: Network,
    /// Who is asked about a host that `network` does not grant. Only code can set it.
    #[serde(skip)]
    pub approver: Option<Approver>,
    /// What is added to requests, out of the commands' sight. Only code can set them.
    #[serde(skip)]
    pub secret_headers: Vec<SecretHeader>,
    /// PEM files of certificate authorities to trust besides the host's. Only code can set them.
    #[serde(skip)]
    pub trust_roots: Vec<PathBuf>,
    /// Budgets.
    pub limits: Limits,
    /// Environment variables.
    pub env: Env,
    /// The names of the [`Gap`](crate::Gap)s that the sandbox may start with.
    pub accepted_gaps: BTreeSet<String>,
    /// Only the embedder's code can set it.
    #[serde(skip)]
    uses_git_settings: bool,
    #[serde(skip)]
    hides_git_identity: bool,
    #[serde(skip)]
    allows_git_write: bool,
    #[serde(skip, default = "Origin::deserialised")]
    origin: Origin,
}

/// Where a policy came from. It is no part of its value, so all are equal.
#[derive(Clone, Copy, Debug, Default, Eq)]
enum Origin {
    #[default]
    Embedder,
    Data,
}

impl Origin {
    fn deserialised() -> Self {
        Self::Data
    }
}

impl PartialEq for Origin {
    fn eq(&self, _: &Self) -> bool {
        true
    }
}

impl Policy {
    /// No host files, no network, and the backend's default limits.
    pub fn new() -> Self {
        Self::default()
    }

    /// Starts commands in this host folder.
    #[must_use]
    pub fn workspace(mut self, path: impl Into<PathBuf>, access: Access) -> Self {
        self.workspace = Some(Workspace::new(path, access));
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

    /// Shows a host path read-only, at its own place. A masked file is unmasked.
    #[must_use]
    pub fn allow_read(mut self, path: impl Into<PathBuf>) -> Self {
        self.paths.allow_read.push(path.into());
        self
    }

    /// Shows a host path writable, at its own place. A protected path loses its
    /// protection.
    #[must_use]
    pub fn allow_write(mut self, path: impl Into<PathBuf>) -> Self {
        self.paths.allow_write.push(path.into());
        self
    }

    /// Hides what this glob matches in the workspace and the mounts.
    #[must_use]
    pub fn deny(mut self, glob: impl Into<String>) -> Self {
        self.paths.deny.push(glob.into());
        self
    }

    /// Sets the outbound network rights.
    #[must_use]
    pub fn network(mut self, network: Network) -> Self {
        self.network = network;
        self
    }

    /// Adds a header to the requests for its host. It grants no access.
    #[must_use]
    pub fn secret(mut self, header: SecretHeader) -> Self {
        self.secret_headers.push(header);
        self
    }

    /// Trusts the certificate authorities in this PEM file, besides the host's.
    #[must_use]
    pub fn trust_roots(mut self, pem_file: impl Into<PathBuf>) -> Self {
        self.trust_roots.push(pem_file.into());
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

    /// Sets [`Limits::disk`].
    #[must_use]
    pub fn max_disk(mut self, disk: impl Into<Limit<ByteSize>>) -> Self {
        self.limits.disk = disk.into();
        self
    }

    /// Lets the sandbox start although it cannot enforce this part of the policy.
    #[must_use]
    pub fn accept_gap(mut self, name: impl Into<String>) -> Self {
        self.accepted_gaps.insert(name.into());
        self
    }

    /// Gives git the host user's name and address, global ignore and attributes rules, and
    /// the settings that change what it stores or deletes. The Landlock backend always does.
    #[must_use]
    pub fn use_git_settings(mut self) -> Self {
        self.uses_git_settings = true;
        self
    }

    /// Whether [`use_git_settings`](Self::use_git_settings) was called.
    pub fn uses_git_settings(&self) -> bool {
        self.uses_git_settings
    }

    /// Leaves the name and the address out of [the user's settings](Self::use_git_settings).
    #[must_use]
    pub fn hide_git_identity(mut self) -> Self {
        self.hides_git_identity = true;
        self
    }

    /// Whether git gets the host user's name and address. It takes a workspace or an overlay.
    pub fn shares_git_identity(&self) -> bool {
        let has_project = self.workspace.is_some() || self.has_overlay();
        self.uses_git_settings && !self.hides_git_identity && has_project
    }

    /// Lets any command change the history of the host's repositories, where the policy lets it
    /// write. Hooks and config stay protected. An overlay does not need it.
    #[must_use]
    pub fn allow_git_write(mut self) -> Self {
        self.allows_git_write = true;
        self
    }

    /// Whether [`allow_git_write`](Self::allow_git_write) was called.
    pub fn allows_git_write(&self) -> bool {
        self.allows_git_write
    }

    /// Whether the workspace or a mount is an overlay.
    pub fn has_overlay(&self) -> bool {
        let mut mounted = self.mounted_paths().into_iter();
        mounted.any(|(_, access)| access == Access::Overlay)
    }

    /// Vouches for a policy that was deserialised, as if your code had built it.
    #[must_use]
    pub fn trusted(mut self) -> Self {
        self.origin = Origin::Embedder;
        self
    }

    /// Whether the embedder's code built it, or vouched for it with
    /// [`trusted`](Self::trusted). Any other may be a tenant's.
    pub fn is_trusted(&self) -> bool {
        matches!(self.origin, Origin::Embedder)
    }

    /// The host paths of the workspace and the mounts.
    pub fn mounted_paths(&self) -> Vec<(&Path, Access)> {
        let mut paths = Vec::new();
        if let Some(workspace) = &self.workspace {
            paths.push((workspace.path.as_path(), workspace.access));
        }
        for mount in &self.mounts {
            paths.push((mount.host.as_path(), mount.access));
        }
        paths
    }

    /// The same policy, checked, with host paths canonical and guest paths
    /// normalised. Every backend starts here.
    pub fn resolve(mut self) -> Result<Self> {
        if let Some(workspace) = self.workspace {
            self.workspace = Some(workspace.resolve()?);
        }

        let mut guests = BTreeSet::new();
        for mount in &mut self.mounts {
            *mount = mount.clone().resolve()?;
            let is_first_there = guests.insert(mount.guest.clone());
            if !is_first_there {
                let message = format!("two mounts share the guest path {}", mount.guest);
                return Err(Error::InvalidPolicy(message));
            }
        }

        for (index, mount) in self.provided.iter().enumerate() {
            let others = self.provided.iter().enumerate();
            for (_, other) in others.filter(|(position, _)| *position != index) {
                mount.require_apart_from(other.guest.as_ref())?;
            }
        }
        for mount in &mut self.provided {
            mount.take_grants(&mut self.paths);
        }

        let paths = std::mem::take(&mut self.paths);
        self.paths = paths.resolve(&self.mounted_paths())?;

        self.env.check()?;
        for header in &self.secret_headers {
            for variable in header.variables() {
                self.env.withhold(variable);
            }
        }
        Ok(self)
    }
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
