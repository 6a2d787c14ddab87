//! The string functions that take no pattern.

use bstr::ByteSlice;
use vbash_kernel::{Error, Result, tick_bytes};
use vbash_toolkit::format::Sink;

use crate::awk::bytecode::Slot;
use crate::awk::data::{Builder, Numerals, Value, character_len, count_characters, scan};
use crate::awk::mode::Lint;
use crate::awk::runtime::Machine;

impl Machine<'_> {
    #[inline(never)]
    pub(super) fn length(&mut self, value: Slot) -> Result<usize> {
        match self.value(value) {
            Value::String(text) | Value::Input(text) => text.character_count(self.mode.is_utf8),
            scalar if !scalar.is_array() => self.text(value)?.character_count(self.mode.is_utf8),
            _ if self.mode.is_posix() => Err(Error::new("length: received array argument")),
            _ => Ok(self.readable_array(value)?.borrow().len()),
        }
    }

    /// As in gawk, a start before the first character does not shorten the result.
    #[inline(never)]
    pub(super) fn substring(
        &mut self,
        to: Slot,
        text: Slot,
        start: Slot,
        len: Option<Slot>,
    ) -> Result<()> {
        let is_utf8 = self.mode.is_utf8;
        let is_string = matches!(self.value(text), Value::String(_) | Value::Input(_));
        // The string can be read where it lies, unless the result takes its place.
        let copy = if is_string && text != to {
            None
        } else {
            Some(self.text(text)?)
        };
        let start = self.number(start)?;
        let len = len.map(|len| self.number(len)).transpose()?;
        if self.mode.lint != Lint::Off {
            let whole = copy.as_ref().or(self.value(text).as_text());
            let count = whole.map_or(Ok(0), |whole| whole.character_count(is_utf8))?;
            self.lint_substring(count, start, len)?;
        }
        let skipped = ((start as i64).max(1) - 1) as usize;
        let count = len.map_or(usize::MAX, |len| (len as i64).max(0) as usize);
        self.check_target(to)?;
        let (whole, target) = match &copy {
            Some(copy) => (copy, &mut self.slots[to.0 as usize]),
            None => match self
                .slots
                .get_disjoint_mut([text.0 as usize, to.0 as usize])
            {
                Ok([Value::String(whole) | Value::Input(whole), target]) => (&*whole, target),
                _ => unreachable!("the string is in another slot"),
            },
        };
        let part = whole.locate(skipped, count, is_utf8)?;
        tick_bytes(part.end - part.start)?;
        target.make_string().assign_part(whole.padded(), part)
    }

    #[inline(never)]
    pub(super) fn index(&self, text: Slot, wanted: Slot) -> Result<usize> {
        let is_utf8 = self.mode.is_utf8;
        if self.ignores_case {
            let text = self.folded(self.text(text)?)?;
            return position(&text, &self.folded(self.text(wanted)?)?, is_utf8);
        }
        position(&self.view(text)?, &self.view(wanted)?, is_utf8)
    }

    /// `tolower` and `toupper`.
    #[inline(never)]
    pub(super) fn convert_case(&mut self, to: Slot, text: Slot, to_upper: bool) -> Result<()> {
        self.build(|this, out| change_case(&this.view(text)?, to_upper, this.mode.is_utf8, out))?;
        self.set_built(to)
    }

    pub(super) fn string_to_number(&self, value: Slot) -> Result<Value> {
        let value = self.scalar(value)?;
        value.tick()?;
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

/// Where `wanted` starts in `text`, counted from 1, or else zero.
#[inline]
fn position(text: &[u8], wanted: &[u8], is_utf8: bool) -> Result<usize> {
    let found = scan::find(text, wanted);
    tick_bytes(found.unwrap_or(text.len()))?;
    match found {
        Some(offset) => Ok(count_characters(&text[..offset], is_utf8)? + 1),
        None => Ok(0),
    }
}

pub(in crate::awk::runtime) fn change_case(
    mut text: &[u8],
    to_upper: bool,
    is_utf8: bool,
    out: &mut Builder,
) -> Result<()> {
    const BLOCK: usize = 4 << 10;
    while !text.is_empty() {
        let mut plain = &text[..text.len().min(BLOCK)];
        if is_utf8 && let Some(len) = plain.find_non_ascii_byte() {
            plain = &plain[..len];
        }
        tick_bytes(plain.len())?;
        let start = out.len();
        out.put(plain)?;
        out.change_case(start, to_upper);
        text = &text[plain.len()..];
        if plain.is_empty() {
            let len = character_len(text, true);
            match bstr::decode_utf8(text).0 {
                Some(character) => {
                    let changed = other_case(character, to_upper);
                    out.put(changed.encode_utf8(&mut [0; 4]).as_bytes())?
                }
                None => out.put(&text[..len])?,
            }
            text = &text[len..];
        }
    }
    Ok(())
}

/// As in C, a character whose upper case takes several, such as `ß`, stays as it is.
fn other_case(character: char, to_upper: bool) -> char {
    let changed = match character.to_uppercase() {
        mut upper if to_upper => upper.next().filter(|_| upper.len() == 0),
        _ => character.to_lowercase().next(),
    };
    changed.unwrap_or(character)
}
