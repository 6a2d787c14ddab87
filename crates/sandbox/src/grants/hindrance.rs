//! When a saved grant gives way. It was saved long ago, so what is asked for now wins.

use std::fmt;
use std::path::{Path, PathBuf};

use sandbox_core::{Access, Guard, Policy, resolve_host_path};
use sandbox_guard::{Guards, home};

use super::{Entry, Grant};
use crate::Config;

/// The gap under which a writable folder is open with all that it holds.
const OPEN_CREDENTIALS: &str = "credentials";
/// The gap that always applies where there are no mounts.
const NO_MOUNTS: &str = "isolation";

/// Why a saved grant is not used whole.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Hindrance {
    /// The sandbox is offline.
    Offline,
    /// Its path is gone.
    Missing,
    /// This part of its path has become a link, which a command may have made.
    Link(PathBuf),
    /// It would write to this workspace or mount, which is read-only or overlaid.
    NotWritable(PathBuf),
    /// `deny` hides its path.
    Denied,
    /// Commands could then change the saved grants themselves.
    OpensState,
}

impl Hindrance {
    /// What has become of a saved path, whatever the settings.
    pub fn of_path(path: &Path) -> Option<Self> {
        if let Some(link) = path.ancestors().find(|step| step.is_symlink()) {
            return Some(Self::Link(link.to_owned()));
        }
        (!path.exists()).then_some(Self::Missing)
    }

    pub(super) fn find(grant: &Grant, config: &Config) -> Option<Self> {
        let on_disk = grant.path().and_then(Self::of_path);
        // It then lets a command create a protected file.
        let is_yet_to_be_made = on_disk == Some(Self::Missing)
            && matches!(grant, Grant::Write(path) if is_in_workspace(path, config));
        if on_disk.is_some() && !is_yet_to_be_made {
            return on_disk;
        }
        Self::from_settings(grant, config)
    }

    pub(super) fn from_settings(grant: &Grant, config: &Config) -> Option<Self> {
        match grant {
            Grant::Net(_) | Grant::Token(_) if config.offline => Some(Self::Offline),
            Grant::Read(path) | Grant::Write(path) if is_denied(path, config) => Some(Self::Denied),
            Grant::Write(path) => defeated_mount(path, config).map(Self::NotWritable),
            // The repository of a linked worktree lies outside its workspace.
            Grant::GitWrite => {
                let workspace = config.workspace.as_ref()?;
                let is_kept = workspace.access != Access::ReadWrite;
                is_kept.then(|| Self::NotWritable(resolve_host_path(&workspace.path)))
            }
            _ => None,
        }
    }
}

impl fmt::Display for Hindrance {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Offline => f.write_str("the sandbox is offline"),
            Self::Missing => f.write_str("it does not exist now"),
            Self::Link(link) => write!(f, "{} has become a link", link.display()),
            Self::NotWritable(root) => write!(f, "{} is read-only or overlaid", root.display()),
            Self::Denied => f.write_str("`deny` hides it"),
            Self::OpensState => {
                f.write_str("without mounts, commands could change the saved grants")
            }
        }
    }
}

fn is_in_workspace(path: &Path, config: &Config) -> bool {
    let mut workspace = config.workspace.iter();
    workspace.any(|workspace| path.starts_with(resolve_host_path(&workspace.path)))
}

/// The workspace and the mounts, canonical.
fn mounted(config: &Config) -> Vec<(PathBuf, Access)> {
    let mut paths = Vec::new();
    if let Some(workspace) = &config.workspace {
        paths.push((resolve_host_path(&workspace.path), workspace.access));
    }
    for mount in &config.mount {
        paths.push((resolve_host_path(&mount.host), mount.access));
    }
    paths
}

/// The workspace or mount whose files on the host a write grant for `path` would open.
fn defeated_mount(path: &Path, config: &Config) -> Option<PathBuf> {
    for (root, access) in mounted(config) {
        let is_defeated = match access {
            Access::ReadWrite => false,
            // Within an overlay, a grant only lifts a guard.
            Access::Overlay => root.starts_with(path) && root != path,
            _ => path.starts_with(&root) || root.starts_with(path),
        };
        if is_defeated {
            return Some(root);
        }
    }
    None
}

fn is_denied(path: &Path, config: &Config) -> bool {
    if config.deny.is_empty() {
        return false;
    }
    let mut policy = Policy::new();
    policy.workspace = config.workspace.clone();
    policy.mounts = config.mount.clone();
    policy.paths.deny = config.deny.clone();
    // With every variable passed, no other mask answers first.
    policy.env.pass = sandbox_core::HostEnv::All;
    // Opening the sandbox says what is wrong with these settings.
    let Ok(guards) = policy
        .resolve()
        .and_then(|policy| Guards::new(&policy, None))
    else {
        return false;
    };
    guards.guard_on(path) == Some(Guard::Denied)
}

/// Without mounts, nothing within a writable folder can be hidden. So no saved grant
/// may help to make the state folder writable there.
pub(super) fn keep_state_closed(entries: &mut [Entry], config: &Config) {
    let gap = Grant::Gap(OPEN_CREDENTIALS.into());
    let is_accepted = |name: &str| {
        let is_saved = entries.iter().any(|it| it.grant == Grant::Gap(name.into()));
        is_saved || config.accept_gap.iter().any(|gap| gap == name)
    };
    let is_open = is_accepted(OPEN_CREDENTIALS);
    if !is_open && !is_accepted(NO_MOUNTS) {
        return;
    }
    let Some(state) = home::state_folder() else {
        return;
    };
    let real_state = resolve_host_path(&state);
    // The backend then refuses a folder that holds the state, but not one that holds a link to it.
    if !is_open && real_state == state {
        return;
    }
    let holds_state = |path: &Path| state.starts_with(path) || real_state.starts_with(path);

    let mut writable = mounted(config);
    writable.retain(|(_, access)| *access == Access::ReadWrite);
    let mut named = config.allow_write.iter();
    let is_open_already = writable.iter().any(|(path, _)| holds_state(path))
        || named.any(|path| holds_state(&resolve_host_path(path)));
    for entry in entries {
        let opens_it = match &entry.grant {
            Grant::Write(path) => holds_state(path),
            grant => *grant == gap && is_open_already,
        };
        if opens_it {
            entry.hindrance.get_or_insert(Hindrance::OpensState);
        }
    }
}
