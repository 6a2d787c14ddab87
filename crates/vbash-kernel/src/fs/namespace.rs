//! System calls that add, move and remove names.

use bstr::ByteSlice;

use super::resolve::{Dir, Follow, Node, Place, is_within};
use super::tree::{Body, Ino, Inode};
use super::{Kind, Permission};
use crate::{Errno, Error, Process, Result};

impl Process {
    /// Creates a directory with `mode`, less the umask.
    pub fn create_dir(&self, path: &[u8], mode: u32) -> Result<()> {
        let (place, mode) = (
            self.vacant(path, Kind::Directory)?,
            mode & 0o1777 & !self.umask(),
        );
        match &place.dir {
            Dir::Host(dir) => dir.name(place.name())?.create_dir(mode),
            Dir::Memory(dir) => self
                .create_inode(
                    *dir,
                    place.name(),
                    Body::Directory(Default::default()),
                    mode,
                )
                .map(drop),
        }
    }

    /// Creates a directory and its parents, where they are missing.
    pub fn create_dir_all(&self, path: &[u8], mode: u32) -> Result<()> {
        for end in path
            .find_iter("/")
            .chain([path.len()])
            .filter(|&end| end > 0)
        {
            match self.create_dir(&path[..end], mode) {
                Err(Error::Os(Errno::Exists)) if end < path.len() || self.stat(path)?.is_dir() => {}
                other => other?,
            }
        }
        Ok(())
    }

    /// Creates a symbolic link at `path`.
    pub fn symlink(&self, target: &[u8], path: &[u8]) -> Result<()> {
        let place = self.vacant(path, Kind::Symlink)?;
        match &place.dir {
            _ if target.is_empty() => Err(Errno::NotFound.into()),
            _ if target.len() >= 4096 => Err(Errno::NameTooLong.into()),
            Dir::Host(dir) => dir.name(place.name())?.create_symlink(target),
            Dir::Memory(dir) => self
                .create_inode(*dir, place.name(), Body::Symlink(target.into()), 0o777)
                .map(drop),
        }
    }

    /// Creates a named pipe with `mode`, less the umask. Host mounts cannot hold one.
    pub fn create_fifo(&self, path: &[u8], mode: u32) -> Result<()> {
        let place = self.vacant(path, Kind::Fifo)?;
        match &place.dir {
            Dir::Host(dir) => dir
                .name(place.name())?
                .require_writable()
                .and(Err(Errno::NotPermitted.into())),
            Dir::Memory(dir) => self
                .create_inode(*dir, place.name(), Body::Fifo, mode & !self.umask())
                .map(drop),
        }
    }

    /// Gives the file at `existing` the further name `new`. A symbolic link is linked itself, not followed.
    pub fn hard_link(&self, existing: &[u8], new: &[u8]) -> Result<()> {
        let place = self.vacant(new, Kind::File)?;
        let source = self.resolve_at_once(existing, Follow::BeforeSlash)?;
        let node = source.existing()?;
        match (node, &place.dir) {
            _ if node.kind() == Kind::Directory => Err(Errno::NotPermitted.into()),
            (Node::Memory(ino, _), Dir::Memory(dir)) => {
                self.require_changeable(*dir)?;
                self.kernel
                    .vfs
                    .tree
                    .borrow_mut()
                    .link(*dir, place.name(), *ino, self.now())
            }
            (Node::Host(name, _), Dir::Host(dir)) if name.dir.mount == dir.mount => {
                name.hard_link(&dir.name(place.name())?)
            }
            _ => Err(Errno::CrossDevice.into()),
        }
    }

    /// Removes a name that is not a directory.
    pub fn remove_file(&self, path: &[u8]) -> Result<()> {
        let place = self.resolve(path, Follow::Never)?;
        match place.existing()?.kind() {
            Kind::Directory => Err(Errno::IsDirectory.into()),
            _ if place.has_trailing_slash => Err(Errno::NotDirectory.into()),
            _ if place.is_mount_point => Err(Errno::Busy.into()),
            _ => self.remove_name(&place.dir, place.name()),
        }
    }

    /// Removes an empty directory.
    pub fn remove_dir(&self, path: &[u8]) -> Result<()> {
        let place = self.resolve(path, Follow::Never)?;
        match place.existing()? {
            node if node.kind() != Kind::Directory => Err(Errno::NotDirectory.into()),
            _ if place.is_mount_point || place.path.is_empty() => Err(Errno::Busy.into()),
            _ if place.is_dotted => Err(Errno::Invalid.into()),
            _ if self.has_known_entries(&place)? => Err(Errno::NotEmpty.into()),
            Node::Host(name, _) => {
                self.kernel.vfs.host_handles.forget();
                name.remove_dir()
            }
            _ => self.remove_name(&place.dir, place.name()),
        }
    }

    /// Removes a file, or a directory and all that it holds. It stops at the first failure.
    pub fn remove_all(&self, path: &[u8]) -> Result<()> {
        if !self.lstat(path)?.is_dir() {
            return self.remove_file(path);
        }
        self.read_dir(path)?
            .iter()
            .try_for_each(|entry| self.remove_all(&[path, b"/", &entry.name].concat()))?;
        self.remove_dir(path)
    }

