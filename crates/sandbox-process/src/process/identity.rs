//! The caller's place in a new user namespace.

use std::ffi::CStr;

use nix::fcntl::{OFlag, open};
use nix::sys::stat::Mode;
use nix::unistd::{getegid, geteuid, write};

/// The caller's user and group, which keep their numbers.
pub struct Identity {
    user_map: String,
    group_map: String,
}

impl Identity {
    /// Those of the calling process.
    pub fn current() -> Self {
        Self {
            user_map: format!("{0} {0} 1", geteuid()),
            group_map: format!("{0} {0} 1", getegid()),
        }
    }

    /// Maps them, from inside the namespace. It does not allocate.
    pub fn map(&self) -> nix::Result<()> {
        let set = |file: &CStr, text: &str| {
            write(
                open(file, OFlag::O_WRONLY | OFlag::O_CLOEXEC, Mode::empty())?,
                text.as_bytes(),
            )
        };
        set(c"/proc/self/setgroups", "deny")?;
        set(c"/proc/self/uid_map", &self.user_map)?;
        set(c"/proc/self/gid_map", &self.group_map).map(drop)
    }
}
