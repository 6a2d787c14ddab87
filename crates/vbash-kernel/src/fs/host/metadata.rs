//! Host attributes, translated to and from the guest's.

use cap_std::fs::{DirBuilder, FileType, OpenOptions, Permissions};
use jiff::Timestamp;

use crate::fs::tree::MEMORY_DEVICE;
use crate::{Errno, Kind, Metadata, Result};

/// A script never leaves a set-id program on the host.
const SET_ID: u32 = 0o6000;

pub(super) fn kind(file_type: FileType) -> Option<Kind> {
    #[cfg(unix)]
    use cap_std::fs::FileTypeExt;
    type Test = fn(&FileType) -> bool;
    let tests: &[(Test, Kind)] = &[
        (FileType::is_file, Kind::File),
        (FileType::is_dir, Kind::Directory),
        (FileType::is_symlink, Kind::Symlink),
        #[cfg(unix)]
        (FileType::is_fifo, Kind::Fifo),
        #[cfg(unix)]
        (FileType::is_char_device, Kind::CharDevice),
        #[cfg(unix)]
        (FileType::is_block_device, Kind::BlockDevice),
        #[cfg(unix)]
        (FileType::is_socket, Kind::Socket),
    ];
    tests
        .iter()
        .find(|(test, _)| test(&file_type))
        .map(|&(_, kind)| kind)
}

pub(super) fn describe(host: &cap_std::fs::Metadata) -> Metadata {
    let time = |time: std::io::Result<cap_std::time::SystemTime>| {
        Timestamp::try_from(time.ok()?.into_std()).ok()
    };
    let modified = time(host.modified()).unwrap_or_default();
    let identity = |device: u64, inode, links| Metadata {
        device: device.wrapping_add(MEMORY_DEVICE + 1),
        inode,
        links,
        size: host.len(),
        accessed: time(host.accessed()).unwrap_or(modified),
        modified,
        created: time(host.created()),
        ..Metadata::of_stream(kind(host.file_type()).unwrap_or(Kind::CharDevice))
    };
    #[cfg(unix)]
    {
        use cap_std::fs::MetadataExt;
        let changed = Timestamp::new(host.ctime(), host.ctime_nsec() as i32).unwrap_or(modified);
        Metadata {
            mode: host.mode() & 0o7777,
            blocks: host.blocks(),
            changed,
            ..identity(host.dev(), host.ino(), host.nlink())
        }
    }
    #[cfg(not(unix))]
    {
        use cap_fs_ext::MetadataExt;
        let mode = if host.permissions().readonly() {
            0o555
        } else {
            0o755
        };
        let blocks = host.len().div_ceil(4096) * 8;
        Metadata {
            mode,
            blocks,
            changed: modified,
            ..identity(host.dev(), host.ino(), host.nlink())
        }
    }
}

pub(super) fn permissions(current: &cap_std::fs::Metadata, mode: u32) -> Result<Permissions> {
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
