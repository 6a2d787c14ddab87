//! Where a project's lock, private home and trusted registries are kept.

use std::fs::{self, DirBuilder};
use std::io::Write;
use std::os::unix::fs::DirBuilderExt;
use std::path::{Path, PathBuf};

use sandbox_core::{Error, Result};
pub(crate) use sandbox_guard::home::state_key as key;
use sandbox_guard::paths::canonical;
use sandbox_process::{Context, home};

/// The folder `kind` within the state folder.
pub fn state_folder(kind: &str) -> Result<PathBuf> {
    let unknown = || Error::Unavailable {
        reason: "the home folder is unknown".into(),
        fix: "set HOME".into(),
    };
    Ok(home::state_folder().ok_or_else(unknown)?.join(kind))
}

/// The entry in [`state_folder`] for the canonical path `workspace`.
pub fn state_path(kind: &str, workspace: &Path) -> Result<PathBuf> {
    Ok(state_folder(kind)?.join(key(workspace)))
}

/// Creates `path` for its owner alone, and gives its canonical form.
pub fn create_folder(path: &Path) -> Result<PathBuf> {
    DirBuilder::new()
        .recursive(true)
        .mode(0o700)
        .create(path)
        .and_then(|()| canonical(path))
        .context(path.display())
}

/// Replaces the file at `path` in one step.
pub fn store(path: &Path, content: &[u8]) -> Result<()> {
    let mut file = tempfile::NamedTempFile::new_in(create_folder(path.parent().unwrap_or(path))?)
        .context(path.display())?;
    file.write_all(content).context(path.display())?;
    file.persist(path).map(drop).context(path.display())
}

/// Nothing, if there is no such file.
pub fn load(path: &Path) -> Result<Option<Vec<u8>>> {
    match fs::read(path) {
        Err(error) if error.kind() == std::io::ErrorKind::NotFound => Ok(None),
        outcome => outcome.map(Some).context(path.display()),
    }
}
