//! The bookkeeping while jobs live.
//!
//! They may write at any moment and hold files open, and overlayfs may be mounted. So the upper
//! folder cannot simply be tidied, as it is when the store is idle. An apply leaves it alone, and
//! only notes in the baseline what the host now has (`applied`). Each call starts by following the
//! host in the few ways that lose no write (`follow`, with `lease` and `retired`). A review passes
//! over the rest of what a tidying would have removed.

mod applied;
mod follow;
mod lease;
mod retired;

use std::io;

pub(crate) use self::applied::{Staged, pass_over_applied_objects};
pub(crate) use self::follow::follow;
use crate::Layer;
use crate::baseline::{Baseline, Version};
use crate::call::{Scope, Watch, reconcile};
use crate::change::Change;
use crate::side::{Effort, Shape};
use crate::sides::Sides;

impl Layer {
    /// Brings it up to date with the host. Nothing may run in it.
    pub(crate) fn tidy(
        &self,
        sides: &Sides,
        baseline: &mut Baseline,
        effort: Effort,
    ) -> io::Result<()> {
        self.tidy_within(
            sides,
            baseline,
            Scope::everything(),
            Watch::default(),
            effort,
        )
    }

    /// The same if all that has changed since `watch` was made is in `scope`.
    pub(crate) fn tidy_within(
        &self,
        sides: &Sides,
        baseline: &mut Baseline,
        scope: Scope,
        watch: Watch,
        effort: Effort,
    ) -> io::Result<()> {
        Watch::remove(self.dir())?;
        let has_applied_copies = self.has_applied_copies();
        let effort = self.effort_to_follow(effort);
        let watch = reconcile(sides, baseline, &scope, watch, effort, has_applied_copies)?;
        if has_applied_copies {
            self.dir().remove_file(applied::MARK)?;
        }
        self.drop_retired()?;
        baseline.watch = Some(watch);
        Ok(())
    }

    pub(crate) fn has_applied_copies(&self) -> bool {
        self.dir().exists(applied::MARK)
    }

    /// All applied copies must follow the host at once, or commands would see half of a checkout.
    pub(crate) fn effort_to_follow(&self, usual: Effort) -> Effort {
        if self.has_applied_copies() {
            Effort::unhurried()
        } else {
            usual
        }
    }
}

/// Takes out of `changes` what only differs because the upper folder could not follow the host.
pub(crate) fn pass_over_stale(changes: &mut Vec<Change>, baseline: &Baseline) {
    let mut kept: Vec<Change> = Vec::new();
    let mut removed_folder = None;
    for change in changes.drain(..) {
        removed_folder.take_if(|folder| !change.path.starts_with(folder));
        // The host has added it where an earlier deletion still hides it.
        let is_unseen = baseline.entry(&change.path).version == Version::Absent;
        if change.new.is_none() && is_unseen && removed_folder.is_none() {
            continue;
        }
        if change.removes_folder() && removed_folder.is_none() {
            removed_folder = Some(change.path.clone());
        }
        kept.push(change);
    }

    // From the last, so that what a folder holds is judged before it.
    for change in kept.into_iter().rev() {
        let base = baseline.entry(&change.path);
        let is_untouched = base.version.shape() == change.new || base.is_left_over_folder();
        let next = changes.last();
        let holds_changes = next.is_some_and(|next| next.path.starts_with(&change.path));
        let is_stale = change.new.is_some_and(Shape::is_folder) && is_untouched && !holds_changes;
        if !is_stale {
            changes.push(change);
        }
    }
    changes.reverse();
}
