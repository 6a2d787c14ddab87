//! One of an overlay's two folders, read by relative paths. No link is ever followed.

use std::ffi::OsStr;
use std::io::{self, ErrorKind, Read};
use std::path::Path;
use std::time::{Duration, Instant};

use cap_fs_ext::{DirExt, FollowSymlinks, OpenOptionsFollowExt, OpenOptionsSyncExt};
use cap_std::fs::{Dir, Metadata, OpenOptions};
use serde::{Deserialize, Serialize};
use sha1::{Digest, Sha1};

use crate::disk_waits::Freeing;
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

/// How much may be read to compare contents.
#[derive(Clone, Copy)]
pub(crate) struct Effort {
    deadline: Option<Instant>,
    largest: u64,
}

impl Effort {
    /// For a review, which a person waits for.
    pub const FULL: Self = Self {
        deadline: None,
        largest: u64::MAX,
    };

    /// For the bookkeeping around a call, which must not outlast its timeout by much.
    pub fn brief() -> Self {
        Self {
            deadline: Some(Instant::now() + Duration::from_millis(200)),
            ..Self::unhurried()
        }
    }

    /// Adds about the time that a small file takes. Each name has to be looked at anyway.
    pub fn with_one_more_name(self) -> Self {
        let deadline = self.deadline.map(|end| end + Duration::from_micros(50));
        Self { deadline, ..self }
    }

    /// For what only may be of use later.
    pub fn unhurried() -> Self {
        Self {
            deadline: None,
            largest: 64 << 20,
        }
    }

    pub fn allows(self, size: u64) -> bool {
        let is_late = self.deadline.is_some_and(|end| Instant::now() > end);
        size <= self.largest && !is_late
    }
}

/// Fails once `may_go_on` says no. It is asked before each read.
pub(crate) struct Stoppable<R, F>(pub R, pub F);

impl<R: Read, F: FnMut() -> bool> Read for Stoppable<R, F> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let Self(reader, may_go_on) = self;
        if !may_go_on() {
            return Err(ErrorKind::TimedOut.into());
        }
        reader.read(buffer)
    }
}

pub(crate) struct Side(pub Dir);

impl Side {
    pub fn open(path: &Path) -> io::Result<Self> {
        Dir::open_ambient_dir(path, cap_std::ambient_authority()).map(Self)
    }

    pub fn folder(&self, path: &Path) -> io::Result<Option<Dir>> {
        #[cfg(target_os = "linux")]
        if !path.as_os_str().is_empty()
            && let Some(found) = self.folder_at_once(path)
        {
            return found;
        }
        path.iter()
            .try_fold(Some(self.0.try_clone()?), |dir, name| {
                dir.map_or(Ok(None), |dir| marks::subfolder(&dir, name))
            })
    }

    /// Name by name, the time for a deep tree grows with the square of its depth. It gives `None`
    /// if the kernel or a container forbids the call.
    #[cfg(target_os = "linux")]
    fn folder_at_once(&self, path: &Path) -> Option<io::Result<Option<Dir>>> {
        use rustix::fs::{Mode, OFlags, ResolveFlags, openat2};
        use rustix::io::Errno;

        let flags = OFlags::PATH | OFlags::DIRECTORY | OFlags::CLOEXEC;
        let rules = ResolveFlags::BENEATH | ResolveFlags::NO_SYMLINKS;
        match openat2(&self.0, path, flags, Mode::empty(), rules) {
            Ok(folder) => Some(Ok(Some(folder.into()))),
            Err(Errno::NOENT | Errno::NOTDIR | Errno::LOOP) => Some(Ok(None)),
            Err(Errno::ACCESS) => Some(Err(Errno::ACCESS.into())),
            Err(Errno::NAMETOOLONG) => self.folder_in_halves(path),
            Err(_) => None,
        }
    }

    #[cfg(target_os = "linux")]
    fn folder_in_halves(&self, path: &Path) -> Option<io::Result<Option<Dir>>> {
        let half = path.iter().count() / 2;
        let first = path.ancestors().nth(half).filter(|_| half > 0)?;
        match self.folder(first) {
            Ok(Some(middle)) => Some(Self(middle).folder(path.strip_prefix(first).ok()?)),
            other => Some(other),
        }
    }

