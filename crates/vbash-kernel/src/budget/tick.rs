//! Time and stack.
//!
//! A tick only subtracts from a counter, the fuel, and compares the stack pointer with what is
//! charged. When either runs out, the scheduler's checkpoint does the real checks. Whoever needs
//! those sooner drains the fuel.

use super::METER;
use super::shield::is_shielded;
use crate::{Error, Result, scheduler, worker};

/// Ticks between two looks at the clock.
const FUEL: isize = 128;
const BYTES_PER_TICK: usize = 128;

/// Checks cancellation, the deadline, signals and the stack, and lets other processes run. It costs
/// about a nanosecond: call it on every loop back-edge and recursion. Reads and writes call it
/// themselves.
///
/// Other processes may run inside it, so hold no borrow of anything that they share.
#[inline]
pub fn tick() -> Result<()> {
    spend(1)
}

/// A [`tick`] for a step that handled this many bytes.
#[inline]
pub fn tick_bytes(bytes: usize) -> Result<()> {
    spend(fuel_cost(bytes))
}

/// The fuel that handling `bytes` takes. It is capped at a full tank, which already forces a
/// checkpoint.
#[inline]
pub(super) fn fuel_cost(bytes: usize) -> isize {
    let ticks = 1 + bytes / BYTES_PER_TICK;
    ticks.min(FUEL as usize) as isize
}

#[inline]
fn spend(cost: isize) -> Result<()> {
    let may_continue = METER.with(|meter| {
        let fuel = meter.fuel.get() - cost;
        meter.fuel.set(fuel);
        fuel > 0 && stack_position() > meter.stack_floor.get()
    });
    if may_continue { Ok(()) } else { refuel() }
}

#[cold]
fn refuel() -> Result<()> {
    // The fuel stays at zero if the checks fail. That makes the error sticky: every later tick
    // comes here too.
    drain_fuel();
    if is_shielded() {
        return Ok(());
    }
    match scheduler::current() {
        Some(scheduler) => scheduler.checkpoint(stack_position())?,
        // A worker thread has no scheduler. It stops once nobody waits for it.
        None if worker::is_abandoned() => return Err(Error::Stopped),
        None => {}
    }
    METER.with(|meter| meter.fuel.set(FUEL));
    Ok(())
}

/// The address of a local variable, which stands in for the stack pointer.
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

/// Checks that `bytes` of stack are left, before foreign code recurses without ticking. One
/// mebibyte is always left.
pub fn require_stack(bytes: usize) -> Result<()> {
    match scheduler::current() {
        Some(scheduler) => scheduler.checkpoint(stack_position().saturating_sub(bytes)),
        None => Ok(()),
    }
}
