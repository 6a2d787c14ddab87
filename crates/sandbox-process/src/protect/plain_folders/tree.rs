//! The folders that one search has met, level by level.

use std::ffi::OsStr;
use std::ops::Range;
use std::os::unix::ffi::OsStrExt;

use serde::{Deserialize, Serialize};

use super::Stamp;

/// Which folder of a tree.
pub(in crate::protect) type Place = usize;

/// Each folder's subfolders lie side by side, in the order of their names. The default tree knows
/// no folder at all.
#[derive(Clone, Default, Serialize, Deserialize)]
pub(in crate::protect) struct Tree {
    folders: Vec<Folder>,
    names: Vec<u8>,
    /// How many of the folders have been described.
    described: usize,
}

#[derive(Clone, Default, Serialize, Deserialize)]
struct Folder {
    name: Range<usize>,
    /// `None` if it must be listed.
    stamp: Option<Stamp>,
    subfolders: Range<Place>,
}

impl Tree {
    pub(in crate::protect) const ROOT: Place = 0;

    pub(in crate::protect) fn with_root() -> Self {
        Self {
            folders: vec![Folder::default()],
            ..Self::default()
        }
    }

    /// Folders are described in the order in which they were named, with the root first.
    pub(in crate::protect) fn describe_next<'a>(
        &mut self,
        stamp: Option<Stamp>,
        subfolders: impl Iterator<Item = &'a OsStr>,
    ) {
        let first = self.folders.len();
        for name in subfolders {
            let start = self.names.len();
            self.names.extend_from_slice(name.as_bytes());
            self.folders.push(Folder {
                name: start..self.names.len(),
                ..Folder::default()
            });
        }
        let end = self.folders.len();
        let folder = &mut self.folders[self.described];
        folder.stamp = stamp;
        folder.subfolders = first..end;
        self.described += 1;
    }

    /// The stamp that the folder had when it held nothing for the guards.
    pub(in crate::protect) fn stamp(&self, place: Place) -> Option<Stamp> {
        self.folders.get(place)?.stamp
    }

    pub(in crate::protect) fn subfolders(
        &self,
        place: Place,
    ) -> impl Iterator<Item = (&OsStr, Place)> {
        let places = self.folders[place].subfolders.clone();
        places.map(|inner| (self.name(&self.folders[inner]), inner))
    }

    pub(in crate::protect) fn find(&self, parent: Place, name: &OsStr) -> Option<Place> {
        let places = self.folders.get(parent)?.subfolders.clone();
        let subfolders = &self.folders[places.clone()];
        let found = subfolders.binary_search_by(|folder| self.name(folder).cmp(name));
        Some(places.start + found.ok()?)
    }

    fn name(&self, folder: &Folder) -> &OsStr {
        OsStr::from_bytes(&self.names[folder.name.clone()])
    }

    /// A copy with only the stamps that a later run can rely on.
    pub(super) fn for_later_runs(&self, local_device: u64) -> Self {
        let mut copy = self.clone();
        for folder in &mut copy.folders {
            folder.stamp.take_if(|stamp| !stamp.is_fine(local_device));
        }
        copy
    }
}
