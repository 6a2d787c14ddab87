//! One of an overlay's two folders, read by relative paths. No link is ever followed.

use std::ffi::OsStr;
use std::io::{self, ErrorKind, Read};
use std::path::Path;

use cap_fs_ext::{FollowSymlinks, OpenOptionsFollowExt, OpenOptionsSyncExt};
use cap_std::fs::{Dir, Metadata, OpenOptions};
use serde::{Deserialize, Serialize};
use sha1::{Digest, Sha1};

use crate::marks;

/// The order of its variants is part of the stored format.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) enum Kind {
    Folder,
    File,
    Link,
    /// A pipe, a socket or a device.
    Special,
}

/// What a path names. The order of its fields is part of the stored format.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Shape {
    pub kind: Kind,
    /// Without the set-id and sticky bits, which are never applied.
    pub mode: u32,
    pub size: u64,
}

impl Shape {
    pub fn of(metadata: &Metadata) -> Self {
        #[cfg(unix)]
        let mode = cap_std::fs::MetadataExt::mode(metadata) & 0o777;
        #[cfg(not(unix))]
        let mode = if metadata.permissions().readonly() {
            0o444
        } else {
            0o644
        };
        match metadata.file_type() {
            kind if kind.is_dir() => Self {
                kind: Kind::Folder,
                mode,
                size: 0,
            },
            kind if kind.is_file() => Self {
                kind: Kind::File,
                mode,
                size: metadata.len(),
            },
            kind if kind.is_symlink() => Self {
                kind: Kind::Link,
                mode: 0o777,
                size: 0,
            },
            _ => Self {
                kind: Kind::Special,
                mode,
                size: 0,
            },
        }
    }

    pub fn is_folder(self) -> bool {
        self.kind == Kind::Folder
    }

    pub fn has_content(self) -> bool {
        matches!(self.kind, Kind::File | Kind::Link)
    }
}

/// Git's name for some content, which a patch needs too.
pub(crate) type BlobId = [u8; 20];

pub(crate) fn blob_id(size: u64, mut content: impl Read) -> io::Result<BlobId> {
    let mut hasher = Sha1::new_with_prefix(format!("blob {size}\0"));
    let mut buffer = [0; 32 << 10];
    while let count @ 1.. = content.read(&mut buffer)? {
        hasher.update(&buffer[..count]);
    }
    Ok(hasher.finalize().into())
}

pub(crate) struct Side(pub Dir);

impl Side {
    pub fn open(path: &Path) -> io::Result<Self> {
        Dir::open_ambient_dir(path, cap_std::ambient_authority()).map(Self)
    }

    pub fn folder(&self, path: &Path) -> io::Result<Option<Dir>> {
        path.iter()
            .try_fold(Some(self.0.try_clone()?), |dir, name| {
                dir.map_or(Ok(None), |dir| marks::subfolder(&dir, name))
            })
    }

    /// The folder that holds `path`, and the name in it.
    pub fn place<'a>(&self, path: &'a Path) -> io::Result<(Dir, &'a OsStr)> {
        let (parent, name) = path
            .parent()
            .zip(path.file_name())
            .ok_or(ErrorKind::InvalidInput)?;
        Ok((self.folder(parent)?.ok_or(ErrorKind::NotFound)?, name))
    }

    /// The length and the bytes of a file, or of a link's target.
    pub fn content(&self, path: &Path, kind: Kind) -> io::Result<(u64, Box<dyn Read>)> {
        let (dir, name) = self.place(path)?;
        if kind == Kind::Link {
            let target = dir
                .read_link_contents(name)?
                .into_os_string()
                .into_encoded_bytes();
            return Ok((target.len() as u64, Box::new(io::Cursor::new(target))));
        }
        let file = dir.open_with(
            name,
            OpenOptions::new()
                .read(true)
                .follow(FollowSymlinks::No)
                .nonblock(true),
        )?;
        Ok((file.metadata()?.len(), Box::new(file)))
    }

    pub fn id(&self, path: &Path, shape: Shape) -> io::Result<BlobId> {
        if !shape.has_content() {
            return Ok(BlobId::default());
        }
        self.content(path, shape.kind)
            .and_then(|(size, content)| blob_id(size, content))
    }
}

pub(crate) fn set_mode(dir: &Dir, name: &OsStr, mode: u32) -> io::Result<()> {
    let mut permissions = dir.symlink_metadata(name)?.permissions();
    #[cfg(unix)]
    cap_std::fs::PermissionsExt::set_mode(&mut permissions, mode);
    #[cfg(not(unix))]
    permissions.set_readonly(mode & 0o200 == 0);
    dir.set_permissions(name, permissions)
}

/// Removes `name` and all below it, if it exists. Folders that a command closed are opened first: Go's module cache,
/// for one, is read-only.
pub(crate) fn remove_tree(dir: &Dir, name: &OsStr) -> io::Result<()> {
    match marks::look_up(dir, name)? {
        None => return Ok(()),
        Some(found) if !found.is_dir() => {
            return cap_fs_ext::DirExt::remove_file_or_symlink(dir, name);
        }
        Some(_) if dir.remove_dir_all(name).is_ok() => return Ok(()),
        Some(_) => {}
    }
    let mut pending = vec![std::path::PathBuf::from(name)];
    while let Some(folder) = pending.pop() {
        set_mode(dir, folder.as_os_str(), 0o700)?;
        for entry in dir.read_dir(&folder)? {
            let entry = entry?;
            pending.extend(
                entry
                    .file_type()?
                    .is_dir()
                    .then(|| folder.join(entry.file_name())),
            );
        }
    }
    dir.remove_dir_all(name)
}
