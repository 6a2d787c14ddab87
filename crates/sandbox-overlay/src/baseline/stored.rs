//! A baseline as bytes: a line that names the format, and then postcard.

use std::collections::{BTreeMap, BTreeSet};

use serde::Deserialize;

use super::{Baseline, Entry, Version};
use crate::side::{BlobId, Shape};

const HEADER: &[u8] = b"sandbox baseline 2\n";

impl Baseline {
    pub fn to_bytes(&self) -> postcard::Result<Vec<u8>> {
        postcard::to_extend(self, HEADER.to_vec())
    }

    pub fn from_bytes(bytes: &[u8]) -> postcard::Result<Self> {
        match bytes.strip_prefix(HEADER) {
            Some(body) => postcard::from_bytes(body),
            None => postcard::from_bytes(bytes).map(FirstFormat::migrate),
        }
    }
}

/// It has no header.
#[derive(Deserialize)]
struct FirstFormat {
    versions: BTreeMap<Vec<u8>, FirstVersion>,
    complete: BTreeSet<Vec<u8>>,
}

#[derive(Deserialize)]
enum FirstVersion {
    Absent,
    Present(Shape, BlobId),
    Unknown,
}

impl FirstFormat {
    fn migrate(self) -> Baseline {
        let migrate_entry = |(path, version)| {
            let version = match version {
                FirstVersion::Absent => Version::Absent,
                FirstVersion::Present(shape, id) => Version::Present {
                    shape,
                    id: Some(id),
                    stamp: None,
                },
                FirstVersion::Unknown => Version::Unknown,
            };
            (path, Entry::of(version))
        };
        Baseline {
            root: None,
            entries: self.versions.into_iter().map(migrate_entry).collect(),
            complete: self.complete,
            is_unsaved: true,
        }
    }
}
