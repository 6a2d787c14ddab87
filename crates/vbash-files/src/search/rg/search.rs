//! Searching one file after another, and the counts of what was found.

use std::ops::Range;
use std::rc::Rc;
use std::time::Duration;

use vbash_kernel::Timestamp;
use vbash_toolkit::framework::prelude::*;

use super::files::Found;
use super::json;
use super::matcher::Matcher;
use super::options::{Mode, Settings};
use super::printer::Printer;
use super::source::Opener;
use crate::search::helpers::Helpers;
use crate::search::lines::{self, Flow, GO_ON, Line, STOP, Sink};
use crate::search::screen::Screened;

#[derive(Clone, Copy, Default)]
pub(super) struct Stats {
    pub(super) elapsed: Duration,
    pub(super) searches: u64,
    pub(super) searches_with_match: u64,
    pub(super) bytes_searched: u64,
    pub(super) bytes_printed: u64,
    pub(super) matched_lines: u64,
    pub(super) matches: u64,
}

impl Stats {
    fn add(&mut self, other: &Self) {
        self.elapsed += other.elapsed;
        self.searches += other.searches;
        self.searches_with_match += other.searches_with_match;
        self.bytes_searched += other.bytes_searched;
        self.bytes_printed += other.bytes_printed;
        self.matched_lines += other.matched_lines;
        self.matches += other.matches;
    }
}

pub(super) struct Search<'a> {
    cx: &'a Context<'a>,
    settings: &'a Settings,
    matcher: &'a Matcher,
    opener: Opener<'a>,
    printer: Printer<'a>,
    started: Timestamp,
    total: Stats,
    has_listed: bool,
    current: Current,
}

/// The file that is being searched.
#[derive(Default)]
struct Current {
    stats: Stats,
    stops_at_binary: bool,
    binary_offset: Option<u64>,
    has_lines: bool,
}

impl<'a> Search<'a> {
    pub(super) fn new(
        cx: &'a Context<'a>,
        settings: &'a Settings,
        matcher: &'a Matcher,
    ) -> Result<Self> {
        let (opener, printer) = (
            Opener::new(cx, settings)?,
            Printer::new(cx, settings, matcher),
        );
        let (total, has_listed, current) = Default::default();
        Ok(Self {
            cx,
            settings,
            matcher,
            opener,
            printer,
            started: cx.now(),
            total,
            has_listed,
            current,
        })
    }

    pub(super) fn has_succeeded(&self) -> bool {
        if self.settings.lists_files || self.settings.mode == Mode::FilesWithout {
            return self.has_listed;
        }
        self.total.searches_with_match > 0
    }

    pub(super) fn is_done(&self) -> bool {
        self.settings.is_quiet && !self.settings.has_stats && self.has_succeeded()
    }

    pub(super) fn file(&mut self, name: &[u8], found: Found) -> Result<()> {
        if matches!(found, Found::InTree(Screened::NoMatch)) {
            return Ok(());
        }
        let is_named = matches!(found, Found::Named);
        self.printer
            .begin(if name == b"-" { b"<stdin>" } else { name });
        if self.settings.lists_files {
            return self.list();
        }
        let mut source = self.opener.open(name, found)?;
        if !is_named && self.cx.out.would_feed(source.input.file())? {
            return Ok(());
        }
        self.current = Current {
            stops_at_binary: !is_named && !self.settings.searches_binary,
            ..Current::default()
        };
        let (started, printed_before) = (self.cx.now(), self.printer.written());
        let selected = lines::select(&mut source.input, self.settings.selection, self)?;
        self.current.stats = Stats {
            elapsed: self.cx.now().duration_since(started).unsigned_abs(),
            searches: 1,
            searches_with_match: u64::from(selected > 0),
            bytes_searched: source.input.total_read(),
            bytes_printed: self.printer.written() - printed_before,
            ..self.current.stats
        };
        source.close(self.cx)?;
        self.total.add(&self.current.stats);
        self.conclude(selected)
    }

    fn list(&mut self) -> Result<()> {
        self.has_listed = true;
        if self.settings.is_quiet {
            Ok(())
        } else {
            self.printer.name_alone()
        }
    }

