//! Where a match and its groups lie.

use std::ops::Range;

use smallvec::SmallVec;
use vbash_kernel::Result;

use super::Regex;
use super::backtrack::UNSET;
use super::set::char_len;

/// The byte ranges of a match, which is group 0, and of its groups.
#[derive(Clone, Debug)]
pub struct Captures {
    /// The start and the end of each group. There is always group 0.
    slots: SmallVec<[usize; 8]>,
}

impl Captures {
    #[inline]
    pub(super) fn new(slots: &[usize]) -> Self {
        Self {
            slots: SmallVec::from_slice(slots),
        }
    }

    #[inline]
    pub(super) fn slots(&self) -> &[usize] {
        &self.slots
    }

    /// The whole match.
    #[inline]
    pub fn range(&self) -> Range<usize> {
        self.slots[0]..self.slots[1]
    }

    /// A group, if it took part in the match.
    #[inline]
    pub fn get(&self, group: usize) -> Option<Range<usize>> {
        let (pairs, _) = self.slots.as_chunks();
        let &[start, end] = pairs.get(group)?;
        (end != UNSET).then_some(start..end)
    }

    /// What a group matched in `text`: nothing if it took no part.
    #[inline]
    pub fn text<'a>(&self, group: usize, text: &'a [u8]) -> &'a [u8] {
        self.get(group)
            .and_then(|range| text.get(range))
            .unwrap_or_default()
    }
}

/// The iterator of [`Regex::matches`].
pub struct Matches<'a> {
    regex: &'a Regex,
    text: &'a [u8],
    start: usize,
    previous_end: Option<usize>,
}

impl<'a> Matches<'a> {
    #[inline]
    pub(super) fn new(regex: &'a Regex, text: &'a [u8], start: usize) -> Self {
        Self {
            regex,
            text,
            start,
            previous_end: None,
        }
    }

    #[inline]
    fn advance(&mut self) -> Result<Option<Captures>> {
        while let Some(captures) = self.regex.captures_at(self.text, self.start)? {
            let range = captures.range();
            self.start = range.end;
            // The same empty match would be found again.
            if range.is_empty() {
                self.start += char_len(&self.text[range.end..], self.regex.options.utf8);
            }
            // Only an empty match can end where the previous one did, and it does not count.
            if self.previous_end != Some(range.end) {
                self.previous_end = Some(range.end);
                return Ok(Some(captures));
            }
        }
        Ok(None)
    }
}

impl Iterator for Matches<'_> {
    type Item = Result<Captures>;

    #[inline]
    fn next(&mut self) -> Option<Self::Item> {
        self.advance().transpose()
    }
}
