//! The ways to cut text into fields: `FS`, `FPAT` and `FIELDWIDTHS`.

use std::ops::Range;
use std::rc::Rc;

use vbash_toolkit::format::shown;
use vbash_toolkit::framework::prelude::*;
use vbash_toolkit::regex::Regex;

use super::csv;
use crate::awk::data::scan::{self, CHUNK};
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
            &Self::Bytes(first, second) => {
                let is_separator = |byte| (byte == first) | (byte == second);
                split_at_bytes(is_separator, text, from, wanted, spans)
            }
            _ => self.split_whole(text, spans).map(|()| None),
        }
    }

    /// Assigns the field that has this `span` to `target`.
    #[inline(always)]
    pub(super) fn load(&self, text: &Text, span: Range<usize>, target: &mut Value) -> Result<()> {
        if let Self::Csv = self
            && let [b'"', body @ ..] = &text[span.clone()]
        {
            *target = Value::Input(csv::unquote(body)?);
            return Ok(());
        }
        target.make_input().assign_part(text.padded(), span)
    }

    #[inline(never)]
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

/// The bytes whose separators are found in one go.
const BLOCK: usize = u64::BITS as usize;

/// A bit for each byte of the block at `start`, which is set if the byte is there and passes `test`.
#[inline(always)]
fn block_mask(text: &[u8], start: usize, test: impl Fn(u8) -> bool + Copy) -> u64 {
    let end = text.len().min(start + BLOCK);
    let mut mask = 0;
    let mut at = start;
    while at < end {
        mask |= u64::from(scan::mask(text, at, test)) << (at - start);
        at += CHUNK;
    }
    mask
}

#[inline(never)]
fn split_at_blanks(
    text: &[u8],
    mut block: usize,
    wanted: usize,
    spans: &mut Spans,
) -> Result<Option<usize>> {
    let is_filled = |byte| (byte != b' ') & (byte != b'\t') & (byte != b'\n');
    // The start of a field that runs on from an earlier block.
    let mut open = None;
    while block < text.len() {
        tick()?;
        let filled = block_mask(text, block, is_filled);
        let after_filled = filled << 1 | u64::from(open.is_some());
        let mut starts = filled & !after_filled;
        let mut ends = !filled & after_filled;
        while ends != 0 {
            let start = open
                .take()
                .unwrap_or_else(|| block + take_lowest(&mut starts));
            let end = block + take_lowest(&mut ends);
            spans.push(start..end)?;
            if spans.len() >= wanted {
                return Ok(Some(end));
            }
        }
        if starts != 0 {
            open = Some(block + take_lowest(&mut starts));
        }
        block += BLOCK;
    }
    if let Some(start) = open {
        spans.push(start..text.len())?;
    }
    Ok(None)
}

#[inline(never)]
fn split_at_bytes(
    is_separator: impl Fn(u8) -> bool + Copy,
    text: &[u8],
    mut start: usize,
    wanted: usize,
    spans: &mut Spans,
) -> Result<Option<usize>> {
    let mut block = start;
    while block < text.len() {
        tick()?;
        let mut separators = block_mask(text, block, is_separator);
        while separators != 0 {
            let end = block + take_lowest(&mut separators);
            spans.push(start..end)?;
            start = end + 1;
            if spans.len() >= wanted {
                return Ok(Some(start));
            }
        }
        block += BLOCK;
    }
    spans.push(start..text.len())?;
    Ok(None)
}

/// Clears the lowest bit that is set, and gives its position.
#[inline(always)]
fn take_lowest(bits: &mut u64) -> usize {
    let position = bits.trailing_zeros();
    *bits &= bits.wrapping_sub(1);
    position as usize
}
