//! Time zones, and reading and writing dates. Zones come from the bundled database, never from the host.

mod strftime;

use std::time::Duration;

use bstr::ByteSlice;
pub use jiff::ZonedDateTime;
pub use jiff::tz::TimeZone;
use jiff::tz::TimeZoneDatabase;
use vbash_kernel::{Environment, Error, Result, Timestamp};

pub use self::strftime::strftime;

/// No date needs more, and the parser cannot be interrupted.
const MAX_DATE_TEXT: usize = 1024;

/// The zone that a value of `TZ` names: a place, or a POSIX rule. Anything else is UTC, as with glibc.
pub fn zone_named(tz: &[u8]) -> TimeZone {
    let name = tz
        .strip_prefix(b":")
        .unwrap_or(tz)
        .to_str()
        .unwrap_or_default();
    if matches!(name, "" | "UTC") {
        return TimeZone::UTC;
    }
    let with_usual_rule = |_| TimeZone::posix(&format!("{name},M3.2.0,M11.1.0"));
    TimeZoneDatabase::bundled()
        .get(name)
        .or_else(|_| TimeZone::posix(name))
        .or_else(with_usual_rule)
        .unwrap_or(TimeZone::UTC)
}

/// The zone of a process with this environment.
pub fn zone(environment: &Environment) -> TimeZone {
    zone_named(environment.get("TZ").unwrap_or_default())
}

/// A date as `date -d` reads it, such as `2024-02-29 12:00`, `@86400` or `next friday`.
pub fn parse_date(text: &[u8], now: Timestamp, zone: &TimeZone) -> Option<Timestamp> {
    // The parser would look this prefix up in the host's database.
    let (zone, text) = match text
        .trim_ascii_start()
        .strip_prefix(b"TZ=\"")
        .and_then(|rest| rest.split_once_str("\""))
    {
        Some((name, rest)) => (zone_named(name), rest),
        None => (zone.clone(), text),
    };
    let text = text
        .to_str()
        .ok()
        .filter(|text| text.len() <= MAX_DATE_TEXT && !text.contains('"'))?;
    Some(
        parse_datetime::parse_datetime_at_date(ZonedDateTime::new(now, zone), text)
            .ok()?
            .as_zoned()?
            .timestamp(),
    )
}

/// `[[CC]YY]MMDDhhmm[.ss]`, as `touch -t` reads it.
pub fn parse_stamp(text: &[u8], now: Timestamp, zone: &TimeZone) -> Option<Timestamp> {
    let (digits, seconds) = text.split_once_str(".").unwrap_or((text, b"00"));
    let pairs = |digits: &[u8]| -> Option<Vec<i8>> {
        digits
            .chunks(2)
            .map(|pair| {
                Some(pair)
                    .filter(|pair| matches!(pair, [b'0'..=b'9', b'0'..=b'9']))?
                    .to_str()
                    .ok()?
                    .parse()
                    .ok()
            })
            .collect()
    };
    let (fields, seconds) = (pairs(digits)?, pairs(seconds)?);
    let (year, [month, day, hour, minute]) = fields.split_last_chunk()?;
    let year = match *year {
        [] => ZonedDateTime::new(now, zone.clone()).year(),
        [short] => i16::from(short) + if short < 69 { 2000 } else { 1900 },
        [century, short] => i16::from(century) * 100 + i16::from(short),
        _ => return None,
    };
    let [second] = seconds[..] else { return None };
    parse_date(
        format!("{year:04}-{month:02}-{day:02} {hour:02}:{minute:02}:{second:02}").as_bytes(),
        now,
        zone,
    )
}

/// A time such as `0.5`, `2m`, `1h`, `1d` or `inf`, as `sleep` and `timeout` read it.
pub fn parse_duration(text: &[u8]) -> Result<Duration> {
    let (number, unit) = match text {
        [number @ .., b's'] => (number, 1.0),
        [number @ .., b'm'] => (number, 60.0),
        [number @ .., b'h'] => (number, 3600.0),
        [number @ .., b'd'] => (number, 86400.0),
        _ => (text, 1.0),
    };
    let seconds = number
        .trim_ascii_start()
        .to_str()
        .ok()
        .and_then(|number| number.parse::<f64>().ok())
        .filter(|&seconds| seconds >= 0.0);
    let seconds = seconds.ok_or_else(|| {
        Error::usage(format_args!(
            "invalid time interval {}",
            crate::framework::quote_value(text)
        ))
    })?;
    Ok(Duration::try_from_secs_f64(seconds * unit).unwrap_or(Duration::MAX))
}
