//! Protections that a mount cannot keep up alone.
//!
//! A mount goes away when the host replaces the file beneath it, as editors do on saving. And a path that is absent
//! cannot be mounted on without leaving something in the workspace.

use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::{fs, io};

use rustix::fs::{Mode, OFlags};
use sandbox_core::Result;

use crate::Context;

/// A host path that must stay the same file, or stay absent, during a call.
pub struct Watched {
    path: PathBuf,
    /// Holding the file keeps its inode number from being reused.
    original: Option<fs::File>,
    was_absent: bool,
}

impl Watched {
    pub(super) fn new(path: &Path) -> Self {
        let opened = rustix::fs::open(path, OFlags::PATH | OFlags::NOFOLLOW | OFlags::CLOEXEC, Mode::empty());
        let was_absent = matches!(opened, Err(rustix::io::Errno::NOENT));
        Self { path: path.to_owned(), original: opened.ok().map(fs::File::from), was_absent }
    }

    /// Fails once the protection is gone.
    pub(crate) fn check(&self) -> Result<()> {
        let Ok(now) = fs::symlink_metadata(&self.path) else { return Ok(()) };
        let is_original = |then: fs::Metadata| (then.dev(), then.ino()) == (now.dev(), now.ino());
        if self.was_absent {
            self.failure("git would obey this new file, so the command was stopped and the file removed")
        } else if self.original.as_ref().is_some_and(|original| !original.metadata().is_ok_and(is_original)) {
            self.failure("it was replaced, which lifts its protection, so the command was stopped; run it again")
        } else {
            Ok(())
        }
    }

    /// Removes what was created at a path that had to stay absent, and fails if there was anything.
    pub(crate) fn remove_if_planted(&self) -> Result<()> {
        let Some(planted) = fs::symlink_metadata(&self.path).ok().filter(|_| self.was_absent) else { return Ok(()) };
        let removed = if planted.is_dir() { fs::remove_dir_all(&self.path) } else { fs::remove_file(&self.path) };
        removed.context(format!("remove {} before you run git", self.path.display()))?;
        self.failure("git would obey this new file, so it was removed")
    }

    fn failure(&self, what_happened: &str) -> Result<()> {
        Err(io::Error::new(io::ErrorKind::PermissionDenied, what_happened)).context(self.path.display())
    }
}
