//! The command `s`.

use std::rc::Rc;

use vbash_toolkit::framework::prelude::*;
use vbash_toolkit::regex::{Captures, Regex};

use super::Editor;
use super::cursor::Cursor;
use super::print::{Print, invalid_suffix};

#[derive(Clone)]
pub(super) struct Substitution {
    regex: Rc<Regex>,
    replacement: Rc<Buffer>,
    /// Which match is replaced, from 1. With `None`, all are.
    occurrence: Option<usize>,
    print: Print,
    /// Whether the suffix `p` of a repetition has switched printing the other way.
    is_print_toggled: bool,
}

fn no_previous_substitution() -> Error {
    Error::new("No previous substitution")
}

impl Editor<'_> {
    pub(super) fn substitute(&mut self, (first, last): (usize, usize)) -> Result<Print> {
        let substitution = match self.command.peek() {
            None | Some(b'1'..=b'9' | b'g' | b'p' | b'r') => self.repeated_substitution()?,
            Some(b' ') => return Err(Error::new("Invalid pattern delimiter")),
            Some(delimiter) => self.new_substitution(delimiter)?,
        };
        self.last_substitution = Some(substitution.clone());
        self.start_change();

        let mut has_matched = false;
        let mut number = first;
        for _ in first..=last {
            tick()?;
            if let Some(text) = substitution.apply(self.lines.text(number), self.cx.is_utf8())? {
                let mut new = Buffer::new();
                for line in text.split_str("\n") {
                    new.push(self.lines.store(line)?)?;
                }
                self.cut(number, number, &new)?;
                number = self.lines.current;
                has_matched = true;
            }
            number += 1;
        }
        if !has_matched && self.command_list.is_none() {
            return Err(Error::new("No match"));
        }
        Ok(match substitution.print {
            print if !substitution.is_print_toggled => print,
            print if print.is_wanted() => Print::default(),
            print => print.with(b'p'),
        })
    }

    fn repeated_substitution(&mut self) -> Result<Substitution> {
        let previous = self.last_substitution.clone();
        let mut substitution = previous.ok_or_else(no_previous_substitution)?;
        while self.command.peek().is_some() {
            if let Some(count) = self.command.number()? {
                substitution.occurrence = Some(count);
                continue;
            }
            match self.command.next() {
                Some(b'g') if substitution.occurrence.is_none() => {
                    substitution.occurrence = Some(1)
                }
                Some(b'g') => substitution.occurrence = None,
                Some(b'p') => substitution.is_print_toggled ^= true,
                Some(b'r') => substitution.regex = self.compile(b"", false)?,
                _ => return Err(invalid_suffix()),
            }
        }
        Ok(substitution)
    }

    fn new_substitution(&mut self, delimiter: u8) -> Result<Substitution> {
        self.command.next();
        let pattern = self.command.pattern(delimiter)?;
        if !self.command.eat(delimiter) {
            return Err(Error::new("Missing pattern delimiter"));
        }
        let replacement = self.replacement(delimiter)?;

        let mut print = Print::default();
        if !self.command.eat(delimiter) {
            print.add(b'p');
        }
        let mut occurrence = Some(1);
        let mut has_occurrence = false;
        let mut ignore_case = false;
        while let Some(letter) = self.command.peek() {
            match letter {
                b'1'..=b'9' | b'g' if !has_occurrence => {
                    has_occurrence = true;
                    occurrence = self.command.number()?;
                    if occurrence.is_some() {
                        continue;
                    }
                }
                b'i' | b'I' if !ignore_case => ignore_case = true,
                _ if print.add(letter) => {}
                _ => return Err(invalid_suffix()),
            }
            self.command.next();
        }
        Ok(Substitution {
            regex: self.compile(&pattern, ignore_case)?,
            replacement,
            occurrence,
            print,
            is_print_toggled: false,
        })
    }

    /// Reads up to the closing delimiter, which may be on a later line.
    fn replacement(&mut self, delimiter: u8) -> Result<Rc<Buffer>> {
        let mut text = Buffer::new();
        loop {
            tick()?;
            match self.command.peek() {
                Some(byte) if byte == delimiter => break,
                None => {
                    // In a command list, the backslash before a newline is already gone.
                    if !self.has_more_in_list() {
                        break;
                    }
                    self.continue_replacement(&mut text)?;
                }
                Some(b'\\') => {
                    self.command.next();
                    match self.command.next() {
                        Some(escaped) => text.extend_from_slice(&[b'\\', escaped])?,
                        None => self.continue_replacement(&mut text)?,
                    }
                }
                Some(byte) => {
                    self.command.next();
                    text.push(byte)?;
                }
            }
        }
        if *text != *b"%" {
            return Ok(Rc::new(text));
        }
        match &self.last_substitution {
            Some(previous) => Ok(previous.replacement.clone()),
            None => Err(no_previous_substitution()),
        }
    }

    fn continue_replacement(&mut self, text: &mut Buffer) -> Result<()> {
        self.command = Cursor::new(self.required_line()?);
        text.push(b'\n')
    }
}

impl Substitution {
    /// The new text, if anything was replaced.
    fn apply(&self, line: &[u8], is_utf8: bool) -> Result<Option<Buffer>> {
        let mut result = Buffer::new();
        let mut copied = None;
        let mut previous_end = None;
        let mut start = 0;
        let mut count = 0;
        while start <= line.len()
            && let Some(captures) = self.regex.captures_at(line, start)?
        {
            tick()?;
            let found = captures.range();
            // GNU ed does not step over an empty match, so it cannot replace all of them.
            let is_stuck = found == (start..start) && (1..line.len()).contains(&start);
            if is_stuck && self.occurrence.is_none() {
                return Err(Error::new("Infinite substitution loop"));
            }
            start = found.end;
            if found.is_empty() {
                let width = bstr::decode_utf8(&line[start..]).1.max(1);
                start += if is_utf8 { width } else { 1 };
                if previous_end == Some(found.end) {
                    continue;
                }
            }
            previous_end = Some(found.end);
            count += 1;
            if self.occurrence.is_some_and(|wanted| wanted != count) {
                continue;
            }
            result.extend_from_slice(&line[copied.unwrap_or(0)..found.start])?;
            self.expand(&captures, line, &mut result)?;
            copied = Some(found.end);
            if self.occurrence.is_some() {
                break;
            }
        }
        let Some(copied) = copied else {
            return Ok(None);
        };
        result.extend_from_slice(&line[copied..])?;
        Ok(Some(result))
    }

    fn expand(&self, captures: &Captures, line: &[u8], result: &mut Buffer) -> Result<()> {
        tick_bytes(self.replacement.len())?;
        let mut bytes = self.replacement.iter().copied();
        while let Some(byte) = bytes.next() {
            match byte {
                b'&' => result.extend_from_slice(&line[captures.range()])?,
                b'\\' => {
                    let escaped = bytes.next().unwrap_or(byte);
                    let group = usize::from(escaped.wrapping_sub(b'0'));
                    if (1..=self.regex.group_count().min(9)).contains(&group) {
                        result.extend_from_slice(captures.text(group, line))?;
                    } else {
                        result.push(escaped)?;
                    }
                }
                _ => result.push(byte)?,
            }
        }
        Ok(())
    }
}
