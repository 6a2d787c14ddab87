//! `%<(20,trunc)` and the like, which fit the next placeholder to a column.

use super::color::visible_width;
use super::{MAX_COLUMN, first_columns, last_columns};
use crate::prelude::*;

pub struct Column<'a> {
    alignment: &'a [u8],
    width: usize,
    /// `width` is the column at which it ends.
    is_absolute: bool,
    cut: &'a [u8],
}

impl<'a> Column<'a> {
    /// The column that starts `template`, and its length there.
    pub fn parse(cx: &Context, template: &'a [u8]) -> Option<(Self, usize)> {
        let (alignment, rest) = template.split_at(template.find_not_byteset("<>")?);
        if !matches!(alignment, b"<" | b">" | b"><" | b">>") {
            return None;
        }
        let after_bar = rest.strip_prefix(b"|");
        let (inside, rest) = after_bar
            .unwrap_or(rest)
            .strip_prefix(b"(")?
            .split_once_str(")")?;
        let (digits, cut) = inside.split_once_str(",").unwrap_or((inside, b""));
        let width = match digits.trim_ascii() {
            [b'-', from_right @ ..] if after_bar.is_some() => {
                super::terminal_width(cx).checked_sub(number(from_right)?)?
            }
            digits => number(digits)?,
        };
        let is_valid = (1..=MAX_COLUMN).contains(&width)
            && matches!(cut, b"" | b"trunc" | b"ltrunc" | b"mtrunc");
        let column = Self {
            alignment,
            width,
            is_absolute: after_bar.is_some(),
            cut,
        };
        is_valid.then_some((column, template.len() - rest.len()))
    }

    /// Adds `value` to `text`, whose lines will follow a margin of this width.
    pub fn append(&self, text: &mut Buffer, value: &[u8], margin: usize) -> Result<()> {
        let mut width = self.width;
        if self.is_absolute {
            let line = text.rsplit_str("\n").next().unwrap_or_default();
            tick_bytes(line.len())?;
            width = width.saturating_sub(margin + visible_width(line));
        }
        let needed = visible_width(value);
        while self.alignment == b">>" && needed > width && text.ends_with(b" ") {
            text.pop();
            width += 1;
        }
        text.extend_from_slice(&match width.checked_sub(needed) {
            Some(spare) => self.pad(value, spare),
            None => self.shorten(value, width.saturating_sub(2)),
        })
    }

    fn pad(&self, value: &[u8], spare: usize) -> Vec<u8> {
        let before = match self.alignment {
            b"<" => 0,
            b"><" => spare / 2,
            _ => spare,
        };
        bytes![" ".repeat(before), value, " ".repeat(spare - before)]
    }

    fn shorten(&self, value: &[u8], room: usize) -> Vec<u8> {
        // The colours around the text are kept.
        let mut start = 0;
        while value[start..].starts_with(b"\x1b[")
            && let Some(end) = value[start..].find_byte(b'm')
        {
            start += end + 1;
        }
        let (colors, rest) = value.split_at(start);
        let (text, reset) = rest.split_at(
            rest.strip_suffix(super::color::RESET.as_bytes())
                .unwrap_or(rest)
                .len(),
        );
        let kept = match self.cut {
            b"trunc" => [room, 0],
            b"ltrunc" => [0, room],
            b"mtrunc" => [room / 2, room - room / 2],
            _ => return value.to_vec(),
        };
        bytes![
            colors,
            first_columns(text, kept[0]),
            "..",
            last_columns(text, kept[1]),
            reset
        ]
    }
}
