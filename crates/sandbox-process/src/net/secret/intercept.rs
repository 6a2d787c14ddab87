//! Reading the requests in a tunnel to a host that has a secret header.
//!
//! They all go to the host that the tunnel was opened to, whatever they or their TLS name.

use std::io;
use std::sync::OnceLock;

use hyper::body::Incoming;
use hyper::header::{self, HeaderValue};
use hyper::http::uri::Authority;
use hyper::service::service_fn;
use hyper::{Method, Request, Response, StatusCode, Uri, Version};
use hyper_util::rt::TokioIo;
use rustls::AlertDescription;
use sandbox_core::Denial;
use tokio::io::{AsyncReadExt, AsyncWriteExt, copy_bidirectional};
use tokio::sync::Mutex;
use tokio_rustls::TlsAcceptor;

use super::origin::Origin;
use super::stream::{self, Stream};
use super::{Screened, Secrets, Target};
use crate::net::dial::{Dialer, Refusal, Side};
use crate::net::hop::{add_upgrade, is_web_socket, remove_hop_headers};
use crate::net::loopback_addresses;
use crate::net::proxy::refusal_page;
use crate::net::splice::Tunnel;

const TLS_HANDSHAKE: u8 = 0x16;
const LONGEST_METHOD: usize = 20;

#[derive(Clone, Copy, PartialEq, Eq)]
enum Protocol {
    Tls,
    Http,
    Other,
}

impl Protocol {
    /// `None` while a client's first bytes leave it open.
    fn of(start: &[u8]) -> Option<Self> {
        let method = start
            .iter()
            .take_while(|it| it.is_ascii_alphabetic())
            .count();
        match (method, start.get(method)) {
            (0, Some(&TLS_HANDSHAKE)) => Some(Self::Tls),
            (1.., Some(b' ')) => Some(Self::Http),
            (..LONGEST_METHOD, None) => None,
            _ => Some(Self::Other),
        }
    }
}

/// Why hyper must let go of a client.
enum Takeover {
    Refusal(Refusal),
    WebSocket(Response<Incoming>),
    HangUp,
}

impl<T: Into<Refusal>> From<T> for Takeover {
    fn from(cause: T) -> Self {
        Self::Refusal(cause.into())
    }
}

/// Joins `client` to what [`Dialer::tunnel`] gave for `target`, and adds the secret headers on the way.
pub(in crate::net) async fn join(
    mut client: Tunnel,
    (server, side): (Tunnel, Side),
    target: &Target,
    dialer: &Dialer,
) {
    let Some(secrets) = dialer.secrets_for(target, side) else {
        return client.join(server).await;
    };
    let protocol = await_protocol(&mut client, &server).await;
    let client = match protocol {
        Protocol::Other => return client.join(server).await,
        Protocol::Http => stream::whole(client),
        Protocol::Tls => match accept_tls(client, target, secrets).await {
            Ok(client) => client,
            Err(error) => return report_distrust(&error, target, dialer),
        },
    };
    let origin = Origin {
        dialer,
        secrets,
        target,
        is_encrypted: protocol == Protocol::Tls,
        unused: Some(server),
        kept: None,
    };
    // Either side may hang up at any time, and the other then sees that.
    let _ = serve(client, origin).await;
}

async fn await_protocol(client: &mut Tunnel, server: &Tunnel) -> Protocol {
    let mut buffer = [0; 512];
    let mut servers_byte = [0];
    // A server that speaks first speaks neither.
    while server.early.is_empty() {
        if let Some(protocol) = Protocol::of(&client.early) {
            return protocol;
        }
        tokio::select! {
            read = client.stream.read(&mut buffer) => match read {
                Ok(0) | Err(_) => break,
                Ok(count) => client.early = [&client.early, &buffer[..count]].concat().into(),
            },
            _ = server.stream.peek(&mut servers_byte) => break,
        }
    }
    Protocol::Other
}

async fn accept_tls(client: Tunnel, target: &Target, secrets: &Secrets) -> io::Result<Stream> {
    let config = secrets.authority.server_config(target.bare_host())?;
    let tls = TlsAcceptor::from(config)
        .accept(stream::whole(client))
        .await?;
    Ok(stream::lenient(tls))
}

