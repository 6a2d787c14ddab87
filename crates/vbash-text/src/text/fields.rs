//! Lists of positions, such as `1,3-5,8-`.

use std::ops::Range;

use vbash_toolkit::framework::prelude::*;

/// Positions counted from 0, in ascending ranges that do not overlap.
pub(super) struct Positions(pub(super) Vec<Range<usize>>);

impl Positions {
    /// The messages speak of fields, or else of bytes.
    pub(super) fn parse(list: &[u8], are_fields: bool) -> Result<Self> {
        let pick = |fields: &str, bytes: &str| {
            if are_fields {
                fields.to_owned()
            } else {
                bytes.to_owned()
            }
        };
        let from_one = || {
            Error::usage(pick(
                "fields are numbered from 1",
                "byte/character positions are numbered from 1",
            ))
        };
        let number = |text: &[u8]| match text.iter().position(|byte| !byte.is_ascii_digit()) {
            Some(at) if text[at] == b'-' => Err(Error::usage(pick(
                "invalid field range",
                "invalid byte or character range",
            ))),
            Some(at) => Err(Error::usage(format_args!(
                "{} {}",
                pick("invalid field value", "invalid byte/character position"),
                quote_value(&text[at..])
            ))),
            None if text.is_empty() => Err(from_one()),
            None => parse_number::<usize>(text, "").map_err(|_| {
                Error::usage(format_args!(
                    "{} {} is too large",
                    pick("field number", "byte/character offset"),
                    quote_value(text)
                ))
            }),
        };
        let mut ranges = Vec::new();
        for item in list.split(|byte| b", \t".contains(byte)) {
            tick()?;
            let (first, last) = match item.split_once_str("-") {
                None => (number(item)?, number(item)?),
                Some((b"", b"")) => return Err(Error::usage("invalid range with no endpoint: -")),
                Some((b"", last)) => (1, number(last)?),
                Some((first, b"")) => (number(first)?, usize::MAX),
                Some((first, last)) => (number(first)?, number(last)?),
            };
            if last < first {
                return Err(Error::usage("invalid decreasing range"));
            }
            ranges.push(first.checked_sub(1).ok_or_else(from_one)?..last);
        }
        ranges.sort_unstable_by_key(|range| range.start);
        ranges.dedup_by(|next, kept| {
            let overlaps = next.start < kept.end;
            kept.end = if overlaps {
                kept.end.max(next.end)
            } else {
                kept.end
            };
            overlaps
        });
        Ok(Self(ranges))
    }

    pub(super) fn complement(&self) -> Self {
        let starts = std::iter::once(0).chain(self.0.iter().map(|range| range.end));
        let ends = self.0.iter().map(|range| range.start).chain([usize::MAX]);
        Self(
            starts
                .zip(ends)
                .map(|(start, end)| start..end)
                .filter(|range| !range.is_empty())
                .collect(),
        )
    }
}
