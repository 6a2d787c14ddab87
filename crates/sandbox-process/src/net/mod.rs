//! A sandbox's only ways to and from the network: the proxy, and ports relayed to or from the host's loopback.

mod denials;
mod detour;
mod dial;
mod direct;
mod download;
mod hop;
mod listeners;
mod loopback;
mod namespace;
mod peer;
mod proxy;
mod publish;
mod secret;
mod service;
mod shared;
mod slots;
mod splice;
mod variables;

use std::io;
use std::net::{IpAddr, Ipv4Addr, Ipv6Addr, SocketAddr, TcpListener};
use std::os::fd::{AsFd, BorrowedFd};
use std::sync::Arc;
use std::time::Duration;

use nix::poll::{PollFd, PollFlags, PollTimeout};
use nix::sys::signal::{SigSet, Signal};
use sandbox_core::{Approver, Denial, Network, Result};
use tokio::net::TcpStream;
use tokio::runtime::Runtime;
use tokio::task::JoinHandle;

pub use self::denials::Denials;
pub use self::detour::Detours;
use self::dial::Dialer;
use self::direct::Direct;
pub use self::direct::{DNS_PORT, Resolver};
pub use self::listeners::{Listener, listeners};
pub(crate) use self::loopback::Loopback;
pub use self::loopback::start_loopback;
pub use self::namespace::Member;
use self::namespace::Namespace;
use self::publish::Publisher;
pub use self::publish::has_host_server;
pub use self::secret::{Guest, Secrets};
use self::service::Service;
pub(crate) use self::shared::SharedGateway;
use self::slots::Slots;
use self::splice::relay;
use self::variables::{LOOPBACK_NAMES, variables_for};
pub use self::variables::{java_proxy_properties, proxy_variables};
use crate::environment::Variables;
use crate::process::{Child, is_ready, poll};
use crate::{Context, Warn};

/// The proxy's port inside a network namespace. It lies above the ports that the kernel hands out.
const PROXY_PORT: u16 = 61080;

const LOOPBACKS: [IpAddr; 2] = [
    IpAddr::V4(Ipv4Addr::LOCALHOST),
    IpAddr::V6(Ipv6Addr::LOCALHOST),
];

/// The addresses that `host` stands for, if it names this machine's loopback.
fn loopback_addresses(host: &str) -> Vec<IpAddr> {
    match host.trim_matches(['[', ']']).parse::<IpAddr>() {
        Ok(address) if address.to_canonical().is_loopback() => vec![address.to_canonical()],
        _ if host.trim_end_matches('.').eq_ignore_ascii_case("localhost") => LOOPBACKS.to_vec(),
        _ => Vec::new(),
    }
}

/// The patterns that name the host's loopback, as host and port.
fn loopback_grants(network: &Network) -> Vec<(String, Option<u16>)> {
    let Network::Hosts(patterns) = network else {
        return Vec::new();
    };
    let parts =
        patterns
            .iter()
            .map(ToString::to_string)
            .map(|pattern| match pattern.rsplit_once(':') {
                Some((host, port)) if !pattern.ends_with(']') => {
                    (host.to_owned(), port.parse().ok())
                }
                _ => (pattern, None),
            });
    parts
        .filter(|(host, _)| !loopback_addresses(host).is_empty())
        .collect()
}

/// The network services of one call, or of a machine. Their threads start with the first connection.
pub struct Gateway {
    network: Network,
    approver: Option<Approver>,
    secrets: Option<Arc<Secrets>>,
    denials: Denials,
    namespace: Option<Arc<Namespace>>,
    idle: Vec<(TcpListener, Service)>,
    /// Where the kernel refuses it, programs that ignore the proxy fail unseen.
    direct: Option<io::Result<Arc<Direct>>>,
    publisher: Option<Publisher>,
    runtime: LazyRuntime,
}

