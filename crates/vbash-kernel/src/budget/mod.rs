//! The budget: [`tick()`] for time and stack, [`Lease`] for memory.
//!
//! The meter is thread-local, because all processes of a kernel share one thread, and because jaq's
//! value trait and sort comparators have no argument through which to pass it.

mod disk;
mod memory;
mod shield;
mod tick;

use std::cell::Cell;

use sandbox_core::{ByteSize, Exit, Resource};

pub(crate) use self::disk::{charge_disk, release_disk};
pub(crate) use self::memory::{
    ChargeKind, allow_listing, charge_for, charge_kept_state, count_as_used, is_overdrawn,
};
pub use self::memory::{Lease, charge, largest_kept_state, memory_left, release};
pub(crate) use self::shield::with_stopping;
pub use self::shield::without_stopping;
pub(crate) use self::tick::{drain_fuel, set_stack_floor};
pub use self::tick::{require_stack, tick, tick_bytes};
use crate::Error;
use crate::call::StopReason;
use crate::scheduler;

/// The readings of the kernel that this thread is running. Outside one, as on a worker, memory has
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

/// The readings that each call has to itself.
#[derive(Clone, Copy)]
pub(crate) struct Allowance {
    overdraft: usize,
    disk_left: i64,
}

impl Allowance {
    pub(crate) fn new(disk_limit: Option<ByteSize>) -> Self {
        let disk_left = disk_limit.and_then(|limit| i64::try_from(limit.0).ok());
        Self {
            overdraft: 0,
            disk_left: disk_left.unwrap_or(i64::MAX),
        }
    }

    /// With room to start and to run `kill`, however much memory the jobs hold.
    pub(crate) fn with_room_to_start(self) -> Self {
        let overdraft = memory::overdraft_beside(crate::stack::STEP);
        Self { overdraft, ..self }
    }

    pub(crate) fn without_overdraft(self) -> Self {
        Self {
            overdraft: 0,
            ..self
        }
    }
}

pub(crate) fn allowance() -> Allowance {
    METER.with(|meter| Allowance {
        overdraft: meter.overdraft.get(),
        disk_left: meter.disk_left.get(),
    })
}

pub(crate) fn set_allowance(allowance: Allowance) {
    METER.with(|meter| {
        meter.overdraft.set(allowance.overdraft);
        meter.disk_left.set(allowance.disk_left);
    });
}

/// Lends the thread's meter to one kernel. A host callback may run another sandbox, so the old
/// readings return.
pub(crate) struct MeterScope {
    stack_floor: usize,
    used: usize,
    limit: usize,
    allowance: Allowance,
}

impl MeterScope {
    pub(crate) fn enter(used: usize, limit: usize) -> Self {
        drain_fuel();
        let outer = METER.with(|meter| Self {
            stack_floor: meter.stack_floor.replace(0),
            used: meter.used.replace(used),
            limit: meter.limit.replace(limit),
            allowance: allowance(),
        });
        set_allowance(Allowance::new(None));
        outer
    }
}

impl Drop for MeterScope {
    fn drop(&mut self) {
        drain_fuel();
        set_allowance(self.allowance);
        METER.with(|meter| {
            meter.stack_floor.set(self.stack_floor);
            meter.used.set(self.used);
            meter.limit.set(self.limit);
        });
    }
}
