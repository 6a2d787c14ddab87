//! One difference between an overlay and the host.

use std::io;
use std::ops::{ControlFlow, Range};
use std::path::{Path, PathBuf};

use crate::baseline::{Baseline, Entry, Version};
use crate::git::{self, Role};
use crate::side::{Effort, Kind, Shape};
use crate::sides::{Sides, Spot, naming};
use crate::stamp::Written;

/// A path that commands changed.
#[derive(Clone, Debug)]
pub struct Change {
    /// As the user sees it.
    pub(crate) label: PathBuf,
    /// Within its layer.
    pub(crate) path: PathBuf,
    pub(crate) old: Option<Shape>,
    pub(crate) new: Option<Shape>,
    /// The host's file that `old` describes.
    pub(crate) written: Option<Written>,
    pub(crate) is_conflict: bool,
    /// If git ignores it, how many names the highest ignored part of `path` has.
    pub(crate) ignored_depth: Option<usize>,
}

/// What happened to a path. A rename is a deletion and an addition.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum ChangeKind {
    /// The host has nothing there.
    Added,
    /// Its content, mode or kind differs from the host's.
    Modified,
    /// Only the host has it.
    Deleted,
}

impl Change {
    /// The path: relative in the first folder that was overlaid, which is usually the workspace, and else absolute.
    #[expect(
        clippy::misnamed_getters,
        reason = "the field `path` is within its layer"
    )]
    pub fn path(&self) -> &Path {
        &self.label
    }

    /// What happened to it.
    pub fn kind(&self) -> ChangeKind {
        match (self.old, self.new) {
            (None, _) => ChangeKind::Added,
            (_, None) => ChangeKind::Deleted,
            _ => ChangeKind::Modified,
        }
    }

    /// Whether it is, or was until its deletion, a folder.
    pub fn is_folder(&self) -> bool {
        self.new.or(self.old).is_some_and(Shape::is_folder)
    }

    /// Whether the host changed it too. It will then not be applied.
    pub fn is_conflict(&self) -> bool {
        self.is_conflict
    }

    /// Whether git ignores it, and no other change needs it. It is then left out unless it is named.
    pub fn is_ignored(&self) -> bool {
        self.ignored_depth.is_some()
    }

    /// Whether it is a part of a repository's history. A hook or a setting is not.
    pub fn is_history(&self) -> bool {
        let Some(place) = git::locate(&self.path) else {
            return false;
        };
        let within = place.within;
        let is_sample =
            within.starts_with("hooks") && within.extension() == Some("sample".as_ref());
        let is_from_template = is_sample || within == "description";
        let is_folder = self.is_folder() && self.kind() != ChangeKind::Modified;
        git::role_within(within).is_some()
            || git::is_operation(within)
            || is_from_template
            || is_folder
    }

    pub(crate) fn removes_folder(&self) -> bool {
        self.old.is_some_and(Shape::is_folder) && !self.new.is_some_and(Shape::is_folder)
    }

    pub(crate) fn makes_folder(&self) -> bool {
        self.new.is_some_and(Shape::is_folder) && !self.old.is_some_and(Shape::is_folder)
    }
}

/// A layer's changes, in order, with `prefix` before each label.
pub(crate) fn list(sides: &Sides, baseline: &Baseline, prefix: &Path) -> io::Result<Vec<Change>> {
    let mut changes = Vec::new();
    walk(sides, |spot| {
        let verdict = judge(sides, baseline.entry(&spot.path), &spot, Effort::FULL);
        let verdict = verdict.map_err(naming(&spot.path))?;
        if verdict != Verdict::Unchanged {
            changes.push(Change {
                label: prefix.join(&spot.path),
                old: spot.host_shape(),
                new: spot.upper,
                written: spot.host.as_ref().map(Written::of),
                is_conflict: verdict == Verdict::Conflict,
                ignored_depth: None,
                path: spot.path,
            });
        }
        Ok(ControlFlow::Continue(()))
    })?;
    changes.sort_unstable_by(|left, right| left.path.cmp(&right.path));
    Ok(changes)
}

