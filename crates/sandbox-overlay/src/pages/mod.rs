//! Stored state that is read on demand, and of which a save writes only what has changed. A
//! session's virtual files and an overlay's baseline are kept this way.
//!
//! The state is a tree of *pages* in one file. A page never changes once it is written, and its
//! parent holds its place and its checksum. A save appends the new pages, waits for the disk, and
//! only then points the file's *head* at the new root. So a kill leaves the old state or the new one.
//!
//! Once too much of the file is unused, a save writes a new file and renames it into place. Whoever
//! still reads the old one has it open, so no page goes while it is needed.
//!
//! `file` reads a [`Checkpoint`], and `save` writes one. `page` has what a [`PagedMap`] and a
//! [`Blob`] share. In memory, clones of those share their pages until one is changed.

mod file;
mod map;
mod node;
mod page;
mod save;
#[cfg(test)]
mod tests;

use std::io;

pub use self::file::Checkpoint;
pub(crate) use self::file::checksum;
pub use self::map::PagedMap;
pub use self::page::{Blob, Decoder, Encoder, Stored};
pub use self::save::Destination;

/// A page is damaged, or cannot be read. [`Checkpoint::take_fault`] tells why.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Unreadable;

impl From<Unreadable> for io::Error {
    fn from(_: Unreadable) -> Self {
        Self::new(io::ErrorKind::InvalidData, "a part of it cannot be read")
    }
}

/// A sandbox that can keep its state in pages.
pub trait PagedState {
    /// Saves it. It gives `None` for a state so small that a snapshot is as quick.
    fn save_pages(&self, to: &Destination<'_>) -> sandbox_core::Result<Option<Checkpoint>>;

    /// Becomes what was saved, or fails and stays as it is.
    fn restore_pages(&mut self, saved: &Checkpoint) -> sandbox_core::Result<()>;

    /// The snapshot that the sandbox which was saved would have given.
    fn snapshot_of(&self, saved: &Checkpoint) -> sandbox_core::Result<Vec<u8>>;
}
