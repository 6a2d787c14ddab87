//! The overlay on one host folder.
//!
//! Its folder holds `host` (that path), `upper` and `work` (as overlayfs wants them), `baseline`,
//! `guards`, `reserve`, and the files of the bookkeeping around a call and an apply.

use std::io::{self, ErrorKind, Write};
use std::path::{Path, PathBuf};

use bstr::ByteVec;
use cap_fs_ext::DirExt;
use cap_std::fs::Dir;
use sandbox_core::{Error, Result};

use crate::baseline::Baseline;
use crate::call::{Watch, WriteLog};
use crate::marks;
use crate::side::{Kind, Shape, Side, remove_tree, set_mode};
use crate::sides::Sides;
use crate::store::failure;

const BASELINE: &str = "baseline";

/// The overlay on one host folder.
pub struct Layer {
    path: PathBuf,
    dir: Dir,
    host: PathBuf,
    write_log: WriteLog,
}

impl Layer {
    pub(crate) fn open(path: PathBuf, write_log: WriteLog) -> Result<Option<Self>> {
        let opened = Side::open(&path).and_then(|side| Ok((side.0.read("host")?, side.0)));
        let (host, dir) = match opened {
            Err(error) if error.kind() == ErrorKind::NotFound => return Ok(None),
            opened => opened.map_err(failure(&path))?,
        };
        let host = host
            .into_path_buf()
            .map_err(|error| Error::InvalidState(format!("{}: {error}", path.display())))?;
        Ok(Some(Self {
            path,
            dir,
            host,
            write_log,
        }))
    }

    pub(crate) fn create(path: PathBuf, host: &Path, write_log: WriteLog) -> Result<Self> {
        let create = || {
            std::fs::create_dir_all(&path)?;
            let layer = Self {
                path: path.clone(),
                dir: Side::open(&path)?.0,
                host: host.into(),
                write_log,
            };
            layer.dir.create_dir_all("upper")?;
            layer.dir.create_dir_all("work")?;
            set_mode(
                &layer.dir,
                "upper".as_ref(),
                Shape::of(&Side::open(host)?.0.dir_metadata()?).mode | 0o700,
            )?;
            layer.hide_store()?;
            layer.create_call_files()?;
            // Last, so that a layer that is half made does not count.
            replace_file(&layer.dir, "host", host.as_os_str().as_encoded_bytes())?;
            Ok(layer)
        };
        create().map_err(failure(&path))
    }

    /// The folder that it covers.
    pub fn host(&self) -> &Path {
        &self.host
    }

    pub(crate) fn path(&self) -> &Path {
        &self.path
    }

    pub(crate) fn set_host(&mut self, host: &Path) -> Result<()> {
        self.forget_watch()?;
        self.replace("host", host.as_os_str().as_encoded_bytes())?;
        self.host = host.into();
        if self.host.exists() {
            self.hide_store().map_err(failure(&self.path))?;
        }
        Ok(())
    }

    /// Whether commands have written anything in it.
    pub(crate) fn is_used(&self) -> io::Result<bool> {
        Ok(self.open_upper()?.entries()?.next().is_some())
    }

    pub(crate) fn dir(&self) -> &Dir {
        &self.dir
    }

    /// The folder of changed files.
    pub fn upper(&self) -> PathBuf {
        self.path.join("upper")
    }

    /// A folder beside that, where files are prepared.
    pub fn work(&self) -> PathBuf {
        self.path.join("work")
    }

    /// Whether the host's `path` is out of sight: deleted, or replaced by a link or below one.
    pub fn hides(&self, path: &Path) -> io::Result<bool> {
        let Ok(relative) = path.strip_prefix(&self.host) else {
            return Ok(false);
        };
        let sides = self.sides()?;
        let mut above = PathBuf::new();
        for name in relative {
            let spot = sides.folder(above, false)?.spot(name)?;
            if !spot.is_own {
                return Ok(false);
            }
            if spot.hides_all {
                let is_file = spot.upper.is_some_and(|shape| shape.kind == Kind::File);
                return Ok(!is_file || spot.path != relative || path.is_dir());
            }
            above = spot.path;
        }
        Ok(false)
    }

    pub(crate) fn sides(&self) -> io::Result<Sides> {
        let store = self
            .path
            .parent()
            .and_then(|store| store.strip_prefix(&self.host).ok());
        Sides::new(self.open_upper()?, &self.host, store.map(Path::to_owned))
    }

