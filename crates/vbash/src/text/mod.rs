//! The shell's strings and names. Each charges its memory before it allocates and releases it when dropped,
//! so the code that uses them needs no limits of its own.

mod buffer;
mod census;
mod charge;
mod name;
mod saved;

use std::{borrow::Borrow, fmt, hash::Hash, ops::Deref, sync::Arc};

use bstr::ByteSlice;
use vbash_kernel::Result;

pub(crate) use buffer::Buffer;
pub(crate) use census::Census;
pub(crate) use charge::{
    Charge, ChargedVec, TryClone, check_room_to_keep, unshare, unshare_regardless,
};
pub(crate) use name::{Name, NameMap, is_identifier, is_name_byte, leading_identifier};
pub(crate) use saved::{SavedText, SharedTexts, StoredText};

const INLINE_CAPACITY: usize = 22;
/// What a shared string costs besides its bytes: the `Arc`, the `Buffer` and the allocator's headers.
const SHARED_OVERHEAD: usize = 80;

/// A byte string that is cheap to clone. Short ones need no allocation.
#[derive(Clone)]
pub(crate) struct Text(Storage);

#[derive(Clone)]
enum Storage {
    Inline {
        length: u8,
        bytes: [u8; INLINE_CAPACITY],
    },
    Shared(Arc<Buffer>),
}

impl Text {
    pub const EMPTY: Self = Self::short(b"");

    /// A constant of at most 22 bytes.
    pub const fn short(source: &'static [u8]) -> Self {
        Self::inline(source)
    }

    #[inline]
    const fn inline(source: &[u8]) -> Self {
        let mut bytes = [0; INLINE_CAPACITY];
        bytes.split_at_mut(source.len()).0.copy_from_slice(source);
        Self(Storage::Inline {
            length: source.len() as u8,
            bytes,
        })
    }

    #[inline]
    pub fn new(source: &[u8]) -> Result<Self> {
        if source.len() <= INLINE_CAPACITY {
            Ok(Self::inline(source))
        } else {
            Self::share(Buffer::copy_of(source)?)
        }
    }

    pub fn concat(pieces: &[&[u8]]) -> Result<Self> {
        let mut text = Self::EMPTY;
        pieces.iter().try_for_each(|piece| text.append(piece))?;
        Ok(text)
    }

    pub fn join<T: AsRef<[u8]>>(
        pieces: impl IntoIterator<Item = T>,
        separator: &[u8],
    ) -> Result<Self> {
        let mut text = Self::EMPTY;
        for (index, piece) in pieces.into_iter().enumerate() {
            vbash_kernel::tick()?;
            if index > 0 {
                text.append(separator)?;
            }
            text.append(piece.as_ref())?;
        }
        Ok(text)
    }

    pub fn from_buffer(buffer: Buffer) -> Result<Self> {
        if buffer.len() <= INLINE_CAPACITY {
            Ok(Self::inline(&buffer))
        } else {
            Self::share(buffer)
        }
    }

    fn share(mut buffer: Buffer) -> Result<Self> {
        buffer.charge_extra(SHARED_OVERHEAD)?;
        Ok(Self(Storage::Shared(Arc::new(buffer))))
    }

    /// Appends in amortised constant time.
    pub fn append(&mut self, tail: &[u8]) -> Result<()> {
        match &mut self.0 {
            Storage::Inline { length, bytes } => {
                let start = usize::from(*length);
                if let Some(room) = bytes.get_mut(start..start + tail.len()) {
                    room.copy_from_slice(tail);
                    *length += tail.len() as u8;
                    return Ok(());
                }
            }
            Storage::Shared(shared) => {
                if let Some(buffer) = Arc::get_mut(shared) {
                    return buffer.extend(tail);
                }
            }
        }
        let mut buffer = Buffer::default();
        buffer.reserve(self.len() + tail.len())?;
        buffer.extend(self)?;
        buffer.extend(tail)?;
        *self = Self::share(buffer)?;
        Ok(())
    }

    /// The bytes that this string holds outside itself.
    pub fn heap_bytes(&self) -> usize {
        match &self.0 {
            Storage::Inline { .. } => 0,
            Storage::Shared(buffer) => buffer.charged(),
        }
    }
}

/// Bytes as a message quotes them. A huge value is cut short, since a message's memory is not charged.
pub(crate) fn show(bytes: &[u8]) -> &bstr::BStr {
    bytes.get(..4096).unwrap_or(bytes).as_bstr()
}

/// Reads a decimal number as builtins do, with an optional sign and blanks around it.
pub(crate) fn parse_integer(bytes: &[u8]) -> Option<i64> {
    bytes.trim_ascii().to_str().ok()?.parse().ok()
}

impl From<i64> for Text {
    #[inline]
    fn from(number: i64) -> Self {
        Self::inline(itoa::Buffer::new().format(number).as_bytes())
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
        match &self.0 {
            Storage::Inline { length, bytes } => &bytes[..usize::from(*length)],
            Storage::Shared(buffer) => buffer,
        }
    }
}

impl AsRef<[u8]> for Text {
    #[inline]
    fn as_ref(&self) -> &[u8] {
        self
    }
}

impl Borrow<[u8]> for Text {
    fn borrow(&self) -> &[u8] {
        self
    }
}

impl PartialEq for Text {
    #[inline]
    fn eq(&self, other: &Self) -> bool {
        match (&self.0, &other.0) {
            // The unused bytes are always zero, so whole arrays can be compared without a call to memcmp.
            (
                Storage::Inline { length, bytes },
                Storage::Inline {
                    length: other_length,
                    bytes: other_bytes,
                },
            ) => length == other_length && bytes == other_bytes,
            _ => **self == **other,
        }
    }
}

impl Eq for Text {}

impl PartialEq<str> for Text {
    fn eq(&self, other: &str) -> bool {
        **self == *other.as_bytes()
    }
}

impl PartialOrd for Text {
    fn partial_cmp(&self, other: &Self) -> Option<std::cmp::Ordering> {
        Some(self.cmp(other))
    }
}

impl Ord for Text {
    fn cmp(&self, other: &Self) -> std::cmp::Ordering {
        (**self).cmp(other)
    }
}

impl Hash for Text {
    fn hash<H: std::hash::Hasher>(&self, state: &mut H) {
        (**self).hash(state);
    }
}

impl fmt::Display for Text {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(show(self), formatter)
    }
}

impl fmt::Debug for Text {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Debug::fmt(self.as_bstr(), formatter)
    }
}
