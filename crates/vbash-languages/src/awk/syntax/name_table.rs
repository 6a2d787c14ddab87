//! Every identifier of a program, by number.

use std::ops::Index;

use indexmap::IndexSet;

use crate::awk::special;

/// The special variables come first. They are the same in every program, so they take no memory and no time to set up.
#[derive(Clone, Default)]
pub(in crate::awk) struct Names {
    own: IndexSet<Box<[u8]>, foldhash::fast::RandomState>,
}

impl Names {
    pub(in crate::awk) fn len(&self) -> usize {
        special::NAMES.len() + self.own.len()
    }

    pub(in crate::awk) fn get_index_of(&self, name: &[u8]) -> Option<usize> {
        let mut specials = special::NAMES.iter();
        if let Some(index) = specials.position(|special| special.as_bytes() == name) {
            return Some(index);
        }
        Some(special::NAMES.len() + self.own.get_index_of(name)?)
    }

    /// Adds a name that it does not have.
    pub(super) fn push(&mut self, name: &[u8]) {
        self.own.insert(name.into());
    }
}

impl Index<usize> for Names {
    type Output = [u8];

    fn index(&self, index: usize) -> &[u8] {
        match index.checked_sub(special::NAMES.len()) {
            Some(own) => &self.own[own],
            None => special::NAMES[index].as_bytes(),
        }
    }
}
