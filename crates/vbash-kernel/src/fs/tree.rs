//! The in-memory inodes. The maps are persistent, so a clone shares everything until it is changed.

use std::sync::Arc;

use jiff::Timestamp;
use rpds::{HashTrieMapSync, RedBlackTreeMapSync};
use serde::{Deserialize, Serialize};

use super::content::Content;
use super::{Kind, Metadata, Permission};
use crate::budget::{self, ChargeKind};
use crate::io::Device;
use crate::{Errno, Result, USER_ID};

pub(crate) type Ino = u64;

pub(super) const ROOT: Ino = 1;
pub(super) const MEMORY_DEVICE: u64 = 1;

/// What an inode and a name cost beside their content, the maps' share included.
const INODE_BYTES: usize = 320;
const ENTRY_BYTES: usize = 160;

#[derive(Clone)]
pub(super) struct Inode {
    pub(super) body: Body,
    pub(super) mode: u32,
    /// Both the user and the group.
    pub(super) owner: u32,
    /// Its names. A directory also counts `.`, and each subdirectory's `..`.
    pub(super) links: u64,
    pub(super) accessed: Timestamp,
    pub(super) modified: Timestamp,
    pub(super) changed: Timestamp,
    pub(super) created: Timestamp,
}

#[derive(Clone)]
pub(super) enum Body {
    File(Content),
    Directory(Directory),
    Symlink(Arc<[u8]>),
    Fifo,
    Device(Device),
}

#[derive(Clone, Default)]
pub(super) struct Directory {
    pub(super) entries: RedBlackTreeMapSync<Box<[u8]>, Entry>,
    pub(super) role: Role,
}

#[derive(Clone, Copy)]
pub(super) struct Entry {
    pub(super) ino: Ino,
    /// `/bin` and `/usr` resolve, but are not listed until the user has a part in them.
    pub(super) is_listed: bool,
}

/// What a directory shows beside its entries. Snapshots store the variants by position.
#[derive(Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
pub(super) enum Role {
    #[default]
    Plain,
    /// `/usr/bin`
    Programs,
    /// `/dev/fd`
    Descriptors,
}

impl Inode {
    pub(super) fn new(body: Body, mode: u32, now: Timestamp) -> Self {
        let links = matches!(body, Body::Directory(_)).into();
        Self {
            body,
            mode,
            owner: USER_ID,
            links,
            accessed: now,
            modified: now,
            changed: now,
            created: now,
        }
    }

    pub(super) fn kind(&self) -> Kind {
        match self.body {
            Body::File(_) => Kind::File,
            Body::Directory(_) => Kind::Directory,
            Body::Symlink(_) => Kind::Symlink,
            Body::Fifo => Kind::Fifo,
            Body::Device(_) => Kind::CharDevice,
        }
    }

    pub(super) fn require(&self, permission: Permission) -> Result<()> {
        if permission.is_granted(self.mode, self.owner) {
            Ok(())
        } else {
            Err(Errno::PermissionDenied.into())
        }
    }

    pub(super) fn directory(&self) -> Result<&Directory> {
        if let Body::Directory(directory) = &self.body {
            Ok(directory)
        } else {
            Err(Errno::NotDirectory.into())
        }
    }

    pub(super) fn mark_modified(&mut self, now: Timestamp) {
        (self.modified, self.changed) = (now, now);
    }

    fn charge(&self) -> usize {
        INODE_BYTES
            + match &self.body {
                Body::File(content) => content.charged(),
                Body::Symlink(target) => target.len(),
                _ => 0,
            }
    }
}

#[derive(Clone)]
pub(crate) struct Tree {
    pub(super) inodes: HashTrieMapSync<Ino, Inode, foldhash::fast::FixedState>,
    last_ino: Ino,
    bytes: usize,
}

impl Default for Tree {
    fn default() -> Self {
        Self {
            inodes: HashTrieMapSync::new_with_hasher_and_ptr_kind(Default::default()),
            last_ino: 0,
            bytes: 0,
        }
    }
}

