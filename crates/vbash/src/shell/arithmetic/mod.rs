//! Evaluates arithmetic: 64-bit integers that wrap, as in bash.

mod keys;
mod peek;

use std::rc::Rc;

use bstr::ByteSlice;
use smallvec::SmallVec;
use vbash_kernel::{Result, tick};

pub(super) use self::keys::Operand;
pub(super) use self::peek::Selector;
use super::{
    Flag, Flow, Outcome, Shell,
    variables::{Attributes, Key, Place, Subscript, Value, Variable},
};
use crate::syntax::{
    arithmetic::{self, BinaryOperator, Effect, HOLE, Index, Operation, Program, Target},
    tree::{Arithmetic, Part},
};
use crate::text::{Buffer, Name, NameMap, Text, is_identifier, plain_integer, show};

/// How deep variables may refer to each other.
const MAX_DEPTH: u32 = 1024;
const MAX_CACHED: usize = 64;

/// What an expansion inside an expression gave.
enum Filling {
    Integer(i64),
    /// Text that becomes part of the expression.
    Text(Text),
    /// A whole subscript, which is not expanded again.
    Key(Text),
}

type Fillings = SmallVec<[Filling; 3]>;

/// Whether a negative number in a hole might make another token: `x-$k` becomes `x--2`.
fn joins_minus(program: &Program) -> bool {
    program.text.contains_str([b'-', HOLE])
}

/// Puts the fillings into an expression's text. Subscripts stay holes if `keep_keys`.
fn fill(template: &[u8], fillings: &[Filling], keep_keys: bool) -> Result<Text> {
    let mut text = Buffer::default();
    let mut fillings = fillings.iter();
    for piece in template.split(|&byte| byte == HOLE) {
        text.extend(piece)?;
        match fillings.next() {
            Some(Filling::Integer(number)) => text.put_integer(*number)?,
            Some(Filling::Key(_)) if keep_keys => text.push(HOLE)?,
            Some(Filling::Text(piece) | Filling::Key(piece)) => text.extend(piece)?,
            None => {}
        }
    }
    Text::from_buffer(text)
}

