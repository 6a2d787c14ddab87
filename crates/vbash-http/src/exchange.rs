//! One request and its response, over ureq, on a worker thread.

use std::io;
use std::net::Ipv4Addr;
use std::time::Instant;

use sandbox_core::{Action, Grant, Observer, SecretHeader};
use ureq::config::Config;
use ureq::http::{self, HeaderName, HeaderValue, Uri, header};
use ureq::tls::TlsConfig;
use ureq::unversioned::resolver::{DefaultResolver, ResolvedSocketAddrs, Resolver};
use ureq::unversioned::transport::{Connector, NextTimeout, RustlsConnector, TcpConnector};
use ureq::{Agent, Body};
use vbash_kernel::{Error, Lease, Process, Worker};

use crate::access::{Gate, endpoint};
use crate::body::Download;
use crate::failure::Failure;
use crate::loopback;
use crate::request::Request;
use crate::tls::CheckedTls;
use crate::upstream::{Through, Upstream};

/// ureq's and TLS's buffers, the response's headers, and ours.
const CONNECTION_BYTES: usize = 640 << 10;

/// A response whose body is still on the wire.
pub(crate) struct Response {
    pub(crate) head: http::response::Parts,
    body: Body,
    connection: Connection,
}

/// Closes its socket when dropped, which frees a worker that is waiting for the server.
pub(crate) struct Connection {
    agent: Agent,
    _lease: Lease,
}

impl Drop for Connection {
    fn drop(&mut self) {
        self.agent.clone().shutdown();
    }
}

/// Sends `request` if the policy permits it. It does not follow redirects.
pub(crate) fn send(
    process: &Process,
    request: &Request,
    deadline: Option<Instant>,
) -> Result<Response, Failure> {
    let gate = process.shared::<Gate>();
    let (agent, secrets) = route(process, &gate, request, deadline)?;
    let connection = Connection {
        _lease: Lease::new(CONNECTION_BYTES)?,
        agent,
    };
    let (wire, body, agent) = (
        with_secrets(request, secrets)?,
        request.body.clone(),
        connection.agent.clone(),
    );
    let worker = Worker::start(move || match body {
        Some(body) => agent.run(wire.map(|()| &body[..])),
        None => agent.run(wire),
    })?;
    let (host, port) = endpoint(&request.url.site);
    // As curl does, name the proxy if that is what cannot be reached.
    let upstream = Upstream::for_url(&request.url.site)?;
    let (peer, port) = upstream.as_ref().map_or((host, port), Upstream::endpoint);
    let (head, body) = worker
        .join()?
        .map_err(|error| match error {
            ureq::Error::Other(error) if error.is::<PrivateAddress>() => {
                gate.deny(process, &request.url.site, format!("{host} {error}"))
            }
            ureq::Error::Timeout(_) => Failure::TimedOut,
            ureq::Error::HostNotFound => Failure::UnknownHost(peer.into()),
            ureq::Error::ConnectionFailed => Failure::CannotConnect(peer.into(), port),
            ureq::Error::Rustls(error) => Failure::Tls(error.to_string()),
            ureq::Error::Io(error)
                if error
                    .get_ref()
                    .is_some_and(|cause| cause.is::<rustls::Error>()) =>
            {
                let problem = sandbox_tls::certificate_problem(&error);
                Failure::Tls(match problem {
                    Some(problem) => format!("invalid peer certificate: {problem}"),
                    None => error.to_string(),
                })
            }
            ureq::Error::Io(error) if is_connect_failure(&error) => {
                Failure::CannotConnect(peer.into(), port)
            }
            ureq::Error::Io(error) if error.kind() == io::ErrorKind::UnexpectedEof => {
                Failure::NoReply
            }
            other => Failure::Broken(other.to_string()),
        })?
        .into_parts();
    Ok(Response {
        head,
        body,
        connection,
    })
}

/// The agent that reaches the request's server, and the secrets that go along.
fn route(
    process: &Process,
    gate: &Gate,
    request: &Request,
    deadline: Option<Instant>,
) -> Result<(Agent, Vec<SecretHeader>), Failure> {
    if let Some(access) = gate.access()
        && let Some(stream) = loopback::connect(&access, &request.url.site)?
    {
        let tls = CheckedTls(access.trust.clone());
        let agent = loopback::agent(
            config(request, deadline),
            stream,
            tls,
            request.url.target.clone(),
        );
        return Ok((agent, Vec::new()));
    }
    let permit = gate.permit(process, request, deadline)?;
    let upstream = Upstream::for_url(&request.url.site)?;
    let connector = TcpConnector::default()
        .chain(Through(upstream.clone()))
        .chain(CheckedTls(permit.trust))
        .chain(RustlsConnector::default())
        .chain(request.url.target.clone());
    let resolver = CheckedResolver {
        grant: permit.grant,
        observer: process.observer(),
        upstream,
    };
    let agent = Agent::with_parts(config(request, deadline), connector, resolver);
    Ok((agent, permit.secrets))
}

fn is_connect_failure(error: &io::Error) -> bool {
    use io::ErrorKind::{AddrNotAvailable, ConnectionRefused, HostUnreachable, NetworkUnreachable};
    matches!(
        error.kind(),
        ConnectionRefused | HostUnreachable | NetworkUnreachable | AddrNotAvailable
    )
}