    /// Moves a name within one filesystem, replacing what `to` named.
    pub fn rename(&self, from: &[u8], to: &[u8]) -> Result<()> {
        let source = self.resolve(from, Follow::Never)?;
        let target = self.resolve_at_once(to, Follow::Never)?;
        let is_dir = source.existing()?.kind() == Kind::Directory;
        let replaces_dir = target
            .node
            .as_ref()
            .map(|node| node.kind() == Kind::Directory);
        let refusal = if !is_same_filesystem(&source.dir, &target.dir) {
            Errno::CrossDevice
        } else if [&source, &target]
            .iter()
            .any(|place| place.is_dotted || self.kernel.vfs.mounts.borrow().depend_on(&place.path))
        {
            Errno::Busy
        } else if !is_dir && (source.has_trailing_slash || target.has_trailing_slash) {
            Errno::NotDirectory
        } else if target.node.is_some()
            && self
                .describe(&source)?
                .is_same_file(&self.describe(&target)?)
        {
            return Ok(());
        } else if is_within(&target.path, &source.path) {
            Errno::Invalid
        } else if replaces_dir == Some(!is_dir) {
            if is_dir {
                Errno::NotDirectory
            } else {
                Errno::IsDirectory
            }
        } else if replaces_dir == Some(true) && self.has_known_entries(&target)? {
            Errno::NotEmpty
        } else {
            self.move_name((&source.dir, source.name()), (&target.dir, target.name()))?;
            if is_dir {
                self.follow_moved_dir(&source.path, &target.path);
            }
            return Ok(());
        };
        Err(refusal.into())
    }

    fn move_name(&self, from: (&Dir, &[u8]), to: (&Dir, &[u8])) -> Result<()> {
        let vfs = &self.kernel.vfs;
        match (from.0, to.0) {
            (Dir::Host(source), Dir::Host(target)) => {
                source.name(from.1)?.rename(&target.name(to.1)?)
            }
            (&Dir::Memory(source), &Dir::Memory(target)) => {
                self.require_changeable(source)?;
                self.require_changeable(target)?;
                let replaced =
                    vfs.tree
                        .borrow_mut()
                        .rename((source, from.1), (target, to.1), self.now())?;
                replaced.into_iter().for_each(|ino| vfs.collect(ino));
                Ok(())
            }
            _ => Err(Errno::CrossDevice.into()),
        }
    }

    /// Working folders are kept as paths, so those inside a directory that moved are rewritten.
    fn follow_moved_dir(&self, from: &[u8], to: &[u8]) {
        self.kernel.vfs.host_handles.forget();
        for entry in self.kernel.processes.entries() {
            let mut cwd = entry.cwd.borrow_mut();
            if is_within(&cwd, from) {
                *cwd = [to, &cwd[from.len()..]].concat().into();
            }
        }
    }

    /// It does not tick, so it also works for a process that was stopped.
    pub(super) fn remove_name(&self, dir: &Dir, name: &[u8]) -> Result<()> {
        match dir {
            Dir::Host(dir) => dir.name(name)?.remove_file(),
            Dir::Memory(dir) => {
                self.require_changeable(*dir)?;
                let ino = self
                    .kernel
                    .vfs
                    .tree
                    .borrow_mut()
                    .unlink(*dir, name, self.now())?;
                self.kernel.vfs.collect(ino);
                Ok(())
            }
        }
    }

    pub(super) fn create_inode(&self, dir: Ino, name: &[u8], body: Body, mode: u32) -> Result<Ino> {
        self.require_changeable(dir)?;
        self.kernel
            .vfs
            .tree
            .borrow_mut()
            .create(dir, name, Inode::new(body, mode, self.now()))
    }

    fn require_changeable(&self, dir: Ino) -> Result<()> {
        self.kernel
            .vfs
            .tree
            .borrow()
            .get(dir)?
            .require(Permission::Write)
    }

    /// Whether a directory holds a mount point or in-memory entries. The host checks its own.
    fn has_known_entries(&self, place: &Place) -> Result<bool> {
        let vfs = &self.kernel.vfs;
        Ok(vfs.mounts.borrow().depend_on(&place.path)
            || matches!(place.node, Some(Node::Memory(ino, _)) if !vfs.tree.borrow().get(ino)?.directory()?.entries.is_empty()))
    }

    /// The place for a new name.
    fn vacant(&self, path: &[u8], kind: Kind) -> Result<Place> {
        match self.resolve(path, Follow::Never)? {
            Place { node: Some(_), .. } => Err(Errno::Exists.into()),
            Place {
                has_trailing_slash: true,
                ..
            } if kind != Kind::Directory => Err(Errno::NotFound.into()),
            place => Ok(place),
        }
    }
}

fn is_same_filesystem(a: &Dir, b: &Dir) -> bool {
    match (a, b) {
        (Dir::Memory(_), Dir::Memory(_)) => true,
        (Dir::Host(a), Dir::Host(b)) => a.mount == b.mount,
        _ => false,
    }
}
