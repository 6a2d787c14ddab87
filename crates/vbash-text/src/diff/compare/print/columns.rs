//! `diff --side-by-side`

use std::ops::Range;

use unicode_width::UnicodeWidthChar;
use vbash_toolkit::diff::chomp;
use vbash_toolkit::framework::prelude::*;

use super::{Part, Printer};

const GUTTER: usize = 3;

impl Printer<'_> {
    pub(super) fn common_columns(&self, old: Range<usize>, new: Range<usize>) -> Result<()> {
        match (
            self.differ.settings.suppress_common,
            self.differ.settings.left_column,
        ) {
            (true, _) => Ok(()),
            (_, true) => self.rows(old, 0..0, *b"( )"),
            _ => self.rows(old, new, *b"( )"),
        }
    }

    pub(super) fn changed_columns(&self, old: Range<usize>, new: Range<usize>) -> Result<()> {
        self.rows(old, new, *b"<|>")
    }

    fn rows(
        &self,
        old: Range<usize>,
        new: Range<usize>,
        [left_only, both, right_only]: [u8; 3],
    ) -> Result<()> {
        let (old, new) = (&self.old[old], &self.new[new]);
        (0..old.len().max(new.len())).try_for_each(|index| {
            let (left, right) = (old.get(index).copied(), new.get(index).copied());
            let mark = match left
                .zip(right)
                .map(|(left, right)| (left.ends_with(b"\n"), right.ends_with(b"\n")))
            {
                Some((true, false)) if both == b'|' => b'/',
                Some((false, true)) if both == b'|' => b'\\',
                Some(_) => both,
                None if left.is_some() => left_only,
                None => right_only,
            };
            let part = (mark == b'<')
                .then_some(Part::Deleted)
                .or((mark == b'>').then_some(Part::Added));
            self.painted(part, || {
                self.row(left.unwrap_or_default(), mark, right.unwrap_or_default())
            })
        })
    }

    /// The width of a column, and where the right one starts.
    fn layout(&self) -> (usize, usize) {
        let settings = &self.differ.settings;
        let (width, step) = (
            settings.width.unwrap_or(130),
            if settings.expand_tabs {
                1
            } else {
                settings.tab_size()
            },
        );
        let offset = (width + step + GUTTER) / (2 * step) * step;
        let half = offset
            .saturating_sub(GUTTER)
            .min(width.saturating_sub(offset));
        (half, if half == 0 { width } else { offset })
    }

    fn row(&self, left: &[u8], mark: u8, right: &[u8]) -> Result<()> {
        let (half, offset) = self.layout();
        let mut column = self.cell(chomp(left), 0, half)?;
        if mark != b' ' {
            let middle = (half + offset - 1) / 2;
            self.advance(column, middle)?;
            self.out.byte(mark)?;
            column = middle + 1;
        }
        if !chomp(right).is_empty() {
            self.advance(column, offset)?;
            self.cell(chomp(right), offset, half)?;
        }
        if left.ends_with(b"\n") || right.ends_with(b"\n") {
            self.out.byte(b'\n')
        } else {
            Ok(())
        }
    }

    fn advance(&self, from: usize, to: usize) -> Result<()> {
        let size = self.differ.settings.tab_size();
        let tabs = if self.differ.settings.expand_tabs {
            0
        } else {
            (to / size).saturating_sub(from / size)
        };
        self.out.repeat(b'\t', tabs)?;
        self.out.repeat(
            b' ',
            if tabs > 0 {
                to % size
            } else {
                to.saturating_sub(from)
            },
        )
    }

    /// Prints as much of `text` as fits in `width`, and gives the width printed.
    fn cell(&self, text: &[u8], indent: usize, width: usize) -> Result<usize> {
        let (tab_size, is_utf8) = (
            self.differ.settings.tab_size(),
            text.is_ascii() || self.differ.cx.is_utf8(),
        );
        let (mut wanted, mut printed) = (0, 0);
        for (start, end, c) in text.char_indices() {
            tick()?;
            let bytes = &text[start..end];
            match c {
                '\t' => {
                    let stop = (wanted / tab_size + 1) * tab_size;
                    if wanted == printed && (self.differ.settings.expand_tabs || stop < width) {
                        printed = stop.min(width);
                        self.advance_by_tab(printed - wanted)?;
                    }
                    wanted = stop;
                }
                '\r' => {
                    self.out
                        .write(bytes)
                        .and_then(|()| self.advance(0, indent))?;
                    (wanted, printed) = (0, 0);
                }
                '\x08' => {
                    wanted = wanted.saturating_sub(1);
                    if wanted < printed {
                        printed = wanted;
                        self.out.write(bytes)?;
                    }
                }
                _ => {
                    let is_char = is_utf8 && bytes.is_utf8() || c.is_ascii();
                    wanted += if is_char { c.width().unwrap_or(0) } else { 0 };
                    if wanted < width || wanted == width && is_char {
                        printed = wanted;
                        self.out.write(bytes)?;
                    }
                }
            }
        }
        Ok(printed)
    }

    fn advance_by_tab(&self, columns: usize) -> Result<()> {
        if self.differ.settings.expand_tabs {
            self.out.repeat(b' ', columns)
        } else {
            self.out.byte(b'\t')
        }
    }
}
