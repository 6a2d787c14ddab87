//! A sandbox's private folders on the host, which last as long as it does.

use std::fs;
use std::path::PathBuf;

use sandbox_core::Result;
use sandbox_overlay::TemporaryFolder;

use crate::Context;

/// A folder that only its owner can enter. Dropping it removes it.
pub struct Scratch(TemporaryFolder);

impl Scratch {
    /// Creates it among the host's temporary files.
    pub fn new() -> Result<Self> {
        TemporaryFolder::new("sandbox-").map(Self)
    }

    /// The folder `name` within it, created if need be.
    pub fn folder(&self, name: &str) -> Result<PathBuf> {
        let path = self.0.path().join(name);
        fs::create_dir_all(&path).context(path.display())?;
        Ok(path)
    }

    /// An empty file, to show in place of a secret one.
    pub fn empty_file(&self) -> Result<PathBuf> {
        let path = self.0.path().join("empty");
        if !path.exists() {
            fs::File::create_new(&path).context(path.display())?;
        }
        Ok(path)
    }
}
