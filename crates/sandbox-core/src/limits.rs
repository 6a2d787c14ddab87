//! Budgets, and how they are written in flags and files.

use std::fmt;
use std::str::FromStr;
use std::time::Duration;

use serde::{Deserialize, Deserializer, Serialize, Serializer, de};

use crate::{Error, Result};

/// How much one call may use.
///
/// The virtual backend defaults to 30 s, 1 GiB, 256 processes and 8 GiB of disk. The Linux backends limit only captured output.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "kebab-case")]
#[non_exhaustive]
pub struct Limits {
    /// Wall time of one call.
    pub time: Limit<Duration>,
    /// Memory. On the virtual backend it includes the files.
    pub memory: Limit<ByteSize>,
    /// By how much one call may grow the host's files and the overlays.
    pub disk: Limit<ByteSize>,
    /// Processes alive at once.
    pub processes: Limit<u64>,
    /// Commands run in one call. Only the virtual backend can count them.
    pub commands: Limit<u64>,
    /// How much of each stream [`Sandbox::capture`](crate::Sandbox::capture) keeps: 16 MiB by default. The
    /// command runs on, and the result is flagged as truncated.
    pub captured_output: Limit<ByteSize>,
    /// How much may be written to each stream before the call is ended. Unlimited by default.
    pub streamed_output: Limit<ByteSize>,
}

impl Limits {
    /// The virtual backend's default for [`time`](Self::time).
    pub const USUAL_TIME: Duration = Duration::from_secs(30);
    /// The virtual backend's default for [`memory`](Self::memory).
    pub const USUAL_MEMORY: ByteSize = ByteSize::mib(1024);
    /// The virtual backend's default for [`disk`](Self::disk).
    pub const USUAL_DISK: ByteSize = ByteSize::mib(8 * 1024);
    /// The virtual backend's default for [`processes`](Self::processes).
    pub const USUAL_PROCESSES: u64 = 256;
    /// Every backend's default for [`captured_output`](Self::captured_output).
    pub const USUAL_CAPTURED_OUTPUT: ByteSize = ByteSize::mib(16);

    /// How many bytes of each stream a result may keep.
    pub fn captured_bytes(&self) -> usize {
        match self.captured_output.or(Some(Self::USUAL_CAPTURED_OUTPUT)) {
            Some(size) => size.as_usize(),
            None => usize::MAX,
        }
    }
}

/// One limit. As text it is `default`, `none`, or a value such as `1.5s`, `128M` or `64`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Limit<T> {
    /// Whatever the backend applies.
    #[default]
    Default,
    /// No limit.
    Unlimited,
    /// At most this much.
    Max(T),
}

impl<T> Limit<T> {
    /// The maximum in force, given the backend's `default`.
    pub fn or(self, default: Option<T>) -> Option<T> {
        match self {
            Self::Default => default,
            Self::Unlimited => None,
            Self::Max(max) => Some(max),
        }
    }
}

impl<T> From<T> for Limit<T> {
    fn from(max: T) -> Self {
        Self::Max(max)
    }
}

impl<T: Quantity> FromStr for Limit<T> {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let word = text.trim();
        if word.eq_ignore_ascii_case("default") {
            return Ok(Self::Default);
        }
        if word.eq_ignore_ascii_case("none") {
            return Ok(Self::Unlimited);
        }
        match T::parse(word) {
            Some(max) => Ok(Self::Max(max)),
            None => Err(Error::InvalidPolicy(format!(
                "`{text}` is not {}, or `none`",
                T::EXPECTED
            ))),
        }
    }
}

impl<T: Quantity> fmt::Display for Limit<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Default => f.write_str("default"),
            Self::Unlimited => f.write_str("none"),
            Self::Max(max) => f.write_str(&max.to_text()),
        }
    }
}

impl<T: Quantity> Serialize for Limit<T> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(self)
    }
}

impl<'de, T: Quantity> Deserialize<'de> for Limit<T> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        #[derive(Deserialize)]
        #[serde(
            untagged,
            expecting = "a limit must be a number or a string such as \"30s\", \"128M\" or \"none\""
        )]
        enum Written {
            Whole(u64),
            Fraction(f64),
            Text(String),
        }
        let text = match Written::deserialize(deserializer)? {
            Written::Whole(number) => number.to_string(),
            Written::Fraction(number) => number.to_string(),
            Written::Text(text) => text,
        };
        text.parse().map_err(de::Error::custom)
    }
}

/// What a [`Limit`] can measure: a [`Duration`], a [`ByteSize`] or a count.
pub trait Quantity: sealed::Text {}

