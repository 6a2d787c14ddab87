//! Going to the next commit to test, or telling the result.

use super::choice::{Candidates, place_after_skip, steps_left};
use super::state::{self, Marks, Terms};
use crate::cli::split_words;
use crate::commands;
use crate::operation::line;
use crate::paths::Pathspec;
use crate::prelude::*;
use crate::revision::{Tip, Walk, WalkOptions};

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Outcome {
    /// It needs a good or a bad commit first.
    Waiting,
    Testing,
    Found,
    /// It cannot go on, and has said why.
    Stuck,
}

pub(super) fn next(repo: &Repo, terms: &Terms) -> Result<Outcome> {
    let marks = Marks::load(repo, terms)?;
    let status = match (marks.bad, marks.good.len()) {
        (None, 0) => "waiting for both good and bad commits".into(),
        (None, count) => format!(
            "waiting for bad commit, {} known",
            plural(count, "good commit")
        ),
        (Some(_), 0) => "waiting for good commit(s), bad commit known".into(),
        (Some(bad), _) => {
            let search = Search {
                repo,
                terms,
                marks,
                bad,
            };
            return search.run();
        }
    };
    writeln!(repo.cx.out, "status: {status}")?;
    state::log(repo, &bytes!["# status: ", status])?;
    Ok(Outcome::Waiting)
}

/// Checks a commit out, or with `--no-checkout` only names it.
pub(super) fn go_to(repo: &Repo, id: Id) -> Result<()> {
    state::write(repo, state::EXPECTED, &line(id))?;
    if repo.has_git_file(state::HEAD)? {
        repo.refs.set(state::HEAD, id)?;
    } else {
        commands::run(
            repo.cx,
            "checkout",
            &[b"-q", id.to_string().as_bytes(), b"--"],
        )?;
    }
    repo.cx.out.line(&state::described(repo, id)?)
}

struct Search<'a> {
    repo: &'a Repo<'a>,
    terms: &'a Terms,
    marks: Marks,
    bad: Id,
}

