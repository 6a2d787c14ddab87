//! Strings: short ones inline, long ones shared, charged and extended in place.

use std::cell::Cell;
use std::cmp::Ordering;
use std::hash::{Hash, Hasher};
use std::ops::{Deref, Range};
use std::rc::Rc;

use vbash_kernel::{Buffer, Lease, Result, tick_bytes};
use vbash_toolkit::format::Sink;

use super::builder::{Builder, STRIDE};
use super::characters::Mark;
use super::inline::{self, Inline};

/// The most room that a string gets beyond its length when it is first extended.
const MAX_FIRST_SPARE: usize = 64;

pub(in crate::awk) enum Text {
    Short(Inline),
    Long(Rc<Long>),
}

pub(in crate::awk) struct Long {
    bytes: Builder,
    /// How far characters have been counted, and where the last look-up ended. They keep a loop over a string's
    /// characters linear.
    counted: Cell<Mark>,
    cursor: Cell<Mark>,
}

impl Long {
    #[inline]
    fn forget_marks(&mut self) {
        (self.counted, self.cursor) = Default::default();
    }

    #[inline]
    fn extend(&mut self, bytes: &[u8]) -> Result<()> {
        // They may complete a character whose start was counted as invalid bytes.
        if bytes.first().is_some_and(|first| first & 0xc0 == 0x80) {
            self.forget_marks();
        }
        self.bytes.put(bytes)
    }

    #[inline(never)]
    fn count_rest(&self) -> Result<usize> {
        let mut counted = self.counted.get();
        let rest = &self.bytes[counted.bytes..];
        if rest.len() < STRIDE && rest.is_ascii() {
            tick_bytes(rest.len())?;
            counted.characters += rest.len();
            counted.bytes += rest.len();
        } else {
            counted = counted.advance(&self.bytes, usize::MAX)?;
        }
        self.counted.set(counted);
        Ok(counted.characters)
    }
}

impl Text {
    pub(in crate::awk) const EMPTY: Self = Self::Short(Inline::EMPTY);

    #[inline]
    pub(in crate::awk) fn new(bytes: &[u8]) -> Result<Self> {
        let mut text = Self::EMPTY;
        text.assign_part(bytes, 0..bytes.len())?;
        Ok(text)
    }

    pub(super) fn adopt(mut bytes: Builder) -> Result<Self> {
        bytes.0.hold(Lease::new(size_of::<Long>() * 2)?);
        Ok(Self::Long(Rc::new(Long {
            bytes,
            counted: Cell::default(),
            cursor: Cell::default(),
        })))
    }

    #[inline(never)]
    fn long(head: &[u8], tail: &[u8], spare: usize) -> Result<Self> {
        let mut bytes = Builder(Buffer::with_capacity(head.len() + tail.len() + spare)?);
        bytes.put(head)?;
        bytes.put(tail)?;
        Self::adopt(bytes)
    }

    /// Replaces the content, in the same allocation if nothing else holds it and it is not huge.
    #[inline(always)]
    pub(in crate::awk) fn assign(&mut self, bytes: &[u8]) -> Result<()> {
        if let Self::Long(shared) = self
            && let Some(long) = Rc::get_mut(shared)
            && long.bytes.len() < STRIDE
        {
            long.bytes.clear();
            long.forget_marks();
            return long.bytes.put(bytes);
        }
        self.replace(bytes)
    }

    /// Replaces the content with a `part` of `source`. A short one is kept inline.
    #[inline(always)]
    pub(in crate::awk) fn assign_part(&mut self, source: &[u8], part: Range<usize>) -> Result<()> {
        match self {
            Self::Short(inline) if part.end - part.start <= inline::CAPACITY => {
                inline.assign(source, part);
                Ok(())
            }
            _ => self.assign_any(&source[part]),
        }
    }

    #[inline(never)]
    fn assign_any(&mut self, bytes: &[u8]) -> Result<()> {
        if bytes.len() > inline::CAPACITY {
            self.assign(bytes)
        } else {
            self.replace(bytes)
        }
    }

    #[inline(never)]
    fn replace(&mut self, bytes: &[u8]) -> Result<()> {
        if bytes.len() > inline::CAPACITY {
            *self = Self::long(bytes, b"", 0)?;
            return Ok(());
        }
        let mut inline = Inline::EMPTY;
        inline.assign(bytes, 0..bytes.len());
        *self = Self::Short(inline);
        Ok(())
    }

