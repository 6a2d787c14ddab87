//! A policy in words: the parts of [`Sandbox::explain`](crate::Sandbox::explain).
//!
//! [`policy`] is the whole answer for a backend that shows the workspace and the
//! mounts, and nothing else of the host. One that knows more about its files
//! joins the other functions with lines of its own.

use std::ffi::OsStr;
use std::path::{Path, PathBuf};

use crate::{
    Access, Denial, Enforcement, HostPattern, Key, Limit, Limits, Network, Policy, Quantity,
    Remedy, Wording, resolve_host_path,
};

/// The port of a host that is asked about without one.
const USUAL_PORT: u16 = 443;

/// What a person asked about.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Subject {
    /// A name or an address, and a port.
    Host(String, u16),
    /// An absolute host path, canonical as far as it exists.
    Path(PathBuf),
}

impl Subject {
    /// Tells a host from a path. `example.com` could be either, and is a path
    /// if there is such a file.
    pub fn new(text: &OsStr) -> Self {
        let path = Path::new(text);
        if !path.exists()
            && let Some(host) = text.to_str().and_then(Self::host)
        {
            return host;
        }
        Self::Path(resolve_host_path(path))
    }

    fn host(text: &str) -> Option<Self> {
        let pattern: HostPattern = text.parse().ok()?;
        // A single word is far more often a file that is yet to be made.
        if !text.contains(['.', ':']) && !text.eq_ignore_ascii_case("localhost") {
            return None;
        }
        let Some(port) = pattern.port() else {
            return Some(Self::Host(text.to_owned(), USUAL_PORT));
        };
        let (host, _) = text.rsplit_once(':')?;
        Some(Self::Host(host.to_owned(), port))
    }
}

/// The whole of a resolved policy, or its verdict on one subject.
pub fn policy(
    policy: &Policy,
    enforcement: &Enforcement,
    subject: Option<&OsStr>,
    wording: Wording,
) -> String {
    match subject.map(Subject::new) {
        Some(Subject::Host(name, port)) => host(&policy.network, &name, port, wording),
        Some(Subject::Path(path)) => granted_path(policy, &path, wording),
        None => {
            let mut lines = backend(enforcement);
            lines.push("files (all else is out of reach):".into());
            for grant in path_grants(policy) {
                let access = access(grant.access);
                lines.push(format!(
                    "  {access:<9} {} ({})",
                    grant.host.display(),
                    grant.role
                ));
            }
            lines.push(network(&policy.network));
            lines.push(limits(&policy.limits));
            lines.join("\n")
        }
    }
}

struct PathGrant<'a> {
    host: &'a Path,
    access: Access,
    role: String,
}

fn path_grants(policy: &Policy) -> Vec<PathGrant<'_>> {
    let mut grants = Vec::new();
    if let Some(workspace) = &policy.workspace {
        grants.push(PathGrant {
            host: &workspace.path,
            access: workspace.access,
            role: "the workspace".into(),
        });
    }
    for mount in &policy.mounts {
        grants.push(PathGrant {
            host: &mount.host,
            access: mount.access,
            role: format!("a mount at {}", mount.guest),
        });
    }
    grants
}

fn granted_path(policy: &Policy, path: &Path, wording: Wording) -> String {
    // One host path can show in several places, with other rights in each.
    let mut verdicts = Vec::new();
    for grant in path_grants(policy) {
        if path.starts_with(grant.host) {
            let access = access(grant.access);
            let host = grant.host.display();
            verdicts.push(format!(
                "{} is {access}: {host} is {}",
                path.display(),
                grant.role
            ));
        }
    }
    if verdicts.is_empty() {
        return unreachable_path(path, wording);
    }
    verdicts.join("\n")
}

fn access(access: Access) -> &'static str {
    match access {
        Access::ReadOnly => "read-only",
        Access::ReadWrite => "writable",
        Access::Overlay => "overlaid",
    }
}

/// The verdict on a host path that nothing grants.
pub fn unreachable_path(path: &Path, wording: Wording) -> String {
    let path = path.display();
    let remedy = wording(&Remedy::allow(Key::Mount, format!("{path}:{path}")));
    format!("{path} is out of reach: nothing grants it; {remedy}")
}

/// The verdict on one host.
pub fn host(network: &Network, host: &str, port: u16, wording: Wording) -> String {
    if *network == Network::Any {
        return format!("{host}:{port} is allowed: the network is unrestricted");
    }
    if let Some(pattern) = network.widest_match(host, port) {
        let mut verdict = format!("{host}:{port} is allowed by {pattern}");
        if pattern.is_public_only() {
            verdict += ", as long as its addresses are public";
        }
        return verdict;
    }
    let mut verdict = format!("{host}:{port} is blocked: nothing grants it");
    let host = host.to_owned();
    if let Some(remedy) = (Denial::Network { host, port }).remedy() {
        verdict += "; ";
        verdict += &wording(&remedy);
    }
    verdict
}

/// The lines on the backend's layers, and on the gaps that were accepted.
pub fn backend(enforcement: &Enforcement) -> Vec<String> {
    let layers = enforcement.layers.join(", ");
    let mut lines = vec![format!("backend: {} ({layers})", enforcement.backend)];
    for gap in &enforcement.gaps {
        lines.push(format!("accepted gap {}: {}", gap.name, gap.reason));
    }
    lines
}

/// The line on the network.
pub fn network(network: &Network) -> String {
    match network {
        Network::Deny => "network: nothing goes out".into(),
        Network::Hosts(patterns) => format!("network: only {}", HostPattern::join(patterns)),
        Network::Any => "network: unrestricted".into(),
    }
}

/// The line on the limits, once the backend has filled in its defaults.
pub fn limits(limits: &Limits) -> String {
    format!(
        "limits: time {}, memory {}, processes {}, output {}",
        in_force(limits.time),
        in_force(limits.memory),
        in_force(limits.processes),
        in_force(limits.streamed_output),
    )
}

fn in_force<T: Quantity>(limit: Limit<T>) -> Limit<T> {
    match limit {
        Limit::Default => Limit::Unlimited,
        chosen => chosen,
    }
}
