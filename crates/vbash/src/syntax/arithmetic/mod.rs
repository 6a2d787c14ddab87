//! Arithmetic expressions, compiled to a flat list of stack operations.
//!
//! An expression such as `$a + b[$i]` is compiled once, with a hole for each expansion. That is sound as long as each
//! hole outside a subscript turns out to hold a plain integer; otherwise the expanded text is compiled afresh.

mod compile;
mod token;

use vbash_kernel::Result;

pub(crate) use compile::compile;

use super::tree::{Arithmetic, Part};
use crate::text::{Buffer, Charge, Name, Text};

/// Marks a hole in an expression's text. No shell string can hold this byte.
pub(crate) const HOLE: u8 = 0;

pub(crate) struct Program {
    pub operations: Box<[Operation]>,
    pub text: Text,
    pub has_holes: bool,
    pub effect: Effect,
    _charge: Charge,
}

/// What a program assigns, apart from what its subscripts and variables may hide.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Effect {
    None,
    /// One target, as its last step: `x = ...`, `x += ...` or `x++`.
    Last,
    Other,
}

impl Effect {
    fn of(operations: &[Operation]) -> Self {
        use Operation::*;
        let is_pure = |body: &[Operation], end: usize| {
            body.iter().all(|operation| match operation {
                Store(_) | Hold(_) | StoreHeld | Step { .. } | Fail(..) => false,
                Jump(to) | JumpIfZero(to) | ShortCircuit(_, to) => *to <= end,
                _ => true,
            })
        };
        match operations {
            _ if is_pure(operations, operations.len()) => Self::None,
            [Step { .. }] => Self::Last,
            [body @ .., Store(_)] if is_pure(body, body.len()) => Self::Last,
            [Hold(_), body @ .., Binary(..), StoreHeld] if is_pure(body, body.len() + 1) => {
                Self::Last
            }
            _ => Self::Other,
        }
    }
}

#[repr(u8)]
pub(crate) enum Operation {
    Number(i64),
    Hole(usize),
    Load(Target),
    /// Assigns the top of the stack, and leaves it there.
    Store(Target),
    /// Loads the target and remembers which element it was, so that its subscript is evaluated once.
    Hold(Target),
    StoreHeld,
    Step {
        target: Target,
        by: i64,
        yields_old: bool,
    },
    Negate,
    Not,
    Complement,
    /// With the offset of the right operand, for messages.
    Binary(BinaryOperator, usize),
    Discard,
    ToBoolean,
    /// If the top of the stack has this truth, makes it 0 or 1 and jumps; otherwise pops it.
    ShortCircuit(bool, usize),
    JumpIfZero(usize),
    Jump(usize),
    /// A syntax error, with the offset of the token at fault. As in bash, what stands before it still has its effects.
    Fail(&'static str, usize),
}

pub(crate) struct Target {
    pub name: Name,
    pub index: Option<Index>,
}

pub(crate) enum Index {
    Written(Box<Arithmetic>),
    Hole(usize),
}

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum BinaryOperator {
    Power,
    Multiply,
    Divide,
    Remainder,
    Add,
    Subtract,
    ShiftLeft,
    ShiftRight,
    Less,
    LessOrEqual,
    Greater,
    GreaterOrEqual,
    Equal,
    NotEqual,
    BitAnd,
    BitXor,
    BitOr,
}

enum CompileError {
    /// What is wrong, and the offset of the token at fault.
    Syntax(&'static str, usize),
    Kernel(vbash_kernel::Error),
}

impl From<vbash_kernel::Error> for CompileError {
    fn from(error: vbash_kernel::Error) -> Self {
        Self::Kernel(error)
    }
}

impl Arithmetic {
    pub(super) fn new(parts: Box<[Part]>, source: Text, depth: usize) -> Result<Self> {
        let mut template = Buffer::default();
        write_template(&parts, &mut template)?;
        let program = compile(Text::from_buffer(template)?, depth)?;
        let is_sound = !matches!(program.operations.last(), Some(Operation::Fail(..)));
        Ok(Self {
            parts,
            program: is_sound.then_some(program),
            source,
        })
    }
}

/// Whether a subscript is free of expansions, double quotes and backslashes, and so needs no hole.
pub(crate) fn is_bare(parts: &[Part]) -> bool {
    parts.iter().all(|part| {
        matches!(part, Part::Literal(_) | Part::SingleQuoted(_))
            || matches!(part, Part::Subscript(inner) if is_bare(inner))
    })
}

/// Writes the expression's text with a hole for each expansion.
pub(crate) fn write_template(parts: &[Part], template: &mut Buffer) -> Result<()> {
    parts.iter().try_for_each(|part| match part {
        Part::Literal(text) => template.extend(text),
        Part::SingleQuoted(text) => template.put(&[b"'", text, b"'"]),
        Part::Escaped(text) => template.put(&[b"\\", text]),
        Part::Tilde(text) => template.put(&[b"~", text]),
        Part::DoubleQuoted(inner) => write_template(inner, template),
        Part::Subscript(inner) if is_bare(inner) => {
            template.push(b'[')?;
            write_template(inner, template)?;
            template.push(b']')
        }
        Part::Subscript(_) => template.extend(&[b'[', HOLE, b']']),
        _ => template.push(HOLE),
    })
}
