//! The path and the query, as they go into a request's first line.
//!
//! The `url` crate reads the host, and only that. It would spell the rest as a browser does, and ureq
//! refuses quotes in a query. So the target is kept as bytes, and put in on the way out.

use bstr::ByteSlice;
use ureq::unversioned::transport::{Buffers, ConnectionDetails, Connector, NextTimeout, Transport};

use crate::failure::Failure;

/// How a tool turns what was typed into what is sent.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Spelling {
    Curl,
    /// With `--path-as-is`, which keeps `.` and `..`.
    CurlAsIs,
    Wget,
}

/// It starts with a slash, and holds no space and no control character.
#[derive(Clone, Debug)]
pub(crate) struct Target(Vec<u8>);

impl Target {
    /// `text` is what follows a URL's host and port.
    pub(crate) fn new(text: &[u8], spelling: Spelling) -> Result<Self, Failure> {
        let text = text.split_str("#").next().unwrap_or_default();
        if spelling != Spelling::Wget && text.iter().copied().any(is_blank_or_control) {
            return Err(Failure::BadUrl(
                "it holds a space or a control character".into(),
            ));
        }
        let (path, query) = split_query(text);
        let path = match spelling {
            _ if path.is_empty() => b"/".to_vec(),
            Spelling::CurlAsIs => path.to_vec(),
            _ => without_dots(path),
        };
        Ok(Self(match spelling {
            Spelling::Wget => escape_for_wget(&[&path, query].concat()),
            _ => [&escape(&path, |byte| !byte.is_ascii()), query].concat(),
        }))
    }

    pub(crate) fn as_bytes(&self) -> &[u8] {
        &self.0
    }

    pub(crate) fn path(&self) -> &[u8] {
        split_query(&self.0).0
    }

    /// With its question mark, or empty.
    pub(crate) fn query(&self) -> &[u8] {
        split_query(&self.0).1
    }

    /// What follows the path's last slash.
    pub(crate) fn file_name(&self) -> &[u8] {
        self.path().rsplit_str("/").next().unwrap_or_default()
    }
}

pub(crate) fn is_blank_or_control(byte: u8) -> bool {
    byte == b' ' || byte.is_ascii_control()
}

fn split_query(text: &[u8]) -> (&[u8], &[u8]) {
    text.split_at(text.find_byte(b'?').unwrap_or(text.len()))
}

/// Section 5.2.4 of RFC 3986.
fn without_dots(path: &[u8]) -> Vec<u8> {
    let mut kept = Vec::with_capacity(path.len());
    let mut segments = path.split_str("/").skip(1).peekable();
    while let Some(segment) = segments.next() {
        match segment {
            b"." => {}
            b".." => kept.truncate(kept.rfind_byte(b'/').unwrap_or(0)),
            _ => {
                kept.push(b'/');
                kept.extend_from_slice(segment);
                continue;
            }
        }
        if segments.peek().is_none() {
            kept.push(b'/');
        }
    }
    kept
}

/// With digits in lower case, as curl has them.
pub(crate) fn escape(text: &[u8], must_escape: impl Fn(u8) -> bool) -> Vec<u8> {
    let mut escaped = Vec::with_capacity(text.len());
    for &byte in text {
        if must_escape(byte) {
            escaped.extend(format!("%{byte:02x}").bytes());
        } else {
            escaped.push(byte);
        }
    }
    escaped
}

fn escape_for_wget(text: &[u8]) -> Vec<u8> {
    let mut escaped = Vec::with_capacity(text.len());
    for (position, &byte) in text.iter().enumerate() {
        let digits = text.get(position + 1..position + 3);
        let must_escape = match byte {
            b'%' => !digits.is_some_and(|digits| digits.iter().all(u8::is_ascii_hexdigit)),
            _ => !byte.is_ascii_graphic() || b"\"<>\\^`{|}".contains(&byte),
        };
        if must_escape {
            escaped.extend(format!("%{byte:02X}").bytes());
        } else {
            escaped.push(byte);
        }
    }
    escaped
}

/// Servers send what a user may not type, and curl escapes it.
pub(crate) fn escape_location(location: &[u8]) -> Vec<u8> {
    let (path, query) = split_query(location);
    let query = escape(&query.replace(" ", "+"), |byte| !byte.is_ascii());
    [path.replace(" ", "%20"), query].concat()
}

impl<In: Transport> Connector<In> for Target {
    type Out = Retargeted<In>;

    fn connect(
        &self,
        _: &ConnectionDetails,
        chained: Option<In>,
    ) -> Result<Option<Retargeted<In>>, ureq::Error> {
        Ok(chained.map(|transport| Retargeted {
            transport,
            target: Some(self.clone()),
        }))
    }
}

#[derive(Debug)]
pub(crate) struct Retargeted<T> {
    transport: T,
    /// Set until the first line has been sent.
    target: Option<Target>,
}

impl<T: Transport> Transport for Retargeted<T> {
    fn buffers(&mut self) -> &mut dyn Buffers {
        self.transport.buffers()
    }

    fn transmit_output(&mut self, amount: usize, timeout: NextTimeout) -> Result<(), ureq::Error> {
        let Some(target) = self.target.take() else {
            return self.transport.transmit_output(amount, timeout);
        };
        let head = &self.transport.buffers().output()[..amount];
        let Some((method, rest)) = head.split_once_str(" / ") else {
            return Err(ureq::Error::Other(
                "the request's method is too long".into(),
            ));
        };
        let head = [method, b" ", target.as_bytes(), b" ", rest].concat();
        transmit_all(&mut self.transport, &head, timeout)
    }

    fn await_input(&mut self, timeout: NextTimeout) -> Result<bool, ureq::Error> {
        self.transport.await_input(timeout)
    }

    fn is_open(&mut self) -> bool {
        self.transport.is_open()
    }

    fn is_tls(&self) -> bool {
        self.transport.is_tls()
    }
}

pub(crate) fn transmit_all(
    transport: &mut impl Transport,
    bytes: &[u8],
    timeout: NextTimeout,
) -> Result<(), ureq::Error> {
    let room = transport.buffers().output().len();
    for piece in bytes.chunks(room) {
        transport.buffers().output()[..piece.len()].copy_from_slice(piece);
        transport.transmit_output(piece.len(), timeout)?;
    }
    Ok(())
}
