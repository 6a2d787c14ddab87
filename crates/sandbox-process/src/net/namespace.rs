//! Sockets inside a sandbox's network namespace, made from outside it.
#![allow(unsafe_code)]

use std::fs::File;
use std::io;
use std::net::{SocketAddr, TcpListener};
use std::os::fd::{AsRawFd, OwnedFd};
use std::path::PathBuf;

use nix::errno::Errno;
use nix::sched::{CloneFlags, setns};
use nix::sys::socket::{self, AddressFamily, Backlog, SockFlag, SockType, SockaddrStorage};
use nix::unistd::Pid;
use tokio::net::{TcpSocket, TcpStream};

use crate::process::{in_helper, owner_of, tree};

pub(super) struct Namespace {
    network: File,

    owner: OwnedFd,
    /// Its `/proc/net`.
    pub(super) tables: PathBuf,
}

impl Namespace {
    pub(super) fn of(member: Pid) -> io::Result<Self> {
        let network = File::open(format!("/proc/{member}/ns/net"))?;
        let owner = owner_of(&network)?;
        // The sandbox's PID 1 outlasts the command.
        let init = tree::parent(member).ok_or(Errno::ESRCH)?;
        Ok(Self {
            network,
            owner,
            tables: format!("/proc/{init}/net").into(),
        })
    }

    pub(super) fn socket(&self, address: SocketAddr) -> io::Result<OwnedFd> {
        let family = if address.is_ipv4() {
            AddressFamily::Inet
        } else {
            AddressFamily::Inet6
        };
        let create = || {
            setns(&self.owner, CloneFlags::CLONE_NEWUSER)?;
            setns(&self.network, CloneFlags::CLONE_NEWNET)?;
            Ok(socket::socket(
                family,
                SockType::Stream,
                SockFlag::SOCK_CLOEXEC | SockFlag::SOCK_NONBLOCK,
                None,
            )?)
        };
        // SAFETY: `create` makes three system calls and nothing else.
        unsafe { in_helper(CloneFlags::empty(), create) }
    }

    pub(super) fn listen(&self, address: SocketAddr) -> io::Result<TcpListener> {
        let listener = self.socket(address)?;
        socket::bind(listener.as_raw_fd(), &SockaddrStorage::from(address))?;
        socket::listen(&listener, Backlog::MAXCONN)?;
        Ok(listener.into())
    }

    pub(super) async fn connect(&self, address: SocketAddr) -> io::Result<TcpStream> {
        let stream = TcpSocket::from_std_stream(self.socket(address)?.into())
            .connect(address)
            .await?;
        stream.set_nodelay(true)?;
        Ok(stream)
    }
}
