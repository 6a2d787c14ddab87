//! What one policy says about the guards.

use std::env;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use sandbox_core::{
    Access, Error, Guard, HostEnv, Key, Policy, ProvidedMount, Remedy, Result, resolve_host_path,
};

use crate::deny::Deny;
use crate::paths::canonical;
use crate::{Area, home};

/// The guards of one sandbox. Clones share them.
#[derive(Clone)]
pub struct Guards(pub(crate) Arc<Settings>);

pub(crate) struct Settings {
    pub(crate) policy: Policy,
    /// Every host path that the policy shows.
    pub(crate) roots: Vec<PathBuf>,
    pub(crate) masks_secret_files: bool,
    pub(crate) deny: Option<Deny>,
    /// They need not exist.
    hidden: Vec<(PathBuf, Guard)>,
}

impl Guards {
    /// Refuses a resolved policy whose workspace is no project, or that grants
    /// credentials outright. `changes_dir` is protected as a session is.
    pub fn new(policy: &Policy, changes_dir: Option<&Path>) -> Result<Self> {
        let mut policy = policy.clone();
        if let Some(folder) = changes_dir {
            policy.paths.in_use.extend(std::path::absolute(folder));
        }
        // This guards the links on the way too, and an overlay remembers it for `apply`.
        let paths = &mut policy.paths;
        paths.in_use.extend_from_slice(&paths.runtimes);
        policy.paths.in_use = reachable_in_use(&policy)?;
        if let Some(workspace) = &policy.workspace {
            check_workspace(&workspace.path)?;
        }
        let mut roots: Vec<PathBuf> = Vec::new();
        for (path, _) in policy.mounted_paths() {
            roots.push(path.to_owned());
        }
        roots.extend_from_slice(&policy.paths.allow_read);
        roots.extend_from_slice(&policy.paths.allow_write);

        let guards = Self(Arc::new(Settings {
            hidden: hidden_places(&roots, &policy.paths.runtimes),
            masks_secret_files: policy.env.pass != HostEnv::All,
            deny: Deny::new(&policy)?,
            roots,
            policy,
        }));
        for root in &guards.0.roots {
            guards.check_grant(root)?;
        }
        Ok(guards)
    }

    /// What `policy` says of one provider's paths, and of none on the host.
    pub(crate) fn provided(policy: &Policy, mount: &ProvidedMount) -> Result<Self> {
        let guest = &mount.guest;
        let mut own = Policy::new().mount(guest, guest, mount.access);
        own.paths.allow_read = mount.allow_read.clone();
        own.paths.allow_write = mount.allow_write.clone();
        own.paths.deny = policy.paths.deny.clone();
        if policy.allows_git_write() {
            own = own.allow_git_write();
        }
        Ok(Self(Arc::new(Settings {
            hidden: Vec::new(),
            masks_secret_files: policy.env.pass != HostEnv::All,
            deny: Deny::new(&own)?,
            roots: Vec::new(),
            policy: own,
        })))
    }

    /// Refuses a canonical path that no policy may show.
    pub fn check_grant(&self, path: &Path) -> Result<()> {
        for (place, guard) in self.hidden() {
            if guard == Guard::Credentials && path.starts_with(place) {
                let problem =
                    "holds credentials or the sandbox's own state; copy out what the command needs";
                let path = path.display();
                return Err(Error::InvalidPolicy(format!(
                    "{path} cannot be granted: it {problem}"
                )));
            }
        }
        Ok(())
    }

    /// The guards on the granted file or folder at the canonical path `root`.
    pub fn area(&self, root: &Path) -> Area {
        Area::new(self.clone(), root)
    }

    /// The resolved policy.
    pub fn policy(&self) -> &Policy {
        &self.0.policy
    }

    /// The places that are hidden wherever they would show. They need not exist.
    pub fn hidden(&self) -> impl Iterator<Item = (&Path, Guard)> {
        self.0
            .hidden
            .iter()
            .map(|(place, guard)| (place.as_path(), *guard))
    }

    /// Whether the policy shows this canonical path.
    pub fn is_granted(&self, path: &Path) -> bool {
        self.0.roots.iter().any(|root| path.starts_with(root))
    }

    /// Whether it hides more than the usual, so that no folder can be skipped.
    pub fn denies_more(&self) -> bool {
        self.0.deny.is_some()
    }

