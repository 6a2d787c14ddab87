//! Overlay mounts: the host's folder is only read, and changes go to an upper folder.
//!
//! Each operation finds, copies or frees a name, and then acts on one plain folder. The upper folder has overlayfs's
//! format, so a real program may have changed it between any two of our steps.

use std::ffi::{OsStr, OsString};
use std::io::{self, ErrorKind, Read, Write};
use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use cap_fs_ext::{
    DirExt, FollowSymlinks, OpenOptionsFollowExt, OpenOptionsSyncExt, SystemTimeSpec,
};
use cap_std::fs::{Dir, DirEntry, Metadata, OpenOptions};
use sandbox_overlay::{Layer, marks};

use super::host;
use crate::{Errno, Result, tick, tick_bytes};

/// A folder of an overlay.
pub(super) struct Merged {
    /// Where it is, unless it is the top.
    parent: Option<(Arc<Merged>, OsString)>,
    /// The host's folder, unless the overlay hides it or there is none.
    lower: Option<Arc<Dir>>,
    /// It is made on the first change, maybe through another handle, so it is looked for until it is found.
    upper: std::sync::OnceLock<Arc<Dir>>,
    work: Arc<Dir>,
}

/// Where a name really is.
pub(super) struct Found {
    pub(super) dir: Arc<Dir>,
    pub(super) metadata: Metadata,
    is_upper: bool,
}

impl Merged {
    pub(super) fn top(layer: &Layer) -> io::Result<Self> {
        let open =
            |path: &Path| Dir::open_ambient_dir(path, cap_std::ambient_authority()).map(Arc::new);
        let (lower, upper, work) = (
            open(layer.host())?,
            open(&layer.upper())?,
            open(&layer.work())?,
        );
        Ok(Self {
            parent: None,
            lower: Some(lower),
            upper: upper.into(),
            work,
        })
    }

    fn upper(&self) -> io::Result<Option<&Arc<Dir>>> {
        if let (None, Some((parent, name))) = (self.upper.get(), &self.parent)
            && let Some(above) = parent.upper()?
            && let Some(dir) = marks::subfolder(above, name)?
        {
            self.upper.get_or_init(|| Arc::new(dir));
        }
        Ok(self.upper.get())
    }

    fn ensure_upper(&self) -> io::Result<&Arc<Dir>> {
        if let Some(upper) = self.upper()? {
            return Ok(upper);
        }
        let (parent, name) = self.parent.as_ref().ok_or(ErrorKind::NotFound)?;
        let dir = marks::mirror_folder(
            parent.ensure_upper()?,
            parent.lower.as_ref().ok_or(ErrorKind::NotFound)?,
            name,
        )?;
        Ok(self.upper.get_or_init(|| Arc::new(dir)))
    }

    fn in_lower(&self, name: &OsStr) -> io::Result<Option<Found>> {
        let Some(dir) = &self.lower else {
            return Ok(None);
        };
        Ok(marks::look_up(dir, name)?.map(|metadata| Found {
            dir: dir.clone(),
            metadata,
            is_upper: false,
        }))
    }

    fn lower_folder(&self, name: &OsStr) -> io::Result<Option<Dir>> {
        self.lower
            .as_ref()
            .map_or(Ok(None), |lower| marks::subfolder(lower, name))
    }

    pub(super) fn find(&self, name: &OsStr) -> io::Result<Option<Found>> {
        if let Some(dir) = self.upper()?
            && let Some(metadata) = marks::look_up(dir, name)?
        {
            let is_deleted = marks::is_whiteout(dir, name, &metadata);
            return Ok((!is_deleted).then(|| Found {
                dir: dir.clone(),
                metadata,
                is_upper: true,
            }));
        }
        self.in_lower(name)
    }

    pub(super) fn existing(&self, name: &OsStr) -> Result<Found> {
        Ok(host(self.find(name))?.ok_or(Errno::NotFound)?)
    }

    pub(super) fn open_dir(self: &Arc<Self>, name: &OsStr) -> Result<Self> {
        let found = self.existing(name)?;
        let dir = Arc::new(host(found.dir.open_dir_nofollow(name))?);
        let (upper, lower) = match found.is_upper {
            true if marks::is_opaque(&dir) => (dir.into(), None),
            true => (dir.into(), host(self.lower_folder(name))?.map(Arc::new)),
            false => (Default::default(), Some(dir)),
        };
        Ok(Self {
            parent: Some((self.clone(), name.into())),
            lower,
            upper,
            work: self.work.clone(),
        })
    }

    pub(super) fn list(&self, mut add: impl FnMut(DirEntry) -> Result<()>) -> Result<()> {
        let upper = host(self.upper())?;
        if let Some(upper) = upper {
            for entry in host(upper.entries())? {
                tick()?;
                let entry = host(entry)?;
                if !entry
                    .metadata()
                    .is_ok_and(|metadata| marks::is_whiteout(upper, &entry.file_name(), &metadata))
                {
                    add(entry)?;
                }
            }
        }
        for entry in self
            .lower
            .iter()
            .map(|lower| host(lower.entries()))
            .next()
            .transpose()?
            .into_iter()
            .flatten()
        {
            tick()?;
            let entry = host(entry)?;
            if host(upper.map_or(Ok(None), |upper| marks::look_up(upper, &entry.file_name())))?
                .is_none()
            {
                add(entry)?;
            }
        }
        Ok(())
    }

