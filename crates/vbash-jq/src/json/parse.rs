//! A JSON parser that takes its text in pieces, and gives jq's messages.

use std::fmt;

use bstr::ByteSlice;
use vbash_kernel::{Buffer, or_unwind};

use super::reader::Reader;
use super::string::{find_special, unescape};
use super::structure::{Step, Structure};
use crate::{Array, Number, Outcome, Text, Value, tick_bytes};

/// What starts each value of `application/json-seq`.
const RECORD_SEPARATOR: u8 = 0x1e;
const BYTE_ORDER_MARK: &[u8] = "\u{feff}".as_bytes();
/// Scanned between two ticks.
const STEP: usize = 64 << 10;

/// Reads a stream of JSON values.
#[derive(Default)]
pub struct Parser {
    pub(super) structure: Structure,
    pub(super) reader: Reader,
    state: State,
    /// The start of a token that a piece ended in.
    partial: Buffer,
    is_sequence: bool,
    lines: u64,
    column: u64,
}

#[derive(Clone, Copy, Default, PartialEq)]
enum State {
    #[default]
    Between,
    Word,
    String,
    StringAfterBackslash,
    /// Looking for a record separator.
    Skipping,
}

/// What is wrong with some JSON text.
pub struct SyntaxError {
    message: String,
    /// Where in the value it happened.
    pub path: Value,
}

impl fmt::Display for SyntaxError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.message)
    }
}

/// The only value in `text`.
pub fn parse_one(text: &[u8]) -> Outcome {
    let only = match Parser::parse_all(text) {
        Err(error) => Err(error.message),
        Ok(values) => match &values[..] {
            [only] => Ok(only.clone()),
            [] => Err("Expected JSON value".into()),
            _ => Err("Unexpected extra JSON values".into()),
        },
    };
    only.map_err(|problem| error!("{problem} (while parsing '{}')", Text::lossy(text)))
}

impl Parser {
    /// A parser that gives `[path, leaf]` events if `is_streaming`, and expects record separators if `is_sequence`.
    pub fn new(is_streaming: bool, is_sequence: bool) -> Self {
        let state = if is_sequence {
            State::Skipping
        } else {
            State::Between
        };
        let mut parser = Self {
            is_sequence,
            state,
            ..Self::default()
        };
        parser.structure.is_streaming = is_streaming;
        parser
    }

    /// All the values in `text`.
    pub fn parse_all(mut text: &[u8]) -> Result<Array, SyntaxError> {
        let mut parser = Self::default();
        let mut values = Array::default();
        while !text.is_empty() {
            let (used, result) = parser.feed(text);
            result?;
            text = &text[used..];
            values.extend(parser.take());
        }
        parser.finish()?;
        values.extend(std::iter::from_fn(|| parser.take()));
        Ok(values)
    }

    /// How many newlines it has read.
    pub fn lines(&self) -> u64 {
        self.lines
    }

    /// The next complete value.
    pub fn take(&mut self) -> Option<Value> {
        self.structure.ready.pop_front()
    }

    /// Reads on in `text`, no further than the end of a value, and tells how many bytes it used. After an error, a
    /// sequence goes on at the next record.
    pub fn feed(&mut self, text: &[u8]) -> (usize, Result<(), SyntaxError>) {
        let text = &text[..text.len().min(STEP)];
        let has_mark = (self.lines, self.column) == (0, 0) && text.starts_with(BYTE_ORDER_MARK);
        let start = if has_mark { BYTE_ORDER_MARK.len() } else { 0 };
        let mut used = start;
        self.reader.start_piece();
        let result = self.scan(text, &mut used);
        tick_bytes(used);
        let read = &text[start..used];
        self.structure.position += used as u64;
        match read.rfind_byte(b'\n') {
            Some(last) => {
                self.lines += 1;
                // With one value on each line, the only newline is the first byte.
                if last > 0 {
                    self.lines += memchr::memchr_iter(b'\n', &read[..last]).count() as u64;
                }
                self.column = (read.len() - last - 1) as u64;
            }
            None => self.column += read.len() as u64,
        }
        let resumes = self.is_sequence && read.last() != Some(&RECORD_SEPARATOR);
        let advice = if resumes { " (need RS to resync)" } else { "" };
        (
            used,
            result.map_err(|problem| self.fail(problem, "", advice)),
        )
    }

    /// Marks the end of the text.
    pub fn finish(&mut self) -> Result<(), SyntaxError> {
        let result = match std::mem::take(&mut self.state) {
            State::String | State::StringAfterBackslash => Err("Unfinished string"),
            State::Skipping => Err("Unfinished abandoned text"),
            State::Word if self.ends_in_bare_number() => {
                Err("Potentially truncated top-level numeric value")
            }
            State::Word => self.end_word(&[]),
            State::Between => Ok(()),
        };
        let result = result.and(if self.structure.is_at_top() {
            Ok(())
        } else {
            Err("Unfinished JSON term")
        });
        result.map_err(|problem| self.fail(problem, " at EOF", ""))
    }

    fn fail(&mut self, problem: &str, place: &str, advice: &str) -> SyntaxError {
        let message = format!(
            "{problem}{place} at line {}, column {}{advice}",
            self.lines + 1,
            self.column
        );
        let error = SyntaxError {
            message,
            path: self.structure.path(),
        };
        self.structure.reset();
        self.partial.clear();
        self.state = if advice.is_empty() {
            State::Between
        } else {
            State::Skipping
        };
        error
    }

