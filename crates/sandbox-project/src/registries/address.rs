//! Where a registry is.

use percent_encoding::percent_decode_str;
use sandbox_core::{HostPattern, Network};
use url::Url;

/// An `http` or `https` URL that names one host.
#[derive(Clone)]
pub(super) struct Address {
    url: Url,
    pub(super) host: HostPattern,
}

impl Address {
    pub(super) fn parse(text: &str) -> Option<Self> {
        let text = text.trim();
        // Cargo says how it reads an index before the scheme.
        let text = text.strip_prefix("sparse+").unwrap_or(text);
        let url = Url::parse(text).ok()?;
        if !matches!(url.scheme(), "http" | "https") {
            return None;
        }
        let endpoint = format!("{}:{}", url.host_str()?, url.port_or_known_default()?);
        let host: HostPattern = endpoint.parse().ok()?;
        (!host.is_wildcard()).then_some(Self { url, host })
    }

    /// The host, without its port.
    pub(super) fn name(&self) -> &str {
        self.url.host_str().unwrap_or_default()
    }

    /// The host, and its port unless that is the usual one.
    pub(super) fn authority(&self) -> String {
        match self.url.port() {
            Some(port) => format!("{}:{port}", self.name()),
            None => self.name().to_owned(),
        }
    }

    /// The path, with a slash at each end.
    pub(super) fn path(&self) -> String {
        format!("{}/", self.url.path().trim_end_matches('/'))
    }

    pub(super) fn is_encrypted(&self) -> bool {
        self.url.scheme() == "https"
    }

    pub(super) fn is_within(&self, other: &Self) -> bool {
        self.host == other.host && self.path().starts_with(&other.path())
    }

    pub(super) fn is_among(&self, hosts: &Network) -> bool {
        let port = self.url.port_or_known_default();
        port.is_some_and(|port| hosts.allows(self.name(), port))
    }

    /// The user name and the password before the host.
    pub(super) fn login(&self) -> Option<(String, String)> {
        let name = self.url.username();
        let password = self.url.password();
        if name.is_empty() && password.is_none() {
            return None;
        }
        Some((decoded(name), decoded(password.unwrap_or_default())))
    }
}

pub(super) fn decoded(text: &str) -> String {
    percent_decode_str(text).decode_utf8_lossy().into_owned()
}
