//! The servers that a sandbox's own real programs have started.
//!
//! They are the sandbox's, so reaching one needs no grant, and none is ever sent a secret.

#![allow(clippy::disallowed_types, reason = "the socket is the sandbox's own")]

use std::io::{self, ErrorKind, Read, Write};
use std::net::{IpAddr, Ipv4Addr, Ipv6Addr, SocketAddr, TcpStream};
use std::sync::Arc;
use std::time::Duration;

use ureq::Agent;
use ureq::config::Config;
use ureq::http::Uri;
use ureq::unversioned::resolver::{ResolvedSocketAddrs, Resolver};
use ureq::unversioned::transport::{
    Buffers, ConnectionDetails, Connector, LazyBuffers, NextTimeout, RustlsConnector, Transport,
};
use url::{Host, Url};
use vbash_kernel::Worker;

use crate::access::{Access, endpoint};
use crate::failure::Failure;
use crate::target::Target;
use crate::tls::CheckedTls;

const IPV4: IpAddr = IpAddr::V4(Ipv4Addr::LOCALHOST);
const IPV6: IpAddr = IpAddr::V6(Ipv6Addr::LOCALHOST);

/// The loopback of a sandbox's real programs.
pub trait Loopback: Send + Sync {
    /// Connects to a server there, if one listens at this address.
    fn connect(&self, address: SocketAddr) -> io::Result<Option<TcpStream>>;

    /// Whether a server outside the sandbox listens on this port.
    fn has_host_server(&self, port: u16) -> bool;
}

/// A connection to a server in the sandbox. `None` leaves the request to the policy.
pub(crate) fn connect(access: &Access, url: &Url) -> Result<Option<TcpStream>, Failure> {
    let (host, port) = endpoint(url);
    let addresses = local_addresses(url);
    let Some(loopback) = access.loopback.clone() else {
        return Ok(None);
    };
    let is_granted = access.network.grant(host, port).is_some();
    // The embedder means a server of its own there.
    let has_secret = access
        .secrets
        .iter()
        .any(|secret| secret.is_for(host, port));
    if addresses.is_empty() || is_granted && has_secret {
        return Ok(None);
    }
    let refused = Failure::CannotConnect(host.into(), port);
    let worker = Worker::start(move || {
        for address in addresses {
            match loopback.connect(SocketAddr::new(address, port)) {
                Ok(None) => {}
                Ok(stream) => return Ok(stream),
                Err(error) => return Err(Failure::Broken(error.to_string())),
            }
        }
        // A grant would not help, so this must not count as a denial.
        if !is_granted && !loopback.has_host_server(port) {
            return Err(refused);
        }
        Ok(None)
    })?;
    worker.join()?
}

/// None, unless the URL names this machine.
pub(crate) fn local_addresses(url: &Url) -> Vec<IpAddr> {
    let address = match url.host() {
        Some(Host::Domain(name)) if name == "localhost" || name.ends_with(".localhost") => {
            return vec![IPV4, IPV6];
        }
        Some(Host::Ipv4(address)) => IpAddr::V4(address),
        Some(Host::Ipv6(address)) => IpAddr::V6(address).to_canonical(),
        _ => return Vec::new(),
    };
    match address {
        _ if address.is_loopback() => vec![address],
        // Servers print the address that they are bound to, and Linux takes it for the loopback.
        IpAddr::V4(_) if address.is_unspecified() => vec![IPV4],
        IpAddr::V6(_) if address.is_unspecified() => vec![IPV6],
        _ => Vec::new(),
    }
}

/// An agent for one request over `stream`.
pub(crate) fn agent(config: Config, stream: TcpStream, tls: CheckedTls, target: Target) -> Agent {
    let connected = Connected(Arc::new(stream));
    let connector = connected
        .clone()
        .chain(tls)
        .chain(RustlsConnector::default())
        .chain(target);
    Agent::with_parts(config, connector, connected)
}

/// Answers both the look-up and the dialling with a socket that is open already.
#[derive(Clone, Debug)]
struct Connected(Arc<TcpStream>);

impl Resolver for Connected {
    fn resolve(
        &self,
        _: &Uri,
        _: &Config,
        _: NextTimeout,
    ) -> Result<ResolvedSocketAddrs, ureq::Error> {
        let mut addresses = self.empty();
        addresses.push(self.0.peer_addr()?);
        Ok(addresses)
    }
}

impl Connector for Connected {
    type Out = Socket;

    fn connect(
        &self,
        details: &ConnectionDetails,
        _: Option<()>,
    ) -> Result<Option<Socket>, ureq::Error> {
        let stream = self.0.clone();
        stream.set_nodelay(true)?;
        let handle = Arc::downgrade(&stream);
        (details.register_shutdown)(handle)?;
        let config = details.config;
        let buffers = LazyBuffers::new(config.input_buffer_size(), config.output_buffer_size());
        Ok(Some(Socket { stream, buffers }))
    }
}

/// ureq does not export its own transport over a socket.
#[derive(Debug)]
struct Socket {
    stream: Arc<TcpStream>,
    buffers: LazyBuffers,
}

impl Transport for Socket {
    fn buffers(&mut self) -> &mut dyn Buffers {
        &mut self.buffers
    }

    fn transmit_output(&mut self, amount: usize, timeout: NextTimeout) -> Result<(), ureq::Error> {
        let timeout = timeout.for_write();
        self.stream.set_write_timeout(time_left(timeout)?)?;
        let written = (&*self.stream).write_all(&self.buffers.output()[..amount]);
        written.map_err(|error| failure(error, timeout))
    }

    fn await_input(&mut self, timeout: NextTimeout) -> Result<bool, ureq::Error> {
        let timeout = timeout.for_read();
        self.stream.set_read_timeout(time_left(timeout)?)?;
        let count = loop {
            match (&*self.stream).read(self.buffers.input_append_buf()) {
                Err(error) if error.kind() == ErrorKind::Interrupted => {}
                read => break read.map_err(|error| failure(error, timeout))?,
            }
        };
        self.buffers.input_appended(count);
        Ok(count > 0)
    }

    /// It is never used for a second request.
    fn is_open(&mut self) -> bool {
        false
    }
}

fn time_left(timeout: NextTimeout) -> Result<Option<Duration>, ureq::Error> {
    if timeout.after.is_zero() {
        return Err(ureq::Error::Timeout(timeout.reason));
    }
    Ok(timeout.not_zero().map(|time| *time))
}

fn failure(error: io::Error, timeout: NextTimeout) -> ureq::Error {
    match error.kind() {
        ErrorKind::WouldBlock | ErrorKind::TimedOut => ureq::Error::Timeout(timeout.reason),
        _ => error.into(),
    }
}
