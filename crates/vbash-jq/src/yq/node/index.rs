//! Finding a key in a large mapping without going through all of them.

use super::{MERGE, Node};
use crate::{Object, Text, Value};

/// Up to this many keys, a scan is quick enough.
const MAX_SCANNED: usize = 32;
/// An index costs about as much as this many scans.
const SCANS_BEFORE_INDEX: u8 = 4;

/// What a mapping knows of its keys. Any change but a new entry resets it.
#[derive(Default)]
pub(super) enum KeyIndex {
    #[default]
    Unused,
    Scanned(u8),
    /// The keys, each at the position of its value.
    Built(Box<Object>),
    /// A key comes twice, or `<<` brings others in.
    Ambiguous,
}

impl KeyIndex {
    /// Takes note of a new entry.
    pub(super) fn add(&mut self, key: Option<Node>) {
        let Self::Built(keys) = self else {
            return;
        };
        match key {
            Some(key) if !key.is(MERGE) && keys.get(&key.text()).is_none() => {
                keys.insert(key.text(), Value::Null);
            }
            _ => *self = Self::Ambiguous,
        }
    }
}

impl Node<'_> {
    /// Whether a mapping has a key, and its value, if an index can tell.
    pub(in crate::yq) fn indexed_field(self, name: &[u8]) -> Option<Option<Self>> {
        if self.len() <= MAX_SCANNED {
            return None;
        }
        let mut index = self.index.borrow_mut();
        match *index {
            KeyIndex::Unused => *index = KeyIndex::Scanned(1),
            KeyIndex::Scanned(count) if count < SCANS_BEFORE_INDEX => {
                *index = KeyIndex::Scanned(count + 1);
            }
            KeyIndex::Scanned(_) => {
                *index = KeyIndex::Built(Box::default());
                for value in self.children() {
                    index.add(value.key.get());
                }
            }
            KeyIndex::Built(_) | KeyIndex::Ambiguous => {}
        }
        let KeyIndex::Built(keys) = &*index else {
            return None;
        };
        let position = keys.position(&Text::valid(name));
        Some(position.and_then(|position| self.child(position)))
    }
}
