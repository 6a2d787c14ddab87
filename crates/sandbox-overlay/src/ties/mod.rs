//! Which changes only make sense together.
//!
//! One change *needs* another if applying it alone would fail, lose something, or damage a
//! repository. To choose it is to choose the other too, and it stays when the other does.

mod across;
mod renames;
mod repositories;

use std::path::Path;

pub(crate) use self::across::{Crossing, crossings};
pub(crate) use self::renames::Rename;
pub(crate) use self::repositories::{Repository, main_of};
use crate::change::{self, Change};
use crate::review::Review;

/// Changes are named by their positions in the review.
pub(crate) struct Ties {
    needs: Vec<Vec<usize>>,
    is_needed_by: Vec<Vec<usize>>,
    renames: Vec<Rename>,
    repositories: Vec<Repository>,
}

impl Ties {
    pub fn of(review: &Review) -> Self {
        let changes = &review.changes;
        let mut ties = Self {
            needs: vec![Vec::new(); changes.len()],
            is_needed_by: vec![Vec::new(); changes.len()],
            renames: Vec::new(),
            repositories: Vec::new(),
        };
        ties.add_folders(changes);
        ties.add_renames(changes, renames::find(review, review));
        ties.add_repositories(repositories::find(review));
        ties
    }

    fn add(&mut self, change: usize, needed: usize) {
        self.needs[change].push(needed);
        self.is_needed_by[needed].push(change);
    }

    fn join(&mut self, one: usize, other: usize) {
        self.add(one, other);
        self.add(other, one);
    }

    fn add_folders(&mut self, changes: &[Change]) {
        for index in 0..changes.len() {
            let Some(parent) = parent_of(changes, index) else {
                continue;
            };
            if changes[parent].makes_folder() {
                self.add(index, parent);
            } else if changes[parent].removes_folder() {
                self.add(parent, index);
            }
        }
    }

    fn add_renames(&mut self, changes: &[Change], renames: Vec<Rename>) {
        let mut is_moved = vec![false; changes.len()];
        for rename in renames {
            let Rename { from, to, is_close } = rename;
            self.renames.push(rename);
            self.add(from, to);
            if !is_close {
                continue;
            }
            // Where the old name has new content, the new name alone is only a copy.
            if changes[from].new.is_none() {
                self.add(to, from);
            }
            if let Some((folder, target)) = moved_folder(changes, from, &changes[to].path)
                && !is_moved[folder]
            {
                is_moved[folder] = true;
                self.add_moved_folder(changes, folder, target);
            }
        }
    }

    fn add_moved_folder(&mut self, changes: &[Change], folder: usize, target: &Path) {
        let source = &changes[folder].path;
        for index in change::range(changes, source) {
            self.join(folder, index);
            let path = &changes[index].path;
            let moved = target.join(path.strip_prefix(source).unwrap_or(path));
            if let Some(moved) = change::position(changes, &moved) {
                self.join(folder, moved);
                // Empty files and folders are only known to have moved by their place.
                let is_empty = changes[index].old.is_some_and(|old| old.size == 0);
                if is_empty && changes[index].new.is_none() {
                    self.renames.push(Rename {
                        from: index,
                        to: moved,
                        is_close: true,
                    });
                }
            }
        }
    }

    fn add_repositories(&mut self, repositories: Vec<Repository>) {
        for repository in &repositories {
            for &member in &repository.members {
                self.join(repository.members[0], member);
            }
            for other in repositories.iter().filter(|other| repository.needs(other)) {
                self.add(repository.members[0], other.members[0]);
            }
        }
        self.repositories = repositories;
    }

    pub fn renames(&self) -> &[Rename] {
        &self.renames
    }

    pub fn repositories(&self) -> &[Repository] {
        &self.repositories
    }

    /// Adds all that the chosen changes need.
    pub fn complete(&self, is_chosen: &mut [bool]) {
        let mut pending: Vec<usize> = (0..is_chosen.len())
            .filter(|&index| is_chosen[index])
            .collect();
        while let Some(index) = pending.pop() {
            for &needed in &self.needs[index] {
                if !is_chosen[needed] {
                    is_chosen[needed] = true;
                    pending.push(needed);
                }
            }
        }
    }

    /// The changes that need this one.
    pub fn dependents(&self, index: usize) -> &[usize] {
        &self.is_needed_by[index]
    }

    /// A repository of which some changes are chosen, and some are not.
    pub fn repository_cut_by(&self, is_chosen: &[bool]) -> Option<&Path> {
        let is_cut = |repository: &&Repository| {
            let mut members = repository.members.iter();
            members.any(|&member| is_chosen[member] != is_chosen[repository.members[0]])
        };
        let repository = self.repositories.iter().find(is_cut)?;
        Some(&repository.folder)
    }
}

fn parent_of(changes: &[Change], index: usize) -> Option<usize> {
    change::position(changes, changes[index].path.parent()?)
}

/// The highest removed folder whose move would explain a file's, and where it went.
fn moved_folder<'a>(
    changes: &[Change],
    mut from: usize,
    mut to: &'a Path,
) -> Option<(usize, &'a Path)> {
    let mut found = None;
    while changes[from].path.file_name() == to.file_name()
        && let Some(parent) = parent_of(changes, from)
        && changes[parent].removes_folder()
    {
        from = parent;
        to = to.parent()?;
        found = Some((from, to));
    }
    found
}
