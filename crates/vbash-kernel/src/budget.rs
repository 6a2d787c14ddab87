//! The budget: [`tick`] for time and stack, [`Lease`] for memory.
//!
//! The meter is thread-local, because all processes of a call share one thread, and because jaq's value trait
//! and sort comparators have no argument through which to pass it.

use std::cell::Cell;
use std::marker::PhantomData;
use std::panic::{self, AssertUnwindSafe};

use sandbox_core::{Exit, Resource};

use crate::{Error, Result, scheduler, worker};

/// Ticks between two looks at the clock.
const FUEL: isize = 128;
const BYTES_PER_TICK: usize = 128;
/// The most memory that lasting state leaves free, so that a full sandbox can still run `rm` or `unset`.
const MAX_RESERVE: usize = 4 << 20;

struct Meter {
    fuel: Cell<isize>,
    /// The lowest stack address that has been charged.
    stack_floor: Cell<usize>,
    used: Cell<usize>,
    limit: Cell<usize>,
}

thread_local! {
    static METER: Meter = const {
        Meter { fuel: Cell::new(0), stack_floor: Cell::new(0), used: Cell::new(0), limit: Cell::new(usize::MAX) }
    };
}

/// Checks cancellation, the deadline, signals and the stack, and lets other processes run. It costs about a
/// nanosecond: call it on every loop back-edge and recursion. Reads and writes call it themselves.
///
/// Other processes may run inside it, so hold no borrow of anything that they share.
#[inline]
pub fn tick() -> Result<()> {
    spend(1)
}

/// A [`tick`] for a step that handled this many bytes.
#[inline]
pub fn tick_bytes(bytes: usize) -> Result<()> {
    spend(cost(bytes))
}

#[inline]
fn cost(bytes: usize) -> isize {
    (1 + bytes / BYTES_PER_TICK).min(FUEL as usize) as isize
}

#[inline]
fn spend(cost: isize) -> Result<()> {
    let within = METER.with(|meter| {
        meter.fuel.set(meter.fuel.get() - cost);
        meter.fuel.get() > 0 && stack_position() > meter.stack_floor.get()
    });
    if within { Ok(()) } else { refuel() }
}

#[cold]
fn refuel() -> Result<()> {
    drain_fuel();
    match scheduler::current() {
        Some(scheduler) => scheduler.checkpoint(stack_position())?,
        None if worker::is_abandoned() => return Err(Error::Stopped),
        None => {}
    }
    METER.with(|meter| meter.fuel.set(FUEL));
    Ok(())
}

#[inline(always)]
fn stack_position() -> usize {
    let marker = std::mem::MaybeUninit::<u8>::uninit();
    marker.as_ptr().addr()
}

/// Makes the next tick look at everything.
pub(crate) fn drain_fuel() {
    METER.with(|meter| meter.fuel.set(0));
}

pub(crate) fn set_stack_floor(floor: usize) {
    METER.with(|meter| meter.stack_floor.set(floor));
}

/// Checks that `bytes` of stack are left, before foreign code recurses without ticking. One mebibyte is always left.
pub fn require_stack(bytes: usize) -> Result<()> {
    scheduler::current().map_or(Ok(()), |scheduler| {
        scheduler.checkpoint(stack_position().saturating_sub(bytes))
    })
}

/// Ends the whole call because `resource` ran out.
pub fn stop(resource: Resource) -> Error {
    if let Some(scheduler) = scheduler::current() {
        scheduler.stop(Ok(Exit::Limit(resource)));
    }
    Error::Stopped
}

/// What unwinds from [`or_unwind`] to [`catch_stop`].
struct Unwinding(Error);

/// Unwraps `result`, or unwinds to the nearest [`catch_stop`]. It is for callbacks that cannot return an error,
/// such as a comparator.
#[inline]
pub fn or_unwind<T>(result: Result<T>) -> T {
    result.unwrap_or_else(|error| panic::resume_unwind(Box::new(Unwinding(error))))
}

/// Runs `body`, turning an [`or_unwind`] inside it back into its error.
pub fn catch_stop<T>(body: impl FnOnce() -> T) -> Result<T> {
    panic::catch_unwind(AssertUnwindSafe(body)).map_err(|payload| {
        match payload.downcast::<Unwinding>() {
            Ok(unwinding) => unwinding.0,
            Err(other) => panic::resume_unwind(other),
        }
    })
}

/// The bytes that can still be charged.
pub fn memory_left() -> usize {
    METER.with(|meter| meter.limit.get().saturating_sub(meter.used.get()))
}

/// How close to the limit a charge may come.
#[derive(Clone, Copy)]
pub(crate) enum Tenure {
    Call,
    ShellState,
    File,
}

#[inline]
pub(crate) fn charge_for(bytes: usize, tenure: Tenure) -> Result<()> {
    METER.with(|meter| {
        let limit = meter.limit.get();
        let reserve = match tenure {
            Tenure::Call => 0,
            Tenure::ShellState => (limit / 4).min(MAX_RESERVE) / 2,
            Tenure::File => (limit / 4).min(MAX_RESERVE),
        };
        let used = meter.used.get().saturating_add(bytes);
        if used > (limit - reserve).min(isize::MAX as usize) && bytes > 0 {
            return Err(stop(Resource::Memory));
        }
        meter.used.set(used);
        meter.fuel.set(meter.fuel.get() - cost(bytes));
        Ok(())
    })
}

/// Charges shell state, which is `Send` and so cannot hold a [`Lease`]. It fails a little before a lease would,
/// which leaves the next call room to start. Pair it with [`release`].
#[inline]
pub fn charge(bytes: usize) -> Result<()> {
    charge_for(bytes, Tenure::ShellState)
}

/// Gives back what was charged.
#[inline]
pub fn release(bytes: usize) {
    METER.with(|meter| meter.used.set(meter.used.get().saturating_sub(bytes)));
}

/// Memory charged to the call until this is dropped. Charge *before* allocating: a failed allocation would
/// abort the host. Charging never lets another process run.
#[derive(Debug, Default)]
pub struct Lease {
    bytes: usize,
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
        charge_for(bytes, Tenure::Call)?;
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

/// Lends the thread's meter to one call. A host callback may run another sandbox, so the old readings return.
pub(crate) struct MeterScope {
    stack_floor: usize,
    used: usize,
    limit: usize,
}

impl MeterScope {
    pub(crate) fn enter(used: usize, limit: usize) -> Self {
        drain_fuel();
        METER.with(|meter| Self {
            stack_floor: meter.stack_floor.replace(0),
            used: meter.used.replace(used),
            limit: meter.limit.replace(limit),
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
        });
    }
}
