//! A cache that stays within a share of the memory budget.

use std::cell::RefCell;
use std::hash::Hash;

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
