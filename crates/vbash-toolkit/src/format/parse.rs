//! Reading numbers as C's `strtoimax`, `strtoumax` and `strtold` do.

use num_bigint::BigUint;
use num_traits::{ToPrimitive, Zero};

use super::decimal::{Binary, rounds_up};
use super::float::Magnitude;
use super::{Float, Spec};

/// The exponents of a `long double`'s last bit.
const EXPONENTS: std::ops::RangeInclusive<i64> = -16445..=16320;
/// Later digits only tell whether the number lies above a tie.
const MAX_DIGITS: usize = 800;

/// The number that a text starts with.
#[derive(Clone, Copy, Debug)]
pub struct Parsed<T> {
    /// Its value: zero if there is none, and the nearest one if it is out of range.
    pub value: T,
    /// The bytes that it takes up, with the space before it. Zero if there is no number.
    pub len: usize,
    /// Whether the type cannot hold it.
    pub is_out_of_range: bool,
}

/// C's `isspace`.
#[inline]
pub fn is_space(byte: u8) -> bool {
    matches!(byte, b' ' | b'\t'..=b'\r')
}

fn split_sign(text: &[u8]) -> (bool, &[u8]) {
    match text {
        [sign @ (b'-' | b'+'), rest @ ..] => (*sign == b'-', rest),
        _ => (false, text),
    }
}

fn skip_space(text: &[u8]) -> &[u8] {
    &text[text.iter().take_while(|&&byte| is_space(byte)).count()..]
}

fn split_digits(text: &[u8], radix: u32) -> (&[u8], &[u8]) {
    text.split_at(
        text.iter()
            .take_while(|&&byte| char::from(byte).is_digit(radix))
            .count(),
    )
}

/// The sign, the magnitude if it fits, and the length of a decimal, octal or hexadecimal integer.
fn scan_integer(text: &[u8]) -> (bool, Option<u64>, usize) {
    let (is_negative, unsigned) = split_sign(skip_space(text));
    let (radix, body) = match unsigned {
        [b'0', b'x' | b'X', first, ..] if first.is_ascii_hexdigit() => (16, &unsigned[2..]),
        [b'0', ..] => (8, unsigned),
        _ => (10, unsigned),
    };
    let (digits, rest) = split_digits(body, radix);
    let magnitude = digits.iter().try_fold(0u64, |value, &digit| {
        value
            .checked_mul(radix.into())?
            .checked_add(char::from(digit).to_digit(radix)?.into())
    });
    (
        is_negative,
        magnitude,
        if digits.is_empty() {
            0
        } else {
            text.len() - rest.len()
        },
    )
}

/// C's `strtoimax`, in the base that the prefix tells.
pub fn parse_signed(text: &[u8]) -> Parsed<i64> {
    let (is_negative, magnitude, len) = scan_integer(text);
    let exact = magnitude.and_then(|size| {
        if is_negative {
            0i64.checked_sub_unsigned(size)
        } else {
            size.to_i64()
        }
    });
    let value = exact.unwrap_or(if is_negative { i64::MIN } else { i64::MAX });
    Parsed {
        value,
        len,
        is_out_of_range: exact.is_none(),
    }
}

/// C's `strtoumax`, in the base that the prefix tells. A negative number wraps round.
pub fn parse_unsigned(text: &[u8]) -> Parsed<u64> {
    let (is_negative, magnitude, len) = scan_integer(text);
    let value = magnitude.map_or(u64::MAX, |size| {
        if is_negative {
            size.wrapping_neg()
        } else {
            size
        }
    });
    Parsed {
        value,
        len,
        is_out_of_range: magnitude.is_none(),
    }
}

impl Float {
    /// The `long double` that `text` starts with: decimal, hexadecimal, `inf` or `nan`.
    pub fn parse(text: &[u8]) -> Parsed<Self> {
        let (is_negative, unsigned) = split_sign(skip_space(text));
        let words = [
            ("infinity", Magnitude::Infinite),
            ("inf", Magnitude::Infinite),
            ("nan", Magnitude::NotANumber),
        ];
        let word = words.into_iter().find_map(|(word, magnitude)| {
            let (start, rest) = unsigned.split_at_checked(word.len())?;
            start
                .eq_ignore_ascii_case(word.as_bytes())
                .then_some((magnitude, false, rest))
        });
        let hexadecimal = unsigned
            .strip_prefix(b"0x")
            .or_else(|| unsigned.strip_prefix(b"0X"));
        let found = word
            .or_else(|| scan_float(hexadecimal?, 16))
            .or_else(|| scan_float(unsigned, 10));
        let (magnitude, is_out_of_range, rest) = found.unwrap_or((ZERO, false, text));
        let value = Self {
            is_negative: is_negative && found.is_some(),
            magnitude,
            fraction_bits: u64::BITS - 4,
        };
        Parsed {
            value,
            len: text.len() - rest.len(),
            is_out_of_range,
        }
    }
}

