//! `seq`. It counts in exact decimals, so that steps such as 0.1 never drift.

use num_bigint::{BigInt, Sign};
use num_traits::{One, ToPrimitive, Zero};
use vbash_toolkit::format::Float;
use vbash_toolkit::framework::prelude::*;
use vbash_toolkit::framework::setters::set;

use super::extra_operand;
use super::template::Template;

pub(super) static SEQ: Tool<Settings> = Tool::new(
    "seq",
    "[OPTION]... [FIRST [STEP]] LAST",
    "Print a sequence of numbers",
    OPTIONS,
    run,
)
.options_first()
.operands_like(|arg| matches!(arg, [b'-', b'0'..=b'9' | b'.', ..]))
.notes("Numbers are exact decimals of up to 5,000 digits. Only LAST may be infinite.");

const MAX_DIGITS: usize = 5000;

#[derive(Default)]
pub(super) struct Settings {
    format: Option<Vec<u8>>,
    separator: Option<Vec<u8>>,
    equal_width: bool,
}

const OPTIONS: OptTable<Settings> = opt_table![
    Opt::value(
        "-f --format",
        "FORMAT",
        "a printf format for a floating-point number",
        |s, format| set(&mut s.format, format),
    ),
    Opt::value(
        "-s --separator",
        "TEXT",
        "put this between the numbers",
        |s, text| set(&mut s.separator, text),
    ),
    Opt::flag("-w --equal-width", "pad with leading zeros", |s| {
        s.equal_width = true
    }),
];

/// `digits` divided by ten to the power of `places`.
struct Decimal {
    digits: BigInt,
    places: usize,
    /// The width of the sign and the whole part, as typed.
    whole_width: usize,
    has_minus: bool,
}

impl Decimal {
    fn parse(text: &[u8]) -> Result<Self> {
        let invalid = || {
            Error::usage(format_args!(
                "invalid floating point argument: {}",
                quote_value(text)
            ))
        };
        let typed = text
            .trim_ascii_start()
            .to_str()
            .ok()
            .filter(|typed| typed.len() <= MAX_DIGITS)
            .ok_or_else(invalid)?;
        let typed = typed
            .strip_prefix('+')
            .unwrap_or(typed)
            .to_ascii_lowercase();
        if typed.trim_start_matches('-').starts_with("0x") {
            return Self::from_hexadecimal(&typed).ok_or_else(invalid);
        }
        if typed.trim_start_matches('-') == "nan" {
            return Err(Error::usage(format_args!(
                "invalid ‘not-a-number’ argument: {}",
                quote_value(text)
            )));
        }
        let (mantissa, exponent) = typed.split_once('e').unwrap_or((&typed, "0"));
        let (whole, fraction) = mantissa.split_once('.').unwrap_or((mantissa, ""));
        let exponent = exponent
            .parse::<isize>()
            .ok()
            .filter(|exponent| exponent.unsigned_abs() <= MAX_DIGITS)
            .ok_or_else(invalid)?;
        let is_plain = !mantissa.contains(['_', '+']) && !fraction.contains('-');
        let digits: BigInt = format!("{whole}{fraction}")
            .parse()
            .ok()
            .filter(|_| is_plain)
            .ok_or_else(invalid)?;
        let places = fraction.len() as isize - exponent;
        let whole_width = if exponent == 0 { whole.len() } else { 0 };
        Ok(Self {
            digits: digits * ten_to(places.min(0).unsigned_abs()),
            places: places.max(0) as usize,
            whole_width,
            has_minus: whole.starts_with('-'),
        })
    }

    /// Such as `0xff`, `-0x1.8` or `0x1p-3`, each of which is an exact decimal.
    fn from_hexadecimal(typed: &str) -> Option<Self> {
        let (sign, unsigned) = typed.split_once("0x")?;
        let (mantissa, exponent) = unsigned.split_once('p').unwrap_or((unsigned, "0"));
        let (whole, fraction) = mantissa.split_once('.').unwrap_or((mantissa, ""));
        let hexadecimal = format!("{whole}{fraction}");
        let exponent = i32::from(exponent.parse::<i16>().ok()?) - 4 * fraction.len() as i32;
        if !hexadecimal.bytes().all(|digit| digit.is_ascii_hexdigit())
            || exponent.unsigned_abs() as usize > MAX_DIGITS
        {
            return None;
        }
        let mut digits = BigInt::parse_bytes(format!("{sign}{hexadecimal}").as_bytes(), 16)?;
        digits <<= exponent.max(0);
        let halvings = u64::from(exponent.min(0).unsigned_abs());
        let exact_halvings = digits.trailing_zeros().unwrap_or(halvings).min(halvings);
        digits >>= exact_halvings;
        // To halve is to multiply by five, and to move the point by one place.
        let places = (halvings - exact_halvings) as u32;
        Some(Self {
            digits: digits * BigInt::from(5).pow(places),
            places: places as usize,
            whole_width: 0,
            has_minus: !sign.is_empty(),
        })
    }

    /// As a whole number of units of the given place, rounded towards zero.
    fn scaled(&self, places: usize) -> BigInt {
        &self.digits * ten_to(places) / ten_to(self.places)
    }
}

fn ten_to(power: usize) -> BigInt {
    BigInt::from(10).pow(power as u32)
}

