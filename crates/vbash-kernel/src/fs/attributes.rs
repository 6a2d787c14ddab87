//! System calls that change a file's mode, owner and times.

use jiff::Timestamp;
use sandbox_core::FileChange;

use super::Kind;
use super::guard::Change;
use super::inode::{Ino, Inode};
use super::resolve::{Follow, Node};
use crate::{Errno, GROUP_ID, Process, Result, USER_ID};

impl Process {
    /// Sets a file's permission bits. Host files cannot be made set-id.
    pub fn chmod(&self, path: &[u8], mode: u32) -> Result<()> {
        let resolved = self.resolve(path, Follow::Always)?;
        let mode = mode & 0o7777;
        match resolved.existing()? {
            Node::Host(name, metadata) => {
                self.check_change(&resolved, Change::Modify)?;
                // A cached handle would keep what is below a closed directory within reach.
                if metadata.is_dir() && mode & 0o100 == 0 {
                    self.kernel.vfs.host_handles.clear_cache();
                }
                self.changing(name, FileChange::Modified, || name.set_mode(mode))
            }
            Node::Provided(name, found) if found.is_folder => name.require_writable(),
            Node::Provided(name, found) => {
                self.check_change(&resolved, Change::Modify)?;
                self.set_provided_mode(name, *found, mode)
            }
            Node::Memory(ino, _) => self.change_inode(*ino, |inode| inode.mode = mode),
            Node::Descriptor(file) => {
                let ino = file.0.inode().ok_or(Errno::NotPermitted)?;
                self.change_inode(ino, |inode| inode.mode = mode)
            }
            Node::Program | Node::Proc(_) => Err(Errno::NotPermitted.into()),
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
        let resolved = self.resolve(path, Follow::like_stat(follow))?;
        let node = resolved.existing()?;
        let is_other_user = uid.is_some_and(|uid| uid != USER_ID);
        let is_other_group = gid.is_some_and(|gid| gid != GROUP_ID);
        if is_other_user || is_other_group {
            return Err(Errno::NotPermitted.into());
        }
        // A file that the user may change has these ids already, so only the checks and the change
        // time are left.
        match node {
            Node::Host(name, _) => name.require_writable(),
            Node::Provided(name, _) => name.require_writable(),
            Node::Memory(ino, _) => self.change_inode(*ino, |_| {}),
            Node::Program | Node::Proc(_) | Node::Descriptor(_) => Err(Errno::NotPermitted.into()),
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
        let resolved = self.resolve(path, Follow::like_stat(follow))?;
        let ino = match resolved.existing()? {
            Node::Host(name, _) => {
                self.check_change(&resolved, Change::Modify)?;
                let touch = || name.set_times(accessed, modified);
                return self.changing(name, FileChange::Modified, touch);
            }
            // A provider keeps its own times. To refuse would fail `cp -p` and `tar x`.
            Node::Provided(name, _) => return name.require_writable(),
            Node::Descriptor(file) if file.metadata()?.is_file() => {
                file.0.inode().ok_or(Errno::NotPermitted)?
            }
            // Anyone may touch a device or a stream that they can write, and nothing depends on its
            // times.
            Node::Memory(_, Kind::CharDevice) | Node::Descriptor(_) => return Ok(()),
            Node::Memory(ino, _) => *ino,
            Node::Program | Node::Proc(_) => return Err(Errno::NotPermitted.into()),
        };
        self.change_inode(ino, |inode| {
            inode.accessed = accessed.unwrap_or(inode.accessed);
            inode.modified = modified.unwrap_or(inode.modified);
        })
    }

    /// Changes the attributes of an inode, which the user must own.
    fn change_inode(&self, ino: Ino, change: impl FnOnce(&mut Inode)) -> Result<()> {
        let mut tree = self.kernel.vfs.tree.borrow_mut();
        let inode = tree.get_mut(ino)?;
        if inode.owner != USER_ID {
            return Err(Errno::NotPermitted.into());
        }
        change(inode);
        inode.changed = self.now();
        Ok(())
    }
}
