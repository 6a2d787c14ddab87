//! The one resolver: from a path to a place, across symbolic links and mounts.

use std::borrow::Cow;

use bstr::ByteSlice;
use smallvec::{SmallVec, smallvec};

use super::host::{HostDir, HostName};
use super::tree::{Body, Ino, ROOT, Role};
use super::{Kind, Metadata, Permission};
use crate::{Errno, File, Process, Result, tick_bytes};

const MAX_PATH: usize = 4096;
const MAX_NAME: usize = 255;
const MAX_SYMLINKS: u32 = 40;

/// Whether a symbolic link at the end of a path is followed.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Follow {
    Always,
    /// As `lstat` does.
    BeforeSlash,
    /// For calls that add or remove the name itself.
    Never,
    /// The last name is not even looked up, so the place has no node.
    Unexamined,
}

#[derive(Clone)]
pub(super) enum Dir {
    Memory(Ino),
    Host(HostDir),
}

/// Something that exists.
pub(super) enum Node {
    Memory(Ino, Kind),
    Host(HostName, Metadata),
    /// A built-in command in `/usr/bin`.
    Program,
    /// An entry of `/dev/fd`.
    Descriptor(File),
}

impl Node {
    pub(super) fn kind(&self) -> Kind {
        match self {
            Self::Memory(_, kind) => *kind,
            Self::Host(_, metadata) => metadata.kind,
            Self::Program | Self::Descriptor(_) => Kind::File,
        }
    }
}

/// Where a path leads. Its directory exists; the last name may not.
pub(super) struct Place {
    /// Canonical, and empty for the root.
    pub(super) path: Vec<u8>,
    pub(super) dir: Dir,
    pub(super) node: Option<Node>,
    pub(super) is_mount_point: bool,
    pub(super) has_trailing_slash: bool,
    /// The path ended in `.` or `..`, or is the root, so it names no entry.
    pub(super) is_dotted: bool,
}

impl Place {
    pub(super) fn name(&self) -> &[u8] {
        split_last(&self.path).1
    }

    pub(super) fn existing(&self) -> Result<&Node> {
        Ok(self.node.as_ref().ok_or(Errno::NotFound)?)
    }
}

/// A canonical path's directory and last name.
pub(super) fn split_last(path: &[u8]) -> (&[u8], &[u8]) {
    path.rsplit_once_str("/").unwrap_or((b"", path))
}

/// Whether the canonical `path` is `ancestor` or lies below it.
pub(super) fn is_within(path: &[u8], ancestor: &[u8]) -> bool {
    path.strip_prefix(ancestor)
        .is_some_and(|rest| matches!(rest.first(), None | Some(b'/')))
}

/// The directories from the root down to where the resolver stands. `..` pops one, and so never reaches the host.
struct Walk<'a> {
    process: &'a Process,
    path: Vec<u8>,
    dirs: SmallVec<[Dir; 8]>,
}

impl Process {
    pub(super) fn resolve(&self, path: &[u8], follow: Follow) -> Result<Place> {
        tick_bytes(32 * (path.len() + self.cwd().len()))?;
        self.resolve_at_once(path, follow)
    }

    /// The name that `path` has in a host directory, without asking the host about that name.
    pub(super) fn host_name(&self, path: &[u8]) -> Result<Option<HostName>> {
        let place = self.resolve(path, Follow::Unexamined)?;
        let is_entry = !place.is_dotted && !place.has_trailing_slash;
        match &place.dir {
            Dir::Host(dir)
                if is_entry && self.kernel.vfs.mounts.borrow().at(&place.path).is_none() =>
            {
                dir.name(place.name()).map(Some)
            }
            _ => Ok(None),
        }
    }

    /// Opens the host directory at `place`, which is kept for the paths below it.
    pub(super) fn enter_host_dir(&self, place: &Place, name: &HostName) -> Result<HostDir> {
        let dir = name.open_dir()?;
        self.kernel.vfs.host_handles.cache(&place.path, &dir);
        Ok(dir)
    }

