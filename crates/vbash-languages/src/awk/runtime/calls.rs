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
    pub(super) fn call(
        &mut self,
        function: usize,
        arguments: &[Slot],
        result: Slot,
    ) -> Result<Address> {
        let base = self.saved.len();
        for &argument in arguments {
            self.saved.push(self.slots[argument.0 as usize].share(0)?)?;
        }
        self.enter(function, base, result, Address(self.position as u32 + 1))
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
        let record = self.record.field(0, &self.conversion)?;
        self.set(spare, record)?;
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
            .resize(base + callee.slots.len(), Value::default())?;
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
