//! Reviewing, applying and discarding what commands did to overlays.

use std::fmt;
use std::io::Write;
use std::path::{Component, Path, PathBuf};

use sandbox_core::{Error, Policy, Result, Sandbox};
use sandbox_guard::{Anchors, Area, Guards, read_small};

use crate::baseline::Baseline;
use crate::layer::{Layer, Sides};
use crate::store::{Store, failure};
use crate::{Change, apply, change, patch};

/// What commands changed in a sandbox's [overlays](sandbox_core::Access::Overlay). Use it between calls.
///
/// Each method takes the paths to act on, as [`Change::path`] gives them or absolute. A folder stands for all that
/// it holds. With no path, those that only look take everything, and those that change something do nothing.
pub struct Changes {
    layers: Vec<Layer>,
}

/// How [`Changes::diff`] prints.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum DiffStyle {
    /// A patch that `git apply` accepts, binary files included.
    #[default]
    Patch,
    /// The same for reading: binary files are only named.
    Text,
    /// That for a terminal: coloured, with control characters made visible.
    Colored,
    /// One line for each file, as `git diff --stat` gives.
    Stat,
}

/// What [`Changes::apply`] did.
#[derive(Debug, Default)]
#[non_exhaustive]
pub struct Applied {
    /// The changes that the host now has.
    pub written: Vec<Change>,
    /// The changes that it was not given. They stay in the overlay.
    pub refused: Vec<Refusal>,
}

/// A change that was not applied.
#[derive(Debug)]
#[non_exhaustive]
pub struct Refusal {
    /// The change.
    pub change: Change,
    /// Why, for a person.
    pub reason: String,
}

impl fmt::Display for Refusal {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(
            f,
            "{}: {}",
            patch::quote("", self.change.path()),
            self.reason
        )
    }
}

/// One layer, read.
pub(crate) struct Review<'a> {
    pub layer: &'a Layer,
    pub sides: Sides,
    pub baseline: Baseline,
    /// The changes that were asked for.
    pub chosen: Vec<Change>,
    /// The paths that were asked for, within the layer.
    pub named: Vec<PathBuf>,
    /// Whether it has no other change.
    pub is_whole: bool,
}

impl Changes {
    /// The changes of a sandbox whose policy has an overlay.
    pub fn of(sandbox: &dyn Sandbox) -> Result<Self> {
        Self::open(
            sandbox
                .changes_dir()
                .ok_or_else(|| Error::InvalidRequest("this sandbox has no overlay".into()))?,
        )
    }

    /// The changes in the folder that a backend's builder was given with `keep_changes_in`.
    pub fn open(folder: impl AsRef<Path>) -> Result<Self> {
        Store::layers_in(folder.as_ref()).map(|layers| Self { layers })
    }

    /// The changes, sorted by path.
    pub fn list(&self, paths: &[&Path]) -> Result<Vec<Change>> {
        Ok(self
            .review(paths)?
            .into_iter()
            .flat_map(|review| review.chosen)
            .collect())
    }

    /// Prints the changes against the host's files. A patch cannot hold folders, permissions other than the execute
    /// bit, or what lies in `.git`: [`list`](Self::list) and [`DiffStyle::Stat`] have those too.
    pub fn diff(&self, paths: &[&Path], style: DiffStyle, out: &mut dyn Write) -> Result<()> {
        patch::write(&self.review(paths)?, style, out)
            .map_err(|error| Error::io("cannot show the changes", error))
    }

    /// The same as [`diff`](Self::diff), for someone who must not see the host's secrets: a change at a path that
    /// `policy` masks is left out, since its diff would show the host's content.
    pub fn diff_within(
        &self,
        policy: &Policy,
        paths: &[&Path],
        style: DiffStyle,
        out: &mut dyn Write,
    ) -> Result<()> {
        let guards = Guards::new(policy, None)?;
        let mut reviews = self.review(paths)?;
        for review in &mut reviews {
            let area = guards.area(review.layer.host());
            let mut anchors = Anchors::default();
            review
                .chosen
                .retain(|change| !is_masked(&area, &mut anchors, change));
        }
        patch::write(&reviews, style, out)
            .map_err(|error| Error::io("cannot show the changes", error))
    }

