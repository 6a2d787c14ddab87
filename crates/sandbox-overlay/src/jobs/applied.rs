//! Noting an apply that had to leave the upper folder as it was.

use std::collections::{HashMap, HashSet};
use std::io;
use std::path::Path;

use sandbox_core::Result;

use crate::baseline::{Baseline, Entry, Version, copy_at};
use crate::change::Change;
use crate::git::{self, Role};
use crate::review::Review;
use crate::side::{Effort, Shape};
use crate::stamp::Written;

/// It is in the layer's folder while the upper one may hold copies of what was applied.
pub(super) const MARK: &str = "applied";

/// The files that are about to be put in place, by their changes' positions.
pub(crate) struct Staged(pub HashMap<usize, Written>);

impl Review {
    /// Makes the host's new files what later changes are compared with. A write that came too late
    /// for the apply is then one of those.
    pub fn note_applied(mut self, written: &[usize], staged: &Staged) -> Result<()> {
        let path_of = |&index: &usize| &*self.changes[index].path;
        let applied: HashSet<&Path> = written.iter().map(path_of).collect();
        for change in &self.changes {
            // What lay in a new folder needed no entry, until the host had that folder too.
            let parent = change.path.parent();
            if parent.is_some_and(|parent| applied.contains(parent)) {
                let entry = self.baseline.entry(&change.path);
                self.baseline.set(&change.path, entry);
            }
        }
        for &index in written {
            let change = &self.changes[index];
            let mut entry = self.as_applied(index, staged).unwrap_or(Entry::UNKNOWN);
            if is_object(change) && change.new.is_some_and(Shape::has_content) {
                entry.copy = copy_at(&self.sides, &change.path).unwrap_or_default();
            }
            self.baseline.set(&change.path, entry);
        }
        self.layer.save(&mut self.baseline)?;
        // Without it, the copies stay until the host moves on.
        self.layer.dir().write(MARK, "").ok();
        Ok(())
    }

    fn as_applied(&self, index: usize, staged: &Staged) -> io::Result<Entry> {
        let change = &self.changes[index];
        let host = &self.sides.host;
        let found = host.look_up(&change.path)?;
        let entry = Entry::at(
            &self.sides,
            &change.path,
            found.as_ref(),
            Effort::unhurried(),
        );

        // The user may have been quick to change it.
        let found = host.look_up(&change.path)?;
        Ok(match change.new {
            None if found.is_some() => Entry::of(Version::Absent),
            None => entry,
            Some(new) if new.is_folder() && found.as_ref().map(Shape::of) == Some(new) => entry,
            Some(_) if found.as_ref().map(Written::of) == staged.0.get(&index).copied() => entry,
            Some(_) => Entry::UNKNOWN,
        })
    }
}

/// An object that was applied looks new again once the host has packed it. The host may also have
/// pruned it, so it stays a change if there is new history that could need it.
pub(crate) fn pass_over_applied_objects(changes: &mut Vec<Change>, baseline: &Baseline) {
    let was_applied = |change: &Change| {
        let entry = baseline.entry(&change.path);
        let was_on_host = entry.version.shape().is_some();
        is_object(change) && was_on_host && (change.makes_folder() || entry.copy.is_some())
    };
    let mut history = changes
        .iter()
        .filter(|change| git::role(&change.path).is_some());
    if history.all(was_applied) {
        changes.retain(|change| !was_applied(change));
    }
}

fn is_object(change: &Change) -> bool {
    git::role(&change.path) == Some(Role::Object)
}
