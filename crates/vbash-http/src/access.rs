//! What a sandbox may reach, and the secrets that go along.

use std::cell::RefCell;
use std::sync::Arc;

use sandbox_core::{Denial, Error, Grant, HostPattern, Network};
use ureq::http::{HeaderName, HeaderValue};
use url::Url;

use crate::failure::Failure;

/// A script can name any number of hosts, and the list is not charged.
const MAX_DENIALS: usize = 100;

/// A header that is added to requests for one host, outside the script's sight.
#[derive(Clone)]
pub struct SecretHeader {
    hosts: Network,
    /// Naming a port says that the embedder knows the service, so plain HTTP is trusted there.
    allows_plain_http: bool,
    pub(crate) name: HeaderName,
    pub(crate) value: HeaderValue,
}

impl SecretHeader {
    /// Checks the parts. No message shows the value.
    pub fn new(host: &str, name: &str, value: &str) -> sandbox_core::Result<Self> {
        let pattern: HostPattern = host.parse()?;
        let invalid = |what: &str| {
            Error::InvalidPolicy(format!(
                "the secret header {name:?} for {host} has an invalid {what}"
            ))
        };
        let mut value = HeaderValue::from_str(value).map_err(|_| invalid("value"))?;
        value.set_sensitive(true);
        let allows_plain_http = pattern.port().is_some_and(|port| port != 443);
        let name = name.parse().map_err(|_| invalid("name"))?;
        Ok(Self {
            hosts: Network::Hosts(vec![pattern]),
            allows_plain_http,
            name,
            value,
        })
    }
}

/// A sandbox's network rights.
pub struct Access {
    /// Where it may connect.
    pub network: Network,
    /// What is added on the way.
    pub secrets: Vec<SecretHeader>,
}

/// One call's way out. It is closed until [`open`](Self::open) is called.
#[derive(Default)]
pub struct Gate {
    access: RefCell<Option<Arc<Access>>>,
    denials: RefCell<Vec<Denial>>,
}

/// The right to make one request.
pub(crate) struct Permit {
    pub(crate) grant: Grant,
    pub(crate) secrets: Vec<SecretHeader>,
}

impl Gate {
    /// Gives the call these rights.
    pub fn open(&self, access: Arc<Access>) {
        self.access.replace(Some(access));
    }

    /// What was refused.
    pub fn take_denials(&self) -> Vec<Denial> {
        self.denials.take()
    }

    /// Decides by name alone, before any lookup.
    pub(crate) fn permit(&self, url: &Url) -> Result<Permit, Failure> {
        let (host, port) = endpoint(url);
        let Some(access) = self
            .access
            .borrow()
            .clone()
            .filter(|access| access.network != Network::Deny)
        else {
            return Err(self.deny(url, "network access not configured".into()));
        };
        let Some(grant) = access.network.grant(host, port) else {
            return Err(self.deny(
                url,
                format!("network access to {host}:{port} is not allowed"),
            ));
        };
        let applies = |secret: &&SecretHeader| {
            secret.hosts.grant(host, port).is_some()
                && (url.scheme() == "https" || secret.allows_plain_http)
        };
        Ok(Permit {
            grant,
            secrets: access.secrets.iter().filter(applies).cloned().collect(),
        })
    }

    pub(crate) fn deny(&self, url: &Url, reason: String) -> Failure {
        let (host, port) = endpoint(url);
        let denial = Denial::Network {
            host: host.chars().take(255).collect(),
            port,
        };
        let mut denials = self.denials.borrow_mut();
        if denials.len() < MAX_DENIALS && !denials.contains(&denial) {
            denials.push(denial);
        }
        Failure::Refused(reason)
    }
}

pub(crate) fn endpoint(url: &Url) -> (&str, u16) {
    (
        url.host_str().unwrap_or_default(),
        url.port_or_known_default().unwrap_or_default(),
    )
}
