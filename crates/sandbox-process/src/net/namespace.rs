//! Sockets inside a sandbox's network namespace, made from outside it.
#![allow(unsafe_code)]

use std::collections::VecDeque;
use std::fs::File;
use std::io;
use std::net::{SocketAddr, TcpListener};
use std::os::fd::{AsRawFd, OwnedFd};
use std::path::PathBuf;
use std::sync::{Mutex, PoisonError};

use nix::errno::Errno;
use nix::sched::{CloneFlags, setns};
use nix::sys::socket::{self, AddressFamily, Backlog, SockFlag, SockType, SockaddrStorage};
use nix::unistd::Pid;
use tokio::net::TcpStream;

use super::start_loopback;
use crate::process::{in_helper, owner_of, tree};

const MOST_REMEMBERED: usize = 256;

/// This process's latest connections into a namespace, each as its own port and its server.
static ATTEMPTS: Mutex<VecDeque<(u16, SocketAddr)>> = Mutex::new(VecDeque::new());

/// Whether it was this process that connected from `port` to `server`.
pub(super) fn is_own_attempt(port: u16, server: SocketAddr) -> bool {
    let attempts = ATTEMPTS.lock().unwrap_or_else(PoisonError::into_inner);
    attempts.contains(&(port, server))
}

/// A process in a sandbox's network namespace.
#[derive(Clone, Copy)]
pub enum Member {
    /// The command of a sandbox that is set up.
    Command(Pid),
    /// PID 1 of a sandbox that may not have started its loopback yet.
    NewInit(Pid),
}

pub(super) struct Namespace {
    network: File,

    owner: OwnedFd,
    /// Its `/proc/net`.
    pub(super) tables: PathBuf,
}

impl Namespace {
    pub(super) fn of(member: Member) -> io::Result<Self> {
        let (pid, init) = match member {
            // The sandbox's PID 1 outlasts the command.
            Member::Command(pid) => (pid, tree::parent(pid).ok_or(Errno::ESRCH)?),
            Member::NewInit(pid) => (pid, pid),
        };
        let network = File::open(format!("/proc/{pid}/ns/net"))?;
        let namespace = Self {
            owner: owner_of(&network)?,
            network,
            tables: format!("/proc/{init}/net").into(),
        };
        if let Member::NewInit(_) = member {
            // SAFETY: it makes system calls and nothing else.
            unsafe { namespace.enter(|| Ok(start_loopback()?)) }?;
        }
        Ok(namespace)
    }

    pub(super) fn socket(&self, address: SocketAddr) -> io::Result<OwnedFd> {
        let family = if address.is_ipv4() {
            AddressFamily::Inet
        } else {
            AddressFamily::Inet6
        };
        let create = || {
            Ok(socket::socket(
                family,
                SockType::Stream,
                SockFlag::SOCK_CLOEXEC | SockFlag::SOCK_NONBLOCK,
                None,
            )?)
        };
        // SAFETY: `create` makes one system call and nothing else.
        unsafe { self.enter(create) }
    }

    /// Runs `action` inside, with every right there.
    ///
    /// # Safety
    ///
    /// `action` must not allocate, lock or panic.
    pub(super) unsafe fn enter<T>(
        &self,
        mut action: impl FnMut() -> io::Result<T>,
    ) -> io::Result<T> {
        let inside = || {
            setns(&self.owner, CloneFlags::CLONE_NEWUSER)?;
            setns(&self.network, CloneFlags::CLONE_NEWNET)?;
            action()
        };
        // SAFETY: it makes two system calls, and the caller vouches for the rest.
        unsafe { in_helper(CloneFlags::empty(), inside) }
    }

    /// A socket that has begun to connect to `server`. If it is refused, no command was.
    pub(super) fn client(&self, server: SocketAddr) -> io::Result<OwnedFd> {
        let client = self.socket(server)?;
        // Whoever hears the refusal must wait until the port is noted.
        let mut attempts = ATTEMPTS.lock().unwrap_or_else(PoisonError::into_inner);
        match rustix::net::connect(&client, &server) {
            Err(rustix::io::Errno::INPROGRESS) => {}
            outcome => outcome?,
        }
        let own = SocketAddr::try_from(rustix::net::getsockname(&client)?)?;
        if attempts.len() == MOST_REMEMBERED {
            attempts.pop_front();
        }
        attempts.push_back((own.port(), server));
        Ok(client)
    }

    pub(super) fn listen(&self, address: SocketAddr) -> io::Result<TcpListener> {
        let listener = self.socket(address)?;
        socket::bind(listener.as_raw_fd(), &SockaddrStorage::from(address))?;
        socket::listen(&listener, Backlog::MAXCONN)?;
        Ok(listener.into())
    }

    pub(super) async fn connect(&self, address: SocketAddr) -> io::Result<TcpStream> {
        let stream = TcpStream::from_std(self.client(address)?.into())?;
        stream.writable().await?;
        if let Some(error) = stream.take_error()? {
            return Err(error);
        }
        stream.set_nodelay(true)?;
        Ok(stream)
    }
}
