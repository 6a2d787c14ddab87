//! Printing names, with their quotes, colors, marks and the numbers before them.

use std::cell::Cell;
use std::ops::Range;

use vbash_toolkit::framework::prelude::*;

use super::entry::Entry;
use super::long::Widths;
use super::options::{Format, Marks, Settings};
use super::style::Style;
use crate::listing::attributes::type_mark;
use crate::listing::colors::Colors;
use crate::listing::quoting::STYLES;

pub(super) struct Printer<'a> {
    pub(super) cx: &'a Context<'a>,
    pub(super) settings: &'a Settings,
    pub(super) style: &'a Style,
    pub(super) written: Cell<usize>,
    has_used_color: Cell<bool>,
    /// Where the names of files, and of listed directories, are in the output: for `--dired`.
    file_offsets: Buffer<Range<usize>>,
    heading_offsets: Buffer<Range<usize>>,
}

impl<'a> Printer<'a> {
    pub(super) fn new(cx: &'a Context<'a>, settings: &'a Settings, style: &'a Style) -> Self {
        let (written, has_used_color, file_offsets, heading_offsets) = Default::default();
        Self {
            cx,
            settings,
            style,
            written,
            has_used_color,
            file_offsets,
            heading_offsets,
        }
    }

    pub(super) fn put(&self, text: impl AsRef<[u8]>) -> Result<()> {
        self.written.set(self.written.get() + text.as_ref().len());
        self.cx.out.write(text.as_ref())
    }

    pub(super) fn start_line(&self) -> Result<()> {
        self.put(if self.style.is_dired { "  " } else { "" })
    }

    pub(super) fn end_line(&self) -> Result<()> {
        self.put([self.style.line_end])
    }

    pub(super) fn heading(&mut self, path: &[u8]) -> Result<()> {
        self.put(if self.written.get() > 0 { "\n" } else { "" })?;
        self.start_line()?;
        let offsets = self.linked(path, &self.style.quoter.quote(path, b":"))?;
        if self.style.is_dired {
            self.heading_offsets.push(offsets)?;
        }
        self.put(":\n")
    }

    pub(super) fn total(&self, entries: &[Entry]) -> Result<()> {
        if self.style.format != Format::Long && !self.settings.blocks {
            return Ok(());
        }
        let blocks: u64 = entries
            .iter()
            .filter_map(|entry| Some(entry.metadata.as_ref()?.blocks))
            .sum();
        self.start_line()?;
        self.put(format!(
            "total {}",
            self.style.block_unit.show(blocks.saturating_mul(512))
        ))?;
        self.end_line()
    }

    pub(super) fn files(
        &mut self,
        directory: &[u8],
        entries: &[Entry],
        widths: &Widths,
    ) -> Result<()> {
        match self.style.format {
            _ if entries.is_empty() => Ok(()),
            Format::Long => entries
                .iter()
                .try_for_each(|entry| self.long_line(directory, entry, widths)),
            Format::OnePerLine => entries.iter().try_for_each(|entry| {
                self.cell(directory, entry, widths, 0)?;
                self.end_line()
            }),
            Format::Commas => self.separated(directory, entries, widths, ","),
            Format::Across | Format::Down if self.style.width == 0 => {
                self.separated(directory, entries, widths, " ")
            }
            Format::Across | Format::Down => self.columns(directory, entries, widths),
        }
    }

    /// A file in any format but the long one, starting at `column`.
    pub(super) fn cell(
        &mut self,
        directory: &[u8],
        entry: &Entry,
        widths: &Widths,
        column: usize,
    ) -> Result<()> {
        tick()?;
        self.start_normal_color()?;
        self.put(self.numbers(entry, widths))?;
        self.name(directory, entry, widths, column)?;
        self.put(self.mark(entry.kind, entry.mode()).as_slice())
    }

    pub(super) fn cell_width(&self, entry: &Entry, widths: &Widths) -> usize {
        let quoted = self.style.quote(&entry.name);
        let is_indented = widths.has_quotes && !has_quotes(&entry.name, &quoted);
        let has_mark = self.mark(entry.kind, entry.mode()).is_some();
        self.numbers(entry, widths).len()
            + usize::from(is_indented)
            + self.style.quoter.width(&quoted)
            + usize::from(has_mark)
    }

    pub(super) fn mark(&self, kind: Kind, mode: u32) -> Option<u8> {
        type_mark(kind, mode).filter(|&mark| match self.style.marks {
            Marks::None => false,
            Marks::Slash => mark == b'/',
            Marks::FileType => mark != b'*',
            Marks::Classify => true,
        })
    }

