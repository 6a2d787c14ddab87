//! Temporary folders that can be told from everybody else's, and found once their process is gone.
//!
//! A user's folders share one private parent, `sandbox-tmp-UID`, so that the host's temporary files
//! are never listed. Each is locked while it is in use: unlike a process id, a lock means the same
//! in every namespace. Its name ends in its own inode number, which no copy and no stranger's
//! folder has, and it gets that name only once it is locked.

use std::ffi::OsStr;
use std::fs::{self, DirBuilder, File};
use std::io::{self, ErrorKind};
use std::os::fd::AsFd;
use std::os::unix::fs::{DirBuilderExt, MetadataExt};
use std::path::{Path, PathBuf};

use cap_std::fs::Dir;
use rustix::fs::{CWD, Mode, OFlags, mkdirat, openat};
use rustix::process::geteuid;

use crate::side::{remove_tree, set_mode};

/// How often to start again because another process has just removed the empty parent.
const ATTEMPTS: usize = 100;

/// Makes a folder below `temporary`, and gives its path and its lock.
pub(super) fn create(temporary: &Path, prefix: &str) -> io::Result<(PathBuf, File)> {
    let parent = parent_in(temporary);
    for _ in 0..ATTEMPTS {
        match create_in(&parent, prefix) {
            Err(error) if error.kind() == ErrorKind::NotFound => {}
            outcome => return outcome,
        }
    }
    Err(ErrorKind::NotFound.into())
}

fn create_in(parent: &Path, prefix: &str) -> io::Result<(PathBuf, File)> {
    match DirBuilder::new().mode(0o700).create(parent) {
        Err(error) if error.kind() != ErrorKind::AlreadyExists => return Err(error),
        _ => {}
    }
    let dir = open_parent(parent)?;
    // Through the descriptor, since an empty parent can be replaced at any time.
    let make = |path: &Path| {
        let name = path.file_name().unwrap_or_default().to_owned();
        mkdirat(&dir, &name, Mode::RWXU)?;
        Ok(name)
    };
    let mut names = tempfile::Builder::new();
    names.prefix(prefix).disable_cleanup(true);
    let first_name = names.make_in(parent, make)?.into_file();

    let claim = || {
        let folder = open_folder(&dir, &first_name)?;
        folder.try_lock()?;
        let mut name = first_name.clone();
        name.push(suffix(folder.metadata()?.ino()));
        dir.rename(&first_name, &dir, &name)?;
        Ok((parent.join(name), folder))
    };
    claim().inspect_err(|_| {
        let _ = dir.remove_dir(&first_name);
        let _ = fs::remove_dir(parent);
    })
}

/// Removes the folders below `temporary` that nobody holds. What fails is left for the next time.
pub(super) fn sweep(temporary: &Path) {
    let parent = parent_in(temporary);
    let Ok(dir) = open_parent(&parent) else {
        return;
    };
    for entry in dir.entries().into_iter().flatten().flatten() {
        let _ = remove_if_abandoned(&dir, &entry.file_name());
    }
    let _ = fs::remove_dir(parent);
}

fn remove_if_abandoned(dir: &Dir, name: &OsStr) -> io::Result<()> {
    use cap_std::fs::MetadataExt;

    let found = dir.symlink_metadata(name)?;
    let has_our_name = name
        .as_encoded_bytes()
        .ends_with(suffix(found.ino()).as_bytes());
    if !found.is_dir() || !has_our_name || found.uid() != geteuid().as_raw() {
        return Ok(());
    }
    // A command may have closed its own home, and a lock needs an open folder.
    if found.mode() & 0o400 == 0 {
        set_mode(dir, name, 0o700)?;
    }
    let folder = open_folder(dir, name)?;
    folder.try_lock()?;
    remove_tree(dir, name)
}

fn parent_in(temporary: &Path) -> PathBuf {
    temporary.join(format!("sandbox-tmp-{}", geteuid().as_raw()))
}

fn suffix(inode: u64) -> String {
    format!("-i{inode:x}")
}

/// Fails unless it is this user's alone.
fn open_parent(path: &Path) -> io::Result<Dir> {
    let parent = open_folder(CWD, path.as_os_str())?;
    let found = parent.metadata()?;
    if found.uid() != geteuid().as_raw() || found.mode() & 0o077 != 0 {
        return Err(ErrorKind::PermissionDenied.into());
    }
    Ok(Dir::from_std_file(parent))
}

fn open_folder(dir: impl AsFd, name: &OsStr) -> io::Result<File> {
    let flags = OFlags::RDONLY | OFlags::DIRECTORY | OFlags::NOFOLLOW | OFlags::CLOEXEC;
    Ok(openat(dir, name, flags, Mode::empty())?.into())
}

#[cfg(test)]
mod tests {
    use std::os::unix::fs::{PermissionsExt, symlink};

    use super::*;

    /// A folder whose process has gone.
    fn abandoned(temporary: &Path) -> PathBuf {
        let (path, lock) = create(temporary, "test-").unwrap();
        fs::write(path.join("file"), "").unwrap();
        // Closing would not do while another test's child has the descriptor.
        lock.unlock().unwrap();
        path
    }

    #[test]
    fn only_a_folder_that_nobody_holds_is_removed() {
        let top = tempfile::tempdir().unwrap();
        let (live, lock) = create(top.path(), "test-").unwrap();
        let dead = abandoned(top.path());
        fs::set_permissions(&dead, PermissionsExt::from_mode(0o000)).unwrap();
        sweep(top.path());
        assert!(live.exists());
        assert!(!dead.exists());

        lock.unlock().unwrap();
        sweep(top.path());
        assert_eq!(fs::read_dir(&top).unwrap().count(), 0);
    }

    #[test]
    fn a_folder_that_only_has_such_a_name_is_kept() {
        let top = tempfile::tempdir().unwrap();
        let path = abandoned(top.path());
        let moved = top.path().join("moved");
        fs::rename(&path, &moved).unwrap();
        fs::create_dir(&path).unwrap();
        sweep(top.path());
        assert!(path.exists());

        fs::remove_dir(&path).unwrap();
        symlink(&moved, &path).unwrap();
        sweep(top.path());
        assert!(path.join("file").exists());
    }

    #[test]
    fn a_parent_that_is_a_link_or_is_open_to_others_is_not_used() {
        let top = tempfile::tempdir().unwrap();
        let other = tempfile::tempdir().unwrap();
        let path = abandoned(other.path());
        let parent = parent_in(other.path());
        symlink(&parent, parent_in(top.path())).unwrap();
        sweep(top.path());
        assert!(create(top.path(), "test-").is_err());

        fs::set_permissions(&parent, PermissionsExt::from_mode(0o777)).unwrap();
        sweep(other.path());
        assert!(create(other.path(), "test-").is_err());
        assert!(path.exists());

        fs::set_permissions(&parent, PermissionsExt::from_mode(0o700)).unwrap();
        sweep(other.path());
        assert!(!path.exists());
    }
}
