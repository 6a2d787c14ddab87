//! The changes that make up one repository's history. A branch that moves without its index, or
//! without its objects, is worse than one that stays.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use sandbox_guard::git::has_repository_layout;

use crate::change;
use crate::git::{self, Place};
use crate::review::Review;

pub(crate) struct Repository {
    /// Its git folder.
    pub folder: PathBuf,
    /// Positions in the review. There is at least one.
    pub members: Vec<usize>,
    is_on_host: bool,
}

impl Repository {
    /// A new worktree needs the objects of its main folder, and a project's commits may name those
    /// of its submodules.
    pub(super) fn needs(&self, other: &Self) -> bool {
        let is_submodule =
            other.is_on_host && other.folder.starts_with(self.folder.join("modules"));
        is_submodule || main_of(&self.folder) == Some(&other.folder)
    }

    /// Whether it has the history of the checkout whose own git folder is `folder`.
    pub fn covers(&self, folder: &Path) -> bool {
        self.folder == main_of(folder).unwrap_or(folder)
    }
}

pub(super) fn find(review: &Review) -> Vec<Repository> {
    let changes = &review.changes;
    let bare = bare_repositories(review);
    let mut members: BTreeMap<&Path, Vec<usize>> = BTreeMap::new();
    for (index, change) in changes.iter().enumerate() {
        let top = bare.iter().find(|top| change.path.starts_with(top));
        let place = match top {
            Some(top) => Some(git::locate_in(top, &change.path)),
            None => git::locate(&change.path),
        };
        if let Some(folder) = place.and_then(|place| owner(review, &place)) {
            members.entry(folder).or_default().push(index);
        }
    }
    let repository = |(folder, members): (&Path, _)| Repository {
        folder: folder.into(),
        members,
        is_on_host: is_on_host(review, folder),
    };
    members.into_iter().map(repository).collect()
}

/// The repository that a change is part of. A hook or a setting is a change of its own.
fn owner<'a>(review: &Review, place: &Place<'a>) -> Option<&'a Path> {
    let changes = &review.changes;
    let folder = change::position(changes, place.folder).map(|index| &changes[index]);
    if folder.is_some_and(|folder| folder.makes_folder() || folder.removes_folder()) {
        return Some(place.folder);
    }
    // A submodule with a name like `libs/hooks` is not found where it is. It still goes with the project.
    if let Some(project) = place
        .folder
        .ancestors()
        .skip(1)
        .find(|above| above.ends_with(".git"))
        && !is_on_host(review, place.folder)
    {
        return Some(project);
    }
    if git::role_within(place.within).is_none() && !git::is_operation(place.within) {
        return None;
    }
    // A worktree's index belongs with the branches, which the main folder has.
    Some(main_of(place.folder).unwrap_or(place.folder))
}

fn is_on_host(review: &Review, git_folder: &Path) -> bool {
    let head = review.sides.host.look_up(&git_folder.join("HEAD"));
    matches!(head, Ok(Some(_)))
}

/// The main git folder, if `folder` is a worktree's.
pub(crate) fn main_of(folder: &Path) -> Option<&Path> {
    let parent = folder.parent()?;
    parent.parent().filter(|_| parent.ends_with("worktrees"))
}

fn bare_repositories(review: &Review) -> Vec<&Path> {
    let mut candidates = Vec::new();
    for change in &review.changes {
        let is_gits = |folder: &&Path| folder.ends_with("objects") || folder.ends_with("refs");
        if git::locate(&change.path).is_none() {
            candidates.extend(
                change
                    .path
                    .ancestors()
                    .filter(is_gits)
                    .filter_map(Path::parent),
            );
        }
    }
    candidates.sort();
    candidates.dedup();
    candidates.retain(|folder| {
        let sides = [&review.sides.host, &review.sides.upper];
        has_repository_layout(|name| {
            let path = folder.join(name);
            sides
                .iter()
                .any(|side| matches!(side.look_up(&path), Ok(Some(_))))
        })
    });
    candidates
}
