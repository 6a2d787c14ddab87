//! Named pipes in the host's folders. They live in memory, so the host never has one.
//!
//! An unlisted folder of the tree mirrors the guest paths that lead to them. So a fork and a
//! snapshot keep them as they keep any file. Whatever the host has under such a name wins.

use bstr::ByteSlice;

use super::guard::Change;
use super::inode::{Body, Entry, Ino, Inode};
use super::path::split_last;
use super::resolve::{Dir, Node, ResolvedPath};
use super::tree::{ENTRY_BYTES, ROOT, Tree};
use super::{DirEntry, Kind};
use crate::budget::{self, ChargeKind};
use crate::{Errno, Process, Result};

/// The mirror's name in the root. Snapshots hold it, so it cannot change.
const MIRROR: &[u8] = b".named-pipes";

/// The names from the root to the mirror of a canonical guest path.
fn steps(path: &[u8]) -> impl Iterator<Item = &[u8]> {
    let names = path.split_str("/").filter(|name| !name.is_empty());
    [MIRROR].into_iter().chain(names)
}

impl Tree {
    fn entry_of(&self, dir: Ino, name: &[u8]) -> Option<Ino> {
        self.child(dir, name).map(|(ino, _)| ino)
    }

    fn mirror_of(&self, path: &[u8]) -> Option<Ino> {
        steps(path).try_fold(ROOT, |dir, name| self.entry_of(dir, name))
    }

    fn is_pipe(&self, ino: Ino) -> bool {
        self.get(ino).is_ok_and(|inode| inode.kind() == Kind::Fifo)
    }

    fn first_name_in(&self, dir: Ino) -> Option<Box<[u8]>> {
        let directory = self.get(dir).ok()?.directory().ok()?;
        let (name, _) = directory.list().next()?.ok()?;
        Some(name.into())
    }
}

impl ResolvedPath {
    /// The inode, if it names such a pipe.
    pub(super) fn mounted_pipe(&self) -> Option<Ino> {
        match (&self.dir, &self.node) {
            (Dir::Host(_), Some(Node::Memory(ino, _))) => Some(*ino),
            _ => None,
        }
    }
}

impl Process {
    /// The pipe at a canonical `path` where the host has nothing.
    pub(super) fn mounted_pipe_at(&self, path: &[u8]) -> Option<Node> {
        let tree = self.kernel.vfs.tree.borrow();
        let ino = tree.mirror_of(path).filter(|&ino| tree.is_pipe(ino))?;
        Some(Node::Memory(ino, Kind::Fifo))
    }

    /// The pipes that are directly in the host folder at the canonical `path`.
    pub(super) fn mounted_pipes_in(&self, path: &[u8]) -> Vec<DirEntry> {
        let tree = self.kernel.vfs.tree.borrow();
        let mirror = tree.mirror_of(path).and_then(|ino| tree.get(ino).ok());
        let Some(Ok(directory)) = mirror.map(Inode::directory) else {
            return Vec::new();
        };
        let entries = directory.list().flatten();
        let pipes = entries.filter(|(_, entry)| tree.is_pipe(entry.ino));
        let describe = |name: &[u8]| DirEntry {
            name: name.to_vec(),
            kind: Kind::Fifo,
        };
        pipes.map(|(name, _)| describe(name)).collect()
    }

    /// Makes one at a free name in a host folder.
    pub(super) fn create_mounted_pipe(&self, target: &ResolvedPath, mode: u32) -> Result<()> {
        let dir = self.clear_place_for_pipe(target)?;
        let inode = Inode::new(Body::Fifo, mode, self.now());
        let mut tree = self.kernel.vfs.tree.borrow_mut();
        tree.create(dir, target.name(), inode)?;
        Ok(())
    }

    /// Gives one a further name, which is free, in the same mount.
    pub(super) fn link_mounted_pipe(&self, pipe: Ino, target: &ResolvedPath) -> Result<()> {
        let dir = self.clear_place_for_pipe(target)?;
        let mut tree = self.kernel.vfs.tree.borrow_mut();
        tree.link(dir, target.name(), pipe, self.now())
    }

    /// Moves one within its mount, in place of anything but a directory.
    pub(super) fn rename_mounted_pipe(
        &self,
        source: &ResolvedPath,
        target: &ResolvedPath,
    ) -> Result<()> {
        self.check_change(target, Change::Put(Kind::Fifo))?;
        if matches!(target.node, Some(Node::Host(..))) {
            self.check_change(target, Change::Remove)?;
            self.remove_name(&target.dir, target.name())?;
        }
        self.move_mounted_pipes(&source.path, &target.path)
    }

