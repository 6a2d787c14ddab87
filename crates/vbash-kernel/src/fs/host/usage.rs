//! What a host file takes of the disk, for the limit on that.

use std::cell::Cell;

use crate::budget::{charge_disk, release_disk};
use crate::{Metadata, Result};

/// What any name counts for at least. Empty files use up a disk's inodes.
pub(in crate::fs) const ENTRY_BYTES: u64 = 4096;

/// Holes take nothing.
pub(super) fn disk_bytes(metadata: &Metadata) -> u64 {
    metadata.blocks.saturating_mul(512).max(ENTRY_BYTES)
}

/// One open file's share, however often it is open.
pub(super) struct Usage {
    bytes: Cell<u64>,
    /// A file without a name keeps its room until it is closed.
    is_unlinked: Cell<bool>,
}

impl Usage {
    pub(super) fn new(metadata: &Metadata) -> Self {
        Self {
            bytes: Cell::new(disk_bytes(metadata)),
            is_unlinked: Cell::new(false),
        }
    }

    /// Counts the difference from the last time.
    pub(super) fn update(&self, metadata: &Metadata) -> Result<()> {
        let now = disk_bytes(metadata);
        let before = self.bytes.replace(now);
        release_disk(before.saturating_sub(now));
        charge_disk(now.saturating_sub(before))
    }

    pub(super) fn note_unlinked(&self) {
        self.is_unlinked.set(true);
    }
}

impl Drop for Usage {
    fn drop(&mut self) {
        if self.is_unlinked.get() {
            release_disk(self.bytes.get());
        }
    }
}
