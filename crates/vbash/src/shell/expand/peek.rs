//! Finds what the usual expansions give without copying or changing anything.
//!
//! Each function gives `None` for whatever is unusual: an effect, an error, a list, a chain of references. Nothing has
//! happened then, so the caller goes on to the general code, which is the definition of every result. A stop is
//! `None` too. It is sticky, so the general code meets it again.

use std::borrow::Cow;

use vbash_kernel::{Result, tick, tick_bytes};

use crate::shell::{
    Flag, Shell,
    arithmetic::Selector,
    variables::{Value, Variable},
};
use crate::syntax::{
    affix::{Affix, is_inert},
    tree::{
        Arithmetic, Expansion, Fallback, Operator, Parameter, Part, PatternWord, Word,
        inside_quotes,
    },
};
use crate::text::{Buffer, Name, Text, plain_integer};

/// One part's value.
#[derive(Clone, Copy)]
pub(in crate::shell) enum Piece<'a> {
    Integer(i64),
    Whole(&'a Text),
    Slice(&'a [u8]),
}

/// A parameter's value, or `None` if it is not set.
pub(in crate::shell) type Held<'a> = Option<Piece<'a>>;

impl Piece<'_> {
    #[inline(always)]
    pub fn to_text(self) -> Result<Text> {
        match self {
            Self::Integer(number) => Ok(number.into()),
            Self::Whole(text) => Ok(text.clone()),
            Self::Slice(bytes) => Text::new(bytes),
        }
    }

    #[inline(always)]
    pub fn to_integer(self) -> Option<i64> {
        plain_integer(match self {
            Self::Integer(number) => return Some(number),
            Self::Whole(text) => text,
            Self::Slice(bytes) => bytes,
        })
    }

    /// The bytes, which for a number are written into `digits`.
    #[inline]
    pub fn bytes<'b>(&'b self, digits: &'b mut itoa::Buffer) -> &'b [u8] {
        match self {
            Self::Integer(number) => digits.format(*number).as_bytes(),
            Self::Whole(text) => text,
            Self::Slice(bytes) => bytes,
        }
    }

    #[inline]
    pub fn is_empty(self) -> bool {
        match self {
            Self::Integer(_) => false,
            Self::Whole(text) => text.is_empty(),
            Self::Slice(bytes) => bytes.is_empty(),
        }
    }

    #[inline]
    pub fn write(self, output: &mut Buffer) -> Result<()> {
        let mut digits = itoa::Buffer::new();
        let bytes = self.bytes(&mut digits);
        tick_bytes(bytes.len())?;
        output.extend(bytes)
    }
}

fn is_star(part: &Part) -> bool {
    matches!(part, Part::Literal(text) if *text == *"*")
}

