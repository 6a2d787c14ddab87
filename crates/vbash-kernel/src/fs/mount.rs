//! Which host paths appear where.

use std::sync::Arc;

use sandbox_guard::Area;

use super::host::{HostName, MountedRoot, Source};
use super::path::{is_within, split_last};
use super::resolve::Follow;
use super::{DirEntry, Kind, Vfs};
use crate::{Errno, Process, Result};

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
pub(crate) struct Mounts(Vec<Arc<Mount>>);

impl Mounts {
    pub(super) fn at(&self, path: &[u8]) -> Option<&Mount> {
        let mount = self.0.iter().find(|mount| mount.guest == path)?;
        Some(mount)
    }

    /// Whether `path` is a mount point or has one below it.
    pub(super) fn any_at_or_below(&self, path: &[u8]) -> bool {
        self.0.iter().any(|mount| is_within(&mount.guest, path))
    }

    /// The mount points that are directly in `dir`.
    pub(super) fn entries_of(&self, dir: &[u8]) -> Vec<DirEntry> {
        let mut entries = Vec::new();
        for mount in &self.0 {
            let (parent, name) = split_last(&mount.guest);
            if parent == dir {
                let kind = if mount.is_dir {
                    Kind::Directory
                } else {
                    Kind::File
                };
                let name = name.to_vec();
                entries.push(DirEntry { name, kind });
            }
        }
        entries
    }

    /// The innermost mount point at or above `path`.
    pub(super) fn containing(&self, path: &[u8]) -> Option<&[u8]> {
        let mount_points = self.0.iter().map(|mount| &mount.guest[..]);
        let above = mount_points.filter(|guest| is_within(path, guest));
        above.max_by_key(|guest| guest.len())
    }

    /// Whether the sandbox shares a folder of its own with host commands.
    #[cfg(target_os = "linux")]
    pub(super) fn has_private(&self) -> bool {
        self.0.iter().any(|mount| !mount.root.dir.is_guarded())
    }

    fn unused_id(&self) -> u64 {
        let highest = self.0.iter().map(|mount| mount.root.dir.mount).max();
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
        for mount in &vfs.mounts.borrow().0 {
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
        let (parent, _) = split_last(guest);
        self.create_dir_all(parent, 0o777)?;
        let resolved = self.resolve(guest, Follow::Always)?;
        if resolved.is_mount_point || resolved.is_root() {
            return Err(Errno::Busy.into());
        }
        let mut mounts = self.kernel.vfs.mounts.borrow_mut();
        let id = mounts.unused_id();
        let (root, is_dir) = HostName::mount(source, area, id).map_err(Errno::from_host)?;
        mounts.0.push(Arc::new(Mount {
            guest: resolved.path,
            root,
            is_dir,
        }));
        self.kernel.vfs.host_handles.clear_cache();
        Ok(())
    }

    /// Removes the mount at `guest`. It is for the embedder: no command may call it.
    pub fn unmount(&self, guest: &[u8]) -> Result<()> {
        let resolved = self.resolve(guest, Follow::Always)?;
        if !resolved.is_mount_point {
            return Err(Errno::Invalid.into());
        }
        let mut mounts = self.kernel.vfs.mounts.borrow_mut();
        // The next mount may get this one's id.
        if let Some(mounted) = &mut *self.kernel.vfs.mounted_overlays.borrow_mut() {
            let id = mounts.at(&resolved.path).map(|mount| mount.root.dir.mount);
            mounted.roots.retain(|root| Some(root.dir.mount) != id);
        }
        mounts.0.retain(|mount| mount.guest != resolved.path);
        self.kernel.vfs.host_handles.clear_cache();
        self.forget_mounted_pipes(&resolved.path)
    }

    /// The guest paths of the host mounts.
    pub fn mount_points(&self) -> Vec<Vec<u8>> {
        let mounts = self.kernel.vfs.mounts.borrow();
        mounts.0.iter().map(|mount| mount.guest.clone()).collect()
    }
}
