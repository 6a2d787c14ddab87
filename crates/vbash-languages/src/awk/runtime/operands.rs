//! Reading and writing slots, with the checks that keep scalars and arrays apart.

use std::cmp::Ordering;
use std::rc::Rc;

use vbash_kernel::{Error, Result, tick_bytes};
use vbash_toolkit::format::shown;
use vbash_toolkit::regex::Regex;

use super::Machine;
use super::functions::change_case;
use crate::awk::bytecode::Slot;
use crate::awk::data::{Array, Key, Text, Value};
use crate::awk::mode::Lint;
use crate::awk::pattern;

impl Machine<'_> {
    #[inline(always)]
    pub(super) fn value(&self, slot: Slot) -> &Value {
        &self.slots[slot.0 as usize]
    }

    #[inline(always)]
    pub(super) fn scalar(&self, slot: Slot) -> Result<&Value> {
        match self.value(slot) {
            value if value.is_plain() => Ok(value),
            _ => self.make_scalar(slot),
        }
    }

    /// Reads a slot that is not a plain scalar as one.
    #[inline(never)]
    fn make_scalar(&self, slot: Slot) -> Result<&Value> {
        self.claim_as_scalar(slot)?;
        if self.mode.lint != Lint::Off {
            self.lint_untyped(slot)?;
        }
        Ok(&Value::Unassigned)
    }

    #[inline(never)]
    fn claim_as_scalar(&self, slot: Slot) -> Result<()> {
        if self.value(slot).make_scalar() {
            Ok(())
        } else {
            Err(misused_array(&self.name_of(slot)))
        }
    }

    pub(super) fn is_parameter(&self, slot: Slot) -> bool {
        slot.0 as usize >= self.program.names.len()
    }

    #[inline]
    pub(super) fn is_true(&self, slot: Slot) -> Result<bool> {
        Ok(self.scalar(slot)?.is_true(self.conversion.numerals))
    }

    #[inline(always)]
    pub(super) fn number(&self, slot: Slot) -> Result<f64> {
        if let Value::Number(number) = self.value(slot) {
            Ok(*number)
        } else {
            self.convert_to_number(slot)
        }
    }

    #[inline(never)]
    fn convert_to_number(&self, slot: Slot) -> Result<f64> {
        let value = self.scalar(slot)?;
        if let Some(long @ Text::Long(_)) = value.as_text() {
            tick_bytes(long.len())?;
        }
        Ok(value.number(self.conversion.numerals))
    }

    #[inline]
    pub(super) fn text(&self, slot: Slot) -> Result<Text> {
        self.conversion.text(self.scalar(slot)?)
    }

    #[inline]
    pub(super) fn key(&self, slot: Slot) -> Result<Key> {
        Key::new(self.scalar(slot)?, &self.conversion)
    }

    #[inline(always)]
    pub(super) fn set(&mut self, slot: Slot, value: Value) -> Result<()> {
        if self.value(slot).may_be_array() && self.program.slots[slot.0 as usize].1.is_some() {
            self.claim_as_scalar(slot)?;
        }
        self.slots[slot.0 as usize] = value;
        Ok(())
    }

    #[inline(always)]
    pub(super) fn set_number(&mut self, slot: Slot, number: f64) -> Result<()> {
        match &mut self.slots[slot.0 as usize] {
            Value::Number(old) => *old = number,
            _ => self.replace_with_number(slot, number)?,
        }
        Ok(())
    }

    #[inline(never)]
    fn replace_with_number(&mut self, slot: Slot, number: f64) -> Result<()> {
        self.set(slot, Value::Number(number))
    }

    /// The array in a slot. An untyped variable becomes one.
    #[inline]
    pub(super) fn array(&mut self, slot: Slot) -> Result<Array> {
        match self.value(slot) {
            Value::Array(array) => Ok(array.clone()),
            _ => self.make_array(slot),
        }
    }

    #[inline(never)]
    fn make_array(&mut self, slot: Slot) -> Result<Array> {
        if let Value::Reflection(reflection) = self.value(slot) {
            return Err(Error::new(format_args!(
                "{} cannot be changed in this way",
                reflection.name()
            )));
        }
        let array = self.slots[slot.0 as usize].make_array(0)?;
        array.ok_or_else(|| self.scalar_as_array(slot))
    }

    /// As [`array`](Self::array), for one that is only read. That can be `SYMTAB` or `FUNCTAB`, too.
    pub(super) fn readable_array(&mut self, slot: Slot) -> Result<Array> {
        match *self.value(slot) {
            Value::Reflection(reflection) => self.reflect(reflection),
            _ => self.array(slot),
        }
    }

    #[cold]
    fn scalar_as_array(&self, slot: Slot) -> Error {
        let kind = if self.is_parameter(slot) {
            "scalar parameter"
        } else {
            "scalar"
        };
        Error::new(format_args!(
            "attempt to use {kind} `{}' as an array",
            self.name_of(slot)
        ))
    }

    /// What a message calls a slot. A subarray has no name.
    pub(super) fn name_of(&self, slot: Slot) -> String {
        let name = self.program.slots[slot.0 as usize].1;
        name.map_or("...".into(), |name| {
            shown(self.program.name(name)).to_string()
        })
    }

    /// `None` if one is NaN.
    #[inline(always)]
    pub(super) fn compare(&self, left: Slot, right: Slot) -> Result<Option<Ordering>> {
        match (self.value(left), self.value(right)) {
            (Value::Number(left), Value::Number(right)) => Ok(left.partial_cmp(right)),
            _ => self.compare_mixed(left, right),
        }
    }

    #[inline(never)]
    fn compare_mixed(&self, left: Slot, right: Slot) -> Result<Option<Ordering>> {
        let (left, right) = (self.scalar(left)?, self.scalar(right)?);
        let numerals = self.conversion.numerals;
        if let Some(second) = right.numeric(numerals)
            && let Some(first) = left.numeric(numerals)
        {
            if self.mode.is_bignum && first == second {
                return self.compare_exactly(left, right).map(Some);
            }
            return Ok(first.partial_cmp(&second));
        }
        let has_index = matches!(left, Value::Index { .. }) || matches!(right, Value::Index { .. });
        if has_index
            && let (Some(left), Some(right)) =
                (left.numeric_beside_index(), right.numeric_beside_index())
        {
            return Ok(left.partial_cmp(&right));
        }
        let compare =
            |left: &Text, right: &Text| tick_bytes(left.len()).map(|()| Some(left[..].cmp(right)));
        match (left.as_text(), right.as_text()) {
            (Some(left), Some(right)) if !self.ignores_case => compare(left, right),
            _ => compare(
                &self.folded(self.conversion.text(left)?)?,
                &self.folded(self.conversion.text(right)?)?,
            ),
        }
    }

    /// The text as it is compared: in lower case if `IGNORECASE` is set.
    pub(super) fn folded(&self, text: Text) -> Result<Text> {
        if self.ignores_case {
            change_case(&text, false, self.mode.is_utf8)
        } else {
            Ok(text)
        }
    }

    #[inline]
    pub(super) fn regex(&mut self, slot: Slot) -> Result<Rc<Regex>> {
        match (&self.regexes[slot.0 as usize], self.value(slot).as_text()) {
            (Some((source, regex)), Some(text)) if source == text => Ok(regex.clone()),
            _ => {
                let source = self.text(slot)?;
                self.compile(&source)
                    .inspect(|regex| self.regexes[slot.0 as usize] = Some((source, regex.clone())))
            }
        }
    }

    pub(super) fn compile(&self, source: &[u8]) -> Result<Rc<Regex>> {
        pattern::compile(self.cx, source, self.mode, self.ignores_case)
            .map_err(|error| error.context("invalid regexp"))
    }

    /// Whether a slot's text matches, or the record for `None`.
    pub(super) fn is_match(&mut self, text: Option<Slot>, pattern: Slot) -> Result<bool> {
        let regex = self.regex(pattern)?;
        match text {
            Some(text) => regex.is_match(&self.text(text)?),
            None => regex.is_match(self.record.text(&self.conversion)?),
        }
    }
}

pub(super) fn misused_array(name: &str) -> Error {
    Error::new(format_args!(
        "attempt to use array `{name}' in a scalar context"
    ))
}
