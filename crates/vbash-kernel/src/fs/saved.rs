//! The in-memory files as a snapshot stores them: a flat list of names, parents first. Any list
//! gives a valid tree or an error, so a forged snapshot cannot make a cycle or a wrong link count.

use std::collections::hash_map;

use foldhash::HashMap;
use jiff::Timestamp;
use sandbox_core::BashTool;
use serde::{Deserialize, Serialize};

use super::content::{CHUNK, Content};
use super::inode::{Body, Directory, Entry, Ino, Inode, Role};
use super::path::{MAX_NAME, MAX_PATH};
use super::tree::{ROOT, Tree};
use crate::io::Device;
use crate::{Error, Kind, Result, USER_ID};

/// A tree in a snapshot. The order of the fields and variants, here and in the types below, is part
/// of the stored format.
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
    attributes: SavedAttributes,
}

#[derive(Serialize, Deserialize)]
pub(super) struct SavedAttributes {
    mode: u32,
    /// Whether the user owns it, rather than root.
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
        let mut inodes = Vec::new();
        let mut names = Vec::new();
        // A breadth-first walk. An inode's position in this queue is its position in `inodes`.
        let mut queue = vec![ROOT];
        let mut positions: HashMap<Ino, u64> = HashMap::default();
        while let Some(&ino) = queue.get(inodes.len()) {
            let inode = self.get(ino)?;
            if let Body::Directory(directory) = &inode.body {
                for found in directory.list() {
                    let (name, entry) = found?;
                    // A file with several names is saved once.
                    if let hash_map::Entry::Vacant(slot) = positions.entry(entry.ino) {
                        slot.insert(queue.len() as u64);
                        queue.push(entry.ino);
                    }
                    names.push(SavedName {
                        dir: inodes.len() as u64,
                        name: serde_bytes::Bytes::new(name),
                        inode: positions[&entry.ino],
                        is_listed: entry.is_listed,
                    });
                }
            }
            inodes.push(SavedInode::new(inode)?);
        }
        Ok(SavedTree { inodes, names })
    }

    /// Removes the model's long outputs, which are not saved.
    pub(crate) fn remove_long_outputs(&mut self) -> Result<()> {
        let mut names = BashTool::OUTPUT_FOLDER.split('/').skip(1);
        let folder = names.try_fold(ROOT, |dir, name| Some(self.child(dir, name.as_bytes())?.0));
        let Some(folder) = folder else {
            return Ok(());
        };
        let before = self.get(folder)?.clone();
        let Body::Directory(directory) = &before.body else {
            return Ok(());
        };
        for found in directory.list() {
            let (name, entry) = found?;
            if BashTool::is_output_file(name) && self.get(entry.ino)?.kind() == Kind::File {
                self.unlink(folder, name, before.modified)?;
                self.free_if_unlinked(entry.ino);
            }
        }
        Ok(())
    }

    pub(crate) fn restore(saved: &SavedTree<'_>) -> Result<Self> {
        let mut tree = Self::default();
        for inode in &saved.inodes {
            tree.allocate(inode.restore()?);
        }
        let has_root = tree
            .get(ROOT)
            .is_ok_and(|root| root.kind() == Kind::Directory);
        if !has_root {
            return Err(Error::new("it has no root folder"));
        }
        // The root is its own `..`, which also marks it as reachable.
        tree.get_mut(ROOT)?.links = 2;
        for name in &saved.names {
            tree.restore_name(name)
                .map_err(|_| Error::new("its folders do not form a tree"))?;
        }
        // The times come last, because adding a name changes them.
        for (ino, inode) in (ROOT..).zip(&saved.inodes) {
            inode.attributes.restore_times(tree.get_mut(ino)?)?;
            tree.free_if_unlinked(ino);
        }
        Ok(tree)
    }

    fn restore_name(&mut self, saved: &SavedName<'_>) -> Result<()> {
        // Inodes were allocated in the order of the list, from the root's number up.
        let dir = saved.dir.saturating_add(ROOT);
        let ino = saved.inode.saturating_add(ROOT);
        let name = &saved.name[..];
        let parent = self.get(dir)?;
        let child = self.get(ino)?;

        // A directory has one link, for `.`, until it gets its name. Attaching only unnamed
        // directories, and only to named ones, rules out cycles.
        let is_reachable = |inode: &Inode| inode.links > 1;
        let is_second_parent = child.kind() == Kind::Directory && is_reachable(child);
        if !is_valid_name(name) || is_second_parent || !is_reachable(parent) {
            return Err(Error::new("bad name"));
        }
        if parent.directory()?.entries.get(name)?.is_some() {
            return Err(Error::new("bad name"));
        }
        let entry = Entry {
            ino,
            is_listed: saved.is_listed,
        };
        self.attach(dir, name, entry, Timestamp::UNIX_EPOCH)
    }
}

