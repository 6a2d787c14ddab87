//! The prepared runtime.
//!
//! `archive` checks and unpacks what was downloaded, and `prepare` makes a runtime of it. `file` is
//! the one file that holds the result, and `standard_library` the part of it that scripts can read.

#![allow(
    clippy::disallowed_methods,
    clippy::disallowed_types,
    reason = "the runtime's file is the host's, and no script names it"
)]

mod archive;
mod file;
mod prepare;
mod standard_library;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

pub use self::archive::{ARCHIVE, Archive};
use self::file::Check;
pub(crate) use self::file::Loaded;
pub(crate) use self::standard_library::StandardLibrary;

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

impl From<wasmtime::Error> for RuntimeError {
    fn from(error: wasmtime::Error) -> Self {
        Self::Preparation(format!("{error:#}"))
    }
}

/// The runtimes that this program has loaded, by folder. They stay, so that a sandbox for each
/// request costs nothing. Their pages are the file's, which the system can take back.
static LOADED: Mutex<BTreeMap<PathBuf, Arc<Loaded>>> = Mutex::new(BTreeMap::new());

fn loaded_runtimes() -> MutexGuard<'static, BTreeMap<PathBuf, Arc<Loaded>>> {
    LOADED.lock().unwrap_or_else(PoisonError::into_inner)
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
        Self {
            folder: folder.into(),
        }
    }

    /// The runtime in `folder`, which is checked and loaded now.
    pub fn open(folder: impl Into<PathBuf>) -> Result<Self, RuntimeError> {
        let runtime = Self::at(folder);
        let loaded = Arc::new(Loaded::open(&runtime.folder, Check::Always)?);
        loaded_runtimes().insert(runtime.folder.clone(), loaded);
        Ok(runtime)
    }

    /// Checks that `archive` is [`ARCHIVE`], and prepares it in `folder`, which is created. The
    /// runtime that was there stays whole until the new one replaces it. `progress` hears of each
    /// stage as it begins.
    pub fn install(
        folder: impl Into<PathBuf>,
        archive: &[u8],
        progress: &mut dyn FnMut(Stage),
    ) -> Result<Self, RuntimeError> {
        let folder = folder.into();
        progress(Stage::Unpacking);
        let unpacked = archive::unpack(archive)?;
        // A folder that cannot be made should not be found out after the long steps.
        std::fs::create_dir_all(&folder)?;
        let earlier = file::Stored::open(&folder, Check::Always).ok();
        let parts = prepare::prepare(unpacked, earlier.as_ref(), progress)?;
        // Windows replaces no file that is mapped.
        drop(earlier);
        file::write(&folder, &parts)?;
        Self::open(folder)
    }

    /// Its folder.
    pub fn folder(&self) -> &Path {
        &self.folder
    }

    pub(crate) fn load(&self) -> Result<Arc<Loaded>, RuntimeError> {
        let mut runtimes = loaded_runtimes();
        match runtimes.get(&self.folder) {
            Some(loaded) if !loaded.is_overwritten() => return Ok(loaded.clone()),
            _ => runtimes.remove(&self.folder),
        };
        let loaded = Arc::new(Loaded::open(&self.folder, Check::IfChanged)?);
        runtimes.insert(self.folder.clone(), loaded.clone());
        Ok(loaded)
    }
}
