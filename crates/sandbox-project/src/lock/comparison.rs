//! A project's dependencies against its lock.

use std::path::{Path, PathBuf};

use sandbox_core::Result;

use super::format::Lock;
use super::snapshot::Snapshot;
use super::{Difference, Progress, roots, walk};

pub(super) struct Comparison {
    /// The dependency folders that there are now.
    pub(super) roots: Vec<PathBuf>,
    pub(super) changes: Vec<Difference>,
    /// Python writes these in ordinary use, so they are no mismatch. They must not be loaded either.
    pub(super) bytecode: Vec<Difference>,
}

impl Comparison {
    pub(super) fn make(project: &Path, lock: &Lock<'_>, progress: Progress<'_>) -> Result<Self> {
        let roots = roots::find(project, &lock.scopes, &lock.snapshot.roots());
        let items = walk::items(project, &roots)?;
        let now = Snapshot::take(project, &items, Some(&lock.snapshot), progress)?;
        Ok(Self::of(roots, now.changes_since(&lock.snapshot)))
    }

    /// The same, and brings the lock's records of all that matches up to date. What the lock vouches for stays
    /// the same, but those files need not be read again.
    pub(super) fn make_and_refresh(project: &Path, lock: &mut Lock<'_>) -> Result<Self> {
        let roots = roots::find(project, &lock.scopes, &lock.snapshot.roots());
        let items = walk::items(project, &roots)?;
        lock.snapshot.forget_stamps_of_rewritten_files();
        let now = Snapshot::take(project, &items, Some(&lock.snapshot), &|_, _| {})?;
        lock.snapshot.refresh_from(&now);
        Ok(Self::of(roots, now.changes_since(&lock.snapshot)))
    }

    fn of(roots: Vec<PathBuf>, all: Vec<Difference>) -> Self {
        let (bytecode, changes) = all
            .into_iter()
            .partition(|change| walk::is_bytecode(&change.path));
        Self {
            roots,
            changes,
            bytecode,
        }
    }

    /// Whether anything at or below `path` differs.
    pub(super) fn differs_within(&self, path: &Path) -> bool {
        let mut changes = self.changes.iter();
        changes.any(|change| change.path.starts_with(path))
    }
}
