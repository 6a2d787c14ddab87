//! Decides where a sandbox may connect, and connects there, directly or through the user's own proxy.

use std::io;
use std::net::SocketAddr;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use http_body_util::Empty;
use hyper::body::Bytes;
use hyper::header::{HOST, HeaderValue, PROXY_AUTHORIZATION};
use hyper::{Request, Uri};
use hyper_util::client::proxy::matcher::{Intercept, Matcher};
use hyper_util::rt::TokioIo;
use sandbox_core::{Denial, Grant, Network};
use tokio::net::{TcpStream, lookup_host};

use super::loopback_addresses;
use super::namespace::Namespace;
use super::splice::Tunnel;

/// A command could otherwise fill the caller's memory with them.
const MOST_DENIALS: usize = 256;

/// The connections that were refused, each once, in order.
#[derive(Clone, Default)]
pub struct Denials(Arc<Mutex<Vec<Denial>>>);

impl Denials {
    /// Notes a refusal.
    pub fn note(&self, host: &str, port: u16) {
        let (mut all, denial) = (
            self.lock(),
            Denial::Network {
                host: host.to_ascii_lowercase(),
                port,
            },
        );
        if all.len() < MOST_DENIALS && !all.contains(&denial) {
            all.push(denial);
        }
    }

    /// Takes a refusal back: the sandbox was only waiting for a server of its own.
    pub fn forget(&self, host: &str, port: u16) {
        let denial = Denial::Network {
            host: host.to_ascii_lowercase(),
            port,
        };
        self.lock().retain(|other| *other != denial);
    }

    pub(super) fn take(&self) -> Vec<Denial> {
        std::mem::take(&mut self.lock())
    }

    fn lock(&self) -> MutexGuard<'_, Vec<Denial>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

/// Why there is no connection.
#[derive(Debug, thiserror::Error)]
pub(super) enum Refusal {
    #[error("sandbox: {0} is blocked by the policy")]
    Blocked(String),
    #[error("sandbox: cannot connect: {0}")]
    Failed(#[from] io::Error),
}

impl From<hyper::Error> for Refusal {
    fn from(error: hyper::Error) -> Self {
        Self::Failed(io::Error::other(error))
    }
}

/// A connection that leads to the requested host.
pub(super) enum Route {
    Direct(TcpStream),
    /// To the user's proxy, with the credentials that it wants.
    Upstream(TcpStream, Option<HeaderValue>),
}

pub(super) struct Dialer {
    network: Network,
    denials: Denials,
    namespace: Option<Arc<Namespace>>,
    upstream: Matcher,
}

impl Dialer {
    pub(super) fn new(
        network: Network,
        denials: Denials,
        namespace: Option<Arc<Namespace>>,
    ) -> Self {
        Self {
            network,
            denials,
            namespace,
            upstream: Matcher::from_env(),
        }
    }

    /// A stream of bytes to `host`.
    pub(super) async fn tunnel(&self, host: &str, port: u16) -> Result<Tunnel, Refusal> {
        let (proxy, credentials) = match self.route("https", host, port).await? {
            Route::Direct(stream) => return Ok(stream.into()),
            Route::Upstream(proxy, credentials) => (proxy, credentials),
        };
        let authority = format!("{host}:{port}");
        let request = Request::connect(&authority)
            .header(HOST, &authority)
            .body(Empty::<Bytes>::new());
        let mut request = request.map_err(io::Error::other)?;
        request
            .headers_mut()
            .extend(credentials.map(|credentials| (PROXY_AUTHORIZATION, credentials)));
        let (mut sender, connection) =
            hyper::client::conn::http1::handshake(TokioIo::new(proxy)).await?;
        tokio::spawn(connection.with_upgrades());
        let response = sender.send_request(request).await?;
        if !response.status().is_success() {
            return Err(io::Error::other(format!(
                "the upstream proxy answered {}",
                response.status()
            ))
            .into());
        }
        Ok(Tunnel::of(hyper::upgrade::on(response).await?)?)
    }

