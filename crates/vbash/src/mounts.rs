//! Mounting host paths, where the embedder permits them.

#![allow(clippy::disallowed_methods, reason = "mounts are named by host paths")]

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use bstr::ByteSlice;
use sandbox_core::{Access, Error, Mount, Result};
use sandbox_guard::{Guards, Places};
use sandbox_overlay::Store;
use vbash_kernel::Source;
use vbash_toolkit::framework::path::components;

use crate::Vbash;
use crate::host::TMP;

/// Where a mount must lie.
#[derive(Clone)]
pub(crate) enum MountRules {
    Anywhere,
    /// Under one of these canonical paths.
    Under(Vec<PathBuf>),
}

impl MountRules {
    pub(crate) fn new(prefixes: Option<&[PathBuf]>) -> Result<Self> {
        let Some(prefixes) = prefixes else {
            return Ok(Self::Anywhere);
        };
        let resolve = |prefix: &PathBuf| {
            prefix.canonicalize().map_err(|error| {
                Error::InvalidPolicy(format!("mount prefix {}: {error}", prefix.display()))
            })
        };
        let prefixes = prefixes.iter().map(resolve).collect::<Result<_>>()?;
        Ok(Self::Under(prefixes))
    }

    fn check(&self, canonical: &Path) -> Result<()> {
        let Self::Under(prefixes) = self else {
            return Ok(());
        };
        if prefixes.iter().any(|prefix| canonical.starts_with(prefix)) {
            return Ok(());
        }
        let path = canonical.display();
        Err(Error::InvalidPolicy(format!(
            "{path} is not under an allowed mount prefix; allow one with `allow_mounts_under`"
        )))
    }
}

/// Where a workspace appears: at its own path, where the guest can spell that.
pub(crate) fn workspace_guest_path(host: &Path) -> &[u8] {
    if cfg!(windows) {
        b"/workspace"
    } else {
        host.as_os_str().as_encoded_bytes()
    }
}

impl Vbash {
    /// Shows a host file or folder at the absolute path `guest`, from now on. It must resolve under a prefix
    /// given to [`Builder::allow_mounts_under`](crate::Builder::allow_mounts_under).
    pub fn mount(&mut self, host: impl Into<PathBuf>, guest: &str, access: Access) -> Result<()> {
        let mount = Mount::new(host, guest, access).resolve()?;
        self.mount_resolved(&mount.host, mount.guest.as_bytes(), access)?;
        Arc::make_mut(&mut self.setup).policy.mounts.push(mount);
        Ok(())
    }

    /// Removes the mount at `guest`. What it covered is visible again.
    pub fn unmount(&mut self, guest: &str) -> Result<()> {
        let path = guest.as_bytes().to_vec();
        self.with_process(guest.as_bytes(), move |process| process.unmount(&path))?;
        let is_gone = |other: &[u8]| components(other).eq(components(guest.as_bytes()));
        let before = self.setup.clone();
        let policy = &mut Arc::make_mut(&mut self.setup).policy;
        policy
            .mounts
            .retain(|mount| !is_gone(mount.guest.as_bytes()));
        policy
            .workspace
            .take_if(|workspace| is_gone(workspace_guest_path(&workspace.path)));
        for mounted @ (host, _) in before.policy.mounted_paths() {
            if let Some(store) = &self.overlays
                && !policy.mounted_paths().contains(&mounted)
            {
                store.release(host);
            }
        }
        Ok(())
    }

