//! Searching one input, and printing as grep does.

use std::ops::Range;
use std::rc::Rc;

use vbash_toolkit::framework::prelude::*;
use vbash_toolkit::regex::Regex;

use super::colors::Colors;
use super::options::{BinaryFiles, Settings};
use super::patterns::Patterns;
use crate::search::helpers::Helpers;
use crate::search::lines::{self, Flow, GO_ON, Line, STOP, Sink};

pub(super) struct Printer<'a> {
    cx: &'a Context<'a>,
    settings: &'a Settings,
    patterns: &'a Patterns<'a>,
    regex: &'a Rc<Regex>,
    /// Unset until a tree or a large file needs them.
    helpers: Option<Rc<Helpers>>,
    colors: Colors,
    group_separator: Option<&'a [u8]>,
    /// Whether text that is not valid UTF-8 is held back as binary.
    checks_encoding: bool,
    has_printed: bool,
    file: FileState,
}

#[derive(Default)]
struct FileState {
    name: Vec<u8>,
    shows_name: bool,
    number_width: usize,
    has_nul: bool,
    has_hidden_match: bool,
}

impl<'a> Printer<'a> {
    pub(super) fn new(
        cx: &'a Context<'a>,
        settings: &'a Settings,
        patterns: &'a Patterns<'a>,
        regex: &'a Rc<Regex>,
        colors: Colors,
    ) -> Self {
        let has_context = settings
            .before
            .or(settings.after)
            .or(settings.context)
            .is_some();
        let separator = settings
            .group_separator
            .as_ref()
            .map_or(Some(&b"--"[..]), Option::as_deref);
        Self {
            cx,
            settings,
            patterns,
            regex,
            helpers: None,
            colors,
            group_separator: separator.filter(|_| has_context),
            checks_encoding: settings.binary_files != BinaryFiles::Text && cx.is_utf8(),
            has_printed: false,
            file: FileState::default(),
        }
    }

    /// Searches an input, and gives the number of selected lines.
    pub(super) fn search(
        &mut self,
        input: &mut Input,
        name: &[u8],
        shows_name: bool,
    ) -> Result<u64> {
        let settings = self.settings;
        let number_width = if settings.aligns_tabs {
            self.widest_number(input)?
        } else {
            0
        };
        self.file = FileState {
            name: name.into(),
            shows_name,
            number_width,
            ..FileState::default()
        };
        let selected = lines::select(input, settings.selection, self)?;
        if self.file.has_hidden_match && settings.binary_files == BinaryFiles::Binary {
            self.cx
                .write_stderr(&[b"grep: ", name, b": binary file matches\n"].concat())?;
        }
        Ok(
            if self.file.has_nul && settings.binary_files == BinaryFiles::WithoutMatch {
                0
            } else {
                selected
            },
        )
    }

    /// Takes the place of [`search`](Self::search) for a file in which no line is selected.
    pub(super) fn pass_over(&mut self, name: &[u8], shows_name: bool) {
        self.file.name.clear();
        self.file.name.extend_from_slice(name);
        self.file.shows_name = shows_name;
    }

    pub(super) fn shared_helpers(&mut self) -> Result<Rc<Helpers>> {
        if let Some(helpers) = &self.helpers {
            return Ok(helpers.clone());
        }
        let helpers = Helpers::new(self.regex, self.patterns.iter(), self.settings.selection)?;
        Ok(self.helpers.insert(Rc::new(helpers)).clone())
    }

    fn widest_number(&self, input: &Input) -> Result<usize> {
        let metadata = input.file().metadata()?;
        let most = if metadata.is_file() {
            metadata.size
        } else {
            i64::MAX as u64
        };
        Ok(itoa::Buffer::new()
            .format(most + u64::from(self.settings.selection.numbers_lines))
            .len())
    }

    /// Prints the count or the name of the input that was searched last, if that is asked for.
    pub(super) fn summarize(&self, selected: u64) -> Result<()> {
        match self.settings.lists_matching {
            _ if self.settings.is_quiet => Ok(()),
            Some(wanted) if wanted == (selected > 0) => {
                self.paint(&self.colors.name, &self.file.name)?;
                self.end_line(if self.settings.ends_names_with_nul {
                    0
                } else {
                    b'\n'
                })
            }
            None if self.settings.counts => {
                self.print_name(b":")?;
                write!(self.cx.out, "{selected}")?;
                self.end_line(b'\n')
            }
            _ => Ok(()),
        }
    }

    #[inline]
    fn paint(&self, color: &[u8], text: &[u8]) -> Result<()> {
        self.colors.paint(&self.cx.out, color, text)
    }

    #[inline]
    fn end_line(&self, terminator: u8) -> Result<()> {
        self.cx.out.byte(terminator)?;
        if self.settings.is_line_buffered {
            self.cx.out.flush()
        } else {
            Ok(())
        }
    }

