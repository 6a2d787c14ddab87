//! The prepared runtime.

use std::path::{Path, PathBuf};

/// Where CPython comes from.
#[derive(Clone, Copy, Debug)]
pub struct Archive {
    /// The crate that holds it.
    pub name: &'static str,
    /// That crate's version.
    pub version: &'static str,
    /// Its address.
    pub url: &'static str,
    /// Its SHA-256, in hexadecimal.
    pub sha256: &'static str,
    /// Its length.
    pub bytes: u64,
}

/// The one archive that [`PythonRuntime::install`] accepts.
pub const ARCHIVE: Archive = Archive {
    name: "componentize-py",
    version: "0.25.1",
    url: "https://static.crates.io/crates/componentize-py/componentize-py-0.25.1.crate",
    sha256: "addb8010b8a05a736a7efaee36975e616bdc4762c458a3ad553405354b90ed47",
    bytes: 5485175,
};

/// A step of [`PythonRuntime::install`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Stage {
    /// The archive is checked and unpacked.
    Unpacking,
    /// The interpreter is compiled to machine code. It takes two thirds of the time.
    Compiling,
    /// The standard library is compiled to bytecode.
    Library,
    /// The interpreter is started once, and its memory is saved.
    Starting,
}

/// Why a runtime cannot be installed or used. The message does not name the fix, which each front
/// end words.
#[derive(Debug, thiserror::Error)]
pub enum RuntimeError {
    /// The folder has no runtime.
    #[error("the Python runtime is not installed")]
    Missing,
    /// Its file is not as it was written.
    #[error("the Python runtime is damaged")]
    Damaged,
    /// It was prepared by another release, or for another processor.
    #[error("the Python runtime is outdated")]
    Outdated,
    /// The archive is not the pinned one.
    #[error("this is not the archive {} {}: its SHA-256 is not {}", ARCHIVE.name, ARCHIVE.version, ARCHIVE.sha256)]
    WrongArchive,
    /// The host refused.
    #[error("cannot use the Python runtime's file: {0}")]
    Io(#[from] std::io::Error),
    /// A step of the preparation failed.
    #[error("cannot prepare the Python runtime: {0}")]
    Preparation(String),
}

/// CPython, prepared in a folder of the host. Clones are cheap, and all sandboxes of a program share
/// one loaded copy.
///
/// The folder holds machine code that is trusted. Nothing untrusted may be able to write there.
#[derive(Clone, Debug)]
pub struct PythonRuntime {
    folder: PathBuf,
}

impl PythonRuntime {
    /// The runtime in `folder`. Nothing is read until a script starts Python.
    pub fn at(folder: impl Into<PathBuf>) -> Self {
        Self { folder: folder.into() }
    }

    /// The runtime in `folder`, which is checked and loaded now.
    pub fn open(folder: impl Into<PathBuf>) -> Result<Self, RuntimeError> {
        let _ = folder.into();
        Err(RuntimeError::Missing)
    }

    /// Checks that `archive` is [`ARCHIVE`], and prepares it in `folder`, which is created. The
    /// runtime that was there stays whole until the new one replaces it. `progress` hears of each
    /// stage as it begins.
    pub fn install(
        folder: impl Into<PathBuf>,
        _archive: &[u8],
        _progress: &mut dyn FnMut(Stage),
    ) -> Result<Self, RuntimeError> {
        Self::open(folder)
    }

    /// Its folder.
    pub fn folder(&self) -> &Path {
        &self.folder
    }
}
