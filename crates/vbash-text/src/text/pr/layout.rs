//! The measures of a page, and the printing of one row.

use vbash_toolkit::framework::prelude::*;

use super::settings::{Marked, Settings, TABS};

/// The header and the footer each have this many lines.
pub(super) const MARGIN_LINES: usize = 5;

pub(super) struct Layout<'a> {
    pub(super) settings: &'a Settings,
    pub(super) columns: usize,
    pub(super) is_merged: bool,
    pub(super) has_header: bool,
    pub(super) rows: usize,
    pub(super) width: usize,
    /// `None` if lines are neither cut nor aligned.
    column_width: Option<usize>,
    separator: &'a [u8],
    number_width: usize,
    input_tabs: Option<Marked>,
    output_tabs: Option<Marked>,
}

/// A line of input, or the gap where a merged file has none.
#[derive(Clone, Copy)]
pub(super) struct Cell<'a> {
    pub(super) text: &'a [u8],
    pub(super) number: Option<i64>,
}

impl<'a> Layout<'a> {
    pub(super) fn new(settings: &'a Settings, merged_files: Option<usize>) -> Result<Self> {
        let columns = merged_files.or(settings.columns).unwrap_or(1);
        let asks_for_columns = settings.merge || settings.columns.is_some();
        let short = settings
            .short_separator
            .as_deref()
            .filter(|_| asks_for_columns && settings.separator.is_none());
        let has_width = settings.page_width.is_some() || settings.column_width.is_some();
        let joins = settings.joins_lines
            || short.is_some() && !has_width
            || settings.column_width.is_some() && !asks_for_columns;
        let separator = match settings
            .separator
            .as_deref()
            .or(short.filter(|text| !text.is_empty() || has_width))
        {
            Some(b"\t") | None => {
                if joins {
                    &b"\t"[..]
                } else {
                    b" "
                }
            }
            Some(given) => given,
        };
        let number_width = settings.numbers.map_or(0, |Marked { mark, width }| {
            if mark == b'\t' {
                (width + 1).next_multiple_of(TABS.width)
            } else {
                width + 1
            }
        });
        let width = settings.page_width.or(settings.column_width).unwrap_or(72);
        let taken = (columns - 1) * separator.len()
            + if merged_files.is_some() {
                number_width
            } else {
                0
            };
        let column_width = width.saturating_sub(taken) / columns;
        if column_width == 0 {
            return Err(Error::new("page width too narrow"));
        }
        let length = settings.length.unwrap_or(66);
        let has_header = !settings.omits_header && length > 2 * MARGIN_LINES;
        let body = if has_header {
            length - 2 * MARGIN_LINES
        } else {
            length
        };
        Ok(Self {
            settings,
            columns,
            is_merged: merged_files.is_some(),
            has_header,
            rows: if settings.double_space {
                (body / 2).max(1)
            } else {
                body
            },
            width,
            column_width: (!joins && (columns > 1 || has_width)).then_some(column_width),
            separator,
            number_width,
            input_tabs: settings
                .input_tabs
                .or((columns > 1 && separator != b"\t").then_some(TABS)),
            output_tabs: settings.output_tabs.or((columns > 1).then_some(TABS)),
        })
    }