    /// The top's own mode is never applied, so one that would lock everyone out is undone.
    pub(crate) fn open_upper(&self) -> io::Result<Dir> {
        let mode = Shape::of(&self.dir.symlink_metadata("upper")?).mode;
        if cfg!(unix) && mode & 0o700 != 0o700 {
            set_mode(&self.dir, "upper".as_ref(), mode | 0o700)?;
        }
        self.dir.open_dir_nofollow("upper")
    }

    /// Removes the copies that a killed call was making. Overlayfs looks after its own folder.
    pub(crate) fn clear_work(&self) {
        let Ok(work) = self.dir.open_dir_nofollow("work") else {
            return;
        };
        for entry in work.entries().into_iter().flatten().flatten() {
            work.remove_file(entry.file_name()).ok();
        }
    }

    /// A command must not meet the upper folder within the lower one.
    pub(crate) fn hide_store(&self) -> io::Result<()> {
        let sides = self.sides()?;
        let Some(path) = &sides.own_path else {
            return Ok(());
        };
        let mut upper = sides.upper.0.try_clone()?;
        let mut host = sides.host.0.try_clone()?;
        for name in path.parent().unwrap_or(path) {
            // A command has deleted or replaced a folder above it.
            if marks::look_up(&upper, name)?.is_some_and(|found| !found.is_dir()) {
                return Ok(());
            }
            upper = marks::subfolder(&upper, name)?
                .map_or_else(|| marks::mirror_folder(&upper, &host, name), Ok)?;
            host = host.open_dir(name)?;
        }
        let name = path.file_name().ok_or(ErrorKind::InvalidInput)?;
        let found = marks::look_up(&upper, name)?;
        if found.is_some_and(|found| marks::is_whiteout(&upper, name, &found)) {
            return Ok(());
        }
        remove_tree(&upper, name)?;
        marks::create_whiteout(&upper, name)
    }

    pub(crate) fn baseline(&self) -> Result<Baseline> {
        Baseline::open(&self.dir, BASELINE).map_err(|error| self.baseline_failure(error))
    }

    pub(crate) fn baseline_failure(&self, error: io::Error) -> Error {
        let path = self.path.join(BASELINE);
        if error.kind() != ErrorKind::InvalidData {
            return failure(&path)(error);
        }
        Error::InvalidState(format!("{} is damaged: {error}", path.display()))
    }

    pub(crate) fn save(&self, baseline: &mut Baseline) -> Result<()> {
        let watch = baseline.watch.take();
        self.with_room(|| baseline.save(&self.dir, BASELINE))
            .map_err(|error| self.baseline_failure(error))?;
        if let Some(watch) = watch {
            // Without it, the next call looks at everything.
            watch.save(&self.dir).ok();
        }
        Ok(())
    }

    /// Makes the next bookkeeping look at everything. Call it before anything but a call changes the layer.
    pub(crate) fn forget_watch(&self) -> Result<()> {
        Watch::remove(&self.dir).map_err(failure(&self.path))
    }

    /// Where a backend [tells what it writes](crate::Store::during_logged).
    pub fn write_log(&self) -> &WriteLog {
        &self.write_log
    }

    /// Writes one of its own files all at once.
    pub(crate) fn replace(&self, name: &str, content: &[u8]) -> Result<()> {
        self.with_room(|| replace_file(&self.dir, name, content))
            .map_err(failure(&self.path.join(name)))
    }

    /// Shows the host's folder as it is. The upper folder itself stays, since a sandbox may hold it open.
    pub(crate) fn clear(&self) -> Result<()> {
        self.forget_watch()?;
        let clear = || {
            let upper = self.open_upper()?;
            // Each name leaves in one step: a folder that is half removed would be a change of its own.
            for entry in upper.entries()? {
                remove_tree(&self.dir, "cleared".as_ref())?;
                let name = entry?.file_name();
                upper
                    .rename(&name, &self.dir, "cleared")
                    .or_else(|_| remove_tree(&upper, &name))?;
            }
            remove_tree(&self.dir, "cleared".as_ref())?;
            remove_tree(&self.dir, BASELINE.as_ref())?;
            if self.host.exists() {
                self.hide_store()?;
            }
            Ok(())
        };
        clear().map_err(failure(&self.path))
    }
}

/// Writes a file all at once, so that a killed process leaves the old one.
pub(crate) fn replace_file(dir: &Dir, name: &str, content: &[u8]) -> io::Result<()> {
    let temporary = format!("{name}.new");
    let written = dir.create(&temporary)?.write_all(content);
    if written.is_err() {
        // On a full disk, what there is of it takes the last room.
        dir.remove_file(&temporary).ok();
    }
    written?;
    dir.rename(temporary, dir, name)
}
