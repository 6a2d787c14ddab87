//! The one resolver: from a path to what it names, across symbolic links and mounts.

use bstr::ByteSlice;
use sandbox_core::ProvidedFile;
use smallvec::{SmallVec, smallvec};

use super::host::{HostDir, HostName};
use super::inode::{Body, Ino, Role};
use super::path::{MAX_DEEP_PATH, MAX_DEPTH, MAX_NAME, MAX_PATH, split_first, split_last};
use super::proc::{ProcDir, ProcNode};
use super::provided::ProvidedName;
use super::tree::ROOT;
use super::{Kind, Metadata, Permission};
use crate::{Errno, Error, File, Process, Result, tick_bytes};

pub(super) const MAX_SYMLINKS: u32 = 40;

/// Whether a symbolic link at the end of a path is followed.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Follow {
    Always,
    /// As `lstat` does.
    BeforeSlash,
    /// For calls that add or remove the name itself.
    Never,
    /// The last name is not even looked up, so the result has no node.
    NoLookup,
}

impl Follow {
    /// As `stat` does if `follow`, and else as `lstat` does.
    pub(super) fn like_stat(follow: bool) -> Self {
        if follow {
            Self::Always
        } else {
            Self::BeforeSlash
        }
    }

    fn follows_link(self, has_trailing_slash: bool) -> bool {
        match self {
            Self::Always => true,
            Self::BeforeSlash => has_trailing_slash,
            Self::Never | Self::NoLookup => false,
        }
    }
}

/// A directory in which names can be looked up.
#[derive(Clone)]
pub(super) enum Dir {
    Memory(Ino),
    Host(HostDir),
    Provided(Box<ProvidedName>),
    Proc(ProcDir),
}

/// Something that exists.
pub(super) enum Node {
    Memory(Ino, Kind),
    Host(HostName, Metadata),
    Provided(ProvidedName, ProvidedFile),
    /// A built-in command in `/usr/bin`.
    Program,
    /// An entry of `/dev/fd`.
    Descriptor(File),
    Proc(ProcNode),
}

impl Node {
    pub(super) fn kind(&self) -> Kind {
        match self {
            Self::Memory(_, kind) => *kind,
            Self::Host(_, metadata) => metadata.kind,
            Self::Proc(node) => node.kind(),
            Self::Provided(_, found) if found.is_folder => Kind::Directory,
            Self::Provided(..) | Self::Program | Self::Descriptor(_) => Kind::File,
        }
    }
}

/// Where a path leads. Its directory exists; the last name may not. Both are true only until the
/// next tick.
pub(super) struct ResolvedPath {
    /// Canonical, and empty for the root.
    pub(super) path: Vec<u8>,
    /// The directory that holds the last name.
    pub(super) dir: Dir,
    pub(super) node: Option<Node>,
    pub(super) is_mount_point: bool,
    pub(super) has_trailing_slash: bool,
    /// The path ended in `.` or `..`, or is the root, so it names no entry.
    pub(super) names_no_entry: bool,
}

impl ResolvedPath {
    pub(super) fn name(&self) -> &[u8] {
        split_last(&self.path).1
    }

    pub(super) fn existing(&self) -> Result<&Node> {
        Ok(self.node.as_ref().ok_or(Errno::NotFound)?)
    }

    pub(super) fn is_root(&self) -> bool {
        self.path.is_empty()
    }

    /// The canonical path as users write it, with `/` for the root.
    pub(super) fn into_absolute_path(self) -> Vec<u8> {
        if self.is_root() {
            b"/".to_vec()
        } else {
            self.path
        }
    }
}

/// What a directory has under one name.
#[derive(Default)]
struct Lookup {
    node: Option<Node>,
    is_mount_point: bool,
}

/// The directories from the root down to where the resolver stands. `..` pops one, and so never
/// reaches the host.
struct Walk<'a> {
    process: &'a Process,
    /// The canonical path of the last of `dirs`. While a name is looked up there, it ends in that
    /// name.
    path: Vec<u8>,
    /// Never empty: the first is the root.
    dirs: SmallVec<[Dir; 8]>,
}

impl Process {
    pub(super) fn resolve(&self, path: &[u8], follow: Follow) -> Result<ResolvedPath> {
        // Walking a path costs far more for each byte than copying it does.
        tick_bytes(32 * (path.len() + self.cwd().len()))?;
        self.resolve_without_tick(path, follow)
    }

