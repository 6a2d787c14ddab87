//! The arithmetic operators and the comparisons.

use std::cmp::Ordering;

use vbash_kernel::{Error, Result};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Operator {
    Add,
    Subtract,
    Multiply,
    Divide,
    Remainder,
    Power,
}

impl Operator {
    #[inline(always)]
    pub(super) fn apply(self, left: f64, right: f64) -> Result<f64> {
        Ok(match self {
            Self::Add => left + right,
            Self::Subtract => left - right,
            Self::Multiply => left * right,
            Self::Divide | Self::Remainder if right == 0.0 => return Err(self.division_by_zero()),
            Self::Divide => left / right,
            Self::Remainder => remainder(left, right),
            // gawk multiplies out whole powers, which rounds differently from `pow`.
            Self::Power if f64::from(right as i32) == right => left.powi(right as i32),
            Self::Power => left.powf(right),
        })
    }

    #[cold]
    pub(super) fn division_by_zero(self) -> Error {
        Error::new(if self == Self::Divide {
            "division by zero attempted"
        } else {
            "division by zero attempted in `%'"
        })
    }
}

/// Integer division is several times faster than `fmod`.
#[inline]
fn remainder(left: f64, right: f64) -> f64 {
    let (dividend, divisor) = (left as i64, right as i64);
    let is_exact =
        |integer: i64, number: f64| (1..i64::MAX).contains(&integer) && integer as f64 == number;
    if is_exact(dividend, left) && is_exact(divisor, right) {
        (dividend % divisor) as f64
    } else {
        left % right
    }
}

/// The outcomes of comparing two values for which a condition holds.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Comparison(u8);

impl Comparison {
    pub(super) const LESS: Self = Self(2);
    pub(super) const EQUAL: Self = Self(8);
    pub(super) const GREATER: Self = Self(4);
    const UNORDERED: Self = Self(1);
    pub(super) const LESS_OR_EQUAL: Self = Self(Self::LESS.0 | Self::EQUAL.0);
    pub(super) const GREATER_OR_EQUAL: Self = Self(Self::GREATER.0 | Self::EQUAL.0);
    pub(super) const NOT_EQUAL: Self = Self::EQUAL.negated();

    pub(super) const fn negated(self) -> Self {
        Self(!self.0)
    }

    /// The outcomes' bits are in an order that lets this do without a branch.
    #[inline(always)]
    pub(super) fn holds_between(self, left: f64, right: f64) -> bool {
        let outcome = u8::from(left <= right) + 2 * u8::from(left >= right);
        self.0 >> outcome & 1 != 0
    }

    #[inline]
    pub(super) fn holds(self, ordering: Option<Ordering>) -> bool {
        let outcome = match ordering {
            Some(Ordering::Less) => Self::LESS,
            Some(Ordering::Equal) => Self::EQUAL,
            Some(Ordering::Greater) => Self::GREATER,
            None => Self::UNORDERED,
        };
        self.0 & outcome.0 != 0
    }
}
