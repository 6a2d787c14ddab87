//! What is known of a project's folder. All else about a project is stored under a hash of its path.

use std::ffi::OsStr;
use std::fs::File;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::MetadataExt;
use std::path::Path;
use std::time::SystemTime;

use rustix::fs::{AtFlags, CWD, StatxAttributes, StatxFlags, statfs, statx};
use sandbox_core::{Error, Result};
use sandbox_guard::git::Repository;
use sandbox_guard::read_small;
use sandbox_settings::git_config;
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

use crate::root::Surroundings;
use crate::state;

/// The folder of the records. The time of each one's file is the project's last use.
pub(crate) const RECORDS: &str = "projects";
const HEADER: &[u8] = b"sandbox project 1\n";

/// Whether the folder that something was stored for is still there.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Presence {
    /// It is.
    Present,
    /// It has been deleted or moved: the folder that held it is there, without it.
    Gone,
    /// The folder above it is missing too, as when its disk is not mounted.
    Unreachable,
    /// Another project has been made at its path.
    Replaced,
    /// An earlier version stored it, and did not record for which folder.
    Unknown,
}

#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub(crate) struct Record {
    path: Vec<u8>,
    born: Option<SystemTime>,
    parent_born: Option<SystemTime>,
    is_mount_point: bool,
    /// A digest of where it was cloned from. The address itself may hold a token.
    origin: Option<[u8; 32]>,
    /// `None` for a workspace that was named, and is no project's root.
    pub(crate) surroundings: Option<Surroundings>,
    inode: Option<u64>,
}

/// What a folder keeps when it is moved within its disk. Folders that are made at once share a time.
#[derive(Clone, Copy, PartialEq)]
pub(crate) struct Identity {
    born: SystemTime,
    inode: u64,
}

impl Identity {
    pub(crate) fn of(folder: &Path) -> Option<Self> {
        let found = folder.metadata().ok()?;
        Some(Self {
            born: found.created().ok()?,
            inode: found.ino(),
        })
    }
}

impl Record {
    /// Describes the canonical `folder` as it is now.
    pub(crate) fn new(folder: &Path, surroundings: Option<Surroundings>) -> Self {
        Self {
            path: folder.as_os_str().as_bytes().into(),
            born: born(folder),
            parent_born: folder.parent().and_then(born),
            is_mount_point: is_mount_point(folder),
            origin: origin(folder),
            surroundings,
            inode: folder.metadata().ok().map(|found| found.ino()),
        }
    }

    /// The stored record of the canonical `folder`.
    pub(crate) fn of(folder: &Path) -> Result<Option<Self>> {
        match state::state_path(RECORDS, folder) {
            Ok(file) => Self::load(&file),
            // Without a home there is nowhere to have stored one.
            Err(_) => Ok(None),
        }
    }

    pub(crate) fn load(file: &Path) -> Result<Option<Self>> {
        // A state folder that cannot be opened keeps nothing, and a crash can leave an empty file.
        let content = std::fs::read(file).unwrap_or_default();
        if content.is_empty() {
            return Ok(None);
        }
        let body = content.strip_prefix(HEADER);
        match body.and_then(|body| postcard::from_bytes(body).ok()) {
            Some(record) => Ok(Some(record)),
            None => Err(Error::InvalidState(format!(
                "the project's record {} is damaged, or comes from a later version; remove it",
                file.display()
            ))),
        }
    }

    /// Stores it in place of `old`, as used now.
    pub(crate) fn save(&self, old: Option<&Self>) -> Result<()> {
        let file = state::state_path(RECORDS, self.folder())?;
        let touch = || File::open(&file)?.set_modified(SystemTime::now());
        if old == Some(self) && touch().is_ok() {
            return Ok(());
        }
        let body = postcard::to_stdvec(self).map_err(|error| Error::Internal(error.to_string()))?;
        state::store(&file, &[HEADER, &body].concat())
    }

    pub(crate) fn folder(&self) -> &Path {
        OsStr::from_bytes(&self.path).as_ref()
    }

    pub(crate) fn identity(&self) -> Option<Identity> {
        Some(Identity {
            born: self.born?,
            inode: self.inode?,
        })
    }

    /// Whether the folder at its path was made since. No command can do that to its own workspace.
    pub(crate) fn is_of_other_folder(&self) -> bool {
        matches!((self.born, born(self.folder())), (Some(then), Some(now)) if then != now)
    }

    pub(crate) fn presence(&self) -> Presence {
        let folder = self.folder();
        if self.is_mount_point && !is_mount_point(folder) {
            return Presence::Unreachable;
        }
        if !folder.is_dir() {
            return self.absence();
        }
        // A fresh clone of the same repository is the same project.
        if self.is_of_other_folder() && (self.origin.is_none() || self.origin != origin(folder)) {
            return Presence::Replaced;
        }
        Presence::Present
    }

    /// What has become of its folder, which is not at its path.
    pub(crate) fn absence(&self) -> Presence {
        // An unmounted disk leaves another folder behind, or none.
        let parent = self.folder().parent().unwrap_or(self.folder());
        let is_same_parent = self.parent_born.is_some() && born(parent) == self.parent_born;
        if is_same_parent && parent.read_dir().is_ok() && !self.is_mount_point {
            Presence::Gone
        } else {
            Presence::Unreachable
        }
    }
}

/// An inode's number would not do: a new folder often gets that of the one just deleted.
fn born(folder: &Path) -> Option<SystemTime> {
    folder.metadata().ok()?.created().ok()
}

/// In a container, a folder of the image is born again at its first change. This gets that over with.
pub(crate) fn fix_birth(folder: &Path) {
    let is_overlay = statfs(folder).is_ok_and(|it| it.f_type == libc::OVERLAYFS_SUPER_MAGIC);
    if is_overlay && let Ok(found) = folder.metadata() {
        // If it cannot be changed, it is not born again either.
        std::fs::set_permissions(folder, found.permissions()).ok();
    }
}

fn is_mount_point(folder: &Path) -> bool {
    let found = statx(CWD, folder, AtFlags::empty(), StatxFlags::empty());
    let device = |path: &Path| path.metadata().map(|found| found.dev()).ok();
    match found {
        Ok(found) if found.stx_attributes.contains(StatxAttributes::MOUNT_ROOT) => true,
        Ok(_) => device(folder) != folder.parent().and_then(device),
        Err(_) => false,
    }
}

fn origin(folder: &Path) -> Option<[u8; 32]> {
    let repository = Repository::behind(&folder.join(".git"))?;
    let config = read_small(&repository.common.join("config"))?;
    let mut items = git_config::items(&config).flatten();
    let address = items
        .find(|it| *it.section == *b"remote.origin" && it.name.as_deref() == Some(b"url"))?
        .value?;
    Some(Sha256::digest(address).into())
}
