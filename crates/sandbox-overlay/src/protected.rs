//! What `apply` holds back until it is named, because the host would run or obey it, or it replaces a secret.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use sandbox_core::{Guard, Policy, Result};
use sandbox_guard::names::fold;
use sandbox_guard::{Anchors, Area, Guards, Protection, Secrecy, git, read_small};

use crate::git::{Place, is_dot_git, is_operation, locate_in, role_within};
use crate::side::{Kind, Shape};
use crate::worktrees::Worktrees;
use crate::{Change, Layer};

pub(crate) struct Protected {
    area: Area,
    anchors: Anchors,
    upper: PathBuf,
    /// Each `.git` that was deleted or made anew, by host path, and whether that may be applied. A
    /// part of such a change would leave a broken repository.
    replaced: BTreeMap<PathBuf, bool>,
    /// The folders of worktrees in a `.git`, by host path, that may be made or removed as a whole.
    worktrees: BTreeSet<PathBuf>,
    /// The `gitdir` files, by host path, of the worktrees that have moved.
    moved_pointers: BTreeSet<PathBuf>,
}

impl Protected {
    /// `named` are the paths within the layer that the user asked for.
    pub fn new(layer: &Layer, changes: &[Change], named: &[PathBuf]) -> Result<Self> {
        let mut policy = Policy::new();
        policy.paths = layer.guarded_paths()?;
        for path in named {
            // Whoever names `.git` wants its commits, and may not know of a hook.
            let is_git_folder =
                path.file_name().is_some_and(is_dot_git) && layer.upper().join(path).is_dir();
            if !is_git_folder {
                policy.paths.allow_write.push(layer.host().join(path));
            }
        }
        let mut protected = Self {
            area: Guards::new(&policy, None)?.area(layer.host()),
            anchors: Anchors::default(),
            upper: layer.upper(),
            replaced: BTreeMap::new(),
            worktrees: BTreeSet::new(),
            moved_pointers: BTreeSet::new(),
        };
        let worktrees = Worktrees { layer, changes };
        for change in changes {
            if worktrees.is_harmless_folder(change) {
                protected.worktrees.insert(layer.host().join(&change.path));
            }
            if worktrees.is_moved_pointer(change) {
                let pointer = layer.host().join(&change.path);
                protected.moved_pointers.insert(pointer);
            }
            let stays_a_folder = change.old.is_some_and(Shape::is_folder)
                && change.new.is_some_and(Shape::is_folder);
            if change.path.file_name().is_some_and(is_dot_git) && !stays_a_folder {
                let is_harmless = protected.is_harmless_repository(change)
                    || worktrees.is_removed_pointer(change)
                    || protected.admit_worktree(&worktrees, change);
                protected
                    .replaced
                    .insert(layer.host().join(&change.path), is_harmless);
            }
        }
        Ok(protected)
    }

    /// Whether `change` is the `.git` file of a new worktree. If so, what the repository's settings
    /// would run in there is protected.
    fn admit_worktree(&mut self, worktrees: &Worktrees<'_>, change: &Change) -> bool {
        let Some(main) = worktrees.repository_of_new(change) else {
            return false;
        };
        let mut checkout = self.area.root().join(&change.path);
        checkout.pop();
        self.anchors
            .add_checkout(&self.area.root().join(main), &checkout);
        !self.area.is_among_dependencies(&checkout)
    }

    /// As `git init` and `git clone` make one.
    fn is_harmless_repository(&self, change: &Change) -> bool {
        let is_new_folder = change.old.is_none() && change.new.is_some_and(Shape::is_folder);
        let folders = git::folders_within(&self.upper.join(&change.path));
        is_new_folder && folders.iter().all(|folder| git::hazards(folder).is_empty())
    }

    /// Why `change` is held back, if it is.
    pub fn guard(&mut self, change: &Change) -> Option<Guard> {
        let path = self.area.root().join(&change.path);
        let folder = path.parent()?;
        if self
            .anchors
            .add_folder_for_writing(&self.area, folder)
            .is_err()
        {
            // Nothing can be written there either, and that gives the better message.
            return None;
        }
        let secrecy = self.area.secrecy_of(&path, &self.anchors);
        if let Some(Secrecy::Hidden(guard)) = secrecy {
            return Some(guard);
        }
        // A job has no mask on a secret that is newer than itself.
        if change.old.is_some_and(|old| old.kind == Kind::File)
            && let Some(secrecy) = secrecy
            && let Some(mask) = secrecy.mask(&path, &mut self.anchors, || read_small(&path))
        {
            return Some(mask.guard);
        }
        if let Ok(target) = self.upper.join(&change.path).read_link()
            && self.area.exposes_dependencies(&path, &target)
        {
            return Some(Guard::DependencyLink);
        }
        let is_link = |shape: Option<Shape>| shape.is_some_and(|shape| shape.kind == Kind::Link);
        let is_link = is_link(change.old) || is_link(change.new);
        let Some(protection) = self.area.protection(&path, is_link, &self.anchors) else {
            return self
                .makes_hazardous_repository(change)
                .then_some(Guard::GitControl);
        };
        let is_harmless = match protection.guard {
            Guard::GitControl | Guard::GitHistory => {
                self.is_harmless_in_git(change, &protection, is_link)
            }
            // A folder that was there is judged by what it holds.
            Guard::HostRun if change.old.is_some_and(Shape::is_folder) => {
                change.new.is_none_or(Shape::is_folder)
            }
            Guard::HostRun => self.holds_only_ordinary_files(change),
            _ => false,
        };
        (!is_harmless).then_some(protection.guard)
    }

