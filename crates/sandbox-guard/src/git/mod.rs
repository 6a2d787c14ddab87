//! What in a repository can make the host's git run a program.
//!
//! [`Repository`] finds the folders behind a `.git`, and `config` reads their
//! settings as git does. `harmless` knows the settings that name no program, and
//! [`hazards`] what else a folder that a command made may hold. `index` tells
//! what git tracks, and `filters` which of that needs a filter. [`UserSettings`] is the part of
//! the user's own settings that a sandbox's git needs, [`Identity`] the name that it commits under,
//! and [`Prompts`] what would hold a commit up. `outside` is about a repository beyond the workspace.

mod condition;
mod config;
mod filters;
mod harmless;
mod hazards;
mod identity;
mod index;
mod operations;
mod outside;
mod prompts;
mod repository;
mod rules;
mod staged;
mod user;

use std::path::{Path, PathBuf};

pub(crate) use self::config::Config;
pub use self::filters::FilteredPaths;
pub use self::harmless::is_harmless_change;
pub use self::hazards::{Hazard, hazards, rebase_commands, rebase_hazards};
pub use self::identity::{Identity, IdentityValue};
pub(crate) use self::index::TrackedKeys;
pub use self::index::{FileStat, IndexEntry, is_blob_id, read_index, with_stats};
pub use self::operations::{OPERATION_FOLDERS, is_harmless_state};
pub use self::outside::{
    denial_for_repository_above, denial_in_linked_repository, linked_repository,
};
pub use self::prompts::{Prompts, SIGNING_KEYS};
pub use self::repository::Repository;
pub use self::rules::may_be_shown;
pub use self::staged::Staged;
pub use self::user::{UserSettings, is_true};
use crate::files::entries;
use crate::names::{fold, is_dot_git};

/// What names a program to run, or says where else to look for one, in a git folder.
pub const CONTROL_FILES: [&str; 5] = ["commondir", "config", "config.worktree", "gitdir", "hooks"];

/// The folders in a git folder that can be large, or hold a `HEAD` of their own.
pub const OWN_FOLDERS: [&str; 5] = ["hooks", "lfs", "logs", "objects", "refs"];

/// The hooks that git runs on a user's machine.
pub(crate) const HOOK_NAMES: &str = "applypatch-msg commit-msg fsmonitor-watchman post-applypatch post-checkout \
    post-commit post-index-change post-merge post-rewrite pre-applypatch pre-auto-gc pre-commit pre-merge-commit \
    pre-push pre-rebase prepare-commit-msg reference-transaction sendemail-validate";

/// Whether a folded name in a git folder is a file of settings, or its lock.
pub fn is_config_name(name: &str) -> bool {
    matches!(
        name.strip_suffix(".lock").unwrap_or(name),
        "config" | "config.worktree"
    )
}

/// Which of the folded names below a `.git` makes the path a control, if one does.
pub(crate) fn control_position(names: &[&str]) -> Option<usize> {
    let is_nested = matches!(names.first(), Some(&("modules" | "worktrees")));
    for (position, name) in names.iter().enumerate() {
        let is_borrowing =
            name.ends_with("alternates") && names[..position].ends_with(&["objects", "info"]);
        // Elsewhere these names can be a branch's.
        let is_at_top = position == 0 || is_nested && position >= 2;
        let is_control =
            CONTROL_FILES.contains(name) || is_config_name(name) || *name == "rebase-merge";
        if is_borrowing || is_at_top && is_control {
            return Some(position);
        }
        if is_at_top && matches!(*name, "refs" | "logs") {
            return None;
        }
    }
    None
}

/// Whether git would take a folder for a repository, given which names it has.
pub fn has_repository_layout(has: impl Fn(&str) -> bool) -> bool {
    has("HEAD") && (has("commondir") || has("objects") && has("refs"))
}

/// Whether a folded name is one of those that make a folder a repository.
pub fn is_layout_name(name: &str) -> bool {
    matches!(name, "head" | "objects" | "refs" | "commondir")
}

/// Whether git would use this folder as a repository when it is run in it.
pub fn is_bare_repository(folder: &Path) -> bool {
    has_repository_layout(|name| folder.join(name).symlink_metadata().is_ok())
}

/// Whether a path is a `.git`, or lies in one.
pub fn is_within_dot_git(path: &Path) -> bool {
    path.iter().any(|name| is_dot_git(&fold(name)))
}

pub(crate) fn is_git_folder(folder: &Path) -> bool {
    is_dot_git(&fold(folder.file_name().unwrap_or_default())) || is_bare_repository(folder)
}

/// A git folder, and those of its worktrees and submodules, checked out or not.
pub fn folders_within(top: &Path) -> Vec<PathBuf> {
    let mut found = vec![top.to_owned()];
    let mut pending = vec![top.join("worktrees"), top.join("modules")];
    pending.retain(|folder| folder.is_dir() && !folder.is_symlink());
    while let Some(folder) = pending.pop() {
        let has = |name: &str| folder.join(name).symlink_metadata().is_ok();
        // One that is locked may be anything.
        let is_locked = folder.join(".").read_dir().is_err();
        let is_git_folder = is_locked || has("HEAD") || CONTROL_FILES.into_iter().any(has);
        // A submodule's name may hold slashes, so any folder but git's own may lead to one.
        for entry in entries(&folder) {
            let is_gits_own =
                is_git_folder && OWN_FOLDERS.iter().any(|name| entry.file_name() == *name);
            if !is_gits_own && entry.file_type().is_ok_and(|kind| kind.is_dir()) {
                pending.push(entry.path());
            }
        }
        if is_git_folder {
            found.push(folder);
        }
    }
    found
}
