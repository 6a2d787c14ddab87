//! Gathering the items of an array from the input. Once they take much memory, the rest are kept as text.

use std::ops::Range;

use vbash_kernel::memory_left;

use crate::value::Unparsed;
use crate::{Array, Value};

/// The most memory that an array's values take before the rest stay text, and the share of what is left.
const MAX_BUILT_BYTES: usize = 16 << 20;
const BUILT_SHARE: usize = 16;

/// The items so far.
pub(super) struct Items {
    unparsed: Option<Box<Unparsed>>,
    /// Those after the unparsed ones.
    built: Array,
    left_at_start: usize,
}

impl Default for Items {
    fn default() -> Self {
        Self {
            unparsed: None,
            built: Array::default(),
            left_at_start: memory_left(),
        }
    }
}

impl Items {
    #[inline]
    pub(super) fn push(&mut self, item: Value) {
        self.built.push(item);
    }

    /// Whether the next items should be kept as text.
    #[inline]
    pub(super) fn prefers_text(&self) -> bool {
        if self.unparsed.is_some() {
            return true;
        }
        // A number or a short string is no larger than its text and its place would be.
        if !self.built.last().is_some_and(Value::is_allocated) {
            return false;
        }
        let used = self.left_at_start.saturating_sub(memory_left());
        used > MAX_BUILT_BYTES.min(self.left_at_start / BUILT_SHARE)
    }

    /// Appends the values at `spans` in `piece`.
    pub(super) fn push_text(&mut self, piece: &[u8], spans: &[Range<usize>]) {
        if spans.is_empty() {
            return;
        }
        let unparsed = self
            .unparsed
            .get_or_insert_with(|| Box::new(Unparsed::new()));
        unparsed.push_values(std::mem::take(&mut self.built));
        unparsed.push_text(piece, spans);
    }

    pub(super) fn finish(self) -> Array {
        let Some(mut unparsed) = self.unparsed else {
            return self.built.trimmed();
        };
        unparsed.push_values(self.built);
        unparsed.trimmed().into()
    }
}
