//! System calls that look at a file without changing it.

use std::hash::BuildHasher;

use super::open::program_text;
use super::resolve::{Follow, Node, ResolvedPath};
use super::tree::{MEMORY_DEVICE, ROOT};
use super::{Kind, Metadata, Permission};
use crate::{Errno, Error, Process, Result, memory_left};

/// The most that `df` shows as available, for a sandbox with no limit on memory.
pub(super) const MAX_AVAILABLE: u64 = 1 << 40;

/// What `df` tells. Every filesystem reports the sandbox's memory budget, never the host's disks.
#[derive(Clone, Debug)]
pub struct FsStats {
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
        match self.resolve_existing(path)? {
            Some(resolved) => self.describe(&resolved),
            None => self.describe_program(path),
        }
    }

    /// What `path` leads to, or `None` for a link to a program of the host.
    fn resolve_existing(&self, path: &[u8]) -> Result<Option<ResolvedPath>> {
        match self.resolve(path, Follow::Always) {
            Ok(resolved) if resolved.node.is_some() => return Ok(Some(resolved)),
            Ok(_) | Err(Error::Os(Errno::NotFound)) => {}
            Err(error) => return Err(error),
        }
        if self.links_to_host_program(path)? {
            Ok(None)
        } else {
            Err(Errno::NotFound.into())
        }
    }

    /// Describes a file, or a symbolic link itself.
    pub fn lstat(&self, path: &[u8]) -> Result<Metadata> {
        self.describe(&self.resolve(path, Follow::BeforeSlash)?)
    }

    /// As [`stat`](Self::stat) if `follow`, and else as [`lstat`](Self::lstat), for a caller that
    /// has no use for the size. That may be wrong, since no content is fetched to learn it.
    pub fn stat_without_size(&self, path: &[u8], follow: bool) -> Result<Metadata> {
        match self.resolve(path, Follow::like_stat(follow)) {
            Ok(resolved) if resolved.node.is_some() => self.describe_without_size(&resolved),
            Ok(_) | Err(Error::Os(Errno::NotFound)) if follow => self.stat(path),
            other => other.and(Err(Errno::NotFound.into())),
        }
    }

    pub(super) fn describe(&self, resolved: &ResolvedPath) -> Result<Metadata> {
        match resolved.existing()? {
            Node::Memory(ino, Kind::File) => self.load_if_lazy(*ino)?,
            Node::Provided(name, found) => return self.describe_provided(name, *found),
            _ => {}
        }
        self.describe_without_size(resolved)
    }

    /// It lets no other process run.
    pub(super) fn describe_without_size(&self, resolved: &ResolvedPath) -> Result<Metadata> {
        match resolved.existing()? {
            Node::Provided(name, found) => Ok(self.kernel.vfs.provided_metadata(name, *found)),
            Node::Memory(ino, _) => self.kernel.vfs.tree.borrow().metadata(*ino),
            Node::Host(_, metadata) => Ok(metadata.clone()),
            Node::Descriptor(file) => file.metadata(),
            Node::Proc(node) => self.describe_in_proc(node, &resolved.path),
            Node::Program => self.describe_program(resolved.name()),
        }
    }

    /// A built-in command has no inode, so it is described as a file of root's that is as old as
    /// the sandbox.
    fn describe_program(&self, name: &[u8]) -> Result<Metadata> {
        let created = self.kernel.vfs.tree.borrow().get(ROOT)?.created;
        // Its number is the same in every call, and above those of real inodes.
        let hash = foldhash::quality::FixedState::default().hash_one(name);
        let inode = (1 << 48) | (hash >> 16);
        Ok(Metadata {
            mode: 0o755,
            size: program_text(name).len() as u64,
            blocks: 8,
            uid: 0,
            gid: 0,
            device: MEMORY_DEVICE,
            inode,
            accessed: created,
            modified: created,
            changed: created,
            ..Metadata::of_stream(Kind::File)
        })
    }

    /// Checks that the user has a permission on a file.
    pub fn access(&self, path: &[u8], permission: Permission) -> Result<()> {
        let Some(resolved) = self.resolve_existing(path)? else {
            return match permission {
                Permission::Write => Err(Errno::PermissionDenied.into()),
                _ => Ok(()),
            };
        };
        // A read-only mount refuses writing, whatever the permission bits say.
        match (resolved.existing()?, permission) {
            (Node::Host(name, _), Permission::Write) => name.require_writable()?,
            (Node::Provided(name, _), Permission::Write) => name.require_writable()?,
            _ => {}
        }
        self.require(&resolved, permission)
    }

    fn require(&self, resolved: &ResolvedPath, permission: Permission) -> Result<()> {
        let metadata = self.describe_without_size(resolved)?;
        if permission.is_granted(metadata.mode, metadata.uid) {
            Ok(())
        } else {
            Err(Errno::PermissionDenied.into())
        }
    }

    /// The name of the built-in command that `path` leads to, or `None` for any other executable
    /// file.
    pub fn executable(&self, path: &[u8]) -> Result<Option<Vec<u8>>> {
        let Some(resolved) = self.resolve_existing(path)? else {
            return Ok(None);
        };
        match resolved.existing()? {
            Node::Program => Ok(Some(resolved.name().to_vec())),
            node if node.kind() == Kind::File => {
                self.require(&resolved, Permission::Execute)?;
                Ok(None)
            }
            _ => Err(Errno::PermissionDenied.into()),
        }
    }

    /// A symbolic link's target.
    pub fn read_link(&self, path: &[u8]) -> Result<Vec<u8>> {
        let resolved = self.resolve(path, Follow::BeforeSlash)?;
        self.link_target(resolved.existing()?)
    }

    /// The absolute path of an existing file, free of links, `.` and `..`.
    pub fn canonicalize(&self, path: &[u8]) -> Result<Vec<u8>> {
        let resolved = self.resolve(path, Follow::Always)?;
        resolved.existing()?;
        Ok(resolved.into_absolute_path())
    }

    /// Changes the working folder.
    pub fn chdir(&self, path: &[u8]) -> Result<()> {
        let resolved = self.resolve(path, Follow::Always)?;
        if resolved.existing()?.kind() != Kind::Directory {
            return Err(Errno::NotDirectory.into());
        }
        self.require(&resolved, Permission::Execute)?;
        self.entry.cwd.replace(resolved.into_absolute_path().into());
        Ok(())
    }

    /// The room on the filesystem that holds `path`.
    pub fn statfs(&self, path: &[u8]) -> Result<FsStats> {
        let path = self.canonicalize(path)?;
        let tree = self.kernel.vfs.tree.borrow();
        let mounts = self.kernel.vfs.mounts.borrow();
        Ok(FsStats {
            mount_point: mounts.containing(&path).unwrap_or(b"/").to_vec(),
            used: tree.bytes() as u64,
            available: (memory_left() as u64).min(MAX_AVAILABLE),
            inodes: tree.inodes.len() as u64,
        })
    }
}
