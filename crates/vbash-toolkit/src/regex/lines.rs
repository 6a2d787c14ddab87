//! Searching a buffer of many lines without looking at each, as grep does.

use std::ops::Range;

use vbash_kernel::Result;

use super::dfa::Dfa;
use super::prefilter::Prefilter;
use super::sample::{MIN_SAMPLE, RareLiterals};
use super::{Matcher, Regex};

impl Regex {
    /// The first line of `text` from `start` on that holds a match, without its `terminator`.
    pub fn find_line(
        &self,
        text: &[u8],
        mut start: usize,
        terminator: u8,
    ) -> Result<Option<Range<usize>>> {
        let rest = text.get(start..).unwrap_or_default();
        let prefilter = self.choose_prefilter(rest)?;
        while start < text.len() {
            let Some(at) = prefilter.find(text, start)? else {
                break;
            };
            let line = line_around(text, start, at, terminator);
            let is_match = match (&self.matcher, prefilter) {
                // Plain text needs no confirming, but it may hold a terminator and so run past the line.
                (Matcher::Literal(literal), _) => at + literal.len() <= line.end,
                (_, Prefilter::Required(_)) => {
                    self.confirm(&text[line.clone()], Some(at - line.start))?
                }
                _ => self.confirm(&text[line.clone()], None)?,
            };
            if is_match {
                return Ok(Some(line));
            }
            start = line.end + 1;
        }
        Ok(None)
    }

    /// The prefilter that is likely to pick the fewest lines of `text`.
    #[inline]
    fn choose_prefilter(&self, text: &[u8]) -> Result<Prefilter<'_>> {
        // The prefixes come with the DFA, so a short input does without them.
        let prefixes = self.dfa(text.len())?.and_then(Dfa::prefixes);
        let default = Prefilter::for_pattern(self.matcher.required(), prefixes);

        // The longest literal may be a common one in this input, such as a field's name in a log. So the first large
        // input is sampled, once. Plain text has no other literal to choose.
        let has_choice = self.matcher.program().is_some();
        let is_sampled = self.rare_literals.get().is_some();
        if has_choice && !is_sampled && text.len() >= MIN_SAMPLE {
            let rare = RareLiterals::choose(&self.tree.root, prefixes, default, text)?;
            // Another process may have sampled inside a tick. Either choice will do.
            self.rare_literals.get_or_init(|| rare);
        }
        Ok(match self.rare_literals.get() {
            Some(Some(rare)) => rare.prefilter(),
            _ => default,
        })
    }
}

/// The line that holds position `at`, without its terminator. It begins no earlier than `start`.
#[inline]
fn line_around(text: &[u8], start: usize, at: usize, terminator: u8) -> Range<usize> {
    let line_start = match memchr::memrchr(terminator, &text[start..at]) {
        Some(offset) => start + offset + 1,
        None => start,
    };
    let line_end = match memchr::memchr(terminator, &text[at..]) {
        Some(offset) => at + offset,
        None => text.len(),
    };
    line_start..line_end
}
