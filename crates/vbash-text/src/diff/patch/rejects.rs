//! The hunks that were not applied, written as a patch of their own.

use std::io::Write;
use std::ops::Range;

use vbash_toolkit::diff::patchfile::{Format, Hunk, Line, Role};
use vbash_toolkit::framework::prelude::*;

use super::{Job, Patcher, quoted};
use crate::diff::ranges::{first_and_last, unified_header};

#[derive(Default)]
pub(super) struct Rejects {
    pub(super) count: usize,
    text: Buffer,
}

impl Rejects {
    /// Adds `hunk`, whose line numbers move with the `growth` of the file so far.
    pub(super) fn add(&mut self, hunk: &Hunk, growth: isize, format: Format) -> Result<()> {
        self.count += 1;
        let moved = |lines: &Range<usize>| {
            let start = lines.start.saturating_add_signed(growth);
            start..start + lines.len()
        };
        let (old, new) = (moved(&hunk.old), moved(&hunk.new));
        if format == Format::Unified {
            write!(self.text, "{}", unified_header(&old, &new))?;
            self.push(&[hunk.heading, b"\n"])?;
            return hunk
                .lines
                .iter()
                .try_for_each(|line| self.push_line(&[mark(line)], line));
        }
        let (stars, dashes) = if format == Format::Normal {
            ("", "-----")
        } else {
            (" ****", "----")
        };
        let numbers = |lines: Range<usize>| {
            first_and_last(&if lines.is_empty() { 0..0 } else { lines }, ',').to_string()
        };
        self.push(&[b"***************", hunk.heading, b"\n"])?;
        writeln!(self.text, "*** {}{stars}", numbers(old))?;
        self.push_half(hunk, Role::Inserted, format)?;
        writeln!(self.text, "--- {} {dashes}", numbers(new))?;
        self.push_half(hunk, Role::Deleted, format)
    }

    fn push_half(&mut self, hunk: &Hunk, left_out: Role, format: Format) -> Result<()> {
        for run in hunk.lines.chunk_by(|a, b| a.is_context() == b.is_context()) {
            let is_change =
                format == Format::Context && run.iter().any(|line| line.role != run[0].role);
            for line in run.iter().filter(|line| line.role != left_out) {
                self.push_line(&[if is_change { b'!' } else { mark(line) }, b' '], line)?;
            }
        }
        Ok(())
    }

    fn push_line(&mut self, prefix: &[u8], line: &Line) -> Result<()> {
        self.push(&[
            prefix,
            line.text,
            if line.has_newline {
                b"\n"
            } else {
                b"\n\\ No newline at end of file\n"
            },
        ])
    }

    fn push(&mut self, pieces: &[&[u8]]) -> Result<()> {
        tick()?;
        pieces
            .iter()
            .try_for_each(|piece| self.text.extend_from_slice(piece))
    }
}

fn mark(line: &Line) -> u8 {
    match line.role {
        Role::Context => b' ',
        Role::Deleted => b'-',
        Role::Inserted => b'+',
    }
}

impl Patcher<'_> {
    pub(super) fn save_rejects(&mut self, job: &Job, destination: Option<&[u8]>) -> Result<()> {
        let (count, total) = (job.rejects.count, job.hunk_count);
        if count == 0 {
            return Ok(());
        }
        let summary = format!(
            "{count} out of {total} hunk{} {}",
            if total == 1 { "" } else { "s" },
            job.verdict()
        );
        let name = destination.map(|file| {
            self.settings
                .reject_file
                .clone()
                .unwrap_or_else(|| [file, b".rej"].concat())
        });
        let Some(name) = name.filter(|name| name != b"-" && !self.settings.dry_run) else {
            return self.say(summary);
        };
        self.say(format_args!(
            "{summary} -- saving rejects to file {}",
            quoted(&name)
        ))?;
        let is_unified =
            self.settings.reject_format.unwrap_or(job.header.format) == Format::Unified;
        let mut text = if self.written.contains_key(&name) {
            self.cx.read_file(&name)?
        } else {
            Buffer::new()
        };
        let marks = if is_unified {
            [b"--- ", b"+++ "]
        } else {
            [b"*** ", b"--- "]
        };
        for (mark, version) in marks.into_iter().zip([&job.header.old, &job.header.new]) {
            let label = self
                .stripped(version)
                .map_or(b"/dev/null".into(), |name| [name, version.time].concat());
            text.extend_from_slice(&[mark, &label[..], b"\n"].concat())?;
        }
        text.extend_from_slice(&job.rejects.text)?;
        if self
            .cx
            .stat(&name)
            .optional()?
            .is_some_and(|file| file.kind == Kind::CharDevice)
        {
            return self.cx.write_file(&name, &text);
        }
        self.write(&name, &text, Kind::File, None)
    }
}
