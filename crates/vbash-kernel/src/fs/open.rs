//! Opening files.

use std::io::SeekFrom;
use std::rc::{Rc, Weak};

use sandbox_core::FileChange;

use super::guard::Change;
use super::inode::{Body, Ino};
use super::memory_file::MemoryFile;
use super::resolve::{Dir, Follow, Node, ResolvedPath};
use super::{Kind, Metadata, Permission};
use crate::io::{OpenDevice, Pipe, Stream};
use crate::{Buffer, Errno, File, Process, ReadOptions, Result};

/// How to open a file. Start from a constant, and adjust it.
#[derive(Clone, Copy, Debug)]
pub struct Open {
    pub(super) reads: bool,
    pub(super) writes: bool,
    pub(super) appends: bool,
    pub(super) truncates: bool,
    pub(super) creates: bool,
    pub(super) is_exclusive: bool,
    pub(super) scans: bool,
    pub(super) permissions: u32,
}

impl Open {
    /// `<`
    pub const READ: Self = Self {
        reads: true,
        writes: false,
        appends: false,
        truncates: false,
        creates: false,
        is_exclusive: false,
        scans: false,
        permissions: 0o666,
    };
    /// For reading once through a file that the caller has just seen to be a regular one. The host
    /// is asked less often: the file keeps the metadata that it had when it was opened.
    pub const SCAN: Self = Self {
        scans: true,
        ..Self::READ
    };
    /// For writing, from the start, without truncating. It creates a missing file.
    pub const WRITE: Self = Self {
        reads: false,
        writes: true,
        creates: true,
        ..Self::READ
    };
    /// `>`
    pub const TRUNCATE: Self = Self {
        truncates: true,
        ..Self::WRITE
    };
    /// `>>`
    pub const APPEND: Self = Self {
        appends: true,
        ..Self::WRITE
    };
    /// `<>`
    pub const READ_WRITE: Self = Self {
        reads: true,
        ..Self::WRITE
    };

    /// Fail if the file is missing.
    #[must_use]
    pub const fn existing(self) -> Self {
        Self {
            creates: false,
            ..self
        }
    }

    /// Create the file if it is missing.
    #[must_use]
    pub const fn creating(self) -> Self {
        Self {
            creates: true,
            ..self
        }
    }

    /// Allow reading too.
    #[must_use]
    pub const fn reading(self) -> Self {
        Self {
            reads: true,
            ..self
        }
    }

    /// Fail if the name exists, even as a symbolic link.
    #[must_use]
    pub const fn exclusive(self) -> Self {
        Self {
            creates: true,
            is_exclusive: true,
            ..self
        }
    }

    /// The permission bits of a new file, before the umask. The default is `0o666`.
    #[must_use]
    pub const fn mode(self, permissions: u32) -> Self {
        Self {
            permissions,
            ..self
        }
    }
}

impl Process {
    /// Opens a file. A directory can be opened for reading, and then fails to be read, as on Linux.
    pub fn open(&self, path: &[u8], mode: Open) -> Result<File> {
        // A scan opens a host file without looking it up first. If that fails, as for a symbolic
        // link, the usual way follows the link or finds the right error.
        if mode.scans
            && let Some(name) = self.host_name(path)?
            && self.is_never_masked(&name)
            && let Ok(file) = name.open_existing(mode, &self.kernel.vfs.host_handles)
            && file.metadata()?.links == 1
        {
            return Ok(file);
        }
        // Files that wait to be sent would otherwise pile up in memory.
        if mode.writes {
            self.catch_up_on_sending()?;
        }
        let follow = if mode.is_exclusive {
            Follow::Never
        } else {
            Follow::Always
        };
        let resolved = self.resolve(path, follow)?;
        self.open_resolved(&resolved, mode)
    }

    /// The whole content of a file.
    pub fn read_file(&self, path: &[u8]) -> Result<Buffer> {
        self.open(path, Open::READ)?.read_to_end()
    }

    /// Creates or overwrites a file.
    pub fn write_file(&self, path: &[u8], content: &[u8]) -> Result<()> {
        self.open(path, Open::TRUNCATE)?.write_all(content)?;
        self.send_closed_files()
    }

