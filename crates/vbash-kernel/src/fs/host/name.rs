//! Names in host directories, and what can be done to them.

use std::ffi::{OsStr, OsString};
use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use bstr::{ByteSlice, ByteVec};
use cap_fs_ext::{DirExt, SystemTimeSpec};
use cap_std::fs::Dir;
use jiff::Timestamp;
use sandbox_guard::Area;
use sandbox_overlay::{Layer, marks};

use super::mounted::{MountedDir, MountedRoot};
use super::overlay::MergedDir;
use super::usage::ENTRY_BYTES;
use super::{Handles, host, listing, metadata};
use crate::budget::charge_disk;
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
    /// A writable directory that is the sandbox's own, so that no guard applies in it.
    Private(&'a Path),
}

/// An open directory in a mount.
#[derive(Clone)]
pub(in crate::fs) struct HostDir {
    pub(super) handle: Handle,
    /// Which mount it is in.
    pub(in crate::fs) mount: u64,
    place: Arc<Place>,
}

/// What the guards judge a directory's names by.
struct Place {
    area: Arc<Area>,
    /// Its canonical path on the host. It is never opened by that.
    path: PathBuf,
    is_guarded: bool,
}

/// The open directory, by the kind of its mount.
#[derive(Clone)]
pub(super) enum Handle {
    ReadOnly(Arc<Dir>),
    Writable(Arc<Dir>),
    Overlay(Arc<MergedDir>),
    Mounted(Arc<MountedDir>),
}

/// A name in a host directory, whether or not it exists. It is one name and never a path. The root
/// of a directory's mount has the name `.`.
#[derive(Clone)]
pub(in crate::fs) struct HostName {
    pub(in crate::fs) dir: HostDir,
    pub(in crate::fs) name: OsString,
}

impl HostDir {
    pub(in crate::fs) fn name(&self, name: &[u8]) -> Result<HostName> {
        // On Windows these would make one name into a path or a stream.
        if cfg!(windows) && name.find_byteset(b"\\:").is_some() {
            return Err(Errno::Invalid.into());
        }
        // There, `ENV~1` would open `.env` under a name that no guard knows.
        if cfg!(windows) && is_short_name(name) {
            return Err(Errno::PermissionDenied.into());
        }
        Ok(HostName {
            dir: self.clone(),
            name: self.os_name(name)?.into(),
        })
    }

    pub(in crate::fs) fn os_name<'a>(&self, name: &'a [u8]) -> Result<&'a OsStr> {
        Ok(name.to_os_str().map_err(|_| Errno::Invalid)?)
    }

    pub(in crate::fs) fn area(&self) -> &Area {
        &self.place.area
    }

    pub(in crate::fs) fn path(&self) -> &Path {
        &self.place.path
    }

    /// Whether the guards apply in it.
    pub(in crate::fs) fn is_guarded(&self) -> bool {
        self.place.is_guarded
    }

    /// Whether a pipe in it is the same one for real programs. That of an overlay's upper folder is not.
    #[cfg(target_os = "linux")]
    pub(in crate::fs) fn can_share_pipes(&self) -> bool {
        matches!(self.handle, Handle::Writable(_) | Handle::Mounted(_))
    }

    /// Whether a change in it would reach the host's own files.
    pub(in crate::fs) fn is_real(&self) -> bool {
        matches!(self.handle, Handle::Writable(_))
    }

    /// Its own attributes, unless it is an overlay's.
    pub(in crate::fs) fn metadata(&self) -> Option<Metadata> {
        match &self.handle {
            Handle::ReadOnly(dir) | Handle::Writable(dir) => {
                Some(metadata::describe(&dir.dir_metadata().ok()?))
            }
            Handle::Overlay(_) | Handle::Mounted(_) => None,
        }
    }

    /// Grows the host process's table of descriptors, once. Linux takes milliseconds for that if
    /// the process has a second thread, so it is best done before a worker starts.
    pub(in crate::fs) fn make_room_for_descriptors(&self) {
        #[cfg(target_os = "linux")]
        if let Handle::ReadOnly(dir) | Handle::Writable(dir) = &self.handle {
            static GROWN: std::sync::Once = std::sync::Once::new();
            GROWN.call_once(|| _ = rustix::io::fcntl_dupfd_cloexec(dir, 255));
        }
    }

    pub(in crate::fs) fn list(&self, mut add: impl FnMut(DirEntry) -> Result<()>) -> Result<()> {
        match &self.handle {
            Handle::ReadOnly(dir) | Handle::Writable(dir) => listing::list(dir, add),
            Handle::Mounted(mounted) => listing::list(&mounted.dir, add),
            Handle::Overlay(merged) => merged.list(|entry| add(listing::describe(&entry)?)),
        }
    }
}

