//! The options that choose and order commits.

use vbash_toolkit::regex::Syntax;

use super::order::Order;
use crate::prelude::*;

#[derive(Clone, Default)]
pub struct WalkOptions {
    /// The operands, with the options whose place among them matters.
    pub words: Vec<Vec<u8>>,
    pub max_count: Option<usize>,
    pub skip: usize,
    pub order: Option<Order>,
    pub is_reversed: bool,
    pub first_parent: bool,
    pub full_history: bool,
    /// Only the commits that are named.
    pub no_walk: bool,
    /// A commit's parents become its nearest ancestors that changed the paths.
    pub rewrites_parents: bool,
    pub marks_sides: bool,
    pub ignores_case: bool,
    pub uses_mailmap: bool,
    /// With `no_walk`, they come as they are named.
    pub is_unsorted: bool,
    pub shows_boundary: bool,
    pub needs_ancestry_path: bool,
    pub simplifies_merges: bool,
    pub needs_decoration: bool,
    /// The patterns of the references that count as decorations, and of those that do not.
    pub decorating: [Vec<Vec<u8>>; 2],
    /// Only the left side of `A...B`, or only the right.
    pub only_left: Option<bool>,
    pub equivalents: Option<Equivalents>,
    pub(super) min_parents: usize,
    pub max_parents: Option<usize>,
    pub(super) not_before: Option<Vec<u8>>,
    pub since: Option<Vec<u8>>,
    pub(super) until: Option<Vec<u8>>,
    pub(super) authors: Vec<Vec<u8>>,
    pub(super) committers: Vec<Vec<u8>>,
    pub(super) messages: Vec<Vec<u8>>,
    pub(super) syntax: Option<Syntax>,
    pub(super) needs_all_messages: bool,
    pub inverts_messages: bool,
}

/// What becomes of a commit whose change the other side of `A...B` has too.
#[derive(Clone, Copy, PartialEq)]
pub enum Equivalents {
    Dropped,
    Marked,
}

impl WalkOptions {
    /// Keeps an option in its place among the revisions.
    fn add_word(&mut self, option: &str, pattern: Option<&[u8]>) -> Result<()> {
        push(
            &mut self.words,
            pattern.map_or(option.into(), |pattern| bytes![option, "=", pattern]),
        )
    }

    pub fn marks_equivalents(&self) -> bool {
        self.equivalents == Some(Equivalents::Marked)
    }
}

