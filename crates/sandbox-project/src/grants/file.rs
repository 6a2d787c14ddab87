//! The stored form of one scope's grants: JSON, with a version.

use std::ffi::OsString;
use std::fmt::Display;
use std::io::ErrorKind;
use std::os::unix::ffi::OsStringExt;
use std::path::Path;

use sandbox_core::{Error, Result};
use sandbox_process::Context;
use serde::{Deserialize, Serialize};

use super::Grant;
use crate::state;

const VERSION: u64 = 1;

/// What every version has.
#[derive(Deserialize)]
struct Header {
    version: u64,
}

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct Stored {
    version: u64,
    grants: Vec<StoredGrant>,
}

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct StoredGrant {
    kind: String,
    value: Value,
}

/// A path need not be UTF-8.
#[derive(Serialize, Deserialize)]
#[serde(untagged)]
enum Value {
    Text(String),
    Bytes(Vec<u8>),
}

impl StoredGrant {
    fn new(grant: &Grant) -> Self {
        let value = match grant.value().into_string() {
            Ok(text) => Value::Text(text),
            Err(bytes) => Value::Bytes(bytes.into_vec()),
        };
        let kind = grant.kind().name().into();
        Self { kind, value }
    }

    fn into_grant(self) -> Result<Grant> {
        let value = match self.value {
            Value::Text(text) => OsString::from(text),
            Value::Bytes(bytes) => OsString::from_vec(bytes),
        };
        Grant::new(self.kind.parse()?, &value)
    }
}

/// None, if there is no such file.
pub(super) fn read(path: &Path) -> Result<Vec<Grant>> {
    let content = match std::fs::read(path) {
        Ok(content) => content,
        Err(error) if matches!(error.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory) => {
            return Ok(Vec::new());
        }
        // A user who cannot even enter the folder, as with another user's HOME, has saved nothing there.
        Err(_) if path.symlink_metadata().is_err() => return Ok(Vec::new()),
        Err(error) => return Err(error).context(path.display()),
    };

    let header: Header = serde_json::from_slice(&content).map_err(|error| damaged(path, error))?;
    if header.version > VERSION {
        return Err(Error::InvalidState(format!(
            "{} holds grants in format {}, which a newer release saved; upgrade, or remove that file",
            path.display(),
            header.version
        )));
    }
    let stored: Stored = serde_json::from_slice(&content).map_err(|error| damaged(path, error))?;
    let mut grants = Vec::new();
    for grant in stored.grants {
        grants.push(grant.into_grant().map_err(|error| damaged(path, error))?);
    }
    Ok(grants)
}

fn damaged(path: &Path, cause: impl Display) -> Error {
    Error::InvalidState(format!(
        "the saved grants in {} are damaged ({cause}); mend that file, or remove it and save them again",
        path.display()
    ))
}

pub(super) fn write(path: &Path, grants: &[Grant]) -> Result<()> {
    if grants.is_empty() {
        return std::fs::remove_file(path).context(path.display());
    }
    let stored = Stored {
        version: VERSION,
        grants: grants.iter().map(StoredGrant::new).collect(),
    };
    let mut content =
        serde_json::to_vec_pretty(&stored).map_err(|error| Error::Internal(error.to_string()))?;
    content.push(b'\n');
    state::store(path, &content)
}
