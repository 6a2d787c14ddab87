//! Finds the tilde prefixes in a word's unquoted text.

use bstr::ByteSlice;
use vbash_kernel::{Result, tick};

use crate::{
    syntax::tree::Part,
    text::{Charge, Text},
};

/// Where a `~` is expanded.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum TildePlaces {
    Start,
    /// At the start and after each `:`, as in an assignment's value.
    Value,
    /// After the first `=` and after each `:`, as in an argument that looks like an assignment.
    Assignment,
}

pub(super) fn mark(parts: Vec<Part>, places: TildePlaces) -> Result<Box<[Part]>> {
    if !parts
        .iter()
        .any(|part| matches!(part, Part::Literal(text) if text.contains(&b'~')))
    {
        return Ok(parts.into());
    }
    let count = parts.len();
    let mut marked = Vec::new();
    let mut charge = Charge::default();
    let mut awaits_equals = places == TildePlaces::Assignment;
    for (index, part) in parts.into_iter().enumerate() {
        let Part::Literal(text) = part else {
            marked.push(part);
            continue;
        };
        let equals = if awaits_equals {
            text.find_byte(b'=')
        } else {
            None
        };
        awaits_equals &= equals.is_none();
        let mut done = 0;
        for tilde in text.find_iter("~") {
            tick()?;
            let is_placed = match tilde.checked_sub(1) {
                None => index == 0,
                Some(before) => {
                    Some(before) == equals || (places != TildePlaces::Start && text[before] == b':')
                }
            };
            // A prefix that runs into a quote or an expansion is left alone.
            let end = text[tilde..]
                .find_byteset("/:")
                .map(|length| tilde + length);
            if let Some(end) = end
                .or((index + 1 == count).then_some(text.len()))
                .filter(|_| is_placed && tilde >= done)
            {
                charge.grow(4 * size_of::<Part>())?;
                marked.extend([
                    Part::Literal(Text::new(&text[done..tilde])?),
                    Part::Tilde(Text::new(&text[tilde + 1..end])?),
                ]);
                done = end;
            }
        }
        marked.push(Part::Literal(Text::new(&text[done..])?));
    }
    marked.retain(|part| !matches!(part, Part::Literal(text) if text.is_empty()));
    Ok(marked.into())
}
