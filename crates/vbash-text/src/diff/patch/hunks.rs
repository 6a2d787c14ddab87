//! Applies the hunks of one file's patch, and tells how each went.

use vbash_toolkit::diff::engine;
use vbash_toolkit::diff::patchfile::{Format, Hunk, Parser, Target};
use vbash_toolkit::framework::prelude::*;

use super::options::Verbosity;
use super::{Job, Patcher};

const DEFAULT_FUZZ: usize = 2;

struct Fit {
    start: usize,
    fuzz: usize,
}

impl Patcher<'_> {
    /// Gives the patched text.
    pub(super) fn apply_hunks(
        &self,
        job: &mut Job,
        parser: &mut Parser,
        text: &[u8],
    ) -> Result<Buffer> {
        let lines = engine::split_lines(text)?;
        let mut target = Target::new(&lines);
        (target.ignores_blanks, target.ifdef) =
            (self.settings.ignore_blanks, self.settings.ifdef.as_deref());
        while let Some(mut hunk) = parser.next_hunk()? {
            job.hunk_count += 1;
            if parser.has_run_out() {
                self.note_cut()?;
            }
            if job.is_reversed {
                hunk.reverse();
            }
            let growth = target.growth;
            let fit = self.find_fit(job, &mut hunk, &target)?;
            let line = fit
                .as_ref()
                .map_or(hunk.old.start, |fit| fit.start)
                .saturating_add_signed(growth)
                + 1;
            let creates_again = job.creates() && !text.is_empty();
            match fit {
                Some(fit) if !creates_again && target.apply(&hunk, fit.start)? => {
                    self.report_success(job, line, fit.fuzz, target.offset)?;
                }
                _ => {
                    self.report_failure(job, line, ends_differ(&hunk, &lines))?;
                    let format = self.settings.reject_format.unwrap_or(job.header.format);
                    let is_normal =
                        job.header.format == Format::Normal && format == Format::Context;
                    job.rejects.add(
                        &hunk,
                        growth,
                        if is_normal { Format::Normal } else { format },
                    )?;
                }
            }
        }
        target.finish()
    }

    /// Allows ever more fuzz. If the first hunk fits better the other way round, the patch may be reversed.
    fn find_fit(&self, job: &mut Job, hunk: &mut Hunk, target: &Target) -> Result<Option<Fit>> {
        let (before, after) = hunk.context();
        for fuzz in 0..=self
            .settings
            .fuzz
            .unwrap_or(DEFAULT_FUZZ)
            .min(before.max(after))
        {
            if job.is_skipped {
                break;
            }
            if let Some(start) = target.locate(hunk, fuzz)? {
                return Ok(Some(Fit { start, fuzz }));
            }
            job.is_inexact = true;
            if job.hunk_count == 1
                && !self.settings.force
                && job.is_reversed == self.settings.reverse
            {
                hunk.reverse();
                if let Some(start) = target.locate(hunk, fuzz)? {
                    let state = if job.is_reversed {
                        "Unreversed"
                    } else {
                        "Reversed (or previously applied)"
                    };
                    self.consider_reversing(job, &format!("{state} patch detected!"))?;
                    if !job.is_skipped {
                        return Ok(Some(Fit { start, fuzz }));
                    }
                }
                hunk.reverse();
            }
        }
        Ok(None)
    }

    fn report_success(&self, job: &mut Job, line: usize, fuzz: usize, offset: isize) -> Result<()> {
        let mut message = format!("Hunk #{} succeeded at {line}", job.hunk_count);
        if fuzz == 0 && offset == 0 {
            return self.detail(message + ".");
        }
        job.is_inexact = true;
        if fuzz > 0 {
            message += &format!(" with fuzz {fuzz}");
        }
        if offset != 0 {
            message += &format!(
                " (offset {offset} line{})",
                if offset == 1 { "" } else { "s" }
            );
        }
        self.inform(message + ".")
    }

    fn report_failure(&self, job: &mut Job, line: usize, ends_differ: bool) -> Result<()> {
        job.is_inexact = true;
        if job.is_skipped && self.settings.verbosity != Verbosity::Verbose {
            return Ok(());
        }
        let cause = if ends_differ && !job.is_skipped {
            " (different line endings)"
        } else {
            ""
        };
        self.inform(format_args!(
            "Hunk #{} {} at {line}{cause}.",
            job.hunk_count,
            job.verdict()
        ))
    }
}

impl Job<'_> {
    pub(super) fn verdict(&self) -> &'static str {
        if self.is_skipped { "ignored" } else { "FAILED" }
    }
}

fn ends_differ(hunk: &Hunk, lines: &[&[u8]]) -> bool {
    let first_lines = hunk
        .old_lines()
        .next()
        .zip(lines.get(hunk.old.start).or(lines.last()));
    first_lines
        .is_some_and(|(wanted, line)| wanted.text.ends_with(b"\r") != line.ends_with(b"\r\n"))
}
