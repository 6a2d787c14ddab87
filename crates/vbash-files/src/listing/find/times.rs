//! The tests of a file's times.

use std::cmp::Ordering;

use vbash_kernel::Timestamp;
use vbash_toolkit::clock::{self, ZonedDateTime};
use vbash_toolkit::framework::prelude::*;

use super::expression::Expression;
use super::parser::Parser;
use super::predicates::split_sign;
use crate::listing::attributes::Time;

const SECOND: i128 = 1_000_000_000;
const MINUTE: i128 = 60 * SECOND;
const DAY: i128 = 24 * 60 * MINUTE;

/// The time that a letter stands for in `-mtime` or `-newermt`.
fn time_named(letter: u8) -> Option<Time> {
    Some(
        [Time::Accessed, Time::Created, Time::Changed, Time::Modified]
            [b"aBcm".find_byte(letter)?],
    )
}

impl Parser<'_> {
    pub(super) fn time_predicate(&mut self) -> Result<Option<Expression>> {
        let (letter, rest) = self
            .primary
            .as_bytes()
            .get(1..)
            .and_then(<[u8]>::split_first)
            .unwrap_or((&0, b""));
        Ok(Some(
            match (
                time_named(*letter).filter(|&time| time != Time::Created),
                rest,
            ) {
                (Some(time), b"min") => self.age(time, MINUTE)?,
                (Some(time), b"time") => self.age(time, DAY)?,
                (Some(time @ (Time::Accessed | Time::Changed)), b"newer") => {
                    newer(time, self.reference()?.modified)
                }
                _ => match self.primary.as_bytes() {
                    b"-newer" => newer(Time::Modified, self.reference()?.modified),
                    b"-used" => self.used()?,
                    &[b'-', b'n', b'e', b'w', b'e', b'r', own, other] => {
                        self.newer_than_reference(own, other)?
                    }
                    _ => return Ok(None),
                },
            },
        ))
    }

    /// Counts ages from the end of today.
    pub(super) fn start_day(&mut self) -> Result<()> {
        let today = ZonedDateTime::new(self.cx.now(), clock::zone(&self.cx.environment()));
        self.now = today
            .tomorrow()
            .and_then(|tomorrow| tomorrow.start_of_day())
            .map_err(Error::new)?
            .timestamp();
        Ok(())
    }

    /// A comparison, and a span in nanoseconds.
    fn span(&mut self, unit: i128) -> Result<(Ordering, i128)> {
        let text = self.argument()?;
        let (ordering, count) = split_sign(text);
        let count = parse_number::<f64>(count, "")
            .ok()
            .filter(|count| count.abs() < 1e18);
        Ok((
            ordering,
            (count.ok_or_else(|| self.invalid_argument(text))? * unit as f64) as i128,
        ))
    }

    /// Days are rounded down and minutes up: an age of 1 is 24 to 48 hours, or up to 60 seconds.
    fn age(&mut self, time: Time, unit: i128) -> Result<Expression> {
        let (ordering, span) = self.span(unit)?;
        let slack = match ordering {
            _ if unit == MINUTE => 0,
            Ordering::Less => SECOND,
            _ => DAY,
        };
        let limit = self.now.as_nanosecond() - span - slack;
        Ok(Expression::of_metadata(move |file| {
            time.of(file)
                .is_some_and(|time| is_within(limit - time.as_nanosecond(), ordering, unit))
        }))
    }

    fn used(&mut self) -> Result<Expression> {
        let (ordering, span) = self.span(DAY)?;
        Ok(Expression::of_metadata(move |file| {
            let idle = file.accessed.as_nanosecond() - file.changed.as_nanosecond();
            idle >= 0 && is_within(idle - span, ordering, DAY)
        }))
    }

    fn newer_than_reference(&mut self, own: u8, other: u8) -> Result<Expression> {
        let invalid = Error::new(format_args!("invalid predicate `{}'", self.primary));
        let time = time_named(own)
            .filter(|_| other == b't' || time_named(other).is_some())
            .ok_or(invalid)?;
        let text = self.args.first().ok_or_else(|| {
            Error::new(format_args!(
                "The {} test needs an argument",
                quote_value(self.primary.as_bytes())
            ))
        })?;
        let limit = match time_named(other) {
            Some(other) => other.of(&self.reference()?),
            None => clock::parse_date(
                self.argument()?,
                self.cx.now(),
                &clock::zone(&self.cx.environment()),
            ),
        };
        limit.map(|limit| newer(time, limit)).ok_or_else(|| {
            Error::new(format_args!(
                "I cannot figure out how to interpret {} as a date or time",
                quote_value(text)
            ))
        })
    }
}

/// Whether a span that goes `excess` past its limit is more, less, or in the last `unit` before it.
fn is_within(excess: i128, ordering: Ordering, unit: i128) -> bool {
    if ordering.is_eq() {
        (-unit..0).contains(&excess)
    } else {
        excess.cmp(&0) == ordering
    }
}

fn newer(time: Time, limit: Timestamp) -> Expression {
    Expression::of_metadata(move |file| time.of(file).is_some_and(|time| time > limit))
}
