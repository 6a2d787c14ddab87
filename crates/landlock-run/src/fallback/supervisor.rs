//! Makes a command's `connect` and `listen` calls for it, on copies of its socket and address.
//!
//! It never lets the original call continue, since another thread could change the address after the check.
#![allow(unsafe_code)]

use std::io::IoSliceMut;
use std::os::fd::OwnedFd;
use std::sync::Arc;
use std::thread;

use nix::errno::Errno;
use nix::sys::signal::SigSet;
use nix::sys::socket::{SockaddrLike, SockaddrStorage};
use nix::sys::uio::{RemoteIoVec, process_vm_readv};
use nix::unistd::Pid;
use rustix::process::{PidfdGetfdFlags, pidfd_getfd};
use sandbox_core::{Error, Result};
use sandbox_process::process::{Child, drop_capabilities, open_pidfd, process_of};
use sandbox_process::{Context, Notifications, kernel};

use super::{FIX, Rules};
use crate::confine::NOTIFICATIONS;

/// Fails where the supervisor could not work, before the user is asked to accept gaps for nothing.
pub(crate) fn check_supervision() -> Result<()> {
    if let Some(obstacle) = kernel::COPY_DESCRIPTOR.obstacle() {
        return Err(unsupervised(&obstacle));
    }
    let scope = std::fs::read_to_string("/proc/sys/kernel/yama/ptrace_scope").unwrap_or_default();
    let is_root = nix::unistd::geteuid().is_root();
    match scope.trim() {
        "2" if !is_root => Err(unsupervised("the sysctl kernel.yama.ptrace_scope is 2")),
        "3" => Err(unsupervised("the sysctl kernel.yama.ptrace_scope is 3")),
        _ => Ok(()),
    }
}

fn unsupervised(cause: &str) -> Error {
    Error::Unavailable {
        reason: format!("without user namespaces, a supervisor limits the network, but {cause}"),
        fix: format!(
            "in Docker add --cap-add SYS_PTRACE, or allow the whole network, or {}",
            *FIX
        ),
    }
}

/// Answers `child` and its descendants on a thread that ends when they all have.
pub(crate) fn supervise(child: &Child, rules: Rules) -> Result<()> {
    let notifications = pidfd_getfd(child.handle(), NOTIFICATIONS, PidfdGetfdFlags::empty())
        .map_err(|error| unsupervised(&format!("pidfd_getfd failed: {error}")))?;
    let supervisor = Arc::new(Supervisor {
        notifications: Notifications::new(notifications),
        rules,
    });
    thread::Builder::new()
        .spawn(move || supervisor.run())
        .map(drop)
        .context("starting a thread")
}

struct Supervisor {
    notifications: Notifications,
    rules: Rules,
}

impl Supervisor {
    fn run(self: Arc<Self>) {
        let _ = SigSet::all().thread_block();
        while let Some(request) = self.notifications.receive() {
            // A `connect` can wait for an `accept`, which can wait for another `connect`.
            let supervisor = self.clone();
            if thread::Builder::new()
                .spawn(move || {
                    supervisor
                        .notifications
                        .answer(request.id, supervisor.perform(&request))
                })
                .is_err()
            {
                self.notifications.answer(request.id, Err(Errno::EAGAIN));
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
        self.notifications.hold(request.id, &socket);
        self.notifications.check_waiting(request.id)?;
        drop_capabilities().map_err(from_rustix)?;
        match address {
            Some(address) => self.rules.connect(caller, &socket, &address),
            None => self.rules.listen(&socket, second as i32),
        }
    }
}

pub(super) fn from_rustix(error: rustix::io::Errno) -> Errno {
    Errno::from_raw(error.raw_os_error())
}

fn copy_descriptor(thread: Pid, descriptor: i32) -> nix::Result<OwnedFd> {
    let process = process_of(thread).ok_or(Errno::ESRCH)?;
    let handle = open_pidfd(process).map_err(from_rustix)?;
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
