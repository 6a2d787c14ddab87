//! Grants that the user has saved, for one project or for all.
//!
//! Each [`Scope`] has one file in the state folder, which every backend hides.

mod file;
mod grant;

use std::fmt;
use std::fs::File;
use std::path::{Path, PathBuf};

use sandbox_core::{Error, Result};
use sandbox_process::environment::MARKER;
use sandbox_process::{Context, seccomp};

pub use self::grant::{Grant, Kind};
use crate::{moves, state, upkeep};

/// The folder's name within the state folder.
const FOLDER: &str = "grants";

/// Whom a grant is saved for.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Scope {
    /// Every project, and commands outside any.
    Global,
    /// The project with this canonical root.
    Project(PathBuf),
}

impl Scope {
    /// Its grants, in the order in which they were saved.
    pub fn load(&self) -> Result<Vec<Grant>> {
        if let Self::Project(root) = self {
            moves::follow(root)?;
            // A new folder at the path of a deleted project is granted nothing by that.
            if upkeep::is_replaced(root)? {
                return Ok(Vec::new());
            }
        }
        file::read(&self.file()?)
    }

    /// Changes its grants in one step. Nothing is saved if `change` fails.
    pub fn update<T>(&self, change: impl FnOnce(&mut Vec<Grant>) -> Result<T>) -> Result<T> {
        require_outside()?;
        if let Self::Project(root) = self {
            upkeep::note(root, root)?;
        }
        let folder = state::create_folder(&state::state_folder(FOLDER)?)?;
        // The file itself is replaced, so a lock on it would not last.
        let lock = File::open(&folder).context(folder.display())?;
        lock.lock().context(folder.display())?;

        let before = self.load()?;
        let mut grants = before.clone();
        let outcome = change(&mut grants)?;
        if grants != before {
            file::write(&self.file()?, &grants)?;
        }
        Ok(outcome)
    }

    fn file(&self) -> Result<PathBuf> {
        match self {
            Self::Global => Ok(state::state_folder(FOLDER)?.join("global")),
            Self::Project(root) => state::state_path(FOLDER, root),
        }
    }
}

impl fmt::Display for Scope {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Global => f.write_str("all projects"),
            Self::Project(root) => write!(f, "the project {}", root.display()),
        }
    }
}

/// Gives the grants with the name `id` to a project that has moved. Its own paths move along.
pub(crate) fn move_to(id: &str, old_root: &Path, root: &Path) -> Result<()> {
    let old_file = state::state_folder(FOLDER)?.join(id);
    let mut grants = file::read(&old_file)?;
    if grants.is_empty() {
        return Ok(());
    }
    for grant in &mut grants {
        if let Grant::Read(path) | Grant::Write(path) = grant
            && let Ok(below) = path.strip_prefix(old_root)
        {
            *path = root.iter().chain(below).collect();
        }
    }
    file::write(&state::state_path(FOLDER, root)?, &grants)?;
    std::fs::remove_file(&old_file).context(old_file.display())
}

/// The paths that any project's saved grants make writable. A damaged file grants none.
pub(crate) fn writable_anywhere() -> Vec<PathBuf> {
    let folder = state::state_folder(FOLDER).ok();
    let files = folder.and_then(|folder| folder.read_dir().ok());
    let mut paths = Vec::new();
    for entry in files.into_iter().flatten().flatten() {
        for grant in file::read(&entry.path()).unwrap_or_default() {
            if let Grant::Write(path) = grant {
                paths.push(path);
            }
        }
    }
    paths
}

/// Refuses to go on within a sandbox, whose own home would take a grant that no run ever reads.
pub fn require_outside() -> Result<()> {
    let sign = if std::env::var_os(MARKER).is_some() {
        format!("{MARKER} is set")
    } else if seccomp::is_in_force() {
        "its filter on system calls is in force".into()
    } else {
        return Ok(());
    };
    Err(Error::InvalidRequest(format!(
        "saved grants are out of reach inside a sandbox ({sign}), so that no command can grant itself anything; run this in a terminal outside it"
    )))
}
