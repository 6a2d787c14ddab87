//! Measuring strings that may share their bytes.

use hashbrown::HashSet;

use super::{Buffer, Shared, Storage, Text};

/// Tells which strings are one and the same, for as long as they are all alive.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) struct Identity(*const Buffer);

impl Text {
    /// `None` for a short string, which shares nothing.
    pub fn identity(&self) -> Option<Identity> {
        match &self.0 {
            Storage::Inline(_) => None,
            Storage::Shared(buffer) => Some(Identity(Shared::as_ptr(buffer))),
        }
    }

    /// Whether a clone of it is alive that holds the same bytes.
    pub fn has_clones(&self) -> bool {
        match &self.0 {
            Storage::Inline(_) => false,
            Storage::Shared(buffer) => !buffer.is_unique(),
        }
    }
}

/// A sum of memory in which a shared string counts once, as it was charged.
#[derive(Default)]
pub(crate) struct Census {
    bytes: usize,
    seen: HashSet<Identity, foldhash::fast::FixedState>,
}

impl Census {
    pub fn add(&mut self, bytes: usize) {
        self.bytes += bytes;
    }

    #[inline]
    pub fn add_text(&mut self, text: &Text) {
        let Some(identity) = text.identity() else {
            return;
        };
        if !text.has_clones() || self.seen.insert(identity) {
            self.bytes += text.heap_bytes();
        }
    }

    pub fn total(&self) -> usize {
        self.bytes
    }
}
