//! Opening one sandbox asks for the root at several steps, and a search takes many system calls.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use sandbox_core::Result;

use super::Found;

type Answers = BTreeMap<PathBuf, Option<Found>>;

thread_local!(static ANSWERS: RefCell<Option<Answers>> = const { RefCell::new(None) });

/// While it lives, this thread searches from each folder only once. Drop it before a command
/// runs, since that can change the answer.
pub struct SearchOnce(());

impl SearchOnce {
    /// Starts with nothing known.
    pub fn begin() -> Self {
        ANSWERS.set(Some(Answers::new()));
        Self(())
    }
}

impl Drop for SearchOnce {
    fn drop(&mut self) {
        ANSWERS.set(None);
    }
}

pub(crate) fn search(folder: &Path) -> Result<Option<Found>> {
    if let Some(known) = ANSWERS.with_borrow(|answers| answers.as_ref()?.get(folder).cloned()) {
        return Ok(known);
    }
    let found = super::search_afresh(folder)?;
    ANSWERS.with_borrow_mut(|answers| answers.as_mut()?.insert(folder.into(), found.clone()));
    Ok(found)
}
