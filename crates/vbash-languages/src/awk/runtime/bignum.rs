//! Arithmetic with `--bignum`: exact between integers, and that of a `f64` otherwise.

use std::cmp::Ordering;
use std::rc::Rc;

use num_bigint::{BigInt, Sign};
use num_integer::Integer;
use num_traits::{FromPrimitive, ToPrimitive, Zero};
use vbash_kernel::{Error, Lease, Result};

use super::Machine;
use crate::awk::builtin::{Builtin, Math};
use crate::awk::bytecode::{Operator, Slot};
use crate::awk::data::{Big, EXACT_LIMIT, Value};
use crate::awk::special::{PREC, ROUNDMODE};
use crate::math::big;

impl Machine<'_> {
    fn exact(&self, slot: Slot) -> Result<Option<Rc<Big>>> {
        self.scalar(slot)?.exact(self.conversion.numerals)
    }

    #[inline(never)]
    pub(super) fn calculate_exactly(
        &self,
        operator: Operator,
        left: Slot,
        right: Slot,
    ) -> Result<Value> {
        let operands = [self.number(left)?, self.number(right)?];
        let rough = operator.apply(operands[0], operands[1])?;
        let is_small = |number: f64| number.abs() < EXACT_LIMIT;
        if !(is_small(rough) && operands.into_iter().all(is_small))
            && let (Some(left), Some(right)) = (self.exact(left)?, self.exact(right)?)
        {
            return calculate(operator, left.integer(), right.integer(), rough);
        }
        Ok(Value::Number(rough))
    }

    /// Orders two numbers that round to the same `f64`.
    #[cold]
    pub(super) fn compare_exactly(&self, left: &Value, right: &Value) -> Result<Ordering> {
        let numerals = self.conversion.numerals;
        if left.number(numerals).abs() < EXACT_LIMIT {
            return Ok(Ordering::Equal);
        }
        Ok(match (self.truncated(left)?, self.truncated(right)?) {
            (Some(left), Some(right)) => left.cmp(&right),
            (left, right) if left.is_none() == right.is_none() => Ordering::Equal,
            // Only one is really infinite, and the other lies between it and zero.
            (Some(left), _) => BigInt::ZERO.cmp(&left),
            (_, right) => right.unwrap_or_default().cmp(&BigInt::ZERO),
        })
    }

    /// `None` for infinity and NaN.
    fn truncated(&self, value: &Value) -> Result<Option<BigInt>> {
        let numerals = self.conversion.numerals;
        Ok(match value.exact(numerals)? {
            Some(exact) => Some(exact.integer().clone()),
            None => BigInt::from_f64(value.number(numerals)),
        })
    }

    /// `int` and the bit functions. The others give `None`.
    pub(super) fn exact_function(
        &self,
        function: Math,
        arguments: &[Slot],
    ) -> Result<Option<Value>> {
        let bits = |index: usize| match self.truncated(self.scalar(arguments[index])?)? {
            Some(integer) if integer.sign() != Sign::Minus => Ok(integer),
            _ => Err(Error::new(format_args!(
                "{}: argument {} is negative or not finite",
                Builtin::Math(function).name(),
                index + 1
            ))),
        };
        let fold = |combine: fn(BigInt, BigInt) -> BigInt| {
            (1..arguments.len()).try_fold(bits(0)?, |result, index| {
                Ok::<_, Error>(combine(result, bits(index)?))
            })
        };
        let shift = || Ok::<_, Error>(bits(1)?.to_usize().unwrap_or(usize::MAX));
        let result = match function {
            Math::Int => self.truncated(self.scalar(arguments[0])?)?,
            Math::And => Some(fold(|left, right| left & right)?),
            Math::Or => Some(fold(|left, right| left | right)?),
            Math::Xor => Some(fold(|left, right| left ^ right)?),
            Math::Compl => Some(!bits(0)?),
            Math::Rshift => Some(bits(0)? >> shift()?),
            Math::Lshift => {
                let _result = Lease::new(shift()? / 8)?;
                Some(bits(0)? << shift()?)
            }
            _ => None,
        };
        result.map(Value::integer).transpose()
    }

    /// The quotient and the remainder, for `intdiv`.
    pub(super) fn divide_exactly(
        &self,
        dividend: Slot,
        divisor: Slot,
    ) -> Result<Option<(Value, Value)>> {
        let dividend = self.truncated(self.scalar(dividend)?)?;
        let divisor = self
            .truncated(self.scalar(divisor)?)?
            .filter(|divisor| !divisor.is_zero());
        let Some((dividend, divisor)) = dividend.zip(divisor) else {
            return Ok(None);
        };
        let (quotient, remainder) = big::divide_signed(&dividend, &divisor)?;
        Ok(Some((
            Value::integer(quotient)?,
            Value::integer(remainder)?,
        )))
    }

    /// Refuses a precision or a way of rounding that a `f64` does not have.
    pub(super) fn check_precision(&self) -> Result<()> {
        let is_double = matches!(&self.text(PREC)?[..], b"53" | b"double");
        if is_double && self.text(ROUNDMODE)?.eq_ignore_ascii_case(b"N") {
            return Ok(());
        }
        Err(Error::new(
            "PREC and ROUNDMODE cannot be changed: fractions are doubles, and bc has any precision",
        ))
    }
}

/// `rough` is the result for the rounded operands. The divisor is not zero.
fn calculate(operator: Operator, left: &BigInt, right: &BigInt, rough: f64) -> Result<Value> {
    Value::integer(match operator {
        Operator::Add => left + right,
        Operator::Subtract => left - right,
        Operator::Multiply => big::multiply_signed(left, right)?,
        Operator::Remainder => big::divide_signed(left, right)?.1,
        Operator::Divide => match big::divide_signed(left, right)? {
            (quotient, remainder) if remainder.is_zero() => quotient,
            _ => return ratio(left, right).map(Value::Number),
        },
        Operator::Power => {
            let exponent = match right.to_u64() {
                Some(exponent) => exponent,
                // For 1 and -1, only whether it is odd matters.
                None if left.bits() == 1 => right.is_odd().into(),
                None => return Ok(Value::Number(rough)),
            };
            let sign = if right.is_odd() {
                left.sign()
            } else {
                Sign::Plus
            };
            BigInt::from_biguint(sign, big::power(left.magnitude(), exponent)?)
        }
    })
}

/// The quotient as a `f64`, which it may fit though the operands do not.
fn ratio(dividend: &BigInt, divisor: &BigInt) -> Result<f64> {
    // The quotient is scaled to twice the bits that are kept.
    let scale =
        divisor.bits() as i64 - dividend.bits() as i64 + 2 * i64::from(f64::MANTISSA_DIGITS);
    let scaled = if scale >= 0 {
        dividend << scale
    } else {
        dividend >> -scale
    };
    let quotient = big::divide_signed(&scaled, divisor)?
        .0
        .to_f64()
        .unwrap_or(f64::NAN);
    Ok(quotient * (-scale as f64).exp2())
}
