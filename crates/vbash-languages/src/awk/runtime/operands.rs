//! Reading and writing slots, with the checks that keep scalars and arrays apart.

use std::borrow::Cow;
use std::rc::Rc;

use vbash_kernel::{Error, Result};
use vbash_toolkit::format::shown;
use vbash_toolkit::regex::Regex;

use super::Machine;
use crate::awk::bytecode::Slot;
use crate::awk::data::{Array, Builder, Key, Text, Value};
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

    #[inline(always)]
    pub(super) fn is_true(&self, slot: Slot) -> Result<bool> {
        match self.value(slot) {
            Value::Number(number) => Ok(*number != 0.0),
            _ => self.convert_to_truth(slot),
        }
    }

    #[inline(never)]
    fn convert_to_truth(&self, slot: Slot) -> Result<bool> {
        let value = self.scalar(slot)?;
        value.tick()?;
        Ok(value.is_true(self.conversion.numerals))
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
        value.tick()?;
        Ok(value.number(self.conversion.numerals))
    }

    #[inline(never)]
    pub(super) fn text(&self, slot: Slot) -> Result<Text> {
        self.conversion.text(self.scalar(slot)?)
    }

    /// As [`text`](Self::text), without a copy of a string.
    #[inline(always)]
    pub(super) fn view(&self, slot: Slot) -> Result<Cow<'_, Text>> {
        match self.value(slot) {
            Value::String(text) | Value::Input(text) => Ok(Cow::Borrowed(text)),
            _ => self.text(slot).map(Cow::Owned),
        }
    }

    #[inline]
    pub(super) fn key(&self, slot: Slot) -> Result<Key> {
        Key::new(self.scalar(slot)?, &self.conversion)
    }

    /// Comes before each assignment. A variable that is an array refuses one.
    #[inline(always)]
    pub(super) fn check_target(&self, slot: Slot) -> Result<()> {
        if self.value(slot).may_be_array() && self.program.slots[slot.0 as usize].1.is_some() {
            self.claim_as_scalar(slot)?;
        }
        Ok(())
    }

    /// A slot's value, to assign to.
    #[inline(always)]
    pub(super) fn target(&mut self, slot: Slot) -> Result<&mut Value> {
        self.check_target(slot)?;
        Ok(&mut self.slots[slot.0 as usize])
    }

    #[inline]
    pub(super) fn set(&mut self, slot: Slot, value: Value) -> Result<()> {
        *self.target(slot)? = value;
        Ok(())
    }

    #[inline(never)]
    pub(super) fn copy(&mut self, to: Slot, from: Slot) -> Result<()> {
        if !self.value(from).is_plain() {
            return self.set(to, self.scalar(from)?.clone());
        }
        self.check_target(to)?;
        if let Ok([target, source]) = self
            .slots
            .get_disjoint_mut([to.0 as usize, from.0 as usize])
        {
            target.assign(source);
        }
        Ok(())
    }

    #[inline(never)]
    pub(super) fn share(&mut self, to: Slot, from: Slot) -> Result<()> {
        if self.value(from).is_plain() {
            return self.copy(to, from);
        }
        let shared = self.slots[from.0 as usize].share(0)?;
        self.set(to, shared)
    }

    /// Lets `build` write to the builder while it reads the machine.
    #[inline(always)]
    pub(super) fn build<T>(
        &mut self,
        build: impl FnOnce(&Self, &mut Builder) -> Result<T>,
    ) -> Result<T> {
        let mut builder = std::mem::take(&mut self.builder);
        let outcome = build(self, &mut builder)?;
        // The stand-in owns nothing.
        std::mem::forget(std::mem::replace(&mut self.builder, builder));
        Ok(outcome)
    }

    /// Assigns the string that has been built.
    #[inline(always)]
    pub(super) fn set_built(&mut self, slot: Slot) -> Result<()> {
        self.check_target(slot)?;
        self.builder
            .finish(self.slots[slot.0 as usize].make_string())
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
        self.target(slot)?.set_number(number);
        Ok(())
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

    #[inline(always)]
    pub(super) fn regex(&mut self, slot: Slot) -> Result<Rc<Regex>> {
        match (&self.regexes[slot.0 as usize], self.value(slot).as_text()) {
            (Some((source, regex)), Some(text)) if source == text => Ok(regex.clone()),
            _ => self.replace_regex(slot),
        }
    }

    #[inline(never)]
    fn replace_regex(&mut self, slot: Slot) -> Result<Rc<Regex>> {
        let source = self.text(slot)?;
        let regex = self.compile(&source)?;
        self.regexes[slot.0 as usize] = Some((source, regex.clone()));
        Ok(regex)
    }

    pub(super) fn compile(&self, source: &[u8]) -> Result<Rc<Regex>> {
        pattern::compile(self.cx, source, self.mode, self.ignores_case)
            .map_err(|error| error.context("invalid regexp"))
    }

    /// Whether a slot's text matches, or the record for `None`.
    #[inline(never)]
    pub(super) fn is_match(&mut self, text: Option<Slot>, pattern: Slot) -> Result<bool> {
        let regex = self.regex(pattern)?;
        match text {
            Some(text) => regex.is_match(&self.view(text)?),
            None => regex.is_match(self.record.text(&self.conversion)?),
        }
    }
}

pub(super) fn misused_array(name: &str) -> Error {
    Error::new(format_args!(
        "attempt to use array `{name}' in a scalar context"
    ))
}
