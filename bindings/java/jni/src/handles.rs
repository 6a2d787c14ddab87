//! Numbers that stand for native objects. None is used twice, so a stale one is an error and never a wild pointer.

use std::collections::BTreeMap;
use std::sync::{Mutex, MutexGuard, PoisonError};

pub(crate) struct Handles<T>(Mutex<Table<T>>);

struct Table<T> {
    last: i64,
    objects: BTreeMap<i64, T>,
}

impl<T: Clone> Handles<T> {
    pub const fn new() -> Self {
        Self(Mutex::new(Table {
            last: 0,
            objects: BTreeMap::new(),
        }))
    }

    pub fn insert(&self, object: T) -> i64 {
        let mut table = self.table();
        table.last += 1;
        let handle = table.last;
        table.objects.insert(handle, object);
        handle
    }

    pub fn get(&self, handle: i64) -> Option<T> {
        self.table().objects.get(&handle).cloned()
    }

    pub fn remove(&self, handle: i64) -> Option<T> {
        self.table().objects.remove(&handle)
    }

    fn table(&self) -> MutexGuard<'_, Table<T>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
