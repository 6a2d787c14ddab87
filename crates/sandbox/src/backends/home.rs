//! A private home that no other sandbox shares.

use std::path::{Path, PathBuf};

use sandbox_core::{Error, Result};

/// A host folder that only its owner can enter. Dropping it removes it.
pub(crate) struct TemporaryHome(PathBuf);

impl TemporaryHome {
    pub(crate) fn new() -> Result<Self> {
        let mut builder = tempfile::Builder::new();
        builder.prefix("sandbox-home-");
        #[cfg(unix)]
        builder.permissions(std::os::unix::fs::PermissionsExt::from_mode(0o700));

        let failed = |error| Error::io("creating a private home", error);
        let parent = std::env::temp_dir().canonicalize().map_err(failed)?;
        let folder = builder.tempdir_in(parent).map_err(failed)?;
        Ok(Self(folder.keep()))
    }

    pub(crate) fn path(&self) -> &Path {
        &self.0
    }
}

impl Drop for TemporaryHome {
    fn drop(&mut self) {
        // Go's cache has read-only folders, which tempfile could not remove.
        // There is nobody left to tell if this fails.
        let _ = sandbox_overlay::remove_private_folder(self.path());
    }
}
