//! The part of an overlay that one round of bookkeeping looks at.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};
use std::ffi::OsString;
use std::io;
use std::path::{Path, PathBuf};

use super::watch::Watch;
use crate::sides::Folder;

/// Paths within the layer. The folders above each lead to it.
#[derive(Default)]
pub(crate) struct Scope {
    folders: HashMap<PathBuf, Names>,
    /// All at and below these counts.
    trees: HashSet<PathBuf>,
}

#[derive(Default)]
struct Names {
    are_all: bool,
    some: BTreeSet<OsString>,
}

/// How much of a folder counts.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Reach {
    SomeNames,
    AllNames,
    AllBelow,
}

impl Scope {
    pub fn everything() -> Self {
        let mut scope = Self::default();
        scope.add_tree(Path::new(""));
        scope
    }

    pub(super) fn is_empty(&self) -> bool {
        self.folders.is_empty() && self.trees.is_empty()
    }

    pub(super) fn add_tree(&mut self, path: &Path) {
        self.trees.insert(path.into());
        self.add_way_to(path);
    }

    pub(super) fn add_names_in(&mut self, folder: &Path) {
        self.folders.entry(folder.into()).or_default().are_all = true;
        self.add_way_to(folder);
    }

    /// Adds the folder itself, and none of its names.
    pub(super) fn add_folder(&mut self, folder: &Path) {
        self.folders.entry(folder.into()).or_default();
        self.add_way_to(folder);
    }

    fn add_way_to(&mut self, mut path: &Path) {
        while let Some((parent, name)) = path.parent().zip(path.file_name()) {
            let names = self.folders.entry(parent.into()).or_default();
            if !names.some.insert(name.into()) {
                return;
            }
            path = parent;
        }
    }

    /// How much of the folder `path` counts, given how much of its parent does. It gives `None` if
    /// the folder is as `watch` last saw it.
    pub(super) fn reach(&self, path: &Path, above: Reach, watch: &Watch) -> Option<Reach> {
        if above == Reach::AllBelow || self.trees.contains(path) || !watch.has_folder(path) {
            return Some(Reach::AllBelow);
        }
        if self.folders.get(path)?.are_all {
            Some(Reach::AllNames)
        } else {
            Some(Reach::SomeNames)
        }
    }

    pub(super) fn reach_at_top(&self, watch: &Watch) -> Option<Reach> {
        self.reach(Path::new(""), Reach::SomeNames, watch)
    }

    /// The names that were added in `folder`. Some may be gone from it.
    pub(super) fn named_in(&self, folder: &Path) -> impl Iterator<Item = &OsString> {
        let names = self.folders.get(folder);
        names.into_iter().flat_map(|names| &names.some)
    }

    /// Those of [`Folder::names`] that count.
    pub(super) fn names(
        &self,
        folder: &Folder<'_>,
        reach: Reach,
    ) -> io::Result<BTreeMap<OsString, bool>> {
        match reach {
            Reach::SomeNames => folder.names_among(self.named_in(&folder.path)),
            Reach::AllNames | Reach::AllBelow => folder.names(),
        }
    }
}
