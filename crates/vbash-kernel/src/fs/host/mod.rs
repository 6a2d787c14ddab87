//! Host directories and files.
//!
//! Every operation is one name in one open directory, through cap-std, and never follows a symbolic link. The
//! resolver reads links itself and follows them in the guest's namespace. So no path can leave a mount, whatever
//! is swapped meanwhile.

#![allow(
    clippy::disallowed_methods,
    clippy::disallowed_types,
    reason = "this module is the way to the host's files"
)]

mod file;
mod listing;
mod metadata;
mod name;
mod overlay;

use std::cell::{Cell, RefCell};
use std::io;
use std::rc::Rc;
use std::time::{Duration, Instant};

use foldhash::HashMap;

pub(super) use self::file::SmallFile;
pub use self::name::Source;
pub(super) use self::name::{HostDir, HostName};
use crate::{Errno, Result};

/// These two keep a script from using up the host process's descriptors.
const MAX_CACHED_DIRS: usize = 32;
const MAX_OPEN_FILES: usize = 256;
/// How long a directory that the host moved or replaced may still be seen at its old path.
const CACHE_LIFETIME: Duration = Duration::from_millis(10);

fn host<T>(result: io::Result<T>) -> Result<T> {
    Ok(result.map_err(Errno::from_host)?)
}

/// The host descriptors that one call holds.
#[derive(Default)]
pub(super) struct Handles {
    /// By guest path. They save opening every directory on the way for each file of a tree.
    dirs: RefCell<HashMap<Vec<u8>, HostDir>>,
    cached_since: Cell<Option<Instant>>,
    /// Each open file holds a clone.
    file_tokens: Rc<()>,
}

impl Handles {
    pub(super) fn cached(&self, path: &[u8]) -> Option<HostDir> {
        self.dirs.borrow().get(path).cloned()
    }

    pub(super) fn cache(&self, path: &[u8], dir: &HostDir) {
        if self.dirs.borrow().len() == MAX_CACHED_DIRS {
            self.dirs
                .borrow_mut()
                .retain(|cached, _| path.starts_with(cached));
        }
        if self.dirs.borrow().len() < MAX_CACHED_DIRS {
            self.dirs.borrow_mut().insert(path.to_vec(), dir.clone());
            self.cached_since
                .set(self.cached_since.get().or_else(|| Some(Instant::now())));
        }
    }

    pub(super) fn expire(&self) {
        if self
            .cached_since
            .get()
            .is_some_and(|since| since.elapsed() > CACHE_LIFETIME)
        {
            self.forget();
        }
    }

    pub(super) fn forget(&self) {
        self.dirs.borrow_mut().clear();
        self.cached_since.set(None);
    }

    fn file_token(&self) -> Result<Rc<()>> {
        if Rc::strong_count(&self.file_tokens) > MAX_OPEN_FILES {
            return Err(Errno::TooManyFiles.into());
        }
        Ok(self.file_tokens.clone())
    }
}
