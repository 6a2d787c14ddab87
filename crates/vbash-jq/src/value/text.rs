//! Strings. Short ones, which most keys are, need no allocation.

use std::fmt;
use std::ops::Deref;
use std::rc::Rc;

use bstr::ByteSlice;
use vbash_kernel::{Buffer, Lease, or_unwind, release};

use super::boxed_buffer;
use crate::tick_bytes;

const INLINE_BYTES: usize = 22;
const FIRST_CAPACITY: usize = 56;
/// Copied or scanned between two ticks.
const STEP: usize = 64 << 10;

/// A string of valid UTF-8. It derefs to its bytes.
#[derive(Clone)]
pub struct Text(Storage);

#[derive(Clone)]
enum Storage {
    Inline {
        len: u8,
        bytes: [u8; INLINE_BYTES],
    },
    Exact(Exact),
    /// With room to append to it.
    Shared(Rc<Buffer>),
}

/// Bytes in one allocation of their size, which the last clone stops paying for.
#[derive(Clone)]
struct Exact(Rc<[u8]>);

impl Exact {
    fn new(bytes: &[u8]) -> Self {
        std::mem::forget(or_unwind(Lease::new(Self::cost(bytes))));
        Self(bytes.into())
    }

    /// With the counts of references, and the allocator's header and padding.
    fn cost(bytes: &[u8]) -> usize {
        (bytes.len() + 24).next_multiple_of(16)
    }
}

impl Drop for Exact {
    #[inline]
    fn drop(&mut self) {
        if Rc::strong_count(&self.0) == 1 {
            release(Self::cost(&self.0));
        }
    }
}

/// Inline bytes as two numbers, which overlap a little.
type Words = (u128, u64);

#[inline(always)]
fn words(bytes: &[u8; INLINE_BYTES]) -> Words {
    let head = bytes.first_chunk().copied().unwrap_or_default();
    let tail = bytes.last_chunk().copied().unwrap_or_default();
    (u128::from_ne_bytes(head), u64::from_ne_bytes(tail))
}

/// The first `len` bytes of `window`, followed by zeros. Bytes of a fixed number are handled without a call.
#[inline(always)]
fn padded(window: &[u8; INLINE_BYTES], len: usize) -> Words {
    const MASKS: [[u8; INLINE_BYTES]; 2] = [[0xff; INLINE_BYTES], [0; INLINE_BYTES]];
    let mask = MASKS.as_flattened()[INLINE_BYTES - len..].first_chunk();
    let mask = words(mask.unwrap_or(&MASKS[1]));
    let window = words(window);
    (window.0 & mask.0, window.1 & mask.1)
}

impl Text {
    /// Any bytes. What is not UTF-8 becomes U+FFFD.
    pub fn lossy(bytes: &[u8]) -> Self {
        if bytes.len() <= STEP && str::from_utf8(bytes).is_ok() {
            return Self::valid(bytes);
        }
        let mut text = Self::default();
        text.push_lossy(bytes);
        text
    }

    /// Bytes that are known to be UTF-8.
    #[inline]
    pub(crate) fn valid(bytes: &[u8]) -> Self {
        if (INLINE_BYTES + 1..=STEP).contains(&bytes.len()) {
            return Self(Storage::Exact(Exact::new(bytes)));
        }
        let mut text = Self::default();
        text.push(bytes);
        text
    }

    /// The first `len` of some bytes, which are known to be UTF-8.
    #[inline(always)]
    pub(crate) fn valid_prefix(bytes: &[u8], len: usize) -> Self {
        match bytes.first_chunk() {
            Some(window) if len <= INLINE_BYTES => {
                let (head, tail) = padded(window, len);
                let mut bytes = [0; INLINE_BYTES];
                bytes[INLINE_BYTES - size_of::<u64>()..].copy_from_slice(&tail.to_ne_bytes());
                bytes[..size_of::<u128>()].copy_from_slice(&head.to_ne_bytes());
                let len = len as u8;
                Self(Storage::Inline { len, bytes })
            }
            _ => Self::valid(&bytes[..len]),
        }
    }

    /// Whether it is the first `len` of some bytes.
    #[inline(always)]
    pub(crate) fn is_prefix_of(&self, other: &[u8], len: usize) -> bool {
        match (&self.0, other.first_chunk()) {
            (Storage::Inline { len: own, bytes }, Some(window)) if len <= INLINE_BYTES => {
                usize::from(*own) == len && words(bytes) == padded(window, len)
            }
            _ => self[..] == other[..len],
        }
    }

    /// Some texts, one after another.
    pub(crate) fn joined(parts: &[Self]) -> Self {
        const MAX_ON_STACK: usize = 256;
        let total = parts.iter().map(|part| part.len()).sum();
        if total > MAX_ON_STACK {
            let mut text = Self::with_capacity(total);
            parts.iter().for_each(|part| text.push(part));
            return text;
        }
        let mut bytes = [0; MAX_ON_STACK];
        let mut len = 0;
        for part in parts {
            bytes[len..][..part.len()].copy_from_slice(part);
            len += part.len();
        }
        Self::valid_prefix(&bytes, len)
    }

    /// An empty text that is about to be appended to.
    pub(crate) fn with_capacity(capacity: usize) -> Self {
        Self(Storage::Shared(Rc::new(boxed_buffer(capacity))))
    }

    pub(super) fn is_inline(&self) -> bool {
        matches!(self.0, Storage::Inline { .. })
    }

    /// The same without spare room, once it is complete.
    pub(crate) fn trimmed(self) -> Self {
        match &self.0 {
            Storage::Shared(buffer) if buffer.len() <= STEP => Self::valid(buffer),
            _ => self,
        }
    }

