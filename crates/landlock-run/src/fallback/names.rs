//! Host names on the fallback tier, where a command's resolver must ask over TCP.

use std::net::{IpAddr, Ipv4Addr, Ipv6Addr, SocketAddr, TcpListener, ToSocketAddrs};
use std::os::fd::{AsRawFd, OwnedFd};
use std::sync::Arc;
use std::thread;

use nix::errno::Errno;
use nix::sys::socket::{self, SockaddrStorage};
use sandbox_core::Network;
use sandbox_process::net::{Denials, Resolver};

/// Connects `socket` to the sandbox's own name server, whichever one it asked for.
pub(super) fn connect_to_resolver(
    socket: &OwnedFd,
    is_ipv6: bool,
    resolver: &Arc<Resolver>,
    denials: &Denials,
) -> nix::Result<()> {
    let loopback: IpAddr = if is_ipv6 {
        Ipv6Addr::LOCALHOST.into()
    } else {
        Ipv4Addr::LOCALHOST.into()
    };
    let listener = TcpListener::bind((loopback, 0)).map_err(|_| Errno::EACCES)?;
    let address = listener.local_addr().map_err(|_| Errno::EACCES)?;
    let outcome = socket::connect(socket.as_raw_fd(), &SockaddrStorage::from(address));
    if matches!(outcome, Ok(()) | Err(Errno::EINPROGRESS)) {
        let resolver = resolver.clone();
        let denials = denials.clone();
        let serve = move || {
            let (client, _) = listener.accept()?;
            drop(listener);
            resolver.serve(client, &denials)
        };
        let thread = thread::Builder::new().spawn(serve);
        thread.map_err(|_| Errno::EAGAIN)?;
    }
    outcome
}

/// Connects `socket` to the host `name`, by the rule that the proxy follows.
pub(super) fn connect_by_name(
    socket: &OwnedFd,
    is_ipv6: bool,
    (name, port): (&str, u16),
    network: &Network,
    denials: &Denials,
) -> nix::Result<()> {
    let refuse = || {
        denials.note(name, port);
        Errno::EACCES
    };
    let grant = network.grant(name, port).ok_or_else(refuse)?;
    let found = (name, port).to_socket_addrs();
    let addresses: Vec<SocketAddr> = found.map_err(|_| Errno::EHOSTUNREACH)?.collect();
    if !addresses.iter().all(|address| grant.covers(address.ip())) {
        return Err(refuse());
    }
    denials.note_allowed(name, port);
    // A socket has one family, and one try.
    let address = match addresses.iter().min_by_key(|address| address.is_ipv6()) {
        Some(SocketAddr::V4(address)) if is_ipv6 => (address.ip().to_ipv6_mapped(), port).into(),
        Some(&address) if address.is_ipv6() == is_ipv6 => address,
        _ => return Err(Errno::EHOSTUNREACH),
    };
    socket::connect(socket.as_raw_fd(), &SockaddrStorage::from(address))
}
