//! Decides where a sandbox may connect, and connects there, directly or through the user's own proxy.

use std::io;
use std::net::SocketAddr;
use std::sync::Arc;

use http_body_util::Empty;
use hyper::body::Bytes;
use hyper::header::{HOST, HeaderValue, PROXY_AUTHORIZATION};
use hyper::{Request, Uri};
use hyper_util::client::proxy::matcher::{Intercept, Matcher};
use hyper_util::rt::TokioIo;
use sandbox_core::{Approver, Denial, Grant, Network, Question};
use tokio::net::{TcpStream, lookup_host};

use super::namespace::Namespace;
use super::secret::{Secrets, Target};
use super::slots::MOST_CONNECTIONS;
use super::splice::Tunnel;
use super::{Denials, loopback_addresses};

/// Why there is no connection.
#[derive(Debug, thiserror::Error)]
pub(super) enum Refusal {
    #[error("sandbox: {0} is blocked by the policy")]
    Blocked(String),
    #[error("sandbox: cannot connect: {0}")]
    Failed(#[from] io::Error),
    #[error("sandbox: {0}")]
    Untrusted(Denial),
    #[error("sandbox: {0} has a secret header, so a request to it may name no other host")]
    Misdirected(String),
    #[error("sandbox: this proxy serves only its own sandbox")]
    Stranger,
    #[error(
        "sandbox: {MOST_CONNECTIONS} connections are open, which is the limit, and none has ended"
    )]
    Busy,
}

impl From<hyper::Error> for Refusal {
    fn from(error: hyper::Error) -> Self {
        Self::Failed(io::Error::other(error))
    }
}

/// A connection that leads to the requested host.
pub(super) enum Route {
    Direct(TcpStream),
    /// To a server that a command has started.
    Own(TcpStream),
    /// To the user's proxy, with the credentials that it wants.
    Upstream(TcpStream, Option<HeaderValue>),
}

/// Where a server runs.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Side {
    Inside,
    Outside,
}

pub(super) struct Dialer {
    network: Network,
    approver: Option<Approver>,
    denials: Denials,
    namespace: Option<Arc<Namespace>>,
    upstream: Matcher,
    pub(super) secrets: Option<Arc<Secrets>>,
}

impl Dialer {
    pub(super) fn new(
        network: Network,
        approver: Option<Approver>,
        denials: Denials,
        namespace: Option<Arc<Namespace>>,
    ) -> Self {
        Self {
            network,
            approver,
            denials,
            namespace,
            upstream: sandbox_tls::upstream_proxies(),
            secrets: None,
        }
    }

    pub(super) fn denials(&self) -> &Denials {
        &self.denials
    }

    /// The secrets, if one may go to this server. None goes to a command's own.
    pub(super) fn secrets_for(&self, target: &Target, side: Side) -> Option<&Secrets> {
        let secrets = self.secrets.as_deref()?;
        (side == Side::Outside && secrets.are_for(target)).then_some(secrets)
    }

    /// A stream of bytes to `host`.
    pub(super) async fn tunnel(&self, host: &str, port: u16) -> Result<(Tunnel, Side), Refusal> {
        let (proxy, credentials) = match self.route("https", host, port).await? {
            Route::Direct(stream) => return Ok((stream.into(), Side::Outside)),
            Route::Own(stream) => return Ok((stream.into(), Side::Inside)),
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
        let tunnel = Tunnel::of(hyper::upgrade::on(response).await?)?;
        Ok((tunnel, Side::Outside))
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
        let mut grant = self.network.grant(host, port);
        if grant.is_none() {
            if let Some(stream) = self.own_server(host, &loopback).await {
                return Ok(Route::Own(stream));
            }
            grant = self.approval(host, port).await;
        }
        let grant = grant.ok_or_else(|| self.block(host, port))?;
        if !loopback.is_empty() {
            return self.route_to(loopback, grant, host, port, None).await;
        }
        let upstream = format!("{scheme}://{host}:{port}")
            .parse::<Uri>()
            .ok()
            .and_then(|uri| self.upstream.intercept(&uri));
        let covers_any_address = grant.covers(super::LOOPBACKS[0]);
        if let Some(upstream) = upstream.as_ref().filter(|_| covers_any_address) {
            self.denials.note_allowed(host, port);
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
            (Err(error), upstream) => {
                self.denials.note_allowed(host, port);
                // Behind a proxy, outside names often resolve only there.
                through(&upstream.ok_or(error)?).await
            }
        }
    }

    async fn approval(&self, host: &str, port: u16) -> Option<Grant> {
        let approver = self.approver.as_ref()?;
        let question = approver.ask(host, port, &self.denials.observer());
        while question.is_pending() {
            tokio::time::sleep(Question::POLL).await;
        }
        question.grant()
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
        self.denials.note_allowed(host, port);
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
                None,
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