    /// Writes the changes at `paths` to the host, each file all at once. It can be run again after it was killed.
    ///
    /// It refuses a path that the host has changed too, and anything that is not a file, a folder or a link. What the
    /// host would run, such as a git hook or a CI workflow, is held back unless `paths` has that very file or its
    /// protected folder. It follows no link, and sets no set-id bit.
    pub fn apply(&self, paths: &[&Path]) -> Result<Applied> {
        if paths.is_empty() {
            Ok(Applied::default())
        } else {
            self.write(paths)
        }
    }

    /// Does [`apply`](Self::apply) for every change.
    pub fn apply_all(&self) -> Result<Applied> {
        self.write(&[])
    }

    fn write(&self, paths: &[&Path]) -> Result<Applied> {
        let mut applied = Applied::default();
        self.review(paths)?
            .into_iter()
            .try_for_each(|review| apply::apply(review, &mut applied))?;
        Ok(applied)
    }

    /// Drops every change.
    pub fn discard_all(&self) -> Result<()> {
        self.layers.iter().try_for_each(Layer::clear)
    }

    /// Drops the changes at `paths`, so that commands see the host's files there again.
    pub fn discard(&self, paths: &[&Path]) -> Result<()> {
        if paths.is_empty() {
            return Ok(());
        }
        for Review {
            layer,
            sides,
            mut baseline,
            named,
            is_whole,
            ..
        } in self.review(paths)?
        {
            if is_whole {
                layer.clear()?;
                continue;
            }
            for path in &named {
                sides.uncover(path).map_err(failure(path))?;
                baseline.forget(path);
                baseline.reopen_above(path);
            }
            layer.save(&baseline)?;
        }
        Ok(())
    }

    fn review(&self, paths: &[&Path]) -> Result<Vec<Review<'_>>> {
        let mut is_found = vec![false; paths.len()];
        let mut reviews = Vec::new();
        for (index, layer) in self.layers.iter().enumerate() {
            layer.end_call()?;
            let (sides, baseline) = (
                layer.sides().map_err(failure(layer.host()))?,
                layer.baseline()?,
            );
            let prefix = if index == 0 {
                Path::new("")
            } else {
                layer.host()
            };
            let mut chosen =
                change::list(&sides, &baseline, prefix).map_err(failure(layer.host()))?;
            let (count, mut named) = (chosen.len(), Vec::new());
            for (path, is_found) in paths.iter().zip(&mut is_found) {
                let path = path
                    .strip_prefix(layer.host())
                    .or_else(|_| path.strip_prefix(prefix))
                    .ok();
                let path = path.map(|path| {
                    path.components()
                        .filter(|name| *name != Component::CurDir)
                        .collect::<PathBuf>()
                });
                if let Some(path) =
                    path.filter(|path| chosen.iter().any(|change| change.path.starts_with(path)))
                {
                    *is_found = true;
                    named.push(path);
                }
            }
            chosen.retain(|change| {
                // A new file needs the new folders above it.
                let is_needed = |path: &PathBuf| {
                    path.starts_with(&change.path) && change.old.is_none_or(|old| !old.is_folder())
                };
                paths.is_empty()
                    || named
                        .iter()
                        .any(|path| change.path.starts_with(path) || is_needed(path))
            });
            reviews.push(Review {
                layer,
                sides,
                baseline,
                is_whole: chosen.len() == count,
                chosen,
                named,
            });
        }
        match paths.iter().zip(is_found).find(|(_, is_found)| !is_found) {
            Some((path, _)) => Err(Error::InvalidRequest(format!(
                "there is no change at {}; paths start at the workspace's top, as the diff shows them",
                path.display()
            ))),
            None => Ok(reviews),
        }
    }
}

fn is_masked(area: &Area, anchors: &mut Anchors, change: &Change) -> bool {
    if change.old.is_none() {
        return false;
    }
    let path = area.root().join(&change.path);
    if anchors
        .add_folder(area, path.parent().unwrap_or(&path))
        .is_err()
    {
        return true;
    }
    let secrecy = area.secrecy_of(&path, anchors);
    secrecy.is_some_and(|secrecy| secrecy.mask(&path, anchors, || read_small(&path)).is_some())
}
