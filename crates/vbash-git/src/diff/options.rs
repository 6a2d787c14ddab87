//! The options that every command which shows changes has.

use super::Changes;
use super::lines::{Blanks, Comparison};
use super::pickaxe::Pickaxe;
use super::renames::{DEFAULT_SIMILARITY, FULL_SIMILARITY};
use crate::cli::{NO_COLOR, refuse_color};
use crate::prelude::*;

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
    pub stat_width: Option<usize>,
    pub prefixes: [Option<Vec<u8>>; 2],
    /// The folder that paths are limited to and shown from. `Some(None)` is the working folder.
    pub relative: Option<Option<Vec<u8>>>,
}

pub trait HasDiff: Sized + 'static {
    fn diff(&mut self) -> &mut DiffOptions;

    const DIFF_OPTIONS: &'static [Opt<Self>] = &[
        Opt::flag("-p -u --patch", "show a patch", |s| s.diff().show_patch()),
        Opt::flag("-s --no-patch", "show no changes", |s| {
            s.diff().formats.nothing = true
        }),
        Opt::optional(
            "-U --unified",
            "N",
            "show a patch with N lines of context",
            |s, lines| {
                s.diff().show_patch();
                set(&mut s.diff().context, lines.map_or(Ok(3), count)?)
            },
        ),
        Opt::flag("--raw", "show modes, ids and paths", |s| {
            s.diff().formats.raw = true
        }),
        Opt::flag("--name-only", "show paths", |s| {
            s.diff().formats.names = true
        }),
        Opt::flag(
            "--name-status",
            "show paths, and what happened to them",
            |s| s.diff().formats.name_status = true,
        ),
        Opt::optional("--stat", "WIDTH", "show a bar chart", |s, width| {
            s.diff().formats.stat = true;
            width.map_or(Ok(()), |width| set(&mut s.diff().stat_width, count(width)?))
        }),
        Opt::flag(
            "--numstat",
            "show added and deleted lines for each path",
            |s| s.diff().formats.numstat = true,
        ),
        Opt::flag("--shortstat", "show the totals", |s| {
            s.diff().formats.shortstat = true
        }),
        Opt::flag(
            "--summary",
            "show creations, deletions, renames and mode changes",
            |s| s.diff().formats.summary = true,
        ),
        Opt::flag(
            "--check",
            "report white space errors and conflict markers",
            |s| s.diff().formats.check = true,
        ),
        Opt::flag("-z", "end paths with NUL, and do not quote them", |s| {
            s.diff().is_nul_terminated = true
        }),
        Opt::optional(
            "-M --find-renames",
            "N",
            "detect renames that are N alike",
            |s, least| {
                set(
                    &mut s.diff().renames,
                    Some(least.map_or(Ok(DEFAULT_SIMILARITY), similarity)?),
                )
            },
        ),
        Opt::flag("--no-renames", "do not detect renames", |s| {
            s.diff().renames = Some(None)
        }),
        Opt::value(
            "--diff-filter",
            "LETTERS",
            "select changes by kind; lower case leaves out",
            |s, letters| match letters
                .iter()
                .find(|letter| !b"ACDMRTUXB".contains(&letter.to_ascii_uppercase()))
            {
                Some(&letter) => Err(Error::usage(format_args!(
                    "unknown change class '{}' in --diff-filter",
                    char::from(letter)
                ))),
                None => letters
                    .iter()
                    .try_for_each(|&letter| push(&mut s.diff().filter, letter)),
            },
        ),
        Opt::value(
            "-S",
            "TEXT",
            "select changes to the number of times TEXT occurs",
            |s, text| set(&mut s.diff().pickaxe.counted, text),
        ),
        Opt::value(
            "-G",
            "REGEX",
            "select changes with a line that matches",
            |s, regex| set(&mut s.diff().pickaxe.searched, regex),
        ),
        Opt::flag("--pickaxe-regex", "-S takes a regular expression", |s| {
            s.diff().pickaxe.counts_regex = true
        }),
        Opt::flag("--pickaxe-all", "show all of a selected commit", |s| {
            s.diff().pickaxe.keeps_all = true
        }),
        Opt::flag("-w --ignore-all-space", "ignore white space", |s| {
            s.diff().ignore(Blanks::IgnoreAll)
        }),
        Opt::flag(
            "-b --ignore-space-change",
            "ignore the amount of white space",
            |s| s.diff().ignore(Blanks::IgnoreAmount),
        ),
        Opt::flag(
            "--ignore-space-at-eol",
            "ignore white space at the ends of lines",
            |s| s.diff().ignore(Blanks::IgnoreAtEnd),
        ),
        Opt::flag("--ignore-cr-at-eol", "ignore carriage returns there", |s| {
            s.diff().ignore(Blanks::IgnoreCarriageReturn)
        }),
        Opt::flag(
            "--ignore-blank-lines",
            "ignore changes of blank lines alone",
            |s| s.diff().ignores_blank_lines = true,
        ),
        Opt::flag("--minimal", "find the smallest patch", |s| {
            s.diff().comparison.is_minimal = true
        }),
        Opt::flag("--no-indent-heuristic", "", |s| {
            s.diff().comparison.ignores_indentation = true
        }),
        Opt::flag("-R", "swap the sides", |s| s.diff().is_reversed = true),
        Opt::flag("-a --text", "treat every file as text", |s| {
            s.diff().is_text = true
        }),
        Opt::flag("--full-index", "show whole ids in patches", |s| {
            s.diff().has_full_ids = true
        }),
        Opt::optional("--abbrev", "N", "shorten ids to N digits", |s, digits| {
            digits
                .map(count)
                .transpose()
                .map(|digits| s.diff().abbrev = digits)
        }),
        Opt::flag("--no-abbrev", "do not shorten ids", |s| {
            s.diff().abbrev = Some(40)
        }),
        Opt::flag("--no-prefix", "leave out a/ and b/", |s| {
            s.diff().prefixes = [Some(Vec::new()), Some(Vec::new())]
        }),
        Opt::value(
            "--src-prefix",
            "PREFIX",
            "use PREFIX for a/",
            |s, prefix| set(&mut s.diff().prefixes[0], prefix),
        ),
        Opt::value(
            "--dst-prefix",
            "PREFIX",
            "use PREFIX for b/",
            |s, prefix| set(&mut s.diff().prefixes[1], prefix),
        ),
        Opt::optional(
            "--relative",
            "DIR",
            "show only what is in DIR, or here, as seen from there",
            |s, folder| {
                set(
                    &mut s.diff().relative,
                    folder.map(|folder| path::join(folder, b"")),
                )
            },
        ),
        Opt::optional("--color", "WHEN", NO_COLOR, refuse_color),
        Opt::flag(
            "--no-color --no-ext-diff --no-textconv --indent-heuristic",
            "",
            |_| {},
        ),
        Opt::unsupported(
            "--ext-diff --textconv",
            "a repository's programs are never run",
        ),
        Opt::unsupported(
            "-C --find-copies --find-copies-harder -B --break-rewrites",
            "only renames are detected",
        ),
        Opt::unsupported(
            "--patience --histogram --diff-algorithm",
            "only the default algorithm is implemented",
        ),
        Opt::unsupported(
            "--binary --word-diff --color-words -W --function-context --dirstat",
            "this format is not implemented",
        ),
    ];
}

