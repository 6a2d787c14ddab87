//! What the host had at each changed path when it was first changed. It tells a command's change from the host's.

use std::collections::{BTreeMap, BTreeSet};
use std::io;
use std::path::{Path, PathBuf};

use cap_std::fs::{Dir, Metadata};
use serde::{Deserialize, Serialize};

use crate::layer::Sides;
use crate::marks;
use crate::side::{BlobId, Shape, Side};

/// The order of its fields is part of the stored format.
#[derive(Default, Serialize, Deserialize)]
pub(crate) struct Baseline {
    versions: BTreeMap<Vec<u8>, Version>,
    /// Folders that the overlay added or replaced whole. Below one, a path with no version did not exist.
    complete: BTreeSet<Vec<u8>>,
}

/// The order of its variants is part of the stored format.
#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
pub(crate) enum Version {
    Absent,
    Present(Shape, BlobId),
    /// The host changed it during the very call that did, or it cannot be read.
    Unknown,
}

impl Version {
    pub fn read(side: &Side, path: &Path, shape: Option<Shape>) -> io::Result<Self> {
        shape.map_or(Ok(Self::Absent), |shape| {
            Ok(Self::Present(shape, side.id(path, shape)?))
        })
    }

    /// Whether `side` has this version at `path`, where it has `shape`. The content is read only if all else agrees.
    pub fn is_at(self, side: &Side, path: &Path, shape: Option<Shape>) -> io::Result<bool> {
        Ok(match self {
            Self::Absent => shape.is_none(),
            Self::Present(own, id) => shape == Some(own) && side.id(path, own)? == id,
            Self::Unknown => false,
        })
    }
}

/// A path where the overlay has something of its own, or hides something of the host's.
pub(crate) struct Spot {
    pub path: PathBuf,
    pub upper: Option<Shape>,
    pub host: Option<Metadata>,
    /// Whether the overlay shows nothing of the host's below it.
    hides_all: bool,
}

fn key(path: &Path) -> &[u8] {
    path.as_os_str().as_encoded_bytes()
}

impl Baseline {
    pub fn version(&self, path: &Path) -> Version {
        self.versions
            .get(key(path))
            .copied()
            .unwrap_or(Version::Absent)
    }

    pub fn set(&mut self, path: &Path, version: Version) {
        self.versions.insert(key(path).to_vec(), version);
    }

    /// Forgets `path` and all below it, which the overlay no longer covers.
    pub fn forget(&mut self, path: &Path) {
        let prefix = [key(path), std::path::MAIN_SEPARATOR_STR.as_bytes()].concat();
        let is_other = |other: &Vec<u8>| other != key(path) && !other.starts_with(&prefix);
        self.versions.retain(|other, _| is_other(other));
        self.complete.retain(is_other);
    }

    /// Forgets a file, which the overlay no longer covers.
    pub fn forget_file(&mut self, path: &Path) {
        self.versions.remove(key(path));
    }

    /// From now on, the host's files in the folders above `path` show through.
    pub fn reopen_above(&mut self, path: &Path) {
        path.ancestors()
            .skip(1)
            .for_each(|folder| _ = self.complete.remove(key(folder)));
    }

    /// Adds the paths that are new since a call `started`, and tells whether there were any.
    pub fn record(&mut self, sides: &Sides, started: &Metadata) -> io::Result<bool> {
        let before = (self.versions.len(), self.complete.len());
        walk(
            sides,
            |Spot {
                 path,
                 host,
                 hides_all,
                 ..
             }| {
                if self.complete.contains(key(&path)) {
                    return Ok(false);
                }
                let shape = host.as_ref().map(Shape::of);
                if !self.versions.contains_key(key(&path)) {
                    let is_newer = host.is_some_and(|host| {
                        !host.is_dir() && change_time(&host) > change_time(started)
                    });
                    let version = Version::read(&sides.host, &path, shape)
                        .ok()
                        .filter(|_| !is_newer);
                    self.set(&path, version.unwrap_or(Version::Unknown));
                }
                let is_folder = shape.is_some_and(Shape::is_folder);
                if hides_all && is_folder {
                    self.complete.insert(key(&path).to_vec());
                }
                // Nothing below a new folder needs a record, which keeps a build's output from slowing every call.
                Ok(is_folder && self.version(&path) != Version::Absent)
            },
        )?;
        Ok(before != (self.versions.len(), self.complete.len()))
    }
}

/// Unlike the modification time, no program can set it back.
#[cfg(unix)]
fn change_time(metadata: &Metadata) -> impl PartialOrd + use<> {
    use cap_std::fs::MetadataExt;
    (metadata.ctime(), metadata.ctime_nsec())
}

#[cfg(not(unix))]
fn change_time(metadata: &Metadata) -> impl PartialOrd + use<> {
    metadata.modified().ok()
}

/// Visits every spot, a folder before what it holds. `visit` tells whether to look inside.
pub(crate) fn walk(
    sides: &Sides,
    mut visit: impl FnMut(Spot) -> io::Result<bool>,
) -> io::Result<()> {
    let mut pending = vec![(PathBuf::new(), false)];
    while let Some((folder, hides_host)) = pending.pop() {
        let named = |error: io::Error| {
            io::Error::new(error.kind(), format!("{}: {error}", folder.display()))
        };
        let (upper, host) = (
            sides.upper.folder(&folder).map_err(named)?,
            sides.host.folder(&folder).map_err(named)?,
        );
        let mut names = BTreeSet::new();
        for dir in upper.iter().chain(host.iter().filter(|_| hides_host)) {
            for entry in dir.entries().map_err(named)? {
                names.insert(entry?.file_name());
            }
        }
        for name in names {
            let path = folder.join(&name);
            let find = |dir: &Option<Dir>| {
                dir.as_ref()
                    .map_or(Ok(None), |dir| marks::look_up(dir, &name))
            };
            let own = find(&upper)?
                .zip(upper.as_ref())
                .filter(|(found, dir)| !marks::is_whiteout(dir, &name, found));
            let inside = own
                .as_ref()
                .map(|(_, dir)| marks::subfolder(dir, &name))
                .transpose()?
                .flatten();
            let hides_all = hides_host || inside.as_ref().is_none_or(marks::is_opaque);
            let spot = Spot {
                path,
                upper: own.map(|(found, _)| Shape::of(&found)),
                host: find(&host)?,
                hides_all,
            };
            let has_inside = inside.is_some() || spot.host.as_ref().is_some_and(Metadata::is_dir);
            if sides.own_path.as_ref() != Some(&spot.path) && visit(spot)? && has_inside {
                pending.push((folder.join(name), hides_all));
            }
        }
    }
    Ok(())
}
