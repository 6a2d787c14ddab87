//! Passing over the lines that no command applies to, many at a time.

use std::rc::Rc;

use vbash_toolkit::framework::prelude::*;
use vbash_toolkit::regex::Regex;

use super::address::RangeState;
use super::input::Lines;
use super::program::{Action, Address, Command, Program};

/// The most lines between two attempts. Where most lines are worked on, an attempt only repeats the commands' searches.
const MAX_PAUSE: u32 = 256;
/// A longer script is likely to have work for most lines.
const MAX_TRIGGERS: usize = 16;

/// What makes a command outside any block apply to a line.
enum Trigger<'a> {
    Line(u64),
    /// A range that starts with this line, or with the first one after it.
    FromLine(u64),
    LastLine,
    Match {
        regex: &'a Regex,
        /// The offset in the file up to which no line matches.
        searched: u64,
    },
}

pub(super) struct Skipper<'a> {
    /// Each with the index of its command.
    triggers: Vec<(usize, Trigger<'a>)>,
    /// The file that the triggers' offsets are in.
    file: Rc<[u8]>,
    pause: u32,
    until_attempt: u32,
    is_abandoned: bool,
}

impl<'a> Trigger<'a> {
    /// `None` if the command may apply to any line.
    fn of(command: &'a Command) -> Option<Self> {
        if command.is_negated {
            return None;
        }
        let pattern = match (&command.first, &command.action) {
            (Some(Address::Line(number)), _) if command.last.is_some() => {
                return Some(Self::FromLine(*number));
            }
            (Some(Address::Line(number)), _) => return Some(Self::Line(*number)),
            (Some(Address::LastLine), _) => return Some(Self::LastLine),
            (Some(Address::Matching(pattern)), _) => pattern,
            (None, Action::Substitute(substitution)) => &substitution.pattern,
            _ => return None,
        };
        let regex = pattern.as_deref()?;
        Some(Self::Match { regex, searched: 0 })
    }
}

fn has_empty_pattern(command: &Command) -> bool {
    let is_empty = |address| matches!(address, &Some(Address::Matching(None)));
    let substitutes = matches!(&command.action, Action::Substitute(with) if with.pattern.is_none());
    substitutes || is_empty(&command.first) || is_empty(&command.last)
}

impl<'a> Skipper<'a> {
    /// `None` if the script has to see every line.
    pub(super) fn new(program: &'a Program) -> Option<Self> {
        // An empty pattern stands for the one that was tried last, which may have been on the line before.
        let first_address = &program.commands.first()?.first;
        let starts_with_pattern = matches!(first_address, Some(Address::Matching(Some(_))));
        if !starts_with_pattern && program.commands.iter().any(has_empty_pattern) {
            return None;
        }
        let mut triggers = Vec::new();
        let mut index = 0;
        while let Some(command) = program.commands.get(index) {
            if triggers.len() == MAX_TRIGGERS {
                return None;
            }
            triggers.push((index, Trigger::of(command)?));
            index = match command.action {
                Action::Block(end) => end,
                _ => index + 1,
            };
        }
        Some(Self {
            triggers,
            file: Rc::default(),
            pause: 0,
            until_attempt: 0,
            is_abandoned: false,
        })
    }

    /// Passes over some of the lines at hand, but never the last of them, and `prints` them or not.
    #[inline]
    pub(super) fn skip(
        &mut self,
        lines: &mut Lines,
        ranges: &[RangeState],
        prints: bool,
    ) -> Result<()> {
        if self.until_attempt > 0 {
            self.until_attempt -= 1;
            return Ok(());
        }
        let len = self.idle_len(lines, ranges)?;
        if lines.pass_over(len, prints)? > 1 {
            self.pause = 0;
        } else {
            self.until_attempt = self.pause;
            self.pause = MAX_PAUSE.min(self.pause + 1);
        }
        Ok(())
    }

    /// The length of the lines that can be passed over.
    fn idle_len(&mut self, lines: &Lines, ranges: &[RangeState]) -> Result<usize> {
        let (text, offset) = lines.at_hand();
        let terminator = lines.terminator();
        let is_new_file = !Rc::ptr_eq(&self.file, &lines.input_name);
        self.file = lines.input_name.clone();
        let mut next_line = u64::MAX;
        let mut is_in_range = false;
        for (index, trigger) in &mut self.triggers {
            is_in_range |= matches!(ranges[*index], RangeState::Open(_));
            match *trigger {
                Trigger::Line(number) if number > lines.number => next_line = next_line.min(number),
                Trigger::FromLine(number) if ranges[*index] == RangeState::Waiting => {
                    next_line = next_line.min(number)
                }
                Trigger::Match {
                    ref mut searched, ..
                } if is_new_file => *searched = 0,
                _ => {}
            }
        }
        let idle_count = next_line.saturating_sub(lines.number + 1);
        if self.is_abandoned || is_in_range || idle_count == 0 || text.is_empty() {
            return Ok(0);
        }

        let mut len = text.len() - 1;
        for (_, trigger) in &mut self.triggers {
            let Trigger::Match { regex, searched } = trigger else {
                continue;
            };
            if *searched <= offset {
                // A search may fail on a line that the script never gives to this pattern.
                let Some(found) = regex.find_line(text, 0, terminator).optional()? else {
                    self.is_abandoned = true;
                    return Ok(0);
                };
                let start = match found {
                    Some(line) => line.start,
                    None => whole_lines_len(&text[..text.len() - 1], terminator),
                };
                *searched = offset + start as u64;
            }
            len = len.min((*searched - offset) as usize);
        }
        let text = &text[..len];
        // No line is shorter than a byte.
        if idle_count < len as u64
            && let Some(end) = memchr::memchr_iter(terminator, text).nth(idle_count as usize - 1)
        {
            return Ok(end + 1);
        }
        Ok(whole_lines_len(text, terminator))
    }
}

fn whole_lines_len(text: &[u8], terminator: u8) -> usize {
    memchr::memrchr(terminator, text).map_or(0, |end| end + 1)
}
