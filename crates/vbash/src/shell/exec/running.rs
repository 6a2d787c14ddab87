//! Remembers which command is running, for `BASH_COMMAND`.
//!
//! That takes a hold on the command's pipeline. Taking and dropping one are locked instructions, which would cost as
//! much as a small command itself. So a loop's pipelines stay held until the complete command has ended.

use std::sync::Arc;

use crate::shell::Shell;
use crate::syntax::tree::Command;

const SLOT_BITS: u32 = 7;
/// How many commands run before the slots are worth allocating.
const WARM_UP: u32 = 32;

/// A pipeline, and a place in it.
pub(in crate::shell) type Stage = (Arc<[Command]>, usize);

#[derive(Default)]
pub(in crate::shell) struct HeldPipelines {
    slots: Vec<Option<Arc<[Command]>>>,
    /// The running command's slot and place. Without it, that command is in the shell's context.
    running: Option<(usize, usize)>,
    commands_run: u32,
}

#[inline]
fn slot_of(commands: &Arc<[Command]>) -> usize {
    let mixed = (commands.as_ptr().addr() as u64).wrapping_mul(0x9e37_79b9_7f4a_7c15);
    (mixed >> (u64::BITS - SLOT_BITS)) as usize
}

impl Shell<'_> {
    #[inline]
    pub(super) fn note_command(&mut self, commands: &Arc<[Command]>, index: usize) {
        if self.context.is_in_trap {
            return;
        }
        let slot = slot_of(commands);
        match self.held.slots.get(slot) {
            Some(Some(held)) if Arc::ptr_eq(held, commands) => {
                self.held.running = Some((slot, index))
            }
            _ => self.hold_command(commands, index),
        }
    }

    #[inline(never)]
    fn hold_command(&mut self, commands: &Arc<[Command]>, index: usize) {
        if self.held.commands_run < WARM_UP {
            self.held.commands_run += 1;
            return self.set_running_stage(Some((commands.clone(), index)));
        }
        let slots = &mut self.held.slots;
        if slots.is_empty() {
            slots.resize(1 << SLOT_BITS, None);
        }
        // Two pipelines of one loop may want the same slot, so its neighbour will do too.
        let mut slot = slot_of(commands);
        let is_same = |held: &Arc<[Command]>| Arc::ptr_eq(held, commands);
        let is_free = |slot: usize| slots[slot].as_ref().is_none_or(is_same);
        if !is_free(slot) && is_free(slot ^ 1) {
            slot ^= 1;
        }
        if !slots[slot].as_ref().is_some_and(is_same) {
            slots[slot] = Some(commands.clone());
        }
        self.held.running = Some((slot, index));
    }

    pub(in crate::shell) fn running_stage(&self) -> Option<Stage> {
        match self.held.running {
            Some((slot, index)) => Some((self.held.slots[slot].clone()?, index)),
            None => self.context.command.clone(),
        }
    }

    pub(super) fn set_running_stage(&mut self, stage: Option<Stage>) {
        self.context.command = stage;
        self.held.running = None;
    }

    /// Lets go of all but the running command, so that the memory of a tree that has run is given back.
    pub(super) fn release_pipelines(&mut self) {
        if !self.held.slots.is_empty() {
            self.set_running_stage(self.running_stage());
            self.held.slots.clear();
        }
        self.held.commands_run = 0;
    }
}