impl Gateway {
    /// A proxy in the network namespace of `member`.
    pub fn inside(
        member: Member,
        network: &Network,
        secrets: Option<&Arc<Secrets>>,
    ) -> Result<Self> {
        let namespace = Arc::new(Namespace::of(member).context("entering the sandbox's network")?);
        let proxy = namespace
            .listen((Ipv4Addr::LOCALHOST, PROXY_PORT).into())
            .context("starting the proxy")?;
        let mut gateway = Self::new(network, secrets, proxy, Service::Proxy);
        // First, so that an address with two names goes by the one that has the header.
        let mut servers = secrets.map_or_else(Vec::new, |it| it.loopback_servers(network));
        let granted = loopback_grants(network).into_iter();
        servers.extend(granted.filter_map(|(host, port)| Some((host, port?))));
        for (host, port) in servers {
            // IPv6 may be off, and two patterns may name one address.
            let addresses = loopback_addresses(&host).into_iter();
            let listeners = addresses
                .filter_map(|address| namespace.listen(SocketAddr::new(address, port)).ok());
            gateway.idle.extend(
                listeners.map(|listener| (listener, Service::HostServer(host.clone(), port))),
            );
        }
        let resolver = Resolver::new(network.clone());
        for (name, address) in resolver.loopback_aliases() {
            if let Ok(listener) = namespace.listen(address) {
                let service = Service::HostServer(name, address.port());
                gateway.idle.push((listener, service));
            }
        }
        let direct = Direct::open(namespace.clone(), resolver, gateway.denials());
        gateway.direct = Some(direct.map(Arc::new));
        gateway.namespace = Some(namespace);
        Ok(gateway)
    }

    /// A proxy on the host's loopback, for a sandbox with no network namespace. Gives its port, and the variables that
    /// lead to it. With `secrets`, it serves nobody until [`admit`](Self::admit) is called.
    pub fn on_host(
        network: &Network,
        secrets: Option<&Arc<Secrets>>,
    ) -> Result<(Self, u16, Variables)> {
        let proxy = TcpListener::bind((Ipv4Addr::LOCALHOST, 0)).context("starting the proxy")?;
        let port = proxy.local_addr().context("starting the proxy")?.port();
        let service = match secrets {
            Some(secrets) => Service::PrivateProxy(None, Detours::new(secrets.clone(), port)),
            None => Service::Proxy,
        };
        // On the open network, nothing else would catch a connection to the loopback.
        let takes_loopback =
            *network == Network::Any && secrets.is_some_and(|it| it.are_for_loopback());
        let direct = if takes_loopback { "" } else { LOOPBACK_NAMES };
        let gateway = Self::new(network, secrets, proxy, service);
        Ok((gateway, port, variables_for(port, direct)))
    }

    /// Lets the processes of `child` use a proxy [on the host](Self::on_host) that has secret
    /// headers. Gives the way to lead their direct connections through it.
    pub fn admit(&mut self, child: &Child) -> Option<Detours> {
        let (_, Service::PrivateProxy(family, detours)) = self.idle.first_mut()? else {
            return None;
        };
        *family = Some(child.family());
        Some(detours.clone())
    }

    fn new(
        network: &Network,
        secrets: Option<&Arc<Secrets>>,
        proxy: TcpListener,
        service: Service,
    ) -> Self {
        Self {
            network: network.clone(),
            approver: None,
            secrets: secrets.cloned(),
            denials: Denials::default(),
            namespace: None,
            idle: vec![(proxy, service)],
            direct: None,
            publisher: None,
            runtime: LazyRuntime(None),
        }
    }

    /// Makes the servers that start inside the namespace reachable from the host's loopback.
    pub fn publish_ports(&mut self, warn: Warn) {
        let own = self
            .idle
            .iter()
            .filter_map(|(listener, _)| Some(listener.local_addr().ok()?.port()))
            .collect();
        self.publisher = self
            .namespace
            .clone()
            .map(|namespace| Publisher::new(namespace, own, warn));
    }

    /// Keeps the denials from telling which ports of the host's loopback have a server.
    pub fn hide_host_servers(&self) {
        if let Some(direct) = self.direct() {
            direct.hide_host_servers();
        }
    }

    /// Where refused connections are noted.
    pub fn denials(&self) -> Denials {
        self.denials.clone()
    }

