//! `printf` and `sprintf`.

use num_bigint::{BigInt, Sign};
use vbash_kernel::{Buffer, Error, Result, tick};
use vbash_toolkit::format::{Sink, Spec, push_code_point, shown};

use super::conversion::{exact_integer, non_finite_name};
use super::{Conversion, EXACT_LIMIT, Numerals, Value, character_len, count_characters, truncate};
use crate::awk::mode::Mode;
use crate::math::big;

/// The argument at an index, counted from zero.
type Arguments<'a> = &'a dyn Fn(usize) -> Option<&'a Value>;

pub(in crate::awk) fn printf<'a>(
    format: &'a [u8],
    arguments: Arguments<'a>,
    conversion: &Conversion,
    out: &mut impl Sink,
) -> Result<()> {
    let mut reader = Reader {
        format,
        rest: format,
        arguments,
        taken: 0,
        is_numbered: false,
        mode: conversion.mode,
    };
    while let Some(at) = reader.rest.iter().position(|&byte| byte == b'%') {
        tick()?;
        let (plain, directive) = reader.rest.split_at(at);
        out.put(plain)?;
        reader.rest = &directive[1..];
        let (position, parsed) = match reader.rest {
            [letter @ (b'd' | b's'), rest @ ..] => {
                reader.rest = rest;
                (None, (Spec::default(), *letter))
            }
            _ => (reader.position()?, reader.directive()?),
        };
        match parsed {
            (_, b'%') => out.put(b"%")?,
            (spec, b's') => string(spec, reader.argument(position)?, conversion, out)?,
            (spec, b'c') => character(spec, reader.argument(position)?, conversion, out)?,
            (
                spec,
                letter @ (b'a'
                | b'd'..=b'g'
                | b'i'
                | b'o'
                | b'u'
                | b'x'
                | b'A'
                | b'E'..=b'G'
                | b'X'),
            ) => {
                let value = reader.argument(position)?;
                value.tick()?;
                if conversion.mode.is_bignum
                    && b"diouxXfF".contains(&letter)
                    && let Some(large) = value.large(conversion.numerals)?
                {
                    large_integer(spec, letter, large.integer(), out)?
                } else {
                    number(
                        spec,
                        letter,
                        value.number(conversion.numerals),
                        conversion.mode,
                        out,
                    )?
                }
            }
            _ => out.put(&directive[..directive.len() - reader.rest.len()])?,
        }
    }
    out.put(reader.rest)
}

struct Reader<'a> {
    format: &'a [u8],
    rest: &'a [u8],
    arguments: Arguments<'a>,
    taken: usize,
    is_numbered: bool,
    mode: Mode,
}

impl<'a> Reader<'a> {
    /// The `N` of `N$`.
    #[inline(always)]
    fn position(&mut self) -> Result<Option<usize>> {
        let (position, [b'$', rest @ ..]) = Spec::count(self.rest) else {
            return Ok(None);
        };
        if !self.mode.is_gawk() {
            return Err(Error::new("`$' is not permitted in awk formats"));
        }
        if position == 0 {
            return Err(Error::new("argument index with `$' must be > 0"));
        }
        (self.rest, self.is_numbered) = (rest, true);
        Ok(Some(position))
    }

    #[inline(always)]
    fn argument(&mut self, position: Option<usize>) -> Result<&'a Value> {
        self.taken += usize::from(position.is_none());
        if self.is_numbered && self.taken > 0 {
            return Err(Error::new("must use `count$' on all formats or none"));
        }
        (self.arguments)(position.unwrap_or(self.taken) - 1).ok_or_else(|| self.lacks_argument())
    }

    #[cold]
    fn lacks_argument(&self) -> Error {
        let shown = shown(self.format);
        let column = (self.format.len() - self.rest.len()).saturating_sub(1);
        let padding = " ".repeat(column.min(shown.len()));
        Error::new(format_args!(
            "not enough arguments to satisfy format string\n\t`{shown}'\n\t{padding}^ ran out for this one"
        ))
    }

    /// A width or a precision.
    #[inline(always)]
    fn amount(&mut self) -> Result<i64> {
        if let [b'*', rest @ ..] = self.rest {
            self.rest = rest;
            let position = self.position()?;
            return Ok(self.argument(position)?.number(Numerals::of(self.mode)) as i64);
        }
        let is_negative = self.rest.starts_with(b"-");
        let count;
        (count, self.rest) = Spec::count(&self.rest[usize::from(is_negative)..]);
        Ok(if is_negative {
            -1
        } else {
            i64::try_from(count).unwrap_or(i64::MAX)
        })
    }

    /// Reads up to the conversion letter, which is NUL if there is none. gawk takes the parts in any order.
    #[inline(always)]
    fn directive(&mut self) -> Result<(Spec, u8)> {
        let (mut spec, mut size_modifier) = (Spec::default(), None);
        loop {
            tick()?;
            if let [b'1'..=b'9' | b'*', ..] = self.rest {
                spec.set_width(self.amount()?);
                continue;
            }
            match self.rest.split_off_first().copied().unwrap_or(0) {
                b'h' | b'j' | b'l' | b'L' | b't' | b'z' if self.mode.is_posix() => {
                    return Err(Error::new(
                        "a size modifier is not permitted in POSIX awk formats",
                    ));
                }
                b'.' if spec.precision.is_none() => {
                    spec.precision = usize::try_from(self.amount()?).ok()
                }
                modifier @ (b'h' | b'j' | b'l' | b'L' | b't' | b'z')
                    if size_modifier != Some(modifier) =>
                {
                    size_modifier = Some(modifier)
                }
                flag if spec.set_flag(flag) => {}
                letter => return Ok((spec, letter)),
            }
        }
    }
}

