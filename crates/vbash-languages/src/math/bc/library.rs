//! The functions of `bc -l`, as series on binary fixed-point numbers.

use num_bigint::{BigInt, BigUint};
use num_traits::{Signed, Zero};
use vbash_kernel::{Result, tick_bytes};

use super::code::Operator;
use super::number::{Number, power_of_ten, rescale};
use crate::math::big;

/// A result is rounded this many places beyond the scale, and then cut, so that `e(0)` is not `.999…`.
const ROUNDED_PLACES: u64 = 12;
/// These absorb the errors of the series, and of undoing the reduction of an argument.
const GUARD_BITS: u64 = 160;
/// An argument is brought below 2 to the minus this, where the series converge quickly.
const SMALL: u64 = 10;

#[derive(Clone, Copy)]
pub(super) struct Routine {
    pub(super) name: &'static str,
    pub(super) arity: usize,
    /// It takes the arguments and the scale.
    pub(super) call: fn(&[Number], u64) -> Result<Number>,
}

pub(super) const ROUTINES: [Routine; 6] = [
    Routine {
        name: "a",
        arity: 1,
        call: |x, scale| arctangent(&x[0], scale),
    },
    Routine {
        name: "c",
        arity: 1,
        call: |x, scale| cosine(&x[0], scale),
    },
    Routine {
        name: "e",
        arity: 1,
        call: |x, scale| exponential(&x[0], scale),
    },
    Routine {
        name: "j",
        arity: 2,
        call: |x, scale| bessel(x[0].whole()?, &x[1], scale),
    },
    Routine {
        name: "l",
        arity: 1,
        call: |x, scale| logarithm(&x[0], scale),
    },
    Routine {
        name: "s",
        arity: 1,
        call: |x, scale| sine(&x[0], scale),
    },
];

/// Arithmetic on integers that count units of 2 to the minus `bits`.
struct Fixed {
    one: BigInt,
    bits: u64,
    scale: u64,
}

impl Fixed {
    /// Fine enough for a result of `scale` places, of a calculation that loses `lost_bits`.
    fn new(scale: u64, lost_bits: u64) -> Result<Self> {
        let bits = bits_of_places(scale + ROUNDED_PLACES)
            .saturating_add(lost_bits)
            .saturating_add(GUARD_BITS);
        Ok(Self {
            one: big::power(&BigUint::from(2u8), bits)?.into(),
            bits,
            scale,
        })
    }

    fn import(&self, number: &Number) -> Result<BigInt> {
        self.divide(&number.digits, &power_of_ten(number.scale)?.into())
    }

    fn export(&self, value: &BigInt) -> Result<Number> {
        let places = self.scale + ROUNDED_PLACES;
        let rounded = (&*rescale(value, 0, places)? + (&self.one >> 1u8)) >> self.bits;
        Number::new(
            rescale(&rounded, places, self.scale)?.into_owned(),
            self.scale,
        )
    }

    /// It rounds towards zero, so that the terms of a series reach it.
    fn multiply(&self, a: &BigInt, b: &BigInt) -> Result<BigInt> {
        Ok(BigInt::from_biguint(
            a.sign() * b.sign(),
            big::multiply(a.magnitude(), b.magnitude())? >> self.bits,
        ))
    }

    fn divide(&self, dividend: &BigInt, divisor: &BigInt) -> Result<BigInt> {
        Ok(big::divide_signed(&(dividend << self.bits), divisor)?.0)
    }

    fn square_root(&self, value: &BigInt) -> Result<BigInt> {
        big::square_root(&(value.magnitude() << self.bits)).map(BigInt::from)
    }

    fn is_small(&self, value: &BigInt) -> bool {
        value.bits() + SMALL <= self.bits
    }

    /// A sum in which term `n` is the one before, times `ratio`, times the fraction that `factor` gives for `n`.
    fn series(
        &self,
        mut term: BigInt,
        ratio: &BigInt,
        factor: impl Fn(u128) -> (u128, u128),
    ) -> Result<BigInt> {
        let (mut sum, mut n) = (BigInt::zero(), 0);
        while !term.is_zero() {
            tick_bytes((self.bits / 8) as usize)?;
            (sum, n) = (sum + &term, n + 1);
            let (numerator, denominator) = factor(n);
            term = self.multiply(&term, ratio)? * numerator / denominator;
        }
        Ok(sum)
    }

