//! A tripwire over a project's installed dependencies: `node_modules`, virtualenvs and `vendor`.
//!
//! A lock records every path, content, mode and link target, in a folder that no sandboxed command can write. Where
//! one exists, a sandbox that runs the host's programs refuses to start on dependencies that differ from it.
//!
//! A lock belongs to the project's root, and each function here takes any folder of the project.

mod advice;
mod command;
mod comparison;
mod enclosing;
mod format;
mod locate;
mod reinstall;
mod roots;
mod snapshot;
mod steady;
mod summary;
pub(crate) mod verified;
mod walk;

use std::fmt;
use std::path::{Path, PathBuf};

use sandbox_core::{Error, Result};
use sandbox_process::{ChangeKind, Context};

pub use self::command::may_change_dependencies;
use self::comparison::Comparison;
use self::format::{Lock, Scope};
use self::locate::LockFiles;
pub use self::reinstall::Reinstall;
pub use self::snapshot::Progress;
use self::snapshot::Snapshot;
pub use self::summary::{describe, describe_briefly};
use self::verified::VerifiedLock;

/// What [`create`] recorded.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Summary {
    /// How many files, folders and links.
    pub entries: usize,
    /// Their SHA-256, in hexadecimal. It does not depend on times, owners or where the project is.
    pub digest: String,
    /// How they differ from the lock that this one replaced, if there was a readable one.
    pub changes: Option<Vec<Difference>>,
}

/// One difference from the lock.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Difference {
    /// The path, relative to the project's root.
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
        write!(f, "{verb}: {}", summary::printable(&self.path))
    }
}

/// Locks the project's dependencies as they are now, in place of any earlier lock.
pub fn create(folder: &Path, progress: Progress<'_>) -> Result<Summary> {
    let folder = canonical(folder)?;
    let project = locate::project_of(&folder)?;
    // Or else the next run would take the new lock for that of an earlier folder at this path.
    crate::upkeep::note(&project, &project)?;
    reinstall::recover(&project)?;
    let files = LockFiles::find(&folder)?;
    // Locking again is the way out of a damaged lock.
    let earlier = files.decode().ok().flatten();
    let scopes = vec![Scope::whole_project()];
    let locked_roots = earlier.as_ref().map(|lock| lock.snapshot.roots());
    let roots = roots::find(&project, &scopes, &locked_roots.unwrap_or_default());
    let items = walk::items(&project, &roots)?;
    if items.is_empty() && files.is_empty() {
        return Err(Error::InvalidRequest(format!(
            "{} has no node_modules, virtualenv or vendor to lock; install its dependencies first",
            project.display()
        )));
    }

    let snapshot = Snapshot::take(&project, &items, None, progress)?;
    let summary = Summary {
        entries: items.len(),
        digest: snapshot.digest(),
        changes: earlier.map(|lock| without_bytecode(snapshot.changes_since(&lock.snapshot))),
    };
    files.replace_with(&Lock { scopes, snapshot })?;
    Ok(summary)
}

/// How the project's dependencies differ from its lock, or nothing if it has no lock. It changes none of them.
pub fn check(folder: &Path, progress: Progress<'_>) -> Result<Option<Vec<Difference>>> {
    let files = LockFiles::find(&canonical(folder)?)?;
    let Some(lock) = files.decode()? else {
        return Ok(None);
    };
    let comparison = Comparison::make(&files.project()?, &lock, progress)?;
    Ok(Some(comparison.changes))
}

/// Removes the project's lock, and tells whether it had one.
pub fn remove(folder: &Path) -> Result<bool> {
    let files = LockFiles::find(&canonical(folder)?)?;
    // Runs look for a killed reinstall only where there is a lock.
    reinstall::recover(&files.project()?)?;
    files.remove()?;
    Ok(!files.is_empty())
}

/// Does what a sandbox does before it starts: fails if the project has a lock and differs from it, and deletes the
/// Python bytecode that the lock does not cover.
pub fn enforce(folder: &Path) -> Result<()> {
    VerifiedLock::for_workspace(&canonical(folder)?)?;
    Ok(())
}

/// The error for these differences, with all of them and the project's commands that reinstall.
pub fn refusal(folder: &Path, changes: &[Difference]) -> Error {
    refusal_with(describe(changes), folder, changes)
}

/// The same, cut short as a sandbox gives it.
pub fn brief_refusal(folder: &Path, changes: &[Difference]) -> Error {
    refusal_with(describe_briefly(changes), folder, changes)
}

fn refusal_with(lines: Vec<String>, folder: &Path, changes: &[Difference]) -> Error {
    let project = canonical(folder).and_then(|folder| locate::project_of(&folder));
    let reinstalls = project.map(|project| advice::reinstalls(&project, changes));
    Error::DependenciesChanged {
        changes: lines,
        reinstalls: reinstalls.unwrap_or_default(),
    }
}

fn canonical(folder: &Path) -> Result<PathBuf> {
    folder.canonicalize().context(folder.display())
}

fn without_bytecode(mut changes: Vec<Difference>) -> Vec<Difference> {
    changes.retain(|change| !walk::is_bytecode(&change.path));
    changes
}
