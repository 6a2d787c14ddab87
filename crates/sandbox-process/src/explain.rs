//! A Linux sandbox's files and variables in words.

use std::ffi::{OsStr, OsString};
use std::path::{Path, PathBuf};

use sandbox_core::explain::{self, Subject};
use sandbox_core::{Guard, Key, Remedy, Result, Sandbox, Wording};

use crate::environment::Variables;
use crate::{Engine, Launcher, Layout, Node, Reason};

impl<L: Launcher> Engine<L> {
    /// The whole policy, or the verdict on one path or host.
    pub(crate) fn explanation(&self, subject: Option<&OsStr>) -> Result<String> {
        let (layout, variables) = self.launcher.view()?;
        let wording = self.options.wording;
        Ok(match subject.map(Subject::new) {
            Some(Subject::Host(host, port)) => {
                explain::host(&self.policy().network, &host, port, wording)
            }
            Some(Subject::Path(path)) => match self.launcher.protection().guard_on(&path) {
                Some(guard) => explain::guarded_path(&path, guard, wording),
                None => {
                    let guards = self.launcher.protection().guards();
                    match guards.check_grant(&path) {
                        Err(_) if !layout.is_writable(&path) => {
                            explain::guarded_path(&path, Guard::Credentials, wording)
                        }
                        _ => explain_path(&layout, &path, wording),
                    }
                }
            },
            Some(Subject::Variable(name)) => {
                let given = variables.get(name.as_bytes()).map(Vec::as_slice);
                explain::variable(&self.policy().env, &name, given, wording)
            }
            None => self.describe(&layout, &variables),
        })
    }

    /// The paths and variables among `subjects` that commands lack, and may be granted.
    pub(crate) fn grantable(&self, mut subjects: Vec<Subject>) -> Result<Vec<Subject>> {
        let (layout, variables) = self.launcher.view()?;
        let guards = self.launcher.protection().guards();
        subjects.retain(|subject| match subject {
            // A stand-in may have taken its place.
            Subject::Variable(name) => {
                let on_host = std::env::var_os(name).map(OsString::into_encoded_bytes);
                let is_chosen = self.policy().env.set.contains_key(name);
                !is_chosen && variables.get(name.as_bytes()) != on_host.as_ref()
            }
            Subject::Path(path) => {
                // What a guard hides within a grant is reported when it is read.
                let is_shown = guards.is_granted(path) || !layout.guest_paths(path).is_empty();
                !is_shown && guards.check_grant(path).is_ok()
            }
            Subject::Host(..) => false,
        });
        Ok(subjects)
    }

    fn describe(&self, layout: &Layout, variables: &Variables) -> String {
        let mut lines = explain::backend(self.enforcement());
        lines.push(format!(
            "starts in: {}",
            self.launcher.start_folder().display()
        ));
        lines.push("files (all else is out of reach):".into());
        for (guest, entry) in layout.entries() {
            if matches!(entry.node, Node::Symlink(_)) {
                continue;
            }
            let access = access(&entry.node);
            let reason = entry.reason.describe();
            let line = format!("  {access:<9} {} ({reason})", guest.display());
            let remedy = remedy(layout, guest, entry.reason);
            lines.push(with_remedy(line, remedy, self.options.wording));
        }
        if let Some(folder) = self.changes_dir() {
            let folder = folder.display();
            lines.push(format!(
                "overlays: their changes go to {folder}, and not to the host's files"
            ));
        }
        lines.extend(explain::guards(self.policy()));
        lines.push(explain::network(&self.policy().network));
        lines.extend(explain::secret_headers(self.policy()));
        lines.push(explain::withheld(variables));
        lines.push(explain::limits(&self.policy().limits));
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
        Node::Mask | Node::Redacted(_) => "masked",
    }
}

/// The grant that lifts the entry at `guest`, if there is one.
fn remedy(layout: &Layout, guest: &Path, reason: Reason) -> Option<Remedy> {
    let (guard, key) = match reason {
        Reason::Repository if !layout.is_writable(guest) => (Guard::GitWrite, Key::AllowWrite),
        Reason::Guarded(guard) if guard.is_mask() => (guard, Key::AllowRead),
        Reason::Guarded(guard) => (guard, Key::AllowWrite),
        Reason::HostSocket => (Guard::HostRun, Key::AllowWrite),
        _ => return None,
    };
    guard.remedy(key, &layout.granted_host_path(guest)?)
}

/// The remedy comes last, so that it can be pasted.
fn with_remedy(verdict: String, remedy: Option<Remedy>, wording: Wording) -> String {
    match remedy {
        Some(remedy) => format!("{verdict}; {}", wording(&remedy)),
        None => verdict,
    }
}

/// `path` is the host's where the host has it, and else the sandbox's.
fn explain_path(layout: &Layout, path: &Path, wording: Wording) -> String {
    let shown_at = guest_path(layout, path);
    let Some((base, entry)) = layout.covering(shown_at.as_deref().unwrap_or(path)) else {
        return explain::unreachable_path(path, wording);
    };
    // As with the host's /tmp: commands see that path, but other files in it.
    let is_replaced = shown_at.is_none()
        && path.exists()
        && matches!(entry.node, Node::Bind { .. } | Node::Tmpfs);

    let is_in_hidden_home = entry.reason == Reason::Home && entry.node == Node::Empty;
    let is_read_only_grant = entry.reason == Reason::Grant && !layout.is_writable(base);
    let by_name = |key| path.to_str().map(|path| Remedy::allow(key, path));
    let remedy = if is_replaced || is_in_hidden_home {
        by_name(Key::AllowRead)
    } else if is_read_only_grant {
        by_name(Key::AllowWrite)
    } else {
        remedy(layout, base, entry.reason)
    };

    let reason = entry.reason.describe();
    let path = path.display();
    let base = base.display();
    let verdict = if is_replaced {
        format!("{path} is out of reach: the {base} that commands see is {reason}")
    } else {
        format!("{path} is {}: {base} is {reason}", access(&entry.node))
    };
    with_remedy(verdict, remedy, wording)
}

/// Where a host path would show, were it not masked. The nearest folder above it
/// that does show tells that.
fn guest_path(layout: &Layout, host: &Path) -> Option<PathBuf> {
    for folder in host.ancestors() {
        if let Some(mut guest) = layout.guest_paths(folder).into_iter().next() {
            guest.extend(host.strip_prefix(folder).ok()?);
            return Some(guest);
        }
    }
    None
}