    /// The listeners that need a [`tick`](Self::tick) when they become readable.
    pub(crate) fn idle_listeners(&self) -> impl Iterator<Item = BorrowedFd<'_>> {
        let direct = self.direct().filter(|_| !self.idle.is_empty());
        let listeners = self.idle.iter().map(|(listener, _)| listener.as_fd());
        listeners.chain(direct.into_iter().flat_map(|direct| direct.sockets()))
    }

    fn direct(&self) -> Option<&Arc<Direct>> {
        self.direct.as_ref()?.as_ref().ok()
    }

    /// What was refused since this was last asked.
    fn take_denials(&mut self) -> Vec<Denial> {
        // A command may end before its last refusal has been heard.
        let must_dial = self.direct().is_some_and(|direct| direct.catch_up());
        if must_dial && !self.idle.is_empty() {
            // If that fails, so does the next tick.
            let _ = self.serve();
        }
        self.denials.take()
    }

    pub(crate) fn tick(&mut self) -> io::Result<()> {
        let mut events: Vec<_> = self
            .idle_listeners()
            .map(|listener| PollFd::new(listener, PollFlags::POLLIN))
            .collect();
        poll(&mut events, PollTimeout::ZERO)?;
        if events.iter().any(is_ready) {
            self.serve()?;
        }
        if let Some(direct) = self.direct() {
            direct.review();
        }
        self.publisher
            .as_mut()
            .map_or(Ok(()), |publisher| publisher.tick(&mut self.runtime))
    }

    fn serve(&mut self) -> io::Result<()> {
        let mut dialer = Dialer::new(
            self.network.clone(),
            self.approver.clone(),
            self.denials(),
            self.namespace.clone(),
        );
        dialer.secrets = self.secrets.clone();
        let dialer = Arc::new(dialer);
        for (listener, service) in self.idle.drain(..) {
            let dialer = dialer.clone();
            let busy_page = service.busy_page();
            let serve = move |client| service.clone().serve(client, dialer.clone());
            self.runtime
                .accept(listener, Slots::new(), busy_page, serve)?;
        }
        if let (Some(direct), Some(runtime)) = (self.direct(), &self.runtime.0) {
            let _context = runtime.enter();
            direct.serve(&dialer)?;
        }
        Ok(())
    }
}

impl Drop for Gateway {
    fn drop(&mut self) {
        if let Some(publisher) = self.publisher.take() {
            publisher.drain();
        }
    }
}

struct LazyRuntime(Option<Runtime>);

impl LazyRuntime {
    /// Gives each of `listener`'s connections to `handle`, until the returned task is aborted. One
    /// that finds no slot gets `busy_page`, and is closed.
    fn accept<F>(
        &mut self,
        listener: TcpListener,
        slots: Slots,
        busy_page: String,
        handle: impl Fn(TcpStream) -> F + Send + 'static,
    ) -> io::Result<JoinHandle<()>>
    where
        F: Future<Output = ()> + Send + 'static,
    {
        let runtime = match &mut self.0 {
            Some(runtime) => runtime,
            none => {
                let mut builder = tokio::runtime::Builder::new_multi_thread();
                // `splice` raises this signal at a closed socket, and the caller may not be ignoring it.
                builder.on_thread_start(|| {
                    SigSet::from(Signal::SIGPIPE)
                        .thread_block()
                        .unwrap_or_default()
                });
                none.insert(builder.worker_threads(2).enable_all().build()?)
            }
        };
        let _context = runtime.enter();
        listener.set_nonblocking(true)?;
        // A loopback loses nothing, and a host's default of BBR would pace it with a timer for each packet.
        let _ = rustix::net::sockopt::set_tcp_congestion(&listener, "reno");
        let listener = tokio::net::TcpListener::from_std(listener)?;
        Ok(runtime.spawn(async move {
            loop {
                let Ok((client, _)) = listener.accept().await else {
                    // Out of descriptors, most likely, until a connection ends.
                    tokio::time::sleep(Duration::from_millis(50)).await;
                    continue;
                };
                let Some(slot) = slots.take().await else {
                    service::turn_away(client, &busy_page).await;
                    continue;
                };
                let _ = client.set_nodelay(true);
                let serving = handle(client);
                tokio::spawn(async move {
                    serving.await;
                    drop(slot);
                });
            }
        }))
    }
}

impl Drop for LazyRuntime {
    fn drop(&mut self) {
        // A name lookup cannot be cancelled, and is not worth waiting for.
        if let Some(runtime) = self.0.take() {
            runtime.shutdown_timeout(Duration::from_millis(200));
        }
    }
}
