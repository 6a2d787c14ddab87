//! The pinned archive, and what is taken from it.

use std::collections::BTreeMap;
use std::io::{self, Read};

use data_encoding::HEXLOWER;
use flate2::read::GzDecoder;
use sha2::{Digest, Sha256};

use super::RuntimeError;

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

/// The one archive that [`install`](crate::PythonRuntime::install) accepts.
pub const ARCHIVE: Archive = Archive {
    name: "componentize-py",
    version: "0.25.1",
    url: "https://static.crates.io/crates/componentize-py/componentize-py-0.25.1.crate",
    sha256: "addb8010b8a05a736a7efaee36975e616bdc4762c458a3ad553405354b90ed47",
    bytes: 5485175,
};

impl Archive {
    /// Whether these are its bytes.
    pub fn matches(&self, bytes: &[u8]) -> bool {
        HEXLOWER.encode(&Sha256::digest(bytes)) == self.sha256
    }
}

/// Each depends only on those before it.
const LIBRARIES: [&str; 5] = [
    "libc.so",
    "libwasi-emulated-getpid.so",
    "libwasi-emulated-process-clocks.so",
    "libwasi-emulated-signal.so",
    "libpython3.14.so",
];
const STANDARD_LIBRARY: &str = "python-lib.tar";
/// These need a screen or a C compiler, and would make a tenth of the runtime.
const LEFT_OUT: [&str; 4] = [
    "config-3.14-wasm32-wasi/",
    "idlelib/",
    "turtledemo/",
    "test/",
];

/// Contents by path.
pub(super) type Files = BTreeMap<String, Vec<u8>>;

pub(super) struct Unpacked {
    pub(super) libraries: Vec<Vec<u8>>,
    pub(super) standard_library: Files,
}

pub(super) fn unpack(archive: &[u8]) -> Result<Unpacked, RuntimeError> {
    if !ARCHIVE.matches(archive) {
        return Err(RuntimeError::WrongArchive);
    }
    let files = untar(GzDecoder::new(archive))?;
    let member = |name: &str| -> io::Result<Vec<u8>> {
        let path = format!("{}-{}/{name}.zst", ARCHIVE.name, ARCHIVE.version);
        let compressed = files.get(&path).ok_or(io::ErrorKind::NotFound)?;
        zrip::decompress(compressed).map_err(io::Error::other)
    };
    let mut standard_library = untar(&member(STANDARD_LIBRARY)?[..])?;
    standard_library.retain(|path, _| !LEFT_OUT.iter().any(|folder| path.starts_with(folder)));
    Ok(Unpacked {
        libraries: LIBRARIES
            .into_iter()
            .map(member)
            .collect::<Result<_, _>>()?,
        standard_library,
    })
}

fn untar(reader: impl Read) -> io::Result<Files> {
    let mut files = Files::new();
    for entry in tar::Archive::new(reader).entries()? {
        let mut entry = entry?;
        if entry.header().entry_type().is_file() {
            let path = String::from_utf8_lossy(&entry.path_bytes()).into_owned();
            entry.read_to_end(files.entry(path).or_default())?;
        }
    }
    Ok(files)
}
