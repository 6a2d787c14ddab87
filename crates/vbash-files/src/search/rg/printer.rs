//! The lines, names and counts that `rg` prints.

use std::cell::Cell;
use std::ops::Range;

use vbash_toolkit::framework::prelude::*;

use super::colors::{RESET, Style};
use super::matcher::Matcher;
use super::options::Settings;
use crate::search::lines::Line;

pub(super) struct Printer<'a> {
    cx: &'a Context<'a>,
    settings: &'a Settings,
    matcher: &'a Matcher,
    name: Vec<u8>,
    written: Cell<u64>,
}

/// Text to print, with where it starts in the file and where its matches lie.
#[derive(Clone, Copy)]
struct Excerpt<'a> {
    text: &'a [u8],
    matches: &'a [Range<usize>],
    is_selected: bool,
    number: u64,
    offset: u64,
    column: Option<usize>,
}

impl<'a> Printer<'a> {
    pub(super) fn new(cx: &'a Context<'a>, settings: &'a Settings, matcher: &'a Matcher) -> Self {
        Self {
            cx,
            settings,
            matcher,
            name: Vec::new(),
            written: Cell::new(0),
        }
    }

    pub(super) fn begin(&mut self, name: &[u8]) {
        self.name.clear();
        name.replace_into(
            "/",
            self.settings.path_separator.as_deref().unwrap_or(b"/"),
            &mut self.name,
        );
    }

    pub(super) fn name(&self) -> &[u8] {
        &self.name
    }

    pub(super) fn numbers_lines(&self) -> bool {
        self.settings.selection.numbers_lines
    }

    pub(super) fn written(&self) -> u64 {
        self.written.get()
    }

    pub(super) fn write(&self, bytes: &[u8]) -> Result<()> {
        self.written.set(self.written.get() + bytes.len() as u64);
        self.cx.out.write(bytes)
    }

    fn has_color(&self) -> bool {
        self.settings.has_color == Some(true)
    }

    fn styled(&self, style: &Style, bytes: &[u8]) -> Result<()> {
        if self.has_color() {
            [&style.escape(), bytes, RESET]
                .into_iter()
                .try_for_each(|part| self.write(part))
        } else {
            self.write(bytes)
        }
    }

    fn name_before(&self, separator: &[u8]) -> Result<()> {
        self.styled(&self.settings.colors.path, &self.name)?;
        self.write(if self.settings.ends_names_with_nul {
            b"\0"
        } else {
            separator
        })
    }

    fn shows_names(&self) -> bool {
        self.settings.shows_names == Some(true)
    }

    pub(super) fn name_alone(&self) -> Result<()> {
        self.name_before(b"\n")
    }

    pub(super) fn count(&self, count: u64) -> Result<()> {
        if self.shows_names() {
            self.name_before(b":")?;
        }
        writeln!(self.cx.out, "{count}")
    }

    pub(super) fn binary_notice(&self, was_cut: bool, offset: u64) -> Result<()> {
        if self.shows_names() {
            self.styled(&self.settings.colors.path, &self.name)
                .and_then(|()| self.write(b": "))?;
        }
        let what = if was_cut {
            "WARNING: stopped searching binary file after match"
        } else {
            "binary file matches"
        };
        writeln!(
            self.cx.out,
            "{what} (found \"\\0\" byte around offset {offset})"
        )
    }

    pub(super) fn line(&self, line: &Line, is_first: bool) -> Result<()> {
        self.separate(line, is_first)?;
        let settings = self.settings;
        let splits = settings.only_matching || settings.is_vimgrep;
        let (mut replaced, mut matches, mut copied) = (Buffer::new(), Buffer::new(), 0);
        if splits
            || self.has_color()
            || settings.shows_columns == Some(true)
            || settings.replacement.is_some()
        {
            self.matcher.each_match(line, |range, captures, text| {
                let Some(template) = &settings.replacement else {
                    return matches.push(range);
                };
                replaced.extend_from_slice(
                    &line.text()[std::mem::replace(&mut copied, range.end)..range.start],
                )?;
                let start = replaced.len();
                self.matcher
                    .expand(template, captures, text, &mut replaced)?;
                matches.push(start..replaced.len())
            })?;
        }
        let text = match settings.replacement {
            Some(_) => replaced
                .extend_from_slice(&line.text()[copied..])
                .map(|()| &replaced[..])?,
            None => line.text(),
        };
        let column = matches.first().map(|first| first.start + 1);
        let Line {
            is_selected,
            number,
            offset,
            ..
        } = *line;
        let whole = Excerpt {
            text,
            matches: &matches,
            is_selected,
            number,
            offset,
            column,
        };
        if splits && !matches.is_empty() {
            matches
                .iter()
                .try_for_each(|range| self.one_match(whole, range.clone()))?;
        } else {
            self.each_line(whole)?;
        }
        if settings.is_line_buffered {
            self.cx.out.flush()
        } else {
            Ok(())
        }
    }

