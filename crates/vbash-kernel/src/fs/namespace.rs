//! System calls that add, move and remove names.
//!
//! Where several errors apply, scripts see the one that is checked first, so the order of the
//! checks matters.

use bstr::ByteSlice;
use sandbox_core::FileChange;

use super::guard::Change;
use super::inode::{Body, Ino, Inode};
use super::path::{MAX_PATH, is_within, split_last};
use super::provided::ProvidedName;
use super::resolve::{Dir, Follow, Node, ResolvedPath};
use super::{Kind, Permission};
use crate::{Errno, Error, Process, Result};

const SET_GROUP_ID: u32 = 0o2000;

impl Process {
    /// Creates a directory with `mode`, less the umask.
    pub fn create_dir(&self, path: &[u8], mode: u32) -> Result<()> {
        let resolved = self.resolve_new(path, Kind::Directory)?;
        let mode = mode & 0o1777 & !self.umask();
        match &resolved.dir {
            Dir::Provided(dir) => {
                self.check_change(&resolved, Change::Put(Kind::Directory))?;
                self.create_provided_dir(&dir.child(resolved.name())?)
            }
            Dir::Host(dir) => {
                self.check_change(&resolved, Change::Put(Kind::Directory))?;
                let name = dir.name(resolved.name())?;
                self.changing(&name, FileChange::Created, || name.create_dir(mode))?;
                self.note_own(&name, Kind::Directory);
                // The host may have removed a folder of that name, with pipes in it.
                self.forget_mounted_pipes(&resolved.path)
            }
            Dir::Proc(_) => Err(Errno::NotFound.into()),
            Dir::Memory(dir) => {
                let body = Body::Directory(Default::default());
                let inherited = self.kernel.vfs.tree.borrow().get(*dir)?.mode & SET_GROUP_ID;
                self.create_inode(*dir, resolved.name(), body, mode | inherited)?;
                Ok(())
            }
        }
    }

    /// Creates a directory and its parents, where they are missing.
    pub fn create_dir_all(&self, path: &[u8], mode: u32) -> Result<()> {
        let name_ends = path.find_iter("/").chain([path.len()]);
        for end in name_ends.filter(|&end| end > 0) {
            let is_parent = end < path.len();
            match self.create_dir(&path[..end], mode) {
                Ok(()) => {}
                // A parent that is no directory needs no check here: the next step fails on it.
                Err(Error::Os(Errno::Exists)) if is_parent || self.stat(path)?.is_dir() => {}
                Err(error) => return Err(error),
            }
        }
        Ok(())
    }

    /// Creates a symbolic link at `path`.
    pub fn symlink(&self, target: &[u8], path: &[u8]) -> Result<()> {
        if target.is_empty() {
            return Err(Errno::NotFound.into());
        }
        if target.len() >= MAX_PATH {
            return Err(Errno::NameTooLong.into());
        }
        let resolved = self.resolve_new(path, Kind::Symlink)?;
        match &resolved.dir {
            Dir::Provided(dir) => refuse_special_file(dir),
            Dir::Host(dir) => {
                self.check_change(&resolved, Change::Put(Kind::Symlink))?;
                let name = dir.name(resolved.name())?;
                self.check_link(&name, target)?;
                self.changing(&name, FileChange::Created, || name.create_symlink(target))?;
                self.note_own(&name, Kind::Symlink);
                Ok(())
            }
            Dir::Proc(_) => Err(Errno::NotFound.into()),
            Dir::Memory(dir) => {
                self.create_inode(*dir, resolved.name(), Body::Symlink(target.into()), 0o777)?;
                Ok(())
            }
        }
    }

    /// Creates a named pipe with `mode`, less the umask.
    pub fn create_fifo(&self, path: &[u8], mode: u32) -> Result<()> {
        let resolved = self.resolve_new(path, Kind::Fifo)?;
        #[cfg(target_os = "linux")]
        if self.create_real_pipe(&resolved, mode & !self.umask())? {
            return Ok(());
        }
        match &resolved.dir {
            Dir::Provided(dir) => refuse_special_file(dir),
            Dir::Host(_) => self.create_mounted_pipe(&resolved, mode & !self.umask()),
            Dir::Proc(_) => Err(Errno::NotFound.into()),
            Dir::Memory(dir) => {
                self.create_inode(*dir, resolved.name(), Body::Fifo, mode & !self.umask())?;
                Ok(())
            }
        }
    }