impl<T: sealed::Text> Quantity for T {}

mod sealed {
    pub trait Text: Sized {
        const EXPECTED: &str;
        fn parse(text: &str) -> Option<Self>;
        fn to_text(&self) -> String;
    }
}

impl sealed::Text for u64 {
    const EXPECTED: &str = "a whole number";

    fn parse(text: &str) -> Option<Self> {
        text.parse().ok()
    }

    fn to_text(&self) -> String {
        self.to_string()
    }
}

impl sealed::Text for Duration {
    const EXPECTED: &str = "a time such as 500ms, 1.5s or 2m";

    fn parse(text: &str) -> Option<Self> {
        match text.parse() {
            Ok(seconds) => Self::try_from_secs_f64(seconds).ok(),
            // In lower case, `2M` is minutes and not humantime's months.
            Err(_) => humantime::parse_duration(&text.to_ascii_lowercase()).ok(),
        }
    }

    fn to_text(&self) -> String {
        humantime::format_duration(*self).to_string()
    }
}

/// A number of bytes. As text, `K`, `M`, `G` and `T` are powers of 1024, with or without `B` or `iB`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct ByteSize(pub u64);

impl ByteSize {
    const UNITS: [&str; 5] = ["", "K", "M", "G", "T"];

    /// This many mebibytes.
    pub const fn mib(count: u64) -> Self {
        Self(count.saturating_mul(1 << 20))
    }

    /// The size, or the largest `usize` if it does not fit.
    pub fn as_usize(self) -> usize {
        usize::try_from(self.0).unwrap_or(usize::MAX)
    }

    /// The bytes in a unit such as `k`, `MB` or `GiB`.
    fn scale_of(unit: &str) -> Option<u64> {
        let unit = unit.to_ascii_uppercase();
        let letter = match unit.strip_suffix("IB") {
            Some(letter) => letter,
            None => unit.strip_suffix('B').unwrap_or(&unit),
        };
        let power = Self::UNITS.iter().position(|known| *known == letter)?;
        Some(1 << (10 * power))
    }
}

impl sealed::Text for ByteSize {
    const EXPECTED: &str = "a size such as 4096, 64K, 128M or 1.5G";

    fn parse(text: &str) -> Option<Self> {
        let is_numeric = |c: char| c.is_ascii_digit() || c == '.';
        let number_length = text.find(|c| !is_numeric(c)).unwrap_or(text.len());
        let (number, unit) = text.split_at(number_length);
        let scale = Self::scale_of(unit.trim_start())?;

        // A whole number stays exact, which a float would not above 2^53.
        if let Ok(whole) = number.parse::<u64>() {
            return whole.checked_mul(scale).map(Self);
        }
        let fraction: f64 = number.parse().ok()?;
        Some(Self((fraction * scale as f64) as u64))
    }

    fn to_text(&self) -> String {
        // The largest unit that divides it, so that the text reads back exactly.
        let mut count = self.0;
        let mut power = 0;
        while count != 0 && count.is_multiple_of(1024) && power + 1 < Self::UNITS.len() {
            count /= 1024;
            power += 1;
        }
        format!("{count}{}", Self::UNITS[power])
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn sizes_are_read_as_people_type_them() {
        for text in [
            "128M",
            "128m",
            "128MB",
            "128 MiB",
            "131072K",
            "0.125G",
            "134217728",
        ] {
            assert_eq!(
                text.parse::<Limit<ByteSize>>().unwrap(),
                Limit::Max(ByteSize::mib(128)),
                "{text}"
            );
        }
        assert_eq!(Limit::Max(ByteSize::mib(128)).to_string(), "128M");
        assert_eq!("None".parse::<Limit<ByteSize>>().unwrap(), Limit::Unlimited);
    }

    #[test]
    fn times_are_read_as_people_type_them() {
        for text in ["90", "90s", "90S", "1.5m", "1.5M", "1m 30s", "90000ms"] {
            assert_eq!(
                text.parse::<Limit<Duration>>().unwrap(),
                Limit::Max(Duration::from_secs(90)),
                "{text}"
            );
        }
    }

    #[test]
    fn a_bad_limit_is_named_in_the_message() {
        for text in ["", "M", "-1", "12 parsecs", "1,5M", "99999999999T"] {
            let message = text.parse::<Limit<ByteSize>>().unwrap_err().to_string();
            assert!(
                message.starts_with(&format!("`{text}` is not a size")),
                "{message}"
            );
        }
        assert!("-1".parse::<Limit<Duration>>().is_err());
        assert!("inf".parse::<Limit<Duration>>().is_err());
    }
}
