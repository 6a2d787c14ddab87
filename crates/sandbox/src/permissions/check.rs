//! Holding a [`Config`] to what is permitted.

use std::path::{Component, Path, PathBuf};

use sandbox_core::{
    Access, Error, HostPattern, Key, Limit, Limits, Network, Quantity, Result, resolve_host_path,
};

use super::Permissions;
use crate::{Allowed, Backend, Config, Preset};

impl Permissions {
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
        check_names(Key::HostCommand, &config.host_command, &self.host_commands)?;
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
        self.apply_to_network(config)?;
        self.apply_to_paths(config)?;
        self.apply_to_limits(config)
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

    fn apply_to_paths(&self, config: &mut Config) -> Result<()> {
        if let Some(workspace) = &mut config.workspace {
            workspace.path =
                self.permit_mount(Key::Workspace, &workspace.path, workspace.access)?;
        }
        for mount in &mut config.mount {
            mount.host = self.permit_mount(Key::Mount, &mount.host, mount.access)?;
        }
        if let Some(session) = &mut config.session {
            *session = self.permit_session(session)?;
        }
        Ok(())
    }

    /// The path to mount in place of `host`. A refusal names the path as it was
    /// given, and is the same whether or not it exists.
    pub(crate) fn permit_mount(&self, key: Key, host: &Path, access: Access) -> Result<PathBuf> {
        let Allowed::Only(prefixes) = &self.mounts else {
            return Ok(host.to_owned());
        };
        let resolved = resolve_host_path(host);
        let mut problem = "is not under an allowed mount prefix";
        for (prefix, at_most) in prefixes {
            if !is_under(&resolved, prefix) {
                continue;
            }
            if rank(access) <= rank(*at_most) {
                return Ok(resolved);
            }
            problem = "may be mounted only with less access";
        }
        Err(refusal(key, format!("{} {problem}", host.display())))
    }

    fn permit_session(&self, folder: &Path) -> Result<PathBuf> {
        let Allowed::Only(prefixes) = &self.sessions else {
            return Ok(folder.to_owned());
        };
        let resolved = resolve_host_path(folder);
        if prefixes.iter().any(|prefix| is_under(&resolved, prefix)) {
            return Ok(resolved);
        }
        let reason = format!("{} is not under an allowed prefix", folder.display());
        Err(refusal(Key::Session, reason))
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

fn refusal(key: Key, reason: impl Into<String>) -> Error {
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

fn is_under(resolved: &Path, prefix: &Path) -> bool {
    // A `..` is left only after a name that does not exist yet. Creating that
    // name would let the path climb out.
    let climbs = resolved
        .components()
        .any(|part| part == Component::ParentDir);
    // Every path starts with an empty prefix, such as an unset variable gives.
    prefix.is_absolute() && !climbs && resolved.starts_with(prefix)
}

fn rank(access: Access) -> u8 {
    match access {
        Access::ReadOnly => 0,
        Access::Overlay => 1,
        _ => 2,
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
