//! The file tree that a sandbox sees, as data. Each backend turns it into mounts or rules.

use std::collections::BTreeMap;
use std::fs;
use std::io::ErrorKind;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use rustix::fs::{CWD, Mode, OFlags, ResolveFlags, openat2};
use sandbox_core::{Access, Error, Guard, Mount, Result};
use sandbox_guard::ExtraMount;

use crate::{Context, Way};

/// What is at a path.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Node {
    /// A file or folder of the host.
    Bind {
        /// Its canonical path on the host.
        source: PathBuf,
        /// Whether commands may change it.
        writable: bool,
    },
    /// A read-only folder with nothing in it but deeper entries.
    Empty,
    /// A writable folder in memory.
    Tmpfs,
    /// An empty read-only file, over one that must not be read.
    Mask,
    /// A read-only file with this content, over one that also holds a token.
    Redacted(Arc<[u8]>),
    /// A symbolic link to this target.
    Symlink(PathBuf),
    /// The sandbox's own `/proc`.
    Proc,
    /// A `/dev` with the harmless devices, and its own terminals and shared memory.
    Devices,
}

impl Node {
    /// A read-only [`Node::Bind`].
    pub fn read_only(source: impl Into<PathBuf>) -> Self {
        Self::Bind {
            source: source.into(),
            writable: false,
        }
    }

    /// A writable [`Node::Bind`].
    pub fn writable(source: impl Into<PathBuf>) -> Self {
        Self::Bind {
            source: source.into(),
            writable: true,
        }
    }

    /// The host path `source`, with the access that a policy grants. An overlay is writable: it is mounted on the
    /// host's folder beforehand.
    pub fn granted(source: &Path, access: Access) -> Self {
        Self::Bind {
            source: source.into(),
            writable: matches!(access, Access::ReadWrite | Access::Overlay),
        }
    }

    /// What hides the host path `path`.
    pub fn hiding(path: &Path) -> Self {
        if path.is_dir() {
            Self::Empty
        } else {
            Self::Mask
        }
    }
}

/// Why an entry is there.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[allow(missing_docs, reason = "`describe` says what each one means")]
pub enum Reason {
    System,
    Toolchain,
    Workspace,
    Mount,
    Grant,
    Repository,
    Private,
    Home,
    NoProject,
    Guarded(Guard),
    Exempt,
    HostSocket,
    Unsearchable,
    UnlockedCache,
    Trust,
}

impl Reason {
    /// Whether it comes from a guard, and lies within something that is shown for another reason.
    pub fn is_restriction(self) -> bool {
        matches!(
            self,
            Self::Guarded(_) | Self::Exempt | Self::HostSocket | Self::Unsearchable
        )
    }

    /// The reason, for a person.
    pub fn describe(self) -> &'static str {
        match self {
            Self::System => "a system path",
            Self::Toolchain => "a toolchain",
            Self::Trust => {
                "trusted roots, with the authority of the proxy that adds secret headers"
            }
            Self::Workspace => "the workspace",
            Self::Mount => "a mount",
            Self::Private => "private to the sandbox",
            Self::Home => "a home folder",
            Self::NoProject => "in no project",
            Self::Grant => "granted by name",
            Self::Repository => "the repository that the workspace belongs to",
            Self::Guarded(guard) => guard.describe(),
            Self::Exempt => "an exception within a protected folder",
            Self::HostSocket => "a socket that a host process listens on",
            Self::Unsearchable => "a folder that cannot be searched for secret files",

            Self::UnlockedCache => {
                "a cache that the dependency lock does not cover, so each sandbox gets its own"
            }
        }
    }
}

/// One mount or link.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Entry {
    /// What it is.
    pub node: Node,
    /// Why it is there.
    pub reason: Reason,
    /// Whether it took the place of an entry that is no restriction. Nothing then lies beneath it.
    replaces_grant: bool,
}

impl Entry {
    pub(crate) fn new(node: Node, reason: Reason) -> Self {
        Self {
            node,
            reason,
            replaces_grant: false,
        }
    }
}

/// Entries by guest path, on an empty read-only root. The deepest entry above a path decides about it.
#[derive(Clone, Debug, Default)]
pub struct Layout(BTreeMap<PathBuf, Entry>);

impl Layout {
    /// Puts `node` at `guest`, in place of any entry there.
    pub fn set(&mut self, guest: impl Into<PathBuf>, node: Node, reason: Reason) {
        let guest = guest.into();
        let replaced = self.0.get(&guest);
        let mut entry = Entry::new(node, reason);
        entry.replaces_grant =
            replaced.is_some_and(|old| old.replaces_grant || !old.reason.is_restriction());
        self.0.insert(guest, entry);
    }

    /// Adds a policy's mounts.
    pub fn mount_all(&mut self, mounts: &[Mount]) {
        for mount in mounts {
            self.set(
                &mount.guest,
                Node::granted(&mount.host, mount.access),
                Reason::Mount,
            );
        }
    }

