//! The lock of a project around this one.
//!
//! A command can turn a folder of its project into a repository, and so into a project with no lock.
//! What the outer lock has recorded in that folder still holds there.

use std::path::Path;

use sandbox_core::Result;

use super::brief_refusal;
use super::comparison::Comparison;
use super::locate::LockFiles;
use crate::stored;

/// Fails if dependencies within the canonical `workspace`, which has no lock, differ from such a record.
pub(super) fn verify(workspace: &Path) -> Result<()> {
    let mut above = workspace.ancestors().skip(1);
    let Some(outer) = above.find(|folder| stored::has_lock(folder)) else {
        return Ok(());
    };
    let files = LockFiles::find(outer)?;
    let Some(lock) = files.decode()? else {
        return Ok(());
    };
    let project = files.project()?;
    let mut roots = lock.snapshot.roots();
    roots.retain(|root| project.join(root).starts_with(workspace));
    if roots.is_empty() {
        return Ok(());
    }
    let mut changes = Comparison::make(&project, &lock, &|_, _| {})?.changes;
    changes.retain(|change| roots.iter().any(|root| change.path.starts_with(root)));
    if changes.is_empty() {
        return Ok(());
    }
    Err(brief_refusal(outer, &changes))
}
