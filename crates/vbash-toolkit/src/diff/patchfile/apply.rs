//! Finds where hunks belong in a file, and builds the patched text.

use super::{Hunk, Line, Role};
use crate::diff::chomp;
use crate::framework::prelude::*;

/// A file that takes the hunks of one patch, in order.
pub struct Target<'a> {
    lines: &'a [&'a [u8]],
    /// The lines before this one are settled.
    copied: usize,
    output: Buffer,
    /// How far the latest hunk was from where it claimed to be.
    pub offset: isize,
    /// How many lines the file has gained.
    pub growth: isize,
    /// Whether any run of blanks matches any other.
    pub ignores_blanks: bool,
    /// Keeps both versions of each change, under an `#ifdef` of this name.
    pub ifdef: Option<&'a [u8]>,
}

impl<'a> Target<'a> {
    /// The file with these lines, each with its newline.
    pub fn new(lines: &'a [&'a [u8]]) -> Self {
        Self {
            lines,
            copied: 0,
            output: Buffer::new(),
            offset: 0,
            growth: 0,
            ignores_blanks: false,
            ifdef: None,
        }
    }

    /// The line at which `hunk` fits, nearest to where it is expected. Up to `fuzz` lines of context at each end need
    /// not match. A hunk with less context at one end than at the other belongs at that end of the file.
    pub fn locate(&self, hunk: &Hunk, fuzz: usize) -> Result<Option<usize>> {
        let expected = hunk.old.start.saturating_add_signed(self.offset);
        if hunk.old.is_empty() {
            return Ok(Some(expected));
        }
        let (before, after) = hunk.context();
        let [loose_before, loose_after] =
            [before, after].map(|own| (fuzz + own).checked_sub(before.max(after)));
        let checked =
            loose_before.unwrap_or(0)..hunk.old.len().saturating_sub(loose_after.unwrap_or(0));
        let mut pattern = Buffer::new();
        hunk.old_lines()
            .take(checked.end)
            .skip(checked.start)
            .try_for_each(|line| pattern.push(line))?;
        let Some(last) = self.lines.len().checked_sub(checked.end) else {
            return Ok(None);
        };
        let first = self
            .copied
            .saturating_sub(before - checked.start.min(before));
        let fits = |start: usize| self.matches(&pattern, &self.lines[start + checked.start..]);
        let only =
            |start: usize| Ok(((first..=last).contains(&start) && fits(start)?).then_some(start));
        match (loose_before, loose_after) {
            (None, _) if hunk.old.start == 0 => return only(0),
            (_, None) => return only(last),
            _ if first > last => return Ok(None),
            _ => {}
        }
        let nearest = expected.clamp(first, last);
        for distance in 0..=(last - nearest).max(nearest - first) {
            for start in [
                Some(nearest + distance),
                nearest.checked_sub(distance).filter(|_| distance > 0),
            ] {
                if let Some(start) = start.map_or(Ok(None), only)? {
                    return Ok(Some(start));
                }
            }
        }
        Ok(None)
    }

    fn matches(&self, pattern: &[&Line], lines: &[&[u8]]) -> Result<bool> {
        for (wanted, line) in pattern.iter().zip(lines) {
            tick_bytes(line.len())?;
            let is_same = wanted.text == chomp(line) && wanted.has_newline == line.ends_with(b"\n");
            if !(is_same || self.ignores_blanks && are_alike(wanted.text, chomp(line))) {
                return Ok(false);
            }
        }
        Ok(true)
    }

    /// Applies `hunk` at the line `start`. It does nothing and gives `false` if an earlier hunk has passed that place.
    pub fn apply(&mut self, hunk: &Hunk, start: usize) -> Result<bool> {
        if start + hunk.context().0 < self.copied {
            return Ok(false);
        }
        let mut position = start;
        for run in hunk.lines.chunk_by(|a, b| a.is_context() == b.is_context()) {
            if run[0].is_context() {
                position += run.len();
            } else {
                self.copy_until(position)?;
                position += run.iter().filter(|line| line.role == Role::Deleted).count();
                self.replace_until(position, run)?;
            }
        }
        self.offset = start as isize - hunk.old.start as isize;
        self.growth += hunk.new.len() as isize - hunk.old.len() as isize;
        Ok(true)
    }

    fn replace_until(&mut self, end: usize, run: &[Line]) -> Result<()> {
        let mut inserted = run
            .iter()
            .filter(|line| line.role == Role::Inserted)
            .peekable();
        if let Some(name) = self.ifdef {
            let deletes = end > self.copied;
            self.push(
                &[
                    if deletes {
                        &b"#ifndef "[..]
                    } else {
                        b"#ifdef "
                    },
                    name,
                ]
                .concat(),
                true,
            )?;
            self.copy_until(end)?;
            if deletes && inserted.peek().is_some() {
                self.push(b"#else", true)?;
            }
        }
        self.copied = end;
        inserted.try_for_each(|line| self.push(line.text, line.has_newline))?;
        if self.ifdef.is_some() {
            self.push(b"#endif", true)
        } else {
            Ok(())
        }
    }

    fn copy_until(&mut self, end: usize) -> Result<()> {
        let lines = self
            .lines
            .get(self.copied..end.min(self.lines.len()))
            .unwrap_or_default();
        self.copied = end;
        lines.iter().try_for_each(|line| self.push(line, false))
    }

    fn push(&mut self, text: &[u8], adds_newline: bool) -> Result<()> {
        tick_bytes(text.len())?;
        if self.output.last().is_some_and(|&last| last != b'\n') {
            self.output.push(b'\n')?;
        }
        self.output.extend_from_slice(text)?;
        if adds_newline {
            self.output.push(b'\n')
        } else {
            Ok(())
        }
    }

    /// The patched text.
    pub fn finish(mut self) -> Result<Buffer> {
        self.copy_until(self.lines.len())?;
        Ok(self.output)
    }
}

fn are_alike(a: &[u8], b: &[u8]) -> bool {
    fn words(text: &[u8]) -> impl Iterator<Item = &[u8]> {
        let words = text.split(|byte| matches!(byte, b' ' | b'\t')).enumerate();
        words
            .filter(|(index, word)| !word.is_empty() || *index == 0)
            .map(|(_, word)| word)
    }
    words(a).eq(words(b))
}
