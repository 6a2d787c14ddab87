//! What each command's letter does.

use vbash_toolkit::framework::prelude::*;

use super::address::{Addresses, invalid_address};
use super::lines::LineId;
use super::print::Print;
use super::{Editor, Flow};

impl Editor<'_> {
    pub(super) fn run_command(&mut self) -> Result<Flow> {
        let given = self.addresses()?;
        let current = self.lines.current;
        let Some(letter) = self.command.next() else {
            let step = usize::from(self.command_list.is_none());
            let number = given.second.unwrap_or(current + step);
            if number > self.lines.last() {
                return Err(invalid_address());
            }
            self.print((number, number), Print::default())?;
            return Ok(Flow::Continue);
        };
        let print = match letter {
            b'g' | b'G' | b'v' | b'V' => {
                let range = self.range(given, (1, self.lines.last()))?;
                return self.global(letter, range);
            }
            b'e' | b'E' | b'f' | b'q' | b'Q' | b'r' | b'w' | b'W' | b'!' => {
                return self.file_command(letter, given);
            }
            b'a' | b'i' | b'x' => self.insert(letter, given.second.unwrap_or(current))?,
            b'c' | b'd' | b'm' | b't' | b'y' | b's' => {
                let range = self.range(given, (current, current))?;
                self.edit(letter, range)?
            }
            b'j' => self.join(self.range(given, (current, current + 1))?)?,
            b'l' | b'n' | b'p' => {
                let range = self.range(given, (current, current))?;
                let how = self.suffix()?.with(letter);
                self.print(range, how)?;
                Print::default()
            }
            b'k' => {
                let number = given.second.unwrap_or(current);
                if number == 0 {
                    return Err(invalid_address());
                }
                *self.mark()? = Some(self.lines.id(number));
                self.suffix()?
            }
            b'z' => self.scroll(given)?,
            b'=' => {
                let print = self.suffix()?;
                writeln!(self.cx.out, "{}", given.second.unwrap_or(self.lines.last()))?;
                print
            }
            b'h' | b'H' | b'P' | b'u' => {
                given.refuse()?;
                self.command_without_operands(letter)?
            }
            b'#' => Print::default(),
            _ => return Err(Error::new("Unknown command")),
        };
        if print.is_wanted() {
            self.print((self.lines.current, self.lines.current), print)?;
        }
        Ok(Flow::Continue)
    }

    /// All the commands of a global command are one change.
    pub(super) fn start_change(&mut self) {
        if self.command_list.is_none() {
            self.lines.start_change();
        }
    }

    /// Replaces lines, and keeps them in the cut buffer.
    pub(super) fn cut(&mut self, first: usize, last: usize, new: &[LineId]) -> Result<()> {
        self.cut_buffer = self.lines.ids(first, last)?;
        self.lines.splice(first - 1, last - first + 1, new)
    }

    /// The lines up to a lone dot.
    fn input_mode(&mut self) -> Result<Buffer<LineId>> {
        let mut new = Buffer::new();
        while let Some(line) = self.next_line()?.filter(|line| **line != *b".") {
            self.is_binary |= line.contains(&0);
            new.push(self.lines.store(&line)?)?;
        }
        Ok(new)
    }

    fn insert(&mut self, letter: u8, number: usize) -> Result<Print> {
        let print = self.suffix()?;
        let new = match letter {
            b'x' if self.cut_buffer.is_empty() => return Err(Error::new("Nothing to put")),
            b'x' => self.lines.duplicate(&self.cut_buffer)?,
            _ => self.input_mode()?,
        };
        self.start_change();
        let goes_before = letter == b'i' && !new.is_empty();
        let after = number.saturating_sub(goes_before.into());
        self.lines.splice(after, 0, &new)?;
        Ok(print)
    }

    fn edit(&mut self, letter: u8, (first, last): (usize, usize)) -> Result<Print> {
        match letter {
            b's' => return self.substitute((first, last)),
            b'm' | b't' => return self.transfer(letter == b'm', (first, last)),
            _ => {}
        }
        let print = self.suffix()?;
        if letter == b'y' {
            self.cut_buffer = self.lines.ids(first, last)?;
            return Ok(print);
        }
        let new = match letter {
            b'c' => self.input_mode()?,
            _ => Buffer::new(),
        };
        self.start_change();
        self.cut(first, last, &new)?;
        if new.is_empty() {
            self.lines.current = first.min(self.lines.last());
        }
        Ok(print)
    }

    fn transfer(&mut self, moves: bool, (first, last): (usize, usize)) -> Result<Print> {
        let mut after = self.addresses()?.second.unwrap_or(self.lines.current);
        if moves && (first..last).contains(&after) {
            return Err(Error::new("Invalid destination"));
        }
        let print = self.suffix()?;
        self.start_change();
        let mut ids = self.lines.ids(first, last)?;
        if moves {
            self.lines.splice(first - 1, ids.len(), &[])?;
            if after >= last {
                after -= ids.len();
            }
        } else {
            ids = self.lines.duplicate(&ids)?;
        }
        self.lines.splice(after, 0, &ids)?;
        Ok(print)
    }

    fn join(&mut self, (first, last): (usize, usize)) -> Result<Print> {
        let print = self.suffix()?;
        self.start_change();
        if first < last {
            let mut text = Buffer::new();
            for number in first..=last {
                tick()?;
                text.extend_from_slice(self.lines.text(number))?;
            }
            let joined = self.lines.store(&text)?;
            self.cut(first, last, &[joined])?;
        }
        Ok(print)
    }

    fn scroll(&mut self, given: Addresses) -> Result<Print> {
        let step = usize::from(self.command_list.is_none());
        let first = given.second.unwrap_or(self.lines.current + step);
        if first == 0 || first > self.lines.last() {
            return Err(invalid_address());
        }
        if self.command.peek() != Some(b'0')
            && let Some(height) = self.command.number()?
        {
            self.window_height = height;
        }
        let how = self.suffix()?;
        let last = self.lines.last().min(first + self.window_height - 1);
        self.print((first, last), how)?;
        Ok(Print::default())
    }

    fn command_without_operands(&mut self, letter: u8) -> Result<Print> {
        let print = self.suffix()?;
        match letter {
            b'P' => self.shows_prompt ^= true,
            b'u' => {
                self.lines.undo()?;
                if let Some(list) = &mut self.command_list {
                    list.is_last = true;
                }
            }
            _ => {
                self.settings.is_verbose ^= letter == b'H';
                if (letter == b'h' || self.settings.is_verbose) && !self.last_error.is_empty() {
                    self.cx.out.line(self.last_error.as_bytes())?;
                }
            }
        }
        Ok(print)
    }

    fn file_command(&mut self, letter: u8, given: Addresses) -> Result<Flow> {
        if !b"rwW".contains(&letter) {
            given.refuse()?;
        }
        match letter {
            b'q' | b'Q' => {
                self.suffix()?;
                return Ok(self.quit(letter));
            }
            b'e' if self.would_lose_changes() => return Ok(Flow::Unsaved),
            b'e' | b'E' => {
                let name = self.file_operand()?;
                self.open(name)?;
            }
            b'f' => {
                let name = self.file_operand()?;
                if name.starts_with(b"!") {
                    return Err(Error::new("Invalid redirection"));
                }
                self.file = self.or_default_file(name)?;
                self.cx.out.line(&self.file)?;
            }
            b'r' => {
                let name = self.file_operand()?;
                let name = self.or_default_file(name)?;
                self.start_change();
                self.read(&name, given.second.unwrap_or(self.lines.last()))?;
            }
            b'!' => {
                let script = self.shell_command()?;
                self.shell(&script, None)?;
                self.tell("!")?;
            }
            _ => {
                let quit = [b'q', b'Q'].into_iter().find(|&it| self.command.eat(it));
                let name = self.file_operand()?;
                let range = match (given.second, self.lines.last()) {
                    (None, 0) => (1, 0),
                    (_, last) => self.range(given, (1, last))?,
                };
                let name = self.or_default_file(name)?;
                self.write(&name, range, letter == b'W')?;
                if let Some(letter) = quit {
                    return Ok(self.quit(letter));
                }
            }
        }
        Ok(Flow::Continue)
    }

    pub(super) fn quit(&self, letter: u8) -> Flow {
        if letter == b'q' && self.would_lose_changes() {
            Flow::Unsaved
        } else {
            Flow::Quit
        }
    }

    fn would_lose_changes(&self) -> bool {
        self.lines.is_modified && !self.has_just_warned
    }

    /// Replaces the buffer by a file.
    pub(super) fn open(&mut self, name: Vec<u8>) -> Result<()> {
        let name = self.or_default_file(name)?;
        if !name.starts_with(b"!") {
            self.file.clone_from(&name);
        }
        self.lines.splice(0, self.lines.last(), &[])?;
        self.cut_buffer.clear();
        self.is_binary = false;
        let result = self.read(&name, 0);
        self.lines.is_modified = false;
        self.lines.start_change();
        result
    }
}