    /// Lets no other process run, so that a place resolved just before stays true.
    pub(super) fn resolve_at_once(&self, path: &[u8], follow: Follow) -> Result<Place> {
        let cwd = self.cwd();
        if path.is_empty() || path.contains(&0) {
            return Err(Errno::NotFound.into());
        }
        if path.len() >= MAX_PATH {
            return Err(Errno::NameTooLong.into());
        }
        self.kernel.vfs.host_handles.expire();
        let mut walk = Walk {
            process: self,
            path: Vec::with_capacity(cwd.len() + path.len() + 1),
            dirs: smallvec![Dir::Memory(ROOT)],
        };
        if !path.starts_with(b"/") {
            for name in cwd.split_str("/").filter(|name| !name.is_empty()) {
                // A link here means that the working folder was replaced.
                if walk.descend(name)?.is_some() {
                    return Err(Errno::NotFound.into());
                }
            }
        }
        walk.finish(path, follow)
    }
}

impl Walk<'_> {
    fn finish(mut self, path: &[u8], follow: Follow) -> Result<Place> {
        let mut pending = Cow::Borrowed(path);
        for _ in 0..=MAX_SYMLINKS {
            let mut rest = &pending[..];
            let target = loop {
                rest = &rest[rest.iter().take_while(|&&byte| byte == b'/').count()..];
                if rest.is_empty() {
                    return self.current_place();
                }
                let name;
                (name, rest) = rest.split_at(rest.find_byte(b'/').unwrap_or(rest.len()));
                self.require_search()?;
                if name == b"." {
                    continue;
                } else if name == b".." {
                    self.ascend();
                } else if rest.iter().any(|&byte| byte != b'/') {
                    if let Some(target) = self.descend(name)? {
                        break target;
                    }
                } else {
                    self.push_name(name)?;
                    let (node, is_mount_point) = if follow == Follow::Unexamined {
                        (None, false)
                    } else {
                        self.look_up()?
                    };
                    let has_trailing_slash = !rest.is_empty();
                    let follows = follow == Follow::Always
                        || follow == Follow::BeforeSlash && has_trailing_slash;
                    match &node {
                        Some(link) if link.kind() == Kind::Symlink && follows => {
                            break self.leave_link(link)?;
                        }
                        Some(node)
                            if has_trailing_slash
                                && node.kind() != Kind::Directory
                                && follow != Follow::Never =>
                        {
                            return Err(Errno::NotDirectory.into());
                        }
                        _ => {}
                    }
                    let dir = self.dir().clone();
                    return Ok(Place {
                        path: self.path,
                        dir,
                        node,
                        is_mount_point,
                        has_trailing_slash,
                        is_dotted: false,
                    });
                }
            };
            if target.starts_with(b"/") {
                self.path.clear();
                self.dirs.truncate(1);
            }
            pending = Cow::Owned([&target[..], rest].concat());
        }
        Err(Errno::SymlinkLoop.into())
    }

    fn dir(&self) -> &Dir {
        &self.dirs[self.dirs.len() - 1]
    }

    fn require_search(&self) -> Result<()> {
        match self.dir() {
            Dir::Memory(ino) => self
                .process
                .kernel
                .vfs
                .tree
                .borrow()
                .get(*ino)?
                .require(Permission::Execute),
            Dir::Host(_) => Ok(()),
        }
    }

    fn push_name(&mut self, name: &[u8]) -> Result<()> {
        if name.len() > MAX_NAME || self.path.len() + name.len() >= 2 * MAX_PATH {
            return Err(Errno::NameTooLong.into());
        }
        self.path.push(b'/');
        self.path.extend_from_slice(name);
        Ok(())
    }

    fn pop_name(&mut self) {
        self.path.truncate(split_last(&self.path).0.len());
    }

    fn ascend(&mut self) {
        if self.dirs.len() > 1 {
            self.dirs.pop();
            self.pop_name();
        }
    }

    /// Enters a directory, or gives the target if `name` is a symbolic link.
    fn descend(&mut self, name: &[u8]) -> Result<Option<Vec<u8>>> {
        self.push_name(name)?;
        let vfs = &self.process.kernel.vfs;
        let known = match vfs.mounts.borrow().at(&self.path) {
            Some((root, true)) => Some(root.dir),
            _ if matches!(self.dir(), Dir::Host(_)) => vfs.host_handles.cached(&self.path),
            _ => None,
        };
        if let Some(dir) = known {
            self.dirs.push(Dir::Host(dir));
            return Ok(None);
        }
        let node = self.look_up()?.0.ok_or(Errno::NotFound)?;
        match (&node, node.kind()) {
            (_, Kind::Symlink) => return self.leave_link(&node).map(Some),
            (Node::Memory(ino, _), Kind::Directory) => self.dirs.push(Dir::Memory(*ino)),
            (Node::Host(name, _), Kind::Directory) => {
                let dir = name.open_dir()?;
                vfs.host_handles.cache(&self.path, &dir);
                self.dirs.push(Dir::Host(dir));
            }
            _ => return Err(Errno::NotDirectory.into()),
        }
        Ok(None)
    }

    /// Steps back from a link to its directory, and gives its target.
    fn leave_link(&mut self, link: &Node) -> Result<Vec<u8>> {
        self.pop_name();
        self.process.link_target(link)
    }

    /// What the last name of `self.path` is in the current directory, and whether it is a mount point.
    fn look_up(&self) -> Result<(Option<Node>, bool)> {
        let vfs = &self.process.kernel.vfs;
        let on_host = |name: HostName| {
            Ok::<_, crate::Error>(name.metadata()?.map(|metadata| Node::Host(name, metadata)))
        };
        if let Some((root, _)) = vfs.mounts.borrow().at(&self.path) {
            return Ok((on_host(root)?, true));
        }
        let name = split_last(&self.path).1;
        let node = match self.dir() {
            Dir::Host(dir) => on_host(dir.name(name)?)?,
            Dir::Memory(ino) => {
                let tree = vfs.tree.borrow();
                let directory = tree.get(*ino)?.directory()?;
                match (directory.entries.get(name), directory.role) {
                    (Some(entry), _) => Some(Node::Memory(entry.ino, tree.get(entry.ino)?.kind())),
                    (None, Role::Programs) => self
                        .process
                        .programs()
                        .contains(name)
                        .then_some(Node::Program),
                    (None, Role::Descriptors) => {
                        let fd = name.to_str().ok().and_then(|name| name.parse().ok());
                        fd.and_then(|fd| self.process.fd(fd).ok())
                            .map(Node::Descriptor)
                    }
                    (None, Role::Plain) => None,
                }
            }
        };
        Ok((node, false))
    }

    /// The directory where the walk stands, as a place in its parent.
    fn current_place(mut self) -> Result<Place> {
        let (node, is_mount_point) = if self.dirs.len() == 1 {
            (Some(Node::Memory(ROOT, Kind::Directory)), false)
        } else {
            self.dirs.pop();
            self.look_up()?
        };
        let dir = self.dir().clone();
        Ok(Place {
            path: self.path,
            dir,
            node,
            is_mount_point,
            has_trailing_slash: false,
            is_dotted: true,
        })
    }
}

impl Process {
    pub(super) fn link_target(&self, link: &Node) -> Result<Vec<u8>> {
        match link {
            Node::Host(name, metadata) if metadata.is_symlink() => name.read_link(),
            Node::Memory(ino, _) => match &self.kernel.vfs.tree.borrow().get(*ino)?.body {
                Body::Symlink(target) => Ok(target.to_vec()),
                _ => Err(Errno::Invalid.into()),
            },
            _ => Err(Errno::Invalid.into()),
        }
    }
}
