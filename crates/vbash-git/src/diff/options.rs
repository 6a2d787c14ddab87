//! What to show of changes, and which of them.

use super::lines::{Algorithm, Blanks, Comparison};
use super::pickaxe::Pickaxe;
use super::renames::DEFAULT_SIMILARITY;
use super::{Change, Changes, Ignored};
use crate::paths::Pathspec;
use crate::prelude::*;
use crate::pretty::color::When;

#[derive(Clone, Copy, PartialEq)]
pub enum WordStyle {
    Plain,
    Color,
    Porcelain,
}

/// What a comparison of trees lists.
#[derive(Clone, Copy, Default, PartialEq)]
pub enum Depth {
    #[default]
    Files,
    FilesAndFolders,
    TopLevel,
}

/// The ways to show changes. Several may be on.
#[derive(Clone, Copy, Default, PartialEq)]
pub struct Formats {
    pub patch: bool,
    pub raw: bool,
    pub names: bool,
    pub name_status: bool,
    pub stat: bool,
    pub numstat: bool,
    pub shortstat: bool,
    pub dirstat: bool,
    pub summary: bool,
    pub check: bool,
    /// `-s`, which wins over the others.
    pub nothing: bool,
}

#[derive(Clone, Default)]
pub struct DiffOptions {
    pub formats: Formats,
    pub context: Option<usize>,
    pub comparison: Comparison,
    pub ignores_blank_lines: bool,
    /// How alike a rename must be. `Some(None)` turns their detection off.
    pub renames: Option<Option<u64>>,
    pub filter: Vec<u8>,
    pub pickaxe: Pickaxe,
    pub is_reversed: bool,
    pub is_text: bool,
    pub is_nul_terminated: bool,
    pub has_full_ids: bool,
    pub abbrev: Option<usize>,
    /// The width of `--stat`, that of its names, the number of its rows and the width of its bars.
    pub stat_limits: [Option<usize>; 4],
    pub has_compact_summary: bool,
    /// The parameters of `--dirstat`, which follow those of `diff.dirstat`.
    pub dirstat_words: Vec<u8>,
    pub has_long_raw_ids: Option<bool>,
    pub depth: Depth,
    pub color: Option<When>,
    /// Whether white space errors are coloured in context, in old lines and in new ones.
    pub highlighted: Option<[bool; 3]>,
    /// What starts those three kinds of lines.
    pub signs: [Option<u8>; 3],
    pub line_prefix: Vec<u8>,
    pub words: Option<WordStyle>,
    pub word_regex: Option<Vec<u8>>,
    pub encodes_binary: bool,
    pub omits_deleted: bool,
    pub shows_functions: bool,
    pub hunk_gap: Option<usize>,
    pub ignored_lines: Vec<Vec<u8>>,
    pub algorithm: Option<Algorithm>,
    pub finds_copies: bool,
    pub seeks_unchanged_sources: bool,
    pub ignored_in_submodules: Option<Ignored>,
    pub lists_submodule_commits: Option<bool>,
    pub sets_status: bool,
    pub order_file: Option<Vec<u8>>,
    /// A combined patch also has the hunks that simply take one parent's lines.
    pub keeps_trivial_hunks: bool,
    pub prefixes: [Option<Vec<u8>>; 2],
    /// The folder that paths are limited to and shown from. `Some(None)` is the working folder.
    pub relative: Option<Option<Vec<u8>>>,
}

impl Formats {
    /// Whether no option has chosen one.
    pub fn is_unset(self) -> bool {
        self == Self::default()
    }

    /// Those that are in effect.
    pub fn resolved(self) -> Self {
        let Self {
            names,
            name_status,
            check,
            nothing,
            ..
        } = self;
        match (nothing, names || name_status || check) {
            (true, _) => Self::default(),
            (_, true) => Self {
                names,
                name_status,
                check,
                ..Self::default()
            },
            _ => self,
        }
    }
}

impl DiffOptions {
    pub fn show_patch(&mut self) {
        (self.formats.patch, self.formats.nothing) = (true, false);
    }

    /// The defaults of the commands for scripts, which the user's taste must not change.
    pub fn default_to_plumbing(&mut self) {
        if self.formats.is_unset() {
            self.formats.raw = true;
        }
        self.renames
            .get_or_insert(self.finds_copies.then_some(DEFAULT_SIMILARITY));
        self.has_long_raw_ids.get_or_insert(true);
        self.color.get_or_insert(When::Never);
        self.context.get_or_insert(3);
        self.algorithm.get_or_insert_default();
        self.lists_submodule_commits.get_or_insert(false);
        self.default_to_prefixes(["a/", "b/"]);
    }

    pub fn default_to_prefixes(&mut self, prefixes: [&str; 2]) {
        for (slot, prefix) in self.prefixes.iter_mut().zip(prefixes) {
            slot.get_or_insert(prefix.into());
        }
    }

    pub(super) fn limit_stat(&mut self, slot: usize, limit: &[u8]) -> Result<()> {
        self.formats.stat = true;
        self.stat_limits[slot] = Some(count(limit)?).filter(|&limit| limit > 0);
        Ok(())
    }

    pub(super) fn set_sign(&mut self, slot: usize, sign: &[u8]) -> Result<()> {
        match sign {
            &[sign] => set(&mut self.signs[slot], sign),
            _ => Err(Error::usage(format_args!(
                "expected a character, got '{}'",
                sign.as_bstr()
            ))),
        }
    }

