//! Reading and writing slots, with the checks that keep scalars and arrays apart.

use std::cmp::Ordering;
use std::rc::Rc;

use vbash_kernel::{Error, Result, tick_bytes};
use vbash_toolkit::format::shown;
use vbash_toolkit::regex::Regex;

use super::Machine;
use super::functions::change_case;
use crate::awk::bytecode::Slot;
use crate::awk::data::{Array, Key, Table, Text, Value};
use crate::awk::pattern;

impl Machine<'_> {
    #[inline(always)]
    pub(super) fn value(&self, slot: Slot) -> &Value {
        &self.slots[slot.0 as usize]
    }

    #[inline(always)]
    pub(super) fn scalar(&self, slot: Slot) -> Result<&Value> {
        match self.value(slot) {
            Value::Array(_) => self.array_as_scalar(slot),
            value => Ok(value),
        }
    }

    #[cold]
    fn array_as_scalar(&self, slot: Slot) -> Result<&Value> {
        if self.value(slot).is_array() {
            Err(misused_array(&self.name_of(slot)))
        } else {
            Ok(&Value::Untyped)
        }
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
        Ok(value.number())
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
        if matches!(self.value(slot), Value::Array(_))
            && self.program.slots[slot.0 as usize].1.is_some()
        {
            self.array_as_scalar(slot)?;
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
            Value::Untyped => Table::create(0)
                .inspect(|array| self.slots[slot.0 as usize] = Value::Array(array.clone())),
            _ => Err(self.scalar_as_array(slot)),
        }
    }

    #[cold]
    fn scalar_as_array(&self, slot: Slot) -> Error {
        let kind = if slot.0 as usize >= self.program.names.len() {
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
            shown(self.program.names[name.0 as usize]).to_string()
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
        if let Some(right) = right.numeric()
            && let Some(left) = left.numeric()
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
            change_case(&text, false, self.is_utf8)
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
        pattern::compile(self.cx, source, self.is_utf8, self.ignores_case)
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
