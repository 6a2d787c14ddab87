//! A sandbox's policy in words.

use std::ffi::OsStr;
use std::path::{Path, PathBuf};

use sandbox_core::{HostPattern, Network, Result, Sandbox};

use crate::environment::Variables;
use crate::{Engine, Entry, Launcher, Layout, Node};

const USUAL_PORT: u16 = 443;

impl<L: Launcher> Engine<L> {
    /// The whole policy, or the verdict on one path or host.
    pub fn explain(&self, subject: Option<&OsStr>) -> Result<String> {
        let (layout, variables) = self.launcher.view()?;
        let Some(subject) = subject else {
            return Ok(self.describe(&layout, &variables));
        };
        let looks_like_host = |text: &&str| {
            text.parse::<HostPattern>().is_ok()
                && (text.contains(['.', ':']) || text.eq_ignore_ascii_case("localhost"))
        };
        Ok(
            match subject
                .to_str()
                .filter(|_| !Path::new(subject).exists())
                .filter(looks_like_host)
            {
                Some(host) => explain_host(&self.policy().network, host),
                None => explain_path(&layout, Path::new(subject)),
            },
        )
    }

    fn describe(&self, layout: &Layout, variables: &Variables) -> String {
        let (enforcement, policy) = (self.enforcement(), self.policy());
        let mut lines = vec![format!(
            "backend: {} ({})",
            enforcement.backend,
            enforcement.layers.join(", ")
        )];
        lines.extend(
            enforcement
                .gaps
                .iter()
                .map(|gap| format!("accepted gap {}: {}", gap.name, gap.reason)),
        );
        lines.push(format!(
            "starts in: {}",
            self.launcher.start_folder().display()
        ));
        lines.push("files (all else is out of reach):".into());
        for (guest, entry) in layout
            .entries()
            .filter(|(_, entry)| !matches!(entry.node, Node::Symlink(_)))
        {
            lines.push(format!(
                "  {:<9} {} ({})",
                access(&entry.node),
                guest.display(),
                entry.reason.describe()
            ));
        }
        let changes = self.changes_dir().map(Path::display);
        lines.extend(changes.map(|folder| {
            format!("overlays: their changes go to {folder}, and not to the host's files")
        }));
        lines.push(match &policy.network {
            Network::Any => "network: unrestricted".into(),
            Network::Hosts(hosts) => {
                format!(
                    "network: only {}",
                    hosts
                        .iter()
                        .map(ToString::to_string)
                        .collect::<Vec<_>>()
                        .join(", ")
                )
            }
            _ => "network: nothing goes out".into(),
        });
        let withheld = std::env::vars_os()
            .map(|(name, _)| name)
            .filter(|name| !variables.contains_key(name.as_encoded_bytes()));
        let mut withheld: Vec<String> = withheld
            .map(|name| name.to_string_lossy().into_owned())
            .collect();
        withheld.sort();
        lines.push(format!(
            "variables withheld: {}",
            if withheld.is_empty() {
                "none".into()
            } else {
                withheld.join(" ")
            }
        ));
        let limits = &policy.limits;
        let limits = format!(
            "limits: time {}, memory {}, processes {}, output {}",
            limits.time, limits.memory, limits.processes, limits.streamed_output
        );
        lines.push(limits.replace("default", "none"));
        lines.join("\n")
    }
}

fn access(node: &Node) -> &'static str {
    match node {
        Node::Bind { writable: true, .. } | Node::Tmpfs | Node::Devices => "writable",
        Node::Bind {
            writable: false, ..
        }
        | Node::Symlink(_)
        | Node::Proc => "read-only",
        Node::Empty => "hidden",
        Node::Mask => "masked",
    }
}

/// `path` is the host's where the host has it, and else the sandbox's.
fn explain_path(layout: &Layout, path: &Path) -> String {
    let absolute = std::path::absolute(path).unwrap_or_else(|_| path.to_owned());
    let resolved = absolute.ancestors().find_map(|known| {
        Some(
            known
                .canonicalize()
                .ok()?
                .components()
                .chain(absolute.strip_prefix(known).ok()?.components())
                .collect(),
        )
    });
    let host: PathBuf = resolved.unwrap_or(absolute);
    // The nearest folder that shows tells where the path would be, were it not masked.
    let guest = host.ancestors().find_map(|folder| {
        let shown = layout.guest_paths(folder).into_iter().next()?;
        Some(
            shown
                .components()
                .chain(host.strip_prefix(folder).ok()?.components())
                .collect::<PathBuf>(),
        )
    });
    let is_replaced = guest.is_none() && host.exists();
    let guest = guest.unwrap_or_else(|| host.clone());
    let verdict = match layout.covering(&guest) {
        Some((
            base,
            Entry {
                node: Node::Bind { .. } | Node::Tmpfs,
                reason,
            },
        )) if is_replaced => {
            format!(
                "out of reach: the {} that commands see is {}",
                base.display(),
                reason.describe()
            )
        }
        Some((base, entry)) => format!(
            "{}: {} is {}",
            access(&entry.node),
            base.display(),
            entry.reason.describe()
        ),
        None => format!(
            "out of reach: nothing grants it; --mount {0}:{0} would",
            host.display()
        ),
    };
    format!("{} is {verdict}", host.display())
}

fn explain_host(network: &Network, text: &str) -> String {
    let with_port = text
        .rsplit_once(':')
        .filter(|(host, _)| !host.contains(':') || host.ends_with(']'));
    let (host, port) = with_port
        .and_then(|(host, port)| Some((host, port.parse().ok()?)))
        .unwrap_or((text, USUAL_PORT));
    let grants = |pattern: &&HostPattern| {
        Network::Hosts(vec![(*pattern).clone()])
            .grant(host, port)
            .is_some()
    };
    let pattern = if let Network::Hosts(patterns) = network {
        patterns.iter().find(grants)
    } else {
        None
    };
    match (network, pattern) {
        (Network::Any, _) => format!("{host}:{port} is allowed: the network is unrestricted"),
        (_, Some(pattern)) if pattern.to_string().starts_with('*') => {
            format!("{host}:{port} is allowed by {pattern}, as long as its addresses are public")
        }
        (_, Some(pattern)) => format!("{host}:{port} is allowed by {pattern}"),
        (_, None) => {
            format!("{host}:{port} is blocked: nothing grants it; --allow-net-out={text} would")
        }
    }
}
