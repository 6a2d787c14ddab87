//! Holding a [`Config`] to what is permitted.

use sandbox_core::{Error, HostPattern, Key, Limit, Limits, Network, Quantity, Result};

use super::Permissions;
use crate::config::EVERY_PROGRAM;
use crate::{Allowed, Backend, Config, Preset};

impl Permissions {
    /// Refuses a `Config` that asks for too much, as opening it would. It suits
    /// the moment at which a tenant saves its settings.
    pub fn check(&self, config: &Config) -> Result<()> {
        let backend = config.backend.unwrap_or_default();
        self.apply(&mut config.clone(), Some(backend))
    }

    /// Refuses a `Config` that asks for too much. Otherwise it changes it into
    /// exactly what was checked: with resolved paths, and limits under ceilings.
    /// `backend` is `None` for an outside one, which the embedder itself chose.
    pub(crate) fn apply(&self, config: &mut Config, backend: Option<Backend>) -> Result<()> {
        if let Some(backend) = backend
            && !self.backends.contains(&backend)
        {
            return Err(refusal(
                Key::Backend,
                format!("{backend} is not an allowed backend"),
            ));
        }
        if config.preset == Some(Preset::TrustedMaintenance) && !self.trusted_maintenance {
            return Err(refusal(
                Key::Preset,
                "trusted-maintenance shows most of the host",
            ));
        }
        if config.allow_git_write && !self.git_write {
            return Err(refusal(
                Key::AllowGitWrite,
                "it lets commands change a repository",
            ));
        }
        config.uses_git_settings = self.git_settings;
        if !self.host_commands.contains(&EVERY_PROGRAM.to_owned()) {
            check_names(Key::HostCommand, &config.host_command, &self.host_commands)?;
        }
        check_names(Key::AcceptGap, &config.accept_gap, &self.gaps)?;
        match &config.allow_env {
            Some(Allowed::Only(names)) => check_names(Key::AllowEnv, names, &self.variables)?,
            Some(Allowed::All) if self.variables != Allowed::All => {
                return Err(refusal(
                    Key::AllowEnv,
                    "it passes all of the host's variables",
                ));
            }
            Some(Allowed::All) | None => {}
        }
        for header in &config.secret_header {
            if !self.secret_headers.contains(header) {
                return Err(refusal(
                    Key::SecretHeader,
                    "it can send the host's variables to a server",
                ));
            }
        }
        self.apply_to_network(config)?;
        if self.stays_offline && config.network()? == Network::Deny {
            config.offline = true;
        }
        self.apply_to_paths(config)?;
        self.apply_to_limits(config)
    }

    /// The hosts that the embedder's callback may be asked to approve.
    pub(crate) fn approvable_hosts(&self) -> Result<Network> {
        match &self.hosts {
            Allowed::All => Ok(Network::Any),
            Allowed::Only(hosts) if !hosts.is_empty() => Ok(Network::Hosts(hosts.clone())),
            Allowed::Only(_) => Err(refusal(
                Key::AllowNetOut,
                "there is a callback to approve hosts, and no host is allowed",
            )),
        }
    }

    fn apply_to_network(&self, config: &mut Config) -> Result<()> {
        let Allowed::Only(permitted) = &self.hosts else {
            return Ok(());
        };
        match config.network()? {
            Network::Deny => {}
            Network::Hosts(asked) => {
                let mut narrowed = Vec::new();
                for host in &asked {
                    narrowed.push(narrow_host(host, permitted)?);
                }
                config.allow_net_out = Some(Allowed::Only(narrowed));
            }
            _ => {
                return Err(refusal(
                    Key::AllowNetOut,
                    "the network would be unrestricted",
                ));
            }
        }
        Ok(())
    }

    fn apply_to_limits(&self, config: &mut Config) -> Result<()> {
        let most = &self.ceilings;
        cap(
            Key::Timeout,
            &mut config.timeout,
            most.time,
            Some(Limits::USUAL_TIME),
        )?;
        cap(
            Key::MaxMemory,
            &mut config.max_memory,
            most.memory,
            Some(Limits::USUAL_MEMORY),
        )?;
        cap(
            Key::MaxDisk,
            &mut config.max_disk,
            most.disk,
            Some(Limits::USUAL_DISK),
        )?;
        cap(
            Key::MaxProcesses,
            &mut config.max_processes,
            most.processes,
            Some(Limits::USUAL_PROCESSES),
        )?;
        cap(
            Key::MaxCommands,
            &mut config.max_commands,
            most.commands,
            None,
        )?;
        cap(
            Key::MaxOutput,
            &mut config.max_output,
            most.streamed_output,
            None,
        )?;
        cap(
            Key::MaxCapturedOutput,
            &mut config.max_captured_output,
            most.captured_output,
            Some(Limits::USUAL_CAPTURED_OUTPUT),
        )
    }
}

pub(super) fn refusal(key: Key, reason: impl Into<String>) -> Error {
    let reason = reason.into();
    Error::NotPermitted { key, reason }
}

fn check_names(key: Key, names: &[String], permitted: &Allowed<String>) -> Result<()> {
    match names.iter().find(|name| !permitted.contains(name)) {
        Some(name) => Err(refusal(key, format!("{name:?} is not an allowed name"))),
        None => Ok(()),
    }
}

fn narrow_host(asked: &HostPattern, permitted: &[HostPattern]) -> Result<HostPattern> {
    let candidates = permitted.iter().filter_map(|pattern| asked.within(pattern));
    // A host that is permitted by name keeps its private addresses.
    match candidates.min_by_key(HostPattern::is_public_only) {
        Some(narrowed) => Ok(narrowed),
        None => Err(refusal(
            Key::AllowNetOut,
            format!("{asked} is not within the allowed hosts"),
        )),
    }
}

/// Holds one limit under its ceiling. `usual` is the virtual backend's default.
fn cap<T: Quantity + Ord + Copy>(
    key: Key,
    asked: &mut Option<Limit<T>>,
    ceiling: Limit<T>,
    usual: Option<T>,
) -> Result<()> {
    let Some(most) = ceiling.or(usual) else {
        return Ok(());
    };
    match asked.unwrap_or_default() {
        Limit::Max(amount) if amount <= most => Ok(()),
        // The embedder left this limit to the backend, and so does the tenant.
        Limit::Default if ceiling == Limit::Default => Ok(()),
        // A Linux backend's default is no limit, so it cannot be left to that.
        Limit::Default => {
            let amount = usual.unwrap_or(most).min(most);
            *asked = Some(Limit::Max(amount));
            Ok(())
        }
        too_much => {
            let most = Limit::Max(most);
            Err(refusal(
                key,
                format!("`{too_much}` is above the ceiling of {most}"),
            ))
        }
    }
}
