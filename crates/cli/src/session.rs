//! `--session DIR`: what lasts from call to call.
//!
//! The folder holds `session` (the format's version, and the lock), `BACKEND.state` for each backend that has run,
//! and `changes/` for overlays.

use std::io::{ErrorKind, Read, Write};
use std::path::{Path, PathBuf};

use cap_std::fs::{Dir, OpenOptions};
use sandbox_core::{Error, Result};

use crate::values::Backend;

const MARKER: &str = "session";
const VERSION: &str = "sandbox session 1";

/// An open session. Another call on the same folder waits until this is dropped.
pub struct Session {
    path: PathBuf,
    /// A command may be able to write here, so no link is followed out of it.
    dir: Dir,
    _lock: std::fs::File,
}

impl Session {
    /// Opens the session at `path`, and starts one if the folder is missing or has none.
    pub fn open(path: &Path) -> Result<Self> {
        let mut builder = std::fs::DirBuilder::new();
        #[cfg(unix)]
        std::os::unix::fs::DirBuilderExt::mode(&mut builder, 0o700);
        builder
            .recursive(true)
            .create(path)
            .map_err(|error| failure(path, error))?;
        Self::lock(path, true)
    }

    /// Opens a session that an earlier call made.
    pub fn open_existing(path: &Path) -> Result<Self> {
        if !path.join(MARKER).exists() {
            return Err(Error::InvalidState(format!(
                "{} is not a session folder",
                path.display()
            )));
        }
        Self::lock(path, false)
    }

    fn lock(path: &Path, create: bool) -> Result<Self> {
        let open = || {
            let dir = Dir::open_ambient_dir(path, cap_std::ambient_authority())?;
            let mut marker = dir
                .open_with(
                    MARKER,
                    OpenOptions::new().read(true).write(true).create(create),
                )?
                .into_std();
            marker.lock()?;
            let mut version = String::new();
            if (&marker).take(100).read_to_string(&mut version)? == 0 {
                version = VERSION.into();
                writeln!(marker, "{VERSION}")?;
            }
            Ok((
                Self {
                    path: path.canonicalize()?,
                    dir,
                    _lock: marker,
                },
                version,
            ))
        };
        match open().map_err(|error| failure(path, error))? {
            (session, version) if version.trim_end() == VERSION => Ok(session),
            (_, version) => Err(Error::InvalidState(format!(
                "session {}: its format is {:?}, and this release reads {VERSION:?}",
                path.display(),
                version.trim_end()
            ))),
        }
    }

    /// Where overlays keep their changes.
    pub fn changes_dir(&self) -> PathBuf {
        self.path.join("changes")
    }

    /// What the last call on `backend` left.
    pub fn load(&self, backend: Backend) -> Result<Option<Vec<u8>>> {
        match self.dir.read(state_file(backend)) {
            Err(error) if error.kind() == ErrorKind::NotFound => Ok(None),
            state => state.map(Some).map_err(|error| failure(&self.path, error)),
        }
    }

    /// Replaces the state all at once, so that a killed call leaves the old one.
    pub fn save(&self, backend: Backend, state: &[u8]) -> Result<()> {
        let replace = || {
            let mut file = cap_tempfile::TempFile::new(&self.dir)?;
            // Variables may hold secrets.
            #[cfg(unix)]
            file.as_file()
                .set_permissions(cap_std::fs::PermissionsExt::from_mode(0o600))?;
            file.write_all(state)?;
            file.as_file().sync_data()?;
            file.replace(state_file(backend))
        };
        replace().map_err(|error| failure(&self.path, error))
    }

    /// Adds the file's name, and the way out, to a complaint about its content.
    pub fn blame(&self, backend: Backend, error: Error) -> Error {
        let Error::InvalidState(cause) = error else {
            return error;
        };
        let file = self.path.join(state_file(backend));
        Error::InvalidState(format!(
            "{}: {cause}. To start afresh, remove that file",
            file.display()
        ))
    }
}

fn state_file(backend: Backend) -> &'static str {
    match backend {
        Backend::Virtual => "virtual.state",
        Backend::Bwrap => "bwrap.state",
        Backend::Landlock => "landlock.state",
    }
}

fn failure(path: &Path, error: std::io::Error) -> Error {
    Error::io(format!("session {}", path.display()), error)
}