pub trait HasWalk: Sized + 'static {
    fn walk(&mut self) -> &mut WalkOptions;

    const WALK_OPTIONS: OptTable<Self> = opt_table![
        Opt::operand(|s, word| push(&mut s.walk().words, word)),
        Opt::flag("--all", "start from every reference", |s| {
            s.walk().words.push(b"--all".into())
        }),
        Opt::optional(
            "--branches",
            "PATTERN",
            "start from every branch",
            |s, pattern| s.walk().add_word("--branches", pattern),
        ),
        Opt::optional("--tags", "PATTERN", "start from every tag", |s, pattern| {
            s.walk().add_word("--tags", pattern)
        }),
        Opt::optional(
            "--remotes",
            "PATTERN",
            "start from every remote branch",
            |s, pattern| s.walk().add_word("--remotes", pattern),
        ),
        Opt::value(
            "--glob",
            "PATTERN",
            "start from the references that match",
            |s, pattern| s.walk().add_word("--glob", Some(pattern)),
        ),
        Opt::value(
            "--exclude",
            "PATTERN",
            "leave these out of the next such option",
            |s, pattern| s.walk().add_word("--exclude", Some(pattern)),
        ),
        Opt::flag(
            "--reflog",
            "start from every entry of the references' logs",
            |s| s.walk().words.push(b"--reflog".into()),
        ),
        Opt::flag("--stdin", "read more revisions from standard input", |s| {
            s.walk().words.push(b"--stdin".into())
        }),
        Opt::flag(
            "--not",
            "leave out the history of the revisions that follow",
            |s| s.walk().words.push(b"--not".into()),
        ),
        Opt::digits("show at most NUM commits", |s, limit| {
            set(&mut s.walk().max_count, count(limit)?)
        }),
        Opt::value(
            "-n --max-count",
            "N",
            "show at most N commits",
            |s, limit| {
                if limit.starts_with(b"-") {
                    Ok(())
                } else {
                    set(&mut s.walk().max_count, count(limit)?)
                }
            },
        ),
        Opt::value("--skip", "N", "skip N commits", |s, skipped| {
            count(skipped).map(|skipped| s.walk().skip = skipped)
        }),
        Opt::value(
            "--since --after",
            "DATE",
            "commits from DATE on",
            |s, date| set(&mut s.walk().since, date),
        ),
        Opt::value(
            "--until --before",
            "DATE",
            "commits up to DATE",
            |s, date| set(&mut s.walk().until, date),
        ),
        Opt::value(
            "--author",
            "REGEX",
            "commits whose author matches",
            |s, regex| push(&mut s.walk().authors, regex),
        ),
        Opt::value(
            "--committer",
            "REGEX",
            "commits whose committer matches",
            |s, regex| push(&mut s.walk().committers, regex),
        ),
        Opt::value(
            "--grep",
            "REGEX",
            "commits whose message matches",
            |s, regex| push(&mut s.walk().messages, regex),
        ),
        Opt::flag("--all-match", "every --grep must match", |s| {
            s.walk().needs_all_messages = true
        }),
        Opt::flag("--invert-grep", "no --grep may match", |s| {
            s.walk().inverts_messages = true
        }),
        Opt::flag("-i --regexp-ignore-case", "ignore case in patterns", |s| {
            s.walk().ignores_case = true
        }),
        Opt::flag("-E --extended-regexp", "patterns are extended", |s| {
            s.walk().syntax = Some(Syntax::Extended)
        }),
        Opt::flag("-F --fixed-strings", "patterns are plain text", |s| {
            s.walk().syntax = Some(Syntax::Fixed)
        }),
        Opt::flag("-P --perl-regexp", "patterns are Perl's", |s| {
            s.walk().syntax = Some(Syntax::Perl)
        }),
        Opt::flag("--merges", "only merges", |s| s.walk().min_parents = 2),
        Opt::flag("--no-merges", "no merges", |s| {
            s.walk().max_parents = Some(1)
        }),
        Opt::value(
            "--min-parents",
            "N",
            "commits with at least N parents",
            |s, least| count(least).map(|least| s.walk().min_parents = least),
        ),
        Opt::value(
            "--max-parents",
            "N",
            "commits with at most N parents",
            |s, most| set(&mut s.walk().max_parents, count(most)?),
        ),
        Opt::flag("--first-parent", "follow only first parents", |s| {
            s.walk().first_parent = true
        }),
        Opt::flag(
            "--full-history",
            "also follow merged branches that had no effect",
            |s| s.walk().full_history = true,
        ),
        Opt::flag(
            "--simplify-merges",
            "the same, without the merges that are not needed",
            |s| s.walk().simplifies_merges = true,
        ),
        Opt::flag(
            "--simplify-by-decoration",
            "only commits that a reference points at",
            |s| {
                s.walk().simplifies_merges = true;
                s.walk().needs_decoration = true;
            },
        ),
        Opt::flag(
            "--ancestry-path",
            "only descendants of the commits that are left out",
            |s| s.walk().needs_ancestry_path = true,
        ),
        Opt::flag(
            "--boundary",
            "add the parents at which the list ends",
            |s| s.walk().shows_boundary = true,
        ),
        Opt::flag("--left-only", "only what A of A...B has", |s| {
            s.walk().only_left = Some(true)
        }),
        Opt::flag("--right-only", "only what B has", |s| {
            s.walk().only_left = Some(false)
        }),
        Opt::flag(
            "--cherry-pick",
            "leave out changes that both sides have",
            |s| s.walk().equivalents = Some(Equivalents::Dropped),
        ),
        Opt::flag("--cherry-mark", "mark them with =", |s| {
            s.walk().equivalents = Some(Equivalents::Marked)
        }),
        Opt::flag("--cherry", "--right-only --cherry-mark --no-merges", |s| {
            s.walk().only_left = Some(false);
            s.walk().equivalents = Some(Equivalents::Marked);
            s.walk().max_parents = Some(1);
        }),
        Opt::optional(
            "--no-walk",
            "sorted|unsorted",
            "only the commits that are named",
            |s, order| {
                s.walk().no_walk = true;
                s.walk().is_unsorted = choose(
                    "--no-walk",
                    order.unwrap_or(b"sorted"),
                    &[("sorted", false), ("unsorted", true)],
                )?;
                Ok(())
            },
        ),
        Opt::flag("--dense --end-of-options", "", |_| {}),
        Opt::flag("--do-walk", "", |s| s.walk().no_walk = false),
        Opt::flag("--no-min-parents", "", |s| s.walk().min_parents = 0),
        Opt::flag("--no-max-parents", "", |s| s.walk().max_parents = None),
        Opt::flag("--basic-regexp", "", |s| s.walk().syntax = None),
        Opt::value(
            "--since-as-filter",
            "DATE",
            "as --since, but look past older commits",
            |s, date| set(&mut s.walk().not_before, date),
        ),
        Opt::value("--max-age", "SECONDS", "", |s, time| {
            set(&mut s.walk().since, bytes!["@", time, " +0000"])
        }),
        Opt::value("--min-age", "SECONDS", "", |s, time| {
            set(&mut s.walk().until, bytes!["@", time, " +0000"])
        }),
        Opt::flag(
            "--author-date-order",
            "children first, and otherwise by the author's date",
            |s| s.walk().order = Some(Order::AuthorDate),
        ),
        Opt::flag("--reverse", "oldest first", |s| s.walk().is_reversed = true),
        Opt::flag(
            "--topo-order",
            "children first, and each line of history together",
            |s| s.walk().order = Some(Order::Lines),
        ),
        Opt::flag(
            "--date-order",
            "children first, and otherwise by date",
            |s| s.walk().order = Some(Order::Date),
        ),
        Opt::flag("--left-right", "mark the sides of A...B", |s| {
            s.walk().marks_sides = true
        }),
    ];
}
