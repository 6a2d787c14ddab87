//! What Linux's overlayfs needs of a layer, when it is mounted in a user namespace.
//!
//! Only the user's own ids exist there. It cannot change a file of another owner or group, since it
//! cannot make the copy. So such files are copied up beforehand, from outside. They are no change
//! until a command makes one, and `apply` gives them their owner and group back.

use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};
use std::time::{Instant, SystemTime};

use cap_fs_ext::{DirExt, SystemTimeSpec};
use cap_std::fs::{Dir, Metadata, MetadataExt};
use rustix::fs::{Access, AtFlags, accessat, fstatfs};
use rustix::process::{getegid, geteuid, getgroups};
use sandbox_core::{Error, Guard, Result};
use sandbox_guard::Guards;

use crate::baseline::{Entry, copy_at};
use crate::copy::FileCopy;
use crate::git::{self, Role};
use crate::marks::{self, platform};
use crate::reserve::is_full;
use crate::side::{Effort, remove_tree};
use crate::sides::{Sides, naming};
use crate::store::failure;
use crate::{Layer, Store};

const MOST_FOREIGN_FILES: usize = 10_000;
const MOST_FOREIGN_BYTES: u64 = 256 << 20;
/// Its modification time is when the host's folder is next searched for foreign files.
const NEXT_SEARCH: &str = "next-search";
/// A project of fewer names is searched before every call.
const SEARCHED_ALWAYS: usize = 2_000;
const OVERLAYFS: u64 = 0x794c_7630;

impl Store {
    /// Makes these layers ready to be mounted. Call it within [`during`](Self::during).
    pub fn prepare_mount(&self, layers: &[Layer], guards: &Guards) -> Result<()> {
        let _books = self.lock_books()?;
        layers
            .iter()
            .try_for_each(|layer| layer.prepare_mount(guards))
    }
}

impl Layer {
    /// Refuses a layer whose own folder is on a filesystem that overlayfs cannot write to.
    pub fn check_mountable(&self) -> Result<()> {
        let work = self
            .dir()
            .open_dir_nofollow("work")
            .map_err(failure(self.path()))?;
        let Some(cause) = unfit(&work) else {
            return Ok(());
        };
        Err(Error::Setup(format!(
            "{} cannot hold an overlay's changes, since {cause}; keep a session on a local filesystem such as ext4, XFS or Btrfs, or use the virtual backend",
            self.path().display()
        )))
    }

    fn prepare_mount(&self, guards: &Guards) -> Result<()> {
        self.make_room_for_mount();
        let sides = self.sides().map_err(failure(self.host()))?;
        let foreign = self
            .foreign_paths(&sides, guards)
            .map_err(failure(self.host()))?;
        if foreign.is_empty() {
            return Ok(());
        }
        check_amount(self.host(), &foreign)?;
        let work = self
            .dir()
            .open_dir_nofollow("work")
            .map_err(failure(self.path()))?;
        let mut copies = Vec::new();
        for (path, found) in &foreign {
            match copy_up(&sides, &work, path, found).map_err(naming(path)) {
                // A command must still be able to free the disk.
                Err(error) if is_full(&error) => break,
                copied => copied.map_err(failure(self.host()))?,
            }
            if found.is_file() {
                copies.push((path, copy_at(&sides, path).map_err(failure(path))?));
            }
        }
        // Now, or a host's edit during the call would conflict with a copy that nobody touched.
        let mut baseline = self.whole_baseline(&sides, Effort::unhurried())?;
        for (path, copy) in copies {
            baseline.set(
                path,
                Entry {
                    copy,
                    ..baseline.entry(path)
                },
            );
        }
        self.save(&mut baseline).ok();
        Ok(())
    }

    /// With no room for its own files, overlayfs mounts read-only.
    fn make_room_for_mount(&self) {
        let Ok(room) = rustix::fs::fstatvfs(self.dir()) else {
            return;
        };
        let has_inodes = room.f_files == 0 || room.f_favail >= 8;
        if !has_inodes || room.f_bavail < 8 {
            self.release_reserve();
        }
    }

    /// Each folder comes before what it holds.
    fn foreign_paths(
        &self,
        sides: &Sides,
        guards: &Guards,
    ) -> io::Result<Vec<(PathBuf, Metadata)>> {
        let has_one_group = getgroups()?.iter().all(|&group| group == getegid());
        let next_search = self
            .dir()
            .metadata(NEXT_SEARCH)
            .and_then(|file| file.modified());
        let is_early = next_search.is_ok_and(|time| SystemTime::now() < time.into_std());
        if is_early || has_one_group && !geteuid().is_root() {
            return Ok(Vec::new());
        }
        let started = Instant::now();
        let mut search = Search::default();
        let mut pending = vec![PathBuf::new()];
        while let Some(path) = pending.pop()
            && search.found.len() <= MOST_FOREIGN_FILES
        {
            // What we cannot read, no command can either.
            search.folder(sides, guards, path, &mut pending).ok();
        }
        if search.names > SEARCHED_ALWAYS && !search.has_met_any {
            // So that the search takes a small part of the time, however large the project.
            let next = SystemTime::now() + started.elapsed() * 100;
            let file = self.dir().create(NEXT_SEARCH);
            file.and_then(|file| file.into_std().set_modified(next))
                .ok();
        }
        Ok(search.found)
    }
}

