//! Moving through one source of a script, and naming the place reached.

use vbash_toolkit::framework::prelude::*;

use crate::sed::escapes::bracket_len;

pub(super) struct Scanner<'a> {
    text: &'a [u8],
    position: usize,
    origin: Origin<'a>,
}

enum Origin<'a> {
    Expression(usize),
    File(&'a [u8]),
}

impl<'a> Scanner<'a> {
    pub(super) fn of_expression(text: &'a [u8], number: usize) -> Self {
        Self {
            text,
            position: 0,
            origin: Origin::Expression(number),
        }
    }

    pub(super) fn of_file(text: &'a [u8], name: &'a [u8]) -> Self {
        Self {
            text,
            position: 0,
            origin: Origin::File(name),
        }
    }

    pub(super) fn place(&self) -> String {
        self.place_of(self.position)
    }

    /// How a message names a fault that has no one place.
    pub(super) fn place_of_whole(&self) -> String {
        self.place_of(0)
    }

    fn place_of(&self, position: usize) -> String {
        match self.origin {
            Origin::Expression(number) => format!("-e expression #{number}, char {position}"),
            Origin::File(name) => {
                format!(
                    "file {} line {}",
                    name.as_bstr(),
                    bytecount::count(&self.text[..position], b'\n') + 1
                )
            }
        }
    }

    pub(super) fn rest(&self) -> &'a [u8] {
        &self.text[self.position..]
    }

    pub(super) fn peek(&self) -> Option<u8> {
        self.rest().first().copied()
    }

    pub(super) fn next(&mut self) -> Option<u8> {
        self.peek().inspect(|_| self.position += 1)
    }

    pub(super) fn eat(&mut self, byte: u8) -> bool {
        let is_next = self.peek() == Some(byte);
        self.position += usize::from(is_next);
        is_next
    }

    pub(super) fn take_while(&mut self, test: impl Fn(u8) -> bool) -> &'a [u8] {
        let rest = self.rest();
        let len = rest.iter().take_while(|&&byte| test(byte)).count();
        self.position += len;
        &rest[..len]
    }

    pub(super) fn skip_blanks(&mut self) {
        self.take_while(|byte| byte == b' ' || byte == b'\t');
    }

    pub(super) fn next_nonblank(&mut self) -> Option<u8> {
        self.skip_blanks();
        self.next()
    }

    pub(super) fn eat_after_blanks(&mut self, byte: u8) -> bool {
        self.skip_blanks();
        self.eat(byte)
    }

    /// An error whose place is the next character.
    pub(super) fn reject_next(&mut self, message: &str) -> Error {
        self.next();
        Error::new(message)
    }

    pub(super) fn number(&mut self) -> Option<u64> {
        self.skip_blanks();
        let digits = self
            .take_while(|byte| byte.is_ascii_digit())
            .iter()
            .map(|digit| u64::from(digit - b'0'));
        digits.reduce(|number, digit| number.saturating_mul(10).saturating_add(digit))
    }

    pub(super) fn label(&mut self) -> &'a [u8] {
        self.skip_blanks();
        self.take_while(|byte| !matches!(byte, b' ' | b'\t' | b'\n' | b';' | b'}' | b'#'))
    }

    pub(super) fn rest_of_line(&mut self) -> &'a [u8] {
        self.skip_blanks();
        let line = self.take_while(|byte| byte != b'\n');
        self.next();
        line
    }

    pub(super) fn end_command(&mut self) -> Result<()> {
        self.skip_blanks();
        match self.peek() {
            None | Some(b'\n' | b';' | b'}' | b'#') => Ok(()),
            Some(_) => Err(self.reject_next("extra characters after command")),
        }
    }

    /// The text up to `delimiter`, with the backslash before a delimiter or a newline taken out. `None` if the line
    /// ends first. In a pattern, brackets hide the delimiter.
    pub(super) fn delimited(&mut self, delimiter: u8, is_pattern: bool) -> Result<Option<Vec<u8>>> {
        let mut text = Vec::new();
        while self.peek() != Some(b'\n') {
            tick()?;
            match self.next() {
                None => break,
                Some(byte) if byte == delimiter => return Ok(Some(text)),
                Some(b'\\') => match self.next() {
                    None => break,
                    Some(b'&') if !is_pattern => text.extend(b"\\&"),
                    Some(byte) if byte == delimiter || byte == b'\n' => text.push(byte),
                    Some(byte) => text.extend([b'\\', byte]),
                },
                Some(b'[') if is_pattern => {
                    let start = self.position - 1;
                    self.position += bracket_len(self.rest())?;
                    text.extend(&self.text[start..self.position]);
                }
                Some(byte) => text.push(byte),
            }
        }
        Ok(None)
    }
}
