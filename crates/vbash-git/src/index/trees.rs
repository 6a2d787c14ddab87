//! The index's cache of trees: the folders that have not changed since their tree was stored.
//!
//! With it, making the tree of the index costs as much as the changes, whatever the project's size.

use std::io::Write;

use super::{Entry, Index, Stat, require_safe};
use crate::prelude::*;
use crate::tree;

const ROW_OVERHEAD: usize = 2 * size_of::<(Vec<u8>, KnownTree)>() + 16;
/// A folder with a longer path is never cached. This bounds the work for one entry, and the depth of
/// [`Repo::learn_folder`].
const MAX_FOLDER_BYTES: usize = 512;

#[derive(Clone, Copy)]
struct KnownTree {
    id: Id,
    /// How many entries lie below the folder.
    len: usize,
}

/// Only trees that are stored belong here, since git takes a draft's id for a broken repository.
#[derive(Default)]
pub struct KnownTrees {
    /// A folder has a final slash, and the top is empty.
    by_folder: HashMap<Vec<u8>, KnownTree>,
    lease: Lease,
}

/// A path of the index, and what stands in for its version.
pub type Override<'a> = (&'a [u8], Option<Version>);

/// The folders above `path` that are not above `previous` and can be cached, from the top down.
fn folders_entered<'p>(previous: Option<&[u8]>, path: &'p [u8]) -> impl Iterator<Item = &'p [u8]> {
    let path = &path[..path.len().min(MAX_FOLDER_BYTES)];
    let pairs = previous.unwrap_or_default().iter().zip(path);
    let shared = pairs.take_while(|(a, b)| a == b).count();
    let ends = (shared..path.len()).filter(|&at| path[at] == b'/');
    let top = previous.is_none().then_some(&path[..0]);
    top.into_iter().chain(ends.map(|slash| &path[..=slash]))
}

impl KnownTrees {
    fn insert(&mut self, folder: &[u8], tree: KnownTree) -> Result<()> {
        self.lease.grow(folder.len() + ROW_OVERHEAD)?;
        self.by_folder.insert(folder.to_vec(), tree);
        Ok(())
    }

    /// Every change to what `path` holds in a tree must call this.
    pub fn forget_above(&mut self, path: &[u8]) {
        if !self.by_folder.is_empty() {
            for folder in folders_entered(None, path) {
                self.by_folder.remove(folder);
            }
        }
    }

    pub fn try_clone(&self) -> Result<Self> {
        let lease = Lease::new(self.lease.bytes())?;
        let by_folder = self.by_folder.clone();
        Ok(Self { by_folder, lease })
    }

    /// Reads the extension `TREE`. One that is malformed tells nothing.
    pub fn decode(mut rest: &[u8]) -> Result<Self> {
        let mut known = Self::default();
        let mut folder = Buffer::new();
        // For each folder above the next one: the length of its path, and how many folders it has left.
        let mut open = Buffer::<(usize, usize)>::new();
        loop {
            tick()?;
            let Some((name, tree, folders)) = decode_folder(&mut rest) else {
                return Ok(Self::default());
            };
            if let Some((len, left)) = open.last_mut() {
                *left -= 1;
                folder.truncate(*len);
                folder.extend_from_slice(name)?;
                folder.push(b'/')?;
            }
            if let Some(tree) = tree
                && folder.len() <= MAX_FOLDER_BYTES
            {
                known.insert(&folder, tree)?;
            }
            open.push((folder.len(), folders))?;
            while let Some((_, 0)) = open.last() {
                open.pop();
            }
            if open.is_empty() {
                return Ok(known);
            }
        }
    }
}

/// A folder's name, its tree if that is known, and how many folders it holds.
fn decode_folder<'a>(rest: &mut &'a [u8]) -> Option<(&'a [u8], Option<KnownTree>, usize)> {
    let mut field = |end: u8| {
        let text = rest.split_off(..rest.iter().position(|&byte| byte == end)?)?;
        rest.split_off_first();
        Some(text)
    };
    let name = field(0)?;
    let len = field(b' ')?;
    let folders = number(field(b'\n')?)?;
    if len.starts_with(b"-") {
        return Some((name, None, folders));
    }
    let id = <[u8; 20]>::try_from(rest.split_off(..20)?).ok()?.into();
    let len = number(len)?;
    Some((name, Some(KnownTree { id, len }), folders))
}

impl Index {
    /// The known tree of `folder`, whose first entry is at `start`.
    fn known_tree(&self, folder: &[u8], start: usize) -> Option<KnownTree> {
        let tree = *self.trees.by_folder.get(folder)?;
        let is_inside = |position| {
            let found = self.table.at(position);
            found.is_some_and(|(path, _)| path.starts_with(folder))
        };
        let end = start.checked_add(tree.len)?;
        (tree.len > 0 && is_inside(end - 1) && !is_inside(end)).then_some(tree)
    }

    /// The tree of all its files, if that is known.
    pub fn known_top(&self) -> Option<Id> {
        Some(self.known_tree(b"", 0)?.id)
    }

    /// For the commands that rebuild the index. As in git, they repair a cache that names a wrong tree.
    pub fn forget_trees(&mut self) {
        self.trees = KnownTrees::default();
    }

