//! What a virtual sandbox shares with real programs: the overlays' mount, and `/tmp`.

use std::path::Path;
use std::sync::Arc;

use sandbox_core::Result;
use sandbox_guard::Guards;
use sandbox_overlay::Store;
use vbash::host::{Host, HostCommands, MountedRoot};

use super::host_tmp::TmpFolder;

pub(super) struct HostSide {
    pub(super) commands: Option<Arc<dyn HostCommands>>,
    pub(super) tmp: Option<Arc<TmpFolder>>,
}

impl Host for HostSide {
    fn mount_overlays(
        &self,
        store: &Store,
        guards: &Guards,
    ) -> Result<Option<Arc<dyn MountedRoot>>> {
        match self.commands {
            Some(_) => overlayfs::mount(store, guards),
            None => overlayfs::find(store),
        }
    }

    fn tmp_folder(&self) -> Option<&Path> {
        self.tmp.as_ref().map(|tmp| tmp.path.as_path())
    }

    fn commands(&self) -> Option<Arc<dyn HostCommands>> {
        self.commands.clone()
    }
}

#[cfg(all(any(feature = "bwrap", feature = "landlock"), target_os = "linux"))]
mod overlayfs {
    use sandbox_core::Access;
    use sandbox_process::MountedOverlays;

    use super::*;

    struct Mounted(MountedOverlays);

    impl MountedRoot for Mounted {
        fn root(&self) -> &std::fs::File {
            self.0.root()
        }
    }

    pub(super) fn mount(store: &Store, guards: &Guards) -> Result<Option<Arc<dyn MountedRoot>>> {
        let mut layers: Vec<sandbox_overlay::Layer> = Vec::new();
        for (host, access) in guards.policy().mounted_paths() {
            if access == Access::Overlay && layers.iter().all(|layer| layer.host() != host) {
                layers.push(store.layer(host)?);
            }
        }
        let mounted = MountedOverlays::mount(store, &layers, guards)?;
        Ok(Some(Arc::new(Mounted(mounted))))
    }

    /// The mount of another sandbox's jobs, under which the upper folders must not be changed.
    pub(super) fn find(store: &Store) -> Result<Option<Arc<dyn MountedRoot>>> {
        let Some(mounted) = MountedOverlays::find(store)? else {
            return Ok(None);
        };
        mounted.refresh()?;
        Ok(Some(Arc::new(Mounted(mounted))))
    }
}

#[cfg(not(all(any(feature = "bwrap", feature = "landlock"), target_os = "linux")))]
mod overlayfs {
    use super::*;

    pub(super) fn mount(store: &Store, _: &Guards) -> Result<Option<Arc<dyn MountedRoot>>> {
        find(store)
    }

    pub(super) fn find(_: &Store) -> Result<Option<Arc<dyn MountedRoot>>> {
        Ok(None)
    }
}
