//! The paths that a backend says it has written to. They spare a search for what a call changed.

use std::collections::HashSet;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use super::scope::Scope;

/// No sandbox is charged for the list. In place of a longer one, the overlay is searched.
const MOST_BYTES: usize = 1 << 20;
const BYTES_FOR_A_PATH: usize = 64;

/// The paths that a store's overlays were written at since the last call. Clones share them.
#[derive(Clone, Default)]
pub struct WriteLog(Arc<Mutex<Paths>>);

#[derive(Default)]
pub(crate) struct Paths {
    paths: HashSet<PathBuf>,
    bytes: usize,
    is_incomplete: bool,
}

impl WriteLog {
    /// Notes that the overlay is about to be changed at or below the host's `path`.
    pub fn note(&self, path: PathBuf) {
        let mut all = self.lock();
        let bytes = BYTES_FOR_A_PATH + path.as_os_str().len();
        if all.bytes > MOST_BYTES {
            all.is_incomplete = true;
        } else if all.paths.insert(path) {
            all.bytes += bytes;
        }
    }

    /// Notes that the overlay is about to be changed at paths that the backend cannot name.
    pub fn note_unknown(&self) {
        self.lock().is_incomplete = true;
    }

    pub(crate) fn take(&self) -> Paths {
        std::mem::take(&mut self.lock())
    }

    fn lock(&self) -> MutexGuard<'_, Paths> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Paths {
    /// Those in the overlay on `host`, unless some may be missing.
    pub(super) fn scope_in(&self, host: &Path) -> Option<Scope> {
        if self.is_incomplete {
            return None;
        }
        let mut scope = Scope::default();
        for path in &self.paths {
            // The top's own mode and times are never a change.
            if let Ok(within) = path.strip_prefix(host)
                && within.file_name().is_some()
            {
                scope.add_tree(within);
            }
        }
        Some(scope)
    }
}
