//! The linked worktrees that an overlay adds, moves or removes, as `git worktree` does.

use std::path::{Path, PathBuf};

use bstr::ByteSlice;
use sandbox_guard::{git, read_small};

use crate::ties::main_of;
use crate::{Change, Layer, change};

/// Paths are those within the layer.
pub(crate) struct Worktrees<'a> {
    pub layer: &'a Layer,
    pub changes: &'a [Change],
}

impl Worktrees<'_> {
    fn change_at(&self, path: &Path) -> Option<&Change> {
        change::position(self.changes, path).map(|index| &self.changes[index])
    }

    fn is_made(&self, folder: &Path) -> bool {
        self.change_at(folder)
            .is_some_and(|change| change.old.is_none() && change.makes_folder())
    }

    fn is_removed(&self, folder: &Path) -> bool {
        self.change_at(folder)
            .is_some_and(|change| change.new.is_none() && change.removes_folder())
    }

    /// The path in the layer that `file` names after `prefix`, if it does so in the plainest way.
    fn target(&self, file: &Path, prefix: &str) -> Option<PathBuf> {
        let text = read_small(file).filter(|_| !file.is_symlink())?;
        let text = text.strip_prefix(prefix.as_bytes())?.strip_suffix(b"\n")?;
        let is_plain =
            text.find_byteset(b"\0\r\n").is_none() && text.split_str("/").all(|name| name != b"..");
        let within = text.to_path().ok()?.strip_prefix(self.layer.host()).ok()?;
        is_plain.then(|| within.to_owned())
    }

    /// The repository that a `.git` file leads to. Its name guards it, whatever takes its place.
    fn repository_behind(&self, dot_git: &Path) -> Option<PathBuf> {
        let own = self.target(dot_git, "gitdir: ")?;
        let main = main_of(&own).filter(|main| main.ends_with(".git"))?;
        Some(main.to_owned())
    }

    /// The repository, if `change` is the `.git` file of a new folder that is one of its worktrees.
    pub fn repository_of_new(&self, change: &Change) -> Option<PathBuf> {
        if !self.is_made(change.path.parent()?) {
            return None;
        }
        self.repository_behind(&self.layer.upper().join(&change.path))
    }

    /// Whether `change` removes a worktree's `.git` file, along with its folder.
    pub fn is_removed_pointer(&self, change: &Change) -> bool {
        let on_host = self.layer.host().join(&change.path);
        change.path.parent().is_some_and(|top| self.is_removed(top))
            && self.repository_behind(&on_host).is_some()
    }

    /// Whether `change` makes or removes a worktree's own folder in a `.git`, with nothing in it that
    /// git would run, and with no checkout left behind on the host.
    pub fn is_harmless_folder(&self, change: &Change) -> bool {
        let folder = &change.path;
        if !main_of(folder).is_some_and(|main| main.ends_with(".git")) {
            return false;
        }
        if self.is_made(folder) {
            let upper = self.layer.upper().join(folder);
            let is_alone = git::folders_within(&upper).len() == 1;
            return upper.join("commondir").is_file()
                && is_alone
                && git::hazards(&upper).is_empty();
        }
        self.is_removed(folder) && self.leaves_no_checkout(folder)
    }

    /// Whether `change` rewrites the `gitdir` of a worktree that is no longer where that said.
    pub fn is_moved_pointer(&self, change: &Change) -> bool {
        let is_worktree = |folder: &Path| main_of(folder).is_some();
        change.path.ends_with("gitdir")
            && change.new.is_some()
            && (change.path.parent())
                .is_some_and(|folder| is_worktree(folder) && self.leaves_no_checkout(folder))
    }

    /// Whether the host is left without the checkout that it notes in a worktree's own `folder`.
    fn leaves_no_checkout(&self, folder: &Path) -> bool {
        let pointer = self.layer.host().join(folder).join("gitdir");
        // As for one that a sandbox has made in its memory.
        let is_missing = |text: Vec<u8>| {
            let dot_git = text.trim_ascii_end().to_path_lossy();
            let is_marked =
                read_small(&pointer.with_file_name("in-memory")).as_ref() == Some(&text);
            is_marked && matches!(dot_git.try_exists(), Ok(false))
        };
        let is_gone = |dot_git: PathBuf| {
            self.change_at(&dot_git)
                .is_some_and(|dot_git| dot_git.new.is_none())
                || !self.layer.host().join(dot_git).exists()
        };
        self.target(&pointer, "").is_some_and(is_gone)
            || read_small(&pointer).is_some_and(is_missing)
    }
}
