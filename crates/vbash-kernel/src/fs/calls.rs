//! System calls that look at files, or change their attributes.

use std::hash::BuildHasher;

use jiff::Timestamp;

use super::open::program_text;
use super::resolve::{Follow, Node, Place};
use super::tree::{Inode, MEMORY_DEVICE, ROOT, Role};
use super::{DirEntry, Kind, Metadata, Permission};
use crate::{
    Buffer, Errno, GROUP_ID, Lease, Process, Result, USER_ID, catch_stop, memory_left, or_unwind,
    tick,
};

/// What `df` tells. Every filesystem reports the sandbox's memory budget, never the host's disks.
#[derive(Clone, Debug)]
pub struct Space {
    /// `/`, or the mount that holds the path.
    pub mount_point: Vec<u8>,
    /// The bytes that in-memory files take.
    pub used: u64,
    /// The bytes that the budget has left.
    pub available: u64,
    /// The number of in-memory inodes.
    pub inodes: u64,
}

impl Process {
    /// Describes a file, following a symbolic link.
    pub fn stat(&self, path: &[u8]) -> Result<Metadata> {
        self.describe(&self.resolve(path, Follow::Always)?)
    }

    /// Describes a file, or a symbolic link itself.
    pub fn lstat(&self, path: &[u8]) -> Result<Metadata> {
        self.describe(&self.resolve(path, Follow::BeforeSlash)?)
    }

    pub(super) fn describe(&self, place: &Place) -> Result<Metadata> {
        match place.existing()? {
            Node::Memory(ino, _) => self.kernel.vfs.tree.borrow().metadata(*ino),
            Node::Host(_, metadata) => Ok(metadata.clone()),
            Node::Descriptor(file) => file.metadata(),
            Node::Program => {
                let created = self.kernel.vfs.tree.borrow().get(ROOT)?.created;
                Ok(Metadata {
                    mode: 0o755,
                    size: program_text(place.name()).len() as u64,
                    blocks: 8,
                    uid: 0,
                    gid: 0,
                    device: MEMORY_DEVICE,
                    inode: 1 << 48
                        | foldhash::quality::FixedState::default().hash_one(place.name()) >> 16,
                    accessed: created,
                    modified: created,
                    changed: created,
                    ..Metadata::of_stream(Kind::File)
                })
            }
        }
    }

    /// Checks that the user has a permission on a file.
    pub fn access(&self, path: &[u8], permission: Permission) -> Result<()> {
        let place = self.resolve(path, Follow::Always)?;
        if let (Node::Host(name, _), Permission::Write) = (place.existing()?, permission) {
            name.require_writable()?;
        }
        self.require(&place, permission)
    }

    fn require(&self, place: &Place, permission: Permission) -> Result<()> {
        let metadata = self.describe(place)?;
        if permission.is_granted(metadata.mode, metadata.uid) {
            Ok(())
        } else {
            Err(Errno::PermissionDenied.into())
        }
    }

    /// The name of the built-in command that `path` leads to, or `None` for any other executable file.
    pub fn executable(&self, path: &[u8]) -> Result<Option<Vec<u8>>> {
        let place = self.resolve(path, Follow::Always)?;
        match place.existing()? {
            Node::Program => Ok(Some(place.name().to_vec())),
            node if node.kind() == Kind::File => {
                self.require(&place, Permission::Execute).map(|()| None)
            }
            _ => Err(Errno::PermissionDenied.into()),
        }
    }

    /// A symbolic link's target.
    pub fn read_link(&self, path: &[u8]) -> Result<Vec<u8>> {
        self.link_target(self.resolve(path, Follow::BeforeSlash)?.existing()?)
    }

    /// The absolute path of an existing file, free of links, `.` and `..`.
    pub fn canonicalize(&self, path: &[u8]) -> Result<Vec<u8>> {
        let place = self.resolve(path, Follow::Always)?;
        place.existing()?;
        Ok(absolute(place.path))
    }

    /// Changes the working folder.
    pub fn chdir(&self, path: &[u8]) -> Result<()> {
        let place = self.resolve(path, Follow::Always)?;
        if place.existing()?.kind() != Kind::Directory {
            return Err(Errno::NotDirectory.into());
        }
        self.require(&place, Permission::Execute)?;
        self.entry.cwd.replace(absolute(place.path).into());
        Ok(())
    }

