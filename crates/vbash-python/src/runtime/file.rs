//! The one file that holds a prepared runtime.
//!
//! It has the machine code, two saved memories and the standard library, each starting at a page so
//! that it can be mapped. A manifest and a footer follow. The file is never changed, only replaced
//! by a rename, so whoever has it open keeps a whole one.

#![allow(unsafe_code)]

use std::fs::File;
use std::hash::{Hash, Hasher};
use std::io::{self, BufRead, BufReader, Read, Write};
use std::ops::Range;
use std::path::Path;
use std::sync::Arc;
use std::time::{Duration, SystemTime};

use memmap2::Mmap;
use sandbox_guard::names::PYTHON_RUNTIME;
use serde::{Deserialize, Serialize};
use wasmtime::{Engine, Module};

use super::standard_library::{Index, StandardLibrary};
use super::{ARCHIVE, RuntimeError};
use crate::engine::{self, Image, Program};
use crate::link::{self, PAGE, Symbols};
use crate::{GUEST_FILES, system};

/// Ends the file, after the format's number.
const MAGIC: &[u8; 12] = b"vbash-python";
const FORMAT: u32 = 1;

/// What a runtime is made of.
pub(super) struct Parts {
    pub(super) recipe: Recipe,
    pub(super) symbols: Symbols,
    pub(super) code: Vec<u8>,
    /// The memory before CPython has started.
    pub(super) cold: Vec<u8>,
    /// The memory once it has, with the usual modules.
    pub(super) warm: Vec<u8>,
    pub(super) library: StandardLibrary,
}

/// Checksums of all that a runtime depends on.
#[derive(Clone, Copy, Deserialize, PartialEq, Eq, Serialize)]
pub(super) struct Recipe {
    code: u32,
    guest: u32,
}

impl Recipe {
    pub(super) fn current(engine: &Engine) -> Self {
        let mut code = crc32fast::Hasher::new();
        ARCHIVE.sha256.hash(&mut code);
        (link::VERSION, engine::EXPORTS, system::hooks()).hash(&mut code);
        engine.precompile_compatibility_hash().hash(&mut code);
        let mut guest = crc32fast::Hasher::new();
        (env!("CARGO_PKG_VERSION"), GUEST_FILES).hash(&mut guest);
        Self {
            code: code.finish() as u32,
            guest: guest.finish() as u32,
        }
    }
}

#[derive(Deserialize, Serialize)]
struct Manifest {
    recipe: Recipe,
    symbols: Symbols,
    code: Range<usize>,
    cold: Range<usize>,
    warm: Range<usize>,
    library: Range<usize>,
    index: Index,
    /// The time of change that the file was given.
    stamp: SystemTime,
}

/// How much of a file is read to know that it is whole.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Check {
    Always,
    /// Only if it was written or copied since its installation. The checksum takes several times as
    /// long as a short script does.
    IfChanged,
}

/// Writes the file under another name, and then gives it its own.
pub(super) fn write(folder: &Path, parts: &Parts) -> Result<(), RuntimeError> {
    // In the past, so that no later write gives the file the same time, however coarse the clock.
    let stamp = SystemTime::now() - Duration::from_secs(10);
    let mut bytes = Vec::new();
    let mut append = |part: &[u8]| {
        bytes.resize(bytes.len().next_multiple_of(PAGE as usize), 0);
        bytes.extend_from_slice(part);
        bytes.len() - part.len()..bytes.len()
    };
    let manifest = Manifest {
        recipe: parts.recipe,
        symbols: parts.symbols,
        // wasmtime looks for it at the start.
        code: append(&parts.code),
        cold: append(&parts.cold),
        warm: append(&parts.warm),
        library: append(parts.library.bytes()),
        index: parts.library.index().clone(),
        stamp,
    };
    let manifest = postcard::to_allocvec(&manifest).map_err(io::Error::other)?;
    bytes.extend(&manifest);
    bytes.extend((manifest.len() as u32).to_le_bytes());
    bytes.extend(crc32fast::hash(&bytes).to_le_bytes());
    bytes.extend(FORMAT.to_le_bytes());
    bytes.extend(MAGIC);

    // Other users may read it, as for a server's runtime that root installs.
    let mut builder = tempfile::Builder::new();
    #[cfg(unix)]
    builder.permissions(std::os::unix::fs::PermissionsExt::from_mode(0o644));
    let mut file = builder.prefix(PYTHON_RUNTIME).tempfile_in(folder)?;
    file.write_all(&bytes)?;
    file.as_file().set_modified(stamp)?;
    file.as_file().sync_all()?;
    file.persist(folder.join(PYTHON_RUNTIME))
        .map_err(io::Error::from)?;
    Ok(())
}

/// A file that is as it was written, though perhaps by another release.
pub(super) struct Stored {
    file: File,
    version: Version,
    map: Arc<Mmap>,
    manifest: Manifest,
}

/// A file's length, and when it was last written.
type Version = (u64, SystemTime);

fn version_of(file: &File) -> io::Result<Version> {
    let metadata = file.metadata()?;
    Ok((metadata.len(), metadata.modified()?))
}