    /// Mounts all that the policy shows.
    pub(crate) fn apply_mounts(&mut self) -> Result<()> {
        let setup = self.setup.clone();
        let policy = &setup.policy;
        let tmp = setup.host.as_ref().and_then(|host| host.tmp_folder());
        let paths = &policy.paths;
        let names_paths = paths.grants_any() || !paths.deny.is_empty() || !paths.in_use.is_empty();
        if policy.mounted_paths().is_empty() && !names_paths && tmp.is_none() {
            return Ok(());
        }
        // By guest path, so that outer ones come first.
        let mut mounts = BTreeMap::new();
        let mut workspace_guest: &[u8] = b"/";
        if let Some(workspace) = &policy.workspace {
            workspace_guest = workspace_guest_path(&workspace.path);
            mounts.insert(workspace_guest, (&workspace.path, workspace.access));
        }
        let extra_mounts = self.guards()?.extra_mounts(&Places {
            workspace: &workspace_guest.to_path_lossy(),
            home: self.machine.identity().home().as_ref(),
        })?;
        for mount in &policy.mounts {
            let is_taken = mounts
                .insert(mount.guest.as_bytes(), (&mount.host, mount.access))
                .is_some();
            if is_taken {
                let message = format!(
                    "the workspace and a mount share the guest path {}",
                    mount.guest
                );
                return Err(Error::InvalidPolicy(message));
            }
        }
        for mount in &extra_mounts {
            mounts.insert(
                mount.guest.as_os_str().as_encoded_bytes(),
                (&mount.host, mount.access),
            );
        }
        // The first overlay's changes are named without their folder.
        if let Some(workspace) = &policy.workspace
            && workspace.access == Access::Overlay
        {
            self.check_mount(&workspace.path)?;
            self.overlays()?.layer(&workspace.path)?;
        }
        if let Some(folder) = tmp
            && !mounts.contains_key(TMP)
        {
            let guards = self.guards()?;
            let others: Vec<&[u8]> = mounts.keys().copied().collect();
            self.mount_tmp(folder, &guards, &others)?;
        }
        for (guest, (host, access)) in mounts {
            self.mount_resolved(host, guest, access)?;
        }
        self.mount_linked_repository(policy)
    }

    /// Shows the repository of a workspace that is a linked worktree or a submodule, as the Linux
    /// backends do. The policy does not name it, so it takes a sandbox that is the user's own.
    fn mount_linked_repository(&mut self, policy: &sandbox_core::Policy) -> Result<()> {
        if cfg!(windows) || !policy.uses_git_settings() {
            return Ok(());
        }
        let Some(repository) = sandbox_guard::git::linked_repository(policy) else {
            return Ok(());
        };
        let host = &repository.common;
        if self.guards()?.is_granted(host) || self.check_mount(host).is_err() {
            return Ok(());
        }
        let workspace = policy.workspace.as_ref();
        let can_write = workspace.is_some_and(|workspace| workspace.access != Access::ReadOnly);
        let access = if can_write && policy.allows_git_write() {
            Access::ReadWrite
        } else {
            Access::ReadOnly
        };
        self.mount_resolved(host, host.as_os_str().as_encoded_bytes(), access)
    }

    fn guards(&mut self) -> Result<Guards> {
        let guards = match self.guards.take() {
            Some(guards) => guards,
            None => Guards::new(&self.setup.policy, self.setup.changes_dir.as_deref())?,
        };
        Ok(self.guards.insert(guards).clone())
    }

    fn check_mount(&mut self, host: &Path) -> Result<()> {
        self.setup.mount_rules.check(host)?;
        self.guards()?.check_grant(host)
    }

    fn mount_resolved(&mut self, host: &Path, guest: &[u8], access: Access) -> Result<()> {
        self.check_mount(host)?;
        for provided in &self.setup.policy.provided {
            provided.require_apart_from(&guest.to_path_lossy())?;
        }
        let guards = self.guards()?;
        let mut layer = None;
        if access == Access::Overlay {
            let layer = layer.insert(self.overlays()?.layer(host)?);
            self.overlays()?.note_guards(layer, &guards)?;
            self.overlays()?.hold(layer)?;
        }
        let area = guards.area(host);
        let path = guest.to_vec();
        self.edit_machine(move |machine| machine.open_way_to(&path))?;
        let host = host.to_owned();
        let path = guest.to_vec();
        self.with_process(guest, move |process| {
            let source = match (&layer, access) {
                (Some(layer), _) => Source::Overlay(layer),
                (None, Access::ReadWrite) => Source::Writable(&host),
                (None, _) => Source::ReadOnly(&host),
            };
            process.mount(source, area, &path)
        })
    }

    fn overlays(&mut self) -> Result<&Store> {
        let store = match self.overlays.take() {
            Some(store) => store,
            None => Arc::new(Store::new(self.setup.changes_dir.as_deref())?),
        };
        Ok(self.overlays.insert(store))
    }

    /// Does something that may change files, so that overlays note what the host had before.
    pub(crate) fn tracking_changes<T>(
        &mut self,
        action: impl FnOnce(&mut Self) -> Result<T>,
    ) -> Result<T> {
        match self.overlays.clone() {
            Some(store) => store.during_logged(|| action(self)),
            None => action(self),
        }
    }
}
