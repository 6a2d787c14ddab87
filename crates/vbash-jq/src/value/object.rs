//! Objects, which keep their keys in the order in which they came.

use std::hash::BuildHasher;

use foldhash::fast::RandomState;
use hashbrown::HashTable;
use vbash_kernel::{Buffer, Lease, or_unwind};

use super::{Text, Value, boxed_buffer, release};
use crate::{tick, tick_bytes};

/// Up to this many keys, a scan beats hashing.
const MAX_SCANNED: usize = 16;
/// A table's bytes for each key, just after it has doubled.
const INDEX_BYTES: usize = 24;

/// The entries of an object.
pub struct Object {
    entries: Buffer<(Text, Value)>,
    index: Option<Box<Index>>,
}

/// The positions of the entries, by key.
#[derive(Default)]
struct Index {
    positions: HashTable<usize>,
    hasher: RandomState,
    lease: Lease,
}

impl Index {
    fn add(&mut self, entries: &[(Text, Value)], position: usize) {
        or_unwind(self.lease.grow(INDEX_BYTES));
        let hash = |&position: &usize| {
            let key: &[u8] = &entries[position].0;
            tick_bytes(key.len());
            self.hasher.hash_one(key)
        };
        self.positions
            .insert_unique(hash(&position), position, hash);
    }
}

impl Object {
    pub(crate) fn with_capacity(capacity: usize) -> Self {
        Self {
            entries: boxed_buffer(capacity),
            index: None,
        }
    }

    /// Its keys and values.
    #[inline]
    pub fn entries(&self) -> &[(Text, Value)] {
        &self.entries
    }

    /// The same, in the order of the keys.
    pub(crate) fn sorted_entries(&self) -> Buffer<&(Text, Value)> {
        let mut sorted = or_unwind(Buffer::with_capacity(self.entries.len()));
        self.entries
            .iter()
            .for_each(|entry| or_unwind(sorted.push(entry)));
        sorted.sort_unstable_by(|(left, _), (right, _)| {
            tick_bytes(left.len());
            left[..].cmp(right)
        });
        sorted
    }

    #[inline]
    pub(crate) fn position(&self, key: &Text) -> Option<usize> {
        let Some(index) = &self.index else {
            return self.entries.iter().position(|(known, _)| known == key);
        };
        tick_bytes(key.len());
        index
            .positions
            .find(index.hasher.hash_one(&key[..]), |&position| {
                self.entries[position].0 == *key
            })
            .copied()
    }

    /// The value of a key.
    #[inline]
    pub fn get(&self, key: &Text) -> Option<&Value> {
        self.position(key).map(|position| &self.entries[position].1)
    }

    /// Sets a key. A new one goes last.
    #[inline]
    pub fn insert(&mut self, key: Text, value: Value) {
        match self.position(&key) {
            Some(position) => self.entries[position].1 = value,
            None => self.append(key, value),
        }
    }

    /// The value of a key, which is added as null if it is missing.
    pub(crate) fn slot(&mut self, key: &Text) -> &mut Value {
        let position = self.position(key).unwrap_or_else(|| {
            self.append(key.clone(), Value::Null);
            self.entries.len() - 1
        });
        &mut self.entries[position].1
    }

    #[inline]
    fn append(&mut self, key: Text, value: Value) {
        or_unwind(self.entries.push((key, value)));
        if self.entries.len() > MAX_SCANNED {
            self.complete_index();
        }
    }

    fn complete_index(&mut self) {
        let index = self.index.get_or_insert_default();
        (index.positions.len()..self.entries.len())
            .for_each(|position| index.add(&self.entries, position));
    }

    /// Keeps the entries for which `keep`, asked in order, says so.
    pub(crate) fn retain(&mut self, mut keep: impl FnMut() -> bool) {
        self.index = None;
        self.entries.retain(|_| keep());
        if self.entries.len() > MAX_SCANNED {
            self.complete_index();
        }
    }

    pub(super) fn drain(&mut self) -> impl Iterator<Item = (Text, Value)> {
        self.index = None;
        self.entries.drain(..)
    }
}

impl Default for Object {
    fn default() -> Self {
        Self::with_capacity(0)
    }
}

impl Clone for Object {
    fn clone(&self) -> Self {
        let mut copy = Self::with_capacity(self.entries.len());
        for (key, value) in self.entries() {
            tick();
            copy.append(key.clone(), value.clone());
        }
        copy
    }
}

impl Drop for Object {
    fn drop(&mut self) {
        if self.entries.iter().any(|(_, value)| value.is_container()) {
            release(self.drain().map(|(_, value)| value));
        }
    }
}
