//! Cuts one source into tokens, on demand: only the parser knows whether a `/` starts a regular expression.

use bstr::ByteSlice;
use vbash_kernel::{Error, Result, tick};

use super::source::Source;
use super::token::{Directive, Keyword, Token, name_len};
use super::{Location, Sources};
use crate::awk::bytecode::Operator;
use crate::awk::data::{EXACT_LIMIT, leading_number, radix_number};
use crate::awk::mode::Mode;

/// The most of a line that a message shows on either side of the mistake.
const MAX_CONTEXT: usize = 1 << 10;

pub(super) struct Lexer<'a> {
    command: &'a str,
    mode: Mode,
    source_name: String,
    text: &'a [u8],
    /// Where the latest token starts and ends.
    start: usize,
    end: usize,
    pub(super) location: Location,
}

impl<'a> Lexer<'a> {
    pub(super) fn new(command: &'a str, mode: Mode, sources: &Sources, source: &'a Source) -> Self {
        let location = Location {
            source: source.number,
            line: 1,
        };
        Self {
            command,
            mode,
            source_name: location.source_name(sources).into(),
            text: &source.text,
            start: 0,
            end: 0,
            location,
        }
    }

    pub(super) fn next(&mut self) -> Result<Token<'a>> {
        self.skip_blanks()?;
        let rest = &self.text[self.start..];
        let (token, len) = match rest {
            [] => (Token::End, 0),
            [b'"', ..] => self.string(rest, 1)?,
            // The locales have no translations, so a string that is marked for one stays as it is.
            [b'_', b'"', ..] if self.mode.is_gawk() => self.string(rest, 2)?,
            [b'@', after @ ..] if self.mode.is_gawk() => at_sign(after),
            [b'0'..=b'9', ..] | [b'.', b'0'..=b'9', ..] => {
                let read = if self.mode.is_gawk() {
                    radix_number
                } else {
                    leading_number
                };
                let (number, after) = read(rest).ok_or_else(|| self.error("syntax error"))?;
                let len = rest.len() - after.len();
                if self.mode.is_bignum && number >= EXACT_LIMIT {
                    (Token::LargeNumber(&rest[..len], number), len)
                } else {
                    (Token::Number(number), len)
                }
            }
            [b'a'..=b'z' | b'A'..=b'Z' | b'_', ..] => {
                let (word, after) = rest.split_at(name_len(rest));
                if !self.mode.is_gawk() && word.contains(&b':') {
                    return Err(self.error("namespaces are a gawk extension"));
                }
                let name = if after.starts_with(b"(") {
                    Token::CallName(word)
                } else {
                    Token::Name(word)
                };
                (
                    Keyword::find(word, self.mode).map_or(name, Token::Keyword),
                    word.len(),
                )
            }
            [b'\\', ..] => return Err(self.error("backslash not last character on line")),
            [0, ..] => {
                let (name, line) = (&self.source_name, self.location.line);
                return Err(Error::new(format_args!(
                    "{name}:{line}: fatal: error: invalid character '\\000' in source code"
                )));
            }
            [b'&' | b'.', ..] if !rest.starts_with(b"&&") => return Err(self.error("syntax error")),
            [b'@', ..] | [b'|', b'&', ..] if !self.mode.is_gawk() => {
                return Err(self.error("syntax error"));
            }
            [b'*', b'*', ..] if self.mode.is_posix() => (Token::Arithmetic(Operator::Multiply), 1),
            _ => Token::symbol(rest).ok_or_else(|| {
                self.error(&format!(
                    "invalid char '{}' in expression",
                    rest[..1].as_bstr()
                ))
            })?,
        };
        self.end = self.start + len;
        Ok(token)
    }

    /// The string whose body starts at `start` of `text`, and the length of the whole token.
    fn string(&self, text: &'a [u8], start: usize) -> Result<(Token<'a>, usize)> {
        let body = &text[start..];
        let len = body_len(body, b'"').ok_or_else(|| self.error("unterminated string"))?;
        Ok((Token::String(&body[..len]), start + len + 1))
    }

    fn skip_blanks(&mut self) -> Result<()> {
        loop {
            tick()?;
            self.location.line += bytecount::count(&self.text[self.start..self.end], b'\n') as u32;
            self.start = self.end;
            self.end += match &self.text[self.start..] {
                [b' ' | b'\t' | b'\r', ..] => 1,
                [b'\\'] => 1,
                [b'\\', b'\n', ..] => 2,
                [b'\\', b'\r', b'\n', ..] => 3,
                comment @ [b'#', ..] => comment.find_byte(b'\n').unwrap_or(comment.len()),
                _ => return Ok(()),
            };
        }
    }

    /// Reads the latest token again, as the start of a regular expression.
    pub(super) fn regex(&mut self) -> Result<&'a [u8]> {
        self.start += 1;
        let body = &self.text[self.start..];
        let len = body_len(body, b'/').ok_or_else(|| self.error("unterminated regexp"))?;
        self.end = self.start + len + 1;
        Ok(&body[..len])
    }

    /// Shows the line, and points at the latest token.
    pub(super) fn error(&self, message: &str) -> Error {
        let (before, after) = self.text.split_at(self.start);
        let before = &before[before.rfind_byte(b'\n').map_or(0, |newline| newline + 1)..];
        let before = &before[before.len().saturating_sub(MAX_CONTEXT)..];
        let is_line_end = matches!(after, [] | [b'\n', ..]);
        let after = &after[..after
            .find_byte(b'\n')
            .unwrap_or(after.len())
            .min(MAX_CONTEXT)];
        let padding: String = before
            .iter()
            .map(|&byte| if byte == b'\t' { '\t' } else { ' ' })
            .collect();
        let line = self.location.line + u32::from(is_line_end);
        let place = format!("{}:{line}", self.source_name);
        let (command, before, after) = (self.command, before.as_bstr(), after.as_bstr());
        Error::new(format_args!(
            "{place}: {before}{after}\n{command}: {place}: {padding}^ {message}"
        ))
        .with_status(1)
    }
}

/// The token that an `@` starts, given what follows it, and its length.
fn at_sign(after: &[u8]) -> (Token<'static>, usize) {
    let blanks = after.find_not_byteset(" \t").unwrap_or(after.len());
    let word = &after[blanks..][..name_len(&after[blanks..])];
    match Directive::find(word) {
        Some(directive) => (Token::Directive(directive), 1 + blanks + word.len()),
        None => (Token::At, 1),
    }
}

/// How far it is to the `delimiter` that ends a string or a regular expression. A `/` in brackets does not.
fn body_len(body: &[u8], delimiter: u8) -> Option<usize> {
    let (mut at, mut open_brackets) = (0, 0);
    loop {
        at += match &body[at..] {
            [] | [b'\n', ..] => return None,
            [b'\\', b'\r', b'\n', ..] => 3,
            [b'\\', _, ..] => 2,
            [byte, ..] if *byte == delimiter && open_brackets == 0 => return Some(at),
            [b'[', rest @ ..] if delimiter == b'/' && open_brackets == 0 => {
                open_brackets = 1;
                let negation = usize::from(rest.starts_with(b"^"));
                1 + negation + usize::from(rest[negation..].starts_with(b"]"))
            }
            [b'[', b':', ..] if open_brackets > 0 => {
                open_brackets += 1;
                2
            }
            [b']', ..] if open_brackets > 0 => {
                open_brackets -= 1;
                1
            }
            _ => 1,
        };
    }
}
