//! `od`'s output types.

use std::fmt::LowerExp;

use vbash_toolkit::framework::prelude::*;

use crate::digests::dump::{CONTROL_NAMES, c_character, digits, sign_extend};

#[derive(Clone, Copy)]
enum Style {
    Named,
    Character,
    Signed,
    Unsigned,
    Octal,
    Hex,
    Float,
}

/// One row of output for each block.
#[derive(Clone, Copy)]
pub(super) struct Format {
    style: Style,
    /// The bytes of one field.
    pub(super) size: usize,
    /// The columns of one field.
    pub(super) width: usize,
    pub(super) shows_text: bool,
}

/// Reads a type string such as `x1zd4`.
pub(super) fn parse(text: &[u8], formats: &mut Vec<Format>) -> Result<()> {
    let mut rest = text;
    while let [letter, tail @ ..] = rest {
        let (style, default_size, named_sizes): (_, _, &[(u8, usize)]) = match letter {
            b'a' => (Style::Named, 1, &[]),
            b'c' => (Style::Character, 1, &[]),
            b'd' => (Style::Signed, 4, INTEGER_SIZES),
            b'u' => (Style::Unsigned, 4, INTEGER_SIZES),
            b'o' => (Style::Octal, 4, INTEGER_SIZES),
            b'x' => (Style::Hex, 4, INTEGER_SIZES),
            b'f' => (Style::Float, 8, &[(b'F', 4), (b'D', 8), (b'L', 16)]),
            _ => {
                let (letter, text) = (char::from(*letter), quote_value(text));
                return Err(Error::new(format_args!(
                    "invalid character '{letter}' in type string {text}"
                )));
            }
        };
        let digit_count = tail
            .iter()
            .take_while(|byte| byte.is_ascii_digit() && !named_sizes.is_empty())
            .count();
        let (size, len) = match named_sizes
            .iter()
            .find(|(name, _)| tail.first() == Some(name))
        {
            Some(&(_, size)) => (size, 1),
            None if digit_count == 0 => (default_size, 0),
            None => (
                parse_number(&tail[..digit_count], "invalid type string")?,
                digit_count,
            ),
        };
        let width = width(style, size).ok_or_else(|| {
            let kind = if matches!(style, Style::Float) {
                "floating point"
            } else {
                "integral"
            };
            let text = quote_value(text);
            Error::new(format_args!(
                "invalid type string {text};\nthis system doesn't provide a {size}-byte {kind} type"
            ))
        })?;
        let shows_text = tail.get(len) == Some(&b'z');
        formats.push(Format {
            style,
            size,
            width,
            shows_text,
        });
        rest = &tail[len + usize::from(shows_text)..];
    }
    Ok(())
}

const INTEGER_SIZES: &[(u8, usize)] = &[(b'C', 1), (b'S', 2), (b'I', 4), (b'L', 8)];

fn width(style: Style, size: usize) -> Option<usize> {
    let index = [1, 2, 4, 8].iter().position(|&known| known == size)?;
    match style {
        Style::Named | Style::Character => Some(3),
        Style::Signed => Some([4, 6, 11, 20][index]),
        Style::Unsigned => Some([3, 5, 10, 20][index]),
        Style::Octal => Some([3, 6, 11, 22][index]),
        Style::Hex => Some(size * 2),
        Style::Float => [None, None, Some(15), Some(24)][index],
    }
}

impl Format {
    /// Appends one field, right-aligned in `columns`.
    #[inline]
    pub(super) fn append(&self, number: u64, columns: usize, line: &mut Buffer) -> Result<()> {
        let mut field = [0; 24];
        let (mut integer, float);
        let text = match self.style {
            Style::Named => match number as u8 & 0x7f {
                b' ' => b"sp",
                0x7f => &b"del"[..],
                control @ ..b' ' => CONTROL_NAMES[usize::from(control)].as_bytes(),
                printable => c_character(&mut field, printable),
            },
            Style::Character => c_character(&mut field, number as u8),
            Style::Signed => {
                integer = itoa::Buffer::new();
                integer.format(sign_extend(number, self.size)).as_bytes()
            }
            Style::Unsigned => digits::<10>(&mut field, number, 1),
            Style::Octal => digits::<8>(&mut field, number, self.width),
            Style::Hex => digits::<16>(&mut field, number, self.width),
            Style::Float => {
                float = if self.size == 4 {
                    shortest(f32::from_bits(number as u32), f32::DIGITS)
                } else {
                    shortest(f64::from_bits(number), f64::DIGITS)
                };
                float.as_bytes()
            }
        };
        line.resize(line.len() + columns.saturating_sub(text.len()), b' ')?;
        line.extend_from_slice(text)
    }
}

/// C's `%g` with the lowest precision, from `least` up, that reads back as the same number.
fn shortest<F: Copy + Into<f64> + LowerExp + ToString>(number: F, least: u32) -> String {
    let scientific = format!("{number:e}");
    let Some((mantissa, Ok(exponent))) = scientific
        .split_once('e')
        .map(|(text, power)| (text, power.parse::<i32>()))
    else {
        let sign = if number.into().is_sign_negative() {
            "-"
        } else {
            ""
        };
        return format!(
            "{sign}{}",
            if number.into().is_nan() { "nan" } else { "inf" }
        );
    };
    let precision = mantissa
        .bytes()
        .filter(u8::is_ascii_digit)
        .count()
        .max(least as usize);
    if (-4..precision as i32).contains(&exponent) {
        number.to_string()
    } else {
        format!("{mantissa}e{exponent:+03}")
    }
}
