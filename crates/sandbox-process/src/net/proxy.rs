//! The HTTP proxy: `CONNECT` tunnels, and plain requests.

use std::io;
use std::os::fd::AsFd;
use std::pin::pin;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, OnceLock};

use http_body_util::{Either, Empty};
use hyper::body::{Body, Bytes, Incoming};
use hyper::header::{self, HeaderValue};
use hyper::service::service_fn;
use hyper::{Method, Request, Response, StatusCode, Uri};
use hyper_util::rt::TokioIo;
use tokio::io::AsyncWriteExt;
use tokio::net::TcpStream;
use tokio::task::JoinHandle;

use super::dial::{Dialer, Refusal, Route, Side};
use super::download::{self, Download};
use super::hop::{add_upgrade, is_web_socket, remove_hop_headers};
use super::secret::{self, Screen, Screened, Target};
use super::splice::Tunnel;

type Reply = Response<Either<Screened, Empty<Bytes>>>;

/// Why hyper must let go of a client, which then gets an answer of our own.
enum Takeover {
    Refusal(Refusal),
    Download(Download),
}

impl<T: Into<Refusal>> From<T> for Takeover {
    fn from(cause: T) -> Self {
        Self::Refusal(cause.into())
    }
}

/// Serves one client's requests, up to the first that is refused.
pub(super) async fn serve(client: TcpStream, dialer: Arc<Dialer>) {
    let Ok(spare) = client.as_fd().try_clone_to_owned() else {
        return;
    };
    let (takeover, opened_tunnel, has_served) =
        (OnceLock::new(), OnceLock::new(), AtomicBool::new(false));
    let service = service_fn(|request: Request<Incoming>| async {
        // After an earlier response, hyper may still hold a part of that one.
        let is_first = !has_served.swap(true, Ordering::Relaxed);
        let reply = match *request.method() {
            Method::CONNECT => tunnel(request, &dialer, &opened_tunnel)
                .await
                .map_err(Takeover::from),
            _ => forward(request, &dialer, is_first, &opened_tunnel).await,
        };
        reply.map_err(|reason| {
            takeover.get_or_init(|| reason);
            "the connection was taken over"
        })
    });
    let mut server = hyper::server::conn::http1::Builder::new();
    server
        .preserve_header_case(true)
        .half_close(true)
        .auto_date_header(false);
    let _ = server
        .serve_connection(TokioIo::new(client), service)
        .with_upgrades()
        .await;
    if let (Some(takeover), Ok(mut client)) =
        (takeover.into_inner(), TcpStream::from_std(spare.into()))
    {
        let _ = match takeover {
            Takeover::Refusal(refusal) => client.write_all(refusal_page(&refusal).as_bytes()).await,
            Takeover::Download(download) => download.send(client).await,
        };
    }
    if let Some(tunnel) = opened_tunnel.into_inner() {
        let _ = tunnel.await;
    }
}

/// The page is one byte short on purpose. A client that ignores the status, as plain `curl` does, then fails instead
/// of taking the page for what it asked for.
pub(super) fn refusal_page(refusal: &Refusal) -> String {
    let status = match refusal {
        Refusal::Blocked(_) | Refusal::Misdirected(_) | Refusal::Stranger => "403 Forbidden",
        Refusal::Failed(_) => "502 Bad Gateway",
        Refusal::Busy => "503 Service Unavailable",
        // After a 502, package managers try again for a minute.
        Refusal::Untrusted(_) => "495 Bad Certificate",
    };
    // A script would take a body for the host's answer, so the reason goes in the status line.
    if let Refusal::Blocked(_) | Refusal::Busy = refusal {
        let reason = refusal.to_string();
        return format!(
            "HTTP/1.1 {status} ({})\r\nConnection: close\r\nContent-Length: 1\r\n\r\n",
            reason.escape_default()
        );
    }
    let body = format!("{refusal}\n");
    format!(
        "HTTP/1.1 {status}\r\nConnection: close\r\nContent-Length: {}\r\n\r\n{body}",
        body.len() + 1
    )
}

fn malformed(problem: &str) -> Refusal {
    io::Error::new(io::ErrorKind::InvalidInput, problem).into()
}

async fn tunnel(
    request: Request<Incoming>,
    dialer: &Arc<Dialer>,
    opened: &OnceLock<JoinHandle<()>>,
) -> Result<Reply, Refusal> {
    let target = request.uri().host().zip(request.uri().port_u16());
    let (host, port) = target.ok_or_else(|| malformed("CONNECT needs HOST:PORT"))?;
    let server = dialer.tunnel(host, port).await?;
    let target = Target::new(host, port);
    let dialer = dialer.clone();
    let relaying = tokio::spawn(async move {
        if let Ok(Ok(client)) = hyper::upgrade::on(request).await.map(Tunnel::of) {
            secret::join(client, server, &target, &dialer).await;
        }
    });
    opened.get_or_init(|| relaying);
    Ok(Response::new(Either::Right(Empty::new())))
}

