//! One difference between an overlay and the host.

use std::io;
use std::path::{Path, PathBuf};

use crate::baseline::{Baseline, Spot, Version, walk};
use crate::layer::Sides;
use crate::side::Shape;

/// A path that commands changed.
#[derive(Clone, Debug)]
pub struct Change {
    /// As the user sees it.
    pub(crate) label: PathBuf,
    /// Within its layer.
    pub(crate) path: PathBuf,
    pub(crate) old: Option<Shape>,
    pub(crate) new: Option<Shape>,
    pub(crate) is_conflict: bool,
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
}

/// A layer's changes, in order, with `prefix` before each label.
pub(crate) fn list(sides: &Sides, baseline: &Baseline, prefix: &Path) -> io::Result<Vec<Change>> {
    let mut changes = Vec::new();
    walk(
        sides,
        |Spot {
             path,
             upper: new,
             host,
             ..
         }| {
            let (old, base) = (host.as_ref().map(Shape::of), baseline.version(&path));
            let compare = || {
                let is_on_host = old == new
                    && Version::read(&sides.upper, &path, new)?.is_at(&sides.host, &path, old)?;
                if is_on_host || base.is_at(&sides.upper, &path, new)? {
                    return Ok(None);
                }
                // An apply that was killed between removing a file and making a folder, or the reverse, leaves nothing.
                let was_cleared = matches!((base, old, new), (Version::Present(base, _), None, Some(new)) if base.is_folder() != new.is_folder());
                Ok(Some(!was_cleared && !base.is_at(&sides.host, &path, old)?))
            };
            let verdict = compare().map_err(|error: io::Error| {
                io::Error::new(error.kind(), format!("{}: {error}", path.display()))
            })?;
            changes.extend(verdict.map(|is_conflict| Change {
                label: prefix.join(&path),
                path,
                old,
                new,
                is_conflict,
            }));
            Ok(true)
        },
    )?;
    changes.sort_unstable_by(|left, right| left.path.cmp(&right.path));
    Ok(changes)
}
