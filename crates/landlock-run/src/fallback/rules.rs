//! Where a command that shares the host's network may connect: the proxy, what is granted, and its own servers.

use std::collections::BTreeSet;
use std::fs;
use std::net::{IpAddr, Ipv4Addr, SocketAddr};
use std::os::fd::{AsRawFd, OwnedFd};
use std::path::Path;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError, Weak};

use nix::errno::Errno;
use nix::fcntl::{OFlag, open};
use nix::sys::socket::{
    self, Backlog, SockaddrStorage, UnixAddr, getsockname, setsockopt, sockopt,
};
use nix::sys::stat::{Mode, fstat};
use nix::unistd::Pid;
use sandbox_core::Network;
use sandbox_process::net::{DNS_PORT, Denials, Detours, Resolver, listeners};
use sandbox_process::{Layout, Reason, sockets};

use super::names::{connect_by_name, connect_to_resolver};

pub(crate) struct Rules {
    network: Network,
    proxy_port: Option<u16>,
    detours: Option<Detours>,
    layout: Layout,
    denials: Denials,
    resolver: Arc<Resolver>,
    own: Arc<Mutex<OwnServers>>,
}

/// The servers of a sandbox's calls and jobs, for as long as any of those runs.
#[derive(Default)]
pub(crate) struct SharedServers(Mutex<Weak<Mutex<OwnServers>>>);

impl SharedServers {
    fn join(&self) -> Arc<Mutex<OwnServers>> {
        let mut slot = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        let servers = slot.upgrade().unwrap_or_default();
        *slot = Arc::downgrade(&servers);
        servers
    }
}

#[derive(Default)]
struct OwnServers {
    inodes: BTreeSet<u64>,
    abstract_names: BTreeSet<Vec<u8>>,
}

impl Rules {
    pub(crate) fn new(
        network: Network,
        proxy_port: Option<u16>,
        detours: Option<Detours>,
        layout: Layout,
        denials: Denials,
        servers: &SharedServers,
    ) -> Self {
        Self {
            resolver: Arc::new(Resolver::new(network.clone())),
            network,
            proxy_port,
            detours,
            layout,
            denials,
            own: servers.join(),
        }
    }

    pub(super) fn listen(&self, socket: &OwnedFd, backlog: i32) -> nix::Result<()> {
        let address: SockaddrStorage = getsockname(socket.as_raw_fd())?;
        if internet_address(&address).is_some_and(|address| !address.ip().is_loopback()) {
            // Other machines must not reach it.
            setsockopt(socket, sockopt::BindToDevice, &"lo".into())?;
        }
        let mut own = self.own();
        own.inodes.insert(fstat(socket)?.st_ino);
        own.abstract_names.extend(
            address
                .as_unix_addr()
                .and_then(UnixAddr::as_abstract)
                .map(<[u8]>::to_vec),
        );
        socket::listen(socket, Backlog::new(backlog).unwrap_or(Backlog::MAXCONN))
    }

    pub(super) fn connect(
        &self,
        caller: Pid,
        socket: &OwnedFd,
        address: &SockaddrStorage,
    ) -> nix::Result<()> {
        let unix = address.as_unix_addr();
        if let Some(path) = unix.and_then(UnixAddr::path) {
            return self.connect_to_path(caller, socket, path);
        }
        if let Some(peer) = internet_address(address)
            && let Some((detours, host)) = self.detour_to(peer)
        {
            return detours.connect(socket, &host, peer.port());
        }
        if let Some(peer) = internet_address(address)
            && !self.network.allows(&peer.ip().to_string(), peer.port())
        {
            let is_ipv6 = address.as_sockaddr_in6().is_some();
            if peer.port() == DNS_PORT {
                return connect_to_resolver(socket, is_ipv6, &self.resolver, &self.denials);
            }
            // `localhost` has two addresses, and the command chooses.
            let name = self.resolver.name_at(peer);
            if let Some(name) = name.filter(|name| name != "localhost") {
                let host = (name.as_str(), peer.port());
                return connect_by_name(socket, is_ipv6, host, &self.network, &self.denials);
            }
        }
        match (
            internet_address(address),
            unix.and_then(UnixAddr::as_abstract),
        ) {
            (Some(peer), _) => self.check_internet(peer)?,
            (_, Some(name)) if self.own().abstract_names.contains(name) => {}
            _ => return Err(Errno::EACCES),
        }
        socket::connect(socket.as_raw_fd(), address)
    }

