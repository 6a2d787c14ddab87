//! The exact decimal digits of a binary fraction, rounded half to even as glibc rounds them.

use std::cmp::Ordering;

use num_bigint::BigUint;
use smallvec::SmallVec;

/// The decimal digits that a bit is worth, times two to the power of 32.
const LOG10_2_SCALED: i64 = (std::f64::consts::LOG10_2 * (1u64 << 32) as f64) as i64;

/// Those that 64 bits hold.
const POWERS_OF_FIVE: [u64; 28] = {
    let mut powers = [1; 28];
    let mut index = 1;
    while index < powers.len() {
        powers[index] = 5 * powers[index - 1];
        index += 1;
    }
    powers
};

/// `mantissa` times two to the power of `exponent`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Binary {
    pub(super) mantissa: u64,
    pub(super) exponent: i32,
}

/// Digits with no leading zero, the first of which stands for ten to the power of `exponent`. Zeros follow for ever.
pub(super) struct Decimal {
    pub(super) digits: SmallVec<[u8; 40]>,
    pub(super) exponent: i64,
}

impl Binary {
    /// Rounded to this many digits after the point.
    pub(super) fn with_places(self, places: usize) -> Decimal {
        self.rounded(i64::try_from(places).unwrap_or(i64::MAX))
    }

    /// Rounded to this many significant digits.
    pub(super) fn with_significant(self, count: usize) -> Decimal {
        let top_bit = self.mantissa.max(1).ilog2() as i32 + self.exponent;
        // The number's own exponent is this or one more.
        let estimate = (i64::from(top_bit) * LOG10_2_SCALED) >> 32;
        let places = (count.min(i32::MAX as usize) as i64) - 1 - estimate;
        let decimal = self.rounded(places);
        if decimal.digits.len() > count {
            self.rounded(places - 1)
        } else {
            decimal
        }
    }

    fn rounded(self, places: i64) -> Decimal {
        // A binary fraction has no more decimal places than binary ones.
        let places = places.min(i64::from(-self.exponent).max(0)) as i32;
        let digits: SmallVec<_> = match self.scale_small(places) {
            Some(0) => SmallVec::new(),
            Some(small) if small <= u64::MAX.into() => {
                SmallVec::from_slice(itoa::Buffer::new().format(small as u64).as_bytes())
            }
            Some(small) => SmallVec::from_slice(itoa::Buffer::new().format(small).as_bytes()),
            None => self
                .scale_big(places)
                .to_string()
                .trim_start_matches('0')
                .as_bytes()
                .into(),
        };
        let exponent = if digits.is_empty() {
            0
        } else {
            digits.len() as i64 - 1 - i64::from(places)
        };
        Decimal { digits, exponent }
    }

    /// The number times ten to the power of `places`, rounded, if 128 bits can work that out.
    fn scale_small(self, places: i32) -> Option<u128> {
        let twos = self.exponent + places;
        // Most numbers need only a product, which cannot overflow, and a shift.
        if let Some(&fives) = POWERS_OF_FIVE.get(places as usize)
            && (-127..0).contains(&twos)
        {
            let numerator = u128::from(self.mantissa) * u128::from(fives);
            let quotient = numerator >> -twos;
            let remainder = numerator << (128 + twos);
            let carry = rounds_up(remainder.cmp(&(1 << 127)), quotient % 2 == 1);
            return Some(quotient + u128::from(carry));
        }
        let power = |base: u128, exponent: i32| base.checked_pow(exponent.max(0).unsigned_abs());
        let numerator = u128::from(self.mantissa)
            .checked_mul(power(5, places)?)?
            .checked_mul(power(2, twos)?)?;
        let denominator = power(5, -places)?.checked_mul(power(2, -twos)?)?;
        let (quotient, remainder) = if denominator.is_power_of_two() {
            (
                numerator >> denominator.trailing_zeros(),
                numerator & (denominator - 1),
            )
        } else {
            (numerator / denominator, numerator % denominator)
        };
        Some(
            quotient
                + u128::from(rounds_up(
                    remainder.cmp(&(denominator - remainder)),
                    quotient % 2 == 1,
                )),
        )
    }

    fn scale_big(self, places: i32) -> BigUint {
        let twos = self.exponent + places;
        let factor = |fives: i32, twos: i32| {
            BigUint::from(5u8).pow(fives.max(0).unsigned_abs()) << twos.max(0)
        };
        let (numerator, denominator) =
            (factor(places, twos) * self.mantissa, factor(-places, -twos));
        let quotient = &numerator / &denominator;
        let twice_remainder = (numerator - &quotient * &denominator) << 1u8;
        let carry = rounds_up(twice_remainder.cmp(&denominator), quotient.bit(0));
        quotient + u8::from(carry)
    }
}

/// Whether to round up, given how the remainder compares with one half.
pub(super) fn rounds_up(against_half: Ordering, is_odd: bool) -> bool {
    against_half.is_gt() || (against_half.is_eq() && is_odd)
}
