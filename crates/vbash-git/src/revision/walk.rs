//! Walking through history, newest first. Unless commits are hidden or sorted, only as much is read as is shown.

use super::filter::Filter;
use super::order::children_first;
use super::{Queue, Tip, WalkOptions};
use crate::paths::Pathspec;
use crate::prelude::*;

/// How many commits are still read once only hidden ones are left, in case some clocks were wrong.
const SLOP: usize = 5;

pub struct Step {
    pub commit: Rc<Commit>,
    /// Those that the walk follows.
    pub parents: Vec<Id>,
    pub is_left: bool,
}

struct Node {
    commit: Option<Rc<Commit>>,
    parents: Vec<Id>,
    is_hidden: bool,
    /// Hidden by name, rather than as an ancestor.
    is_bottom: bool,
    is_left: bool,
    /// It did nothing to the paths.
    is_idle: bool,
}

pub struct Walk<'a> {
    repo: &'a Repo<'a>,
    options: WalkOptions,
    filter: Filter,
    paths: Pathspec,
    nodes: HashMap<Id, Node>,
    lease: Lease,
    queue: Queue,
    /// All that is left to show, last first, if that had to be found beforehand.
    planned: Option<Buffer<Rc<Commit>>>,
}

impl<'a> Walk<'a> {
    pub fn over(repo: &'a Repo<'a>, tips: &[Tip]) -> Result<Self> {
        Self::new(repo, tips, WalkOptions::default(), Pathspec::default())
    }

    /// Counting and reversing are left to [`each`](Self::each).
    pub fn new(
        repo: &'a Repo<'a>,
        tips: &[Tip],
        options: WalkOptions,
        paths: Pathspec,
    ) -> Result<Self> {
        let filter = Filter::new(repo, &options)?;
        let mut walk = Self {
            repo,
            options,
            filter,
            paths,
            nodes: HashMap::default(),
            lease: Lease::default(),
            queue: Queue::default(),
            planned: None,
        };
        for tip in tips {
            let Some(id) = repo.peel_to(tip.id, ObjectKind::Commit)? else {
                continue;
            };
            walk.reach(id, tip.is_left)?.is_bottom |= tip.is_hidden;
            if tip.is_hidden {
                walk.hide(id)?;
            }
        }
        let has_hidden = tips.iter().any(|tip| tip.is_hidden);
        walk.options.no_walk &= !has_hidden;
        if has_hidden
            || walk.options.order.is_some()
            || walk.options.rewrites_parents && !walk.paths.is_everything()
        {
            walk.plan()?;
        }
        Ok(walk)
    }

    fn reach(&mut self, id: Id, is_left: bool) -> Result<&mut Node> {
        let node = match self.nodes.entry(id) {
            std::collections::hash_map::Entry::Occupied(known) => known.into_mut(),
            std::collections::hash_map::Entry::Vacant(place) => {
                let commit = self.repo.commit(id)?;
                self.lease.grow(200 + 20 * commit.parents.len())?;
                self.queue.push(commit.clone());
                place.insert(Node {
                    commit: None,
                    parents: commit.parents.clone(),
                    is_hidden: false,
                    is_bottom: false,
                    is_left,
                    is_idle: false,
                })
            }
        };
        node.is_left |= is_left;
        Ok(node)
    }

    /// Hides a commit, and those of its ancestors that have been reached.
    fn hide(&mut self, id: Id) -> Result<()> {
        let mut pending = vec![id];
        while let Some(id) = pending.pop() {
            tick()?;
            if let Some(node) = self.nodes.get_mut(&id).filter(|node| !node.is_hidden) {
                node.is_hidden = true;
                pending.extend(
                    node.commit
                        .as_ref()
                        .map_or(&node.parents, |commit| &commit.parents),
                );
            }
        }
        Ok(())
    }

    fn is_relevant(&self, id: Id) -> bool {
        self.nodes
            .get(&id)
            .is_none_or(|node| !node.is_hidden || node.is_bottom)
    }

    /// Takes the newest waiting commit, and queues the parents that matter.
    fn advance(&mut self) -> Result<Option<Rc<Commit>>> {
        while let Some(commit) = self.queue.pop() {
            let &Node {
                is_hidden, is_left, ..
            } = &self.nodes[&commit.id];
            if !is_hidden
                && self
                    .filter
                    .since
                    .is_some_and(|since| commit.seconds < since)
            {
                self.nodes
                    .entry(commit.id)
                    .and_modify(|node| node.is_hidden = true);
                continue;
            }
            let (parents, is_idle) = if is_hidden {
                (commit.parents.clone(), false)
            } else {
                self.simplify(&commit)?
            };
            let followed = if self.options.no_walk {
                0
            } else if self.options.first_parent && !is_hidden {
                1
            } else {
                usize::MAX
            };
            for &parent in parents.iter().take(followed) {
                self.reach(parent, is_left)?;
                if is_hidden {
                    self.hide(parent)?;
                }
            }
            self.nodes
                .entry(commit.id)
                .and_modify(|node| (node.parents, node.is_idle) = (parents, is_idle));
            return Ok(Some(commit));
        }
        Ok(None)
    }

