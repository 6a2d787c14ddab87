//! A backend's file of state. It is a snapshot, or for a virtual sandbox with more than a few files,
//! a file of [pages](sandbox_overlay::pages).

use std::io::{self, Read, Seek};

use cap_std::fs::{File, Metadata};
use sandbox_core::{Error, Result, Sandbox};
use sandbox_overlay::pages::{Checkpoint, PagedState};

/// One state in such a file. While the file is open, no other has its inode.
pub(super) enum Saved {
    Snapshot(File),
    Pages(File, Checkpoint),
}

impl Saved {
    pub fn open(file: File) -> io::Result<Self> {
        let file = file.into_std();
        let checkpoint = Checkpoint::open(&file)?;
        let file = File::from_std(file);
        Ok(match checkpoint {
            Some(checkpoint) => Self::Pages(file, checkpoint),
            None => Self::Snapshot(file),
        })
    }

    pub fn checkpoint(&self) -> Option<&Checkpoint> {
        match self {
            Self::Snapshot(_) => None,
            Self::Pages(_, checkpoint) => Some(checkpoint),
        }
    }

    /// Whether it is the state of the file that `current` describes.
    pub fn is_current(&self, current: &Metadata) -> bool {
        let (Self::Snapshot(file) | Self::Pages(file, _)) = self;
        let is_same = file
            .metadata()
            .is_ok_and(|known| is_same_file(&known, current));
        is_same && self.checkpoint().is_none_or(Checkpoint::is_latest)
    }

    pub fn restore(&self, sandbox: &mut dyn Sandbox) -> Result<()> {
        match self {
            Self::Snapshot(file) => sandbox.restore(&content(file)?),
            Self::Pages(_, checkpoint) => require_paged(sandbox)?.restore_pages(checkpoint),
        }
    }

    /// `sandbox` only has to be of the same backend.
    pub fn to_snapshot(&self, sandbox: &mut dyn Sandbox) -> Result<Vec<u8>> {
        match self {
            Self::Snapshot(file) => content(file),
            Self::Pages(_, checkpoint) => require_paged(sandbox)?.snapshot_of(checkpoint),
        }
    }
}

#[cfg(feature = "virtual")]
pub(super) fn paged(sandbox: &mut dyn Sandbox) -> Option<&mut dyn PagedState> {
    Some(sandbox.as_any_mut()?.downcast_mut::<vbash::Vbash>()?)
}

#[cfg(not(feature = "virtual"))]
pub(super) fn paged(_: &mut dyn Sandbox) -> Option<&mut dyn PagedState> {
    None
}

fn require_paged(sandbox: &mut dyn Sandbox) -> Result<&mut dyn PagedState> {
    paged(sandbox).ok_or_else(|| Error::InvalidState("it is another backend's state".into()))
}

fn content(mut file: &File) -> Result<Vec<u8>> {
    let mut bytes = Vec::new();
    let read = file.rewind().and_then(|()| file.read_to_end(&mut bytes));
    read.map_err(|error| Error::io("cannot read the session's state", error))?;
    Ok(bytes)
}

fn is_same_file(one: &Metadata, other: &Metadata) -> bool {
    #[cfg(unix)]
    if cap_std::fs::MetadataExt::ino(one) != cap_std::fs::MetadataExt::ino(other) {
        return false;
    }
    one.len() == other.len() && one.modified().ok() == other.modified().ok()
}
