//! Overlay mounts: the host's folder is only read, and changes go to an upper folder.
//!
//! Each operation finds, copies or frees a name, and then acts on one plain folder. The upper
//! folder has overlayfs's format, so a real program may have changed it between any two of our
//! steps.

use std::ffi::{OsStr, OsString};
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, OnceLock};

use cap_fs_ext::{
    DirExt, FollowSymlinks, OpenOptionsFollowExt, OpenOptionsSyncExt, SystemTimeSpec,
};
use cap_std::fs::{Dir, DirEntry, Metadata, OpenOptions};
use sandbox_overlay::copy::FileCopy;
use sandbox_overlay::{Layer, WriteLog, marks};

use super::host;
use super::usage::{ENTRY_BYTES, disk_bytes};
use crate::budget::{charge_disk, release_disk};
use crate::{Errno, Result, tick, tick_bytes};

/// A folder of an overlay. A name in `upper` hides the same name in `lower`, and a whiteout there
/// hides both. Nothing is ever written to `lower`.
pub(super) struct MergedDir {
    /// Where it is, unless it is the top.
    parent: Option<(Arc<MergedDir>, OsString)>,
    /// The host's folder, unless the overlay hides it or there is none.
    lower: Option<Arc<Dir>>,
    /// It is made on the first change, maybe through another handle, so it is looked for until it
    /// is found.
    upper: OnceLock<Arc<Dir>>,
    /// Where a copy is made, before it is moved into `upper`.
    work: Arc<Dir>,
    /// The host's path, whether or not the host has it.
    path: PathBuf,
    /// Every name that is changed must be noted there first, or the books may miss the change.
    write_log: WriteLog,
}

/// Where a name really is.
pub(super) struct Found {
    pub(super) dir: Arc<Dir>,
    pub(super) metadata: Metadata,
    pub(super) is_upper: bool,
}

impl MergedDir {
    pub(super) fn top(layer: &Layer) -> io::Result<Self> {
        let open = |path: &Path| super::name::open_canonical(path).map(Arc::new);
        let lower = open(layer.host())?;
        let upper = open(&layer.upper())?;
        let work = open(&layer.work())?;
        Ok(Self {
            parent: None,
            lower: Some(lower),
            upper: upper.into(),
            work,
            path: layer.host().into(),
            write_log: layer.write_log().clone(),
        })
    }

    fn note_write(&self, name: &OsStr) {
        self.write_log.note(self.path.join(name));
    }

    /// The device of the host's folder.
    pub(super) fn host_device(&self) -> io::Result<u64> {
        let lower = self.lower.as_ref().ok_or(ErrorKind::NotFound)?;
        Ok(super::metadata::describe(&lower.dir_metadata()?).device)
    }

    /// The host's folder, if the overlay has changed nothing in it or below it.
    pub(super) fn untouched_lower(&self) -> Option<&Arc<Dir>> {
        match self.upper() {
            Ok(None) => self.lower.as_ref(),
            _ => None,
        }
    }

    fn upper(&self) -> io::Result<Option<&Arc<Dir>>> {
        if self.upper.get().is_none()
            && let Some((parent, name)) = &self.parent
            && let Some(above) = parent.upper()?
            && let Some(dir) = marks::subfolder(above, name)?
        {
            self.upper.get_or_init(|| Arc::new(dir));
        }
        Ok(self.upper.get())
    }

    /// The upper folder. If there is none, it is made, with those above it.
    fn ensure_upper(&self) -> io::Result<&Arc<Dir>> {
        if let Some(upper) = self.upper()? {
            return Ok(upper);
        }
        let (parent, name) = self.parent.as_ref().ok_or(ErrorKind::NotFound)?;
        let parent_upper = parent.ensure_upper()?;
        let parent_lower = parent.lower.as_ref().ok_or(ErrorKind::NotFound)?;
        let dir = marks::mirror_folder(parent_upper, parent_lower, name)?;
        Ok(self.upper.get_or_init(|| Arc::new(dir)))
    }

    pub(super) fn in_lower(&self, name: &OsStr) -> io::Result<Option<Found>> {
        let Some(dir) = &self.lower else {
            return Ok(None);
        };
        let Some(metadata) = marks::look_up(dir, name)? else {
            return Ok(None);
        };
        Ok(Some(Found {
            dir: dir.clone(),
            metadata,
            is_upper: false,
        }))
    }

