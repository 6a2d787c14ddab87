//! What a sandbox may reach, and the secrets that go along.

use std::cell::RefCell;
use std::sync::Arc;
use std::time::Instant;

use sandbox_core::{Action, Approver, Denial, Error, Grant, HostPattern, Network, Question};
use ureq::http::{HeaderName, HeaderValue};
use url::Url;
use vbash_kernel::Process;

use crate::Loopback;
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

    pub(crate) fn is_for(&self, host: &str, port: u16) -> bool {
        self.hosts.grant(host, port).is_some()
    }
}

/// A sandbox's network rights.
pub struct Access {
    /// Where it may connect.
    pub network: Network,
    /// Who is asked about any other host.
    pub approver: Option<Approver>,
    /// What is added on the way.
    pub secrets: Vec<SecretHeader>,
    /// Where its real programs listen, if it runs any.
    pub loopback: Option<Arc<dyn Loopback>>,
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

    pub(crate) fn access(&self) -> Option<Arc<Access>> {
        self.access.borrow().clone()
    }

    /// Decides by name alone, before any lookup.
    pub(crate) fn permit(
        &self,
        process: &Process,
        url: &Url,
        deadline: Option<Instant>,
    ) -> Result<Permit, Failure> {
        let (host, port) = endpoint(url);
        let is_open =
            |access: &Arc<Access>| access.network != Network::Deny || access.approver.is_some();
        let Some(access) = self.access().filter(is_open) else {
            return Err(self.deny(process, url, "network access not configured".into()));
        };
        let mut grant = access.network.grant(host, port);
        if let (None, Some(approver)) = (grant, &access.approver) {
            let question = approver.ask(host, port, &process.observer());
            grant = await_answer(process, &question, deadline)?;
        }
        let Some(grant) = grant else {
            let reason = format!("network access to {host}:{port} is not allowed");
            return Err(self.deny(process, url, reason));
        };
        let applies = |secret: &&SecretHeader| {
            secret.is_for(host, port) && (url.scheme() == "https" || secret.allows_plain_http)
        };
        Ok(Permit {
            grant,
            secrets: access.secrets.iter().filter(applies).cloned().collect(),
        })
    }

    pub(crate) fn deny(&self, process: &Process, url: &Url, reason: String) -> Failure {
        let (host, port) = endpoint(url);
        let refused = || Action::connection(host, port, false);
        process.observer().tell(refused);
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

/// Other processes run meanwhile, and a limit or a signal ends the wait.
fn await_answer(
    process: &Process,
    question: &Question,
    deadline: Option<Instant>,
) -> Result<Option<Grant>, Failure> {
    while question.is_pending() {
        let now = Instant::now();
        if deadline.is_some_and(|deadline| now >= deadline) {
            return Err(Failure::TimedOut);
        }
        process.pause(Some(now + Question::POLL))?;
    }
    Ok(question.grant())
}

pub(crate) fn endpoint(url: &Url) -> (&str, u16) {
    (
        url.host_str().unwrap_or_default(),
        url.port_or_known_default().unwrap_or_default(),
    )
}
