//! What a [`Config`] means to a backend.

use sandbox_core::{Error, HostEnv, Key, Limits, Network, Policy, Remedy, Result};

use super::{Allowed, Backend, Config, Preset};

impl Config {
    /// Refuses a setting that `backend` would ignore. `None` is an outside one.
    pub(crate) fn check_fit(&self, backend: Option<Backend>) -> Result<()> {
        if self.preset.is_some() && backend != Some(Backend::Bwrap) {
            let remedy = Remedy::set(Key::Backend, "bwrap");
            return Err(Error::refused("a preset is for bubblewrap", remedy));
        }
        if backend == Some(Backend::Virtual) {
            return self.check_fit_with_virtual();
        }
        for (key, is_set) in [
            (Key::HostCommand, !self.host_command.is_empty()),
            (Key::Username, self.username.is_some()),
            (Key::Hostname, self.hostname.is_some()),
            (Key::FixedClock, self.fixed_clock.is_some()),
            (Key::RandomSeed, self.random_seed.is_some()),
        ] {
            if is_set {
                let reason = format!("`{key}` is for the virtual backend");
                return Err(Error::refused(reason, Remedy::Unset { key }));
            }
        }
        Ok(())
    }

    fn check_fit_with_virtual(&self) -> Result<()> {
        let has_host_commands = !self.host_command.is_empty();
        if has_host_commands && self.workspace.is_none() {
            let remedy = Remedy::Set {
                key: Key::Workspace,
                value: None,
            };
            return Err(Error::refused(
                "a host command sees no virtual files",
                remedy,
            ));
        }
        Ok(())
    }

    /// The policy that it asks for, not yet permitted or resolved.
    pub(crate) fn policy(&self) -> Result<Policy> {
        let mut policy = Policy::new();
        if self.uses_git_settings {
            policy = policy.use_git_settings();
        } else {
            // Landlock and host commands take the other settings in any case.
            policy = policy.hide_git_identity();
        }
        if self.allow_git_write {
            policy = policy.allow_git_write();
        }
        policy.workspace = self.workspace.clone();
        policy.mounts = self.mount.clone();
        policy.paths.allow_read = self.allow_read.clone();
        policy.paths.allow_write = self.allow_write.clone();
        policy.paths.deny = self.deny.clone();
        policy.paths.in_use = self.sources.0.clone();
        policy.paths.in_use.extend(self.session.clone());
        policy.paths.in_use.extend(self.audit.clone());
        policy.network = self.network()?;
        policy.limits = self.limits();
        policy.env.set = self.env.clone();
        policy.env.pass = match &self.allow_env {
            Some(Allowed::All) => HostEnv::All,
            Some(Allowed::Only(names)) if !names.is_empty() => HostEnv::Named(names.clone()),
            Some(Allowed::Only(_)) | None => HostEnv::Default,
        };
        policy.accepted_gaps = self.accept_gap.iter().cloned().collect();
        Ok(policy)
    }

    /// The network that commands get. It is decided here alone, so that the
    /// permissions, the warning and the backend agree about it.
    pub(crate) fn network(&self) -> Result<Network> {
        let is_on_by_default = self.preset == Some(Preset::TrustedMaintenance) && !self.offline;
        let network = match &self.allow_net_out {
            Some(Allowed::All) => Network::Any,
            Some(Allowed::Only(hosts)) if !hosts.is_empty() => Network::Hosts(hosts.clone()),
            None if is_on_by_default => Network::Any,
            Some(Allowed::Only(_)) | None => Network::Deny,
        };
        if self.offline && network != Network::Deny {
            let message = "`offline` and `allow-net-out` contradict each other; keep one";
            return Err(Error::InvalidPolicy(message.into()));
        }
        Ok(network)
    }

    pub(crate) fn limits(&self) -> Limits {
        let mut limits = Limits::default();
        limits.time = self.timeout.unwrap_or_default();
        limits.memory = self.max_memory.unwrap_or_default();
        limits.disk = self.max_disk.unwrap_or_default();
        limits.processes = self.max_processes.unwrap_or_default();
        limits.commands = self.max_commands.unwrap_or_default();
        limits.streamed_output = self.max_output.unwrap_or_default();
        limits.captured_output = self.max_captured_output.unwrap_or_default();
        limits
    }
}
