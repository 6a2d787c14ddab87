//! Files that were moved from one overlay into another.

use std::path::PathBuf;

use super::renames;
use crate::review::Review;

/// Positions among the reviews, and within them.
pub(crate) struct Crossing {
    pub from_layer: usize,
    pub from: usize,
    pub to_layer: usize,
    pub to: usize,
    /// The new name, as the user sees it.
    pub label: PathBuf,
}

pub(crate) fn crossings(reviews: &[Review]) -> Vec<Crossing> {
    let mut crossings = Vec::new();
    for (from_layer, source) in reviews.iter().enumerate() {
        for (to_layer, target) in reviews.iter().enumerate() {
            if from_layer == to_layer {
                continue;
            }
            let renames = renames::find(source, target).into_iter();
            crossings.extend(renames.map(|rename| Crossing {
                from_layer,
                from: rename.from,
                to_layer,
                to: rename.to,
                label: target.changes[rename.to].path().into(),
            }));
        }
    }
    crossings
}
