//! The sandboxes that are open, for closing them all when an interpreter ends.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError, Weak};

use crate::instance::Instance;

/// Each is known by its address.
#[derive(Default)]
pub(crate) struct Registry(Mutex<HashMap<usize, Weak<Instance>>>);

impl Registry {
    pub(crate) fn add(&self, instance: &Arc<Instance>) {
        self.lock()
            .insert(address(instance), Arc::downgrade(instance));
    }

    pub(crate) fn remove(&self, instance: &Instance) {
        self.lock().remove(&address(instance));
    }

    pub(crate) fn all(&self) -> Vec<Arc<Instance>> {
        self.lock().values().filter_map(Weak::upgrade).collect()
    }

    fn lock(&self) -> MutexGuard<'_, HashMap<usize, Weak<Instance>>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

fn address(instance: &Instance) -> usize {
    std::ptr::from_ref(instance).addr()
}
