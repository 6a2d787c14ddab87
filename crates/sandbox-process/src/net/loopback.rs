//! The loopback of a network namespace.
#![allow(unsafe_code)]

use std::net::{SocketAddr, TcpStream};
use std::os::fd::AsRawFd;
use std::time::Duration;
use std::{io, mem};

use nix::errno::Errno;
use nix::sys::socket::{AddressFamily, SockFlag, SockType, socket};
use nix::unistd::Pid;

use super::namespace::{Member, Namespace};

/// Only a server whose queue is full lets a client wait.
const LONGEST_CONNECT: Duration = Duration::from_secs(10);

/// The way to a sandbox's servers, from outside.
pub(crate) struct Loopback(Namespace);

impl Loopback {
    pub(crate) fn of(member: Pid) -> io::Result<Self> {
        Namespace::of(Member::Command(member)).map(Self)
    }

    pub(crate) fn connect(&self, address: SocketAddr) -> io::Result<TcpStream> {
        let stream = TcpStream::from(self.0.client(address)?);
        stream.set_nonblocking(false)?;
        // Linux applies it to `connect` too, which here waits for the attempt that has begun.
        stream.set_write_timeout(Some(LONGEST_CONNECT))?;
        rustix::net::connect(&stream, &address)?;
        stream.set_write_timeout(None)?;
        Ok(stream)
    }
}

/// Brings it up, from inside a new namespace. It does not allocate.
pub fn start_loopback() -> nix::Result<()> {
    let handle = socket(
        AddressFamily::Inet,
        SockType::Datagram,
        SockFlag::SOCK_CLOEXEC,
        None,
    )?;
    // SAFETY: an all-zero `ifreq` is valid.
    let mut request: libc::ifreq = unsafe { mem::zeroed() };
    request.ifr_name[..2].copy_from_slice(&[b'l' as _, b'o' as _]);
    request.ifr_ifru.ifru_flags = (libc::IFF_UP | libc::IFF_LOOPBACK | libc::IFF_RUNNING) as _;
    // SAFETY: this request reads one `ifreq`.
    Errno::result(unsafe { libc::ioctl(handle.as_raw_fd(), libc::SIOCSIFFLAGS as _, &request) })
        .map(drop)
}
