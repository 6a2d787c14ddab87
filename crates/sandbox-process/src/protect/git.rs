//! Keeps a command from planting code that the user's own git would run.

use std::ffi::OsStr;
use std::fs;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use super::guard::Guard;
use crate::{Layout, Node, Reason};

/// What names a program to run, or says where else to look for one, in a git folder.
const CONTROL_FILES: [&str; 5] = ["commondir", "config", "config.worktree", "gitdir", "hooks"];

/// The folders behind a `.git`.
struct Repository {
    /// This checkout's own.
    own: PathBuf,
    /// The one that all of the repository's worktrees share.
    common: PathBuf,
}

impl Repository {
    fn behind(dot_git: &Path) -> Option<Self> {
        let own = if dot_git.is_dir() { dot_git.canonicalize().ok()? } else { pointer(dot_git, "gitdir: ")? };
        Some(Self { common: pointer(&own.join("commondir"), "").unwrap_or_else(|| own.clone()), own })
    }

    /// Whether the repository agrees that `workspace` is one of its worktrees or submodules. A command can write a
    /// `.git` file, and must not be shown another project for it.
    fn acknowledges(&self, workspace: &Path) -> bool {
        if self.own == self.common {
            let checkout = setting(&self.own, "worktree").and_then(|path| self.own.join(path).canonicalize().ok());
            checkout.as_deref() == Some(workspace)
        } else {
            self.own.parent() == Some(&self.common.join("worktrees"))
                && pointer(&self.own.join("gitdir"), "") == Some(workspace.join(".git"))
        }
    }
}

/// A command could have left a pipe in a file's place.
fn read_regular(path: &Path) -> Option<Vec<u8>> {
    path.is_file().then(|| fs::read(path).ok()).flatten()
}

/// The path that `file` holds after `prefix`.
fn pointer(file: &Path, prefix: &str) -> Option<PathBuf> {
    let content = read_regular(file)?;
    file.parent()?.join(OsStr::from_bytes(content.strip_prefix(prefix.as_bytes())?.trim_ascii())).canonicalize().ok()
}

fn setting(git_folder: &Path, name: &str) -> Option<String> {
    let config = read_regular(&git_folder.join("config"))?;
    String::from_utf8_lossy(&config).lines().rev().find_map(|line| {
        let (key, value) = line.split_once('=')?;
        key.trim().eq_ignore_ascii_case(name).then(|| value.trim().trim_matches('"').to_owned())
    })
}

/// Shows the repository of a workspace that is a linked worktree or a submodule.
pub(super) fn show_outside_repository(layout: &mut Layout, workspace: &Path, allows_write: bool) {
    if let Some(repository) = Repository::behind(&workspace.join(".git"))
        && !repository.common.starts_with(workspace)
        && repository.acknowledges(workspace)
    {
        let writable = allows_write && layout.guest_paths(workspace).iter().any(|guest| layout.is_writable(guest));
        layout.set(&repository.common, Node::Bind { source: repository.common.clone(), writable }, Reason::Git);
    }
}

pub(super) fn protect(guard: &mut Guard<'_>, dot_git: &Path, allows_write: bool) {
    if dot_git.is_file() || dot_git.is_symlink() {
        guard.freeze(dot_git);
    }
    let Some(repository) = Repository::behind(dot_git) else { return };
    if allows_write {
        freeze_control_files(guard, &repository.common);
    } else {
        guard.freeze(&repository.common);
    }
    let configured = setting(&repository.common, "hooksPath").map(|path| dot_git.with_file_name("").join(path));
    // Husky's hooks, in `.husky/_`, run the scripts one level up.
    let configured = configured.map(|folder| if folder.ends_with("_") { folder.with_file_name("") } else { folder });
    for folder in configured.into_iter().chain([repository.common.join("hooks")]) {
        freeze_hooks(guard, &folder, dot_git);
    }
}

/// Hooks often live among the project's files, behind a link or a setting.
fn freeze_hooks(guard: &mut Guard<'_>, folder: &Path, dot_git: &Path) {
    let hooks = fs::read_dir(folder).into_iter().flatten().flatten().map(|hook| hook.path());
    for place in [folder.components().collect()].into_iter().chain(hooks.filter(|hook| hook.is_symlink())) {
        let target = place.canonicalize().unwrap_or(place);
        if !dot_git.starts_with(&target) {
            guard.pin_folders_above(&target);
            guard.freeze(&target);
        }
    }
}

fn freeze_control_files(guard: &mut Guard<'_>, git_folder: &Path) {
    guard.pin_folders_above(&git_folder.join("HEAD"));
    for path in CONTROL_FILES.map(|name| git_folder.join(name)) {
        guard.freeze(&path);
    }
    // A submodule that is checked out gets here through its own `.git`.
    for worktree in fs::read_dir(git_folder.join("worktrees")).into_iter().flatten().flatten() {
        if worktree.file_type().is_ok_and(|kind| kind.is_dir()) {
            freeze_control_files(guard, &worktree.path());
        }
    }
}

/// Whether the index of the repository at `workspace` names `file`.
pub(super) fn tracks(workspace: &Path, file: &Path) -> bool {
    let search = || {
        let index = read_regular(&Repository::behind(&workspace.join(".git"))?.own.join("index"))?;
        let name = file.strip_prefix(workspace).ok()?.as_os_str().as_bytes();
        // In an entry, the low byte of a name's length comes just before it.
        memchr::memmem::find(&index, &[&[name.len() as u8], name, b"\0"].concat())
    };
    search().is_some()
}
