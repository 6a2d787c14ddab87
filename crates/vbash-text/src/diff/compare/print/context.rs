//! Context and unified diffs.

use std::ops::Range;

use vbash_kernel::Timestamp;
use vbash_toolkit::clock;
use vbash_toolkit::diff::chomp;
use vbash_toolkit::diff::engine::{self, Change, Hunk, Row};
use vbash_toolkit::framework::prelude::*;

use super::{Part, Printer, Side, Style};
use crate::diff::compare::keys::trim_end;
use crate::diff::ranges::{first_and_last, unified_header};

const MAX_HEADING: usize = 40;

impl<'a> Printer<'a> {
    pub(super) fn with_context(&self, sides: &[Side; 2], changes: &[Change]) -> Result<()> {
        let is_unified = self.differ.style == Style::Unified;
        for (side, mark) in if is_unified {
            ["---", "+++"]
        } else {
            ["***", "---"]
        }
        .into_iter()
        .enumerate()
        {
            self.painted(Some(Part::Header), || {
                write!(self.out, "{mark} ").and_then(|()| self.label(sides, side))
            })?;
            self.out.byte(b'\n')?;
        }
        let (mut heading, mut searched) = (None, 0);
        for hunk in engine::hunks(
            changes,
            self.differ.settings.context_lines(),
            self.old.len(),
        ) {
            heading = self
                .last_function(searched.min(hunk.old.start)..hunk.old.start)?
                .or(heading);
            searched = hunk.old.start;
            if is_unified {
                self.unified_hunk(&hunk, heading)
            } else {
                self.context_hunk(&hunk, heading)
            }?;
        }
        Ok(())
    }

    fn label(&self, sides: &[Side; 2], side: usize) -> Result<()> {
        let cx = self.differ.cx;
        if let Some(label) = self.differ.settings.labels.get(side) {
            return self.out.write(label);
        }
        let is_traditional = self.differ.style == Style::Context && !cx.is_utf8();
        let format: &[u8] = if is_traditional {
            b"\t%a %b %e %T %Y"
        } else {
            b"\t%Y-%m-%d %H:%M:%S.%N %z"
        };
        let time = sides[side]
            .metadata
            .as_ref()
            .map_or(Timestamp::UNIX_EPOCH, |metadata| metadata.modified);
        self.out.write(&self.header_name(sides, side))?;
        self.out.write(&clock::strftime(
            format,
            time,
            &clock::zone(&cx.environment()),
        )?)
    }

    fn last_function(&self, lines: Range<usize>) -> Result<Option<&'a [u8]>> {
        let Some(regex) = &self.differ.function_lines else {
            return Ok(None);
        };
        for line in self.old[lines].iter().rev() {
            if regex.is_match(chomp(line))? {
                let text = line.trim_ascii_start();
                return Ok(Some(trim_end(&text[..text.len().min(MAX_HEADING)])));
            }
        }
        Ok(None)
    }

    fn end_with(&self, heading: Option<&[u8]>) -> Result<()> {
        heading.map_or(Ok(()), |heading| {
            self.out.byte(b' ').and_then(|()| self.out.write(heading))
        })?;
        self.out.byte(b'\n')
    }

    fn unified_hunk(&self, hunk: &Hunk, heading: Option<&[u8]>) -> Result<()> {
        self.painted(Some(Part::LineNumbers), || {
            write!(self.out, "{}", unified_header(&hunk.old, &hunk.new))
        })?;
        self.end_with(heading)?;
        hunk.rows().try_for_each(|row| match row {
            Row::Common(old) => self.marked_line(b' ', self.old[old], None),
            Row::Deleted(old) => self.marked_line(b'-', self.old[old], Some(Part::Deleted)),
            Row::Inserted(new) => self.marked_line(b'+', self.new[new], Some(Part::Added)),
        })
    }

    fn context_hunk(&self, hunk: &Hunk, heading: Option<&[u8]>) -> Result<()> {
        self.out.write(b"***************")?;
        self.end_with(heading)?;
        self.painted(Some(Part::LineNumbers), || {
            write!(self.out, "*** {} ****", first_and_last(&hunk.old, ','))
        })?;
        self.out.byte(b'\n')?;
        let deletions = hunk
            .changes
            .iter()
            .map(|change| (&change.old, if change.new.is_empty() { b'-' } else { b'!' }));
        self.context_half(self.old, &hunk.old, deletions, Part::Deleted)?;
        self.painted(Some(Part::LineNumbers), || {
            write!(self.out, "--- {} ----", first_and_last(&hunk.new, ','))
        })?;
        self.out.byte(b'\n')?;
        let additions = hunk
            .changes
            .iter()
            .map(|change| (&change.new, if change.old.is_empty() { b'+' } else { b'!' }));
        self.context_half(self.new, &hunk.new, additions, Part::Added)
    }

    /// A half with no change of its own is left out.
    fn context_half<'c>(
        &self,
        lines: &[&[u8]],
        shown: &Range<usize>,
        changes: impl Iterator<Item = (&'c Range<usize>, u8)>,
        part: Part,
    ) -> Result<()> {
        let print = |range: Range<usize>, mark| {
            lines[range]
                .iter()
                .try_for_each(|line| self.marked_line(mark, line, Some(part)))
        };
        let mut next = None;
        for (changed, mark) in changes.filter(|(changed, _)| !changed.is_empty()) {
            print(next.unwrap_or(shown.start)..changed.start, b' ')?;
            print(changed.clone(), mark)?;
            next = Some(changed.end);
        }
        next.map_or(Ok(()), |next| print(next..shown.end, b' '))
    }
}
