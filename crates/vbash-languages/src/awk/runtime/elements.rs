//! The instructions that work on arrays.

use vbash_kernel::{Buffer, Error, Result};
use vbash_toolkit::format::shown;

use super::Machine;
use super::operands::misused_array;
use super::ordering::KeyKind;
use crate::awk::bytecode::{Access, Operator, Slot};
use crate::awk::data::{Key, Reflection, Table, Text, Value};

/// A `for (key in array)` that is under way.
pub(super) struct KeyLoop {
    /// The keys that are left, last first.
    keys: Buffer<Key>,
    kind: KeyKind,
}

impl Machine<'_> {
    fn element_name(&self, array: Slot, key: Slot) -> Result<String> {
        Ok(format!(
            "{}[\"{}\"]",
            self.name_of(array),
            shown(&self.text(key)?)
        ))
    }

    /// Gives `work` an element that is not a subarray, creating it if need be.
    #[inline(always)]
    fn with_scalar<T>(
        &mut self,
        array: Slot,
        key: Slot,
        work: impl FnOnce(&mut Value) -> Result<T>,
    ) -> Result<T> {
        let subscript = self.key(key)?;
        let table = self.array(array)?;
        let mut table = table.borrow_mut();
        table.note_subscript(self.value(key));
        let element = table.element(subscript)?;
        // Unlike a variable, an untyped element stays untyped when it is read.
        if element.may_be_array() && !element.make_scalar() {
            return Err(misused_array(&self.element_name(array, key)?));
        }
        work(element)
    }

    #[inline(always)]
    fn reflection_in(&self, array: Slot) -> Option<Reflection> {
        match self.value(array) {
            Value::Reflection(reflection) => Some(*reflection),
            _ => None,
        }
    }

    pub(super) fn get_element(
        &mut self,
        access: Access,
        to: Slot,
        array: Slot,
        key: Slot,
    ) -> Result<()> {
        let value = match (access, self.reflection_in(array)) {
            (_, Some(reflection)) => self.get_reflected(reflection, access, key)?,
            (Access::Scalar, _) => self.with_scalar(array, key, |element| {
                Ok(if element.is_plain() {
                    element.clone()
                } else {
                    Value::Unassigned
                })
            })?,
            (Access::Take, _) => {
                self.with_scalar(array, key, |element| Ok(std::mem::take(element)))?
            }
            _ => self.reference(access, array, key)?,
        };
        self.set(to, value)
    }

    fn reference(&mut self, access: Access, array: Slot, key: Slot) -> Result<Value> {
        let subscript = self.key(key)?;
        let table = self.array(array)?;
        let mut table = table.borrow_mut();
        let depth = table.depth() + 1;
        if access == Access::SubarrayIfAny && table.get(&subscript).is_none() {
            return Table::create(depth).map(Value::Array);
        }
        table.note_subscript(self.value(key));
        let element = table.element(subscript)?;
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

    pub(super) fn set_element(&mut self, array: Slot, key: Slot, from: Slot) -> Result<()> {
        let value = self.scalar(from)?.clone();
        if let Some(reflection) = self.reflection_in(array) {
            return self.set_reflected(reflection, key, value);
        }
        self.with_scalar(array, key, |element| Ok(std::mem::replace(element, value)))
            .map(drop)
    }

    /// Gives the number that the element had.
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
        self.with_scalar(array, key, |element| {
            let old = element.number(numerals);
            *element = Value::Number(operator.apply(old, operand)?);
            Ok(old)
        })
    }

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

    pub(super) fn contains(&mut self, array: Slot, key: Slot) -> Result<bool> {
        if let Some(reflection) = self.reflection_in(array) {
            return Ok(self.is_reflected(reflection, &self.text(key)?));
        }
        let key = self.key(key)?;
        Ok(self.array(array)?.borrow().get(&key).is_some())
    }

    /// Deletes one element, or all.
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

    pub(super) fn next_key(&mut self, to: Slot) -> Result<bool> {
        let Some(KeyLoop { keys, kind }) = self.loops.last_mut() else {
            return Ok(false);
        };
        let Some(key) = keys.pop() else {
            return Ok(false);
        };
        let value = kind.value(&key)?;
        self.set(to, value).map(|()| true)
    }
}
