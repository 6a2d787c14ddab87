//! The ranges of `-L`: `3,7`, `/start/,+2` and `:function`.

use std::ops::Range;

use vbash_toolkit::regex::{self, Options, Syntax};

use crate::diff::Headings;
use crate::prelude::*;

pub struct LineFinder<'a> {
    pub repo: &'a Repo<'a>,
    pub path: &'a [u8],
    pub lines: &'a [&'a [u8]],
}

/// Splits off one end of a range. A regular expression may hold a comma.
fn split_end(text: &[u8]) -> (&[u8], &[u8]) {
    let opening = text.strip_prefix(b"^").unwrap_or(text);
    let mut at = text.len() - opening.len();
    if opening.starts_with(b"/") {
        at += 1;
        while at < text.len() && text[at] != b'/' {
            at += if text[at] == b'\\' { 2 } else { 1 };
        }
    }
    let at = at.min(text.len());
    text[at..].find_byte(b',').map_or((text, b""), |comma| {
        (&text[..at + comma], &text[at + comma + 1..])
    })
}

impl LineFinder<'_> {
    /// The ranges in order, counted from 0, and joined where they touch.
    pub fn ranges(&self, texts: &[Vec<u8>]) -> Result<Vec<Range<usize>>> {
        let mut ranges: Vec<Range<usize>> = Vec::new();
        for text in texts {
            ranges.push(self.range(text, ranges.last().map_or(0, |last| last.end))?);
        }
        joined(ranges)
    }

    /// A search starts at the line `from`, unless it follows `^`.
    fn range(&self, text: &[u8], from: usize) -> Result<Range<usize>> {
        let (text, from) = text
            .strip_prefix(b"^")
            .map_or((text, from), |rest| (rest, 0));
        let total = self.lines.len();
        if let Some(name) = text.strip_prefix(b":") {
            let headings = Headings::of(self.repo, self.path)?;
            let mut start = self.search(name, from)?;
            while headings.find(self.lines[start])?.is_none() {
                start = self.search(name, start + 1)?;
            }
            return Ok(start
                ..headings
                    .first(self.lines, start + 1..total)?
                    .unwrap_or(total));
        }
        let (first, last) = split_end(text);
        let first = match first {
            [] => 1,
            [b'/', pattern @ .., b'/'] => self.search(pattern, from)? + 1,
            _ => count(first)?,
        };
        let last = match last {
            [] => total.max(first),
            [b'+', lines @ ..] => (first + count(lines)?).saturating_sub(1),
            [b'-', lines @ ..] => (first + 1).saturating_sub(count(lines)?).max(1),
            [b'/', pattern @ .., b'/'] => self.search(pattern, first)? + 1,
            _ => count(last)?,
        };
        match first.min(last) {
            0 => Err(fatal!("-L invalid line number: 0")),
            start if start > total => Err(fatal!(
                "file {} has only {}",
                self.path.as_bstr(),
                plural(total, "line")
            )),
            start => Ok(start - 1..first.max(last).min(total)),
        }
    }

    fn search(&self, pattern: &[u8], from: usize) -> Result<usize> {
        let regex = regex::compile(
            self.repo.cx,
            pattern,
            Options::new(Syntax::Basic, self.repo.cx.is_utf8()),
        )?;
        for (at, line) in self.lines.iter().enumerate().skip(from) {
            if regex.is_match(line.strip_suffix(b"\n").unwrap_or(line))? {
                return Ok(at);
            }
        }
        Err(fatal!(
            "-L parameter '{}' starting at line {}: no match",
            pattern.as_bstr(),
            from + 1
        ))
    }
}

/// Sorts ranges, joins those that touch and drops empty ones.
pub fn joined(mut ranges: Vec<Range<usize>>) -> Result<Vec<Range<usize>>> {
    ranges.retain(|range| !range.is_empty());
    sort_by(&mut ranges, |a, b| a.start.cmp(&b.start))?;
    ranges.dedup_by(|next, kept| {
        let touches = next.start <= kept.end;
        if touches {
            kept.end = kept.end.max(next.end);
        }
        touches
    });
    Ok(ranges)
}
