//! What can be told about a simple command once, when it is parsed.

use super::{Argument, Word};
use crate::text::leading_identifier;

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Shape {
    /// An argument is a list, or may be an array's element.
    General,
    /// The arguments need nothing but expanding.
    Words,
    /// `[ left operator right ]`
    Comparison(Comparison),
    /// `[ -z operand ]` if true, and `[ -n operand ]` if false.
    Emptiness(bool),
}

/// An operator of `test` or `[[ ]]` that needs no file.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Comparison {
    Same,
    Different,
    Equal,
    NotEqual,
    Less,
    LessOrEqual,
    Greater,
    GreaterOrEqual,
}

impl Comparison {
    #[inline]
    pub fn parse(operator: &[u8]) -> Option<Self> {
        Some(match operator {
            b"=" | b"==" => Self::Same,
            b"!=" => Self::Different,
            b"-eq" => Self::Equal,
            b"-ne" => Self::NotEqual,
            b"-lt" => Self::Less,
            b"-le" => Self::LessOrEqual,
            b"-gt" => Self::Greater,
            b"-ge" => Self::GreaterOrEqual,
            _ => return None,
        })
    }

    #[inline]
    pub fn holds(self, left: i64, right: i64) -> bool {
        match self {
            Self::Same | Self::Equal => left == right,
            Self::Different | Self::NotEqual => left != right,
            Self::Less => left < right,
            Self::LessOrEqual => left <= right,
            Self::Greater => left > right,
            Self::GreaterOrEqual => left >= right,
        }
    }
}

fn constant(argument: &Argument) -> Option<&[u8]> {
    match argument {
        Argument::Word(word) => word.constant.as_deref(),
        _ => None,
    }
}

fn may_be_element(word: &Word) -> bool {
    let name = leading_identifier(&word.source);
    !name.is_empty() && word.source.get(name.len()) == Some(&b'[')
}

impl Shape {
    pub fn of(arguments: &[Argument]) -> Self {
        let is_plain = |argument: &Argument| match argument {
            Argument::Word(word) => !may_be_element(word),
            Argument::Declaration(word) => !may_be_element(word) && word.braces.is_none(),
            Argument::Array(_) => false,
        };
        if !arguments.iter().all(is_plain) {
            return Self::General;
        }
        Self::of_condition(arguments).unwrap_or(Self::Words)
    }

    fn of_condition(arguments: &[Argument]) -> Option<Self> {
        let [open, inside @ .., close] = arguments else {
            return None;
        };
        if constant(open)? != b"[" || constant(close)? != b"]" {
            return None;
        }
        match inside {
            [_, operator, _] => Comparison::parse(constant(operator)?).map(Self::Comparison),
            [operator, _] if constant(operator)? == b"-z" => Some(Self::Emptiness(true)),
            [operator, _] if constant(operator)? == b"-n" => Some(Self::Emptiness(false)),
            _ => None,
        }
    }
}