    #[inline]
    fn print_name(&self, separator: &[u8]) -> Result<()> {
        if !self.file.shows_name {
            return Ok(());
        }
        self.paint(&self.colors.name, &self.file.name)?;
        if self.settings.ends_names_with_nul {
            self.cx.out.byte(0)
        } else {
            self.paint(&self.colors.separator, separator)
        }
    }

    fn print_number(&self, color: &[u8], number: u64, separator: &[u8]) -> Result<()> {
        match self.file.number_width {
            0 => self.paint(color, itoa::Buffer::new().format(number).as_bytes())?,
            width => self.paint(color, format!("{number:width$}").as_bytes())?,
        }
        self.paint(&self.colors.separator, separator)
    }

    /// Prints what comes before a part of a line. If that part is not text, it prints nothing and gives `false`.
    #[inline]
    fn print_head(&mut self, line: &Line, part: Range<usize>) -> Result<bool> {
        let (settings, text) = (self.settings, &line.text()[part.clone()]);
        if self.checks_encoding && !text.is_ascii() && !text.is_utf8() {
            self.file.has_hidden_match = true;
            return Ok(false);
        }
        let separator = if line.is_selected { b":" } else { b"-" };
        self.print_name(separator)?;
        if settings.selection.numbers_lines {
            self.print_number(&self.colors.number, line.number, separator)?;
        }
        if settings.shows_offsets {
            self.print_number(
                &self.colors.offset,
                line.offset + part.start as u64,
                separator,
            )?;
        }
        let has_head =
            self.file.shows_name || settings.selection.numbers_lines || settings.shows_offsets;
        if settings.aligns_tabs && has_head && !text.is_empty() {
            self.cx.out.byte(b'\t')?;
        }
        Ok(true)
    }

    fn print_matches(&mut self, line: &Line) -> Result<()> {
        for found in self.regex.matches(line.text()) {
            let part = found?.range();
            if !part.is_empty() && self.print_head(line, part.clone())? {
                self.paint(self.match_color(line), &line.text()[part])?;
                self.end_line(self.settings.selection.terminator)?;
            }
        }
        Ok(())
    }

    fn match_color(&self, line: &Line) -> &[u8] {
        if line.is_selected {
            &self.colors.selected_match
        } else {
            &self.colors.context_match
        }
    }

    #[inline]
    fn print_text(&self, line: &Line, holds_match: bool) -> Result<()> {
        let (text, out) = (line.text(), &self.cx.out);
        let line_color = if line.is_selected {
            &self.colors.selected_line
        } else {
            &self.colors.context_line
        };
        let mut printed = 0;
        if holds_match && !self.match_color(line).is_empty() {
            for found in self.regex.matches(text) {
                let part = found?.range();
                if part.is_empty() {
                    continue;
                }
                if !line_color.is_empty() {
                    self.colors.switch(out, line_color)?;
                }
                out.write(&text[printed..part.start])?;
                printed = part.end;
                self.paint(self.match_color(line), &text[part])?;
            }
        }
        let tail = text[printed..]
            .strip_suffix(b"\r")
            .unwrap_or(&text[printed..]);
        if !line_color.is_empty() && !tail.is_empty() {
            self.paint(line_color, tail)?;
            printed += tail.len();
        }
        out.write(&text[printed..])?;
        self.end_line(self.settings.selection.terminator)
    }
}

impl Sink for Printer<'_> {
    #[inline]
    fn find(&mut self, buffer: &[u8], start: usize) -> Result<Option<Range<usize>>> {
        self.regex
            .find_line(buffer, start, self.settings.selection.terminator)
    }

    fn line(&mut self, line: &Line) -> Flow {
        if !self.settings.prints_lines() {
            return if self.settings.is_quiet || self.settings.lists_matching.is_some() {
                STOP
            } else {
                GO_ON
            };
        }
        if self.file.has_nul {
            self.file.has_hidden_match |= line.is_selected;
            self.has_printed |= line.is_selected;
            return if line.is_selected { STOP } else { GO_ON };
        }
        if std::mem::replace(&mut self.has_printed, true)
            && line.follows_gap
            && let Some(separator) = self.group_separator
        {
            self.paint(&self.colors.separator, separator)?;
            self.cx.out.byte(b'\n')?;
        }
        let holds_match = line.is_selected != self.settings.selection.is_inverted;
        if !self.settings.only_matching && self.print_head(line, 0..line.range.len())? {
            self.print_text(line, holds_match)?;
        } else if self.settings.only_matching && holds_match {
            self.print_matches(line)?;
        }
        GO_ON
    }

    fn helpers(&mut self) -> Result<Option<Rc<Helpers>>> {
        self.shared_helpers().map(Some)
    }

    fn binary(&mut self, _offset: u64) -> Flow {
        self.file.has_nul = true;
        if self.settings.binary_files == BinaryFiles::WithoutMatch {
            STOP
        } else {
            GO_ON
        }
    }
}
