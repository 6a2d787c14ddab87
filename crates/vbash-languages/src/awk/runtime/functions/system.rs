//! The functions that reach outside the program: streams, commands and the clock.

use jiff::civil::DateTime;
use jiff::tz::TimeZone;
use jiff::{SignedDuration, Timestamp};
use vbash_toolkit::clock;
use vbash_toolkit::format::shown;
use vbash_toolkit::framework::prelude::*;

use crate::awk::bytecode::Slot;
use crate::awk::data::{Key, Text, Value, leading_number};
use crate::awk::runtime::Machine;
use crate::awk::runtime::io::Subshell;
use crate::awk::runtime::variables::DEFAULT_TIME_FORMAT;
use crate::awk::special::{ERRNO, PROCINFO};

impl Machine<'_> {
    pub(super) fn close(&mut self, name: Slot, end: Option<Slot>) -> Result<f64> {
        let (name, end) = (
            self.text(name)?,
            end.map_or(Ok(Text::EMPTY), |end| self.text(end))?,
        );
        if !matches!(&end[..], b"" | b"to" | b"from") {
            return Err(Error::new("close: second argument must be `to' or `from'"));
        }
        match self.streams.close(self.cx, &name, &end)? {
            Some(status) => Ok(status),
            None => self
                .set(
                    ERRNO,
                    Value::string("close of redirection that was never opened")?,
                )
                .map(|()| -1.0),
        }
    }

    pub(super) fn flush(&self, name: Option<Slot>) -> Result<f64> {
        match name.map_or(Ok(Text::EMPTY), |name| self.text(name))? {
            name if name.is_empty() => self.streams.flush_all().map(|()| 0.0),
            name if self.streams.flush(&name)? => Ok(0.0),
            name => self
                .warn(format_args!(
                    "fflush: `{}' is not an open file, pipe or co-process",
                    shown(&name)
                ))
                .map(|()| -1.0),
        }
    }

    pub(super) fn system(&mut self, command: Slot) -> Result<f64> {
        self.streams.flush_all()?;
        let shell = Subshell::new(&self.text(command)?, self.environment()?)?;
        self.cx
            .run_child(|child| shell.exec(child))
            .map(Subshell::result)
    }

    fn time_zone(&mut self, is_utc: Option<Slot>) -> Result<TimeZone> {
        if is_utc.map_or(Ok(false), |flag| self.scalar(flag).map(Value::is_true))? {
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
        let format = match (
            format,
            self.array(PROCINFO)?.borrow().get(&Key::named("strftime")?),
        ) {
            (Some(format), _) => self.text(format)?,
            (None, Some(format)) => self.conversion.text(format)?,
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
        let moment = civil_time(&text).and_then(|civil| zone.to_timestamp(civil).ok());
        Ok(moment.map_or(-1.0, |moment| moment.as_second() as f64))
    }
}

/// Reads `YYYY MM DD HH MM SS`. A part that is out of its range carries over into the next.
fn civil_time(mut text: &[u8]) -> Option<DateTime> {
    let mut parts = [0; 6];
    for part in &mut parts {
        let (number, rest) = leading_number(text)?;
        (*part, text) = (i64::from(number as i32), rest);
    }
    let [year, month, day, hour, minute, second] = parts;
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
