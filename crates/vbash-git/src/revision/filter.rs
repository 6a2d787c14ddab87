//! The options that choose and order commits.

use vbash_toolkit::regex::{Options, Regex, Syntax};

use super::order::Order;
use crate::prelude::*;
use crate::pretty::{Mailmap, date};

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
    min_parents: usize,
    max_parents: Option<usize>,
    since: Option<Vec<u8>>,
    until: Option<Vec<u8>>,
    authors: Vec<Vec<u8>>,
    committers: Vec<Vec<u8>>,
    messages: Vec<Vec<u8>>,
    syntax: Option<Syntax>,
    needs_all_messages: bool,
    inverts_messages: bool,
}

pub trait HasWalk: Sized + 'static {
    fn walk(&mut self) -> &mut WalkOptions;

    const WALK_OPTIONS: &'static [Opt<Self>] = &[
        Opt::operand(|s, word| push(&mut s.walk().words, word)),
        Opt::flag("--all", "start from every reference", |s| {
            s.walk().words.push(b"--all".into())
        }),
        Opt::flag("--branches", "start from every branch", |s| {
            s.walk().words.push(b"--branches".into())
        }),
        Opt::flag("--tags", "start from every tag", |s| {
            s.walk().words.push(b"--tags".into())
        }),
        Opt::flag("--remotes", "start from every remote branch", |s| {
            s.walk().words.push(b"--remotes".into())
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
        Opt::flag("--no-walk", "only the commits that are named", |s| {
            s.walk().no_walk = true
        }),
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

/// The tests that a commit must pass to be shown.
#[derive(Default)]
pub struct Filter {
    pub since: Option<i64>,
    until: Option<i64>,
    authors: Vec<Regex>,
    committers: Vec<Regex>,
    messages: Vec<Regex>,
    mailmap: Mailmap,
}

impl Filter {
    pub fn new(repo: &Repo, options: &WalkOptions) -> Result<Self> {
        let usual = Options::new(options.syntax.unwrap_or(Syntax::Basic), repo.cx.is_utf8());
        let flags = Options {
            ignore_case: options.ignores_case,
            multiline: true,
            dot_all: false,
            ..usual
        };
        let compile = |patterns: &[Vec<u8>]| -> Result<Vec<Regex>> {
            patterns
                .iter()
                .map(|pattern| {
                    Regex::new(pattern, flags)
                        .context(|| format!("command line, '{}'", pattern.as_bstr()))
                })
                .collect()
        };
        let limit = |text: &Option<Vec<u8>>| {
            text.as_ref()
                .map(|text| date::parse_limit(repo.cx, text))
                .transpose()
        };
        let asks_for_people = !options.authors.is_empty() || !options.committers.is_empty();
        Ok(Self {
            since: limit(&options.since)?,
            until: limit(&options.until)?,
            authors: compile(&options.authors)?,
            committers: compile(&options.committers)?,
            messages: compile(&options.messages)?,
            mailmap: if asks_for_people {
                Mailmap::load(repo)?
            } else {
                Mailmap::default()
            },
        })
    }

    pub fn accepts(&self, options: &WalkOptions, commit: &Commit, parents: usize) -> Result<bool> {
        let hits = |regexes: &[Regex], text: &[u8]| {
            regexes.iter().try_fold(0, |hits, regex| {
                regex
                    .find_line(text, 0, b'\n')
                    .map(|line| hits + usize::from(line.is_some()))
            })
        };
        let needed = if options.needs_all_messages {
            self.messages.len()
        } else {
            1
        };
        Ok(
            (options.min_parents..=options.max_parents.unwrap_or(usize::MAX)).contains(&parents)
                && self.until.is_none_or(|until| commit.seconds <= until)
                && (self.authors.is_empty()
                    || hits(&self.authors, &self.mailmap.apply(commit.author()).person())? > 0)
                && (self.committers.is_empty()
                    || hits(
                        &self.committers,
                        &self.mailmap.apply(commit.committer()).person(),
                    )? > 0)
                && (self.messages.is_empty()
                    || (hits(&self.messages, commit.message())? >= needed)
                        != options.inverts_messages),
        )
    }
}