    fn lower_folder(&self, name: &OsStr) -> io::Result<Option<Dir>> {
        match &self.lower {
            Some(lower) => marks::subfolder(lower, name),
            None => Ok(None),
        }
    }

    pub(super) fn find(&self, name: &OsStr) -> io::Result<Option<Found>> {
        if let Some(dir) = self.upper()?
            && let Some(metadata) = marks::look_up(dir, name)?
        {
            if marks::is_whiteout(dir, name, &metadata) {
                return Ok(None);
            }
            return Ok(Some(Found {
                dir: dir.clone(),
                metadata,
                is_upper: true,
            }));
        }
        self.in_lower(name)
    }

    pub(super) fn existing(&self, name: &OsStr) -> Result<Found> {
        let found = host(self.find(name))?;
        found.ok_or(Errno::NotFound.into())
    }

    pub(super) fn open_dir(self: &Arc<Self>, name: &OsStr) -> Result<Self> {
        let found = self.existing(name)?;
        let dir = Arc::new(host(found.dir.open_dir_nofollow(name))?);
        let (upper, lower) = if !found.is_upper {
            (OnceLock::new(), Some(dir))
        } else if marks::is_opaque(&dir) {
            // It has replaced the host's folder, rather than changed it.
            (OnceLock::from(dir), None)
        } else {
            let lower = host(self.lower_folder(name))?;
            (OnceLock::from(dir), lower.map(Arc::new))
        };
        Ok(Self {
            parent: Some((self.clone(), name.into())),
            lower,
            upper,
            work: self.work.clone(),
            path: self.path.join(name),
            write_log: self.write_log.clone(),
        })
    }

