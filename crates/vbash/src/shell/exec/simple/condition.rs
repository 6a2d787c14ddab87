//! The usual forms of `[ ]`, answered without building the builtin's arguments.

use vbash_kernel::tick_bytes;

use crate::shell::{Flag, Shell, expand::Piece};
use crate::syntax::tree::{Argument, Comparison, Shape, SimpleCommand};

impl Shell<'_> {
    /// Whether the command is a condition that holds. Gives `None`, having done nothing, if it must be run.
    #[inline]
    pub(super) fn peek_condition(&self, command: &SimpleCommand) -> Option<bool> {
        match command.shape {
            Shape::General | Shape::Words => None,
            _ => self.peek_brackets(command),
        }
    }

    fn peek_brackets(&self, command: &SimpleCommand) -> Option<bool> {
        let functions = &self.state.functions;
        if !command.assignments.is_empty()
            || self.is_on(Flag::Keyword) | self.is_on(Flag::Xtrace)
            || !self.state.records.disabled_builtins.is_empty()
            || (!functions.is_empty() && functions.get(command.name.as_ref()?).is_some())
        {
            return None;
        }
        let operand = |index: usize| match command.arguments.get(index)? {
            Argument::Word(word) => self.peek_field(word),
            _ => None,
        };
        match command.shape {
            Shape::Emptiness(wanted) => Some(operand(2)?.is_empty() == wanted),
            Shape::Comparison(Comparison::Same) => are_same(operand(1)?, operand(3)?),
            Shape::Comparison(Comparison::Different) => Some(!are_same(operand(1)?, operand(3)?)?),
            Shape::Comparison(comparison) => {
                let left = operand(1)?.to_integer()?;
                Some(comparison.holds(left, operand(3)?.to_integer()?))
            }
            Shape::General | Shape::Words => None,
        }
    }
}

fn are_same(left: Piece, right: Piece) -> Option<bool> {
    let mut left_digits = itoa::Buffer::new();
    let mut right_digits = itoa::Buffer::new();
    let left = left.bytes(&mut left_digits);
    tick_bytes(left.len()).ok()?;
    Some(left == right.bytes(&mut right_digits))
}
