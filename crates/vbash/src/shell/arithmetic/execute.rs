//! Runs any compiled expression, with its effects and its errors.

use bstr::ByteSlice;
use smallvec::SmallVec;

use super::holes::{Filling, fill};
use crate::shell::{
    Flag, Flow, Outcome, Shell,
    variables::{Attributes, Key, Place, Reach, Subscript, Value, Variable},
};
use crate::syntax::arithmetic::{BinaryOperator, HOLE, Index, Operation, Program, Target};
use crate::text::{Name, Text, plain_integer, show};

#[cold]
pub(super) fn failure(message: &str, template: &[u8], offset: usize, fillings: &[Filling]) -> Flow {
    let describe = || {
        let holes_before = template[..offset]
            .iter()
            .filter(|&&byte| byte == HOLE)
            .count();
        let token = fill(
            &template[offset..],
            fillings.get(holes_before..).unwrap_or_default(),
            false,
        )?;
        let mut whole = fill(template, fillings, false)?;
        let mut token = &*token;
        if !message.contains("syntax")
            && (message.contains("base") || message.starts_with("invalid"))
        {
            // Of a bad number, bash quotes nothing further.
            let rest = token
                .find_not_byteset(NUMBER_BYTES)
                .map_or(0, |end| token.len() - end);
            (token, whole) = (
                &token[..token.len() - rest],
                Text::new(&whole[..whole.len() - rest])?,
            );
        }
        Ok(Flow::error(format_args!(
            "{}: {message} (error token is \"{}\")",
            show(whole.trim_ascii_start()),
            show(token)
        )))
    };
    const NUMBER_BYTES: &str = "0123456789abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ_@#";
    describe().unwrap_or_else(Flow::Error)
}

#[inline(always)]
pub(super) fn apply(operator: BinaryOperator, left: i64, right: i64) -> Result<i64, &'static str> {
    use BinaryOperator::*;
    Ok(match operator {
        Divide | Remainder if right == 0 => return Err("division by 0"),
        Power if right < 0 => return Err("exponent less than 0"),
        Power => power(left, right),
        Multiply => left.wrapping_mul(right),
        Divide => left.wrapping_div(right),
        Remainder => left.wrapping_rem(right),
        Add => left.wrapping_add(right),
        Subtract => left.wrapping_sub(right),
        ShiftLeft => left.wrapping_shl(right as u32),
        ShiftRight => left.wrapping_shr(right as u32),
        Less => (left < right).into(),
        LessOrEqual => (left <= right).into(),
        Greater => (left > right).into(),
        GreaterOrEqual => (left >= right).into(),
        Equal => (left == right).into(),
        NotEqual => (left != right).into(),
        BitAnd => left & right,
        BitXor => left ^ right,
        BitOr => left | right,
    })
}

/// Modulo 2^64, the low half of the exponent and the high half can be applied in turn.
#[inline(never)]
fn power(base: i64, exponent: i64) -> i64 {
    base.wrapping_pow(exponent as u32).wrapping_mul(
        base.wrapping_pow((exponent >> 32) as u32)
            .wrapping_pow(1 << 16)
            .wrapping_pow(1 << 16),
    )
}

