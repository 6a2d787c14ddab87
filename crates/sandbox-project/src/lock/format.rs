//! A lock as it is stored.

use std::os::unix::ffi::OsStrExt;
use std::path::Path;

use sandbox_core::{Error, Remedy, Result};
use serde::{Deserialize, Serialize};

use super::snapshot::Snapshot;
use super::walk::joined;

/// A snapshot follows.
const FIRST_HEADER: &[u8] = b"sandbox lock 1\n";
/// A whole [`Lock`] follows.
const HEADER: &[u8] = b"sandbox lock 2\n";

#[derive(Default, Serialize, Deserialize)]
pub(super) struct Lock<'a> {
    pub(super) scopes: Vec<Scope>,
    #[serde(borrow)]
    pub(super) snapshot: Snapshot<'a>,
}

/// Where a lock looks for dependency folders. One that it finds there and has no record of is a mismatch.
#[derive(Serialize, Deserialize)]
pub(super) struct Scope {
    /// Relative to the project.
    pub(super) folder: Vec<u8>,
    /// The first format knew fewer folders, so it must not take the others for new ones.
    pub(super) is_first_format: bool,
}

impl Scope {
    pub(super) fn whole_project() -> Self {
        Self {
            folder: Vec::new(),
            is_first_format: false,
        }
    }
}

impl<'a> Lock<'a> {
    pub(super) fn encode(&self) -> Result<Vec<u8>> {
        postcard::to_extend(self, HEADER.to_vec())
            .map_err(|error| Error::Internal(error.to_string()))
    }

    pub(super) fn decode(stored: &'a [u8]) -> Result<Self> {
        let lock = match stored.strip_prefix(FIRST_HEADER) {
            Some(body) => postcard::from_bytes(body).ok().map(Self::of_first_format),
            None => stored
                .strip_prefix(HEADER)
                .and_then(|body| postcard::from_bytes(body).ok()),
        };
        let problem = "the dependency lock is damaged, or comes from another version";
        lock.ok_or_else(|| Error::refused(problem, Remedy::Lock))
    }

    fn of_first_format(snapshot: Snapshot<'a>) -> Self {
        let scope = Scope {
            folder: Vec::new(),
            is_first_format: true,
        };
        Self {
            scopes: vec![scope],
            snapshot,
        }
    }

    /// Takes in an older lock, which was made for `subfolder`.
    pub(super) fn include(&mut self, subfolder: &Path, older: Self) {
        let prefix = subfolder.as_os_str().as_bytes();
        for mut scope in older.scopes {
            scope.folder = joined(prefix, &scope.folder);
            self.scopes.push(scope);
        }
        self.snapshot.include(prefix, older.snapshot);
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::lock::walk::Stamp;

    #[test]
    fn each_format_is_read() {
        // One record: the path, the mode 0o100644, the hash, and a stamp (inode 5, size 6, change time 7 s 8 ns).
        let records = [
            b"\x01\x08vendor/a\xa4\x83\x02".as_slice(),
            &[9; 32],
            b"\x01\x05\x06\x0e\x10",
        ]
        .concat();
        let first = [b"sandbox lock 1\n".as_slice(), &records].concat();
        // One scope: the whole project, as the first format saw it.
        let second = [b"sandbox lock 2\n\x01\x00\x01".as_slice(), &records].concat();
        for fixture in [&first, &second] {
            let lock = Lock::decode(fixture).unwrap();
            let record = &lock.snapshot.records()[0];
            assert_eq!(
                (&*record.path, record.mode, record.hash),
                (b"vendor/a".as_slice(), 0o100644, [9; 32])
            );
            let stamp = Stamp {
                inode: 5,
                size: 6,
                changed: (7, 8),
            };
            assert_eq!(record.stamp, Some(stamp));
            assert_eq!(lock.encode().unwrap(), second);
            assert!(Lock::decode(&fixture[..30]).is_err());
        }
    }
}
