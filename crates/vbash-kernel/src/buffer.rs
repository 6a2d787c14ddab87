//! A vector whose capacity is charged to the budget.

use std::ops::{Deref, DerefMut};
use std::{fmt, io};

use crate::{Lease, Resource, Result, memory_left, stop};

/// A `Vec` that charges its capacity before it grows, so its lease always covers that capacity.
/// What the items own on the heap is charged through [`hold`](Self::hold).
pub struct Buffer<T = u8> {
    items: Vec<T>,
    lease: Lease,
}

impl<T> Buffer<T> {
    /// An empty buffer.
    pub fn new() -> Self {
        Self {
            items: Vec::new(),
            lease: Lease::default(),
        }
    }

    /// An empty buffer with room for `capacity` items.
    pub fn with_capacity(capacity: usize) -> Result<Self> {
        let mut buffer = Self::new();
        buffer.reserve(capacity)?;
        Ok(buffer)
    }

    /// Charges a vector that already exists.
    pub fn adopt(items: Vec<T>) -> Result<Self> {
        let lease = Lease::new(items.capacity() * size_of::<T>())?;
        Ok(Self { items, lease })
    }

    /// Makes room for `additional` more items.
    #[inline]
    pub fn reserve(&mut self, additional: usize) -> Result<()> {
        if additional <= self.items.capacity() - self.items.len() {
            Ok(())
        } else {
            self.grow(additional)
        }
    }

    #[cold]
    fn grow(&mut self, additional: usize) -> Result<()> {
        let len = self.items.len();
        let old_capacity = self.items.capacity();
        // Doubling slows down near the limit, so that spare capacity does not refuse honest work.
        let max_step = memory_left() / 4 / size_of::<T>().max(1);
        let step = old_capacity.max(8).min(max_step);
        let needed = len.saturating_add(additional);
        let capacity = needed.max(old_capacity + step);

        let added_bytes = (capacity - old_capacity).saturating_mul(size_of::<T>());
        self.lease.grow(added_bytes)?;
        self.items
            .try_reserve_exact(capacity - len)
            .map_err(|_| stop(Resource::Memory))
    }

    /// Appends an item.
    #[inline]
    pub fn push(&mut self, item: T) -> Result<()> {
        self.reserve(1)?;
        self.items.push(item);
        Ok(())
    }

    /// Removes the last item.
    #[inline]
    pub fn pop(&mut self) -> Option<T> {
        self.items.pop()
    }

    /// Keeps the first `len` items.
    #[inline]
    pub fn truncate(&mut self, len: usize) {
        self.items.truncate(len);
    }

    /// Removes every item, and keeps the capacity.
    #[inline]
    pub fn clear(&mut self) {
        self.items.clear();
    }

    /// Removes the items in `range`.
    pub fn drain(&mut self, range: impl std::ops::RangeBounds<usize>) -> std::vec::Drain<'_, T> {
        self.items.drain(range)
    }

    /// Keeps the items that `keep` accepts.
    pub fn retain(&mut self, keep: impl FnMut(&T) -> bool) {
        self.items.retain(keep);
    }

    /// Keeps `lease`, for what the items own, as long as the buffer.
    pub fn hold(&mut self, lease: Lease) {
        self.lease.merge(lease);
    }

    /// The vector and its charge, apart: a [`Worker`](crate::Worker) can take the one while the
    /// process keeps the other.
    pub fn into_parts(self) -> (Vec<T>, Lease) {
        (self.items, self.lease)
    }
}

impl<T: Clone> Buffer<T> {
    /// Appends copies of `items`.
    #[inline]
    pub fn extend_from_slice(&mut self, items: &[T]) -> Result<()> {
        self.reserve(items.len())?;
        self.items.extend_from_slice(items);
        Ok(())
    }

    /// Cuts the buffer to `len` items, or pads it with `filler`.
    pub fn resize(&mut self, len: usize, filler: T) -> Result<()> {
        self.reserve(len.saturating_sub(self.items.len()))?;
        self.items.resize(len, filler);
        Ok(())
    }
}

impl<T> Default for Buffer<T> {
    fn default() -> Self {
        Self::new()
    }
}

impl<T> Deref for Buffer<T> {
    type Target = [T];

    #[inline]
    fn deref(&self) -> &[T] {
        &self.items
    }
}

impl<T> DerefMut for Buffer<T> {
    #[inline]
    fn deref_mut(&mut self) -> &mut [T] {
        &mut self.items
    }
}

impl<T> AsRef<[T]> for Buffer<T> {
    fn as_ref(&self) -> &[T] {
        &self.items
    }
}

impl<T: fmt::Debug> fmt::Debug for Buffer<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.items.fmt(f)
    }
}

impl io::Write for Buffer {
    fn write(&mut self, data: &[u8]) -> io::Result<usize> {
        self.extend_from_slice(data)?;
        Ok(data.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
