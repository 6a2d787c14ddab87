//! An index of short texts, which finds all of them in one pass however many there are.
//!
//! A gram is up to eight bytes, packed into a word with the last byte lowest. Bytes are folded, so that a gram also
//! stands for its letters in the other case. A hit is therefore only a candidate.

use std::ops::ControlFlow;

use vbash_kernel::{Buffer, Result, tick, tick_bytes};

pub(super) const MAX_LEN: usize = 8;
/// Grams of this length rule out much more than shorter ones, so the two kinds are sieved apart.
pub(super) const LONG: usize = 4;
const STRIDE: usize = 8 << 10;
const NO_ENTRY: u32 = u32::MAX;

/// No folded byte is zero, so grams of different lengths differ.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(super) struct Gram(u64);

impl Gram {
    /// With one more byte at its end. The first is lost once it is full.
    #[inline]
    pub(super) fn then(self, byte: u8) -> Self {
        Self(self.0 << 8 | u64::from(byte | 0x20))
    }

    pub(super) fn len(self) -> usize {
        MAX_LEN - self.0.leading_zeros() as usize / 8
    }

    /// Its last `len` bytes.
    #[inline]
    fn tail(self, len: usize) -> Self {
        Self(self.0 & u64::MAX >> (64 - 8 * len))
    }
}

/// A value for each gram, which grams with the same hash share.
pub(super) struct Table<T> {
    slots: Buffer<T>,
    shift: u32,
}

impl<T: Clone> Table<T> {
    pub(super) fn new(min_len: usize, initial: T) -> Result<Self> {
        let len = min_len.max(2).next_power_of_two();
        let mut slots = Buffer::with_capacity(len)?;
        slots.resize(len, initial)?;
        let shift = 64 - len.trailing_zeros();
        Ok(Self { slots, shift })
    }

    #[inline]
    fn index(&self, gram: Gram) -> usize {
        // Fibonacci hashing.
        (gram.0.wrapping_mul(0x9e37_79b9_7f4a_7c15) >> self.shift) as usize
    }

    #[inline]
    pub(super) fn get(&self, gram: Gram) -> &T {
        &self.slots[self.index(gram)]
    }

    pub(super) fn get_mut(&mut self, gram: Gram) -> &mut T {
        let index = self.index(gram);
        &mut self.slots[index]
    }
}

/// A gram that every match of a pattern holds.
#[derive(Clone, Copy)]
pub(super) struct Key {
    pub(super) gram: Gram,
    pub(super) pattern: u32,
    /// How far into a match the gram ends, if the pattern has a fixed length.
    pub(super) end: u32,
}

pub(super) struct Index {
    /// By the tail of a gram, one bit for each length of the grams that end so.
    sieve: Table<u8>,
    /// The lengths of those tails: that of the shortest long gram, and of the shortest of all.
    long_tail: usize,
    short_tail: usize,
    /// The first key of each chain, and the one after each key.
    heads: Table<u32>,
    keys: Buffer<(Key, u32)>,
}

impl Index {
    pub(super) fn new(keys: &[Key]) -> Result<Self> {
        let lengths = || keys.iter().map(|key| key.gram.len());
        let mut index = Self {
            sieve: Table::new((64 * keys.len()).clamp(16 << 10, 1 << 20), 0)?,
            long_tail: lengths()
                .filter(|&len| len >= LONG)
                .min()
                .unwrap_or(MAX_LEN),
            short_tail: lengths().min().unwrap_or(MAX_LEN),
            heads: Table::new(4 * keys.len(), NO_ENTRY)?,
            keys: Buffer::with_capacity(keys.len())?,
        };
        for &key in keys {
            tick()?;
            let len = key.gram.len();
            let tail = if len >= LONG {
                index.long_tail
            } else {
                index.short_tail
            };
            *index.sieve.get_mut(key.gram.tail(tail)) |= 1 << (len - 1);
            let position = index.keys.len() as u32;
            let next = std::mem::replace(index.heads.get_mut(key.gram), position);
            index.keys.push((key, next))?;
        }
        Ok(index)
    }

    /// Gives `hit` each key that occurs in `text`, with where it ends, in that order. It tells whether `hit` broke off.
    ///
    /// `narrow` gets the lengths of the grams that may end at a position, a bit for each, and keeps those that matter.
    #[inline]
    pub(super) fn scan(
        &self,
        text: &[u8],
        narrow: impl Fn(u8, usize) -> u8,
        mut hit: impl FnMut(Key, usize) -> Result<ControlFlow<()>>,
    ) -> Result<bool> {
        let mut recent = Gram::default();
        let mut at = 0;
        while at < text.len() {
            let stride = &text[at..text.len().min(at + STRIDE)];
            let (taken, mut lengths) = if self.short_tail < LONG {
                self.skip::<true>(stride, &mut recent)
            } else {
                self.skip::<false>(stride, &mut recent)
            };
            at += taken;
            tick_bytes(taken)?;
            lengths = narrow(lengths, at);
            while lengths != 0 {
                let len = lengths.trailing_zeros() as usize + 1;
                lengths &= lengths - 1;
                // Near the start, a longer tail would be a shorter one over again.
                if len > at {
                    break;
                }
                let gram = recent.tail(len);
                let mut position = *self.heads.get(gram);
                while let Some(&(key, next)) = self.keys.get(position as usize) {
                    tick()?;
                    if key.gram == gram && hit(key, at)?.is_break() {
                        return Ok(true);
                    }
                    position = next;
                }
            }
        }
        Ok(false)
    }

    /// Takes bytes up to where a gram may end. It gives their number, and the lengths that the gram may have.
    #[inline]
    fn skip<const HAS_SHORT: bool>(&self, text: &[u8], recent: &mut Gram) -> (usize, u8) {
        let mut gram = *recent;
        for (index, &byte) in text.iter().enumerate() {
            gram = gram.then(byte);
            let mut lengths = *self.sieve.get(gram.tail(self.long_tail));
            if HAS_SHORT {
                lengths |= self.sieve.get(gram.tail(self.short_tail));
            }
            if lengths != 0 {
                *recent = gram;
                return (index + 1, lengths);
            }
        }
        *recent = gram;
        (text.len(), 0)
    }
}