fn with_secrets(
    request: &Request,
    secrets: Vec<SecretHeader>,
) -> Result<http::Request<()>, Failure> {
    let mut wire = http::Request::new(());
    // The target replaces its path on the way out.
    *wire.uri_mut() = request
        .url
        .site
        .as_str()
        .parse()
        .map_err(|error: http::uri::InvalidUri| Failure::BadUrl(error.to_string()))?;
    *wire.method_mut() = request.method.clone();
    *wire.headers_mut() = request.headers.clone();
    // The body's framing is ours, so that a body cannot pose as a second request.
    for name in [header::CONTENT_LENGTH, header::TRANSFER_ENCODING] {
        wire.headers_mut().remove(name);
    }
    for secret in secrets {
        let name = HeaderName::try_from(secret.name()).map_err(Error::new)?;
        let mut value = HeaderValue::try_from(secret.expose_value()).map_err(Error::new)?;
        value.set_sensitive(true);
        wire.headers_mut()
            .try_insert(name, value)
            .map_err(Error::new)?;
    }
    Ok(wire)
}

fn config(request: &Request, deadline: Option<Instant>) -> Config {
    let tls = TlsConfig::builder()
        .unversioned_rustls_crypto_provider(sandbox_tls::provider())
        .disable_verification(request.is_insecure);
    let config = Config::builder()
        // `Through` does that.
        .proxy(None)
        .max_redirects(0)
        .http_status_as_error(false)
        .allow_non_standard_methods(true)
        .user_agent("")
        .accept("")
        .accept_encoding("")
        .tls_config(tls.build())
        .timeout_connect(request.connect_timeout)
        .timeout_per_read(request.idle_timeout)
        .timeout_global(
            deadline.map(|deadline| deadline.saturating_duration_since(Instant::now())),
        );
    config.build()
}

/// Checks the very addresses that are connected to, so that a second lookup cannot give others.
#[derive(Debug)]
struct CheckedResolver {
    grant: Grant,
    observer: Observer,
    /// It looks the name up again, so there the check is only as good as the two answers agree.
    upstream: Option<Upstream>,
}

#[derive(Debug)]
struct PrivateAddress;

impl std::fmt::Display for PrivateAddress {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str("has a private address, which a wildcard does not allow")
    }
}

impl std::error::Error for PrivateAddress {}

impl Resolver for CheckedResolver {
    fn resolve(
        &self,
        uri: &Uri,
        config: &Config,
        timeout: NextTimeout,
    ) -> Result<ResolvedSocketAddrs, ureq::Error> {
        let look_up = |uri| match DefaultResolver::default().resolve(uri, config, timeout) {
            Err(ureq::Error::Io(_)) => Err(ureq::Error::HostNotFound),
            other => other,
        };
        let covers_any_address = self.grant.covers(Ipv4Addr::LOCALHOST.into());
        // Behind a proxy, outside names often resolve only there.
        let addresses = match &self.upstream {
            Some(_) if covers_any_address => Err(ureq::Error::HostNotFound),
            _ => look_up(uri),
        };
        if let Ok(found) = &addresses
            && !found.iter().all(|address| self.grant.covers(address.ip()))
        {
            return Err(ureq::Error::Other(Box::new(PrivateAddress)));
        }
        self.observer.tell(|| {
            let usual_port = if uri.scheme_str() == Some("https") {
                443
            } else {
                80
            };
            let port = uri.port_u16().unwrap_or(usual_port);
            Action::connection(uri.host().unwrap_or_default(), port, true)
        });
        let Some(upstream) = &self.upstream else {
            return addresses;
        };
        look_up(upstream.uri())
    }
}

impl Response {
    pub(crate) fn status(&self) -> u16 {
        self.head.status.as_u16()
    }

    pub(crate) fn header(&self, name: impl header::AsHeaderName) -> Option<&[u8]> {
        self.head.headers.get(name).map(|value| value.as_bytes())
    }

    /// The status line and the headers, each without its line ending.
    pub(crate) fn head_lines(&self) -> impl Iterator<Item = Vec<u8>> {
        let status = format!("{:?} {}", self.head.version, self.head.status).into_bytes();
        std::iter::once(status).chain(header_lines(&self.head.headers))
    }

    /// The body, to be read as it arrives.
    pub(crate) fn into_body(self, decompress: bool) -> Download {
        let encoding = self.header(header::CONTENT_ENCODING).filter(|_| decompress);
        let encoding = String::from_utf8_lossy(encoding.unwrap_or_default()).to_ascii_lowercase();
        let length = self.body.content_length();
        let reader = Box::new(self.body.into_reader());
        Download::new(reader, length, &encoding, self.connection)
    }
}

/// `Name: value`. ureq lowers the names' case, so each word gets its customary capital back.
pub(crate) fn header_lines(headers: &http::HeaderMap) -> impl Iterator<Item = Vec<u8>> {
    headers.iter().map(|(name, value)| {
        let mut line = name.as_str().as_bytes().to_vec();
        for word in line.split_mut(|&byte| byte == b'-') {
            word.iter_mut().take(1).for_each(u8::make_ascii_uppercase);
        }
        [&line, &b": "[..], value.as_bytes()].concat()
    })
}

#[cfg(test)]
mod tests {
    use sandbox_core::Network;

    use super::*;

    #[test]
    fn a_name_that_a_wildcard_allows_may_not_have_a_private_address() {
        let resolve = |pattern: &str| {
            let grant = Network::Hosts(vec![pattern.parse().unwrap()])
                .grant("app.example.test", 80)
                .unwrap();
            let timeout = NextTimeout::default();
            let resolver = CheckedResolver {
                grant,
                observer: Observer::default(),
                upstream: None,
            };
            resolver.resolve(
                &Uri::from_static("http://127.0.0.1/"),
                &Config::default(),
                timeout,
            )
        };
        assert!(
            resolve("*.example.test")
                .unwrap_err()
                .to_string()
                .contains("private address")
        );
        assert!(resolve("app.example.test").is_ok());
    }
}
