//! Saving a granted single file by a rename, as most programs do.
//!
//! Such a file is a mount point, and the kernel refuses to rename over one. So the new content is
//! written into the file for the command, which could have done that itself.

use std::ffi::OsStr;
use std::fs::{self, File};
use std::io;
use std::os::fd::OwnedFd;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use nix::errno::Errno;
use rustix::fs::{Access, AtFlags, CWD, Mode, OFlags, ResolveFlags, accessat, openat2, unlinkat};
use sandbox_core::Policy;

use super::programs::path_argument;
use crate::notifications::Notifications;
use crate::process::drop_capabilities;

pub(super) const CALLS: &[libc::c_long] = &[
    #[cfg(target_arch = "x86_64")]
    libc::SYS_rename,
    #[cfg(any(target_arch = "x86_64", target_arch = "aarch64"))]
    libc::SYS_renameat,
    libc::SYS_renameat2,
];

/// A named pipe must not make the supervisor wait.
const CAREFULLY: OFlags = OFlags::CLOEXEC.union(OFlags::NONBLOCK);

type FileId = (u64, u64);

/// The files outside the workspace that are granted by name for writing, as they were mounted.
pub(super) struct SingleFiles(Vec<(PathBuf, FileId)>);

impl SingleFiles {
    pub(super) fn of(policy: &Policy) -> Self {
        let mut files = Vec::new();
        for path in &policy.paths.allow_write {
            let mut workspace = policy.workspace.iter();
            if !workspace.any(|workspace| path.starts_with(&workspace.path))
                && let Ok(found) = path.metadata()
                && found.is_file()
            {
                files.push((path.clone(), id_of(&found)));
            }
        }
        Self(files)
    }

    pub(super) fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// Does the rename if it is a save of one of them, and else lets the kernel do it.
    pub(super) fn answer(&self, request: &libc::seccomp_notif, notifications: &Notifications) {
        match self.find_save(request) {
            Some(save) if notifications.check_waiting(request.id).is_ok() => {
                let to_errno =
                    |error: io::Error| error.raw_os_error().map_or(Errno::EIO, Errno::from_raw);
                notifications.answer(request.id, save.perform().map_err(to_errno));
            }
            _ => notifications.let_run(request.id),
        }
    }

    /// Everything is opened through the command's own mounts, so each of its guards holds.
    fn find_save(&self, request: &libc::seccomp_notif) -> Option<Save<'_>> {
        let [from, to] = path_arguments(request)?;
        let to = path_argument(request.pid, to.0, to.1)?;
        let name = to.file_name()?;
        if !self
            .0
            .iter()
            .any(|(path, _)| path.file_name() == Some(name))
        {
            return None;
        }
        let from = path_argument(request.pid, from.0, from.1)?;
        if from.parent() != to.parent() {
            return None;
        }

        let handle = OFlags::PATH | OFlags::CLOEXEC;
        let root = format!("/proc/{}/root", request.pid);
        let root = rustix::fs::open(root, handle, Mode::empty()).ok()?;
        let within = ResolveFlags::IN_ROOT | ResolveFlags::NO_MAGICLINKS;
        let folder = openat2(root, to.parent()?, handle, Mode::empty(), within).ok()?;
        let found = open(&folder, name, handle, ResolveFlags::empty()).ok()?;
        let id = id_of(&found.metadata().ok()?);
        let (host, _) = self.0.iter().find(|(_, granted)| *granted == id)?;
        let is_mounted = open(&folder, name, handle, ResolveFlags::NO_XDEV)
            .is_err_and(|error| error == rustix::io::Errno::XDEV);
        if !is_mounted {
            return None;
        }

        // This thread may be root's, and must open no more than the command could.
        drop_capabilities().ok()?;
        accessat(&folder, ".", Access::WRITE_OK, AtFlags::empty()).ok()?;
        let target = open(
            &folder,
            name,
            OFlags::WRONLY | CAREFULLY,
            ResolveFlags::empty(),
        )
        .ok()?;
        let source_name = PathBuf::from(from.file_name()?);
        let reading = OFlags::RDONLY | CAREFULLY;
        let source = open(
            &folder,
            source_name.as_os_str(),
            reading,
            ResolveFlags::NO_XDEV,
        )
        .ok()?;
        let is_plain = source.metadata().ok()?.is_file() && id_of(&target.metadata().ok()?) == id;
        is_plain.then_some(Save {
            folder,
            source_name,
            source,
            target,
            host,
        })
    }
}

struct Save<'a> {
    folder: OwnedFd,
    source_name: PathBuf,
    source: File,
    target: File,
    host: &'a Path,
}

impl Save<'_> {
    fn perform(self) -> io::Result<()> {
        overwrite(&self.target, &self.source)?;
        // The host may have saved it by a rename too. The mount then shows a file that nobody else sees.
        let is_current = id_of(&self.host.metadata()?) == id_of(&self.target.metadata()?);
        if !is_current {
            let writing = OFlags::WRONLY | CAREFULLY;
            let current = open(CWD, self.host.as_os_str(), writing, ResolveFlags::empty())?;
            overwrite(&current, &self.source)?;
        }
        Ok(unlinkat(&self.folder, &self.source_name, AtFlags::empty())?)
    }
}

/// It is cut last, so that a full disk does not leave it empty.
fn overwrite(mut target: &File, mut source: &File) -> io::Result<()> {
    io::Seek::rewind(&mut source)?;
    let length = io::copy(&mut source, &mut target)?;
    target.set_len(length)
}

fn open(
    folder: impl std::os::fd::AsFd,
    name: &OsStr,
    flags: OFlags,
    resolve: ResolveFlags,
) -> rustix::io::Result<File> {
    let resolve = resolve | ResolveFlags::NO_SYMLINKS;
    openat2(folder, name, flags, Mode::empty(), resolve).map(File::from)
}

fn id_of(found: &fs::Metadata) -> FileId {
    (found.dev(), found.ino())
}

/// The folder's descriptor and the name's address, for the old path and the new one. Nothing,
/// if the rename has flags.
fn path_arguments(request: &libc::seccomp_notif) -> Option<[(i32, u64); 2]> {
    let [first, second, third, fourth, flags, _] = request.data.args;
    match libc::c_long::from(request.data.nr) {
        #[cfg(target_arch = "x86_64")]
        libc::SYS_rename => Some([(libc::AT_FDCWD, first), (libc::AT_FDCWD, second)]),
        libc::SYS_renameat2 if flags as u32 != 0 => None,
        _ => Some([(first as i32, second), (third as i32, fourth)]),
    }
}
