//! Adding secret headers for real programs.
//!
//! The proxy reads the requests for those hosts alone (`intercept`), and sends them on to the real
//! server (`origin`). For that it ends TLS with a certificate from the sandbox's own `authority`,
//! which programs find in a `bundle` of roots.

mod authority;
mod bundle;
mod intercept;
mod keystore;
mod origin;
mod screen;
mod stream;

use std::collections::BTreeMap;
use std::io;
use std::sync::{Arc, Mutex, PoisonError};

use hyper::Request;
use hyper::header::{CONTENT_TYPE, HeaderName, HeaderValue};
use rustls::ClientConfig;
use sandbox_core::{HostPattern, Network, Outgoing, Policy, Result, SecretHeader};
use sandbox_tls::Roots;

use self::authority::Authority;
use self::bundle::Bundle;
pub use self::bundle::Guest;
pub(super) use self::intercept::join;
pub(super) use self::screen::{Screen, Screened};
use super::{Denials, loopback_addresses, loopback_grants};
use crate::environment::Variables;
use crate::{Context, Layout, home, read_small};

/// A server in front of many sites may choose among them by these.
const ROUTING_HEADERS: [&str; 3] = ["forwarded", "x-forwarded-host", "x-host"];

/// A server, as the policy knows it.
#[derive(Clone)]
pub(super) struct Target {
    pub(super) host: String,
    pub(super) port: u16,
}

impl Target {
    pub(super) fn new(host: &str, port: u16) -> Self {
        let mut host = host.to_ascii_lowercase();
        if host.contains(':') && !host.starts_with('[') {
            host = format!("[{host}]");
        }
        Self { host, port }
    }

    /// The host as a certificate names it.
    fn bare_host(&self) -> &str {
        self.host.trim_matches(['[', ']']).trim_end_matches('.')
    }
}

/// A sandbox's secret headers, and all that it takes to add them.
pub struct Secrets {
    headers: Vec<SecretHeader>,
    /// For each header, the roots that it brings for its own server.
    own_roots: Vec<Roots>,
    /// What every real server is checked against. No command has a say in them.
    roots: Roots,
    /// By the headers that a server has, as indices.
    client_configs: Mutex<BTreeMap<Vec<usize>, Arc<ClientConfig>>>,
    authority: Authority,
    bundle: Bundle,
}

impl Secrets {
    /// Whether there is anything to set up.
    pub fn are_needed(policy: &Policy) -> bool {
        let has_any = !policy.secret_headers.is_empty() || !policy.trust_roots.is_empty();
        has_any && (policy.network != Network::Deny || policy.approver.is_some())
    }

    /// Makes the authority, and shows the roots to trust in `layout`.
    pub fn set_up(policy: &Policy, guest: &Guest, layout: &mut Layout) -> Result<Arc<Self>> {
        let headers = policy.secret_headers.clone();
        let mut own_roots = Vec::new();
        for header in &headers {
            own_roots.push(Roots::of_files(header.roots())?);
        }
        let mut roots = Roots::of_files(&policy.trust_roots)?;
        roots.extend(Roots::of_host());
        for file in &guest.users_root_files {
            roots.add_if_readable(file);
            roots.extend(&keystore::read(&read_small(file).unwrap_or_default()));
        }
        let npmrc = home::settings_file(".npmrc").and_then(|file| read_small(&file));
        roots.extend(&bundle::written_in_npmrc(&npmrc.unwrap_or_default()));

        let hosts: Vec<&HostPattern> = headers.iter().map(SecretHeader::host).collect();
        let authority = Authority::new(&hosts).context("making the proxy's certificate")?;
        let bundle = Bundle::show(authority.certificate(), &roots, guest, layout)?;
        Ok(Arc::new(Self {
            headers,
            own_roots,
            roots,
            client_configs: Mutex::default(),
            authority,
            bundle,
        }))
    }

    /// The variables that lead programs to the roots. They go on top of all others, with
    /// [`jvm::extend`](crate::jvm::extend).
    pub fn variables(&self) -> Variables {
        self.bundle.variables.clone()
    }

    /// Whether requests must pass the proxy even where they could go directly.
    pub fn need_proxy(&self) -> bool {
        !self.headers.is_empty()
    }

    pub(super) fn are_for(&self, target: &Target) -> bool {
        let mut headers = self.headers.iter();
        headers.any(|header| header.is_for(&target.host, target.port))
    }

    pub(super) fn are_for_loopback(&self) -> bool {
        let mut hosts = self.headers.iter().map(|header| header.host().bare_host());
        hosts.any(|host| !loopback_addresses(&host).is_empty())
    }

    /// The granted ports of the host's loopback that a header names.
    pub(super) fn loopback_servers(&self, network: &Network) -> Vec<(String, u16)> {
        let patterns = self.headers.iter().map(|header| header.host().clone());
        let named = loopback_grants(&Network::Hosts(patterns.collect())).into_iter();
        let servers = named.filter_map(|(host, port)| Some((host, port?)));
        servers
            .filter(|(host, port)| network.allows(host, *port))
            .collect()
    }

    /// Gives `request` its headers. It must go to `target` as it is. Its answer must pass the result.
    pub(super) fn add_to<B>(
        &self,
        request: &mut Request<B>,
        target: &Target,
        is_encrypted: bool,
        denials: &Denials,
    ) -> io::Result<Screen> {
        let kinds = request.headers().get_all(CONTENT_TYPE).iter();
        let kinds: Vec<&str> = kinds.map(|it| it.to_str().unwrap_or_default()).collect();
        let names: Vec<&str> = request.headers().keys().map(HeaderName::as_str).collect();
        let outgoing = Outgoing {
            host: &target.host,
            port: target.port,
            is_encrypted,
            method: request.method().as_str(),
            target: request.uri().path_and_query().map_or("/", |it| it.as_str()),
            header_names: &names,
            content_types: &kinds,
        };
        let chosen = SecretHeader::choose(&self.headers, &outgoing);
        if let Some(denial) = &chosen.denial {
            denials.add(denial.clone());
        }
        let screen = Screen::new(&chosen, request, target, denials);
        let headers = request.headers_mut();
        if !chosen.headers.is_empty() {
            for name in ROUTING_HEADERS {
                headers.remove(name);
            }
        }
        for secret in chosen.headers {
            let name = HeaderName::try_from(secret.name()).map_err(io::Error::other)?;
            let mut value =
                HeaderValue::try_from(secret.expose_value()).map_err(io::Error::other)?;
            value.set_sensitive(true);
            headers.try_insert(name, value).map_err(io::Error::other)?;
        }
        Ok(screen)
    }

    fn client_config(&self, target: &Target) -> io::Result<Arc<ClientConfig>> {
        let is_for_target = |&index: &usize| self.headers[index].is_for(&target.host, target.port);
        let indices: Vec<usize> = (0..self.headers.len()).filter(is_for_target).collect();
        let mut configs = self
            .client_configs
            .lock()
            .unwrap_or_else(PoisonError::into_inner);
        if let Some(config) = configs.get(&indices) {
            return Ok(config.clone());
        }
        let mut roots = self.roots.clone();
        for &index in &indices {
            roots.extend(&self.own_roots[index]);
        }
        let config = roots.into_client_config()?;
        configs.insert(indices, config.clone());
        Ok(config)
    }
}
