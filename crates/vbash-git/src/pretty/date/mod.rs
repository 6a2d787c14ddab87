//! Dates, as git reads and writes them.

mod reading;

use jiff::tz::{Offset, TimeZone};
use vbash_kernel::Timestamp;
use vbash_toolkit::clock;

pub use self::reading::{parse, parse_limit};
use crate::object::Time;
use crate::prelude::*;

/// The time `seconds` in the process's zone.
fn local(cx: &Context, seconds: i64) -> Time {
    let offset = clock::zone(&cx.environment())
        .to_offset(Timestamp::from_second(seconds).unwrap_or_default());
    Time {
        seconds,
        offset_minutes: offset.seconds() / 60,
    }
}

pub fn now(cx: &Context) -> Time {
    local(cx, cx.now().as_second())
}

/// Writes `time` in a `style` of `--date`.
pub fn format(cx: &Context, time: Time, style: &[u8]) -> Result<Vec<u8>> {
    let (name, custom) = style.split_once_str(":").unwrap_or((style, b""));
    if name == b"auto" {
        return format(
            cx,
            time,
            if cx.out.is_terminal() {
                custom
            } else {
                b"default"
            },
        );
    }
    let in_local_zone = if name == b"local" {
        Some(&b"default"[..])
    } else {
        name.strip_suffix(b"-local")
    };
    let time = if in_local_zone.is_some() {
        local(cx, time.seconds)
    } else {
        time
    };
    let pattern = match in_local_zone.unwrap_or(name) {
        b"relative" => {
            return Ok(relative(cx.now().as_second().saturating_sub(time.seconds)).into());
        }
        b"unix" => return Ok(time.seconds.to_string().into()),
        b"raw" => return Ok(format!("{} {}", time.seconds, time.zone("")).into()),
        b"default" if in_local_zone.is_some() => b"%a %b %-d %H:%M:%S %Y",
        b"default" | b"" => &b"%a %b %-d %H:%M:%S %Y %z"[..],
        b"iso" | b"iso8601" => b"%Y-%m-%d %H:%M:%S %z",
        b"iso-strict" | b"iso8601-strict" => b"%Y-%m-%dT%H:%M:%S%:z",
        b"rfc" | b"rfc2822" => b"%a, %-d %b %Y %H:%M:%S %z",
        b"short" => b"%Y-%m-%d",
        b"format" if style.contains(&b':') => custom,
        b"human" => match human_pattern(time, now(cx)) {
            Some(pattern) => pattern.as_bytes(),
            None => return format(cx, time, b"relative"),
        },
        _ => return Err(fatal!("unknown date format {}", style.as_bstr())),
    };
    let zone =
        TimeZone::fixed(Offset::from_seconds(60 * time.offset_minutes).unwrap_or(Offset::UTC));
    // A commit has only an offset, and no name for its zone.
    let name_of_zone = match in_local_zone {
        Some(_) => clock::strftime(
            b"%Z",
            Timestamp::from_second(time.seconds).unwrap_or_default(),
            &clock::zone(&cx.environment()),
        )?,
        None => Buffer::new(),
    };
    let pieces = pattern
        .split_str("%%")
        .map(|piece| piece.replace("%Z", &name_of_zone[..]));
    Ok(clock::strftime(
        &bstr::join("%%", pieces),
        Timestamp::from_second(time.seconds).unwrap_or_default(),
        &zone,
    )?
    .to_vec())
}

/// Leaves out what `time` shares with `now`, and what is too fine for its age. `None` stands for today.
fn human_pattern(time: Time, now: Time) -> Option<&'static str> {
    let [day, today] = [time, now].map(|time| {
        let shifted = time
            .seconds
            .saturating_add(60 * i64::from(time.offset_minutes));
        Offset::UTC
            .to_datetime(Timestamp::from_second(shifted).unwrap_or_default())
            .date()
    });
    let is_this_month = day.first_of_month() == today.first_of_month();
    let is_recent = is_this_month && (1..5).contains(&(today.day() - day.day()));
    Some(match day {
        _ if day == today => return None,
        _ if day.year() != today.year() => "%b %-d %Y",
        _ if !is_recent => "%a %b %-d %H:%M",
        _ if time.offset_minutes == now.offset_minutes => "%a %H:%M",
        _ => "%a %H:%M %z",
    })
}

fn relative(seconds: i64) -> String {
    let Ok(seconds) = u32::try_from(seconds.min(u32::MAX.into())) else {
        return "in the future".into();
    };
    let (seconds, rounded) = (seconds as usize, |amount: usize, unit: usize| {
        amount.saturating_add(unit / 2) / unit
    });
    let minutes = rounded(seconds, 60);
    let hours = rounded(minutes, 60);
    let days = rounded(hours, 24);
    let months = (days * 24 + 365) / 730;
    let amount = match days {
        _ if seconds < 90 => plural(seconds, "second"),
        _ if minutes < 90 => plural(minutes, "minute"),
        _ if hours < 36 => plural(hours, "hour"),
        ..14 => plural(days, "day"),
        14..70 => plural(rounded(days, 7), "week"),
        70..365 => plural(rounded(days, 30), "month"),
        365..1825 if months % 12 > 0 => format!(
            "{}, {}",
            plural(months / 12, "year"),
            plural(months % 12, "month")
        ),
        365..1825 => plural(months / 12, "year"),
        _ => plural((days + 183) / 365, "year"),
    };
    amount + " ago"
}
