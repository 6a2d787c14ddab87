//! The ways to cut text into fields: `FS`, `FPAT` and `FIELDWIDTHS`.

use std::ops::Range;
use std::rc::Rc;

use vbash_toolkit::format::shown;
use vbash_toolkit::framework::prelude::*;
use vbash_toolkit::regex::Regex;

use super::csv;
use crate::awk::data::{Text, Value, character_len};

/// Where each field lies.
pub(super) type Spans = Buffer<Range<usize>>;

pub(super) enum Splitter {
    Blanks,
    Csv,
    /// Either byte separates. They differ when records are paragraphs, in which a newline separates too.
    Bytes(u8, u8),
    Characters {
        is_utf8: bool,
    },
    Separator(Rc<Regex>),
    Content(Rc<Regex>),
    Widths {
        columns: Buffer<Column>,
        is_utf8: bool,
    },
}

/// One entry of `FIELDWIDTHS`.
pub(super) struct Column {
    skip: usize,
    width: usize,
}

impl Column {
    /// `width` or `skip:width`, where a width of `*` takes the rest.
    fn parse(word: &[u8]) -> Option<Self> {
        let positive = |digits: &[u8]| {
            let count: u32 = digits.to_str().ok()?.parse().ok()?;
            (count > 0).then_some(count as usize)
        };
        let (skip, width) = match word.split_once_str(":") {
            Some((skip, width)) => (positive(skip)?, width),
            None => (0, word),
        };
        let width = if width == b"*" {
            usize::MAX
        } else {
            positive(width)?
        };
        Some(Self { skip, width })
    }
}

impl Splitter {
    /// The splitter for a separator that is not a regular expression.
    #[inline]
    pub(super) fn plain(separator: &[u8], is_utf8: bool) -> Option<Self> {
        match *separator {
            [] => Some(Self::Characters { is_utf8 }),
            [b' '] => Some(Self::Blanks),
            [byte] => Some(Self::Bytes(byte, byte)),
            _ => None,
        }
    }

    pub(super) fn widths(list: &[u8], is_utf8: bool) -> Result<Self> {
        let mut columns = Buffer::new();
        for word in list
            .split(u8::is_ascii_whitespace)
            .filter(|word| !word.is_empty())
        {
            tick()?;
            if columns
                .last()
                .is_some_and(|last: &Column| last.width == usize::MAX)
            {
                return Err(Error::new("`*' must be the last designator in FIELDWIDTHS"));
            }
            let number = columns.len() + 1;
            columns.push(Column::parse(word).ok_or_else(|| {
                Error::new(format_args!(
                    "invalid FIELDWIDTHS value, for field {number}, near `{}'",
                    shown(word)
                ))
            })?)?;
        }
        Ok(Self::Widths { columns, is_utf8 })
    }

    /// Adds fields from the offset `from` until there are at least `wanted`. It gives the offset to go on from,
    /// unless the text has ended.
    #[inline]
    pub(super) fn split(
        &self,
        text: &Text,
        from: usize,
        wanted: usize,
        spans: &mut Spans,
    ) -> Result<Option<usize>> {
        match self {
            _ if text.is_empty() => Ok(None),
            Self::Blanks => split_at_blanks(text, from, wanted, spans),
            Self::Bytes(first, second) => {
                split_at_bytes([*first, *second], text, from, wanted, spans)
            }
            _ => self.split_whole(text, spans).map(|()| None),
        }
    }

    /// The value of a field, given the text of its span.
    #[inline]
    pub(super) fn value(&self, field: &[u8]) -> Result<Value> {
        match (self, field) {
            (Self::Csv, [b'"', body @ ..]) => csv::unquote(body).map(Value::Input),
            _ => Value::input(field),
        }
    }

    fn split_whole(&self, text: &Text, spans: &mut Spans) -> Result<()> {
        let mut start = 0;
        match self {
            Self::Csv => csv::split(text, spans),
            Self::Separator(regex) => {
                for found in regex.matches(text) {
                    let separator = found?.range();
                    if !separator.is_empty() {
                        spans
                            .push(std::mem::replace(&mut start, separator.end)..separator.start)?;
                    }
                }
                spans.push(start..text.len())
            }
            Self::Content(regex) => regex
                .matches(text)
                .try_for_each(|found| spans.push(found?.range())),
            Self::Widths { columns, is_utf8 } => {
                let len = text.character_count(*is_utf8)?;
                for column in columns.iter() {
                    if start >= len {
                        break;
                    }
                    tick()?;
                    start = start.saturating_add(column.skip);
                    spans.push(text.locate(start, column.width, *is_utf8)?)?;
                    start = start.saturating_add(column.width);
                }
                Ok(())
            }
            _ => {
                let is_utf8 = matches!(self, Self::Characters { is_utf8: true });
                while start < text.len() {
                    tick()?;
                    let end = start + character_len(&text[start..], is_utf8);
                    spans.push(std::mem::replace(&mut start, end)..end)?;
                }
                Ok(())
            }
        }
    }
}

const WORD: usize = size_of::<u64>();
const EACH_BYTE: u64 = u64::MAX / 0xff;

/// The offset of the first of `bytes` from `at` on, or the text's length. Fields are short, so looking at one word
/// at a time beats a call of `memchr`.
#[inline(always)]
fn find_any<const N: usize>(bytes: [u8; N], text: &[u8], mut at: usize) -> usize {
    while let Some(word) = text[at..].first_chunk::<WORD>() {
        let word = u64::from_le_bytes(*word);
        let zeros_in = |word: u64| word.wrapping_sub(EACH_BYTE) & !word & (EACH_BYTE << 7);
        let hits = bytes.iter().fold(0, |hits, &byte| {
            hits | zeros_in(word ^ (EACH_BYTE * u64::from(byte)))
        });
        if hits != 0 {
            return at + hits.trailing_zeros() as usize / 8;
        }
        at += WORD;
    }
    text[at..]
        .iter()
        .position(|byte| bytes.iter().any(|wanted| wanted == byte))
        .map_or(text.len(), |found| at + found)
}

fn split_at_blanks(
    text: &[u8],
    mut at: usize,
    wanted: usize,
    spans: &mut Spans,
) -> Result<Option<usize>> {
    while spans.len() < wanted {
        let Some(skipped) = text[at..]
            .iter()
            .position(|byte| !matches!(byte, b' ' | b'\t' | b'\n'))
        else {
            return Ok(None);
        };
        let start = at + skipped;
        at = find_any(*b" \t\n", text, start);
        tick_bytes(at - start + skipped)?;
        spans.push(start..at)?;
    }
    Ok(Some(at))
}

fn split_at_bytes(
    bytes: [u8; 2],
    text: &[u8],
    mut at: usize,
    wanted: usize,
    spans: &mut Spans,
) -> Result<Option<usize>> {
    while spans.len() < wanted {
        let end = find_any(bytes, text, at);
        tick_bytes(end - at)?;
        spans.push(at..end)?;
        if end == text.len() {
            return Ok(None);
        }
        at = end + 1;
    }
    Ok(Some(at))
}