impl HasDiff for DiffOptions {
    fn diff(&mut self) -> &mut DiffOptions {
        self
    }
}

/// `50%`, or the digits after a decimal point.
fn similarity(text: &[u8]) -> Result<u64> {
    let share = match text.strip_suffix(b"%") {
        Some(percent) => number::<f64>(percent).map(|percent| percent / 100.0),
        None => number(&bytes![if text.contains(&b'.') { "" } else { "0." }, text]),
    };
    let share = share.ok_or_else(|| Error::usage("invalid argument to find-renames"))?;
    Ok((share.min(1.0) * FULL_SIMILARITY as f64).round() as u64)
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

    fn ignore(&mut self, blanks: Blanks) {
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
    pub fn refine(&self, repo: &Repo, mut changes: Changes) -> Result<Changes> {
        changes.retain(|change| change.path.starts_with(self.base(repo)));
        if self.is_reversed {
            changes
                .iter_mut()
                .for_each(|change| std::mem::swap(&mut change.old, &mut change.new));
        }
        let is_on = repo.config.get("diff.renames").is_none() || repo.config.is_on("diff.renames");
        if let Some(minimum) = self.renames.unwrap_or(is_on.then_some(DEFAULT_SIMILARITY)) {
            repo.detect_renames(&mut changes, minimum)?;
        }
        self.pickaxe.select(repo, self, &mut changes)?;
        let selects_all = self.filter.iter().all(u8::is_ascii_lowercase);
        changes.retain(|change| {
            let letter = change.letter() as u8;
            (selects_all || self.filter.contains(&letter))
                && !self.filter.contains(&letter.to_ascii_lowercase())
        });
        Ok(changes)
    }
}
