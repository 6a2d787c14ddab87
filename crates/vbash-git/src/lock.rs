//! git's lock files: a writer creates `FILE.lock`, fills it, and renames it over `FILE`.

use vbash_kernel::Replacement;

use crate::prelude::*;

/// Dropping it removes the lock file and leaves the old content, even after a limit has stopped the command.
pub struct Lock<'a>(Replacement<'a>);

impl<'a> Lock<'a> {
    pub fn take(process: &'a Process, path: &[u8]) -> Result<Self> {
        let lock = process.replace_locked(path);
        lock.map(Self).map_err(|error| cannot_lock(path, error))
    }

    pub fn commit(self, content: &[u8]) -> Result<()> {
        self.0.file().write_all(content)?;
        self.0.commit()
    }
}

pub fn cannot_lock(path: &[u8], error: Error) -> Error {
    let attempt = format!("Unable to create '{}.lock'", path.as_bstr());
    if error != Error::Os(Errno::Exists) {
        return error.context(attempt);
    }
    fatal!(
        "{attempt}: {error}.\n\nAnother git process seems to be running in this repository.\n\
         If none is, remove the file to continue."
    )
}
