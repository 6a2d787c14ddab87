//! The text being parsed. Lines are fetched only when needed, since a script may share its input with its commands.

use std::ops::Range;

use bstr::ByteSlice;
use vbash_kernel::{Result, tick};

use crate::text::{Buffer, Text};

/// Appends the next line to the buffer, or nothing at the end of the input.
pub(crate) type ReadLine = Box<dyn FnMut(&mut Buffer) -> Result<()>>;

enum Origin {
    Text { text: Text, offset: usize },
    Stream(ReadLine),
}

/// An alias whose text is still being read, and so must not be expanded again.
struct ActiveAlias {
    name: Text,
    end: usize,
}

pub(crate) struct Input {
    origin: Origin,
    /// The current command, with aliases expanded and continued lines joined.
    text: Buffer,
    pub(super) position: usize,
    /// The number of the last line fetched.
    pub(super) line: u32,
    aliases: Vec<ActiveAlias>,
    /// Where the text of an alias that ends in a blank stops: the word after it may be an alias too.
    alias_blank_end: Option<usize>,
    /// What bash warns of while parsing, with the line of each warning.
    pub warnings: Vec<(u32, String)>,
}

impl Input {
    pub fn from_text(text: Text, first_line: u32) -> Self {
        Self::new(Origin::Text { text, offset: 0 }, first_line)
    }

    pub fn from_stream(read_line: ReadLine) -> Self {
        Self::new(Origin::Stream(read_line), 1)
    }

    fn new(origin: Origin, first_line: u32) -> Self {
        Self {
            origin,
            text: Buffer::default(),
            position: 0,
            line: first_line.saturating_sub(1),
            aliases: Vec::new(),
            alias_blank_end: None,
            warnings: Vec::new(),
        }
    }

    /// The text of the command that was parsed last.
    pub fn consumed(&self) -> &[u8] {
        self.since(0)
    }

    /// Whether it is certain that no command is left.
    pub fn is_exhausted(&self) -> bool {
        self.position >= self.text.len()
            && matches!(&self.origin, Origin::Text { text, offset } if *offset >= text.len())
    }

    /// Forgets the rest of the current line, after a syntax error.
    pub fn discard_line(&mut self) {
        self.position = self.text.len();
    }

    pub(super) fn start_command(&mut self) {
        self.shift_aliases(0, self.position, 0);
        self.text.drain(..self.position);
        self.position = 0;
        self.aliases.retain(|alias| alias.end > 0);
        self.alias_blank_end = None;
    }

    fn fetch_line(&mut self) -> Result<bool> {
        tick()?;
        let start = self.text.len();
        match &mut self.origin {
            Origin::Text { text, offset } => {
                let line = text[*offset..]
                    .lines_with_terminator()
                    .next()
                    .unwrap_or_default();
                *offset += line.len();
                self.text.extend(line)?;
            }
            Origin::Stream(read_line) => read_line(&mut self.text)?,
        }
        if self.text.len() == start {
            return Ok(false);
        }
        if self.text[start..].contains(&0) {
            self.text.retain(|&byte| byte != 0);
        }
        self.line = self.line.saturating_add(1);
        Ok(true)
    }

    /// The byte `ahead` places on, exactly as written.
    #[inline]
    pub(super) fn peek_raw(&mut self, ahead: usize) -> Result<Option<u8>> {
        loop {
            match self.text.get(self.position + ahead).copied() {
                Some(byte) => return Ok(Some(byte)),
                None if self.fetch_line()? => {}
                None => return Ok(None),
            }
        }
    }

    /// The byte `ahead` places on, after joining a continued line there.
    #[inline]
    pub(super) fn peek_at(&mut self, ahead: usize) -> Result<Option<u8>> {
        loop {
            let byte = self.peek_raw(ahead)?;
            let index = self.position + ahead;
            if byte != Some(b'\\') || self.text.get(index + 1) != Some(&b'\n') {
                return Ok(byte);
            }
            self.text.drain(index..index + 2);
            self.shift_aliases(index, 2, 0);
        }
    }

    #[inline]
    pub(super) fn peek(&mut self) -> Result<Option<u8>> {
        self.peek_at(0)
    }

    pub(super) fn next_raw(&mut self) -> Result<Option<u8>> {
        let byte = self.peek_raw(0)?;
        self.position += usize::from(byte.is_some());
        Ok(byte)
    }

