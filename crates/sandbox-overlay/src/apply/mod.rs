//! Writing changes to the host.
//!
//! All that is to be written is first copied beside its place (`staging`), so a full disk or a
//! closed folder is met while the host is still untouched. Then each change takes one atomic step
//! (`steps`), and nothing is deleted before everything is written. A path that the host has already
//! is no change, so a second run carries on where a killed one stopped.

mod attributes;
mod outcomes;
mod staging;
mod steps;

use std::path::Path;

use sandbox_core::{Guard, Result};

use self::outcomes::Outcomes;
use self::staging::Staging;
pub(crate) use self::staging::remove_left_over;
use crate::Applied;
use crate::change::{self, Change};
use crate::git::{self, Role};
use crate::protected::Protected;
use crate::review::Review;
use crate::side::{Kind, Shape};
use crate::store::{Lock, failure};
use crate::ties::Ties;

const CONFLICT: &str = "the host has changed it too";

pub(crate) fn apply(mut review: Review, applied: &mut Applied) -> Result<()> {
    if !review.is_chosen.contains(&true) {
        return Ok(());
    }
    let ties = Ties::of(&review);
    ties.complete(&mut review.is_chosen);
    let mut outcomes = Outcomes::new(&review, &ties);
    hold_back_guarded(&review, &mut outcomes)?;
    refuse_impossible(&review, &ties, &mut outcomes);

    let _turn = take_turn(review.layer.host());
    let mut staging = Staging::begin(&review).map_err(failure(review.layer.path()))?;
    staging.fill(&ties, &mut outcomes);
    // Copying may have taken long.
    for index in outcomes.pending() {
        if !steps::is_as_listed(&review.sides, &review.changes[index]) {
            outcomes.refuse(index, CONFLICT);
        }
    }
    keep_commits_with_their_files(&review, &ties, &mut outcomes);
    steps::take(&review, &staging, &mut outcomes);
    drop(staging);

    let written = outcomes.report(applied);
    if written.len() == review.changes.len() {
        return review.layer.clear();
    }
    for index in written {
        forget(&mut review, index)?;
    }
    review.finish()
}

/// Another overlay on the same folder may be applied at this moment.
fn take_turn(host: &Path) -> Option<Lock> {
    // Not every system can open or lock a folder.
    let folder = std::fs::File::open(host).ok()?;
    folder.lock().ok()?;
    Some(Lock(folder))
}

fn hold_back_guarded(review: &Review, outcomes: &mut Outcomes<'_>) -> Result<()> {
    let mut protected = Protected::new(&review.layer, &review.changes, &review.named)?;
    for index in outcomes.pending() {
        let Some(guard) = protected.guard(&review.changes[index]) else {
            continue;
        };
        let mut reason = format!("it is {}", guard.describe());
        if guard != Guard::Credentials {
            reason += "; to apply it, name it";
        }
        outcomes.hold_back(index, reason);
    }
    Ok(())
}

fn refuse_impossible(review: &Review, ties: &Ties, outcomes: &mut Outcomes<'_>) {
    for (index, change) in review.changes.iter().enumerate() {
        if change.is_conflict {
            outcomes.refuse(index, CONFLICT);
        } else if change.new.is_some_and(|new| new.kind == Kind::Special) {
            outcomes.refuse(index, "it is a pipe, a socket or a device");
        } else if change.path.ends_with(staging::FOLDER) {
            outcomes.refuse(index, "its name is reserved");
        }
    }
    for &index in ties
        .repositories()
        .iter()
        .flat_map(|repository| &repository.members)
    {
        let change = &review.changes[index];
        if is_locked_by_git(review, change) {
            outcomes.refuse(index, "a git on the host has locked it");
        }
    }
}

fn is_locked_by_git(review: &Review, change: &Change) -> bool {
    let lock = change.path.with_added_extension("lock");
    git::role(&change.path) != Some(Role::Object)
        && matches!(review.sides.host.look_up(&lock), Ok(Some(_)))
}

/// With the commit but not the file, the user's next `git commit -a` would undo the change.
fn keep_commits_with_their_files(review: &Review, ties: &Ties, outcomes: &mut Outcomes<'_>) {
    if !outcomes.has_failures() {
        return;
    }
    for repository in ties.repositories() {
        let Some(checkout) = repository.folder.parent() else {
            continue;
        };
        if !repository.folder.ends_with(".git") || review.named.contains(&repository.folder) {
            continue;
        }
        let restaged = git::restaged(&review.sides, &repository.folder);
        let mut files = restaged
            .iter()
            .filter_map(|path| change::position(&review.changes, &checkout.join(path)));
        if let Some(file) = files.find(|&file| outcomes.has_failed(file)) {
            outcomes.refuse_with(repository.members[0], file);
        }
    }
}

/// Lets the overlay follow the host where a change was applied.
fn forget(review: &mut Review, index: usize) -> Result<()> {
    let Change { path, new, .. } = &review.changes[index];
    if new.is_some_and(Shape::has_content) {
        review.sides.remove_upper(path).map_err(failure(path))?;
    }
    review.baseline.forget(path);
    Ok(())
}
