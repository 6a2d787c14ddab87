//! Leading a direct connection through the proxy, where a supervisor makes it and no namespace
//! could catch it.

use std::collections::BTreeMap;
use std::net::{IpAddr, Ipv4Addr, Ipv6Addr, SocketAddr};
use std::os::fd::OwnedFd;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use nix::errno::Errno;
use rustix::net::{AddressFamily, bind, connect, getsockname};

use super::secret::{Secrets, Target};

/// The connections to the proxy that were meant for a server with a secret header.
#[derive(Clone)]
pub struct Detours {
    secrets: Arc<Secrets>,
    proxy_port: u16,
    /// By the client's port.
    targets: Arc<Mutex<BTreeMap<u16, Target>>>,
}

impl Detours {
    pub(super) fn new(secrets: Arc<Secrets>, proxy_port: u16) -> Self {
        Self {
            secrets,
            proxy_port,
            targets: Arc::default(),
        }
    }

    /// Whether a connection to this server needs one.
    pub fn is_needed(&self, host: &str, port: u16) -> bool {
        self.secrets.are_for(&Target::new(host, port))
    }

    /// Connects `socket` to the proxy, which will take it for a connection to `host`.
    pub fn connect(&self, socket: &OwnedFd, host: &str, port: u16) -> nix::Result<()> {
        let outcome = self.try_connect(socket, Target::new(host, port));
        outcome.map_err(|error| Errno::from_raw(error.raw_os_error()))
    }

    fn try_connect(&self, socket: &OwnedFd, target: Target) -> rustix::io::Result<()> {
        use rustix::io::Errno;

        let (any, proxy): (IpAddr, IpAddr) = match getsockname(socket)?.address_family() {
            AddressFamily::INET6 => (
                Ipv6Addr::UNSPECIFIED.into(),
                Ipv4Addr::LOCALHOST.to_ipv6_mapped().into(),
            ),
            _ => (Ipv4Addr::UNSPECIFIED.into(), Ipv4Addr::LOCALHOST.into()),
        };
        // The port must be known before the proxy can accept it. This fails if it has one already.
        let _ = bind(socket, &SocketAddr::new(any, 0));
        let own_port = SocketAddr::try_from(getsockname(socket)?)?.port();
        self.lock().insert(own_port, target);
        let outcome = connect(socket, &SocketAddr::new(proxy, self.proxy_port));
        if !matches!(outcome, Ok(()) | Err(Errno::INPROGRESS)) {
            self.lock().remove(&own_port);
        }
        outcome
    }

    /// Where the client on this port wanted to go, if not to the proxy.
    pub(super) fn take(&self, client_port: u16) -> Option<Target> {
        self.lock().remove(&client_port)
    }

    fn lock(&self) -> MutexGuard<'_, BTreeMap<u16, Target>> {
        self.targets.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
