//! The shell's strings and names. Each charges its memory before it allocates and releases it when dropped,
//! so the code that uses them needs no limits of its own.

mod buffer;
mod census;
mod charge;
mod name;
mod saved;
mod short;

use std::{borrow::Borrow, fmt, hash::Hash, ops::Deref};

use bstr::ByteSlice;
use vbash_kernel::Result;

pub(crate) use buffer::Buffer;
pub(crate) use census::Census;
pub(crate) use charge::{
    Charge, ChargedVec, TryClone, check_room_to_keep, unshare, unshare_regardless,
};
pub(crate) use name::{Name, NameMap, is_identifier, is_name_byte, leading_identifier};
pub(crate) use saved::{SavedText, SharedTexts, StoredText};
use short::Short;
/// An `Arc` without weak references. Asking whether it has one owner is a plain load, not a locked instruction.
pub(crate) use triomphe::Arc as Shared;

/// What a shared string costs besides its bytes: the count, the `Buffer` and the allocator's headers.
const SHARED_OVERHEAD: usize = 80;

/// A byte string that is cheap to clone. Short ones need no allocation.
pub(crate) struct Text(Storage);

const _: () = assert!(size_of::<Text>() == 24);

impl Clone for Text {
    #[inline(always)]
    fn clone(&self) -> Self {
        Self(match &self.0 {
            Storage::Inline(short) => Storage::Inline(*short),
            Storage::Shared(buffer) => Storage::Shared(buffer.clone()),
        })
    }
}

enum Storage {
    Inline(Short),
    Shared(Shared<Buffer>),
}

impl Text {
    pub const EMPTY: Self = Self::short(b"");

    /// A constant of at most 22 bytes.
    pub const fn short(source: &'static [u8]) -> Self {
        Self(Storage::Inline(Short::constant(source)))
    }

    /// Gives `None` if the bytes would need an allocation.
    #[inline(always)]
    pub fn inline(source: &[u8]) -> Option<Self> {
        Short::new(source).map(|short| Self(Storage::Inline(short)))
    }

    #[inline]
    pub fn new(source: &[u8]) -> Result<Self> {
        match Self::inline(source) {
            Some(text) => Ok(text),
            None => Self::long(source),
        }
    }

    #[inline(never)]
    fn long(source: &[u8]) -> Result<Self> {
        let mut buffer = Buffer::with_capacity(source.len().max(32))?;
        buffer.extend(source)?;
        Self::share(buffer)
    }

    /// Replaces the bytes. A long string that nothing shares keeps its allocation, if that is of about the right size.
    #[inline]
    pub fn overwrite(&mut self, source: &[u8]) -> Result<()> {
        if source.len() > short::CAPACITY
            && let Storage::Shared(shared) = &mut self.0
            && let Some(buffer) = Shared::get_mut(shared)
            && (source.len()..=2 * source.len()).contains(&buffer.capacity())
        {
            buffer.clear();
            return buffer.extend(source);
        }
        *self = Self::new(source)?;
        Ok(())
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
        match Self::inline(&buffer) {
            Some(text) => Ok(text),
            None => Self::share(buffer),
        }
    }

    fn share(mut buffer: Buffer) -> Result<Self> {
        buffer.charge_extra(SHARED_OVERHEAD)?;
        Ok(Self(Storage::Shared(Shared::new(buffer))))
    }

    /// Gives false, and changes nothing, if appending would need an allocation.
    #[inline]
    pub fn append_inline(&mut self, tail: &[u8]) -> bool {
        match &mut self.0 {
            Storage::Inline(short) => short.append(tail),
            Storage::Shared(_) => false,
        }
    }

    /// Appends in amortised constant time.
    pub fn append(&mut self, tail: &[u8]) -> Result<()> {
        match &mut self.0 {
            Storage::Inline(short) => {
                if short.append(tail) {
                    return Ok(());
                }
            }
            Storage::Shared(shared) => {
                if let Some(buffer) = Shared::get_mut(shared) {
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

    #[inline(never)]
    fn has_same_bytes(&self, other: &Self) -> bool {
        **self == **other
    }

    /// The bytes that this string holds outside itself.
    #[inline]
    pub fn heap_bytes(&self) -> usize {
        match &self.0 {
            Storage::Inline(_) => 0,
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

/// The value of a decimal number that would be printed in just that way.
#[inline(always)]
pub(crate) fn plain_integer(text: &[u8]) -> Option<i64> {
    let (sign, digits) = match text {
        [b'-', digits @ ..] => (-1, digits),
        digits => (1, digits),
    };
    if !matches!(digits, [b'1'..=b'9', ..]) || digits.len() > 18 {
        return matches!(text, [b'0']).then_some(0);
    }
    let mut total = 0;
    for digit in digits {
        if !digit.is_ascii_digit() {
            return None;
        }
        total = total * 10 + i64::from(digit - b'0');
    }
    Some(sign * total)
}

impl From<i64> for Text {
    #[inline]
    fn from(number: i64) -> Self {
        Self(Storage::Inline(Short::from_integer(number)))
    }
}

impl Default for Text {
    fn default() -> Self {
        Self::EMPTY
    }
}

impl Deref for Text {
    type Target = [u8];

    #[inline(always)]
    fn deref(&self) -> &[u8] {
        match &self.0 {
            Storage::Inline(short) => short.bytes(),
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
    #[inline(always)]
    fn eq(&self, other: &Self) -> bool {
        match (&self.0, &other.0) {
            (Storage::Inline(short), Storage::Inline(other)) => short == other,
            _ => self.has_same_bytes(other),
        }
    }
}

impl Eq for Text {}

impl PartialEq<str> for Text {
    #[inline]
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
