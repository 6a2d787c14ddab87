//! Guest paths as byte strings.
//!
//! A *canonical* path has a slash before each name, and no `.`, `..` or symbolic link. So the
//! root's is empty.

use bstr::ByteSlice;

/// Linux's `PATH_MAX`, which counts a final NUL: a path must be shorter.
pub(super) const MAX_PATH: usize = 4096;
/// How far from the root a file can be reached, in bytes and in directories. Each directory on the way may hold one
/// of the host's descriptors.
pub(super) const MAX_DEEP_PATH: usize = 64 << 10;
pub(super) const MAX_DEPTH: usize = 4096;
pub(super) const MAX_NAME: usize = 255;

/// The first name of any path, and all that follows it. `None` if there are only slashes.
pub(super) fn split_first(path: &[u8]) -> Option<(&[u8], &[u8])> {
    let start = path.iter().position(|&byte| byte != b'/')?;
    let path = &path[start..];
    let end = path.find_byte(b'/').unwrap_or(path.len());
    Some(path.split_at(end))
}

/// A canonical path's directory and last name.
pub(super) fn split_last(path: &[u8]) -> (&[u8], &[u8]) {
    path.rsplit_once_str("/").unwrap_or((b"", path))
}

/// Whether the canonical `path` is `ancestor` or lies below it.
pub(super) fn is_within(path: &[u8], ancestor: &[u8]) -> bool {
    path.strip_prefix(ancestor)
        .is_some_and(|rest| matches!(rest.first(), None | Some(b'/')))
}
