//! The workspace's repository, where that lies outside the workspace.

use std::path::Path;

use sandbox_core::{Access, Denial, Guard, Policy};

use super::Repository;
use crate::home;

/// The repository of a workspace that is a linked worktree or a submodule.
pub fn linked_repository(policy: &Policy) -> Option<Repository> {
    let workspace = &policy.workspace.as_ref()?.path;
    let repository = Repository::behind(&workspace.join(".git"))?;
    let is_outside = !repository.common.starts_with(workspace);
    (is_outside && repository.acknowledges(workspace)).then_some(repository)
}

/// The denial for a refused change at the host's `path`, if that lies in the linked repository.
pub fn denial_in_linked_repository(policy: &Policy, path: &Path) -> Option<Denial> {
    let guard = match policy.workspace.as_ref()?.access {
        Access::Overlay => Guard::LinkedRepository,
        Access::ReadWrite => Guard::GitWrite,
        _ => return None,
    };
    let repository = linked_repository(policy)?;
    path.starts_with(&repository.common)
        .then_some(Denial::Write {
            path: repository.common,
            guard,
        })
}

/// The denial for a git that found no repository, if an overlaid workspace is a part of one.
pub fn denial_for_repository_above(policy: &Policy) -> Option<Denial> {
    let workspace = policy.workspace.as_ref()?;
    if workspace.access != Access::Overlay {
        return None;
    }
    let dot_git = workspace.path.join(".git");
    let (_, checkout) = Repository::around(&dot_git)?;
    // A home that is a repository of dotfiles can be no workspace.
    let is_project = checkout.parent().is_some() && Some(checkout) != home::folder().as_deref();
    (checkout != workspace.path && is_project).then(|| Denial::Write {
        path: checkout.join(".git"),
        guard: Guard::RepositoryAbove,
    })
}
