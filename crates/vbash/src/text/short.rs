//! A string that lies within its own three words.

use std::num::NonZeroU64;

use zerocopy::IntoBytes;

pub(super) const CAPACITY: usize = 22;

/// The bytes, then padding, and last the length. No word is zero, which leaves a whole word to mark a long string.
/// With a mark of one byte, every move would copy the other 23 in pieces that overlap, and those stall the processor.
#[derive(Clone, Copy)]
pub(super) struct Short([NonZeroU64; 3]);

/// For each length, the padding and the length byte as little-endian words.
const PADDING: [[u64; 3]; CAPACITY + 1] = {
    let mut table = [[0; 3]; CAPACITY + 1];
    let mut length = 0;
    while length <= CAPACITY {
        let mut index = length;
        while index <= CAPACITY {
            table[length][index / 8] |= 0xff << (8 * (index % 8));
            index += 1;
        }
        table[length][2] |= (length as u64) << 56;
        length += 1;
    }
    table
};

/// The bytes as little-endian words. A few loads that overlap cost less than a call of `memcpy`.
#[inline(always)]
fn words(source: &[u8]) -> [u64; 3] {
    let length = source.len();
    if let (Some(first), Some(last)) = (source.first_chunk(), source.last_chunk()) {
        let first = u64::from_le_bytes(*first);
        // The bytes that follow the last whole word.
        let tail = u64::from_le_bytes(*last) >> 8 >> (8 * (7 - length % 8));
        return match source[8..].first_chunk() {
            Some(second) => [first, u64::from_le_bytes(*second), tail],
            None => [first, tail, 0],
        };
    }
    if let (Some(first), Some(last)) = (source.first_chunk(), source.last_chunk()) {
        let first = u64::from(u32::from_le_bytes(*first));
        let last = u64::from(u32::from_le_bytes(*last));
        return [first | last << (8 * (length - 4)), 0, 0];
    }
    if length == 0 {
        return [0; 3];
    }
    let byte = |index: usize| u64::from(source[index]) << (8 * index);
    [byte(0) | byte(length / 2) | byte(length - 1), 0, 0]
}

impl Short {
    /// A constant of at most [`CAPACITY`] bytes.
    pub const fn constant(source: &[u8]) -> Self {
        let mut words = PADDING[source.len()];
        let mut index = 0;
        while index < source.len() {
            words[index / 8] |= (source[index] as u64) << (8 * (index % 8));
            index += 1;
        }
        Self::from_words(words).expect("a constant holds no null bytes")
    }

    #[inline(always)]
    const fn from_words([first, second, third]: [u64; 3]) -> Option<Self> {
        match (
            NonZeroU64::new(first.to_le()),
            NonZeroU64::new(second.to_le()),
            NonZeroU64::new(third.to_le()),
        ) {
            (Some(first), Some(second), Some(third)) => Some(Self([first, second, third])),
            _ => None,
        }
    }

    /// Gives `None` if the bytes do not fit, or if a whole word of them is null.
    #[inline(always)]
    pub fn new(source: &[u8]) -> Option<Self> {
        let padding = PADDING.get(source.len())?;
        let [first, second, third] = words(source);
        Self::from_words([first | padding[0], second | padding[1], third | padding[2]])
    }

    #[inline]
    pub fn from_integer(number: i64) -> Self {
        // The longest number has 20 bytes.
        let short = Self::new(itoa::Buffer::new().format(number).as_bytes());
        short.unwrap_or(const { Self::constant(b"") })
    }

    /// Gives false, and changes nothing, if the result would not be short.
    pub fn append(&mut self, tail: &[u8]) -> bool {
        let start = self.bytes().len();
        let end = start + tail.len();
        if end > CAPACITY {
            return false;
        }
        let mut bytes = [0; size_of::<Self>()];
        bytes.copy_from_slice(self.0.as_bytes());
        bytes[start..end].copy_from_slice(tail);
        Self::new(&bytes[..end])
            .map(|joined| *self = joined)
            .is_some()
    }

    #[inline(always)]
    pub fn bytes(&self) -> &[u8] {
        let bytes = self.0.as_bytes();
        &bytes[..usize::from(bytes[CAPACITY + 1]).min(CAPACITY)]
    }
}

impl PartialEq for Short {
    /// Word by word, since one that has just been built was stored that way.
    #[inline(always)]
    fn eq(&self, Self(other): &Self) -> bool {
        self.0[0] == other[0] && self.0[2] == other[2] && self.0[1] == other[1]
    }
}

#[cfg(test)]
mod tests {
    use super::{CAPACITY, Short};
    use crate::text::Text;

    #[test]
    fn every_length_keeps_its_bytes() {
        let source: Vec<u8> = (200..=255).collect();
        for length in 0..=CAPACITY {
            let bytes = &source[..length];
            assert!(Short::new(bytes) == Some(Short::constant(bytes)));
            assert_eq!(Short::constant(bytes).bytes(), bytes);
        }
        assert!(Short::new(&source[..=CAPACITY]).is_none());
    }

    #[test]
    fn null_bytes_survive_in_a_text() {
        for length in 0..=CAPACITY {
            let nulls = vec![0; length];
            let mut grown = Text::EMPTY;
            for _ in 0..length {
                grown.append(&[0]).unwrap();
            }
            assert_eq!(*grown, *nulls);
            assert_eq!(grown, Text::new(&nulls).unwrap());
        }
    }
}
