//! What a filter needs from the command that runs it.

use std::ops::Range;
use std::rc::Rc;

use jiff::ZonedDateTime;
use jiff::tz::TimeZone;
use vbash_kernel::{Buffer, Process, Result};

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

    /// Compiles a pattern in Oniguruma's syntax.
    fn regex(&self, pattern: &[u8], flags: RegexFlags) -> Result<Rc<dyn Regex>>;

    /// The local time zone.
    fn time_zone(&self) -> TimeZone;

    /// C's `strftime`.
    fn format_time(&self, format: &[u8], time: &ZonedDateTime) -> Result<Buffer>;
}

/// How a pattern is read.
#[derive(Clone, Copy, Default)]
pub struct RegexFlags {
    /// Letter case is ignored.
    pub ignore_case: bool,
    /// Blanks and comments in the pattern are ignored.
    pub ignore_whitespace: bool,
    /// `.` matches a newline.
    pub dot_all: bool,
    /// The longest alternative wins.
    pub longest: bool,
}

/// Where a match lies, followed by where each group that took part does.
pub type Groups = Vec<Option<Range<usize>>>;

/// A compiled pattern.
pub trait Regex {
    /// Whether it matches anywhere in `text`.
    fn is_match(&self, text: &[u8]) -> Result<bool>;

    /// The first match from `start` on.
    fn find_groups(&self, text: &[u8], start: usize) -> Result<Option<Groups>>;

    /// The name of a group, counted from 1.
    fn group_name(&self, group: usize) -> Option<&str>;
}
