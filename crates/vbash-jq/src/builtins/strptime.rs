//! C's `strptime`, which fills in only the fields that it meets, and does not check that the date exists.

use std::ops::RangeInclusive;

use jiff::Timestamp;
use jiff::tz::TimeZone;

use super::time::{fields_of, normalize};
use crate::{Text, Value, tick};

const MONTHS: &str =
    "january february march april may june july august september october november december";
const WEEKDAYS: &str = "sunday monday tuesday wednesday thursday friday saturday";
/// What jq shows for a weekday and a day of the year that it does not know.
const UNKNOWN_DAYS: [i32; 2] = [8, 367];

#[derive(Default)]
struct Reader<'a> {
    rest: &'a [u8],
    year: Option<i32>,
    century: Option<i32>,
    month: Option<i32>,
    day: Option<i32>,
    day_of_year: Option<i32>,
    weekday: Option<i32>,
    /// The number of a week, and the weekday on which weeks start.
    week: Option<(i32, i32)>,
    hour: i32,
    minute: i32,
    second: i32,
    has_twelve_hours: bool,
    is_afternoon: bool,
}

/// The broken down time, followed by any text that is left over.
pub(super) fn strptime(text: &[u8], format: &[u8]) -> Option<Value> {
    let mut reader = Reader {
        rest: text,
        ..Reader::default()
    };
    reader.read(format)?;
    let rest = match reader.rest.first() {
        None => None,
        Some(byte) => Some(
            byte.is_ascii_whitespace()
                .then(|| Value::from(Text::lossy(reader.rest)))?,
        ),
    };
    Some(
        reader
            .fields()?
            .into_iter()
            .map(|field| Value::from(f64::from(field)))
            .chain(rest)
            .collect(),
    )
}

