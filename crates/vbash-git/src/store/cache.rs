//! Caches that stay within a share of the memory budget.

use std::cell::RefCell;
use std::hash::Hash;

use super::Object;
use crate::prelude::*;

const ENTRY_OVERHEAD: usize = 160;

/// It keeps two generations. When the young one is full, the old one is dropped.
pub struct Cache<K, V> {
    generations: RefCell<[Generation<K, V>; 2]>,
    capacity: usize,
}

struct Generation<K, V> {
    items: HashMap<K, (V, usize)>,
    bytes: usize,
    table: Lease,
}

impl<K, V> Default for Generation<K, V> {
    fn default() -> Self {
        Self {
            items: HashMap::default(),
            bytes: 0,
            table: Lease::default(),
        }
    }
}

impl<K: Hash + Eq + Copy, V: Clone> Cache<K, V> {
    /// A cache of at most `bytes`, and less when memory is short.
    pub fn new(bytes: usize) -> Self {
        Self {
            generations: RefCell::default(),
            capacity: bytes.min(vbash_kernel::memory_left() / 8) / 2,
        }
    }

    pub fn get(&self, key: K) -> Result<Option<V>> {
        let [young, old] = &mut *self.generations.borrow_mut();
        if let Some((value, _)) = young.items.get(&key) {
            return Ok(Some(value.clone()));
        }
        let Some((value, bytes)) = old.items.remove(&key) else {
            return Ok(None);
        };
        self.store(young, old, key, value.clone(), bytes)?;
        Ok(Some(value))
    }

    /// Keeps `value`, which has charged its own `bytes`.
    pub fn insert(&self, key: K, value: V, bytes: usize) -> Result<()> {
        let [young, old] = &mut *self.generations.borrow_mut();
        if bytes > self.capacity {
            Ok(())
        } else {
            self.store(young, old, key, value, bytes)
        }
    }

    fn store(
        &self,
        young: &mut Generation<K, V>,
        old: &mut Generation<K, V>,
        key: K,
        value: V,
        bytes: usize,
    ) -> Result<()> {
        if young.bytes + bytes > self.capacity {
            *old = std::mem::take(young);
        }
        young.table.grow(ENTRY_OVERHEAD)?;
        young.bytes += bytes + ENTRY_OVERHEAD;
        young.items.insert(key, (value, bytes));
        Ok(())
    }
}

/// The last few small objects from packs. A walk reads each commit and tree once more as the parent's,
/// and this saves that search of the pack's index.
pub struct Recent {
    slots: RefCell<Buffer<Option<(Id, Object)>>>,
    largest: usize,
}

impl Recent {
    const SLOTS: usize = 64;

    pub fn new() -> Result<Self> {
        let mut slots = Buffer::new();
        slots.resize(Self::SLOTS, None)?;
        Ok(Self {
            slots: RefCell::new(slots),
            largest: (16 << 10).min(vbash_kernel::memory_left() / 64 / Self::SLOTS),
        })
    }

    fn slot(id: Id) -> usize {
        usize::from(id.first_byte()) % Self::SLOTS
    }

    pub fn get(&self, id: Id) -> Option<Object> {
        match &self.slots.borrow()[Self::slot(id)] {
            Some((known, object)) if *known == id => Some(object.clone()),
            _ => None,
        }
    }

    pub fn insert(&self, id: Id, object: &Object) {
        if object.data.len() <= self.largest {
            self.slots.borrow_mut()[Self::slot(id)] = Some((id, object.clone()));
        }
    }
}
