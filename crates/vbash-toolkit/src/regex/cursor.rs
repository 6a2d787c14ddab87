//! Reading a pattern from left to right.

use super::set::decode;

/// One character of a pattern.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Unit {
    /// A character, or outside UTF-8 the byte with its number.
    Char(char),
    /// A byte that is no part of a UTF-8 character.
    Invalid(u8),
}

#[derive(Clone, Copy)]
pub(super) struct Cursor<'a> {
    pub(super) rest: &'a [u8],
    utf8: bool,
}

impl<'a> Cursor<'a> {
    pub(super) fn new(pattern: &'a [u8], utf8: bool) -> Self {
        Self {
            rest: pattern,
            utf8,
        }
    }

    pub(super) fn peek(&self) -> Option<u8> {
        self.rest.first().copied()
    }

    pub(super) fn sees(&self, text: &str) -> bool {
        self.rest.starts_with(text.as_bytes())
    }

    pub(super) fn eat(&mut self, text: &str) -> bool {
        self.rest
            .strip_prefix(text.as_bytes())
            .map(|rest| self.rest = rest)
            .is_some()
    }

    pub(super) fn unit(&mut self) -> Option<Unit> {
        let byte = self.peek()?;
        let (unit, len) = match decode(self.rest).filter(|_| self.utf8) {
            Some(c) => (Unit::Char(c), c.len_utf8()),
            None => (self.byte_unit(byte), 1),
        };
        self.rest = &self.rest[len..];
        Some(unit)
    }

    /// What a byte stands for when it comes alone.
    pub(super) fn byte_unit(&self, byte: u8) -> Unit {
        if self.utf8 && !byte.is_ascii() {
            Unit::Invalid(byte)
        } else {
            Unit::Char(byte.into())
        }
    }

    /// A number of at most `max_digits` digits. One that is too large is `u32::MAX`.
    pub(super) fn number(&mut self, radix: u32, max_digits: usize) -> Option<u32> {
        let mut number = None;
        for digit in self
            .rest
            .iter()
            .take(max_digits)
            .map_while(|&byte| char::from(byte).to_digit(radix))
        {
            number = Some(
                number
                    .unwrap_or(0u32)
                    .saturating_mul(radix)
                    .saturating_add(digit),
            );
            self.rest = &self.rest[1..];
        }
        number
    }

    /// The text before `end`, which is passed over too.
    pub(super) fn until(&mut self, end: &str) -> Option<&'a [u8]> {
        let (text, rest) = bstr::ByteSlice::split_once_str(self.rest, end)?;
        self.rest = rest;
        Some(text)
    }
}
