//! The characters of `IFS`.

use std::sync::LazyLock;

use bstr::ByteSlice;

use crate::shell::{Outcome, Shell, variables::Value};
use crate::text::{Name, Text};

static IFS: LazyLock<Name> = LazyLock::new(|| Name::short("IFS"));
const USUAL: Text = Text::short(b" \t\n");

#[derive(Clone)]
pub(in crate::shell) struct Separators {
    text: Text,
    /// One bit for each byte that may start one.
    starts: [u64; 4],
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
            starts: [0; 4],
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

    #[inline]
    pub fn may_start_with(&self, byte: u8) -> bool {
        self.starts[usize::from(byte / 64)] >> (byte % 64) & 1 != 0
    }

    /// The separator that `text` starts with, and its length.
    #[inline(always)]
    pub fn at(&self, text: &[u8]) -> Option<(Separator, usize)> {
        match *text.first()? {
            byte if !self.may_start_with(byte) => None,
            b' ' | b'\t'..=b'\r' => Some((Separator::Whitespace, 1)),
            0..=127 => Some((Separator::Other, 1)),
            _ => self.wide_at(text),
        }
    }

    #[cold]
    fn wide_at(&self, text: &[u8]) -> Option<(Separator, usize)> {
        let character = &text[..self.character_length(text)];
        let is_whole = character.len() > 1 || !self.wide? || !self.text.is_utf8();
        (is_whole && self.text.contains_str(character))
            .then_some((Separator::Other, character.len()))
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
    /// Whether `IFS` surely holds nothing but blanks and control characters.
    #[inline]
    pub(super) fn has_usual_separators(&self) -> bool {
        match self.state.variables.changed(&IFS) {
            None => true,
            Some(variable) => match &variable.value {
                Value::Text(text) => {
                    text.len() <= 8
                        && text.iter().all(|&byte| byte <= b' ')
                        && !variable.is_reference()
                }
                _ => false,
            },
        }
    }

    pub(in crate::shell) fn separators(&mut self) -> Outcome<Separators> {
        let text = match self.state.variables.changed(&IFS) {
            None => USUAL,
            Some(variable) => match &variable.value {
                Value::Text(text) if !variable.is_reference() => text.clone(),
                _ => self.scalar(&IFS)?.unwrap_or(USUAL),
            },
        };
        vbash_kernel::tick_bytes(text.len())?;
        let mut starts = [0; 4];
        for &byte in text.iter() {
            starts[usize::from(byte / 64)] |= 1 << (byte % 64);
        }
        let is_wide = starts[2] | starts[3] != 0;
        Ok(Separators {
            starts,
            wide: is_wide.then(|| self.is_utf8()),
            text,
        })
    }
}
