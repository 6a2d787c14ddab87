//! Comparing two values, as numbers or as strings.

use std::cmp::Ordering;

use vbash_kernel::Result;

use super::Machine;
use super::functions::change_case;
use crate::awk::bytecode::{Comparison, Slot};
use crate::awk::data::{Builder, Text, Value};

impl Machine<'_> {
    #[inline(always)]
    pub(super) fn holds(&self, comparison: Comparison, left: Slot, right: Slot) -> Result<bool> {
        match (self.value(left), self.value(right)) {
            (Value::Number(left), Value::Number(right)) => {
                Ok(comparison.holds_between(*left, *right))
            }
            _ => self.holds_with_text(comparison, left, right),
        }
    }

    #[inline(never)]
    fn holds_with_text(&self, comparison: Comparison, left: Slot, right: Slot) -> Result<bool> {
        match (self.value(left), self.value(right)) {
            (Value::Input(first) | Value::String(first), Value::String(second))
            | (Value::String(first), Value::Input(second))
                if !self.ignores_case =>
            {
                first.tick()?;
                return Ok(comparison.holds(Some(first.compare(second))));
            }
            (first @ Value::Input(_), Value::Number(second)) if !self.mode.is_bignum => {
                first.tick()?;
                if let Some(first) = first.numeric(self.conversion.numerals) {
                    return Ok(comparison.holds_between(first, *second));
                }
            }
            _ => {}
        }
        Ok(comparison.holds(self.compare(left, right)?))
    }

    /// `None` if one is NaN.
    #[inline(never)]
    fn compare(&self, left: Slot, right: Slot) -> Result<Option<Ordering>> {
        let (left, right) = (self.scalar(left)?, self.scalar(right)?);
        left.tick()?;
        right.tick()?;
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
        if let (Some(left), Some(right)) = (left.as_text(), right.as_text())
            && !self.ignores_case
        {
            return Ok(Some(left.compare(right)));
        }
        let left = self.folded(self.conversion.text(left)?)?;
        let right = self.folded(self.conversion.text(right)?)?;
        Ok(Some(left.compare(&right)))
    }

    /// The text as it is compared: in lower case if `IGNORECASE` is set.
    pub(super) fn folded(&self, text: Text) -> Result<Text> {
        if !self.ignores_case {
            return Ok(text);
        }
        let mut folded = Builder::default();
        change_case(&text, false, self.mode.is_utf8, &mut folded)?;
        Text::new(&folded)
    }
}
