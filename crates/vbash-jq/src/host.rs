//! What a filter needs from the command that runs it.

use jiff::tz::TimeZone;
use vbash_kernel::{Process, Result};

use crate::{Outcome, Value};

/// The world outside a filter.
pub trait Host {
    /// The process, for the environment, the clock and modules.
    fn process(&self) -> &Process;

    /// The next input, for `input` and `inputs`.
    fn next_input(&self) -> Outcome<Option<Value>>;

    /// The name of the file being read, or null, and how many of its lines have been read.
    fn input_position(&self) -> (Value, u64);

    /// Writes to standard error.
    fn write_stderr(&self, bytes: &[u8]) -> Result<()>;

    /// The local time zone.
    fn time_zone(&self) -> TimeZone;
}
