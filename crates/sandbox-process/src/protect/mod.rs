//! Takes secrets and git's files back out of what a policy grants. It is done afresh for each call.

mod git;
mod guard;
mod scan;
mod watched;

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};
use std::sync::{Mutex, PoisonError};

use sandbox_core::{Error, HostEnv, Key, Policy, Remedy, Result, Wording};

use self::guard::Guard;
use self::scan::Finding;
pub use self::watched::Watched;
use crate::{Layout, Options, Reason, Warn, home};

/// The protections of one sandbox.
pub struct Protection {
    /// The host folders that the policy grants.
    folders: Vec<PathBuf>,
    workspace: Option<PathBuf>,
    masks_secret_files: bool,
    allows_git_write: bool,
    warn: Warn,
    wording: Wording,
    warned_of: Mutex<BTreeSet<PathBuf>>,
}

impl Protection {
    /// Refuses a resolved policy that grants all of home as its workspace, or credentials outright.
    pub fn new(policy: &Policy, options: &Options) -> Result<Self> {
        let workspace = policy
            .workspace
            .as_ref()
            .map(|workspace| workspace.path.clone());
        if let Some(path) = workspace
            .as_ref()
            .filter(|&path| path.parent().is_none() || Some(path) == home::folder().as_ref())
        {
            let problem =
                "holds far more than a project, and a command should run from the project's folder";
            let reason = format!("the workspace {} {problem}", path.display());
            let remedy = Remedy::Set {
                key: Key::Workspace,
                value: None,
            };
            return Err(Error::refused(reason, remedy));
        }
        let granted: Vec<&PathBuf> = workspace
            .iter()
            .chain(policy.mounts.iter().map(|mount| &mount.host))
            .collect();
        if let Some(state) =
            home::state_folder().filter(|state| granted.iter().any(|path| state.starts_with(path)))
        {
            // It can only be hidden if it exists, and a command must not be the one to create it.
            let _ = fs::create_dir_all(state);
        }
        let credentials = home::credentials();
        if let Some(path) = granted
            .iter()
            .find(|path| credentials.iter().any(|secret| path.starts_with(secret)))
        {
            let problem =
                "holds credentials or the sandbox's own state; copy out what the command needs";
            return Err(Error::InvalidPolicy(format!(
                "{} cannot be granted: it {problem}",
                path.display()
            )));
        }
        Ok(Self {
            folders: granted
                .into_iter()
                .filter(|path| path.is_dir())
                .cloned()
                .collect(),
            workspace,
            masks_secret_files: policy.env.pass != HostEnv::All,
            allows_git_write: options.allow_git_write,
            warn: options.warn.clone(),
            wording: options.wording,
            warned_of: Mutex::default(),
        })
    }

    /// Adds the masks and read-only parts that the host's files call for now.
    pub fn apply(&self, layout: &mut Layout) -> Vec<Watched> {
        if let Some(workspace) = &self.workspace {
            git::show_outside_repository(layout, workspace, self.allows_git_write);
        }
        let mut guard = Guard::new(layout);
        for path in home::credentials() {
            guard.pin_folders_above(&path);
            guard.hide(&path, Reason::Credentials);
        }
        let mut findings: Vec<(Finding, PathBuf)> = self
            .folders
            .iter()
            .flat_map(|folder| scan::search(folder))
            .collect();
        findings.sort();
        findings.dedup();
        for (finding, path) in findings {
            match finding {
                Finding::Repository => git::protect(&mut guard, &path, self.allows_git_write),
                Finding::SecretFile if self.masks_secret_files => self.mask(&mut guard, &path),
                Finding::Unsearchable => guard.hide(&path, Reason::Unsearchable),
                Finding::LiveSocket => guard.hide(&path, Reason::HostSocket),
                Finding::SecretFile => {}
            }
        }
        guard.finish()
    }

    fn mask(&self, guard: &mut Guard<'_>, path: &Path) {
        let Some(target) = path.canonicalize().ok().filter(|target| !target.is_dir()) else {
            return;
        };
        // A link could otherwise blank out any file, such as the shell.
        if self.folders.iter().any(|folder| target.starts_with(folder)) {
            guard.hide(&target, Reason::SecretFile);
        }
        let is_new = || {
            self.warned_of
                .lock()
                .unwrap_or_else(PoisonError::into_inner)
                .insert(target.clone())
        };
        if self
            .workspace
            .as_ref()
            .is_some_and(|workspace| is_new() && git::tracks(workspace, &target))
        {
            let effect = "git tracks it and will see it as emptied";
            let remedy = (self.wording)(&Remedy::Allow {
                key: Key::AllowEnv,
                value: None,
            });
            let path = target.display();
            (self.warn)(&format!(
                "{path} is masked, but {effect}; do not commit that, or {remedy}"
            ));
        }
    }
}
