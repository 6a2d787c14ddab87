//! The slow operations on big integers, within the budget.
//!
//! num-bigint neither ticks nor charges, so it only gets short operands. Longer ones are halved until they are short.

use num_bigint::{BigInt, BigUint, Sign};
use num_integer::Integer;
use num_traits::{One, Zero};
use vbash_kernel::{Buffer, Lease, Result, tick_bytes};

/// num-bigint takes well under a millisecond for operands of this many bits.
const SHORT_BITS: u64 = 32 << 10;
const SHORT_DIGITS: usize = 1000;
/// The copies of its operands that one step may hold.
const COPIES: u64 = 4;

/// Ticks, and charges a step on numbers of this many bits.
fn begin_step(bits: u64) -> Result<Lease> {
    let bytes = usize::try_from((bits / 8).saturating_mul(COPIES)).unwrap_or(usize::MAX);
    tick_bytes(bytes)?;
    Lease::new(bytes)
}

/// The bits above and below `position`.
fn split(number: &BigUint, position: u64) -> (BigUint, BigUint) {
    let high = number >> position;
    let low = number - (&high << position);
    (high, low)
}

pub(super) fn multiply(a: &BigUint, b: &BigUint) -> Result<BigUint> {
    let (long, short) = if a.bits() < b.bits() { (b, a) } else { (a, b) };
    let _lease = begin_step(long.bits() + short.bits())?;
    if long.bits().saturating_mul(short.bits()) <= SHORT_BITS * SHORT_BITS {
        return Ok(long * short);
    }
    let half = long.bits() / 128 * 64;
    let (long_high, long_low) = split(long, half);
    if short.bits() <= half {
        return Ok((multiply(&long_high, short)? << half) + multiply(&long_low, short)?);
    }
    // Karatsuba's three products.
    let (short_high, short_low) = split(short, half);
    let (high, low) = (
        multiply(&long_high, &short_high)?,
        multiply(&long_low, &short_low)?,
    );
    let middle = multiply(&(long_high + long_low), &(short_high + short_low))? - &high - &low;
    Ok((((high << half) + middle) << half) + low)
}

/// The quotient and the remainder. `divisor` is not zero.
pub(super) fn divide(dividend: &BigUint, divisor: &BigUint) -> Result<(BigUint, BigUint)> {
    let _lease = begin_step(dividend.bits())?;
    let quotient_bits = dividend.bits().saturating_sub(divisor.bits());
    if quotient_bits.min(divisor.bits()) <= 128
        || quotient_bits.saturating_mul(divisor.bits()) <= SHORT_BITS * SHORT_BITS / 16
    {
        return Ok(dividend.div_rem(divisor));
    }
    if divisor.bits() > quotient_bits + 64 {
        // The leading bits alone give the quotient, or one more.
        let dropped = divisor.bits() - quotient_bits - 64;
        let (estimate, _) = divide(&(dividend >> dropped), &(divisor >> dropped))?;
        let product = multiply(&estimate, divisor)?;
        let is_too_large = product > *dividend;
        return Ok(if is_too_large {
            (estimate - 1u8, dividend + divisor - product)
        } else {
            (estimate, dividend - product)
        });
    }
    let half = quotient_bits / 2;
    let (high, low) = split(dividend, half);
    let (high_quotient, carried) = divide(&high, divisor)?;
    let (low_quotient, remainder) = divide(&((carried << half) + low), divisor)?;
    Ok(((high_quotient << half) + low_quotient, remainder))
}

pub(crate) fn multiply_signed(a: &BigInt, b: &BigInt) -> Result<BigInt> {
    Ok(BigInt::from_biguint(
        a.sign() * b.sign(),
        multiply(a.magnitude(), b.magnitude())?,
    ))
}

/// As [`divide`], rounding towards zero.
pub(crate) fn divide_signed(dividend: &BigInt, divisor: &BigInt) -> Result<(BigInt, BigInt)> {
    let (quotient, remainder) = divide(dividend.magnitude(), divisor.magnitude())?;
    let quotient = BigInt::from_biguint(dividend.sign() * divisor.sign(), quotient);
    Ok((quotient, BigInt::from_biguint(dividend.sign(), remainder)))
}

pub(crate) fn power(base: &BigUint, exponent: u64) -> Result<BigUint> {
    // A result that cannot fit is refused before any work is done.
    drop(begin_step(
        base.bits().saturating_sub(1).saturating_mul(exponent),
    )?);
    let mut result = BigUint::one();
    for bit in (0..u64::BITS - exponent.leading_zeros()).rev() {
        result = multiply(&result, &result)?;
        if exponent >> bit & 1 == 1 {
            result = multiply(&result, base)?;
        }
    }
    Ok(result)
}

