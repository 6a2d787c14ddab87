//! Reading dates and durations.

use std::time::Duration;

use bstr::ByteSlice;
use parse_datetime::{ParsedDateTime, parse_datetime_at_date};
use vbash_kernel::{Error, Result, Timestamp};

use super::{Moment, TimeZone, ZonedDateTime, zone_named};
use crate::format::Float;
use crate::framework::quote_value;

/// No date needs more, and the parser cannot be interrupted.
const MAX_DATE_TEXT: usize = 1024;

/// A date as `date -d` reads it, such as `2024-02-29 12:00`, `@86400` or `next friday`.
pub fn parse_moment(text: &[u8], now: Timestamp, zone: &TimeZone) -> Option<Moment> {
    // The parser would look this prefix up in the host's database.
    let own_zone = text
        .trim_ascii_start()
        .strip_prefix(b"TZ=\"")
        .and_then(|rest| rest.split_once_str("\""));
    let (zone, text) = match own_zone {
        Some((name, rest)) => (zone_named(name), rest),
        None => (zone.clone(), text),
    };
    let text = text.to_str().ok()?;
    if text.len() > MAX_DATE_TEXT || text.contains('"') || has_time_without_minutes(text) {
        return None;
    }
    // The parser stops at the year 9999 here, which a time in milliseconds is far beyond.
    if let Some(Ok(seconds)) = text.trim().strip_prefix('@').map(str::parse) {
        return Moment::new(seconds, 0);
    }
    match parse_datetime_at_date(ZonedDateTime::new(now, zone), text).ok()? {
        ParsedDateTime::InRange(time) => Some(time.timestamp().into()),
        ParsedDateTime::Extended(time) => Moment::new(time.unix_seconds(), time.nanosecond as i32),
    }
}

/// Whether it is like `2024-01-01T10`, where the parser would take `T` for a military zone and be seven hours out.
fn has_time_without_minutes(text: &str) -> bool {
    text.split_whitespace().any(|word| {
        let Some((date, time)) = word.split_once(['T', 't']) else {
            return false;
        };
        let is_date = date.contains('-') && date.ends_with(|last: char| last.is_ascii_digit());
        is_date && time.bytes().all(|byte| byte.is_ascii_digit())
    })
}

/// The same as [`parse_moment`], for a time that a file gets or is compared with.
pub fn parse_date(text: &[u8], now: Timestamp, zone: &TimeZone) -> Option<Timestamp> {
    parse_moment(text, now, zone).map(Moment::clamped)
}

/// `[[CC]YY]MMDDhhmm[.ss]`, as `touch -t` reads it.
pub fn parse_stamp(text: &[u8], now: Timestamp, zone: &TimeZone) -> Option<Timestamp> {
    let (digits, seconds) = text.split_once_str(".").unwrap_or((text, b"00"));
    let fields = digit_pairs(digits)?;
    let (year, [month, day, hour, minute]) = fields.split_last_chunk()?;
    let year = match *year {
        [] => ZonedDateTime::new(now, zone.clone()).year(),
        [short @ ..69] => 2000 + short,
        [short] => 1900 + short,
        [century, short] => century * 100 + short,
        _ => return None,
    };
    let [second @ ..=60] = digit_pairs(seconds)?[..] else {
        return None;
    };
    let start_of_minute = format!("{year:04}-{month:02}-{day:02} {hour:02}:{minute:02}");
    let start_of_minute = parse_date(start_of_minute.as_bytes(), now, zone)?;
    // They are added, so that a leap second is the start of the next minute.
    let time = start_of_minute.checked_add(Duration::from_secs(second as u64));
    Some(time.unwrap_or(Timestamp::MAX))
}

fn digit_pairs(digits: &[u8]) -> Option<Vec<i16>> {
    let number = |pair: &[u8]| match *pair {
        [tens @ b'0'..=b'9', ones @ b'0'..=b'9'] => {
            Some(i16::from((tens - b'0') * 10 + (ones - b'0')))
        }
        _ => None,
    };
    digits.chunks(2).map(number).collect()
}

/// A time such as `0.5`, `2m`, `1h`, `1d` or `inf`, as `sleep` and `timeout` read it.
pub fn parse_duration(text: &[u8]) -> Result<Duration> {
    let invalid = || Error::usage(format_args!("invalid time interval {}", quote_value(text)));
    let number = Float::parse(text);
    let unit = match &text[number.len..] {
        b"" | b"s" => 1.0,
        b"m" => 60.0,
        b"h" => 3600.0,
        b"d" => 86400.0,
        _ => return Err(invalid()),
    };
    let seconds = number.value.to_f64() * unit;
    if number.len == 0 || seconds.is_nan() || seconds < 0.0 {
        return Err(invalid());
    }
    let duration = Duration::try_from_secs_f64(seconds.abs()).unwrap_or(Duration::MAX);
    // To `timeout`, zero means no limit, so the shortest time must not be rounded to it.
    if duration.is_zero() && seconds > 0.0 {
        return Ok(Duration::from_nanos(1));
    }
    Ok(duration)
}
