//! The choices of a walk that need all its commits at once.

use super::{Step, Walk};
use crate::diff::Patches;
use crate::prelude::*;
use crate::revision::Order;
use crate::revision::order::children_first;

impl Walk<'_> {
    pub(super) fn prune(&mut self, commits: &[Rc<Commit>]) -> Result<()> {
        if self.options.equivalents.is_some() {
            self.mark_equivalents(commits)?;
        }
        if self.options.needs_ancestry_path {
            self.keep_descendants(commits)?;
        }
        Ok(())
    }

    fn mark_equivalents(&mut self, commits: &[Rc<Commit>]) -> Result<()> {
        let listed = commits
            .iter()
            .filter(|commit| !self.nodes[&commit.id].is_hidden);
        let (left, right): (Vec<_>, Vec<_>) = listed
            .cloned()
            .partition(|commit| self.nodes[&commit.id].is_left);
        if left.is_empty() || right.is_empty() {
            return Ok(());
        }
        let patches = Patches::of(self.repo, &left, &self.paths)?;
        for commit in &right {
            for twin in patches.equal_to(commit)? {
                for id in [twin, commit.id] {
                    self.nodes
                        .entry(id)
                        .and_modify(|node| node.is_equivalent = true);
                }
            }
        }
        Ok(())
    }

    fn keep_descendants(&mut self, commits: &[Rc<Commit>]) -> Result<()> {
        let _table = Lease::new(40 * commits.len())?;
        let mut on_path: HashSet<Id> = self
            .nodes
            .iter()
            .filter(|(_, node)| node.is_bottom)
            .map(|(&id, _)| id)
            .collect();
        for commit in children_first(commits, |id| &self.nodes[&id].parents, Order::Lines)?
            .iter()
            .rev()
        {
            tick()?;
            if commit.parents.iter().any(|parent| on_path.contains(parent)) {
                on_path.insert(commit.id);
            } else {
                self.nodes
                    .entry(commit.id)
                    .and_modify(|node| node.is_hidden = true);
            }
        }
        Ok(())
    }

    /// Replaces each idle commit that is left with one parent by that parent. `commits` has children first.
    pub(super) fn simplify_merges(&mut self, commits: &mut Buffer<Rc<Commit>>) -> Result<()> {
        let _table = Lease::new(60 * commits.len())?;
        let mut replacements = HashMap::<Id, Id>::default();
        for commit in commits.iter().rev() {
            tick()?;
            let followed = if self.options.first_parent {
                1
            } else {
                usize::MAX
            };
            // Each with whether the commit is the same as the parent that it stands for.
            let mut parents: Vec<(Id, bool)> = Vec::new();
            for &parent in commit.parents.iter().take(followed) {
                let replacement = replacements.get(&parent).copied().unwrap_or(parent);
                if parents.iter().all(|&(known, _)| known != replacement) {
                    parents.push((replacement, self.is_same(commit, Some(parent))?));
                }
            }
            if parents.len() > 1 {
                parents = self.needed_parents(parents)?;
            }
            let relevant: Vec<_> = parents
                .iter()
                .filter(|&&(id, _)| parents.len() == 1 || self.is_relevant(id))
                .collect();
            let is_idle = relevant.iter().all(|(_, is_same)| *is_same);
            if let ([(only, _)], true) = (&relevant[..], is_idle) {
                replacements.insert(commit.id, *only);
            }
            if let Some(node) = self
                .nodes
                .get_mut(&commit.id)
                .filter(|_| !relevant.is_empty())
            {
                node.is_idle = is_idle;
                node.parents = parents.iter().map(|&(id, _)| id).collect();
            }
        }
        commits.retain(|commit| !replacements.contains_key(&commit.id));
        Ok(())
    }

    /// Drops the parents that others lead to, and idle roots. One that the commit is the same as stays.
    fn needed_parents(&self, parents: Vec<(Id, bool)>) -> Result<Vec<(Id, bool)>> {
        let mut needed = Vec::new();
        for &(id, is_same) in &parents {
            let mut is_spare = self
                .nodes
                .get(&id)
                .is_some_and(|node| node.is_idle && node.parents.is_empty());
            for &(other, _) in parents.iter().filter(|(other, _)| *other != id) {
                is_spare = is_spare || self.repo.is_ancestor(id, other)?;
            }
            if !is_spare {
                needed.push((id, is_same));
            }
        }
        let first_same = parents.iter().copied().find(|(_, is_same)| *is_same);
        let spared = first_same.filter(|_| needed.iter().all(|(_, is_same)| !is_same));
        Ok(parents
            .into_iter()
            .filter(|parent| needed.contains(parent) || spared == Some(*parent))
            .collect())
    }

    /// The parents of the `listed` commits that are not listed themselves.
    pub(super) fn boundary(&self, listed: &[(Id, Vec<Id>)]) -> Result<Buffer<Step>> {
        let _tables = Lease::new(100 * listed.len())?;
        let mut seen: HashSet<Id> = listed.iter().map(|(id, _)| *id).collect();
        let mut commits = Buffer::new();
        for &parent in listed.iter().flat_map(|(_, parents)| parents) {
            if seen.insert(parent) {
                commits.push(self.repo.commit(parent)?)?;
            }
        }
        commits.reverse();
        let parents: HashMap<Id, &[Id]> = commits
            .iter()
            .map(|commit| (commit.id, &commit.parents[..]))
            .collect();
        let mut steps = Buffer::new();
        for commit in children_first(
            &commits,
            |id| parents[&id],
            self.options.order.unwrap_or(Order::Lines),
        )?
        .drain(..)
        {
            steps.push(Step {
                is_boundary: true,
                ..Step::of(commit)
            })?;
        }
        Ok(steps)
    }
}
