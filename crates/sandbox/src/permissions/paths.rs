//! Holding a [`Config`]'s host paths to what is permitted.

use std::path::{Component, Path, PathBuf};

use sandbox_core::{Access, Key, Policy, Result, resolve_host_path};

use sandbox_guard::Guards;

use super::Permissions;
use super::check::refusal;
use crate::{Allowed, Config};

impl Permissions {
    /// Replaces each path by the resolved one that was checked.
    pub(super) fn apply_to_paths(&self, config: &mut Config) -> Result<()> {
        let guarded = config.policy()?;
        let permit = |key, host: &Path, access, is_own| -> Result<PathBuf> {
            if is_own {
                return Ok(resolve_host_path(host));
            }
            self.permit_mount(key, host, access, &guarded)
        };
        // The embedder's own stay as they were typed, so that a planted link in one is noticed.
        for path in config
            .allow_read
            .iter_mut()
            .filter(|path| !self.own_reads.contains(path))
        {
            *path = permit(Key::AllowRead, path, Access::ReadOnly, false)?;
        }
        for path in config
            .allow_write
            .iter_mut()
            .filter(|path| !self.own_writes.contains(path))
        {
            *path = permit(Key::AllowWrite, path, Access::ReadWrite, false)?;
        }
        if let Some(workspace) = &mut config.workspace {
            let is_own = self.own_workspace.as_ref() == Some(workspace);
            workspace.path = permit(Key::Workspace, &workspace.path, workspace.access, is_own)?;
        }
        for mount in &mut config.mount {
            let is_own = self.own_mounts.contains(mount);
            mount.host = permit(Key::Mount, &mount.host, mount.access, is_own)?;
        }
        if let Some(session) = &mut config.session {
            *session = self.permit_session(session)?;
        }
        // It stays as it was typed, so that a planted link in it is noticed.
        if let Some(file) = &config.audit {
            self.permit_audit(file)?;
        }
        Ok(())
    }

    /// Refuses grants within a provider, unless they are the embedder's own or guards may be lifted.
    pub(crate) fn permit_provided_grants(&self, grants: &sandbox_core::Paths) -> Result<()> {
        for (key, paths, own) in [
            (Key::AllowRead, &grants.allow_read, &self.own_reads),
            (Key::AllowWrite, &grants.allow_write, &self.own_writes),
        ] {
            let mut foreign = paths.iter().filter(|path| !own.contains(path));
            if let Some(path) = foreign.next().filter(|_| !self.lifts_guards) {
                let reason = format!("{} would lift a guard on a provider", path.display());
                return Err(refusal(key, reason));
            }
        }
        Ok(())
    }

    /// The path to mount in place of `host`. A refusal names the path as it was
    /// given, and is the same whether or not it exists.
    pub(crate) fn permit_mount(
        &self,
        key: Key,
        host: &Path,
        access: Access,
        policy: &Policy,
    ) -> Result<PathBuf> {
        let Allowed::Only(prefixes) = &self.mounts else {
            return Ok(host.to_owned());
        };
        let resolved = resolve_host_path(host);
        let covering = prefixes
            .iter()
            .filter(|(prefix, _)| is_under(&resolved, prefix));
        let problem = match covering.map(|&(_, at_most)| rank(at_most)).max() {
            None => "is not under an allowed mount prefix",
            Some(most) if rank(access) > most => "may be mounted only with less access",
            // A session's folder names host paths, and a later opening trusts it.
            Some(_) if access != Access::ReadOnly && self.overlaps_sessions(&resolved) => {
                "overlaps the folder for sessions, so it may be mounted only read-only"
            }
            Some(_) if !self.lifts_guards && lifts_guard(prefixes, &resolved, access, policy)? => {
                "is masked or protected within its project"
            }
            Some(_) => return Ok(resolved),
        };
        Err(refusal(key, format!("{} {problem}", host.display())))
    }

    /// Refuses `opened` if a path in it is not one that was checked. A backend
    /// resolves paths again, and another sandbox may have planted a link by then.
    pub(crate) fn confirm_mounts(&self, checked: &Policy, opened: &Policy) -> Result<()> {
        if self.mounts == Allowed::All {
            return Ok(());
        }
        let checked = host_paths(checked);
        let own = self.own_reads.iter().chain(&self.own_writes);
        let own: Vec<PathBuf> = own.map(|path| resolve_host_path(path)).collect();
        let is_confirmed = |found: &(&Path, Access)| {
            checked.contains(found) || own.iter().any(|path| path == found.0)
        };
        if host_paths(opened).iter().all(is_confirmed) {
            return Ok(());
        }
        let reason = "a path was replaced while it was being mounted";
        Err(refusal(Key::Mount, reason))
    }

    fn overlaps_sessions(&self, path: &Path) -> bool {
        let Allowed::Only(prefixes) = &self.sessions else {
            return true;
        };
        prefixes
            .iter()
            .any(|prefix| is_under(path, prefix) || prefix.starts_with(path))
    }

    fn permit_audit(&self, file: &Path) -> Result<()> {
        let Allowed::Only(prefixes) = &self.audit_files else {
            return Ok(());
        };
        let resolved = resolve_host_path(file);
        if prefixes.iter().any(|prefix| is_under(&resolved, prefix)) {
            return Ok(());
        }
        let reason = format!("{} is not under an allowed prefix", file.display());
        Err(refusal(Key::Audit, reason))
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
}

fn host_paths(policy: &Policy) -> Vec<(&Path, Access)> {
    let mut paths = policy.mounted_paths();
    paths.extend(
        policy
            .paths
            .allow_read
            .iter()
            .map(|path| (path.as_path(), Access::ReadOnly)),
    );
    paths.extend(
        policy
            .paths
            .allow_write
            .iter()
            .map(|path| (path.as_path(), Access::ReadWrite)),
    );
    paths
}

/// To name a guarded path lifts its guard, which only the embedder may do: by a
/// prefix that names it too.
fn lifts_guard(
    prefixes: &[(PathBuf, Access)],
    path: &Path,
    access: Access,
    policy: &Policy,
) -> Result<bool> {
    let mut guarding = Policy::new();
    guarding.paths.deny = policy.paths.deny.clone();
    guarding.paths.in_use = policy.paths.in_use.clone();
    guarding.env.pass = policy.env.pass.clone();
    // A glob counts from each of these.
    for (root, _) in policy.mounted_paths() {
        let root = resolve_host_path(root);
        if root != path {
            guarding = guarding.mount(root, "/", Access::ReadOnly);
        }
    }
    let guards = Guards::new(&guarding, None)?;
    let covering = prefixes
        .iter()
        .filter(|(prefix, at_most)| is_under(path, prefix) && rank(access) <= rank(*at_most));
    let mut areas = covering.map(|(prefix, _)| guards.area(prefix));
    Ok(areas.all(|area| area.is_lifted_by_naming(path, access)))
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

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_path_that_leads_elsewhere_after_its_check_is_refused() {
        let checked = Policy::new().workspace("/srv/mine", Access::ReadWrite);
        let swapped = Policy::new().workspace("/etc", Access::ReadWrite);
        let permissions = Permissions::new();
        assert!(permissions.confirm_mounts(&checked, &checked).is_ok());
        assert!(permissions.confirm_mounts(&checked, &swapped).is_err());
    }
}