#[derive(Default)]
struct Search {
    /// Those that the overlay does not have yet.
    found: Vec<(PathBuf, Metadata)>,
    has_met_any: bool,
    names: usize,
}

impl Search {
    fn folder(
        &mut self,
        sides: &Sides,
        guards: &Guards,
        path: PathBuf,
        pending: &mut Vec<PathBuf>,
    ) -> io::Result<()> {
        let folder = sides.folder(path, false)?;
        let host = folder.host.as_ref().ok_or(ErrorKind::NotFound)?;
        let ours = (geteuid().as_raw(), getegid().as_raw());
        for entry in host.entries()? {
            let entry = entry?;
            let name = entry.file_name();
            let found = entry.metadata()?;
            self.names += 1;
            let is_foreign = (found.uid(), found.gid()) != ours;
            if !is_foreign && !found.is_dir() {
                continue;
            }
            let spot = folder.spot(&name)?;
            // A copy would be ours, and give a right that the user lacks.
            let may_change = found.uid() == ours.0 || found.is_symlink() || may_write(host, &name);
            // Git never changes an object.
            let is_plain = found.is_file()
                && !matches!(git::role(&spot.path), Some(Role::Object | Role::Pack));
            let is_copyable = is_plain || found.is_dir() || found.is_symlink();
            if !may_change || !is_copyable {
                continue;
            }
            let is_masked = || {
                let guard = guards.guard_on(&sides.host_path.join(&spot.path));
                guard.is_some_and(Guard::is_mask)
            };
            // No command changes a secret, and it must not be copied about.
            if is_foreign && !spot.is_own && is_masked() {
                continue;
            }
            self.has_met_any |= is_foreign;
            if found.is_dir() && (!spot.is_own || !spot.hides_all) {
                pending.push(spot.path.clone());
            }
            if is_foreign && !spot.is_own {
                self.found.push((spot.path, found));
            }
        }
        Ok(())
    }
}

fn may_write(dir: &Dir, name: &std::ffi::OsStr) -> bool {
    accessat(
        dir,
        name,
        Access::READ_OK | Access::WRITE_OK,
        AtFlags::empty(),
    )
    .is_ok()
}

fn check_amount(host: &Path, foreign: &[(PathBuf, Metadata)]) -> Result<()> {
    let bytes: u64 = foreign.iter().map(|(_, found)| found.blocks() * 512).sum();
    if foreign.len() <= MOST_FOREIGN_FILES && bytes <= MOST_FOREIGN_BYTES {
        return Ok(());
    }
    let (path, found) = &foreign[0];
    Err(Error::Setup(format!(
        "a kernel overlay must first copy each file of another owner or group, and those in {} exceed \
         {MOST_FOREIGN_FILES} files or {} MiB. One is {path:?}, of owner {} and group {}; run as that \
         owner and group, give the files your own, or use the virtual backend",
        host.display(),
        MOST_FOREIGN_BYTES >> 20,
        found.uid(),
        found.gid()
    )))
}

fn copy_up(sides: &Sides, work: &Dir, path: &Path, found: &Metadata) -> io::Result<()> {
    const COPY: &str = "foreign";
    let mut above = PathBuf::new();
    let folders = if found.is_dir() {
        Some(path)
    } else {
        path.parent()
    };
    for name in folders.unwrap_or(path) {
        let folder = sides.folder(above.clone(), false)?;
        let (upper, host) = folder.upper.zip(folder.host).ok_or(ErrorKind::NotFound)?;
        sides.open_up(&above, 0o700)?;
        if marks::look_up(&upper, name)?.is_none() {
            marks::mirror_folder(&upper, &host, name)?;
        }
        above.push(name);
    }
    if found.is_dir() {
        return Ok(());
    }

    sides.open_up(&above, 0o700)?;
    let (upper, name) = sides.upper.place(path)?;
    if found.is_symlink() {
        let (host, _) = sides.host.place(path)?;
        return marks::create_link(&upper, name, &host.read_link_contents(name)?);
    }
    let original = match sides.host.file(path) {
        Err(error) if error.kind() == ErrorKind::PermissionDenied => return Ok(()),
        original => original?,
    };
    remove_tree(work, COPY.as_ref())?;
    let copy = work.create(COPY)?.into_std();
    FileCopy::new(&original, &copy)?.finish()?;
    crate::side::set_mode(work, COPY.as_ref(), found.mode() & 0o777)?;
    work.set_times(
        COPY,
        None,
        found.modified().ok().map(SystemTimeSpec::Absolute),
    )?;
    work.rename(COPY, &upper, name)
}

/// Why overlayfs cannot keep changes beside `work`, if it cannot.
fn unfit(work: &Dir) -> Option<String> {
    const PROBE: &str = "probe";
    if fstatfs(work).is_ok_and(|filesystem| filesystem.f_type as u64 == OVERLAYFS) {
        return Some("it lies on overlayfs itself, as a container's own files do".into());
    }
    if let Err(error) = platform::mark_as_twin(work)
        && !is_full(&error)
    {
        return Some(format!(
            "its filesystem has no extended attributes for users ({error})"
        ));
    }
    let created = platform::create_whiteout(work, PROBE.as_ref());
    work.remove_file(PROBE).ok();
    match created {
        Err(error) if !is_full(&error) && error.kind() != ErrorKind::AlreadyExists => Some(
            format!("its filesystem cannot mark a file as deleted ({error})"),
        ),
        _ => None,
    }
}
