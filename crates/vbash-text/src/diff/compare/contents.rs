//! Compares the contents of two files.

use vbash_toolkit::diff::chomp;
use vbash_toolkit::diff::engine::{self, Change, Effort};
use vbash_toolkit::framework::prelude::*;

use super::Differ;
use super::keys::{Blanks, trim_end};
use super::options::Style;
use super::print::Printer;
use super::tree::Side;
use crate::diff::{looks_binary, strip_carriage_returns};

impl Differ<'_> {
    pub(super) fn compare_contents(&self, sides: &[Side; 2], is_in_folder: bool) -> Result<()> {
        let is_same = sides[0].is_same_file(&sides[1]) || sides[0].path == sides[1].path;
        if is_same && !self.prints_common_lines() {
            return self.report_identical(sides);
        }
        let [from, to] = sides
            .each_ref()
            .map(|side| self.open(side).context(|| side.path.as_bstr()));
        let (Some(from), Some(to)) = (self.cx.attempt(from)?, self.cx.attempt(to)?) else {
            return Ok(());
        };
        if self.differ(sides, [from, to], is_in_folder)? {
            self.note_difference();
            return Ok(());
        }
        self.report_identical(sides)
    }

    pub(super) fn report_identical(&self, sides: &[Side; 2]) -> Result<()> {
        if self.settings.report_identical {
            self.tell(b"Files ", sides, b" are identical")
        } else {
            Ok(())
        }
    }

    pub(super) fn shown_names<'s>(&'s self, sides: &'s [Side; 2]) -> [&'s [u8]; 2] {
        [0, 1].map(|side| &self.settings.labels.get(side).unwrap_or(&sides[side].path)[..])
    }

    fn tell(&self, subject: &[u8], sides: &[Side; 2], verdict: &[u8]) -> Result<()> {
        let [from, to] = self.shown_names(sides);
        self.say(&[subject, from, b" and ", to, verdict])
    }

    fn prints_common_lines(&self) -> bool {
        match self.style {
            _ if self.settings.brief => false,
            Style::SideBySide => !self.settings.suppress_common,
            Style::Merged => self.settings.formats.prints_common_lines(),
            _ => false,
        }
    }

    fn open(&self, side: &Side) -> Result<Input> {
        let mut input = if side.metadata.is_some() {
            self.cx.input(&side.path)?
        } else {
            Input::new(File::null())
        };
        input.peek(1)?;
        Ok(input)
    }

    fn differ(
        &self,
        sides: &[Side; 2],
        [mut from, mut to]: [Input; 2],
        is_in_folder: bool,
    ) -> Result<bool> {
        let settings = &self.settings;
        let is_binary =
            !settings.text && (looks_binary(from.buffered()) || looks_binary(to.buffered()));
        let every_byte_counts =
            settings.equality.is_exact() && !self.ignores_changes() && !settings.strip_trailing_cr;
        if is_binary || settings.brief && every_byte_counts {
            let differ = !are_equal(&mut from, &mut to)?;
            if differ {
                self.tell(
                    if settings.brief {
                        b"Files "
                    } else {
                        b"Binary files "
                    },
                    sides,
                    b" differ",
                )?;
            }
            return Ok(differ);
        }
        let mut texts = [from.read_all()?, to.read_all()?];
        if texts[0][..] == texts[1][..] && !self.prints_common_lines() {
            return Ok(false);
        }
        if settings.strip_trailing_cr {
            texts.iter_mut().try_for_each(strip_carriage_returns)?;
        }
        let incomplete = self.complete_lines(&mut texts)?;
        let (old, new) = (
            engine::split_lines(&texts[0])?,
            engine::split_lines(&texts[1])?,
        );
        let changes = self.changes(&old, &new)?;
        let differ = changes.iter().any(|change| !change.is_ignorable);
        if settings.brief && differ {
            self.tell(b"Files ", sides, b" differ")?;
        } else if differ || self.prints_common_lines() {
            Printer {
                differ: self,
                out: &self.cx.out,
                old: &old,
                new: &new,
            }
            .print(sides, &changes, is_in_folder)?;
        }
        for name in incomplete
            .into_iter()
            .map(|side| self.shown_names(sides)[side].as_bstr())
        {
            self.cx.report(Error::new(format_args!(
                "{name}: No newline at end of file\n"
            )))?;
        }
        Ok(differ)
    }

    /// An ed script cannot tell of a missing newline. Gives the sides to which one was added.
    fn complete_lines(&self, texts: &mut [Buffer; 2]) -> Result<Vec<usize>> {
        let is_ed = matches!(self.style, Style::Ed | Style::ForwardEd);
        let lacks_newline =
            |&side: &usize| is_ed && texts[side].last().is_some_and(|&last| last != b'\n');
        let incomplete: Vec<usize> = (0..2).filter(lacks_newline).collect();
        incomplete
            .iter()
            .try_for_each(|&side| texts[side].push(b'\n'))?;
        Ok(incomplete)
    }

    fn ignores_changes(&self) -> bool {
        self.settings.ignore_blank_lines || self.ignored_lines.is_some()
    }

    fn changes(&self, old: &[&[u8]], new: &[&[u8]]) -> Result<Buffer<Change>> {
        let settings = &self.settings;
        let effort = Effort {
            horizon: settings.horizon.max(settings.context_lines()),
            minimal: settings.minimal,
        };
        let mut changes = if settings.equality.is_exact() {
            engine::compare(old, new, effort)?
        } else {
            let keys = |lines| settings.equality.keys(lines, settings.tab_size());
            let (old_keys, new_keys) = (keys(old)?, keys(new)?);
            let (old_keys, new_keys) = (
                engine::split_lines(&old_keys)?,
                engine::split_lines(&new_keys)?,
            );
            engine::compare_by_keys([old, new], [&old_keys, &new_keys], effort)?
        };
        for change in changes.iter_mut().filter(|_| self.ignores_changes()) {
            change.is_ignorable = self.are_ignored(&old[change.old.clone()])?
                && self.are_ignored(&new[change.new.clone()])?;
        }
        Ok(changes)
    }

    fn are_ignored(&self, lines: &[&[u8]]) -> Result<bool> {
        for text in lines.iter().map(|line| chomp(line)) {
            tick()?;
            let is_blank = if self.settings.equality.blanks == Blanks::None {
                text
            } else {
                trim_end(text)
            }
            .is_empty();
            let matches = || {
                self.ignored_lines
                    .as_ref()
                    .map_or(Ok(false), |regex| regex.is_match(text))
            };
            if !(is_blank && self.settings.ignore_blank_lines || matches()?) {
                return Ok(false);
            }
        }
        Ok(true)
    }
}

fn are_equal(from: &mut Input, to: &mut Input) -> Result<bool> {
    loop {
        let (left, right) = (from.peek(1)?, to.peek(1)?);
        let len = left.len().min(right.len());
        if len == 0 || left[..len] != right[..len] {
            return Ok(left.is_empty() && right.is_empty());
        }
        from.consume(len);
        to.consume(len);
    }
}
