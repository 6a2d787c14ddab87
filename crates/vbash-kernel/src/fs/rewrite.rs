//! Giving a file new content all at once, while it stays the same file.
//!
//! This stands in for opening with truncation, so the file keeps its links, owner and mode, and its
//! folder need not be writable. The new content is first written to a draft. The draft of a host
//! file lies beside it, or in memory if nothing can be created there.

use std::mem;

use super::copy_back::{CopyBack, STEP};
use super::guard::Change;
use super::inode::{Body, Ino, Inode};
use super::memory_file::MemoryFile;
use super::resolve::{Follow, Node, ResolvedPath};
use super::{Kind, Metadata, Open, Permission, Replacement};
use crate::budget::{self, ChargeKind};
use crate::{File, Process, Result, ResultExt, without_stopping};

/// New content on its way into a file. Until [`commit`](Self::commit), the old content is
/// untouched. Dropping this leaves no draft behind.
pub struct Rewrite<'a> {
    process: &'a Process,
    file: File,
    route: Route<'a>,
}

/// How the content gets to its place. Each `target` is canonical.
enum Route<'a> {
    /// There is no old content to lose, so the file itself is written.
    Direct,
    Renamed(Replacement<'a>),
    FromMemory {
        target: Vec<u8>,
    },
    FromBeside {
        target: Vec<u8>,
        draft: Replacement<'a>,
    },
}

impl Process {
    /// Starts to write the file that `path` leads to anew. It fails where opening with
    /// [`Open::TRUNCATE`] would. A new file, an empty one, a device and a pipe are written directly.
    pub fn rewrite(&self, path: &[u8]) -> Result<Rewrite<'_>> {
        let resolved = self.resolve(path, Follow::Always)?;
        // A provider must not be sent what a command has given up halfway.
        if matches!(&resolved.node, Some(Node::Provided(_, found)) if !found.is_folder) {
            return Ok(self.replace(&resolved.path)?.into());
        }
        let has_content = match &resolved.node {
            Some(Node::Memory(_, Kind::File)) => self.describe(&resolved)?.size > 0,
            Some(Node::Host(_, metadata)) => metadata.is_file() && metadata.size > 0,
            _ => false,
        };
        if !has_content {
            let file = self.open_resolved(&resolved, Open::TRUNCATE)?;
            return Ok(Rewrite::of_new_file(self, file));
        }

        self.require_rewritable(&resolved)?;
        let is_in_host_dir =
            matches!(resolved.node, Some(Node::Host(..))) && !resolved.is_mount_point;
        let target = resolved.path;
        if is_in_host_dir && let Some(draft) = self.replace_anew(&target, 0o600).optional()? {
            return Ok(Rewrite {
                process: self,
                file: draft.file().clone(),
                route: Route::FromBeside { target, draft },
            });
        }
        Ok(Rewrite {
            process: self,
            file: self.nameless_file()?,
            route: Route::FromMemory { target },
        })
    }

    fn require_rewritable(&self, resolved: &ResolvedPath) -> Result<()> {
        // Opening would make an overlay copy the old content for nothing.
        if let Some(Node::Host(name, metadata)) = &resolved.node
            && !name.dir.is_real()
            && is_writable(metadata)
        {
            return self.check_change(resolved, Change::Modify);
        }
        self.open_resolved(resolved, Open::WRITE.existing())?;
        Ok(())
    }

    /// An in-memory file that goes when it is closed.
    fn nameless_file(&self) -> Result<File> {
        let vfs = &self.kernel.vfs;
        let inode = Inode::new(Body::File(Default::default()), 0o600, self.now());
        budget::charge_for(inode.charged_bytes(), ChargeKind::File)?;
        let ino = vfs.tree.borrow_mut().allocate(inode);
        // Only an open file frees the inode, so opening must not fail.
        without_stopping(|| MemoryFile::new(vfs.clone(), ino, Open::READ_WRITE)).map(File::new)
    }

    /// Whether renaming the draft onto `target` loses nothing that the old file has.
    fn prepare_rename(&self, draft: &Replacement, target: &[u8]) -> Result<bool> {
        let Some(Node::Host(name, old)) = self.resolve(target, Follow::Never)?.node else {
            return Ok(false);
        };
        if !old.is_file() || old.links > 1 || self.kernel.vfs.host_handles.is_open(&old) {
            return Ok(false);
        }
        // An overlay gives a changed file a new inode anyway.
        let is_overlay = !name.dir.is_real();
        // One write is as good as a rename, and the host's programs keep seeing the same inode.
        if !is_overlay && draft.file().metadata()?.size <= STEP {
            return Ok(false);
        }
        if self
            .chmod(draft.path(), old.mode & 0o777)
            .optional()?
            .is_none()
        {
            return Ok(false);
        }
        Ok(match self.resolve(draft.path(), Follow::Never)?.node {
            Some(Node::Host(new, _)) => is_overlay || new.has_attributes_of(&name),
            _ => false,
        })
    }

    /// Moves an in-memory file's content to another, which takes no time and no memory.
    fn move_content(&self, from: Ino, to: Ino) -> Result<()> {
        let mut tree = self.kernel.vfs.tree.borrow_mut();
        let new = tree.edit(from, self.now(), |content| Ok(mem::take(content)))?;
        tree.edit(to, self.now(), |content| {
            content.set_len(0)?;
            *content = new;
            Ok(())
        })
    }
}

fn is_writable(metadata: &Metadata) -> bool {
    Permission::Write.is_granted(metadata.mode, metadata.uid)
}

impl<'a> From<Replacement<'a>> for Rewrite<'a> {
    fn from(replacement: Replacement<'a>) -> Self {
        Self {
            process: replacement.process,
            file: replacement.file().clone(),
            route: Route::Renamed(replacement),
        }
    }
}

impl<'a> Rewrite<'a> {
    /// Writes `file` directly, since it has nothing to lose.
    pub fn of_new_file(process: &'a Process, file: File) -> Self {
        Self {
            process,
            file,
            route: Route::Direct,
        }
    }

    /// Where the new content goes.
    pub fn file(&self) -> &File {
        &self.file
    }

    /// Puts the new content in place.
    pub fn commit(self) -> Result<()> {
        let Self {
            process,
            file,
            route,
        } = self;
        match route {
            Route::Direct if file.0.is_sent_on_close() => file.synchronize(),
            Route::Direct => Ok(()),
            Route::Renamed(replacement) => replacement.commit(),
            Route::FromMemory { target } => {
                let old = open_old(process, &target)?;
                match file.0.inode().zip(old.0.inode()) {
                    Some((from, to)) => process.move_content(from, to),
                    None => CopyBack::prepare(&file, &old)?.finish(),
                }
            }
            Route::FromBeside { target, draft } => {
                if process.prepare_rename(&draft, &target)? {
                    return draft.commit();
                }
                let old = open_old(process, &target)?;
                let copied = CopyBack::prepare(&file, &old)?.finish();
                // A disk that never writes in place can still fill up. The draft is then all there is.
                copied.context(|| format!("the new content is kept in {}", draft.keep()))
            }
        }
    }
}

/// Only a file with holes has to be read.
fn open_old(process: &Process, path: &[u8]) -> Result<File> {
    match process.open(path, Open::READ_WRITE).optional()? {
        Some(file) => Ok(file),
        None => process.open(path, Open::WRITE),
    }
}
