//! Walking through history, newest first. Unless commits are hidden or sorted, only as much is read as is shown.

mod prune;
mod step;

pub use self::step::Step;
use super::filter::Filter;
use super::order::children_first;
use super::{Order, Queue, Tip, WalkOptions};
use crate::paths::Pathspec;
use crate::prelude::*;
use crate::pretty::Decorations;

/// How many commits are still read once only hidden ones are left, in case some clocks were wrong.
const SLOP: usize = 5;

struct Node {
    commit: Option<Rc<Commit>>,
    parents: Vec<Id>,
    is_hidden: bool,
    /// Hidden by name, rather than as an ancestor.
    is_bottom: bool,
    is_left: bool,
    /// It did nothing to the paths.
    is_idle: bool,
    is_equivalent: bool,
    source: Rc<[u8]>,
}

pub struct Walk<'a> {
    repo: &'a Repo<'a>,
    options: WalkOptions,
    filter: Filter,
    paths: Pathspec,
    /// The commits that count as changes whatever they did, if references select them.
    decorated: Option<HashSet<Id>>,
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
        mut options: WalkOptions,
        paths: Pathspec,
    ) -> Result<Self> {
        let has_hidden = tips.iter().any(|tip| tip.is_hidden);
        if options.needs_ancestry_path && !has_hidden {
            return Err(fatal!(
                "--ancestry-path given but there are no bottom commits"
            ));
        }
        options.full_history |= options.simplifies_merges || options.needs_ancestry_path;
        if options.simplifies_merges {
            options.rewrites_parents = true;
            options.order.get_or_insert(Order::Lines);
        }
        let mut decorated = None;
        if options.needs_decoration {
            decorated = Some(Decorations::load(repo, &options.decorating)?.commits());
        }
        let filter = Filter::new(repo, &options)?;
        let mut walk = Self {
            repo,
            options,
            filter,
            paths,
            decorated,
            nodes: HashMap::default(),
            lease: Lease::default(),
            queue: Queue::default(),
            planned: None,
        };
        for tip in tips {
            let Some(id) = repo.peel_to(tip.id, ObjectKind::Commit)? else {
                continue;
            };
            walk.reach(id, tip.is_left, &tip.name[..].into())?.is_bottom |= tip.is_hidden;
            if tip.is_hidden {
                walk.hide(id)?;
            }
        }
        walk.options.no_walk &= !has_hidden;
        if has_hidden
            || walk.options.order.is_some()
            || walk.options.rewrites_parents && walk.has_limits()
            || walk.options.only_left.is_some()
            || walk.options.equivalents.is_some()
        {
            walk.plan()?;
        }
        Ok(walk)
    }

    /// Whether a commit can be idle.
    fn has_limits(&self) -> bool {
        !self.paths.is_everything() || self.decorated.is_some()
    }

    fn reach(&mut self, id: Id, is_left: bool, source: &Rc<[u8]>) -> Result<&mut Node> {
        let node = match self.nodes.entry(id) {
            std::collections::hash_map::Entry::Occupied(known) => known.into_mut(),
            std::collections::hash_map::Entry::Vacant(place) => {
                let commit = self.repo.commit(id)?;
                self.lease.grow(200 + 20 * commit.parents.len())?;
                let keeps_order = self.options.no_walk && self.options.is_unsorted;
                self.queue
                    .push_at(if keeps_order { 0 } else { commit.seconds }, commit.clone());
                place.insert(Node {
                    commit: None,
                    parents: commit.parents.clone(),
                    is_hidden: false,
                    is_bottom: false,
                    is_left,
                    is_idle: false,
                    is_equivalent: false,
                    source: source.clone(),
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
            let source = self.nodes[&commit.id].source.clone();
            for &parent in parents.iter().take(followed) {
                self.reach(parent, is_left, &source)?;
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

    /// Whether the commit makes no change that counts against this parent.
    fn is_same(&self, commit: &Commit, parent: Option<Id>) -> Result<bool> {
        if let Some(decorated) = self.decorated.as_ref().filter(|_| parent.is_some()) {
            if decorated.contains(&commit.id) {
                return Ok(false);
            }
            if self.paths.is_everything() {
                return Ok(true);
            }
        }
        let trees = [self.repo.tree_of(parent)?, commit.tree];
        Ok(self.repo.tree_changes(trees, &self.paths)?.is_empty())
    }

    /// The parents to follow, and whether the commit is idle. If a parent has the same files, the others cannot explain them.
    fn simplify(&self, commit: &Commit) -> Result<(Vec<Id>, bool)> {
        if !self.has_limits() || commit.parents.is_empty() {
            return Ok((
                commit.parents.clone(),
                self.has_limits() && self.is_same(commit, None)?,
            ));
        }
        let mut verdicts = Vec::new();
        for &parent in commit.parents.iter().take(if self.options.first_parent {
            1
        } else {
            usize::MAX
        }) {
            match (
                self.is_relevant(parent),
                self.is_same(commit, Some(parent))?,
            ) {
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
        self.prune(&commits)?;
        if let Some(order) = self.options.order {
            commits = children_first(&commits, |id| &self.nodes[&id].parents, order)?;
        }
        if self.options.simplifies_merges && self.has_limits() {
            self.simplify_merges(&mut commits)?;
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
        let is_dropped = node.is_equivalent && !self.options.marks_equivalents();
        Ok(!node.is_hidden
            && !is_dropped
            && self
                .options
                .only_left
                .is_none_or(|is_left| is_left == node.is_left)
            && is_needed
            && self
                .filter
                .accepts(&self.options, commit, node.parents.len())?)
    }

    /// Whether a walk that was planned beforehand shows this commit.
    pub fn will_show(&self, id: Id) -> Result<bool> {
        if self.options.shows_boundary {
            return Ok(true);
        }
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
                is_equivalent: node.is_equivalent,
                is_boundary: false,
                source: node.source.clone(),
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
        let mut listed = Buffer::new();
        while left > 0 {
            let Some(step) = self.next()? else { break };
            if self.options.shows_boundary {
                listed.push_owning(
                    20 * step.parents.len(),
                    (step.commit.id, step.parents.clone()),
                )?;
            }
            let counts = if self.options.is_reversed {
                held.push(step).map(|()| true)?
            } else {
                show(&self, step)?
            };
            left -= usize::from(counts);
        }
        for step in self.boundary(&listed)?.drain(..) {
            if self.options.is_reversed {
                held.push(step)?;
            } else {
                show(&self, step)?;
            }
        }
        while let Some(step) = held.pop() {
            show(&self, step)?;
        }
        Ok(())
    }
}
