//! The in-memory inodes, and the names that link them. The maps are persistent, so a clone shares
//! everything until it is changed. Those of a session are read on demand, which may fail.

use jiff::Timestamp;
use sandbox_overlay::pages::PagedMap;

use super::content::Content;
use super::inode::{Body, Directory, Entry, Ino, Inode};
use super::paged::Name;
use super::{Kind, Metadata};
use crate::budget::{self, ChargeKind};
use crate::{Errno, Result};

pub(super) const ROOT: Ino = 1;
/// The device number of in-memory files. Those of host files are moved above it.
pub(super) const MEMORY_DEVICE: u64 = 1;

/// What a name costs beside its bytes, the map's share included.
pub(super) const ENTRY_BYTES: usize = 160;

/// The in-memory filesystem. Every entry names an inode of this tree, and link counts agree with
/// the entries. `bytes` is the charge for all inodes and names. Permissions are the caller's to
/// check.
#[derive(Clone, Default)]
pub(crate) struct Tree {
    pub(super) inodes: PagedMap<Ino, Inode>,
    pub(super) last_ino: Ino,
    pub(super) bytes: usize,
    /// Every inode that is lazy is among these.
    pub(super) lazy_files: PagedMap<Ino, ()>,
    /// Whether damage to a session has cut a change of names in half. It must then not be saved.
    pub(super) has_lost_a_name: bool,
}

impl Tree {
    /// The memory that it is charged.
    pub(crate) fn bytes(&self) -> usize {
        self.bytes
    }

    pub(super) fn get(&self, ino: Ino) -> Result<&Inode> {
        Ok(self.inodes.get(&ino)?.ok_or(Errno::NotFound)?)
    }

    pub(super) fn get_mut(&mut self, ino: Ino) -> Result<&mut Inode> {
        Ok(self.inodes.get_mut(&ino)?.ok_or(Errno::NotFound)?)
    }

    pub(super) fn metadata(&self, ino: Ino) -> Result<Metadata> {
        let inode = self.get(ino)?;
        let (size, blocks) = match &inode.body {
            Body::File(content) => (content.len(), content.blocks()),
            // As on tmpfs: 20 bytes for each entry, `.` and `..` included.
            Body::Directory(directory) => (
                (directory.entries.len() as u64)
                    .saturating_add(2)
                    .saturating_mul(20),
                0,
            ),
            Body::Symlink(target) => (target.len() as u64, 0),
            Body::Fifo | Body::Device(_) => (0, 0),
            // Whoever shows a size loads the file first.
            Body::Lazy(_) => (0, 0),
        };
        let device_number = match inode.body {
            Body::Device(device) => device.number(),
            _ => (0, 0),
        };
        Ok(Metadata {
            kind: inode.kind(),
            mode: inode.mode,
            size,
            blocks,
            links: inode.links,
            uid: inode.owner,
            gid: inode.owner,
            device: MEMORY_DEVICE,
            inode: ino,
            device_number,
            accessed: inode.accessed,
            modified: inode.modified,
            changed: inode.changed,
            created: Some(inode.created),
        })
    }

    /// Changes a file's content, keeping the total charge in step.
    pub(super) fn edit<T>(
        &mut self,
        ino: Ino,
        now: Timestamp,
        edit: impl FnOnce(&mut Content) -> Result<T>,
    ) -> Result<T> {
        let inode = self.get_mut(ino)?;
        let Body::File(content) = &mut inode.body else {
            return Err(Errno::Invalid.into());
        };
        let before = content.charged();
        let result = edit(content)?;
        let after = content.charged();
        inode.mark_modified(now);
        // As on Linux, a program that is changed no longer runs as its owner or its group.
        let set_ids = if inode.mode & 0o010 == 0 {
            0o4000
        } else {
            0o6000
        };
        inode.mode &= !set_ids;
        self.bytes = (self.bytes + after).saturating_sub(before);
        Ok(result)
    }

    /// Adds a new inode under `name`, which `dir` must not have.
    pub(super) fn create(&mut self, dir: Ino, name: &[u8], inode: Inode) -> Result<Ino> {
        let bytes = inode.charged_bytes() + ENTRY_BYTES + name.len();
        budget::charge_for(bytes, ChargeKind::File)?;
        let now = inode.created;
        let ino = self.allocate(inode);
        self.attach(dir, name, Entry::listed(ino), now)?;
        Ok(ino)
    }