    /// The name that `path` has in a host directory, without asking the host about that name.
    pub(super) fn host_name(&self, path: &[u8]) -> Result<Option<HostName>> {
        let resolved = self.resolve(path, Follow::NoLookup)?;
        let Dir::Host(dir) = &resolved.dir else {
            return Ok(None);
        };
        if resolved.names_no_entry || resolved.has_trailing_slash {
            return Ok(None);
        }
        // A mount covers whatever the directory has under that name.
        if self.kernel.vfs.mounts.borrow().has_point(&resolved.path) {
            return Ok(None);
        }
        let name = dir.name(resolved.name())?;
        Ok(Some(name))
    }

    /// Opens a host directory, and caches it for the paths below it.
    pub(super) fn enter_host_dir(
        &self,
        resolved: &ResolvedPath,
        name: &HostName,
    ) -> Result<HostDir> {
        let dir = name.open_dir()?;
        self.kernel.vfs.host_handles.cache(&resolved.path, &dir);
        Ok(dir)
    }

    /// Resolves two paths, so that both results are true at once.
    pub(super) fn resolve_both(
        &self,
        (first, follow_first): (&[u8], Follow),
        (second, follow_second): (&[u8], Follow),
    ) -> Result<(ResolvedPath, ResolvedPath)> {
        let mut resolved = self.resolve(first, follow_first)?;
        let other = self.resolve_without_tick(second, follow_second)?;
        // A provider on the second path's way has let others run. It is not asked about that way again.
        let has_providers = self.kernel.vfs.mounts.borrow().has_providers();
        if has_providers && !matches!(resolved.dir, Dir::Provided(_)) {
            resolved = self.resolve_without_tick(first, follow_first)?;
        }
        Ok((resolved, other))
    }

    /// Lets no other process run, unless a provider must be asked. So a path resolved just before
    /// stays true.
    pub(super) fn resolve_without_tick(&self, path: &[u8], follow: Follow) -> Result<ResolvedPath> {
        let cwd = self.cwd();
        if path.is_empty() || path.contains(&0) {
            return Err(Errno::NotFound.into());
        }
        if path.len() >= MAX_PATH && !self.allows_long_paths.get() {
            return Err(Errno::NameTooLong.into());
        }
        self.kernel.vfs.host_handles.expire();
        let mut walk = Walk {
            process: self,
            path: Vec::with_capacity(cwd.len() + path.len() + 1),
            dirs: smallvec![Dir::Memory(ROOT)],
        };
        if path.starts_with(b"/") {
            return walk.resolve(path, follow);
        }
        let rest = walk.enter_working_folder(&cwd, path)?;
        walk.resolve(rest, follow)
    }

    pub(super) fn link_target(&self, link: &Node) -> Result<Vec<u8>> {
        match link {
            Node::Host(name, metadata) if metadata.is_symlink() => name.read_link(),
            Node::Proc(ProcNode::Link(target)) => Ok(target.clone()),
            Node::Proc(ProcNode::Descriptor(file)) => self.descriptor_target(file),
            Node::Memory(ino, _) => {
                let tree = self.kernel.vfs.tree.borrow();
                match &tree.get(*ino)?.body {
                    Body::Symlink(target) => Ok(target.to_vec()),
                    _ => Err(Errno::Invalid.into()),
                }
            }
            _ => Err(Errno::Invalid.into()),
        }
    }
}

