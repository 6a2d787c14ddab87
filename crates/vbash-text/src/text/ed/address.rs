//! The addresses before a command, and the patterns that find lines.

use std::rc::Rc;

use vbash_toolkit::framework::prelude::*;
use vbash_toolkit::regex::{self, Options, Regex, Syntax};

use super::Editor;

/// The last two addresses that were given. One alone is both.
#[derive(Clone, Copy)]
pub(super) struct Addresses {
    pub(super) first: Option<usize>,
    pub(super) second: Option<usize>,
}

pub(super) fn invalid_address() -> Error {
    Error::new("Invalid address")
}

impl Addresses {
    pub(super) fn refuse(self) -> Result<()> {
        match self.second {
            Some(_) => Err(Error::new("Unexpected address")),
            None => Ok(()),
        }
    }
}

impl Editor<'_> {
    pub(super) fn addresses(&mut self) -> Result<Addresses> {
        let mut first = None;
        let mut second = self.address()?;
        while let Some(separator @ (b',' | b'%' | b';')) = self.command.peek() {
            self.command.next();
            let start = match (second, separator) {
                (Some(number), _) => number,
                (None, b';') => self.lines.current,
                (None, _) => 1,
            };
            if separator == b';' {
                self.lines.current = start;
            }
            let usual_end = second.unwrap_or(self.lines.last());
            first = Some(start);
            second = Some(self.address()?.unwrap_or(usual_end));
        }
        Ok(Addresses { first, second })
    }

    /// The lines of a command, which are `usual` unless it has addresses.
    pub(super) fn range(&self, given: Addresses, usual: (usize, usize)) -> Result<(usize, usize)> {
        let (first, last) = match given.second {
            Some(second) => (given.first.unwrap_or(second), second),
            None => usual,
        };
        if first < 1 || first > last || last > self.lines.last() {
            return Err(invalid_address());
        }
        Ok((first, last))
    }

    fn address(&mut self) -> Result<Option<usize>> {
        self.command.skip_blanks();
        let mut sum = self.base_address()?.map(|number| number as i64);
        loop {
            tick()?;
            self.command.skip_blanks();
            let offset = if self.command.eat(b'+') {
                self.command.number()?.unwrap_or(1) as i64
            } else if self.command.eat(b'-') {
                -(self.command.number()?.unwrap_or(1) as i64)
            } else if let Some(number) = self.command.number()? {
                number as i64
            } else {
                break;
            };
            sum = Some(
                sum.unwrap_or(self.lines.current as i64)
                    .saturating_add(offset),
            );
        }
        let is_second_base = self.command.peek().is_some_and(|it| b".$/?'".contains(&it));
        match sum {
            None => Ok(None),
            Some(sum) if !is_second_base && (0..=self.lines.last() as i64).contains(&sum) => {
                Ok(Some(sum as usize))
            }
            Some(_) => Err(invalid_address()),
        }
    }

    fn base_address(&mut self) -> Result<Option<usize>> {
        if !self.command.peek().is_some_and(|it| b".$/?'".contains(&it)) {
            return self.command.number();
        }
        let number = match self.command.next() {
            Some(b'.') => self.lines.current,
            Some(b'$') => self.lines.last(),
            Some(delimiter @ (b'/' | b'?')) => self.search(delimiter)?,
            _ => {
                let id = self.mark()?.ok_or_else(invalid_address)?;
                let number = self.lines.find(id, self.lines.current)?;
                number.ok_or_else(invalid_address)?
            }
        };
        Ok(Some(number))
    }

    /// The mark that the command's next letter names.
    pub(super) fn mark(&mut self) -> Result<&mut Option<usize>> {
        match self.command.next() {
            Some(letter @ b'a'..=b'z') => Ok(&mut self.marks[usize::from(letter - b'a')]),
            _ => Err(Error::new("Invalid mark character")),
        }
    }

    fn search(&mut self, delimiter: u8) -> Result<usize> {
        let regex = self.search_pattern(delimiter)?;
        let last = self.lines.last();
        let mut number = self.lines.current;
        for _ in 0..last {
            tick()?;
            number = match delimiter {
                b'/' => number % last + 1,
                _ if number > 1 => number - 1,
                _ => last,
            };
            if regex.is_match(self.lines.text(number))? {
                return Ok(number);
            }
        }
        Err(Error::new("No match"))
    }

    /// Reads `RE/I`, which follows the opening `delimiter`.
    pub(super) fn search_pattern(&mut self, delimiter: u8) -> Result<Rc<Regex>> {
        let pattern = self.command.pattern(delimiter)?;
        let ignore_case = self.command.eat(delimiter) && self.command.eat(b'I');
        self.compile(&pattern, ignore_case)
    }

    /// An empty pattern is the last one.
    pub(super) fn compile(&mut self, pattern: &[u8], ignore_case: bool) -> Result<Rc<Regex>> {
        if !pattern.is_empty() {
            let syntax = if self.settings.is_extended {
                Syntax::Extended
            } else {
                Syntax::Basic
            };
            let options = Options {
                ignore_case,
                ..Options::new(syntax, self.cx.is_utf8())
            };
            self.last_regex = Some(regex::compile(self.cx, pattern, options)?);
        } else if ignore_case {
            return Err(Error::new("Suffix 'I' not allowed on empty regexp"));
        }
        let regex = self.last_regex.clone();
        regex.ok_or_else(|| Error::new("No previous pattern"))
    }
}