#[cold]
fn failure(message: &str, template: &[u8], offset: usize, fillings: &[Filling]) -> Flow {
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
fn apply(operator: BinaryOperator, left: i64, right: i64) -> Result<i64, &'static str> {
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
    #[inline]
    pub(super) fn evaluate(&mut self, expression: &Arithmetic) -> Outcome<i64> {
        if let Some(program) = &expression.program
            && let Some(value) = self.execute_usual(program, &expression.parts)?
        {
            return Ok(value);
        }
        self.evaluate_unusual(expression)
    }

    /// Gives `None`, having done nothing, if the program needs [`execute`](Self::execute).
    #[inline(always)]
    fn execute_usual(&mut self, program: &Program, parts: &[Part]) -> Outcome<Option<i64>> {
        match program.effect {
            Effect::None => Ok(self.peek_program(program, parts)),
            Effect::Last => self.execute_update(program, parts),
            Effect::Other => Ok(None),
        }
    }

    fn execute_update(&mut self, program: &Program, parts: &[Part]) -> Outcome<Option<i64>> {
        // A loop's counter is found only once.
        if let [
            Operation::Step {
                target: Target { name, index: None },
                by,
                yields_old,
            },
        ] = &*program.operations
            && let Some(Value::Integer(counter)) = self.plain_mut(name)
        {
            let old = *counter;
            *counter = old.wrapping_add(*by);
            return Ok(Some(if *yields_old { old } else { *counter }));
        }
        self.execute_assignment(program, parts)
    }

    #[inline(never)]
    fn execute_assignment(&mut self, program: &Program, parts: &[Part]) -> Outcome<Option<i64>> {
        let Some(update) = self.peek_update(program, parts) else {
            return Ok(None);
        };
        match update.key {
            None => self.store_variable(update.name, update.stored)?,
            Some(key) => self.assign_element(update.name, key, update.stored.into(), false)?,
        }
        Ok(Some(update.result))
    }

    #[inline(never)]
    fn evaluate_unusual(&mut self, expression: &Arithmetic) -> Outcome<i64> {
        match &expression.program {
            Some(program) if !program.has_holes => self.execute(program, &[]),
            _ => {
                let mut fillings = Fillings::new();
                self.expand_holes(&expression.parts, &mut fillings)?;
                self.evaluate_filled(expression, fillings)
            }
        }
    }

    /// Evaluates the expression of `(( ))`, which `set -x` shows.
    #[inline]
    pub(super) fn evaluate_command(&mut self, expression: &Arithmetic) -> Outcome<i64> {
        if !self.is_on(Flag::Xtrace) {
            return self.evaluate(expression);
        }
        self.evaluate_traced(expression)
    }

    #[cold]
    fn evaluate_traced(&mut self, expression: &Arithmetic) -> Outcome<i64> {
        let (mut fillings, mut template) = (Fillings::new(), Buffer::default());
        self.expand_holes(&expression.parts, &mut fillings)?;
        arithmetic::write_template(&expression.parts, &mut template)?;
        self.trace_text(&Text::concat(&[
            b"(( ",
            &fill(&template, &fillings, false)?,
            b" ))",
        ])?)?;
        self.evaluate_filled(expression, fillings)
    }

    fn evaluate_filled(&mut self, expression: &Arithmetic, mut fillings: Fillings) -> Outcome<i64> {
        let changes_tokens = |filling: &Filling, program: &Program| match filling {
            Filling::Integer(number) => *number < 0 && joins_minus(program),
            other => matches!(other, Filling::Text(_)),
        };
        if let Some(program) = &expression.program
            && !fillings
                .iter()
                .any(|filling| changes_tokens(filling, program))
        {
            return self.execute(program, &fillings);
        }
        let mut template = Buffer::default();
        arithmetic::write_template(&expression.parts, &mut template)?;
        let text = fill(&template, &fillings, true)?;
        fillings.retain(|filling| matches!(filling, Filling::Key(_)));
        let program = self.compile(text)?;
        self.execute(&program, &fillings)
    }

    fn expand_holes(&mut self, parts: &[Part], fillings: &mut Fillings) -> Outcome<()> {
        for part in parts {
            match part {
                Part::Literal(_) | Part::SingleQuoted(_) | Part::Escaped(_) | Part::Tilde(_) => {}
                Part::DoubleQuoted(inner) => self.expand_holes(inner, fillings)?,
                Part::Subscript(inner) if arithmetic::is_bare(inner) => {}
                Part::Subscript(inner) => fillings.push(Filling::Key(
                    self.expand_to_text(inner)
                        .map_err(|flow| self.abandon(flow))?,
                )),
                _ => {
                    let text = self
                        .expand_to_text(std::slice::from_ref(part))
                        .map_err(|flow| self.abandon(flow))?;
                    fillings
                        .push(plain_integer(&text).map_or(Filling::Text(text), Filling::Integer));
                }
            }
        }
        Ok(())
    }

    /// Evaluates text that has been expanded already, such as a variable's value.
    #[inline]
    pub(super) fn evaluate_text(&mut self, text: &Text) -> Outcome<i64> {
        plain_integer(text).map_or_else(|| self.evaluate_nested(text), Ok)
    }

    fn evaluate_nested(&mut self, text: &Text) -> Outcome<i64> {
        tick()?;
        if text.is_empty() {
            return Ok(0);
        } else if self.context.arithmetic_depth >= MAX_DEPTH {
            return Err(failure("expression recursion level exceeded", text, 0, &[]));
        }
        self.context.arithmetic_depth += 1;
        let value = if is_identifier(text) {
            self.load_variable(&text.clone().into())
        } else {
            self.compile(text.clone()).and_then(|program| {
                match self.execute_usual(&program, &[])? {
                    Some(value) => Ok(value),
                    None => self.execute(&program, &[]),
                }
            })
        };
        self.context.arithmetic_depth -= 1;
        value
    }

    fn compile(&mut self, text: Text) -> Outcome<Rc<Program>> {
        let key = Name::from(text.clone());
        if let Some(program) = self.scratch.expressions.get(&key) {
            return Ok(program.clone());
        }
        let program = Rc::new(arithmetic::compile(text, 0)?);
        if self.scratch.expressions.len() >= MAX_CACHED {
            self.scratch.expressions = NameMap::default();
        }
        if key.len() < 1024 {
            self.scratch.expressions.insert(&key, program.clone())?;
        }
        Ok(program)
    }

    fn execute(&mut self, program: &Program, fillings: &[Filling]) -> Outcome<i64> {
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
    fn load_variable(&mut self, name: &Name) -> Outcome<i64> {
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
    fn store_variable(&mut self, name: &Name, number: i64) -> Outcome<()> {
        match self.assign_integer(name, number) {
            Ok(()) => Ok(()),
            Err(flow) => self.recover_from_store(name, flow),
        }
    }

    /// A reference that leads nowhere is reported, but the expression goes on.
    #[cold]
    fn recover_from_store(&mut self, name: &Name, flow: Flow) -> Outcome<()> {
        match self.follow(name, super::variables::Reach::Visible) {
            Ok((place, _)) if !self.is_reference_at(&place) => Err(flow),
            _ => self.report("", flow).map(drop),
        }
    }

    fn store(&mut self, place: &Place, number: i64) -> Outcome<()> {
        if place.key.is_none() && place.reach == super::variables::Reach::Visible {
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
