//! Removing something from the state folder, unless it is in use.

use std::fs::{File, TryLockError};
use std::io::ErrorKind;
use std::path::{Path, PathBuf};

use sandbox_core::{Error, Result};
use sandbox_overlay::remove_folder;

/// Files and folders that nobody uses while this value lives.
pub(crate) struct Claim {
    paths: Vec<PathBuf>,
    locks: Vec<File>,
}

impl Claim {
    /// Fails if anyone has locked one of the `lock_files`.
    pub(crate) fn new(paths: Vec<PathBuf>, lock_files: &[PathBuf]) -> Result<Self> {
        let mut held = Vec::new();
        for lock in lock_files {
            let file = match File::open(lock) {
                Err(error) if error.kind() == ErrorKind::NotFound => continue,
                opened => opened.map_err(|error| failure(lock, error))?,
            };
            match file.try_lock() {
                Ok(()) => held.push(file),
                Err(TryLockError::WouldBlock) => {
                    return Err(Error::InvalidRequest("a command is running there".into()));
                }
                Err(TryLockError::Error(error)) => return Err(failure(lock, error)),
            }
        }
        Ok(Self { paths, locks: held })
    }

    pub(crate) fn remove(mut self) -> Result<()> {
        // Windows removes no file that is open.
        if cfg!(windows) {
            self.locks.clear();
        }
        for path in &self.paths {
            remove_folder(path).map_err(|error| failure(path, error))?;
        }
        Ok(())
    }
}

fn failure(path: &Path, error: std::io::Error) -> Error {
    Error::io(path.display().to_string(), error)
}