impl Tree {
    /// The memory that it is charged.
    pub(crate) fn bytes(&self) -> usize {
        self.bytes
    }

    pub(super) fn get(&self, ino: Ino) -> Result<&Inode> {
        Ok(self.inodes.get(&ino).ok_or(Errno::NotFound)?)
    }

    pub(super) fn get_mut(&mut self, ino: Ino) -> Result<&mut Inode> {
        Ok(self.inodes.get_mut(&ino).ok_or(Errno::NotFound)?)
    }

    pub(super) fn metadata(&self, ino: Ino) -> Result<Metadata> {
        let inode = self.get(ino)?;
        let (size, blocks) = match &inode.body {
            Body::File(content) => (content.len(), content.blocks()),
            Body::Directory(directory) => (40 + 20 * directory.entries.size() as u64, 0),
            Body::Symlink(target) => (target.len() as u64, 0),
            Body::Fifo | Body::Device(_) => (0, 0),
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
            device_number: if let Body::Device(device) = inode.body {
                device.number()
            } else {
                (0, 0)
            },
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
        self.bytes = self.bytes + after - before;
        Ok(result)
    }

    /// Adds a new inode under `name`, which `dir` must not have.
    pub(super) fn create(&mut self, dir: Ino, name: &[u8], inode: Inode) -> Result<Ino> {
        budget::charge_for(inode.charge() + ENTRY_BYTES + name.len(), ChargeKind::File)?;
        let now = inode.created;
        let ino = self.allocate(inode);
        self.attach(
            dir,
            name,
            Entry {
                ino,
                is_listed: true,
            },
            now,
        )?;
        Ok(ino)
    }

    /// Gives an inode one more name, which `dir` must not have.
    pub(super) fn link(&mut self, dir: Ino, name: &[u8], ino: Ino, now: Timestamp) -> Result<()> {
        budget::charge_for(ENTRY_BYTES + name.len(), ChargeKind::File)?;
        self.attach(
            dir,
            name,
            Entry {
                ino,
                is_listed: true,
            },
            now,
        )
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
        from: (Ino, &[u8]),
        to: (Ino, &[u8]),
        now: Timestamp,
    ) -> Result<Option<Ino>> {
        budget::charge_for(to.1.len().saturating_sub(from.1.len()), ChargeKind::File)?;
        budget::release(from.1.len().saturating_sub(to.1.len()));
        let ino = self.detach(from.0, from.1, now)?;
        let replaced = self.unlink(to.0, to.1, now).ok();
        self.attach(
            to.0,
            to.1,
            Entry {
                ino,
                is_listed: true,
            },
            now,
        )?;
        Ok(replaced)
    }

    pub(super) fn free_if_unlinked(&mut self, ino: Ino) {
        let is_unlinked =
            |inode: &&Inode| inode.links == u64::from(inode.kind() == Kind::Directory);
        if let Some(charge) = self.inodes.get(&ino).filter(is_unlinked).map(Inode::charge) {
            budget::release(charge);
            self.bytes -= charge;
            self.inodes.remove_mut(&ino);
        }
    }

    /// Stores an inode that has no name yet. The caller has charged it.
    pub(super) fn allocate(&mut self, inode: Inode) -> Ino {
        self.last_ino += 1;
        self.bytes += inode.charge();
        self.inodes.insert_mut(self.last_ino, inode);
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
        self.relink(dir, entry.ino, 1, now)?
            .entries
            .insert_mut(name.into(), entry);
        self.bytes += ENTRY_BYTES + name.len();
        Ok(())
    }

    fn detach(&mut self, dir: Ino, name: &[u8], now: Timestamp) -> Result<Ino> {
        let ino = self
            .get(dir)?
            .directory()?
            .entries
            .get(name)
            .ok_or(Errno::NotFound)?
            .ino;
        self.relink(dir, ino, -1, now)?.entries.remove_mut(name);
        self.bytes -= ENTRY_BYTES + name.len();
        Ok(ino)
    }

    /// Updates link counts and times for a name of `ino` that comes to `dir` or leaves it.
    fn relink(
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