    /// A directory's entries, sorted by name, without `.` and `..`.
    pub fn read_dir(&self, path: &[u8]) -> Result<Buffer<DirEntry>> {
        let place = self.resolve(path, Follow::Always)?;
        let vfs = &self.kernel.vfs;
        let mut entries = Buffer::adopt(vfs.mounts.borrow().entries_of(&place.path))?;
        let mounted = entries.len();
        let mut names = Lease::default();
        let mut add = |entry: DirEntry| {
            tick()?;
            names.grow(entry.name.len() + 16)?;
            if entries[..mounted]
                .iter()
                .all(|mount| mount.name != entry.name)
            {
                entries.push(entry)
            } else {
                Ok(())
            }
        };
        match place.existing()? {
            Node::Host(name, metadata) if metadata.is_dir() => {
                self.enter_host_dir(&place, name)?.list(add)?
            }
            Node::Memory(ino, _) => {
                // A clone, because other processes may change the tree at any tick.
                let tree = vfs.tree.borrow().clone();
                let directory = tree.get(*ino)?.directory()?;
                tree.get(*ino)?.require(Permission::Read)?;
                for (name, entry) in &directory.entries {
                    let inode = tree.get(entry.ino)?;
                    if entry.is_listed || inode.directory().is_ok_and(|usr| usr.entries.size() > 1)
                    {
                        add(DirEntry {
                            name: name.to_vec(),
                            kind: inode.kind(),
                        })?;
                    }
                }
                self.generated_names(directory.role)
                    .into_iter()
                    .try_for_each(|name| {
                        add(DirEntry {
                            name,
                            kind: Kind::File,
                        })
                    })?;
            }
            _ => return Err(Errno::NotDirectory.into()),
        }
        catch_stop(|| {
            entries.sort_unstable_by(|a, b| or_unwind(tick().map(|()| a.name.cmp(&b.name))))
        })?;
        entries.hold(names);
        Ok(entries)
    }

    fn generated_names(&self, role: Role) -> Vec<Vec<u8>> {
        match role {
            Role::Plain => Vec::new(),
            Role::Programs => self
                .programs()
                .names()
                .into_iter()
                .map(Into::into)
                .collect(),
            Role::Descriptors => self
                .open_fds()
                .iter()
                .map(|fd| fd.to_string().into_bytes())
                .collect(),
        }
    }

    /// Sets a file's permission bits. Host files cannot be made set-id.
    pub fn chmod(&self, path: &[u8], mode: u32) -> Result<()> {
        self.chmod_node(self.resolve(path, Follow::Always)?.existing()?, mode)
    }

    pub(super) fn chmod_node(&self, node: &Node, mode: u32) -> Result<()> {
        match node {
            Node::Host(name, _) => name.set_mode(mode & 0o7777),
            node => self.change_inode(node, |inode| inode.mode = mode & 0o7777),
        }
    }

    /// Sets a file's owner and group. As for any ordinary user, only their own ids are permitted.
    pub fn chown(
        &self,
        path: &[u8],
        uid: Option<u32>,
        gid: Option<u32>,
        follow: bool,
    ) -> Result<()> {
        let place = self.resolve(
            path,
            if follow {
                Follow::Always
            } else {
                Follow::BeforeSlash
            },
        )?;
        match place.existing()? {
            _ if uid.is_some_and(|uid| uid != USER_ID)
                || gid.is_some_and(|gid| gid != GROUP_ID) =>
            {
                Err(Errno::NotPermitted.into())
            }
            Node::Host(name, _) => name.require_writable(),
            node => self.change_inode(node, |_| {}),
        }
    }

    /// Sets the times that are given.
    pub fn set_times(
        &self,
        path: &[u8],
        accessed: Option<Timestamp>,
        modified: Option<Timestamp>,
        follow: bool,
    ) -> Result<()> {
        let change = |inode: &mut Inode| {
            inode.accessed = accessed.unwrap_or(inode.accessed);
            inode.modified = modified.unwrap_or(inode.modified);
        };
        match self
            .resolve(
                path,
                if follow {
                    Follow::Always
                } else {
                    Follow::BeforeSlash
                },
            )?
            .existing()?
        {
            Node::Host(name, _) => name.set_times(accessed, modified),
            Node::Descriptor(file) if file.metadata()?.is_file() => self.change_inode(
                &Node::Memory(file.0.inode().ok_or(Errno::NotPermitted)?, Kind::File),
                change,
            ),
            // Anyone may touch a device or a stream that they can write, and nothing depends on its times.
            Node::Memory(_, Kind::CharDevice) | Node::Descriptor(_) => Ok(()),
            node => self.change_inode(node, change),
        }
    }

    fn change_inode(&self, node: &Node, change: impl FnOnce(&mut Inode)) -> Result<()> {
        let Node::Memory(ino, _) = node else {
            return Err(Errno::NotPermitted.into());
        };
        let mut tree = self.kernel.vfs.tree.borrow_mut();
        let inode = Some(tree.get_mut(*ino)?)
            .filter(|inode| inode.owner == USER_ID)
            .ok_or(Errno::NotPermitted)?;
        change(inode);
        inode.changed = self.now();
        Ok(())
    }

    /// The room on the filesystem that holds `path`.
    pub fn space(&self, path: &[u8]) -> Result<Space> {
        let path = self.canonicalize(path)?;
        let (tree, mounts) = (
            self.kernel.vfs.tree.borrow(),
            self.kernel.vfs.mounts.borrow(),
        );
        Ok(Space {
            mount_point: mounts.containing(&path).unwrap_or(b"/").to_vec(),
            used: tree.bytes() as u64,
            available: (memory_left() as u64).min(1 << 40),
            inodes: tree.inodes.size() as u64,
        })
    }
}

fn absolute(canonical: Vec<u8>) -> Vec<u8> {
    if canonical.is_empty() {
        b"/".to_vec()
    } else {
        canonical
    }
}
