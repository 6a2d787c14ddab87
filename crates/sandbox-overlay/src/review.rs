//! Reading the layers' changes, and finding those that were asked for.

use std::io::ErrorKind;
use std::path::{Component, Path, PathBuf};

use sandbox_core::{Error, Remedy, Result};

use crate::apply::remove_left_over;
use crate::baseline::Baseline;
use crate::change::{self, Change};
use crate::jobs;
use crate::layer::Layer;
use crate::repository::{mark_ignored, show_crossings};
use crate::side::Effort;
use crate::sides::Sides;
use crate::store::failure;

/// How often a layer is read while commands keep removing what was just listed.
const TRIES: usize = 10;

/// Which changes were asked for.
#[derive(Clone, Copy)]
pub(crate) struct Selection<'a> {
    /// With none, it is all of them.
    pub paths: &'a [&'a Path],
    /// Whether those that git ignores count without being named.
    pub has_ignored: bool,
}

/// One layer, read.
pub(crate) struct Review {
    pub layer: Layer,
    pub sides: Sides,
    pub baseline: Baseline,
    /// Whether no call or job runs, so that the upper folder may be changed.
    pub is_idle: bool,
    /// All of them, sorted by path.
    pub changes: Vec<Change>,
    /// For each, whether it was asked for.
    pub is_chosen: Vec<bool>,
    /// For each, whether it would be, if git did not ignore it.
    is_covered: Vec<bool>,
    /// The paths that were asked for, within the layer.
    pub named: Vec<PathBuf>,
}

/// While a call or a job runs, the layers are left as they are.
pub(crate) fn review(
    layers: Vec<Layer>,
    is_idle: bool,
    selection: Selection<'_>,
) -> Result<Vec<Review>> {
    let (reviews, unknown) = read_all(layers, is_idle, selection)?;
    match unknown.first() {
        Some(path) => Err(Error::InvalidRequest(format!(
            "there is no change at {}; paths start at the workspace's top, as the diff shows them",
            path.display()
        ))),
        None => Ok(reviews),
    }
}

/// The same for an apply's later round, when some of the paths are done.
pub(crate) fn review_again(
    layers: Vec<Layer>,
    is_idle: bool,
    selection: Selection<'_>,
) -> Result<Vec<Review>> {
    Ok(read_all(layers, is_idle, selection)?.0)
}

/// Also gives the paths at which there is no change.
fn read_all<'a>(
    layers: Vec<Layer>,
    is_idle: bool,
    selection: Selection<'a>,
) -> Result<(Vec<Review>, Vec<&'a Path>)> {
    let Selection { paths, has_ignored } = selection;
    let mut is_known = vec![false; paths.len()];
    let mut reviews = Vec::new();
    for layer in layers {
        if layer.is_detached() {
            check_unused(&layer)?;
            continue;
        }
        let prefix = prefix_of(&layer, reviews.len());
        reviews.push(Review::read(layer, is_idle, &prefix)?);
    }
    show_crossings(&mut reviews);
    for (position, review) in reviews.iter_mut().enumerate() {
        let prefix = prefix_of(&review.layer, position);
        if paths.is_empty() {
            review.choose_within(Path::new(""), has_ignored);
        }
        for (path, is_known) in paths.iter().zip(&mut is_known) {
            *is_known |= review.choose(path, &prefix, has_ignored);
        }
    }
    let unknown = paths.iter().zip(is_known).filter(|(_, is_known)| !is_known);
    Ok((reviews, unknown.map(|(path, _)| *path).collect()))
}

/// What the user sees before a layer's paths.
fn prefix_of(layer: &Layer, position: usize) -> PathBuf {
    if position == 0 {
        PathBuf::new()
    } else {
        layer.host().into()
    }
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

fn compare(
    layer: &Layer,
    sides: &Sides,
    is_idle: bool,
    prefix: &Path,
) -> Result<(Baseline, Vec<Change>)> {
    let mut baseline = layer.whole_baseline(sides, Effort::unhurried())?;
    if is_idle {
        let tidied = layer.tidy(sides, &mut baseline, Effort::unhurried());
        tidied.map_err(failure(layer.host()))?;
        // On a full disk it is worked out again next time.
        layer.save_as_recorded(&mut baseline).ok();
        let changes = change::list(sides, &baseline, prefix).map_err(failure(layer.host()))?;
        return Ok((baseline, changes));
    }
    let mut changes = change::list(sides, &baseline, prefix).map_err(failure(layer.host()))?;
    // A job may have changed a path since it was recorded, and it would pass for a conflict.
    let later = layer.whole_baseline(sides, Effort::unhurried())?;
    let is_late = |path: &Path| baseline.recorded(path).is_none() && later.recorded(path).is_some();
    changes.retain(|change| !change.path.ancestors().any(is_late));
    jobs::pass_over_stale(&mut changes, &baseline);
    Ok((baseline, changes))
}

fn may_be_a_race(error: &Error) -> bool {
    matches!(error, Error::Io { source, .. } if source.kind() != ErrorKind::PermissionDenied)
}

impl Review {
    fn read(layer: Layer, is_idle: bool, prefix: &Path) -> Result<Self> {
        let sides = layer.sides().map_err(failure(layer.host()))?;
        remove_left_over(&layer, &sides).map_err(failure(layer.host()))?;
        let mut tries = if is_idle { 1 } else { TRIES };
        let (baseline, mut changes) = loop {
            tries -= 1;
            match compare(&layer, &sides, is_idle, prefix) {
                Err(error) if tries > 0 && may_be_a_race(&error) => {}
                compared => break compared?,
            }
        };
        jobs::pass_over_applied_objects(&mut changes, &baseline);
        let mut review = Self {
            layer,
            sides,
            baseline,
            is_idle,
            is_chosen: vec![false; changes.len()],
            is_covered: vec![false; changes.len()],
            changes,
            named: Vec::new(),
        };
        mark_ignored(&mut review)?;
        Ok(review)
    }

    /// Chooses the changes at and below `path`, and tells whether there are any.
    fn choose(&mut self, path: &Path, prefix: &Path, has_ignored: bool) -> bool {
        let within = path.strip_prefix(self.layer.host());
        let Ok(within) = within.or_else(|_| path.strip_prefix(prefix)) else {
            return false;
        };
        let names = within.components();
        let within: PathBuf = names.filter(|name| *name != Component::CurDir).collect();
        if change::range(&self.changes, &within).is_empty() {
            return false;
        }
        self.choose_within(&within, has_ignored);
        self.named.push(within);
        true
    }

    /// To name a folder does not name the ignored ones in it.
    fn choose_within(&mut self, path: &Path, has_ignored: bool) {
        let named_depth = path.iter().count();
        for index in change::range(&self.changes, path) {
            let ignored_depth = self.changes[index].ignored_depth;
            let is_named = ignored_depth.is_none_or(|depth| depth <= named_depth);
            self.is_chosen[index] |= has_ignored || is_named;
            self.is_covered[index] = true;
        }
    }

    /// The positions of the changes that were not chosen only because git ignores them.
    pub fn left_out(&self) -> impl Iterator<Item = usize> {
        let all = 0..self.changes.len();
        all.filter(|&index| self.is_covered[index] && !self.is_chosen[index])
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
        self.layer
            .tidy(&self.sides, &mut self.baseline, Effort::unhurried())
            .map_err(failure(self.layer.host()))?;
        self.layer.save_as_recorded(&mut self.baseline)
    }
}