impl Search<'_> {
    fn run(&self) -> Result<Outcome> {
        let repo = self.repo;
        if let Some(outcome) = self.check_ancestry()? {
            return Ok(outcome);
        }
        let candidates = self.candidates()?;
        if candidates.len() == 0 {
            if !repo.commits_between(&self.marks.good, self.bad)?.is_empty() {
                repo.note("No testable commit found.\nMaybe you started with bad path arguments?")?;
                return Ok(self.stuck(4));
            }
            let both = bytes![self.terms.good, " and ", self.terms.bad];
            repo.cx
                .out
                .line(&bytes![self.bad.to_string(), " was both ", both])?;
            return Ok(self.stuck(1));
        }
        let mut passed_over = Vec::new();
        let (chosen, weight) = if self.marks.skipped.is_empty() {
            let best = candidates.best()?;
            (Some(best.id), best.weight)
        } else {
            let ranked = candidates.ranked()?;
            let ids = ranked.iter().map(|choice| choice.id);
            if self.marks.skipped.contains(&ranked[0].id) {
                let testable: Vec<Id>;
                (passed_over, testable) = ids.partition(|id| self.marks.skipped.contains(id));
                (self.choose_after_skip(&testable), ranked[0].weight)
            } else {
                (Some(ranked[0].id), ranked[0].weight)
            }
        };
        match chosen {
            Some(id) if id != self.bad => {
                let left = plural(candidates.len().saturating_sub(weight + 1), "revision");
                let steps = plural(steps_left(candidates.len()), "step");
                writeln!(
                    repo.cx.out,
                    "Bisecting: {left} left to test after this (roughly {steps})"
                )?;
                go_to(repo, id)?;
                Ok(Outcome::Testing)
            }
            _ if passed_over.is_empty() => self.tell_result(),
            _ => self.tell_suspects(passed_over.into_iter().chain(chosen)),
        }
    }

    fn stuck(&self, status: u8) -> Outcome {
        self.repo.cx.set_status(status);
        Outcome::Stuck
    }

    fn choose_after_skip(&self, testable: &[Id]) -> Option<Id> {
        let place = place_after_skip(testable.len());
        match testable.get(place) {
            Some(&id) if id != self.bad => Some(id),
            Some(_) => Some(testable[place.saturating_sub(1)]),
            None => testable.first().copied(),
        }
    }

    fn candidates(&self) -> Result<Candidates> {
        let repo = self.repo;
        let names = state::read(repo, state::NAMES)?.unwrap_or_default();
        let mut names = split_words(&names);
        names.retain(|name| name != b"--");
        let first_parent = repo.has_git_file(state::FIRST_PARENT)?;
        let mut options = WalkOptions::default();
        options.first_parent = first_parent;
        options.rewrites_parents = !names.is_empty();
        let mut tips = vec![Tip::shown(self.bad, b"")];
        tips.extend(self.marks.good.iter().map(|&id| Tip::hidden(id, b"")));
        let mut walk = Walk::new(repo, &tips, options, Pathspec::parse(repo, &names)?)?;
        let mut steps = Buffer::new();
        while let Some(step) = walk.next()? {
            steps.push(step)?;
        }
        Candidates::new(&steps, first_parent)
    }

    /// Where a good commit is no ancestor of the bad one, their common ancestors must be good too.
    fn check_ancestry(&self) -> Result<Option<Outcome>> {
        let (repo, marks) = (self.repo, &self.marks);
        if repo.has_git_file(state::ANCESTORS_OK)? {
            return Ok(None);
        }
        let mut are_ancestors = true;
        for &good in &marks.good {
            are_ancestors &= repo.is_ancestor(good, self.bad)?;
        }
        let bases = if are_ancestors {
            Vec::new()
        } else {
            repo.merge_bases(self.bad, &marks.good)?
        };
        let [bad, good] = [&self.terms.bad, &self.terms.good].map(|term| term.as_bstr());
        for base in bases.into_iter().filter(|base| !marks.good.contains(base)) {
            if base == self.bad && repo.refs.get(state::EXPECTED)? == Some(base) {
                repo.note(format!(
                    "The merge base {base} is {bad}.\nThis means that the change lies between it and the {good} commits."
                ))?;
                return Ok(Some(self.stuck(3)));
            } else if base == self.bad {
                repo.note(format!(
                    "Some {good} revs are not ancestors of the {bad} rev.\nMaybe you mistook {good} and {bad} revs?"
                ))?;
                return Ok(Some(self.stuck(1)));
            } else if marks.skipped.contains(&base) {
                repo.note(format!(
                    "warning: the merge base {base} must be skipped, so the first {bad} commit may come before it"
                ))?;
            } else {
                repo.cx
                    .out
                    .line(b"Bisecting: a merge base must be tested")?;
                go_to(repo, base)?;
                return Ok(Some(Outcome::Testing));
            }
        }
        state::write(repo, state::ANCESTORS_OK, b"")?;
        Ok(None)
    }

    fn tell_result(&self) -> Result<Outcome> {
        let (repo, term, name) = (self.repo, &self.terms.bad, self.bad.to_string());
        let described = state::described(repo, self.bad)?;
        state::log(repo, &bytes!["# first ", term, " commit: ", described])?;
        repo.cx
            .out
            .line(&bytes![name, " is the first ", term, " commit"])?;
        let commit = repo.commit(self.bad)?;
        let before = repo.tree_of(commit.parents.first().copied())?;
        if commit.parents.len() < 2 && commit.tree == before {
            return Ok(Outcome::Found);
        }
        let words = [
            "--pretty=medium",
            "--no-decorate",
            "--no-renames",
            "--stat",
            "--summary",
            &name,
            "--",
        ];
        commands::run(repo.cx, "show", &words.map(str::as_bytes))?;
        Ok(Outcome::Found)
    }

    fn tell_suspects(&self, mut suspects: impl Iterator<Item = Id>) -> Result<Outcome> {
        let (repo, term) = (self.repo, &self.terms.bad);
        let out = &repo.cx.out;
        out.line(b"There are only 'skip'ped commits left to test.")?;
        out.line(&bytes!["The first ", term, " commit could be any of:"])?;
        suspects.try_for_each(|id| writeln!(out, "{id}"))?;
        out.line(b"We cannot bisect more!")?;
        state::log(repo, b"# only skipped commits left to test")?;
        for commit in repo.commits_between(&self.marks.good, self.bad)?.iter() {
            let described = state::described(repo, commit.id)?;
            state::log(
                repo,
                &bytes!["# possible first ", term, " commit: ", described],
            )?;
        }
        Ok(self.stuck(2))
    }
}