/// Whether a layer has a change. It fails if that cannot be told quickly.
pub(crate) fn has_any(sides: &Sides, baseline: &Baseline) -> io::Result<bool> {
    let effort = Effort::brief();
    let mut has_any = false;
    walk(sides, |spot| {
        has_any = judge(sides, baseline.entry(&spot.path), &spot, effort)? != Verdict::Unchanged;
        Ok(if has_any {
            ControlFlow::Break(())
        } else {
            ControlFlow::Continue(())
        })
    })?;
    Ok(has_any)
}

fn walk(
    sides: &Sides,
    mut visit: impl FnMut(Spot) -> io::Result<ControlFlow<()>>,
) -> io::Result<()> {
    let mut pending = vec![(PathBuf::new(), false)];
    while let Some((path, hides_host)) = pending.pop() {
        let folder = sides.folder(path, hides_host)?;
        for name in folder.names()?.into_keys() {
            let mut spot = folder.spot(&name)?;
            // A pipe or a socket is only of use to running commands, so it is never a change. If
            // it took the place of a file, that file's deletion is one.
            let is_special = |shape: Shape| shape.kind == Kind::Special;
            if spot.upper.is_some_and(is_special) {
                if spot.host_shape().is_none_or(is_special) {
                    continue;
                }
                spot.upper = None;
            }
            if spot.is_upper_folder() || spot.is_host_folder() {
                pending.push((spot.path.clone(), spot.hides_all));
            }
            if visit(spot)?.is_break() {
                return Ok(());
            }
        }
    }
    Ok(())
}

#[derive(PartialEq)]
enum Verdict {
    Unchanged,
    Changed,
    Conflict,
}

fn judge(sides: &Sides, base: Entry, spot: &Spot, effort: Effort) -> io::Result<Verdict> {
    let old = spot.host_shape();
    let new = spot.upper;
    let is_on_both = match new {
        Some(shape) if old == new => sides.are_equal(&spot.path, shape, effort)?,
        _ => old == new,
    };
    if is_on_both {
        return Ok(Verdict::Unchanged);
    }
    // The masks' rules are mounted on it while commands run.
    let is_empty = new.is_some_and(|new| new.kind == Kind::File && new.size == 0);
    let is_attributes =
        git::locate(&spot.path).is_some_and(|place| place.within == "info/attributes");
    if old.is_none() && is_empty && is_attributes {
        return Ok(Verdict::Unchanged);
    }
    let role = git::role(&spot.path);
    if new.is_some_and(Shape::has_content) {
        match (role, old) {
            (Some(Role::Lock), _) => return Ok(Verdict::Unchanged),
            (Some(Role::Object | Role::Pack), Some(old)) if old.has_content() => {
                return Ok(Verdict::Unchanged);
            }
            (Some(Role::Object), None) => return Ok(Verdict::Changed),
            _ => {}
        }
    }
    if new.is_some_and(Shape::is_folder) && old.is_none() {
        // Git removes its folders when they are empty, and makes them when they are needed.
        let is_gits = matches!(role, Some(Role::Object | Role::Reference | Role::State));
        // An apply that was killed between removing a file and making a folder leaves nothing.
        let was_file = base.version.shape().is_some_and(|shape| !shape.is_folder());
        let is_new = base.version == Version::Absent || is_gits || was_file;
        return Ok(if is_new {
            Verdict::Changed
        } else {
            Verdict::Conflict
        });
    }
    // These stay in the commands' way: a folder where the host now has a file, and a deleted folder
    // that the host has added to.
    let can_follow_host = spot.is_own && (!spot.is_upper_folder() || spot.is_host_folder());
    if can_follow_host && base.is_in_upper(sides, spot, effort)? {
        return Ok(Verdict::Unchanged);
    }
    let was_cleared = old.is_none() && base.version.shape().is_some_and(Shape::is_folder);
    if was_cleared || base.is_on_host(sides, spot, effort)? {
        return Ok(Verdict::Changed);
    }
    Ok(Verdict::Conflict)
}

/// Where `path` is among a layer's changes.
pub(crate) fn position(changes: &[Change], path: &Path) -> Option<usize> {
    changes
        .binary_search_by(|change| (*change.path).cmp(path))
        .ok()
}

/// Where `path` and all below it are among a layer's changes.
pub(crate) fn range(changes: &[Change], path: &Path) -> Range<usize> {
    let start = changes.partition_point(|change| *change.path < *path);
    start..start + changes[start..].partition_point(|change| change.path.starts_with(path))
}
