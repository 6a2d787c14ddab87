//! What a reinstall has moved, written down first so that it comes back even if this process is killed.

use std::fs::{self, File};
use std::path::{Path, PathBuf};

use sandbox_core::{Error, Result};
use sandbox_process::Context;

use super::aside::Aside;
use super::home::Home;
use crate::state;

const JOURNAL: &str = "journal";

/// The id of the process, and what it moves.
type Entry = (u32, Aside, Home);

pub(super) struct Journal {
    pub(super) aside: Aside,
    pub(super) home: Home,
    path: PathBuf,
    _claim: File,
}

/// Holds the project's journal, and its private home during a reinstall.
pub(super) fn folder(project: &Path) -> Result<PathBuf> {
    state::state_path("reinstalls", project)
}

impl Journal {
    pub(super) fn open(aside: Aside, home: Home) -> Result<Self> {
        let folder = state::create_folder(&folder(aside.project())?)?;
        let Some(claim) = claim(&folder)? else {
            aside.remove_place_if_empty();
            return Err(busy());
        };
        let path = folder.join(JOURNAL);
        let entry: Entry = (std::process::id(), aside.clone(), home.clone());
        let encoded =
            postcard::to_stdvec(&entry).map_err(|error| Error::Internal(error.to_string()))?;
        state::store(&path, &encoded)?;
        Ok(Self {
            aside,
            home,
            path,
            _claim: claim,
        })
    }

    pub(super) fn close(&self) -> Result<()> {
        fs::remove_file(&self.path).context(self.path.display())
    }
}

pub(in crate::lock) fn is_in_this_process(project: &Path) -> Result<bool> {
    let folder = folder(project)?;
    let is_ours = read(&folder)?.is_some_and(|(process, ..)| process == std::process::id());
    // In containers, a process that was killed may have had the same id.
    Ok(is_ours && claim(&folder)?.is_none())
}

/// Undoes a reinstall that was killed. A folder that has been made anew stays, since that may be the user's doing.
pub(in crate::lock) fn recover(project: &Path) -> Result<()> {
    let folder = folder(project)?;
    let path = folder.join(JOURNAL);
    if !path.exists() {
        return Ok(());
    }
    let _claim = claim(&folder)?.ok_or_else(busy)?;
    let Some((_, aside, home)) = read(&folder)? else {
        return Ok(());
    };
    if aside.place().exists() {
        aside.return_missing(&[])?;
        aside.remove_place_if_empty();
    }
    home.return_as_it_was()?;
    fs::remove_file(&path).context(path.display())
}

fn read(folder: &Path) -> Result<Option<Entry>> {
    let path = folder.join(JOURNAL);
    let Some(stored) = state::load(&path)? else {
        return Ok(None);
    };
    let damaged = |_| Error::InvalidState(format!("{} is damaged; delete it", path.display()));
    postcard::from_bytes(&stored).map(Some).map_err(damaged)
}

/// Nothing, if a reinstall is running.
fn claim(folder: &Path) -> Result<Option<File>> {
    let path = folder.join("claim");
    let file = File::create(&path).context(path.display())?;
    match file.try_lock() {
        Ok(()) => Ok(Some(file)),
        Err(fs::TryLockError::WouldBlock) => Ok(None),
        Err(fs::TryLockError::Error(error)) => Err(error).context(path.display()),
    }
}

fn busy() -> Error {
    Error::Setup("this project's dependencies are being reinstalled; wait for that to end".into())
}