    /// The paths that are granted by name, for reading or for writing.
    pub fn named(&self) -> impl Iterator<Item = &Path> {
        let paths = &self.0.policy.paths;
        paths
            .allow_read
            .iter()
            .chain(&paths.allow_write)
            .map(PathBuf::as_path)
    }

    /// The paths that are granted by name for writing.
    pub fn named_for_writing(&self) -> impl Iterator<Item = &Path> {
        self.0.policy.paths.allow_write.iter().map(PathBuf::as_path)
    }

    /// Whether a path that is granted for writing lies below `folder`.
    pub fn holds_grant_for_writing(&self, folder: &Path) -> bool {
        self.named_for_writing()
            .any(|named| named.starts_with(folder) && named != folder)
    }

    /// The guard that holds the canonical `path` now, for a person who asks.
    pub fn guard_on(&self, path: &Path) -> Option<Guard> {
        let policy = self.policy();
        let mut grants = policy.mounted_paths();
        grants.extend(
            policy
                .paths
                .allow_read
                .iter()
                .map(|path| (path.as_path(), Access::ReadOnly)),
        );
        grants.extend(
            self.named_for_writing()
                .map(|path| (path, Access::ReadWrite)),
        );
        let mut around = grants
            .into_iter()
            .filter(|(root, _)| path.starts_with(root));
        around.find_map(|(root, access)| self.area(root).guard_on(path, access))
    }

    /// Whether a grant lifts the protection of `path`, which starts at `start`.
    /// To grant a whole project lifts nothing in it.
    pub fn lifts(&self, path: &Path, start: &Path) -> bool {
        self.named_for_writing()
            .any(|named| path.starts_with(named) && named.starts_with(start))
    }
}

/// A session may hold the workspace, and must then not make it read-only.
fn reachable_in_use(policy: &Policy) -> Result<Vec<PathBuf>> {
    let mounted = policy.mounted_paths();
    let mut reachable = Vec::new();
    for path in &policy.paths.in_use {
        let place = resolve_host_path(path);
        if place.is_dir() && mounted.contains(&(&place, Access::ReadWrite)) {
            let problem = "is writable for commands, and so cannot hold the sandbox's own files";
            return Err(Error::InvalidPolicy(format!(
                "{} {problem}; use a folder within it",
                path.display()
            )));
        }
        let shows = mounted.iter().any(|(root, _)| place.starts_with(root));
        if shows || !mounted.iter().any(|(root, _)| root.starts_with(&place)) {
            reachable.push(path.clone());
        }
    }
    Ok(reachable)
}

fn hidden_places(roots: &[PathBuf], runtimes: &[PathBuf]) -> Vec<(PathBuf, Guard)> {
    let mut hidden = Vec::new();
    for place in home::credential_places() {
        hidden.push((place, Guard::Credentials));
    }
    for folder in runtimes {
        hidden.push((resolve_host_path(folder), Guard::Credentials));
    }
    for place in home::logins() {
        let is_granted = roots.iter().any(|root| root.starts_with(&place));
        if !is_granted {
            hidden.push((place, Guard::SecretFile));
        }
    }
    hidden
}

/// Refuses a canonical folder that must not be a workspace.
pub fn check_workspace(path: &Path) -> Result<()> {
    let problem = if path.parent().is_none() || Some(path) == home::folder().as_deref() {
        "holds far more than a project"
    } else if home::is_settings_folder(path) {
        "holds settings that your own programs obey"
    } else if is_on_search_path(path) {
        "is on PATH, so the host would run what is put there"
    } else {
        return Ok(());
    };
    let advice = "a command should run from the project's folder";
    let reason = format!("the workspace {} {problem}, and {advice}", path.display());
    let remedy = Remedy::Set {
        key: Key::Workspace,
        value: None,
    };
    Err(Error::refused(reason, remedy))
}

fn is_on_search_path(folder: &Path) -> bool {
    let search_path = env::var_os("PATH").unwrap_or_default();
    // An entry such as `.` would make every folder count.
    let mut entries = env::split_paths(&search_path).filter(|entry| entry.is_absolute());
    entries.any(|entry| canonical(&entry).is_ok_and(|entry| entry == folder))
}