    /// The arctangent of `x` for the ratio `-x²`, and the hyperbolic one for `x²`.
    fn odd_powers(&self, x: BigInt, ratio: &BigInt) -> Result<BigInt> {
        self.series(x, ratio, |n| (2 * n - 1, 2 * n + 1))
    }

    fn arctangent(&self, mut x: BigInt) -> Result<BigInt> {
        let mut halvings = 0u32;
        while !self.is_small(&x) {
            let hypotenuse = self.square_root(&(self.multiply(&x, &x)? + &self.one))?;
            (x, halvings) = (self.divide(&x, &(hypotenuse + &self.one))?, halvings + 1);
        }
        let ratio = -self.multiply(&x, &x)?;
        Ok(self.odd_powers(x, &ratio)? << halvings)
    }
}

fn bits_of_places(places: u64) -> u64 {
    places.saturating_mul(10) / 3
}

/// At least the length of e to the power of `whole`.
fn bits_of_exponential(whole: u64) -> u64 {
    whole.saturating_add(whole / 2)
}

fn arctangent(x: &Number, scale: u64) -> Result<Number> {
    let fixed = Fixed::new(scale, 0)?;
    fixed.export(&fixed.arctangent(fixed.import(x)?)?)
}

fn sine(x: &Number, scale: u64) -> Result<Number> {
    let fixed = Fixed::new(scale, x.digits_at(0)?.bits())?;
    let full_turn = fixed.arctangent(fixed.one.clone())? * 8u8;
    let (_, angle) = big::divide_signed(&fixed.import(x)?, &full_turn)?;
    let ratio = -fixed.multiply(&angle, &angle)?;
    fixed.export(&fixed.series(angle, &ratio, |n| (1, 2 * n * (2 * n + 1)))?)
}

/// As in GNU bc, the right angle has only a fifth more places than the result, which shows at a small scale.
fn cosine(x: &Number, scale: u64) -> Result<Number> {
    let half_right = arctangent(&Number::new(1, 0)?, scale + scale / 5)?;
    sine(
        &Number::new(&half_right.digits * 2u8, half_right.scale)?.apply(Operator::Add, x, scale)?,
        scale,
    )
}

fn exponential(x: &Number, scale: u64) -> Result<Number> {
    let halvings = x.digits_at(0)?.bits() + SMALL;
    let fixed = Fixed::new(
        scale,
        bits_of_exponential(x.whole()?.max(0) as u64).saturating_add(halvings),
    )?;
    let root = fixed.series(fixed.one.clone(), &(fixed.import(x)? >> halvings), |n| {
        (1, n)
    })?;
    fixed.export(&(0..halvings).try_fold(root, |power, _| fixed.multiply(&power, &power))?)
}

fn logarithm(x: &Number, scale: u64) -> Result<Number> {
    if !x.digits.is_positive() {
        // GNU bc's stand-in for minus infinity.
        let unit = BigInt::from(power_of_ten(scale)?);
        return Number::new(big::multiply_signed(&(1 - &unit), &unit)?, scale);
    }
    let fixed = Fixed::new(scale, bits_of_places(x.scale))?;
    let (mut x, mut roots) = (fixed.import(x)?, 0u32);
    while !fixed.is_small(&(&x - &fixed.one)) {
        (x, roots) = (fixed.square_root(&x)?, roots + 1);
    }
    let quotient = fixed.divide(&(&x - &fixed.one), &(&x + &fixed.one))?;
    let ratio = fixed.multiply(&quotient, &quotient)?;
    fixed.export(&(fixed.odd_powers(quotient, &ratio)? << (roots + 1)))
}

fn bessel(signed_order: i64, x: &Number, scale: u64) -> Result<Number> {
    let fixed = Fixed::new(scale, bits_of_exponential(x.whole()?.unsigned_abs()))?;
    let (half, order) = (
        fixed.import(x)? / if signed_order < 0 { -2 } else { 2 },
        signed_order.unsigned_abs(),
    );
    let first = (1..=order).try_fold(fixed.one.clone(), |term, n| {
        fixed.multiply(&term, &half).map(|term| term / n)
    })?;
    fixed.export(&fixed.series(first, &-fixed.multiply(&half, &half)?, |n| {
        (1, n * (n + u128::from(order)))
    })?)
}
