//! A tripwire over a project's installed dependencies: `node_modules`, `.venv` and `vendor`.
//!
//! A lock records every path, content, mode and link target, in a folder that no sandboxed command can write. Where
//! one exists, a [`Landlock`](crate::Landlock) sandbox refuses to start on dependencies that differ from it.

mod snapshot;
mod walk;

use std::fmt;
use std::path::{Path, PathBuf};

use sandbox_core::{Error, Result};
use sandbox_process::ChangeKind;
use sandbox_process::{Context, Layout, Node, Reason, Scratch};

pub use self::snapshot::Progress;
use self::snapshot::Snapshot;
use crate::project;

/// How many changes a message lists.
const CHANGES_SHOWN: usize = 20;

/// What [`create`] recorded.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Summary {
    /// How many files, folders and links.
    pub entries: usize,
    /// Their SHA-256, in hexadecimal. It does not depend on times, owners or where the project is.
    pub digest: String,
}

/// One difference from the lock.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Difference {
    /// The path, relative to the project.
    pub path: PathBuf,
    /// What happened to it. It is modified if its content, mode, type or link target differs.
    pub kind: ChangeKind,
}

impl fmt::Display for Difference {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let verb = match self.kind {
            ChangeKind::Added => "added",
            ChangeKind::Deleted => "removed",
            _ => "modified",
        };
        // A name is the package's choice, and could hold a terminal's control codes.
        write!(f, "{verb}: {}", self.path.to_string_lossy().escape_debug())
    }
}

/// Locks the dependencies of `project` as they are now, in place of any earlier lock.
pub fn create(project: &Path, progress: Progress<'_>) -> Result<Summary> {
    let project = project.canonicalize().context(project.display())?;
    let found = walk::dependencies(&project)?;
    if found.items.is_empty() && Lock::load(&project).is_ok_and(|lock| lock.is_none()) {
        let problem =
            "has no node_modules, .venv or vendor to lock; install its dependencies first";
        return Err(Error::InvalidRequest(format!(
            "{} {problem}",
            project.display()
        )));
    }
    let snapshot = Snapshot::take(&project, &found.items, None, progress)?;
    project::store(
        &project::state_path("locks", &project)?,
        &snapshot.encode()?,
    )?;
    Ok(Summary {
        entries: found.items.len(),
        digest: snapshot.digest(),
    })
}

/// How the dependencies of `project` differ from its lock, or nothing if it has no lock. It changes no file.
pub fn check(project: &Path, progress: Progress<'_>) -> Result<Option<Vec<Difference>>> {
    let project = project.canonicalize().context(project.display())?;
    let Some(stored) = Lock::load(&project)? else {
        return Ok(None);
    };
    let mut changes = compare(&project, &stored, progress)?.0;
    changes.retain(|change| !walk::is_bytecode(&change.path));
    Ok(Some(changes))
}

/// Does what a sandbox does before it starts: fails if `project` has a lock and differs from it, and deletes the
/// Python bytecode that the lock does not cover.
pub fn enforce(project: &Path) -> Result<()> {
    Lock::enforce(&project.canonicalize().context(project.display())?).map(drop)
}

/// Says what changed, and what to do about it.
#[doc(hidden)]
pub fn describe(changes: &[Difference]) -> String {
    let mut lines = vec!["dependencies changed since they were locked:".to_owned()];
    lines.extend(
        changes
            .iter()
            .take(CHANGES_SHOWN)
            .map(|change| format!("  {change}")),
    );
    lines.extend(
        (changes.len() > CHANGES_SHOWN)
            .then(|| format!("  and {} more", changes.len() - CHANGES_SHOWN)),
    );
    lines.push(
        "if you expected that, run `sandbox lock` to lock them again; if not, reinstall them"
            .into(),
    );
    lines.join("\n")
}

/// The changes, and the `node_modules` folders.
fn compare(
    project: &Path,
    stored: &[u8],
    progress: Progress<'_>,
) -> Result<(Vec<Difference>, Vec<PathBuf>)> {
    let (locked, found) = rayon::join(|| Snapshot::decode(stored), || walk::dependencies(project));
    let (locked, found) = (locked?, found?);
    Ok((
        Snapshot::take(project, &found.items, Some(&locked), progress)?.changes_since(&locked),
        found.roots,
    ))
}

/// A lock that a workspace has passed.
pub(crate) struct Lock {
    caches: Vec<PathBuf>,
}

impl Lock {
    fn load(project: &Path) -> Result<Option<Vec<u8>>> {
        project::state_path("locks", project).map_or(Ok(None), |path| project::load(&path))
    }

    /// Fails if the dependencies have changed. Bytecode that the lock does not vouch for is deleted instead, and
    /// Python compiles it again from the locked source.
    pub(crate) fn enforce(project: &Path) -> Result<Option<Self>> {
        let Some(stored) = Self::load(project)? else {
            return Ok(None);
        };
        let (changes, roots) = compare(project, &stored, &|_, _| {})?;
        let (bytecode, changes): (Vec<_>, Vec<_>) = changes
            .into_iter()
            .partition(|change| walk::is_bytecode(&change.path));
        if !changes.is_empty() {
            return Err(Error::Setup(describe(&changes)));
        }
        for change in bytecode
            .iter()
            .filter(|change| change.kind != ChangeKind::Deleted)
        {
            walk::remove(project, &change.path).context(format!(
                "removing unlocked bytecode {}",
                change.path.display()
            ))?;
        }
        let caches = roots
            .iter()
            .flat_map(|root| walk::BUNDLER_CACHES.map(|name| project.join(root).join(name)));
        Ok(Some(Self {
            caches: caches.collect(),
        }))
    }

    /// Bundlers' caches are not hashed, so no command gets to load what an earlier sandbox left in them.
    pub(crate) fn replace_caches(&self, layout: &mut Layout, scratch: &Scratch) -> Result<()> {
        for (number, cache) in self.caches.iter().enumerate() {
            if cache
                .canonicalize()
                .is_ok_and(|real| real == *cache && real.is_dir())
            {
                layout.set(
                    cache,
                    Node::writable(scratch.folder(&format!("cache-{number}"))?),
                    Reason::UnlockedCache,
                );
            }
        }
        Ok(())
    }
}
