//! The hunks of a patch: how far they reach, their headings and their lines.

use std::ops::Range;

use vbash_toolkit::regex::{self, Options, Regex, Syntax};

use super::lines::{Edit, Hunk, Row, hunks};
use super::report::{Compared, Report};
use super::whitespace::{Rules, blank_end};
use super::words::Words;
use crate::prelude::*;
use crate::pretty::color::Color;

const MAX_HEADING: usize = 80;

/// Which lines start a function. Each pattern comes with whether it accepts a line, or rules it out.
pub struct Headings(Vec<(Rc<Regex>, bool)>);

pub(super) fn is_heading(line: &[u8]) -> bool {
    line.first()
        .is_some_and(|&first| first.is_ascii_alphabetic() || matches!(first, b'_' | b'$'))
}

impl Headings {
    pub fn of(repo: &Repo, path: &[u8]) -> Result<Self> {
        let mut patterns = Vec::new();
        let setting = super::report::driver_setting(repo, path, "xfuncname")?;
        for line in setting.unwrap_or_default().lines() {
            let negated = line.strip_prefix(b"!");
            let options = Options::new(Syntax::Extended, repo.cx.is_utf8());
            patterns.push((
                regex::compile(repo.cx, negated.unwrap_or(line), options)?,
                negated.is_none(),
            ));
        }
        Ok(Self(patterns))
    }

    /// What to show of a line that starts a function.
    pub fn find<'l>(&self, line: &'l [u8]) -> Result<Option<&'l [u8]>> {
        tick()?;
        if self.0.is_empty() {
            return Ok(is_heading(line).then_some(line));
        }
        let line = line.lines().next().unwrap_or_default();
        for (regex, accepts) in &self.0 {
            if let Some(found) = regex.captures_at(line, 0)? {
                return Ok(accepts.then(|| &line[found.get(1).unwrap_or(found.range())]));
            }
        }
        Ok(None)
    }

    /// The first of these lines that starts a function.
    pub fn first(
        &self,
        lines: &[&[u8]],
        places: impl Iterator<Item = usize>,
    ) -> Result<Option<usize>> {
        for at in places {
            if self.find(lines[at])?.is_some() {
                return Ok(Some(at));
            }
        }
        Ok(None)
    }

    /// The functions around some lines, with the comments above them.
    pub fn around(&self, lines: &[&[u8]], inner: Range<usize>) -> Result<Range<usize>> {
        let is_blank = |at: usize| lines[at].trim_ascii().is_empty();
        let mut start = self
            .first(lines, (0..lines.len().min(inner.start + 1)).rev())?
            .unwrap_or(0);
        while start > 0 && !is_blank(start - 1) && self.find(lines[start - 1])?.is_none() {
            start -= 1;
        }
        let Some(mut end) = self.first(lines, inner.end..lines.len())? else {
            return Ok(start..lines.len());
        };
        while end > 0 && is_blank(end - 1) {
            end -= 1;
        }
        Ok(start..end)
    }
}

