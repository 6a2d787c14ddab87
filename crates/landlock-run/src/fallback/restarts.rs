//! Keeps a signal from making a supervised `connect` happen twice.
//!
//! A signal ends a command's wait for the supervisor, which connects all the same. The kernel then restarts the
//! call, and the second attempt finds the socket connected. Go sends itself such signals all the time.
#![allow(unsafe_code)]

use std::os::fd::{AsRawFd, OwnedFd};
use std::ptr;
use std::sync::LazyLock;

use nix::errno::Errno;
use nix::sys::socket::{SockaddrStorage, getpeername};

/// Before this release, a signal that came just before the answer restarted even a call that waits for it.
const FIRST_RELIABLE_RELEASE: (u32, u32) = (6, 18);

/// The flags to load the supervised filter with. Where it can, a call that has been taken up waits for its answer.
pub(crate) fn listener_flags() -> libc::c_ulong {
    let plain = libc::SECCOMP_FILTER_FLAG_NEW_LISTENER;
    let waiting = plain | libc::SECCOMP_FILTER_FLAG_WAIT_KILLABLE_RECV;
    let mode = libc::SECCOMP_SET_MODE_FILTER;
    // SAFETY: the kernel checks the flags, and then fails on the null pointer.
    let outcome = unsafe { libc::syscall(libc::SYS_seccomp, mode, waiting, ptr::null::<u8>()) };
    match Errno::result(outcome) {
        Err(Errno::EFAULT) => waiting,
        _ => plain,
    }
}

/// Runs `connect`. Where this may be a restart, it gives what the first attempt would have.
pub(super) fn connect_once(
    socket: &OwnedFd,
    address: &SockaddrStorage,
    connect: impl FnOnce() -> nix::Result<()>,
) -> nix::Result<()> {
    static MAY_RESTART: LazyLock<bool> = LazyLock::new(may_restart);
    if !*MAY_RESTART {
        return connect();
    }
    // A unix socket's peer goes by the name that it bound, which may be another than the one asked for.
    let has_that_peer = || {
        let peer = getpeername::<SockaddrStorage>(socket.as_raw_fd());
        peer.is_ok_and(|peer| peer.as_unix_addr().is_some() || port(&peer) == port(address))
    };
    // The checks take time, and under a steady stream of signals no attempt would outlast them.
    if has_that_peer() {
        return Ok(());
    }
    match connect() {
        Err(Errno::EALREADY) => Err(Errno::EINPROGRESS),
        // A connection by name goes to a relay, which has another port.
        Err(Errno::EISCONN) => Ok(()),
        other => other,
    }
}

/// The addresses themselves may differ, as when `0.0.0.0` was asked for.
fn port(address: &SockaddrStorage) -> Option<u16> {
    super::rules::internet_address(address).map(|address| address.port())
}

fn may_restart() -> bool {
    let release = std::fs::read_to_string("/proc/sys/kernel/osrelease").unwrap_or_default();
    let mut numbers = release
        .split(['.', '-'])
        .map(|part| part.parse().unwrap_or(0));
    let major = numbers.next().unwrap_or(0);
    let minor = numbers.next().unwrap_or(0);
    let waits = listener_flags() & libc::SECCOMP_FILTER_FLAG_WAIT_KILLABLE_RECV != 0;
    !waits || (major, minor) < FIRST_RELIABLE_RELEASE
}
