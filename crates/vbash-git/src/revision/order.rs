//! Sorting commits so that none comes before its children.

use super::Queue;
use crate::prelude::*;

#[derive(Clone, Copy, PartialEq)]
pub enum Order {
    /// Each line of history stays together.
    Lines,
    Date,
    AuthorDate,
}

pub fn children_first<'a>(
    commits: &[Rc<Commit>],
    parents: impl Fn(Id) -> &'a [Id],
    order: Order,
) -> Result<Buffer<Rc<Commit>>> {
    let _table = Lease::new(commits.len() * 100)?;
    let mut waiting: HashMap<Id, (&Rc<Commit>, usize)> = commits
        .iter()
        .map(|commit| (commit.id, (commit, 0)))
        .collect();
    for parent in commits.iter().flat_map(|commit| parents(commit.id)) {
        tick()?;
        waiting
            .entry(*parent)
            .and_modify(|(_, children)| *children += 1);
    }
    let mut ready: Vec<_> = commits
        .iter()
        .filter(|commit| waiting[&commit.id].1 == 0)
        .cloned()
        .collect();
    if order == Order::Lines {
        ready.reverse();
    }
    let (mut by_date, mut sorted) = (Queue::default(), Buffer::with_capacity(commits.len())?);
    loop {
        tick()?;
        match order {
            Order::Lines => {}
            Order::Date => ready.drain(..).for_each(|commit| by_date.push(commit)),
            Order::AuthorDate => ready
                .drain(..)
                .for_each(|commit| by_date.push_at(commit.author().time.seconds, commit)),
        }
        let Some(commit) = ready.pop().or_else(|| by_date.pop()) else {
            return Ok(sorted);
        };
        for parent in parents(commit.id) {
            if let Some((parent, children)) = waiting.get_mut(parent) {
                *children -= 1;
                ready.extend((*children == 0).then(|| parent.clone()));
            }
        }
        sorted.push(commit)?;
    }
}