    /// The folder that holds `path`, and the name in it.
    pub fn place<'a>(&self, path: &'a Path) -> io::Result<(Dir, &'a OsStr)> {
        let (parent, name) = path
            .parent()
            .zip(path.file_name())
            .ok_or(ErrorKind::InvalidInput)?;
        Ok((self.folder(parent)?.ok_or(ErrorKind::NotFound)?, name))
    }

    /// Describes `path` itself, if it exists.
    pub fn look_up(&self, path: &Path) -> io::Result<Option<Metadata>> {
        match self.place(path) {
            Ok((dir, name)) => marks::look_up(&dir, name),
            Err(error) if error.kind() == ErrorKind::NotFound => Ok(None),
            Err(error) => Err(error),
        }
    }

    /// Opens a regular file for reading.
    pub fn file(&self, path: &Path) -> io::Result<std::fs::File> {
        let (dir, name) = self.place(path)?;
        let mut options = OpenOptions::new();
        // The name may have become a link or a pipe since it was found.
        options.read(true).follow(FollowSymlinks::No).nonblock(true);
        let file = dir.open_with(name, &options)?.into_std();
        if !file.metadata()?.is_file() {
            return Err(io::Error::other("it is no longer a file"));
        }
        Ok(file)
    }

    /// The length and the bytes of a file, or of a link's target.
    pub fn content(&self, path: &Path, kind: Kind) -> io::Result<(u64, Box<dyn Read>)> {
        if kind == Kind::Link {
            let (dir, name) = self.place(path)?;
            let target = dir.read_link_contents(name)?;
            let target = target.into_os_string().into_encoded_bytes();
            return Ok((target.len() as u64, Box::new(io::Cursor::new(target))));
        }
        let file = self.file(path)?;
        Ok((file.metadata()?.len(), Box::new(file)))
    }

    pub fn id(&self, path: &Path, shape: Shape, effort: Effort) -> io::Result<BlobId> {
        if !shape.has_content() {
            return Ok(BlobId::default());
        }
        if !effort.allows(shape.size) {
            return Err(ErrorKind::TimedOut.into());
        }
        let (size, content) = self.content(path, shape.kind)?;
        blob_id(size, Stoppable(content, || effort.allows(size)))
    }
}

/// Sets the permissions. A folder keeps its set-group-id and sticky bits.
pub(crate) fn set_mode(dir: &Dir, name: &OsStr, mode: u32) -> io::Result<()> {
    let metadata = dir.symlink_metadata(name)?;
    let mut permissions = metadata.permissions();
    #[cfg(unix)]
    {
        use cap_std::fs::PermissionsExt;
        let kept = if metadata.is_dir() { 0o3000 } else { 0 };
        permissions.set_mode(permissions.mode() & kept | mode);
    }
    #[cfg(not(unix))]
    permissions.set_readonly(mode & 0o200 == 0);
    dir.set_permissions(name, permissions)
}

/// Removes a host folder that commands wrote in, whatever they left there.
pub fn remove_folder(path: &Path) -> io::Result<()> {
    let parent = path.parent().ok_or(ErrorKind::InvalidInput)?;
    let name = path.file_name().ok_or(ErrorKind::InvalidInput)?;
    remove_tree(&Side::open(parent)?.0, name)
}

/// Removes `name` and all below it, if it exists.
pub(crate) fn remove_tree(dir: &Dir, name: &OsStr) -> io::Result<()> {
    match marks::look_up(dir, name)? {
        None => return Ok(()),
        Some(found) if !found.is_dir() => return dir.remove_file_or_symlink(name),
        Some(_) => {}
    }
    // Commands close folders: Go's module cache, for one, is read-only.
    set_mode(dir, name, 0o700)?;
    let top = dir.open_dir_nofollow(name)?;
    let mut lifted = 0;
    // What is lifted to the top is met in a later round.
    while top.entries()?.next().is_some() {
        empty_folder(&top, &top, 0, &mut lifted)?;
    }
    drop(top);
    dir.remove_dir(name)
}

/// Each level takes descriptors and stack, and a command can nest folders without end. So one that
/// lies too deep is moved up to `top`.
fn empty_folder(folder: &Dir, top: &Dir, depth: usize, lifted: &mut u64) -> io::Result<()> {
    const DEEPEST: usize = 32;
    let mut freeing = Freeing::default();
    for entry in folder.entries()? {
        let entry = entry?;
        let name = entry.file_name();
        if !is_folder(&entry)? {
            freeing.hold(folder, &name);
            folder.remove_file_or_symlink(&name)?;
            continue;
        }
        freeing.finish();
        set_mode(folder, &name, 0o700)?;
        if depth < DEEPEST {
            empty_folder(&folder.open_dir_nofollow(&name)?, top, depth + 1, lifted)?;
            folder.remove_dir(&name)?;
            continue;
        }
        while top.symlink_metadata(lifted.to_string()).is_ok() {
            *lifted += 1;
        }
        folder.rename(&name, top, lifted.to_string())?;
    }
    Ok(())
}

/// Not every filesystem's listing tells the kind.
pub(crate) fn is_folder(entry: &cap_std::fs::DirEntry) -> io::Result<bool> {
    let kind = entry.file_type()?;
    if kind == cap_std::fs::FileType::unknown() {
        return Ok(entry.metadata()?.is_dir());
    }
    Ok(kind.is_dir())
}
