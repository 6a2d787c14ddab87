//! Which host paths appear where.

use std::sync::Arc;

use super::host::{HostName, Source};
use super::resolve::{Follow, is_within, split_last};
use super::{DirEntry, Kind};
use crate::{Errno, Process, Result};

#[derive(Clone)]
struct Mount {
    /// Canonical.
    guest: Vec<u8>,
    root: HostName,
    is_dir: bool,
}

/// A mount point needs no entry in its directory: the resolver and the listing ask this table first.
#[derive(Clone, Default)]
pub(crate) struct Mounts(Vec<Arc<Mount>>);

impl Mounts {
    pub(super) fn at(&self, path: &[u8]) -> Option<(HostName, bool)> {
        self.0
            .iter()
            .find(|mount| mount.guest == path)
            .map(|mount| (mount.root.clone(), mount.is_dir))
    }

    /// Whether `path` is a mount point or has one below it.
    pub(super) fn depend_on(&self, path: &[u8]) -> bool {
        self.0.iter().any(|mount| is_within(&mount.guest, path))
    }

    /// The mount points that are directly in `dir`.
    pub(super) fn entries_of(&self, dir: &[u8]) -> Vec<DirEntry> {
        let entry = |mount: &Arc<Mount>| {
            let (parent, name) = split_last(&mount.guest);
            let kind = if mount.is_dir {
                Kind::Directory
            } else {
                Kind::File
            };
            (parent == dir).then(|| DirEntry {
                name: name.to_vec(),
                kind,
            })
        };
        self.0.iter().filter_map(entry).collect()
    }

    /// The innermost mount point at or above `path`.
    pub(super) fn containing(&self, path: &[u8]) -> Option<&[u8]> {
        self.0
            .iter()
            .map(|mount| &mount.guest[..])
            .filter(|guest| is_within(path, guest))
            .max_by_key(|guest| guest.len())
    }
}

impl Process {
    /// Shows a host file or directory at `guest`, creating the parents. It is for the embedder: no
    /// command may call it.
    pub fn mount(&self, source: Source<'_>, guest: &[u8]) -> Result<()> {
        self.create_dir_all(split_last(guest).0, 0o777)?;
        let place = self.resolve(guest, Follow::Always)?;
        if place.is_mount_point || place.path.is_empty() {
            return Err(Errno::Busy.into());
        }
        let mut mounts = self.kernel.vfs.mounts.borrow_mut();
        let id = mounts
            .0
            .iter()
            .map(|mount| mount.root.dir.mount + 1)
            .max()
            .unwrap_or(0);
        let (root, is_dir) = HostName::mount(source, id).map_err(Errno::from_host)?;
        mounts.0.push(Arc::new(Mount {
            guest: place.path,
            root,
            is_dir,
        }));
        self.kernel.vfs.host_handles.forget();
        Ok(())
    }

    /// Removes the mount at `guest`. It is for the embedder: no command may call it.
    pub fn unmount(&self, guest: &[u8]) -> Result<()> {
        let place = self.resolve(guest, Follow::Always)?;
        if !place.is_mount_point {
            return Err(Errno::Invalid.into());
        }
        self.kernel
            .vfs
            .mounts
            .borrow_mut()
            .0
            .retain(|mount| mount.guest != place.path);
        self.kernel.vfs.host_handles.forget();
        Ok(())
    }

    /// The guest paths of the host mounts.
    pub fn mount_points(&self) -> Vec<Vec<u8>> {
        self.kernel
            .vfs
            .mounts
            .borrow()
            .0
            .iter()
            .map(|mount| mount.guest.clone())
            .collect()
    }
}
