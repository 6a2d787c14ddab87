//! Indexed arrays: a vector until the first gap appears, a tree after that.

use std::collections::BTreeMap;

use vbash_kernel::{Result, tick};

use crate::shell::Words;
use crate::text::{Census, Charge, Text, TryClone};

/// What an element of a half-full tree costs.
const TREE_ENTRY_BYTES: usize = 72;

#[derive(Default)]
pub(in crate::shell) struct Indexed {
    /// The elements from 0 up to the first gap.
    dense: Words,
    /// The elements after it.
    sparse: BTreeMap<i64, Text>,
    sparse_charge: Charge,
    /// What the elements hold outside themselves.
    element_bytes: usize,
}

impl From<Words> for Indexed {
    fn from(elements: Words) -> Self {
        Self {
            element_bytes: elements.iter().map(Text::heap_bytes).sum(),
            dense: elements,
            ..Self::default()
        }
    }
}

impl Indexed {
    pub fn len(&self) -> usize {
        self.dense.len() + self.sparse.len()
    }

    /// Takes these elements in place of its own, and gives back the vector that held those.
    pub fn replace(&mut self, elements: Words) -> Words {
        std::mem::replace(self, elements.into()).dense
    }

    pub fn last_index(&self) -> Option<i64> {
        self.sparse.keys().next_back().copied().or(self
            .dense
            .len()
            .checked_sub(1)
            .map(|last| last as i64))
    }

    #[inline]
    pub fn get(&self, index: i64) -> Option<&Text> {
        self.dense
            .get(usize::try_from(index).ok()?)
            .or_else(|| self.sparse.get(&index))
    }

    pub fn iter_from(&self, first: i64) -> impl Iterator<Item = (i64, &Text)> {
        let dense = usize::try_from(first)
            .ok()
            .and_then(|first| self.dense.get(first..))
            .unwrap_or_default();
        let dense = dense
            .iter()
            .enumerate()
            .map(move |(offset, value)| (first + offset as i64, value));
        dense.chain(
            self.sparse
                .range(first..)
                .map(|(index, value)| (*index, value)),
        )
    }

    pub fn update(
        &mut self,
        index: i64,
        change: impl FnOnce(&mut Text) -> Result<()>,
    ) -> Result<()> {
        let position = usize::try_from(index).unwrap_or(usize::MAX);
        if position == self.dense.len() && !self.sparse.contains_key(&index) {
            self.dense.push(Text::EMPTY)?;
        }
        let element = match self.dense.get_mut(position) {
            Some(element) => element,
            None => match self.sparse.entry(index) {
                std::collections::btree_map::Entry::Occupied(entry) => entry.into_mut(),
                std::collections::btree_map::Entry::Vacant(entry) => {
                    self.sparse_charge.grow(TREE_ENTRY_BYTES)?;
                    entry.insert(Text::EMPTY)
                }
            },
        };
        self.element_bytes -= element.heap_bytes();
        let changed = change(element);
        self.element_bytes += element.heap_bytes();
        changed
    }

    pub fn remove(&mut self, index: i64) -> Result<()> {
        let position = usize::try_from(index).unwrap_or(usize::MAX);
        let removed = if position < self.dense.len() {
            while self.dense.len() > position + 1 {
                tick()?;
                self.sparse_charge.grow(TREE_ENTRY_BYTES)?;
                let last = self.dense.pop().unwrap_or_default();
                self.sparse.insert(self.dense.len() as i64, last);
            }
            self.dense.pop()
        } else {
            self.sparse
                .remove(&index)
                .inspect(|_| self.sparse_charge.shrink(TREE_ENTRY_BYTES))
        };
        self.element_bytes -= removed.map_or(0, |element| element.heap_bytes());
        Ok(())
    }

    pub fn count_memory(&self, census: &mut Census) {
        census.add(self.dense.charged() + self.sparse_charge.bytes());
        // Short strings need no visit.
        if self.element_bytes > 0 {
            for (_, element) in self.iter_from(0) {
                census.add_text(element);
            }
        }
    }
}

impl TryClone for Indexed {
    fn try_clone(&self) -> Result<Self> {
        Ok(Self {
            sparse_charge: Charge::new(self.sparse_charge.bytes())?,
            dense: self.dense.try_clone()?,
            sparse: self.sparse.clone(),
            element_bytes: self.element_bytes,
        })
    }
}