const ZERO: Magnitude = Magnitude::Finite(Binary {
    mantissa: 0,
    exponent: 0,
});

/// The magnitude, whether it is out of range, and the text after it.
fn scan_float(text: &[u8], radix: u32) -> Option<(Magnitude, bool, &[u8])> {
    let (whole, rest) = split_digits(text, radix);
    let (fraction, rest) = rest
        .strip_prefix(b".")
        .map_or((&[][..], rest), |rest| split_digits(rest, radix));
    if whole.is_empty() && fraction.is_empty() {
        return None;
    }
    let (exponent, rest) = scan_exponent(rest, if radix == 16 { b'p' } else { b'e' });
    let mut digits = whole
        .iter()
        .chain(fraction)
        .copied()
        .skip_while(|&digit| digit == b'0');
    let mut kept: Vec<u8> = digits.by_ref().take(MAX_DIGITS).collect();
    let shift = digits.clone().count() as i64 - fraction.len() as i64 - 1;
    if kept.is_empty() {
        return Some((ZERO, false, rest));
    }
    kept.push(if digits.any(|digit| digit != b'0') {
        b'1'
    } else {
        b'0'
    });
    let (fives, twos) = if radix == 16 {
        (0, exponent + 4 * shift)
    } else {
        (exponent + shift, exponent + shift)
    };
    let magnitude = nearest(BigUint::parse_bytes(&kept, radix)?, fives, twos);
    let is_normal =
        matches!(magnitude, Magnitude::Finite(binary) if binary.mantissa.leading_zeros() == 0);
    Some((magnitude, !is_normal, rest))
}

fn scan_exponent(text: &[u8], marker: u8) -> (i64, &[u8]) {
    if let [first, rest @ ..] = text
        && first.to_ascii_lowercase() == marker
        && let (is_negative, digits @ [b'0'..=b'9', ..]) = split_sign(rest)
    {
        let (size, rest) = Spec::count(digits);
        let size = size.min(i32::MAX as usize) as i64;
        return (if is_negative { -size } else { size }, rest);
    }
    (0, text)
}

/// The `long double` nearest to `integer` times these powers of five and two.
fn nearest(integer: BigUint, fives: i64, twos: i64) -> Magnitude {
    // Beyond this, no digits bring the number back into range.
    const MAX_FIVES: i64 = 7000;
    let fives = fives.clamp(-MAX_FIVES, MAX_FIVES);
    let power = |exponent: i64| BigUint::from(5u8).pow(exponent.max(0) as u32);
    let (numerator, denominator) = (integer * power(fives), power(-fives));
    let headroom = denominator.bits() + u64::from(u64::BITS) + 2;
    let numerator = numerator << headroom;
    let quotient = &numerator / &denominator;
    let is_exact = (numerator % denominator).is_zero();
    let last_bit = twos - headroom as i64;
    let exponent =
        (last_bit + quotient.bits() as i64 - i64::from(u64::BITS)).max(*EXPONENTS.start());
    let dropped = (exponent - last_bit) as u64;
    let is_above_tie = !is_exact
        || quotient
            .trailing_zeros()
            .is_some_and(|zeros| zeros < dropped - 1);
    let against_half = (quotient.bit(dropped - 1), is_above_tie).cmp(&(true, false));
    let mantissa = (quotient >> dropped).to_u64().unwrap_or(0);
    let carried = mantissa.checked_add(rounds_up(against_half, mantissa % 2 == 1).into());
    match carried.map_or((1 << 63, exponent + 1), |mantissa| (mantissa, exponent)) {
        (0, _) => ZERO,
        (_, exponent) if exponent > *EXPONENTS.end() => Magnitude::Infinite,
        (mantissa, exponent) => Magnitude::Finite(Binary {
            mantissa,
            exponent: exponent as i32,
        }),
    }
}