    /// Gives the file at `existing` the further name `new`. A symbolic link is linked itself, not
    /// followed.
    pub fn hard_link(&self, existing: &[u8], new: &[u8]) -> Result<()> {
        self.resolve(existing, Follow::BeforeSlash)?.existing()?;
        self.resolve_new(new, Kind::File)?;
        let (target, source) =
            self.resolve_both((new, Follow::Never), (existing, Follow::BeforeSlash))?;
        if target.node.is_some() {
            return Err(Errno::Exists.into());
        }
        let node = source.existing()?;
        if node.kind() == Kind::Directory {
            self.require_writable_parent(&target)?;
            return Err(Errno::NotPermitted.into());
        }
        if let Some(pipe) = source.mounted_pipe() {
            if !is_same_filesystem(&source.dir, &target.dir) {
                return Err(Errno::CrossDevice.into());
            }
            return self.link_mounted_pipe(pipe, &target);
        }
        match (node, &target.dir) {
            (Node::Memory(ino, _), Dir::Memory(dir)) => {
                self.require_writable_dir(*dir)?;
                let mut tree = self.kernel.vfs.tree.borrow_mut();
                tree.link(*dir, target.name(), *ino, self.now())
            }
            (Node::Provided(name, _), Dir::Provided(dir)) if name.shares_mount_with(dir) => {
                refuse_special_file(dir)
            }
            (Node::Host(name, _), Dir::Host(dir)) if name.dir.mount == dir.mount => {
                // Under its new name, a guarded file would be an ordinary one.
                self.check_change(&source, Change::Modify)?;
                self.check_change(&target, Change::Put(node.kind()))?;
                let new = dir.name(target.name())?;
                if node.kind() == Kind::Symlink {
                    self.check_link(&new, &name.read_link()?)?;
                }
                #[cfg(target_os = "linux")]
                if let Node::Host(_, found) = node {
                    self.kernel.vfs.real_pipes.require_room_for_link(found)?;
                }
                self.changing(&new, FileChange::Created, || name.hard_link(&new))?;
                self.note_own(&new, node.kind());
                Ok(())
            }
            _ => Err(Errno::CrossDevice.into()),
        }
    }

    /// Removes a name that is not a directory.
    pub fn remove_file(&self, path: &[u8]) -> Result<()> {
        self.require_written_files_sent()?;
        let resolved = self.resolve(path, Follow::Never)?;
        if resolved.existing()?.kind() == Kind::Directory {
            if !resolved.names_no_entry && !resolved.has_trailing_slash {
                self.require_writable_parent(&resolved)?;
            }
            return Err(Errno::IsDirectory.into());
        }
        if resolved.has_trailing_slash {
            return Err(Errno::NotDirectory.into());
        }
        if resolved.is_mount_point {
            return Err(Errno::Busy.into());
        }
        if let Node::Provided(name, found) = resolved.existing()? {
            self.check_change(&resolved, Change::Remove)?;
            return self.remove_provided_file(name, *found);
        }
        if resolved.mounted_pipe().is_none() {
            self.check_change(&resolved, Change::Remove)?;
            self.remove_name(&resolved.dir, resolved.name())?;
        }
        // A file of the host's may have hidden one.
        self.forget_mounted_pipes(&resolved.path)
    }

    /// Removes an empty directory.
    pub fn remove_dir(&self, path: &[u8]) -> Result<()> {
        let resolved = self.resolve(path, Follow::Never)?;
        let node = resolved.existing()?;
        if ends_in_dot_dot(path) {
            return Err(Errno::NotEmpty.into());
        }
        if !resolved.names_no_entry {
            self.require_writable_parent(&resolved)?;
        }
        if node.kind() != Kind::Directory {
            return Err(Errno::NotDirectory.into());
        }
        if resolved.is_mount_point || resolved.is_root() {
            return Err(Errno::Busy.into());
        }
        if resolved.names_no_entry {
            return Err(Errno::Invalid.into());
        }
        if self.has_known_entries(&resolved)? {
            return Err(Errno::NotEmpty.into());
        }
        match node {
            Node::Host(name, _) => {
                self.check_change(&resolved, Change::Remove)?;
                // A cached handle would keep the directory reachable at its old path.
                let handles = &self.kernel.vfs.host_handles;
                handles.clear_cache();
                self.changing(name, FileChange::Removed, || name.remove_dir(handles))
            }
            Node::Provided(name, _) => {
                self.check_change(&resolved, Change::Remove)?;
                self.remove_provided_dir(name)
            }
            Node::Proc(_) => Err(Errno::Busy.into()),
            _ => self.remove_name(&resolved.dir, resolved.name()),
        }
    }

    /// Removes a file, or a directory and all that it holds. It stops at the first failure.
    pub fn remove_all(&self, path: &[u8]) -> Result<()> {
        if !self.stat_without_size(path, false)?.is_dir() {
            return self.remove_file(path);
        }
        for entry in self.read_dir(path)?.iter() {
            let child = [path, b"/", &entry.name].concat();
            self.remove_all(&child)?;
        }
        self.remove_dir(path)
    }

