//! Decimal numbers of any length, with bc's rules for the scale of a result. Surplus digits are cut, never rounded.

use std::borrow::Cow;
use std::cmp::Ordering;
use std::ops::Deref;
use std::rc::Rc;

use num_bigint::{BigInt, BigUint, Sign};
use num_traits::{Signed, ToPrimitive, Zero};
use vbash_kernel::{Error, Lease, Result};

use super::code::Operator;
use crate::math::big;

#[derive(Clone)]
pub(super) struct Number(Rc<Decimal>);

pub(super) struct Decimal {
    /// The number without its point.
    pub(super) digits: BigInt,
    /// How many digits follow the point.
    pub(super) scale: u64,
    _lease: Lease,
}

impl Deref for Number {
    type Target = Decimal;

    fn deref(&self) -> &Decimal {
        &self.0
    }
}

pub(super) fn power_of_ten(exponent: u64) -> Result<BigUint> {
    match u32::try_from(exponent)
        .ok()
        .and_then(|exponent| 10u128.checked_pow(exponent))
    {
        Some(small) => Ok(small.into()),
        None => Ok(big::power(&5u8.into(), exponent)? << exponent),
    }
}

/// Moves the point of `digits` from one scale to another.
pub(super) fn rescale(digits: &BigInt, from: u64, to: u64) -> Result<Cow<'_, BigInt>> {
    Ok(match from.cmp(&to) {
        Ordering::Less if !digits.is_zero() => Cow::Owned(big::multiply_signed(
            digits,
            &power_of_ten(to - from)?.into(),
        )?),
        Ordering::Greater => {
            Cow::Owned(big::divide_signed(digits, &power_of_ten(from - to)?.into())?.0)
        }
        _ => Cow::Borrowed(digits),
    })
}

impl Number {
    pub(super) fn new(digits: impl Into<BigInt>, scale: u64) -> Result<Self> {
        let digits = digits.into();
        let _lease = Lease::new(2 * size_of::<Decimal>() + (digits.bits() / 8) as usize)?;
        Ok(Self(Rc::new(Decimal {
            digits,
            scale,
            _lease,
        })))
    }

    pub(super) fn digits_at(&self, scale: u64) -> Result<Cow<'_, BigInt>> {
        rescale(&self.digits, self.scale, scale)
    }

    /// Its whole part, or the nearest that fits.
    pub(super) fn whole(&self) -> Result<i64> {
        let whole = self.digits_at(0)?;
        Ok(whole.to_i64().unwrap_or(if whole.is_negative() {
            i64::MIN
        } else {
            i64::MAX
        }))
    }

    pub(super) fn is_one(&self) -> Result<bool> {
        Ok(self.digits == power_of_ten(self.scale)?.into())
    }

    pub(super) fn length(&self) -> Result<u64> {
        Ok((big::to_digits(self.digits.magnitude(), 10)?.len() as u64)
            .max(self.scale)
            .max(1))
    }

    /// `scale` is the variable of that name.
    pub(super) fn apply(&self, operator: Operator, other: &Self, scale: u64) -> Result<Self> {
        let wider = self.scale.max(other.scale);
        match operator {
            Operator::Add => Self::new(&*self.digits_at(wider)? + &*other.digits_at(wider)?, wider),
            Operator::Subtract => {
                Self::new(&*self.digits_at(wider)? - &*other.digits_at(wider)?, wider)
            }
            Operator::Compare(order, holds) => Self::new(
                u8::from((self.digits_at(wider)?.cmp(&other.digits_at(wider)?) == order) == holds),
                0,
            ),
            Operator::Multiply => self.times(other)?.cut(wider.max(scale)),
            Operator::Divide => self.divided_by(other, scale),
            Operator::Remainder if other.digits.is_zero() => Err(Error::new("Modulo by zero")),
            Operator::Remainder => self.apply(
                Operator::Subtract,
                &self.divided_by(other, scale)?.times(other)?,
                scale,
            ),
            Operator::Power => self.raised(other.whole()?, scale),
        }
    }

    fn cut(self, scale: u64) -> Result<Self> {
        if self.scale <= scale {
            Ok(self)
        } else {
            Self::new(self.digits_at(scale)?.into_owned(), scale)
        }
    }

    fn times(&self, other: &Self) -> Result<Self> {
        Self::new(
            big::multiply_signed(&self.digits, &other.digits)?,
            self.scale + other.scale,
        )
    }

    fn divided_by(&self, divisor: &Self, scale: u64) -> Result<Self> {
        if divisor.digits.is_zero() {
            return Err(Error::new("Divide by zero"));
        }
        let dividend = self.digits_at(scale.saturating_add(divisor.scale))?;
        Self::new(big::divide_signed(&dividend, &divisor.digits)?.0, scale)
    }

    fn raised(&self, exponent: i64, scale: u64) -> Result<Self> {
        if matches!(exponent, i64::MIN | i64::MAX) {
            return Err(Error::new("exponent too large in raise"));
        }
        let sign = if self.digits.is_negative() && exponent % 2 != 0 {
            Sign::Minus
        } else {
            Sign::Plus
        };
        let digits = BigInt::from_biguint(
            sign,
            big::power(self.digits.magnitude(), exponent.unsigned_abs())?,
        );
        let exact = Self::new(digits, self.scale.saturating_mul(exponent.unsigned_abs()))?;
        if exponent < 0 {
            Self::new(1, 0)?.divided_by(&exact, scale)
        } else {
            exact.cut(self.scale.max(scale))
        }
    }

    pub(super) fn square_root(&self, scale: u64) -> Result<Self> {
        if self.digits.is_negative() {
            return Err(Error::new("Square root of a negative number"));
        }
        if self.digits.is_zero() || self.is_one()? {
            return self.clone().cut(0);
        }
        let scale = self.scale.max(scale);
        Self::new(
            big::square_root(self.digits_at(2 * scale)?.magnitude())?,
            scale,
        )
    }
}
