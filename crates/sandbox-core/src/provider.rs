//! Files that the embedder's code supplies, such as those of an object store.

use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::SystemTime;

use crate::mount::normalise_guest;
use crate::{Access, Error, Paths, Result};

/// Gives a file's content when that is first needed.
pub type LazyContent = Arc<dyn Fn() -> io::Result<Vec<u8>> + Send + Sync>;

/// A tree of files that is mounted like a host folder, and asked only for what commands use.
///
/// A path is relative to the top of the tree, which is `""`. Its names are separated by `/`, and
/// none is empty, `.` or `..`. Methods run on threads of the sandbox's, perhaps several at once, and
/// may block: a limit ends the call without waiting for them. An error's
/// [`ErrorKind`](io::ErrorKind) is what a command sees, so a missing path is `NotFound`.
///
/// The methods that change something are needed only for a writable mount.
pub trait Provider: Send + Sync {
    /// Describes a file or a folder.
    fn stat(&self, path: &str) -> io::Result<ProvidedFile>;

    /// The names in a folder, in any order, each with what [`stat`](Self::stat) would give.
    fn list(&self, path: &str) -> io::Result<Vec<(String, ProvidedFile)>>;

    /// At most `length` bytes of a file, from `offset` on. No bytes mean that the file ends there.
    fn read(&self, path: &str, offset: u64, length: usize) -> io::Result<Vec<u8>>;

    /// Creates a file, or replaces all of its content.
    fn write(&self, path: &str, content: &[u8]) -> io::Result<()> {
        let _ = (path, content);
        Err(io::ErrorKind::Unsupported.into())
    }

    /// Creates a folder in one that exists.
    fn create_dir(&self, path: &str) -> io::Result<()> {
        let _ = path;
        Err(io::ErrorKind::Unsupported.into())
    }

    /// Removes a file.
    fn remove_file(&self, path: &str) -> io::Result<()> {
        let _ = path;
        Err(io::ErrorKind::Unsupported.into())
    }

    /// Removes an empty folder.
    fn remove_dir(&self, path: &str) -> io::Result<()> {
        let _ = path;
        Err(io::ErrorKind::Unsupported.into())
    }

    /// Moves a file or a folder, and replaces a file at `to`. After `Unsupported`, the sandbox
    /// copies and removes instead.
    fn rename(&self, from: &str, to: &str) -> io::Result<()> {
        let _ = (from, to);
        Err(io::ErrorKind::Unsupported.into())
    }
}

/// What a [`Provider`] tells of a file or a folder.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct ProvidedFile {
    /// Whether it is a folder.
    pub is_folder: bool,
    /// A file's length in bytes.
    pub size: u64,
    /// When it was last changed, if that is known.
    pub modified: Option<SystemTime>,
    /// Whether commands may run it.
    pub is_executable: bool,
}

impl ProvidedFile {
    /// A file of `size` bytes.
    pub fn file(size: u64) -> Self {
        Self {
            is_folder: false,
            size,
            modified: None,
            is_executable: false,
        }
    }

    /// A folder.
    pub fn folder() -> Self {
        Self {
            is_folder: true,
            ..Self::file(0)
        }
    }
}

/// Where a [`Provider`] is mounted, as a [`Policy`](crate::Policy) tells it.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct ProvidedMount {
    /// The absolute path that commands see.
    pub guest: String,
    /// What commands may do to it.
    pub access: Access,
    /// The paths in it that are unmasked for reading, as commands see them.
    pub allow_read: Vec<PathBuf>,
    /// Those that lose their masks and their protection.
    pub allow_write: Vec<PathBuf>,
}

impl ProvidedMount {
    /// Checks the settings, and normalises the guest path.
    pub fn new(guest: &str, access: Access) -> Result<Self> {
        let guest = normalise_guest(guest)?;
        if access == Access::Overlay {
            let message = format!(
                "the provider at {guest} cannot be an overlay; mount it read-only or writable"
            );
            return Err(Error::InvalidPolicy(message));
        }
        Ok(Self {
            guest,
            access,
            allow_read: Vec::new(),
            allow_write: Vec::new(),
        })
    }

    /// Whether `path` plainly names it, or something in it.
    pub fn holds(&self, path: &Path) -> bool {
        path.starts_with(&self.guest) && path.iter().all(|name| name != "..")
    }

    /// Refuses another mount at `guest`, if that is here or within.
    pub fn require_apart_from(&self, guest: &Path) -> Result<()> {
        if !self.holds(guest) {
            return Ok(());
        }
        Err(Error::InvalidPolicy(format!(
            "the provider at {} would hold the mount at {}; give one of them another guest path",
            self.guest,
            guest.display()
        )))
    }

    /// Takes over the grants that name its paths, and so none of the host's.
    pub(crate) fn take_grants(&mut self, paths: &mut Paths) {
        let take = |granted: &mut Vec<PathBuf>| -> Vec<_> {
            granted.extract_if(.., |path| self.holds(path)).collect()
        };
        let (readable, writable) = (take(&mut paths.allow_read), take(&mut paths.allow_write));
        self.allow_read.extend(readable);
        self.allow_write.extend(writable);
    }
}
