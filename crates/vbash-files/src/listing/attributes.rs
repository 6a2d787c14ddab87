//! A file's times and type, as the listings show them.

use vbash_kernel::{Kind, Metadata, Process, Result, ResultExt, Timestamp};

/// One of a file's times.
#[derive(Clone, Copy, Default, PartialEq)]
pub(crate) enum Time {
    #[default]
    Modified,
    Accessed,
    Changed,
    Created,
}

impl Time {
    pub(crate) fn of(self, metadata: &Metadata) -> Option<Timestamp> {
        match self {
            Self::Modified => Some(metadata.modified),
            Self::Accessed => Some(metadata.accessed),
            Self::Changed => Some(metadata.changed),
            Self::Created => metadata.created,
        }
    }
}

pub(crate) const FULL_ISO: &[u8] = b"%Y-%m-%d %H:%M:%S.%N %z";
pub(crate) const LONG_ISO: &[u8] = b"%Y-%m-%d %H:%M";
/// How `ls -l` shows a time that is not [recent](is_recent), and one that is.
pub(crate) const LISTED_TIME: [&[u8]; 2] = [b"%b %e  %Y", b"%b %e %H:%M"];

/// Whether `time` lies in the last six months.
pub(crate) fn is_recent(time: Timestamp, now: Timestamp) -> bool {
    const HALF_A_YEAR: i64 = 31_556_952 / 2;
    time <= now && now.as_second() - time.as_second() < HALF_A_YEAR
}

pub(crate) fn is_device(kind: Kind) -> bool {
    matches!(kind, Kind::CharDevice | Kind::BlockDevice)
}

/// What `ls -F` puts after a name.
pub(crate) fn type_mark(kind: Kind, mode: u32) -> Option<u8> {
    match kind {
        Kind::Directory => Some(b'/'),
        Kind::Symlink => Some(b'@'),
        Kind::Fifo => Some(b'|'),
        Kind::Socket => Some(b'='),
        Kind::File if mode & 0o111 != 0 => Some(b'*'),
        _ => None,
    }
}

/// The letter of `find -type`.
pub(crate) fn type_letter(kind: Kind) -> u8 {
    if kind == Kind::File {
        b'f'
    } else {
        vbash_toolkit::mode::kind_letter(kind) as u8
    }
}

/// Files are in memory, or in a folder of the host, whose real filesystem is not told.
pub(crate) fn filesystem_type(process: &Process, path: &[u8]) -> Result<&'static str> {
    let is_mounted = process
        .statfs(path)
        .optional()?
        .is_some_and(|space| space.mount_point != b"/");
    Ok(if is_mounted { "hostfs" } else { "tmpfs" })
}
