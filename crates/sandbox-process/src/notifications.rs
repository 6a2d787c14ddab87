//! The supervisor's end of a seccomp filter whose verdict is [`Ask`](crate::seccomp::Verdict::Ask).
#![allow(unsafe_code)]

use std::os::fd::{AsFd, AsRawFd, OwnedFd};
use std::{mem, ptr};

use nix::errno::Errno;
use nix::poll::{PollFd, PollFlags, PollTimeout, poll};

/// The system calls that wait for an answer.
pub struct Notifications(OwnedFd);

impl Notifications {
    /// `listener` is what loading the filter gave.
    pub fn new(listener: OwnedFd) -> Self {
        Self(listener)
    }

    /// Waits for a call. `None` once every process that has the filter is gone.
    pub fn receive(&self) -> Option<libc::seccomp_notif> {
        loop {
            let mut events = [PollFd::new(self.0.as_fd(), PollFlags::POLLIN)];
            match poll(&mut events, PollTimeout::NONE) {
                Err(Errno::EINTR) => continue,
                Ok(_) if events[0].revents() == Some(PollFlags::POLLIN) => {}
                _ => return None,
            }
            // SAFETY: the kernel wants the structure zeroed, and fills it in.
            unsafe {
                let mut request: libc::seccomp_notif = mem::zeroed();
                let listener = self.0.as_raw_fd();
                if libc::ioctl(listener, libc::SECCOMP_IOCTL_NOTIF_RECV, &mut request) == 0 {
                    return Some(request);
                }
            }
        }
    }

    /// Fails if the caller has died, since its id may be another process's by now.
    pub fn check_waiting(&self, id: u64) -> nix::Result<()> {
        // SAFETY: this request reads one `u64`.
        let outcome =
            unsafe { libc::ioctl(self.0.as_raw_fd(), libc::SECCOMP_IOCTL_NOTIF_ID_VALID, &id) };
        Errno::result(outcome).map(drop)
    }

    /// The flags to load a filter with, so that its calls can be [held](Self::hold) where the kernel allows that.
    pub fn flags_for_holding() -> libc::c_ulong {
        let plain = libc::SECCOMP_FILTER_FLAG_NEW_LISTENER;
        let holding = plain | libc::SECCOMP_FILTER_FLAG_WAIT_KILLABLE_RECV;
        let mode = libc::SECCOMP_SET_MODE_FILTER;
        // SAFETY: the kernel checks the flags, and then fails on the null pointer.
        let outcome = unsafe { libc::syscall(libc::SYS_seccomp, mode, holding, ptr::null::<u8>()) };
        match Errno::result(outcome) {
            Err(Errno::EFAULT) => holding,
            _ => plain,
        }
    }

    /// Keeps signals from restarting the call, so that what is done for it happens once.
    ///
    /// The flag is not enough before Linux 6.18, where a signal that comes with the answer still restarts the call
    /// ("seccomp: Fix a race with WAIT_KILLABLE_RECV if the tracer replies too fast"). But a caller that has woken
    /// once goes back to a sleep that only a fatal signal ends. So this wakes it, by offering it a descriptor of its
    /// `own` at a number that no process can have.
    pub fn hold(&self, id: u64, own: &OwnedFd) {
        let offer = libc::seccomp_notif_addfd {
            id,
            flags: libc::SECCOMP_ADDFD_FLAG_SETFD as u32,
            srcfd: own.as_raw_fd() as u32,
            newfd: i32::MAX as u32,
            newfd_flags: 0,
        };
        // SAFETY: this request reads one offer. It returns once the caller has refused it.
        unsafe { libc::ioctl(self.0.as_raw_fd(), libc::SECCOMP_IOCTL_NOTIF_ADDFD, &offer) };
    }

    /// Makes the call return `outcome`, without running it.
    pub fn answer(&self, id: u64, outcome: nix::Result<()>) {
        self.reply(id, outcome.err().map_or(0, |errno| -(errno as i32)), 0);
    }

    /// Lets the call run. The caller may have changed its arguments, so this guards nothing.
    pub(crate) fn let_run(&self, id: u64) {
        self.reply(id, 0, libc::SECCOMP_USER_NOTIF_FLAG_CONTINUE as u32);
    }

    fn reply(&self, id: u64, error: i32, flags: u32) {
        let reply = libc::seccomp_notif_resp {
            id,
            val: 0,
            error,
            flags,
        };
        // SAFETY: this request reads one reply. It fails if the caller has gone, and then nobody is waiting.
        unsafe { libc::ioctl(self.0.as_raw_fd(), libc::SECCOMP_IOCTL_NOTIF_SEND, &reply) };
    }
}