/// The client's own message would blame the real server.
fn report_distrust(error: &io::Error, target: &Target, dialer: &Dialer) {
    use AlertDescription::{BadCertificate, CertificateUnknown, UnknownCA};
    let cause = error.get_ref().and_then(|cause| cause.downcast_ref());
    if let Some(rustls::Error::AlertReceived(BadCertificate | CertificateUnknown | UnknownCA)) =
        cause
    {
        let reason = "a program did not trust the proxy, which stands in for it to add a secret \
                      header; let the program use the roots in $SSL_CERT_FILE";
        dialer.denials().add(Denial::Certificate {
            host: target.host.clone(),
            port: target.port,
            reason: reason.into(),
        });
    }
}

async fn serve(mut client: Stream, origin: Origin<'_>) -> io::Result<()> {
    let origin = Mutex::new(origin);
    let takeover = OnceLock::new();
    let service = service_fn(|request| async {
        let reply = forward(request, &mut *origin.lock().await).await;
        reply.map_err(|reason| {
            takeover.get_or_init(|| reason);
            "the connection was taken over"
        })
    });
    let _ = hyper::server::conn::http1::Builder::new()
        .preserve_header_case(true)
        .half_close(true)
        .auto_date_header(false)
        .serve_connection(TokioIo::new(&mut client), service)
        .await;
    match takeover.into_inner() {
        Some(Takeover::Refusal(refusal)) => {
            client.write_all(refusal_page(&refusal).as_bytes()).await?;
            client.shutdown().await
        }
        Some(Takeover::WebSocket(response)) => relay_web_socket(client, response).await,
        // Without TLS's farewell, so that a body that was cut short does not pass for whole.
        Some(Takeover::HangUp) | None => Ok(()),
    }
}

async fn forward(
    mut request: Request<Incoming>,
    origin: &mut Origin<'_>,
) -> Result<Response<Screened>, Takeover> {
    let target = origin.target;
    if request.method() == Method::CONNECT || names_other_site(&request, target) {
        return Err(Refusal::Misdirected(target.host.clone()).into());
    }
    let path = request.uri().path_and_query().cloned();
    *request.uri_mut() = path.map(Uri::from).unwrap_or_default();

    let headers = request.headers_mut();
    let protocol = headers.remove(header::UPGRADE).filter(is_web_socket);
    remove_hop_headers(headers);
    if let Some(protocol) = protocol {
        add_upgrade(headers, protocol);
    }
    headers.insert(header::HOST, host_header(target, origin.is_encrypted)?);
    let (secrets, denials) = (origin.secrets, origin.dialer.denials());
    let screen = secrets.add_to(&mut request, target, origin.is_encrypted, denials)?;

    let mut response = origin.send(request).await?.ok_or(Takeover::HangUp)?;
    if response.status() == StatusCode::SWITCHING_PROTOCOLS {
        return Err(Takeover::WebSocket(response));
    }
    remove_hop_headers(response.headers_mut());
    // The client's connection outlasts that of an older server.
    *response.version_mut() = Version::HTTP_11;
    Ok(screen.pass(response))
}

fn names_other_site(request: &Request<Incoming>, target: &Target) -> bool {
    let is_target = |host: &str| {
        let named = Target::new(host, target.port);
        // A program that connects directly may say `localhost` for `127.0.0.1`.
        let ours = loopback_addresses(&target.host);
        let is_alias = loopback_addresses(host).iter().any(|it| ours.contains(it));
        named.bare_host() == target.bare_host() || is_alias
    };
    let is_in_order = |value: &HeaderValue| {
        Authority::try_from(value.as_bytes()).is_ok_and(|named| is_target(named.host()))
    };
    let hosts_are_in_order = request
        .headers()
        .get_all(header::HOST)
        .iter()
        .all(is_in_order);
    !(hosts_are_in_order && request.uri().host().is_none_or(is_target))
}

fn host_header(target: &Target, is_encrypted: bool) -> io::Result<HeaderValue> {
    let usual_port = if is_encrypted { 443 } else { 80 };
    let mut authority = target.host.clone();
    if target.port != usual_port {
        authority += &format!(":{}", target.port);
    }
    HeaderValue::try_from(authority).map_err(io::Error::other)
}

async fn relay_web_socket(mut client: Stream, response: Response<Incoming>) -> io::Result<()> {
    let mut head = b"HTTP/1.1 101 Switching Protocols\r\n".to_vec();
    for (name, value) in response.headers() {
        head.extend([name.as_str().as_bytes(), b": ", value.as_bytes(), b"\r\n"].concat());
    }
    head.extend(b"\r\n");
    let server = hyper::upgrade::on(response)
        .await
        .map_err(io::Error::other)?;
    client.write_all(&head).await?;
    client.flush().await?;
    copy_bidirectional(&mut client, &mut TokioIo::new(server)).await?;
    Ok(())
}
