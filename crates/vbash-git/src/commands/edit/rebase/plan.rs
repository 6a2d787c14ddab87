//! Which commits a rebase repeats.

use crate::diff::lines::{Comparison, Row, hunks, split_lines};
use crate::diff::{Change, Changes, is_binary};
use crate::object::checksum;
use crate::paths::Pathspec;
use crate::prelude::*;

/// As in a patch.
const CONTEXT: usize = 3;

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
    // Patches are compared only for commits that change the same paths.
    let mut theirs: HashMap<Id, Vec<Rc<Commit>>> = HashMap::default();
    for commit in repo
        .commits_between(&[tip], upstream.unwrap_or(tip))?
        .iter()
    {
        if commit.parents.len() < 2 && !ours.is_empty() {
            let paths = paths_digest(&changes_of(repo, commit)?)?;
            theirs.entry(paths).or_default().push(commit.clone());
        }
    }
    let mut picks = Buffer::new();
    for commit in parents_first(&ours, tip)?.iter() {
        if commit.parents.len() > 1 || drops_empty && changes_of(repo, commit)?.is_empty() {
            continue;
        }
        if is_among(repo, commit, &theirs)? {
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

fn is_among(repo: &Repo, commit: &Commit, others: &HashMap<Id, Vec<Rc<Commit>>>) -> Result<bool> {
    let changes = changes_of(repo, commit)?;
    let Some(candidates) = others.get(&paths_digest(&changes)?) else {
        return Ok(false);
    };
    // A commit that was empty from the start is meant to be there.
    if changes.is_empty() {
        return Ok(false);
    }
    let patch = patch_digest(repo, &changes)?;
    for candidate in candidates {
        if patch_digest(repo, &changes_of(repo, candidate)?)? == patch {
            return Ok(true);
        }
    }
    Ok(false)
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

fn changes_of(repo: &Repo, commit: &Commit) -> Result<Changes> {
    let before = repo.tree_of(commit.parents.first().copied())?;
    repo.tree_changes([before, commit.tree], &Pathspec::default())
}

fn paths_digest(changes: &[Change]) -> Result<Id> {
    let paths = changes.iter().flat_map(|change| [&change.path[..], b"\0"]);
    checksum(&paths.collect::<Vec<_>>())
}

/// Equal for two patches that differ only in their line numbers and their white space.
fn patch_digest(repo: &Repo, changes: &[Change]) -> Result<Id> {
    let mut patch = Buffer::new();
    for change in changes {
        let (old_mode, old_id) = Version::columns(change.old);
        let (new_mode, new_id) = Version::columns(change.new);
        patch.extend_from_slice(&bytes![change.path, "\0", old_mode, new_mode])?;
        let old = repo.content(change.old)?;
        let new = repo.content(change.new)?;
        if is_binary(&old) || is_binary(&new) {
            patch.extend_from_slice(&bytes![old_id.as_slice(), new_id.as_slice()])?;
            continue;
        }
        let old = split_lines(&old)?;
        let new = split_lines(&new)?;
        let edits = Comparison::default().edits(&old, &new)?;
        for hunk in hunks(&edits, CONTEXT, old.len()) {
            for row in hunk.rows() {
                let (sign, line) = match row {
                    Row::Common(index) => (b'=', old[index]),
                    Row::Deleted(index) => (b'-', old[index]),
                    Row::Inserted(index) => (b'+', new[index]),
                };
                patch.push(sign)?;
                for word in line.split(u8::is_ascii_whitespace) {
                    patch.extend_from_slice(word)?;
                }
            }
        }
    }
    checksum(&[&patch])
}
