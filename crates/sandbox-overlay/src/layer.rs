//! The overlay on one host folder.
//!
//! Its folder holds `host` (that path), `upper` and `work` (as overlayfs wants them), `baseline`, `guards`, and, while
//! a call runs or after one was killed, `started`.

use std::ffi::OsStr;
use std::io::{self, ErrorKind, Write};
use std::path::{Path, PathBuf};

use bstr::ByteVec;
use cap_std::fs::Dir;
use sandbox_core::{Error, Result};

use crate::baseline::Baseline;
use crate::marks;
use crate::side::{Shape, Side, remove_tree, set_mode};
use crate::store::failure;

const STARTED: &str = "started";
const BASELINE: &str = "baseline";

/// The overlay on one host folder.
pub struct Layer {
    path: PathBuf,
    dir: Dir,
    host: PathBuf,
}

/// Both of its folders, open.
pub(crate) struct Sides {
    pub upper: Side,
    pub host: Side,
    /// The store, where that lies in the host's folder. It is no part of the project.
    pub own_path: Option<PathBuf>,
}

impl Layer {
    pub(crate) fn open(path: PathBuf) -> Result<Option<Self>> {
        let opened = Side::open(&path).and_then(|side| Ok((side.0.read("host")?, side.0)));
        let (host, dir) = match opened {
            Err(error) if error.kind() == ErrorKind::NotFound => return Ok(None),
            opened => opened.map_err(failure(&path))?,
        };
        let host = host
            .into_path_buf()
            .map_err(|error| Error::InvalidState(format!("{}: {error}", path.display())))?;
        Ok(Some(Self { path, dir, host }))
    }

