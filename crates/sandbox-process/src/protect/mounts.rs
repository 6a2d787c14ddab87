//! Mounts the guards from outside, once a sandbox is set up and before its command starts.
//!
//! It is the same for both backends, and takes any number: bubblewrap's arguments are limited.
//!
//! The kernel refuses to rename or remove what is a mount point anywhere in the namespace. So a
//! *pin* is a mount in a second view of the sandbox's files, which no command can reach. The view
//! that they use stays one mount, in which renames across the pinned folder still work.
#![allow(unsafe_code)]

use std::collections::BTreeSet;
use std::ffi::{CStr, CString};
use std::fs::File;
use std::io;
use std::os::fd::{AsFd, OwnedFd};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use cap_std::fs::Dir;
use nix::sched::{CloneFlags, setns};
use nix::unistd::Pid;
use rustix::fs::{FileType, Mode, OFlags, ResolveFlags, fstat, mkdirat, openat, openat2};
use rustix::io::Errno;
use sandbox_core::{Error, Result};

use crate::mount::{self, INERT, READ_ONLY};
use crate::process::{c_path, in_helper, owner_of};
use crate::{Context, Entry, Node, Reason};

/// Where the masks and the second view are kept, under an empty cover. Any folder would do that
/// every sandbox has and no program needs.
const STORE: &CStr = c"proc/fs";

/// A sandbox's mount namespace.
pub(super) struct Namespace {
    mounts: File,
    owner: OwnedFd,
    root: File,
}

/// What to mount, planned beforehand, since the helper process must not allocate.
#[derive(Default)]
pub(super) struct Plan {
    /// Each after those above it.
    steps: Vec<Step>,
    /// Each before those above it, which would cover it.
    pins: Vec<CString>,
}

struct Step {
    /// Below the root.
    path: CString,
    /// Its name in the store: its index.
    name: CString,
    content: Content,
    /// Whether a secret would show if its place had gone, and come back.
    is_essential: bool,
}

enum Content {
    Folder,
    File(Arc<[u8]>),
    Same { is_writable: bool },
}

impl Plan {
    pub(super) fn new(entries: &[(PathBuf, Entry)], pins: &BTreeSet<PathBuf>) -> Result<Self> {
        let below_root = |guest: &Path| c_path(guest.strip_prefix("/").unwrap_or(guest));
        let mut plan = Self::default();
        for (index, (guest, entry)) in entries.iter().enumerate() {
            let content = match &entry.node {
                Node::Bind { writable, .. } => Content::Same {
                    is_writable: *writable,
                },
                Node::Redacted(content) => Content::File(content.clone()),
                Node::Empty => Content::Folder,
                _ => Content::File(Arc::default()),
            };
            plan.steps.push(Step {
                path: below_root(guest)?,
                name: c_path(index.to_string())?,
                is_essential: !matches!(content, Content::Same { .. })
                    && entry.reason != Reason::HostSocket,
                content,
            });
        }
        for guest in pins.iter().rev() {
            plan.pins.push(below_root(guest)?);
        }
        Ok(plan)
    }

    pub(super) fn is_empty(&self) -> bool {
        self.steps.is_empty() && self.pins.is_empty()
    }

    /// Gives the store. `current` tells afterwards which path failed.
    fn carry_out<'a>(&'a self, root: &File, current: &mut &'a CStr) -> rustix::io::Result<OwnedFd> {
        let view = mount::clone_tree(root)?;
        let store = mount::fresh(c"tmpfs", Some((c"mode", c"755")), INERT)?;
        mount::attach(&store, open(root, STORE)?)?;
        mount::attach(&view, create(&store, c"view", &Content::Folder)?)?;

        for step in &self.steps {
            *current = &step.path;
            match step.mount(root, &view, &store) {
                Err(Errno::NOENT | Errno::LOOP | Errno::NOTDIR) if !step.is_essential => {}
                outcome => outcome?,
            }
        }
        let folder = create(&store, c"folder", &Content::Folder)?;
        let file = create(&store, c"file", &Content::Same { is_writable: false })?;
        for path in &self.pins {
            *current = path;
            let place = match open(&view, path) {
                Err(Errno::NOENT | Errno::NOTDIR) => continue,
                place => place?,
            };
            let is_folder = FileType::from_raw_mode(fstat(&place)?.st_mode).is_dir();
            let pin = mount::clone_tree(if is_folder { &folder } else { &file })?;
            mount::attach(pin, place)?;
        }

