//! Keeps a command from planting code that the user's own git would run.

use std::fs;
use std::os::unix::ffi::OsStrExt;
use std::path::Path;

use sandbox_overlay::repository::{CONTROL_FILES, Repository};

use super::guard::Guard;
use crate::{Layout, Node, Reason};

/// Shows the repository of a workspace that is a linked worktree or a submodule.
pub(super) fn show_outside_repository(layout: &mut Layout, workspace: &Path, allows_write: bool) {
    if let Some(repository) = Repository::behind(&workspace.join(".git"))
        && !repository.common.starts_with(workspace)
        && repository.acknowledges(workspace)
    {
        let writable = allows_write
            && layout
                .guest_paths(workspace)
                .iter()
                .any(|guest| layout.is_writable(guest));
        layout.set(
            &repository.common,
            Node::Bind {
                source: repository.common.clone(),
                writable,
            },
            Reason::Git,
        );
    }
}

pub(super) fn protect(guard: &mut Guard<'_>, dot_git: &Path, allows_write: bool) {
    if dot_git.is_file() || dot_git.is_symlink() {
        guard.freeze(dot_git);
    }
    let Some(repository) = Repository::behind(dot_git) else {
        return;
    };
    if allows_write {
        freeze_control_files(guard, &repository.common);
    } else {
        guard.freeze(&repository.common);
    }
    // Hooks often live among the project's files, behind a link or a setting.
    for place in repository.hooks(&dot_git.with_file_name("")) {
        guard.pin_folders_above(&place);
        guard.freeze(&place);
    }
}

fn freeze_control_files(guard: &mut Guard<'_>, git_folder: &Path) {
    guard.pin_folders_above(&git_folder.join("HEAD"));
    for path in CONTROL_FILES.map(|name| git_folder.join(name)) {
        guard.freeze(&path);
    }
    // A submodule that is checked out gets here through its own `.git`.
    for worktree in fs::read_dir(git_folder.join("worktrees"))
        .into_iter()
        .flatten()
        .flatten()
    {
        if worktree.file_type().is_ok_and(|kind| kind.is_dir()) {
            freeze_control_files(guard, &worktree.path());
        }
    }
}

/// Whether the index of the repository at `workspace` names `file`.
pub(super) fn tracks(workspace: &Path, file: &Path) -> bool {
    let search = || {
        let index = Repository::behind(&workspace.join(".git"))?.index()?;
        let name = file.strip_prefix(workspace).ok()?.as_os_str().as_bytes();
        // In an entry, the low byte of a name's length comes just before it.
        memchr::memmem::find(&index, &[&[name.len() as u8], name, b"\0"].concat())
    };
    search().is_some()
}