impl<'a> SavedInode<'a> {
    fn new(inode: &'a Inode) -> Result<Self> {
        let body = match &inode.body {
            Body::File(content) => SavedBody::File {
                len: content.len(),
                pieces: content
                    .pieces()
                    .map(|piece| {
                        piece.map(|(offset, bytes)| (offset, serde_bytes::Bytes::new(bytes)))
                    })
                    .collect::<Result<_>>()?,
            },
            Body::Lazy(_) => return Err(Error::new("a file has not been loaded")),
            Body::Directory(directory) => SavedBody::Directory(directory.role),
            Body::Symlink(target) => SavedBody::Symlink(serde_bytes::Bytes::new(target)),
            Body::Fifo => SavedBody::Fifo,
            Body::Device(device) => SavedBody::Device(device.minor()),
        };
        let attributes = SavedAttributes::of(inode);
        Ok(Self { body, attributes })
    }

    fn restore(&self) -> Result<Inode> {
        let body = match &self.body {
            SavedBody::File { len, pieces } => Body::File(restore_content(*len, pieces)?),
            &SavedBody::Directory(role) => Body::Directory(Directory {
                role,
                ..Directory::default()
            }),
            SavedBody::Symlink(target) if is_valid_link(target) => Body::Symlink(target[..].into()),
            SavedBody::Symlink(_) => return Err(Error::new("it holds an impossible link")),
            SavedBody::Fifo => Body::Fifo,
            &SavedBody::Device(minor) => match Device::from_minor(minor) {
                Some(device) => Body::Device(device),
                None => return Err(Error::new("it holds an unknown device")),
            },
        };
        Ok(self.attributes.inode_with(body))
    }
}

impl SavedAttributes {
    pub(super) fn of(inode: &Inode) -> Self {
        let times = [inode.accessed, inode.modified, inode.changed, inode.created];
        Self {
            mode: inode.mode,
            is_users: inode.owner == USER_ID,
            times: times.map(|time| (time.as_second(), time.subsec_nanosecond())),
        }
    }

    /// It has no name and no times yet.
    pub(super) fn inode_with(&self, body: Body) -> Inode {
        let owner = if self.is_users { USER_ID } else { 0 };
        Inode {
            owner,
            ..Inode::new(body, self.mode & 0o7777, Timestamp::UNIX_EPOCH)
        }
    }

    pub(super) fn restore_times(&self, inode: &mut Inode) -> Result<()> {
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

pub(super) fn is_valid_link(target: &[u8]) -> bool {
    (1..MAX_PATH).contains(&target.len())
}

pub(super) fn is_valid_name(name: &[u8]) -> bool {
    let is_reserved = matches!(name, b"" | b"." | b"..");
    !is_reserved && name.len() <= MAX_NAME && !name.contains(&b'/') && !name.contains(&0)
}

fn restore_content(len: u64, pieces: &[(u64, &serde_bytes::Bytes)]) -> Result<Content> {
    // Each piece must be the start of one chunk, and end within the file.
    let fits = |&(offset, bytes): &(u64, &serde_bytes::Bytes)| {
        let room = len.saturating_sub(offset).min(CHUNK);
        offset % CHUNK == 0 && !bytes.is_empty() && bytes.len() as u64 <= room
    };
    if len > i64::MAX as u64 || !pieces.iter().all(fits) {
        return Err(Error::new("a file's pieces do not fit it"));
    }
    let mut content = Content::default();
    for &(offset, bytes) in pieces {
        content.write_at(offset, bytes)?;
    }
    content.set_len(len)?;
    Ok(content)
}
