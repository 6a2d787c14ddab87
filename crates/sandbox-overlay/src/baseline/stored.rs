//! A baseline's file. Its root [page](crate::pages) has the host's folder and the two maps. The
//! earlier formats are one value in postcard, and are migrated as they are read.

use std::collections::{BTreeMap, BTreeSet};
use std::io::{self, ErrorKind, Read, Seek};

use cap_std::fs::Dir;
use serde::Deserialize;

use super::{Baseline, Entry, Version};
use crate::pages::{Checkpoint, Decoder, Destination, Encoder, PagedMap, Stored, Unreadable};
use crate::side::{BlobId, Shape};
use crate::stamp::Identity;

const SECOND_HEADER: &[u8] = b"sandbox baseline 2\n";
/// To write one of fewer entries anew is quicker than to append, which waits for the disk.
const FEWEST_TO_APPEND: usize = 1000;
/// What an entry with a long path takes in the file.
const ENTRY_BYTES: u64 = 250;

impl Stored for Entry {
    fn write(&self, out: &mut Encoder<'_, '_>) -> io::Result<()> {
        out.put(self)
    }

    fn read(input: &mut Decoder<'_>) -> Result<Self, Unreadable> {
        input.take()
    }
}

impl Baseline {
    /// Damage gives an error of the kind `InvalidData`, here and below.
    pub fn open(dir: &Dir, name: &str) -> io::Result<Self> {
        let mut file = match dir.open(name) {
            Err(error) if error.kind() == ErrorKind::NotFound => return Ok(Self::default()),
            file => file?.into_std(),
        };
        let Some(saved) = Checkpoint::open(&file)? else {
            let mut bytes = Vec::new();
            file.rewind()?;
            file.read_to_end(&mut bytes)?;
            return Self::migrate(&bytes);
        };
        let mut baseline = saved.read(|input| {
            Ok(Self {
                root: input.take()?,
                entries: PagedMap::read(input)?,
                complete: PagedMap::read(input)?,
                ..Self::default()
            })
        })?;
        baseline.saved = Some(saved);
        Ok(baseline)
    }

    /// Reads all of it, so that no later step meets damage.
    pub fn read_all(&self) -> io::Result<()> {
        self.readable(self.entries.iter().try_for_each(|entry| entry.map(drop)));
        self.readable(self.complete.iter().try_for_each(|entry| entry.map(drop)));
        self.check()
    }

    fn check(&self) -> io::Result<()> {
        if !self.is_damaged.get() {
            return Ok(());
        }
        let fault = self.saved.as_ref().and_then(Checkpoint::take_fault);
        Err(fault.unwrap_or(Unreadable.into()))
    }

    pub fn save(&mut self, dir: &Dir, name: &str) -> io::Result<()> {
        self.check()?;
        if !self.is_unsaved {
            return Ok(());
        }
        let count = self.entries.len().saturating_add(self.complete.len());
        let destination = Destination {
            dir,
            name,
            earlier: self.saved.as_ref().filter(|_| count >= FEWEST_TO_APPEND),
            syncs_new_file: false,
        };
        let size = ENTRY_BYTES.saturating_mul(count as u64);
        let saved = destination.save(size, &|out| {
            out.put(&self.root)?;
            self.entries.write(out)?;
            self.complete.write(out)
        })?;
        self.saved = Some(saved);
        self.is_unsaved = false;
        Ok(())
    }

    fn migrate(bytes: &[u8]) -> io::Result<Self> {
        let second = match bytes.strip_prefix(SECOND_HEADER) {
            Some(body) => postcard::from_bytes(body),
            None => postcard::from_bytes(bytes).map(FirstFormat::migrate),
        };
        let second: SecondFormat =
            second.map_err(|error| io::Error::new(ErrorKind::InvalidData, error))?;
        let mut baseline = Self {
            root: second.root,
            is_unsaved: true,
            ..Self::default()
        };
        for (path, entry) in second.entries {
            baseline.entries.insert(path.into(), entry)?;
        }
        for path in second.complete {
            baseline.complete.insert(path.into(), ())?;
        }
        Ok(baseline)
    }
}

#[derive(Deserialize)]
struct SecondFormat {
    root: Option<Identity>,
    entries: BTreeMap<Vec<u8>, Entry>,
    complete: BTreeSet<Vec<u8>>,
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
    fn migrate(self) -> SecondFormat {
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
        SecondFormat {
            root: None,
            entries: self.versions.into_iter().map(migrate_entry).collect(),
            complete: self.complete,
        }
    }
}
