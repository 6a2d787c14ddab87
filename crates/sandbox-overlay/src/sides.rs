//! An overlay's upper folder and the host's, side by side.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::ffi::{OsStr, OsString};
use std::io::{self, BufRead, BufReader, ErrorKind};
use std::path::{Path, PathBuf};

use cap_std::fs::{Dir, Metadata};

use crate::marks;
use crate::side::{Effort, Shape, Side, Stoppable, is_folder, remove_tree, set_mode};

/// Both of a layer's folders, open.
pub(crate) struct Sides {
    pub upper: Side,
    pub host: Side,
    pub host_path: PathBuf,
    /// The store, where that lies in the host's folder. It is no part of the project.
    pub own_path: Option<PathBuf>,
    /// What a command closed with `chmod` and we had to open, with the mode that it gets back.
    opened: RefCell<BTreeMap<PathBuf, u32>>,
}

/// One path as a folder, on the sides that have it.
pub(crate) struct Folder<'a> {
    sides: &'a Sides,
    pub path: PathBuf,
    pub upper: Option<Dir>,
    pub host: Option<Dir>,
    /// Whether the overlay shows nothing of the host's in it.
    hides_host: bool,
}

/// A path where the overlay has something of its own, or hides something of the host's.
pub(crate) struct Spot {
    pub path: PathBuf,
    /// What commands see.
    pub upper: Option<Shape>,
    pub host: Option<Metadata>,
    /// Whether the upper folder has this very name, if only as a whiteout.
    pub is_own: bool,
    /// Whether the overlay shows nothing of the host's below it.
    pub hides_all: bool,
}

impl Spot {
    pub fn host_shape(&self) -> Option<Shape> {
        self.host.as_ref().map(Shape::of)
    }

    pub fn is_upper_folder(&self) -> bool {
        self.upper.is_some_and(Shape::is_folder)
    }

    pub fn is_host_folder(&self) -> bool {
        self.host.as_ref().is_some_and(Metadata::is_dir)
    }
}

impl Sides {
    pub fn new(upper: Dir, host_path: &Path, own_path: Option<PathBuf>) -> io::Result<Self> {
        Ok(Self {
            upper: Side(upper),
            host: Side::open(host_path)?,
            host_path: host_path.into(),
            own_path,
            opened: RefCell::default(),
        })
    }

    pub fn folder(&self, path: PathBuf, hides_host: bool) -> io::Result<Folder<'_>> {
        Ok(Folder {
            sides: self,
            upper: self.upper.folder(&path).map_err(naming(&path))?,
            host: self.host.folder(&path).map_err(naming(&path))?,
            path,
            hides_host,
        })
    }

    /// Whether a path has the same content on both sides, where it has `shape` on both.
    pub fn are_equal(&self, path: &Path, shape: Shape, effort: Effort) -> io::Result<bool> {
        if !shape.has_content() {
            return Ok(true);
        }
        let open = |side: &Side| -> io::Result<_> {
            let (size, content) = side.content(path, shape.kind)?;
            let content = Stoppable(content, move || effort.allows(size));
            Ok(BufReader::with_capacity(32 << 10, content))
        };
        let mut upper = open(&self.upper)?;
        let mut host = open(&self.host)?;
        loop {
            let left = upper.fill_buf()?;
            let right = host.fill_buf()?;
            let count = left.len().min(right.len());
            if count == 0 || left[..count] != right[..count] {
                return Ok(left == right);
            }
            upper.consume(count);
            host.consume(count);
        }
    }

    /// Gives us the `rights` on a path of the upper folder, until [`Self::restore_modes`].
    pub fn open_up(&self, path: &Path, rights: u32) -> io::Result<()> {
        // The top is always open.
        if path.file_name().is_none() {
            return Ok(());
        }
        let (dir, name) = self.upper.place(path)?;
        let mode = Shape::of(&dir.symlink_metadata(name)?).mode;
        if mode & rights != rights {
            self.opened.borrow_mut().entry(path.into()).or_insert(mode);
            set_mode(&dir, name, mode | rights)?;
        }
        Ok(())
    }

    pub fn set_upper_mode(&self, path: &Path, mode: u32) -> io::Result<()> {
        self.opened.borrow_mut().remove(path);
        let (dir, name) = self.upper.place(path)?;
        set_mode(&dir, name, mode)?;
        self.open_up(path, 0o500)
    }

    pub fn restore_modes(&self) {
        for (path, mode) in self.opened.take().into_iter().rev() {
            // It fails for what has been removed since.
            if let Ok((dir, name)) = self.upper.place(&path) {
                set_mode(&dir, name, mode).ok();
            }
        }
    }

    /// Whether the upper folder's `path`, which `found` describes, is a whiteout.
    pub fn has_whiteout(&self, path: &Path, found: &Metadata) -> bool {
        let place = self.upper.place(path);
        place.is_ok_and(|(dir, name)| marks::is_whiteout(&dir, name, found))
    }

    /// Removes a name of the upper folder, so that the host's shows through.
    pub fn remove_upper(&self, path: &Path) -> io::Result<()> {
        self.open_up(path.parent().unwrap_or(path), 0o700)?;
        let (dir, name) = self.upper.place(path)?;
        remove_tree(&dir, name)
    }

    /// Makes the overlay show the host's `path` again, even if a folder above it was deleted.
    pub fn uncover(&self, path: &Path) -> io::Result<()> {
        let mut above = PathBuf::new();
        for name in path.parent().unwrap_or(path) {
            let parent = self.folder(above.clone(), false)?;
            let upper = parent.upper.as_ref().ok_or(ErrorKind::NotFound)?;
            above.push(name);
            let spot = parent.spot(name)?;
            if !spot.is_own {
                return Ok(());
            }
            if spot.is_upper_folder() {
                continue;
            }
            if spot.upper.is_some() {
                let message = format!("{} is no folder now, so name that", above.display());
                return Err(io::Error::other(message));
            }
            let Some(host) = parent.host.as_ref().filter(|_| spot.is_host_folder()) else {
                return Ok(());
            };
            self.remove_upper(&above)?;
            let twin = marks::mirror_folder(upper, host, name)?;
            self.open_up(&above, 0o700)?;
            marks::hide_lower(&twin, &host.open_dir(name)?)?;
        }
        self.remove_upper(path)
    }
}

