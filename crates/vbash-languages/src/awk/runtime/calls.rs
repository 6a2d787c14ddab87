//! Calls of the program's own functions. They use no native stack, so only memory limits recursion.

use vbash_kernel::{Error, Result};
use vbash_toolkit::format::shown;

use super::Machine;
use crate::awk::builtin::{Builtin, Signature};
use crate::awk::bytecode::{Address, Callee, List, Slot};
use crate::awk::data::Value;
use crate::awk::syntax::{Name, Phase};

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
    #[inline(never)]
    pub(super) fn call(
        &mut self,
        function: usize,
        arguments: &[Slot],
        result: Slot,
    ) -> Result<Address> {
        let base = self.make_room(function)?;
        for (saved, argument) in self.saved[base..].iter_mut().zip(arguments) {
            match &mut self.slots[argument.0 as usize] {
                Value::Number(number) => saved.set_number(*number),
                other => *saved = other.share(0)?,
            }
        }
        let resume_at = Address(self.position as u32 + 1);
        self.enter(function, arguments.len(), result, resume_at)
    }

    /// Gives the place in `saved` for the function's slots.
    #[inline(always)]
    fn make_room(&mut self, function: usize) -> Result<usize> {
        let end = self.saved_count + self.program.functions[function].slots.len();
        if end > self.saved.len() {
            self.saved.resize(end, Value::Number(0.0))?;
        }
        Ok(self.saved_count)
    }

    /// `@name(arguments)`. It gives the function's first instruction, unless that is built in and has been run.
    #[inline(never)]
    pub(super) fn call_indirectly(
        &mut self,
        operands: List,
        result: Slot,
    ) -> Result<Option<Address>> {
        let operands = self.program.list(operands);
        let (name, spare, arguments) = (operands[0], operands[1], &operands[2..]);
        let name = self.text(name)?;
        match self.callee(&name) {
            Some(Callee::Defined(function)) => {
                let count = self.program.functions[function].parameter_count;
                if arguments.len() > count {
                    self.warn(format_args!(
                        "function `{}' called with more arguments than declared",
                        shown(&name)
                    ))?;
                }
                self.call(function, &arguments[..arguments.len().min(count)], result)
                    .map(Some)
            }
            Some(Callee::Builtin(signature)) => self
                .call_builtin(signature, arguments, spare, result)
                .map(|()| None),
            None => Err(Error::new(format_args!(
                "`{}' is not a function, so it cannot be called indirectly",
                shown(&name)
            ))),
        }
    }

    /// Does for an indirect call what the parser and the compiler do for a direct one. `spare` is a free slot.
    fn call_builtin(
        &mut self,
        signature: &Signature,
        arguments: &[Slot],
        spare: Slot,
        result: Slot,
    ) -> Result<()> {
        let Signature { name, builtin, .. } = *signature;
        let count = arguments.len();
        let is_substitution = matches!(builtin, Builtin::Sub | Builtin::Gsub);
        if is_substitution && count != 2 {
            return Err(Error::new(format_args!(
                "{name}: can be called indirectly only with two arguments"
            )));
        }
        if !signature.arity.contains(&count) || (builtin, count) == (Builtin::Length, 0) {
            return Err(Error::new(format_args!(
                "{name}: called with {count} arguments"
            )));
        }
        if !is_substitution && (builtin, count) != (Builtin::Gensub, 3) {
            return self.builtin(builtin, result, arguments);
        }
        let target = &mut self.slots[spare.0 as usize];
        self.record.load(0, &self.conversion, target)?;
        self.builtin(builtin, result, &[arguments, &[spare]].concat())?;
        if is_substitution && self.number(result)? > 0.0 {
            self.record.assign(self.text(spare)?, false);
        }
        Ok(())
    }

    #[cold]
    pub(super) fn undefined_function(&self, name: Name) -> Error {
        Error::new(format_args!(
            "function `{}' not defined",
            shown(self.program.name(name))
        ))
    }

    /// Trades the function's slots for the arguments, which lie in the room that was made for them.
    #[inline(always)]
    fn enter(
        &mut self,
        function: usize,
        argument_count: usize,
        result: Slot,
        resume_at: Address,
    ) -> Result<Address> {
        let callee = &self.program.functions[function];
        let room = &mut self.saved[self.saved_count..];
        for local in &mut room[argument_count..callee.parameter_count] {
            *local = Value::default();
        }
        for (slot, saved) in callee.slots.iter().zip(room) {
            self.slots[slot.0 as usize].swap(saved);
        }
        self.saved_count += callee.slots.len();
        self.frames.push(Frame {
            function,
            result,
            resume_at,
            loop_count: self.loops.len(),
        })?;
        Ok(callee.entry)
    }

    /// Gives the instruction after the call.
    #[inline(never)]
    pub(super) fn return_from_call(&mut self, value: Slot) -> Result<Address> {
        if let Value::Number(number) = *self.value(value)
            && let Some(frame) = self.leave()
        {
            self.set_number(frame.result, number)?;
            return Ok(frame.resume_at);
        }
        let value = self.scalar(value)?.clone();
        let Some(frame) = self.leave() else {
            return Ok(Address::default());
        };
        self.set(frame.result, value).map(|()| frame.resume_at)
    }

    #[inline(always)]
    fn leave(&mut self) -> Option<Frame> {
        let frame = self.frames.pop()?;
        let slots = &self.program.functions[frame.function].slots;
        self.saved_count -= slots.len();
        for (slot, saved) in slots.iter().zip(&mut self.saved[self.saved_count..]) {
            self.slots[slot.0 as usize].swap(saved);
            // That drops what the function left in the slot.
            saved.set_number(0.0);
        }
        if self.loops.len() > frame.loop_count {
            self.loops.truncate(frame.loop_count);
        }
        Some(frame)
    }

    /// Calls a function from inside an instruction, and gives its result as a number.
    pub(super) fn call_back(&mut self, function: usize, arguments: &[Value]) -> Result<f64> {
        let base = self.make_room(function)?;
        let count = arguments
            .len()
            .min(self.program.functions[function].parameter_count);
        self.saved[base..base + count].clone_from_slice(&arguments[..count]);
        // NF lives in the record, which leaves its slot free for the result.
        let result = crate::awk::special::NF;
        let entry = self.enter(function, count, result, Address::default())?;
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
        if !self.frames.is_empty() || !self.loops.is_empty() {
            self.frames.clear();
            self.saved.clear();
            self.saved_count = 0;
            self.loops.clear();
        }
    }
}
