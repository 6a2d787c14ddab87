//! Counting the characters of UTF-8 text.

use bstr::ByteSlice;
use vbash_kernel::{Result, tick_bytes};

use super::builder::STRIDE;

/// One place in a string, in both units.
#[derive(Clone, Copy, Default)]
pub(super) struct Mark {
    pub(super) characters: usize,
    pub(super) bytes: usize,
}

impl Mark {
    /// Moves on through UTF-8 `text` until `characters` are behind it, or to the end.
    pub(super) fn advance(mut self, text: &[u8], characters: usize) -> Result<Self> {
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
