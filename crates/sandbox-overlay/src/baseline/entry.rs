//! What the sandbox saw of the host at one path.

use std::io;
use std::path::Path;

use cap_std::fs::Metadata;
use serde::{Deserialize, Serialize};

use crate::git::{self, Role};
use crate::side::{BlobId, Effort, Shape, Side};
use crate::sides::{Sides, Spot};
use crate::stamp::{self, Stamp, Time};

/// The order of its fields is part of the stored format.
#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
pub(crate) struct Entry {
    pub version: Version,
    /// For the files that git rewrites without changing them: see [`git::meaning`].
    pub meaning: Option<BlobId>,
    /// The upper file, if that is a copy which we made for overlayfs, an object that was applied, or a
    /// [left-over folder](Entry::is_left_over_folder).
    pub copy: Option<(Stamp, Time)>,
}

/// The order of its variants and fields is part of the stored format.
#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
pub(crate) enum Version {
    Absent,
    Present {
        shape: Shape,
        /// Missing if the file is large, or there was no time to read it.
        id: Option<BlobId>,
        /// Missing in what the first format stored.
        stamp: Option<Stamp>,
    },
    /// The host changed it during the very call that did.
    Unknown,
}

impl Version {
    /// What the host has at `path`, which `found` describes.
    pub fn read(host: &Side, path: &Path, found: Option<&Metadata>, effort: Effort) -> Self {
        let Some(found) = found else {
            return Self::Absent;
        };
        let shape = Shape::of(found);
        let stamp = Some(Stamp::of(found));
        let mut id = host.id(path, shape, effort).ok();
        if id.is_some() && shape.has_content() {
            // A write during the reading must not pass for this version.
            let afterwards = host.look_up(path).ok().flatten();
            if afterwards.as_ref().map(Stamp::of) != stamp {
                id = None;
            }
        }
        Self::Present { shape, id, stamp }
    }

    pub fn shape(self) -> Option<Shape> {
        match self {
            Self::Present { shape, .. } => Some(shape),
            _ => None,
        }
    }

    /// Whether the host's file is this very one, so that it need not be read.
    pub fn is_stamped(self, found: Option<&Metadata>) -> bool {
        match (self, found) {
            (Self::Absent, None) => true,
            (Self::Present { shape, stamp, .. }, Some(found)) => {
                shape == Shape::of(found) && (shape.is_folder() || stamp == Some(Stamp::of(found)))
            }
            _ => false,
        }
    }

    /// Whether `side` has the same at `path`, where it has `found`. The content is read only if all
    /// else agrees.
    pub fn is_at(
        self,
        side: &Side,
        path: &Path,
        found: Option<Shape>,
        effort: Effort,
    ) -> io::Result<bool> {
        match self {
            Self::Absent => Ok(found.is_none()),
            Self::Present {
                shape,
                id: Some(id),
                ..
            } if found == Some(shape) => Ok(side.id(path, shape, effort)? == id),
            _ => Ok(false),
        }
    }
}

impl Entry {
    pub const UNKNOWN: Self = Self::of(Version::Unknown);

    pub const fn of(version: Version) -> Self {
        Self {
            version,
            meaning: None,
            copy: None,
        }
    }

    /// What the host has at the spot now.
    pub fn read(sides: &Sides, spot: &Spot, effort: Effort) -> Self {
        Self::at(sides, &spot.path, spot.host.as_ref(), effort)
    }

    /// The same for a path, which `found` describes.
    pub fn at(sides: &Sides, path: &Path, found: Option<&Metadata>, effort: Effort) -> Self {
        Self {
            version: Version::read(&sides.host, path, found, effort),
            meaning: git::meaning(sides, path, effort),
            copy: None,
        }
    }

    /// Whether the host has removed the folder, and only jobs or ignored files kept it in the upper one.
    pub fn is_left_over_folder(self) -> bool {
        self.version == Version::Absent && self.copy.is_some()
    }

    /// Whether the host still has what the sandbox saw.
    pub fn is_on_host(self, sides: &Sides, spot: &Spot, effort: Effort) -> io::Result<bool> {
        if let Some(meaning) = self.meaning {
            return Ok(git::meaning(sides, &spot.path, effort) == Some(meaning));
        }
        match self.version {
            Version::Present { id: None, .. } => Ok(self.version.is_stamped(spot.host.as_ref())),
            version => version.is_at(&sides.host, &spot.path, spot.host_shape(), effort),
        }
    }

    /// Whether commands have left it as they found it.
    pub fn is_in_upper(self, sides: &Sides, spot: &Spot, effort: Effort) -> io::Result<bool> {
        if self.copy.is_some() && self.copy == copy_at(sides, &spot.path)? {
            return Ok(true);
        }
        if self.meaning.is_some() && git::role(&spot.path) == Some(Role::Index) {
            return Ok(git::upper_index_meaning(sides, &spot.path, effort) == self.meaning);
        }
        self.version
            .is_at(&sides.upper, &spot.path, spot.upper, effort)
    }
}

/// A copy has its original's modification time. So a write shows even within the same tick.
pub(crate) fn copy_at(sides: &Sides, path: &Path) -> io::Result<Option<(Stamp, Time)>> {
    let found = sides.upper.look_up(path)?;
    Ok(found.map(|found| (Stamp::of(&found), stamp::modified(&found))))
}
