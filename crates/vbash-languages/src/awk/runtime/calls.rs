//! Calls of the program's own functions. They use no native stack, so only memory limits recursion.

use vbash_kernel::Result;

use super::Machine;
use crate::awk::bytecode::{Address, List, Slot};
use crate::awk::data::Value;
use crate::awk::syntax::Phase;

pub(super) struct Frame {
    function: usize,
    result: Slot,
    resume_at: Address,
    loop_count: usize,
}

/// How many calls and loops are under way.
#[derive(Clone, Copy, Default)]
pub(super) struct Depth {
    frames: usize,
    loops: usize,
}

impl Machine<'_> {
    /// Gives the function's first instruction.
    pub(super) fn call(
        &mut self,
        function: usize,
        arguments: List,
        result: Slot,
    ) -> Result<Address> {
        let base = self.saved.len();
        for &argument in self.program.list(arguments) {
            self.saved.push(self.slots[argument.0 as usize].clone())?;
        }
        self.enter(function, base, result, Address(self.position as u32 + 1))
    }

    /// Trades the function's slots for the arguments, which lie in `saved` from `base` on.
    #[inline]
    fn enter(
        &mut self,
        function: usize,
        base: usize,
        result: Slot,
        resume_at: Address,
    ) -> Result<Address> {
        let callee = &self.program.functions[function];
        self.saved
            .resize(base + callee.slots.len(), Value::Untyped)?;
        for (slot, saved) in callee.slots.iter().zip(&mut self.saved[base..]) {
            std::mem::swap(&mut self.slots[slot.0 as usize], saved);
        }
        self.frames.push(Frame {
            function,
            result,
            resume_at,
            loop_count: self.loops.len(),
        })?;
        Ok(callee.entry)
    }

    /// Gives the instruction after the call.
    pub(super) fn return_from_call(&mut self, value: Slot) -> Result<Address> {
        let value = self.scalar(value)?.clone();
        let Some(frame) = self.leave() else {
            return Ok(Address::default());
        };
        self.set(frame.result, value).map(|()| frame.resume_at)
    }

    #[inline]
    fn leave(&mut self) -> Option<Frame> {
        let frame = self.frames.pop()?;
        for slot in self.program.functions[frame.function].slots.iter().rev() {
            self.slots[slot.0 as usize] = self.saved.pop()?;
        }
        self.loops.truncate(frame.loop_count);
        Some(frame)
    }

    /// Calls a function from inside an instruction, and gives its result as a number.
    pub(super) fn call_back(&mut self, function: usize, arguments: &[Value]) -> Result<f64> {
        let (base, taken) = (
            self.saved.len(),
            self.program.functions[function].parameter_count,
        );
        self.saved
            .extend_from_slice(&arguments[..arguments.len().min(taken)])?;
        // NF lives in the record, which leaves its slot free for the result.
        let result = crate::awk::special::NF;
        let entry = self.enter(function, base, result, Address::default())?;
        self.run_phase(Phase::Function, Some(entry))?;
        self.number(result)
    }

    pub(super) fn depth(&self) -> Depth {
        Depth {
            frames: self.frames.len(),
            loops: self.loops.len(),
        }
    }

    pub(super) fn unwind_to(&mut self, depth: Depth) {
        while self.frames.len() > depth.frames {
            self.leave();
        }
        self.loops.truncate(depth.loops);
    }

    /// Abandons every call and loop.
    #[inline]
    pub(super) fn unwind(&mut self) {
        self.frames.clear();
        self.saved.clear();
        self.loops.clear();
    }
}
