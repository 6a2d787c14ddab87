//! Memory: one count of the bytes in use, against one limit.

use std::marker::PhantomData;

use sandbox_core::Resource;

use super::tick::fuel_cost;
use super::{METER, stop};
use crate::Result;

/// The most memory that lasting state leaves free, so that a full sandbox can still run `rm` or
/// `unset`.
const MAX_RESERVE: usize = 4 << 20;

/// The bytes that can still be charged.
pub fn memory_left() -> usize {
    METER.with(|meter| {
        let limit = meter.limit.get().saturating_add(meter.overdraft.get());
        limit.saturating_sub(meter.used.get())
    })
}

/// Whether more than the limit is in use, as an overdraft allows.
pub(crate) fn is_overdrawn() -> bool {
    METER.with(|meter| meter.used.get() > meter.limit.get())
}

fn full_reserve(limit: usize) -> usize {
    (limit / 4).min(MAX_RESERVE)
}

/// The most that calls under `limit` can be found to have left. Between calls functions are
/// measured by an estimate, which may be up to twice what they were charged.
pub fn largest_kept_state(limit: usize) -> usize {
    limit.saturating_mul(3)
}

/// The overdraft that leaves a call room to run `unset` or `rm`, once `bytes` more are charged.
/// What it may keep does not grow.
pub(super) fn overdraft_beside(bytes: usize) -> usize {
    METER.with(|meter| {
        let limit = meter.limit.get();
        let used = meter.used.get().saturating_add(bytes);
        let needed = used.min(largest_kept_state(limit));
        let wanted = needed.saturating_add(full_reserve(limit) / 2);
        wanted.saturating_sub(limit)
    })
}

/// Charges the shell state that earlier calls have left, however much that is.
pub(crate) fn charge_kept_state(bytes: usize) -> Result<()> {
    let overdraft = overdraft_beside(bytes);
    METER.with(|meter| meter.overdraft.set(overdraft));
    charge_for(bytes, ChargeKind::Temporary)
}

/// Counts memory that is already allocated, and so cannot be refused.
pub(crate) fn count_as_used(bytes: usize) {
    METER.with(|meter| meter.used.set(meter.used.get().saturating_add(bytes)));
}

/// Makes room for the list of an in-memory folder, which may take `bytes`. Without it, a folder
/// that has filled the memory could not be removed. Several such grants do not add up.
pub(crate) fn allow_listing(bytes: usize) {
    if memory_left() < bytes {
        METER.with(|meter| meter.overdraft.set(meter.overdraft.get().max(bytes)));
    }
}

/// What a charge is for. What outlives the call must stay further from the limit, so that the next
/// call can start.
#[derive(Clone, Copy)]
pub(crate) enum ChargeKind {
    /// Given back by the end of the call. It may use all of the memory.
    Temporary,
    /// Variables and functions. They leave half of the reserve, so a script can still set some when
    /// files are at their limit.
    ShellState,
    /// In-memory files. They leave all of the reserve.
    File,
}

/// Charges `bytes`, or stops the call.
#[inline]
pub(crate) fn charge_for(bytes: usize, kind: ChargeKind) -> Result<()> {
    METER.with(|meter| {
        let limit = meter.limit.get();
        let ceiling = match kind {
            ChargeKind::Temporary => limit.saturating_add(meter.overdraft.get()),
            ChargeKind::ShellState => limit - full_reserve(limit) / 2,
            ChargeKind::File => limit - full_reserve(limit),
        };
        // Even without a limit, no allocation can exceed `isize::MAX`.
        let ceiling = ceiling.min(isize::MAX as usize);
        let used = meter.used.get().saturating_add(bytes);
        // Other kinds may already be above this ceiling. A change that needs no more memory is
        // still allowed.
        if used > ceiling && bytes > 0 {
            let stopped = stop(Resource::Memory);
            let is_lent = meter.is_shielded.get() && matches!(kind, ChargeKind::Temporary);
            if !is_lent {
                return Err(stopped);
            }
        }
        meter.used.set(used);
        // Filling the memory takes time too, so the next checkpoint comes sooner.
        meter.fuel.set(meter.fuel.get() - fuel_cost(bytes));
        Ok(())
    })
}

/// Charges shell state, which is `Send` and so cannot hold a [`Lease`]. It fails a little before a
/// lease would, which leaves the next call room to start. Pair it with [`release`].
#[inline]
pub fn charge(bytes: usize) -> Result<()> {
    charge_for(bytes, ChargeKind::ShellState)
}

/// Gives back what was charged.
#[inline]
pub fn release(bytes: usize) {
    METER.with(|meter| meter.used.set(meter.used.get().saturating_sub(bytes)));
}

/// Memory charged to the call until this is dropped. Charge *before* allocating: a failed
/// allocation would abort the host. Charging never lets another process run.
#[derive(Debug, Default)]
pub struct Lease {
    bytes: usize,
    /// Keeps a lease from being `Send`: it must be given back to the meter of the thread that took
    /// it.
    on_this_thread: PhantomData<*const ()>,
}

impl Lease {
    /// Charges `bytes`.
    #[inline]
    pub fn new(bytes: usize) -> Result<Self> {
        let mut lease = Self::default();
        lease.grow(bytes)?;
        Ok(lease)
    }

    /// Charges `bytes` more.
    #[inline]
    pub fn grow(&mut self, bytes: usize) -> Result<()> {
        charge_for(bytes, ChargeKind::Temporary)?;
        self.bytes += bytes;
        Ok(())
    }

    /// Gives back up to `bytes`.
    #[inline]
    pub fn shrink(&mut self, bytes: usize) {
        let bytes = bytes.min(self.bytes);
        release(bytes);
        self.bytes -= bytes;
    }

    /// Makes the charge exactly `bytes`.
    #[inline]
    pub fn resize(&mut self, bytes: usize) -> Result<()> {
        // At most one of these two changes anything.
        self.shrink(self.bytes.saturating_sub(bytes));
        self.grow(bytes - self.bytes)
    }

    /// Takes over the charge of `other`.
    #[inline]
    pub fn merge(&mut self, mut other: Self) {
        self.bytes += std::mem::take(&mut other.bytes);
    }

    /// The bytes charged.
    pub fn bytes(&self) -> usize {
        self.bytes
    }
}

impl Drop for Lease {
    #[inline]
    fn drop(&mut self) {
        release(self.bytes);
    }
}
