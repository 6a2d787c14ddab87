//! The loop that runs instructions.

use vbash_kernel::{Error, Result, tick};

use super::{Ending, Machine};
use crate::awk::bytecode::{Address, List, Op, Slot};
use crate::awk::data::{Text, Value};
use crate::awk::syntax::Phase;

impl Machine<'_> {
    /// Runs from `entry` to a halt. The main rules run for every record that is left.
    pub(super) fn execute(&mut self, entry: Address) -> Result<Ending> {
        tick()?;
        let (ops, outer_depth) = (&self.program.ops[..], self.depth());
        let mut next = entry.0 as usize;
        loop {
            self.position = next;
            let target = match ops[next] {
                Op::Jump { target } => Some(target),
                Op::JumpIf {
                    value,
                    when,
                    target,
                } => (self.is_true(value)? == when).then_some(target),
                Op::JumpIfOrdered {
                    comparison,
                    left,
                    right,
                    target,
                } => comparison
                    .holds(self.compare(left, right)?)
                    .then_some(target),
                Op::JumpIfMatch {
                    text,
                    pattern,
                    when,
                    target,
                } => (self.is_match(Some(text), pattern)? == when).then_some(target),
                Op::JumpIfRecordMatch {
                    pattern,
                    when,
                    target,
                } => (self.is_match(None, pattern)? == when).then_some(target),
                Op::JumpIfIn {
                    array,
                    key,
                    when,
                    target,
                } => (self.contains(array, key)? == when).then_some(target),
                Op::NextKey { to, target } => self.next_key(to)?.then_some(target),
                Op::Call {
                    function,
                    to,
                    arguments,
                } => Some(self.call(function as usize, self.program.list(arguments), to)?),
                Op::CallIndirect { to, operands } => self.call_indirectly(operands, to)?,
                Op::CallUndefined { name } => return Err(self.undefined_function(name)),
                Op::Return { value } => Some(self.return_from_call(value)?),
                Op::NextFile if self.phase == Phase::BeginFile => {
                    self.unwind_to(outer_depth);
                    return Ok(Ending::SkipFile);
                }
                Op::Next | Op::NextFile => match self.move_on(matches!(ops[next], Op::NextFile))? {
                    true => Some(entry),
                    false => return Ok(Ending::Finished),
                },
                Op::Halt => return Ok(Ending::Finished),
                ref op => self.step(op).map(|()| None)?,
            };
            next = match target {
                Some(target) => tick().map(|()| target.0 as usize)?,
                None => next + 1,
            };
        }
    }

    /// Runs an instruction that does not jump.
    #[inline(always)]
    fn step(&mut self, op: &Op) -> Result<()> {
        match *op {
            Op::Copy { to, from } => match *self.value(from) {
                Value::Number(number) => self.set_number(to, number),
                _ => self.set(to, self.scalar(from)?.clone()),
            },
            Op::Share { to, from } => {
                let shared = self.slots[from.0 as usize].share(0)?;
                self.set(to, shared)
            }
            Op::Add { to, left, right } => {
                self.set_number(to, self.number(left)? + self.number(right)?)
            }
            Op::Arithmetic {
                operator,
                to,
                left,
                right,
            } => self.set_number(to, operator.apply(self.number(left)?, self.number(right)?)?),
            Op::Exact {
                operator,
                to,
                left,
                right,
            } => self.set(to, self.calculate_exactly(operator, left, right)?),
            Op::Negate { to, from } => self.set_number(to, -self.number(from)?),
            Op::Concatenate { to, parts } => self.concatenate(to, parts),
            Op::Changed { variable } => self.changed(variable),
            Op::GetField { to, index } => self.get_field(to, index),
            Op::CheckField { value, index } => self.lint_field(value, index),
            Op::SetField { index, from } => self.set_field(index, from),
            Op::GetFieldCount { to } => self
                .record
                .field_count()
                .and_then(|count| self.set_number(to, count as f64)),
            Op::SetFieldCount { from } => self.record.set_field_count(self.number(from)?),
            Op::GetElement {
                access,
                to,
                array,
                key,
            } => self.get_element(access, to, array, key),
            Op::SetElement { array, key, from } => self.set_element(array, key, from),
            Op::UpdateElement {
                operator,
                array,
                key,
                operand,
            } => self
                .update_element(array, key, operator, self.number(operand)?)
                .map(drop),
            Op::StepElement {
                step,
                to,
                array,
                key,
            } => self.step_element(step, to, array, key),
            Op::DeleteElement { array, key } => self.delete(array, Some(key)),
            Op::DeleteAll { array } => self.delete(array, None),

            Op::StartLoop { array } => self.start_loop(array),
            Op::EndLoop => self.loops.pop().map_or(Ok(()), |_| tick()),
            Op::Print {
                is_formatted,
                redirection,
                name,
                values,
            } => self.print(is_formatted, redirection.map(|kind| (kind, name)), values),
            Op::Getline {
                origin,
                name,
                status,
                line,
            } => self.getline(origin, name, status, line),
            Op::Builtin {
                builtin,
                to,
                arguments,
            } => self.builtin(builtin, to, self.program.list(arguments)),
            Op::Exit { status } => self.exit(status),
            _ => unreachable!("`execute` runs the jumps"),
        }
    }

    /// `next` and `nextfile`. It tells whether there is another record.
    fn move_on(&mut self, skips_file: bool) -> Result<bool> {
        if self.phase != Phase::Rules {
            let (statement, phase) = (
                if skips_file { "nextfile" } else { "next" },
                self.phase.name(),
            );
            return Err(Error::new(format_args!(
                "`{statement}' cannot be called from a `{phase}' rule"
            )));
        }
        self.unwind();
        self.position = 0;
        if skips_file {
            self.end_file()?;
        }
        self.next_main_record()
    }

    fn exit(&mut self, status: Option<Slot>) -> Result<()> {
        if let Some(status) = status {
            self.cx.set_status(self.number(status)? as i64 as u8);
        }
        self.is_exiting = true;
        Err(Error::new("exit"))
    }

    fn concatenate(&mut self, to: Slot, parts: List) -> Result<()> {
        let (mut parts, mut text) = (self.program.list(parts), Text::EMPTY);
        if let [first, rest @ ..] = parts
            && *first == to
            && !rest.contains(&to)
        {
            match &mut self.slots[to.0 as usize] {
                Value::String(start) | Value::Input(start) => {
                    (parts, text) = (rest, std::mem::take(start))
                }
                // Appending to an unset variable is no cause for a lint warning.
                Value::Untyped { .. } => parts = rest,
                _ => {}
            }
        }
        for &part in parts {
            tick()?;
            self.conversion.write(self.scalar(part)?, &mut text)?;
        }
        self.set(to, Value::String(text))
    }

    fn field_index(&self, index: Slot) -> Result<usize> {
        let index = self.number(index)? as i64;
        usize::try_from(index)
            .map_err(|_| Error::new(format_args!("attempt to access field {index}")))
    }

    fn get_field(&mut self, to: Slot, index: Slot) -> Result<()> {
        let field = self
            .record
            .field(self.field_index(index)?, &self.conversion)?;
        self.set(to, field)
    }

    fn set_field(&mut self, index: Slot, from: Slot) -> Result<()> {
        match self.field_index(index)? {
            0 => self.record.assign(
                self.text(from)?,
                !matches!(self.value(from), Value::String(_)),
            ),
            index => self.record.set_field(index, self.scalar(from)?.clone())?,
        }
        Ok(())
    }
}
