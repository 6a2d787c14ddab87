//! Reading the text of a command.

use vbash_toolkit::framework::prelude::*;

/// A command's line, without its newline, and how much of it has been read.
#[derive(Default)]
pub(super) struct Cursor {
    text: Buffer,
    position: usize,
}

impl Cursor {
    pub(super) fn new(text: Buffer) -> Self {
        Self { text, position: 0 }
    }

    pub(super) fn rest(&self) -> &[u8] {
        &self.text[self.position..]
    }

    pub(super) fn peek(&self) -> Option<u8> {
        self.rest().first().copied()
    }

    pub(super) fn next(&mut self) -> Option<u8> {
        let byte = self.peek()?;
        self.position += 1;
        Some(byte)
    }

    pub(super) fn eat(&mut self, byte: u8) -> bool {
        let is_next = self.peek() == Some(byte);
        self.position += usize::from(is_next);
        is_next
    }

    pub(super) fn skip_blanks(&mut self) {
        self.position = self.text.len() - self.rest().trim_ascii_start().len();
    }

    pub(super) fn take(&mut self, count: usize) -> Result<Buffer> {
        self.position += count;
        Buffer::adopt(self.text[self.position - count..self.position].to_vec())
    }

    pub(super) fn take_rest(&mut self) -> Result<Buffer> {
        self.take(self.rest().len())
    }

    pub(super) fn number(&mut self) -> Result<Option<usize>> {
        let digits = self.rest().iter().take_while(|byte| byte.is_ascii_digit());
        let digits = self.take(digits.count())?;
        if digits.is_empty() {
            return Ok(None);
        }
        match digits.to_str_lossy().parse::<i32>() {
            Ok(number) => Ok(Some(number as usize)),
            Err(_) => Err(Error::new("Number out of range")),
        }
    }

    /// A regular expression, up to `delimiter` or the end of the line.
    pub(super) fn pattern(&mut self, delimiter: u8) -> Result<Buffer> {
        let text = self.rest();
        let mut end = 0;
        while let Some(&byte) = text.get(end).filter(|&&byte| byte != delimiter) {
            tick()?;
            end += match byte {
                b'[' => bracket_length(&text[end..])
                    .ok_or_else(|| Error::new("Unbalanced brackets ([])"))?,
                b'\\' if end + 1 == text.len() => {
                    return Err(Error::new("Trailing backslash (\\)"));
                }
                b'\\' => 2,
                _ => 1,
            };
        }
        self.take(end)
    }
}

fn bracket_length(text: &[u8]) -> Option<usize> {
    let mut end = 1;
    for literal in [b'^', b']'] {
        end += usize::from(text.get(end) == Some(&literal));
    }
    loop {
        end += match text[end..] {
            [] => return None,
            [b']', ..] => return Some(end + 1),
            [b'[', kind @ (b':' | b'.' | b'='), ref rest @ ..] => rest.find([kind, b']'])? + 4,
            _ => 1,
        };
    }
}