    fn conclude(&mut self, selected: u64) -> Result<()> {
        let Current {
            stats,
            binary_offset,
            has_lines,
            stops_at_binary,
        } = self.current;
        let was_cut = stops_at_binary && binary_offset.is_some();
        match (self.settings.mode, binary_offset) {
            (Mode::FilesWithout, _) if selected == 0 && !was_cut => self.list(),
            _ if self.settings.is_quiet => Ok(()),
            (Mode::FilesWithMatches, _) if selected > 0 => self.list(),
            (Mode::Count | Mode::CountMatches, _)
                if !was_cut && (selected > 0 || self.settings.includes_zero) =>
            {
                self.printer.count(if self.counts_matches() {
                    stats.matches
                } else {
                    selected
                })
            }
            (Mode::Json, _) if has_lines => json::end(&self.printer, binary_offset, &stats),
            (Mode::Lines, Some(offset)) if selected > 0 => {
                self.printer.binary_notice(was_cut, offset)
            }
            _ => Ok(()),
        }
    }

    fn counts_matches(&self) -> bool {
        let selection = &self.settings.selection;
        self.settings.mode == Mode::CountMatches || selection.is_multiline && !selection.is_inverted
    }

    pub(super) fn finish(self) -> Result<()> {
        let (total, elapsed) = (
            &self.total,
            self.cx.now().duration_since(self.started).unsigned_abs(),
        );
        if self.settings.mode == Mode::Json {
            return json::summary(&self.printer, total, elapsed);
        }
        if !self.settings.has_stats {
            return Ok(());
        }
        let out = &self.cx.out;
        writeln!(
            out,
            "\n{} matches\n{} matched lines",
            total.matches, total.matched_lines
        )?;
        writeln!(
            out,
            "{} files contained matches\n{} files searched",
            total.searches_with_match, total.searches
        )?;
        writeln!(
            out,
            "{} bytes printed\n{} bytes searched",
            total.bytes_printed, total.bytes_searched
        )?;
        writeln!(
            out,
            "{:.6} seconds spent searching\n{:.6} seconds",
            total.elapsed.as_secs_f64(),
            elapsed.as_secs_f64()
        )
    }
}

impl Sink for Search<'_> {
    fn find(&mut self, buffer: &[u8], start: usize) -> Result<Option<Range<usize>>> {
        self.matcher.find(buffer, start)
    }

    fn line(&mut self, line: &Line) -> Flow {
        let (settings, counts_matches) = (self.settings, self.counts_matches());
        if line.is_selected && (counts_matches || settings.has_stats || settings.mode == Mode::Json)
        {
            let stats = &mut self.current.stats;
            stats.matched_lines +=
                1 + bytecount::count(line.text(), settings.selection.terminator) as u64;
            self.matcher.each_match(line, |_, _, _| {
                stats.matches += 1;
                Ok(())
            })?;
        }
        let is_first = !std::mem::replace(&mut self.current.has_lines, true);
        let is_settled = settings.is_quiet
            || matches!(settings.mode, Mode::FilesWithMatches | Mode::FilesWithout);
        let is_binary = self.current.binary_offset.is_some();
        match settings.mode {
            _ if is_settled && line.is_selected && !settings.has_stats => return STOP,
            _ if is_settled => {}
            Mode::Lines if is_binary && line.is_selected => return STOP,
            Mode::Lines if !is_binary => self.printer.line(line, is_first)?,
            Mode::Json => json::line(&self.printer, self.matcher, line, is_first)?,
            _ => {}
        }
        GO_ON
    }

    fn helpers(&mut self) -> Result<Option<Rc<Helpers>>> {
        // Only what the process reads is counted.
        let counts_bytes = self.settings.has_stats || self.settings.mode == Mode::Json;
        if counts_bytes || !self.matcher.takes_lines_as_they_are() {
            return Ok(None);
        }
        self.matcher.helpers(self.settings)
    }

    fn binary(&mut self, offset: u64) -> Flow {
        self.current.binary_offset = Some(offset);
        if self.current.stops_at_binary {
            STOP
        } else {
            GO_ON
        }
    }
}