impl Drop for Sides {
    fn drop(&mut self) {
        self.restore_modes();
    }
}

impl Folder<'_> {
    /// The names of its spots, each with whether it is a folder in the upper one.
    pub fn names(&self) -> io::Result<BTreeMap<OsString, bool>> {
        let mut names = BTreeMap::new();
        if let Some(host) = self.host.as_ref().filter(|_| self.hides_host) {
            for entry in host.entries().map_err(naming(&self.path))? {
                names.insert(entry?.file_name(), false);
            }
        }
        if let Some(upper) = &self.upper {
            for entry in upper.entries().map_err(naming(&self.path))? {
                let entry = entry?;
                names.insert(entry.file_name(), is_folder(&entry)?);
            }
        }
        Ok(self.without_store(names))
    }

    /// The same among `wanted`, in a folder that does not hide the host's.
    pub fn names_among<'a>(
        &self,
        wanted: impl Iterator<Item = &'a OsString>,
    ) -> io::Result<BTreeMap<OsString, bool>> {
        let mut names = BTreeMap::new();
        let Some(upper) = &self.upper else {
            return Ok(names);
        };
        for name in wanted {
            if let Some(found) = marks::look_up(upper, name).map_err(naming(&self.path))? {
                names.insert(name.clone(), found.is_dir());
            }
        }
        Ok(self.without_store(names))
    }

    fn without_store(&self, mut names: BTreeMap<OsString, bool>) -> BTreeMap<OsString, bool> {
        if let Some(own) = &self.sides.own_path
            && own.parent() == Some(&self.path)
        {
            names.remove(own.file_name().unwrap_or_default());
        }
        names
    }

    /// Afterwards, what the upper folder has there can be read.
    pub fn spot(&self, name: &OsStr) -> io::Result<Spot> {
        let path = self.path.join(name);
        let mut spot = Spot {
            path: path.clone(),
            upper: None,
            host: None,
            is_own: false,
            hides_all: true,
        };
        if let Some(host) = &self.host {
            spot.host = marks::look_up(host, name).map_err(naming(&path))?;
        }
        let Some(upper) = &self.upper else {
            return Ok(spot);
        };
        let Some(found) = marks::look_up(upper, name).map_err(naming(&path))? else {
            return Ok(spot);
        };
        spot.is_own = true;
        if marks::is_whiteout(upper, name, &found) {
            return Ok(spot);
        }

        let mut shape = Shape::of(&found);
        let needed = if shape.is_folder() { 0o500 } else { 0o400 };
        if cfg!(unix) && shape.mode & needed != needed {
            self.sides.open_up(&path, needed).map_err(naming(&path))?;
        }
        if let Some(&mode) = self.sides.opened.borrow().get(&path) {
            shape.mode = mode;
        }
        spot.upper = Some(shape);
        if shape.is_folder() && !self.hides_host {
            let inside = marks::subfolder(upper, name).map_err(naming(&path))?;
            spot.hides_all = inside.as_ref().is_none_or(marks::is_opaque);
        }
        Ok(spot)
    }
}

/// Puts the path before an error's message.
pub(crate) fn naming(path: &Path) -> impl Fn(io::Error) -> io::Error {
    move |error| io::Error::new(error.kind(), format!("{}: {error}", path.display()))
}
