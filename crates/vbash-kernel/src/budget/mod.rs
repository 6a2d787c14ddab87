//! The budget: [`tick()`] for time and stack, [`Lease`] for memory.
//!
//! The meter is thread-local, because all processes of a call share one thread, and because jaq's
//! value trait and sort comparators have no argument through which to pass it.

mod disk;
mod memory;
mod shield;
mod tick;

use std::cell::Cell;

use sandbox_core::{Exit, Resource};

pub(crate) use self::disk::{charge_disk, release_disk};
pub(crate) use self::memory::{ChargeKind, allow_listing, charge_for};
pub use self::memory::{Lease, charge, largest_kept_state, memory_left, release};
pub use self::shield::without_stopping;
pub(crate) use self::tick::{drain_fuel, set_stack_floor};
pub use self::tick::{require_stack, tick, tick_bytes};
use crate::Error;
use crate::scheduler::{self, StopReason};

/// The readings of the call that this thread is running. Outside a call, as on a worker, memory has
/// no limit.
struct Meter {
    /// Ticks left until the next checkpoint. It may go below zero, since a charge spends fuel but
    /// never refills it.
    fuel: Cell<isize>,
    /// The lowest stack address that has been charged.
    stack_floor: Cell<usize>,
    /// Bytes of memory that are charged.
    used: Cell<usize>,
    limit: Cell<usize>,
    /// Bytes above the limit that temporary data may use, so that a full sandbox can be emptied.
    overdraft: Cell<usize>,
    /// Bytes by which the host's files may still grow.
    disk_left: Cell<i64>,
    /// Whether [`without_stopping`] is running.
    is_shielded: Cell<bool>,
}

thread_local! {
    static METER: Meter = const {
        Meter {
            fuel: Cell::new(0),
            stack_floor: Cell::new(0),
            used: Cell::new(0),
            limit: Cell::new(usize::MAX),
            overdraft: Cell::new(0),
            disk_left: Cell::new(i64::MAX),
            is_shielded: Cell::new(false),
        }
    };
}

/// Ends the whole call because `resource` ran out.
pub fn stop(resource: Resource) -> Error {
    if let Some(scheduler) = scheduler::current() {
        scheduler.stop(StopReason::Exit(Exit::Limit(resource)));
    }
    Error::Stopped
}

/// Lends the thread's meter to one call. A host callback may run another sandbox, so the old
/// readings return.
pub(crate) struct MeterScope {
    stack_floor: usize,
    used: usize,
    limit: usize,
    overdraft: usize,
    disk_left: i64,
}

impl MeterScope {
    pub(crate) fn enter(used: usize, limit: usize, disk_limit: u64) -> Self {
        let disk_limit = i64::try_from(disk_limit).unwrap_or(i64::MAX);
        drain_fuel();
        METER.with(|meter| Self {
            stack_floor: meter.stack_floor.replace(0),
            used: meter.used.replace(used),
            limit: meter.limit.replace(limit),
            overdraft: meter.overdraft.replace(0),
            disk_left: meter.disk_left.replace(disk_limit),
        })
    }
}

impl Drop for MeterScope {
    fn drop(&mut self) {
        drain_fuel();
        METER.with(|meter| {
            meter.stack_floor.set(self.stack_floor);
            meter.used.set(self.used);
            meter.limit.set(self.limit);
            meter.overdraft.set(self.overdraft);
            meter.disk_left.set(self.disk_left);
        });
    }
}
