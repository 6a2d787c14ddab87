//! What tells, without reading it, that something on the host is still what it was.

use std::io;
use std::path::Path;
use std::time::{Duration, UNIX_EPOCH};

use cap_std::fs::Metadata;
use serde::{Deserialize, Serialize};

/// Seconds and nanoseconds since 1970.
pub(crate) type Time = (i64, i64);

/// One state of one file. The order of its fields is part of the stored format.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Stamp {
    /// Renaming a folder puts other files at its paths, and changes none of their times.
    pub inode: u64,
    /// Unlike the modification time, no program can set it back.
    pub changed: Time,
}

impl Stamp {
    #[cfg(unix)]
    pub fn of(metadata: &Metadata) -> Self {
        use cap_std::fs::MetadataExt;
        Self {
            inode: metadata.ino(),
            changed: (metadata.ctime(), metadata.ctime_nsec()),
        }
    }

    #[cfg(not(unix))]
    pub fn of(metadata: &Metadata) -> Self {
        Self {
            inode: 0,
            changed: modified(metadata),
        }
    }

    pub fn is_after(self, time: Time) -> bool {
        // Some filesystems count only whole seconds.
        let may_be_rounded = self.changed == (time.0, 0);
        self.changed > time || may_be_rounded
    }
}

/// A file's inode, and when it was written. Unlike a [`Stamp`], it stays the same when another name
/// of the file is removed.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Written(u64, Time);

impl Written {
    pub fn time(self) -> Time {
        self.1
    }

    pub fn of(metadata: &Metadata) -> Self {
        Self(Stamp::of(metadata).inode, modified(metadata))
    }
}

pub(crate) fn modified(metadata: &Metadata) -> Time {
    let time = metadata.modified().map(|time| time.into_std());
    let since = time.unwrap_or(UNIX_EPOCH).duration_since(UNIX_EPOCH);
    let since = since.unwrap_or_default();
    (since.as_secs() as i64, since.subsec_nanos().into())
}

/// One folder, wherever it is moved within its filesystem. The order of its fields is part of the
/// stored format.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Identity {
    inode: u64,
    /// A removed folder's inode is soon given to a new one. Not every filesystem keeps this.
    pub born: Option<Duration>,
}

impl Identity {
    pub fn at(path: &Path) -> io::Result<Self> {
        let metadata = path.metadata()?;
        let born = metadata.created().ok();
        Ok(Self {
            born: born.and_then(|time| time.duration_since(UNIX_EPOCH).ok()),
            inode: Stamp::of(&Metadata::from_just_metadata(metadata)).inode,
        })
    }
}
