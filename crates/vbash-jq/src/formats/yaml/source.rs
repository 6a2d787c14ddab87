//! The bytes that the parser's spans stand for.

use std::ops::Range;

use saphyr_parser::{Marker, Span};

#[derive(Default)]
pub(crate) struct Source<'a> {
    pub(crate) text: &'a str,
    /// One place, counted in characters as the parser does, and in bytes.
    landmark: (usize, usize),
}

impl<'a> Source<'a> {
    pub(crate) fn new(text: &'a str) -> Self {
        Self {
            text,
            landmark: (0, 0),
        }
    }

    pub(crate) fn range(&mut self, span: Span) -> Range<usize> {
        let start = self.offset(span.start);
        start..self.offset(span.end).max(start)
    }

    fn offset(&mut self, marker: Marker) -> usize {
        let (characters, bytes) = self.landmark;
        let offset = match marker.index().checked_sub(characters) {
            Some(ahead) => self.text[bytes..]
                .char_indices()
                .nth(ahead)
                .map_or(self.text.len(), |(at, _)| bytes + at),
            None => self.text[..bytes]
                .char_indices()
                .nth_back(characters - marker.index() - 1)
                .map_or(0, |(at, _)| at),
        };
        crate::tick_bytes(offset.abs_diff(bytes));
        self.landmark = (marker.index(), offset);
        offset
    }

    /// A scalar's span without the blanks, and after a quote the comment, that the parser counts in.
    pub(crate) fn trimmed(&self, span: Range<usize>) -> Range<usize> {
        let text = self.text[span.clone()].trim_end().as_bytes();
        let &[quote @ (b'"' | b'\''), ..] = text else {
            return span.start..span.start + text.len();
        };
        let mut at = 1;
        loop {
            at += match text.get(at..).unwrap_or_default() {
                [b'\\', ..] if quote == b'"' => 2,
                [b'\'', b'\'', ..] if quote == b'\'' => 2,
                [byte, ..] if *byte != quote => 1,
                _ => return span.start..span.start + text.len().min(at + 1),
            };
        }
    }
}