    /// As a new `.vscode` does that has only its list of extensions.
    fn holds_only_ordinary_files(&self, change: &Change) -> bool {
        if !change.new.is_some_and(Shape::is_folder) || change.old.is_some() {
            return false;
        }
        let Ok(entries) = self.upper.join(&change.path).read_dir() else {
            return false;
        };
        let folder = self.area.root().join(&change.path);
        let mut paths = entries
            .flatten()
            .map(|entry| folder.join(entry.file_name()));
        // Any one that is applied needs its folder.
        paths.any(|path| {
            self.area.protection(&path, false, &self.anchors).is_none()
                || self.leads_to_named(&path)
        })
    }

    fn leads_to_named(&self, folder: &Path) -> bool {
        self.area
            .guards()
            .named_for_writing()
            .any(|named| named.starts_with(folder))
    }

    fn is_harmless_in_git(&self, change: &Change, protection: &Protection, is_link: bool) -> bool {
        let path = self.area.root().join(&change.path);
        if change.new.is_none() && self.area.is_among_dependencies(&path) {
            return true;
        }
        if let Some(is_harmless) = self.replaced.get(&protection.start) {
            return *is_harmless && !is_link;
        }
        let is_new_folder = change.old.is_none() && change.new.is_some_and(Shape::is_folder);
        if is_new_folder && self.leads_to_named(&path) {
            return true;
        }
        if is_link || !path.starts_with(&protection.start) {
            return false;
        }
        let place = locate_in(&protection.start, &path);
        if place.within == "worktrees" {
            return change.is_folder();
        }
        let is_nested = place.folder != protection.start;
        let is_whole_worktree = self.worktrees.contains(place.folder);
        if is_whole_worktree && (change.new.is_none() || place.folder == path) {
            return true;
        }
        let is_pointer = place.within == "gitdir" || place.within == "commondir";
        if is_whole_worktree && is_pointer || self.moved_pointers.contains(&path) {
            return true;
        }
        let is_known = is_whole_worktree || place.folder.join("HEAD").is_file();
        if is_nested && !(is_known && is_plain_in_nested_folder(&place)) {
            return false;
        }
        if is_operation(place.within) || place.within == "BISECT_NAMES" {
            return change.new.is_none() || self.is_harmless_operation(&place);
        }
        match protection.guard {
            Guard::GitHistory => role_within(place.within).is_some(),
            _ => place.within == "config" && self.is_harmless_config(change, place.folder),
        }
    }

    /// Whether it is part of an operation in progress that runs no program but those of the host's own.
    fn is_harmless_operation(&self, place: &Place<'_>) -> bool {
        let Ok(folder) = place.folder.strip_prefix(self.area.root()) else {
            return false;
        };
        let upper = self.upper.join(folder);
        if place.within.starts_with("rebase-merge") {
            let known = git::rebase_commands(place.folder);
            return git::rebase_hazards(&upper, &known).is_empty();
        }
        let is_harmless = |within: &Path| {
            // A mail may be large, and only short files name programs.
            let is_mail = within.file_name().is_some_and(|name| {
                name == "patch" || name.as_encoded_bytes().iter().all(u8::is_ascii_digit)
            });
            let old = read_small(&place.folder.join(within)).unwrap_or_default();
            let file = upper.join(within);
            let is_whole = |new: &[u8]| {
                file.metadata()
                    .is_ok_and(|file| file.len() == new.len() as u64)
            };
            is_mail
                || read_small(&file)
                    .is_some_and(|new| is_whole(&new) && git::is_harmless_state(within, &old, &new))
        };
        if upper.join(place.within).is_dir() {
            return place.within.iter().count() == 1;
        }
        is_harmless(place.within)
    }

    fn is_harmless_config(&self, change: &Change, git_folder: &Path) -> bool {
        let old = read_small(&self.area.root().join(&change.path));
        let new = read_small(&self.upper.join(&change.path));
        let is_whole = |text: &[u8]| change.new.is_some_and(|new| new.size == text.len() as u64);
        match (old, new) {
            (Some(old), Some(new)) => {
                is_whole(&new) && git::is_harmless_change(git_folder, Some(&old), &new)
            }
            _ => false,
        }
    }

    /// Git takes any folder with the right names for a repository, and obeys its config.
    fn makes_hazardous_repository(&self, change: &Change) -> bool {
        let (Some(folder), Some(name)) = (change.path.parent(), change.path.file_name()) else {
            return false;
        };
        if change.old.is_some() || !git::is_layout_name(&fold(name)) {
            return false;
        }
        let sides = [self.area.root().join(folder), self.upper.join(folder)];
        let has = |name: &str| {
            sides
                .iter()
                .any(|side| side.join(name).symlink_metadata().is_ok())
        };
        let is_named = self.leads_to_named(&sides[0].join(name));
        !is_named
            && git::has_repository_layout(has)
            && sides.iter().any(|side| !git::hazards(side).is_empty())
    }
}

/// A submodule's folder may lie at any depth. So no control of a deeper one
/// may pass for its history.
fn is_plain_in_nested_folder(place: &Place<'_>) -> bool {
    let is_control = |name| {
        let name = fold(name);
        git::CONTROL_FILES.contains(&&*name) || git::is_config_name(&name)
    };
    !place.within.iter().any(is_control)
}
