//! Brace expressions. They apply to a word's text before any other expansion, so the pieces are source text.

use std::ops::Range;

use bstr::ByteSlice;
use vbash_kernel::{Result, tick};

use super::MAX_NESTING;
use crate::text::Text;

pub(crate) struct Braces {
    pub pieces: Vec<Piece>,
    /// No resulting word needs further expansion.
    pub plain: bool,
}

pub(crate) enum Piece {
    Text(Text),
    /// `{a,b}`
    Choice(Vec<Vec<Piece>>),
    /// `{1..9}` or `{a..z}`
    Sequence(Sequence),
}

pub(crate) struct Sequence {
    pub first: i64,
    pub last: i64,
    pub step: u64,
    pub style: SequenceStyle,
}

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum SequenceStyle {
    Letters,
    Numbers { width: usize },
}

impl Braces {
    /// Parses `source`, whose unquoted `{`, `,` and `}` are at the offsets `marks`.
    pub(super) fn parse(source: &[u8], marks: &[usize], plain: bool) -> Result<Option<Self>> {
        let pieces = pieces(source, 0..source.len(), marks, 0)?;
        let expands = pieces.iter().any(|piece| !matches!(piece, Piece::Text(_)));
        Ok(expands.then(|| Self {
            plain: plain && !crosses_punctuation(&pieces),
            pieces,
        }))
    }
}

/// `{Z..a}` yields characters that later expansions act on.
fn crosses_punctuation(pieces: &[Piece]) -> bool {
    pieces.iter().any(|piece| match piece {
        Piece::Text(_) => false,
        Piece::Choice(choices) => choices.iter().any(|choice| crosses_punctuation(choice)),
        Piece::Sequence(Sequence {
            first, last, style, ..
        }) => {
            *style == SequenceStyle::Letters
                && (*first >= i64::from(b'a')) != (*last >= i64::from(b'a'))
        }
    })
}

fn pieces(source: &[u8], range: Range<usize>, marks: &[usize], depth: usize) -> Result<Vec<Piece>> {
    let mut pieces = Vec::new();
    let (mut text_start, mut index) = (range.start, 0);
    while let Some(&open) = marks.get(index) {
        // A leading `{}`, as in `find -exec`, opens nothing.
        let opens =
            source[open] == b'{' && !(open == text_start && source[open..].starts_with(b"{}"));
        let found = if opens && depth < MAX_NESTING {
            group(source, &marks[index..], depth)?
        } else {
            None
        };
        let Some((piece, used)) = found else {
            index += 1;
            continue;
        };
        pieces.extend([Piece::Text(Text::new(&source[text_start..open])?), piece]);
        index += used;
        text_start = marks[index - 1] + 1;
    }
    pieces.push(Piece::Text(Text::new(&source[text_start..range.end])?));
    pieces.retain(|piece| !matches!(piece, Piece::Text(text) if text.is_empty()));
    Ok(pieces)
}

/// Parses the group that opens at the first mark, and counts the marks that it uses.
fn group(source: &[u8], marks: &[usize], depth: usize) -> Result<Option<(Piece, usize)>> {
    let mut bounds = vec![0];
    let mut level = 0_usize;
    for (index, &offset) in marks.iter().enumerate().skip(1) {
        tick()?;
        match source[offset] {
            b'{' => level += 1,
            b'}' if level > 0 => level -= 1,
            b',' if level == 0 => bounds.push(index),
            b'}' if bounds.len() > 1 => {
                bounds.push(index);
                let choices = bounds.windows(2).map(|pair| {
                    pieces(
                        source,
                        marks[pair[0]] + 1..marks[pair[1]],
                        &marks[pair[0] + 1..pair[1]],
                        depth + 1,
                    )
                });
                return Ok(Some((
                    Piece::Choice(choices.collect::<Result<_>>()?),
                    index + 1,
                )));
            }
            b'}' => {
                let inside = &source[marks[0] + 1..offset];
                // Without a comma or `..` before it, bash reads this brace as text and looks for a later one.
                if inside.contains_str("..") {
                    return Ok(
                        sequence(inside).map(|sequence| (Piece::Sequence(sequence), index + 1))
                    );
                }
            }
            _ => {}
        }
    }
    Ok(None)
}

fn sequence(inside: &[u8]) -> Option<Sequence> {
    let mut fields = inside.to_str().ok()?.splitn(3, "..");
    let (first, last) = (fields.next()?, fields.next()?);
    let step = fields
        .next()
        .map_or(Some(1), |step| step.parse::<i64>().ok())?
        .unsigned_abs()
        .max(1);
    if let (&[first], &[last]) = (first.as_bytes(), last.as_bytes())
        && first.is_ascii_alphabetic()
        && last.is_ascii_alphabetic()
    {
        return Some(Sequence {
            first: first.into(),
            last: last.into(),
            step,
            style: SequenceStyle::Letters,
        });
    }
    let is_padded = |number: &str| {
        number
            .strip_prefix('-')
            .unwrap_or(number)
            .strip_prefix('0')
            .is_some_and(|rest| !rest.is_empty())
    };
    let width = if is_padded(first) || is_padded(last) {
        first.len().max(last.len())
    } else {
        0
    };
    Some(Sequence {
        first: first.parse().ok()?,
        last: last.parse().ok()?,
        step,
        style: SequenceStyle::Numbers { width },
    })
}