    /// Appends any bytes, as [`lossy`](Self::lossy) reads them.
    pub fn push_lossy(&mut self, mut bytes: &[u8]) {
        if bytes.is_ascii() {
            return self.push(bytes);
        }
        while let Err(error) = str::from_utf8(bytes) {
            let (valid, rest) = bytes.split_at(error.valid_up_to());
            tick_bytes(valid.len());
            self.push(valid);
            self.push_char(char::REPLACEMENT_CHARACTER);
            // As in jq, a first byte and the continuation bytes that it announces make one bad character.
            let announced = if matches!(rest[0], 0xc2..=0xf4) {
                rest[0].leading_ones() as usize - 1
            } else {
                0
            };
            bytes = &rest[1 + rest[1..]
                .iter()
                .take(announced)
                .take_while(|&&byte| !starts_char(byte))
                .count()..];
        }
        self.push(bytes);
    }

    pub(crate) fn push_char(&mut self, character: char) {
        self.push(character.encode_utf8(&mut [0; 4]).as_bytes());
    }

    #[inline]
    pub(crate) fn push(&mut self, more: &[u8]) {
        if let Storage::Inline { len, bytes } = &mut self.0
            && let Some(room) = bytes[usize::from(*len)..].get_mut(..more.len())
        {
            room.copy_from_slice(more);
            *len += more.len() as u8;
        } else {
            self.push_shared(more);
        }
    }

    fn push_shared(&mut self, more: &[u8]) {
        if more.is_empty() {
            return;
        }
        if self.is_inline() && self.is_empty() && more.len() <= STEP {
            self.0 = Storage::Exact(Exact::new(more));
            return;
        }
        if let Storage::Shared(shared) = &mut self.0
            && let Some(buffer) = Rc::get_mut(shared)
        {
            return append(buffer, more);
        }
        // A text that has begun to grow is likely to go on, and each move to a larger place takes time.
        let mut buffer = boxed_buffer((self.len() + more.len()).max(FIRST_CAPACITY));
        append(&mut buffer, self);
        append(&mut buffer, more);
        self.0 = Storage::Shared(Rc::new(buffer));
    }

    /// This text `count` times over.
    pub(crate) fn repeated(&self, count: usize) -> Self {
        let total = self.len() * count;
        let mut buffer = boxed_buffer(total);
        let copies = (STEP / self.len().max(1)).min(count);
        let block: &[u8] = if copies > 1 {
            &self.repeat(copies)
        } else {
            self
        };
        while buffer.len() < total {
            let left = total - buffer.len();
            append(&mut buffer, &block[..block.len().min(left)]);
        }
        Self(Storage::Shared(Rc::new(buffer)))
    }

    /// How many characters it has.
    pub(crate) fn char_count(&self) -> usize {
        Self::count_chars(self)
    }

    pub(crate) fn count_chars(bytes: &[u8]) -> usize {
        pieces(bytes)
            .map(|piece| piece.iter().filter(|&&byte| starts_char(byte)).count())
            .sum()
    }

    /// The characters from `start` up to `end`.
    pub(crate) fn slice(&self, start: usize, end: usize) -> Self {
        let rest = &self[offset_of_char(self, start)..];
        Self::valid(&rest[..offset_of_char(rest, end - start)])
    }

    /// Its bytes, in pieces between which it ticks.
    pub(crate) fn pieces(&self) -> impl Iterator<Item = &[u8]> {
        pieces(self)
    }
}

fn pieces(bytes: &[u8]) -> impl Iterator<Item = &[u8]> {
    bytes.chunks(STEP).inspect(|piece| tick_bytes(piece.len()))
}

#[inline]
fn append(buffer: &mut Buffer, more: &[u8]) {
    if more.len() <= STEP {
        tick_bytes(more.len());
        return or_unwind(buffer.extend_from_slice(more));
    }
    or_unwind(buffer.reserve(more.len()));
    pieces(more).for_each(|piece| or_unwind(buffer.extend_from_slice(piece)));
}

fn starts_char(byte: u8) -> bool {
    byte & 0xc0 != 0x80
}

fn offset_of_char(bytes: &[u8], index: usize) -> usize {
    let mut starts = pieces(bytes)
        .flatten()
        .enumerate()
        .filter(|&(_, &byte)| starts_char(byte));
    starts.nth(index).map_or(bytes.len(), |(offset, _)| offset)
}

impl Default for Text {
    #[inline]
    fn default() -> Self {
        Self(Storage::Inline {
            len: 0,
            bytes: [0; INLINE_BYTES],
        })
    }
}

impl Deref for Text {
    type Target = [u8];

    #[inline]
    fn deref(&self) -> &[u8] {
        match &self.0 {
            Storage::Inline { len, bytes } => &bytes[..usize::from(*len)],
            Storage::Exact(exact) => &exact.0,
            Storage::Shared(buffer) => buffer,
        }
    }
}

impl PartialEq for Text {
    #[inline]
    fn eq(&self, other: &Self) -> bool {
        match (&self.0, &other.0) {
            // The unused bytes are zero, and whole arrays compare without a call.
            (
                Storage::Inline { len, bytes },
                Storage::Inline {
                    len: other_len,
                    bytes: other_bytes,
                },
            ) => len == other_len && bytes == other_bytes,
            _ => **self == **other,
        }
    }
}

impl From<&str> for Text {
    fn from(text: &str) -> Self {
        Self::valid(text.as_bytes())
    }
}

/// For messages, which are not charged, and so show only the start of a huge text.
impl fmt::Display for Text {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(
            f,
            "{}{}",
            self[..self.len().min(STEP)].as_bstr(),
            if self.len() > STEP { "..." } else { "" }
        )
    }
}
