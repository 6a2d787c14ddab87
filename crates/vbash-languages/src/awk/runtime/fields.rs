//! The instructions that work on fields.

use vbash_kernel::{Error, Result};

use super::Machine;
use crate::awk::bytecode::Slot;
use crate::awk::data::Value;

impl Machine<'_> {
    #[inline(always)]
    fn field_index(&self, index: Slot) -> Result<usize> {
        let index = self.number(index)? as i64;
        usize::try_from(index).map_err(|_| negative_field(index))
    }

    #[inline(never)]
    pub(super) fn get_field(&mut self, to: Slot, index: Slot) -> Result<()> {
        let index = self.field_index(index)?;
        self.check_target(to)?;
        let target = &mut self.slots[to.0 as usize];
        self.record.load(index, &self.conversion, target)
    }

    #[inline(never)]
    pub(super) fn get_field_number(&mut self, to: Slot, index: Slot) -> Result<()> {
        let index = self.field_index(index)?;
        let number = self.record.number(index, &self.conversion)?;
        self.set_number(to, number)
    }

    #[inline(never)]
    pub(super) fn get_field_count(&mut self, to: Slot) -> Result<()> {
        let count = self.record.field_count()?;
        self.set_number(to, count as i64 as f64)
    }

    #[inline(never)]
    pub(super) fn set_field(&mut self, index: Slot, from: Slot) -> Result<()> {
        let index = self.field_index(index)?;
        if index == 0 {
            let is_input = !matches!(self.value(from), Value::String(_));
            self.record.assign(self.text(from)?, is_input);
            return Ok(());
        }
        let value = self.scalar(from)?.clone();
        self.record.set_field(index, value)
    }
}

#[cold]
fn negative_field(index: i64) -> Error {
    Error::new(format_args!("attempt to access field {index}"))
}
