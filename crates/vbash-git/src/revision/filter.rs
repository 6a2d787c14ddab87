//! Which commits pass the tests of dates, people and messages.

use vbash_toolkit::regex::{Options, Regex, Syntax};

use super::WalkOptions;
use crate::prelude::*;
use crate::pretty::{Mailmap, date};

/// The tests that a commit must pass to be shown.
#[derive(Default)]
pub struct Filter {
    pub since: Option<i64>,
    until: Option<i64>,
    not_before: Option<i64>,
    pub authors: Vec<Regex>,
    pub committers: Vec<Regex>,
    pub messages: Vec<Regex>,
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
            not_before: limit(&options.not_before)?,
            authors: compile(&options.authors)?,
            committers: compile(&options.committers)?,
            messages: compile(&options.messages)?,
            mailmap: if asks_for_people && options.uses_mailmap {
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
                && self.not_before.is_none_or(|since| commit.seconds >= since)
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
