//! The user, and the size of the process.

use vbash_kernel::{Result, USER_ID};

use super::{Reply, Request, Words, numbers};
use crate::system::System;

pub(super) const REQUESTS: &[Request] = &[("user", user), ("memory_size", memory_size)];

/// The user's name, id and home.
fn user(system: &mut System, _: &mut Words) -> Result<Reply> {
    let identity = system.process.identity();
    let fields = [identity.user.clone(), USER_ID.to_string(), identity.home()];
    Ok(fields.map(String::into_bytes).into())
}

/// The memory never shrinks, so this is also its peak.
fn memory_size(system: &mut System, _: &mut Words) -> Result<Reply> {
    Ok(numbers([system.memory_charge.bytes()]))
}
