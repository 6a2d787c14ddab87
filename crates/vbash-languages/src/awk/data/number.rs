//! Reading numbers from text.

use std::ops::Range;

use vbash_toolkit::format::{Float, is_space};

use super::{EXACT_LIMIT, Text, scan};
use crate::awk::mode::Mode;

/// A `f64` holds any integer of this many digits, so dividing it by a power of ten rounds correctly.
const EXACT_DIGITS: usize = 15;
const POWERS_OF_TEN: [f64; EXACT_DIGITS + 1] = [
    1e0, 1e1, 1e2, 1e3, 1e4, 1e5, 1e6, 1e7, 1e8, 1e9, 1e10, 1e11, 1e12, 1e13, 1e14, 1e15,
];

/// Which numbers the input can have.
#[derive(Clone, Copy)]
pub(in crate::awk) enum Numerals {
    Decimal,
    /// Also `0x1f` and `017`.
    AnyRadix,
    /// Those of C's `strtod`, with `0x1f`, `inf` and `nan`.
    Posix,
}

impl Numerals {
    pub(in crate::awk) fn of(mode: Mode) -> Self {
        if mode.is_posix() {
            Self::Posix
        } else if mode.reads_any_radix {
            Self::AnyRadix
        } else {
            Self::Decimal
        }
    }

    /// The number that a `part` of `text` starts with, or zero.
    #[inline(always)]
    pub(in crate::awk) fn number(self, text: &[u8], part: Range<usize>) -> f64 {
        if let Self::Decimal = self
            && let Some(integer) = scan::small_integer(text, part.clone())
        {
            return integer.into();
        }
        self.leading(&text[part]).map_or(0.0, |(number, _)| number)
    }

    /// The number that `text` is, apart from any space around it.
    #[inline(always)]
    pub(super) fn whole(self, text: &Text) -> Option<f64> {
        if let Self::Decimal = self
            && let Some(integer) = text.small_integer()
        {
            return Some(integer.into());
        }
        let (number, rest) = self.leading(text)?;
        rest.iter().all(|&byte| is_space(byte)).then_some(number)
    }

    /// The number that `text` starts with, and the text after it.
    #[inline(never)]
    pub(super) fn leading(self, text: &[u8]) -> Option<(f64, &[u8])> {
        match self {
            Self::Decimal => leading_number(text),
            Self::AnyRadix => radix_number(text),
            Self::Posix => posix_number(text),
        }
    }
}

/// `f64::trunc`, which is a call into the C library on processors that are not known to have the instruction.
#[inline(always)]
pub(in crate::awk) fn truncate(number: f64) -> f64 {
    if number.abs() < EXACT_LIMIT {
        (number as i64 as f64).copysign(number)
    } else {
        number
    }
}

#[cold]
fn posix_number(text: &[u8]) -> Option<(f64, &[u8])> {
    match leading_number(text) {
        None | Some((0.0, [b'x' | b'X', ..])) => {
            let parsed = Float::parse(text);
            (parsed.len > 0).then(|| (parsed.value.to_f64(), &text[parsed.len..]))
        }
        decimal => decimal,
    }
}

/// The decimal number that `text` starts with, after any space, and the text after it.
#[inline(always)]
pub(in crate::awk) fn leading_number(text: &[u8]) -> Option<(f64, &[u8])> {
    let text = &text[text.iter().take_while(|&&byte| is_space(byte)).count()..];
    let (is_negative, unsigned) = match text {
        [sign @ (b'-' | b'+'), unsigned @ ..] => (*sign == b'-', unsigned),
        _ => (false, text),
    };
    let (size, rest) = unsigned_number(unsigned).or_else(|| named_number(text))?;
    Some((if is_negative { -size } else { size }, rest))
}

/// gawk reads infinity and NaN only with a sign, so that words such as "nancy" stay zero.
fn named_number(text: &[u8]) -> Option<(f64, &[u8])> {
    let ([b'+' | b'-', name @ ..], rest) = text.split_first_chunk::<4>()? else {
        return None;
    };
    let names = [(b"inf", f64::INFINITY), (b"nan", f64::NAN)];
    let (_, number) = names
        .into_iter()
        .find(|(known, _)| name.eq_ignore_ascii_case(*known))?;
    rest.iter()
        .all(|&byte| is_space(byte))
        .then_some((number, rest))
}

#[inline(always)]
fn unsigned_number(text: &[u8]) -> Option<(f64, &[u8])> {
    let mut mantissa = 0;
    let whole_len = take_digits(text, &mut mantissa);
    let (places, len) = match &text[whole_len..] {
        [b'.', fraction @ ..] => {
            let places = take_digits(fraction, &mut mantissa);
            (places, whole_len + 1 + places)
        }
        _ => (0, whole_len),
    };
    let exponent_len = match &text[len..] {
        _ if whole_len + places == 0 => return None,
        [b'e' | b'E', b'+' | b'-', digits @ ..] if take_digits(digits, &mut 0) > 0 => {
            2 + take_digits(digits, &mut 0)
        }
        [b'e' | b'E', digits @ ..] if take_digits(digits, &mut 0) > 0 => {
            1 + take_digits(digits, &mut 0)
        }
        rest if whole_len + places <= EXACT_DIGITS => {
            return Some((
                if places == 0 {
                    mantissa as f64
                } else {
                    mantissa as f64 / POWERS_OF_TEN[places]
                },
                rest,
            ));
        }
        _ => 0,
    };
    let (number, rest) = text.split_at(len + exponent_len);
    Some((str::from_utf8(number).ok()?.parse().ok()?, rest))
}

/// Appends the leading digits of `text` to `mantissa`, and counts them.
#[inline]
fn take_digits(text: &[u8], mantissa: &mut i64) -> usize {
    let mut count = 0;
    while let Some(digit @ b'0'..=b'9') = text.get(count) {
        *mantissa = mantissa
            .wrapping_mul(10)
            .wrapping_add(i64::from(digit - b'0'));
        count += 1;
    }
    count
}

/// As [`leading_number`], but `0x1f` is hexadecimal and `017` is octal.
pub(in crate::awk) fn radix_number(text: &[u8]) -> Option<(f64, &[u8])> {
    let decimal = leading_number(text)?;
    let (radix, digits) = match text {
        [b'0', b'x' | b'X', first, ..] if first.is_ascii_hexdigit() => (16, &text[2..]),
        [b'0', ..]
            if text[..text.len() - decimal.1.len()]
                .iter()
                .all(|byte| matches!(byte, b'0'..=b'7')) =>
        {
            (8, text)
        }
        _ => return Some(decimal),
    };
    let values = digits
        .iter()
        .map_while(|&digit| char::from(digit).to_digit(radix));
    let (number, len) = values.fold((0.0, 0), |(sum, len), digit| {
        (sum * f64::from(radix) + f64::from(digit), len + 1)
    });
    Some((number, &digits[len..]))
}
