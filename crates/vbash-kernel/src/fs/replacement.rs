//! Replacing a file all at once.

use super::Open;
use super::resolve::{Follow, Place, split_last};
use crate::{File, Process, Result};

/// New content on its way to a path. Until [`commit`](Self::commit), the old file is untouched. Dropping this
/// removes the temporary file, even after a limit has stopped the process.
pub struct Replacement<'a> {
    process: &'a Process,
    target: Vec<u8>,
    temporary: Place,
    file: File,
    is_committed: bool,
}

impl Process {
    /// Starts to replace `path`, which need not exist, keeping its permission bits. A symbolic link at `path` is
    /// replaced itself.
    pub fn replace(&self, path: &[u8]) -> Result<Replacement<'_>> {
        let target = self.resolve(path, Follow::Never)?;
        let name = format!("/.vbash-{:016x}", self.random()?);
        let temporary = self.resolve_at_once(
            &[split_last(&target.path).0, name.as_bytes()].concat(),
            Follow::Never,
        )?;
        let old_mode = self
            .resolve_at_once(path, Follow::Always)
            .and_then(|old| self.describe(&old))
            .map(|old| old.mode);
        // It stays private until it has the old file's permissions.
        let file = self.open_place(
            &temporary,
            Open::READ_WRITE
                .exclusive()
                .mode(if old_mode.is_ok() { 0o600 } else { 0o666 }),
        )?;
        let replacement = Replacement {
            process: self,
            target: target.path,
            temporary,
            file,
            is_committed: false,
        };
        if let Ok(mode) = old_mode {
            self.chmod(replacement.path(), mode & 0o777)?;
        }
        Ok(replacement)
    }

    /// Starts to replace `path` through `path.lock`, which keeps other writers out. It fails if that file exists.
    pub fn replace_locked(&self, path: &[u8]) -> Result<Replacement<'_>> {
        let temporary = self.resolve(&[path, b".lock"].concat(), Follow::Never)?;
        let file = self.open_place(&temporary, Open::READ_WRITE.exclusive())?;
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
