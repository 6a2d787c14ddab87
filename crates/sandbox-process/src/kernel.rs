//! Whether this kernel has the system calls that the backends need, found by trying them.
#![allow(unsafe_code)]

use nix::errno::Errno;
use sandbox_core::{Error, Result};

/// A system call that older kernels lack.
pub struct Call {
    name: &'static str,
    number: libc::c_long,
    since: &'static str,
    /// Whether it rejects bad arguments before it looks at privileges. Then `EPERM` can only be a filter's answer.
    checks_arguments_first: bool,
}

impl Call {
    const fn new(name: &'static str, number: libc::c_long, since: &'static str) -> Self {
        Self {
            name,
            number,
            since,
            checks_arguments_first: true,
        }
    }

    const fn privileged(name: &'static str, number: libc::c_long, since: &'static str) -> Self {
        Self {
            checks_arguments_first: false,
            ..Self::new(name, number, since)
        }
    }

    /// Why it cannot be used, if it cannot.
    pub fn obstacle(&self) -> Option<String> {
        let invalid: libc::c_long = -1;
        // SAFETY: each of these calls fails on such arguments, before it does anything.
        let outcome =
            unsafe { libc::syscall(self.number, invalid, invalid, invalid, invalid, invalid) };
        let Self { name, since, .. } = self;
        match Errno::result(outcome) {
            Err(Errno::ENOSYS) => Some(format!(
                "this machine lacks the system call {name}, which came with Linux {since}"
            )),
            Err(Errno::EPERM) if self.checks_arguments_first => {
                Some(format!("a seccomp filter refuses the system call {name}"))
            }
            _ => None,
        }
    }
}

/// What starting and watching a command needs, the newest first.
pub const PROCESSES: &[Call] = &[
    Call::new("close_range", libc::SYS_close_range, "5.9"),
    Call::new("openat2", libc::SYS_openat2, "5.6"),
    Call::new("pidfd_open", libc::SYS_pidfd_open, "5.3"),
    Call::new("pidfd_send_signal", libc::SYS_pidfd_send_signal, "5.1"),
];

/// What our own mounts need, the newest first.
pub const MOUNTS: &[Call] = &[
    Call::new("mount_setattr", libc::SYS_mount_setattr, "5.12"),
    Call::privileged("open_tree", libc::SYS_open_tree, "5.2"),
    Call::privileged("move_mount", libc::SYS_move_mount, "5.2"),
    Call::privileged("fsopen", libc::SYS_fsopen, "5.2"),
    Call::privileged("fsconfig", libc::SYS_fsconfig, "5.2"),
    Call::privileged("fsmount", libc::SYS_fsmount, "5.2"),
];

/// What takes a copy of a command's descriptor.
pub const COPY_DESCRIPTOR: Call = Call::new("pidfd_getfd", libc::SYS_pidfd_getfd, "5.6");

/// What to do about a missing call.
pub const FIX: &str = "use Linux 5.12 or later, with no seccomp filter that hides the call \
    (in Docker, add --security-opt seccomp=unconfined), or use the virtual backend";

/// Why the first of `calls` that cannot be used cannot.
pub fn obstacle(calls: &[Call]) -> Option<String> {
    calls.iter().find_map(Call::obstacle)
}

/// Fails unless all of `calls` can be used.
pub fn require(calls: &[Call]) -> Result<()> {
    match obstacle(calls) {
        Some(reason) => Err(Error::Unavailable {
            reason,
            fix: FIX.into(),
        }),
        None => Ok(()),
    }
}