    /// Whether changing it would take a copy.
    #[inline]
    pub(in crate::awk) fn is_shared(&self) -> bool {
        matches!(self, Self::Long(long) if Rc::strong_count(long) > 1)
    }

    /// Its bytes, and perhaps some more. A part is copied faster out of a longer slice.
    #[inline(always)]
    pub(in crate::awk) fn padded(&self) -> &[u8] {
        match self {
            Self::Short(inline) => inline.padded(),
            Self::Long(long) => &long.bytes,
        }
    }

    /// Its number, if it is inline and is just a few digits.
    #[inline(always)]
    pub(in crate::awk) fn small_integer(&self) -> Option<u32> {
        match self {
            Self::Short(inline) => inline.small_integer(),
            Self::Long(_) => None,
        }
    }

    /// Accounts for a pass over its bytes.
    #[inline(always)]
    pub(in crate::awk) fn tick(&self) -> Result<()> {
        match self {
            Self::Short(_) => Ok(()),
            Self::Long(long) => tick_bytes(long.bytes.len()),
        }
    }

    #[inline(always)]
    pub(in crate::awk) fn compare(&self, other: &Self) -> Ordering {
        let (Self::Short(left), Self::Short(right)) = (self, other) else {
            return self[..].cmp(other);
        };
        // The first byte becomes the highest, and the length the lowest.
        let order = |inline: &Inline| inline.words().map(u64::swap_bytes);
        order(left).cmp(&order(right))
    }

    #[inline(always)]
    pub(in crate::awk) fn character_count(&self, is_utf8: bool) -> Result<usize> {
        match self {
            _ if !is_utf8 => Ok(self.len()),
            Self::Short(inline) if inline.is_ascii() => Ok(self.len()),
            Self::Short(_) => Ok(Mark::default().advance(self, usize::MAX)?.characters),
            Self::Long(long) if long.counted.get().bytes < long.bytes.len() => long.count_rest(),
            Self::Long(long) => Ok(long.counted.get().characters),
        }
    }

    /// The bytes of up to `count` characters, after the first `skipped`.
    #[inline(always)]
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
        self.locate_in_utf8(skipped, end)
    }

    #[inline(never)]
    fn locate_in_utf8(&self, skipped: usize, end: usize) -> Result<Range<usize>> {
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
            Self::Short(inline) => {
                if inline.append(bytes) {
                    return Ok(());
                }
            }
            Self::Long(shared) => {
                if let Some(long) = Rc::get_mut(shared) {
                    return long.extend(bytes);
                }
            }
        }
        Self::long(self, bytes, MAX_FIRST_SPARE.min(self.len() + bytes.len()))
            .map(|text| *self = text)
    }
}

impl Clone for Text {
    #[inline(always)]
    fn clone(&self) -> Self {
        match self {
            Self::Short(inline) => Self::Short(*inline),
            Self::Long(long) => Self::Long(long.clone()),
        }
    }

    #[inline(always)]
    fn clone_from(&mut self, source: &Self) {
        match (self, source) {
            (Self::Short(old), Self::Short(new)) => *old = *new,
            (old, new) => *old = new.clone(),
        }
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
        match self {
            Self::Short(inline) => inline.bytes(),
            Self::Long(long) => &long.bytes,
        }
    }
}

impl PartialEq for Text {
    #[inline(always)]
    fn eq(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::Short(left), Self::Short(right)) => {
                let (left, right) = (left.words(), right.words());
                (left[0] ^ right[0]) | (left[1] ^ right[1]) | (left[2] ^ right[2]) == 0
            }
            (Self::Long(left), Self::Long(right)) if Rc::ptr_eq(left, right) => true,
            _ => **self == **other,
        }
    }
}

impl Eq for Text {}

impl Hash for Text {
    #[inline(always)]
    fn hash<H: Hasher>(&self, state: &mut H) {
        let words = match self {
            Self::Short(inline) => inline.words(),
            Self::Long(long) if long.bytes.len() > inline::CAPACITY => {
                return state.write(&long.bytes);
            }
            // An allocation that is used again may hold a short string.
            Self::Long(long) => {
                let mut inline = Inline::EMPTY;
                inline.assign(&long.bytes, 0..long.bytes.len());
                inline.words()
            }
        };
        for word in words {
            state.write_u64(word);
        }
    }
}
