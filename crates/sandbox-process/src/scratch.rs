//! A sandbox's private folders on the host, which last as long as it does.

use std::ffi::OsStr;
use std::fs;
use std::os::fd::{AsFd, BorrowedFd, OwnedFd};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use rustix::fs::{AtFlags, CWD, Dir, FileType, Mode, OFlags, openat, unlinkat};
use sandbox_core::Result;
use sandbox_overlay::TemporaryFolder;

use crate::Context;
use crate::closing::close_in_background;

/// More than a sandbox makes by itself.
const MOST_KEPT_OPEN: usize = 24;

/// A folder that only its owner can enter. Dropping it removes it.
pub struct Scratch {
    folder: TemporaryFolder,
    /// After `folder`, so that these close once that has gone.
    removed: OpenFolders,
}

impl Scratch {
    /// Creates it among the host's temporary files.
    pub fn new() -> Result<Self> {
        Ok(Self {
            folder: TemporaryFolder::new("sandbox-")?,
            removed: OpenFolders(Vec::new()),
        })
    }

    /// Its canonical path.
    pub fn path(&self) -> &Path {
        self.folder.path()
    }

    /// The folder `name` within it, created if need be.
    pub fn folder(&self, name: &str) -> Result<PathBuf> {
        let path = self.path().join(name);
        fs::create_dir_all(&path).context(path.display())?;
        Ok(path)
    }

    /// An empty file, to show in place of a secret one.
    pub fn empty_file(&self) -> Result<PathBuf> {
        let path = self.path().join("empty");
        if !path.exists() {
            fs::File::create_new(&path).context(path.display())?;
        }
        Ok(path)
    }
}

impl Drop for Scratch {
    fn drop(&mut self) {
        let path = self.folder.path();
        // The folder for all of the user's scratch folders goes with the last of them.
        let parent = path
            .parent()
            .map(|parent| open_folder(CWD, parent.as_ref()));
        self.removed.0.extend(parent.and_then(|opened| opened.ok()));
        // Dropping `folder` removes what this leaves.
        let _ = self.removed.remove(CWD, path.as_os_str());
    }
}

/// To free a folder's blocks can take a trip to the disk. If the folder is open when it is
/// removed, that waits until it is closed, which the kernel can do in the background.
struct OpenFolders(Vec<OwnedFd>);

impl OpenFolders {
    /// Removes the folder `name`. It gives up at any obstacle, and in a large tree.
    fn remove(&mut self, parent: BorrowedFd<'_>, name: &OsStr) -> rustix::io::Result<()> {
        if self.0.len() >= MOST_KEPT_OPEN {
            return Err(rustix::io::Errno::MFILE);
        }
        let folder = open_folder(parent, name)?;
        let kept = rustix::io::fcntl_dupfd_cloexec(&folder, 0)?;
        self.0.push(kept);
        let mut entries = Dir::new(folder)?;
        while let Some(entry) = entries.read().transpose()? {
            let inner = OsStr::from_bytes(entry.file_name().to_bytes());
            match entry.file_type() {
                _ if inner == "." || inner == ".." => {}
                FileType::Directory => self.remove(entries.fd()?, inner)?,
                _ => unlinkat(entries.fd()?, inner, AtFlags::empty())?,
            }
        }
        unlinkat(parent, name, AtFlags::REMOVEDIR)
    }
}

impl Drop for OpenFolders {
    fn drop(&mut self) {
        close_in_background(std::mem::take(&mut self.0));
    }
}

fn open_folder(parent: impl AsFd, name: &OsStr) -> rustix::io::Result<OwnedFd> {
    let flags = OFlags::DIRECTORY | OFlags::NOFOLLOW | OFlags::CLOEXEC;
    openat(parent, name, flags, Mode::empty())
}

#[cfg(test)]
mod tests {
    use std::os::unix::fs::{PermissionsExt, symlink};

    use super::*;

    #[test]
    fn a_tree_of_any_size_goes_and_no_link_is_followed() {
        let other = Scratch::new().unwrap();
        let kept = other.empty_file().unwrap();
        for count in [0, 2, 2 * MOST_KEPT_OPEN] {
            let scratch = Scratch::new().unwrap();
            let path = scratch.path().to_owned();
            symlink(other.path(), path.join("link")).unwrap();
            for number in 0..count {
                let folder = scratch.folder(&format!("{number}/inner")).unwrap();
                fs::write(folder.join("file"), "").unwrap();
                fs::set_permissions(folder, PermissionsExt::from_mode(0o500)).unwrap();
            }
            drop(scratch);
            assert!(!path.exists(), "{count}");
            assert!(kept.exists());
        }
    }
}