async fn forward(
    mut request: Request<Incoming>,
    dialer: &Dialer,
    is_first: bool,
    opened: &OnceLock<JoinHandle<()>>,
) -> Result<Reply, Takeover> {
    let uri = request.uri().clone();
    let host = uri
        .host()
        .ok_or_else(|| malformed("a proxy request needs a whole URL"))?;
    let is_plain = uri.scheme_str() == Some("http");
    let port = uri.port_u16().unwrap_or(if is_plain { 80 } else { 443 });
    let route = dialer.route("http", host, port).await?;
    if !is_plain {
        return Err(malformed("only http:// can be fetched without CONNECT").into());
    }
    let protocol = request.headers_mut().remove(header::UPGRADE);
    remove_hop_headers(request.headers_mut());
    // A server that hosts many sites must serve the one that was granted.
    let authority = uri
        .port()
        .map_or_else(|| host.to_owned(), |port| format!("{host}:{port}"));
    request.headers_mut().insert(
        header::HOST,
        HeaderValue::try_from(authority).map_err(io::Error::other)?,
    );
    let target = Target::new(host, port);
    let side = match route {
        Route::Own(_) => Side::Inside,
        Route::Direct(_) | Route::Upstream(..) => Side::Outside,
    };
    let secrets = dialer.secrets_for(&target, side);
    // Another protocol, such as HTTP/2, could carry further requests on the strength of this one's secret.
    if let Some(protocol) = protocol.filter(|name| secrets.is_none() || is_web_socket(name)) {
        add_upgrade(request.headers_mut(), protocol);
    }
    let screen = match secrets {
        Some(secrets) => secrets.add_to(&mut request, &target, false, dialer.denials())?,
        None => Screen::default(),
    };
    let server = match route {
        Route::Direct(server) | Route::Own(server) => {
            *request.uri_mut() = uri
                .path_and_query()
                .cloned()
                .map(Uri::from)
                .unwrap_or_default();
            server
        }
        Route::Upstream(proxy, credentials) => {
            request
                .headers_mut()
                .extend(credentials.map(|credentials| (header::PROXY_AUTHORIZATION, credentials)));
            proxy
        }
    };
    if request.headers().contains_key(header::UPGRADE) {
        return Ok(upgrade(request, server, screen, opened).await?);
    }
    let (mut sender, mut connection) = client_builder().handshake(TokioIo::new(server)).await?;
    let may_take_over = is_first && request.body().is_end_stream() && !screen.reads_body();
    let mut sending = pin!(sender.send_request(request));
    let (mut response, connection) = tokio::select! {
        response = &mut sending => (response?, Some(connection)),
        // A short exchange is over in one step.
        _ = &mut connection => {
            drop(connection);
            (sending.await?, None)
        }
    };
    remove_hop_headers(response.headers_mut());
    match connection {
        Some(connection) if may_take_over && download::is_large(&response) => {
            return Err(Takeover::Download(Download::take_over(
                response, connection,
            )));
        }
        Some(connection) => drop(tokio::spawn(connection)),
        None => {}
    }
    Ok(screen.pass(response).map(Either::Left))
}

/// Sends a request that asks for another protocol. If the server agrees, both connections become a tunnel.
async fn upgrade(
    mut request: Request<Incoming>,
    server: TcpStream,
    screen: Screen,
    opened: &OnceLock<JoinHandle<()>>,
) -> Result<Reply, Refusal> {
    let client_side = hyper::upgrade::on(&mut request);
    let (mut sender, connection) = client_builder().handshake(TokioIo::new(server)).await?;
    tokio::spawn(connection.with_upgrades());
    let mut response = sender.send_request(request).await?;
    let protocol = response.headers_mut().remove(header::UPGRADE);
    remove_hop_headers(response.headers_mut());
    if response.status() != StatusCode::SWITCHING_PROTOCOLS {
        return Ok(screen.pass(response).map(Either::Left));
    }
    let protocol = protocol.ok_or_else(|| malformed("the server switches to no protocol"))?;
    add_upgrade(response.headers_mut(), protocol);
    let server = Tunnel::of(hyper::upgrade::on(&mut response).await?)?;
    let relaying = tokio::spawn(async move {
        if let Ok(Ok(client)) = client_side.await.map(Tunnel::of) {
            client.join(server).await;
        }
    });
    opened.get_or_init(|| relaying);
    Ok(response.map(|_| Either::Right(Empty::new())))
}

fn client_builder() -> hyper::client::conn::http1::Builder {
    let mut client = hyper::client::conn::http1::Builder::new();
    client.preserve_header_case(true).title_case_headers(true);
    client
}