impl Shell<'_> {
    pub(super) fn execute(&mut self, program: &Program, fillings: &[Filling]) -> Outcome<i64> {
        vbash_kernel::tick_bytes(program.text.len())?;
        // The top of the stack is kept apart from the rest.
        let (mut top, mut stack) = (0, SmallVec::<[i64; 8]>::new());
        let mut held = SmallVec::<[Place; 1]>::new();
        let mut next = 0;
        while let Some(operation) = program.operations.get(next) {
            next += 1;
            let operand = match operation {
                Operation::Number(number) => *number,
                Operation::Load(Target { name, index: None }) => self.load_variable(name)?,
                Operation::Hole(hole) => match fillings.get(*hole) {
                    Some(Filling::Integer(number)) => *number,
                    _ => {
                        return Err(failure(
                            "syntax error: operand expected",
                            &program.text,
                            0,
                            fillings,
                        ));
                    }
                },
                Operation::Load(target) => {
                    let place = self.locate_target(target, fillings)?;
                    self.load(&place)?
                }
                Operation::Hold(target) => {
                    let place = self.locate_target(target, fillings)?;
                    let value = self.load(&place)?;
                    held.push(place);
                    value
                }
                Operation::Step {
                    target,
                    by,
                    yields_old,
                } => self
                    .step(target, *by, fillings)?
                    .wrapping_add(if *yields_old { 0 } else { *by }),
                _ => {
                    match operation {
                        Operation::Binary(operator, offset) => {
                            let result = apply(*operator, stack.pop().unwrap_or(0), top);
                            top = result.map_err(|message| {
                                failure(message, &program.text, *offset, fillings)
                            })?;
                        }
                        Operation::Store(Target { name, index: None }) => {
                            self.store_variable(name, top)?
                        }
                        Operation::Store(target) => {
                            let place = self.locate_target(target, fillings)?;
                            self.store(&place, top)?;
                        }
                        Operation::StoreHeld => {
                            held.pop().map_or(Ok(()), |place| self.store(&place, top))?
                        }
                        Operation::Negate => top = top.wrapping_neg(),
                        Operation::Not => top = (top == 0).into(),
                        Operation::Complement => top = !top,
                        Operation::ToBoolean => top = (top != 0).into(),
                        Operation::ShortCircuit(truth, to) if (top != 0) == *truth => {
                            (top, next) = ((*truth).into(), *to)
                        }
                        Operation::Jump(to) => next = *to,
                        Operation::Fail(message, offset) => {
                            return Err(failure(message, &program.text, *offset, fillings));
                        }
                        Operation::JumpIfZero(to) if top == 0 => {
                            (top, next) = (stack.pop().unwrap_or(0), *to)
                        }
                        _ => top = stack.pop().unwrap_or(0),
                    }
                    continue;
                }
            };
            stack.push(std::mem::replace(&mut top, operand));
        }
        Ok(top)
    }

    /// Adds `by` to the target, and gives its old value.
    fn step(&mut self, target: &Target, by: i64, fillings: &[Filling]) -> Outcome<i64> {
        if target.index.is_none() {
            let old = self.load_variable(&target.name)?;
            return self
                .store_variable(&target.name, old.wrapping_add(by))
                .map(|()| old);
        }
        let place = self.locate_target(target, fillings)?;
        let old = self.load(&place)?;
        self.store(&place, old.wrapping_add(by)).map(|()| old)
    }

    fn locate_target(&mut self, target: &Target, fillings: &[Filling]) -> Outcome<Place> {
        let key = match &target.index {
            None => return self.locate(&target.name, None),
            Some(Index::Written(subscript)) => {
                return self.locate(&target.name, Some(Subscript::Parsed(subscript)));
            }
            Some(Index::Hole(hole)) => match fillings.get(*hole) {
                Some(Filling::Integer(number)) => Text::from(*number),
                Some(Filling::Text(key) | Filling::Key(key)) => key.clone(),
                None => Text::EMPTY,
            },
        };
        self.locate(&target.name, Some(Subscript::Expanded(&key)))
    }

    #[inline]
    pub(super) fn load_variable(&mut self, name: &Name) -> Outcome<i64> {
        match self.state.variables.get(name) {
            Some(Variable {
                value: Value::Integer(number),
                ..
            }) => return Ok(*number),
            Some(Variable {
                value: Value::Text(text),
                attributes,
                ..
            }) if !attributes.has(Attributes::NAMEREF) => {
                if let Some(number) = plain_integer(text) {
                    return Ok(number);
                }
            }
            _ => {}
        }
        let place = self.locate(name, None)?;
        self.load(&place)
    }

    fn load(&mut self, place: &Place) -> Outcome<i64> {
        match self.read(place)? {
            Some(text) => self.evaluate_text(&text),
            None if self.is_on(Flag::Nounset)
                && !self.variable_at(place).is_some_and(Variable::is_assigned) =>
            {
                Err(self.fatal(format_args!("{}: unbound variable", place.name)))
            }
            None => Ok(0),
        }
    }

    #[inline(always)]
    pub(super) fn store_variable(&mut self, name: &Name, number: i64) -> Outcome<()> {
        match self.assign_integer(name, number) {
            Ok(()) => Ok(()),
            Err(flow) => self.recover_from_store(name, flow),
        }
    }

    /// A reference that leads nowhere is reported, but the expression goes on.
    #[cold]
    fn recover_from_store(&mut self, name: &Name, flow: Flow) -> Outcome<()> {
        match self.follow(name, Reach::Visible) {
            Ok((place, _)) if !self.is_reference_at(&place) => Err(flow),
            _ => self.report("", flow).map(drop),
        }
    }

    fn store(&mut self, place: &Place, number: i64) -> Outcome<()> {
        if place.key.is_none() && place.reach == Reach::Visible {
            return self.store_variable(&place.name, number);
        }
        let outcome = self.assign(place, number.into(), false);
        if place.key.as_ref().is_some_and(Key::is_invalid) {
            outcome.or_else(|flow| self.report("", flow).map(drop))
        } else {
            outcome
        }
    }
}
