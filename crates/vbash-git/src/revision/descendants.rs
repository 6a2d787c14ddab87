//! Naming a commit after a reference that leads to it, such as `v1.0~2^2`.

use crate::object::{Signature, header};
use crate::paths::matches_any;
use crate::prelude::*;

/// A step to a merge's later parent counts for this many to a first one.
const MERGE_WEIGHT: usize = 65_535;

#[derive(Default)]
pub struct Sources {
    pub only_tags: bool,
    /// Tags go without `tags/`.
    pub is_short: bool,
    pub included: Vec<Vec<u8>>,
    pub excluded: Vec<Vec<u8>>,
}

#[derive(Clone)]
struct Route {
    /// The name of the last commit on the way that is not a first parent.
    start: Rc<[u8]>,
    generations: usize,
    distance: usize,
    is_from_tag: bool,
    seconds: i64,
}

impl Route {
    /// Tags win, and of those the oldest. Otherwise the shortest way does.
    fn is_better_than(&self, other: &Self) -> bool {
        let length = |route: &Self| {
            route.distance
                + if route.generations > 0 {
                    MERGE_WEIGHT
                } else {
                    0
                }
        };
        match (self.is_from_tag, other.is_from_tag) {
            (true, true) => (self.seconds, length(self)) < (other.seconds, length(other)),
            (false, false) => (length(self), self.seconds) < (length(other), other.seconds),
            (is_from_tag, _) => is_from_tag,
        }
    }

    /// The name, as the start of a longer one.
    fn stem(&self) -> Vec<u8> {
        let start = self.start.strip_suffix(b"^0").unwrap_or(&self.start);
        match self.generations {
            0 => start.to_vec(),
            count => bytes![start, format!("~{count}")],
        }
    }

    fn to_parent(&self, position: usize) -> Self {
        let mut route = self.clone();
        if position == 0 {
            route.generations += 1;
            route.distance += 1;
        } else {
            route.start = bytes![self.stem(), format!("^{}", position + 1)].into();
            route.generations = 0;
            route.distance += MERGE_WEIGHT;
        }
        route
    }
}

/// The best name of each object that a reference leads to.
#[derive(Default)]
pub struct Routes(HashMap<Id, Route>, Lease);

/// A pattern may match from after any slash. This is the place at which one does.
fn matching_tail(patterns: &[Vec<u8>], name: &[u8]) -> Result<Option<usize>> {
    for start in name.rfind_iter("/").map(|slash| slash + 1).chain([0]) {
        if !patterns.is_empty() && matches_any(patterns, &name[start..])? {
            return Ok(Some(start));
        }
    }
    Ok(None)
}

impl Routes {
    pub fn find(repo: &Repo, sources: &Sources) -> Result<Self> {
        let mut routes = Self::default();
        let mut tips = Buffer::new();
        for reference in repo.refs.list(b"refs/")?.iter() {
            let full = &reference.name;
            let is_from_tag = full.starts_with(b"refs/tags/");
            let tail = matching_tail(&sources.included, full)?;
            let is_left_out = tail.is_none() && !sources.included.is_empty()
                || matching_tail(&sources.excluded, full)?.is_some();
            if is_left_out || sources.only_tags && !is_from_tag {
                continue;
            }
            let name = if sources.is_short || tail.is_some_and(|start| start > 0) {
                repo.refs.shorten(full)?
            } else {
                full.strip_prefix(b"refs/heads/")
                    .unwrap_or(&full["refs/".len()..])
                    .to_vec()
            };
            let object = repo.store.read(reference.id)?;
            let maker = header(&object.data, "tagger").or(header(&object.data, "committer"));
            let seconds = Signature::parse(maker.unwrap_or_default()).time.seconds;
            let mut route = Route {
                start: name.into(),
                generations: 0,
                distance: 0,
                is_from_tag,
                seconds,
            };
            if object.kind != ObjectKind::Commit {
                routes.offer(reference.id, &route)?;
                route.start = bytes![route.start, "^0"].into();
            }
            if let Some(commit) = repo.peel_to(reference.id, ObjectKind::Commit)? {
                tips.push_owning(full.len(), (commit, route))?;
            }
        }
        // The stack gives the best tips first, so that few names are replaced.
        sort_by(&mut tips, |(_, a), (_, b)| {
            (!a.is_from_tag, a.seconds).cmp(&(!b.is_from_tag, b.seconds))
        })?;
        for (tip, route) in tips.drain(..) {
            let mut pending = Vec::new();
            if routes.offer(tip, &route)? {
                pending.push(tip);
            }
            while let Some(id) = pending.pop() {
                let route = routes.0[&id].clone();
                for (position, &parent) in repo.commit(id)?.parents.iter().enumerate().rev() {
                    if routes.offer(parent, &route.to_parent(position))? {
                        pending.push(parent);
                    }
                }
            }
        }
        Ok(routes)
    }

    /// Tells whether the route is the best so far.
    fn offer(&mut self, id: Id, route: &Route) -> Result<bool> {
        tick()?;
        let is_best = self
            .0
            .get(&id)
            .is_none_or(|known| route.is_better_than(known));
        if is_best && self.0.insert(id, route.clone()).is_none() {
            self.1.grow(route.start.len() + 150)?;
        }
        Ok(is_best)
    }

    pub fn name(&self, id: Id) -> Option<Vec<u8>> {
        let route = self.0.get(&id)?;
        Some(if route.generations == 0 {
            route.start.to_vec()
        } else {
            route.stem()
        })
    }
}
