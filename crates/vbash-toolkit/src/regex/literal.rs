//! Searching for plain text, a window at a time so that ticks stay close together.

use memchr::memmem::Finder;
use regex_automata::Span;
use vbash_kernel::{Result, tick_bytes};

const WINDOW: usize = 256 << 10;

/// Several texts to search for at once.
pub(super) type LiteralSet = regex_automata::util::prefilter::Prefilter;

/// One text to search for.
pub(super) struct Literal(Box<Finder<'static>>);

impl Literal {
    pub(super) fn new(text: &[u8]) -> Self {
        Self(Box::new(Finder::new(text).into_owned()))
    }

    pub(super) fn len(&self) -> usize {
        self.0.needle().len()
    }

    /// Whether it is likely to occur on most lines.
    pub(super) fn is_short(&self) -> bool {
        self.len() < 3
    }

    #[inline]
    pub(super) fn find(&self, text: &[u8], start: usize) -> Result<Option<usize>> {
        find_by_window(text, start, self.len(), |window| self.0.find(window))
    }
}

/// Where the first of several texts starts.
pub(super) fn find_any(literals: &LiteralSet, text: &[u8], start: usize) -> Result<Option<usize>> {
    find_by_window(text, start, literals.max_needle_len(), |window| {
        let found = literals.find(window, Span::from(0..window.len()))?;
        Some(found.start)
    })
}

/// Runs `find` on windows that share `overlap` bytes, so that nothing of that length is cut in two and missed.
#[inline]
pub(super) fn find_by_window(
    text: &[u8],
    mut start: usize,
    overlap: usize,
    find: impl Fn(&[u8]) -> Option<usize>,
) -> Result<Option<usize>> {
    loop {
        let end = text.len().min(start + WINDOW + 2 * overlap);
        let found = find(&text[start..end]);
        tick_bytes(found.unwrap_or(end - start))?;
        if found.is_some() || end == text.len() {
            return Ok(found.map(|offset| start + offset));
        }
        start = end - overlap;
    }
}