/// Rounded down.
pub(super) fn square_root(number: &BigUint) -> Result<BigUint> {
    let _lease = begin_step(number.bits())?;
    if number.bits() <= SHORT_BITS / 8 {
        return Ok(number.sqrt());
    }
    // Newton's method descends from the root of the leading half.
    let dropped = number.bits() / 4;
    let mut root = (square_root(&(number >> (2 * dropped)))? + 1u8) << dropped;
    loop {
        let next = (divide(number, &root)?.0 + &root) >> 1;
        if next >= root {
            return Ok(root);
        }
        root = next;
    }
}

/// Reads the values of digits, the most significant first. Each is less than `base`.
pub(crate) fn from_digits(digits: &[u8], base: u32) -> Result<BigUint> {
    let _lease = begin_step(digits.len() as u64 * 8)?;
    if digits.len() <= SHORT_DIGITS {
        return Ok(BigUint::from_radix_be(digits, base).unwrap_or_default());
    }
    let (high, low) = digits.split_at(digits.len() / 2);
    Ok(multiply(
        &from_digits(high, base)?,
        &power(&base.into(), low.len() as u64)?,
    )? + from_digits(low, base)?)
}

/// The values of its digits, the most significant first: none for zero.
pub(crate) fn to_digits(number: &BigUint, base: u32) -> Result<Buffer<u32>> {
    let _lease = begin_step(number.bits())?;
    let mut divisors = Vec::new();
    while (SHORT_DIGITS as u64) << divisors.len() < number.bits() / u64::from(base.ilog2()) {
        let next = divisors.last().map_or_else(
            || power(&base.into(), SHORT_DIGITS as u64),
            |last| multiply(last, last),
        )?;
        divisors.push(next);
    }
    let mut digits = Buffer::new();
    push_digits(number, base, &divisors, &mut digits)?;
    digits.reverse();
    Ok(digits)
}

/// Adds digits, the least significant first. `divisors[i]` is `base` to the power of `SHORT_DIGITS << i`.
fn push_digits(
    number: &BigUint,
    base: u32,
    divisors: &[BigUint],
    digits: &mut Buffer<u32>,
) -> Result<()> {
    let Some((divisor, smaller)) = divisors.split_last() else {
        return push_short_digits(number, base, digits);
    };
    let (high, low) = divide(number, divisor)?;
    let low_end = digits.len() + (SHORT_DIGITS << smaller.len());
    push_digits(&low, base, smaller, digits)?;
    if high.is_zero() {
        return Ok(());
    }
    digits.resize(low_end, 0)?;
    push_digits(&high, base, smaller, digits)
}

fn push_short_digits(number: &BigUint, base: u32, digits: &mut Buffer<u32>) -> Result<()> {
    if base <= 256 && !number.is_zero() {
        return number
            .to_radix_le(base)
            .into_iter()
            .try_for_each(|digit| digits.push(digit.into()));
    }
    let (mut rest, base) = (number.clone(), BigUint::from(base));
    while !rest.is_zero() {
        let (quotient, digit) = divide(&rest, &base)?;
        digits.push(digit.iter_u32_digits().next().unwrap_or(0))?;
        rest = quotient;
    }
    Ok(())
}

/// Reads decimal digits, if `text` is nothing else.
pub(super) fn parse_decimal(text: &[u8]) -> Result<Option<BigUint>> {
    if text.is_empty() || !text.iter().all(u8::is_ascii_digit) {
        return Ok(None);
    }
    let mut digits = Buffer::new();
    digits.extend_from_slice(text)?;
    digits.iter_mut().for_each(|digit| *digit -= b'0');
    from_digits(&digits, 10).map(Some)
}

pub(crate) fn to_decimal(number: &BigInt) -> Result<Buffer> {
    let mut text = Buffer::new();
    text.extend_from_slice(match number.sign() {
        Sign::Minus => b"-",
        Sign::NoSign => b"0",
        Sign::Plus => b"",
    })?;
    to_digits(number.magnitude(), 10)?
        .iter()
        .try_for_each(|&digit| text.push(b'0' + digit as u8))?;
    Ok(text)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn random_number(random: &mut fastrand::Rng) -> BigUint {
        let len = random.usize(1..4) << random.usize(..13);
        // Runs of ones and zeros are what break carries and estimates.
        let words = (0..len).map(|_| [0, u32::MAX, random.u32(..)][random.usize(..3)]);
        BigUint::new(words.collect()) + 1u8
    }

    #[test]
    fn halving_agrees_with_the_library() {
        let mut random = fastrand::Rng::with_seed(1);
        for _ in 0..60 {
            let (a, b) = (random_number(&mut random), random_number(&mut random));
            let product = multiply(&a, &b).unwrap();
            assert_eq!(product, &a * &b);
            assert_eq!(divide(&a, &b).unwrap(), a.div_rem(&b));
            assert_eq!(divide(&(product - 1u8), &b).unwrap(), (&a - 1u8, &b - 1u8));
            assert_eq!(square_root(&a).unwrap(), a.sqrt());
            let text = to_decimal(&a.clone().into()).unwrap();
            assert_eq!(&text[..], a.to_string().as_bytes());
            assert_eq!(parse_decimal(&text).unwrap(), Some(a));
        }
    }
}
