//! What an overlay remembers of its sandboxes' policies, for `apply`, which has none.

use std::io::ErrorKind;
use std::path::{Path, PathBuf};
use std::sync::PoisonError;

use bstr::{ByteSlice, ByteVec};
use sandbox_core::{Error, Paths, Result};
use sandbox_guard::Guards;
use serde::{Deserialize, Serialize};

use crate::locks::Activity;
use crate::store::failure;
use crate::{Layer, Store};

const FILE: &str = "guards";
const HEADER: &[u8] = b"sandbox guards 1\n";

/// Host paths, as bytes. The order of its fields is part of the stored format.
#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Record {
    allow_write: Vec<Vec<u8>>,
    in_use: Vec<Vec<u8>>,
}

impl Store {
    /// Notes that a sandbox under these guards uses `layer`. Each call notes it again, since a
    /// sandbox with other guards may have had its turn meanwhile.
    pub fn note_guards(&self, layer: &Layer, guards: &Guards) -> Result<()> {
        let paths = &guards.policy().paths;
        let record = Record {
            allow_write: paths
                .allow_write
                .iter()
                .map(|path| as_bytes(path))
                .collect(),
            in_use: paths.in_use.iter().map(|path| as_bytes(path)).collect(),
        };
        let books = self.lock_books()?;
        layer.note_guards(record.clone(), books.activity)?;
        let mut all = self.guards.lock().unwrap_or_else(PoisonError::into_inner);
        all.insert(layer.host().into(), record);
        Ok(())
    }

    /// Call it with the books locked.
    pub(crate) fn renew_guards(&self, layer: &Layer, activity: Activity) -> Result<()> {
        let all = self.guards.lock().unwrap_or_else(PoisonError::into_inner);
        match all.get(layer.host()) {
            Some(record) => layer.note_guards(record.clone(), activity),
            None => Ok(()),
        }
    }
}

impl Layer {
    fn note_guards(&self, mut record: Record, activity: Activity) -> Result<()> {
        let earlier = self.record()?;
        // Any sandbox so far may have made any of the changes, so the strictest counts.
        if activity != Activity::Idle || self.is_used().map_err(failure(&self.upper()))? {
            record
                .allow_write
                .retain(|path| earlier.allow_write.contains(path));
            record.in_use.extend_from_slice(&earlier.in_use);
        }
        record.in_use.sort();
        record.in_use.dedup();
        if record == earlier {
            return Ok(());
        }
        self.save_guards(&record)
    }

    /// Makes what it remembers of the paths in `old` hold for those in `new`.
    pub(crate) fn move_guards(&self, old: &Path, new: &Path) -> Result<()> {
        let mut record = self.record()?;
        for path in record.allow_write.iter_mut().chain(&mut record.in_use) {
            if let Ok(below) = path.to_path_lossy().strip_prefix(old) {
                *path = as_bytes(&PathBuf::from_iter(new.iter().chain(below)));
            }
        }
        self.save_guards(&record)
    }

    fn save_guards(&self, record: &Record) -> Result<()> {
        let bytes = postcard::to_extend(record, HEADER.to_vec());
        self.replace(
            FILE,
            &bytes.map_err(|error| Error::Internal(error.to_string()))?,
        )
    }

    /// What all of its sandboxes were granted, and what any of them had in use.
    pub(crate) fn guarded_paths(&self) -> Result<Paths> {
        let record = self.record()?;
        let as_paths =
            |paths: Vec<Vec<u8>>| paths.into_iter().map(Vec::into_path_buf_lossy).collect();
        let mut paths = Paths::default();
        paths.allow_write = as_paths(record.allow_write);
        paths.in_use = as_paths(record.in_use);
        Ok(paths)
    }

    fn record(&self) -> Result<Record> {
        let bytes = match self.dir().read(FILE) {
            Err(error) if error.kind() == ErrorKind::NotFound => return Ok(Record::default()),
            bytes => bytes.map_err(failure(&self.file()))?,
        };
        let record = bytes
            .strip_prefix(HEADER)
            .and_then(|body| postcard::from_bytes(body).ok());
        record.ok_or_else(|| {
            let format = bytes.lines().next().unwrap_or_default().as_bstr();
            let file = self.file();
            Error::InvalidState(format!(
                "{} is damaged, or has the unknown format {format:?}",
                file.display()
            ))
        })
    }

    fn file(&self) -> PathBuf {
        self.upper().with_file_name(FILE)
    }
}

fn as_bytes(path: &Path) -> Vec<u8> {
    Vec::from_path_lossy(path).into_owned()
}