    pub(super) fn name(
        &mut self,
        directory: &[u8],
        entry: &Entry,
        widths: &Widths,
        column: usize,
    ) -> Result<()> {
        let quoted = self.style.quote(&entry.name);
        if widths.has_quotes && !has_quotes(&entry.name, &quoted) {
            self.put(" ")?;
        }
        let color = self
            .style
            .colors
            .as_ref()
            .and_then(|colors| color_of(colors, entry));
        let offsets = self.colored([directory, &entry.name], &quoted, color, column)?;
        if self.style.is_dired {
            self.file_offsets.push(offsets)
        } else {
            Ok(())
        }
    }

    /// Prints `text`, which stands for the file `name` in `directory`, and tells where it went.
    pub(super) fn colored(
        &self,
        [directory, name]: [&[u8]; 2],
        text: &[u8],
        color: Option<&[u8]>,
        column: usize,
    ) -> Result<Range<usize>> {
        let colors = self.style.colors.as_ref();
        let colors = colors.filter(|colors| color.is_some() || colors.has("no"));
        // Offsets do not count the escapes.
        if let Some((colors, code)) = colors.zip(color) {
            if colors.has("no") {
                self.switch_color(colors, b"")?;
            }
            self.switch_color(colors, code)?;
        }
        let path = if self.style.has_hyperlinks {
            path::join(directory, name)
        } else {
            Vec::new()
        };
        let offsets = self.linked(&path, text)?;
        if let Some(colors) = colors {
            self.cx.out.write(&colors.end())?;
            let row = |column: usize| column.checked_div(self.style.width);
            if row(column) != row(column + text.len().saturating_sub(1)) {
                self.cx.out.write(colors.get("cl").unwrap_or_default())?;
            }
        }
        Ok(offsets)
    }

    /// All that is not a name has the color `no`.
    pub(super) fn start_normal_color(&self) -> Result<()> {
        match &self.style.colors {
            Some(colors) if colors.has("no") => {
                self.switch_color(colors, colors.get("no").unwrap_or_default())
            }
            _ => Ok(()),
        }
    }

    fn switch_color(&self, colors: &Colors, code: &[u8]) -> Result<()> {
        if !self.has_used_color.replace(true) {
            self.cx.out.write(&colors.end())?;
        }
        self.cx.out.write(&colors.start(code))
    }

    fn linked(&self, path: &[u8], text: &[u8]) -> Result<Range<usize>> {
        let start = self.written.get();
        if self.style.has_hyperlinks {
            let path = self
                .cx
                .canonicalize(path)
                .optional()?
                .unwrap_or_else(|| path::join(&self.cx.cwd(), path));
            let escape = |&byte: &u8| match byte {
                _ if byte.is_ascii_alphanumeric() || b"/~-._".contains(&byte) => {
                    char::from(byte).to_string()
                }
                _ => format!("%{byte:02x}"),
            };
            let path: String = path.iter().map(escape).collect();
            self.put(format!(
                "\x1b]8;;file://{}{path}\x07",
                self.cx.identity().hostname
            ))?;
        }
        self.put(text)?;
        self.put(if self.style.has_hyperlinks {
            "\x1b]8;;\x07"
        } else {
            ""
        })?;
        Ok(start..self.written.get())
    }

    pub(super) fn finish(self) -> Result<()> {
        // Only the usual escapes are known to leave the terminal as it was.
        if let Some(colors) = &self.style.colors
            && self.has_used_color.get()
            && colors.start(b"") != b"\x1b[m"
        {
            self.cx.out.write(&colors.start(b""))?;
        }
        if !self.style.is_dired {
            return Ok(());
        }
        let out = &self.cx.out;
        for (label, offsets) in [
            ("DIRED", &self.file_offsets),
            ("SUBDIRED", &self.heading_offsets),
        ] {
            if !offsets.is_empty() {
                write!(out, "//{label}//")?;
                offsets
                    .iter()
                    .try_for_each(|range| write!(out, " {} {}", range.start, range.end))?;
                writeln!(out)?;
            }
        }
        let style = STYLES
            .iter()
            .find(|(_, style)| *style == self.style.quoter.style)
            .map_or("", |(name, _)| name);
        writeln!(out, "//DIRED-OPTIONS// --quoting-style={style}")
    }
}

pub(super) fn has_quotes(name: &[u8], quoted: &[u8]) -> bool {
    quoted.len() > name.len()
}

fn color_of<'a>(colors: &'a Colors, entry: &Entry) -> Option<&'a [u8]> {
    let takes_targets_color = colors.follows_links();
    match entry.target() {
        Some(target) if takes_targets_color => colors.of(&entry.name, target.kind, target.mode, 1),
        None if entry.kind == Kind::Symlink && (takes_targets_color || colors.has("or")) => {
            colors.get("or")
        }
        _ => colors.of(
            &entry.name,
            entry.kind,
            entry.mode(),
            entry.metadata.as_ref().map_or(1, |file| file.links),
        ),
    }
}
