//! A tripwire over a project's installed dependencies: `node_modules`, `.venv` and `vendor`.
//!
//! A lock records every path, content, mode and link target, in a folder that no sandboxed command can write. Where
//! one exists, a sandbox that runs the host's programs refuses to start on dependencies that differ from it.

mod snapshot;
pub(crate) mod verified;
mod walk;

use std::fmt;
use std::path::{Path, PathBuf};

use sandbox_core::{Error, Result};
use sandbox_process::{ChangeKind, Context};

pub use self::snapshot::Progress;
use self::snapshot::Snapshot;
use self::verified::VerifiedLock;
use crate::state;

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
    if found.items.is_empty() && load(&project).is_ok_and(|lock| lock.is_none()) {
        let problem =
            "has no node_modules, .venv or vendor to lock; install its dependencies first";
        return Err(Error::InvalidRequest(format!(
            "{} {problem}",
            project.display()
        )));
    }
    let snapshot = Snapshot::take(&project, &found.items, None, progress)?;
    state::store(&state::state_path("locks", &project)?, &snapshot.encode()?)?;
    Ok(Summary {
        entries: found.items.len(),
        digest: snapshot.digest(),
    })
}

/// How the dependencies of `project` differ from its lock, or nothing if it has no lock. It changes no file.
pub fn check(project: &Path, progress: Progress<'_>) -> Result<Option<Vec<Difference>>> {
    let project = project.canonicalize().context(project.display())?;
    let Some(stored) = load(&project)? else {
        return Ok(None);
    };
    let mut changes = compare(&project, &stored, progress)?.0;
    changes.retain(|change| !walk::is_bytecode(&change.path));
    Ok(Some(changes))
}

/// Does what a sandbox does before it starts: fails if `project` has a lock and differs from it, and deletes the
/// Python bytecode that the lock does not cover.
pub fn enforce(project: &Path) -> Result<()> {
    let project = project.canonicalize().context(project.display())?;
    VerifiedLock::for_project(&project)?;
    Ok(())
}

/// The error that a sandbox gives for these differences.
pub fn refusal(changes: &[Difference]) -> Error {
    Error::DependenciesChanged(changes.iter().map(Difference::to_string).collect())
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

/// The stored lock of a canonical path, if it has one.
fn load(project: &Path) -> Result<Option<Vec<u8>>> {
    match state::state_path("locks", project) {
        Ok(path) => state::load(&path),
        // Without a home there is nowhere to have stored one.
        Err(_) => Ok(None),
    }
}