    /// The parents to follow, and whether the commit is idle. If a parent has the same files, the others cannot explain them.
    fn simplify(&self, commit: &Commit) -> Result<(Vec<Id>, bool)> {
        let is_same = |parent: Option<Id>| {
            Ok::<_, Error>(
                self.repo
                    .tree_changes([self.repo.tree_of(parent)?, commit.tree], &self.paths)?
                    .is_empty(),
            )
        };
        if self.paths.is_everything() || commit.parents.is_empty() {
            return Ok((
                commit.parents.clone(),
                !self.paths.is_everything() && is_same(None)?,
            ));
        }
        let mut verdicts = Vec::new();
        for &parent in commit.parents.iter().take(if self.options.first_parent {
            1
        } else {
            usize::MAX
        }) {
            match (self.is_relevant(parent), is_same(Some(parent))?) {
                (true, true) if !self.options.full_history => return Ok((vec![parent], true)),
                verdict => verdicts.push(verdict),
            }
        }
        let has_relevant = verdicts.iter().any(|&(is_relevant, _)| is_relevant);
        Ok((
            commit.parents.clone(),
            verdicts
                .iter()
                .all(|&(is_relevant, is_same)| is_same || has_relevant && !is_relevant),
        ))
    }

    fn plan(&mut self) -> Result<()> {
        let (mut commits, mut slop) = (Buffer::<Rc<Commit>>::new(), SLOP);
        while let Some(commit) = self.advance()?.filter(|_| slop > 0) {
            if !self.nodes[&commit.id].is_hidden {
                self.nodes
                    .entry(commit.id)
                    .and_modify(|node| node.commit = Some(commit.clone()));
                commits.push(commit)?;
                continue;
            }
            let oldest = commits.last().map_or(i64::MAX, |last| last.seconds);
            let matters = self
                .queue
                .iter()
                .any(|next| next.seconds >= oldest || !self.nodes[&next.id].is_hidden);
            slop = if matters { SLOP } else { slop - 1 };
        }
        if let Some(order) = self.options.order {
            commits = children_first(&commits, |id| &self.nodes[&id].parents, order)?;
        }
        commits.reverse();
        self.planned = Some(commits);
        Ok(())
    }

    fn relevant_parents(&self, node: &Node) -> Vec<Id> {
        node.parents
            .iter()
            .copied()
            .filter(|&parent| node.parents.len() == 1 || self.is_relevant(parent))
            .collect()
    }

    fn shows(&self, commit: &Commit) -> Result<bool> {
        let node = &self.nodes[&commit.id];
        // A graph needs the merges that tie its lines together.
        let is_needed =
            !node.is_idle || self.options.rewrites_parents && self.relevant_parents(node).len() > 1;
        Ok(!node.is_hidden
            && is_needed
            && self
                .filter
                .accepts(&self.options, commit, node.parents.len())?)
    }

    /// Whether a walk that was planned beforehand shows this commit.
    pub fn will_show(&self, id: Id) -> Result<bool> {
        self.nodes
            .get(&id)
            .and_then(|node| node.commit.as_ref())
            .map_or(Ok(false), |commit| self.shows(commit))
    }

    /// The nearest commit from `id` on that is not idle.
    fn skip_idle(&self, mut id: Id) -> Result<Option<Id>> {
        while let Some(node) = self
            .nodes
            .get(&id)
            .filter(|node| node.is_idle && !node.is_hidden)
        {
            tick()?;
            match self.relevant_parents(node)[..] {
                _ if node.parents.is_empty() => return Ok(None),
                [only] => id = only,
                _ => break,
            }
        }
        Ok(Some(id))
    }

    pub fn next(&mut self) -> Result<Option<Step>> {
        loop {
            tick()?;
            let next = if let Some(planned) = &mut self.planned {
                planned.pop()
            } else {
                self.advance()?
            };
            let Some(commit) = next else { return Ok(None) };
            if !self.shows(&commit)? {
                continue;
            }
            let (node, mut parents) = (&self.nodes[&commit.id], Vec::new());
            for &parent in &node.parents {
                let parent = if self.options.rewrites_parents {
                    self.skip_idle(parent)?
                } else {
                    Some(parent)
                };
                parents.extend(parent.filter(|parent| !parents.contains(parent)));
            }
            return Ok(Some(Step {
                commit,
                parents,
                is_left: node.is_left,
            }));
        }
    }

    /// Gives `show` the commits as skipped, limited and reversed. One that it declines does not count.
    pub fn each(mut self, mut show: impl FnMut(&Self, Step) -> Result<bool>) -> Result<()> {
        let (mut left, mut held) = (self.options.max_count.unwrap_or(usize::MAX), Buffer::new());
        for _ in 0..self.options.skip {
            if self.next()?.is_none() {
                break;
            }
        }
        while left > 0 {
            let Some(step) = self.next()? else { break };
            let counts = if self.options.is_reversed {
                held.push(step).map(|()| true)?
            } else {
                show(&self, step)?
            };
            left -= usize::from(counts);
        }
        while let Some(step) = held.pop() {
            show(&self, step)?;
        }
        Ok(())
    }
}
