//! The in-memory files as a snapshot stores them: a flat list of names, parents first. Any list gives a valid tree
//! or an error, so a forged snapshot cannot make a cycle or a wrong link count.

use std::collections::hash_map::Entry as Slot;

use foldhash::HashMap;
use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::content::{CHUNK, Content};
use super::tree::{Body, Directory, Entry, Ino, Inode, ROOT, Role, Tree};
use crate::io::Device;
use crate::{Error, Kind, Result, USER_ID};

#[derive(Serialize, Deserialize)]
pub(crate) struct SavedTree<'a> {
    /// The root comes first.
    #[serde(borrow)]
    inodes: Vec<SavedInode<'a>>,
    names: Vec<SavedName<'a>>,
}

#[derive(Serialize, Deserialize)]
struct SavedInode<'a> {
    #[serde(borrow)]
    body: SavedBody<'a>,
    mode: u32,
    is_users: bool,
    /// Accessed, modified, changed and created, in seconds and nanoseconds.
    times: [(i64, i32); 4],
}

#[derive(Serialize, Deserialize)]
enum SavedBody<'a> {
    File {
        len: u64,
        #[serde(borrow)]
        pieces: Vec<(u64, &'a serde_bytes::Bytes)>,
    },
    Directory(Role),
    Symlink(&'a serde_bytes::Bytes),
    Fifo,
    /// By its minor number.
    Device(u32),
}

/// `dir` and `inode` are positions in the list of inodes.
#[derive(Serialize, Deserialize)]
struct SavedName<'a> {
    dir: u64,
    #[serde(borrow)]
    name: &'a serde_bytes::Bytes,
    inode: u64,
    is_listed: bool,
}

impl Tree {
    pub(crate) fn save(&self) -> Result<SavedTree<'_>> {
        let (mut order, mut names) = (vec![ROOT], Vec::new());
        let mut positions: HashMap<Ino, u64> = HashMap::default();
        let mut inodes = Vec::new();
        while let Some(&ino) = order.get(inodes.len()) {
            let inode = self.get(ino)?;
            for (name, entry) in inode
                .directory()
                .into_iter()
                .flat_map(|directory| &directory.entries)
            {
                if let Slot::Vacant(slot) = positions.entry(entry.ino) {
                    slot.insert(order.len() as u64);
                    order.push(entry.ino);
                }
                let (dir, name) = (inodes.len() as u64, serde_bytes::Bytes::new(name));
                names.push(SavedName {
                    dir,
                    name,
                    inode: positions[&entry.ino],
                    is_listed: entry.is_listed,
                });
            }
            inodes.push(SavedInode::new(inode));
        }
        Ok(SavedTree { inodes, names })
    }

    pub(crate) fn restore(saved: &SavedTree<'_>) -> Result<Self> {
        let mut tree = Self::default();
        for inode in &saved.inodes {
            tree.allocate(inode.restore()?);
        }
        tree.get(ROOT)
            .and_then(Inode::directory)
            .map_err(|_| Error::new("it has no root folder"))?;
        tree.get_mut(ROOT)?.links = 2;
        for name in &saved.names {
            tree.restore_name(name)
                .map_err(|_| Error::new("its folders do not form a tree"))?;
        }
        for (ino, inode) in (ROOT..).zip(&saved.inodes) {
            inode.restore_times(tree.get_mut(ino)?)?;
            tree.free_if_unlinked(ino);
        }
        Ok(tree)
    }

    fn restore_name(&mut self, saved: &SavedName<'_>) -> Result<()> {
        let (dir, ino, name) = (
            saved.dir.saturating_add(ROOT),
            saved.inode.saturating_add(ROOT),
            &saved.name[..],
        );
        let is_reachable = |inode: &Inode| inode.links > 1;
        let (parent, child) = (self.get(dir)?, self.get(ino)?);
        let is_bad_name = matches!(name, b"" | b"." | b"..")
            || name.len() > 255
            || name.contains(&b'/')
            || name.contains(&0);
        let is_second_parent = child.kind() == Kind::Directory && is_reachable(child);
        if is_bad_name
            || is_second_parent
            || !is_reachable(parent)
            || parent.directory()?.entries.contains_key(name)
        {
            return Err(Error::new("bad name"));
        }
        self.attach(
            dir,
            name,
            Entry {
                ino,
                is_listed: saved.is_listed,
            },
            Timestamp::UNIX_EPOCH,
        )
    }
}

impl<'a> SavedInode<'a> {
    fn new(inode: &'a Inode) -> Self {
        let body = match &inode.body {
            Body::File(content) => SavedBody::File {
                len: content.len(),
                pieces: content
                    .pieces()
                    .map(|(offset, bytes)| (offset, serde_bytes::Bytes::new(bytes)))
                    .collect(),
            },
            Body::Directory(directory) => SavedBody::Directory(directory.role),
            Body::Symlink(target) => SavedBody::Symlink(serde_bytes::Bytes::new(target)),
            Body::Fifo => SavedBody::Fifo,
            Body::Device(device) => SavedBody::Device(device.number().1),
        };
        let times = [inode.accessed, inode.modified, inode.changed, inode.created];
        let times = times.map(|time| (time.as_second(), time.subsec_nanosecond()));
        Self {
            body,
            mode: inode.mode,
            is_users: inode.owner == USER_ID,
            times,
        }
    }

    fn restore(&self) -> Result<Inode> {
        let body = match &self.body {
            SavedBody::File { len, pieces } => Body::File(restore_content(*len, pieces)?),
            &SavedBody::Directory(role) => Body::Directory(Directory {
                role,
                ..Directory::default()
            }),
            SavedBody::Symlink(target) if (1..4096).contains(&target.len()) => {
                Body::Symlink(target[..].into())
            }
            SavedBody::Symlink(_) => return Err(Error::new("it holds an impossible link")),
            SavedBody::Fifo => Body::Fifo,
            &SavedBody::Device(minor) => {
                let mut devices = Device::NAMED.iter().map(|&(_, device)| device);
                Body::Device(
                    devices
                        .find(|device| device.number().1 == minor)
                        .ok_or_else(|| Error::new("it holds an unknown device"))?,
                )
            }
        };
        let owner = if self.is_users { USER_ID } else { 0 };
        Ok(Inode {
            owner,
            ..Inode::new(body, self.mode & 0o7777, Timestamp::UNIX_EPOCH)
        })
    }

    fn restore_times(&self, inode: &mut Inode) -> Result<()> {
        let slots = [
            &mut inode.accessed,
            &mut inode.modified,
            &mut inode.changed,
            &mut inode.created,
        ];
        for (slot, (seconds, nanoseconds)) in slots.into_iter().zip(self.times) {
            *slot = Timestamp::new(seconds, nanoseconds)
                .map_err(|_| Error::new("it holds an impossible time"))?;
        }
        Ok(())
    }
}

fn restore_content(len: u64, pieces: &[(u64, &serde_bytes::Bytes)]) -> Result<Content> {
    let fits = |&(offset, bytes): &(u64, &serde_bytes::Bytes)| {
        offset % CHUNK == 0
            && bytes.len() as u64 <= CHUNK.min(len.saturating_sub(offset))
            && !bytes.is_empty()
    };
    if len > i64::MAX as u64 || !pieces.iter().all(fits) {
        return Err(Error::new("a file's pieces do not fit it"));
    }
    let mut content = Content::default();
    pieces
        .iter()
        .try_for_each(|&(offset, bytes)| content.write_at(offset, bytes).map(drop))?;
    content.set_len(len);
    Ok(content)
}
