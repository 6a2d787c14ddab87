//! A private folder on the host, for commands to write in.

#[cfg(unix)]
mod tracked;

use std::fs::File;
use std::io;
use std::path::{Path, PathBuf};

use sandbox_core::{Error, Result};

use crate::side::remove_folder;

/// A folder among the host's temporary files that only its owner can enter. Dropping it removes it,
/// with the read-only folders that tempfile would leave behind. If its process is killed first, a
/// later one removes it.
pub struct TemporaryFolder {
    path: PathBuf,
    /// Tells other processes that it is in use. `None` if they would not remove it anyway.
    lock: Option<File>,
}

impl TemporaryFolder {
    /// Creates one whose name starts with `prefix`.
    pub fn new(prefix: &str) -> Result<Self> {
        Self::remove_abandoned();
        let parent = std::env::temp_dir();
        let failed = |error| {
            let action = format!("creating a private folder in {}", parent.display());
            Error::io(action, error)
        };
        let canonical = parent.canonicalize().map_err(failed)?;
        Self::new_in(&canonical, prefix).map_err(failed)
    }

    /// Creates one in memory, if this machine has a place there.
    #[cfg(target_os = "linux")]
    pub fn in_memory(prefix: &str) -> Result<Self> {
        let create = |parent: PathBuf| {
            tracked::sweep(&parent);
            Self::new_in(&parent, prefix)
        };
        let created = Path::new("/dev/shm").canonicalize().and_then(create);
        created.or_else(|_| Self::new(prefix))
    }

    /// Creates one in the canonical folder `parent` instead.
    pub fn new_in(parent: &Path, prefix: &str) -> io::Result<Self> {
        // This fails if somebody else has taken our place in `parent`, or if it has no locks.
        #[cfg(unix)]
        if let Ok((path, lock)) = tracked::create(parent, prefix) {
            let lock = Some(lock);
            return Ok(Self { path, lock });
        }
        let mut builder = tempfile::Builder::new();
        builder.prefix(prefix);
        #[cfg(unix)]
        builder.permissions(std::os::unix::fs::PermissionsExt::from_mode(0o700));
        let path = builder.tempdir_in(parent)?.keep();
        Ok(Self { path, lock: None })
    }

    /// Removes those that this user's killed processes have left. Only a process's first call
    /// looks, and it takes one system call to find that there are none.
    pub fn remove_abandoned() {
        #[cfg(unix)]
        {
            static SWEPT: std::sync::Once = std::sync::Once::new();
            SWEPT.call_once(|| tracked::sweep(&std::env::temp_dir()));
        }
    }

    /// Its canonical path.
    pub fn path(&self) -> &Path {
        &self.path
    }

    fn remove(&self) -> io::Result<()> {
        remove_folder(&self.path)?;
        if self.lock.is_some()
            && let Some(parent) = self.path.parent()
        {
            // This fails while other folders are in it.
            std::fs::remove_dir(parent)?;
        }
        Ok(())
    }
}

impl Drop for TemporaryFolder {
    fn drop(&mut self) {
        // There is nobody left to tell if this fails.
        let _ = self.remove();
    }
}
