//! Coroutines and their pooled stacks.

#![allow(unsafe_code)]

use std::cell::{Cell, RefCell};
use std::marker::PhantomData;
use std::ptr;

use corosensei::stack::{DefaultStack, Stack};
use corosensei::{Coroutine, CoroutineResult, Yielder};
use sandbox_core::Resource;

use crate::{Lease, Result, budget};

/// Address space only: pages are committed, and charged, as they are reached.
const SIZE: usize = 16 << 20;
/// Left for what runs between two ticks, such as a regex compiler or a recursive `Drop`.
const RED_ZONE: usize = 1 << 20;
/// How far ahead of its use a stack is charged, so that not every call needs a new charge.
pub(crate) const STEP: usize = 32 << 10;
const POOL_SIZE: usize = 16;
/// A stack that went deeper is unmapped, to give its pages back.
const POOLED_DEPTH: usize = 256 << 10;

thread_local! {
    static POOL: RefCell<Vec<DefaultStack>> = const { RefCell::new(Vec::new()) };
    /// How the running fiber suspends itself. It is null outside a fiber.
    static YIELDER: Cell<*const Yielder<(), ()>> = const { Cell::new(ptr::null()) };
}

/// Code with a stack of its own. Dropping one that has not finished unwinds it.
pub(crate) struct Fiber<'a> {
    coroutine: Coroutine<(), (), ()>,
    borrows: PhantomData<&'a ()>,
}

impl<'a> Fiber<'a> {
    /// A fiber that has not started, and the charge for its stack.
    pub(crate) fn new(body: impl FnOnce() + 'a) -> Result<(Self, StackUse)> {
        let lease = Lease::new(STEP)?;
        let stack = match POOL.with_borrow_mut(Vec::pop) {
            Some(pooled) => pooled,
            None => DefaultStack::new(SIZE).map_err(|_| budget::stop(Resource::Memory))?,
        };
        let stack_use = StackUse {
            base: stack.base().get(),
            lease,
        };
        // SAFETY: `body` lives for 'a, which bounds this value, and the coroutine is finished or
        // unwound when the value is dropped. Nothing in this crate leaks a fiber that borrows.
        let coroutine = unsafe {
            Coroutine::with_stack_unchecked(stack, |yielder: &Yielder<(), ()>, ()| {
                YIELDER.set(yielder);
                body();
            })
        };
        let fiber = Self {
            coroutine,
            borrows: PhantomData,
        };
        Ok((fiber, stack_use))
    }

    /// Runs it until it suspends, and tells whether it has finished instead.
    pub(crate) fn resume(&mut self) -> bool {
        let outer = YIELDER.get();
        let result = self.coroutine.resume(());
        YIELDER.set(outer);
        matches!(result, CoroutineResult::Return(()))
    }

    /// Returns the stack of a finished fiber to the thread's pool.
    pub(crate) fn recycle(self, stack_use: &StackUse) {
        POOL.with_borrow_mut(|pool| {
            if pool.len() < POOL_SIZE && stack_use.lease.bytes() <= POOLED_DEPTH {
                pool.push(self.coroutine.into_stack());
            }
        });
    }
}

/// Returns from the running fiber to whoever resumed it. Outside a fiber it does nothing.
pub(crate) fn suspend() {
    let yielder = YIELDER.get();
    // SAFETY: the pointer is null or was set by the fiber that is running now, on whose stack the
    // yielder lives: `resume` restores the outer value whenever a fiber stops running.
    if let Some(running) = unsafe { yielder.as_ref() } {
        running.suspend(());
        YIELDER.set(yielder);
    }
}

/// How deep a fiber's stack has been, as a memory charge. The charge only grows, because pages once
/// touched stay committed.
pub(crate) struct StackUse {
    base: usize,
    lease: Lease,
}

impl StackUse {
    /// The lowest address that is charged. Stacks grow down from `base`.
    pub(crate) fn floor(&self) -> usize {
        self.base - self.lease.bytes()
    }

    /// Charges the stack down to `position`, unless that is too deep.
    pub(crate) fn reach(&mut self, position: usize) -> Result<()> {
        if position > self.floor() {
            return Ok(());
        }
        let depth = self.base - position + STEP;
        if depth > SIZE - RED_ZONE {
            return Err(budget::stop(Resource::Depth));
        }
        self.lease.resize(depth)?;
        budget::set_stack_floor(self.floor());
        Ok(())
    }
}
