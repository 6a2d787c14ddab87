//! Headers that are added to requests outside the sandbox. The proxy and the virtual `curl` both
//! ask this module which ones a request gets.

mod reading;
mod template;

use std::fmt;
use std::path::PathBuf;

pub use self::template::SecretTemplate;
use crate::{Denial, Error, HostPattern, Result};

const HTTPS_PORT: u16 = 443;

/// These say where a request goes or where it ends, which is not a secret's business.
const RESERVED_NAMES: [&str; 5] = [
    "connection",
    "content-length",
    "host",
    "transfer-encoding",
    "upgrade",
];

/// A header that is added to the requests for one host, out of the commands' sight.
///
/// It goes over HTTPS only, unless the host names a port other than 443. It grants no access: the
/// policy must allow the host.
///
/// ```
/// # use sandbox_core::{Policy, SecretHeader};
/// let token = SecretHeader::new("npm.example.com", "Authorization", "Bearer fake")?;
/// let policy = Policy::new().secret(token.for_reading("/packages"));
/// assert!(!format!("{policy:?}").contains("fake"));
/// # Ok::<(), sandbox_core::Error>(())
/// ```
#[derive(Clone, PartialEq, Eq)]
pub struct SecretHeader {
    host: HostPattern,
    name: String,
    value: String,
    allows_plain_http: bool,
    /// It has no final slash, so the root is empty.
    reads_below: Option<String>,
    exceptions: Vec<String>,
    roots: Vec<PathBuf>,
    variables: Vec<String>,
}

impl SecretHeader {
    /// `host` is a [`HostPattern`]. No error shows the value.
    pub fn new(host: &str, name: &str, value: &str) -> Result<Self> {
        let host: HostPattern = host.parse()?;
        let invalid = |problem: &str| {
            Error::InvalidPolicy(format!("the secret header for {host} has {problem}"))
        };
        // A bad name is not shown, since it may be a part of the value.
        if name.is_empty() || !name.bytes().all(is_name_byte) {
            return Err(invalid(
                "an invalid name: use letters, digits and dashes, as in Authorization",
            ));
        }
        if RESERVED_NAMES.contains(&name.to_ascii_lowercase().as_str()) {
            return Err(invalid(&format!("an invalid name: {name} is reserved")));
        }
        let is_forbidden = |byte: u8| byte.is_ascii_control() && byte != b'\t';
        if value.bytes().any(is_forbidden) {
            return Err(invalid(
                "an invalid value: it holds a line break or another control character",
            ));
        }
        Ok(Self {
            // Naming a port says that the embedder knows the service.
            allows_plain_http: host.port().is_some_and(|port| port != HTTPS_PORT),
            host,
            name: name.into(),
            value: value.into(),
            reads_below: None,
            exceptions: Vec::new(),
            roots: Vec::new(),
            variables: Vec::new(),
        })
    }

    /// Adds it only to `GET` and `HEAD` requests and npm's audits, for this path and those below
    /// it. Any other request goes without it. A segment `*` stands for any number.
    #[must_use]
    pub fn for_reading(mut self, path_prefix: impl AsRef<str>) -> Self {
        self.reads_below = Some(reading::normal_prefix(path_prefix.as_ref()));
        self
    }

    /// Keeps it from every path that has these segments in a row, such as `api/*/keys`. A `*` at
    /// the end of a segment stands for any text.
    #[must_use]
    pub fn except(mut self, segments: impl Into<String>) -> Self {
        self.exceptions.push(segments.into().to_ascii_lowercase());
        self
    }

    /// Also trusts the certificate authorities in this PEM file, for this host.
    #[must_use]
    pub fn trusting(mut self, pem_file: impl Into<PathBuf>) -> Self {
        self.roots.push(pem_file.into());
        self
    }

    /// Keeps it from plain HTTP, whatever port the host names.
    #[must_use]
    pub fn https_only(mut self) -> Self {
        self.allows_plain_http = false;
        self
    }

    /// Says that the value came from this variable of the host, which commands then do not get.
    #[must_use]
    pub fn withholding(mut self, variable: impl Into<String>) -> Self {
        self.variables.push(variable.into());
        self
    }

    /// The host that it is for.
    pub fn host(&self) -> &HostPattern {
        &self.host
    }