impl Stored {
    pub(super) fn open(folder: &Path, check: Check) -> Result<Self, RuntimeError> {
        let path = folder.join(PYTHON_RUNTIME);
        let found = match path.metadata() {
            Err(error) if error.kind() == io::ErrorKind::NotFound => Err(RuntimeError::Missing)?,
            other => other?,
        };
        // Opening a pipe would wait for ever.
        if !found.is_file() {
            let message = format!("{} is not a regular file, so remove it", path.display());
            return Err(io::Error::other(message).into());
        }
        let file = File::open(path)?;
        let version = version_of(&file)?;
        // SAFETY: we only ever replace the file, and no sandbox can write it. Its owner must not
        // change it while Python runs, as for any program's file. Each start checks `version`.
        let map = unsafe { Mmap::map(&file) }?;
        let manifest = read_manifest(&map, &file, check)?;
        Ok(Self {
            file,
            version,
            map: Arc::new(map),
            manifest,
        })
    }

    /// The machine code, if it is what `recipe` would give.
    pub(super) fn code_for(&self, recipe: Recipe) -> Option<&[u8]> {
        let is_current = self.manifest.recipe.code == recipe.code;
        is_current.then(|| &self.map[self.manifest.code.clone()])
    }

    pub(super) fn library(&self) -> StandardLibrary {
        let Manifest { library, index, .. } = &self.manifest;
        StandardLibrary::within(self.map.clone(), library.clone(), index.clone())
    }
}

fn read_manifest(bytes: &[u8], file: &File, check: Check) -> Result<Manifest, RuntimeError> {
    let bytes = bytes.strip_suffix(MAGIC).ok_or(RuntimeError::Damaged)?;
    let (bytes, format) = split_number(bytes)?;
    if format != FORMAT {
        return Err(RuntimeError::Outdated);
    }
    let (summed, checksum) = split_number(bytes)?;
    let (bytes, manifest_len) = split_number(summed)?;
    let start = bytes.len().saturating_sub(manifest_len as usize);
    let manifest = postcard::from_bytes(&bytes[start..]);
    let manifest: Manifest = manifest.map_err(|_| RuntimeError::Damaged)?;

    let must_sum = check == Check::Always || file.metadata()?.modified()? != manifest.stamp;
    if must_sum && checksum_of(file.take(summed.len() as u64))? != checksum {
        return Err(RuntimeError::Damaged);
    }
    Ok(manifest)
}

/// Going through the map would make the whole file a part of this program's resident memory.
fn checksum_of(reader: impl Read) -> io::Result<u32> {
    let mut reader = BufReader::with_capacity(128 << 10, reader);
    let mut checksum = crc32fast::Hasher::new();
    loop {
        let piece = reader.fill_buf()?;
        if piece.is_empty() {
            return Ok(checksum.finalize());
        }
        checksum.update(piece);
        let len = piece.len();
        reader.consume(len);
    }
}

fn split_number(bytes: &[u8]) -> Result<(&[u8], u32), RuntimeError> {
    let (rest, number) = bytes.split_last_chunk().ok_or(RuntimeError::Damaged)?;
    Ok((rest, u32::from_le_bytes(*number)))
}

/// Loads machine code that this program has just compiled, or has taken from a [`Stored`].
pub(super) fn load_code(engine: &Engine, code: &[u8]) -> wasmtime::Result<Program> {
    // SAFETY: it is wasmtime's own output, unchanged.
    Program::new(&unsafe { Module::deserialize(engine, code) }?)
}

/// A runtime that is ready to run.
pub(crate) struct Loaded {
    stored: Stored,
    pub(crate) program: Program,
    pub(crate) symbols: Symbols,
    pub(crate) library: StandardLibrary,
}

impl Loaded {
    pub(super) fn open(folder: &Path, check: Check) -> Result<Self, RuntimeError> {
        let stored = Stored::open(folder, check)?;
        let engine = engine::engine()?;
        if stored.manifest.recipe != Recipe::current(&engine) {
            return Err(RuntimeError::Outdated);
        }
        // SAFETY: its time or its checksum shows that it is wasmtime's own output, and the folder is one in
        // which nothing untrusted can write.
        let module = unsafe { Module::deserialize_open_file(&engine, stored.file.try_clone()?) };
        let module = module.map_err(|error| io::Error::other(format!("{error:#}")))?;
        Ok(Self {
            program: Program::new(&module)?,
            symbols: stored.manifest.symbols,
            library: stored.library(),
            stored,
        })
    }

    /// Whether somebody has written into its file, as `cp` does. Using it would then be a crash.
    pub(super) fn is_overwritten(&self) -> bool {
        version_of(&self.stored.file).ok() != Some(self.stored.version)
    }

    pub(crate) fn cold(&self) -> Image<'_> {
        self.image(&self.stored.manifest.cold)
    }

    pub(crate) fn warm(&self) -> Image<'_> {
        self.image(&self.stored.manifest.warm)
    }

    fn image(&self, range: &Range<usize>) -> Image<'_> {
        Image {
            bytes: &self.stored.map[range.clone()],
            file: Some((&self.stored.file, range.clone())),
        }
    }
}
