//! Time zones, and reading and writing dates. Zones come from the bundled database, never from the host.

mod moment;
mod parse;
mod strftime;

use bstr::ByteSlice;
pub use jiff::ZonedDateTime;
pub use jiff::tz::TimeZone;
use jiff::tz::TimeZoneDatabase;
use vbash_kernel::Environment;

pub use self::moment::Moment;
pub use self::parse::{parse_date, parse_duration, parse_moment, parse_stamp};
pub use self::strftime::strftime;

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