impl HostName {
    /// The root of a new mount, and whether it is a directory.
    pub(in crate::fs) fn mount(
        source: Source<'_>,
        area: Area,
        mount: u64,
    ) -> io::Result<(Self, bool)> {
        let (handle, file_name) = match source {
            Source::ReadOnly(path) => {
                let (dir, file_name) = open_source(path)?;
                (Handle::ReadOnly(dir), file_name)
            }
            Source::Writable(path) | Source::Private(path) => {
                let (dir, file_name) = open_source(path)?;
                (Handle::Writable(dir), file_name)
            }
            Source::Overlay(layer) => {
                let top = MergedDir::top(layer)?;
                (Handle::Overlay(Arc::new(top)), None)
            }
        };
        let mut path = area.root().to_owned();
        if file_name.is_some() {
            path.pop();
        }
        let area = Arc::new(area);
        let place = Arc::new(Place {
            area,
            path,
            is_guarded: !matches!(source, Source::Private(_)),
        });
        let root = Self {
            dir: HostDir {
                handle,
                mount,
                place,
            },
            name: file_name.unwrap_or(OsStr::new(".")).into(),
        };
        Ok((root, file_name.is_none()))
    }

    /// The root of an overlay as `mounted` has it. `None` for the root of any other mount.
    pub(in crate::fs) fn through(&self, mounted: &dyn MountedRoot) -> io::Result<Option<Self>> {
        let Handle::Overlay(layers) = &self.dir.handle else {
            return Ok(None);
        };
        let Some(top) = MountedDir::top(mounted, self.dir.path(), layers.clone())? else {
            return Ok(None);
        };
        let mut root = self.clone();
        root.dir.handle = Handle::Mounted(Arc::new(top));
        Ok(Some(root))
    }

    /// Whether it is the root of a directory's mount.
    pub(in crate::fs) fn is_root(&self) -> bool {
        self.name == "."
    }

    /// Its path on the host.
    pub(in crate::fs) fn path(&self) -> PathBuf {
        if self.is_root() {
            return self.dir.path().into();
        }
        self.dir.path().join(&self.name)
    }

    /// Whether commands made it in an overlay, where the host has no such name.
    pub(in crate::fs) fn is_only_in_overlay(&self) -> bool {
        match &self.dir.handle {
            Handle::Overlay(merged) => matches!(merged.in_lower(&self.name), Ok(None)),
            Handle::Mounted(mounted) => mounted.is_only_in_overlay(&self.name),
            _ => false,
        }
    }

    /// What removing it would free. The host's own file under an overlay stays.
    pub(in crate::fs) fn stored(&self) -> Option<Metadata> {
        match &self.dir.handle {
            Handle::Overlay(merged) => {
                let found = merged.find(&self.name).ok()??;
                found.is_upper.then(|| metadata::describe(&found.metadata))
            }
            Handle::Mounted(mounted) if !mounted.is_upper(&self.name) => None,
            _ => self.metadata().ok()?,
        }
    }

    /// Lets `remove` take the name away, and counts the room that this frees.
    fn freeing(&self, handles: &Handles, remove: impl FnOnce() -> Result<()>) -> Result<()> {
        let stored = self.stored();
        remove()?;
        if let Some(stored) = stored {
            handles.note_removed(&stored);
        }
        Ok(())
    }

    pub(in crate::fs) fn require_writable(&self) -> Result<()> {
        if matches!(self.dir.handle, Handle::ReadOnly(_)) {
            Err(Errno::ReadOnly.into())
        } else {
            Ok(())
        }
    }

    /// The real directory in which to read it.
    pub(super) fn dir_for_reading(&self) -> Result<Arc<Dir>> {
        match &self.dir.handle {
            Handle::ReadOnly(dir) | Handle::Writable(dir) => Ok(dir.clone()),
            Handle::Overlay(merged) => Ok(merged.existing(&self.name)?.dir),
            Handle::Mounted(mounted) => Ok(mounted.dir.clone()),
        }
    }