    pub(super) fn list(&self, mut add: impl FnMut(DirEntry) -> Result<()>) -> Result<()> {
        let upper = host(self.upper())?;
        if let Some(upper) = upper {
            for entry in host(upper.entries())? {
                tick()?;
                let entry = host(entry)?;
                let is_whiteout = match entry.metadata() {
                    Ok(metadata) => marks::is_whiteout(upper, &entry.file_name(), &metadata),
                    Err(_) => false,
                };
                if !is_whiteout {
                    add(entry)?;
                }
            }
        }
        if let Some(lower) = &self.lower {
            for entry in host(lower.entries())? {
                tick()?;
                let entry = host(entry)?;
                // A name that the upper folder has is either listed already or deleted.
                let is_hidden = match upper {
                    Some(upper) => host(marks::look_up(upper, &entry.file_name()))?.is_some(),
                    None => false,
                };
                if !is_hidden {
                    add(entry)?;
                }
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
        self.note_write(name);
        let upper = host(self.ensure_upper())?;
        // The name was not found, so all that can be in its way is a whiteout.
        let was_deleted = upper.remove_file(name).is_ok();
        let created = create(upper);
        match &created {
            Ok(_) => host(self.hide_below(upper, name))?,
            // The whiteout must come back, or the host's file would.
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
        match marks::subfolder(upper, name)? {
            Some(new_folder) => marks::hide_lower(&new_folder, &lower),
            None => Ok(()),
        }
    }

    /// The upper folder, with its own copy of `name`. A file that is about to be emptied needs no
    /// content.
    pub(super) fn copy_up(&self, name: &OsStr, keeps_content: bool) -> Result<Arc<Dir>> {
        let found = self.existing(name)?;
        self.note_write(name);
        if found.is_upper {
            // The file's other names change with it.
            if found.metadata.is_file() && super::metadata::describe(&found.metadata).links > 1 {
                self.write_log.note_unknown();
            }
            return Ok(found.dir);
        }
        let upper = host(self.ensure_upper())?;
        if found.metadata.is_dir() {
            host(marks::mirror_folder(upper, &found.dir, name))?;
        } else if found.metadata.is_symlink() {
            let target = host(found.dir.read_link_contents(name))?;
            host(marks::create_link(upper, name, &target))?;
        } else if found.metadata.is_file() {
            let copy = TempCopy::new(&self.work, &found, name, keeps_content)?;
            // Another process may have got there first, while this one ticked.
            if host(marks::look_up(upper, name))?.is_none() {
                let move_in = || self.work.rename(&copy.name, upper, name);
                host(marks::with_write_access(upper, move_in))?;
            }
        } else {
            return Err(Errno::PermissionDenied.into());
        }
        Ok(upper.clone())
    }

    pub(super) fn remove_file(&self, name: &OsStr) -> Result<()> {
        self.note_write(name);
        let upper = host(self.ensure_upper())?;
        if self.existing(name)?.is_upper {
            host(upper.remove_file_or_symlink(name))?;
        }
        self.mark_deleted(upper, name)
    }

    pub(super) fn remove_dir(self: &Arc<Self>, name: &OsStr) -> Result<()> {
        // The first entry, if there is one, ends the listing with this error.
        self.open_dir(name)?.list(|_| Err(Errno::NotEmpty.into()))?;
        self.note_write(name);
        let upper = host(self.ensure_upper())?;
        if self.existing(name)?.is_upper {
            // It holds only whiteouts.
            host(upper.remove_dir_all(name))?;
        }
        self.mark_deleted(upper, name)
    }

    /// Leaves a whiteout, if the host's folder has a name that would otherwise show through.
    fn mark_deleted(&self, upper: &Dir, name: &OsStr) -> Result<()> {
        if host(self.in_lower(name))?.is_some() {
            host(marks::create_whiteout(upper, name))?;
        }
        Ok(())
    }

    pub(super) fn rename(
        self: &Arc<Self>,
        name: &OsStr,
        to: &Arc<Self>,
        new_name: &OsStr,
    ) -> Result<()> {
        let is_dir = self.existing(name)?.metadata.is_dir();
        // As on overlayfs, a folder with a part on the host cannot move. `mv` then copies it.
        if is_dir && self.open_dir(name)?.lower.is_some() {
            return Err(Errno::CrossDevice.into());
        }
        let upper = self.copy_up(name, true)?;
        to.note_write(new_name);
        if is_dir {
            // A rename cannot put a folder over a whiteout, or over a folder that holds some. So
            // the name is freed first.
            if host(to.find(new_name))?.is_some() {
                to.remove_dir(new_name)?;
            }
            to.create(new_name, |target| upper.rename(name, target, new_name))?;
        } else {
            let target = host(to.ensure_upper())?;
            host(upper.rename(name, target, new_name))?;
        }
        self.mark_deleted(&upper, name)
    }
}

/// A copy in the work folder, which is removed when this is dropped. So a limit that stops the
/// copying leaves nothing in the overlay.
struct TempCopy<'a> {
    work: &'a Dir,
    name: String,
}

impl<'a> TempCopy<'a> {
    fn new(work: &'a Dir, found: &Found, name: &OsStr, keeps_content: bool) -> Result<Self> {
        // Other sandboxes, in this host process or another, may share the work folder.
        static COUNT: AtomicU64 = AtomicU64::new(0);
        let number = COUNT.fetch_add(1, Ordering::Relaxed);
        let copy = Self {
            work,
            name: format!("copy-{}-{number}", std::process::id()),
        };
        let file = host(work.create(&copy.name))?;
        if keeps_content {
            let copied = copy_content(&found.dir, name, &file)?;
            // From here on it counts as the disk stores it, as it will when it is removed.
            release_disk(copied);
            charge_disk(disk_bytes(&super::metadata::describe(&host(
                file.metadata(),
            )?)))?;
        } else {
            charge_disk(ENTRY_BYTES)?;
        }
        let accessed = found.metadata.accessed().ok().map(SystemTimeSpec::Absolute);
        let modified = found.metadata.modified().ok().map(SystemTimeSpec::Absolute);
        host(work.set_times(&copy.name, accessed, modified))?;
        let permissions = super::metadata::without_set_id(&found.metadata)?;
        host(file.set_permissions(permissions))?;
        Ok(copy)
    }
}

/// Charges the disk as it goes, and tells how much.
fn copy_content(dir: &Dir, name: &OsStr, target: &cap_std::fs::File) -> Result<u64> {
    let mut options = OpenOptions::new();
    // The name may have become a link or a pipe since it was found.
    options.read(true).follow(FollowSymlinks::No).nonblock(true);
    let original = host(dir.open_with(name, &options))?.into_std();
    let target = host(target.try_clone())?.into_std();
    let mut copy = host(FileCopy::new(&original, &target))?;
    let mut copied = 0;
    loop {
        let count = host(copy.advance())?;
        if count == 0 {
            return Ok(copied);
        }
        copied += count as u64;
        charge_disk(count as u64)?;
        tick_bytes(count)?;
    }
}

impl Drop for TempCopy<'_> {
    fn drop(&mut self) {
        // It is gone already if it was moved into place.
        self.work.remove_file(&self.name).ok();
    }
}
