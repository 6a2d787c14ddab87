//! What a sandbox may reach, and the secrets that go along.

use std::cell::RefCell;
use std::sync::Arc;
use std::time::Instant;

use sandbox_core::{
    Action, Approver, Denial, Grant, Network, Outgoing, Policy, Question, SecretHeader,
};
use sandbox_tls::Roots;
use url::Url;
use vbash_kernel::Process;

use crate::Loopback;
use crate::failure::Failure;
use crate::request::Request;
use crate::tls::Trust;

/// A script can name any number of hosts, and the list is not charged.
const MAX_DENIALS: usize = 100;

/// A sandbox's network rights.
pub struct Access {
    /// Where it may connect.
    pub(crate) network: Network,
    /// Who is asked about any other host.
    pub(crate) approver: Option<Approver>,
    /// What is added on the way.
    pub(crate) secrets: Vec<SecretHeader>,
    /// Where its real programs listen, if it runs any.
    pub(crate) loopback: Option<Arc<dyn Loopback>>,
    pub(crate) trust: Arc<Trust>,
    /// For each secret, the same with the roots that it brings for its own server.
    own_trust: Vec<Option<Arc<Trust>>>,
}

impl Access {
    /// The rights that `policy` gives. `loopback` is where its real programs listen, if it runs any.
    pub fn new(policy: &Policy, loopback: Option<Arc<dyn Loopback>>) -> sandbox_core::Result<Self> {
        let extra = Roots::of_files(&policy.trust_roots)?;
        let mut own_trust = Vec::new();
        for secret in &policy.secret_headers {
            let mut roots = Roots::of_files(secret.roots())?;
            let has_own = !roots.is_empty();
            roots.extend(&extra);
            own_trust.push(has_own.then(|| Trust::new(roots)));
        }
        Ok(Self {
            network: policy.network.clone(),
            approver: policy.approver.clone(),
            secrets: policy.secret_headers.clone(),
            loopback,
            trust: Trust::new(extra),
            own_trust,
        })
    }

    fn trust_for(&self, host: &str, port: u16) -> Arc<Trust> {
        let pairs = self.secrets.iter().zip(&self.own_trust);
        let mut for_host = pairs.filter(|(secret, _)| secret.is_for(host, port));
        let own = for_host.find_map(|(_, trust)| trust.as_ref());
        own.unwrap_or(&self.trust).clone()
    }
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
    pub(crate) trust: Arc<Trust>,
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
        request: &Request,
        deadline: Option<Instant>,
    ) -> Result<Permit, Failure> {
        let url = &request.url.site;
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
        let secrets = self.choose_secrets(&access, request)?;
        let trust = access.trust_for(host, port);
        Ok(Permit {
            grant,
            trust,
            secrets,
        })
    }

    fn choose_secrets(
        &self,
        access: &Access,
        request: &Request,
    ) -> Result<Vec<SecretHeader>, Failure> {
        let (host, port) = endpoint(&request.url.site);
        let names: Vec<&str> = request.headers.keys().map(|name| name.as_str()).collect();
        let kinds = request.headers.get_all("content-type").iter();
        let kinds: Vec<&str> = kinds.map(|it| it.to_str().unwrap_or_default()).collect();
        let method = request.method.as_str();
        let is_trace = method.eq_ignore_ascii_case("TRACE");
        let outgoing = Outgoing {
            host,
            port,
            is_encrypted: request.url.site.scheme() == "https",
            // TRACE would go without them, and is refused below so that the script learns why.
            method: if is_trace { "GET" } else { method },
            target: &String::from_utf8_lossy(request.url.target.as_bytes()),
            header_names: &names,
            content_types: &kinds,
        };
        let chosen = SecretHeader::choose(&access.secrets, &outgoing);
        // Each of these could bring the secret back to the script, or to a server of its choosing.
        let is_leaky = request.is_insecure || is_trace || names.contains(&"host");
        if is_leaky && !chosen.headers.is_empty() {
            let reason =
                "TRACE, a Host header and unchecked certificates are not allowed for this host";
            return Err(Failure::Refused(reason.into()));
        }
        if let Some(denial) = chosen.denial {
            self.note(denial);
        }
        Ok(chosen.headers.into_iter().cloned().collect())
    }

    pub(crate) fn deny(&self, process: &Process, url: &Url, reason: String) -> Failure {
        let (host, port) = endpoint(url);
        let refused = || Action::connection(host, port, false);
        process.observer().tell(refused);
        self.note(Denial::Network {
            host: host.chars().take(255).collect(),
            port,
        });
        Failure::Refused(reason)
    }

    fn note(&self, denial: Denial) {
        let mut denials = self.denials.borrow_mut();
        if denials.len() < MAX_DENIALS && !denials.contains(&denial) {
            denials.push(denial);
        }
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