    /// Prints what stands between files, and between groups of lines.
    fn separate(&self, line: &Line, is_first: bool) -> Result<()> {
        let (settings, selection) = (self.settings, &self.settings.selection);
        let has_context = selection.before > 0 || selection.after > 0;
        if is_first && settings.has_headings == Some(true) {
            if self.written() > 0 {
                self.write(b"\n")?;
            }
            return if self.shows_names() {
                self.name_alone()
            } else {
                Ok(())
            };
        }
        match settings
            .context_separator
            .as_ref()
            .map_or(Some(&b"--"[..]), Option::as_deref)
        {
            Some(separator) if has_context && line.follows_gap && self.written() > 0 => {
                self.write(separator).and_then(|()| self.write(b"\n"))
            }
            _ => Ok(()),
        }
    }

    fn one_match(&self, whole: Excerpt, range: Range<usize>) -> Result<()> {
        let terminator = self.settings.selection.terminator;
        let (before, after) = whole.text.split_at(range.start);
        let is_multiline = self.settings.selection.is_multiline;
        let line_start = before
            .rfind_byte(terminator)
            .filter(|_| is_multiline)
            .map_or(0, |at| at + 1);
        let shown = match after.find_byte(terminator).filter(|_| is_multiline) {
            _ if self.settings.only_matching => range.clone(),
            len => line_start..len.map_or(whole.text.len(), |len| range.start + len),
        };
        let within = range.start - shown.start..range.end.min(shown.end) - shown.start;
        self.each_line(Excerpt {
            text: &whole.text[shown],
            matches: &[within],
            number: whole.number + bytecount::count(&before[..line_start], terminator) as u64,
            offset: whole.offset + range.start as u64,
            column: Some(range.start - line_start + 1),
            ..whole
        })
    }

    fn each_line(&self, excerpt: Excerpt) -> Result<()> {
        let selection = &self.settings.selection;
        let (mut start, mut matches) = (0, excerpt.matches);
        for (index, text) in excerpt
            .text
            .split(|&byte| selection.is_multiline && byte == selection.terminator)
            .enumerate()
        {
            let (number, offset) = (excerpt.number + index as u64, excerpt.offset + start as u64);
            self.prefix(Excerpt {
                number,
                offset,
                ..excerpt
            })?;
            matches = &matches[matches.partition_point(|range| range.end < start)..];
            self.content(Excerpt { matches, ..excerpt }, start..start + text.len())?;
            start += text.len() + 1;
        }
        Ok(())
    }

    fn prefix(&self, excerpt: Excerpt) -> Result<()> {
        let (settings, colors) = (self.settings, &self.settings.colors);
        let separator = match excerpt.is_selected {
            true => settings.match_field_separator.as_deref().unwrap_or(b":"),
            false => settings.context_field_separator.as_deref().unwrap_or(b"-"),
        };
        if self.shows_names() && settings.has_headings != Some(true) {
            self.name_before(separator)?;
        }
        let column = excerpt
            .column
            .filter(|_| settings.shows_columns == Some(true));
        let fields = [
            (&colors.line, self.numbers_lines().then_some(excerpt.number)),
            (&colors.column, column.map(|column| column as u64)),
            (
                &colors.column,
                settings.shows_offsets.then_some(excerpt.offset),
            ),
        ];
        for (style, number) in fields {
            if let Some(number) = number {
                self.styled(style, itoa::Buffer::new().format(number).as_bytes())?;
                self.write(separator)?;
            }
        }
        Ok(())
    }

    /// Prints the part of the excerpt that is one line.
    fn content(&self, excerpt: Excerpt, mut line: Range<usize>) -> Result<()> {
        let (settings, text) = (self.settings, excerpt.text);
        if settings.trims {
            line.start = line.end - text[line.clone()].trim_ascii_start().len();
        }
        let count = excerpt.matches.len();
        if settings.max_columns == 0 || line.len() < settings.max_columns {
            self.highlighted(excerpt, line.clone())?;
        } else if settings.previews {
            let kept = text[line.clone()]
                .char_indices()
                .take(settings.max_columns)
                .last();
            let end = line.start + kept.map_or(0, |(_, end, _)| end);
            self.highlighted(excerpt, line.start..end)?;
            let notice = match excerpt
                .matches
                .iter()
                .filter(|range| range.start >= end)
                .count()
            {
                _ if count == 0 => " [... omitted end of long line]".into(),
                1 => " [... 1 more match]".into(),
                more => format!(" [... {more} more matches]"),
            };
            self.write(notice.as_bytes())?;
        } else if count > 0 && !settings.only_matching {
            self.write(format!("[Omitted long line with {count} matches]").as_bytes())?;
        } else {
            let kind = if excerpt.is_selected {
                "matching"
            } else {
                "context"
            };
            self.write(format!("[Omitted long {kind} line]").as_bytes())?;
        }
        if settings.crlf && !text[line].ends_with(b"\r") {
            self.write(b"\r")?;
        }
        self.write(&[settings.selection.terminator])
    }

    fn highlighted(&self, excerpt: Excerpt, Range { mut start, end }: Range<usize>) -> Result<()> {
        for range in excerpt
            .matches
            .iter()
            .take_while(|range| self.has_color() && range.start < end)
        {
            let (from, to) = (range.start.max(start), range.end.min(end));
            if from < to {
                self.write(&excerpt.text[start..from])?;
                self.styled(&self.settings.colors.matched, &excerpt.text[from..to])?;
                start = to;
            }
        }
        self.write(&excerpt.text[start..end])
    }
}
