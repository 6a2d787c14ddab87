//! The instructions that work on arrays.

use vbash_kernel::{Buffer, Error, Result, tick};
use vbash_toolkit::format::{Sink, shown};

use super::Machine;
use super::operands::misused_array;
use super::ordering::KeyKind;
use crate::awk::bytecode::{Access, List, Operator, Slot};
use crate::awk::data::{Array, Key, Reflection, Table, Text, Value};

/// A `for (key in array)` that is under way.
pub(super) struct KeyLoop {
    /// The keys that are left, last first.
    keys: Buffer<Key>,
    kind: KeyKind,
}

impl Machine<'_> {
    #[cold]
    fn element_name(&self, array: Slot, key: Slot) -> Result<String> {
        Ok(format!(
            "{}[\"{}\"]",
            self.name_of(array),
            shown(&self.text(key)?)
        ))
    }

    /// The array that `key` is about to subscript.
    #[inline(always)]
    fn subscripted(&mut self, array: Slot, key: Slot) -> Result<Array> {
        if let Value::Array(table) = self.value(array) {
            return Ok(table.clone());
        }
        // In `x[x]`, the subscript decides what `x` is.
        self.value(key).make_scalar();
        self.array(array)
    }

    /// An element of the array's `table` that is not a subarray. It is created if need be.
    #[inline(always)]
    fn scalar_element<'t>(
        &self,
        table: &'t mut Table,
        array: Slot,
        key: Slot,
    ) -> Result<&'t mut Value> {
        let element = table.subscript(self.scalar(key)?, &self.conversion)?;
        // Unlike a variable, an untyped element stays untyped when it is read.
        if element.may_be_array() && !element.make_scalar() {
            return Err(misused_array(&self.element_name(array, key)?));
        }
        Ok(element)
    }

    #[inline(always)]
    fn reflection_in(&self, array: Slot) -> Option<Reflection> {
        match self.value(array) {
            Value::Reflection(reflection) => Some(*reflection),
            _ => None,
        }
    }

    #[inline(never)]
    pub(super) fn get_element(
        &mut self,
        access: Access,
        to: Slot,
        array: Slot,
        key: Slot,
    ) -> Result<()> {
        if access != Access::Scalar || self.reflection_in(array).is_some() {
            let value = self.reference(access, array, key)?;
            return self.set(to, value);
        }
        let table = self.subscripted(array, key)?;
        let mut table = table.borrow_mut();
        match self.scalar_element(&mut table, array, key)? {
            Value::Number(number) => return self.set_number(to, *number),
            element if element.is_plain() => self.target(to)?.assign(element),
            _ => *self.target(to)? = Value::Unassigned,
        }
        Ok(())
    }

    #[inline(never)]
    fn reference(&mut self, access: Access, array: Slot, key: Slot) -> Result<Value> {
        if let Some(reflection) = self.reflection_in(array) {
            return self.get_reflected(reflection, access, key);
        }
        let table = self.subscripted(array, key)?;
        let mut table = table.borrow_mut();
        let subscript = self.scalar(key)?;
        let depth = table.depth() + 1;
        if access == Access::SubarrayIfAny && !table.contains(subscript, &self.conversion)? {
            return Table::create(depth).map(Value::Array);
        }
        let element = table.subscript(subscript, &self.conversion)?;
        if access == Access::Argument {
            return element.share(depth);
        }
        if access != Access::ScalarOrArray && element.make_array(depth)?.is_none() {
            let name = self.element_name(array, key)?;
            return Err(Error::new(format_args!(
                "attempt to use scalar `{name}' as an array"
            )));
        }
        Ok(element.clone())
    }

    #[inline(never)]
    pub(super) fn set_element(&mut self, array: Slot, key: Slot, from: Slot) -> Result<()> {
        let is_plain = self.value(from).is_plain();
        if !is_plain {
            self.scalar(from)?;
        }
        if let Some(reflection) = self.reflection_in(array) {
            let value = self.scalar(from)?.clone();
            return self.set_reflected(reflection, key, value);
        }
        let table = self.subscripted(array, key)?;
        let mut table = table.borrow_mut();
        let element = self.scalar_element(&mut table, array, key)?;
        if is_plain {
            element.assign(self.value(from));
        } else {
            *element = Value::Unassigned;
        }
        Ok(())
    }

    #[inline(never)]
    pub(super) fn append_to_element(&mut self, array: Slot, key: Slot, parts: List) -> Result<()> {
        let parts = self.program.list(parts);
        let (idle, parts) = (parts[0], &parts[1..]);
        if let Some(reflection) = self.reflection_in(array) {
            let old = self.get_reflected(reflection, Access::Scalar, key)?;
            self.conversion.write(&old, &mut self.builder)?;
            self.join(parts)?;
            self.set_built(idle)?;
            return self.set_element(array, key, idle);
        }
        self.set_number(idle, 0.0)?;
        let table = self.subscripted(array, key)?;
        let mut table = table.borrow_mut();
        let element = self.scalar_element(&mut table, array, key)?;
        if !matches!(element, Value::String(_)) {
            *element = Value::String(self.conversion.text(element)?);
        }
        self.join(parts)?;
        element.make_string().put(&self.builder)?;
        self.builder.clear();
        Ok(())
    }

    /// Gives the number that the element had.
    #[inline(never)]
    pub(super) fn update_element(
        &mut self,
        array: Slot,
        key: Slot,
        operator: Operator,
        operand: f64,
    ) -> Result<f64> {
        let numerals = self.conversion.numerals;
        if let Some(reflection) = self.reflection_in(array) {
            let old = self
                .get_reflected(reflection, Access::Scalar, key)?
                .number(numerals);
            self.set_reflected(
                reflection,
                key,
                Value::Number(operator.apply(old, operand)?),
            )?;
            return Ok(old);
        }
        let table = self.subscripted(array, key)?;
        let mut table = table.borrow_mut();
        let element = self.scalar_element(&mut table, array, key)?;
        element.tick()?;
        let old = element.number(numerals);
        element.set_number(operator.apply(old, operand)?);
        Ok(old)
    }

    #[inline(always)]
    pub(super) fn step_element(
        &mut self,
        step: i8,
        to: Slot,
        array: Slot,
        key: Slot,
    ) -> Result<()> {
        let old = self.update_element(array, key, Operator::Add, step.into())?;
        self.set_number(to, old)
    }

    #[inline(never)]
    pub(super) fn contains(&mut self, array: Slot, key: Slot) -> Result<bool> {
        if let Some(reflection) = self.reflection_in(array) {
            return Ok(self.is_reflected(reflection, &self.text(key)?));
        }
        let table = self.subscripted(array, key)?;
        table.borrow().contains(self.scalar(key)?, &self.conversion)
    }

    /// Deletes one element, or all.
    #[inline(never)]
    pub(super) fn delete(&mut self, array: Slot, key: Option<Slot>) -> Result<()> {
        if let Some(reflection) = self.reflection_in(array) {
            return Err(Error::new(format_args!(
                "`delete' is not allowed with {}",
                reflection.name()
            )));
        }
        let array = self.array(array)?;
        let Some(key) = key else {
            array.borrow_mut().clear();
            return Ok(());
        };
        let key = self.key(key)?;
        let removed = array.borrow_mut().remove(&key);
        // A function may still have the subarray as a parameter.
        if let Some(subarray) = removed.as_ref().and_then(Value::as_array) {
            subarray.borrow_mut().clear();
        }
        Ok(())
    }

    #[inline(never)]
    pub(super) fn start_loop(&mut self, array: Slot) -> Result<()> {
        let array = self.readable_array(array)?;
        let order = match self.process_info(b"sorted_in")? {
            Some(order) if self.mode.is_gawk() => self.conversion.text(&order)?,
            _ => Text::EMPTY,
        };
        let mut keys = self.sorted_keys(&array, &order)?;
        keys.reverse();
        let kind = KeyKind::of(&array, &keys, &order);
        self.loops.push(KeyLoop { keys, kind })
    }

    #[inline(never)]
    pub(super) fn end_loop(&mut self) -> Result<()> {
        self.loops.pop();
        tick()
    }

    #[inline(never)]
    pub(super) fn next_key(&mut self, to: Slot) -> Result<bool> {
        let Some(KeyLoop { keys, kind }) = self.loops.last_mut() else {
            return Ok(false);
        };
        let Some(key) = keys.pop() else {
            return Ok(false);
        };
        match (*kind, key) {
            (KeyKind::String, Key::Text(text)) => *self.target(to)?.make_string() = text,
            (KeyKind::Input, Key::Text(text)) => *self.target(to)?.make_input() = text,
            (kind, key) => self.set(to, kind.value(&key)?)?,
        }
        Ok(true)
    }
}