fn show(number: &BigInt, places: usize, width: usize) -> String {
    let digits = format!("{:0>1$}", number.magnitude().to_string(), places + 1);
    let (whole, fraction) = digits.split_at(digits.len() - places);
    let (sign, point) = (
        if number.sign() == Sign::Minus {
            "-"
        } else {
            ""
        },
        if places > 0 { "." } else { "" },
    );
    format!(
        "{sign}{}{whole}{point}{fraction}",
        "0".repeat(width.saturating_sub(sign.len() + digits.len() + point.len()))
    )
}

fn run(cx: &Context, settings: Settings, operands: Operands) -> Result<()> {
    let (first, step, last): (&[u8], &[u8], &[u8]) = match &operands[..] {
        [] => return Err(Error::usage("missing operand")),
        [last] => (b"1", b"1", last),
        [first, last] => (first, b"1", last),
        [first, step, last] => (first, step, last),
        [_, _, _, extra, ..] => return Err(extra_operand(extra)),
    };
    let format = settings
        .format
        .as_deref()
        .map(|format| Template::parse(format, b"efgaEFGA").map_err(|fault| fault.error(format)))
        .transpose()?;
    if format.is_some() && settings.equal_width {
        return Err(Error::usage(
            "format string may not be specified when printing equal width strings",
        ));
    }
    let (first, increment) = (Decimal::parse(first)?, Decimal::parse(step)?);
    if increment.digits.is_zero() {
        return Err(Error::usage(format_args!(
            "invalid Zero increment value: {}",
            quote_value(step)
        )));
    }
    let descends = increment.digits.sign() == Sign::Minus;
    let last = match last
        .to_str()
        .ok()
        .filter(|last| last.contains(['i', 'I']))
        .and_then(|last| last.parse::<f64>().ok())
    {
        Some(infinity) if (infinity < 0.0) != descends => return Ok(()),
        Some(_) => None,
        None => Some(Decimal::parse(last)?),
    };

    let places = first.places.max(increment.places);
    let width_of = |number: &Decimal| {
        show(&number.scaled(places), places, 0)
            .len()
            .max(number.whole_width + places + usize::from(places > 0))
    };
    let width = if settings.equal_width {
        last.iter().map(width_of).fold(width_of(&first), usize::max)
    } else {
        0
    };
    let (mut number, step) = (first.scaled(places), increment.scaled(places));
    // The number of steps, which `None` leaves endless.
    let mut remaining = None;
    if let Some(last) = last {
        let finest = places.max(last.places);
        let distance = last.scaled(finest) - first.scaled(finest);
        if !distance.is_zero() && distance.sign() != step.sign() {
            return Ok(());
        }
        remaining = (distance / increment.scaled(finest)).to_u64();
    }

    let starts_at_minus_zero = first.has_minus && first.digits.is_zero();
    let separator = settings.separator.as_deref().unwrap_or(b"\n");
    let is_whole = format.is_none() && places == 0 && !starts_at_minus_zero;
    // Counting up by one to infinity never gets as far as the largest machine integer.
    let counts_forever = remaining.is_none() && step.is_one() && number.to_i32().is_some();
    let steps = remaining.or(counts_forever.then_some(1 << 62));
    let fits = |steps: u64| (&number + &step * steps).to_i64().is_some();
    if is_whole
        && let (Some(first), Some(step), Some(steps)) = (number.to_i64(), step.to_i64(), steps)
        && fits(steps)
    {
        return print_whole(first, step, steps, width, separator, &cx.out);
    }
    for index in 0..=remaining.unwrap_or(u64::MAX) {
        tick()?;
        cx.out.write(if index == 0 { b"" } else { separator })?;
        let sign = if index == 0 && starts_at_minus_zero {
            "-"
        } else {
            ""
        };
        let text = format!(
            "{sign}{}",
            show(&number, places, width.saturating_sub(sign.len()))
        );
        tick_bytes(16 * text.len())?;
        format.as_ref().map_or_else(
            || cx.out.write(text.as_bytes()),
            |format| print_formatted(format, &text, &cx.out),
        )?;
        number += &step;
    }
    cx.out.byte(b'\n')
}

/// Prints `steps` more numbers after the first, which must all fit the type.
fn print_whole(
    mut number: i64,
    step: i64,
    steps: u64,
    width: usize,
    separator: &[u8],
    out: &Output,
) -> Result<()> {
    let mut digits = itoa::Buffer::new();
    for left in (0..=steps).rev() {
        tick()?;
        let digits = digits.format(number.unsigned_abs()).as_bytes();
        if number < 0 {
            out.byte(b'-')?;
        }
        for _ in digits.len() + usize::from(number < 0)..width {
            out.byte(b'0')?;
        }
        out.write(digits)?;
        match separator {
            _ if left == 0 => out.byte(b'\n')?,
            [byte] => out.byte(*byte)?,
            _ => out.write(separator)?,
        }
        number = number.wrapping_add(step);
    }
    Ok(())
}

fn print_formatted(format: &Template, number: &str, out: &Output) -> Result<()> {
    out.write(&format.before)?;
    format.spec.float(
        format.conversion,
        Float::parse(number.as_bytes()).value,
        &mut &*out,
    )?;
    out.write(&format.after)
}
