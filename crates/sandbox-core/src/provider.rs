//! Files that the embedder's code supplies, such as those of an object store.

use std::io;
use std::time::SystemTime;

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
