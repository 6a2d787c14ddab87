//! Getting the pinned archive, and preparing a runtime from it.

#![allow(
    clippy::disallowed_methods,
    clippy::disallowed_types,
    reason = "the embedder installs on the host"
)]

use std::fs::{DirBuilder, File};
use std::io::{self, Read};
use std::path::{Path, PathBuf};

use sandbox_core::{Error, Result};

use super::{ARCHIVE, PythonRuntime, RuntimeError, Stage, default_folder};

/// One byte more than the archive shows that a source is too long.
const MOST_BYTES: u64 = ARCHIVE.bytes + 1;

/// What an [`Installer`] is doing.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Progress {
    /// So many of the archive's bytes have come.
    Downloading {
        /// The bytes so far.
        received: u64,
        /// The archive's length.
        total: u64,
    },
    /// A stage of the preparation begins.
    Preparing(Stage),
}

/// Installs the Python runtime. By default it downloads [`ARCHIVE`], and prepares it in
/// [`default_folder`].
#[derive(Clone, Debug, Default)]
pub struct Installer {
    source: Option<Source>,
    folder: Option<PathBuf>,
}

#[derive(Clone, Debug)]
enum Source {
    File(PathBuf),
    Url(String),
}

impl Installer {
    /// Starts from the defaults.
    pub fn new() -> Self {
        Self::default()
    }

    /// Takes the archive from this file, and uses no network.
    #[must_use]
    pub fn archive_file(mut self, file: impl Into<PathBuf>) -> Self {
        self.source = Some(Source::File(file.into()));
        self
    }

    /// Downloads the archive from this address, such as a mirror's.
    #[must_use]
    pub fn archive_url(mut self, url: impl Into<String>) -> Self {
        self.source = Some(Source::Url(url.into()));
        self
    }

    /// Prepares the runtime in this folder, which is created. It will hold machine code that the
    /// host runs, so nothing untrusted may be able to write there.
    #[must_use]
    pub fn folder(mut self, folder: impl Into<PathBuf>) -> Self {
        self.folder = Some(folder.into());
        self
    }

    /// Installs the runtime, unless the folder has a good one already. A failure leaves the runtime
    /// that was there as it was.
    pub fn install(&self) -> Result<PythonRuntime> {
        self.install_with_progress(|_| {})
    }

    /// The same, and tells `progress` of each step. It hears nothing if there is nothing to do.
    pub fn install_with_progress(
        &self,
        mut progress: impl FnMut(Progress),
    ) -> Result<PythonRuntime> {
        let folder = self.chosen_folder()?;
        // A wrong file is a mistake to point out, even if it is not needed.
        let given = match &self.source {
            Some(Source::File(file)) => Some(read_archive(file)?),
            _ => None,
        };
        if let Ok(runtime) = PythonRuntime::open(&folder) {
            return Ok(runtime);
        }
        let cannot_install = |error| {
            let context = format!("cannot install the Python runtime in {}", folder.display());
            Error::io(context, error)
        };
        // Before the slow steps, so that a folder that cannot be made fails at once.
        self.create(&folder).map_err(cannot_install)?;
        let archive = match (given, &self.source) {
            (Some(archive), _) => archive,
            (None, Some(Source::Url(url))) => download_archive(url, &mut progress)?,
            (None, _) => download_archive(ARCHIVE.url, &mut progress)?,
        };
        let mut on_stage = |stage| progress(Progress::Preparing(stage));
        PythonRuntime::install(&folder, &archive, &mut on_stage).map_err(|error| match error {
            RuntimeError::Io(error) => cannot_install(error),
            other => Error::InvalidState(other.to_string()),
        })
    }

    fn chosen_folder(&self) -> Result<PathBuf> {
        let Some(folder) = self.folder.clone().or_else(default_folder) else {
            return Err(Error::Unavailable {
                reason: "the home folder is unknown".into(),
                fix: "set HOME".into(),
            });
        };
        std::path::absolute(&folder).map_err(|error| Error::io(folder.to_string_lossy(), error))
    }

    fn create(&self, folder: &Path) -> io::Result<()> {
        let mut builder = DirBuilder::new();
        #[cfg(unix)]
        {
            // The state folder is private. An embedder may prepare its own for another user.
            let mode = if self.folder.is_none() { 0o700 } else { 0o755 };
            std::os::unix::fs::DirBuilderExt::mode(&mut builder, mode);
        }
        builder.recursive(true).create(folder)
    }
}

fn read_archive(file: &Path) -> Result<Vec<u8>> {
    if file.is_dir() {
        return Err(wrong_archive(file.display(), "it is a folder"));
    }
    let mut archive = Vec::new();
    File::open(file)
        .and_then(|opened| opened.take(MOST_BYTES).read_to_end(&mut archive))
        .map_err(|error| Error::io(format!("cannot read {}", file.display()), error))?;
    checked(archive, file.display())
}

#[cfg(feature = "http")]
fn download_archive(url: &str, progress: &mut dyn FnMut(Progress)) -> Result<Vec<u8>> {
    let total = ARCHIVE.bytes;
    let mut on_bytes = |received: u64| {
        let received = received.min(total);
        progress(Progress::Downloading { received, total });
    };
    let archive = vbash_http::download(url, MOST_BYTES, &mut on_bytes)
        .map_err(|error| Error::io(format!("cannot download {url}"), error))?;
    checked(archive, format_args!("the download from {url}"))
}

#[cfg(not(feature = "http"))]
fn download_archive(url: &str, _: &mut dyn FnMut(Progress)) -> Result<Vec<u8>> {
    Err(Error::Unsupported(format!(
        "a download needs the cargo feature `http`; fetch {url}, and install from that file"
    )))
}

fn checked(archive: Vec<u8>, origin: impl std::fmt::Display) -> Result<Vec<u8>> {
    if !ARCHIVE.matches(&archive) {
        let reason = format!("its SHA-256 is not {}", ARCHIVE.sha256);
        return Err(wrong_archive(origin, &reason));
    }
    Ok(archive)
}

fn wrong_archive(origin: impl std::fmt::Display, reason: &str) -> Error {
    let (name, version) = (ARCHIVE.name, ARCHIVE.version);
    Error::InvalidRequest(format!(
        "{origin} is not the archive {name}-{version}.crate: {reason}"
    ))
}
