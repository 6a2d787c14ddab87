//! A policy in words: the parts of [`Sandbox::explain`](crate::Sandbox::explain).
//!
//! [`policy`] is the whole answer for a backend that shows the workspace and the
//! mounts, and nothing else of the host. One that knows more about its files
//! joins the other functions with lines of its own.

use std::collections::BTreeMap;
use std::ffi::OsStr;
use std::path::{Path, PathBuf};

use crate::{
    Access, Denial, Enforcement, Env, Guard, HostEnv, HostPattern, Key, Limit, Limits, Network,
    Policy, Quantity, Remedy, Wording, resolve_host_path,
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
    /// A variable's name.
    Variable(String),
}

impl Subject {
    /// Tells a host, a variable and a path apart. `example.com` and `README` could
    /// each be two of them, and are paths if there is such a file.
    pub fn new(text: &OsStr) -> Self {
        let path = Path::new(text);
        if !path.exists()
            && let Some(text) = text.to_str()
            && let Some(other) = Self::host(text).or_else(|| Self::variable(text))
        {
            return other;
        }
        Self::Path(resolve_host_path(path))
    }

    /// `$NAME`, a name in capitals, or the name of one that the host has.
    fn variable(text: &str) -> Option<Self> {
        let name = text.strip_prefix('$').unwrap_or(text);
        let is_name_letter = |letter: char| letter.is_ascii_alphanumeric() || letter == '_';
        if name.is_empty() || !name.chars().all(is_name_letter) {
            return None;
        }
        let is_in_capitals =
            !name.contains(char::is_lowercase) && name.contains(char::is_uppercase);
        let is_meant = name != text || is_in_capitals || std::env::var_os(name).is_some();
        is_meant.then(|| Self::Variable(name.into()))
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
        Some(Subject::Variable(name)) => {
            let given = policy.env.variables();
            variable(
                &policy.env,
                &name,
                given.get(name.as_bytes()).map(Vec::as_slice),
                wording,
            )
        }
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
            lines.extend(guards(policy));
            lines.push(network(&policy.network));
            lines.extend(secret_headers(policy));
            lines.push(withheld(&policy.env.variables()));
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
    for mount in &policy.provided {
        grants.push(PathGrant {
            host: mount.guest.as_ref(),
            access: mount.access,
            role: "a provider's mount".into(),
        });
    }
    for (paths, access) in [
        (&policy.paths.allow_read, Access::ReadOnly),
        (&policy.paths.allow_write, Access::ReadWrite),
    ] {
        for host in paths {
            let role = "granted by name".into();
            grants.push(PathGrant { host, access, role });
        }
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
    let remedy = wording(&Remedy::allow(Key::AllowRead, path.to_string()));
    format!("{path} is out of reach: nothing grants it; {remedy}")
}

/// The verdict on a host path that a guard holds.
pub fn guarded_path(path: &Path, guard: Guard, wording: Wording) -> String {
    let (state, key) = match guard {
        Guard::Credentials => ("hidden", Key::AllowRead),
        _ if guard.is_mask() => ("masked", Key::AllowRead),
        _ => ("read-only", Key::AllowWrite),
    };
    let verdict = format!("{} is {state}: it is {}", path.display(), guard.describe());
    match guard.remedy(key, path) {
        Some(remedy) => format!("{verdict}; {}", wording(&remedy)),
        None => verdict,
    }
}

/// The lines on the guards within what is granted.
pub fn guards(policy: &Policy) -> Vec<String> {
    let secret_files = if policy.env.pass == HostEnv::All {
        "secret files are not masked, since all variables are passed"
    } else {
        "secret files are masked"
    };
    let mut lines = vec![format!(
        "guards: {secret_files}, and what the host would run is protected"
    )];
    if !policy.paths.deny.is_empty() {
        lines.push(format!("also hidden: {}", policy.paths.deny.join(" ")));
    }
    lines
}

/// The verdict on one variable, which commands get with the value `given`. It
/// never shows a value.
pub fn variable(env: &Env, name: &str, given: Option<&[u8]>, wording: Wording) -> String {
    let on_host = std::env::var_os(name);
    let on_host = on_host.as_ref().map(|value| value.as_encoded_bytes());
    let remedy = wording(&Remedy::allow(Key::AllowEnv, name));
    match (given, on_host) {
        _ if env.set.contains_key(name) => format!("{name} is set by the policy"),
        (Some(_), _) if given == on_host => format!("{name} is passed from the host"),
        (Some(_), _) => format!("{name} is set by the sandbox"),
        (None, Some(_)) if env.withholds(name.as_bytes()) => {
            format!("{name} is withheld from commands: it goes into a secret header")
        }
        (None, Some(_)) => format!("{name} is withheld from commands; {remedy}"),
        (None, None) => format!("{name} is not set: the host has no such variable"),
    }
}

/// The line on the host's variables that are not among `given`.
pub fn withheld(given: &BTreeMap<Vec<u8>, Vec<u8>>) -> String {
    let mut names = Vec::new();
    for (name, _) in std::env::vars_os() {
        if !given.contains_key(name.as_encoded_bytes()) {
            names.push(name.to_string_lossy().into_owned());
        }
    }
    if names.is_empty() {
        return "variables withheld: none".into();
    }
    names.sort();
    format!("variables withheld: {}", names.join(" "))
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

/// A line for each secret header. None shows a value.
pub fn secret_headers(policy: &Policy) -> Vec<String> {
    let headers = policy.secret_headers.iter();
    headers.map(|it| format!("secret header: {it}")).collect()
}

/// The line on the limits, once the backend has filled in its defaults.
pub fn limits(limits: &Limits) -> String {
    format!(
        "limits: time {}, memory {}, disk {}, processes {}, output {}",
        in_force(limits.time),
        in_force(limits.memory),
        in_force(limits.disk),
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
