//! A sandbox's private folders on the host, which last as long as it does.

use std::fs::{self, Permissions};
use std::os::unix::fs::PermissionsExt;
use std::path::PathBuf;

use sandbox_core::Result;

use crate::Context;

/// A folder that only its owner can enter. Dropping it removes it.
pub struct Scratch(PathBuf);

impl Scratch {
    /// Creates it among the host's temporary files.
    pub fn new() -> Result<Self> {
        let parent = std::env::temp_dir();
        let context = format!("creating a private folder in {}", parent.display());
        let mut builder = tempfile::Builder::new();
        builder
            .prefix("sandbox-")
            .permissions(Permissions::from_mode(0o700));
        Ok(Self(
            builder
                .tempdir_in(parent.canonicalize().context(&context)?)
                .context(&context)?
                .keep(),
        ))
    }

    /// The folder `name` within it, created if need be.
    pub fn folder(&self, name: &str) -> Result<PathBuf> {
        let path = self.0.join(name);
        fs::create_dir_all(&path).context(path.display())?;
        Ok(path)
    }

    /// An empty file, to show in place of a secret one.
    pub fn empty_file(&self) -> Result<PathBuf> {
        let path = self.0.join("empty");
        if !path.exists() {
            fs::File::create_new(&path).context(path.display())?;
        }
        Ok(path)
    }
}

impl Drop for Scratch {
    fn drop(&mut self) {
        // There is nobody left to tell if this fails.
        sandbox_overlay::remove_private_folder(&self.0).ok();
    }
}
