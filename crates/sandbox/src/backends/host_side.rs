//! What a virtual sandbox shares with real programs: the overlays' mount, and `/tmp`.

use std::fs;
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use sandbox_core::{Error, Result, expand_home};
use sandbox_guard::Guards;
use sandbox_overlay::{Store, TemporaryFolder};
use vbash::host::{Host, HostCommands, MountedRoot};

use super::Plan;

/// Its name in a session's folder.
const TMP: &str = "tmp";

pub(super) struct HostSide {
    pub(super) commands: Option<Arc<dyn HostCommands>>,
    pub(super) tmp: Option<Arc<TmpFolder>>,
}

/// The host folder that is `/tmp`.
pub(super) struct TmpFolder {
    pub(super) path: PathBuf,
    /// `None` in a session.
    _temporary: Option<TemporaryFolder>,
}

impl TmpFolder {
    /// That of the plan's session, if host commands have ever made it one.
    pub(super) fn existing(plan: &Plan) -> Result<Option<Self>> {
        match &plan.config.session {
            Some(session) if expand_home(session).join(TMP).is_dir() => Self::new(plan).map(Some),
            _ => Ok(None),
        }
    }

    pub(super) fn new(plan: &Plan) -> Result<Self> {
        let mut temporary = None;
        let parent = match &plan.config.session {
            Some(session) => expand_home(session),
            None => temporary
                .insert(TemporaryFolder::new("sandbox-shared-")?)
                .path()
                .into(),
        };
        let failure = |error| Error::io(parent.join(TMP).display().to_string(), error);
        let path = parent.canonicalize().map_err(failure)?.join(TMP);
        prepare(&path).map_err(failure)?;
        Ok(Self {
            path,
            _temporary: temporary,
        })
    }
}

fn prepare(folder: &Path) -> io::Result<()> {
    match fs::create_dir(folder) {
        Err(error) if error.kind() == ErrorKind::AlreadyExists => {}
        created => created?,
    }
    // A link would show commands whatever it leads to, with no guard.
    if !folder.symlink_metadata()?.is_dir() {
        return Err(ErrorKind::NotADirectory.into());
    }
    // An earlier command may have closed it, or opened it to other users.
    #[cfg(unix)]
    fs::set_permissions(folder, std::os::unix::fs::PermissionsExt::from_mode(0o700))?;
    Ok(())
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
        fn root(&self) -> &fs::File {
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
