//! How commits are related.

use super::{Queue, Tip, Walk};
use crate::prelude::*;

/// Which sides reach a commit, and whether a common ancestor does too.
const ONE: u8 = 1;
const OTHERS: u8 = 2;
const STALE: u8 = 4;

impl Repo<'_> {
    /// The best common ancestors of `one` and any of `others`, newest first.
    pub fn merge_bases(&self, one: Id, others: &[Id]) -> Result<Vec<Id>> {
        let candidates = self.common_ancestors(one, others)?;
        let mut best = Vec::new();
        for &candidate in &candidates {
            let rivals: Vec<Id> = candidates
                .iter()
                .copied()
                .filter(|&other| other != candidate)
                .collect();
            if rivals.is_empty()
                || !self
                    .common_ancestors(candidate, &rivals)?
                    .contains(&candidate)
            {
                best.push(candidate);
            }
        }
        Ok(best)
    }

    fn common_ancestors(&self, one: Id, others: &[Id]) -> Result<Vec<Id>> {
        let (mut marks, mut lease) = (HashMap::<Id, u8>::default(), Lease::default());
        let (mut queue, mut found) = (Queue::default(), Vec::new());
        let mut arrivals: Vec<_> = [(one, ONE)]
            .into_iter()
            .chain(others.iter().map(|&id| (id, OTHERS)))
            .collect();
        loop {
            for (id, mark) in arrivals.drain(..) {
                let known = marks.entry(id).or_default();
                if *known & mark != mark {
                    *known |= mark;
                    lease.grow(48)?;
                    queue.push(self.commit(id)?);
                }
            }
            let is_open = queue.iter().any(|commit| marks[&commit.id] & STALE == 0);
            let Some(commit) = queue.pop().filter(|_| is_open) else {
                break;
            };
            let mut mark = marks[&commit.id];
            if mark == ONE | OTHERS {
                found.extend((!found.contains(&commit.id)).then_some(commit.id));
                mark |= STALE;
            }
            arrivals.extend(commit.parents.iter().map(|&parent| (parent, mark)));
        }
        found.retain(|id| marks[id] & STALE == 0);
        Ok(found)
    }

    /// Where `tip` left `upstream`, as that was at any time that its log knows.
    pub fn fork_point(&self, upstream: &[u8], tip: Id) -> Result<Option<Id>> {
        let Some(full) = self.full_name(upstream)? else {
            return Ok(None);
        };
        let log = self.refs.log(&full)?;
        let mut earlier = Vec::new();
        for id in log
            .iter()
            .map(|entry| entry.new)
            .chain(log.last().map(|entry| entry.old))
        {
            if self.store.contains(id)? {
                earlier.push(id);
            }
        }
        Ok(match self.merge_bases(tip, &earlier)?[..] {
            [base] if earlier.contains(&base) => Some(base),
            _ => None,
        })
    }

    pub fn is_ancestor(&self, ancestor: Id, descendant: Id) -> Result<bool> {
        Ok(self
            .common_ancestors(ancestor, &[descendant])?
            .contains(&ancestor))
    }

    /// The commits that `tip` has and none of `hidden` has, newest first.
    pub fn commits_between(&self, hidden: &[Id], tip: Id) -> Result<Buffer<Rc<Commit>>> {
        let tips: Vec<_> = hidden
            .iter()
            .map(|&id| Tip::hidden(id, b""))
            .chain([Tip::shown(tip, b"")])
            .collect();
        let (mut walk, mut commits) = (Walk::over(self, &tips)?, Buffer::new());
        while let Some(step) = walk.next()? {
            commits.push(step.commit)?;
        }
        Ok(commits)
    }
}
