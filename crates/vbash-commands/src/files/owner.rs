//! The names of users and groups. There are two of each: root, and the sandbox's own.

use bstr::ByteSlice;
use vbash_kernel::{Process, USER_ID};

/// The number of a user or a group, given its name or its number.
pub(crate) fn id_of(process: &Process, name: &[u8]) -> Option<u32> {
    match name {
        b"root" => Some(0),
        _ if name == process.identity().user.as_bytes() => Some(USER_ID),
        _ => name.to_str().ok()?.parse().ok().filter(|&id| id != u32::MAX),
    }
}

/// The name of a user or a group, or its number if it has none.
pub(crate) fn name_or_id(process: &Process, id: u32) -> String {
    match id {
        0 => "root".into(),
        USER_ID => process.identity().user.clone(),
        _ => id.to_string(),
    }
}