    /// Gives an inode one more name, which `dir` must not have.
    pub(super) fn link(&mut self, dir: Ino, name: &[u8], ino: Ino, now: Timestamp) -> Result<()> {
        budget::charge_for(ENTRY_BYTES + name.len(), ChargeKind::File)?;
        self.attach(dir, name, Entry::listed(ino), now)
    }

    /// Removes a name. The inode stays until [`free_if_unlinked`](Self::free_if_unlinked).
    pub(super) fn unlink(&mut self, dir: Ino, name: &[u8], now: Timestamp) -> Result<Ino> {
        let ino = self.detach(dir, name, now)?;
        budget::release(ENTRY_BYTES + name.len());
        Ok(ino)
    }

    /// Moves a name, and gives the inode that it replaced. Nothing changes unless it all does.
    pub(super) fn rename(
        &mut self,
        (from_dir, from_name): (Ino, &[u8]),
        (to_dir, to_name): (Ino, &[u8]),
        now: Timestamp,
    ) -> Result<Option<Ino>> {
        // Only the difference between the names is charged, and first, since that is the step that
        // can fail.
        let growth = to_name.len().saturating_sub(from_name.len());
        budget::charge_for(growth, ChargeKind::File)?;
        budget::release(from_name.len().saturating_sub(to_name.len()));

        let ino = self.detach(from_dir, from_name, now)?;
        // This fails if the new name is free.
        let replaced = self.unlink(to_dir, to_name, now).ok();
        self.attach(to_dir, to_name, Entry::listed(ino), now)?;
        Ok(replaced)
    }

    /// Frees an inode that has no name left. The caller knows that it is not open.
    pub(super) fn free_if_unlinked(&mut self, ino: Ino) {
        if let Ok(inode) = self.get(ino)
            && inode.is_unlinked()
        {
            let bytes = inode.charged_bytes();
            budget::release(bytes);
            self.bytes = self.bytes.saturating_sub(bytes);
            // Its page has just been read.
            self.inodes.remove(&ino).ok();
        }
    }

    /// Stores an inode that has no name yet. The caller has charged it.
    pub(super) fn allocate(&mut self, inode: Inode) -> Ino {
        self.last_ino += 1;
        let bytes = inode.charged_bytes();
        // If its page cannot be read, the first use of the inode fails too.
        if self.inodes.insert(self.last_ino, inode).is_ok() {
            self.bytes += bytes;
        }
        self.last_ino
    }

    /// Stores a name. The caller has charged it.
    pub(super) fn attach(
        &mut self,
        dir: Ino,
        name: &[u8],
        entry: Entry,
        now: Timestamp,
    ) -> Result<()> {
        let directory = self.update_links(dir, entry.ino, 1, now)?;
        let inserted = directory.entries.insert(Name(name.into()), entry);
        self.has_lost_a_name |= inserted.is_err();
        inserted?;
        self.bytes += ENTRY_BYTES + name.len();
        Ok(())
    }

    /// Removes a name. The caller gives back its charge.
    fn detach(&mut self, dir: Ino, name: &[u8], now: Timestamp) -> Result<Ino> {
        let entries = &self.get(dir)?.directory()?.entries;
        let ino = entries.get(name)?.ok_or(Errno::NotFound)?.ino;
        let directory = self.update_links(dir, ino, -1, now)?;
        directory.entries.remove(name)?;
        self.bytes = self.bytes.saturating_sub(ENTRY_BYTES + name.len());
        Ok(ino)
    }

    /// Updates link counts and times for a name of `ino` that comes to `dir` or leaves it. Gives
    /// the directory, so that the caller can change its entries without another look-up.
    fn update_links(
        &mut self,
        dir: Ino,
        ino: Ino,
        change: i64,
        now: Timestamp,
    ) -> Result<&mut Directory> {
        let inode = self.get_mut(ino)?;
        inode.links = inode.links.saturating_add_signed(change);
        inode.changed = now;
        let is_subdirectory = inode.kind() == Kind::Directory;
        let parent = self.get_mut(dir)?;
        // A subdirectory's `..` is a link to the parent.
        if is_subdirectory {
            parent.links = parent.links.saturating_add_signed(change);
        }
        parent.mark_modified(now);
        if let Body::Directory(directory) = &mut parent.body {
            Ok(directory)
        } else {
            Err(Errno::NotDirectory.into())
        }
    }
}