    pub(super) fn looking_at(&mut self, expected: &str) -> Result<bool> {
        for (ahead, byte) in expected.bytes().enumerate() {
            if self.peek_at(ahead)? != Some(byte) {
                return Ok(false);
            }
        }
        Ok(true)
    }

    pub(super) fn eat(&mut self, expected: &str) -> Result<bool> {
        let found = self.looking_at(expected)?;
        if found {
            self.position += expected.len();
        }
        Ok(found)
    }

    /// How many of the coming bytes satisfy `accept`.
    pub(super) fn measure(&mut self, accept: impl Fn(u8) -> bool) -> Result<usize> {
        let mut length = 0;
        while self.peek_at(length)?.is_some_and(&accept) {
            length += 1;
            if length % 4096 == 0 {
                tick()?;
            }
        }
        Ok(length)
    }

    /// The next `length` bytes, which have been peeked at.
    pub(super) fn ahead(&self, length: usize) -> &[u8] {
        self.text
            .get(self.position..self.position + length)
            .unwrap_or_default()
    }

    pub(super) fn take(&mut self, length: usize) -> &[u8] {
        self.position += length;
        self.since(self.position - length)
    }

    /// Moves to the next `byte`, or if there is none to the end of what has been fetched.
    pub(super) fn skip_to(&mut self, byte: u8) -> bool {
        let found = self
            .text
            .get(self.position..)
            .and_then(|rest| rest.find_byte(byte));
        self.position = found.map_or(self.text.len(), |offset| self.position + offset);
        found.is_some()
    }

    /// What is left of the current line, with its newline.
    pub(super) fn rest_of_line(&mut self) -> Result<&[u8]> {
        self.peek_raw(0)?;
        Ok(self
            .text
            .get(self.position..)
            .unwrap_or_default()
            .lines_with_terminator()
            .next()
            .unwrap_or_default())
    }

    pub(super) fn since(&self, start: usize) -> &[u8] {
        self.text.get(start..self.position).unwrap_or_default()
    }

    pub(super) fn last_line(&self) -> &[u8] {
        self.text.lines().next_back().unwrap_or_default()
    }

    /// Puts an alias's text in place of its name, which is next. Returns false if that alias is being read already.
    pub(super) fn expand_alias(&mut self, name: &Text, value: &[u8]) -> Result<bool> {
        let start = self.position;
        self.aliases.retain(|alias| alias.end > start);
        if self.aliases.iter().any(|alias| alias.name == *name) {
            return Ok(false);
        }
        // The alias's last word must not merge with an operator that follows its name.
        // But a backslash at its end quotes that operator.
        let backslashes = value
            .iter()
            .rev()
            .take_while(|&&byte| byte == b'\\')
            .count();
        let separate = backslashes % 2 == 0
            && !matches!(self.peek_at(name.len())?, None | Some(b' ' | b'\t' | b'\n'));
        let replacement = Text::concat(&[value, if separate { b" " } else { b"" }])?;
        self.text.splice(start..start + name.len(), &replacement)?;
        self.shift_aliases(start, name.len(), replacement.len());
        let end = start + value.len();
        self.aliases.push(ActiveAlias {
            name: name.clone(),
            end,
        });
        if value.ends_with(b" ") || value.ends_with(b"\t") {
            self.alias_blank_end.get_or_insert(end);
        }
        Ok(true)
    }

    /// Moves past the rest of a line that an alias is part of, since a here-document never comes from an alias.
    pub(super) fn pass_alias_text(&mut self) -> Option<Range<usize>> {
        let is_inside = self.aliases.iter().any(|alias| alias.end >= self.position);
        is_inside.then(|| std::mem::replace(&mut self.position, self.text.len())..self.text.len())
    }

    /// Goes back to the text that was passed, and forgets what has been read since.
    pub(super) fn return_to_alias_text(&mut self, passed: Option<Range<usize>>) {
        if let Some(passed) = passed {
            self.text.drain(passed.end..self.position);
            self.position = passed.start;
        }
    }

    /// Whether the next word is the first after an alias that ends in a blank.
    pub(super) fn follows_blank_alias(&mut self) -> bool {
        let position = self.position;
        self.alias_blank_end
            .take_if(|end| *end <= position)
            .is_some()
    }

    fn shift_aliases(&mut self, at: usize, removed: usize, added: usize) {
        let ends = self
            .aliases
            .iter_mut()
            .map(|alias| &mut alias.end)
            .chain(&mut self.alias_blank_end);
        for end in ends.filter(|end| **end > at) {
            *end = (*end + added).saturating_sub(removed).max(at);
        }
    }
}
