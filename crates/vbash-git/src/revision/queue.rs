//! Commits that wait their turn, newest first.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use crate::prelude::*;

/// Those of the same second leave in the order in which they came.
#[derive(Default)]
pub struct Queue {
    commits: BTreeMap<(Reverse<i64>, u64), Rc<Commit>>,
    arrivals: u64,
}

impl Queue {
    pub fn push(&mut self, commit: Rc<Commit>) {
        self.push_at(commit.seconds, commit);
    }

    pub fn push_at(&mut self, seconds: i64, commit: Rc<Commit>) {
        self.arrivals += 1;
        self.commits
            .insert((Reverse(seconds), self.arrivals), commit);
    }

    pub fn pop(&mut self) -> Option<Rc<Commit>> {
        self.commits.pop_first().map(|(_, commit)| commit)
    }

    pub fn iter(&self) -> impl Iterator<Item = &Rc<Commit>> {
        self.commits.values()
    }
}
