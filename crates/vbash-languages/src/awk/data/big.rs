//! The integers of `--bignum` that a `f64` cannot hold.

use std::rc::Rc;

use num_bigint::{BigInt, Sign};
use num_traits::{FromPrimitive, ToPrimitive};
use vbash_kernel::{Buffer, Lease, Result, tick_bytes};
use vbash_toolkit::format::Sink;

use super::{Numerals, Value, radix_number};
use crate::math::big;

/// Below this size a `f64` holds every integer. With `--bignum`, a larger one is the rounded result of a fraction.
pub(in crate::awk) const EXACT_LIMIT: f64 = (1u64 << f64::MANTISSA_DIGITS) as f64;

pub(in crate::awk) struct Big {
    integer: BigInt,
    _lease: Lease,
}

impl Big {
    pub(in crate::awk) fn integer(&self) -> &BigInt {
        &self.integer
    }

    pub(super) fn approximate(&self) -> f64 {
        self.integer.to_f64().unwrap_or(f64::NAN)
    }

    pub(super) fn write(&self, out: &mut impl Sink) -> Result<()> {
        out.put(&big::to_decimal(&self.integer)?)
    }

    fn new(integer: BigInt) -> Result<Rc<Self>> {
        let bytes = (integer.bits() / 8) as usize;
        tick_bytes(bytes)?;
        // An operation copies its operands once or twice.
        let _lease = Lease::new(3 * bytes + 2 * size_of::<Self>())?;
        Ok(Rc::new(Self { integer, _lease }))
    }
}

impl Value {
    pub(in crate::awk) fn integer(integer: BigInt) -> Result<Self> {
        match integer.to_f64() {
            Some(number) if number.abs() < EXACT_LIMIT => Ok(Self::Number(number)),
            _ => Big::new(integer).map(Self::Big),
        }
    }

    /// Its number, if that is an exact integer.
    pub(in crate::awk) fn exact(&self, numerals: Numerals) -> Result<Option<Rc<Big>>> {
        let number = self.number(numerals);
        let integer = match self {
            Self::Big(big) => return Ok(Some(big.clone())),
            _ if number.abs() < EXACT_LIMIT && number.fract() == 0.0 => BigInt::from_f64(number),
            Self::String(text) | Self::Input(text) => leading_integer(text, numerals)?,
            _ => None,
        };
        integer.map(Big::new).transpose()
    }

    /// Its number, if that is an exact integer too large for a `f64`.
    pub(in crate::awk) fn large(&self, numerals: Numerals) -> Result<Option<Rc<Big>>> {
        if self.number(numerals).abs() < EXACT_LIMIT {
            return Ok(None);
        }
        self.exact(numerals)
    }
}

/// The number that `text` starts with, if it is written as an integer.
pub(in crate::awk) fn leading_integer(text: &[u8], numerals: Numerals) -> Result<Option<BigInt>> {
    let text = text.trim_ascii_start();
    let has_radix = matches!(numerals, Numerals::AnyRadix);
    let found = if has_radix {
        radix_number(text)
    } else {
        Numerals::Decimal.leading(text)
    };
    let Some((_, rest)) = found else {
        return Ok(None);
    };
    let (sign, radix, digits) = match &text[..text.len() - rest.len()] {
        [b'-', digits @ ..] => (Sign::Minus, 10, digits),
        [b'+', digits @ ..] => (Sign::Plus, 10, digits),
        [b'0', b'x' | b'X', digits @ ..] => (Sign::Plus, 16, digits),
        digits @ [b'0', ..] if has_radix && digits.iter().all(|&digit| digit < b'8') => {
            (Sign::Plus, 8, digits)
        }
        digits => (Sign::Plus, 10, digits),
    };
    let mut values = Buffer::with_capacity(digits.len())?;
    for &digit in digits {
        match char::from(digit).to_digit(radix) {
            Some(value) => values.push(value as u8)?,
            None => return Ok(None),
        }
    }
    Ok(Some(BigInt::from_biguint(
        sign,
        big::from_digits(&values, radix)?,
    )))
}
