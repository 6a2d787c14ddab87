//! A commit, with what the walk found out about it.

use crate::prelude::*;

#[derive(Clone)]
pub struct Step {
    pub commit: Rc<Commit>,
    /// Those that the walk follows.
    pub parents: Vec<Id>,
    pub is_left: bool,
    /// The other side of `A...B` has the same change.
    pub is_equivalent: bool,
    /// It is not selected, but one of its children is.
    pub is_boundary: bool,
    /// The name of the tip by which it was reached.
    pub source: Rc<[u8]>,
}

impl Step {
    /// A commit outside any walk.
    pub fn of(commit: Rc<Commit>) -> Self {
        Self {
            parents: commit.parents.clone(),
            commit,
            is_left: false,
            is_equivalent: false,
            is_boundary: false,
            source: Rc::default(),
        }
    }

    pub fn mark(&self, marks_sides: bool, marks_equivalents: bool) -> Option<u8> {
        match () {
            _ if self.is_boundary => Some(b'-'),
            _ if self.is_equivalent => Some(b'='),
            _ if marks_sides && self.is_left => Some(b'<'),
            _ if marks_sides => Some(b'>'),
            _ => marks_equivalents.then_some(b'+'),
        }
    }
}