    /// Lets `create` make a new `name` in the upper folder.
    pub(super) fn create<T>(
        &self,
        name: &OsStr,
        create: impl FnOnce(&Dir) -> io::Result<T>,
    ) -> Result<T> {
        if host(self.find(name))?.is_some() {
            return Err(Errno::Exists.into());
        }
        let upper = host(self.ensure_upper())?;
        let was_deleted = upper.remove_file(name).is_ok();
        let created = create(upper);
        match &created {
            Ok(_) => host(self.hide_below(upper, name))?,
            Err(_) if was_deleted => host(marks::create_whiteout(upper, name))?,
            Err(_) => {}
        }
        host(created)
    }

    /// Keeps a new folder from merging with the host's folder of the same name.
    fn hide_below(&self, upper: &Dir, name: &OsStr) -> io::Result<()> {
        let Some(lower) = self.lower_folder(name)? else {
            return Ok(());
        };
        marks::subfolder(upper, name)?.map_or(Ok(()), |upper| marks::hide_lower(&upper, &lower))
    }

    /// The upper folder, with its own copy of `name`. A file that is about to be emptied needs no content.
    pub(super) fn copy_up(&self, name: &OsStr, keeps_content: bool) -> Result<Arc<Dir>> {
        let found = self.existing(name)?;
        if found.is_upper {
            return Ok(found.dir);
        }
        let upper = host(self.ensure_upper())?;
        if found.metadata.is_dir() {
            host(marks::mirror_folder(upper, &found.dir, name))?;
        } else if found.metadata.is_symlink() {
            host(marks::create_link(
                upper,
                name,
                &host(found.dir.read_link_contents(name))?,
            ))?;
        } else if found.metadata.is_file() {
            let copy = Draft::of(&self.work, &found, name, keeps_content)?;
            // Another process may have got there first, while this one ticked.
            if host(marks::look_up(upper, name))?.is_none() {
                host(self.work.rename(&copy.name, upper, name))?;
            }
        } else {
            return Err(Errno::PermissionDenied.into());
        }
        Ok(upper.clone())
    }

    pub(super) fn remove_file(&self, name: &OsStr) -> Result<()> {
        let upper = host(self.ensure_upper())?;
        if self.existing(name)?.is_upper {
            host(upper.remove_file_or_symlink(name))?;
        }
        self.mark_deleted(upper, name)
    }

    pub(super) fn remove_dir(self: &Arc<Self>, name: &OsStr) -> Result<()> {
        self.open_dir(name)?.list(|_| Err(Errno::NotEmpty.into()))?;
        let upper = host(self.ensure_upper())?;
        if self.existing(name)?.is_upper {
            // It holds only whiteouts.
            host(upper.remove_dir_all(name))?;
        }
        self.mark_deleted(upper, name)
    }

    fn mark_deleted(&self, upper: &Dir, name: &OsStr) -> Result<()> {
        host(
            self.in_lower(name)
                .and_then(|below| below.map_or(Ok(()), |_| marks::create_whiteout(upper, name))),
        )
    }

    pub(super) fn rename(
        self: &Arc<Self>,
        name: &OsStr,
        to: &Arc<Self>,
        new_name: &OsStr,
    ) -> Result<()> {
        let is_dir = self.existing(name)?.metadata.is_dir();
        // As on overlayfs. `mv` then copies the folder.
        if is_dir && self.open_dir(name)?.lower.is_some() {
            return Err(Errno::CrossDevice.into());
        }
        let upper = self.copy_up(name, true)?;
        if is_dir {
            if host(to.find(new_name))?.is_some() {
                to.remove_dir(new_name)?;
            }
            to.create(new_name, |target| upper.rename(name, target, new_name))?;
        } else {
            host(upper.rename(name, host(to.ensure_upper())?, new_name))?;
        }
        self.mark_deleted(&upper, name)
    }
}

/// A copy in the work folder. A limit that stops the copying leaves nothing in the overlay.
struct Draft<'a> {
    work: &'a Dir,
    name: String,
}

impl<'a> Draft<'a> {
    fn of(work: &'a Dir, found: &Found, name: &OsStr, keeps_content: bool) -> Result<Self> {
        static COUNT: AtomicU64 = AtomicU64::new(0);
        let draft = Self {
            work,
            name: format!(
                "copy-{}-{}",
                std::process::id(),
                COUNT.fetch_add(1, Ordering::Relaxed)
            ),
        };
        let mut copy = host(work.create(&draft.name))?;
        if keeps_content {
            let options = OpenOptions::new()
                .read(true)
                .follow(FollowSymlinks::No)
                .nonblock(true)
                .clone();
            let mut original = host(found.dir.open_with(name, &options))?;
            let mut buffer = [0; 32 << 10];
            while let count @ 1.. = host(original.read(&mut buffer))? {
                host(copy.write_all(&buffer[..count]))?;
                tick_bytes(count)?;
            }
        }
        let time = |time: io::Result<_>| time.ok().map(SystemTimeSpec::Absolute);
        host(work.set_times(
            &draft.name,
            time(found.metadata.accessed()),
            time(found.metadata.modified()),
        ))?;
        host(copy.set_permissions(super::metadata::without_set_id(&found.metadata)?))?;
        Ok(draft)
    }
}

impl Drop for Draft<'_> {
    fn drop(&mut self) {
        // It is gone already if it was moved into place.
        self.work.remove_file(&self.name).ok();
    }
}
