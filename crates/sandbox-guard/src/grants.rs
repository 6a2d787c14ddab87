//! The mounts that grants of single paths call for.

use std::path::{Path, PathBuf};

use sandbox_core::{Access, Error, Key, Result};

use crate::{Guards, home};

/// Where a backend shows the workspace, and where its own home is.
pub struct Places<'a> {
    /// The workspace's path, as commands see it.
    pub workspace: &'a Path,
    /// `$HOME`, as commands see it.
    pub home: &'a Path,
}

/// A mount that a backend adds to the policy's own.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ExtraMount {
    /// The canonical path on the host.
    pub host: PathBuf,
    /// Where commands see it.
    pub guest: PathBuf,
    /// Read-only or writable.
    pub access: Access,
}

impl Guards {
    /// What must be mounted so that each path that is granted by name shows. One
    /// that shows already needs nothing: its grant only lifts a guard.
    pub fn extra_mounts(&self, places: &Places<'_>) -> Result<Vec<ExtraMount>> {
        let paths = &self.policy().paths;
        let writable = paths
            .allow_write
            .iter()
            .map(|path| (path, Access::ReadWrite));
        let readable = paths.allow_read.iter().map(|path| (path, Access::ReadOnly));
        let mut grants: Vec<_> = writable.chain(readable).collect();
        // Outer ones first. The sort is stable, so of two for one path it is the wider.
        grants.sort_by_key(|(path, _)| *path);

        let mut mounts: Vec<ExtraMount> = Vec::new();
        for (host, access) in grants {
            let is_shown = |mount: &ExtraMount| {
                host.starts_with(&mount.host) && suffices(mount.access, access)
            };
            if mounts.iter().any(is_shown) {
                continue;
            }
            for guest in self.places_for(host, access, places)? {
                let host = host.clone();
                mounts.push(ExtraMount {
                    host,
                    guest,
                    access,
                });
            }
        }
        Ok(mounts)
    }

    fn places_for(&self, host: &Path, access: Access, places: &Places<'_>) -> Result<Vec<PathBuf>> {
        let policy = self.policy();
        if let Some(workspace) = &policy.workspace
            && let Ok(below) = host.strip_prefix(&workspace.path)
        {
            if suffices(workspace.access, access) {
                return Ok(Vec::new());
            }
            require_existing(host, access)?;
            return Ok(vec![join(places.workspace, below)]);
        }
        for mount in &policy.mounts {
            // A second, writable view of an overlay's folder would bypass it.
            let needs_no_view = mount.host == Path::new(&mount.guest)
                || mount.access == Access::Overlay
                || !host.exists();
            if host.starts_with(&mount.host) && suffices(mount.access, access) && needs_no_view {
                return Ok(Vec::new());
            }
        }
        require_existing(host, access)?;
        if cfg!(windows) {
            let message = "has no place of its own in the sandbox on Windows; mount it";
            return Err(Error::Unsupported(format!("{} {message}", host.display())));
        }

        let mut guests = vec![host.to_owned()];
        // A second view of the workspace would not have the workspace's access.
        let holds_workspace = policy
            .workspace
            .as_ref()
            .is_some_and(|workspace| workspace.path.starts_with(host));
        if let Some(home) = home::folder()
            && let Ok(below) = host.strip_prefix(&home)
            && host != home
            && home != places.home
            && !holds_workspace
        {
            guests.push(places.home.join(below));
        }
        Ok(guests)
    }
}

fn suffices(given: Access, wanted: Access) -> bool {
    wanted == Access::ReadOnly || given != Access::ReadOnly
}

/// Unlike `Path::join`, it adds no slash for an empty `below`.
fn join(base: &Path, below: &Path) -> PathBuf {
    base.components().chain(below.components()).collect()
}

fn require_existing(host: &Path, access: Access) -> Result<()> {
    let key = match access {
        Access::ReadOnly => Key::AllowRead,
        _ => Key::AllowWrite,
    };
    match host.metadata() {
        Ok(_) => Ok(()),
        Err(error) => Err(Error::InvalidPolicy(format!(
            "`{key}`: {}: {error}",
            host.display()
        ))),
    }
}
