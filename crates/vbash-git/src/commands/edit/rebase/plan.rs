//! Which commits a rebase repeats.

use crate::diff::Patches;
use crate::paths::Pathspec;
use crate::prelude::*;

/// The commits of `tip` that none of `hidden` has, parents first, and without merges. One whose
/// change `upstream` has made too is left out, with a warning.
pub(super) fn commits_to_pick(
    repo: &Repo,
    hidden: &[Id],
    upstream: Option<Id>,
    tip: Id,
    drops_empty: bool,
) -> Result<Buffer<Id>> {
    let ours = repo.commits_between(hidden, tip)?;
    if ours.is_empty() {
        return Ok(Buffer::new());
    }
    let all = Pathspec::default();
    let theirs = Patches::of(
        repo,
        &repo.commits_between(&[tip], upstream.unwrap_or(tip))?,
        &all,
    )?;
    let mut picks = Buffer::new();
    for commit in parents_first(&ours, tip)?.iter() {
        let is_empty = commit.tree == repo.tree_of(commit.parents.first().copied())?;
        if commit.parents.len() > 1 || drops_empty && is_empty {
            continue;
        }
        // A commit that was empty from the start is meant to be there.
        if !is_empty && !theirs.equal_to(commit)?.is_empty() {
            let short = repo.short(commit.id)?;
            repo.note(format!(
                "warning: skipped previously applied commit {short}"
            ))?;
        } else {
            picks.push(commit.id)?;
        }
    }
    Ok(picks)
}

fn parents_first(commits: &[Rc<Commit>], tip: Id) -> Result<Buffer<Rc<Commit>>> {
    let mut unvisited: HashMap<Id, &Rc<Commit>> =
        commits.iter().map(|commit| (commit.id, commit)).collect();
    let mut ordered = Buffer::new();
    let mut way: Vec<_> = unvisited.remove(&tip).into_iter().collect();
    while let Some(&commit) = way.last() {
        tick()?;
        match commit.parents.iter().find_map(|id| unvisited.remove(id)) {
            Some(parent) => way.push(parent),
            None => {
                ordered.push(commit.clone())?;
                way.pop();
            }
        }
    }
    Ok(ordered)
}