fn string(spec: Spec, value: &Value, conversion: &Conversion, out: &mut impl Sink) -> Result<()> {
    if spec.width == 0 && spec.precision.is_none() {
        return conversion.write(value, out);
    }
    let converted;
    let text = match value.as_text() {
        Some(text) => text,
        None => {
            converted = conversion.text(value)?;
            &converted
        }
    };
    let is_utf8 = conversion.mode.is_utf8;
    let Some(precision) = spec.precision else {
        return spec.padded(text, text.character_count(is_utf8)?, out);
    };
    let shown = &text[text.locate(0, precision, is_utf8)?];
    spec.padded(shown, count_characters(shown, is_utf8)?, out)
}

fn character(
    spec: Spec,
    value: &Value,
    conversion: &Conversion,
    out: &mut impl Sink,
) -> Result<()> {
    let is_utf8 = conversion.mode.is_utf8;
    let mut encoded = super::Text::EMPTY;
    value.tick()?;
    let code = value.numeric(conversion.numerals);
    match code.map(|code| {
        if code.is_finite() {
            code as i64 as u32
        } else {
            0
        }
    }) {
        Some(code @ (..0xd800 | 0xe000..0x8000_0000)) if is_utf8 => {
            push_code_point(code, true, &mut encoded)?
        }
        Some(code) => encoded.put(&[code as u8])?,
        None => match &conversion.text(value)?[..] {
            [] => encoded.put(b"\0")?,
            text => encoded.put(&text[..character_len(text, is_utf8)])?,
        },
    }
    spec.padded(&encoded, 1, out)
}

fn number(spec: Spec, letter: u8, value: f64, mode: Mode, out: &mut impl Sink) -> Result<()> {
    const UNSIGNED_END: f64 = u64::MAX as f64;
    // The commonest case needs no padding, and the cast cuts the fraction off.
    if letter == b'd' && spec == Spec::default() && value.abs() < EXACT_LIMIT {
        return out.put(itoa::Buffer::new().format(value as i64).as_bytes());
    }
    if !value.is_finite() {
        if mode.is_posix() && !b"diouxX".contains(&letter) {
            return spec.float(letter, value, out);
        }
        let name = non_finite_name(value);
        let name = if letter.is_ascii_uppercase() {
            name.to_ascii_uppercase()
        } else {
            name.to_vec()
        };
        return out.put(&name);
    }
    match (letter, exact_integer(truncate(value))) {
        (b'd' | b'i', Some(0)) if spec.precision == Some(0) => spec.padded(b"", 0, out),
        (b'd' | b'i', Some(integer)) => spec.signed(integer, out),
        (b'd' | b'i', None) => spec.integer(
            spec.sign(value < 0.0),
            format!("{:.0}", value.abs()).as_bytes(),
            out,
        ),
        (b'o' | b'u' | b'x' | b'X', Some(integer)) => spec.unsigned(letter, integer as u64, out),
        (b'o' | b'u' | b'x' | b'X', None) if (0.0..UNSIGNED_END).contains(&value) => {
            spec.unsigned(letter, value as u64, out)
        }
        (b'o' | b'u' | b'x' | b'X', None) => spec.float(b'g', value, out),
        _ => spec.float(letter, value, out),
    }
}

fn large_integer(mut spec: Spec, letter: u8, value: &BigInt, out: &mut impl Sink) -> Result<()> {
    let (radix, symbols, marker) = match letter {
        b'o' => (8, b"0123456789abcdef", "0"),
        b'x' => (16, b"0123456789abcdef", "0x"),
        b'X' => (16, b"0123456789ABCDEF", "0X"),
        _ => (10, b"0123456789abcdef", ""),
    };
    let mut digits = Buffer::new();
    for &digit in big::to_digits(value.magnitude(), radix)?.iter() {
        digits.push(symbols[digit as usize])?;
    }
    if matches!(letter, b'f' | b'F')
        && let places @ 1.. = spec.precision.take().unwrap_or(6)
    {
        digits.push(b'.')?;
        digits.resize(digits.len().saturating_add(places), b'0')?;
    }
    let marker = if spec.alternate { marker } else { "" };
    let prefix = [spec.sign(value.sign() == Sign::Minus), marker.as_bytes()].concat();
    spec.integer(&prefix, &digits, out)
}
