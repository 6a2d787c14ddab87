//! Clocks, sleeping and time zones.

use std::time::Duration;

use jiff::Timestamp;
use jiff::tz::{AmbiguousOffset, Offset, TimeZone};
use vbash_kernel::{Errno, Result};

use super::memory::{Slot, time_bytes};
use super::{Arguments, Memory, System, SystemCall};

pub(super) const CALLS: &[SystemCall] = &[
    SystemCall::new("clock_gettime", read_clock),
    SystemCall::new("clock_getres", resolution),
    SystemCall::new("gettimeofday", time_of_day),
    SystemCall::new("time", seconds_since_epoch),
    SystemCall::new("clock", processor_time),
    SystemCall::new("times", process_times),
    SystemCall::new("clock_nanosleep", sleep_on_clock).returning_errno(),
    SystemCall::new("__secs_to_zone", describe_zone),
];

const NANOSECONDS: i128 = 1_000_000_000;
/// WASI's `TIMER_ABSTIME`.
const ABSOLUTE: u32 = 1;
const TICKS_PER_SECOND: u128 = 100;

/// The nanoseconds are never negative, as C has them.
pub(super) fn seconds_and_nanoseconds(time: Timestamp) -> (i64, i64) {
    split(time.as_nanosecond())
}

fn split(nanoseconds: i128) -> (i64, i64) {
    let seconds = nanoseconds.div_euclid(NANOSECONDS);
    (seconds as i64, nanoseconds.rem_euclid(NANOSECONDS) as i64)
}

pub(super) fn timestamp(seconds: i64, nanoseconds: i32) -> Result<Timestamp> {
    Ok(Timestamp::new(seconds, nanoseconds).map_err(|_| Errno::Invalid)?)
}

/// A clock's reading in nanoseconds. WASI names a clock by a pointer to its number.
fn reading(system: &System, memory: &Memory, clock: u32) -> Result<i128> {
    match memory.u32(clock)? {
        0 => Ok(system.process.now().as_nanosecond()),
        1 => Ok(system.process.monotonic().as_nanos() as i128),
        _ => Err(Errno::Invalid.into()),
    }
}

fn read_clock(system: &mut System, memory: &mut Memory, arguments: Arguments) -> Result<i64> {
    let (seconds, nanoseconds) = split(reading(system, memory, arguments.unsigned(0))?);
    memory.write(arguments.unsigned(1), &time_bytes(seconds, nanoseconds))?;
    Ok(0)
}

fn resolution(_: &mut System, memory: &mut Memory, arguments: Arguments) -> Result<i64> {
    memory.write(arguments.unsigned(1), &time_bytes(0, 1))?;
    Ok(0)
}

fn time_of_day(system: &mut System, memory: &mut Memory, arguments: Arguments) -> Result<i64> {
    let (seconds, nanoseconds) = seconds_and_nanoseconds(system.process.now());
    let time = time_bytes(seconds, nanoseconds / 1000);
    memory.write(arguments.unsigned(0), &time)?;
    Ok(0)
}

fn seconds_since_epoch(
    system: &mut System,
    memory: &mut Memory,
    arguments: Arguments,
) -> Result<i64> {
    let (seconds, _) = seconds_and_nanoseconds(system.process.now());
    if arguments.unsigned(0) != 0 {
        memory.write(arguments.unsigned(0), &seconds.to_le_bytes())?;
    }
    Ok(seconds)
}

fn processor_time(system: &mut System, _: &mut Memory, _: Arguments) -> Result<i64> {
    Ok(system.busy.as_nanos() as i64)
}

fn process_times(system: &mut System, memory: &mut Memory, arguments: Arguments) -> Result<i64> {
    let ticks = |time: Duration| (time.as_millis() * TICKS_PER_SECOND / 1000) as i64;
    let times = [ticks(system.busy), 0, 0, 0].map(i64::to_le_bytes);
    memory.write(arguments.unsigned(0), times.as_flattened())?;
    Ok(ticks(system.process.monotonic()))
}

/// The C library's other ways to sleep all call this one.
fn sleep_on_clock(system: &mut System, memory: &mut Memory, arguments: Arguments) -> Result<i64> {
    let (seconds, nanoseconds) = memory.time(arguments.unsigned(2))?;
    let mut length = i128::from(seconds) * NANOSECONDS + i128::from(nanoseconds);
    if arguments.unsigned(1) & ABSOLUTE != 0 {
        length -= match memory.u32(arguments.unsigned(0))? {
            1 => system.process.peek_monotonic().as_nanos() as i128,
            _ => reading(system, memory, arguments.unsigned(0))?,
        };
    }
    let length = u64::try_from(length.max(0)).unwrap_or(u64::MAX);
    let length = Duration::from_nanos(length);
    system.process.sleep_interruptibly(length)?;
    Ok(0)
}

/// What `localtime` and `mktime` know of the time zone. It takes a time and whether that is a local
/// one, and where to put: whether it is summer time, its offset, the other season's, and its name.
fn describe_zone(system: &mut System, memory: &mut Memory, arguments: Arguments) -> Result<i64> {
    let (first, last) = (Timestamp::MIN.as_second(), Timestamp::MAX.as_second());
    let mut time = timestamp(arguments.long(0).clamp(first, last), 0)?;
    if arguments.int(1) != 0 {
        time = instant_of_local(&system.zone, time);
    }
    let info = system.zone.to_offset_info(time);
    let name = memory.keep(Slot::ZoneName, info.abbreviation().as_bytes())?;
    let results = [
        i32::from(info.dst().is_dst()),
        info.offset().seconds(),
        other_season(&system.zone, time).seconds(),
        name as i32,
    ];
    for (index, value) in (2..).zip(results) {
        if arguments.unsigned(index) != 0 {
            memory.set_u32(arguments.unsigned(index), value as u32)?;
        }
    }
    Ok(0)
}

/// An instant that has the offset by which to read a local time. That is the earlier offset if the
/// clocks changed then.
fn instant_of_local(zone: &TimeZone, local: Timestamp) -> Timestamp {
    let ambiguous = zone.to_ambiguous_timestamp(Offset::UTC.to_datetime(local));
    let instant = match ambiguous.offset() {
        AmbiguousOffset::Unambiguous { .. } => ambiguous.compatible(),
        AmbiguousOffset::Gap { .. } | AmbiguousOffset::Fold { .. } => ambiguous.earlier(),
    };
    instant.unwrap_or(local)
}

/// The offset of summer time if `time` is in winter, and the other way round.
fn other_season(zone: &TimeZone, time: Timestamp) -> Offset {
    let info = zone.to_offset_info(time);
    let mut nearby = zone
        .preceding(time)
        .take(2)
        .chain(zone.following(time).take(1));
    match nearby.find(|change| change.dst() != info.dst()) {
        Some(change) => change.offset(),
        None => info.offset(),
    }
}
