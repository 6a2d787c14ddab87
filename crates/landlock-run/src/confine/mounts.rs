//! Builds the sandbox's root from its layout, and moves into it. No step follows a symbolic link.

use std::ffi::{CStr, CString};
use std::os::fd::{AsFd, OwnedFd};
use std::path::{Path, PathBuf};

use rustix::fs::{
    CWD, FileType, Mode, OFlags, ResolveFlags, fstat, mkdirat, mknodat, openat2, symlinkat,
};
use rustix::io;
use rustix::mount::{
    MountAttrFlags, MountPropagationFlags, MoveMountFlags, UnmountFlags, mount_change, move_mount,
    unmount,
};
use rustix::process::{fchdir, pivot_root};
use sandbox_core::Result;
use sandbox_process::Node;
use sandbox_process::mount::{INERT, READ_ONLY, attach, clone_tree, fresh, restrict};
use sandbox_process::process::{Descriptors, Failure, Step};

use super::{Plan, c_path};

pub(super) const DEVICES: [&str; 6] = [
    "/dev/full",
    "/dev/null",
    "/dev/random",
    "/dev/tty",
    "/dev/urandom",
    "/dev/zero",
];

const DEVICE_LINKS: [(&str, &CStr); 5] = [
    ("/dev/fd", c"/proc/self/fd"),
    ("/dev/ptmx", c"pts/ptmx"),
    ("/dev/stderr", c"/proc/self/fd/2"),
    ("/dev/stdin", c"/proc/self/fd/0"),
    ("/dev/stdout", c"/proc/self/fd/1"),
];

/// A device on a read-only mount can still be written, but its mode cannot be changed.
const DEVICE: MountAttrFlags = READ_ONLY.difference(MountAttrFlags::MOUNT_ATTR_NODEV);

const FOLDER: Content = Content::Fresh {
    kind: c"tmpfs",
    option: Some((c"mode", c"755")),
    attributes: INERT,
};
const SHARED_FOLDER: Content = Content::Fresh {
    kind: c"tmpfs",
    option: Some((c"mode", c"1777")),
    attributes: INERT,
};
const TERMINALS: Content = Content::Fresh {
    kind: c"devpts",
    option: Some((c"ptmxmode", c"666")),
    attributes: DEVICE,
};
/// PID 1 is a copy of the caller, so even its command line is kept from view.
const PROC: Content = Content::Fresh {
    kind: c"proc",
    option: Some((c"hidepid", c"ptraceable")),
    attributes: READ_ONLY.union(MountAttrFlags::MOUNT_ATTR_NOEXEC),
};
/// In a machine that would hide other calls' processes too, so its keepers erase their command lines.
const MACHINE_PROC: Content = Content::Fresh {
    kind: c"proc",
    option: None,
    attributes: READ_ONLY.union(MountAttrFlags::MOUNT_ATTR_NOEXEC),
};

enum Content {
    Bind {
        source: CString,
        attributes: MountAttrFlags,
    },
    Fresh {
        kind: &'static CStr,
        option: Option<(&'static CStr, &'static CStr)>,
        attributes: MountAttrFlags,
    },
    Symlink(CString),
}

struct Mount {
    content: Content,
    /// The path below the root.
    path: CString,
    /// The folder that holds it, and the names on the way there.
    parent: CString,
    folders: Vec<CString>,
    name: CString,
    /// Whether it becomes read-only once everything within it is mounted.
    is_sealed: bool,
    label: String,
}

pub(super) struct Root(Vec<Mount>);

impl Root {
    pub(super) fn plan(plan: &Plan<'_>, streams: &Descriptors) -> Result<Self> {
        let mut root = Self(Vec::new());
        for (guest, entry) in plan.layout.entries() {
            // Where nothing is mounted above, a hidden folder is already absent from a read-only root.
            if entry.node == Node::Empty
                && plan.layout.around(guest).is_none()
                && guest != plan.view.start.top
            {
                continue;
            }
            let content = match &entry.node {
                Node::Bind { source, writable } => {
                    bind(source, if *writable { INERT } else { READ_ONLY })?
                }
                Node::Mask | Node::Redacted(_) => {
                    bind(&plan.view.scratch.empty_file()?, READ_ONLY)?
                }
                Node::Symlink(target) => Content::Symlink(c_path(target)?),
                Node::Empty => FOLDER,
                Node::Tmpfs => SHARED_FOLDER,
                Node::Proc if plan.is_in_machine() => MACHINE_PROC,
                Node::Proc => PROC,
                Node::Devices => {
                    root.add_devices(streams)?;
                    continue;
                }
            };
            root.add(guest, content, entry.node == Node::Empty)?;
        }
        Ok(root)
    }

