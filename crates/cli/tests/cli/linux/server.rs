//! A small HTTP server on the loopback. It also plays an upstream proxy, by answering for every host itself.

use std::collections::BTreeMap;
use std::io::{BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::sync::{Arc, Mutex, OnceLock};
use std::thread;

#[derive(Clone)]
pub struct Server {
    /// `127.0.0.1:PORT`
    pub address: String,
    files: Arc<Mutex<BTreeMap<String, Vec<u8>>>>,
    requests: Arc<Mutex<Vec<String>>>,
    publisher: Arc<OnceLock<String>>,
}

impl Server {
    /// It serves `hello` at `/`.
    pub fn start() -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let server = Self {
            address: listener.local_addr().unwrap().to_string(),
            files: Arc::default(),
            requests: Arc::default(),
            publisher: Arc::default(),
        };
        server.serve("/", "hello");
        let shared = server.clone();
        thread::spawn(move || {
            for client in listener.incoming().flatten() {
                let shared = shared.clone();
                thread::spawn(move || shared.answer(&client));
            }
        });
        server
    }

    pub fn serve(&self, path: &str, content: impl Into<Vec<u8>>) {
        self.files
            .lock()
            .unwrap()
            .insert(path.into(), content.into());
    }

    /// From now on it takes a `PUT` to any path, if that bears this token.
    pub fn let_publish(&self, token: &str) {
        self.publisher.set(format!("Bearer {token}")).unwrap();
    }

    pub fn url(&self) -> String {
        format!("http://{}/", self.address)
    }

    /// The flag that lets a sandbox reach it.
    pub fn grant(&self) -> String {
        format!("--allow-net-out={}", self.address)
    }

    /// The heads of the requests so far, in lower case.
    pub fn requests(&self) -> String {
        self.requests.lock().unwrap().concat().to_lowercase()
    }

    fn answer(&self, mut client: &TcpStream) -> Option<()> {
        let mut reader = BufReader::new(client);
        let lines = (&mut reader)
            .lines()
            .map_while(Result::ok)
            .take_while(|line| !line.is_empty());
        let head: String = lines.map(|line| line + "\n").collect();
        self.requests.lock().unwrap().push(head.clone());
        if head.starts_with("CONNECT") {
            client.write_all(b"HTTP/1.1 200 OK\r\n\r\n").ok()?;
            return self.answer(client);
        }
        if let Some(publisher) = self.publisher.get()
            && head.starts_with("PUT")
        {
            // To close with the body unread would reset the connection.
            let length = header(&head, "content-length").map_or(0, |text| text.parse().unwrap());
            reader.read_exact(&mut vec![0; length]).ok()?;
            let status = if header(&head, "authorization") == Some(publisher) {
                "200 OK"
            } else {
                "401 Unauthorized"
            };
            let reply =
                format!("HTTP/1.1 {status}\r\nConnection: close\r\nContent-Length: 2\r\n\r\n{{}}");
            return client.write_all(reply.as_bytes()).ok();
        }
        let target = head.split([' ', '?']).nth(1)?;
        let path = target
            .strip_prefix("http://")
            .map_or(Some(target), |rest| rest.get(rest.find('/')?..))?;
        let content = self.files.lock().unwrap().get(path).cloned();
        let (status, content) =
            content.map_or(("404 Not Found", Vec::new()), |content| ("200 OK", content));
        let head = format!(
            "HTTP/1.1 {status}\r\nContent-Type: text/html\r\nConnection: close\r\nContent-Length: {}\r\n\r\n",
            content.len()
        );
        client.write_all(&[head.as_bytes(), &content].concat()).ok()
    }
}

fn header<'a>(head: &'a str, wanted: &str) -> Option<&'a str> {
    let mut fields = head.lines().filter_map(|line| line.split_once(": "));
    let (_, value) = fields.find(|(name, _)| name.eq_ignore_ascii_case(wanted))?;
    Some(value)
}

/// A port that nothing listens on just now.
pub fn free_port() -> u16 {
    TcpListener::bind("127.0.0.1:0")
        .unwrap()
        .local_addr()
        .unwrap()
        .port()
}
