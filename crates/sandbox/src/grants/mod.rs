//! Grants that the user has saved, for one project or for all.
//!
//! No sandbox uses them unasked. [`Saved::for_config`] finds those of a
//! [`Config`]'s project, and [`Saved::add_to`] adds them to it.

mod hindrance;
mod typed;

use std::path::{Path, PathBuf};

use sandbox_core::{HostPattern, Result};
pub use sandbox_project::grants::{Grant, Kind, Scope, require_outside};

pub use self::hindrance::Hindrance;
pub use self::typed::{meanings, parse};
use crate::{Allowed, Backend, Config};

/// The saved grants that concern one [`Config`].
#[derive(Clone, Debug)]
pub struct Saved {
    /// As it was without them.
    config: Config,
    project: Option<PathBuf>,
    entries: Vec<Entry>,
}

/// A saved grant, and what becomes of it in one sandbox.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Entry {
    /// What was saved.
    pub grant: Grant,
    /// Whom it was saved for.
    pub scope: Scope,
    /// Why it is not used whole, if it is not.
    pub hindrance: Option<Hindrance>,
}

impl Entry {
    /// What it grants in this sandbox.
    pub fn in_force(&self) -> Option<Grant> {
        match (&self.hindrance, &self.grant) {
            (None, grant) => Some(grant.clone()),
            (Some(Hindrance::NotWritable(_) | Hindrance::OpensState), Grant::Write(path)) => {
                path.exists().then(|| Grant::Read(path.clone()))
            }
            (Some(_), _) => None,
        }
    }
}

impl Saved {
    /// The global grants, and those of the project that the workspace belongs to. There
    /// is nothing for the virtual backend, or with [`Config::no_saved_grants`].
    pub fn for_config(config: &Config) -> Result<Option<Self>> {
        if config.no_saved_grants || config.backend.unwrap_or_default() == Backend::Virtual {
            return Ok(None);
        }
        let project = match &config.workspace {
            Some(workspace) => project_of(&workspace.path)?,
            None => None,
        };
        let mut scopes = Vec::from_iter(project.clone().map(Scope::Project));
        // A user with no home can have saved nothing.
        if sandbox_guard::home::state_folder().is_none() {
            return Ok(None);
        }
        scopes.push(Scope::Global);

        let mut entries = Vec::new();
        for scope in scopes {
            for grant in scope.load()? {
                entries.push(Entry {
                    hindrance: Hindrance::find(&grant, config),
                    scope: scope.clone(),
                    grant,
                });
            }
        }
        hindrance::keep_state_closed(&mut entries, config);
        Ok(Some(Self {
            config: config.clone(),
            project,
            entries,
        }))
    }

    /// The root of the project, if the workspace belongs to one.
    pub fn project(&self) -> Option<&Path> {
        self.project.as_deref()
    }

    /// The project's grants, and then the global ones.
    pub fn entries(&self) -> &[Entry] {
        &self.entries
    }

    /// Whether saving `grant` would give it to this sandbox.
    pub fn would_use(&self, grant: &Grant) -> bool {
        Hindrance::from_settings(grant, &self.config).is_none()
    }

    /// The registries that any command may read with the user's token.
    pub fn tokens(&self) -> Vec<HostPattern> {
        let mut hosts = Vec::new();
        for grant in self.entries.iter().filter_map(Entry::in_force) {
            if let Grant::Token(host) = grant {
                hosts.push(host);
            }
        }
        hosts
    }

    /// Adds all that are in force, but for the [`tokens`](Self::tokens).
    pub fn add_to(&self, config: &mut Config) {
        for grant in self.entries.iter().filter_map(Entry::in_force) {
            match grant {
                // A list of hosts would narrow a preset that has the whole network.
                Grant::Net(_) if matches!(config.network(), Ok(crate::Network::Any)) => {}
                Grant::Net(host) => add_once(&mut config.allow_net_out, host),
                Grant::Read(path) => config.allow_read.push(path),
                Grant::Write(path) => config.allow_write.push(path),
                Grant::Env(name) => add_once(&mut config.allow_env, name),
                Grant::Gap(name) => config.accept_gap.push(name),
                Grant::GitWrite => config.allow_git_write = true,
                Grant::Token(_) => {}
            }
        }
    }
}

fn project_of(workspace: &Path) -> Result<Option<PathBuf>> {
    let folder = sandbox_core::resolve_host_path(workspace);
    // Opening the sandbox says what is wrong with it.
    if !folder.is_dir() {
        return Ok(None);
    }
    crate::project::find(&folder)
}

fn add_once<T: PartialEq>(allowed: &mut Option<Allowed<T>>, item: T) {
    let allowed = allowed.get_or_insert_with(Allowed::none);
    if !allowed.contains(&item) {
        allowed.add(item);
    }
}
