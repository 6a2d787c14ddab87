//! Showing changes, in each format that is asked for.

use std::borrow::Cow;
use std::cell::Cell;

use vbash_toolkit::regex::{Options, Regex, Syntax};

use super::colors::{Colors, highlighted_rows};
use super::lines::{Algorithm, Blanks, Edit, hunks, split_lines};
use super::{Change, DiffOptions, is_binary};
use crate::object::NULL_ID;
use crate::paths::{Attribute, Quoting};
use crate::prelude::*;
use crate::pretty::color::Palette;

pub struct Report<'a> {
    pub(super) repo: &'a Repo<'a>,
    pub(super) options: &'a DiffOptions,
    pub(super) quoting: Quoting,
    /// What starts each line, such as the columns of a graph.
    pub margin: Vec<u8>,
    pub out: Output,
    pub colors: Colors,
    /// Whether white space errors are coloured in context, in old lines and in new ones.
    pub(super) highlighted: [bool; 3],
    algorithm: Algorithm,
    ignored_lines: Option<Regex>,
    pub(super) has_failed_check: Cell<bool>,
}

/// A setting of the driver that a path's `diff` attribute names.
pub(super) fn driver_setting<'r>(
    repo: &'r Repo,
    path: &[u8],
    name: &str,
) -> Result<Option<&'r [u8]>> {
    Ok(match repo.attributes_of(path, ["diff"])? {
        [Attribute::Value(driver)] => repo.config.get(bytes!["diff.", driver, ".", name]),
        _ => None,
    })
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
        let highlighted = match (
            options.highlighted,
            repo.config.get("diff.wserrorhighlight"),
        ) {
            (Some(rows), _) => rows,
            (None, kinds) => highlighted_rows(kinds.unwrap_or(b"default"))?,
        };
        let algorithm = match (options.algorithm, repo.config.get("diff.algorithm")) {
            (Some(algorithm), _) => algorithm,
            (None, name) => Algorithm::named(name.unwrap_or(b"myers"))?,
        };
        let mut ignored_lines = None;
        if !options.ignored_lines.is_empty() {
            let patterns = options.ignored_lines.iter().map(Vec::as_slice);
            ignored_lines = Some(
                Regex::any_of(patterns, Options::new(Syntax::Extended, repo.cx.is_utf8()))
                    .context(|| "invalid regex given to -I")?,
            );
        }
        Ok(Self {
            out: repo.cx.out.clone(),
            colors: Colors::load(repo, Palette::new(repo, "diff", options.color)?)?,
            highlighted,
            algorithm,
            ignored_lines,
            repo,
            options,
            quoting,
            margin: options.line_prefix.clone(),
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
        if formats.dirstat {
            self.dirstat(changes)?;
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
        let differs = self.options.sets_status && self.has_differences(changes)?;
        let status = u8::from(differs) | u8::from(self.has_failed_check.get()) << 1;
        self.repo.cx.set_status(self.repo.cx.status() | status);
        Ok(())
    }

    /// Whether anything differs, once the white space that does not count is left aside.
    fn has_differences(&self, changes: &[Change]) -> Result<bool> {
        if self.options.comparison.blanks == Blanks::Count && self.ignored_lines.is_none() {
            return Ok(!changes.is_empty());
        }
        for change in changes {
            let contents = self.contents(change)?;
            if change.letter() != 'M'
                || change.old.map(|old| old.mode) != change.new.map(|new| new.mode)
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
        self.out.write(&self.margin)?;
        pieces.iter().try_for_each(|piece| self.out.write(piece))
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
        let old = change.dirt[0].mark(self.repo.content(change.old)?)?;
        let new = change.dirt[1].mark(self.repo.content(change.new)?)?;
        let is_binary = match self.repo.attributes_of(&change.path, ["diff"])? {
            [Attribute::Unset] => true,
            [Attribute::Set] => false,
            [Attribute::Value(_)]
                if matches!(
                    driver_setting(self.repo, &change.path, "binary")?,
                    Some(b"true")
                ) =>
            {
                true
            }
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
        let mut edits = self
            .options
            .comparison
            .edits_by(self.algorithm, &old, &new)?;
        if self.options.ignores_blank_lines || self.ignored_lines.is_some() {
            for edit in edits.iter_mut() {
                edit.is_ignorable = true;
                for line in old[edit.old.clone()].iter().chain(&new[edit.new.clone()]) {
                    edit.is_ignorable &= self.is_ignorable(line)?;
                }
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

    fn is_ignorable(&self, line: &[u8]) -> Result<bool> {
        let line = line.strip_suffix(b"\n").unwrap_or(line);
        let is_blank = line.is_empty()
            || self.options.comparison.blanks != Blanks::Count && line.trim_ascii().is_empty();
        if is_blank && self.options.ignores_blank_lines {
            return Ok(true);
        }
        self.ignored_lines
            .as_ref()
            .map_or(Ok(false), |regex| regex.is_match(line))
    }

    /// A file that is only in the work tree has no id yet.
    pub(super) fn raw_id(&self, id: Id) -> Result<String> {
        let is_stored = !self.repo.unstored.borrow().0.contains_key(&id);
        let digits = if self.options.has_long_raw_ids == Some(true) {
            Some(40)
        } else {
            self.options.abbrev
        };
        self.repo
            .abbreviate(if is_stored { id } else { NULL_ID }, digits)
    }

    /// One record of `--raw`, `--name-status` or `--name-only`.
    fn list(&self, change: &Change) -> Result<()> {
        let (formats, end) = (self.options.formats.resolved(), self.quoting.terminator());
        if formats.names {
            return self.write(&[&self.name(&change.path), end]);
        }
        let mut record = Vec::new();
        if formats.raw {
            let ((old_mode, old), (new_mode, new)) =
                (Version::columns(change.old), Version::columns(change.new));
            record = format!(
                ":{old_mode} {new_mode} {} {} ",
                self.raw_id(old)?,
                self.raw_id(new)?
            )
            .into();
        }
        let separator: &[u8] = if self.options.is_nul_terminated {
            b"\0"
        } else {
            b"\t"
        };
        record.push(change.letter() as u8);
        if let Some((source, similarity)) = change.renamed_from() {
            record.extend(bytes![
                format!("{similarity:03}"),
                separator,
                self.name(source)
            ]);
        }
        let is_by_name = change.renamed_from().is_none() && change.old.is_some();
        let path = if is_by_name {
            change.old_path()
        } else {
            &change.path
        };
        self.write(&[&record, separator, &self.name(path), end])
    }

    /// Tells whether there was anything to say.
    fn summarize(&self, change: &Change) -> Result<bool> {
        match (change.old, change.new, change.renamed_from()) {
            (None, Some(new), _) => self.line(bytes![
                format!(" create mode {} ", new.mode),
                self.name(&change.path)
            ])?,
            (Some(old), None, _) => self.line(bytes![
                format!(" delete mode {} ", old.mode),
                self.name(change.old_path())
            ])?,
            (Some(old), Some(new), Some((_, similarity))) => {
                self.line(bytes![
                    if change.is_copy { " copy " } else { " rename " },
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
