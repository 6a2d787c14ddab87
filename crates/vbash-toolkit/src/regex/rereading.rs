//! Keeping the search for all matches of very many patterns linear in the length of the text.
//!
//! To be sure of the leftmost match, the index may read to the end of the text, and does so again for each match. One
//! program for the whole choice stops at the match, but tries every pattern at each byte. So that program takes over
//! whenever the index has reread more than the program would cost.

use std::cell::{Cell, OnceCell};

use vbash_kernel::Result;

use super::Regex;
use super::captures::Captures;

pub(super) struct Rereading {
    pattern_count: usize,
    /// The bytes that the index may have reread in this text, less what the program would have cost so far.
    debt: Cell<usize>,
    /// Unset until it is first needed.
    pub(super) whole_choice: OnceCell<Box<Regex>>,
}

impl Rereading {
    pub(super) fn new(pattern_count: usize) -> Self {
        Self {
            pattern_count,
            debt: Cell::new(0),
            whole_choice: OnceCell::new(),
        }
    }

    /// The first match from `start` on. Either `by_index` finds it, or the pattern that `compile` gives.
    pub(super) fn find(
        &self,
        text: &[u8],
        start: usize,
        by_index: impl FnOnce() -> Result<Option<Captures>>,
        compile: impl FnOnce() -> Result<Regex>,
    ) -> Result<Option<Captures>> {
        // Each text answers for itself.
        if start == 0 {
            self.debt.set(0);
        }
        let uses_index = self.debt.get() <= self.cost_of_program(text.len());
        let found = if uses_index {
            by_index()?
        } else {
            self.compiled(compile)?.captures_at(text, start)?
        };
        let end = found.as_ref().map_or(text.len(), |found| found.range().end);
        let progress = end - start;
        let reread = if uses_index { text.len() - progress } else { 0 };
        let debt = self.debt.get().saturating_add(reread);
        let repaid = self.cost_of_program(progress);
        self.debt.set(debt.saturating_sub(repaid));
        Ok(found)
    }

    fn cost_of_program(&self, bytes: usize) -> usize {
        self.pattern_count.saturating_mul(bytes)
    }

    fn compiled(&self, compile: impl FnOnce() -> Result<Regex>) -> Result<&Regex> {
        if let Some(regex) = self.whole_choice.get() {
            return Ok(regex);
        }
        let regex = Box::new(compile()?);
        Ok(self.whole_choice.get_or_init(|| regex))
    }
}