    pub(super) fn compare_words(&mut self, style: Option<WordStyle>) {
        self.words = style;
        if style == Some(WordStyle::Color) {
            self.color = Some(When::Always);
        }
    }

    /// How two trees differ, at the depth that is asked for.
    pub fn tree_changes(&self, repo: &Repo, trees: [Id; 2], paths: &Pathspec) -> Result<Changes> {
        let mut files = repo.tree_changes(trees, paths)?;
        if self.depth == Depth::Files {
            return Ok(files);
        }
        let mut changes = Changes::new();
        let mut previous = Vec::new();
        for file in files.drain(..) {
            let deepest = if self.depth == Depth::TopLevel {
                1
            } else {
                usize::MAX
            };
            for slash in file
                .path
                .find_iter("/")
                .take(deepest)
                .filter(|&slash| !previous.starts_with(&file.path[..=slash]))
            {
                let folder = &file.path[..slash];
                let versions = [
                    repo.find_path(trees[0], folder)?,
                    repo.find_path(trees[1], folder)?,
                ];
                Change::new(
                    folder,
                    versions.map(|found| found.filter(|version| version.mode == Mode::Tree)),
                )
                .add_to(&mut changes)?;
            }
            previous.clone_from(&file.path);
            if self.depth == Depth::FilesAndFolders || !file.path.contains(&b'/') {
                file.add_to(&mut changes)?;
            }
        }
        Ok(changes)
    }

    pub(super) fn ignore(&mut self, blanks: Blanks) {
        if blanks > self.comparison.blanks {
            self.comparison.blanks = blanks;
        }
    }

    /// Whether it can leave a commit with nothing to show.
    pub fn selects_changes(&self) -> bool {
        !self.filter.is_empty() || self.pickaxe.is_on()
    }

    /// The folder of `--relative`, with a final slash. Without that option it is empty.
    pub fn base<'a>(&'a self, repo: &'a Repo) -> &'a [u8] {
        self.relative
            .as_ref()
            .map_or(b"", |folder| folder.as_deref().unwrap_or(&repo.prefix))
    }

    /// Detects renames, and drops the changes that are not asked for.
    pub fn refine(&self, repo: &Repo, changes: Changes) -> Result<Changes> {
        self.refine_against(repo, changes, None)
    }

    /// The same, where any file of the `old` tree may have been copied.
    pub fn refine_against(
        &self,
        repo: &Repo,
        mut changes: Changes,
        old: Option<Id>,
    ) -> Result<Changes> {
        changes.retain(|change| change.path.starts_with(self.base(repo)));
        self.drop_ignored_submodules(repo, &mut changes)?;
        for change in changes.iter_mut().filter(|_| self.is_reversed) {
            std::mem::swap(&mut change.old, &mut change.new);
            change.dirt.reverse();
            if let Some((source, _)) = &mut change.source {
                std::mem::swap(source, &mut change.path);
            }
        }
        let setting = repo.config.get("diff.renames");
        let is_on = setting.is_none() || repo.config.is_on("diff.renames") || self.finds_copies;
        if let Some(minimum) = self.renames.unwrap_or(is_on.then_some(DEFAULT_SIMILARITY)) {
            repo.detect_renames(&mut changes, minimum)?;
            if self.finds_copies
                || self.renames.is_none() && matches!(setting, Some(b"copy" | b"copies"))
            {
                let mut unchanged = Changes::new();
                if self.seeks_unchanged_sources {
                    let old = old.filter(|_| !self.is_reversed).ok_or_else(|| {
                        fatal!("--find-copies-harder needs a commit on the old side")
                    })?;
                    unchanged =
                        repo.tree_changes([old, crate::object::EMPTY_TREE], &Pathspec::default())?;
                    unchanged.retain(|file| file.path.starts_with(self.base(repo)));
                }
                repo.detect_copies(&mut changes, &unchanged, minimum)?;
            }
        }
        self.pickaxe.select(repo, self, &mut changes)?;
        let selects_all = self.filter.iter().all(u8::is_ascii_lowercase);
        changes.retain(|change| {
            let letter = change.letter() as u8;
            (selects_all || self.filter.contains(&letter))
                && !self.filter.contains(&letter.to_ascii_lowercase())
        });
        match self
            .order_file
            .as_deref()
            .or(repo.config.get("diff.orderfile"))
        {
            Some(file) => reorder(repo, changes, file),
            None => Ok(changes),
        }
    }
}

/// Sorts changes by the first pattern in `file` that matches their path, or a folder above it.
fn reorder(repo: &Repo, mut changes: Changes, file: &[u8]) -> Result<Changes> {
    let text = repo
        .cx
        .read_file(file)
        .context(|| format!("failed to read orderfile '{}'", file.as_bstr()))?;
    let mut ordered = Changes::new();
    for line in text.lines().filter(|line| !matches!(line, [] | [b'#', ..])) {
        let patterns = [line.to_vec(), bytes![line, "/*"]];
        for change in std::mem::take(&mut changes).drain(..) {
            let is_next = crate::paths::matches_any(&patterns, &change.path)?;
            change.add_to(if is_next { &mut ordered } else { &mut changes })?;
        }
    }
    changes
        .drain(..)
        .try_for_each(|change| change.add_to(&mut ordered))?;
    Ok(ordered)
}