    pub(super) async fn route(
        &self,
        scheme: &str,
        host: &str,
        port: u16,
    ) -> Result<Route, Refusal> {
        let loopback: Vec<SocketAddr> = loopback_addresses(host)
            .into_iter()
            .map(|ip| (ip, port).into())
            .collect();
        // A name is not looked up before it is granted, since a lookup carries data out too.
        let Some(grant) = self.network.grant(host, port) else {
            return self
                .own_server(host, &loopback)
                .await
                .map(Route::Direct)
                .ok_or_else(|| self.block(host, port));
        };
        if !loopback.is_empty() {
            return Ok(Route::Direct(connect(&loopback[..]).await?));
        }
        let upstream = format!("{scheme}://{host}:{port}")
            .parse::<Uri>()
            .ok()
            .and_then(|uri| self.upstream.intercept(&uri));
        let covers_any_address = grant.covers(super::LOOPBACKS[0]);
        if let Some(upstream) = upstream.as_ref().filter(|_| covers_any_address) {
            return through(upstream).await;
        }
        match (
            lookup_host((host.trim_matches(['[', ']']), port)).await,
            upstream,
        ) {
            (Ok(addresses), upstream) => {
                self.route_to(addresses.collect(), grant, host, port, upstream)
                    .await
            }
            // Behind a proxy, outside names often resolve only there.
            (Err(_), Some(upstream)) => through(&upstream).await,
            (Err(error), None) => Err(error.into()),
        }
    }

    /// Connects to the very addresses that were checked, so that a second answer cannot differ.
    async fn route_to(
        &self,
        addresses: Vec<SocketAddr>,
        grant: Grant,
        host: &str,
        port: u16,
        upstream: Option<Intercept>,
    ) -> Result<Route, Refusal> {
        if !addresses.iter().all(|address| grant.covers(address.ip())) {
            return Err(self.block(host, port));
        }
        match upstream {
            Some(upstream) => through(&upstream).await,
            None => Ok(Route::Direct(connect(&addresses[..]).await?)),
        }
    }

    async fn own_server(&self, host: &str, addresses: &[SocketAddr]) -> Option<TcpStream> {
        let namespace = self.namespace.as_ref()?;
        for &address in addresses {
            if let Ok(stream) = namespace.connect(address).await {
                self.denials.forget(host, address.port());
                return Some(stream);
            }
        }
        None
    }

    fn block(&self, host: &str, port: u16) -> Refusal {
        self.denials.note(host, port);
        Refusal::Blocked(format!("{host}:{port}"))
    }
}

async fn connect(addresses: impl tokio::net::ToSocketAddrs) -> io::Result<TcpStream> {
    let stream = TcpStream::connect(addresses).await?;
    stream.set_nodelay(true)?;
    Ok(stream)
}

async fn through(upstream: &Intercept) -> Result<Route, Refusal> {
    let uri = upstream.uri();
    let host = uri.host().filter(|_| uri.scheme_str() == Some("http"));
    let host =
        host.ok_or_else(|| io::Error::other("only an http:// upstream proxy is supported"))?;
    let stream = connect((host.trim_matches(['[', ']']), uri.port_u16().unwrap_or(80))).await?;
    Ok(Route::Upstream(stream, upstream.basic_auth().cloned()))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_wildcard_may_not_lead_to_this_machine() {
        let server = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
        let address = server.local_addr().unwrap();
        let runtime = tokio::runtime::Builder::new_current_thread()
            .enable_all()
            .build()
            .unwrap();
        let reaches = |pattern: &str| {
            let dialer = Dialer::new(
                Network::Hosts(vec![pattern.parse().unwrap()]),
                Denials::default(),
                None,
            );
            let grant = dialer.network.grant("a.pkg.test", address.port()).unwrap();
            let route = runtime.block_on(dialer.route_to(
                vec![address],
                grant,
                "a.pkg.test",
                address.port(),
                None,
            ));
            (route.is_ok(), dialer.denials.take().len())
        };
        assert_eq!(reaches("*.pkg.test"), (false, 1));
        assert_eq!(reaches("a.pkg.test"), (true, 0));
    }
}
