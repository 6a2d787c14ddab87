//! Which part of a line is a key: `-k F[.C][OPTS][,F[.C][OPTS]]`.

use vbash_toolkit::framework::prelude::*;

use super::order::{Method, Order, skip_blanks};
use crate::text::is_blank;
use crate::text::marks::{self, Line, WINDOW};

#[derive(Clone, Copy, Default, PartialEq, Eq)]
struct Position {
    /// Counted from 0.
    field: usize,
    /// Bytes to pass in the field. At a key's end, 0 is the whole field.
    offset: usize,
}

/// By default, the whole line as text.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(super) struct Key {
    start: Position,
    end: Option<Position>,
    /// At the start, and at the end.
    skips_blanks: (bool, bool),
    pub(super) order: Order,
    /// Two methods that were both asked for.
    conflict: Option<(Method, Method)>,
}

const METHODS: [(u8, Method); 6] = [
    (b'g', Method::General),
    (b'h', Method::Human),
    (b'M', Method::Month),
    (b'n', Method::Numeric),
    (b'R', Method::Random),
    (b'V', Method::Version),
];

impl Key {
    pub(super) fn parse(spec: &[u8]) -> Result<Self> {
        let invalid = |problem: &str| {
            Error::new(format_args!(
                "{problem}: invalid field specification {}",
                quote_value(spec)
            ))
        };
        let mut key = Self::default();
        for (is_end, mut rest) in [false, true].into_iter().zip(spec.splitn_str(2, ",")) {
            let field = count(
                &mut rest,
                if is_end {
                    "invalid number after ','"
                } else {
                    "invalid number at field start"
                },
            )?;
            let offset = rest.strip_prefix(b".").map(|digits| {
                rest = digits;
                count(&mut rest, "invalid number after '.'")
            });
            let (field, offset) = (
                field
                    .checked_sub(1)
                    .ok_or_else(|| invalid("field number is zero"))?,
                offset.transpose()?,
            );
            if is_end {
                key.end = Some(Position {
                    field,
                    offset: offset.unwrap_or(0),
                });
            } else {
                key.start = Position {
                    field,
                    offset: offset
                        .unwrap_or(1)
                        .checked_sub(1)
                        .ok_or_else(|| invalid("character offset is zero"))?,
                };
            }
            for &letter in rest {
                match letter {
                    b'b' if is_end => key.skips_blanks.1 = true,
                    b'b' => key.skips_blanks.0 = true,
                    _ if b"dfghiMnRrV".contains(&letter) => key.apply(letter),
                    _ => return Err(invalid("stray character in field spec")),
                }
            }
        }
        Ok(key)
    }

    /// Applies an ordering option, by its letter.
    pub(super) fn apply(&mut self, letter: u8) {
        match letter {
            b'b' => self.skips_blanks = (true, true),
            b'd' => self.order.dictionary = true,
            b'f' => self.order.fold_case = true,
            b'i' => self.order.printable = true,
            b'r' => self.order.reverse = true,
            _ => {}
        }
        if let Some(&(_, method)) = METHODS.iter().find(|(known, _)| *known == letter) {
            match (self.order.method, method) {
                // Shuffling goes with any way of comparing text.
                (Method::Random, Method::Version) => {}
                (Method::Text, _) | (Method::Version, Method::Random) => self.order.method = method,
                (earlier, _) if earlier == method => {}
                (earlier, _) => self.conflict = self.conflict.or(Some((earlier, method))),
            }
        }
    }

    /// A key with no options of its own takes the global ones.
    pub(super) fn inheriting(self, global: Self) -> Result<Self> {
        let is_bare = self.order == Order::default() && self.skips_blanks == (false, false);
        let key = if is_bare {
            Self {
                start: self.start,
                end: self.end,
                ..global
            }
        } else {
            self
        };
        let ignores = key.order.dictionary || key.order.printable;
        let is_numeric = !matches!(
            key.order.method,
            Method::Text | Method::Version | Method::Random
        );
        if key.conflict.is_none() && !(ignores && is_numeric) {
            return Ok(key);
        }
        let (a, b) = key.conflict.unwrap_or((key.order.method, key.order.method));
        let methods = METHODS
            .iter()
            .filter(|(_, method)| [a, b].contains(method))
            .map(|&(letter, _)| char::from(letter));
        let letters: String = key
            .order
            .dictionary
            .then_some('d')
            .or(key.order.printable.then_some('i'))
            .into_iter()
            .chain(methods)
            .collect();
        Err(Error::new(format_args!(
            "options '-{letters}' are incompatible"
        )))
    }

