//! Tells which connections to the sandbox's loopback were meant for a server of the host's.

use std::collections::BTreeSet;
use std::net::{IpAddr, Ipv4Addr, Ipv6Addr, SocketAddr};
use std::path::Path;
use std::time::{Duration, Instant};

use crate::net::publish::host_servers;
use crate::net::{Denials, listeners};

/// The tables of sockets are slow to read, and a client may poll without a pause.
const REFRESH: Duration = Duration::from_millis(250);
const MOST_REMEMBERED: usize = 4096;

#[derive(Default)]
pub(super) struct Refusals {
    /// Whether the host's servers are to stay unknown.
    pub(super) is_silent: bool,
    /// Where the sandbox has had a server of its own. It may be restarting.
    own: BTreeSet<SocketAddr>,
    /// The denials that a server of the sandbox's own would take back.
    noted: BTreeSet<SocketAddr>,
    host_servers: Option<(Instant, Vec<SocketAddr>)>,
    last_review: Option<Instant>,
}

impl Refusals {
    /// Nothing in the sandbox listened at `target`.
    pub(super) fn refused(&mut self, target: SocketAddr, denials: &Denials) {
        let is_own = self.own.contains(&as_localhost(target));
        if !self.is_silent && !is_own && self.has_host_server(target) {
            self.noted.insert(target);
            denials.note(&host_of(target), target.port());
        }
    }

    /// Something in the sandbox listens at `target`.
    pub(super) fn accepted(&mut self, target: SocketAddr, denials: &Denials) {
        let target = as_localhost(target);
        if self.own.len() < MOST_REMEMBERED {
            self.own.insert(target);
        }
        let is_same = |other: &SocketAddr| as_localhost(*other) == target;
        for other in self.noted.extract_if(.., is_same) {
            denials.forget(&host_of(other), other.port());
        }
    }

    /// A program may try a port only to see whether it is free, and then listen there.
    pub(super) fn review(&mut self, tables: &Path, denials: &Denials) {
        let is_due = self.last_review.is_none_or(|at| at.elapsed() > REFRESH);
        if self.noted.is_empty() || !is_due {
            return;
        }
        self.last_review = Some(Instant::now());
        let servers = listeners(tables);
        for target in self.noted.clone() {
            if servers.iter().any(|server| serves(server.address, target)) {
                self.accepted(target, denials);
            }
        }
    }

    fn has_host_server(&mut self, target: SocketAddr) -> bool {
        self.host_servers.take_if(|(at, _)| at.elapsed() > REFRESH);
        let read = || (Instant::now(), host_servers());
        let (_, servers) = self.host_servers.get_or_insert_with(read);
        servers.iter().any(|&server| serves(server, target))
    }
}

fn serves(server: SocketAddr, target: SocketAddr) -> bool {
    // A server on every IPv6 address mostly takes IPv4 too.
    let has_family = server.is_ipv6() || target.is_ipv4();
    let has_address = server.ip() == target.ip() || server.ip().is_unspecified() && has_family;
    server.port() == target.port() && has_address
}

/// A client of `localhost` tries both of its addresses, and needs only one.
fn as_localhost(mut address: SocketAddr) -> SocketAddr {
    if address.ip() == Ipv6Addr::LOCALHOST {
        address.set_ip(Ipv4Addr::LOCALHOST.into());
    }
    address
}

fn host_of(address: SocketAddr) -> String {
    match address.ip() {
        IpAddr::V4(address) => address.to_string(),
        IpAddr::V6(address) => format!("[{address}]"),
    }
}
