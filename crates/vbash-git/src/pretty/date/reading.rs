//! Dates as users type them.

use jiff::ToSpan;
use jiff::civil::DateTime;
use jiff::tz::{Offset, TimeZone};
use vbash_toolkit::clock;

use super::{local, now};
use crate::object::Time;
use crate::prelude::*;

const DAY: i64 = 86_400;
const UNITS: [(&str, i64); 5] = [
    ("second", 1),
    ("minute", 60),
    ("hour", 3600),
    ("day", DAY),
    ("week", 7 * DAY),
];
const NUMBERS: [&str; 11] = [
    "zero", "one", "two", "three", "four", "five", "six", "seven", "eight", "nine", "ten",
];
const WEEKDAYS: [&str; 7] = [
    "mondays",
    "tuesdays",
    "wednesdays",
    "thursdays",
    "fridays",
    "saturdays",
    "sundays",
];

/// The date of a commit, which keeps the zone that it is given in.
pub fn parse(cx: &Context, text: &[u8]) -> Result<Time> {
    let text = text.trim_ascii();
    let raw = text.strip_prefix(b"@").unwrap_or(text);
    if let Some(time) = Time::parse(raw) {
        return Ok(time);
    }
    if let Some(seconds) = number(raw).filter(|_| raw.len() > 8 || raw.len() < text.len()) {
        return Ok(local(cx, seconds));
    }
    let local_zone = clock::zone(&cx.environment());
    let offset = local_zone.to_offset(cx.now());
    if let Some(moment) = text
        .to_str()
        .ok()
        .and_then(|text| in_words(text, offset.to_datetime(cx.now())))
    {
        return Ok(local(
            cx,
            offset
                .to_timestamp(moment)
                .map_or(0, |moment| moment.as_second().max(0)),
        ));
    }
    let (rest, offset_minutes) = split_zone(text);
    let fixed = offset_minutes.and_then(|minutes| Offset::from_seconds(60 * minutes).ok());
    let moment = clock::parse_date(
        &with_dashes(rest),
        cx.now(),
        &fixed.map_or(local_zone, TimeZone::fixed),
    );
    let seconds = moment
        .map(|moment| moment.as_second())
        .filter(|&seconds| seconds >= 0);
    let seconds = seconds.ok_or_else(|| fatal!("invalid date format: {}", text.as_bstr()))?;
    Ok(offset_minutes.map_or_else(
        || local(cx, seconds),
        |offset_minutes| Time {
            seconds,
            offset_minutes,
        },
    ))
}

/// The date of `--since` or `--until`. As in git, a day alone means the present time of day.
pub fn parse_limit(cx: &Context, text: &[u8]) -> Result<i64> {
    // Scripts also write it as in a revision.
    let braced = text
        .strip_prefix(b"@{")
        .and_then(|rest| rest.strip_suffix(b"}"));
    let text = braced.unwrap_or(text);
    let time = parse(cx, text)?;
    let time_of_day = |time: Time| {
        time.seconds
            .saturating_add(60 * i64::from(time.offset_minutes))
            .rem_euclid(DAY)
    };
    let names_time =
        text.contains(&b':') || text.contains_str("midnight") || text.starts_with(b"@");
    let is_day_alone = time_of_day(time) == 0 && !names_time && text.find_byteset("-/. ").is_some();
    Ok(time.seconds.saturating_add(if is_day_alone {
        time_of_day(now(cx))
    } else {
        0
    }))
}

/// The text before a final `+0200`, `-05:00` or `UTC`, and that offset in minutes.
fn split_zone(text: &[u8]) -> (&[u8], Option<i32>) {
    if let Some(rest) = ["Z", "UTC", "GMT"]
        .iter()
        .find_map(|name| text.strip_suffix(name.as_bytes()))
    {
        return (rest, Some(0));
    }
    let Some(sign) = text
        .rfind_byteset("+-")
        .filter(|&sign| text[..sign].contains(&b':'))
    else {
        return (text, None);
    };
    let mut digits = text[sign..].replace(":", "");
    if digits.len() == "+02".len() {
        digits.extend(b"00");
    }
    match Time::parse(&bytes!["0 ", digits]) {
        Some(time) => (&text[..sign], Some(time.offset_minutes)),
        None => (text, None),
    }
}

