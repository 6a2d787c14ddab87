//! Replacing a file all at once.

use super::guard::Change;
use super::host::HostName;
use super::path::split_last;
use super::resolve::{Follow, ResolvedPath};
use super::{Kind, Open};
use crate::{File, Process, Result};

/// New content on its way to a path. Until [`commit`](Self::commit), the old file is untouched.
/// Dropping this removes the temporary file, even after a limit has stopped the process.
pub struct Replacement<'a> {
    process: &'a Process,
    target: Vec<u8>,
    temporary: ResolvedPath,
    file: File,
    is_committed: bool,
    /// Whether the guards judge its content, and not its path.
    is_unguarded: bool,
}

impl Process {
    /// Starts to replace `path`, which need not exist, keeping its permission bits. A symbolic link
    /// at `path` is replaced itself.
    pub fn replace(&self, path: &[u8]) -> Result<Replacement<'_>> {
        let target = self.resolve(path, Follow::Never)?;
        self.check_change(&target, Change::Put(Kind::File))?;
        // The temporary file goes beside the target, because a rename cannot leave its filesystem.
        let (dir, _) = split_last(&target.path);
        let name = format!("/.vbash-{:016x}", self.random()?);
        let temporary_path = [dir, name.as_bytes()].concat();
        let temporary = self.resolve_without_tick(&temporary_path, Follow::Never)?;

        let old_file = self
            .resolve_without_tick(path, Follow::Always)
            .and_then(|old| self.describe(&old));
        // It stays private until it has the old file's permissions.
        let first_mode = if old_file.is_ok() { 0o600 } else { 0o666 };
        self.set_stand_in(&temporary, true);
        let file = self.open_resolved(&temporary, Open::READ_WRITE.exclusive().mode(first_mode))?;
        let replacement = Replacement {
            process: self,
            target: target.path,
            temporary,
            file,
            is_committed: false,
            is_unguarded: false,
        };
        if let Ok(old) = old_file {
            self.chmod(replacement.path(), old.mode & 0o777)?;
        }
        Ok(replacement)
    }

    /// Starts to replace `path` through `path.lock`, which keeps other writers out. It fails if
    /// that file exists.
    pub fn replace_locked(&self, path: &[u8]) -> Result<Replacement<'_>> {
        self.check_change(&self.resolve(path, Follow::Never)?, Change::Put(Kind::File))?;
        let temporary = self.resolve(&[path, b".lock"].concat(), Follow::Never)?;
        // Its name can be guessed, so it gets no more leave than its own path has.
        let file = self.open_resolved(&temporary, Open::READ_WRITE.exclusive())?;
        Ok(Replacement {
            process: self,
            target: path.to_vec(),
            temporary,
            file,
            is_committed: false,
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
        let file = lock.open_new(open, &self.kernel.vfs.host_handles)?;
        let replacement = Replacement {
            process: self,
            target: path.to_vec(),
            temporary,
            file,
            is_committed: false,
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

    /// Puts the new content in place.
    pub fn commit(mut self) -> Result<()> {
        if self.is_unguarded {
            let target = self.process.resolve(&self.target, Follow::Never)?;
            self.process.move_name(&self.temporary, &target)?;
        } else {
            self.process.rename(self.path(), &self.target)?;
        }
        self.is_committed = true;
        Ok(())
    }
}

impl Drop for Replacement<'_> {
    fn drop(&mut self) {
        self.process.set_stand_in(&self.temporary, false);
        if !self.is_committed {
            // There is nobody left to tell if this fails.
            self.process
                .remove_name(&self.temporary.dir, self.temporary.name())
                .ok();
        }
    }
}
