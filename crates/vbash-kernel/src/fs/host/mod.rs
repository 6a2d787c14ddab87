//! Host directories and files.
//!
//! Every operation is one name in one open directory, through cap-std, and never follows a symbolic link. The
//! resolver reads links itself and follows them in the guest's namespace. So no path can leave a mount, whatever
//! is swapped meanwhile.

#![allow(clippy::disallowed_methods, clippy::disallowed_types, reason = "this module is the way to the host's files")]

mod file;
mod metadata;

use std::cell::{Cell, RefCell};
use std::ffi::OsString;
use std::io;
use std::path::Path;
use std::rc::Rc;
use std::sync::Arc;
use std::time::{Duration, Instant};

use bstr::{ByteSlice, ByteVec};
use cap_fs_ext::{DirExt, SystemTimeSpec};
use cap_std::fs::Dir;
use foldhash::HashMap;
use jiff::Timestamp;

use super::{DirEntry, Metadata};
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
            self.dirs.borrow_mut().retain(|cached, _| path.starts_with(cached));
        }
        if self.dirs.borrow().len() < MAX_CACHED_DIRS {
            self.dirs.borrow_mut().insert(path.to_vec(), dir.clone());
            self.cached_since.set(self.cached_since.get().or_else(|| Some(Instant::now())));
        }
    }

    pub(super) fn expire(&self) {
        if self.cached_since.get().is_some_and(|since| since.elapsed() > CACHE_LIFETIME) {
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

/// An open directory in a mount.
#[derive(Clone)]
pub(super) struct HostDir {
    handle: Arc<Dir>,
    /// Which mount it is in.
    pub(super) mount: u64,
    is_writable: bool,
}

/// A name in a host directory, whether or not it exists.
#[derive(Clone)]
pub(super) struct HostName {
    pub(super) dir: HostDir,
    name: OsString,
}

impl HostDir {
    pub(super) fn name(&self, name: &[u8]) -> Result<HostName> {
        // On Windows these would make one name into a path or a stream.
        if cfg!(windows) && name.find_byteset(b"\\:").is_some() {
            return Err(Errno::Invalid.into());
        }
        Ok(HostName { dir: self.clone(), name: name.to_os_str().map_err(|_| Errno::Invalid)?.into() })
    }

    pub(super) fn list(&self, mut add: impl FnMut(DirEntry) -> Result<()>) -> Result<()> {
        for entry in host(self.handle.entries())? {
            let entry = host(entry)?;
            // Not every filesystem tells the kind with the name.
            let kind = match metadata::kind(host(entry.file_type())?) {
                Some(kind) => kind,
                None => metadata::describe(&host(entry.metadata())?).kind,
            };
            add(DirEntry { name: entry.file_name().into_encoded_bytes(), kind })?;
        }
        Ok(())
    }
}

impl HostName {
    /// The root of a new mount: a directory, or a single file in a directory that stays out of reach.
    pub(super) fn mount(path: &Path, mount: u64, is_writable: bool) -> io::Result<(Self, bool)> {
        let is_dir = path.metadata()?.is_dir();
        let (dir, name) = match (path.parent(), path.file_name()) {
            (Some(parent), Some(name)) if !is_dir => (parent, name.into()),
            _ => (path, ".".into()),
        };
        let handle = Arc::new(Dir::open_ambient_dir(dir, cap_std::ambient_authority())?);
        Ok((Self { dir: HostDir { handle, mount, is_writable }, name }, is_dir))
    }

    pub(super) fn require_writable(&self) -> Result<&Dir> {
        if self.dir.is_writable { Ok(&self.dir.handle) } else { Err(Errno::ReadOnly.into()) }
    }

    /// `None` if there is no such name.
    pub(super) fn metadata(&self) -> Result<Option<Metadata>> {
        match self.dir.handle.symlink_metadata(&self.name) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(None),
            found => Ok(Some(metadata::describe(&host(found)?))),
        }
    }

    pub(super) fn open_dir(&self) -> Result<HostDir> {
        if self.name == "." {
            return Ok(self.dir.clone());
        }
        Ok(HostDir { handle: Arc::new(host(self.dir.handle.open_dir_nofollow(&self.name))?), ..self.dir })
    }

    pub(super) fn read_link(&self) -> Result<Vec<u8>> {
        Ok(Vec::from_path_buf(host(self.dir.handle.read_link_contents(&self.name))?).map_err(|_| Errno::Invalid)?)
    }

    pub(super) fn create_dir(&self, mode: u32) -> Result<()> {
        host(self.require_writable()?.create_dir_with(&self.name, &metadata::dir_builder(mode)))
    }

    pub(super) fn create_symlink(&self, target: &[u8]) -> Result<()> {
        let (dir, target) = (self.require_writable()?, target.to_path().map_err(|_| Errno::Invalid)?);
        #[cfg(not(windows))]
        return host(dir.symlink_contents(target, &self.name));
        #[cfg(windows)]
        return host(DirExt::symlink(dir, target, &self.name));
    }

    pub(super) fn remove_file(&self) -> Result<()> {
        host(self.require_writable()?.remove_file_or_symlink(&self.name))
    }

    pub(super) fn remove_dir(&self) -> Result<()> {
        host(self.require_writable()?.remove_dir(&self.name))
    }

    pub(super) fn rename(&self, to: &Self) -> Result<()> {
        host(self.require_writable()?.rename(&self.name, to.require_writable()?, &to.name))
    }

    pub(super) fn hard_link(&self, to: &Self) -> Result<()> {
        host(self.require_writable()?.hard_link(&self.name, to.require_writable()?, &to.name))
    }

    pub(super) fn set_mode(&self, mode: u32) -> Result<()> {
        let dir = self.require_writable()?;
        let current = host(dir.symlink_metadata(&self.name))?;
        host(dir.set_permissions(&self.name, metadata::permissions(&current, mode)?))
    }

    pub(super) fn set_times(&self, accessed: Option<Timestamp>, modified: Option<Timestamp>) -> Result<()> {
        let spec = |time: Timestamp| {
            let time = std::time::SystemTime::try_from(time).map_err(|_| Errno::Invalid)?;
            Ok::<_, Errno>(SystemTimeSpec::Absolute(cap_std::time::SystemTime::from_std(time)))
        };
        let (accessed, modified) = (accessed.map(spec).transpose()?, modified.map(spec).transpose()?);
        host(self.require_writable()?.set_symlink_times(&self.name, accessed, modified))
    }
}
