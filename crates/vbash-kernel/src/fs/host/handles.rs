//! The host descriptors that one call holds: a cache of open directories, and a count of open
//! files.

use std::cell::{Cell, RefCell};
use std::rc::Rc;
use std::time::{Duration, Instant};

use foldhash::HashMap;

use super::HostDir;
use crate::{Errno, Result};

/// These two keep a script from using up the host process's descriptors.
const MAX_CACHED_DIRS: usize = 32;
const MAX_OPEN_FILES: usize = 256;
/// How long a directory that the host moved or replaced may still be seen at its old path.
const CACHE_LIFETIME: Duration = Duration::from_millis(10);

/// One call's host descriptors. Whoever moves or removes a directory, or changes the mounts, must
/// clear the cache. The host's own changes are seen once it expires.
#[derive(Default)]
pub(in crate::fs) struct Handles {
    /// By guest path. They save opening every directory on the way for each file of a tree.
    dirs: RefCell<HashMap<Vec<u8>, HostDir>>,
    /// When the cache got its first entry. All entries expire together.
    cached_since: Cell<Option<Instant>>,
    /// Each open file holds a clone, so the reference count counts them.
    file_tokens: Rc<()>,
}

impl Handles {
    pub(in crate::fs) fn cached(&self, path: &[u8]) -> Option<HostDir> {
        self.dirs.borrow().get(path).cloned()
    }

    pub(in crate::fs) fn cache(&self, path: &[u8], dir: &HostDir) {
        let mut dirs = self.dirs.borrow_mut();
        // A walk over a tree comes back only to the directories above it, so a full cache keeps
        // those.
        if dirs.len() == MAX_CACHED_DIRS {
            dirs.retain(|cached, _| path.starts_with(cached));
        }
        if dirs.len() < MAX_CACHED_DIRS {
            dirs.insert(path.to_vec(), dir.clone());
            if self.cached_since.get().is_none() {
                self.cached_since.set(Some(Instant::now()));
            }
        }
    }

    pub(in crate::fs) fn expire(&self) {
        if let Some(since) = self.cached_since.get()
            && since.elapsed() > CACHE_LIFETIME
        {
            self.clear_cache();
        }
    }

    pub(in crate::fs) fn clear_cache(&self) {
        self.dirs.borrow_mut().clear();
        self.cached_since.set(None);
    }

    /// Counts one more open file, until the token is dropped.
    pub(super) fn file_token(&self) -> Result<Rc<()>> {
        if Rc::strong_count(&self.file_tokens) > MAX_OPEN_FILES {
            return Err(Errno::TooManyFiles.into());
        }
        Ok(self.file_tokens.clone())
    }
}
