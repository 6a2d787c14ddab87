//! Dropping some of the changes.

use std::path::{Path, PathBuf};

use sandbox_core::{Error, Result};

use crate::change::Change;
use crate::patch::quote;
use crate::review::Review;
use crate::store::failure;
use crate::ties::{Ties, crossings};

/// Nothing is dropped unless all of it can be.
pub(crate) fn discard(reviews: Vec<Review>) -> Result<()> {
    let mut restored: Vec<Vec<PathBuf>> = reviews.iter().map(old_names).collect::<Result<_>>()?;
    for crossing in crossings(&reviews) {
        let source = &reviews[crossing.from_layer];
        if reviews[crossing.to_layer].is_chosen[crossing.to] && !source.is_chosen[crossing.from] {
            let old_name = old_name(&source.changes[crossing.from], &crossing.label)?;
            restored[crossing.from_layer].push(old_name);
        }
    }
    for (review, paths) in reviews.into_iter().zip(restored) {
        uncover(review, paths)?;
    }
    Ok(())
}

/// Without its new name, a rename would delete the file. So the old name comes back.
fn old_names(review: &Review) -> Result<Vec<PathBuf>> {
    if review.named.is_empty() || review.is_wholly_chosen() {
        return Ok(Vec::new());
    }
    let ties = Ties::of(review);
    if let Some(repository) = ties.repository_cut_by(&review.is_chosen) {
        return Err(Error::InvalidRequest(format!(
            "to drop only a part of {} would damage that repository; name the whole of it",
            repository.display()
        )));
    }
    let mut names = Vec::new();
    for rename in ties.renames() {
        if review.is_chosen[rename.to] && !review.is_chosen[rename.from] {
            let new_name = review.changes[rename.to].path();
            names.push(old_name(&review.changes[rename.from], new_name)?);
        }
    }
    Ok(names)
}

fn old_name(source: &Change, new_name: &Path) -> Result<PathBuf> {
    if source.new.is_none() {
        return Ok(source.path.clone());
    }
    // It cannot come back without dropping work that was not named.
    let old_name = quote("", source.path());
    Err(Error::InvalidRequest(format!(
        "{} holds what was in {old_name}, which has been replaced; name that too, or remove the former with a command",
        quote("", new_name)
    )))
}

fn uncover(mut review: Review, mut paths: Vec<PathBuf>) -> Result<()> {
    paths.append(&mut review.named);
    if paths.is_empty() {
        return Ok(());
    }
    if review.is_wholly_chosen() {
        return review.layer.clear();
    }
    review.layer.forget_watch()?;
    for path in &paths {
        let uncovered = review.layer.with_room(|| review.sides.uncover(path));
        uncovered.map_err(failure(path))?;
    }
    review.finish()
}