    /// Adds a path that the policy grants by name.
    pub fn grant(&mut self, mount: &ExtraMount) {
        self.set(
            &mount.guest,
            Node::granted(&mount.host, mount.access),
            Reason::Grant,
        );
        // Clients look for a server's socket by the old name of `/run`.
        let old_name = Path::new("/var/run");
        if mount.guest.starts_with("/run") && self.covering(old_name).is_none() {
            self.set(old_name, Node::Symlink("/run".into()), Reason::System);
        }
    }

    /// Makes `../sibling` lead to a granted `mount`, where the host's `workspace` shows at another
    /// place, `guest`. Nothing is covered for that.
    pub fn link_beside(&mut self, mount: &ExtraMount, workspace: &Path, guest: &Path) {
        let parents = workspace.parent().zip(guest.parent());
        let Some(place) = parents.and_then(|(from, to)| rebase(&mount.host, from, to)) else {
            return;
        };
        let is_taken =
            self.covering(&place).is_some() || self.0.keys().any(|other| other.starts_with(&place));
        if !is_taken && !mount.host.starts_with(workspace) {
            self.set(place, Node::Symlink(mount.guest.clone()), Reason::Grant);
        }
    }

    /// Takes out the restrictions that can be mounted last, on top of all else. A hidden folder
    /// must stay, if something else shows within it.
    pub fn take_restrictions(&mut self) -> Vec<(PathBuf, Entry)> {
        let mut staying = Vec::new();
        for (guest, _) in self
            .entries()
            .filter(|(_, entry)| !entry.reason.is_restriction())
        {
            let is_hidden = |folder: &&Path| {
                self.0
                    .get(*folder)
                    .is_some_and(|entry| entry.node == Node::Empty)
            };
            staying.extend(guest.ancestors().filter(is_hidden).map(Path::to_owned));
        }
        let is_taken = |guest: &PathBuf, entry: &mut Entry| {
            entry.reason.is_restriction() && !staying.contains(guest) && !entry.replaces_grant
        };
        self.0.extract_if(.., is_taken).collect()
    }

    /// The same, less what [`take_restrictions`](Self::take_restrictions) takes.
    pub(crate) fn without_restrictions(&self) -> Self {
        let mut grants = self.clone();
        grants.take_restrictions();
        grants
    }

    /// The host path that would show at `guest` without the restrictions.
    pub fn granted_host_path(&self, guest: &Path) -> Option<PathBuf> {
        let mut above = guest
            .ancestors()
            .filter_map(|path| self.0.get_key_value(path));
        let (base, entry) = above.find(|(_, entry)| !entry.reason.is_restriction())?;
        match &entry.node {
            Node::Bind { source, .. } => rebase(guest, base, source),
            _ => None,
        }
    }

    /// Whether a mount of the policy's names this very path.
    pub fn is_mounted_by_name(&self, guest: &Path) -> bool {
        self.0
            .get(guest)
            .is_some_and(|entry| entry.reason == Reason::Mount)
    }

    /// Takes the entry at `guest` away.
    pub fn remove(&mut self, guest: &Path) {
        self.0.remove(guest);
    }

    /// The entries, each after those above it.
    pub fn entries(&self) -> impl DoubleEndedIterator<Item = (&Path, &Entry)> {
        self.0.iter().map(|(guest, entry)| (guest.as_path(), entry))
    }

    /// The entry that decides about `guest`.
    pub fn covering(&self, guest: &Path) -> Option<(&Path, &Entry)> {
        guest
            .ancestors()
            .find_map(|path| self.0.get_key_value(path))
            .map(|(path, entry)| (path.as_path(), entry))
    }

    /// The entry that the one at `guest` is mounted within.
    pub fn around(&self, guest: &Path) -> Option<(&Path, &Entry)> {
        self.covering(guest.parent()?)
    }

    /// The host path that shows at `guest`.
    pub fn host_path(&self, guest: &Path) -> Option<PathBuf> {
        match self.covering(guest)? {
            (
                base,
                Entry {
                    node: Node::Bind { source, .. },
                    ..
                },
            ) => rebase(guest, base, source),
            _ => None,
        }
    }

    /// The host path that the entry at `guest` is mounted on.
    pub fn host_path_beneath(&self, guest: &Path) -> Option<PathBuf> {
        Some(self.host_path(guest.parent()?)?.join(guest.file_name()?))
    }

    /// Every place where the canonical host path `host` shows.
    pub fn guest_paths(&self, host: &Path) -> Vec<PathBuf> {
        let candidates = self
            .entries()
            .filter(|(_, entry)| !entry.reason.is_restriction() || entry.replaces_grant)
            .filter_map(|(base, entry)| match &entry.node {
                Node::Bind { source, .. } => rebase(host, source, base),
                _ => None,
            });
        candidates
            .filter(|guest| self.host_path(guest).as_deref() == Some(host))
            .collect()
    }

    /// Whether commands can change what is at `guest`.
    pub fn is_writable(&self, guest: &Path) -> bool {
        matches!(
            self.covering(guest),
            Some((
                _,
                Entry {
                    node: Node::Bind { writable: true, .. } | Node::Tmpfs,
                    ..
                }
            ))
        )
    }