    fn add_devices(&mut self, streams: &Descriptors) -> Result<()> {
        for device in DEVICES
            .map(Path::new)
            .into_iter()
            .filter(|device| device.exists())
        {
            self.add(device, bind(device, DEVICE)?, false)?;
        }
        for (link, target) in DEVICE_LINKS {
            self.add(link.as_ref(), Content::Symlink(target.into()), false)?;
        }
        // `ttyname` looks for the terminal under `/dev`, and the host's `/dev/pts` is not there.
        let terminal: Option<PathBuf> = streams
            .values()
            .find_map(|stream| nix::unistd::ttyname(stream).ok());
        if let Some(terminal) = terminal {
            self.add("/dev/console".as_ref(), bind(&terminal, DEVICE)?, false)?;
        }
        self.add("/dev/pts".as_ref(), TERMINALS, false)?;
        self.add("/dev/shm".as_ref(), SHARED_FOLDER, false)
    }

    fn add(&mut self, guest: &Path, content: Content, is_sealed: bool) -> Result<()> {
        let path = guest.strip_prefix("/").unwrap_or(guest);
        let mut folders = path.iter().map(c_path).collect::<Result<Vec<_>>>()?;
        let name = folders.pop().unwrap_or_default();
        let label = format!("mounting {}", guest.display());
        self.0.push(Mount {
            content,
            path: c_path(path)?,
            parent: c_path(Path::new(".").join(path.parent().unwrap_or(path)))?,
            folders,
            name,
            is_sealed,
            label,
        });
        Ok(())
    }

    pub(super) fn enter(&self) -> Result<(), Failure<'_>> {
        mount_change(
            c"/",
            MountPropagationFlags::PRIVATE | MountPropagationFlags::REC,
        )
        .step("detaching from the host")?;
        // On top of the old root, which absolute paths still resolve in until the pivot.
        let root = fresh(c"tmpfs", Some((c"mode", c"755")), INERT).step("creating the root")?;
        move_mount(
            &root,
            c"",
            CWD,
            c"/",
            MoveMountFlags::MOVE_MOUNT_F_EMPTY_PATH,
        )
        .step("mounting the root")?;
        for mount in &self.0 {
            mount.attach(&root).step(&mount.label)?;
        }
        for mount in self.0.iter().filter(|mount| mount.is_sealed) {
            open(&root, &mount.path)
                .and_then(|folder| restrict(&folder, READ_ONLY, 0))
                .step(&mount.label)?;
        }
        restrict(&root, READ_ONLY, 0).step("sealing the root")?;
        fchdir(&root)
            .and_then(|()| pivot_root(c".", c"."))
            .step("changing the root")?;
        unmount(c".", UnmountFlags::DETACH).step("leaving the host's root")
    }
}

impl Mount {
    fn attach(&self, root: &OwnedFd) -> io::Result<()> {
        let tree = match &self.content {
            Content::Symlink(target) => {
                return allow_existing(symlinkat(target, self.create_folders(root)?, &self.name));
            }
            Content::Fresh {
                kind,
                option,
                attributes,
            } => fresh(kind, *option, *attributes)?,
            Content::Bind { source, attributes } => {
                let tree = clone_tree(open(CWD, source)?)?;
                restrict(&tree, *attributes, libc::AT_RECURSIVE)?;
                tree
            }
        };
        let place = match open(root, &self.path) {
            Err(io::Errno::NOENT) => self.create_place(
                root,
                FileType::from_raw_mode(fstat(&tree)?.st_mode).is_dir(),
            )?,
            outcome => outcome?,
        };
        attach(tree, place)
    }

    fn create_place(&self, root: &OwnedFd, is_folder: bool) -> io::Result<OwnedFd> {
        let parent = self.create_folders(root)?;
        let created = if is_folder {
            mkdirat(&parent, &self.name, Mode::from_raw_mode(0o755))
        } else {
            mknodat(
                &parent,
                &self.name,
                FileType::RegularFile,
                Mode::from_raw_mode(0o644),
                0,
            )
        };
        // Calls that start at once may need the same place in `/tmp`.
        allow_existing(created)?;
        open(parent, &self.name)
    }

    fn create_folders(&self, root: &OwnedFd) -> io::Result<OwnedFd> {
        match open(root, &self.parent) {
            Err(io::Errno::NOENT) => {}
            outcome => return outcome,
        }
        self.folders
            .iter()
            .try_fold(open(root, c".")?, |parent, name| {
                allow_existing(mkdirat(&parent, name, Mode::from_raw_mode(0o755)))?;
                open(parent, name)
            })
    }
}

fn bind(source: &Path, attributes: MountAttrFlags) -> Result<Content> {
    Ok(Content::Bind {
        source: c_path(source)?,
        attributes,
    })
}

fn open(start: impl AsFd, path: &CStr) -> io::Result<OwnedFd> {
    openat2(
        start,
        path,
        OFlags::PATH | OFlags::CLOEXEC,
        Mode::empty(),
        ResolveFlags::NO_SYMLINKS,
    )
}

fn allow_existing(outcome: io::Result<()>) -> io::Result<()> {
    if outcome == Err(io::Errno::EXIST) {
        Ok(())
    } else {
        outcome
    }
}
