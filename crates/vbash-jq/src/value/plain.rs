//! Number literals of the usual kind, whose digits can be kept without an allocation.

use super::{Number, Text};

/// The most digits that always fit in 64 bits.
const MAX_DIGITS: usize = 19;
/// With more zeros after the point, jq writes an exponent.
const MAX_LEADING_ZEROS: usize = 5;
/// The powers of ten that a double holds exactly.
const POWERS: [f64; 23] = [
    1e0, 1e1, 1e2, 1e3, 1e4, 1e5, 1e6, 1e7, 1e8, 1e9, 1e10, 1e11, 1e12, 1e13, 1e14, 1e15, 1e16,
    1e17, 1e18, 1e19, 1e20, 1e21, 1e22,
];
/// A whole number below this survives the trip through a double, and is printed in full.
const MAX_SHORT: u64 = 1_000_000_000_000_000;

/// A literal without an exponent, which jq prints just as it is written.
#[derive(Clone, Copy)]
pub(crate) struct PlainDecimal<'t> {
    text: &'t [u8],
    /// Its digits as one number, and how many of them follow the point.
    digits: u64,
    scale: usize,
}

/// Reads on in a run of digits, and tells where it ends.
#[inline(always)]
fn add_digits(text: &[u8], mut at: usize, digits: &mut u64) -> usize {
    while let Some(byte @ b'0'..=b'9') = text.get(at) {
        *digits = digits.wrapping_mul(10).wrapping_add(u64::from(byte - b'0'));
        at += 1;
    }
    at
}

impl<'t> PlainDecimal<'t> {
    /// The literal that `text` starts with.
    #[inline(always)]
    pub(crate) fn scan(text: &'t [u8]) -> Option<Self> {
        let start = usize::from(text.first() == Some(&b'-'));
        let mut digits = 0;
        let mut end = add_digits(text, start, &mut digits);
        let mut digit_count = end - start;
        let is_below_one = text.get(start) == Some(&b'0');
        if digit_count == 0 || (is_below_one && digit_count > 1) {
            return None;
        }
        let mut scale = 0;
        if text.get(end) == Some(&b'.') {
            let fraction = end + 1;
            end = add_digits(text, fraction, &mut digits);
            scale = end - fraction;
            digit_count += scale;
            if is_below_one {
                let zeros = text[fraction..end].iter().take_while(|&&it| it == b'0');
                let zeros = zeros.count();
                if zeros > MAX_LEADING_ZEROS {
                    return None;
                }
                digit_count -= zeros + 1;
            }
            if scale == 0 || scale >= POWERS.len() {
                return None;
            }
        }
        let is_negative_zero = start == 1 && digits == 0;
        if digit_count > MAX_DIGITS || is_negative_zero {
            return None;
        }
        Some(Self {
            text: &text[..end],
            digits,
            scale,
        })
    }

    /// How many bytes it has.
    #[inline]
    pub(crate) fn len(&self) -> usize {
        self.text.len()
    }

    #[inline(always)]
    pub(crate) fn to_number(self) -> Number {
        let sign = if self.text[0] == b'-' { -1.0 } else { 1.0 };
        if self.scale == 0 && self.digits < MAX_SHORT {
            return Number::whole_literal(sign * self.digits as i64 as f64);
        }
        // The quotient of two exact doubles is the nearest one.
        let value = if self.digits < 1 << f64::MANTISSA_DIGITS {
            sign * self.digits as f64 / POWERS[self.scale]
        } else {
            let text = str::from_utf8(self.text).unwrap_or_default();
            text.parse().unwrap_or_default()
        };
        Number::plain_literal(value, self.digits as u32, self.scale as u8)
    }
}

/// The text of a literal. Its nearest double tells all of its digits but the lowest bits, which are kept beside it.
pub(super) fn plain_text(value: f64, low_bits: u32, scale: u8) -> Text {
    let scale = usize::from(scale);
    let estimate = (value.abs() * POWERS[scale]) as u64;
    let correction = low_bits.wrapping_sub(estimate as u32) as i32;
    let mut buffer = itoa::Buffer::new();
    let digits = buffer.format(estimate.wrapping_add_signed(correction.into()));
    let (whole, fraction) = digits
        .as_bytes()
        .split_at(digits.len().saturating_sub(scale));

    // What is not written stays a zero: before the point, and just after it.
    let mut text = [b'0'; 32];
    let mut len = 0;
    if value < 0.0 {
        text[0] = b'-';
        len = 1;
    }
    text[len..][..whole.len()].copy_from_slice(whole);
    len += whole.len().max(1);
    if scale > 0 {
        text[len] = b'.';
        len += 1 + scale;
        text[len - fraction.len()..len].copy_from_slice(fraction);
    }
    Text::valid_prefix(&text, len)
}
