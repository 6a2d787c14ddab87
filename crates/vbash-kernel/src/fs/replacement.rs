//! Replacing a file all at once.

use bstr::ByteSlice;
use sandbox_core::FileChange;

use super::guard::Change;
use super::host::{HostDir, HostName};
use super::path::split_last;
use super::resolve::{Follow, ResolvedPath};
use super::{Kind, Open};
use crate::{File, Process, Result, ResultExt, without_stopping};

/// How the name of a temporary file starts.
pub(super) const DRAFT_PREFIX: &str = ".vbash-";

/// New content on its way to a path. Until [`commit`](Self::commit), the old file is untouched.
/// Dropping this removes the temporary file, even after a limit has stopped the process.
pub struct Replacement<'a> {
    pub(super) process: &'a Process,
    target: Vec<u8>,
    temporary: ResolvedPath,
    file: File,
    /// Whether the temporary file is gone, or is to stay.
    is_settled: bool,
    /// Whether the guards judge its content, and not its path.
    is_unguarded: bool,
}

impl Process {
    /// Starts to replace `path`, which need not exist, keeping its permission bits. A symbolic link
    /// at `path` is replaced itself.
    pub fn replace(&self, path: &[u8]) -> Result<Replacement<'_>> {
        let old_file = self.stat_without_size(path, true).optional()?;
        // It stays private until it has the old file's permissions.
        let first_mode = if old_file.is_some() { 0o600 } else { 0o666 };
        let replacement = self.replace_anew(path, first_mode)?;
        if let Some(old) = old_file {
            self.chmod(replacement.path(), old.mode & 0o777)?;
        }
        Ok(replacement)
    }

    /// Starts to replace `path`, which need not exist, by a file with `mode`, less the umask.
    pub fn replace_anew(&self, path: &[u8], mode: u32) -> Result<Replacement<'_>> {
        let target = self.resolve(path, Follow::Never)?;
        self.check_change(&target, Change::Put(Kind::File))?;
        let temporary = self.resolve_without_tick(&self.name_beside(&target)?, Follow::Never)?;
        self.set_stand_in(&temporary, true);
        let file = self
            .create_temporary(&temporary, mode)
            .inspect_err(|_| self.set_stand_in(&temporary, false))?;
        Ok(Replacement {
            process: self,
            target: target.path,
            temporary,
            file,
            is_settled: false,
            is_unguarded: false,
        })
    }

    /// Replaces `path` by the link or the pipe that `create` makes at the path that it is given.
    /// A failure loses nothing, and `path` is never missing.
    pub fn replace_with(
        &self,
        path: &[u8],
        create: impl FnOnce(&[u8]) -> Result<()>,
    ) -> Result<()> {
        let temporary = self.name_beside(&self.resolve(path, Follow::Never)?)?;
        self.with_stand_in(&temporary, path, || {
            let replaced = create(&temporary).and_then(|()| self.rename(&temporary, path));
            // Even a rename that succeeds leaves both names, if they are links to one file.
            without_stopping(|| self.remove_file(&temporary)).optional()?;
            replaced
        })
    }

    /// A path for a temporary file. It is beside `target`, because a rename cannot leave its
    /// filesystem.
    fn name_beside(&self, target: &ResolvedPath) -> Result<Vec<u8>> {
        let (dir, _) = split_last(&target.path);
        let name = format!("/{DRAFT_PREFIX}{:016x}", self.random()?);
        Ok([dir, name.as_bytes()].concat())
    }

    /// Whether `name` is a temporary file that a running command is writing. No listing shows it.
    pub(super) fn is_draft(&self, dir: &HostDir, name: &[u8]) -> bool {
        name.starts_with(DRAFT_PREFIX.as_bytes())
            && self.is_stand_in(&dir.path().join(&*name.to_str_lossy()))
    }

    /// A limit that struck once the name exists would leave it there, with nobody to remove it.
    fn create_temporary(&self, temporary: &ResolvedPath, mode: u32) -> Result<File> {
        let open = Open::READ_WRITE.exclusive().mode(mode);
        let file = without_stopping(|| self.open_resolved(temporary, open))?;
        if let Some(name) = temporary.provided()? {
            self.mark_as_draft(&name);
        }
        Ok(file)
    }

    /// Starts to replace `path` through `path.lock`, which keeps other writers out. It fails if
    /// that file exists.
    pub fn replace_locked(&self, path: &[u8]) -> Result<Replacement<'_>> {
        self.check_change(&self.resolve(path, Follow::Never)?, Change::Put(Kind::File))?;
        let temporary = self.resolve(&[path, b".lock"].concat(), Follow::Never)?;
        // Its name can be guessed, so it gets no more leave than its own path has.
        let file = self.create_temporary(&temporary, 0o666)?;
        Ok(Replacement {
            process: self,
            target: path.to_vec(),
            temporary,
            file,
            is_settled: false,
            is_unguarded: false,
        })
    }

    /// The same for the host's `name`, without asking the guards. No other process can write the
    /// lock, since they do ask. `mode` is the old file's.
    pub(super) fn replace_unguarded(
        &self,
        name: &HostName,
        path: &[u8],
        mode: Option<u32>,
    ) -> Result<Replacement<'_>> {
        let temporary = self.resolve_without_tick(&[path, b".lock"].concat(), Follow::Never)?;
        let lock = name.dir.name(temporary.name())?;
        let first_mode = mode.unwrap_or(0o666) & !self.umask();
        let open = Open::READ_WRITE.exclusive().mode(first_mode);
        let file = without_stopping(|| lock.open_new(open, &self.kernel.vfs.host_handles))?;
        self.tell_change(&lock, FileChange::Created);
        let replacement = Replacement {
            process: self,
            target: path.to_vec(),
            temporary,
            file,
            is_settled: false,
            is_unguarded: true,
        };
        if let Some(mode) = mode {
            lock.set_mode(mode)?;
        }
        Ok(replacement)
    }
}

impl Replacement<'_> {
    /// Where the new content goes.
    pub fn file(&self) -> &File {
        &self.file
    }

    /// The temporary file's path, for setting its mode or times.
    pub fn path(&self) -> &[u8] {
        &self.temporary.path
    }

    /// Leaves the temporary file where it is, and gives its path.
    pub(super) fn keep(mut self) -> String {
        self.is_settled = true;
        self.path().to_str_lossy().into()
    }

    /// Puts the new content in place.
    pub fn commit(mut self) -> Result<()> {
        if self.is_unguarded {
            let target = self.process.resolve(&self.target, Follow::Never)?;
            self.process.move_name(&self.temporary, &target)?;
        } else {
            self.process.rename(self.path(), &self.target)?;
        }
        self.is_settled = true;
        Ok(())
    }
}

impl Drop for Replacement<'_> {
    fn drop(&mut self) {
        if !self.is_settled {
            // There is nobody left to tell if this fails.
            self.process
                .remove_name(&self.temporary.dir, self.temporary.name())
                .ok();
        }
        self.process.set_stand_in(&self.temporary, false);
    }
}
