//! Counts and sizes, in arguments and in listings.

use std::str::FromStr;

use vbash_kernel::{Error, Result};

use super::quote_value;

const UNITS: &[u8] = b"KMGTPEZY";

/// A decimal number, or the error `{complaint}: ‘text’`.
pub fn parse_number<T: FromStr>(text: &[u8], complaint: &str) -> Result<T> {
    let digits = str::from_utf8(text.trim_ascii_start()).map_err(|_| invalid(text, complaint))?;
    digits.parse().map_err(|_| invalid(text, complaint))
}

/// A count with one of GNU's suffixes (`b`, `K`, `KiB`, `kB`, `M`...), or the error `{complaint}: ‘text’`.
pub fn parse_size(text: &[u8], complaint: &str) -> Result<u64> {
    let number = text.trim_ascii_start();
    let number = number.strip_prefix(b"+").unwrap_or(number);
    if number.is_empty() {
        return Err(invalid(text, complaint));
    }
    let digit_count = number
        .iter()
        .take_while(|byte| byte.is_ascii_digit())
        .count();
    let (digits, suffix) = number.split_at(digit_count);
    let Some((base, power)) = parse_suffix(suffix) else {
        return Err(invalid(text, complaint));
    };
    let too_large =
        || Error::new("Value too large for defined data type").context(invalid(text, complaint));
    let count: u64 = match digits {
        // A suffix alone is one of its unit.
        [] => 1,
        _ => parse_number(digits, complaint).map_err(|_| too_large())?,
    };
    let scale = base.checked_pow(power).ok_or_else(too_large)?;
    count.checked_mul(scale).ok_or_else(too_large)
}

/// The base and the power that a suffix multiplies by.
fn parse_suffix(suffix: &[u8]) -> Option<(u64, u32)> {
    let (unit, tail) = match *suffix {
        [] => return Some((1, 1)),
        [b'b'] => return Some((512, 1)),
        // Only the smaller units may be in lower case.
        [unit @ (b'k' | b'm' | b'g' | b't'), ref tail @ ..] => (unit.to_ascii_uppercase(), tail),
        [unit, ref tail @ ..] => (unit, tail),
    };
    let index = UNITS.iter().position(|&known| known == unit)?;
    let base = match tail {
        b"" | b"iB" => 1024,
        b"B" => 1000,
        _ => return None,
    };
    Some((base, index as u32 + 1))
}

fn invalid(text: &[u8], complaint: &str) -> Error {
    Error::new(format_args!("{complaint}: {}", quote_value(text)))
}

/// A size as `ls -h` shows it, in powers of `base` (1024 or 1000), rounded up: `512`, `1.5K`, `13M`.
pub fn human_size(size: u64, base: u64) -> String {
    // Ten times the size may not fit in 64 bits.
    let size = u128::from(size);
    let base = u128::from(base);
    if size < base {
        return size.to_string();
    }
    let mut power = size.ilog(base);
    // Rounding up may reach the next unit: `1.0M`, and not `1024K`.
    if size.div_ceil(base.pow(power)) == base {
        power += 1;
    }
    let unit = if power == 1 && base == 1000 {
        'k'
    } else {
        char::from(UNITS[power as usize - 1])
    };
    let scale = base.pow(power);
    let tenths = (size * 10).div_ceil(scale);
    // Only a number below ten shows a decimal.
    if tenths < 100 {
        format!("{}.{}{unit}", tenths / 10, tenths % 10)
    } else {
        format!("{}{unit}", size.div_ceil(scale))
    }
}
