//! Dates. A "broken down time" is `[year, month from 0, day, hour, minute, second, weekday, day of the year]`.

use jiff::civil::{Date, DateTime};
use jiff::tz::TimeZone;
use jiff::{SignedDuration, Timestamp, ZonedDateTime};
use vbash_toolkit::clock;

use super::strptime::strptime;
use super::{Native, Outputs};
use crate::engine::catchable;
use crate::{Outcome, Text, Value};

pub(super) const NATIVES: &[Native] = &[
    function!("now", runtime, |_| Ok(
        (runtime.host.process().now().as_microsecond() as f64 / 1e6).into()
    )),
    function!("gmtime", |input| break_down(
        &input,
        TimeZone::UTC,
        "gmtime"
    )),
    function!("localtime", runtime, |input| break_down(
        &input,
        runtime.host.time_zone(),
        "localtime"
    )),
    function!("mktime", |input| {
        let fields = input
            .as_array()
            .ok_or_else(|| error!("mktime requires array inputs"))?;
        Ok((assemble(fields, TimeZone::UTC, "mktime")?
            .timestamp()
            .as_second() as f64)
            .into())
    }),
    function!("strftime", |input, format| strftime(
        &input,
        &format,
        gmt(),
        "strftime/1"
    )),
    function!("strflocaltime", runtime, |input, format| {
        strftime(&input, &format, runtime.host.time_zone(), "strflocaltime/1")
    }),
    function!("strptime", |input, format| {
        let texts = input.as_text().zip(format.as_text());
        let (text, format) =
            texts.ok_or_else(|| error!("strptime/1 requires string inputs and arguments"))?;
        strptime(text, format)
            .ok_or_else(|| error!("date \"{text}\" does not match format \"{format}\""))
    }),
];

/// UTC, under the name that C's `gmtime` gives it.
fn gmt() -> TimeZone {
    TimeZone::posix("GMT0").unwrap_or(TimeZone::UTC)
}

fn instant(seconds: f64, zone: TimeZone) -> Outcome<ZonedDateTime> {
    let timestamp = Timestamp::from_second(seconds as i64)
        .ok()
        .filter(|_| !seconds.is_nan());
    Ok(timestamp
        .ok_or_else(|| error!("error converting number of seconds since epoch to datetime"))?
        .to_zoned_datetime(zone))
}

pub(super) fn fields_of(time: DateTime) -> [i32; 8] {
    let weekday = time.weekday().to_sunday_zero_offset();
    let [month, day, hour, minute, second, weekday] = [
        time.month() - 1,
        time.day(),
        time.hour(),
        time.minute(),
        time.second(),
        weekday,
    ]
    .map(i32::from);
    [
        time.year().into(),
        month,
        day,
        hour,
        minute,
        second,
        weekday,
        i32::from(time.day_of_year()) - 1,
    ]
}

fn break_down(input: &Value, zone: TimeZone, name: &str) -> Outcome {
    const SECOND: usize = 5;
    let seconds = input
        .as_f64()
        .ok_or_else(|| error!("{name}() requires numeric inputs"))?;
    let mut fields = fields_of(instant(seconds, zone)?.datetime()).map(f64::from);
    fields[SECOND] += seconds - seconds.floor();
    Ok(fields.into_iter().map(Value::from).collect())
}

/// The time that the fields add up to. As in C, each may be out of its range.
pub(super) fn normalize([year, month, day, hour, minute, second]: [i32; 6]) -> Option<DateTime> {
    let year = i16::try_from(i64::from(year) + i64::from(month.div_euclid(12))).ok()?;
    let first = Date::new(year, month.rem_euclid(12) as i8 + 1, 1).ok()?;
    let seconds = (((i64::from(day) - 1) * 24 + i64::from(hour)) * 60 + i64::from(minute)) * 60
        + i64::from(second);
    DateTime::from(first)
        .checked_add(SignedDuration::from_secs(seconds))
        .ok()
}

fn assemble(given: &[Value], zone: TimeZone, name: &str) -> Outcome<ZonedDateTime> {
    let mut fields = [1900, 0, 0, 0, 0, 0, 0, 0];
    for (field, value) in fields.iter_mut().zip(given) {
        let number = value.as_f64().filter(|number| !number.is_nan());
        *field = number.ok_or_else(|| error!("{name} requires parsed datetime inputs"))? as i32;
    }
    let [time @ .., _, _] = fields;
    normalize(time)
        .and_then(|time| time.to_zoned_datetime(zone).ok())
        .ok_or_else(|| error!("invalid gmtime representation"))
}

fn strftime(input: &Value, format: &Value, zone: TimeZone, name: &str) -> Outcome {
    let time = match input {
        Value::Number(seconds) => instant(seconds.value(), zone),
        Value::Array(fields) => assemble(fields, zone, name),
        _ => return Err(error!("{name} requires parsed datetime inputs")),
    };
    let format = format
        .as_text()
        .ok_or_else(|| error!("{name} requires a string format"))?;
    let time = time?;
    let text = clock::strftime(format, time.timestamp(), time.time_zone()).map_err(catchable)?;
    Ok(Text::lossy(&text).into())
}
