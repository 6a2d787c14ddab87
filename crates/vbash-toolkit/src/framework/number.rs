//! Counts and sizes, in arguments and in listings.

use std::str::FromStr;

use vbash_kernel::{Error, Result};

use super::quote_value;

const UNITS: &[u8] = b"KMGTPEZY";

/// A decimal number, or the error `{complaint}: ‘text’`.
pub fn parse_number<T: FromStr>(text: &[u8], complaint: &str) -> Result<T> {
    let number = str::from_utf8(text.trim_ascii_start())
        .ok()
        .and_then(|text| text.parse().ok());
    number.ok_or_else(|| Error::new(format_args!("{complaint}: {}", quote_value(text))))
}

/// A count with one of GNU's suffixes (`b`, `K`, `KiB`, `kB`, `M`...), or the error `{complaint}: ‘text’`.
pub fn parse_size(text: &[u8], complaint: &str) -> Result<u64> {
    let invalid = || Error::new(format_args!("{complaint}: {}", quote_value(text)));
    let number = text.trim_ascii_start();
    let number = number.strip_prefix(b"+").unwrap_or(number);
    let (digits, suffix) = number.split_at(
        number
            .iter()
            .take_while(|byte| byte.is_ascii_digit())
            .count(),
    );
    let scale = match suffix {
        [] if digits.is_empty() => return Err(invalid()),
        [] => Some(1),
        b"b" => Some(512),
        [unit, tail @ ..] => {
            let unit = if b"kmgt".contains(unit) {
                unit.to_ascii_uppercase()
            } else {
                *unit
            };
            let power = UNITS
                .iter()
                .position(|&known| known == unit)
                .ok_or_else(invalid)? as u32
                + 1;
            match tail {
                b"" | b"iB" => 1024u64.checked_pow(power),
                b"B" => 1000u64.checked_pow(power),
                _ => return Err(invalid()),
            }
        }
    };
    let count = if digits.is_empty() {
        Some(1)
    } else {
        parse_number::<u64>(digits, complaint).ok()
    };
    let size = count
        .zip(scale)
        .and_then(|(count, scale)| count.checked_mul(scale));
    size.ok_or_else(|| Error::new("Value too large for defined data type").context(invalid()))
}

/// A size as `ls -h` shows it, in powers of `base` (1024 or 1000), rounded up: `512`, `1.5K`, `13M`.
pub fn human_size(size: u64, base: u64) -> String {
    let (size, base) = (u128::from(size), u128::from(base));
    if size < base {
        return size.to_string();
    }
    let mut power = size.ilog(base);
    if size.div_ceil(base.pow(power)) == base {
        power += 1;
    }
    let unit = if power == 1 && base == 1000 {
        'k'
    } else {
        char::from(UNITS[power as usize - 1])
    };
    match (size * 10).div_ceil(base.pow(power)) {
        tenths @ ..100 => format!("{}.{}{unit}", tenths / 10, tenths % 10),
        _ => format!("{}{unit}", size.div_ceil(base.pow(power))),
    }
}
