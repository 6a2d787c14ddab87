//! Which host paths appear where.

use std::sync::Arc;

use sandbox_core::Provider;
use sandbox_guard::Area;

use super::host::{HostName, MountedRoot, Source};
use super::path::{is_within, split_last};
use super::provided::{ProvidedMount, ProvidedName, Warn};
use super::resolve::Follow;
use super::{DirEntry, Kind, Vfs};
use crate::{Errno, Process, Result};

/// The device number of the first provider. It is beyond those of the host.
const FIRST_PROVIDED_DEVICE: u64 = 1 << 52;

#[derive(Clone)]
pub(super) struct Mount {
    /// Canonical, and never the root.
    guest: Vec<u8>,
    root: HostName,
    pub(super) is_dir: bool,
}

/// The mounts, at most one for each guest path. A mount point needs no entry in its directory: the
/// resolver and the listing ask this table first.
#[derive(Clone, Default)]
pub(crate) struct Mounts {
    host: Vec<Arc<Mount>>,
    /// Each provider's top, after its canonical guest path.
    provided: Vec<Arc<(Vec<u8>, ProvidedName)>>,
}

impl Mounts {
    pub(super) fn at(&self, path: &[u8]) -> Option<&Mount> {
        let mount = self.host.iter().find(|mount| mount.guest == path)?;
        Some(mount)
    }

    pub(super) fn provided_at(&self, path: &[u8]) -> Option<ProvidedName> {
        let mount = self.provided.iter().find(|mount| mount.0 == path)?;
        Some(mount.1.clone())
    }

    /// Each mount point, and whether it is a directory.
    pub(super) fn points(&self) -> impl Iterator<Item = (&[u8], bool)> {
        let host = self
            .host
            .iter()
            .map(|mount| (&mount.guest[..], mount.is_dir));
        host.chain(self.provided.iter().map(|mount| (&mount.0[..], true)))
    }

    pub(super) fn has_providers(&self) -> bool {
        !self.provided.is_empty()
    }

    pub(super) fn has_point(&self, path: &[u8]) -> bool {
        self.points().any(|(guest, _)| guest == path)
    }

    /// Whether `path` is a mount point or has one below it.
    pub(super) fn any_at_or_below(&self, path: &[u8]) -> bool {
        self.points().any(|(guest, _)| is_within(guest, path))
    }

    /// The mount points that are directly in `dir`.
    pub(super) fn entries_of(&self, dir: &[u8]) -> Vec<DirEntry> {
        let mut entries = Vec::new();
        for (guest, is_dir) in self.points() {
            let (parent, name) = split_last(guest);
            if parent == dir {
                let kind = if is_dir { Kind::Directory } else { Kind::File };
                let name = name.to_vec();
                entries.push(DirEntry { name, kind });
            }
        }
        entries
    }

    /// The innermost mount point at or above `path`.
    pub(super) fn containing(&self, path: &[u8]) -> Option<&[u8]> {
        let mount_points = self.points().map(|(guest, _)| guest);
        let above = mount_points.filter(|guest| is_within(path, guest));
        above.max_by_key(|guest| guest.len())
    }

    /// Whether the sandbox shares a folder of its own with host commands.
    #[cfg(target_os = "linux")]
    pub(super) fn has_private(&self) -> bool {
        self.host.iter().any(|mount| !mount.root.dir.is_guarded())
    }

    fn unused_id(&self) -> u64 {
        let highest = self.host.iter().map(|mount| mount.root.dir.mount).max();
        highest.map_or(0, |id| id + 1)
    }
}

/// The overlays that are reached through Linux's mount of them. Only a running kernel has this, so
/// an idle sandbox holds no mount.
pub(super) struct MountedOverlays {
    roots: Vec<HostName>,
    _holder: Arc<dyn MountedRoot>,
}

impl Vfs {
    pub(super) fn root_of(&self, mount: &Mount) -> HostName {
        let mounted = self.mounted_overlays.borrow();
        let mut roots = mounted.iter().flat_map(|mounted| &mounted.roots);
        let found = roots.find(|root| root.dir.mount == mount.root.dir.mount);
        found.unwrap_or(&mount.root).clone()
    }
}

