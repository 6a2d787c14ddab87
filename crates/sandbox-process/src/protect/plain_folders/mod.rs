//! Remembers the folders in which a search found nothing, so that the next one need not list them.
//!
//! Such a folder is passed by only while its `stamp` is the same, and each search looks at the
//! stamp of every folder. A large `tree` is `stored` for later runs.

mod stamp;
mod stored;
mod tree;

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use sandbox_guard::Area;

pub(super) use self::stamp::{Clock, Stamp};
pub(super) use self::tree::{Place, Tree};

/// Fewer names than this are judged sooner than a tree is stored.
const WORTH_STORING: usize = 2000;

/// By the granted root.
#[derive(Default)]
pub(super) struct PlainFolders(Mutex<BTreeMap<PathBuf, Arc<Tree>>>);

impl PlainFolders {
    /// Takes over what an earlier run has stored, if this one has not searched the area yet.
    pub(super) fn load(&self, area: &Area, clock: &Clock) {
        let is_new = !self.trees().contains_key(area.root());
        if is_new
            && clock.local_device().is_some()
            && let Some(tree) = stored::load(area)
        {
            self.trees().insert(area.root().into(), Arc::new(tree));
        }
    }

    pub(super) fn of(&self, area: &Area) -> Arc<Tree> {
        let trees = self.trees();
        trees.get(area.root()).cloned().unwrap_or_default()
    }

    /// `gain` is how many names a search need not judge with `tree`, and had to with the one before.
    pub(super) fn note(&self, area: &Area, clock: &Clock, tree: Tree, gain: usize) {
        if let Some(device) = clock.local_device()
            && gain >= WORTH_STORING
        {
            // Without it, the next run lists those folders again.
            let _ = stored::store(area, &tree.for_later_runs(device));
        }
        self.trees().insert(area.root().into(), Arc::new(tree));
    }

    fn trees(&self) -> MutexGuard<'_, BTreeMap<PathBuf, Arc<Tree>>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