impl Walk<'_> {
    /// Goes to where the relative `path` starts, and gives what is left of it. If the working
    /// folder has been removed, `..` still leads out of it.
    fn enter_working_folder<'p>(&mut self, cwd: &[u8], mut path: &'p [u8]) -> Result<&'p [u8]> {
        let mut names = cwd.split_str("/").filter(|name| !name.is_empty());
        while let Some(name) = names.next() {
            match self.descend(name) {
                Ok(None) => continue,
                // A link here means that the working folder was replaced.
                Ok(Some(_)) => {}
                Err(Error::Os(Errno::NotFound)) => self.pop_name(),
                Err(error) => return Err(error),
            }
            for _ in 0..=names.count() {
                let Some((b"..", rest)) = split_first(path) else {
                    return Err(Errno::NotFound.into());
                };
                path = rest;
            }
            break;
        }
        Ok(path)
    }

    /// Walks `path` from where the walk stands, one name at a time.
    fn resolve(mut self, path: &[u8], follow: Follow) -> Result<ResolvedPath> {
        let mut rest = path;
        // Owns `rest` once a link's target has been put in front of it.
        let mut expanded;
        let mut links_followed = 0;
        while let Some((name, after)) = split_first(rest) {
            rest = after;
            self.require_search()?;
            if name == b"." {
                continue;
            }
            if name == b".." {
                self.ascend();
                continue;
            }

            let is_last = rest.iter().all(|&byte| byte == b'/');
            let link_target = if is_last {
                let has_trailing_slash = !rest.is_empty();
                let follows_link = follow.follows_link(has_trailing_slash);
                self.push_name(name)?;
                let lookup = match follow {
                    Follow::NoLookup => Lookup::default(),
                    _ => self.look_up()?,
                };
                match &lookup.node {
                    // Such a link leads to the open file itself, whatever name it shows.
                    Some(Node::Proc(ProcNode::Descriptor(file))) if follows_link => {
                        let lookup = Lookup {
                            node: Some(Node::Descriptor(file.clone())),
                            is_mount_point: false,
                        };
                        return self.finish_at_entry(lookup, has_trailing_slash, follow);
                    }
                    Some(link) if link.kind() == Kind::Symlink && follows_link => {
                        self.leave_link(link)?
                    }
                    _ => return self.finish_at_entry(lookup, has_trailing_slash, follow),
                }
            } else {
                match self.descend(name)? {
                    Some(link_target) => link_target,
                    None => continue,
                }
            };

            // The name was a link, so its target takes its place in the path.
            links_followed += 1;
            if links_followed > MAX_SYMLINKS {
                return Err(Errno::SymlinkLoop.into());
            }
            // An absolute target starts from the guest's root, even for a link on the host.
            if link_target.starts_with(b"/") {
                self.path.clear();
                self.dirs.truncate(1);
            }
            expanded = [&link_target[..], rest].concat();
            rest = &expanded;
        }
        self.finish_at_dir()
    }

    /// Ends the walk at the name that was just looked up.
    fn finish_at_entry(
        self,
        lookup: Lookup,
        has_trailing_slash: bool,
        follow: Follow,
    ) -> Result<ResolvedPath> {
        // A final slash asks for a directory. Calls that add or remove the name have their own
        // errors for that.
        if has_trailing_slash
            && follow != Follow::Never
            && let Some(node) = &lookup.node
            && node.kind() != Kind::Directory
        {
            return Err(Errno::NotDirectory.into());
        }
        Ok(ResolvedPath {
            dir: self.dir().clone(),
            path: self.path,
            node: lookup.node,
            is_mount_point: lookup.is_mount_point,
            has_trailing_slash,
            names_no_entry: false,
        })
    }

    /// Ends the walk at the directory where it stands, which is looked up again in its parent.
    fn finish_at_dir(mut self) -> Result<ResolvedPath> {
        let is_root = self.dirs.len() == 1;
        let lookup = if is_root {
            Lookup {
                node: Some(Node::Memory(ROOT, Kind::Directory)),
                is_mount_point: false,
            }
        } else {
            self.dirs.pop();
            self.look_up()?
        };
        Ok(ResolvedPath {
            dir: self.dir().clone(),
            path: self.path,
            node: lookup.node,
            is_mount_point: lookup.is_mount_point,
            has_trailing_slash: false,
            names_no_entry: true,
        })
    }

    fn dir(&self) -> &Dir {
        &self.dirs[self.dirs.len() - 1]
    }

    fn require_search(&self) -> Result<()> {
        match self.dir() {
            Dir::Memory(ino) => {
                let tree = self.process.kernel.vfs.tree.borrow();
                tree.get(*ino)?.require(Permission::Execute)
            }
            // The host checks this itself, when it is asked for a name.
            Dir::Host(_) | Dir::Provided(_) => Ok(()),
            Dir::Proc(_) => Ok(()),
        }
    }

    fn push_name(&mut self, name: &[u8]) -> Result<()> {
        let is_too_deep =
            self.path.len() + name.len() >= MAX_DEEP_PATH || self.dirs.len() > MAX_DEPTH;
        if name.len() > MAX_NAME || is_too_deep {
            return Err(Errno::NameTooLong.into());
        }
        self.path.push(b'/');
        self.path.extend_from_slice(name);
        Ok(())
    }

    fn pop_name(&mut self) {
        let (parent, _) = split_last(&self.path);
        self.path.truncate(parent.len());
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
        if let Some(dir) = self.already_open_dir() {
            self.dirs.push(Dir::Host(dir));
            return Ok(None);
        }
        if let Dir::Provided(dir) = self.dir()
            && let Ok(child) = dir.child(name)
            && vfs.is_known_folder(&child)
        {
            self.dirs.push(Dir::Provided(Box::new(child)));
            return Ok(None);
        }
        let node = self.look_up()?.node.ok_or(Errno::NotFound)?;
        match (&node, node.kind()) {
            (Node::Proc(ProcNode::Descriptor(_)), _) => return Err(Errno::NotDirectory.into()),
            (_, Kind::Symlink) => return Ok(Some(self.leave_link(&node)?)),
            (Node::Memory(ino, _), Kind::Directory) => self.dirs.push(Dir::Memory(*ino)),
            (Node::Proc(ProcNode::Directory(dir)), _) => self.dirs.push(Dir::Proc(*dir)),
            (Node::Host(name, _), Kind::Directory) => {
                let dir = name.open_dir()?;
                vfs.host_handles.cache(&self.path, &dir);
                self.dirs.push(Dir::Host(dir));
            }
            (Node::Provided(name, _), Kind::Directory) => {
                self.dirs.push(Dir::Provided(Box::new(name.clone())));
            }
            _ => return Err(Errno::NotDirectory.into()),
        }
        Ok(None)
    }

    /// The host directory at `self.path`, if it is the root of a mount or is cached.
    fn already_open_dir(&self) -> Option<HostDir> {
        let vfs = &self.process.kernel.vfs;
        if let Some(mount) = vfs.mounts.borrow().at(&self.path)
            && mount.is_dir
        {
            return Some(vfs.root_of(mount).dir);
        }
        match self.dir() {
            Dir::Host(_) => vfs.host_handles.cached(&self.path),
            Dir::Memory(_) | Dir::Provided(_) | Dir::Proc(_) => None,
        }
    }

    /// Steps back from a link to its directory, and gives its target.
    fn leave_link(&mut self, link: &Node) -> Result<Vec<u8>> {
        self.pop_name();
        self.process.link_target(link)
    }

    /// What the last name of `self.path` is in the current directory.
    fn look_up(&self) -> Result<Lookup> {
        if let Some(mount) = self.process.kernel.vfs.mounts.borrow().at(&self.path) {
            return Ok(Lookup {
                node: self.look_up_on_host(self.process.kernel.vfs.root_of(mount))?,
                is_mount_point: true,
            });
        }
        let top = self
            .process
            .kernel
            .vfs
            .mounts
            .borrow()
            .provided_at(&self.path);
        if let Some(top) = top {
            return Ok(Lookup {
                node: self.process.look_up_provided(top)?,
                is_mount_point: true,
            });
        }
        let (_, name) = split_last(&self.path);
        let node = match self.dir() {
            Dir::Provided(dir) => match dir.child(name) {
                Ok(child) => self.process.look_up_provided(child)?,
                Err(_) => None,
            },
            Dir::Host(dir) => self
                .look_up_on_host(dir.name(name)?)?
                .or_else(|| self.process.mounted_pipe_at(&self.path)),
            Dir::Proc(dir) => self.process.look_up_in_proc(*dir, name).map(Node::Proc),
            Dir::Memory(dir) => self.look_up_in_memory(*dir, name)?,
        };
        Ok(Lookup {
            node,
            is_mount_point: false,
        })
    }

    fn look_up_on_host(&self, name: HostName) -> Result<Option<Node>> {
        let Some(metadata) = name.metadata()? else {
            return Ok(None);
        };
        let metadata = self.process.shown_metadata(&name, metadata);
        Ok(Some(Node::Host(name, metadata)))
    }

    fn look_up_in_memory(&self, dir: Ino, name: &[u8]) -> Result<Option<Node>> {
        let tree = self.process.kernel.vfs.tree.borrow();
        let directory = tree.get(dir)?.directory()?;
        // A stored entry hides a generated one of the same name.
        if let Some(entry) = directory.entries.get(name)? {
            let kind = tree.get(entry.ino)?.kind();
            return Ok(Some(Node::Memory(entry.ino, kind)));
        }
        Ok(match directory.role {
            Role::Plain if dir == ROOT && name == b"proc" => {
                Some(Node::Proc(ProcNode::Directory(ProcDir::Top)))
            }
            Role::Programs if self.process.programs().contains(name) => Some(Node::Program),
            Role::Descriptors => self.look_up_descriptor(name),
            Role::Programs | Role::Plain => None,
        })
    }

    fn look_up_descriptor(&self, name: &[u8]) -> Option<Node> {
        let fd = name.to_str().ok()?.parse().ok()?;
        let file = self.process.fd(fd).ok()?;
        Some(Node::Descriptor(file))
    }
}