    /// Makes those at or below `from` replace those at or below `to`.
    pub(super) fn move_mounted_pipes(&self, from: &[u8], to: &[u8]) -> Result<()> {
        self.forget_mounted_pipes(to)?;
        let tree = &self.kernel.vfs.tree;
        if tree.borrow().mirror_of(from).is_none() {
            return Ok(());
        }
        let (old_folder, old_name) = split_last(from);
        let (new_folder, new_name) = split_last(to);
        let old_dir = self.make_mirror(old_folder)?;
        let new_dir = self.make_mirror(new_folder)?;
        tree.borrow_mut()
            .rename((old_dir, old_name), (new_dir, new_name), self.now())?;
        self.prune_mirror(old_folder)
    }

    /// Removes those at or below a canonical `path`.
    pub(super) fn forget_mounted_pipes(&self, path: &[u8]) -> Result<()> {
        let tree = &self.kernel.vfs.tree;
        let (folder, name) = split_last(path);
        let Some(dir) = tree.borrow().mirror_of(folder) else {
            return Ok(());
        };
        // Depth first, without recursion, since a path may have thousands of names.
        let mut pending = vec![(dir, Box::from(name))];
        while let Some((dir, name)) = pending.last().cloned() {
            let Some(ino) = tree.borrow().entry_of(dir, &name) else {
                return Ok(());
            };
            let inner = tree.borrow().first_name_in(ino);
            if let Some(inner) = inner {
                pending.push((ino, inner));
            } else {
                self.remove_from_mirror(dir, &name)?;
                pending.pop();
            }
        }
        self.prune_mirror(folder)
    }

    /// Asks the guards, and gives the mirror of the folder that is to hold a pipe.
    fn clear_place_for_pipe(&self, target: &ResolvedPath) -> Result<Ino> {
        self.check_change(target, Change::Put(Kind::Fifo))?;
        // The host may have removed a folder of that name, with pipes in it.
        self.forget_mounted_pipes(&target.path)?;
        self.make_mirror(split_last(&target.path).0)
    }

    fn make_mirror(&self, folder: &[u8]) -> Result<Ino> {
        let mut dir = ROOT;
        for name in steps(folder) {
            let found = self.kernel.vfs.tree.borrow().entry_of(dir, name);
            dir = match found {
                Some(ino) if self.kernel.vfs.tree.borrow().get(ino)?.directory().is_ok() => ino,
                // A command has taken the mirror's name for a file of its own.
                Some(_) if dir == ROOT => return Err(Errno::NotPermitted.into()),
                // The host has made a folder where a pipe was.
                Some(_) => {
                    self.remove_from_mirror(dir, name)?;
                    self.add_to_mirror(dir, name)?
                }
                None => self.add_to_mirror(dir, name)?,
            };
        }
        Ok(dir)
    }

    /// Adds a folder that no command can enter or change.
    fn add_to_mirror(&self, dir: Ino, name: &[u8]) -> Result<Ino> {
        let inode = Inode {
            owner: 0,
            ..Inode::new(Body::Directory(Default::default()), 0, self.now())
        };
        let bytes = inode.charged_bytes() + ENTRY_BYTES + name.len();
        budget::charge_for(bytes, ChargeKind::File)?;
        let mut tree = self.kernel.vfs.tree.borrow_mut();
        let entry = Entry {
            ino: tree.allocate(inode),
            is_listed: false,
        };
        tree.attach(dir, name, entry, self.now())?;
        Ok(entry.ino)
    }

    fn remove_from_mirror(&self, dir: Ino, name: &[u8]) -> Result<()> {
        let vfs = &self.kernel.vfs;
        let ino = vfs.tree.borrow_mut().unlink(dir, name, self.now())?;
        vfs.free_if_unused(ino);
        Ok(())
    }

    /// Removes the empty folders on the way to the mirror of `folder`.
    fn prune_mirror(&self, folder: &[u8]) -> Result<()> {
        let tree = &self.kernel.vfs.tree;
        let mut way = Vec::new();
        let mut dir = ROOT;
        for name in steps(folder) {
            let ino = tree.borrow().entry_of(dir, name).ok_or(Errno::NotFound)?;
            way.push((dir, name, ino));
            dir = ino;
        }
        for (dir, name, ino) in way.into_iter().rev() {
            if tree.borrow().first_name_in(ino).is_some() {
                break;
            }
            self.remove_from_mirror(dir, name)?;
        }
        Ok(())
    }
}
