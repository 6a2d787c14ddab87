//! What lasts from one opening of a sandbox to the next.
//!
//! The folder holds `session` (the format's version), the locks `turn` and `queue`,
//! `BACKEND.state` for each backend that has run, and `changes/` for overlays.

mod saved;
mod state;

use std::fs::{DirBuilder, File};
use std::io::{self, Read, Seek, Write};
use std::path::{Path, PathBuf};

use cap_std::fs::{Dir, OpenOptions};
use sandbox_core::{Error, Result, expand_home};
use sandbox_overlay::Changes;

pub(crate) use self::state::SessionState;

const MARKER: &str = "session";
const VERSION: &str = "sandbox session 2";
/// Each of its states is a snapshot, which a later session may hold too.
const FIRST_VERSION: &str = "sandbox session 1";
/// A command may have made the marker huge.
const LONGEST_VERSION: u64 = 100;

/// A session folder. Any number of handles and reviews may have it open, and their calls take turns.
///
/// A [`Handle`](crate::Handle) holds the one that its `Config` names. Open one
/// yourself to review its changes without a sandbox.
#[derive(Debug)]
pub struct Session {
    path: PathBuf,
    /// A command may be able to write here, so no link is followed out of it.
    dir: Dir,
    /// Its shared lock keeps the folder from expiring.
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
                "session {}: its format is {version:?}, and this release reads {VERSION:?} and earlier",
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
        marker.lock_shared()?;
        let path = path.canonicalize()?;
        Ok(Self { path, dir, marker })
    }

    /// The folder's format. A new session, whose marker is empty, and an earlier one get ours.
    fn version(&self) -> io::Result<String> {
        let mut marker = &self.marker;
        let version = io::read_to_string(marker.take(LONGEST_VERSION))?;
        if version.is_empty() || version.trim_end() == FIRST_VERSION {
            marker.rewind()?;
            // In one write, since another may be doing the same.
            marker.write_all(format!("{VERSION}\n").as_bytes())?;
            return Ok(VERSION.into());
        }
        Ok(version.trim_end().into())
    }

    pub(crate) fn changes_dir(&self) -> PathBuf {
        self.path.join("changes")
    }
}

fn failure(path: &Path, error: io::Error) -> Error {
    Error::io(format!("session {}", path.display()), error)
}
