//! Whether a command applies to the current line.

use vbash_toolkit::framework::prelude::*;
use vbash_toolkit::regex::Regex;

use super::execute::Machine;
use super::parser::Source;
use super::program::{Address, Command, Pattern};

/// Where a command with two addresses stands.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum RangeState {
    Waiting,
    /// With the number of the line that it began on.
    Open(u64),
    Closed,
}

impl RangeState {
    pub(super) fn at_start(command: &Command) -> Self {
        if matches!(command.first, Some(Address::Line(0))) {
            Self::Open(0)
        } else {
            Self::Waiting
        }
    }
}

impl<'a> Machine<'a> {
    #[inline]
    pub(super) fn applies(&mut self, command: &'a Command, index: usize) -> Result<bool> {
        let is_selected = match (&command.first, &command.last) {
            (None, _) => true,
            (Some(only), None) => self.is_at(only, 0)?,
            (Some(first), Some(last)) => self.is_in_range(first, last, index)?,
        };
        Ok(is_selected != command.is_negated)
    }

    fn is_in_range(&mut self, first: &'a Address, last: &'a Address, index: usize) -> Result<bool> {
        let (line, state) = (self.lines.number, self.ranges[index]);
        let (start, is_first_line) = match (state, first) {
            (RangeState::Open(start), _) => (start, false),
            (RangeState::Closed, Address::Line(_)) => return Ok(false),
            // `n` or `d` may have passed over the very line.
            (_, &Address::Line(number)) if line >= number => (line, line == number),
            _ if self.is_at(first, 0)? => (line, true),
            _ => return Ok(false),
        };
        let has_ended = match last {
            Address::Line(number) => line >= *number,
            Address::Matching(_) if !matches!(state, RangeState::Open(_)) => false,
            _ => self.is_at(last, start)?,
        };
        self.ranges[index] = if has_ended {
            RangeState::Closed
        } else {
            RangeState::Open(start)
        };
        Ok(is_first_line || !matches!(last, Address::Line(number) if line > *number))
    }

    #[inline]
    fn is_at(&mut self, address: &'a Address, range_start: u64) -> Result<bool> {
        let line = self.lines.number;
        Ok(match *address {
            Address::Line(number) => line == number,
            Address::Every { first, step } => line >= first && (line - first).is_multiple_of(step),
            Address::LastLine => self.lines.is_last()?,
            Address::Matching(ref pattern) => self.regex(pattern)?.is_match(&self.pattern.text)?,
            Address::Following(count) => line >= range_start.saturating_add(count),
            Address::UpToMultiple(step) => step == 0 || line / step > range_start / step,
        })
    }

    #[inline]
    pub(super) fn regex(&mut self, pattern: &'a Pattern) -> Result<&'a Regex> {
        self.last_regex = pattern.as_deref().or(self.last_regex);
        self.last_regex.ok_or_else(|| {
            let expressions = self
                .settings
                .sources
                .iter()
                .filter(|source| matches!(source, Source::Expression(_)));
            let place = format!("-e expression #{}, char 0", expressions.count());
            Error::new("no previous regular expression")
                .context(place)
                .with_status(1)
        })
    }
}
