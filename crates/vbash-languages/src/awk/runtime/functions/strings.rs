//! The string functions that take no pattern.

use vbash_kernel::{Error, Result, tick, tick_bytes};
use vbash_toolkit::format::Sink;

use crate::awk::bytecode::Slot;
use crate::awk::data::{Numerals, Text, Value, count_characters};
use crate::awk::mode::Lint;
use crate::awk::runtime::Machine;

impl Machine<'_> {
    pub(super) fn length(&mut self, value: Slot) -> Result<usize> {
        match self.value(value) {
            Value::String(text) | Value::Input(text) => text.character_count(self.mode.is_utf8),
            scalar if !scalar.is_array() => self.text(value)?.character_count(self.mode.is_utf8),
            _ if self.mode.is_posix() => Err(Error::new("length: received array argument")),
            _ => Ok(self.readable_array(value)?.borrow().len()),
        }
    }

    /// As in gawk, a start before the first character does not shorten the result.
    pub(super) fn substring(&self, text: Slot, start: Slot, len: Option<Slot>) -> Result<Text> {
        let text = self.text(text)?;
        let start = self.number(start)?;
        let len = len.map(|len| self.number(len)).transpose()?;
        if self.mode.lint != Lint::Off {
            self.lint_substring(text.character_count(self.mode.is_utf8)?, start, len)?;
        }
        let skipped = (start as usize).saturating_sub(1);
        let count = len.map_or(usize::MAX, |len| len as usize);
        Text::new(&text[text.locate(skipped, count, self.mode.is_utf8)?])
    }

    pub(super) fn index(&self, text: Slot, wanted: Slot) -> Result<usize> {
        let (text, wanted) = (
            self.folded(self.text(text)?)?,
            self.folded(self.text(wanted)?)?,
        );
        let found = match wanted[..] {
            [byte] => memchr::memchr(byte, &text),
            _ => memchr::memmem::find(&text, &wanted),
        };
        tick_bytes(found.unwrap_or(text.len()))?;
        found.map_or(Ok(0), |offset| {
            Ok(count_characters(&text[..offset], self.mode.is_utf8)? + 1)
        })
    }

    pub(super) fn string_to_number(&self, value: Slot) -> Result<Value> {
        let value = self.scalar(value)?;
        let numerals = match value.numeric(self.conversion.numerals) {
            Some(_) => self.conversion.numerals,
            None => Numerals::AnyRadix,
        };
        if self.mode.is_bignum
            && let Some(large) = value.large(numerals)?
        {
            return Ok(Value::Big(large));
        }
        Ok(Value::Number(value.number(numerals)))
    }
}

pub(in crate::awk::runtime) fn change_case(
    mut text: &[u8],
    to_upper: bool,
    is_utf8: bool,
) -> Result<Text> {
    let (mut changed, mut block) = (Text::EMPTY, [0; 128]);
    while !text.is_empty() {
        tick()?;
        let plain_len = text
            .iter()
            .take(block.len())
            .take_while(|byte| !is_utf8 || byte.is_ascii())
            .count();
        let (len, replacement) = match bstr::decode_utf8(text) {
            (Some(character), len) if plain_len == 0 => (
                len,
                other_case(character, to_upper)
                    .encode_utf8(&mut block)
                    .as_bytes(),
            ),
            _ => {
                let piece = &mut block[..plain_len.max(1)];
                piece.copy_from_slice(&text[..piece.len()]);
                if to_upper {
                    piece.make_ascii_uppercase()
                } else {
                    piece.make_ascii_lowercase()
                }
                (piece.len(), &*piece)
            }
        };
        changed.put(replacement)?;
        text = &text[len..];
    }
    Ok(changed)
}

/// As in C, a character whose upper case takes several, such as `ß`, stays as it is.
fn other_case(character: char, to_upper: bool) -> char {
    let changed = match character.to_uppercase() {
        mut upper if to_upper => upper.next().filter(|_| upper.len() == 0),
        _ => character.to_lowercase().next(),
    };
    changed.unwrap_or(character)
}
