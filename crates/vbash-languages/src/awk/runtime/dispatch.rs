//! The loop that runs instructions.

use vbash_kernel::{Error, Result, tick, tick_bytes};
use vbash_toolkit::format::Sink;

use super::io::Arrival;
use super::{Ending, Machine};
use crate::awk::bytecode::{Address, List, Op, Slot};
use crate::awk::data::{Value, truncate};
use crate::awk::syntax::Phase;

#[inline(always)]
fn jump(next: &mut usize, target: Address) -> Result<()> {
    let target = target.0 as usize;
    // Every loop and every recursion has a jump backwards.
    if target < *next {
        tick()?;
    }
    *next = target;
    Ok(())
}

impl Machine<'_> {
    /// Runs from `entry` to a halt. The main rules run for every record that is left.
    ///
    /// Arithmetic and jumps are done here, and the rest in functions that are kept out of line, so that the loop's own
    /// state stays in registers.
    pub(super) fn execute(&mut self, entry: Address) -> Result<Ending> {
        tick()?;
        let (ops, outer_depth) = (&self.program.ops[..], self.depth());
        let mut next = entry.0 as usize;
        loop {
            self.position = next;
            let op = &ops[next];
            next += 1;
            match *op {
                Op::Jump { target } => jump(&mut next, target)?,
                Op::JumpIf {
                    value,
                    when,
                    target,
                } => {
                    if self.is_true(value)? == when {
                        jump(&mut next, target)?
                    }
                }
                Op::JumpIfOrdered {
                    comparison,
                    left,
                    right,
                    target,
                } => {
                    if self.holds(comparison, left, right)? {
                        jump(&mut next, target)?
                    }
                }
                Op::JumpIfMatch {
                    text,
                    pattern,
                    when,
                    target,
                } => {
                    if self.is_match(Some(text), pattern)? == when {
                        jump(&mut next, target)?
                    }
                }
                Op::JumpIfRecordMatch {
                    pattern,
                    when,
                    target,
                } => {
                    if self.is_match(None, pattern)? == when {
                        jump(&mut next, target)?
                    }
                }
                Op::JumpIfIn {
                    array,
                    key,
                    when,
                    target,
                } => {
                    if self.contains(array, key)? == when {
                        jump(&mut next, target)?
                    }
                }
                Op::NextKey { to, target } => {
                    if self.next_key(to)? {
                        jump(&mut next, target)?
                    }
                }
                Op::Call {
                    function,
                    to,
                    arguments,
                } => {
                    let arguments = self.program.list(arguments);
                    jump(&mut next, self.call(function as usize, arguments, to)?)?
                }
                Op::CallIndirect { to, operands } => {
                    if let Some(target) = self.call_indirectly(operands, to)? {
                        jump(&mut next, target)?
                    }
                }
                Op::CallUndefined { name } => return Err(self.undefined_function(name)),
                Op::Return { value } => jump(&mut next, self.return_from_call(value)?)?,
                Op::NextFile if self.phase == Phase::BeginFile => {
                    self.unwind_to(outer_depth);
                    return Ok(Ending::SkipFile);
                }
                Op::Next | Op::NextFile => match self.move_on(matches!(op, Op::NextFile))? {
                    Arrival::Record => next = entry.0 as usize,
                    // The first instruction is the test that it has passed.
                    Arrival::MatchingRecord => next = entry.0 as usize + 1,
                    Arrival::End => return Ok(Ending::Finished),
                },
                Op::Exit { status } => self.exit(status)?,
                Op::Halt => return Ok(Ending::Finished),

                Op::Copy { to, from } => match *self.value(from) {
                    Value::Number(number) => self.set_number(to, number)?,
                    _ => self.copy(to, from)?,
                },
                Op::Share { to, from } => self.share(to, from)?,
                Op::Touch { variable } => self.scalar(variable).map(drop)?,
                Op::Changed { variable } => self.changed(variable)?,
                Op::Concatenate { to, parts } => self.concatenate(to, parts)?,

                Op::Add { to, left, right } => {
                    self.set_number(to, self.number(left)? + self.number(right)?)?
                }
                Op::Subtract { to, left, right } => {
                    self.set_number(to, self.number(left)? - self.number(right)?)?
                }
                Op::Multiply { to, left, right } => {
                    self.set_number(to, self.number(left)? * self.number(right)?)?
                }
                Op::Arithmetic {
                    operator,
                    to,
                    left,
                    right,
                } => {
                    self.set_number(to, operator.apply(self.number(left)?, self.number(right)?)?)?
                }
                Op::Exact {
                    operator,
                    to,
                    left,
                    right,
                } => self.set(to, self.calculate_exactly(operator, left, right)?)?,
                Op::Negate { to, from } => self.set_number(to, -self.number(from)?)?,
                Op::Truncate { to, from } => self.set_number(to, truncate(self.number(from)?))?,

                Op::GetField { to, index } => self.get_field(to, index)?,
                Op::GetFieldNumber { to, index } => self.get_field_number(to, index)?,
                Op::CheckField { value, index } => self.lint_field(value, index)?,
                Op::SetField { index, from } => self.set_field(index, from)?,
                Op::GetFieldCount { to } => self.get_field_count(to)?,
                Op::SetFieldCount { from } => self.record.set_field_count(self.number(from)?)?,

                Op::GetElement {
                    access,
                    to,
                    array,
                    key,
                } => self.get_element(access, to, array, key)?,
                Op::SetElement { array, key, from } => self.set_element(array, key, from)?,
                Op::UpdateElement {
                    operator,
                    array,
                    key,
                    operand,
                } => {
                    self.update_element(array, key, operator, self.number(operand)?)?;
                }
                Op::AppendToElement { array, key, parts } => {
                    self.append_to_element(array, key, parts)?
                }
                Op::StepElement {
                    step,
                    to,
                    array,
                    key,
                } => self.step_element(step, to, array, key)?,
                Op::DeleteElement { array, key } => self.delete(array, Some(key))?,
                Op::DeleteAll { array } => self.delete(array, None)?,
                Op::StartLoop { array } => self.start_loop(array)?,
                Op::EndLoop => self.end_loop()?,

                Op::Print {
                    is_formatted,
                    redirection,
                    name,
                    values,
                } => self.print(is_formatted, redirection.map(|kind| (kind, name)), values)?,
                Op::Getline {
                    origin,
                    name,
                    status,
                    line,
                } => self.getline(origin, name, status, line)?,
                Op::Builtin {
                    builtin,
                    to,
                    arguments,
                } => self.builtin(builtin, to, self.program.list(arguments))?,
            }
        }
    }

    /// `next` and `nextfile`.
    #[inline(never)]
    fn move_on(&mut self, skips_file: bool) -> Result<Arrival> {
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
        self.next_relevant_record()
    }

    fn exit(&mut self, status: Option<Slot>) -> Result<()> {
        if let Some(status) = status {
            self.cx.set_status(self.number(status)? as i64 as u8);
        }
        self.is_exiting = true;
        Err(Error::new("exit"))
    }

    #[inline(never)]
    fn concatenate(&mut self, to: Slot, parts: List) -> Result<()> {
        let mut parts = self.program.list(parts);
        if let [first, rest @ ..] = parts
            && *first == to
        {
            match self.value(to) {
                Value::String(_) | Value::Input(_) => {
                    self.join(rest)?;
                    self.slots[to.0 as usize].make_string().put(&self.builder)?;
                    self.builder.clear();
                    return Ok(());
                }
                // Appending to an unset variable is no cause for a lint warning.
                Value::Untyped { .. } if !rest.contains(&to) => parts = rest,
                _ => {}
            }
        }
        self.join(parts)?;
        self.set_built(to)
    }

    /// Writes the slots' text to the builder.
    #[inline(always)]
    pub(super) fn join(&mut self, parts: &[Slot]) -> Result<()> {
        for &part in parts {
            match &self.slots[part.0 as usize] {
                value if value.is_plain() => self.conversion.write(value, &mut self.builder)?,
                _ => self.scalar(part).map(drop)?,
            }
            tick_bytes(self.builder.len())?;
        }
        Ok(())
    }
}
