//! A time in any year.

use vbash_kernel::Timestamp;

/// The calendar repeats itself after so many years, weekdays included.
const CYCLE_YEARS: i64 = 400;
const CYCLE_SECONDS: i64 = 146_097 * 24 * 60 * 60;
/// The end of the last year that C's `struct tm` can hold.
const LAST_SECOND: i64 = 67_768_036_191_676_799;

/// A time that may lie after the last [`Timestamp`], which is on 30 December 9999.
#[derive(Clone, Copy)]
pub struct Moment {
    /// A time that differs from it only in the year.
    pub(super) twin: Timestamp,
    /// How many cycles of the calendar lie between the two.
    cycles: i64,
}

impl Moment {
    pub(super) fn new(seconds: i64, nanoseconds: i32) -> Option<Self> {
        if seconds > LAST_SECOND {
            return None;
        }
        let excess = seconds.saturating_sub(Timestamp::MAX.as_second());
        let cycles = match excess {
            ..0 => 0,
            _ => excess / CYCLE_SECONDS + 1,
        };
        let twin = Timestamp::new(seconds - cycles * CYCLE_SECONDS, nanoseconds).ok()?;
        Some(Self { twin, cycles })
    }

    /// The nearest time that a file can have.
    pub fn clamped(self) -> Timestamp {
        if self.cycles == 0 {
            self.twin
        } else {
            Timestamp::MAX
        }
    }

    /// Since 1970, rounded down.
    pub(super) fn seconds(self) -> i64 {
        let is_rounded_up = self.twin.subsec_nanosecond() < 0;
        self.twin.as_second() - i64::from(is_rounded_up) + self.cycles * CYCLE_SECONDS
    }

    pub(super) fn nanoseconds(self) -> i32 {
        self.twin.subsec_nanosecond().rem_euclid(1_000_000_000)
    }

    /// Its own year, from that of its twin.
    pub(super) fn year(self, year_of_twin: i16) -> i64 {
        i64::from(year_of_twin) + self.cycles * CYCLE_YEARS
    }
}

impl From<Timestamp> for Moment {
    fn from(twin: Timestamp) -> Self {
        Self { twin, cycles: 0 }
    }
}
