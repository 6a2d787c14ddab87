//! Reading a pattern from left to right.

use bstr::ByteSlice;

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

    /// Whether `text` comes next.
    pub(super) fn sees(&self, text: &str) -> bool {
        self.rest.starts_with(text.as_bytes())
    }

    /// Passes over `text` if it comes next, and tells whether it did.
    pub(super) fn eat(&mut self, text: &str) -> bool {
        let Some(rest) = self.rest.strip_prefix(text.as_bytes()) else {
            return false;
        };
        self.rest = rest;
        true
    }

    /// Passes over the first of several openings that comes next, and gives the value that is paired with it.
    pub(super) fn eat_any<T: Copy>(&mut self, openings: &[(&str, T)]) -> Option<T> {
        for &(opening, value) in openings {
            if self.eat(opening) {
                return Some(value);
            }
        }
        None
    }

    /// Takes the next character.
    pub(super) fn unit(&mut self) -> Option<Unit> {
        let byte = self.peek()?;
        let (unit, len) = match decode(self.rest) {
            Some(c) if self.utf8 => (Unit::Char(c), c.len_utf8()),
            _ => (self.byte_unit(byte), 1),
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
        let mut number: Option<u32> = None;
        for &byte in self.rest.iter().take(max_digits) {
            let Some(digit) = char::from(byte).to_digit(radix) else {
                break;
            };
            let shifted = number.unwrap_or(0).saturating_mul(radix);
            number = Some(shifted.saturating_add(digit));
            self.rest = &self.rest[1..];
        }
        number
    }

    /// The text before `end`, which is passed over too.
    pub(super) fn until(&mut self, end: &str) -> Option<&'a [u8]> {
        let (text, rest) = self.rest.split_once_str(end)?;
        self.rest = rest;
        Some(text)
    }
}