impl Shell<'_> {
    /// What a part gives, before any splitting.
    #[inline(always)]
    pub(in crate::shell) fn peek<'a>(&'a self, part: &'a Part) -> Option<Piece<'a>> {
        match part {
            Part::Literal(text) | Part::SingleQuoted(text) | Part::Escaped(text) => {
                Some(Piece::Whole(text))
            }
            Part::Variable(name) => self.or_empty(self.peek_variable(name)?),
            Part::Parameter(expansion) => self.peek_expansion(expansion),
            Part::Arithmetic(expression) => self.peek_arithmetic(expression).map(Piece::Integer),
            _ => None,
        }
    }

    /// The same for a word of at most one part, which may be in double quotes.
    pub(in crate::shell) fn peek_unsplit<'a>(&'a self, parts: &'a [Part]) -> Option<Piece<'a>> {
        match inside_quotes(parts) {
            [] => Some(Piece::Slice(b"")),
            [part] => self.peek(part),
            _ => None,
        }
    }

    /// What a word gives, if that is exactly one field.
    #[inline]
    pub(in crate::shell) fn peek_field<'a>(&'a self, word: &'a Word) -> Option<Piece<'a>> {
        if let Some(constant) = &word.constant {
            return Some(Piece::Whole(constant));
        }
        match &*word.parts {
            _ if word.braces.is_some() => None,
            parts @ [Part::DoubleQuoted(_)] => self.peek_unsplit(parts),
            parts @ [Part::Variable(_) | Part::Parameter(_) | Part::Arithmetic(_)] => {
                let piece = self.peek_unsplit(parts)?;
                self.is_one_field(piece).then_some(piece)
            }
            _ => None,
        }
    }

    /// Whether a value without quotes is surely neither split, nor matched against files, nor dropped.
    fn is_one_field(&self, piece: Piece) -> bool {
        const LONGEST: usize = 256;
        let is_blank_only = self.has_usual_separators();
        if is_blank_only && matches!(piece, Piece::Integer(_)) {
            return true;
        }
        let mut digits = itoa::Buffer::new();
        let bytes = piece.bytes(&mut digits);
        let is_special = |byte: &u8| matches!(byte, 0..=b' ' | b'*' | b'?' | b'[' | b'(');
        is_blank_only && (1..=LONGEST).contains(&bytes.len()) && !bytes.iter().any(is_special)
    }

    #[inline]
    fn or_empty<'a>(&self, held: Held<'a>) -> Option<Piece<'a>> {
        match held {
            None if !self.is_on(Flag::Nounset) => Some(Piece::Slice(b"")),
            held => held,
        }
    }

    #[inline(always)]
    pub(in crate::shell) fn peek_variable(&self, name: &Name) -> Option<Held<'_>> {
        let Some(variable) = self.state.variables.get(name) else {
            return Some(None);
        };
        match &variable.value {
            _ if variable.is_reference() => None,
            Value::Integer(number) => Some(Some(Piece::Integer(*number))),
            Value::Text(text) => Some(Some(Piece::Whole(text))),
            Value::Unset => Some(None),
            _ => None,
        }
    }

    #[inline(always)]
    pub(super) fn peek_parameter<'a>(&'a self, parameter: &'a Parameter) -> Option<Held<'a>> {
        let arguments = &self.context.arguments;
        match parameter {
            Parameter::Variable(name) => self.peek_variable(name),
            Parameter::Element(name, subscript) => {
                let element = self.peek_element(name, Selector::Written(subscript))?;
                Some(element.map(Piece::Whole))
            }
            Parameter::Positional(position @ 1..) => {
                Some(arguments.get(position - 1).map(Piece::Whole))
            }
            Parameter::Count => Some(Some(Piece::Integer(arguments.len() as i64))),
            Parameter::Status => Some(Some(Piece::Integer(self.state.status.into()))),
            _ => None,
        }
    }

    #[inline(never)]
    fn peek_expansion<'a>(&'a self, expansion: &'a Expansion) -> Option<Piece<'a>> {
        if expansion.indirect {
            return None;
        }
        if let (Operator::Length, Parameter::Elements(name, _)) =
            (&expansion.operator, &expansion.parameter)
        {
            return self.peek_count(name);
        }
        let held = self.peek_parameter(&expansion.parameter)?;
        match &expansion.operator {
            Operator::None => self.or_empty(held),
            Operator::Fallback {
                action: Fallback::Use,
                if_empty,
                word,
            } => match (held, &**word) {
                (Some(piece), _) if !(*if_empty && piece.is_empty()) => Some(piece),
                // Quotes in the word would bear on splitting and on patterns.
                (_, [] | [Part::Literal(_) | Part::Variable(_)]) => self.peek_unsplit(word),
                _ => None,
            },
            Operator::Length => {
                let piece = self.or_empty(held)?;
                let mut digits = itoa::Buffer::new();
                let bytes = piece.bytes(&mut digits);
                tick_bytes(bytes.len()).ok()?;
                let length = Piece::Integer(bytes.len() as i64);
                bytes.is_ascii().then_some(length)
            }
            Operator::Slice { offset, length } => match held? {
                Piece::Whole(text) => self.peek_slice(text, offset, length.as_deref()),
                _ => None,
            },
            Operator::Strip {
                suffix,
                longest,
                pattern,
            } => {
                let Piece::Whole(text) = held? else {
                    return None;
                };
                let affix = self.peek_affix(pattern)?;
                tick_bytes(text.len()).ok()?;
                Some(Piece::Slice(if *suffix {
                    affix.strip_suffix(text, *longest)
                } else {
                    affix.strip_prefix(text, *longest)
                }))
            }
            _ => None,
        }
    }

    /// `${#name[@]}`
    fn peek_count(&self, name: &Name) -> Option<Piece<'static>> {
        let is_counted = |array: &&Variable| {
            matches!(array.value, Value::Indexed(_) | Value::Associative(_)) && array.is_assigned()
        };
        let array = self.state.variables.get_through(name).filter(is_counted)?;
        Some(Piece::Integer(array.value.count() as i64))
    }

    fn peek_slice<'a>(
        &self,
        text: &'a [u8],
        offset: &Arithmetic,
        length: Option<&Arithmetic>,
    ) -> Option<Piece<'a>> {
        let start = usize::try_from(self.peek_arithmetic(offset)?).ok()?;
        let count = match length {
            Some(length) => usize::try_from(self.peek_arithmetic(length)?).ok()?,
            None => usize::MAX,
        };
        let head = text.get(..start.saturating_add(count)).unwrap_or(text);
        tick_bytes(head.len()).ok()?;
        let slice = head.get(start..)?;
        head.is_ascii().then_some(Piece::Slice(slice))
    }

    /// The pattern as an [`Affix`], whose literal may come from one expansion.
    #[inline(always)]
    pub(in crate::shell) fn peek_affix<'a>(
        &self,
        pattern: &'a PatternWord,
    ) -> Option<Cow<'a, Affix>> {
        match &pattern.affix {
            Some(affix) => Some(Cow::Borrowed(affix)),
            None if pattern.compiled.is_some() => None,
            None => self.peek_expanded_affix(&pattern.parts).map(Cow::Owned),
        }
    }

    #[inline(never)]
    fn peek_expanded_affix(&self, mut parts: &[Part]) -> Option<Affix> {
        tick().ok()?;
        let star_before = parts.first().is_some_and(is_star);
        parts = &parts[usize::from(star_before)..];
        let star_after = parts.last().is_some_and(is_star);
        parts = &parts[..parts.len() - usize::from(star_after)];
        let literal = self.peek_unsplit(parts)?.to_text().ok()?;
        tick_bytes(literal.len()).ok()?;
        let is_quoted = matches!(parts, [Part::DoubleQuoted(_)]);
        let is_literal = literal.is_ascii() && (is_quoted || is_inert(&literal));
        is_literal.then_some(Affix {
            literal,
            star_before,
            star_after,
        })
    }
}
