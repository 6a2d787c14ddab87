//! What the sandbox saw of the host at each path that it changed. It tells a command's change from
//! the host's.

mod entry;
mod stored;

use std::cell::Cell;
use std::collections::{BTreeSet, HashSet};
use std::ffi::OsString;
use std::path::{MAIN_SEPARATOR, Path, PathBuf};

use bstr::ByteSlice;

pub(crate) use self::entry::{Entry, Version, copy_at};
use crate::call::Watch;
use crate::pages::{Checkpoint, PagedMap, Stored, Unreadable};
use crate::side::Shape;
use crate::sides::Spot;
use crate::stamp::Identity;

const SEPARATOR: u8 = MAIN_SEPARATOR as u8;

type Key = Box<[u8]>;

/// It is read on demand. What cannot be read counts as unknown, and it is then not saved.
#[derive(Default)]
pub(crate) struct Baseline {
    /// The host's folder, as of the last call.
    root: Option<Identity>,
    entries: PagedMap<Key, Entry>,
    /// Folders that the overlay deleted or replaced whole. Below one, a path with no entry did not
    /// exist.
    complete: PagedMap<Key, ()>,
    saved: Option<Checkpoint>,
    is_unsaved: bool,
    is_damaged: Cell<bool>,
    /// What the last tidying found, until it is saved with the rest.
    pub watch: Option<Watch>,
}

pub(crate) fn key(path: &Path) -> &[u8] {
    path.as_os_str().as_encoded_bytes()
}

/// How the keys of what lies in a folder start.
fn prefix_of(folder: &Path) -> Vec<u8> {
    match key(folder) {
        [] => Vec::new(),
        folder => [folder, &[SEPARATOR]].concat(),
    }
}

impl Baseline {
    pub fn root(&self) -> Option<Identity> {
        self.root
    }

    pub fn set_root(&mut self, root: Identity) {
        self.is_unsaved |= self.root != Some(root);
        self.root = Some(root);
    }

    fn readable<T>(&self, read: Result<T, Unreadable>) -> Option<T> {
        if read.is_err() {
            self.is_damaged.set(true);
        }
        read.ok()
    }

    pub fn recorded(&self, path: &Path) -> Option<Entry> {
        let found = self.readable(self.entries.get(key(path)));
        found.unwrap_or(Some(&Entry::UNKNOWN)).copied()
    }

    pub fn entry(&self, path: &Path) -> Entry {
        self.recorded(path).unwrap_or(Entry::of(Version::Absent))
    }

    pub fn versions(&self) -> impl Iterator<Item = (PathBuf, Version)> {
        let entries = self.entries.iter().map_while(|entry| self.readable(entry));
        entries.map(|(path, entry)| (path.to_path_lossy().into(), entry.version))
    }

    pub fn set(&mut self, path: &Path, entry: Entry) {
        if self.recorded(path) != Some(entry) {
            let inserted = self.entries.insert(key(path).into(), entry);
            self.readable(inserted);
            self.is_unsaved = true;
        }
    }

    /// Forgets one path, which the host no longer has.
    pub fn forget(&mut self, path: &Path) {
        let removed = self.entries.remove(key(path));
        self.is_unsaved |= self.readable(removed).flatten().is_some();
    }

    pub fn is_complete(&self, folder: &Path) -> bool {
        let found = self.readable(self.complete.get(key(folder)));
        found.flatten().is_some()
    }

    pub fn set_complete(&mut self, folder: &Path) {
        if !self.is_complete(folder) {
            let inserted = self.complete.insert(key(folder).into(), ());
            self.readable(inserted);
            self.is_unsaved = true;
        }
    }

    /// From now on, the host's files in `folder` show through.
    pub fn reopen(&mut self, folder: &Path) {
        let removed = self.complete.remove(key(folder));
        self.is_unsaved |= self.readable(removed).flatten().is_some();
    }

    /// Keeps the entries of a file or a whiteout. Whatever the host puts below it from now on, no
    /// command has seen.
    pub fn keep(&mut self, spot: &Spot) {
        let seen = self.entry(&spot.path).version.shape();
        if seen.is_some_and(Shape::is_folder) || spot.is_host_folder() {
            self.set_complete(&spot.path);
        }
    }

