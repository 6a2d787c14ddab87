//! The states that a search has tried, so that backtracking takes polynomial time.

use vbash_kernel::{Buffer, Result};

/// One bit for each position from `base` on and each step that branches. It grows as the search reaches further.
#[derive(Default)]
pub(super) struct Memo {
    bits: Buffer<u64>,
    base: usize,
    furthest: usize,
    columns: usize,
}

impl Memo {
    pub(super) fn reset(&mut self, base: usize, columns: usize) {
        self.bits.clear();
        self.base = base;
        self.furthest = base;
        self.columns = columns;
    }

    /// Forgets everything if all of it lies before `position`.
    pub(super) fn advance(&mut self, position: usize) {
        if position > self.furthest {
            self.reset(position, self.columns);
        }
    }

    /// Marks a state, and tells whether it is new.
    pub(super) fn visit(&mut self, column: u32, position: usize) -> Result<bool> {
        // An index that saturates asks for more memory than any budget has.
        let row_start = (position - self.base).saturating_mul(self.columns);
        let index = row_start.saturating_add(column as usize);
        let word = index / 64;
        let bit = 1 << (index % 64);
        if word >= self.bits.len() {
            self.bits.resize(word + 1, 0)?;
        }
        self.furthest = self.furthest.max(position);
        let is_new = self.bits[word] & bit == 0;
        self.bits[word] |= bit;
        Ok(is_new)
    }
}