    /// Shows the host's `path` read-only where the host has it, with each link on the way, unless it is missing or
    /// `is_allowed` refuses its target or one of the links. Returns the target.
    pub fn expose(
        &mut self,
        path: &Path,
        reason: Reason,
        is_allowed: impl Fn(&Path) -> bool,
    ) -> Option<PathBuf> {
        self.expose_way(Way::to(path)?, reason, is_allowed)
    }

    /// The same, for a path that has been followed.
    pub fn expose_way(
        &mut self,
        Way { target, links }: Way,
        reason: Reason,
        is_allowed: impl Fn(&Path) -> bool,
    ) -> Option<PathBuf> {
        if target.parent().is_none()
            || !is_allowed(&target)
            || !links.iter().all(|(link, _)| is_allowed(link))
        {
            return None;
        }
        let nodes = links
            .into_iter()
            .map(|(link, text)| (link, Node::Symlink(text)));
        for (guest, node) in nodes.chain([(target.clone(), Node::read_only(&target))]) {
            if self.host_path(&guest).as_ref() != Some(&guest) {
                // Whatever an earlier call put below it now comes with it.
                self.0
                    .retain(|below, entry| entry.reason != reason || !below.starts_with(&guest));
                self.0.entry(guest).or_insert(Entry::new(node, reason));
            }
        }
        Some(target)
    }

    /// Replaces the read-only folder at `guest` by an entry for each thing in it, so that more can be added.
    pub fn split(&mut self, guest: &Path) -> Result<()> {
        let Some(Entry {
            node: Node::Bind { source, .. },
            reason,
            ..
        }) = self.0.get(guest).cloned()
        else {
            return Ok(());
        };
        self.set(guest, Node::Empty, reason);
        for item in fs::read_dir(&source).context(source.display())? {
            let item = item.context(source.display())?;
            let node = fs::read_link(item.path())
                .map_or_else(|_| Node::read_only(item.path()), Node::Symlink);
            self.0
                .entry(guest.join(item.file_name()))
                .or_insert(Entry::new(node, reason));
        }
        Ok(())
    }

    /// Makes sure that each entry has a place to be mounted on, without creating one in the workspace.
    pub fn make_room(&mut self) -> Result<()> {
        let guests: Vec<PathBuf> = self.0.keys().cloned().collect();
        for guest in guests {
            while let Some((base, around)) = self.around(&guest)
                && let Node::Bind { source, writable } = &around.node
                && rebase(&guest, base, source).is_some_and(|host| is_missing(&host))
            {
                let base = base.to_owned();
                match (writable, around.reason) {
                    (false, _) => self.split(&base)?,
                    (true, Reason::Workspace) if self.0[&guest].reason == Reason::Mount => {
                        let problem =
                            "is not in the workspace, and mounting there would leave it behind";
                        return Err(Error::InvalidPolicy(format!(
                            "{} {problem}; create it first",
                            guest.display()
                        )));
                    }
                    (true, _) => break,
                }
            }
        }
        Ok(())
    }

    /// Refuses symbolic links in what is mounted and where: an earlier command could have planted them.
    pub fn refuse_links(&self) -> Result<()> {
        for (guest, entry) in self.entries() {
            let source = if let Node::Bind { source, .. } = &entry.node {
                Some(source.clone())
            } else {
                None
            };
            let is_link = matches!(entry.node, Node::Symlink(_));
            let place = match self.around(guest) {
                Some((
                    base,
                    Entry {
                        node: Node::Bind { source, .. },
                        ..
                    },
                )) => rebase(guest, base, source),
                Some((
                    base,
                    Entry {
                        node: Node::Symlink(_),
                        ..
                    },
                )) => return Err(link_in_the_way(guest, base)),
                _ => None,
            };
            let place = place.and_then(|place| {
                if is_link {
                    place.parent().map(Path::to_owned)
                } else {
                    Some(place)
                }
            });
            if let Some(path) = source
                .into_iter()
                .chain(place)
                .find(|path| crosses_link(path))
            {
                return Err(link_in_the_way(guest, &path));
            }
        }
        Ok(())
    }
}

fn link_in_the_way(guest: &Path, path: &Path) -> Error {
    Error::Setup(format!(
        "cannot mount {}: {} leads through a symbolic link",
        guest.display(),
        path.display()
    ))
}

/// `path`, with its prefix `from` replaced by `to`.
pub(crate) fn rebase(path: &Path, from: &Path, to: &Path) -> Option<PathBuf> {
    Some(
        to.components()
            .chain(path.strip_prefix(from).ok()?.components())
            .collect(),
    )
}

fn is_missing(path: &Path) -> bool {
    fs::symlink_metadata(path).is_err_and(|error| error.kind() == ErrorKind::NotFound)
}

fn crosses_link(path: &Path) -> bool {
    let opened = openat2(
        CWD,
        path,
        OFlags::PATH | OFlags::CLOEXEC,
        Mode::empty(),
        ResolveFlags::NO_SYMLINKS,
    );
    matches!(opened, Err(rustix::io::Errno::LOOP))
}