/// Rewrites a leading `2020.09.14` or `14.09.2020` as `2020-09-14`.
fn with_dashes(text: &[u8]) -> Vec<u8> {
    let (day, rest) = text.split_at(text.find_not_byteset("0123456789.").unwrap_or(text.len()));
    match day.split_str(".").collect::<Vec<_>>()[..] {
        [year, month, day] | [day, month, year] if year.len() == 4 => {
            bytes![year, "-", month, "-", day, rest]
        }
        _ if !text.contains(&b':') => text.replace(".", " "),
        _ => text.to_vec(),
    }
}

/// Such as `2.weeks.ago`, `yesterday noon` or `last friday`. Every amount leads into the past.
fn in_words(text: &str, mut moment: DateTime) -> Option<DateTime> {
    let text = text.to_ascii_lowercase();
    let mut amount: Option<i64> = None;
    let parts = text.split([' ', '.', ',', '_']);
    let words = parts.flat_map(|part| {
        <[&str; 2]>::from(part.split_at(part.find(char::is_alphabetic).unwrap_or(0)))
    });
    for word in words.filter(|word| !word.is_empty()) {
        let spelled = NUMBERS
            .iter()
            .position(|name| *name == word)
            .or((word == "last").then_some(1));
        if let Some(found) = word
            .parse::<u32>()
            .ok()
            .map(|found| found as usize)
            .or(spelled)
        {
            // Two numbers in a row belong to a date.
            if amount.replace(found as i64).is_some() {
                return None;
            }
            continue;
        }
        let at_hour = |hour: i8| {
            let day = if moment.hour() < hour {
                moment.yesterday()
            } else {
                Ok(moment)
            };
            day.ok()?
                .with()
                .time(jiff::civil::time(hour, 0, 0, 0))
                .build()
                .ok()
        };
        moment = match word.strip_suffix('s').unwrap_or(word) {
            "ago" | "now" | "today" | "and" | "at" => moment,
            "never" => DateTime::MIN,
            "yesterday" => earlier(moment, DAY)?,
            "midnight" => at_hour(0)?,
            "noon" => at_hour(12)?,
            "tea" => at_hour(17)?,
            "month" => months_earlier(moment, amount.take()?)?,
            "year" => months_earlier(moment, 12 * amount.take()?)?,
            time if time.contains(':') => moment
                .with()
                .time(format!("{time:0>5}").parse().ok()?)
                .build()
                .ok()?,
            unit => match UNITS.iter().find(|(name, _)| *name == unit) {
                Some((_, seconds)) => earlier(moment, seconds * amount.take()?)?,
                None => {
                    let weekday = WEEKDAYS
                        .iter()
                        .position(|name| word.len() >= 3 && name.starts_with(word))?
                        as i64;
                    let days = (i64::from(moment.weekday().to_monday_zero_offset()) - weekday - 1)
                        .rem_euclid(7)
                        + 1;
                    earlier(moment, DAY * (days + 7 * (amount.take()? - 1)))?
                }
            },
        };
    }
    amount.is_none().then_some(moment)
}

fn earlier(moment: DateTime, seconds: i64) -> Option<DateTime> {
    moment
        .checked_sub(jiff::SignedDuration::from_secs(seconds))
        .ok()
}

/// A day that the month lacks runs over into the next.
fn months_earlier(moment: DateTime, months: i64) -> Option<DateTime> {
    let first = moment
        .first_of_month()
        .checked_sub(jiff::Span::new().try_months(months).ok()?)
        .ok()?;
    first.checked_add((moment.day() - 1).days()).ok()
}
