//! The options that every command which shows changes has.

use super::Ignored;
use super::lines::{Algorithm, Blanks};
use super::options::{DiffOptions, WordStyle};
use super::renames::{DEFAULT_SIMILARITY, FULL_SIMILARITY};
use crate::prelude::*;
use crate::pretty::color::When;

pub trait HasDiff: Sized + 'static {
    fn diff(&mut self) -> &mut DiffOptions;

    const DIFF_OPTIONS: OptTable<Self> = opt_table![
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
        Opt::optional(
            "--stat",
            "WIDTH[,NAME_WIDTH[,COUNT]]",
            "show a bar chart",
            |s, limits| {
                let mut limits = limits
                    .into_iter()
                    .flat_map(|text| text.splitn_str(3, ","))
                    .enumerate();
                s.diff().formats.stat = true;
                limits.try_for_each(|(slot, limit)| s.diff().limit_stat(slot, limit))
            },
        ),
        Opt::value("--stat-width", "N", "", |s, limit| {
            s.diff().limit_stat(0, limit)
        }),
        Opt::value("--stat-name-width", "N", "", |s, limit| {
            s.diff().limit_stat(1, limit)
        }),
        Opt::value("--stat-count", "N", "", |s, limit| {
            s.diff().limit_stat(2, limit)
        }),
        Opt::value("--stat-graph-width", "N", "", |s, limit| {
            s.diff().limit_stat(3, limit)
        }),
        Opt::flag(
            "--compact-summary",
            "the same, and tell what is new or gone",
            |s| {
                s.diff().formats.stat = true;
                s.diff().has_compact_summary = true;
            },
        ),
        Opt::flag("--patch-with-stat", "", |s| {
            s.diff().show_patch();
            s.diff().formats.stat = true;
        }),
        Opt::flag("--patch-with-raw", "", |s| {
            s.diff().show_patch();
            s.diff().formats.raw = true;
        }),
        Opt::optional(
            "-X --dirstat",
            "changes|lines|files,cumulative,PERCENT",
            "show each folder's share",
            |s, words| s.diff().show_dirstat(words.unwrap_or_default()),
        ),
        Opt::optional("--dirstat-by-file", "WORDS", "", |s, words| {
            s.diff()
                .show_dirstat(&bytes!["files,", words.unwrap_or_default()])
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
        Opt::value(
            "--find-object",
            "OBJECT",
            "select changes to or from this object",
            |s, name| push(&mut s.diff().pickaxe.objects, name),
        ),
        Opt::value(
            "-O",
            "FILE",
            "order the files by the patterns in FILE",
            |s, file| set(&mut s.diff().order_file, file),
        ),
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
            s.diff().algorithm = Some(Algorithm::Minimal)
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
            s.diff().has_long_raw_ids = Some(false);
            digits
                .map(count)
                .transpose()
                .map(|digits| s.diff().abbrev = digits)
        }),
        Opt::flag("--no-abbrev", "do not shorten ids", |s| {
            s.diff().abbrev = Some(40);
            s.diff().has_long_raw_ids = Some(true);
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
        Opt::flag("--no-relative", "", |s| {
            s.diff().relative = Some(Some(Vec::new()))
        }),
        Opt::value(
            "--line-prefix",
            "PREFIX",
            "start each line with PREFIX",
            |s, prefix| {
                s.diff().line_prefix = prefix.to_vec();
                Ok(())
            },
        ),
        Opt::value("--output-indicator-context", "CHAR", "", |s, sign| {
            s.diff().set_sign(0, sign)
        }),
        Opt::value("--output-indicator-old", "CHAR", "", |s, sign| {
            s.diff().set_sign(1, sign)
        }),
        Opt::value("--output-indicator-new", "CHAR", "", |s, sign| {
            s.diff().set_sign(2, sign)
        }),
        Opt::optional("--color", "WHEN", "always, never or auto", |s, when| {
            set(&mut s.diff().color, When::of_option(when)?)
        }),
        Opt::flag("--no-color", "", |s| s.diff().color = Some(When::Never)),
        Opt::value(
            "--ws-error-highlight",
            "old,new,context",
            "where to colour white space errors",
            |s, kinds| {
                set(
                    &mut s.diff().highlighted,
                    super::colors::highlighted_rows(kinds)?,
                )
            },
        ),
        Opt::optional(
            "--word-diff",
            "plain|color|porcelain|none",
            "compare words",
            |s, style| {
                let styles = [
                    ("plain", Some(WordStyle::Plain)),
                    ("color", Some(WordStyle::Color)),
                    ("porcelain", Some(WordStyle::Porcelain)),
                    ("none", None),
                ];
                match style {
                    Some(style) => s
                        .diff()
                        .compare_words(choose("--word-diff", style, &styles)?),
                    None => _ = s.diff().words.get_or_insert(WordStyle::Plain),
                }
                Ok(())
            },
        ),
        Opt::value(
            "--word-diff-regex",
            "REGEX",
            "what a word is",
            |s, regex| {
                s.diff().words.get_or_insert(WordStyle::Plain);
                set(&mut s.diff().word_regex, regex)
            },
        ),
        Opt::optional(
            "--color-words",
            "REGEX",
            "compare words, and show them in colour",
            |s, regex| {
                s.diff().compare_words(Some(WordStyle::Color));
                regex.map_or(Ok(()), |regex| set(&mut s.diff().word_regex, regex))
            },
        ),
        Opt::flag(
            "--binary",
            "show a patch that holds binary files too",
            |s| {
                s.diff().show_patch();
                s.diff().encodes_binary = true;
            },
        ),
        Opt::flag(
            "-D --irreversible-delete",
            "leave out the lines of deleted files",
            |s| s.diff().omits_deleted = true,
        ),
        Opt::flag("-W --function-context", "show whole functions", |s| {
            s.diff().shows_functions = true
        }),
        Opt::value(
            "--inter-hunk-context",
            "N",
            "join hunks that are N lines apart",
            |s, lines| set(&mut s.diff().hunk_gap, count(lines)?),
        ),
        Opt::value(
            "-I --ignore-matching-lines",
            "REGEX",
            "ignore changes of such lines alone",
            |s, regex| push(&mut s.diff().ignored_lines, regex),
        ),
        Opt::flag("--patience", "match unique lines first", |s| {
            s.diff().algorithm = Some(Algorithm::Patience)
        }),
        Opt::flag("--histogram", "match rare lines first", |s| {
            s.diff().algorithm = Some(Algorithm::Histogram)
        }),
        Opt::value(
            "--diff-algorithm",
            "NAME",
            "myers, minimal, patience or histogram",
            |s, name| set(&mut s.diff().algorithm, Algorithm::named(name)?),
        ),
        Opt::optional(
            "-C --find-copies",
            "N",
            "detect copies of changed files too",
            |s, least| {
                s.diff().seeks_unchanged_sources |= s.diff().finds_copies;
                s.diff().finds_copies = true;
                set(
                    &mut s.diff().renames,
                    Some(least.map_or(Ok(DEFAULT_SIMILARITY), similarity)?),
                )
            },
        ),
        Opt::flag("--find-copies-harder", "and of unchanged ones", |s| {
            s.diff().finds_copies = true;
            s.diff().seeks_unchanged_sources = true;
        }),
        Opt::optional(
            "--ignore-submodules",
            "none|untracked|dirty|all",
            "which changes of submodules to leave out",
            |s, which| {
                set(
                    &mut s.diff().ignored_in_submodules,
                    Ignored::named(which.unwrap_or(b"all"))?,
                )
            },
        ),
        Opt::optional(
            "--submodule",
            "short|log",
            "list a submodule's commits",
            |s, form| {
                set(
                    &mut s.diff().lists_submodule_commits,
                    choose(
                        "--submodule",
                        form.unwrap_or(b"log"),
                        &[("short", false), ("log", true)],
                    )?,
                )
            },
        ),
        Opt::flag("--exit-code", "end with 1 if anything differs", |s| {
            s.diff().sets_status = true
        }),
        Opt::flag(
            "--no-ext-diff --no-textconv --indent-heuristic --no-color-moved --no-color-moved-ws --ita-invisible-in-index",
            "",
            |_| {},
        ),
        Opt::unsupported(
            "--ext-diff --textconv",
            "a repository's programs are never run",
        ),
        Opt::unsupported("-B --break-rewrites", "rewrites are not detected"),
        Opt::unsupported(
            "--color-moved --color-moved-ws",
            "moved lines are not detected",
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
