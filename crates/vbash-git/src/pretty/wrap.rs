//! Filling text to a width, for `%w`, `shortlog -w` and the headers of mails.

use super::color::visible_width;
use crate::prelude::*;

#[derive(Clone, Copy, Default, PartialEq)]
pub struct Wrap {
    /// With 0, lines are only indented.
    pub width: usize,
    /// Of the first line, and of the others.
    pub indents: [usize; 2],
    /// The columns of the first line that are taken already.
    pub taken: usize,
}

impl Wrap {
    /// Reads `WIDTH,FIRST,OTHERS`. What is left out stays as it is.
    pub fn with(mut self, text: &[u8]) -> Option<Self> {
        for (position, part) in text.split_str(",").enumerate() {
            let slot = match position {
                0 => &mut self.width,
                _ => self.indents.get_mut(position - 1)?,
            };
            if !part.is_empty() {
                *slot =
                    number(part.trim_ascii_start()).filter(|&value| value <= super::MAX_COLUMN)?;
            }
        }
        Some(self)
    }

    pub fn fill(self, mut text: &[u8], out: &mut Buffer) -> Result<()> {
        let mut indent = self.indents[0];
        let mut taken = self.taken;
        while !text.is_empty() {
            tick_bytes(indent + 16)?;
            out.resize(out.len() + indent, b' ')?;
            text = if self.width == 0 {
                let (line, rest) =
                    text.split_at(text.find_byte(b'\n').map_or(text.len(), |at| at + 1));
                out.extend_from_slice(line)?;
                rest
            } else {
                self.fill_line(text, indent, taken, out)?
            };
            indent = self.indents[1];
            taken = 0;
        }
        Ok(())
    }

    /// Adds the words that fit one line, and gives the rest.
    fn fill_line<'t>(
        self,
        mut text: &'t [u8],
        indent: usize,
        taken: usize,
        out: &mut Buffer,
    ) -> Result<&'t [u8]> {
        let mut column = indent + taken;
        let mut gap: &[u8] = b"";
        let mut may_break = taken > 0;
        loop {
            tick()?;
            let (word, rest) = text.split_at(text.find_byteset(" \t\n\r").unwrap_or(text.len()));
            column += visible_width(word);
            if may_break && column > self.width {
                out.push(b'\n')?;
                return Ok(text);
            }
            out.extend_from_slice(gap)?;
            out.extend_from_slice(word)?;
            (gap, text) = match rest {
                [] => return Ok(rest),
                [b'\n', b'\n', next @ ..] => return out.extend_from_slice(b"\n\n").map(|()| next),
                // A line that starts with a word goes on with the paragraph. Any other may be an item of a list.
                [b'\n', first, ..] if first.is_ascii_alphanumeric() => {
                    out.push(b' ').map(|()| (&b""[..], &rest[1..]))?
                }
                [b'\n', b' ' | b'\t', next @ ..] | [b'\n', next @ ..] => {
                    return out.push(b'\n').map(|()| next);
                }
                _ => rest.split_at(1),
            };
            column = if gap == b"\t" {
                (column | 7) + 1
            } else {
                column + 1
            };
            may_break = true;
        }
    }
}
