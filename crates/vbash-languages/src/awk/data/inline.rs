//! The bytes of a string that is short enough to need no allocation.

use std::ops::Range;

use super::scan::{self, CHUNK};

pub(super) const CAPACITY: usize = 22;
const TAIL: usize = CAPACITY - CHUNK;

/// For each length, the bits of a chunk that so many bytes take.
static USED_BITS: [u128; CAPACITY + 1] = {
    let mut masks = [u128::MAX; CAPACITY + 1];
    let mut len = 0;
    while len < CHUNK {
        masks[len] = (1 << (8 * len)) - 1;
        len += 1;
    }
    masks
};

/// The unused bytes are zero, so that whole words can be compared and hashed.
#[derive(Clone, Copy)]
#[repr(C)]
pub(in crate::awk) struct Inline {
    len: u8,
    bytes: [u8; CAPACITY],
}

impl Inline {
    pub(super) const EMPTY: Self = Self {
        len: 0,
        bytes: [0; CAPACITY],
    };

    /// Takes on a `part` of `source`, which must fit.
    #[inline(always)]
    pub(super) fn assign(&mut self, source: &[u8], part: Range<usize>) {
        let len = part.end - part.start;
        let head = scan::load(source, part.start) & USED_BITS[len];
        let tail = match source[..part.end].last_chunk() {
            Some(last) if len > CHUNK => u64::from_le_bytes(*last) >> (8 * (CHUNK + 8 - len)),
            _ => 0,
        };
        self.len = len as u8;
        self.bytes[..CHUNK].copy_from_slice(&head.to_le_bytes());
        self.bytes[CHUNK..].copy_from_slice(&tail.to_le_bytes()[..TAIL]);
    }

    /// Tells whether there was room.
    #[inline]
    pub(super) fn append(&mut self, more: &[u8]) -> bool {
        let start = usize::from(self.len);
        let Some(room) = self.bytes.get_mut(start..start + more.len()) else {
            return false;
        };
        room.copy_from_slice(more);
        self.len += more.len() as u8;
        true
    }

    #[inline(always)]
    pub(super) fn bytes(&self) -> &[u8] {
        &self.bytes[..usize::from(self.len)]
    }

    /// The bytes and the zeros after them.
    #[inline(always)]
    pub(super) fn padded(&self) -> &[u8] {
        &self.bytes
    }

    /// The bytes, and then the length. Two strings are equal if these are.
    #[inline(always)]
    pub(super) fn words(&self) -> [u64; 3] {
        let word = |start: usize, len: usize| {
            let mut word = [0; 8];
            word[..len].copy_from_slice(&self.bytes[start..start + len]);
            u64::from_le_bytes(word)
        };
        let tail = word(CHUNK, 4) | word(CHUNK + 4, TAIL - 4) << 32;
        [word(0, 8), word(8, 8), tail | u64::from(self.len) << 56]
    }

    #[inline(always)]
    pub(super) fn is_ascii(&self) -> bool {
        let [first, second, third] = self.words();
        (first | second | third) & 0x8080_8080_8080_8080 == 0
    }

    #[inline(always)]
    pub(super) fn small_integer(&self) -> Option<u32> {
        scan::digits(self.words()[0], self.len.into())
    }
}