    /// The names in `folder` that it knows anything at or below, and that are not `is_wanted`.
    pub fn other_names_in(
        &self,
        folder: &Path,
        is_wanted: impl Fn(&[u8]) -> bool,
    ) -> BTreeSet<OsString> {
        let prefix = prefix_of(folder);
        let mut names = BTreeSet::new();
        let mut add = |name: &[u8]| {
            if !name.is_empty() && !is_wanted(name) {
                names.insert(name.to_os_str_lossy().into_owned());
            }
        };
        self.readable(visit_names(&self.entries, &prefix, &mut add));
        self.readable(visit_names(&self.complete, &prefix, &mut add));
        names
    }

    /// Forgets a path that the overlay no longer covers, and all below it.
    pub fn forget_tree(&mut self, path: &Path) {
        self.forget(path);
        self.reopen(path);
        self.forget_where(&prefix_of(path), |_| true);
    }

    /// Forgets all that the overlay no longer covers.
    pub fn keep_only(&mut self, covered: &Covered) {
        self.forget_where(b"", |path| !covered.has(path));
    }

    fn forget_where(&mut self, prefix: &[u8], is_stale: impl Fn(&[u8]) -> bool) {
        let entries = remove_where(&mut self.entries, prefix, &is_stale);
        let complete = remove_where(&mut self.complete, prefix, &is_stale);
        for has_removed in [entries, complete] {
            self.is_unsaved |= self.readable(has_removed) != Some(false);
        }
    }
}

/// Visits the first name after `prefix` in the keys that have it. Of a folder it reads only one key.
fn visit_names<V: Stored>(
    map: &PagedMap<Key, V>,
    prefix: &[u8],
    visit: &mut impl FnMut(&[u8]),
) -> Result<(), Unreadable> {
    let mut keys = map.iter_from(|key| **key < *prefix);
    while let Some((key, _)) = keys.next().transpose()?
        && let Some(rest) = key.strip_prefix(prefix)
    {
        let Some(end) = rest.find_byte(SEPARATOR) else {
            visit(rest);
            continue;
        };
        visit(&rest[..end]);
        let after = [prefix, &rest[..end], &[SEPARATOR + 1]].concat();
        keys = map.iter_from(|key| **key < *after);
        // Only keys that are out of order could lead back.
        if keys
            .clone()
            .next()
            .transpose()?
            .is_some_and(|(key, _)| **key < *after)
        {
            return Err(Unreadable);
        }
    }
    Ok(())
}

/// Tells whether it has removed any.
fn remove_where<V: Stored>(
    map: &mut PagedMap<Key, V>,
    prefix: &[u8],
    is_stale: &impl Fn(&[u8]) -> bool,
) -> Result<bool, Unreadable> {
    let mut stale = Vec::new();
    for entry in map.iter_from(|key| **key < *prefix) {
        let (key, _) = entry?;
        if !key.starts_with(prefix) {
            break;
        }
        if is_stale(key) {
            stale.push(key.clone());
        }
    }
    for key in &stale {
        map.remove(key)?;
    }
    Ok(!stale.is_empty())
}

/// The paths that an overlay covers.
#[derive(Default)]
pub(crate) struct Covered {
    /// Folders that are merged with the host's.
    alone: HashSet<Vec<u8>>,
    with_all_below: HashSet<Vec<u8>>,
}

impl Covered {
    pub fn add_alone(&mut self, path: &Path) {
        self.alone.insert(key(path).into());
    }

    pub fn add_with_all_below(&mut self, path: &Path) {
        self.with_all_below.insert(key(path).into());
    }

    fn has(&self, mut path: &[u8]) -> bool {
        if self.alone.contains(path) {
            return true;
        }
        while !self.with_all_below.contains(path) {
            let Some(end) = path.rfind_char(MAIN_SEPARATOR) else {
                return false;
            };
            path = &path[..end];
        }
        true
    }
}
