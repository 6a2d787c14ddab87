//! Objects, which keep their keys in the order in which they came.

use std::rc::Rc;

use vbash_kernel::{Buffer, or_unwind};

use super::heap::drop_children;
use super::{Keys, Text, Value, boxed_buffer};
use crate::{tick, tick_bytes};

/// The entries of an object: a value for each of its keys.
pub struct Object {
    keys: Rc<Keys>,
    pub(super) values: Buffer<Value>,
}

impl Object {
    pub(crate) fn with_capacity(capacity: usize) -> Self {
        Self {
            keys: Rc::new(Keys::with_capacity(capacity)),
            values: boxed_buffer(capacity),
        }
    }

    /// An object that shares its keys. `values` is a [`boxed_buffer`] with one item for each of them.
    #[inline]
    pub(crate) fn with_keys(keys: &Rc<Keys>, values: Buffer<Value>) -> Self {
        debug_assert_eq!(keys.len(), values.len());
        Self {
            keys: Rc::clone(keys),
            values,
        }
    }

    #[inline]
    pub(crate) fn len(&self) -> usize {
        self.values.len()
    }

    #[inline]
    pub(crate) fn is_empty(&self) -> bool {
        self.values.is_empty()
    }

    #[inline]
    pub(crate) fn keys(&self) -> &[Text] {
        &self.keys
    }

    #[inline]
    pub(crate) fn values(&self) -> &[Value] {
        &self.values
    }

    /// Its keys and values.
    #[inline]
    pub fn entries(&self) -> impl Iterator<Item = (&Text, &Value)> {
        self.keys.iter().zip(self.values.iter())
    }

    /// The same, in the order of the keys.
    pub(crate) fn sorted_entries(&self) -> Buffer<(&Text, &Value)> {
        let mut sorted = or_unwind(Buffer::with_capacity(self.len()));
        self.entries()
            .for_each(|entry| or_unwind(sorted.push(entry)));
        sorted.sort_unstable_by(|(left, _), (right, _)| {
            tick_bytes(left.len());
            left[..].cmp(right)
        });
        sorted
    }

    #[inline]
    pub(crate) fn position(&self, key: &Text) -> Option<usize> {
        self.keys.position(key)
    }

    /// The value of a key.
    #[inline]
    pub fn get(&self, key: &Text) -> Option<&Value> {
        self.position(key).map(|position| &self.values[position])
    }

    /// Sets a key. A new one goes last.
    #[inline]
    pub fn insert(&mut self, key: Text, value: Value) {
        match self.position(&key) {
            Some(position) => self.values[position] = value,
            None => self.append(key, value),
        }
    }

    /// The value of a key, which is added as null if it is missing.
    pub(crate) fn slot(&mut self, key: &Text) -> &mut Value {
        let position = self.position(key).unwrap_or_else(|| {
            self.append(key.clone(), Value::Null);
            self.len() - 1
        });
        &mut self.values[position]
    }

    #[inline]
    fn append(&mut self, key: Text, value: Value) {
        Rc::make_mut(&mut self.keys).push(key);
        or_unwind(self.values.push(value));
    }

    /// Keeps the entries whose verdict is true.
    pub(crate) fn retain(&mut self, verdicts: &[bool]) {
        let mut for_keys = verdicts.iter();
        Rc::make_mut(&mut self.keys).retain(|| for_keys.next() == Some(&true));
        let mut for_values = verdicts.iter();
        self.values.retain(|_| for_values.next() == Some(&true));
    }
}

impl Default for Object {
    fn default() -> Self {
        Self::with_capacity(0)
    }
}

impl Clone for Object {
    fn clone(&self) -> Self {
        let mut values = boxed_buffer(self.len());
        for value in self.values() {
            tick();
            or_unwind(values.push(value.clone()));
        }
        Self::with_keys(&self.keys, values)
    }
}

impl Drop for Object {
    #[inline]
    fn drop(&mut self) {
        drop_children(&mut self.values);
    }
}
