//! Arrays.

use std::ops::{Deref, DerefMut};

use vbash_kernel::{Buffer, or_unwind};

use super::{Value, boxed_buffer, release};
use crate::tick;

/// The items of an array. It derefs to a slice.
pub struct Array(Buffer<Value>);

impl Array {
    pub(crate) fn with_capacity(capacity: usize) -> Self {
        Self(boxed_buffer(capacity))
    }

    /// Appends an item.
    #[inline]
    pub fn push(&mut self, item: Value) {
        or_unwind(self.0.push(item));
    }

    pub(crate) fn drain(&mut self) -> impl Iterator<Item = Value> {
        self.0.drain(..)
    }

    pub(crate) fn retain(&mut self, keep: impl FnMut(&Value) -> bool) {
        self.0.retain(keep);
    }

    /// Lengthens it with nulls.
    pub(crate) fn pad_to(&mut self, len: usize) {
        let missing = len.saturating_sub(self.len());
        self.extend(std::iter::repeat_n(Value::Null, missing));
    }
}

impl Extend<Value> for Array {
    fn extend<I: IntoIterator<Item = Value>>(&mut self, items: I) {
        let items = items.into_iter();
        or_unwind(self.0.reserve(items.size_hint().0));
        for item in items {
            tick();
            self.push(item);
        }
    }
}

impl Default for Array {
    fn default() -> Self {
        Self::with_capacity(0)
    }
}

impl Clone for Array {
    fn clone(&self) -> Self {
        let mut copy = Self::with_capacity(self.len());
        copy.extend(self.iter().cloned());
        copy
    }
}

impl Deref for Array {
    type Target = [Value];

    #[inline]
    fn deref(&self) -> &[Value] {
        &self.0
    }
}

impl DerefMut for Array {
    fn deref_mut(&mut self) -> &mut [Value] {
        &mut self.0
    }
}

impl Drop for Array {
    fn drop(&mut self) {
        if self.iter().any(Value::is_container) {
            release(self.drain());
        }
    }
}