    pub(super) fn pen<'o>(&self, out: &'o Output) -> Pen<'o> {
        Pen {
            out,
            tabs: self.output_tabs,
            column: 0,
            spaces: 0,
        }
    }

    pub(super) fn print_row<'c>(
        &self,
        cells: impl Iterator<Item = Cell<'c>>,
        out: &Output,
    ) -> Result<()> {
        let (mut pen, mut start) = (self.pen(out), self.settings.margin.unwrap_or(0));
        pen.space(start)?;
        for (index, cell) in cells.enumerate() {
            if let Some(width) = self.column_width.filter(|_| index > 0) {
                start += width
                    + if self.is_merged && index == 1 {
                        self.number_width
                    } else {
                        0
                    };
                pen.spaces = start.saturating_sub(pen.column);
                start += self.separator.len();
            }
            pen.separate(if index > 0 { self.separator } else { b"" })?;
            if let Some((number, style)) = cell.number.zip(self.settings.numbers) {
                self.print_number(number, style, &mut pen)?;
            }
            let is_number_inside =
                cell.number.is_some() && self.column_width.is_some() && !self.is_merged;
            self.print_text(
                cell.text,
                if is_number_inside {
                    self.number_width
                } else {
                    0
                },
                &mut pen,
            )?;
        }
        out.byte(b'\n')
    }

    fn print_number(&self, number: i64, style: Marked, pen: &mut Pen) -> Result<()> {
        let digits = number.to_string();
        pen.space(style.width.saturating_sub(digits.len()))?;
        pen.write(&digits.as_bytes()[digits.len().saturating_sub(style.width)..])?;
        if style.mark == b'\t' && self.columns > 1 {
            return pen.space(self.number_width - style.width);
        }
        pen.write(&[style.mark])?;
        if style.mark == b'\t' {
            pen.column = (pen.column + 1).next_multiple_of(self.output_tabs.unwrap_or(TABS).width);
        }
        Ok(())
    }

    fn print_text(&self, text: &[u8], mut position: usize, pen: &mut Pen) -> Result<()> {
        let (
            Settings {
                shows_controls,
                shows_octal,
                ..
            },
            tabs,
        ) = (self.settings, self.input_tabs.unwrap_or(TABS));
        for &byte in text {
            let shown = match byte {
                b'\t' | b' '..=b'~' => None,
                _ if *shows_controls && !shows_octal && byte.is_ascii() => {
                    Some(format!("^{}", char::from(byte ^ 0x40)))
                }
                _ => (*shows_controls || *shows_octal).then(|| format!("\\{byte:03o}")),
            };
            let (before, is_tab) = (position, byte == tabs.mark || byte == b'\t');
            position = match &shown {
                _ if is_tab => (position + 1).next_multiple_of(if byte == tabs.mark {
                    tabs.width
                } else {
                    TABS.width
                }),
                Some(shown) => position + shown.len(),
                None => advance(position, byte),
            };
            match shown {
                _ if self.column_width.is_some_and(|width| position > width) => break,
                _ if is_tab && self.input_tabs.is_some() => pen.space(position - before)?,
                Some(shown) => pen.write(shown.as_bytes())?,
                None if byte == b'\x08' && before == 0 => {}
                None => pen.write(&[byte])?,
            }
        }
        Ok(())
    }
}

fn advance(column: usize, byte: u8) -> usize {
    if byte == b'\x08' {
        column.saturating_sub(1)
    } else {
        column + usize::from(matches!(byte, b' '..=b'~'))
    }
}

/// Writes a line. If spaces become tabs, they are held back until something follows them.
pub(super) struct Pen<'a> {
    out: &'a Output,
    tabs: Option<Marked>,
    column: usize,
    spaces: usize,
}

impl Pen<'_> {
    pub(super) fn space(&mut self, count: usize) -> Result<()> {
        self.spaces += count;
        if self.tabs.is_some() {
            Ok(())
        } else {
            self.flush()
        }
    }

    fn write(&mut self, text: &[u8]) -> Result<()> {
        text.iter().try_for_each(|&byte| {
            if byte == b' ' {
                return self.space(1);
            }
            self.flush()?;
            self.column = advance(self.column, byte);
            self.out.byte(byte)
        })
    }

    fn separate(&mut self, separator: &[u8]) -> Result<()> {
        self.write(separator)?;
        self.column += separator
            .iter()
            .filter(|byte| !matches!(byte, b' '..=b'~'))
            .count();
        self.flush()
    }

    pub(super) fn flush(&mut self) -> Result<()> {
        let goal = self.column + std::mem::take(&mut self.spaces);
        while let Some(Marked { mark, width }) = self.tabs
            && self.column + 1 < goal
            && (self.column + 1).next_multiple_of(width) <= goal
        {
            self.out.byte(mark)?;
            self.column = (self.column + 1).next_multiple_of(width);
        }
        self.out
            .repeat(b' ', goal - std::mem::replace(&mut self.column, goal))
    }
}
