//! A server on the loopback that speaks HTTP and HTTPS on one port, and keeps its connections. It
//! also plays an upstream proxy, by answering for [`NAME`] itself.

use std::io::{self, BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::sync::{Arc, Mutex};
use std::thread;

use rustls::{ServerConfig, ServerConnection, StreamOwned};

use crate::certificates::certify;

/// A name that only this server answers to, as a proxy.
pub const NAME: &str = "registry.example.test";
pub const LARGE: usize = 20 << 20;

trait Stream: Read + Write {}
impl<T: Read + Write> Stream for T {}

#[derive(Clone)]
pub struct TlsServer {
    /// `127.0.0.1:PORT`
    pub address: String,
    /// The certificate of its authority, in PEM.
    pub authority: String,
    config: Arc<ServerConfig>,
    heads: Arc<Mutex<Vec<String>>>,
}

impl TlsServer {
    /// It answers `hello`, and a request with a body with that body's length.
    pub fn start() -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let (authority, config) = certify(&["127.0.0.1", "localhost", NAME]);
        let server = Self {
            address: listener.local_addr().unwrap().to_string(),
            authority,
            config: Arc::new(config),
            heads: Arc::default(),
        };
        let shared = server.clone();
        thread::spawn(move || {
            for client in listener.incoming().flatten() {
                let shared = shared.clone();
                thread::spawn(move || shared.serve(&client));
            }
        });
        server
    }

    /// The heads of the requests since this was last asked, in lower case.
    pub fn take_heads(&self) -> Vec<String> {
        std::mem::take(&mut self.heads.lock().unwrap())
    }

    fn serve(&self, client: &TcpStream) -> io::Result<()> {
        client.set_nodelay(true)?;
        let mut first = [0];
        client.peek(&mut first)?;
        let stream: Box<dyn Stream> = if first[0].is_ascii_alphabetic() {
            Box::new(client)
        } else {
            let connection = ServerConnection::new(self.config.clone()).unwrap();
            Box::new(StreamOwned::new(connection, client))
        };
        let mut stream = BufReader::new(stream);
        loop {
            let lines = (&mut stream).lines().map_while(Result::ok);
            let lines = lines.take_while(|line| !line.is_empty());
            let head: String = lines.map(|line| line.to_lowercase() + "\n").collect();
            if head.is_empty() {
                return Ok(());
            }
            self.heads.lock().unwrap().push(head.clone());
            if head.starts_with("connect ") {
                stream.get_mut().write_all(b"HTTP/1.1 200 OK\r\n\r\n")?;
                return self.serve(client);
            }
            answer(&head, &mut stream)?;
        }
    }
}

fn answer(head: &str, stream: &mut BufReader<impl Read + Write>) -> io::Result<()> {
    if head.contains("\nupgrade: websocket\n") {
        let reply = "HTTP/1.1 101 Yes\r\nConnection: Upgrade\r\nUpgrade: websocket\r\n\r\n";
        stream.get_mut().write_all(reply.as_bytes())?;
        let mut line = String::new();
        stream.read_line(&mut line)?;
        return stream.get_mut().write_all(line.to_uppercase().as_bytes());
    }
    let length = head
        .lines()
        .find_map(|it| it.strip_prefix("content-length: "));
    let body = match length.map(|text| text.parse().unwrap()) {
        Some(length) => io::copy(&mut stream.take(length), &mut io::sink())?.to_string(),
        None if head.starts_with("get /large ") => "x".repeat(LARGE),
        None => "hello".into(),
    };
    let mut reply = format!("HTTP/1.1 200 OK\r\nContent-Length: {}\r\n\r\n", body.len());
    if !head.starts_with("head ") {
        reply += &body;
    }
    stream.get_mut().write_all(reply.as_bytes())
}
