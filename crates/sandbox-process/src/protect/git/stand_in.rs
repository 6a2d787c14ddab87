//! Shapes a mask like the tracked file that it hides.
//!
//! Git takes a file of another size for modified without a look, and never trusts the stat of an
//! empty one. So a mask is filled up with line feeds, to the size that the index has noted.

use std::fs::{File, Metadata};
use std::io::{self, Read, Write};
use std::os::unix::ffi::OsStrExt;
use std::path::Path;
use std::time::{Duration, UNIX_EPOCH};

use cap_std::fs::{Dir, OpenOptions};
use rustix::fs::{FileType, Mode, OFlags, fchmod};
use sandbox_guard::git::{FileStat, is_blob_id};

use super::index::stat_of;

/// The masks are in memory. Beyond this much filling in one call, each gets a single line feed.
const MOST_FILLING: usize = 4 << 20;

/// What the index says of a path.
pub(super) struct Tracked {
    pub(super) id: Vec<u8>,
    pub(super) mode: u32,
    pub(super) size: usize,
}

/// The folder that holds a call's masks.
pub(super) struct Masks {
    store: Dir,
    filling_left: usize,
}

impl Masks {
    pub(super) fn new(store: Dir) -> Self {
        Self {
            store,
            filling_left: MOST_FILLING,
        }
    }

    /// Shapes the mask of a file.
    pub(super) fn shape(&mut self, name: &Path, tracked: &Tracked) -> io::Result<FileStat> {
        let mut options = OpenOptions::new();
        options.read(true).append(true).create(true);
        let mut file = self.store.open_with(name, &options)?.into_std();
        let mut shown = Vec::new();
        file.read_to_end(&mut shown)?;
        if !is_blob_id(&tracked.id, &shown) {
            self.fill(&mut file, shown.len(), tracked.size)?;
        }
        fchmod(&file, Mode::from_raw_mode(0o644 | tracked.mode & 0o111))?;
        // Git would also distrust the stat of a file that is newer than the index.
        file.set_modified(UNIX_EPOCH + Duration::from_secs(1))?;
        Ok(stat_of(&file.metadata()?))
    }

    fn fill(&mut self, file: &mut File, size: usize, wanted: usize) -> io::Result<()> {
        let mut missing = wanted.saturating_sub(size);
        if missing > self.filling_left {
            missing = 0;
        }
        self.filling_left -= missing;
        if size + missing == 0 {
            missing = 1;
        }
        file.write_all(&vec![b'\n'; missing])
    }

    /// Adds a tracked path to the mask of a folder, where git would otherwise take it for deleted.
    /// `host` is the path that it stands for.
    pub(super) fn add(
        &mut self,
        name: &Path,
        tracked: &Tracked,
        host: &Path,
    ) -> io::Result<Option<FileStat>> {
        self.store.create_dir_all(name.parent().unwrap_or(name))?;
        match FileType::from_raw_mode(tracked.mode) {
            FileType::RegularFile => self.shape(name, tracked).map(Some),
            FileType::Symlink => {
                // Only a target that git has anyway may show.
                let is_known =
                    |target: &Path| is_blob_id(&tracked.id, target.as_os_str().as_bytes());
                let target = host.read_link().ok().filter(|target| is_known(target));
                self.store
                    .symlink_contents(target.unwrap_or("masked".into()), name)?;
                Ok(Some(stat_of(&self.link_metadata(name)?)))
            }
            // A submodule that is not checked out counts as unchanged.
            _ => self.store.create_dir_all(name).map(|()| None),
        }
    }

    fn link_metadata(&self, name: &Path) -> io::Result<Metadata> {
        let parent = self.store.open_dir(name.parent().unwrap_or(name))?;
        let flags = OFlags::PATH | OFlags::NOFOLLOW | OFlags::CLOEXEC;
        let last = name.file_name().unwrap_or_default();
        File::from(rustix::fs::openat(parent, last, flags, Mode::empty())?).metadata()
    }
}
