//! Evaluates the usual expressions without changing anything, as `expand/peek.rs` does for words.
//! `None` leaves an expression to the general code.

use vbash_kernel::{tick, tick_bytes};

use super::{execute::apply, holes::joins_minus};
use crate::shell::{
    Flag, Shell,
    expand::Piece,
    variables::{Key, Value},
};
use crate::syntax::{
    arithmetic::{Effect, Index, Operation, Program, Target, is_bare},
    tree::{Arithmetic, Part, inside_quotes},
};
use crate::text::{Name, Text};

const MAX_HOLES: usize = 6;
const MAX_STACK: usize = 8;

/// What picks an array's element.
#[derive(Clone, Copy)]
pub(in crate::shell) enum Selector<'a> {
    Written(&'a Arithmetic),
    Expanded(Piece<'a>),
}

/// The one assignment that an expression makes.
pub(super) struct Update<'a> {
    pub name: &'a Name,
    pub key: Option<Key>,
    pub stored: i64,
    pub result: i64,
}

struct Holes<'a> {
    pieces: [Piece<'a>; MAX_HOLES],
    count: usize,
}

impl Holes<'_> {
    const EMPTY: Self = Self {
        pieces: [Piece::Integer(0); MAX_HOLES],
        count: 0,
    };
}

fn selector<'a>(index: &'a Index, holes: &[Piece<'a>]) -> Option<Selector<'a>> {
    Some(match index {
        Index::Written(subscript) => Selector::Written(subscript),
        Index::Hole(hole) => Selector::Expanded(*holes.get(*hole)?),
    })
}

impl Shell<'_> {
    /// The value of an expression that assigns nothing.
    #[inline]
    pub(in crate::shell) fn peek_arithmetic(&self, expression: &Arithmetic) -> Option<i64> {
        self.peek_program(expression.program.as_ref()?, &expression.parts)
    }

    #[inline]
    pub(super) fn peek_program(&self, program: &Program, parts: &[Part]) -> Option<i64> {
        if program.effect != Effect::None {
            return None;
        }
        if program.has_holes {
            return self.peek_filled(program, parts);
        }
        self.compute(&program.operations, 0, &[])
    }

    fn peek_filled(&self, program: &Program, parts: &[Part]) -> Option<i64> {
        let mut holes = Holes::EMPTY;
        self.peek_holes(program, parts, &mut holes)?;
        self.compute(&program.operations, 0, &holes.pieces[..holes.count])
    }

    /// What a program with [`Effect::Last`] would assign.
    #[inline]
    pub(super) fn peek_update<'a>(
        &self,
        program: &'a Program,
        parts: &[Part],
    ) -> Option<Update<'a>> {
        let mut filled;
        let mut holes: &[Piece] = &[];
        if program.has_holes {
            filled = Holes::EMPTY;
            self.peek_holes(program, parts, &mut filled)?;
            holes = &filled.pieces[..filled.count];
        }
        let operations = &*program.operations;
        let ([Operation::Hold(target), ..]
        | [
            ..,
            Operation::Store(target) | Operation::Step { target, .. },
        ]) = operations
        else {
            return None;
        };
        let name = &target.name;
        let key = match &target.index {
            Some(index) => Some(self.peek_key(name, selector(index, holes)?)?),
            None => None,
        };
        let old = || match &key {
            Some(key) => self.number(self.peek_array(name)?.get(key).map(Piece::Whole)),
            None => self.peek_number(name),
        };
        let (stored, result) = match operations {
            [Operation::Step { by, yields_old, .. }] => {
                tick().ok()?;
                let old = old()?;
                let new = old.wrapping_add(*by);
                (new, if *yields_old { old } else { new })
            }
            [
                body @ ..,
                Operation::Binary(operator, _),
                Operation::StoreHeld,
            ] => {
                let new = apply(*operator, old()?, self.compute(body, 1, holes)?).ok()?;
                (new, new)
            }
            _ => {
                let new = self.compute(operations.split_last()?.1, 0, holes)?;
                (new, new)
            }
        };
        Some(Update {
            name,
            key,
            stored,
            result,
        })
    }

    fn peek_holes<'a>(
        &'a self,
        program: &Program,
        parts: &'a [Part],
        holes: &mut Holes<'a>,
    ) -> Option<()> {
        tick().ok()?;
        for part in parts {
            let piece = match part {
                Part::Literal(_) | Part::SingleQuoted(_) | Part::Escaped(_) | Part::Tilde(_) => {
                    continue;
                }
                Part::DoubleQuoted(inner) => {
                    self.peek_holes(program, inner, holes)?;
                    continue;
                }
                Part::Subscript(inner) if is_bare(inner) => continue,
                Part::Subscript(inner) => self.peek_unsplit(inner)?,
                _ => match self.peek(part)?.to_integer()? {
                    ..0 if joins_minus(program) => return None,
                    number => Piece::Integer(number),
                },
            };
            *holes.pieces.get_mut(holes.count)? = piece;
            holes.count += 1;
        }
        Some(())
    }

    /// Runs the operations from `next` on.
    fn compute(&self, operations: &[Operation], mut next: usize, holes: &[Piece]) -> Option<i64> {
        tick_bytes(operations.len()).ok()?;
        // The top of the stack is kept apart from the rest.
        let mut top = 0;
        let mut stack = [0; MAX_STACK];
        let mut depth = 0usize;
        while let Some(operation) = operations.get(next) {
            next += 1;
            let operand = match operation {
                Operation::Number(number) => *number,
                Operation::Load(Target { name, index: None }) => self.peek_number(name)?,
                Operation::Load(Target {
                    name,
                    index: Some(index),
                }) => {
                    let element = self.peek_element(name, selector(index, holes)?)?;
                    self.number(element.map(Piece::Whole))?
                }
                Operation::Hole(hole) => match holes.get(*hole)? {
                    Piece::Integer(number) => *number,
                    _ => return None,
                },
                Operation::Binary(operator, _) => {
                    depth = depth.wrapping_sub(1);
                    top = apply(*operator, *stack.get(depth)?, top).ok()?;
                    continue;
                }
                _ => {
                    let pops;
                    (top, next, pops) = branch_or_negate(operation, top, next)?;
                    if pops {
                        depth = depth.wrapping_sub(1);
                        top = *stack.get(depth)?;
                    }
                    continue;
                }
            };
            // An operator that follows takes the operand at once.
            if let Some(Operation::Binary(operator, _)) = operations.get(next) {
                next += 1;
                top = apply(*operator, top, operand).ok()?;
                continue;
            }
            *stack.get_mut(depth)? = top;
            depth += 1;
            top = operand;
        }
        Some(top)
    }

    #[inline(always)]
    fn peek_number(&self, name: &Name) -> Option<i64> {
        self.number(self.peek_variable(name)?)
    }

    #[inline(always)]
    fn number(&self, held: Option<Piece>) -> Option<i64> {
        match held {
            Some(piece) => piece.to_integer(),
            None => (!self.is_on(Flag::Nounset)).then_some(0),
        }
    }

    /// The value of the array that a name leads to, unless the shell works that out.
    #[inline]
    fn peek_array(&self, name: &Name) -> Option<&Value> {
        let value = &self.state.variables.get_through(name)?.value;
        matches!(value, Value::Indexed(_) | Value::Associative(_)).then_some(value)
    }

    /// An element, which may be unset.
    pub(in crate::shell) fn peek_element(
        &self,
        name: &Name,
        selector: Selector,
    ) -> Option<Option<&Text>> {
        match self.peek_array(name)? {
            Value::Associative(array) => Some(array.get(&self.peek_key_name(selector)?)),
            value @ Value::Indexed(array) => Some(array.get(self.peek_index(value, selector)?)),
            _ => None,
        }
    }

    /// A valid key of an array that exists.
    #[inline]
    pub(in crate::shell) fn peek_key(&self, name: &Name, selector: Selector) -> Option<Key> {
        match self.peek_array(name)? {
            Value::Associative(_) => self.peek_key_name(selector).map(Key::Name),
            array => self.peek_index(array, selector).map(Key::Index),
        }
    }

    #[inline]
    fn peek_index(&self, array: &Value, selector: Selector) -> Option<i64> {
        let mut index = match selector {
            Selector::Written(subscript) if subscript.source.is_empty() => return None,
            Selector::Written(subscript) => self.peek_arithmetic(subscript)?,
            Selector::Expanded(piece) => piece.to_integer()?,
        };
        if index < 0 {
            index = array.next_index().wrapping_add(index);
        }
        (index >= 0).then_some(index)
    }

    fn peek_key_name(&self, selector: Selector) -> Option<Name> {
        tick().ok()?;
        let key = match selector {
            Selector::Written(subscript) => self.peek_joined(&subscript.parts)?,
            Selector::Expanded(piece) => piece.to_text().ok()?,
        };
        tick_bytes(key.len()).ok()?;
        (!key.is_empty()).then(|| key.into())
    }

    #[inline(always)]
    fn peek_joined(&self, parts: &[Part]) -> Option<Text> {
        let (first, rest) = inside_quotes(parts).split_first()?;
        let mut text = self.peek(first)?.to_text().ok()?;
        for part in rest {
            let mut digits = itoa::Buffer::new();
            tick().ok()?;
            text.append(self.peek(part)?.bytes(&mut digits)).ok()?;
        }
        Some(text)
    }
}

/// The new top of the stack, the next operation, and whether the top is then dropped.
#[inline]
fn branch_or_negate(operation: &Operation, top: i64, next: usize) -> Option<(i64, usize, bool)> {
    Some(match operation {
        Operation::Negate => (top.wrapping_neg(), next, false),
        Operation::Not => ((top == 0).into(), next, false),
        Operation::Complement => (!top, next, false),
        Operation::ToBoolean => ((top != 0).into(), next, false),
        Operation::ShortCircuit(truth, to) if (top != 0) == *truth => ((*truth).into(), *to, false),
        Operation::Jump(to) => (top, *to, false),
        Operation::JumpIfZero(to) if top == 0 => (top, *to, true),
        Operation::ShortCircuit(..) | Operation::JumpIfZero(_) | Operation::Discard => {
            (top, next, true)
        }
        _ => return None,
    })
}
