//! Protections that a mount cannot keep up alone.
//!
//! A mount goes away when the host replaces the file beneath it, as editors do on saving. And neither a link nor
//! an absent path can be mounted on.

use std::os::unix::fs::{MetadataExt, symlink};
use std::path::{Path, PathBuf};
use std::{fs, io};

use rustix::fs::{Mode, OFlags};
use sandbox_core::Result;

use crate::Context;

/// A host path that must stay the same file, or stay absent, during a call.
pub struct Watched {
    pub(super) path: PathBuf,
    /// Holding the file keeps its inode number from being reused.
    original: Option<fs::File>,
    repair: Repair,
}

/// What a command can replace, since no mount holds it, and how that is undone.
#[derive(PartialEq)]
enum Repair {
    Needless,
    Vacate,
    Relink(PathBuf),
}

impl Watched {
    pub(super) fn new(path: &Path) -> Self {
        let opened = rustix::fs::open(
            path,
            OFlags::PATH | OFlags::NOFOLLOW | OFlags::CLOEXEC,
            Mode::empty(),
        );
        let repair = match opened {
            Err(rustix::io::Errno::NOENT) => Repair::Vacate,
            _ => fs::read_link(path).map_or(Repair::Needless, Repair::Relink),
        };
        Self {
            path: path.to_owned(),
            original: opened.ok().map(fs::File::from),
            repair,
        }
    }

    /// Whether something is at the path that was not there before.
    fn is_replaced(&self) -> bool {
        let Ok(now) = fs::symlink_metadata(&self.path) else {
            return false;
        };
        let is_original = |then: fs::Metadata| (then.dev(), then.ino()) == (now.dev(), now.ino());
        let is_same = self
            .original
            .as_ref()
            .map_or(self.repair != Repair::Vacate, |then| {
                then.metadata().is_ok_and(is_original)
            });
        !is_same
    }

    /// Fails once the protection is gone.
    pub(crate) fn check(&self) -> Result<()> {
        let outcome =
            "it was replaced, which lifts its protection, so the command was stopped; run it again";
        if self.is_replaced() {
            self.failure(outcome)
        } else {
            Ok(())
        }
    }

    /// Undoes what a command planted at the path, and fails if there was anything.
    pub(crate) fn repair(&self) -> Result<()> {
        if self.repair == Repair::Needless || !self.is_replaced() {
            return Ok(());
        }
        // It may be the user's own doing, so it is kept.
        let aside = self
            .path
            .with_added_extension(format!("untrusted-{}", fastrand::u32(..)));
        fs::rename(&self.path, &aside)
            .context(format!("remove {} before you run git", self.path.display()))?;
        if let Repair::Relink(target) = &self.repair {
            symlink(target, &self.path).context(self.path.display())?;
        }
        self.failure(&format!(
            "git would obey this new file, so it was moved to {}",
            aside.display()
        ))
    }

    fn failure(&self, what_happened: &str) -> Result<()> {
        Err(io::Error::new(
            io::ErrorKind::PermissionDenied,
            what_happened,
        ))
        .context(self.path.display())
    }
}
