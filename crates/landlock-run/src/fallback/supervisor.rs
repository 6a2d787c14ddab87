//! Makes a command's `connect` and `listen` calls for it, on copies of its socket and address.
//!
//! It never lets the original call continue, since another thread could change the address after the check.
#![allow(unsafe_code)]

use std::io::IoSliceMut;
use std::os::fd::{AsFd, AsRawFd, OwnedFd};
use std::sync::Arc;
use std::{mem, thread};

use nix::errno::Errno;
use nix::poll::{PollFd, PollFlags, PollTimeout, poll};
use nix::sys::signal::SigSet;
use nix::sys::socket::{SockaddrLike, SockaddrStorage};
use nix::sys::uio::{RemoteIoVec, process_vm_readv};
use nix::unistd::Pid;
use rustix::process::{PidfdFlags, PidfdGetfdFlags, pidfd_getfd, pidfd_open};
use sandbox_core::{Error, Result};
use sandbox_process::Context;
use sandbox_process::process::{Child, drop_capabilities, process_of};

use super::Rules;
use crate::confine::NOTIFICATIONS;

/// Answers `child` and its descendants on a thread that ends when they all have.
pub(crate) fn supervise(child: &Child, rules: Rules) -> Result<()> {
    let notifications =
        pidfd_getfd(child.handle(), NOTIFICATIONS, PidfdGetfdFlags::empty()).map_err(|error| Error::Unavailable {
            reason: format!("without user namespaces, limiting the network needs pidfd_getfd, which failed: {error}"),
            fix: "in Docker add --cap-add SYS_PTRACE, or allow the whole network".into(),
        })?;
    let supervisor = Arc::new(Supervisor {
        notifications,
        rules,
    });
    thread::Builder::new()
        .spawn(move || supervisor.run())
        .map(drop)
        .context("starting a thread")
}

struct Supervisor {
    notifications: OwnedFd,
    rules: Rules,
}

impl Supervisor {
    fn run(self: Arc<Self>) {
        let _ = SigSet::all().thread_block();
        while let Some(request) = self.next() {
            // A `connect` can wait for an `accept`, which can wait for another `connect`.
            let supervisor = self.clone();
            if thread::Builder::new()
                .spawn(move || supervisor.answer(request.id, supervisor.perform(&request)))
                .is_err()
            {
                self.answer(request.id, Err(Errno::EAGAIN));
            }
        }
    }

    fn next(&self) -> Option<libc::seccomp_notif> {
        loop {
            let mut events = [PollFd::new(self.notifications.as_fd(), PollFlags::POLLIN)];
            match poll(&mut events, PollTimeout::NONE) {
                Err(Errno::EINTR) => continue,
                Ok(_) if events[0].revents() == Some(PollFlags::POLLIN) => {}
                _ => return None,
            }
            // SAFETY: the kernel wants the structure zeroed, and fills it in.
            unsafe {
                let mut request: libc::seccomp_notif = mem::zeroed();
                if libc::ioctl(
                    self.notifications.as_raw_fd(),
                    libc::SECCOMP_IOCTL_NOTIF_RECV,
                    &mut request,
                ) == 0
                {
                    return Some(request);
                }
            }
        }
    }

    fn perform(&self, request: &libc::seccomp_notif) -> nix::Result<()> {
        let [descriptor, second, third, ..] = request.data.args;
        let caller = Pid::from_raw(request.pid as i32);
        let socket = copy_descriptor(caller, descriptor as i32)?;
        let is_connect = libc::c_long::from(request.data.nr) == libc::SYS_connect;
        let address = is_connect
            .then(|| copy_address(caller, second as usize, third as u32))
            .transpose()?;
        // If the caller has died, its id may be another process's by now.
        // SAFETY: this request reads one `u64`.
        Errno::result(unsafe {
            libc::ioctl(
                self.notifications.as_raw_fd(),
                libc::SECCOMP_IOCTL_NOTIF_ID_VALID,
                &request.id,
            )
        })?;
        drop_capabilities().map_err(from_rustix)?;
        match address {
            Some(address) => self.rules.connect(caller, &socket, &address),
            None => self.rules.listen(&socket, second as i32),
        }
    }

    fn answer(&self, id: u64, outcome: nix::Result<()>) {
        let reply = libc::seccomp_notif_resp {
            id,
            val: 0,
            error: outcome.err().map_or(0, |errno| -(errno as i32)),
            flags: 0,
        };
        // SAFETY: this request reads one reply. It fails if the caller has gone, and then nobody is waiting.
        unsafe {
            libc::ioctl(
                self.notifications.as_raw_fd(),
                libc::SECCOMP_IOCTL_NOTIF_SEND,
                &reply,
            )
        };
    }
}

pub(super) fn from_rustix(error: rustix::io::Errno) -> Errno {
    Errno::from_raw(error.raw_os_error())
}

fn copy_descriptor(thread: Pid, descriptor: i32) -> nix::Result<OwnedFd> {
    let process = process_of(thread)
        .and_then(|pid| rustix::process::Pid::from_raw(pid.as_raw()))
        .ok_or(Errno::ESRCH)?;
    let handle = pidfd_open(process, PidfdFlags::empty()).map_err(from_rustix)?;
    pidfd_getfd(handle, descriptor, PidfdGetfdFlags::empty()).map_err(from_rustix)
}

fn copy_address(caller: Pid, base: usize, length: u32) -> nix::Result<SockaddrStorage> {
    let mut bytes = [0; size_of::<libc::sockaddr_storage>()];
    let wanted = bytes.get_mut(..length as usize).ok_or(Errno::EINVAL)?;
    process_vm_readv(
        caller,
        &mut [IoSliceMut::new(wanted)],
        &[RemoteIoVec {
            base,
            len: length as usize,
        }],
    )?;
    // SAFETY: `bytes` holds at least `length` bytes, which are copied bytewise.
    unsafe { SockaddrStorage::from_raw(bytes.as_ptr().cast(), Some(length)) }.ok_or(Errno::EINVAL)
}
