//! Long alternations of plain texts, such as `grep -f` makes of a list of words.

use smallvec::SmallVec;
use vbash_kernel::{Result, or_unwind, tick, tick_bytes};

/// The alternatives, sorted and each once, so that those at a position are found without trying each.
pub(super) struct Words(Vec<Word>);

struct Word {
    text: Box<[u8]>,
    /// Its place in the pattern.
    rank: usize,
}

impl Words {
    /// It stops by unwinding, since a comparator cannot return an error.
    pub(super) fn new<'a>(texts: impl Iterator<Item = &'a [u8]>) -> Self {
        let mut words: Vec<Word> = texts
            .enumerate()
            .map(|(rank, text)| Word {
                text: text.into(),
                rank,
            })
            .collect();
        words.sort_unstable_by(|a, b| {
            or_unwind(tick_bytes(a.text.len()));
            (&a.text, a.rank).cmp(&(&b.text, b.rank))
        });
        words.dedup_by(|later, first| later.text == first.text);
        Self(words)
    }

    /// The rank and length of each word that `text` starts with, the last listed first.
    pub(super) fn prefixes_of(&self, text: &[u8]) -> Result<SmallVec<[(usize, usize); 4]>> {
        let mut found = SmallVec::<[_; 4]>::new();
        let mut candidates = &self.0[..];
        for (depth, byte) in text.iter().enumerate() {
            // The candidates agree with the text so far, so those with this byte next lie together.
            let first = candidates.partition_point(|word| word.text.get(depth) < Some(byte));
            candidates = &candidates[first..];
            let count = candidates.partition_point(|word| word.text.get(depth) == Some(byte));
            candidates = &candidates[..count];
            // A word that ends here sorts before those that go on.
            match candidates.first() {
                None => break,
                Some(word) if word.text.len() == depth + 1 => {
                    found.push((word.rank, word.text.len()))
                }
                Some(_) => tick()?,
            }
        }
        found.sort_unstable_by(|a, b| b.cmp(a));
        Ok(found)
    }
}
