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

use std::collections::HashMap;
use std::path::Path;

use sandbox_core::{Guard, Result};
use sandbox_guard::git::Repository;

use self::outcomes::{Outcomes, goes_with};
use self::staging::Staging;
pub(crate) use self::staging::remove_left_over;
use crate::Applied;
use crate::change::Change;
use crate::disk_waits::Freeing;
use crate::git::{self, Role};
use crate::protected::Protected;
use crate::review::Review;
use crate::side::Shape;
use crate::store::failure;
use crate::ties::{Crossing, Ties, crossings};
use crate::waiting::Lock;

const CONFLICT: &str = "the host has changed it too";

/// Applies the chosen changes, and tells whether another round could apply more. A file that was
/// moved to another overlay leaves its old place only once the host has it in the new one.
pub(crate) fn apply(mut reviews: Vec<Review>, applied: &mut Applied) -> Result<bool> {
    let crossings = crossings(&reviews);
    for crossing in &crossings {
        if reviews[crossing.from_layer].is_chosen[crossing.from] {
            reviews[crossing.to_layer].is_chosen[crossing.to] = true;
        }
    }
    let written_before = applied.written.len();
    for (layer, review) in reviews.into_iter().enumerate() {
        let leaving = crossings
            .iter()
            .filter(|crossing| crossing.from_layer == layer);
        apply_layer(review, leaving, applied)?;
    }
    Ok(!crossings.is_empty() && applied.written.len() > written_before)
}

fn apply_layer<'a>(
    mut review: Review,
    leaving: impl Iterator<Item = &'a Crossing>,
    applied: &mut Applied,
) -> Result<()> {
    if !review.is_chosen.contains(&true) {
        return Ok(());
    }
    review.layer.forget_watch()?;
    let ties = Ties::of(&review);
    ties.complete(&mut review.is_chosen);
    let mut outcomes = Outcomes::new(&review, &ties);
    hold_back_guarded(&review, &mut outcomes)?;
    refuse_impossible(&review, &ties, &mut outcomes);
    for crossing in leaving {
        outcomes.refuse(crossing.from, goes_with(&crossing.label));
    }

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
    let staged = (!review.is_idle).then(|| staging.staged(&outcomes));
    steps::take(&review, &staging, &mut outcomes);
    drop(staging);

    let written = outcomes.report(applied);
    if let Some(staged) = staged {
        return review.note_applied(&written, &staged);
    }
    if written.len() == review.changes.len() {
        return review.layer.clear();
    }
    let mut freeing = Freeing::default();
    for index in written {
        forget(&mut review, index, &mut freeing)?;
    }
    drop(freeing);
    review.finish()
}

/// Another overlay on the same folder may be applied at this moment.
fn take_turn(host: &Path) -> Option<Lock> {
    // Not every system can open or lock a folder.
    let folder = std::fs::File::open(host).ok()?;
    Lock::take(folder).ok()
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
    let root = review.layer.host();
    let mut restaged_by_folder = HashMap::new();
    for file in outcomes.failed() {
        let path = root.join(&review.changes[file].path);
        let Some((found, checkout)) = Repository::around(&path) else {
            continue;
        };
        let (Ok(folder), Ok(tracked)) = (found.own.strip_prefix(root), path.strip_prefix(checkout))
        else {
            continue;
        };
        let mut repositories = ties.repositories().iter();
        let Some(repository) = repositories.find(|repository| repository.covers(folder)) else {
            continue;
        };
        let restaged = restaged_by_folder
            .entry(folder.to_owned())
            .or_insert_with(|| git::restaged(&review.sides, folder));
        let is_named = review
            .named
            .iter()
            .any(|named| named.ends_with(".git") && folder.starts_with(named));
        if restaged.contains(tracked) && !is_named {
            outcomes.refuse_with(repository.members[0], file);
        }
    }
}

/// Lets the overlay follow the host where a change was applied.
fn forget(review: &mut Review, index: usize, freeing: &mut Freeing) -> Result<()> {
    let Change { path, new, .. } = &review.changes[index];
    if new.is_some_and(Shape::has_content) {
        if let Ok((dir, name)) = review.sides.upper.place(path) {
            freeing.hold(&dir, name);
        }
        review.sides.remove_upper(path).map_err(failure(path))?;
    }
    review.baseline.forget(path);
    Ok(())
}