    pub(super) fn open_resolved(&self, resolved: &ResolvedPath, mode: Open) -> Result<File> {
        let mode = mode.mode(mode.permissions & !self.umask());
        let Some(node) = &resolved.node else {
            return self.open_missing(resolved, mode);
        };
        if mode.is_exclusive {
            return Err(Errno::Exists.into());
        }
        if node.kind() == Kind::Directory && mode.writes {
            return Err(Errno::IsDirectory.into());
        }
        match node {
            Node::Memory(ino, _) => self.open_inode(*ino, mode),
            Node::Provided(name, _) => self.open_provided(resolved, name, mode),
            Node::Host(name, metadata) => match metadata.kind {
                Kind::File => {
                    let open = || name.open_existing(mode, &self.kernel.vfs.host_handles);
                    if mode.writes {
                        self.check_change(resolved, Change::Modify)?;
                        return self.changing(name, FileChange::Modified, open);
                    }
                    match self.open_mask(name, metadata)? {
                        Some(mask) => Ok(mask),
                        None => open(),
                    }
                }
                Kind::Directory => Ok(File::new(OpenDirectory(metadata.clone()))),
                #[cfg(target_os = "linux")]
                Kind::Fifo => self.open_real_pipe(name, metadata, mode),
                // The host's devices could block beyond a cancellation.
                _ => Err(Errno::PermissionDenied.into()),
            },
            Node::Program if mode.writes => Err(Errno::PermissionDenied.into()),
            Node::Program => File::from_bytes(program_text(resolved.name())),
            Node::Proc(node) => self.open_in_proc(node, resolved, mode),
            // As on Linux, a file opened through `/dev/fd` gets its own position, and a pipe gets
            // a new end. Anything else is shared, as by `dup`.
            Node::Descriptor(file) => match (file.0.inode(), file.0.pipe()) {
                (Some(ino), _) => self.open_inode(ino, mode),
                (_, Some(pipe)) => Ok(pipe.reopen(mode.reads, mode.writes)),
                _ => Ok(file.clone()),
            },
        }
    }

    /// Creates the file, if `mode` allows that.
    fn open_missing(&self, resolved: &ResolvedPath, mode: Open) -> Result<File> {
        if !mode.creates {
            return Err(Errno::NotFound.into());
        }
        if resolved.has_trailing_slash {
            return Err(Errno::IsDirectory.into());
        }
        let vfs = &self.kernel.vfs;
        match &resolved.dir {
            Dir::Provided(dir) => self.open_provided(resolved, &dir.child(resolved.name())?, mode),
            Dir::Proc(_) => Err(Errno::NotFound.into()),
            Dir::Host(dir) => {
                self.check_change(resolved, Change::Put(Kind::File))?;
                let name = dir.name(resolved.name())?;
                // Exclusive, so that a secret that has just appeared is not taken for this file.
                let mode = if self.is_never_masked(&name) {
                    mode
                } else {
                    mode.exclusive()
                };
                let create = || name.open_new(mode, &vfs.host_handles);
                let file = self.changing(&name, FileChange::Created, create)?;
                self.note_own(&name, Kind::File);
                Ok(file)
            }
            Dir::Memory(dir) => {
                let body = Body::File(Default::default());
                let ino = self.create_inode(*dir, resolved.name(), body, mode.permissions)?;
                let file = MemoryFile::new(vfs.clone(), ino, mode)?;
                Ok(File::new(file))
            }
        }
    }

    fn open_inode(&self, ino: Ino, mode: Open) -> Result<File> {
        let vfs = &self.kernel.vfs;
        let tree = vfs.tree.borrow();
        let inode = tree.get(ino)?;
        let Open { reads, writes, .. } = mode;
        if reads {
            inode.require(Permission::Read)?;
        }
        if writes {
            inode.require(Permission::Write)?;
        }
        match inode.body {
            Body::Lazy(_) => {
                drop(tree);
                if mode.truncates {
                    vfs.tree
                        .borrow_mut()
                        .fill_if_lazy(ino, Default::default())?;
                }
                self.load_if_lazy(ino)?;
                self.open_inode(ino, mode)
            }
            Body::Device(device) => {
                let randomness = self.kernel.randomness.clone();
                Ok(File::new(OpenDevice {
                    device,
                    metadata: tree.metadata(ino)?,
                    reads,
                    writes,
                    randomness,
                }))
            }
            Body::Fifo => {
                // Opening waits for the other end, and other processes use the tree meanwhile.
                drop(tree);
                self.named_pipe(ino).open(reads, writes)
            }
            _ => {
                drop(tree);
                let file = MemoryFile::new(vfs.clone(), ino, mode)?;
                if mode.truncates {
                    file.set_len(0)?;
                }
                Ok(File::new(file))
            }
        }
    }

    fn named_pipe(&self, ino: Ino) -> Rc<Pipe> {
        let mut pipes = self.kernel.vfs.named_pipes.borrow_mut();
        pipes.retain(|_, pipe| pipe.strong_count() > 0);
        if let Some(pipe) = pipes.get(&ino).and_then(Weak::upgrade) {
            return pipe;
        }
        let pipe = Pipe::named();
        pipes.insert(ino, Rc::downgrade(&pipe));
        pipe
    }
}

/// What reading a built-in command gives: a script that runs it, so that a copy works too.
pub(super) fn program_text(name: &[u8]) -> Vec<u8> {
    [b"#!/bin/bash\nexec /usr/bin/", name, b" \"$@\"\n"].concat()
}

/// A mounted directory that was opened as a file. It holds no host descriptor, since it can only be
/// described.
pub(super) struct OpenDirectory(pub(super) Metadata);

impl Stream for OpenDirectory {
    fn metadata(&self) -> Result<Metadata> {
        Ok(self.0.clone())
    }

    fn read(&self, _buffer: &mut [u8], _options: &ReadOptions) -> Result<usize> {
        Err(Errno::IsDirectory.into())
    }

    fn seek(&self, _position: SeekFrom) -> Result<u64> {
        Ok(0)
    }
}
