//! Dropping some of a layer's changes.

use sandbox_core::{Error, Result};

use crate::review::Review;
use crate::store::failure;
use crate::ties::Ties;

pub(crate) fn discard(mut review: Review) -> Result<()> {
    if review.named.is_empty() {
        return Ok(());
    }
    if review.is_chosen.iter().all(|&is_chosen| is_chosen) {
        return review.layer.clear();
    }
    let ties = Ties::of(&review);
    if let Some(repository) = ties.repository_cut_by(&review.is_chosen) {
        return Err(Error::InvalidRequest(format!(
            "to drop only a part of {} would damage that repository; name the whole of it",
            repository.display()
        )));
    }
    // Without its new name, a rename would delete the file. So the old name comes back first.
    let mut paths = Vec::new();
    for rename in ties.renames() {
        let source = &review.changes[rename.from];
        if review.is_chosen[rename.to] && source.new.is_none() {
            paths.push(source.path.clone());
        }
    }
    paths.append(&mut review.named);
    for path in &paths {
        let uncovered = review.layer.with_room(|| review.sides.uncover(path));
        uncovered.map_err(failure(path))?;
    }
    review.finish()
}
