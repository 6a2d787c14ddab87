//! A small web server on the loopback interface.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpListener;
use std::sync::{Arc, Mutex};

pub struct Server {
    pub port: u16,
    requests: Arc<Mutex<Vec<String>>>,
}

impl Server {
    pub fn start() -> Self {
        Self::serve(None)
    }

    /// With a certificate for `localhost` that it signed itself, which it also gives as PEM.
    #[allow(deprecated, reason = "the product uses this provider too")]
    pub fn start_tls() -> (Self, Vec<u8>) {
        let made = rcgen::generate_simple_self_signed(["localhost".into()]).unwrap();
        let builder = rustls::ServerConfig::builder_with_provider(Arc::new(
            rustls::crypto::ring::default_provider(),
        ));
        let builder = builder
            .with_safe_default_protocol_versions()
            .unwrap()
            .with_no_client_auth();
        let key = made.signing_key.serialize_der().try_into().unwrap();
        let config = builder.with_single_cert(vec![made.cert.der().clone()], key);
        let mut roots = sandbox_tls::Roots::default();
        roots.add(made.cert.der());
        (Self::serve(Some(Arc::new(config.unwrap()))), roots.to_pem())
    }

    fn serve(tls: Option<Arc<rustls::ServerConfig>>) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let server = Self {
            port: listener.local_addr().unwrap().port(),
            requests: Arc::default(),
        };
        let requests = server.requests.clone();
        std::thread::spawn(move || {
            for socket in listener.incoming().flatten() {
                let (requests, tls) = (requests.clone(), tls.clone());
                std::thread::spawn(move || {
                    match tls.map(|config| rustls::ServerConnection::new(config).unwrap()) {
                        Some(connection) => {
                            answer(rustls::StreamOwned::new(connection, socket), &requests)
                        }
                        None => answer(socket, &requests),
                    }
                });
            }
        });
        server
    }

    pub fn host(&self) -> String {
        format!("127.0.0.1:{}", self.port)
    }

    /// The requests since the last look, each with its headers in lower case, and its body.
    pub fn take_requests(&self) -> Vec<String> {
        std::mem::take(&mut self.requests.lock().unwrap())
    }
}

fn answer(stream: impl Read + Write, requests: &Mutex<Vec<String>>) -> std::io::Result<()> {
    let mut stream = BufReader::new(stream);
    let head: Vec<String> = (&mut stream)
        .lines()
        .map_while(Result::ok)
        .take_while(|line| !line.is_empty())
        .collect();
    let Some((first, headers)) = head.split_first() else {
        return Ok(());
    };
    let headers = headers.join("\n").to_lowercase();
    let length = headers
        .lines()
        .find_map(|line| line.strip_prefix("content-length: ")?.parse().ok());
    let mut body = String::new();
    (&mut stream)
        .take(length.unwrap_or(0))
        .read_to_string(&mut body)?;
    requests
        .lock()
        .unwrap()
        .push(format!("{first}\n{headers}\n\n{body}"));

    let path = first.split(' ').nth(1).unwrap_or_default();
    if let Some(whole) = canned(path) {
        return stream.get_mut().write_all(whole.as_bytes());
    }
    let head = match (path, path.strip_prefix("/to/")) {
        ("/silent", _) => return stream.read(&mut [0]).map(drop),
        ("/endless", _) => {
            stream.get_mut().write_all(b"HTTP/1.1 200 OK\r\n\r\n")?;
            return std::io::copy(&mut std::io::repeat(b'x'), stream.get_mut()).map(drop);
        }
        ("/missing", _) => "404 Not Found".into(),
        (_, Some(target)) => format!("302 Found\r\nLocation: http://{target}"),
        _ => "200 OK".to_owned(),
    };
    write!(
        stream.get_mut(),
        "HTTP/1.1 {head}\r\nContent-Length: 6\r\nConnection: close\r\n\r\nhello\n"
    )?;
    stream.get_mut().flush()
}

fn canned(path: &str) -> Option<&'static str> {
    Some(match path {
        "/cut" => "HTTP/1.1 200 OK\r\nContent-Length: 9\r\n\r\npart\n",
        "/cut-chunks" => "HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n5\r\npart\n\r\n",
        "/nothing" => "",
        "/unchanged" => "HTTP/1.1 304 Not Modified\r\nContent-Encoding: gzip\r\n\r\n",
        "/not-gzip" => "HTTP/1.1 200 OK\r\nContent-Encoding: gzip\r\n\r\nplain text, not packed",
        "/brotli" => "HTTP/1.1 200 OK\r\nContent-Encoding: br\r\n\r\npacked",
        "/in/relative" => "HTTP/1.1 302 Found\r\nLocation: ../a b/c?d e\r\n\r\n",
        _ => return None,
    })
}
