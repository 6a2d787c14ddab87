//! Finding commits that make the same change.

use super::lines::{Comparison, Row, hunks, split_lines};
use super::{Change, Changes, is_binary};
use crate::object::checksum;
use crate::paths::Pathspec;
use crate::prelude::*;

const CONTEXT: usize = 3;

/// Commits by the paths that they change. Only those that agree in that have their patches compared.
pub struct Patches<'a> {
    repo: &'a Repo<'a>,
    paths: &'a Pathspec,
    commits: HashMap<Id, Vec<Rc<Commit>>>,
    _lease: Lease,
}

impl<'a> Patches<'a> {
    /// Merges are left out.
    pub fn of(repo: &'a Repo<'a>, commits: &[Rc<Commit>], paths: &'a Pathspec) -> Result<Self> {
        let mut patches = Self {
            repo,
            paths,
            commits: HashMap::default(),
            _lease: Lease::new(100 * commits.len())?,
        };
        for commit in commits.iter().filter(|commit| commit.parents.len() < 2) {
            let digest = paths_digest(&patches.changes(commit)?)?;
            patches
                .commits
                .entry(digest)
                .or_default()
                .push(commit.clone());
        }
        Ok(patches)
    }

    pub fn equal_to(&self, commit: &Commit) -> Result<Vec<Id>> {
        let mut equal = Vec::new();
        let changes = self.changes(commit)?;
        let Some(candidates) = self
            .commits
            .get(&paths_digest(&changes)?)
            .filter(|_| commit.parents.len() < 2)
        else {
            return Ok(equal);
        };
        let patch = patch_digest(self.repo, &changes)?;
        for candidate in candidates {
            if patch_digest(self.repo, &self.changes(candidate)?)? == patch {
                equal.push(candidate.id);
            }
        }
        Ok(equal)
    }

    fn changes(&self, commit: &Commit) -> Result<Changes> {
        let before = self.repo.tree_of(commit.parents.first().copied())?;
        self.repo.tree_changes([before, commit.tree], self.paths)
    }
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
