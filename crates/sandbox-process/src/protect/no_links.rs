//! Changes to the host's files that follow no link.
//!
//! A job may be swapping folders for links meanwhile, to lead such a change out of its sandbox.

use std::fs::{self, File, Permissions};
use std::io::{self, Write};
use std::os::fd::AsRawFd;
use std::path::Path;

use rustix::fs::{AtFlags, CWD, Mode, OFlags, ResolveFlags, openat2, renameat, unlinkat};

pub(super) fn write_new(path: &Path, content: &[u8]) -> io::Result<()> {
    let flags = OFlags::WRONLY | OFlags::CREATE | OFlags::EXCL;
    open(path, flags, Mode::from_raw_mode(0o666))?.write_all(content)
}

/// Both paths lie in one folder.
pub(super) fn rename_in_place(from: &Path, to: &Path) -> io::Result<()> {
    let folder = open_parent(from)?;
    let [from, to] = [from, to].map(|path| path.file_name().unwrap_or_default());
    Ok(renameat(&folder, from, &folder, to)?)
}

pub(super) fn remove_file(path: &Path) -> io::Result<()> {
    let name = path.file_name().unwrap_or_default();
    Ok(unlinkat(open_parent(path)?, name, AtFlags::empty())?)
}

pub(super) fn set_folder_permissions(folder: &Path, permissions: Permissions) -> io::Result<()> {
    let folder = open_folder(folder)?;
    fs::set_permissions(format!("/proc/self/fd/{}", folder.as_raw_fd()), permissions)
}

fn open_parent(path: &Path) -> io::Result<File> {
    open_folder(path.parent().unwrap_or(path))
}

fn open_folder(path: &Path) -> io::Result<File> {
    open(path, OFlags::PATH | OFlags::DIRECTORY, Mode::empty())
}

fn open(path: &Path, flags: OFlags, mode: Mode) -> io::Result<File> {
    let flags = flags | OFlags::CLOEXEC;
    Ok(openat2(CWD, path, flags, mode, ResolveFlags::NO_SYMLINKS)?.into())
}

#[cfg(test)]
mod tests {
    use std::os::unix::fs::{PermissionsExt, symlink};

    use super::*;

    #[test]
    fn each_change_works_in_a_folder_and_not_through_a_link_to_it() {
        let scratch = crate::Scratch::new().unwrap();
        let real = scratch.folder("real/inner").unwrap();
        let link = scratch.folder("").unwrap().join("link");
        symlink("real", &link).unwrap();
        fs::write(real.join("a"), "").unwrap();
        fs::write(real.join("b"), "").unwrap();

        for (folder, works) in [(link.join("inner"), false), (real, true)] {
            let outcomes = [
                write_new(&folder.join("new"), b""),
                rename_in_place(&folder.join("a"), &folder.join("c")),
                remove_file(&folder.join("b")),
                set_folder_permissions(&folder, Permissions::from_mode(0o700)),
            ];
            assert_eq!(outcomes.map(|outcome| outcome.is_ok()), [works; 4]);
        }
    }
}
