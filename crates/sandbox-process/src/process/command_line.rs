//! Keeps the caller's command line, which may hold secrets, out of a machine's `ps`.
#![allow(unsafe_code)]

use std::{fs, io, ptr};

const SHOWN: &[u8] = b"keeper";

/// The fields `arg_start` and `arg_end` of `/proc/PID/stat`, counted from after the name.
const START_FIELD: usize = 45;

/// Where the kernel reads this process's command line from.
pub(super) struct CommandLine {
    start: usize,
    length: usize,
}

impl CommandLine {
    pub(super) fn locate() -> io::Result<Self> {
        let stat = fs::read("/proc/self/stat")?;
        let after_name = stat.rsplit(|&byte| byte == b')').next().unwrap_or_default();
        let text = String::from_utf8_lossy(after_name);
        let mut fields = text.split_whitespace().skip(START_FIELD);
        let mut address = || -> Option<usize> { fields.next()?.parse().ok() };
        match (address(), address()) {
            (Some(start), Some(end)) if 0 < start && start < end => Ok(Self {
                start,
                length: end - start,
            }),
            _ => Err(io::Error::other("/proc/self/stat locates no command line")),
        }
    }

    /// # Safety
    ///
    /// Only a forked copy may call it, which never reads its arguments again.
    pub(super) unsafe fn erase(&self) {
        let start: *mut u8 = ptr::with_exposed_provenance_mut(self.start);
        // SAFETY: the kernel put the arguments there, in writable memory. The last byte stays NUL.
        unsafe {
            ptr::write_bytes(start, 0, self.length);
            ptr::copy_nonoverlapping(SHOWN.as_ptr(), start, SHOWN.len().min(self.length - 1));
        }
    }
}