    /// The whole line, byte by byte.
    pub(super) fn plain(reverse: bool) -> Self {
        Self {
            order: Order {
                reverse,
                ..Order::default()
            },
            ..Self::default()
        }
    }

    pub(super) fn is_plain(&self) -> bool {
        *self == Self::plain(self.order.reverse)
    }

    #[inline]
    pub(super) fn locate_in<'a>(&self, line: Line<'a>, separator: Option<u8>) -> &'a [u8] {
        let is_whole =
            self.start == Position::default() && self.end.is_none() && !self.skips_blanks.0;
        if is_whole {
            return line.bytes();
        }
        self.locate_early_fields(line, separator)
            .unwrap_or_else(|| self.locate(line.bytes(), separator))
    }

    /// Finds a key of whole fields in the line's first window, without a loop over its bytes.
    fn locate_early_fields<'a>(&self, line: Line<'a>, separator: Option<u8>) -> Option<&'a [u8]> {
        let has_offsets = self.start.offset > 0 || self.end.is_some_and(|end| end.offset > 0);
        if has_offsets {
            return None;
        }
        let window = line.onward.first_chunk()?;
        let mut field_ends = match separator {
            Some(separator) => marks::mask(window, |byte| byte == separator),
            None => {
                let is_blank = |byte| (byte == b' ') | (byte == b'\t') | (byte == b'\n');
                let blanks = marks::mask(window, is_blank);
                blanks & (!blanks << 1)
            }
        };
        field_ends &= marks::first(line.len);
        let end_of = |field: usize| {
            let later =
                (0..field.min(WINDOW)).fold(field_ends, |ends, _| ends & ends.wrapping_sub(1));
            match later {
                0 => (line.len <= WINDOW).then_some(line.len),
                _ => Some(later.trailing_zeros() as usize),
            }
        };
        let start = match self.start.field.checked_sub(1) {
            Some(before) => end_of(before)? + usize::from(separator.is_some()),
            None => 0,
        };
        let end = match self.end {
            Some(end) => end_of(end.field)?,
            None => line.len,
        };
        let key = &line.onward[start.min(end)..end];
        Some(if self.skips_blanks.0 {
            skip_blanks(key)
        } else {
            key
        })
    }

    pub(super) fn locate<'a>(&self, line: &'a [u8], separator: Option<u8>) -> &'a [u8] {
        let from_start = skip_fields(line, self.start.field, separator);
        let from_field = |field: usize| match field.checked_sub(self.start.field) {
            Some(further) => skip_fields(from_start, further, separator),
            None => skip_fields(line, field, separator),
        };
        let position = |position: Position, skips_blanks: bool| {
            let rest = from_field(position.field);
            let rest = if skips_blanks {
                skip_blanks(rest)
            } else {
                rest
            };
            line.len() - rest.len().saturating_sub(position.offset)
        };
        let start = position(self.start, self.skips_blanks.0);
        let end = match self.end {
            None => line.len(),
            Some(Position { field, offset: 0 }) => {
                line.len() - after_field(from_field(field), separator).len()
            }
            Some(end) => position(end, self.skips_blanks.1),
        };
        &line[start..end.max(start)]
    }
}

fn count(text: &mut &[u8], complaint: &str) -> Result<usize> {
    let (digits, rest) =
        text.split_at(text.iter().take_while(|byte| byte.is_ascii_digit()).count());
    if digits.is_empty() {
        return Err(Error::new(format_args!(
            "{complaint}: invalid count at start of {}",
            quote_value(text)
        )));
    }
    *text = rest;
    Ok(parse_number(digits, complaint).unwrap_or(usize::MAX))
}

/// Without a separator, a field starts with the blanks before it.
fn after_field(text: &[u8], separator: Option<u8>) -> &[u8] {
    let (text, len) = match separator {
        Some(separator) => (text, text.iter().position(|&byte| byte == separator)),
        None => (
            skip_blanks(text),
            skip_blanks(text).iter().position(is_blank),
        ),
    };
    &text[len.unwrap_or(text.len())..]
}

fn skip_fields(mut line: &[u8], count: usize, separator: Option<u8>) -> &[u8] {
    for _ in 0..count.min(line.len()) {
        line = after_field(line, separator)
            .get(usize::from(separator.is_some())..)
            .unwrap_or_default();
    }
    line
}
