//! Locks on ranges of a host file, which the host's own programs see.
//!
//! They belong to the opening, so two sandboxes in one program exclude each other too.

use std::ops::Range;

use nix::errno::Errno::{EACCES, EAGAIN};
use nix::fcntl::{FcntlArg, fcntl};
use nix::libc;

use crate::{Errno, RangeLock, Result};

fn request(bytes: Range<u32>, lock: RangeLock) -> libc::flock {
    let kind = match lock {
        RangeLock::None => libc::F_UNLCK,
        RangeLock::Shared => libc::F_RDLCK,
        RangeLock::Exclusive => libc::F_WRLCK,
    };
    libc::flock {
        l_type: kind as _,
        l_whence: libc::SEEK_SET as _,
        l_start: bytes.start as _,
        l_len: bytes.len() as _,
        l_pid: 0,
    }
}

pub(super) fn set(file: &cap_std::fs::File, bytes: Range<u32>, lock: RangeLock) -> Result<bool> {
    match fcntl(file, FcntlArg::F_OFD_SETLK(&request(bytes, lock))) {
        Ok(_) => Ok(true),
        Err(EAGAIN | EACCES) => Ok(false),
        Err(_) => Err(Errno::Io.into()),
    }
}

pub(super) fn is_free(file: &cap_std::fs::File, bytes: Range<u32>) -> Result<bool> {
    let mut found = request(bytes, RangeLock::Exclusive);
    fcntl(file, FcntlArg::F_OFD_GETLK(&mut found)).map_err(|_| Errno::Io)?;
    Ok(libc::c_int::from(found.l_type) == libc::F_UNLCK)
}