    /// Moves a name within one filesystem, replacing what `to` named.
    pub fn rename(&self, from: &[u8], to: &[u8]) -> Result<()> {
        let (source, mut target) = self.resolve_both((from, Follow::Never), (to, Follow::Never))?;
        let is_dir = source.existing()?.kind() == Kind::Directory;
        if !is_same_filesystem(&source.dir, &target.dir) {
            return Err(Errno::CrossDevice.into());
        }
        if self.is_busy(&source) || self.is_busy(&target) {
            return Err(Errno::Busy.into());
        }
        if !is_dir && (source.has_trailing_slash || target.has_trailing_slash) {
            return Err(Errno::NotDirectory.into());
        }
        // POSIX: if both are names of one file, nothing happens and both stay.
        if target.node.is_some() {
            let moved = self.describe_without_size(&source)?;
            let replaced = self.describe_without_size(&target)?;
            if moved.is_same_file(&replaced) {
                return Ok(());
            }
        }
        // A directory cannot move into itself.
        if is_within(&target.path, &source.path) {
            return Err(Errno::Invalid.into());
        }
        self.check_replacement(&source, &target)?;

        // To the host and its guards, the name is free.
        if target.mounted_pipe().is_some() {
            target.node = None;
        }
        if source.mounted_pipe().is_some() {
            return self.rename_mounted_pipe(&source, &target);
        }
        self.check_rename(&source, &target)?;
        self.move_name(&source, &target)?;
        if !is_dir {
            self.forget_mounted_pipes(&source.path)?;
            return self.forget_mounted_pipes(&target.path);
        }
        self.follow_moved_dir(&source.path, &target.path);
        self.move_mounted_pipes(&source.path, &target.path)
    }

    /// Whether permissions, and what `target` names now, let `source` move there.
    fn check_replacement(&self, source: &ResolvedPath, target: &ResolvedPath) -> Result<()> {
        if is_within(&source.path, &target.path) {
            return Err(Errno::NotEmpty.into());
        }
        self.require_writable_parent(source)?;
        self.require_writable_parent(target)?;
        let moved = source.existing()?;
        let is_dir = moved.kind() == Kind::Directory;
        let replaces_dir = target
            .node
            .as_ref()
            .map(|node| node.kind() == Kind::Directory);
        match (is_dir, replaces_dir) {
            (true, Some(false)) => return Err(Errno::NotDirectory.into()),
            (false, Some(true)) => return Err(Errno::IsDirectory.into()),
            _ => {}
        }
        // A directory that gets a new parent has its `..` rewritten.
        if let Node::Memory(ino, Kind::Directory) = moved
            && split_last(&source.path).0 != split_last(&target.path).0
        {
            self.require_writable_dir(*ino)?;
        }
        if replaces_dir == Some(true) && self.has_known_entries(target)? {
            return Err(Errno::NotEmpty.into());
        }
        Ok(())
    }

    /// Whether `rename` must leave it alone. Mounts are kept by path, so nothing above one may
    /// move.
    fn is_busy(&self, resolved: &ResolvedPath) -> bool {
        let mounts = self.kernel.vfs.mounts.borrow();
        resolved.names_no_entry || mounts.any_at_or_below(&resolved.path)
    }

    fn check_rename(&self, source: &ResolvedPath, target: &ResolvedPath) -> Result<()> {
        if matches!(source.dir, Dir::Provided(_)) {
            self.check_change(source, Change::Move)?;
            return self.check_change(target, Change::Put(source.existing()?.kind()));
        }
        let (Node::Host(from, metadata), Dir::Host(dir)) = (source.existing()?, &target.dir) else {
            return Ok(());
        };
        self.check_change(source, Change::Move)?;
        self.check_change(target, Change::Put(metadata.kind))?;
        let to = dir.name(target.name())?;
        match metadata.kind {
            Kind::Directory => self.check_move(from, &to),
            Kind::Symlink => self.check_link(&to, &from.read_link()?),
            _ => Ok(()),
        }
    }

    /// It asks no guard.
    pub(super) fn move_name(&self, source: &ResolvedPath, target: &ResolvedPath) -> Result<()> {
        let vfs = &self.kernel.vfs;
        match (&source.dir, &target.dir) {
            (Dir::Provided(_), Dir::Provided(_)) => self.rename_provided(source, target),
            (Dir::Host(source_dir), Dir::Host(target_dir)) => {
                let from = source_dir.name(source.name())?;
                let to = target_dir.name(target.name())?;
                from.rename(&to, &vfs.host_handles)?;
                self.tell_change(&from, FileChange::Removed);
                match target.node {
                    Some(_) => self.tell_change(&to, FileChange::Modified),
                    None => self.tell_change(&to, FileChange::Created),
                }
                if let Some(moved) = source
                    .node
                    .as_ref()
                    .filter(|node| node.kind() != Kind::Directory)
                {
                    self.note_own(&to, moved.kind());
                }
                Ok(())
            }
            (&Dir::Memory(source_dir), &Dir::Memory(target_dir)) => {
                self.require_writable_dir(source_dir)?;
                self.require_writable_dir(target_dir)?;
                let from = (source_dir, source.name());
                let to = (target_dir, target.name());
                let replaced = vfs.tree.borrow_mut().rename(from, to, self.now())?;
                if let Some(ino) = replaced {
                    vfs.free_if_unused(ino);
                }
                Ok(())
            }
            _ => Err(Errno::CrossDevice.into()),
        }
    }

