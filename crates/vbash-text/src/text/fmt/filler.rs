//! Gathers lines into paragraphs, and prints them filled.

use vbash_toolkit::framework::prelude::*;

use super::Settings;
use super::breaks::{self, Shape, Word};

/// A longer paragraph is printed in parts, which bounds the search for its breaks.
const MAX_WORDS: usize = 998;
const MAX_BYTES: usize = 5000;
const TAGGED_INDENT: usize = 3;

/// A place in an input line.
struct Cursor<'a> {
    rest: &'a [u8],
    column: usize,
}

pub(super) struct Filler<'a> {
    settings: &'a Settings,
    out: &'a Output,
    shape: Shape,
    prefix_indent: usize,
    line_count: usize,
    words: Vec<Word>,
    /// The words, with nothing between them.
    text: Buffer,
    /// Tabs are written only once one was read.
    uses_tabs: bool,
}

impl<'a> Filler<'a> {
    pub(super) fn new(
        settings: &'a Settings,
        (width, goal): (usize, usize),
        out: &'a Output,
    ) -> Self {
        let shape = Shape {
            width,
            goal,
            first_indent: 0,
            other_indent: 0,
            above: None,
        };
        Self {
            settings,
            out,
            shape,
            prefix_indent: 0,
            line_count: 0,
            words: Vec::new(),
            text: Buffer::new(),
            uses_tabs: false,
        }
    }

    pub(super) fn add_line(&mut self, line: &[u8]) -> Result<()> {
        let (prefix, mut at) = (
            &self.settings.prefix,
            Cursor {
                rest: line,
                column: 0,
            },
        );
        self.skip_blanks(&mut at);
        let prefix_indent = if prefix.text.is_empty() {
            at.column.min(prefix.indent)
        } else {
            at.column
        };
        let matched = prefix
            .text
            .iter()
            .zip(at.rest)
            .take_while(|(a, b)| a == b)
            .count();
        at = Cursor {
            rest: &at.rest[matched..],
            column: at.column + matched,
        };
        if matched == prefix.text.len() {
            self.skip_blanks(&mut at);
        }
        let has_words =
            !matches!(at.rest, b"" | b"\n") && at.column >= prefix_indent + prefix.width;
        if !self.continues((has_words && prefix_indent == self.prefix_indent).then_some(at.column))
        {
            self.end_paragraph()?;
            if !has_words || prefix_indent < prefix.indent {
                return self.copy(&at, prefix_indent);
            }
            (self.prefix_indent, self.shape.first_indent) = (prefix_indent, at.column);
        }
        self.line_count += 1;
        self.add_words(at)
    }

    pub(super) fn finish(&mut self) -> Result<()> {
        self.continues(None);
        self.end_paragraph()
    }

    /// Whether a line with this indent belongs to the paragraph. The second line sets the indent of the rest.
    fn continues(&mut self, indent: Option<usize>) -> bool {
        let Shape {
            first_indent: first,
            other_indent: other,
            ..
        } = self.shape;
        let (continues, other) = match self.settings {
            _ if self.line_count != 1 => return self.line_count > 0 && indent == Some(other),
            Settings {
                split_only: true, ..
            } => (false, first),
            Settings { crown: true, .. } => (indent.is_some(), indent.unwrap_or(first)),
            Settings { tagged: true, .. } => match indent.filter(|&indent| indent != first) {
                Some(indent) => (true, indent),
                None if other != first => (false, other),
                None => (false, if first == 0 { TAGGED_INDENT } else { 0 }),
            },
            _ => (indent == Some(first), first),
        };
        self.shape.other_indent = other;
        continues
    }

    fn skip_blanks(&mut self, at: &mut Cursor) {
        while let [blank @ (b' ' | b'\t'), rest @ ..] = at.rest {
            self.uses_tabs |= *blank == b'\t';
            *at = Cursor {
                rest,
                column: (at.column + 1).next_multiple_of(if *blank == b'\t' { 8 } else { 1 }),
            };
        }
    }

