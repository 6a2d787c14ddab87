//! The host descriptors that one call holds: a cache of open directories, and a count of open
//! files.

use std::cell::{Cell, OnceCell, RefCell};
use std::rc::{Rc, Weak};
use std::sync::Arc;
use std::time::{Duration, Instant};

use foldhash::HashMap;

use super::HostDir;
use super::usage::{ENTRY_BYTES, Usage, disk_bytes};
use crate::budget::release_disk;
use crate::{Errno, Metadata, Result};

/// These keep a script from using up the host process's descriptors.
const MAX_CACHED_DIRS: usize = 32;
const MAX_OPEN_FILES: usize = 256;
const MAX_HELD_FOLDERS: usize = 96;
/// Folders that a walk has yet to reach leave this many for those that it needs.
const RESERVED_FOLDERS: usize = 48;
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
    /// The same for the directories that walks hold.
    folder_tokens: OnceCell<Arc<()>>,
    /// How often the cache had to be cleared.
    generation: Cell<u64>,
    /// By device and inode. Those of closed files are swept out now and then.
    usages: RefCell<HashMap<(u64, u64), Weak<Usage>>>,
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
            self.close_cached();
        }
    }

    pub(in crate::fs) fn clear_cache(&self) {
        self.generation.update(|generation| generation + 1);
        self.close_cached();
    }

    /// While it stays the same, no command has moved a directory that is open.
    pub(in crate::fs) fn generation(&self) -> u64 {
        self.generation.get()
    }

    /// Counts one more directory that a walk holds, until the token is dropped.
    pub(in crate::fs) fn folder_token(&self, is_needed_now: bool) -> Option<Arc<()>> {
        let tokens = self.folder_tokens.get_or_init(Arc::default);
        let reserved = if is_needed_now { 0 } else { RESERVED_FOLDERS };
        (Arc::strong_count(tokens) + reserved <= MAX_HELD_FOLDERS).then(|| tokens.clone())
    }

    fn close_cached(&self) {
        self.dirs.borrow_mut().clear();
        self.cached_since.set(None);
    }

    /// The usage of a file that has just been opened.
    pub(super) fn usage(&self, metadata: &Metadata) -> Rc<Usage> {
        if let Some(usage) = self.open_usage(metadata) {
            return usage;
        }
        let mut usages = self.usages.borrow_mut();
        if usages.len() > 2 * MAX_OPEN_FILES {
            usages.retain(|_, usage| usage.strong_count() > 0);
        }
        let usage = Rc::new(Usage::new(metadata));
        usages.insert((metadata.device, metadata.inode), Rc::downgrade(&usage));
        usage
    }

    fn open_usage(&self, metadata: &Metadata) -> Option<Rc<Usage>> {
        self.usages
            .borrow()
            .get(&(metadata.device, metadata.inode))?
            .upgrade()
    }

    pub(in crate::fs) fn is_open(&self, metadata: &Metadata) -> bool {
        self.open_usage(metadata).is_some()
    }

    /// Counts the room that removing one name of this file has freed.
    pub(super) fn note_removed(&self, removed: &Metadata) {
        if !removed.is_file() || removed.links > 1 {
            return release_disk(ENTRY_BYTES);
        }
        match self.open_usage(removed) {
            Some(usage) => usage.note_unlinked(),
            None => release_disk(disk_bytes(removed)),
        }
    }

    /// Counts one more open file, until the token is dropped.
    pub(super) fn file_token(&self) -> Result<Rc<()>> {
        if Rc::strong_count(&self.file_tokens) > MAX_OPEN_FILES {
            return Err(Errno::TooManyFiles.into());
        }
        Ok(self.file_tokens.clone())
    }
}