    fn scan(&mut self, text: &[u8], at: &mut usize) -> Step {
        while let Some(&byte) = text.get(*at).filter(|_| self.structure.ready.is_empty()) {
            match self.state {
                State::Between => match byte {
                    b' ' | b'\n' | b'\t' | b'\r' => *at += 1,
                    _ if self.whole_values(text, at)? => {}
                    b'[' | b']' | b'{' | b'}' | b':' | b',' => {
                        *at += 1;
                        self.structure.punctuation(byte)?;
                    }
                    b'"' => self.string(text, at)?,
                    RECORD_SEPARATOR if self.is_sequence => {
                        *at += 1;
                        self.structure
                            .is_at_top()
                            .then_some(())
                            .ok_or("Truncated value")?;
                    }
                    _ => self.word(text, at)?,
                },
                State::Word => self.word(text, at)?,
                State::String | State::StringAfterBackslash => self.escaped_string(text, at)?,
                State::Skipping => {
                    *at += 1;
                    self.state = if byte == RECORD_SEPARATOR {
                        State::Between
                    } else {
                        State::Skipping
                    };
                }
            }
        }
        Ok(())
    }

    #[inline]
    fn string(&mut self, text: &[u8], at: &mut usize) -> Step {
        *at += 1;
        let rest = &text[*at..];
        match find_special(rest) {
            Some(len) if rest[len] == b'"' => {
                *at += len + 1;
                self.structure.value(Text::valid(&rest[..len]).into())
            }
            _ => {
                self.state = State::String;
                Ok(())
            }
        }
    }

    /// Reads on in a string that is not plain ASCII, or that a piece ended in.
    fn escaped_string(&mut self, text: &[u8], at: &mut usize) -> Step {
        let rest = &text[*at..];
        let mut len = usize::from(self.state == State::StringAfterBackslash);
        while let Some(offset) = rest
            .get(len..)
            .and_then(|rest| memchr::memchr2(b'"', b'\\', rest))
        {
            len += offset;
            if rest[len] == b'"' {
                *at += len + 1;
                let raw = self.complete(&rest[..len]);
                let has_control = raw.iter().fold(false, |found, &byte| found | (byte < b' '));
                let decoded = unescape(raw)?;
                if has_control {
                    return Err(
                        "Invalid string: control characters from U+0000 through U+001F must be escaped",
                    );
                }
                return self.end_token(decoded.into());
            }
            len += 2;
        }
        self.state = if len > rest.len() {
            State::StringAfterBackslash
        } else {
            State::String
        };
        *at = text.len();
        or_unwind(self.partial.extend_from_slice(rest));
        Ok(())
    }

    /// Reads a number, `true`, `false` or `null`.
    #[inline]
    fn word(&mut self, text: &[u8], at: &mut usize) -> Step {
        let rest = &text[*at..];
        let is_end = |&byte: &u8| match byte {
            b' ' | b'\n' | b'\t' | b'\r' | b'[' | b']' | b'{' | b'}' | b':' | b',' | b'"' => true,
            _ => byte == RECORD_SEPARATOR && self.is_sequence,
        };
        let Some(len) = rest.iter().position(is_end) else {
            (self.state, *at) = (State::Word, text.len());
            or_unwind(self.partial.extend_from_slice(rest));
            return Ok(());
        };
        // An error is placed at the byte that ends the word.
        *at += len + 1;
        if rest[len] == RECORD_SEPARATOR {
            or_unwind(self.partial.extend_from_slice(&rest[..len]));
            let is_number = self.ends_in_bare_number();
            return Err(if is_number {
                "Potentially truncated top-level numeric value"
            } else {
                "Truncated value"
            });
        }
        self.end_word(&rest[..len])?;
        *at -= 1;
        if self.structure.is_at_top() && matches!(rest[len], b']' | b'}' | b':' | b',') {
            self.structure.ready.clear();
        }
        Ok(())
    }

    fn ends_in_bare_number(&self) -> bool {
        self.is_sequence && self.structure.is_at_top() && Number::parse(&self.partial).is_some()
    }

    #[inline]
    fn end_word(&mut self, tail: &[u8]) -> Step {
        let value = match self.complete(tail) {
            b"true" => Value::Bool(true),
            b"false" => Value::Bool(false),
            b"null" => Value::Null,
            [b't' | b'f', ..] | [b'n', b'u', ..] => return Err("Invalid literal"),
            [b'\'', ..] => return Err("Invalid string literal; expected \", but got '"),
            digits => Number::parse(digits)
                .ok_or("Invalid numeric literal")?
                .into(),
        };
        self.end_token(value)
    }

    /// The whole token that ends in `tail`.
    #[inline]
    fn complete<'a>(&'a mut self, tail: &'a [u8]) -> &'a [u8] {
        if self.partial.is_empty() {
            return tail;
        }
        or_unwind(self.partial.extend_from_slice(tail));
        &self.partial
    }

    #[inline]
    fn end_token(&mut self, value: Value) -> Step {
        self.partial.clear();
        self.state = State::Between;
        self.structure.value(value)
    }
}
