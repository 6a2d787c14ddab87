//! Numbers as text, in any base.

use num_bigint::BigUint;
use num_traits::{Signed, Zero};
use vbash_toolkit::framework::prelude::*;

use super::number::{Number, power_of_ten};
use crate::math::big;

/// A number in the program. Its value depends on `ibase` at the time when it is used.
pub(super) struct Constant {
    text: Buffer,
    in_base_ten: Number,
}

impl Constant {
    pub(super) fn new(text: Buffer) -> Result<Self> {
        Ok(Self {
            in_base_ten: parse(&text, 10)?,
            text,
        })
    }

    pub(super) fn value(&self, base: u32) -> Result<Number> {
        if base == 10 {
            Ok(self.in_base_ten.clone())
        } else {
            parse(&self.text, base)
        }
    }
}

fn parse(text: &[u8], base: u32) -> Result<Number> {
    let (whole, fraction) = text.split_once_str(".").unwrap_or((text, b""));
    let whole = whole.trim_start_with(|digit| digit == '0');
    // A lone digit keeps its value in any base, so that `ibase=A` always works.
    let is_lone = whole.len() == 1 && (base != 10 || fraction.is_empty());
    let (whole, scale) = (
        read_digits(whole, if is_lone { 36 } else { base })?,
        fraction.len() as u64,
    );
    if fraction.is_empty() {
        return Number::new(whole, 0);
    }
    let (unit, mut fraction) = (power_of_ten(scale)?, read_digits(fraction, base)?);
    if base != 10 {
        fraction = big::divide(
            &big::multiply(&fraction, &unit)?,
            &big::power(&base.into(), scale)?,
        )?
        .0;
    }
    Number::new(big::multiply(&whole, &unit)? + fraction, scale)
}

/// A digit that is too high for the base counts as the highest.
fn read_digits(text: &[u8], base: u32) -> Result<BigUint> {
    let mut digits = Buffer::with_capacity(text.len())?;
    text.iter().try_for_each(|&digit| {
        digits.push(char::from(digit).to_digit(base).unwrap_or(base - 1) as u8)
    })?;
    big::from_digits(&digits, base)
}

/// Gives `put` the text of `number`, piece by piece.
pub(super) fn write(
    number: &Number,
    base: u32,
    mut put: impl FnMut(&[u8]) -> Result<()>,
) -> Result<()> {
    if number.digits.is_zero() {
        return put(b"0");
    }
    if number.digits.is_negative() {
        put(b"-")?;
    }
    // Above base 16, each digit is a decimal number after a space or the point.
    let width = (base - 1).to_string().len();
    let mut put_digit = |digit: u32, follows_point: bool| {
        put(if follows_point {
            b"."
        } else if base > 16 {
            b" "
        } else {
            b""
        })?;
        if base > 16 {
            put(format!("{digit:0width$}").as_bytes())
        } else {
            put(&[b"0123456789ABCDEF"[digit as usize]])
        }
    };
    let unit = power_of_ten(number.scale)?;
    let (whole, fraction) = big::divide(number.digits.magnitude(), &unit)?;
    big::to_digits(&whole, base)?
        .iter()
        .try_for_each(|&digit| put_digit(digit, false))?;
    let (places, shift) = fraction_places(number.scale, &unit, base)?;
    let fraction = if shift == unit {
        fraction
    } else {
        big::divide(&big::multiply(&fraction, &shift)?, &unit)?.0
    };
    let digits = big::to_digits(&fraction, base)?;
    let padded = std::iter::repeat_n(&0, places as usize - digits.len()).chain(digits.iter());
    padded
        .enumerate()
        .try_for_each(|(index, &digit)| put_digit(digit, index == 0))
}

/// The fewest places in `base` that are as fine as `scale` decimal ones, and `base` to that power.
fn fraction_places(scale: u64, unit: &BigUint, base: u32) -> Result<(u64, BigUint)> {
    let mut places = (scale as f64 / f64::from(base).log10()) as u64;
    let mut shift = big::power(&base.into(), places)?;
    while shift < *unit {
        (places, shift) = (places + 1, shift * base);
    }
    Ok((places, shift))
}
