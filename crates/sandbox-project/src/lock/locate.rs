//! Finds the stored locks that bear on a workspace.
//!
//! A new lock is stored for the project's root. But the first release stored one for whichever folder it ran in,
//! and a project can grow around a folder that has one. Those hold too, until a new lock replaces them.

use std::cmp::Reverse;
use std::collections::BTreeSet;
use std::ffi::OsString;
use std::fs;
use std::io::ErrorKind;
use std::path::{Path, PathBuf};

use sandbox_core::{Error, Result};
use sandbox_process::Context;
use serde::{Deserialize, Serialize};

use super::format::Lock;
use super::roots::is_dependency_name;
use crate::stored::LOCKS;
use crate::{root, state};

const SEARCHES: &str = "lock-searches";
/// A search of more folders than this is remembered, so that a run's start does not grow with the project.
const SEARCHED_ALWAYS: usize = 50;

pub(super) struct LockFiles {
    workspace: PathBuf,
    /// Known if the user has any lock at all.
    project: Option<PathBuf>,
    /// The newest first.
    files: Vec<LockFile>,
}

struct LockFile {
    path: PathBuf,
    /// What it was made for, relative to the project.
    subfolder: PathBuf,
    content: Vec<u8>,
}

/// The project's root, or the folder itself outside any project.
pub(super) fn project_of(folder: &Path) -> Result<PathBuf> {
    Ok(root::find(folder)?.unwrap_or_else(|| folder.to_owned()))
}

impl LockFiles {
    /// `workspace` is canonical.
    pub(super) fn find(workspace: &Path) -> Result<Self> {
        let mut found = Self {
            workspace: workspace.to_owned(),
            project: None,
            files: Vec::new(),
        };
        let mut stored = stored_names()?;
        if stored.is_empty() {
            return Ok(found);
        }

        let root = root::find(workspace)?;
        let project = root.as_deref().unwrap_or(workspace);
        if crate::moves::follow(project)? {
            stored = stored_names()?;
        }
        let mut folders: BTreeSet<PathBuf> = workspace
            .ancestors()
            .filter(|folder| folder.starts_with(project) && has_lock(&stored, folder))
            .map(Path::to_owned)
            .collect();
        if root.is_some() && stored.len() > folders.len() {
            folders.extend(locked_subfolders(project, stored)?);
        }
        for folder in folders {
            let path = state::state_path(LOCKS, &folder)?;
            if let (Some(content), Ok(subfolder)) =
                (state::load(&path)?, folder.strip_prefix(project))
            {
                found.files.push(LockFile {
                    path,
                    subfolder: subfolder.to_owned(),
                    content,
                });
            }
        }
        let modified = |file: &LockFile| file.path.metadata().and_then(|found| found.modified());
        found
            .files
            .sort_by_cached_key(|file| Reverse(modified(file).ok()));
        found.project = Some(project.to_owned());
        Ok(found)
    }

    pub(super) fn is_empty(&self) -> bool {
        self.files.is_empty()
    }

    pub(super) fn project(&self) -> Result<PathBuf> {
        match &self.project {
            Some(project) => Ok(project.clone()),
            None => project_of(&self.workspace),
        }
    }

    /// All of them as one lock on the project, if there are any.
    pub(super) fn decode(&self) -> Result<Option<Lock<'_>>> {
        let mut whole = Lock::default();
        for file in &self.files {
            whole.include(&file.subfolder, Lock::decode(&file.content)?);
        }
        Ok((!self.is_empty()).then_some(whole))
    }

    pub(super) fn replace_with(&self, lock: &Lock<'_>) -> Result<()> {
        let path = state::state_path(LOCKS, &self.project()?)?;
        state::store(&path, &lock.encode()?)?;
        for file in self.files.iter().filter(|file| file.path != path) {
            fs::remove_file(&file.path).context(file.path.display())?;
        }
        Ok(())
    }

    pub(super) fn remove(&self) -> Result<()> {
        for file in &self.files {
            fs::remove_file(&file.path).context(file.path.display())?;
        }
        Ok(())
    }
}

/// The names of all the user's locks.
fn stored_names() -> Result<BTreeSet<OsString>> {
    // Without a home there is nowhere to have stored one.
    let Ok(folder) = state::state_folder(LOCKS) else {
        return Ok(BTreeSet::new());
    };
    match fs::read_dir(&folder) {
        Ok(entries) => Ok(entries.flatten().map(|entry| entry.file_name()).collect()),
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(BTreeSet::new()),
        Err(error) => Err(Error::io(folder.display().to_string(), error)),
    }
}

fn has_lock(stored: &BTreeSet<OsString>, folder: &Path) -> bool {
    let path = state::state_path(LOCKS, folder).unwrap_or_default();
    path.file_name().is_some_and(|name| stored.contains(name))
}

/// Which of a project's folders these locks were made for.
#[derive(Serialize, Deserialize)]
struct Search {
    stored: BTreeSet<OsString>,
    found: Vec<OsString>,
}

/// A lock's name is a hash of its folder's path, so only trying each folder tells.
fn locked_subfolders(project: &Path, stored: BTreeSet<OsString>) -> Result<Vec<PathBuf>> {
    let memo = state::state_path(SEARCHES, project)?;
    let remembered = fs::read(&memo).unwrap_or_default();
    let search = match postcard::from_bytes::<Search>(&remembered) {
        Ok(search) if stored.is_subset(&search.stored) => search,
        _ => Search::run(project, stored, &memo),
    };
    let mut folders: Vec<PathBuf> = search.found.into_iter().map(PathBuf::from).collect();
    // A project within this one keeps its own lock.
    folders.retain(|folder| project_of(folder).is_ok_and(|root| root == project));
    Ok(folders)
}

impl Search {
    fn run(project: &Path, stored: BTreeSet<OsString>, memo: &Path) -> Self {
        let mut found = Vec::new();
        let mut pending = vec![project.to_owned()];
        let mut searched = 0;
        while let Some(folder) = pending.pop() {
            searched += 1;
            for entry in fs::read_dir(&folder).into_iter().flatten().flatten() {
                let name = entry.file_name();
                let is_folder = entry.file_type().is_ok_and(|kind| kind.is_dir());
                if is_folder && name != ".git" && !is_dependency_name(&name) {
                    pending.push(entry.path());
                }
            }
            if has_lock(&stored, &folder) {
                found.push(folder.into_os_string());
            }
        }
        let search = Self { stored, found };
        if searched > SEARCHED_ALWAYS
            && let Ok(encoded) = postcard::to_stdvec(&search)
        {
            // Without it, the next run only has to search again.
            let _ = state::store(memo, &encoded);
        }
        search
    }
}
