//! Arithmetic and bit functions.

use vbash_kernel::{Error, Result};

use crate::awk::builtin::{Builtin, Math};
use crate::awk::bytecode::Slot;
use crate::awk::runtime::Machine;

impl Machine<'_> {
    pub(super) fn math(&self, function: Math, arguments: &[Slot]) -> Result<f64> {
        let first = self.number(arguments[0])?;
        let name = || Builtin::Math(function).name();
        Ok(match function {
            Math::Int => first.trunc(),
            Math::Sin => first.sin(),
            Math::Cos => first.cos(),
            Math::Atan2 => first.atan2(self.number(arguments[1])?),
            Math::Exp if first.is_finite() && (first.exp().is_infinite() || first.exp() == 0.0) => {
                self.warn(format_args!("exp: argument {first} is out of range"))
                    .map(|()| first.exp())?
            }
            Math::Exp => first.exp(),
            Math::Log | Math::Sqrt if first < 0.0 => self
                .warn(format_args!(
                    "{}: received negative argument {first}",
                    name()
                ))
                .map(|()| -f64::NAN)?,
            Math::Log => first.ln(),
            Math::Sqrt => first.sqrt(),
            _ => to_number(self.bitwise(function, arguments)?),
        })
    }

    fn bitwise(&self, function: Math, arguments: &[Slot]) -> Result<u64> {
        let bits = |index: usize| match self.number(arguments[index])? {
            number if number < 0.0 => Err(Error::new(format_args!(
                "{}: argument {} negative value {number} is not allowed",
                Builtin::Math(function).name(),
                index + 1
            ))),
            number => Ok(number as u64),
        };
        let combine: fn(u64, u64) -> u64 = match function {
            Math::And => |left, right| left & right,
            Math::Or => |left, right| left | right,
            Math::Xor => |left, right| left ^ right,
            Math::Lshift => |bits, count| bits.wrapping_shl(count as u32),
            Math::Rshift => |bits, count| bits.wrapping_shr(count as u32),
            _ => return Ok(!bits(0)?),
        };
        (1..arguments.len()).try_fold(bits(0)?, |result, index| Ok(combine(result, bits(index)?)))
    }
}

/// As in gawk, the high bits that a number cannot hold are dropped.
fn to_number(bits: u64) -> f64 {
    (bits & ((1u64 << f64::MANTISSA_DIGITS) - 1).unbounded_shl(bits.trailing_zeros())) as f64
}
