//! Names in host directories, and what can be done to them.

use std::ffi::OsString;
use std::io;
use std::path::Path;
use std::sync::Arc;

use bstr::{ByteSlice, ByteVec};
use cap_fs_ext::{DirExt, SystemTimeSpec};
use cap_std::fs::Dir;
use jiff::Timestamp;
use sandbox_overlay::{Layer, marks};

use super::overlay::Merged;
use super::{host, listing, metadata};
use crate::{DirEntry, Errno, Metadata, Result};

/// What a mount shows.
#[derive(Clone, Copy)]
pub enum Source<'a> {
    /// A file or a directory that commands may only read.
    ReadOnly(&'a Path),
    /// One that they may change.
    Writable(&'a Path),
    /// A directory that they may seem to change.
    Overlay(&'a Layer),
}

/// An open directory in a mount.
#[derive(Clone)]
pub(in crate::fs) struct HostDir {
    handle: Handle,
    /// Which mount it is in.
    pub(in crate::fs) mount: u64,
}

#[derive(Clone)]
enum Handle {
    ReadOnly(Arc<Dir>),
    Writable(Arc<Dir>),
    Overlay(Arc<Merged>),
}

/// A name in a host directory, whether or not it exists.
#[derive(Clone)]
pub(in crate::fs) struct HostName {
    pub(in crate::fs) dir: HostDir,
    pub(super) name: OsString,
}

impl HostDir {
    pub(in crate::fs) fn name(&self, name: &[u8]) -> Result<HostName> {
        // On Windows these would make one name into a path or a stream.
        if cfg!(windows) && name.find_byteset(b"\\:").is_some() {
            return Err(Errno::Invalid.into());
        }
        Ok(HostName {
            dir: self.clone(),
            name: name.to_os_str().map_err(|_| Errno::Invalid)?.into(),
        })
    }

    pub(in crate::fs) fn list(&self, mut add: impl FnMut(DirEntry) -> Result<()>) -> Result<()> {
        match &self.handle {
            Handle::ReadOnly(dir) | Handle::Writable(dir) => listing::list(dir, add),
            Handle::Overlay(merged) => merged.list(|entry| add(listing::describe(&entry)?)),
        }
    }
}

impl HostName {
    /// The root of a new mount: a directory, or a single file in a directory that stays out of reach.
    pub(in crate::fs) fn mount(source: Source<'_>, mount: u64) -> io::Result<(Self, bool)> {
        let (path, handle): (_, fn(_) -> _) = match source {
            Source::ReadOnly(path) => (path, Handle::ReadOnly),
            Source::Writable(path) => (path, Handle::Writable),
            Source::Overlay(layer) => {
                let handle = Handle::Overlay(Arc::new(Merged::top(layer)?));
                return Ok((
                    Self {
                        dir: HostDir { handle, mount },
                        name: ".".into(),
                    },
                    true,
                ));
            }
        };
        let is_dir = path.metadata()?.is_dir();
        let (dir, name) = match (path.parent(), path.file_name()) {
            (Some(parent), Some(name)) if !is_dir => (parent, name.into()),
            _ => (path, ".".into()),
        };
        let handle = handle(Arc::new(Dir::open_ambient_dir(
            dir,
            cap_std::ambient_authority(),
        )?));
        Ok((
            Self {
                dir: HostDir { handle, mount },
                name,
            },
            is_dir,
        ))
    }

    pub(in crate::fs) fn require_writable(&self) -> Result<()> {
        if matches!(self.dir.handle, Handle::ReadOnly(_)) {
            Err(Errno::ReadOnly.into())
        } else {
            Ok(())
        }
    }

    /// The real directory in which to read it.
    pub(super) fn to_read(&self) -> Result<Arc<Dir>> {
        match &self.dir.handle {
            Handle::ReadOnly(dir) | Handle::Writable(dir) => Ok(dir.clone()),
            Handle::Overlay(merged) => Ok(merged.existing(&self.name)?.dir),
        }
    }

    /// The real directory in which to change it.
    pub(super) fn to_change(&self, keeps_content: bool) -> Result<Arc<Dir>> {
        match &self.dir.handle {
            Handle::ReadOnly(_) => Err(Errno::ReadOnly.into()),
            Handle::Writable(dir) => Ok(dir.clone()),
            Handle::Overlay(merged) => merged.copy_up(&self.name, keeps_content),
        }
    }

    /// Lets `create` make it in a real directory.
    pub(super) fn create<T>(&self, create: impl FnOnce(&Dir) -> io::Result<T>) -> Result<T> {
        match &self.dir.handle {
            Handle::Overlay(merged) => merged.create(&self.name, create),
            _ => host(create(&*self.to_change(false)?)),
        }
    }

    /// `None` if there is no such name.
    pub(in crate::fs) fn metadata(&self) -> Result<Option<Metadata>> {
        let found = match &self.dir.handle {
            Handle::ReadOnly(dir) | Handle::Writable(dir) => marks::look_up(dir, &self.name),
            Handle::Overlay(merged) => merged
                .find(&self.name)
                .map(|found| found.map(|found| found.metadata)),
        };
        Ok(host(found)?.as_ref().map(metadata::describe))
    }

    pub(in crate::fs) fn open_dir(&self) -> Result<HostDir> {
        let open = |dir: &Dir| host(dir.open_dir_nofollow(&self.name)).map(Arc::new);
        let handle = match &self.dir.handle {
            top if self.name == "." => top.clone(),
            Handle::ReadOnly(dir) => Handle::ReadOnly(open(dir)?),
            Handle::Writable(dir) => Handle::Writable(open(dir)?),
            Handle::Overlay(merged) => Handle::Overlay(Arc::new(merged.open_dir(&self.name)?)),
        };
        Ok(HostDir { handle, ..self.dir })
    }

    pub(in crate::fs) fn read_link(&self) -> Result<Vec<u8>> {
        Ok(
            Vec::from_path_buf(host(self.to_read()?.read_link_contents(&self.name))?)
                .map_err(|_| Errno::Invalid)?,
        )
    }

    pub(in crate::fs) fn create_dir(&self, mode: u32) -> Result<()> {
        self.create(|dir| dir.create_dir_with(&self.name, &metadata::dir_builder(mode)))
    }

    pub(in crate::fs) fn create_symlink(&self, target: &[u8]) -> Result<()> {
        let target = target.to_path().map_err(|_| Errno::Invalid)?;
        self.create(|dir| marks::create_link(dir, &self.name, target))
    }

    pub(in crate::fs) fn remove_file(&self) -> Result<()> {
        match &self.dir.handle {
            Handle::Overlay(merged) => merged.remove_file(&self.name),
            _ => host(self.to_change(false)?.remove_file_or_symlink(&self.name)),
        }
    }

    pub(in crate::fs) fn remove_dir(&self) -> Result<()> {
        match &self.dir.handle {
            Handle::Overlay(merged) => merged.remove_dir(&self.name),
            _ => host(self.to_change(false)?.remove_dir(&self.name)),
        }
    }

    pub(in crate::fs) fn rename(&self, to: &Self) -> Result<()> {
        match (&self.dir.handle, &to.dir.handle) {
            (Handle::Overlay(source), Handle::Overlay(target)) => {
                source.rename(&self.name, target, &to.name)
            }
            _ => host(
                self.to_change(true)?
                    .rename(&self.name, &*to.to_change(false)?, &to.name),
            ),
        }
    }

    pub(in crate::fs) fn hard_link(&self, to: &Self) -> Result<()> {
        let source = self.to_change(true)?;
        to.create(|target| source.hard_link(&self.name, target, &to.name))
    }

    pub(in crate::fs) fn set_mode(&self, mode: u32) -> Result<()> {
        let dir = self.to_change(true)?;
        let current = host(dir.symlink_metadata(&self.name))?;
        host(dir.set_permissions(&self.name, metadata::permissions(&current, mode)?))
    }

    pub(in crate::fs) fn set_times(
        &self,
        accessed: Option<Timestamp>,
        modified: Option<Timestamp>,
    ) -> Result<()> {
        let spec = |time: Timestamp| {
            let time = std::time::SystemTime::try_from(time).map_err(|_| Errno::Invalid)?;
            Ok::<_, Errno>(SystemTimeSpec::Absolute(
                cap_std::time::SystemTime::from_std(time),
            ))
        };
        let (accessed, modified) = (
            accessed.map(spec).transpose()?,
            modified.map(spec).transpose()?,
        );
        host(
            self.to_change(true)?
                .set_symlink_times(&self.name, accessed, modified),
        )
    }
}