    /// The granted name of `peer`, if requests to it need a secret header.
    fn detour_to(&self, peer: SocketAddr) -> Option<(&Detours, String)> {
        let detours = self.detours.as_ref()?;
        let port = peer.port();
        if peer.ip() == Ipv4Addr::LOCALHOST && Some(port) == self.proxy_port {
            return None;
        }
        let mut names = self
            .resolver
            .name_at(peer)
            .into_iter()
            .chain([peer.ip().to_string()]);
        let is_it =
            |name: &String| self.network.allows(name, port) && detours.is_needed(name, port);
        Some((detours, names.find(is_it)?))
    }

    fn check_internet(&self, peer: SocketAddr) -> nix::Result<()> {
        let (host, port) = (peer.ip().to_string(), peer.port());
        let is_local = peer.ip().is_loopback() || peer.ip().is_unspecified();
        let is_proxy = peer.ip() == Ipv4Addr::LOCALHOST && Some(port) == self.proxy_port;
        let is_granted = |name: &str| self.network.grant(name, port).is_some();
        if is_proxy {
            return Ok(());
        }
        if is_granted(&host) || peer.ip().is_loopback() && is_granted("localhost") {
            self.denials.note_allowed(&host, port);
            return Ok(());
        }
        if is_local {
            let mut servers = listeners("/proc/net".as_ref());
            servers.retain(|server| server.address.port() == port);
            if servers.is_empty() {
                return Err(Errno::ECONNREFUSED);
            }
            // A host server can have the same port at another address.
            if servers
                .iter()
                .all(|server| self.own().inodes.contains(&server.inode))
            {
                return Ok(());
            }
        }
        self.denials.note(
            &if peer.is_ipv6() {
                format!("[{host}]")
            } else {
                host
            },
            port,
        );
        Err(Errno::EACCES)
    }

    /// Connects through a handle on the socket's file, so that the path cannot change after the check.
    fn connect_to_path(&self, caller: Pid, socket: &OwnedFd, path: &Path) -> nix::Result<()> {
        let path = Path::new(&format!("/proc/{caller}/cwd")).join(path);
        let file = open(&path, OFlag::O_PATH | OFlag::O_CLOEXEC, Mode::empty())?;
        let handle = format!("/proc/self/fd/{}", file.as_raw_fd());
        let real = fs::read_link(&handle).map_err(|_| Errno::EACCES)?;
        let is_named = self
            .layout
            .covering(&real)
            .is_some_and(|(at, entry)| at == real && entry.reason == Reason::Mount);
        if !is_named && !self.layout.is_writable(&real) {
            if let Some(denial) = sockets::denial_for(&real) {
                self.denials.add(denial);
            }
            return Err(Errno::EACCES);
        }
        socket::connect(socket.as_raw_fd(), &UnixAddr::new(handle.as_str())?)
    }

    fn own(&self) -> MutexGuard<'_, OwnServers> {
        self.own.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

fn internet_address(address: &SockaddrStorage) -> Option<SocketAddr> {
    let ipv4 = address
        .as_sockaddr_in()
        .map(|address| (IpAddr::V4(address.ip()), address.port()));
    let ipv6 = address
        .as_sockaddr_in6()
        .map(|address| (address.ip().to_canonical(), address.port()));
    ipv4.or(ipv6).map(SocketAddr::from)
}