    fn add_words(&mut self, mut at: Cursor) -> Result<()> {
        while !matches!(at.rest, b"" | b"\n") {
            tick()?;
            let len = at.rest[1..]
                .find_byteset(" \t\n\x0b\x0c\r")
                .map_or(at.rest.len(), |end| end + 1);
            let (text, end) = (&at.rest[..len], at.column + len);
            at = Cursor {
                rest: &at.rest[len..],
                column: end,
            };
            self.skip_blanks(&mut at);
            let (mut word, gap, ends_line) = (
                Word::new(text),
                at.column - end,
                matches!(at.rest, b"" | b"\n"),
            );
            word.ends_sentence = word.has_period && (ends_line || gap > 1);
            word.space_after = if ends_line || self.settings.uniform {
                1 + usize::from(word.ends_sentence)
            } else {
                gap
            };
            if self.words.len() == MAX_WORDS
                || !self.words.is_empty() && self.text.len() + len > MAX_BYTES
            {
                self.continues(None);
                self.print(breaks::best_pause)?;
            }
            self.text.extend_from_slice(text)?;
            self.words.push(word);
        }
        Ok(())
    }

    fn end_paragraph(&mut self) -> Result<()> {
        if let Some(last) = self.words.last_mut() {
            (last.has_period, last.ends_sentence) = (true, true);
            self.print(|lines| lines.len() - 1)?;
        }
        (self.line_count, self.shape.above) = (0, None);
        Ok(())
    }

    /// Prints as many words as `choose_count` says.
    fn print(&mut self, choose_count: fn(&[breaks::Line]) -> usize) -> Result<()> {
        tick_bytes(self.words.len() * self.shape.width)?;
        let lines = breaks::plan(&self.words, &self.shape);
        let (count, mut start, mut printed) = (choose_count(&lines), 0, 0);
        while start < count {
            let mut column = self.print_prefix(self.prefix_indent, usize::MAX)?;
            let mut next = if start == 0 {
                self.shape.first_indent
            } else {
                self.shape.other_indent
            };
            for word in &self.words[start..lines[start].end] {
                column = self.pad(column, next)? + word.len;
                self.out.write(&self.text[printed..][..word.len])?;
                (printed, next) = (printed + word.len, column + word.space_after);
            }
            self.out.byte(b'\n')?;
            (start, self.shape.above) = (lines[start].end, Some(column));
        }
        self.words.drain(..count);
        self.text.drain(..printed);
        Ok(())
    }

    /// Prints a line that is in no paragraph.
    fn copy(&self, at: &Cursor, prefix_indent: usize) -> Result<()> {
        let is_empty = matches!(at.rest, b"" | b"\n");
        if at.column > prefix_indent || !is_empty {
            let column = self.print_prefix(prefix_indent, at.column - prefix_indent)?;
            if !is_empty {
                self.pad(column, at.column)?;
            } else if at.rest.is_empty()
                && at.column >= prefix_indent + self.settings.prefix.text.len()
            {
                self.out.byte(b'\n')?;
            }
        }
        self.out.write(at.rest)
    }

    fn print_prefix(&self, indent: usize, most: usize) -> Result<usize> {
        let (prefix, column) = (&self.settings.prefix.text, self.pad(0, indent)?);
        self.out
            .write(&prefix[..most.min(prefix.len())])
            .map(|()| column + most.min(prefix.len()))
    }

    /// Moves on from `column` to `target`, and gives the column reached.
    fn pad(&self, mut column: usize, target: usize) -> Result<usize> {
        if self.uses_tabs && column + 1 < target / 8 * 8 {
            self.out.repeat(b'\t', target / 8 - column / 8)?;
            column = target / 8 * 8;
        }
        self.out
            .repeat(b' ', target.saturating_sub(column))
            .map(|()| target.max(column))
    }
}