    /// Working folders and cached host directories are kept by path, so those inside a directory
    /// that moved are stale.
    fn follow_moved_dir(&self, from: &[u8], to: &[u8]) {
        self.kernel.vfs.host_handles.clear_cache();
        for entry in self.kernel.processes.entries() {
            let mut cwd = entry.cwd.borrow_mut();
            if is_within(&cwd, from) {
                *cwd = [to, &cwd[from.len()..]].concat().into();
            }
        }
    }

    /// It does not tick, so it also works for a process that was stopped. It asks no guard. On a
    /// provider, the name must be a draft's.
    pub(super) fn remove_name(&self, dir: &Dir, name: &[u8]) -> Result<()> {
        let vfs = &self.kernel.vfs;
        match dir {
            Dir::Provided(dir) => self.discard_draft(&dir.child(name)?),
            Dir::Host(dir) => {
                let name = dir.name(name)?;
                let remove = || name.remove_file(&vfs.host_handles);
                self.changing(&name, FileChange::Removed, remove)
            }
            Dir::Proc(_) => Err(Errno::PermissionDenied.into()),
            Dir::Memory(dir) => {
                self.require_writable_dir(*dir)?;
                let ino = vfs.tree.borrow_mut().unlink(*dir, name, self.now())?;
                vfs.free_if_unused(ino);
                Ok(())
            }
        }
    }

    pub(super) fn create_inode(&self, dir: Ino, name: &[u8], body: Body, mode: u32) -> Result<Ino> {
        self.require_writable_dir(dir)?;
        let inode = Inode::new(body, mode, self.now());
        self.kernel.vfs.tree.borrow_mut().create(dir, name, inode)
    }

    /// The host and providers check their own.
    fn require_writable_parent(&self, resolved: &ResolvedPath) -> Result<()> {
        match resolved.dir {
            Dir::Memory(dir) => self.require_writable_dir(dir),
            _ => Ok(()),
        }
    }

    fn require_writable_dir(&self, dir: Ino) -> Result<()> {
        let tree = self.kernel.vfs.tree.borrow();
        tree.get(dir)?.require(Permission::Write)
    }

    /// Whether a directory holds a mount point or in-memory entries. The host checks its own.
    fn has_known_entries(&self, resolved: &ResolvedPath) -> Result<bool> {
        let vfs = &self.kernel.vfs;
        if vfs.mounts.borrow().any_at_or_below(&resolved.path) {
            return Ok(true);
        }
        let Some(Node::Memory(ino, _)) = resolved.node else {
            return Ok(!self.mounted_pipes_in(&resolved.path).is_empty());
        };
        let tree = vfs.tree.borrow();
        let directory = tree.get(ino)?.directory()?;
        Ok(!directory.entries.is_empty())
    }

    /// Resolves the path for a new file of this kind. The name must be free.
    fn resolve_new(&self, path: &[u8], kind: Kind) -> Result<ResolvedPath> {
        let resolved = self.resolve(path, Follow::Never)?;
        if resolved.node.is_some() {
            return Err(Errno::Exists.into());
        }
        // Only a directory's path may end in a slash.
        if resolved.has_trailing_slash && kind != Kind::Directory {
            return Err(Errno::NotFound.into());
        }
        Ok(resolved)
    }
}

fn ends_in_dot_dot(path: &[u8]) -> bool {
    path.rsplit_str("/").find(|name| !name.is_empty()) == Some(b"..")
}

fn is_same_filesystem(a: &Dir, b: &Dir) -> bool {
    match (a, b) {
        (Dir::Memory(_), Dir::Memory(_)) => true,
        (Dir::Host(a), Dir::Host(b)) => a.mount == b.mount,
        (Dir::Provided(a), Dir::Provided(b)) => a.shares_mount_with(b),
        _ => false,
    }
}

/// A provider has only files and folders, as a FAT disk does.
fn refuse_special_file(dir: &ProvidedName) -> Result<()> {
    dir.require_writable()?;
    Err(Errno::NotPermitted.into())
}