impl Report<'_> {
    /// The hunks, widened and joined as the options say.
    fn spans<'c>(&self, compared: &'c Compared, headings: &Headings) -> Result<Buffer<Hunk<'c>>> {
        let Compared { old, new, edits } = compared;
        let configured = self
            .repo
            .config
            .get("diff.interhunkcontext")
            .and_then(number);
        let gap = self.options.hunk_gap.or(configured).unwrap_or(0);
        let mut spans: Buffer<Hunk> = Buffer::new();
        let mut used = 0;
        for mut hunk in hunks(edits, self.context(), old.len()) {
            let first: &Edit = &hunk.changes[0];
            let last: &Edit = &hunk.changes[hunk.changes.len() - 1];
            if self.options.shows_functions {
                let mut whole = headings.around(old, first.old.start..last.old.end)?;
                // A function that is added at the end needs nothing of the one before it.
                if first.old.start == old.len() && headings.first(new, first.new.clone())?.is_some()
                {
                    whole.start = hunk.old.start;
                }
                hunk.old = hunk.old.start.min(whole.start)..hunk.old.end.max(whole.end);
                hunk.new = first
                    .new
                    .start
                    .saturating_sub(first.old.start - hunk.old.start)
                    ..last.new.end + (hunk.old.end - last.old.end);
            }
            used += hunk.changes.len();
            match spans.last_mut() {
                Some(before) if hunk.old.start <= before.old.end + gap => {
                    before.changes = &edits[used - hunk.changes.len() - before.changes.len()..used];
                    before.old.end = hunk.old.end;
                    before.new.end = hunk.new.end;
                }
                _ => spans.push(hunk)?,
            }
        }
        Ok(spans)
    }

    pub(super) fn hunks(&self, path: &[u8], compared: &Compared) -> Result<()> {
        let headings = Headings::of(self.repo, path)?;
        let mut words = self
            .options
            .words
            .map(|style| Words::new(self, style, path))
            .transpose()?;
        let rules = match self.colors.is_on {
            true => Rules::of(self.repo, path)?,
            false => Rules::default(),
        };
        let mut heading: &[u8] = b"";
        let mut searched = 0;
        for hunk in self.spans(compared, &headings)?.iter() {
            if let Some(at) = headings.first(&compared.old, (searched..hunk.old.start).rev())? {
                heading = shorten(headings.find(compared.old[at])?.unwrap_or_default());
            }
            searched = hunk.old.start;
            let mut line =
                self.colors
                    .range
                    .paint(format!("@@ -{} +{} @@", span(&hunk.old), span(&hunk.new)));
            if !heading.is_empty() {
                line.extend(bytes![
                    self.colors.context.paint(" "),
                    self.colors.heading.paint(heading)
                ]);
            }
            self.line(line)?;
            match &mut words {
                Some(words) => words.show(hunk, compared)?,
                None => self.rows(hunk, compared, &rules)?,
            }
        }
        Ok(())
    }

    fn rows(&self, hunk: &Hunk, Compared { old, new, .. }: &Compared, rules: &Rules) -> Result<()> {
        let drops_lone_blanks = self.repo.config.is_on("diff.suppressblankempty");
        let has_more_blanks =
            rules.blank_at_eof && !old.is_empty() && blank_end(new) > blank_end(old);
        let blanks_start = new.len() - if has_more_blanks { blank_end(new) } else { 0 };
        let mut next_new = hunk.new.start;
        for row in hunk.rows() {
            let (kind, color, line) = match row {
                Row::Common(_) => (0, &self.colors.context, new[next_new]),
                Row::Deleted(at) => (1, &self.colors.old, old[at]),
                Row::Inserted(at) => (2, &self.colors.new, new[at]),
            };
            let sign = [self.options.signs[kind].unwrap_or(b" -+"[kind])];
            if drops_lone_blanks && kind == 0 && line == b"\n" {
                self.line("")?;
            } else if !self.colors.is_on || !self.highlighted[kind] {
                self.colored_line(color, &sign, line)?;
            } else if kind == 2 && next_new >= blanks_start {
                self.colored_line(&self.colors.whitespace, &sign, line)?;
            } else {
                let text = line.strip_suffix(b"\n").unwrap_or(line);
                self.line(bytes![
                    color.paint(sign),
                    self.highlight_errors(rules, color, text)
                ])?;
            }
            next_new += usize::from(kind != 1);
            if !line.ends_with(b"\n") {
                self.line(self.colors.context.paint("\\ No newline at end of file"))?;
            }
        }
        Ok(())
    }

    /// The colour ends before a carriage return, and the line always ends in a newline.
    pub fn colored_line(&self, color: &Color, sign: &[u8], line: &[u8]) -> Result<()> {
        let line = line.strip_suffix(b"\n").unwrap_or(line);
        if !self.colors.is_on {
            return self.write(&[sign, line, b"\n"]);
        }
        let (text, end) = line.split_at(line.strip_suffix(b"\r").unwrap_or(line).len());
        if sign.is_empty() && text.is_empty() {
            return self.line(end);
        }
        self.write(&[
            color.code.as_bytes(),
            sign,
            text,
            color.reset.as_bytes(),
            end,
            b"\n",
        ])
    }
}

fn shorten(heading: &[u8]) -> &[u8] {
    let heading = heading[..heading.len().min(MAX_HEADING)].trim_ascii_end();
    &heading[..heading
        .to_str()
        .map_or_else(|invalid| invalid.valid_up_to(), str::len)]
}

fn span(lines: &Range<usize>) -> String {
    match lines.len() {
        0 => format!("{},0", lines.start),
        1 => lines.end.to_string(),
        len => format!("{},{len}", lines.start + 1),
    }
}
