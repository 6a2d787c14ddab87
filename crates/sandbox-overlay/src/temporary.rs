//! A private folder on the host, for commands to write in.

use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};

use sandbox_core::{Error, Result};

use crate::side::{Side, remove_tree};

/// A folder among the host's temporary files that only its owner can enter. Dropping it removes it,
/// with the read-only folders that tempfile would leave behind.
pub struct TemporaryFolder(PathBuf);

impl TemporaryFolder {
    /// Creates one whose name starts with `prefix`.
    pub fn new(prefix: &str) -> Result<Self> {
        let mut builder = tempfile::Builder::new();
        builder.prefix(prefix);
        #[cfg(unix)]
        builder.permissions(std::os::unix::fs::PermissionsExt::from_mode(0o700));

        let parent = std::env::temp_dir();
        let failed = |error| {
            let action = format!("creating a private folder in {}", parent.display());
            Error::io(action, error)
        };
        let canonical = parent.canonicalize().map_err(failed)?;
        let folder = builder.tempdir_in(canonical).map_err(failed)?;
        Ok(Self(folder.keep()))
    }

    /// Its canonical path.
    pub fn path(&self) -> &Path {
        &self.0
    }

    fn remove(&self) -> io::Result<()> {
        let parent = self.0.parent().ok_or(ErrorKind::InvalidInput)?;
        let name = self.0.file_name().ok_or(ErrorKind::InvalidInput)?;
        remove_tree(&Side::open(parent)?.0, name)
    }
}

impl Drop for TemporaryFolder {
    fn drop(&mut self) {
        // There is nobody left to tell if this fails.
        let _ = self.remove();
    }
}