    pub(crate) fn create(path: PathBuf, host: &Path) -> Result<Self> {
        let create = || {
            std::fs::create_dir_all(&path)?;
            let layer = Self {
                path: path.clone(),
                dir: Side::open(&path)?.0,
                host: host.into(),
            };
            layer.dir.create_dir_all("upper")?;
            layer.dir.create_dir_all("work")?;
            set_mode(
                &layer.dir,
                "upper".as_ref(),
                Shape::of(&Side::open(host)?.0.dir_metadata()?).mode | 0o700,
            )?;
            layer.hide_store()?;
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
        let (mut upper, mut names) = (self.sides()?.upper.0, relative.iter());
        while let Some(name) = names.next() {
            let Some(found) = marks::look_up(&upper, name)? else {
                return Ok(false);
            };
            match marks::subfolder(&upper, name)? {
                Some(folder) if !marks::is_opaque(&folder) => upper = folder,
                Some(_) => return Ok(true),
                None => return Ok(!found.is_file() || names.next().is_some() || path.is_dir()),
            }
        }
        Ok(false)
    }

    pub(crate) fn sides(&self) -> io::Result<Sides> {
        let store = self
            .path
            .parent()
            .and_then(|store| store.strip_prefix(&self.host).ok());
        let upper = marks::subfolder(&self.dir, "upper".as_ref())?.ok_or(ErrorKind::NotFound)?;
        Ok(Sides {
            upper: Side(upper),
            host: Side::open(&self.host)?,
            own_path: store.map(Path::to_owned),
        })
    }

    /// A command must not meet the upper folder within the lower one.
    fn hide_store(&self) -> io::Result<()> {
        let sides = self.sides()?;
        let Some(path) = &sides.own_path else {
            return Ok(());
        };
        let (mut upper, mut host) = (sides.upper.0, sides.host.0);
        for name in path.parent().unwrap_or(path) {
            upper = marks::subfolder(&upper, name)?
                .map_or_else(|| marks::mirror_folder(&upper, &host, name), Ok)?;
            host = host.open_dir(name)?;
        }
        let name = path.file_name().ok_or(ErrorKind::InvalidInput)?;
        remove_tree(&upper, name).and_then(|()| marks::create_whiteout(&upper, name))
    }

    pub(crate) fn begin_call(&self) -> Result<()> {
        self.end_call()?;
        self.dir.write(STARTED, "").map_err(failure(&self.path))
    }

    /// Notes what the host has at each path that the last call was the first to change.
    pub(crate) fn end_call(&self) -> Result<()> {
        let Some(started) =
            marks::look_up(&self.dir, STARTED.as_ref()).map_err(failure(&self.path))?
        else {
            return Ok(());
        };
        let mut baseline = self.baseline()?;
        let sides = self.sides().map_err(failure(&self.host))?;
        if baseline
            .record(&sides, &started)
            .map_err(failure(&self.host))?
        {
            self.save(&baseline)?;
        }
        self.dir.remove_file(STARTED).map_err(failure(&self.path))
    }

    pub(crate) fn baseline(&self) -> Result<Baseline> {
        match self.dir.read(BASELINE) {
            Err(error) if error.kind() == ErrorKind::NotFound => Ok(Baseline::default()),
            bytes => postcard::from_bytes(&bytes.map_err(failure(&self.path))?).map_err(|error| {
                Error::InvalidState(format!(
                    "{} is damaged: {error}",
                    self.path.join(BASELINE).display()
                ))
            }),
        }
    }

    pub(crate) fn save(&self, baseline: &Baseline) -> Result<()> {
        let bytes =
            postcard::to_allocvec(baseline).map_err(|error| Error::Internal(error.to_string()))?;
        replace_file(&self.dir, BASELINE, &bytes).map_err(failure(&self.path))
    }

    /// Shows the host's folder as it is. The upper folder itself stays, since a sandbox may hold it open.
    pub(crate) fn clear(&self) -> Result<()> {
        let clear = || {
            let upper =
                marks::subfolder(&self.dir, "upper".as_ref())?.ok_or(ErrorKind::NotFound)?;
            // Each name leaves in one step: a folder that is half removed would be a change of its own.
            for entry in upper.entries()? {
                remove_tree(&self.dir, "cleared".as_ref())?;
                let name = entry?.file_name();
                upper
                    .rename(&name, &self.dir, "cleared")
                    .or_else(|_| remove_tree(&upper, &name))?;
            }
            ["cleared", BASELINE, STARTED]
                .into_iter()
                .try_for_each(|name| remove_tree(&self.dir, name.as_ref()))?;
            if self.host.exists() {
                self.hide_store()
            } else {
                Ok(())
            }
        };
        clear().map_err(failure(&self.path))
    }
}

impl Sides {
    /// Makes the overlay show the host's `path` again.
    pub fn uncover(&self, path: &Path) -> io::Result<()> {
        let (mut upper, mut host) = (self.upper.0.try_clone()?, Some(self.host.0.try_clone()?));
        for name in path.parent().unwrap_or(path) {
            let Some(found) = marks::look_up(&upper, name)? else {
                return Ok(());
            };
            let below = host
                .as_ref()
                .map(|host| marks::subfolder(host, name))
                .transpose()?
                .flatten();
            let is_deleted = marks::is_whiteout(&upper, name, &found);
            upper = match (marks::subfolder(&upper, name)?, &host) {
                (Some(folder), _) => folder,
                (None, Some(host)) if is_deleted && below.is_some() => upper
                    .remove_file(name)
                    .and_then(|()| marks::mirror_folder(&upper, host, name))?,
                (None, _) => return Ok(()),
            };
            if let Some(below) = below
                .as_ref()
                .filter(|_| is_deleted || marks::is_opaque(&upper))
            {
                marks::hide_lower(&upper, below)?;
            }
            host = below;
        }
        remove_tree(&upper, path.file_name().unwrap_or(OsStr::new("")))
    }
}

/// Writes a file all at once, so that a killed process leaves the old one.
pub(crate) fn replace_file(dir: &Dir, name: &str, content: &[u8]) -> io::Result<()> {
    let temporary = format!("{name}.new");
    dir.create(&temporary)?.write_all(content)?;
    dir.rename(temporary, dir, name)
}
