//! The changes that a review leaves out, because git ignores them.

use std::collections::{BTreeSet, HashSet};
use std::fmt;
use std::path::{Path, PathBuf};

use sandbox_core::Result;

use super::rules::Rules;
use crate::change::{self, Change};
use crate::patch::quote;
use crate::review::Review;
use crate::ties::{Ties, crossings};

const SHOWN_PATHS: usize = 6;

/// The changes that were left out because git ignores them. They stay in the overlay.
///
/// It is displayed as one line.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Ignored {
    /// How many files there are. An empty folder counts as one.
    pub files: usize,
    /// How many of them would change or delete one that the host has.
    pub host_files: usize,
    /// The highest ignored paths that hold them, sorted.
    pub paths: Vec<PathBuf>,
}

impl Ignored {
    /// Whether nothing was left out.
    pub fn is_empty(&self) -> bool {
        self.files == 0
    }

    pub(crate) fn of(reviews: &[Review]) -> Self {
        let mut ignored = Self::default();
        for review in reviews {
            for index in review.left_out() {
                let change = &review.changes[index];
                let next = review.changes.get(index + 1);
                if !next.is_some_and(|next| next.path.starts_with(&change.path)) {
                    ignored.add(change);
                }
            }
        }
        ignored
    }

    fn add(&mut self, change: &Change) {
        self.files += 1;
        self.host_files += usize::from(change.old.is_some());
        let below = change.path.iter().count() - change.ignored_depth.unwrap_or(0);
        let top = change.label.ancestors().nth(below).unwrap_or(&change.label);
        if self.paths.last().is_none_or(|last| last != top) {
            self.paths.push(top.into());
        }
    }

    /// One of each kind, so that a source file does not drown among caches.
    fn examples(&self) -> Vec<&Path> {
        let mut kinds = HashSet::new();
        let mut paths: Vec<&Path> = self.paths.iter().map(PathBuf::as_path).collect();
        if paths.len() > SHOWN_PATHS {
            paths.retain(|path| kinds.insert(path.extension().or(path.file_name())));
        }
        paths.truncate(SHOWN_PATHS);
        paths
    }
}

impl fmt::Display for Ignored {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let plural = if self.files == 1 { "" } else { "s" };
        write!(f, "left out {} file{plural} that git ignores", self.files)?;
        if self.host_files > 0 {
            write!(f, ", {} of them the host's", self.host_files)?;
        }
        let examples = self.examples();
        let names: Vec<String> = examples.iter().map(|path| quote("", path)).collect();
        write!(f, ": {}", names.join(", "))?;
        match self.paths.len() - examples.len() {
            0 => Ok(()),
            more => write!(f, " and {more} more"),
        }
    }
}

/// Notes which of a review's changes git ignores.
pub(crate) fn mark_ignored(review: &mut Review) -> Result<()> {
    if review.changes.is_empty() {
        return Ok(());
    }
    let mut rules = Rules::new(&review.sides)?;
    for change in &mut review.changes {
        // A file that has become an ignored folder is gone all the same.
        let is_folder = change.is_folder() && change.old.is_none_or(|old| old.is_folder());
        change.ignored_depth = rules.ignored_depth(&change.path, is_folder);
    }
    if !review.changes.iter().any(Change::is_ignored) {
        return Ok(());
    }
    mark_folders_of_ignored(&mut review.changes);
    show_needed(review);
    Ok(())
}

/// An apply takes along the new name of a file that was moved to another overlay.
pub(crate) fn show_crossings(reviews: &mut [Review]) {
    let has_ignored = |review: &Review| review.changes.iter().any(Change::is_ignored);
    if !reviews.iter().any(has_ignored) {
        return;
    }
    let mut reached = BTreeSet::new();
    for crossing in crossings(reviews) {
        let is_needed = !reviews[crossing.from_layer].changes[crossing.from].is_ignored();
        let target = &mut reviews[crossing.to_layer].changes[crossing.to];
        if is_needed && target.ignored_depth.take().is_some() {
            reached.insert(crossing.to_layer);
        }
    }
    for layer in reached {
        show_needed(&mut reviews[layer]);
    }
}

/// What an apply must take along is shown, such as all that a deleted folder held.
fn show_needed(review: &mut Review) {
    let is_shown = review.changes.iter().map(|change| !change.is_ignored());
    let mut is_shown: Vec<bool> = is_shown.collect();
    Ties::of(review).complete(&mut is_shown);
    for (change, is_shown) in review.changes.iter_mut().zip(is_shown) {
        change.ignored_depth.take_if(|_| is_shown);
    }
}

/// A folder that came or went with nothing but ignored files, as `__pycache__` does, goes with them.
fn mark_folders_of_ignored(changes: &mut [Change]) {
    for index in (0..changes.len()).rev() {
        let folder = &changes[index];
        let is_whole = folder.old.is_none() || folder.new.is_none();
        if !folder.is_folder() || !is_whole || folder.is_ignored() {
            continue;
        }
        let depth = folder.path.iter().count();
        let range = change::range(changes, &folder.path);
        let held = &changes[index + 1..range.end];
        if !held.is_empty() && held.iter().all(Change::is_ignored) {
            for change in &mut changes[range] {
                change.ignored_depth = Some(depth);
            }
        }
    }
}
