//! Reading and writing a sandbox's files from outside.

use std::ops::ControlFlow;

use crate::{Observer, Result};

/// Takes the pieces of a file in order, and can break the reading off.
///
/// It may run on another thread, or on a virtual command's stack, so it must not block or call into a JVM.
pub type PieceReceiver = Box<dyn FnMut(&[u8]) -> ControlFlow<()> + Send>;

/// A sandbox's files, with the rights that its commands have.
///
/// Paths are the guest's: bytes separated by `/`, relative to the sandbox's working folder.
/// A failure is an [`Error::Io`](crate::Error::Io) whose source has the usual [`std::io::ErrorKind`].
pub trait Files {
    /// The whole content of a file. One that is larger than the memory limit, or than 1 GiB where
    /// none is set, fails with `OutOfMemory`.
    fn read(&mut self, path: &[u8]) -> Result<Vec<u8>>;

    /// Creates or overwrites a file, and creates its missing parents.
    fn write(&mut self, path: &[u8], content: &[u8]) -> Result<()>;

    /// Creates a folder. With `recursive`, also its parents, and it may already exist.
    fn create_dir(&mut self, path: &[u8], recursive: bool) -> Result<()>;

    /// Removes a file, a symbolic link or an empty folder. With `recursive`, a folder and all that it holds.
    fn remove(&mut self, path: &[u8], recursive: bool) -> Result<()>;

    /// The names in a folder, sorted, without `.` and `..`.
    fn list(&mut self, path: &[u8]) -> Result<Vec<Vec<u8>>>;

    /// Describes a file. A symbolic link is described itself, not followed.
    fn info(&mut self, path: &[u8]) -> Result<FileInfo>;

    /// Reads a regular file of any size, in bounded memory. What was received counts only if the
    /// result is `Ok`. The default gives all of [`read`](Self::read) as one piece.
    fn read_in_pieces(&mut self, path: &[u8], mut receive: PieceReceiver) -> Result<()> {
        let _ = receive(&self.read(path)?);
        Ok(())
    }

    /// As [`write`](Self::write), but a limit or a full disk leaves the old content. The file keeps
    /// its mode and its links. The default writes the old content back after a failure.
    fn rewrite(&mut self, path: &[u8], content: &[u8]) -> Result<()> {
        let old = self.read(path);
        let written = self.write(path, content);
        if let (Err(_), Ok(old)) = (&written, old) {
            self.write(path, &old)?;
        }
        written
    }

    /// As [`write`](Self::write), but the content is asked for when it is first needed. A backend
    /// that cannot do that gives `false`, and does nothing.
    #[doc(hidden)]
    fn write_lazily(&mut self, path: &[u8], content: &crate::LazyContent) -> Result<bool> {
        let _ = (path, content);
        Ok(false)
    }

    /// Has the next operation tell `observer` which host files it changes, where the backend can.
    fn observe_next(&mut self, observer: Observer) {
        let _ = observer;
    }
}

/// What [`Files::info`] tells.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct FileInfo {
    /// What it is.
    pub kind: FileKind,
    /// Its length in bytes.
    pub size: u64,
    /// Its permission bits, such as `0o644`.
    pub mode: u32,
}

impl FileInfo {
    /// Describes a file.
    pub fn new(kind: FileKind, size: u64, mode: u32) -> Self {
        Self { kind, size, mode }
    }
}

/// What a path names.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum FileKind {
    /// A regular file.
    File,
    /// A folder.
    Directory,
    /// A symbolic link.
    Symlink,
    /// A device, named pipe or socket.
    Other,
}
