//! The names of users and groups: `root`, and the sandbox's one user.

use std::borrow::Cow;

use vbash_kernel::{GROUP_ID, Process, USER_ID};

const _: () = assert!(
    USER_ID == GROUP_ID,
    "users and groups share one table of names"
);

/// The name of a user or a group, or its number if it has none.
pub fn name_of(process: &Process, id: u32) -> Cow<'_, str> {
    match id {
        0 => "root".into(),
        USER_ID => process.identity().user.as_str().into(),
        _ => id.to_string().into(),
    }
}

/// Whether a user or a group with this id exists.
pub fn is_named(id: u32) -> bool {
    matches!(id, 0 | USER_ID)
}

/// The id that a user's or a group's name or number stands for.
pub fn id_of(process: &Process, name: &[u8]) -> Option<u32> {
    let named = [0, USER_ID]
        .into_iter()
        .find(|&id| name_of(process, id).as_bytes() == name);
    named.or_else(|| str::from_utf8(name).ok()?.parse().ok())
}