impl Reader<'_> {
    fn read(&mut self, mut format: &[u8]) -> Option<()> {
        while let Some(&byte) = format.split_off_first() {
            tick();
            if byte == b'%' {
                let flags = format
                    .iter()
                    .take_while(|flag| b"_-^#EO".contains(flag) || flag.is_ascii_digit())
                    .count();
                format = &format[flags..];
                self.conversion(*format.split_off_first()?)?;
            } else if byte.is_ascii_whitespace() {
                self.rest = self.rest.trim_ascii_start();
            } else {
                self.rest = self.rest.strip_prefix(&[byte])?;
            }
        }
        Some(())
    }

    fn conversion(&mut self, letter: u8) -> Option<()> {
        match letter {
            b'Y' => (self.year, self.century) = (Some(self.number(0..=9999)?), None),
            b'y' => {
                self.year = Some(
                    self.number(0..=99)
                        .map(|year| year + if year >= 69 { 1900 } else { 2000 })?,
                )
            }
            b'C' => self.century = Some(self.number(0..=99)?),
            b'm' => self.month = Some(self.number(1..=12)? - 1),
            b'b' | b'B' | b'h' => self.month = Some(self.name(MONTHS)?),
            b'd' | b'e' => self.day = Some(self.number(1..=31)?),
            b'j' => self.day_of_year = Some(self.number(1..=366)?),
            b'a' | b'A' => self.weekday = Some(self.name(WEEKDAYS)?),
            b'u' => self.weekday = Some(self.number(1..=7)? % 7),
            b'w' => self.weekday = Some(self.number(0..=6)?),
            b'U' | b'W' => self.week = Some((self.number(0..=53)?, (letter == b'W').into())),
            // C reads ISO weeks and their years, and does not apply them.
            b'V' | b'g' => drop(self.number(0..=99)?),
            b'G' => drop(self.number(0..=9999)?),
            b'H' | b'k' => (self.hour, self.has_twelve_hours) = (self.number(0..=23)?, false),
            b'I' | b'l' => (self.hour, self.has_twelve_hours) = (self.number(1..=12)? % 12, true),
            b'p' => self.is_afternoon = self.name("am pm")? == 1,
            b'M' => self.minute = self.number(0..=59)?,
            b'S' => self.second = self.number(0..=61)?,
            b's' => self.timestamp()?,
            b'z' => self.offset()?,
            b'Z' => {
                self.read(b" ")?;
                self.take_while(|byte| !byte.is_ascii_whitespace());
            }
            b'F' => self.read(b"%Y-%m-%d")?,
            b'D' | b'x' => self.read(b"%m/%d/%y")?,
            b'T' | b'X' => self.read(b"%H:%M:%S")?,
            b'R' => self.read(b"%H:%M")?,
            b'r' => self.read(b"%I:%M:%S %p")?,
            b'c' => self.read(b"%a %b %e %T %Y")?,
            b'n' | b't' => self.read(b" ")?,
            b'%' => self.rest = self.rest.strip_prefix(b"%")?,
            _ => return None,
        }
        Some(())
    }

    fn take_while(&mut self, test: fn(&u8) -> bool) -> &[u8] {
        let taken;
        (taken, self.rest) = self
            .rest
            .split_at(self.rest.iter().take_while(|byte| test(byte)).count());
        taken
    }

    /// Takes digits for as long as more could fit in `range`.
    fn number(&mut self, range: RangeInclusive<i32>) -> Option<i32> {
        self.rest = self.rest.trim_ascii_start();
        let mut number = None;
        for _ in 0..=range.end().ilog10() {
            let so_far = number.unwrap_or(0) * 10;
            let [digit @ b'0'..=b'9', rest @ ..] = self.rest else {
                break;
            };
            if so_far > *range.end() {
                break;
            }
            (number, self.rest) = (Some(so_far + i32::from(digit - b'0')), rest);
        }
        number.filter(|number| range.contains(number))
    }

    /// One of `names`, or its first three letters.
    fn name(&mut self, names: &str) -> Option<i32> {
        let mut spellings = (0..)
            .zip(names.split(' '))
            .flat_map(|(index, name)| [(index, name), (index, &name[..name.len().min(3)])]);
        let is_next = |name: &str| {
            self.rest
                .get(..name.len())
                .is_some_and(|start| start.eq_ignore_ascii_case(name.as_bytes()))
        };
        let (index, name) = spellings.find(|(_, name)| is_next(name))?;
        self.rest = &self.rest[name.len()..];
        Some(index)
    }

    fn timestamp(&mut self) -> Option<()> {
        let seconds = str::from_utf8(self.take_while(u8::is_ascii_digit))
            .ok()?
            .parse()
            .ok()?;
        let [year, month, day, hour, minute, second, ..] =
            fields_of(TimeZone::UTC.to_datetime(Timestamp::from_second(seconds).ok()?));
        (self.year, self.month, self.day) = (Some(year), Some(month), Some(day));
        (self.hour, self.minute, self.second) = (hour, minute, second);
        Some(())
    }

    /// jq reads an offset from UTC, and does not apply it.
    fn offset(&mut self) -> Option<()> {
        self.rest = match self.rest.trim_ascii_start() {
            [b'Z', rest @ ..]
            | [
                b'+' | b'-',
                b'0'..=b'9',
                b'0'..=b'9',
                b':',
                b'0'..=b'5',
                b'0'..=b'9',
                rest @ ..,
            ]
            | [
                b'+' | b'-',
                b'0'..=b'9',
                b'0'..=b'9',
                b'0'..=b'5',
                b'0'..=b'9',
                rest @ ..,
            ]
            | [b'+' | b'-', b'0'..=b'9', b'0'..=b'9', rest @ ..] => rest,
            _ => return None,
        };
        Some(())
    }

    fn fields(&self) -> Option<[i32; 8]> {
        let year = self
            .century
            .map(|century| century * 100 + self.year.unwrap_or(0) % 100)
            .or(self.year);
        let has_date = year.or(self.month).or(self.day).is_some();
        let (year, mut month, mut day) = (
            year.unwrap_or(1900),
            self.month.unwrap_or(0),
            self.day.unwrap_or(0),
        );
        let [.., new_years_weekday, _] = fields_of(normalize([year, 0, 1, 0, 0, 0])?);
        let by_week = self.week.zip(self.weekday).map(|((week, first), weekday)| {
            (7 + first - new_years_weekday) % 7 + (week - 1) * 7 + (7 + weekday - first) % 7 + 1
        });
        if let Some(day_of_year) = self
            .day_of_year
            .or(by_week)
            .filter(|_| has_date && self.day.is_none())
        {
            [_, month, day, ..] = fields_of(normalize([year, 0, day_of_year, 0, 0, 0])?);
        }
        let [.., first_weekday, first_day] = fields_of(normalize([year, month, 1, 0, 0, 0])?);
        let [weekday, day_of_year] = if has_date {
            [(first_weekday + day + 6) % 7, first_day + day - 1]
        } else {
            UNKNOWN_DAYS
        };
        let hour = self.hour
            + if self.has_twelve_hours && self.is_afternoon {
                12
            } else {
                0
            };
        let day_of_year = self
            .day_of_year
            .map_or(day_of_year, |from_one| from_one - 1);
        Some([
            year,
            month,
            day,
            hour,
            self.minute,
            self.second,
            self.weekday.unwrap_or(weekday),
            day_of_year,
        ])
    }
}
