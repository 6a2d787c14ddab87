//! Showing changes, in each format that is asked for.

use std::borrow::Cow;
use std::cell::Cell;

use super::lines::{Blanks, Edit, hunks, split_lines};
use super::{Change, DiffOptions, is_binary};
use crate::object::NULL_ID;
use crate::paths::{Attribute, Quoting};
use crate::prelude::*;

pub struct Report<'a> {
    pub(super) repo: &'a Repo<'a>,
    pub(super) options: &'a DiffOptions,
    pub(super) quoting: Quoting,
    /// What starts each line, such as the columns of a graph.
    pub margin: Vec<u8>,
    pub(super) has_failed_check: Cell<bool>,
}

/// The two sides of a change.
pub(super) struct Contents {
    pub old: Rc<Buffer>,
    pub new: Rc<Buffer>,
    pub is_binary: bool,
}

/// Both sides as lines, and how they differ.
pub(super) struct Compared<'a> {
    pub old: Buffer<&'a [u8]>,
    pub new: Buffer<&'a [u8]>,
    pub edits: Buffer<Edit>,
}

impl<'a> Report<'a> {
    pub fn new(repo: &'a Repo<'a>, options: &'a DiffOptions) -> Result<Self> {
        let quoting = Quoting::of(&repo.config, options.is_nul_terminated)?;
        Ok(Self {
            repo,
            options,
            quoting,
            margin: Vec::new(),
            has_failed_check: Cell::new(false),
        })
    }

    pub fn show(&self, changes: &[Change]) -> Result<()> {
        let formats = self.options.formats.resolved();
        if formats.raw || formats.names || formats.name_status {
            changes.iter().try_for_each(|change| self.list(change))?;
        }
        if formats.check {
            changes.iter().try_for_each(|change| self.check(change))?;
        }
        let has_counts = formats.stat || formats.numstat || formats.shortstat;
        if has_counts {
            self.statistics(changes)?;
        }
        let mut has_summary = false;
        for change in changes.iter().filter(|_| formats.summary) {
            has_summary |= self.summarize(change)?;
        }
        if formats.patch && !changes.is_empty() {
            if formats.raw || has_counts || has_summary {
                self.write(&[self.quoting.terminator()])?;
            }
            changes.iter().try_for_each(|change| self.patch(change))?;
        }
        if self.has_failed_check.get() {
            self.repo.cx.set_status(2);
        }
        Ok(())
    }

    /// Whether anything differs, once the white space that does not count is left aside.
    pub fn has_differences(&self, changes: &[Change]) -> Result<bool> {
        if self.options.comparison.blanks == Blanks::Count {
            return Ok(!changes.is_empty());
        }
        for change in changes {
            let contents = self.contents(change)?;
            if change.letter() != 'M'
                || contents.is_binary
                || !self.compare(&contents)?.edits.is_empty()
            {
                return Ok(true);
            }
        }
        Ok(false)
    }

    pub(super) fn write(&self, pieces: &[&[u8]]) -> Result<()> {
        tick()?;
        self.repo.cx.out.write(&self.margin)?;
        pieces
            .iter()
            .try_for_each(|piece| self.repo.cx.out.write(piece))
    }

    pub fn line(&self, text: impl AsRef<[u8]>) -> Result<()> {
        self.write(&[text.as_ref(), b"\n"])
    }

    /// A path as `--relative` has it.
    pub(super) fn shown<'p>(&self, path: &'p [u8]) -> &'p [u8] {
        &path[self.options.base(self.repo).len()..]
    }

    pub fn name<'p>(&self, path: &'p [u8]) -> Cow<'p, [u8]> {
        self.quoting.apply(self.shown(path))
    }

    pub(super) fn contents(&self, change: &Change) -> Result<Contents> {
        let (old, new) = (
            self.repo.content(change.old)?,
            self.repo.content(change.new)?,
        );
        let is_binary = match self.repo.attributes_of(&change.path, ["diff"])? {
            [Attribute::Unset] => true,
            [Attribute::Set] => false,
            _ => is_binary(&old) || is_binary(&new),
        };
        Ok(Contents {
            old,
            new,
            is_binary,
        })
    }

    pub(super) fn context(&self) -> usize {
        self.options
            .context
            .or_else(|| {
                self.repo
                    .config
                    .get("diff.context")
                    .and_then(number::<u32>)
                    .map(|lines| lines as usize)
            })
            .unwrap_or(3)
    }

    /// Only the edits that a hunk shows are kept.
    pub(super) fn compare<'c>(&self, contents: &'c Contents) -> Result<Compared<'c>> {
        let (old, new) = (split_lines(&contents.old)?, split_lines(&contents.new)?);
        let mut edits = self.options.comparison.edits(&old, &new)?;
        if self.options.ignores_blank_lines {
            for edit in edits.iter_mut() {
                let mut lines = old[edit.old.clone()].iter().chain(&new[edit.new.clone()]);
                edit.is_ignorable = lines.all(|line| {
                    line.len() <= 1
                        || self.options.comparison.blanks != Blanks::Count
                            && line.trim_ascii().is_empty()
                });
            }
            edits = Buffer::adopt(
                hunks(&edits, self.context(), old.len())
                    .flat_map(|hunk| hunk.changes)
                    .cloned()
                    .collect(),
            )?;
        }
        Ok(Compared { old, new, edits })
    }

    /// One record of `--raw`, `--name-status` or `--name-only`.
    fn list(&self, change: &Change) -> Result<()> {
        let (formats, end) = (self.options.formats.resolved(), self.quoting.terminator());
        if formats.names {
            return self.write(&[&self.name(&change.path), end]);
        }
        let mut record = Vec::new();
        if formats.raw {
            let short = |id| {
                let id = if self.repo.unstored.borrow().0.contains_key(&id) {
                    NULL_ID
                } else {
                    id
                };
                self.repo.abbreviate(id, self.options.abbrev)
            };
            let ((old_mode, old), (new_mode, new)) =
                (Version::columns(change.old), Version::columns(change.new));
            record = format!(":{old_mode} {new_mode} {} {} ", short(old)?, short(new)?).into();
        }
        let separator: &[u8] = if self.options.is_nul_terminated {
            b"\0"
        } else {
            b"\t"
        };
        record.push(change.letter() as u8);
        if let Some((source, similarity)) = &change.source {
            record.extend(bytes![
                format!("{similarity:03}"),
                separator,
                self.name(source)
            ]);
        }
        self.write(&[&record, separator, &self.name(&change.path), end])
    }

    /// Tells whether there was anything to say.
    fn summarize(&self, change: &Change) -> Result<bool> {
        match (change.old, change.new, &change.source) {
            (None, Some(new), _) => self.line(bytes![
                format!(" create mode {} ", new.mode),
                self.name(&change.path)
            ])?,
            (Some(old), None, _) => self.line(bytes![
                format!(" delete mode {} ", old.mode),
                self.name(&change.path)
            ])?,
            (Some(old), Some(new), Some((_, similarity))) => {
                self.line(bytes![
                    " rename ",
                    self.stat_name(change),
                    format!(" ({similarity}%)")
                ])?;
                if old.mode != new.mode {
                    self.line(format!(" mode change {} => {}", old.mode, new.mode))?;
                }
            }
            (Some(old), Some(new), None) if old.mode != new.mode => {
                self.line(bytes![
                    format!(" mode change {} => {} ", old.mode, new.mode),
                    self.name(&change.path)
                ])?;
            }
            _ => return Ok(false),
        }
        Ok(true)
    }
}
