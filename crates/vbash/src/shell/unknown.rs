//! The commands that a call could not find, for the embedder's hints.

use std::cell::RefCell;
use std::collections::BTreeSet;

const MOST_NAMES: usize = 8;
const LONGEST_NAME: usize = 64;

#[derive(Default)]
pub(crate) struct UnknownCommands(RefCell<BTreeSet<String>>);

impl UnknownCommands {
    pub(crate) fn note(&self, name: &[u8]) {
        let mut names = self.0.borrow_mut();
        if names.len() < MOST_NAMES
            && name.len() <= LONGEST_NAME
            && name.iter().all(u8::is_ascii_graphic)
        {
            names.insert(String::from_utf8_lossy(name).into());
        }
    }

    pub(crate) fn take(&self) -> BTreeSet<String> {
        self.0.take()
    }
}