    /// The header's name.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// The secret itself, for the backend that sends it.
    pub fn expose_value(&self) -> &str {
        &self.value
    }

    /// Whether it is [only for reading](Self::for_reading).
    pub fn is_for_reading(&self) -> bool {
        self.reads_below.is_some()
    }

    /// The files that [`trusting`](Self::trusting) named.
    pub fn roots(&self) -> &[PathBuf] {
        &self.roots
    }

    pub(crate) fn variables(&self) -> &[String] {
        &self.variables
    }

    /// Whether some request to this server could get it.
    pub fn is_for(&self, host: &str, port: u16) -> bool {
        self.host.covers(host, port)
    }

    /// Which of `secrets` go with a request. Of several with one name, the one with the longest
    /// path wins, then one that is not only for reading, and then the last.
    pub fn choose<'a>(secrets: &'a [Self], request: &Outgoing<'_>) -> ChosenSecrets<'a> {
        let mut headers: Vec<&Self> = Vec::new();
        let mut is_held_back = false;
        for secret in secrets.iter().filter(|it| it.may_travel_with(request)) {
            if let Some(prefix) = &secret.reads_below
                && !reading::is_read_below(request, prefix)
            {
                is_held_back = true;
                continue;
            }
            let has_same_name = |other: &&mut &Self| other.name.eq_ignore_ascii_case(&secret.name);
            match headers.iter_mut().find(has_same_name) {
                Some(rival) if rival.rank() <= secret.rank() => *rival = secret,
                Some(_) => {}
                None => headers.push(secret),
            }
        }
        let goes_without = is_held_back && headers.is_empty();
        let denial = (goes_without && reading::is_write(request)).then(|| Denial::ReadOnlyToken {
            host: request.host.to_ascii_lowercase(),
            port: request.port,
        });
        ChosenSecrets {
            headers,
            denial,
            is_beyond_paths: goes_without && matches!(request.method, "GET" | "HEAD"),
        }
    }

    fn may_travel_with(&self, request: &Outgoing<'_>) -> bool {
        // The answer to these is the request itself.
        let is_echoed = ["TRACE", "TRACK"]
            .iter()
            .any(|method| request.method.eq_ignore_ascii_case(method));
        let is_private_enough = request.is_encrypted || self.allows_plain_http;
        self.is_for(request.host, request.port)
            && is_private_enough
            && !is_echoed
            && !reading::may_have_any(request, &self.exceptions)
    }

    fn rank(&self) -> (usize, bool) {
        match &self.reads_below {
            Some(prefix) => (prefix.len() - prefix.matches('*').count(), false),
            None => (0, true),
        }
    }
}

fn is_name_byte(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || b"!#$%&'*+-.^_`|~".contains(&byte)
}

/// Says what is added where, and never the value.
impl fmt::Display for SecretHeader {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} for {}", self.name, self.host)?;
        if !self.allows_plain_http {
            f.write_str(", over HTTPS")?;
        }
        if let Some(prefix) = &self.reads_below {
            write!(f, ", only to read below {prefix}/")?;
        }
        Ok(())
    }
}

impl fmt::Debug for SecretHeader {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "SecretHeader({self})")
    }
}

/// A request as it will leave for its server.
#[derive(Clone, Copy, Debug)]
pub struct Outgoing<'a> {
    /// The name or address that is connected to.
    pub host: &'a str,
    /// The port.
    pub port: u16,
    /// Whether it goes over TLS.
    pub is_encrypted: bool,
    /// The method.
    pub method: &'a str,
    /// The path and the query.
    pub target: &'a str,
    /// The names of its headers, in lower case.
    pub header_names: &'a [&'a str],
    /// The value of each `Content-Type` header.
    pub content_types: &'a [&'a str],
}

/// What [`SecretHeader::choose`] decided.
#[derive(Debug)]
pub struct ChosenSecrets<'a> {
    /// Each replaces the request's own header of that name.
    pub headers: Vec<&'a SecretHeader>,
    /// What to report, if a write goes without a token that is for reading.
    pub denial: Option<Denial>,
    /// Whether a read goes without the token that its host has for other paths.
    pub is_beyond_paths: bool,
}

#[cfg(test)]
mod tests;
