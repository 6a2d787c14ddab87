//! One in-memory file, directory, link, named pipe or device.

use std::sync::Arc;

use jiff::Timestamp;
use sandbox_overlay::pages::PagedMap;
use serde::{Deserialize, Serialize};

use super::content::Content;
use super::lazy::Lazy;
use super::paged::Name;
use super::{Kind, Permission};
use crate::io::Device;
use crate::{Errno, Result, USER_ID};

/// An inode's number. A tree never uses one twice.
pub(crate) type Ino = u64;

/// What an inode costs beside its content, the map's share included.
const INODE_BYTES: usize = 320;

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
    /// A file whose content is still to be asked for. It is never open.
    Lazy(Arc<Lazy>),
    Directory(Directory),
    Symlink(Arc<[u8]>),
    Fifo,
    Device(Device),
}

#[derive(Clone, Default)]
pub(super) struct Directory {
    pub(super) entries: PagedMap<Name, Entry>,
    pub(super) role: Role,
}

impl Directory {
    /// Its names in order, each with its entry.
    pub(super) fn list(&self) -> impl Iterator<Item = Result<(&[u8], Entry)>> {
        self.entries.iter().map(|found| {
            let (name, entry) = found?;
            Ok((&*name.0, *entry))
        })
    }
}

#[derive(Clone, Copy)]
pub(super) struct Entry {
    pub(super) ino: Ino,
    /// `/bin` and `/usr` resolve, but are not listed until the user has a part in them.
    pub(super) is_listed: bool,
}

impl Entry {
    pub(super) fn listed(ino: Ino) -> Self {
        Self {
            ino,
            is_listed: true,
        }
    }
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
    /// An inode of the user's that has no name yet.
    pub(super) fn new(body: Body, mode: u32, now: Timestamp) -> Self {
        let links = links_without_name(&body);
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
            Body::File(_) | Body::Lazy(_) => Kind::File,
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
        self.modified = now;
        self.changed = now;
    }

    pub(super) fn is_unlinked(&self) -> bool {
        self.links == links_without_name(&self.body)
    }

    /// The memory that it is charged, without its names.
    pub(super) fn charged_bytes(&self) -> usize {
        let body_bytes = match &self.body {
            Body::File(content) => content.charged(),
            Body::Symlink(target) => target.len(),
            _ => 0,
        };
        INODE_BYTES + body_bytes
    }
}

/// Even without a name, a directory has its own `.`.
fn links_without_name(body: &Body) -> u64 {
    match body {
        Body::Directory(_) => 1,
        _ => 0,
    }
}
