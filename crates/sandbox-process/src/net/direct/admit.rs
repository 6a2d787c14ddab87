//! Accepts one connection that a command has begun to an outside address.

use std::io;
use std::net::SocketAddr;
use std::os::fd::AsRawFd;
use std::time::Duration;

use nix::errno::Errno;
use nix::sys::socket::{self, Backlog, SockaddrStorage, setsockopt, sockopt};
use tokio::net::{TcpListener, TcpStream};

use super::packet::Packet;
use super::tap::{self, Tap};
use crate::net::namespace::Namespace;

/// The handshake is over at once, unless the client has given up.
const LONGEST_HANDSHAKE: Duration = Duration::from_millis(250);

/// Listens at the target of `syn` for a moment, and sends that again. Only one may run at a time.
pub(super) async fn admit(syn: &Packet, namespace: &Namespace, tap: &Tap) -> io::Result<TcpStream> {
    let target = SocketAddr::from(syn.target);
    let listener = namespace.socket(target)?;
    setsockopt(&listener, sockopt::IpTransparent, &true)?;
    setsockopt(&listener, sockopt::ReuseAddr, &true)?;
    // Another client's SYN must wait for its own turn, and not be reset when this closes.
    tap::admit_only(&listener, syn.source.port())?;

    let bind = || socket::bind(listener.as_raw_fd(), &SockaddrStorage::from(target));
    let is_taken = match bind() {
        Err(Errno::EADDRINUSE) => true,
        bound => bound.map(|()| false)?,
    };
    // A command's server has this port on every address. Only a socket in repair may share it.
    if is_taken {
        setsockopt(&listener, sockopt::TcpRepair, &1)?;
        bind()?;
    }
    socket::listen(&listener, Backlog::MAXCONN)?;
    let listener = TcpListener::from_std(listener.into())?;

    tap.send(&syn.repeated());
    let (client, _) = tokio::time::timeout(LONGEST_HANDSHAKE, listener.accept()).await??;
    if is_taken {
        setsockopt(&client, sockopt::TcpRepair, &0)?;
        setsockopt(&client, sockopt::ReuseAddr, &true)?;
    }
    client.set_nodelay(true)?;
    Ok(client)
}
