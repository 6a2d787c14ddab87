//! The characters of `IFS`.

use std::sync::LazyLock;

use bstr::ByteSlice;

use crate::shell::{Outcome, Shell};
use crate::text::{Name, Text};

#[derive(Clone)]
pub(in crate::shell) struct Separators {
    text: Text,
    ascii: u128,
    /// Whether some are not ASCII, and if so whether characters are UTF-8.
    wide: Option<bool>,
}

#[derive(Clone, Copy, PartialEq)]
pub(in crate::shell) enum Separator {
    /// Runs of these count as one.
    Whitespace,
    Other,
}

impl Separators {
    pub fn none() -> Self {
        Self {
            text: Text::EMPTY,
            ascii: 0,
            wide: None,
        }
    }

    /// The one that joins `"$*"`; it is empty if `IFS` is.
    pub fn first(&self) -> &[u8] {
        &self.text[..self.character_length(&self.text)]
    }

    fn character_length(&self, text: &[u8]) -> usize {
        match bstr::decode_utf8(text) {
            (Some(_), length) if self.wide == Some(true) => length,
            _ => text.len().min(1),
        }
    }

    /// The separator that `text` starts with, and its length.
    #[inline]
    pub fn at(&self, text: &[u8]) -> Option<(Separator, usize)> {
        match *text.first()? {
            byte @ 0..=127 if self.ascii >> byte & 1 == 0 => None,
            b' ' | b'\t'..=b'\r' => Some((Separator::Whitespace, 1)),
            0..=127 => Some((Separator::Other, 1)),
            _ => {
                let character = &text[..self.character_length(text)];
                let is_whole = character.len() > 1 || !self.wide? || !self.text.is_utf8();
                (is_whole && self.text.contains_str(character))
                    .then_some((Separator::Other, character.len()))
            }
        }
    }

    /// The first separator in `text`: where it starts, its kind and its length.
    #[inline]
    pub fn find(&self, text: &[u8]) -> Option<(usize, Separator, usize)> {
        (0..text.len()).find_map(|start| {
            self.at(&text[start..])
                .map(|(kind, length)| (start, kind, length))
        })
    }
}

impl Shell<'_> {
    pub(in crate::shell) fn separators(&mut self) -> Outcome<Separators> {
        static IFS: LazyLock<Name> = LazyLock::new(|| Name::short("IFS"));
        let text = self.scalar(&IFS)?.unwrap_or(Text::short(b" \t\n"));
        vbash_kernel::tick_bytes(text.len())?;
        let ascii = text
            .iter()
            .filter(|byte| byte.is_ascii())
            .fold(0, |bits, byte| bits | 1 << byte);
        Ok(Separators {
            ascii,
            wide: (!text.is_ascii()).then(|| self.is_utf8()),
            text,
        })
    }
}
