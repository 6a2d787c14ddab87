//! Host attributes, translated to and from the guest's.

use cap_std::fs::{DirBuilder, FileType, OpenOptions, Permissions};
use jiff::Timestamp;

use crate::fs::tree::MEMORY_DEVICE;
use crate::{Errno, Kind, Metadata, Result};

/// A script never leaves a set-id program on the host.
const SET_ID: u32 = 0o6000;

/// `None` if the host does not tell, or has a kind that the guest lacks.
pub(super) fn kind(file_type: FileType) -> Option<Kind> {
    if file_type.is_file() {
        Some(Kind::File)
    } else if file_type.is_dir() {
        Some(Kind::Directory)
    } else if file_type.is_symlink() {
        Some(Kind::Symlink)
    } else {
        special_kind(file_type)
    }
}

#[cfg(unix)]
fn special_kind(file_type: FileType) -> Option<Kind> {
    use cap_std::fs::FileTypeExt;

    if file_type.is_fifo() {
        Some(Kind::Fifo)
    } else if file_type.is_char_device() {
        Some(Kind::CharDevice)
    } else if file_type.is_block_device() {
        Some(Kind::BlockDevice)
    } else if file_type.is_socket() {
        Some(Kind::Socket)
    } else {
        None
    }
}

#[cfg(not(unix))]
fn special_kind(_file_type: FileType) -> Option<Kind> {
    None
}

pub(super) fn describe(host: &cap_std::fs::Metadata) -> Metadata {
    #[cfg(not(unix))]
    use cap_fs_ext::MetadataExt;
    #[cfg(unix)]
    use cap_std::fs::MetadataExt;

    // An unknown kind passes for a device, which cannot be opened.
    let kind = kind(host.file_type()).unwrap_or(Kind::CharDevice);
    let modified = timestamp(host.modified()).unwrap_or_default();
    let portable = Metadata {
        // Moved above the numbers of streams and in-memory files.
        device: host.dev().wrapping_add(MEMORY_DEVICE + 1),
        inode: host.ino(),
        links: host.nlink(),
        size: host.len(),
        accessed: timestamp(host.accessed()).unwrap_or(modified),
        modified,
        created: timestamp(host.created()),
        ..Metadata::of_stream(kind)
    };
    #[cfg(unix)]
    {
        let changed = Timestamp::new(host.ctime(), host.ctime_nsec() as i32);
        Metadata {
            mode: host.mode() & 0o7777,
            blocks: host.blocks(),
            changed: changed.unwrap_or(modified),
            ..portable
        }
    }
    #[cfg(not(unix))]
    {
        // There is only a read-only flag, so every file counts as executable.
        let is_read_only = host.permissions().readonly();
        Metadata {
            mode: if is_read_only { 0o555 } else { 0o755 },
            blocks: host.len().div_ceil(4096) * 8,
            changed: modified,
            ..portable
        }
    }
}

/// `None` if the host does not keep this time, or it is out of range.
fn timestamp(time: std::io::Result<cap_std::time::SystemTime>) -> Option<Timestamp> {
    let time = time.ok()?.into_std();
    Timestamp::try_from(time).ok()
}

/// The host's form of `mode`, for the file that `current` describes.
pub(super) fn permissions(current: &cap_std::fs::Metadata, mode: u32) -> Result<Permissions> {
    // On a directory these bits run nothing: they only choose the group of new files.
    if mode & SET_ID != 0 && !current.is_dir() {
        return Err(Errno::NotPermitted.into());
    }
    let mut permissions = current.permissions();
    #[cfg(unix)]
    cap_std::fs::PermissionsExt::set_mode(&mut permissions, mode);
    #[cfg(not(unix))]
    permissions.set_readonly(mode & 0o200 == 0);
    Ok(permissions)
}

pub(super) fn without_set_id(original: &cap_std::fs::Metadata) -> Result<Permissions> {
    permissions(original, describe(original).mode & !SET_ID)
}

#[cfg_attr(not(unix), allow(unused_variables, unused_mut))]
pub(super) fn dir_builder(mode: u32) -> DirBuilder {
    let mut builder = DirBuilder::new();
    #[cfg(unix)]
    cap_std::fs::DirBuilderExt::mode(&mut builder, mode);
    builder
}

#[cfg_attr(not(unix), allow(unused_variables, unused_mut))]
pub(super) fn open_options(mode: u32) -> OpenOptions {
    let mut options = OpenOptions::new();
    #[cfg(unix)]
    cap_std::fs::OpenOptionsExt::mode(&mut options, mode & !SET_ID);
    options
}
