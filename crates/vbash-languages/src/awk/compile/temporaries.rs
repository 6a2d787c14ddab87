//! Hands out the slots for values that are on their way from one instruction to another.

use indexmap::IndexSet;

use super::Compiler;
use crate::awk::bytecode::{Op, Slot};
use crate::awk::data::Value;

/// The temporaries of the function or phase that is being compiled.
///
/// A slot is overwritten fastest by a value of the kind that it holds, so most expressions have one to themselves. But
/// the copy of a variable's or an element's string would keep that from growing in place. Such copies share a pool of
/// slots, where they are soon overwritten.
#[derive(Default)]
pub(super) struct Temporaries {
    /// Those whose values are yet to be read, and whether each is from the pool.
    live: Vec<(Slot, bool)>,
    idle: Vec<Slot>,
    /// Those that a call of the function must put aside. They include the first `saved_count` of `live`.
    pub(super) saved: IndexSet<Slot, foldhash::fast::RandomState>,
    saved_count: usize,
}

impl Temporaries {
    pub(super) fn live_count(&self) -> usize {
        self.live.len()
    }

    /// Ends the life of all but the first `count`.
    pub(super) fn release(&mut self, count: usize) {
        let released = self.live.drain(count..).rev();
        let pooled = released.filter_map(|(slot, is_pooled)| is_pooled.then_some(slot));
        self.idle.extend(pooled);
        self.saved_count = self.saved_count.min(count);
    }

    /// Called before a call that could come back to this function and overwrite them.
    fn save_live(&mut self) {
        let unsaved = &self.live[self.saved_count..];
        self.saved.extend(unsaved.iter().map(|&(slot, _)| slot));
        self.saved_count = self.live.len();
    }
}

impl Compiler<'_, '_> {
    /// A slot of the pool, which is taken until the enclosing [`scoped`](Self::scoped) ends.
    pub(super) fn temporary(&mut self) -> Slot {
        let slot = self.pooled_slot();
        self.keep_live(slot, true);
        slot
    }

    pub(super) fn pooled_slot(&mut self) -> Slot {
        let idle = self.temporaries.idle.pop();
        idle.unwrap_or_else(|| self.own_slot())
    }

    pub(super) fn own_slot(&mut self) -> Slot {
        self.add_slot(Value::Number(0.0), None)
    }

    pub(super) fn keep_live(&mut self, slot: Slot, is_pooled: bool) {
        self.temporaries.live.push((slot, is_pooled));
    }

    /// Notes the temporaries that a call must put aside for the sake of `op`.
    pub(super) fn save_for(&mut self, op: &Op) {
        if op.may_call() {
            self.temporaries.save_live();
        }
        // The return then drops the copy.
        if let Op::GetElement { to, .. } | Op::Share { to, .. } = *op
            && self.program.slots[to.0 as usize].1.is_none()
        {
            self.temporaries.saved.insert(to);
        }
    }
}
