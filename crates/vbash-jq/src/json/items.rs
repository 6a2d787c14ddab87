//! Gathering the items of an array from the input. Once they take much memory, the rest are kept as text.

use std::ops::Range;

use vbash_kernel::memory_left;

use super::Demand;
use crate::value::Unparsed;
use crate::{Array, Value};

/// The most memory that an array's values take before the rest stay text, and the share of what is left.
const MAX_BUILT_BYTES: usize = 8 << 20;
const BUILT_SHARE: usize = 16;

/// The items so far.
pub(super) struct Items {
    unparsed: Option<Box<Unparsed>>,
    /// Those after the unparsed ones.
    built: Array,
    /// The memory that was left, and the position in the input, when the array began.
    left_at_start: usize,
    start: u64,
}

impl Items {
    pub(super) fn new(start: u64) -> Self {
        Self {
            unparsed: None,
            built: Array::default(),
            left_at_start: memory_left(),
            start,
        }
    }

    #[inline]
    pub(super) fn push(&mut self, item: Value) {
        self.built.push(item);
    }

    /// Whether the next items should be kept as text, at this position in the input.
    #[inline]
    pub(super) fn prefers_text(&self, position: u64) -> bool {
        if self.unparsed.is_some() {
            return true;
        }
        // A number or a short string is no larger than its text and its place would be.
        if !self.built.last().is_some_and(Value::is_allocated) {
            return false;
        }
        let used = self.left_at_start.saturating_sub(memory_left());
        // If little is wanted of each item, its value is smaller than its text.
        let as_text = position - self.start + (self.built.len() * size_of::<Value>()) as u64;
        used > MAX_BUILT_BYTES.min(self.left_at_start / BUILT_SHARE) && used as u64 > as_text
    }

    /// Appends the values at `spans` in `piece`.
    pub(super) fn push_text(&mut self, piece: &[u8], spans: &[Range<usize>], demand: &Demand) {
        if spans.is_empty() {
            return;
        }
        let unparsed = self
            .unparsed
            .get_or_insert_with(|| Box::new(Unparsed::new(demand.clone())));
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
