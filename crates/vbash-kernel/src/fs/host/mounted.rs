//! An overlay while Linux's overlayfs has it mounted, as it does for host commands.
//!
//! Nothing else may then change the upper folder, so every operation goes through the mount. The
//! layers are only read, to learn which of them a name lies in.

use std::ffi::{OsStr, OsString};
use std::io;
use std::path::Path;
use std::sync::{Arc, OnceLock};

use cap_fs_ext::{DirExt, FollowSymlinks, OpenOptionsFollowExt, OpenOptionsSyncExt};
use cap_std::fs::{Dir, OpenOptions};

use super::overlay::MergedDir;
use super::usage::{ENTRY_BYTES, disk_bytes};
use super::{host, metadata};
use crate::Result;
use crate::budget::charge_disk;

/// A mount namespace in which each overlaid host folder is an overlayfs mount. The mounts last
/// as long as this does.
pub trait MountedRoot: Send + Sync {
    /// The namespace's `/`.
    fn root(&self) -> &std::fs::File;
}

/// A folder of a mounted overlay.
pub(super) struct MountedDir {
    pub(super) dir: Arc<Dir>,
    /// Where it is, unless it is the top.
    parent: Option<(Arc<MountedDir>, OsString)>,
    /// Most folders are only read, so this is opened when it is first needed.
    layers: OnceLock<Arc<MergedDir>>,
}

impl MountedDir {
    /// The top of the overlay on the canonical path `folder`, unless `mounted` lacks that overlay.
    pub(super) fn top(
        mounted: &dyn MountedRoot,
        folder: &Path,
        layers: Arc<MergedDir>,
    ) -> io::Result<Option<Self>> {
        let mut dir = Dir::from_std_file(mounted.root().try_clone()?);
        for name in folder.iter().skip(1) {
            dir = dir.open_dir_nofollow(name)?;
        }
        // The host's own folder would take the changes for real, and may lie on overlayfs too.
        let device = metadata::describe(&dir.dir_metadata()?).device;
        if !is_overlayfs(&dir) || device == layers.host_device()? {
            return Ok(None);
        }
        Ok(Some(Self {
            dir: Arc::new(dir),
            parent: None,
            layers: layers.into(),
        }))
    }

    pub(super) fn open_dir(self: &Arc<Self>, name: &OsStr) -> Result<Self> {
        Ok(Self {
            dir: Arc::new(host(self.dir.open_dir_nofollow(name))?),
            parent: Some((self.clone(), name.into())),
            layers: OnceLock::new(),
        })
    }

    /// `None` if the folder has been moved or removed since it was opened.
    fn layers(&self) -> Option<&Arc<MergedDir>> {
        if self.layers.get().is_none() {
            let (parent, name) = self.parent.as_ref()?;
            let opened = parent.layers()?.open_dir(name).ok()?;
            self.layers.get_or_init(|| Arc::new(opened));
        }
        self.layers.get()
    }

    /// Whether the overlay has its own copy of `name`.
    pub(super) fn is_upper(&self, name: &OsStr) -> bool {
        let found = self.layers().map(|layers| layers.find(name));
        matches!(found, Some(Ok(Some(found))) if found.is_upper)
    }

    /// Whether commands made `name`. That the host lacks it proves nothing, since overlayfs may
    /// still show a file that the host has removed.
    pub(super) fn is_only_in_overlay(&self, name: &OsStr) -> bool {
        let in_lower = self.layers().map(|layers| layers.in_lower(name));
        matches!(in_lower, Some(Ok(None))) && self.is_upper(name)
    }

    /// Counts the copy that overlayfs is about to make of `name`. That cannot be stopped halfway, so
    /// it is counted first.
    pub(super) fn prepare_change(&self, name: &OsStr, keeps_content: bool) -> Result<()> {
        let found = host(self.dir.symlink_metadata(name))?;
        if !found.is_file() || self.is_upper(name) {
            return Ok(());
        }
        if keeps_content {
            return charge_disk(disk_bytes(&metadata::describe(&found)));
        }
        charge_disk(ENTRY_BYTES)?;
        // Only truncating in the opening itself spares the copy of the content.
        let mut options = OpenOptions::new();
        options.write(true).truncate(true);
        options.follow(FollowSymlinks::No).nonblock(true);
        host(self.dir.open_with(name, &options))?;
        Ok(())
    }
}

#[cfg(target_os = "linux")]
fn is_overlayfs(dir: &Dir) -> bool {
    const OVERLAYFS: u64 = 0x794c_7630;
    rustix::fs::fstatfs(dir).is_ok_and(|filesystem| filesystem.f_type as u64 == OVERLAYFS)
}

#[cfg(not(target_os = "linux"))]
fn is_overlayfs(_dir: &Dir) -> bool {
    false
}
