//! Reading a host directory.

use cap_std::fs::Dir;

use super::{host, metadata};
use crate::{DirEntry, Result};

pub(super) fn describe(entry: &cap_std::fs::DirEntry) -> Result<DirEntry> {
    // Not every filesystem tells the kind with the name.
    let kind = match metadata::kind(host(entry.file_type())?) {
        Some(kind) => kind,
        None => metadata::describe(&host(entry.metadata())?).kind,
    };
    Ok(DirEntry {
        name: entry.file_name().into_encoded_bytes(),
        kind,
    })
}

#[cfg(not(target_os = "linux"))]
pub(super) fn list(dir: &Dir, mut add: impl FnMut(DirEntry) -> Result<()>) -> Result<()> {
    for entry in host(dir.entries())? {
        let entry = host(entry)?;
        add(describe(&entry)?)?;
    }
    Ok(())
}

/// It takes less than half the system calls of cap-std's listing.
#[cfg(target_os = "linux")]
pub(super) fn list(dir: &Dir, add: impl FnMut(DirEntry) -> Result<()>) -> Result<()> {
    // cap-std's handle may be an `O_PATH` one, which cannot be read, so the directory is opened
    // again.
    let opened = rustix::fs::openat(dir, c".", READABLE, rustix::fs::Mode::empty());
    list_readable(&host(opened.map_err(Into::into))?.into(), add)
}

#[cfg(target_os = "linux")]
const READABLE: rustix::fs::OFlags =
    rustix::fs::OFlags::DIRECTORY.union(rustix::fs::OFlags::CLOEXEC);

/// Opens the directory `name` so that one descriptor serves for its list and for its entries.
#[cfg(target_os = "linux")]
pub(super) fn open_readable(parent: &Dir, name: &std::ffi::OsStr) -> Option<Dir> {
    use rustix::fs::{Mode, ResolveFlags, openat2};

    // The dot asks for the right to search it, as `list` does.
    let path = [name.as_encoded_bytes(), b"/."].concat();
    let confined = ResolveFlags::BENEATH | ResolveFlags::NO_SYMLINKS;
    let opened = openat2(parent, &path[..], READABLE, Mode::empty(), confined).ok()?;
    Some(opened.into())
}

/// Lists a directory that has just been opened for reading.
#[cfg(target_os = "linux")]
pub(super) fn list_readable(dir: &Dir, mut add: impl FnMut(DirEntry) -> Result<()>) -> Result<()> {
    use std::ffi::OsStr;
    use std::os::unix::ffi::OsStrExt;

    use rustix::fs::{FileType, RawDir};
    use sandbox_overlay::marks;

    use crate::Kind;

    let mut buffer = Vec::with_capacity(32 << 10);
    let mut entries = RawDir::new(dir, buffer.spare_capacity_mut());
    while let Some(entry) = entries.next() {
        let entry = host(entry.map_err(Into::into))?;
        let name = entry.file_name().to_bytes();
        if matches!(name, b"." | b"..") {
            continue;
        }
        let kind = match entry.file_type() {
            FileType::RegularFile => Kind::File,
            FileType::Directory => Kind::Directory,
            FileType::Symlink => Kind::Symlink,
            // A rare kind, or a filesystem that does not tell the kind with the name.
            _ => match host(marks::look_up(dir, OsStr::from_bytes(name)))? {
                Some(found) => metadata::describe(&found).kind,
                // It has been removed meanwhile.
                None => continue,
            },
        };
        add(DirEntry {
            name: name.into(),
            kind,
        })?;
    }
    Ok(())
}
