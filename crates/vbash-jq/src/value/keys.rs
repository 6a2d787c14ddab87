//! The keys of an object. Records that have the same keys in the same order share one list.

use std::hash::BuildHasher;

use foldhash::fast::RandomState;
use hashbrown::HashTable;
use vbash_kernel::{Buffer, Lease, or_unwind};

use super::{Text, boxed_buffer};
use crate::{tick, tick_bytes};

/// Up to this many keys, a scan beats hashing.
const MAX_SCANNED: usize = 16;
/// A table's bytes for each key, while it doubles.
const INDEX_BYTES: usize = 32;

/// Different strings, in the order in which they came. It derefs to a slice.
pub(crate) struct Keys {
    names: Buffer<Text>,
    index: Option<Box<Index>>,
}

/// The positions of the keys.
#[derive(Default)]
struct Index {
    positions: HashTable<usize>,
    hasher: RandomState,
    lease: Lease,
}

impl Index {
    fn add(&mut self, names: &[Text], position: usize) {
        or_unwind(self.lease.grow(INDEX_BYTES));
        let hash = |&position: &usize| {
            let key: &[u8] = &names[position];
            tick_bytes(key.len());
            self.hasher.hash_one(key)
        };
        self.positions
            .insert_unique(hash(&position), position, hash);
    }
}

impl Keys {
    pub(crate) fn with_capacity(capacity: usize) -> Self {
        Self {
            names: boxed_buffer(capacity),
            index: None,
        }
    }

    /// These keys, unless one comes twice.
    pub(crate) fn distinct(names: impl ExactSizeIterator<Item = Text>) -> Option<Self> {
        let mut keys = Self::with_capacity(names.len());
        for name in names {
            tick();
            if keys.position(&name).is_some() {
                return None;
            }
            keys.push(name);
        }
        Some(keys)
    }

    #[inline]
    pub(super) fn position(&self, key: &Text) -> Option<usize> {
        let Some(index) = &self.index else {
            return self.names.iter().position(|known| known == key);
        };
        tick_bytes(key.len());
        let hash = index.hasher.hash_one(&key[..]);
        let is_key = |&position: &usize| self.names[position] == *key;
        index.positions.find(hash, is_key).copied()
    }

    /// Appends a key that it lacks.
    #[inline]
    pub(super) fn push(&mut self, key: Text) {
        or_unwind(self.names.push(key));
        self.complete_index();
    }

    #[inline]
    fn complete_index(&mut self) {
        if self.names.len() <= MAX_SCANNED {
            return;
        }
        let index = self.index.get_or_insert_default();
        for position in index.positions.len()..self.names.len() {
            index.add(&self.names, position);
        }
    }

    /// Keeps the keys for which `keep`, asked in order, says so.
    pub(super) fn retain(&mut self, mut keep: impl FnMut() -> bool) {
        self.index = None;
        self.names.retain(|_| keep());
        self.complete_index();
    }
}

impl std::ops::Deref for Keys {
    type Target = [Text];

    #[inline]
    fn deref(&self) -> &[Text] {
        &self.names
    }
}

impl Clone for Keys {
    fn clone(&self) -> Self {
        // A copy is made in order to change it, and most often to add one key.
        let mut copy = Self::with_capacity(self.len() + 1);
        for name in self.iter() {
            tick();
            copy.push(name.clone());
        }
        copy
    }
}
