//! Memory charges that travel with the data they pay for.

use std::ops::{Deref, DerefMut};

use vbash_kernel::{Error, Lease, Result};

use super::Shared;

/// Charges bytes that a [`Charge`] will release. Passing data may use the room that lasting data must leave free, so that
/// a full shell can still run `unset`.
#[inline]
fn charge(bytes: usize) -> Result<()> {
    Lease::new(bytes).map(std::mem::forget)
}

/// Fails if keeping what has been allocated would leave the next call no room to start.
#[inline]
pub(crate) fn check_room_to_keep() -> Result<()> {
    vbash_kernel::charge(1).map(|()| vbash_kernel::release(1))
}

/// A copy whose memory is charged first.
pub(crate) trait TryClone: Sized {
    fn try_clone(&self) -> Result<Self>;
}

/// Makes shared data one's own, to change it.
#[inline]
pub(crate) fn unshare<T: TryClone>(shared: &mut Shared<T>) -> Result<&mut T> {
    if !shared.is_unique() {
        copy_shared(shared)?;
    }
    Shared::get_mut(shared).ok_or(Error::Stopped)
}

#[cold]
fn copy_shared<T: TryClone>(shared: &mut Shared<T>) -> Result<()> {
    *shared = Shared::new(shared.try_clone()?);
    Ok(())
}

/// The same for cleaning up, which must go on even if memory has run out and the call is stopping.
#[inline]
pub(crate) fn unshare_regardless<T: TryClone + Clone>(shared: &mut Shared<T>) -> &mut T {
    if !shared.is_unique()
        && let Ok(copy) = shared.try_clone()
    {
        *shared = Shared::new(copy);
    }
    Shared::make_mut(shared)
}

/// Bytes charged to the running call. Unlike a lease it may outlive the call, as the shell's state does.
#[derive(Debug, Default)]
pub(crate) struct Charge(usize);

impl Charge {
    pub fn new(bytes: usize) -> Result<Self> {
        charge(bytes)?;
        Ok(Self(bytes))
    }

    #[inline]
    pub fn grow(&mut self, bytes: usize) -> Result<()> {
        charge(bytes)?;
        self.0 += bytes;
        Ok(())
    }

    #[inline]
    pub fn shrink(&mut self, bytes: usize) {
        drop(Self(bytes.min(self.0)));
        self.0 = self.0.saturating_sub(bytes);
    }

    pub fn bytes(&self) -> usize {
        self.0
    }
}

/// A plain clone of charged data is not charged: see [`unshare_regardless`].
impl Clone for Charge {
    fn clone(&self) -> Self {
        Self(0)
    }
}

impl Drop for Charge {
    #[inline]
    fn drop(&mut self) {
        if self.0 > 0 {
            vbash_kernel::release(self.0);
        }
    }
}

/// A vector whose capacity is charged.
#[derive(Debug)]
pub(crate) struct ChargedVec<T> {
    items: Vec<T>,
    charge: Charge,
}

impl<T> ChargedVec<T> {
    #[inline]
    pub fn reserve(&mut self, additional: usize) -> Result<()> {
        if self.items.capacity() - self.items.len() < additional {
            self.grow(additional)
        } else {
            Ok(())
        }
    }

    #[cold]
    fn grow(&mut self, additional: usize) -> Result<()> {
        let capacity = self.items.capacity();
        let smallest = (32 / size_of::<T>()).max(4);
        let wanted = self
            .items
            .len()
            .saturating_add(additional)
            .max(capacity + capacity / 2)
            .max(smallest);
        self.charge
            .grow((wanted - capacity).saturating_mul(size_of::<T>()))?;
        self.items.reserve_exact(wanted - self.items.len());
        Ok(())
    }

    /// An empty one with no room to spare.
    pub fn with_capacity(capacity: usize) -> Result<Self> {
        Ok(Self {
            charge: Charge::new(capacity.saturating_mul(size_of::<T>()))?,
            items: Vec::with_capacity(capacity),
        })
    }

    #[inline(always)]
    pub fn push(&mut self, item: T) -> Result<()> {
        self.reserve(1)?;
        self.items.push(item);
        Ok(())
    }

    pub fn insert(&mut self, index: usize, item: T) -> Result<()> {
        self.reserve(1)?;
        self.items.insert(index, item);
        Ok(())
    }

    pub fn pop(&mut self) -> Option<T> {
        self.items.pop()
    }

    pub fn truncate(&mut self, length: usize) {
        self.items.truncate(length);
    }

    pub fn clear(&mut self) {
        self.items.clear();
    }

    pub fn retain(&mut self, keep: impl FnMut(&T) -> bool) {
        self.items.retain(keep);
    }

    pub fn drain(&mut self, range: impl std::ops::RangeBounds<usize>) -> std::vec::Drain<'_, T> {
        self.items.drain(range)
    }

    /// Also charges for what holds this vector.
    pub fn charge_extra(&mut self, bytes: usize) -> Result<()> {
        self.charge.grow(bytes)
    }

    pub fn capacity(&self) -> usize {
        self.items.capacity()
    }

    pub fn charged(&self) -> usize {
        self.charge.bytes()
    }

    pub fn collect(items: impl IntoIterator<Item = T>) -> Result<Self> {
        let mut collected = Self::default();
        for item in items {
            vbash_kernel::tick()?;
            collected.push(item)?;
        }
        Ok(collected)
    }
}

impl<T: Clone> ChargedVec<T> {
    #[inline]
    pub fn extend(&mut self, items: &[T]) -> Result<()> {
        self.reserve(items.len())?;
        self.items.extend_from_slice(items);
        Ok(())
    }

    pub fn resize(&mut self, length: usize, filler: T) -> Result<()> {
        self.reserve(length.saturating_sub(self.len()))?;
        self.items.resize(length, filler);
        Ok(())
    }

    pub fn copy_of(items: &[T]) -> Result<Self> {
        let mut copy = Self::default();
        copy.extend(items)?;
        Ok(copy)
    }

    pub fn splice(&mut self, range: std::ops::Range<usize>, replacement: &[T]) -> Result<()> {
        self.reserve(replacement.len())?;
        self.items.splice(range, replacement.iter().cloned());
        Ok(())
    }
}

impl<T: Clone> TryClone for ChargedVec<T> {
    fn try_clone(&self) -> Result<Self> {
        Self::copy_of(self)
    }
}

impl<T> Default for ChargedVec<T> {
    fn default() -> Self {
        Self {
            items: Vec::new(),
            charge: Charge::default(),
        }
    }
}

impl<T> Deref for ChargedVec<T> {
    type Target = [T];

    #[inline]
    fn deref(&self) -> &[T] {
        &self.items
    }
}

impl<T> DerefMut for ChargedVec<T> {
    #[inline]
    fn deref_mut(&mut self) -> &mut [T] {
        &mut self.items
    }
}
