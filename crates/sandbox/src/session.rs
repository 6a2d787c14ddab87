//! What lasts from one opening of a sandbox to the next.
//!
//! The folder holds `session` (the format's version, and the lock),
//! `BACKEND.state` for each backend that has run, and `changes/` for overlays.

use std::fs::{DirBuilder, File};
use std::io::{self, ErrorKind, Read, Write};
use std::path::{Path, PathBuf};

use cap_std::fs::{Dir, OpenOptions};
use sandbox_core::{Error, Result, Sandbox, expand_home};
use sandbox_overlay::Changes;

const MARKER: &str = "session";
const STATE_SUFFIX: &str = ".state";
const VERSION: &str = "sandbox session 1";
/// A command may have made the marker huge.
const LONGEST_VERSION: u64 = 100;

/// A session folder, locked. Whoever else opens it waits until this is dropped.
///
/// A [`Handle`](crate::Handle) holds the one that its `Config` names. Open one
/// yourself to review its changes without a sandbox.
#[derive(Debug)]
pub struct Session {
    path: PathBuf,
    /// A command may be able to write here, so no link is followed out of it.
    dir: Dir,
    /// It holds the lock.
    marker: File,
}

impl Session {
    /// Opens a session that a sandbox made earlier.
    pub fn open_existing(path: impl AsRef<Path>) -> Result<Self> {
        let path = &expand_home(path.as_ref());
        if !path.join(MARKER).exists() {
            let message = format!("{} is not a session folder", path.display());
            return Err(Error::InvalidState(message));
        }
        Self::open(path)
    }

    /// What commands changed in its overlays. Use it while the session is open.
    pub fn changes(&self) -> Result<Changes> {
        Changes::open(self.changes_dir())
    }

    /// Opens the session at `path`, and starts one if there is none.
    pub(crate) fn open(path: &Path) -> Result<Self> {
        let session = Self::lock(path).map_err(|error| failure(path, error))?;
        let version = session.version().map_err(|error| failure(path, error))?;
        if version != VERSION {
            return Err(Error::InvalidState(format!(
                "session {}: its format is {version:?}, and this release reads {VERSION:?}",
                path.display()
            )));
        }
        Ok(session)
    }

    fn lock(path: &Path) -> io::Result<Self> {
        let mut builder = DirBuilder::new();
        #[cfg(unix)]
        std::os::unix::fs::DirBuilderExt::mode(&mut builder, 0o700);
        builder.recursive(true).create(path)?;

        let dir = Dir::open_ambient_dir(path, cap_std::ambient_authority())?;
        let mut options = OpenOptions::new();
        options.read(true).write(true).create(true);
        let marker = dir.open_with(MARKER, &options)?.into_std();
        marker.lock()?;
        let path = path.canonicalize()?;
        Ok(Self { path, dir, marker })
    }

    /// The folder's format. An empty marker is a new session's, and gets ours.
    fn version(&self) -> io::Result<String> {
        let mut marker = &self.marker;
        let version = io::read_to_string(marker.take(LONGEST_VERSION))?;
        if version.is_empty() {
            writeln!(marker, "{VERSION}")?;
            return Ok(VERSION.into());
        }
        Ok(version.trim_end().into())
    }

    pub(crate) fn changes_dir(&self) -> PathBuf {
        self.path.join("changes")
    }

    /// Whether a sandbox on any backend has been saved in it.
    pub(crate) fn has_run(&self) -> Result<bool> {
        let failed = |error| failure(&self.path, error);
        for entry in self.dir.entries().map_err(failed)? {
            let name = entry.map_err(failed)?.file_name();
            if name.as_encoded_bytes().ends_with(STATE_SUFFIX.as_bytes()) {
                return Ok(true);
            }
        }
        Ok(false)
    }

    /// Gives `sandbox` what the last call on its backend left, if there was one.
    pub(crate) fn restore(&self, sandbox: &mut dyn Sandbox) -> Result<()> {
        let name = state_file(sandbox);
        let state = match self.dir.read(&name) {
            Ok(state) => state,
            Err(error) if error.kind() == ErrorKind::NotFound => return Ok(()),
            Err(error) => return Err(failure(&self.path, error)),
        };
        match sandbox.restore(&state) {
            // The backend knows neither the file's name, nor the way out.
            Err(Error::InvalidState(cause)) => Err(Error::InvalidState(format!(
                "{}: {cause}. To start afresh, remove that file",
                self.path.join(name).display()
            ))),
            other => other,
        }
    }

    pub(crate) fn save(&self, sandbox: &dyn Sandbox) -> Result<()> {
        let state = sandbox.snapshot()?;
        self.replace(&state_file(sandbox), &state)
            .map_err(|error| failure(&self.path, error))
    }

    /// Replaces a file all at once, so that a killed call leaves the old one.
    fn replace(&self, name: &str, content: &[u8]) -> io::Result<()> {
        let mut file = cap_tempfile::TempFile::new(&self.dir)?;
        // Variables may hold secrets.
        #[cfg(unix)]
        file.as_file()
            .set_permissions(cap_std::fs::PermissionsExt::from_mode(0o600))?;
        file.write_all(content)?;
        file.as_file().sync_data()?;
        file.replace(name)
    }
}

fn state_file(sandbox: &dyn Sandbox) -> String {
    format!("{}{STATE_SUFFIX}", sandbox.enforcement().backend)
}

fn failure(path: &Path, error: io::Error) -> Error {
    Error::io(format!("session {}", path.display()), error)
}