    /// Appends the extension `TREE`, if any tree is known.
    pub(super) fn encode_trees(&self, file: &mut Buffer) -> Result<()> {
        if self.trees.by_folder.is_empty() {
            return Ok(());
        }
        // Each with its first entry, and how many folders it holds.
        let mut folders = Buffer::<(&[u8], usize, usize)>::new();
        let mut open = Buffer::<usize>::new();
        let mut previous = None;
        for (position, (path, _)) in self.iter().enumerate() {
            tick()?;
            for folder in folders_entered(previous, path) {
                while let Some(&above) = open.last() {
                    if folder.starts_with(folders[above].0) {
                        folders[above].2 += 1;
                        break;
                    }
                    open.pop();
                }
                open.push(folders.len())?;
                folders.push((folder, position, 0))?;
            }
            previous = Some(path);
        }
        let mut content = Buffer::new();
        for &(folder, start, inner) in folders.iter() {
            tick()?;
            let path = folder.strip_suffix(b"/").unwrap_or(folder);
            let name_start = path.rfind_byte(b'/').map_or(0, |slash| slash + 1);
            content.extend_from_slice(&path[name_start..])?;
            match self.known_tree(folder, start) {
                Some(KnownTree { id, len }) => {
                    writeln!(content, "\0{len} {inner}")?;
                    content.extend_from_slice(id.as_slice())?;
                }
                None => writeln!(content, "\0-1 {inner}")?,
            }
        }
        if let Ok(size @ 1..) = u32::try_from(content.len()) {
            file.extend_from_slice(&bytes!["TREE", size.to_be_bytes()])?;
            file.extend_from_slice(&content)?;
        }
        Ok(())
    }
}

impl Repo<'_> {
    /// The tree that a commit of the index would hold. It is a draft until [`save_tree`](Self::save_tree).
    pub fn draft_index(&self, index: &Index) -> Result<Id> {
        self.draft_index_with(index, &[])
    }

    /// The same, with `overrides`, which come in order.
    pub fn draft_index_with(&self, index: &Index, mut overrides: &[Override]) -> Result<Id> {
        let mut parts = Buffer::new();
        let mut position = 0;
        let mut previous = None;
        'entries: while let Some((path, entry)) = index.table.at(position) {
            tick()?;
            let folders = folders_entered(previous, path);
            previous = Some(path);
            for folder in folders {
                let next_override = overrides.first();
                if let Some(KnownTree { id, len }) = index.known_tree(folder, position)
                    && !next_override.is_some_and(|(path, _)| path.starts_with(folder))
                    && self.store.contains(id)?
                {
                    let Some(folder) = folder.strip_suffix(b"/") else {
                        return Ok(id);
                    };
                    let mode = Mode::Tree;
                    parts.push((folder, Version { mode, id }))?;
                    position += len;
                    continue 'entries;
                }
            }
            let version = match overrides {
                [(changed, version), rest @ ..] if *changed == path => {
                    overrides = rest;
                    *version
                }
                _ => (!entry.is_intended).then_some(entry.version),
            };
            // An unopened folder of a sparse index has a final slash.
            let path = match entry.version.mode {
                Mode::Tree => path.strip_suffix(b"/").unwrap_or(path),
                _ => path,
            };
            if let Some(version) = version {
                parts.push((path, version))?;
            }
            position += 1;
        }
        self.draft_tree(&parts)
    }

    /// The index of a tree in which only the folders that `opens` chooses can change. Any other is one
    /// entry, whose path ends in a slash. It is for drafting another tree, and must never be saved.
    pub fn sparse_index_of(&self, tree: Id, opens: &dyn Fn(&[u8]) -> bool) -> Result<Index> {
        let mut index = Index::default();
        self.add_folder(&mut index, &mut Buffer::new(), tree, opens)?;
        Ok(index)
    }

    fn add_folder(
        &self,
        index: &mut Index,
        path: &mut Buffer,
        tree: Id,
        opens: &dyn Fn(&[u8]) -> bool,
    ) -> Result<()> {
        let folder_len = path.len();
        for entry in tree::entries(&self.tree(tree)?) {
            let (name, version) = entry?;
            path.truncate(folder_len);
            path.extend_from_slice(name)?;
            if version.mode != Mode::Tree {
                index.set(path, Some(version))?;
                continue;
            }
            require_safe(path, Mode::Tree)?;
            path.push(b'/')?;
            if opens(path) {
                self.add_folder(index, path, version.id, opens)?;
            } else if let Err(position) = index.table.find(path) {
                let entry = Entry::new(version, Stat::default());
                index.table.insert(position, path, entry)?;
            }
        }
        Ok(())
    }

    /// Adds the trees of the changed folders to the cache, as far as they are stored.
    pub(super) fn learn_trees(&self, index: &mut Index) -> Result<()> {
        if index.conflicts().next().is_some() || index.known_top().is_some() {
            return Ok(());
        }
        let top = self.draft_index(index)?;
        self.learn_folder(index, &mut Buffer::new(), top)?;
        // Git counts an entry of `add -N` as a change to its folders.
        for (path, entry) in index.table.range(0..index.table.len()) {
            if entry.is_intended {
                index.trees.forget_above(path);
            }
        }
        Ok(())
    }

    fn learn_folder(&self, index: &mut Index, folder: &mut Buffer, id: Id) -> Result<()> {
        if folder.len() > MAX_FOLDER_BYTES {
            return Ok(());
        }
        let known = index.trees.by_folder.get(&folder[..]);
        if known.is_some_and(|known| known.id == id) {
            return Ok(());
        }
        index.trees.by_folder.remove(&folder[..]);
        let folder_len = folder.len();
        let mut is_whole = true;
        for entry in tree::entries(&self.tree(id)?) {
            let (name, version) = entry?;
            if version.mode == Mode::Tree {
                folder.extend_from_slice(name)?;
                folder.push(b'/')?;
                self.learn_folder(index, folder, version.id)?;
                is_whole &= index.trees.by_folder.contains_key(&folder[..]);
                folder.truncate(folder_len);
            }
        }
        if is_whole && self.store.contains(id)? {
            let len = index.table.starting_with(folder).len();
            index.trees.insert(folder, KnownTree { id, len })?;
        }
        Ok(())
    }
}
