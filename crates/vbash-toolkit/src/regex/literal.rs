//! Searching for plain text, a window at a time so that ticks stay close together.

use memchr::memmem::Finder;
use regex_automata::Span;
use regex_automata::util::prefilter::Prefilter;
use smallvec::SmallVec;
use vbash_kernel::{Result, or_unwind, tick, tick_bytes};

const WINDOW: usize = 256 << 10;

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
pub(super) fn find_any(prefixes: &Prefilter, text: &[u8], start: usize) -> Result<Option<usize>> {
    find_by_window(text, start, prefixes.max_needle_len(), |window| {
        prefixes
            .find(window, Span::from(0..window.len()))
            .map(|span| span.start)
    })
}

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

/// The alternatives of a long list of plain texts, sorted so that those at a position are found without trying each.
pub(super) struct Words(Vec<(Box<[u8]>, usize)>);

impl Words {
    pub(super) fn new<'a>(words: impl Iterator<Item = &'a [u8]>) -> Self {
        let mut ranked: Vec<_> = words.map(Box::<[u8]>::from).zip(0..).collect();
        ranked.sort_unstable_by(|a, b| or_unwind(tick_bytes(a.0.len()).map(|()| a.cmp(b))));
        ranked.dedup_by(|later, first| later.0 == first.0);
        Self(ranked)
    }

    /// The rank and length of each word that `text` starts with, the last listed first.
    pub(super) fn prefixes_of(&self, text: &[u8]) -> Result<SmallVec<[(usize, usize); 4]>> {
        let mut found = SmallVec::<[_; 4]>::new();
        let mut candidates = &self.0[..];
        for (depth, byte) in text.iter().enumerate() {
            candidates =
                &candidates[candidates.partition_point(|(word, _)| word.get(depth) < Some(byte))..];
            candidates = &candidates
                [..candidates.partition_point(|(word, _)| word.get(depth) == Some(byte))];
            match candidates.first() {
                None => break,
                Some((word, rank)) if word.len() == depth + 1 => found.push((*rank, word.len())),
                Some(_) => tick()?,
            }
        }
        found.sort_unstable_by(|a, b| b.cmp(a));
        Ok(found)
    }
}
