//! Prints the changes between two files. This file has what the styles share.

mod columns;
mod context;
mod merged;
mod palette;
mod scripts;

use std::ops::Range;

use vbash_toolkit::diff::chomp;
use vbash_toolkit::diff::engine::Change;
use vbash_toolkit::diff::quote_name;
use vbash_toolkit::framework::prelude::*;

pub(super) use self::merged::Formats;
pub(super) use self::palette::Palette;
use self::palette::Part;
use super::Differ;
use super::options::Style;
use super::tree::Side;

pub(super) struct Printer<'a> {
    pub(super) differ: &'a Differ<'a>,
    pub(super) out: &'a Output,
    pub(super) old: &'a [&'a [u8]],
    pub(super) new: &'a [&'a [u8]],
}

impl Printer<'_> {
    pub(super) fn print(
        &self,
        sides: &[Side; 2],
        changes: &[Change],
        is_in_folder: bool,
    ) -> Result<()> {
        if is_in_folder {
            let [from, to] = [0, 1].map(|side| self.header_name(sides, side));
            self.differ
                .say(&[b"diff", &self.differ.switches, b" ", &from, b" ", &to])?;
        }
        let mut shown = changes.iter().filter(|change| !change.is_ignorable);
        match self.differ.style {
            Style::Normal => shown.try_for_each(|change| self.normal(change)),
            Style::Ed => shown.rev().try_for_each(|change| self.ed(change)),
            Style::ForwardEd => shown.try_for_each(|change| self.forward_ed(change)),
            Style::Rcs => shown.try_for_each(|change| self.rcs(change)),
            Style::Context | Style::Unified => self.with_context(sides, changes),
            Style::SideBySide => {
                self.whole_files(shown, Self::common_columns, Self::changed_columns)
            }
            Style::Merged => self.whole_files(shown, Self::common_group, Self::changed_group),
        }
    }

    fn header_name(&self, sides: &[Side; 2], side: usize) -> Vec<u8> {
        quote_name(self.differ.shown_names(sides)[side])
    }

    fn whole_files<'c>(
        &self,
        changes: impl Iterator<Item = &'c Change>,
        common: fn(&Self, Range<usize>, Range<usize>) -> Result<()>,
        changed: fn(&Self, Range<usize>, Range<usize>) -> Result<()>,
    ) -> Result<()> {
        let (mut old, mut new) = (0, 0);
        for change in changes {
            common(self, old..change.old.start, new..change.new.start)?;
            changed(self, change.old.clone(), change.new.clone())?;
            (old, new) = (change.old.end, change.new.end);
        }
        common(self, old..self.old.len(), new..self.new.len())
    }

    fn painted(&self, part: Option<Part>, print: impl FnOnce() -> Result<()>) -> Result<()> {
        let Some(part) = part.filter(|_| self.differ.is_colored) else {
            return print();
        };
        self.differ.settings.palette.start(part, self.out)?;
        print()?;
        self.differ.settings.palette.start(Part::Reset, self.out)
    }

    /// A line after its mark, and a note if it lacks its newline.
    fn marked_line(&self, mark: u8, line: &[u8], part: Option<Part>) -> Result<()> {
        let settings = &self.differ.settings;
        let is_tight = self.differ.style == Style::Unified;
        let marks = [mark, if settings.initial_tab { b'\t' } else { b' ' }];
        let prefix = match mark {
            _ if settings.suppress_blank_empty && line == b"\n" => marks[..1].trim_ascii(),
            b' ' if is_tight => &marks[1..],
            _ if is_tight && !settings.initial_tab => &marks[..1],
            _ => &marks,
        };
        self.painted(part, || {
            self.out.write(prefix)?;
            self.text(chomp(line), if is_tight { b"" } else { &marks })
        })?;
        self.out.write(if line.ends_with(b"\n") {
            b"\n"
        } else {
            b"\n\\ No newline at end of file\n"
        })
    }

    /// With `-t`, a carriage return starts the columns anew, after `marks`.
    fn text(&self, text: &[u8], marks: &[u8]) -> Result<()> {
        tick()?;
        if !self.differ.settings.expand_tabs {
            return self.out.write(text);
        }
        let (tab_size, mut column) = (self.differ.settings.tab_size(), 0usize);
        for (index, &byte) in text.iter().enumerate() {
            match byte {
                b'\t' => self.out.repeat(b' ', tab_size - column % tab_size)?,
                b'\r' if index + 1 < text.len() => {
                    self.out.byte(byte).and_then(|()| self.out.write(marks))?
                }
                0x08 if column == 0 => {}
                _ => self.out.byte(byte)?,
            }
            column = match byte {
                b'\t' => (column / tab_size + 1) * tab_size,
                b'\r' => 0,
                0x08 => column.saturating_sub(1),
                _ => column + usize::from(matches!(byte, b' '..=b'~')),
            };
        }
        Ok(())
    }
}