    /// The real directory in which to change it. An overlay first copies it up, with its content if
    /// `keeps_content`.
    pub(super) fn dir_for_writing(&self, keeps_content: bool) -> Result<Arc<Dir>> {
        match &self.dir.handle {
            Handle::ReadOnly(_) => Err(Errno::ReadOnly.into()),
            Handle::Writable(dir) => Ok(dir.clone()),
            Handle::Overlay(merged) => merged.copy_up(&self.name, keeps_content),
            Handle::Mounted(mounted) => {
                mounted.prepare_change(&self.name, keeps_content)?;
                Ok(mounted.dir.clone())
            }
        }
    }

    /// Its directory, for a change on a mount whose layers we do not merge.
    fn plain_dir_for_writing(&self) -> Result<&Dir> {
        match &self.dir.handle {
            Handle::Writable(dir) => Ok(dir),
            Handle::Mounted(mounted) => Ok(&mounted.dir),
            _ => Err(Errno::ReadOnly.into()),
        }
    }

    /// Lets `create` make it in a real directory.
    pub(super) fn create<T>(&self, create: impl FnOnce(&Dir) -> io::Result<T>) -> Result<T> {
        let created = match &self.dir.handle {
            Handle::Overlay(merged) => merged.create(&self.name, create)?,
            _ => host(create(self.plain_dir_for_writing()?))?,
        };
        charge_disk(ENTRY_BYTES)?;
        Ok(created)
    }

    /// `None` if there is no such name.
    pub(in crate::fs) fn metadata(&self) -> Result<Option<Metadata>> {
        let found = match &self.dir.handle {
            Handle::ReadOnly(dir) | Handle::Writable(dir) => host(marks::look_up(dir, &self.name))?,
            Handle::Overlay(merged) => host(merged.find(&self.name))?.map(|found| found.metadata),
            Handle::Mounted(mounted) => host(marks::look_up(&mounted.dir, &self.name))?,
        };
        Ok(found.as_ref().map(metadata::describe))
    }

    pub(in crate::fs) fn open_dir(&self) -> Result<HostDir> {
        // The root of a mount is open already.
        if self.is_root() {
            return Ok(self.dir.clone());
        }
        let open = |dir: &Dir| host(dir.open_dir_nofollow(&self.name)).map(Arc::new);
        let handle = match &self.dir.handle {
            Handle::ReadOnly(dir) => Handle::ReadOnly(open(dir)?),
            Handle::Writable(dir) => Handle::Writable(open(dir)?),
            Handle::Overlay(merged) => Handle::Overlay(Arc::new(merged.open_dir(&self.name)?)),
            Handle::Mounted(mounted) => Handle::Mounted(Arc::new(mounted.open_dir(&self.name)?)),
        };
        Ok(self.opened_as(handle))
    }

    /// Opens the directory, and gives `add` its entries.
    pub(in crate::fs) fn open_and_list(
        &self,
        mut add: impl FnMut(DirEntry) -> Result<()>,
    ) -> Result<HostDir> {
        #[cfg(target_os = "linux")]
        if let Handle::ReadOnly(parent) | Handle::Writable(parent) = &self.dir.handle
            && let Some(dir) = listing::open_readable(parent, &self.name)
        {
            listing::list_readable(&dir, add)?;
            let handle = match self.dir.handle {
                Handle::Writable(_) => Handle::Writable(Arc::new(dir)),
                _ => Handle::ReadOnly(Arc::new(dir)),
            };
            return Ok(self.opened_as(handle));
        }
        let dir = self.open_dir()?;
        dir.list(&mut add)?;
        Ok(dir)
    }

    fn opened_as(&self, handle: Handle) -> HostDir {
        let place = Arc::new(Place {
            area: self.dir.place.area.clone(),
            path: self.path(),
            is_guarded: self.dir.is_guarded(),
        });
        HostDir {
            handle,
            place,
            ..self.dir
        }
    }

    pub(in crate::fs) fn read_link(&self) -> Result<Vec<u8>> {
        let dir = self.dir_for_reading()?;
        let target = host(dir.read_link_contents(&self.name))?;
        Vec::from_path_buf(target).map_err(|_| Errno::Invalid.into())
    }

    pub(in crate::fs) fn create_dir(&self, mode: u32) -> Result<()> {
        self.create(|dir| dir.create_dir_with(&self.name, &metadata::dir_builder(mode)))
    }

    pub(in crate::fs) fn create_symlink(&self, target: &[u8]) -> Result<()> {
        let target = target.to_path().map_err(|_| Errno::Invalid)?;
        self.create(|dir| marks::create_link(dir, &self.name, target))
    }

