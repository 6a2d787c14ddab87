//! The instructions that work on arrays.

use vbash_kernel::{Buffer, Error, Result};
use vbash_toolkit::format::shown;

use super::Machine;
use super::operands::misused_array;
use crate::awk::bytecode::{Access, Operator, Slot};
use crate::awk::data::{Key, Table, Value};
use crate::awk::special;

/// A `for (key in array)` that is under way.
pub(super) struct KeyLoop {
    /// The keys that are left, last first.
    keys: Buffer<Key>,
    /// In gawk, the keys of an array that has only integers compare as numbers.
    is_numeric: bool,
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
        let table = self.array(array)?;
        let mut table = table.borrow_mut();
        let element = table.element(self.key(key)?)?;
        if matches!(element, Value::Array(_)) {
            if element.is_array() {
                return Err(misused_array(&self.element_name(array, key)?));
            }
            *element = Value::Untyped;
        }
        work(element)
    }

    pub(super) fn get_element(
        &mut self,
        access: Access,
        to: Slot,
        array: Slot,
        key: Slot,
    ) -> Result<()> {
        let value = match access {
            Access::Scalar => self.with_scalar(array, key, |element| Ok(element.clone()))?,
            Access::Take => self.with_scalar(array, key, |element| Ok(std::mem::take(element)))?,
            _ => self.reference(access, array, key)?,
        };
        self.set(to, value)
    }

    fn reference(&mut self, access: Access, array: Slot, key: Slot) -> Result<Value> {
        let table = self.array(array)?;
        let mut table = table.borrow_mut();
        let depth = table.depth() + 1;
        let element = table.element(self.key(key)?)?;
        match (access, &*element) {
            (Access::Subarray, Value::Untyped) => *element = Value::Array(Table::create(depth)?),
            (Access::OfferArray, Value::Untyped) => {
                *element = Value::Array(Table::tentative(depth)?)
            }
            (Access::Subarray, Value::Array(_)) => {}
            (Access::Subarray, _) => {
                let name = self.element_name(array, key)?;
                return Err(Error::new(format_args!(
                    "attempt to use scalar `{name}' as an array"
                )));
            }
            _ => {}
        }
        Ok(element.clone())
    }

    pub(super) fn set_element(&mut self, array: Slot, key: Slot, from: Slot) -> Result<()> {
        let value = self.scalar(from)?.clone();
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
        self.with_scalar(array, key, |element| {
            let old = element.number();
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
        Ok(self.array(array)?.borrow().get(&self.key(key)?).is_some())
    }

    /// Deletes one element, or all.
    pub(super) fn delete(&mut self, array: Slot, key: Option<Slot>) -> Result<()> {
        let (array, key) = (
            self.array(array)?,
            key.map(|key| self.key(key)).transpose()?,
        );
        match key {
            Some(key) => array.borrow_mut().remove(&key),
            None => array.borrow_mut().clear(),
        }
        Ok(())
    }

    pub(super) fn offer_array(&mut self, variable: Slot) -> Result<()> {
        match self.value(variable) {
            Value::Untyped => self.set(variable, Value::Array(Table::tentative(0)?)),
            _ => Ok(()),
        }
    }

    pub(super) fn start_loop(&mut self, array: Slot) -> Result<()> {
        let array = self.array(array)?;
        let order = self
            .array(special::PROCINFO)?
            .borrow()
            .get(&Key::named("sorted_in")?)
            .cloned();
        let mut keys =
            self.sorted_keys(&array, &self.conversion.text(&order.unwrap_or_default())?)?;
        keys.reverse();
        let is_numeric = keys.iter().all(|key| matches!(key, Key::Integer(_)));
        self.loops.push(KeyLoop { keys, is_numeric })
    }

    pub(super) fn next_key(&mut self, to: Slot) -> Result<bool> {
        let Some(KeyLoop { keys, is_numeric }) = self.loops.last_mut() else {
            return Ok(false);
        };
        let value = match keys.pop() {
            None => return Ok(false),
            Some(Key::Integer(integer)) if *is_numeric => Value::Number(integer as f64),
            Some(key) => Value::String(key.text()?),
        };
        self.set(to, value).map(|()| true)
    }
}
