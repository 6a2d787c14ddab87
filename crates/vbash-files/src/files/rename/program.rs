//! The little of Perl that `rename` takes: its statements and their quoting.

use vbash_toolkit::format::{Dialect, Escape};
use vbash_toolkit::framework::prelude::*;

use super::substitution::Substitution;
use super::transliteration::Transliteration;

pub(super) struct Program(Buffer<Statement>);

enum Statement {
    Substitute(Box<Substitution>),
    Transliterate(Transliteration),
}

/// The text between two delimiters, with its backslashes.
pub(super) struct Quoted<'a> {
    pub(super) text: &'a [u8],
    pub(super) opening: u8,
}

impl Program {
    pub(super) fn parse(mut text: &[u8]) -> Result<Self> {
        let mut statements = Buffer::new();
        loop {
            tick()?;
            text = text.trim_start_with(|c| c == ';' || c.is_ascii_whitespace());
            if text.is_empty() {
                return Ok(Self(statements));
            }
            statements.push(take_statement(&mut text)?)?;
            text = text.trim_ascii_start();
            if !matches!(text, [] | [b';', ..]) {
                return Err(unsupported(text));
            }
        }
    }

    pub(super) fn apply(&self, name: &[u8]) -> Result<Buffer> {
        let mut current = Buffer::adopt(name.to_vec())?;
        for statement in self.0.iter() {
            tick_bytes(current.len())?;
            current = match statement {
                Statement::Substitute(substitution) => substitution.apply(&current)?,
                Statement::Transliterate(transliteration) => transliteration.apply(&current)?,
            };
        }
        Ok(current)
    }
}

pub(super) fn unsupported(perl: &[u8]) -> Error {
    Error::new(format_args!(
        "{} is not supported: of Perl there are only s/// and y///, without variables or code",
        quote_value(perl)
    ))
}

/// Takes the escape that follows a backslash, such as `t`, `x41` or `.`.
pub(super) fn take_escape(text: &mut &[u8]) -> Result<u8> {
    let byte;
    (byte, *text) = match *text {
        [b'x', b'{', ..] => return Err(unsupported(br"\x{")),
        [
            b'a' | b'e' | b'f' | b'n' | b'r' | b't' | b'x' | b'0'..=b'7',
            ..,
        ] => match Escape::parse(text, Dialect::ProgramFormat) {
            (Escape::Byte(byte), rest) => (byte, rest),
            _ => return Err(unsupported(text)),
        },
        [other, rest @ ..] if !other.is_ascii_alphanumeric() => (*other, rest),
        _ => return Err(unsupported(&[b"\\", &text[..text.len().min(1)]].concat())),
    };
    Ok(byte)
}

fn take_statement(text: &mut &[u8]) -> Result<Statement> {
    let whole = *text;
    let operator = take_word(text);
    if !matches!(operator, b"s" | b"y" | b"tr") {
        return Err(unsupported(whole));
    }
    let unfinished = || Error::new(format_args!("{} is not terminated", quote_value(whole)));
    let first = take_quoted(text, None).ok_or_else(unfinished)?;
    // Unless they are brackets, the delimiter that ends the first part starts the second.
    let shared = (closing(first.opening) == first.opening).then_some(first.opening);
    let second = take_quoted(text, shared).ok_or_else(unfinished)?;
    let flags = take_word(text);
    Ok(match operator {
        b"s" => Statement::Substitute(Box::new(Substitution::new(&first, &second, flags)?)),
        _ => Statement::Transliterate(Transliteration::new(first.text, second.text, flags)?),
    })
}

fn take_word<'a>(text: &mut &'a [u8]) -> &'a [u8] {
    let length = text
        .iter()
        .take_while(|byte| byte.is_ascii_alphanumeric())
        .count();
    text.split_off(..length).unwrap_or_default()
}

fn take_quoted<'a>(text: &mut &'a [u8], opening: Option<u8>) -> Option<Quoted<'a>> {
    let opening = match opening {
        Some(opening) => opening,
        None => {
            *text = text.trim_ascii_start();
            *text.split_off_first()?
        }
    };
    let (mut end, mut depth) = (0, 0);
    loop {
        match *text.get(end)? {
            b'\\' => end += 1,
            byte if byte == closing(opening) && depth == 0 => break,
            byte if byte == closing(opening) => depth -= 1,
            byte if byte == opening => depth += 1,
            _ => {}
        }
        end += 1;
    }
    let quoted = Quoted {
        text: &text[..end],
        opening,
    };
    *text = &text[end + 1..];
    Some(quoted)
}

fn closing(opening: u8) -> u8 {
    match opening {
        b'(' => b')',
        b'[' => b']',
        b'{' => b'}',
        b'<' => b'>',
        _ => opening,
    }
}
