//! Reading the layers' changes, and finding those that were asked for.

use std::path::{Component, Path, PathBuf};

use sandbox_core::{Error, Remedy, Result};

use crate::apply::remove_left_over;
use crate::baseline::Baseline;
use crate::call::reconcile;
use crate::change::{self, Change};
use crate::layer::Layer;
use crate::side::Effort;
use crate::sides::Sides;
use crate::store::failure;

/// One layer, read.
pub(crate) struct Review {
    pub layer: Layer,
    pub sides: Sides,
    pub baseline: Baseline,
    /// All of them, sorted by path.
    pub changes: Vec<Change>,
    /// For each, whether it was asked for.
    pub is_chosen: Vec<bool>,
    /// The paths that were asked for, within the layer.
    pub named: Vec<PathBuf>,
}

/// With no path, every change is chosen. While a call runs, the layers are left as they are.
pub(crate) fn review(layers: Vec<Layer>, is_idle: bool, paths: &[&Path]) -> Result<Vec<Review>> {
    let (reviews, unknown) = read_all(layers, is_idle, paths)?;
    match unknown.first() {
        Some(path) => Err(Error::InvalidRequest(format!(
            "there is no change at {}; paths start at the workspace's top, as the diff shows them",
            path.display()
        ))),
        None => Ok(reviews),
    }
}

/// The same for an apply's later round, when some of the paths are done.
pub(crate) fn review_again(layers: Vec<Layer>, paths: &[&Path]) -> Result<Vec<Review>> {
    Ok(read_all(layers, true, paths)?.0)
}

/// Also gives the paths at which there is no change.
fn read_all<'a>(
    layers: Vec<Layer>,
    is_idle: bool,
    paths: &[&'a Path],
) -> Result<(Vec<Review>, Vec<&'a Path>)> {
    let mut unknown = paths.to_vec();
    let mut reviews = Vec::new();
    for layer in layers {
        if layer.is_detached() {
            check_unused(&layer)?;
            continue;
        }
        let prefix = if reviews.is_empty() {
            PathBuf::new()
        } else {
            layer.host().into()
        };
        let mut review = Review::read(layer, is_idle, &prefix)?;
        review.is_chosen = vec![paths.is_empty(); review.changes.len()];
        for path in paths {
            if review.choose(path, &prefix) {
                unknown.retain(|other| other != path);
            }
        }
        reviews.push(review);
    }
    Ok((reviews, unknown))
}

fn check_unused(layer: &Layer) -> Result<()> {
    if !layer.is_used().map_err(failure(layer.path()))? {
        return Ok(());
    }
    let reason = format!(
        "the changes are to {}, which is gone",
        layer.host().display()
    );
    Err(Error::refused(reason, Remedy::Attach))
}

impl Review {
    fn read(layer: Layer, is_idle: bool, prefix: &Path) -> Result<Self> {
        let sides = layer.sides().map_err(failure(layer.host()))?;
        remove_left_over(&layer, &sides).map_err(failure(layer.host()))?;
        let mut baseline = layer.whole_baseline(&sides, Effort::unhurried())?;
        if is_idle {
            reconcile(&sides, &mut baseline, Effort::unhurried()).map_err(failure(layer.host()))?;
            // On a full disk it is worked out again next time.
            layer.save_as_recorded(&mut baseline).ok();
        }
        let changes = change::list(&sides, &baseline, prefix).map_err(failure(layer.host()))?;
        Ok(Self {
            layer,
            sides,
            baseline,
            changes,
            is_chosen: Vec::new(),
            named: Vec::new(),
        })
    }

    /// Chooses the changes at and below `path`, and tells whether there are any.
    fn choose(&mut self, path: &Path, prefix: &Path) -> bool {
        let within = path.strip_prefix(self.layer.host());
        let Ok(within) = within.or_else(|_| path.strip_prefix(prefix)) else {
            return false;
        };
        let names = within.components();
        let within: PathBuf = names.filter(|name| *name != Component::CurDir).collect();
        let range = change::range(&self.changes, &within);
        if range.is_empty() {
            return false;
        }
        self.is_chosen[range].fill(true);
        self.named.push(within);
        true
    }

    pub fn is_wholly_chosen(&self) -> bool {
        !self.is_chosen.contains(&false)
    }

    pub fn chosen(&self) -> impl Iterator<Item = &Change> {
        let all = self.changes.iter().zip(&self.is_chosen);
        all.filter_map(|(change, &is_chosen)| is_chosen.then_some(change))
    }

    /// Tidies the layer once it no longer has some of its changes.
    pub fn finish(mut self) -> Result<()> {
        self.layer
            .hide_store()
            .map_err(failure(self.layer.path()))?;
        reconcile(&self.sides, &mut self.baseline, Effort::unhurried())
            .map_err(failure(self.layer.host()))?;
        self.layer.save_as_recorded(&mut self.baseline)
    }
}
