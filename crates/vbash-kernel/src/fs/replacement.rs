//! Replacing a file all at once.

use super::Open;
use super::path::split_last;
use super::resolve::{Follow, ResolvedPath};
use crate::{File, Process, Result};

/// New content on its way to a path. Until [`commit`](Self::commit), the old file is untouched.
/// Dropping this removes the temporary file, even after a limit has stopped the process.
pub struct Replacement<'a> {
    process: &'a Process,
    target: Vec<u8>,
    temporary: ResolvedPath,
    file: File,
    is_committed: bool,
}

impl Process {
    /// Starts to replace `path`, which need not exist, keeping its permission bits. A symbolic link
    /// at `path` is replaced itself.
    pub fn replace(&self, path: &[u8]) -> Result<Replacement<'_>> {
        let target = self.resolve(path, Follow::Never)?;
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
        let file = self.open_resolved(&temporary, Open::READ_WRITE.exclusive().mode(first_mode))?;
        let replacement = Replacement {
            process: self,
            target: target.path,
            temporary,
            file,
            is_committed: false,
        };
        if let Ok(old) = old_file {
            self.chmod(replacement.path(), old.mode & 0o777)?;
        }
        Ok(replacement)
    }

    /// Starts to replace `path` through `path.lock`, which keeps other writers out. It fails if
    /// that file exists.
    pub fn replace_locked(&self, path: &[u8]) -> Result<Replacement<'_>> {
        let temporary = self.resolve(&[path, b".lock"].concat(), Follow::Never)?;
        let file = self.open_resolved(&temporary, Open::READ_WRITE.exclusive())?;
        Ok(Replacement {
            process: self,
            target: path.to_vec(),
            temporary,
            file,
            is_committed: false,
        })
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
        self.process.rename(self.path(), &self.target)?;
        self.is_committed = true;
        Ok(())
    }
}

impl Drop for Replacement<'_> {
    fn drop(&mut self) {
        if !self.is_committed {
            // There is nobody left to tell if this fails.
            self.process
                .remove_name(&self.temporary.dir, self.temporary.name())
                .ok();
        }
    }
}
