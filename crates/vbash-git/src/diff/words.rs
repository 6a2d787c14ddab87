//! `--word-diff`: the words that differ between a run of old lines and the new ones.

use std::ops::Range;

use vbash_toolkit::regex::{self, Options, Regex, Syntax};

use super::lines::{Comparison, Hunk, Row};
use super::options::WordStyle;
use super::report::{Compared, Report, driver_setting};
use crate::prelude::*;
use crate::pretty::color::Color;

pub(super) struct Words<'a> {
    report: &'a Report<'a>,
    style: WordStyle,
    regex: Option<Rc<Regex>>,
    is_at_line_start: bool,
}

impl<'a> Words<'a> {
    pub fn new(report: &'a Report<'a>, style: WordStyle, path: &[u8]) -> Result<Self> {
        let repo = report.repo;
        let pattern = report
            .options
            .word_regex
            .as_deref()
            .or(driver_setting(repo, path, "wordregex")?)
            .or(repo.config.get("diff.wordregex"));
        let options = Options {
            multiline: true,
            dot_all: false,
            ..Options::new(Syntax::Extended, repo.cx.is_utf8())
        };
        let regex = pattern
            .map(|pattern| regex::compile(repo.cx, pattern, options))
            .transpose()
            .context(|| "invalid regular expression")?;
        Ok(Self {
            report,
            style,
            regex,
            is_at_line_start: true,
        })
    }

    pub fn show(&mut self, hunk: &Hunk, compared: &Compared) -> Result<()> {
        let mut sides = [Buffer::new(), Buffer::new()];
        let mut next_new = hunk.new.start;
        for row in hunk.rows() {
            let (side, line) = match row {
                Row::Deleted(at) => (0, compared.old[at]),
                Row::Inserted(at) => (1, compared.new[at]),
                Row::Common(_) => {
                    self.flush(&mut sides)?;
                    self.context(compared.new[next_new])?;
                    next_new += 1;
                    continue;
                }
            };
            next_new += side;
            sides[side].extend_from_slice(line.strip_suffix(b"\n").unwrap_or(line))?;
            sides[side].push(b'\n')?;
        }
        self.flush(&mut sides)
    }

    fn context(&self, line: &[u8]) -> Result<()> {
        let color = &self.report.colors.context;
        if self.style == WordStyle::Porcelain {
            self.report.colored_line(color, b" ", line)?;
            return self.report.out.line(b"~");
        }
        self.report.colored_line(color, b"", line)
    }

    fn split(&self, text: &[u8]) -> Result<Buffer<Range<usize>>> {
        let mut words = Buffer::new();
        let mut at = 0;
        while at < text.len() {
            tick()?;
            let found = match &self.regex {
                Some(regex) => regex.find_at(text, at)?,
                None => text[at..]
                    .find_not_byteset(" \t\n\r")
                    .map(|start| at + start..text.len()),
            };
            let Some(found) = found else { break };
            let ends = if self.regex.is_some() {
                "\n"
            } else {
                " \t\n\r"
            };
            let len = text[found.clone()]
                .find_byteset(ends)
                .unwrap_or(found.len());
            if len > 0 {
                words.push(found.start..found.start + len)?;
            }
            at = found.start + len.max(1);
        }
        Ok(words)
    }

    /// Shows the new text, with the old words in the places where they were.
    fn flush(&mut self, sides: &mut [Buffer; 2]) -> Result<()> {
        let [old, new] = std::mem::take(sides);
        if new.is_empty() {
            return self.write(1, &old);
        }
        let old_words = self.split(&old)?;
        let new_words = self.split(&new)?;
        let old_texts = Buffer::adopt(old_words.iter().map(|word| &old[word.clone()]).collect())?;
        let new_texts = Buffer::adopt(new_words.iter().map(|word| &new[word.clone()]).collect())?;
        let comparison = Comparison {
            ignores_indentation: true,
            ..Comparison::default()
        };
        let mut shown = 0;
        for edit in comparison.edits(&old_texts, &new_texts)?.iter() {
            let added = extent(&new_words, &edit.new);
            self.write(0, &new[shown..added.start])?;
            self.write(1, &old[extent(&old_words, &edit.old)])?;
            shown = added.end;
            self.write(2, &new[added])?;
        }
        self.write(0, &new[shown..])
    }

    /// `kind` is 0 for common text, 1 for old text and 2 for new.
    fn write(&mut self, kind: usize, text: &[u8]) -> Result<()> {
        let report = self.report;
        let color: &Color = [
            &report.colors.context,
            &report.colors.old,
            &report.colors.new,
        ][kind];
        let ([start, end], newline) = match self.style {
            WordStyle::Plain => ([["", ""], ["[-", "-]"], ["{+", "+}"]][kind], "\n"),
            WordStyle::Color => (["", ""], "\n"),
            WordStyle::Porcelain => ([[" ", "-", "+"][kind], "\n"], "~\n"),
        };
        for line in text.lines_with_terminator() {
            tick()?;
            if self.is_at_line_start {
                report.out.write(&report.margin)?;
            }
            let words = line.strip_suffix(b"\n").unwrap_or(line);
            if !words.is_empty() {
                report.out.write(&color.tint(bytes![start, words, end]))?;
            }
            self.is_at_line_start = words.len() < line.len();
            if self.is_at_line_start {
                report.out.write(newline.as_bytes())?;
            }
        }
        Ok(())
    }
}

/// The bytes from the first of some words to the last. Without any, it is the end of the word before.
fn extent(words: &[Range<usize>], chosen: &Range<usize>) -> Range<usize> {
    let end = words[..chosen.end].last().map_or(0, |word| word.end);
    words[chosen.clone()].first().map_or(end, |word| word.start)..end
}