    pub(in crate::fs) fn remove_file(&self, handles: &Handles) -> Result<()> {
        self.freeing(handles, || match &self.dir.handle {
            Handle::Overlay(merged) => merged.remove_file(&self.name),
            _ => host(
                self.plain_dir_for_writing()?
                    .remove_file_or_symlink(&self.name),
            ),
        })
    }

    pub(in crate::fs) fn remove_dir(&self, handles: &Handles) -> Result<()> {
        self.freeing(handles, || match &self.dir.handle {
            Handle::Overlay(merged) => merged.remove_dir(&self.name),
            _ => host(self.plain_dir_for_writing()?.remove_dir(&self.name)),
        })
    }

    /// Both names must be in one mount.
    pub(in crate::fs) fn rename(&self, to: &Self, handles: &Handles) -> Result<()> {
        to.freeing(handles, || match (&self.dir.handle, &to.dir.handle) {
            (Handle::Overlay(source), Handle::Overlay(target)) => {
                source.rename(&self.name, target, &to.name)
            }
            _ => {
                let source = self.dir_for_writing(true)?;
                let target = to.plain_dir_for_writing()?;
                host(source.rename(&self.name, target, &to.name))
            }
        })
    }

    pub(in crate::fs) fn hard_link(&self, to: &Self) -> Result<()> {
        let source = self.dir_for_writing(true)?;
        to.create(|target| source.hard_link(&self.name, target, &to.name))
    }

    pub(in crate::fs) fn set_mode(&self, mode: u32) -> Result<()> {
        let dir = self.dir_for_writing(true)?;
        let current = host(dir.symlink_metadata(&self.name))?;
        let permissions = metadata::permissions(&current, mode)?;
        host(dir.set_permissions(&self.name, permissions))
    }

    pub(in crate::fs) fn set_times(
        &self,
        accessed: Option<Timestamp>,
        modified: Option<Timestamp>,
    ) -> Result<()> {
        let accessed = time_spec(accessed)?;
        let modified = time_spec(modified)?;
        let dir = self.dir_for_writing(true)?;
        host(dir.set_symlink_times(&self.name, accessed, modified))
    }
}

/// Whether it has the form of the second name that Windows gives a file, such as `PROGRA~1`.
fn is_short_name(name: &[u8]) -> bool {
    let stem = name.split_str(".").next().unwrap_or_default();
    let number = stem.rsplit_once_str("~").map(|(_, number)| number);
    stem.len() <= 8
        && number.is_some_and(|number| !number.is_empty() && number.iter().all(u8::is_ascii_digit))
}

/// Opens the directory at `path`. For a single file it opens the parent, and gives the file's name
/// too. The rest of that parent stays out of reach, since it is only ever asked for that name.
fn open_source(path: &Path) -> io::Result<(Arc<Dir>, Option<&OsStr>)> {
    let is_dir = path.metadata()?.is_dir();
    let (dir_path, file_name) = match (path.parent(), path.file_name()) {
        (Some(parent), Some(name)) if !is_dir => (parent, Some(name)),
        _ => (path, None),
    };
    Ok((Arc::new(open_canonical(dir_path)?), file_name))
}

/// Opens a directory by a path that had no link in it when it was permitted. A command of another
/// sandbox may have put one there since, so none is followed.
#[cfg(target_os = "linux")]
pub(super) fn open_canonical(path: &Path) -> io::Result<Dir> {
    let mut dir = Dir::open_ambient_dir("/", cap_std::ambient_authority())?;
    for name in path.iter().skip(1) {
        dir = dir.open_dir_nofollow(name)?;
    }
    Ok(dir)
}

/// Elsewhere, that walk would need the right to list each directory on the way.
#[cfg(not(target_os = "linux"))]
pub(super) fn open_canonical(path: &Path) -> io::Result<Dir> {
    Dir::open_ambient_dir(path, cap_std::ambient_authority())
}

fn time_spec(time: Option<Timestamp>) -> Result<Option<SystemTimeSpec>> {
    let Some(time) = time else {
        return Ok(None);
    };
    let time = std::time::SystemTime::try_from(time).map_err(|_| Errno::Invalid)?;
    let time = cap_std::time::SystemTime::from_std(time);
    Ok(Some(SystemTimeSpec::Absolute(time)))
}

#[cfg(all(test, target_os = "linux"))]
mod tests {
    use super::*;

    #[test]
    fn a_link_that_appears_in_a_mounts_path_is_not_followed() {
        assert!(open_canonical(Path::new("/proc/sys/kernel")).is_ok());
        assert!(open_canonical(Path::new("/proc/self/root/proc/sys/kernel")).is_err());
    }
}
