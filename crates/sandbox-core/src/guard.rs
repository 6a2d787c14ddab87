//! The guards on files within what a policy grants, and what changes them.

use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use crate::{Access, Error, Key, Remedy, Result, expand_home, resolve_host_path};

/// Why a path within a workspace or a mount is masked or protected.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum Guard {
    /// A file such as `.env` or a private key. It reads as empty.
    SecretFile,
    /// A file of settings that holds a token. It reads as its settings alone.
    Token,
    /// A path that [`Paths::deny`] matches. It reads as empty.
    Denied,
    /// The user's credentials, or the sandbox's own state. No grant uncovers them.
    Credentials,
    /// What an editor, an agent, a package manager or CI would run or obey.
    HostRun,
    /// A new link that would give a dependency folder an ordinary name.
    DependencyLink,
    /// Git's hooks and config, and whatever else can make git run a program.
    GitControl,
    /// The rest of a repository's `.git`, which only the virtual `git` may change.
    GitHistory,
    /// The same for the host's programs, which may change it with `allow-git-write`.
    GitWrite,
    /// The repository of an overlaid linked worktree or submodule. The overlay does not cover it.
    LinkedRepository,
    /// The repository in a folder above an overlaid workspace. Commands do not see it.
    RepositoryAbove,
    /// The audit file, the policy file or the session that is in use.
    InUse,
    /// A masked file that was granted for reading alone.
    ReadOnly,
    /// A toolchain, or another path outside the workspace that is shown for reading.
    Outside,
}

impl Guard {
    /// What the path is, for a person.
    pub fn describe(self) -> &'static str {
        match self {
            Self::SecretFile => "a secret file",
            Self::Token => "a file of settings that holds a token",
            Self::Denied => "a path that `deny` hides",
            Self::Credentials => "credentials or the sandbox's own state, which no grant uncovers",
            Self::HostRun => "something that the host's tools would run or obey",
            Self::DependencyLink => "a link into a dependency folder, where the guards do not hold",
            Self::GitControl => "a part of git's hooks and config",
            Self::GitHistory | Self::GitWrite => "a part of git's own files",
            Self::LinkedRepository => {
                "a repository outside the overlay, where a commit would change the real history at once"
            }
            Self::RepositoryAbove => {
                "a repository outside the overlay, so git can neither see it nor commit to it"
            }
            Self::InUse => "the audit file, the policy file or the session in use",
            Self::ReadOnly => "a secret file that may only be read",
            Self::Outside => "outside the project, and read-only",
        }
    }

    /// Whether it keeps commands from reading, and not only from writing.
    pub fn is_mask(self) -> bool {
        matches!(
            self,
            Self::SecretFile | Self::Token | Self::Denied | Self::Credentials
        )
    }

    /// The grant under `key` that lifts it from this host path, if there is one.
    pub fn remedy(self, key: Key, path: &Path) -> Option<Remedy> {
        if matches!(self, Self::GitWrite | Self::LinkedRepository) {
            let key = Key::AllowGitWrite;
            return Some(Remedy::Allow { key, value: None });
        }
        // A command may have chosen the name, and people paste a remedy.
        let path = path.to_str()?;
        if self == Self::Credentials || path.contains(char::is_control) {
            return None;
        }
        if self == Self::RepositoryAbove {
            let checkout = Path::new(path).parent()?.display();
            return Some(Remedy::set(Key::Workspace, format!("{checkout}:overlay")));
        }
        Some(Remedy::allow(key, path))
    }
}

/// Single host paths that are granted or hidden. A path may be relative, or
/// start with `~`.
///
/// With none, secret files are masked and what the host would run is protected.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "kebab-case")]
#[non_exhaustive]
pub struct Paths {
    /// Shown read-only, each at its own place. A masked file is unmasked.
    pub allow_read: Vec<PathBuf>,
    /// The same, writable. A protected path loses its protection.
    pub allow_write: Vec<PathBuf>,
    /// Globs, as in `.gitignore`, for more to hide in the workspace and the mounts.
    pub deny: Vec<String>,
    /// The embedder's own files and folders, which commands must not change.
    pub in_use: Vec<PathBuf>,
    /// Folders of machine code that the host runs, such as a Python runtime's. They are hidden as
    /// the state folder is, and no grant uncovers them. Only code can set this.
    #[serde(skip)]
    pub runtimes: Vec<PathBuf>,
}

impl Paths {
    /// Whether it grants any path.
    pub fn grants_any(&self) -> bool {
        !self.allow_read.is_empty() || !self.allow_write.is_empty()
    }

    /// The same paths, canonical as far as they exist. `grants` are the
    /// workspace and the mounts, resolved.
    pub(crate) fn resolve(mut self, grants: &[(&Path, Access)]) -> Result<Self> {
        for path in &mut self.allow_read {
            *path = resolve_grant(Key::AllowRead, path, grants)?;
        }
        for path in &mut self.allow_write {
            *path = resolve_grant(Key::AllowWrite, path, grants)?;
        }
        // Links stay in these, since each link on the way needs protecting too.
        for path in self.in_use.iter_mut().chain(&mut self.runtimes) {
            *path = std::path::absolute(expand_home(path))
                .map_err(|error| Error::io(path.display().to_string(), error))?;
        }
        Ok(self)
    }
}

fn resolve_grant(key: Key, path: &Path, grants: &[(&Path, Access)]) -> Result<PathBuf> {
    let invalid = |problem: &str| {
        let path = path.display();
        Error::InvalidPolicy(format!("`{key}`: `{path}` {problem}"))
    };
    if path.as_os_str().is_empty() {
        return Err(invalid("is empty"));
    }
    let target = resolve_host_path(path);
    if target.parent().is_none() || target.iter().any(|name| name == "..") {
        return Err(invalid("must lead to a place below `/`"));
    }

    // A command can plant a link where it may write, and so redirect a grant
    // that the user gives day after day.
    let is_granted = |path: &Path| grants.iter().any(|(root, _)| path.starts_with(root));
    let may_follow = key == Key::AllowRead && is_granted(&target);
    if !may_follow && crosses_writable_link(path, grants) {
        let target = target.display();
        return Err(invalid(&format!(
            "leads through a link that a command could have made; if you mean {target}, name that"
        )));
    }
    Ok(target)
}

fn crosses_writable_link(path: &Path, grants: &[(&Path, Access)]) -> bool {
    let Ok(path) = std::path::absolute(expand_home(path)) else {
        return false;
    };
    let mut links = path.ancestors().filter(|step| step.is_symlink());
    links.any(|link| {
        let folder = resolve_host_path(link.parent().unwrap_or(link));
        grants
            .iter()
            .any(|(root, access)| *access != Access::ReadOnly && folder.starts_with(root))
    })
}
