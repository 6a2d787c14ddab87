//! Strings: short ones inline, long ones shared, charged and extended in place.

use std::cell::Cell;
use std::hash::{Hash, Hasher};
use std::ops::{Deref, Range};
use std::rc::Rc;

use bstr::ByteSlice;
use vbash_kernel::{Buffer, Lease, Result, tick_bytes};
use vbash_toolkit::format::Sink;

const MAX_SHORT: usize = 22;
/// The bytes that are handled between two ticks.
const STRIDE: usize = 256 << 10;

#[derive(Clone)]
pub(in crate::awk) enum Text {
    Short(u8, [u8; MAX_SHORT]),
    Long(Rc<Long>),
}

pub(in crate::awk) struct Long {
    bytes: Buffer,
    /// How far characters have been counted, and where the last look-up ended. They keep a loop over a string's
    /// characters linear.
    counted: Cell<Mark>,
    cursor: Cell<Mark>,
}

/// One place in a string, in both units.
#[derive(Clone, Copy, Default)]
struct Mark {
    characters: usize,
    bytes: usize,
}

impl Mark {
    /// Moves on through UTF-8 `text` until `characters` are behind it, or to the end.
    fn advance(mut self, text: &[u8], characters: usize) -> Result<Self> {
        while self.characters < characters && self.bytes < text.len() {
            let rest = &text[self.bytes..];
            let window = &rest[..rest.len().min(characters - self.characters).min(STRIDE)];
            let ascii_len = window.find_non_ascii_byte().unwrap_or(window.len());
            tick_bytes(ascii_len)?;
            self.characters += ascii_len.max(1);
            self.bytes += if ascii_len > 0 {
                ascii_len
            } else {
                character_len(rest, true)
            };
        }
        Ok(self)
    }
}

/// The length of the first character. An invalid byte counts as one.
pub(in crate::awk) fn character_len(text: &[u8], is_utf8: bool) -> usize {
    match bstr::decode_utf8(text) {
        (Some(_), len) if is_utf8 => len,
        _ => text.len().min(1),
    }
}

#[inline]
pub(in crate::awk) fn count_characters(text: &[u8], is_utf8: bool) -> Result<usize> {
    if !is_utf8 || (text.len() < STRIDE && text.is_ascii()) {
        return Ok(text.len());
    }
    Ok(Mark::default().advance(text, usize::MAX)?.characters)
}

impl Long {
    fn with_capacity(capacity: usize) -> Result<Self> {
        let mut bytes = Buffer::with_capacity(capacity)?;
        bytes.hold(Lease::new(size_of::<Self>() * 2)?);
        Ok(Self {
            bytes,
            counted: Cell::default(),
            cursor: Cell::default(),
        })
    }

    #[inline]
    fn extend(&mut self, bytes: &[u8]) -> Result<()> {
        // They may complete a character whose start was counted as invalid bytes.
        if bytes.first().is_some_and(|first| first & 0xc0 == 0x80) {
            self.forget_marks();
        }
        if bytes.len() < STRIDE {
            return self.bytes.extend_from_slice(bytes);
        }
        self.bytes.reserve(bytes.len())?;
        bytes.chunks(STRIDE).try_for_each(|chunk| {
            tick_bytes(STRIDE).and_then(|()| self.bytes.extend_from_slice(chunk))
        })
    }

    fn forget_marks(&mut self) {
        (self.counted, self.cursor) = Default::default();
    }
}

impl Text {
    pub(in crate::awk) const EMPTY: Self = Self::Short(0, [0; MAX_SHORT]);

    #[inline]
    pub(in crate::awk) fn new(bytes: &[u8]) -> Result<Self> {
        if bytes.len() > MAX_SHORT {
            return Self::long(bytes, b"", bytes.len());
        }
        let mut inline = [0; MAX_SHORT];
        inline[..bytes.len()].copy_from_slice(bytes);
        Ok(Self::Short(bytes.len() as u8, inline))
    }

    fn long(head: &[u8], tail: &[u8], capacity: usize) -> Result<Self> {
        let mut long = Long::with_capacity(capacity)?;
        long.extend(head)?;
        long.extend(tail)?;
        Ok(Self::Long(Rc::new(long)))
    }

    /// Replaces the content, in the same allocation if nothing else holds it.
    #[inline]
    pub(in crate::awk) fn assign(&mut self, bytes: &[u8]) -> Result<()> {
        if let Self::Long(shared) = self
            && let Some(long) = Rc::get_mut(shared)
        {
            long.bytes.clear();
            long.forget_marks();
            return long.extend(bytes);
        }
        Self::new(bytes).map(|text| *self = text)
    }

    pub(in crate::awk) fn character_count(&self, is_utf8: bool) -> Result<usize> {
        match self {
            Self::Long(long) if is_utf8 => {
                long.counted
                    .set(long.counted.get().advance(self, usize::MAX)?);
                Ok(long.counted.get().characters)
            }
            _ => count_characters(self, is_utf8),
        }
    }

    /// The bytes of up to `count` characters, after the first `skipped`.
    pub(in crate::awk) fn locate(
        &self,
        skipped: usize,
        count: usize,
        is_utf8: bool,
    ) -> Result<Range<usize>> {
        let end = skipped.saturating_add(count);
        if self.character_count(is_utf8)? == self.len() {
            return Ok(skipped.min(self.len())..end.min(self.len()));
        }
        let start = match self {
            Self::Short(..) => Mark::default().advance(self, skipped)?,
            Self::Long(long) => {
                let from = Some(long.cursor.get()).filter(|cursor| cursor.characters <= skipped);
                long.cursor
                    .set(from.unwrap_or_default().advance(self, skipped)?);
                long.cursor.get()
            }
        };
        Ok(start.bytes..start.advance(self, end)?.bytes)
    }
}

impl Sink for Text {
    #[inline]
    fn put(&mut self, bytes: &[u8]) -> Result<()> {
        match self {
            Self::Short(len, inline) => {
                if let Some(room) =
                    inline.get_mut(usize::from(*len)..usize::from(*len) + bytes.len())
                {
                    room.copy_from_slice(bytes);
                    *len += bytes.len() as u8;
                    return Ok(());
                }
            }
            Self::Long(shared) => {
                if let Some(long) = Rc::get_mut(shared) {
                    return long.extend(bytes);
                }
            }
        }
        Self::long(self, bytes, self.len() + bytes.len() + MAX_SHORT).map(|text| *self = text)
    }
}

impl Default for Text {
    fn default() -> Self {
        Self::EMPTY
    }
}

impl Deref for Text {
    type Target = [u8];

    #[inline]
    fn deref(&self) -> &[u8] {
        match self {
            Self::Short(len, inline) => &inline[..usize::from(*len)],
            Self::Long(long) => &long.bytes,
        }
    }
}

impl PartialEq for Text {
    #[inline]
    fn eq(&self, other: &Self) -> bool {
        match (self, other) {
            // The unused bytes are always zero.
            (Self::Short(len, inline), Self::Short(other_len, other)) => {
                len == other_len && inline == other
            }
            _ => **self == **other,
        }
    }
}

impl Eq for Text {}

impl Hash for Text {
    #[inline]
    fn hash<H: Hasher>(&self, state: &mut H) {
        state.write(self);
    }
}
