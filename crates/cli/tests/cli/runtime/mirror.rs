//! A proxy on the loopback that answers for the archive's host itself.

use std::io::{self, BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::path::Path;
use std::process::Command;
use std::sync::Arc;

use rustls::{ServerConfig, ServerConnection, StreamOwned};
use sandbox::python::ARCHIVE;

use crate::certificates::certify;

pub struct Mirror {
    address: String,
    /// The certificate of its authority, in PEM.
    authority: String,
}

impl Mirror {
    /// It gives `content` for the archive.
    pub fn start(content: Vec<u8>) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let address = listener.local_addr().unwrap().to_string();
        let (authority, config) = certify(&[host_and_path().0]);
        let config = Arc::new(config);
        std::thread::spawn(move || {
            for client in listener.incoming().flatten() {
                // A client that distrusts the certificate leaves early.
                let _ = serve(client, &config, &content);
            }
        });
        Self { address, authority }
    }

    pub fn lead(&self, command: &mut Command) {
        use_proxy(command, &self.address);
    }

    /// Makes `command` trust it, by a file in `folder`.
    pub fn vouch(&self, command: &mut Command, folder: &Path) {
        let file = folder.join("authority.pem");
        std::fs::write(&file, &self.authority).unwrap();
        command.env("SSL_CERT_FILE", file);
    }
}

pub fn use_proxy(command: &mut Command, address: &str) {
    for name in ["HTTPS_PROXY", "https_proxy"] {
        command.env(name, format!("http://{address}"));
    }
    for name in ["NO_PROXY", "no_proxy", "REQUEST_METHOD"] {
        command.env_remove(name);
    }
}

fn host_and_path() -> (&'static str, &'static str) {
    let rest = ARCHIVE.url.strip_prefix("https://").unwrap();
    rest.split_at(rest.find('/').unwrap())
}

fn serve(mut client: TcpStream, config: &Arc<ServerConfig>, content: &[u8]) -> io::Result<()> {
    let (host, path) = host_and_path();
    assert_eq!(
        first_line(&mut client)?,
        format!("CONNECT {host}:443 HTTP/1.1")
    );
    client.write_all(b"HTTP/1.1 200 OK\r\n\r\n")?;

    let mut stream = StreamOwned::new(ServerConnection::new(config.clone()).unwrap(), client);
    assert_eq!(first_line(&mut stream)?, format!("GET {path} HTTP/1.1"));
    let length = content.len();
    write!(
        stream,
        "HTTP/1.1 200 OK\r\nContent-Length: {length}\r\n\r\n"
    )?;
    stream.write_all(content)?;
    stream.flush()
}

/// Reads a request's whole head.
fn first_line(stream: impl Read) -> io::Result<String> {
    let mut lines = BufReader::new(stream).lines();
    let first = lines.next().ok_or(io::ErrorKind::UnexpectedEof)??;
    while !lines
        .next()
        .ok_or(io::ErrorKind::UnexpectedEof)??
        .is_empty()
    {}
    Ok(first)
}
