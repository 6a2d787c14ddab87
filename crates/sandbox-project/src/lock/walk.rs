//! Lists everything in a project's dependency folders.

use std::ffi::OsStr;
use std::fs::{self, Metadata};
use std::io;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use cap_std::ambient_authority;
use cap_std::fs::Dir;
use rayon::prelude::*;
use sandbox_core::Result;
use sandbox_process::Context;
use serde::{Deserialize, Serialize};

use super::roots::NODE_MODULES;

/// Folders directly within `node_modules` that tools write to as they run.
pub(super) const BUNDLER_CACHES: [&str; 5] = [".astro", ".cache", ".tmp", ".vite", ".vite-temp"];

/// What shows that a file is untouched. Unlike the modification time, the change time cannot be set back.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(super) struct Stamp {
    pub(super) inode: u64,
    pub(super) size: u64,
    pub(super) changed: (i64, i64),
}

pub(super) struct Item {
    /// Relative to the project.
    pub(super) path: Vec<u8>,
    /// The type and the permission bits.
    pub(super) mode: u32,
    pub(super) stamp: Stamp,
}

impl Item {
    fn new(path: Vec<u8>, metadata: &Metadata) -> Self {
        let changed = (metadata.ctime(), metadata.ctime_nsec());
        Self {
            path,
            mode: metadata.mode(),
            stamp: Stamp {
                inode: metadata.ino(),
                size: metadata.len(),
                changed,
            },
        }
    }

    pub(super) fn is(&self, kind: libc::mode_t) -> bool {
        self.mode & libc::S_IFMT == kind
    }
}

pub(super) fn as_path(bytes: &[u8]) -> &Path {
    Path::new(OsStr::from_bytes(bytes))
}

/// `name` below `folder`, either of which may be empty.
pub(super) fn joined(folder: &[u8], name: &[u8]) -> Vec<u8> {
    if folder.is_empty() || name.is_empty() {
        return [folder, name].concat();
    }
    [folder, name].join(&b'/')
}

/// Sorted by path.
pub(super) fn items(project: &Path, roots: &[PathBuf]) -> Result<Vec<Item>> {
    let (mut items, mut level) = (Vec::new(), Vec::new());
    for root in roots {
        let Ok(metadata) = fs::symlink_metadata(project.join(root)) else {
            continue;
        };
        let path = root.as_os_str().as_bytes().to_vec();
        // A root that is a link is recorded as one, and followed too.
        level.extend(project.join(root).is_dir().then(|| path.clone()));
        items.push(Item::new(path, &metadata));
    }
    while !level.is_empty() {
        let listed = level
            .par_drain(..)
            .map(|folder| list(project, roots, &folder).context(as_path(&folder).display()));
        for item in listed.collect::<Result<Vec<_>>>()?.into_iter().flatten() {
            level.extend(item.is(libc::S_IFDIR).then(|| item.path.clone()));
            if !(item.is(libc::S_IFDIR) && item.path.ends_with(b"/__pycache__")) {
                items.push(item);
            }
        }
    }
    items.par_sort_unstable_by(|one, other| one.path.cmp(&other.path));
    Ok(items)
}

fn list(project: &Path, roots: &[PathBuf], folder: &[u8]) -> io::Result<Vec<Item>> {
    let folder_path = as_path(folder);
    let may_hold_caches =
        folder_path.ends_with(NODE_MODULES) && roots.iter().any(|root| root == folder_path);
    let mut items = Vec::new();
    for entry in fs::read_dir(project.join(folder_path))? {
        let entry = entry?;
        let (name, metadata) = (entry.file_name(), entry.metadata()?);
        if !(may_hold_caches
            && metadata.is_dir()
            && BUNDLER_CACHES.iter().any(|cache| name == *cache))
        {
            items.push(Item::new(joined(folder, name.as_bytes()), &metadata));
        }
    }
    Ok(items)
}

/// Whether Python can make this file again from its source.
pub(super) fn is_bytecode(path: &Path) -> bool {
    path.extension().is_some_and(|extension| extension == "pyc")
        && path
            .parent()
            .is_some_and(|folder| folder.ends_with("__pycache__"))
}

/// Removes a file that the walk found in `root`, without following a link that has appeared since.
pub(super) fn remove(root: &Path, path: &Path) -> io::Result<()> {
    match Dir::open_ambient_dir(root, ambient_authority())?.remove_file(path) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(()),
        outcome => outcome,
    }
}
