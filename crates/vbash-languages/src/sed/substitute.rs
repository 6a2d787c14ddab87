//! The work of `s` and `y`.

use vbash_toolkit::framework::prelude::*;
use vbash_toolkit::regex::{Captures, Regex};

use super::program::{Case, Piece, Substitution, Transliteration};

/// The most bytes that are converted between ticks.
const STRIDE: usize = 16 << 10;

/// The characters of `text`. Outside UTF-8, and where it is invalid, each byte is one.
pub(super) fn characters(mut text: &[u8], utf8: bool) -> impl Iterator<Item = &[u8]> {
    std::iter::from_fn(move || {
        let len = if utf8 {
            bstr::decode_utf8(text).0.map_or(1, char::len_utf8)
        } else {
            1
        };
        text.split_off(..len)
    })
}

impl Substitution {
    /// Writes `text` with its replacements to `result`, and tells whether there were any.
    #[inline]
    pub(super) fn apply(
        &self,
        regex: &Regex,
        text: &[u8],
        utf8: bool,
        result: &mut Buffer,
    ) -> Result<bool> {
        let mut copied = None;
        for (captures, count) in regex.matches(text).zip(1..) {
            let captures = captures?;
            if count < self.occurrence.unwrap_or(1) {
                continue;
            }
            let range = captures.range();
            result.extend_from_slice(&text[copied.unwrap_or(0)..range.start])?;
            copied = Some(range.end);
            self.expand(&captures, text, utf8, result)?;
            if !self.is_global {
                break;
            }
        }
        copied.map_or(Ok(false), |copied| {
            result.extend_from_slice(&text[copied..]).map(|()| true)
        })
    }

    #[inline]
    fn expand(
        &self,
        captures: &Captures,
        text: &[u8],
        utf8: bool,
        result: &mut Buffer,
    ) -> Result<()> {
        let (mut case_of_rest, mut case_of_next) = (None, None);
        for piece in &self.replacement {
            let mut part = &[][..];
            match *piece {
                Piece::Text(ref literal) => part = literal,
                Piece::Group(group) => part = captures.text(group, text),
                Piece::CaseOfRest(case) => (case_of_rest, case_of_next) = (case, None),
                Piece::CaseOfNext(case) => case_of_next = Some(case),
            }
            tick_bytes(part.len())?;
            if case_of_rest.or(case_of_next).is_none() {
                result.extend_from_slice(part)?;
                continue;
            }
            if case_of_next.is_none() && part.len() <= STRIDE && part.is_ascii() {
                let start = result.len();
                result.extend_from_slice(part)?;
                match case_of_rest {
                    Some(Case::Upper) => result[start..].make_ascii_uppercase(),
                    _ => result[start..].make_ascii_lowercase(),
                }
                continue;
            }
            for character in characters(part, utf8) {
                tick()?;
                append_in_case(character, case_of_next.take().or(case_of_rest), result)?;
            }
        }
        Ok(())
    }
}

fn append_in_case(character: &[u8], case: Option<Case>, result: &mut Buffer) -> Result<()> {
    let converted = match (case, bstr::decode_utf8(character).0) {
        (Some(Case::Upper), Some(c)) if c.to_uppercase().len() == 1 => c.to_uppercase().next(),
        (Some(Case::Lower), Some(c)) => c.to_lowercase().next(),
        _ => None,
    };
    match converted {
        Some(c) => result.extend_from_slice(c.encode_utf8(&mut [0; 4]).as_bytes()),
        None => result.extend_from_slice(character),
    }
}

impl Transliteration {
    pub(super) fn apply(&self, text: &mut Buffer, spare: &mut Buffer) -> Result<()> {
        match self {
            Self::Bytes(table) => text.chunks_mut(STRIDE).try_for_each(|chunk| {
                chunk
                    .iter_mut()
                    .for_each(|byte| *byte = table[usize::from(*byte)]);
                tick_bytes(chunk.len())
            }),
            Self::Characters(table) => {
                spare.clear();
                for character in characters(text, true) {
                    tick()?;
                    spare
                        .extend_from_slice(table.get(character).map_or(character, Vec::as_slice))?;
                }
                std::mem::swap(text, spare);
                Ok(())
            }
        }
    }
}