impl Process {
    /// Works on every overlay through `mounted` from now on, and keeps that while the kernel runs.
    /// It is for the embedder: no command may call it.
    pub fn use_mounted_overlays(&self, mounted: Arc<dyn MountedRoot>) -> Result<()> {
        let vfs = &self.kernel.vfs;
        let mut roots = Vec::new();
        for mount in &vfs.mounts.borrow().host {
            roots.extend(mount.root.through(&*mounted)?);
        }
        vfs.mounted_overlays.replace(Some(MountedOverlays {
            roots,
            _holder: mounted,
        }));
        vfs.host_handles.clear_cache();
        Ok(())
    }

    /// Shows a host file or directory at `guest`, under the guards of `area`, and creates the
    /// parents. It is for the embedder: no command may call it.
    pub fn mount(&self, source: Source<'_>, area: Area, guest: &[u8]) -> Result<()> {
        let guest = self.prepare_mount_point(guest)?;
        let mut mounts = self.kernel.vfs.mounts.borrow_mut();
        let id = mounts.unused_id();
        let (root, is_dir) = HostName::mount(source, area, id).map_err(Errno::from_host)?;
        mounts.host.push(Arc::new(Mount {
            guest,
            root,
            is_dir,
        }));
        self.kernel.vfs.host_handles.clear_cache();
        Ok(())
    }

    /// Shows the files of `provider` at `guest`, under the guards of `area`, and creates the
    /// parents. It is for the embedder: no command may call it.
    pub fn mount_provider(
        &self,
        provider: Arc<dyn Provider>,
        is_writable: bool,
        area: Area,
        guest: &str,
        warn: Warn,
    ) -> Result<()> {
        let point = self.prepare_mount_point(guest.as_bytes())?;
        let mut mounts = self.kernel.vfs.mounts.borrow_mut();
        let device = FIRST_PROVIDED_DEVICE + mounts.provided.len() as u64;
        let top = ProvidedMount::open(provider, guest, is_writable, area, warn, device);
        mounts.provided.push(Arc::new((point, top)));
        Ok(())
    }

    /// Gives the canonical path.
    fn prepare_mount_point(&self, guest: &[u8]) -> Result<Vec<u8>> {
        let (parent, _) = split_last(guest);
        self.give_up_proc_for(parent)?;
        self.create_dir_all(parent, 0o777)?;
        let resolved = self.resolve(guest, Follow::Always)?;
        if resolved.is_mount_point || resolved.is_root() {
            return Err(Errno::Busy.into());
        }
        Ok(resolved.path)
    }

    /// Removes the mount at `guest`. It is for the embedder: no command may call it.
    pub fn unmount(&self, guest: &[u8]) -> Result<()> {
        let resolved = self.resolve(guest, Follow::Always)?;
        if resolved.provided()?.is_some() {
            return Err(crate::Error::new("a provider cannot be unmounted"));
        }
        if !resolved.is_mount_point {
            return Err(Errno::Invalid.into());
        }
        let mut mounts = self.kernel.vfs.mounts.borrow_mut();
        // The next mount may get this one's id.
        if let Some(mounted) = &mut *self.kernel.vfs.mounted_overlays.borrow_mut() {
            let id = mounts.at(&resolved.path).map(|mount| mount.root.dir.mount);
            mounted.roots.retain(|root| Some(root.dir.mount) != id);
        }
        mounts.host.retain(|mount| mount.guest != resolved.path);
        self.kernel.vfs.host_handles.clear_cache();
        self.forget_mounted_pipes(&resolved.path)
    }

    /// The guest paths of the mounts.
    pub fn mount_points(&self) -> Vec<Vec<u8>> {
        let mounts = self.kernel.vfs.mounts.borrow();
        mounts.points().map(|(guest, _)| guest.to_vec()).collect()
    }
}