        *current = STORE;
        let cover = mount::fresh(c"tmpfs", Some((c"mode", c"555")), READ_ONLY)?;
        mount::attach(cover, &store)?;
        Ok(store)
    }
}

impl Step {
    fn mount(&self, root: &File, view: &OwnedFd, store: &OwnedFd) -> rustix::io::Result<()> {
        let place = open(root, &self.path)?;
        let (source, is_writable) = match self.content {
            Content::Same { is_writable } => (open(view, &self.path)?, is_writable),
            _ => (create(store, &self.name, &self.content)?, false),
        };
        let tree = mount::clone_tree(source)?;
        // Not the mounts within it, which the policy put there.
        if !is_writable {
            mount::restrict(&tree, READ_ONLY, 0)?;
        }
        mount::attach(tree, place)
    }
}

/// Follows no link, and gives a last one itself.
fn open(start: impl AsFd, path: &CStr) -> rustix::io::Result<OwnedFd> {
    let flags = OFlags::PATH | OFlags::NOFOLLOW | OFlags::CLOEXEC;
    openat2(start, path, flags, Mode::empty(), ResolveFlags::NO_SYMLINKS)
}

fn create(store: &OwnedFd, name: &CStr, content: &Content) -> rustix::io::Result<OwnedFd> {
    if matches!(content, Content::Folder) {
        mkdirat(store, name, Mode::from_raw_mode(0o755))?;
        return open(store, name);
    }
    let flags = OFlags::WRONLY | OFlags::CREATE | OFlags::EXCL | OFlags::CLOEXEC;
    let file = openat(store, name, flags, Mode::from_raw_mode(0o644))?;
    if let Content::File(content) = content {
        let mut rest = &content[..];
        while !rest.is_empty() {
            let written = rustix::io::write(&file, rest)?;
            rest = rest.get(written..).unwrap_or_default();
        }
    }
    open(store, name)
}

impl Namespace {
    pub(super) fn of(member: Pid) -> Result<Self> {
        let open = || -> io::Result<Self> {
            let mounts = File::open(format!("/proc/{member}/ns/mnt"))?;
            Ok(Self {
                owner: owner_of(&mounts)?,
                root: File::open(format!("/proc/{member}/root"))?,
                mounts,
            })
        };
        open().context("entering the sandbox")
    }

    /// Whether commands see a socket at `guest`.
    pub(super) fn shows_socket(&self, guest: &Path) -> bool {
        let Ok(path) = c_path(guest.strip_prefix("/").unwrap_or(guest)) else {
            return false;
        };
        let found = open(&self.root, &path).and_then(fstat);
        found.is_ok_and(|found| FileType::from_raw_mode(found.st_mode).is_socket())
    }

    /// The folder that commands see at `guest`. No link is followed.
    pub(super) fn folder(&self, guest: &Path) -> io::Result<Dir> {
        let path = guest.strip_prefix("/").unwrap_or(guest);
        let flags = OFlags::DIRECTORY | OFlags::CLOEXEC;
        let resolve = ResolveFlags::NO_SYMLINKS;
        Ok(openat2(&self.root, path, flags, Mode::empty(), resolve)?.into())
    }

    /// Gives the folder that holds each mask, under its index in the plan.
    pub(super) fn mount(&self, plan: &Plan) -> Result<OwnedFd> {
        let mut current = STORE;
        let work = || {
            setns(&self.owner, CloneFlags::CLONE_NEWUSER)?;
            setns(&self.mounts, CloneFlags::CLONE_NEWNS)?;
            Ok(plan.carry_out(&self.root, &mut current)?)
        };
        // SAFETY: every step is a system call on data that the plan holds.
        let outcome = unsafe { in_helper(CloneFlags::empty(), work) };
        outcome.map_err(|error| {
            Error::Setup(format!("guarding /{}: {error}", current.to_string_lossy()))
        })
    }
}
