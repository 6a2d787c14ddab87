//! `strftime` and `mktime`.

use jiff::civil::DateTime;
use jiff::tz::{Offset, TimeZone};
use jiff::{SignedDuration, Timestamp};
use vbash_toolkit::clock;

use vbash_toolkit::framework::prelude::*;

use crate::awk::bytecode::Slot;
use crate::awk::data::Text;
use crate::awk::runtime::Machine;
use crate::awk::runtime::process::DEFAULT_TIME_FORMAT;

impl Machine<'_> {
    fn time_zone(&mut self, is_utc: Option<Slot>) -> Result<TimeZone> {
        if is_utc.map_or(Ok(false), |flag| self.is_true(flag))? {
            return Ok(TimeZone::UTC);
        }
        Ok(clock::zone(&self.environment()?.0))
    }

    pub(super) fn format_time(
        &mut self,
        format: Option<Slot>,
        seconds: Option<Slot>,
        is_utc: Option<Slot>,
    ) -> Result<Text> {
        let format = match (format, self.process_info(b"strftime")?) {
            (Some(format), _) => self.text(format)?,
            (None, Some(format)) => self.conversion.text(&format)?,
            (None, None) => Text::new(DEFAULT_TIME_FORMAT.as_bytes())?,
        };
        let seconds = seconds.map_or(Ok(self.cx.now().as_second()), |slot| {
            self.number(slot).map(|seconds| seconds as i64)
        })?;
        let Ok(moment) = Timestamp::from_second(seconds) else {
            return Ok(Text::EMPTY);
        };
        Text::new(&clock::strftime(&format, moment, &self.time_zone(is_utc)?)?)
    }

    pub(super) fn make_time(&mut self, text: Slot, is_utc: Option<Slot>) -> Result<f64> {
        let (text, zone) = (self.text(text)?, self.time_zone(is_utc)?);
        let moment = parse_time(&text, &zone);
        Ok(moment.map_or(-1.0, |moment| moment.as_second() as f64))
    }
}

/// Reads `YYYY MM DD HH MM SS`, and then whether that is daylight-saving time, which is worked out if it is negative.
fn parse_time(mut text: &[u8], zone: &TimeZone) -> Option<Timestamp> {
    let mut next = || {
        let (number, rest) = parse_decimal(text)?;
        text = rest;
        Some(i64::from(number as i32))
    };
    let civil = civil_time([next()?, next()?, next()?, next()?, next()?, next()?])?;
    let usual = zone.to_timestamp(civil).ok()?;
    let offset = match next() {
        Some(flag @ 0..) => nearest_offset(zone, usual, flag > 0),
        _ => None,
    };
    offset.map_or(Some(usual), |offset| offset.to_timestamp(civil).ok())
}

/// The decimal integer that `text` starts with, and the text after it.
fn parse_decimal(text: &[u8]) -> Option<(i64, &[u8])> {
    let text = text.trim_ascii_start();
    let sign_len = usize::from(matches!(text, [b'+' | b'-', ..]));
    let len = sign_len
        + text[sign_len..]
            .iter()
            .take_while(|byte| byte.is_ascii_digit())
            .count();
    Some((text[..len].to_str().ok()?.parse().ok()?, &text[len..]))
}

/// The zone's offset with or without daylight saving, at `moment` or after the closest change.
fn nearest_offset(zone: &TimeZone, moment: Timestamp, is_saving: bool) -> Option<Offset> {
    let present = zone.to_offset_info(moment);
    if present.dst().is_dst() == is_saving {
        return Some(present.offset());
    }
    let nearby = zone
        .following(moment)
        .take(1)
        .chain(zone.preceding(moment).take(2));
    let mut matching = nearby.filter(|change| change.dst().is_dst() == is_saving);
    matching.next().map(|change| change.offset())
}

/// A part that is out of its range carries over into the next.
fn civil_time([year, month, day, hour, minute, second]: [i64; 6]) -> Option<DateTime> {
    let months = year * 12 + month - 1;
    let first = DateTime::new(
        months.div_euclid(12).try_into().ok()?,
        months.rem_euclid(12) as i8 + 1,
        1,
        0,
        0,
        0,
        0,
    );
    first
        .ok()?
        .checked_add(SignedDuration::from_secs(
            (((day - 1) * 24 + hour) * 60 + minute) * 60 + second,
        ))
        .ok()
}
