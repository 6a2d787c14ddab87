//! Telling whether two paths are one name.

use crate::framework::prelude::*;

/// Whether two paths are one name in one directory, rather than two links to a file. The directory
/// may be seen through two mounts.
pub fn is_same_name(cx: &Process, a: &[u8], b: &[u8]) -> Result<bool> {
    if path::base_name(a) != path::base_name(b) {
        return Ok(false);
    }
    let parent = |name| cx.stat(path::dir_name(name)).optional();
    Ok(match (parent(a)?, parent(b)?) {
        (Some(a), Some(b)) => a.is_same_file(&b),
        _ => false,
    })
}
