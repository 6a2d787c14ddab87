//! Going through the embedder's own proxy. A script's variables have no say in it.
//!
//! ureq's own support would use one proxy for both schemes, and tunnel plain HTTP, which most
//! proxies refuse.

use std::fmt;
use std::io::{Read, Write};

use hyper_util::client::proxy::matcher::Intercept;
use ureq::http::Uri;
use ureq::unversioned::transport::{
    Buffers, ConnectionDetails, Connector, NextTimeout, Transport, TransportAdapter,
};
use url::Url;

use crate::access::endpoint;
use crate::failure::Failure;
use crate::loopback::local_addresses;
use crate::target::transmit_all;

const LONGEST_ANSWER: usize = 16 << 10;

/// The proxy for one request.
#[derive(Clone)]
pub(crate) struct Upstream {
    proxy: Intercept,
    /// `HOST:PORT` of the request's server.
    server: String,
}

impl Upstream {
    /// The one that the host's variables name for `url`. This machine is reached without one.
    pub(crate) fn for_url(url: &Url) -> Result<Option<Self>, Failure> {
        if !local_addresses(url).is_empty() {
            return Ok(None);
        }
        let (host, port) = endpoint(url);
        let server = format!("{host}:{port}");
        let origin = format!("{}://{server}", url.scheme()).parse::<Uri>();
        let origin = origin.map_err(|error| Failure::BadUrl(error.to_string()))?;
        let Some(proxy) = sandbox_tls::upstream_proxies().intercept(&origin) else {
            return Ok(None);
        };
        if proxy.uri().scheme_str() != Some("http") {
            let problem = "only an http:// upstream proxy is supported";
            return Err(Failure::Broken(problem.into()));
        }
        Ok(Some(Self { proxy, server }))
    }

    pub(crate) fn uri(&self) -> &Uri {
        self.proxy.uri()
    }

    pub(crate) fn endpoint(&self) -> (&str, u16) {
        let uri = self.uri();
        (uri.host().unwrap_or_default(), uri.port_u16().unwrap_or(80))
    }

    /// A whole header line, or nothing.
    fn credentials(&self) -> Vec<u8> {
        match self.proxy.basic_auth() {
            Some(value) => [b"Proxy-Authorization: ", value.as_bytes(), b"\r\n"].concat(),
            None => Vec::new(),
        }
    }

    fn open_tunnel(&self, socket: &mut (impl Read + Write)) -> Result<(), ureq::Error> {
        let server = &self.server;
        let start = format!("CONNECT {server} HTTP/1.1\r\nHost: {server}\r\n");
        socket.write_all(&[start.as_bytes(), &self.credentials(), b"\r\n"].concat())?;
        // By single bytes, from ureq's buffer, so that what follows stays there.
        let mut answer = Vec::new();
        while !answer.ends_with(b"\r\n\r\n") && answer.len() < LONGEST_ANSWER {
            let mut byte = [0];
            socket.read_exact(&mut byte)?;
            answer.extend(byte);
        }
        let answer = String::from_utf8_lossy(&answer);
        let status = answer.split_whitespace().nth(1).map(str::parse::<u16>);
        let problem = match status {
            Some(Ok(200..300)) => return Ok(()),
            Some(Ok(status)) => format!("the upstream proxy answered {status}"),
            _ => "the upstream proxy does not speak HTTP".into(),
        };
        Err(ureq::Error::Other(problem.into()))
    }
}

impl fmt::Debug for Upstream {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        // Not the credentials.
        f.debug_struct("Upstream").finish_non_exhaustive()
    }
}

/// Makes a connection to the proxy, if there is one, lead to the request's server.
#[derive(Debug)]
pub(crate) struct Through(pub(crate) Option<Upstream>);

impl<In: Transport> Connector<In> for Through {
    type Out = Proxied<In>;

    fn connect(
        &self,
        details: &ConnectionDetails,
        chained: Option<In>,
    ) -> Result<Option<Proxied<In>>, ureq::Error> {
        let Some(transport) = chained else {
            return Ok(None);
        };
        let mut socket = TransportAdapter::new(transport, details.current_time.clone());
        socket.set_timeout(details.timeout);
        let mut awaits_head = self.0.clone();
        if let Some(upstream) = awaits_head.take_if(|_| details.needs_tls()) {
            upstream.open_tunnel(&mut socket)?;
        }
        Ok(Some(Proxied {
            transport: socket.into_inner(),
            awaits_head,
        }))
    }
}

#[derive(Debug)]
pub(crate) struct Proxied<T> {
    transport: T,
    /// Set until a plain request's first line has been sent.
    awaits_head: Option<Upstream>,
}

impl<T: Transport> Transport for Proxied<T> {
    fn buffers(&mut self) -> &mut dyn Buffers {
        self.transport.buffers()
    }

    fn transmit_output(&mut self, amount: usize, timeout: NextTimeout) -> Result<(), ureq::Error> {
        let Some(upstream) = self.awaits_head.take() else {
            return self.transport.transmit_output(amount, timeout);
        };
        // A proxy needs the whole URL where a server gets the path.
        let head = &self.transport.buffers().output()[..amount];
        let after = |wanted| {
            head.iter()
                .position(|&byte| byte == wanted)
                .map(|at| at + 1)
        };
        let (Some(path), Some(headers)) = (after(b' '), after(b'\n')) else {
            return Err(ureq::Error::Other(
                "the request's first line is too long".into(),
            ));
        };
        let site = upstream
            .server
            .strip_suffix(":80")
            .unwrap_or(&upstream.server);
        let head = [
            &head[..path],
            b"http://",
            site.as_bytes(),
            &head[path..headers],
            &upstream.credentials(),
            &head[headers..],
        ]
        .concat();
        transmit_all(&mut self.transport, &head, timeout)
    }

    fn await_input(&mut self, timeout: NextTimeout) -> Result<bool, ureq::Error> {
        self.transport.await_input(timeout)
    }

    fn is_open(&mut self) -> bool {
        self.transport.is_open()
    }
}
