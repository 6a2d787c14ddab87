//! Where the [`Parser`] works on whole values and not on tokens: reading them, and gathering them.

use vbash_kernel::{Buffer, or_unwind};

use super::items::Items;
use super::reader::next_token;
use super::{Demand, Parser};
use crate::{Array, Value};

impl Parser {
    /// Lets it leave out what is not wanted of each value.
    pub(crate) fn set_demand(&mut self, demand: Demand) {
        if !self.structure.is_streaming {
            self.structure.demand = demand;
        }
    }

    /// Starts to gather values into one array. The parser may add some itself, so [`slurp`](Self::slurp) each one
    /// that it gives before feeding it more.
    pub(crate) fn start_slurping(&mut self) {
        self.structure.slurped = Some(Items::new(self.structure.position));
    }

    pub(crate) fn slurp(&mut self, value: Value) {
        if let Some(items) = &mut self.structure.slurped {
            items.push(value);
        }
    }

    /// What has been gathered.
    pub(crate) fn take_slurped(&mut self) -> Array {
        self.structure
            .slurped
            .take()
            .map(Items::finish)
            .unwrap_or_default()
    }

    /// Reads a value, or several items of an array, in one go. It tells whether there was one that could be.
    #[inline]
    pub(super) fn whole_values(
        &mut self,
        text: &[u8],
        at: &mut usize,
    ) -> Result<bool, &'static str> {
        if !self.structure.takes_whole_value() {
            return Ok(false);
        }
        if self.structure.prefers_text() && self.keep_text(text, at) {
            return Ok(true);
        }
        if self.structure.is_in_array() {
            return self.items(text, at);
        }
        if !matches!(text[*at], b'[' | b'{') {
            return Ok(false);
        }
        let Some((value, end)) = self.reader.read(text, *at, self.structure.next_demand()) else {
            return Ok(false);
        };
        *at = end;
        self.structure.value(value).map(|()| true)
    }

    fn items(&mut self, text: &[u8], at: &mut usize) -> Result<bool, &'static str> {
        let first = *at;
        while let Some((item, end)) = self.reader.read(text, *at, self.structure.next_demand()) {
            match next_token(text, end) {
                Some((comma, b',')) => {
                    self.structure.push_item(item);
                    *at = next_token(text, comma + 1).map_or(text.len(), |(next, _)| next);
                }
                // Only what follows a word shows that it has ended.
                _ if !item.is_container() => break,
                _ => {
                    *at = end;
                    self.structure.value(item)?;
                    break;
                }
            }
        }
        Ok(*at > first)
    }

    /// Checks the next items and keeps their text. It tells whether there were any.
    #[inline(never)]
    fn keep_text(&mut self, text: &[u8], at: &mut usize) -> bool {
        let is_at_top = self.structure.is_at_top();
        let mut spans = Buffer::new();
        let mut start = *at;
        while let Some(end) = self.reader.skip(text, start) {
            *at = match next_token(text, end) {
                _ if is_at_top && matches!(text[start], b'[' | b'{' | b'"') => end,
                Some((comma, b',')) if !is_at_top => comma + 1,
                _ => break,
            };
            or_unwind(spans.push(start..end));
            start = next_token(text, *at).map_or(text.len(), |(next, _)| next);
        }
        self.structure.push_text(text, &spans);
        !spans.is_empty()
    }
}
