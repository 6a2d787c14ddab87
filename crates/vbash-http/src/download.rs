//! Fetching a file for the embedder itself. No script can get here, so no policy applies.

use std::io::{self, Read};
use std::time::Duration;

use sandbox_tls::Roots;
use ureq::config::Config;
use ureq::http::{Response, header};
use ureq::tls::TlsConfig;
use ureq::unversioned::resolver::{DefaultResolver, ResolvedSocketAddrs, Resolver};
use ureq::unversioned::transport::{Connector, NextTimeout, TcpConnector};
use ureq::{Agent, Body};
use url::Url;

use crate::access::endpoint;
use crate::tls::{CheckedTls, Trust};
use crate::upstream::{Through, Upstream};

const MOST_REDIRECTS: usize = 5;
const PATIENCE: Duration = Duration::from_secs(30);

/// Gets `url`, through the host's proxy and with the host's trust roots. It reads no more than
/// `most_bytes`, and `progress` hears how many have come.
pub fn download(url: &str, most_bytes: u64, progress: &mut dyn FnMut(u64)) -> io::Result<Vec<u8>> {
    let url = Url::parse(url).map_err(io::Error::other)?;
    progress(0);
    let mut body = follow(url)?.into_reader().take(most_bytes);
    let mut content = Vec::new();
    let mut buffer = vec![0; 64 << 10];
    loop {
        match body.read(&mut buffer) {
            Ok(0) => return Ok(content),
            Ok(count) => content.extend_from_slice(&buffer[..count]),
            Err(error) if error.kind() == io::ErrorKind::Interrupted => {}
            Err(error) => return Err(error),
        }
        progress(content.len() as u64);
    }
}

fn follow(mut url: Url) -> io::Result<Body> {
    for _ in 0..=MOST_REDIRECTS {
        let response = get(&url)?;
        let status = response.status();
        if status.is_success() {
            return Ok(response.into_body());
        }
        let location = response.headers().get(header::LOCATION);
        match location.and_then(|value| value.to_str().ok()) {
            Some(target) if status.is_redirection() => {
                url = url.join(target).map_err(io::Error::other)?;
            }
            _ => return Err(io::Error::other(format!("the server answered {status}"))),
        }
    }
    Err(io::Error::other("the server redirects too often"))
}

fn get(url: &Url) -> io::Result<Response<Body>> {
    if !matches!(url.scheme(), "http" | "https") {
        return Err(io::Error::other("it is not an HTTP or HTTPS address"));
    }
    let upstream = Upstream::for_url(url)
        .map_err(|_| io::Error::other("only an http:// upstream proxy is supported"))?;
    let peer = match upstream.as_ref().map(Upstream::endpoint) {
        Some((host, port)) => format!("the proxy {host}:{port}"),
        None => endpoint(url).0.to_owned(),
    };
    let connector = TcpConnector::default()
        .chain(Through(upstream.clone()))
        .chain(CheckedTls(Trust::new(Roots::default())));
    let agent = Agent::with_parts(config(), connector, PeerResolver(upstream));
    let response = agent.get(url.as_str()).call();
    response.map_err(|error| io::Error::other(describe(error, &peer)))
}

fn config() -> Config {
    let tls = TlsConfig::builder().unversioned_rustls_crypto_provider(sandbox_tls::provider());
    let config = Config::builder()
        // `Through` does that.
        .proxy(None)
        .max_redirects(0)
        .http_status_as_error(false)
        .tls_config(tls.build())
        .timeout_connect(Some(PATIENCE))
        .timeout_per_read(Some(PATIENCE));
    config.build()
}

fn describe(error: ureq::Error, peer: &str) -> String {
    match error {
        ureq::Error::HostNotFound => format!("cannot find the address of {peer}"),
        ureq::Error::Timeout(_) => format!("{peer} does not answer"),
        ureq::Error::ConnectionFailed => format!("cannot connect to {peer}"),
        ureq::Error::Io(error) => match sandbox_tls::certificate_problem(&error) {
            Some(problem) => format!("the server's certificate is not valid: {problem}"),
            None => format!("the connection to {peer} failed: {error}"),
        },
        ureq::Error::Other(error) => error.to_string(),
        other => other.to_string(),
    }
}

/// Looks up the proxy if there is one, since outside names often resolve only there.
#[derive(Debug)]
struct PeerResolver(Option<Upstream>);

impl Resolver for PeerResolver {
    fn resolve(
        &self,
        uri: &ureq::http::Uri,
        config: &Config,
        timeout: NextTimeout,
    ) -> Result<ResolvedSocketAddrs, ureq::Error> {
        let peer = self.0.as_ref().map_or(uri, Upstream::uri);
        match DefaultResolver::default().resolve(peer, config, timeout) {
            Err(ureq::Error::Io(_)) => Err(ureq::Error::HostNotFound),
            other => other,
        }
    }
}
