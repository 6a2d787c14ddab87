//! An overlay's changes at a glance.

use std::fmt;

use crate::change::{Change, ChangeKind};
use crate::patch::quote;
use crate::repository::{Ignored, ReferenceChange, reference_changes};
use crate::review::Review;

/// What [`Changes::summary`](crate::Changes::summary) found.
///
/// It is displayed as a line for each change and each commit, all safe for a terminal.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Summary {
    /// The changes, sorted by path, but for those that `history_files` counts. A folder is only
    /// among them if no other change implies it.
    pub changes: Vec<Change>,
    /// The branches and tags that were moved, with their new commits.
    pub references: Vec<ReferenceChange>,
    /// How many of the files that hold a repository's history have changed. A hook or a setting is
    /// not one of them.
    pub history_files: usize,
    /// How many of those the host has changed too.
    pub history_conflicts: usize,
    /// What was left out.
    pub ignored: Ignored,
}

impl Summary {
    pub(crate) fn of(reviews: &[Review]) -> Self {
        let mut summary = Self {
            references: reviews.iter().flat_map(reference_changes).collect(),
            ignored: Ignored::of(reviews),
            ..Self::default()
        };
        for review in reviews {
            let mut changes = review.chosen().peekable();
            while let Some(change) = changes.next() {
                let next = changes.peek();
                let holds_next = next.is_some_and(|next| next.path.starts_with(&change.path));
                let is_whole = change.kind() != ChangeKind::Modified;
                if !(holds_next && is_whole && !change.is_conflict) {
                    summary.add(change);
                }
            }
        }
        summary
    }

    fn add(&mut self, change: &Change) {
        if change.is_history() {
            self.history_files += usize::from(!change.is_folder());
            self.history_conflicts += usize::from(change.is_conflict);
        } else {
            self.changes.push(change.clone());
        }
    }
}

impl fmt::Display for Summary {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        for change in &self.changes {
            let letter = match change.kind() {
                ChangeKind::Added => 'A',
                ChangeKind::Modified => 'M',
                ChangeKind::Deleted => 'D',
            };
            let slash = if change.is_folder() { "/" } else { "" };
            write!(f, "{letter} {}{slash}", quote("", change.path()))?;
            if change.is_conflict {
                write!(f, " (conflict)")?;
            }
            writeln!(f)?;
        }
        for reference in &self.references {
            writeln!(f, "{reference}")?;
        }
        if self.history_files > 0 {
            let plural = if self.history_files == 1 { "" } else { "s" };
            write!(f, "{} file{plural} of git's history", self.history_files)?;
            if self.history_conflicts > 0 {
                write!(f, " ({} in conflict)", self.history_conflicts)?;
            }
            writeln!(f)?;
        }
        Ok(())
    }
}
