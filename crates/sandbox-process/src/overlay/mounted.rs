//! The one overlayfs mount of a store's layers.
//!
//! Overlayfs forbids two mounts of one upper folder. So the mounts get a user and a mount
//! namespace of their own, which no process needs to keep alive, and every sandbox on the store
//! starts in those: in this process or, through the `holders`, in another.
#![allow(unsafe_code)]

use std::ffi::{CStr, CString, OsStr};
use std::fs::File;
use std::io;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use nix::fcntl::{OFlag, open};
use nix::mount::{MsFlags, mount};
use nix::sched::CloneFlags;
use nix::sys::stat::Mode;
use nix::unistd::chdir;
use sandbox_core::{Error, Result};
use sandbox_guard::Guards;
use sandbox_overlay::{JobsRunning, Layer, Store};

use super::holders::{Holders, Holding};
use crate::Context;
use crate::process::{Identity, Namespaces, c_path, in_helper};

const FLAGS: MsFlags = MsFlags::MS_NOSUID.union(MsFlags::MS_NODEV);

/// A store's layers, each mounted on its host folder. They stay mounted while any holder lasts.
pub struct MountedOverlays {
    /// First, so that nobody looks for the descriptors once they are closed.
    _holding: Option<Holding>,
    mount: Mount,
    /// Last, since the upper folders may be tidied once it is gone.
    _in_use: JobsRunning,
}

/// What a holder has open.
pub(super) struct Mount {
    pub(super) namespaces: Namespaces,
    pub(super) root: File,
    pub(super) hosts: Vec<PathBuf>,
}

impl MountedOverlays {
    /// Mounts `layers`, or joins the mount that they have. Call it within [`Store::during`].
    pub fn mount(store: &Store, layers: &[Layer], guards: &Guards) -> Result<Self> {
        let holders = Holders::lock(store.path())?;
        let wanted: Vec<PathBuf> = layers.iter().map(|layer| layer.host().into()).collect();
        let is_related = |hosts: &[PathBuf]| hosts.iter().any(|host| wanted.contains(host));
        let Some(found) = holders.find(is_related)? else {
            store.prepare_mount(layers, guards)?;
            let mount = Mount::new(layers)?;
            // Mounting may have needed the room, and no command has taken it yet.
            layers.iter().for_each(Layer::hold_reserve);
            return Self::hold(store, &holders, mount);
        };
        let covers = |all: &[PathBuf], some: &[PathBuf]| some.iter().all(|host| all.contains(host));
        if !covers(&found.hosts, &wanted) || !covers(&wanted, &found.hosts) {
            let cause = "a sandbox with other overlays is running on the same changes; wait for it, or stop its jobs";
            return Err(Error::Setup(cause.into()));
        }
        found.refresh()?;
        Self::hold(store, &holders, found)
    }

    /// Joins the mount that another sandbox has, if one does.
    pub fn find(store: &Store) -> Result<Option<Self>> {
        let holders = Holders::lock(store.path())?;
        match holders.find(|_| true)? {
            Some(mount) => Self::hold(store, &holders, mount).map(Some),
            None => Ok(None),
        }
    }

    fn hold(store: &Store, holders: &Holders, mount: Mount) -> Result<Self> {
        Ok(Self {
            _in_use: store.keep_for_jobs()?,
            // On a full disk, a command must still be able to free it.
            _holding: holders.add(&mount).ok(),
            mount,
        })
    }

    /// The `/` below which each of the [`hosts`](Self::hosts) shows its overlay.
    pub fn root(&self) -> &File {
        &self.mount.root
    }

    /// The host folders that are covered.
    pub fn hosts(&self) -> &[PathBuf] {
        &self.mount.hosts
    }

    /// Makes it see the host's files as they are now, except for those that a job has open.
    pub fn refresh(&self) -> Result<()> {
        self.mount.refresh()
    }

    pub(crate) fn namespaces(&self) -> &Namespaces {
        &self.mount.namespaces
    }
}

impl Mount {
    fn new(layers: &[Layer]) -> Result<Self> {
        let identity = Identity::current();
        let planned: Vec<Planned> = layers.iter().map(Planned::new).collect::<Result<_>>()?;
        let mut step = "creating namespaces for the overlay";
        let work = || {
            identity.map()?;
            let user = open_own(c"/proc/self/ns/user")?;
            let mounts = open_own(c"/proc/self/ns/mnt")?;
            let root = open(c"/", OFlag::O_PATH | OFlag::O_CLOEXEC, Mode::empty())?;
            for layer in &planned {
                step = &layer.label;
                layer.mount()?;
            }
            Ok((user, mounts, root))
        };
        let created = CloneFlags::CLONE_NEWUSER | CloneFlags::CLONE_NEWNS;
        // SAFETY: every step is a system call on data that was prepared above.
        let outcome = unsafe { in_helper(created, work) };
        let (user, mounts, root) =
            outcome.map_err(|error| Error::Setup(format!("{step}: {error}")))?;
        Ok(Self {
            namespaces: Namespaces::for_mounts(user, mounts),
            root: root.into(),
            hosts: layers.iter().map(|layer| layer.host().into()).collect(),
        })
    }

    /// Overlayfs remembers which file each name led to. A remount makes it forget.
    fn refresh(&self) -> Result<()> {
        let hosts: Vec<CString> = self.hosts.iter().map(c_path).collect::<Result<_>>()?;
        let work = || {
            self.namespaces.join()?;
            let none: Option<&CStr> = None;
            for host in &hosts {
                mount(none, &**host, none, FLAGS | MsFlags::MS_REMOUNT, none)?;
            }
            Ok(())
        };
        // SAFETY: every step is a system call on data that was prepared above.
        let outcome = unsafe { in_helper(CloneFlags::empty(), work) };
        outcome.context("an overlaid folder is not as the running jobs found it; stop them")
    }
}

fn open_own(path: &CStr) -> io::Result<File> {
    Ok(open(path, OFlag::O_RDONLY | OFlag::O_CLOEXEC, Mode::empty())?.into())
}

struct Planned {
    layer: CString,
    host: CString,
    options: CString,
    label: String,
}

impl Planned {
    fn new(layer: &Layer) -> Result<Self> {
        let mut options = b"userxattr,upperdir=upper,workdir=work,lowerdir=".to_vec();
        for &byte in layer.host().as_os_str().as_bytes() {
            if br"\,:".contains(&byte) {
                options.push(b'\\');
            }
            options.push(byte);
        }
        Ok(Self {
            layer: c_path(layer.upper().with_file_name(""))?,
            host: c_path(layer.host())?,
            options: c_path(Path::new(OsStr::from_bytes(&options)))?,
            label: format!(
                "mounting an overlay on {}, which must hold no other mount",
                layer.host().display()
            ),
        })
    }

    fn mount(&self) -> nix::Result<()> {
        let kind = Some(c"overlay");
        chdir(&*self.layer)?;
        mount(kind, &*self.host, kind, FLAGS, Some(&*self.options))
    }
}
