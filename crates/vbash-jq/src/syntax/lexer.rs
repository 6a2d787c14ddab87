//! Cutting a filter into tokens.

use vbash_kernel::{Buffer, Result, tick};

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Kind {
    /// A name or a keyword.
    Word,
    /// `.name`
    Field,
    /// `$name`
    Variable,
    /// `@name`
    Format,
    Number,
    /// An operator, a bracket, a quote or `\(`.
    Symbol,
    /// A run of text in a string, with its escapes as written.
    Text,
    Invalid,
    End,
}

#[derive(Clone, Copy)]
pub(super) struct Token<'a> {
    pub(super) kind: Kind,
    pub(super) text: &'a str,
}

/// Longer ones come first.
const SYMBOLS: [&str; 14] = [
    "?//", "//=", "!=", "==", "//", "|=", "+=", "-=", "*=", "/=", "%=", "<=", ">=", "..",
];

/// The tokens of `source`, of which the last is [`Kind::End`].
pub(super) fn tokenize(source: &str) -> Result<Buffer<Token<'_>>> {
    let mut tokens = Buffer::new();
    // For each open parenthesis, whether it starts an interpolation.
    let mut parentheses = Buffer::new();
    let (mut rest, mut is_in_string) = (source, false);
    loop {
        tick()?;
        rest = if is_in_string {
            rest
        } else {
            skip_blanks(rest)
        };
        if rest.is_empty() {
            let last = source.floor_char_boundary(source.len().saturating_sub(1));
            tokens.push(Token {
                kind: Kind::End,
                text: &source[last..],
            })?;
            return Ok(tokens);
        }
        let (kind, len) = if is_in_string {
            string_token(rest)
        } else {
            code_token(rest)
        };
        let text;
        (text, rest) = rest.split_at(len);
        tokens.push(Token { kind, text })?;
        match text {
            _ if kind != Kind::Symbol => {}
            "\"" => is_in_string = !is_in_string,
            "(" | "\\(" => parentheses.push(std::mem::take(&mut is_in_string))?,
            ")" => is_in_string = parentheses.pop() == Some(true),
            _ => {}
        }
    }
}

/// Passes over white space and comments. A backslash carries a comment on to the next line.
fn skip_blanks(mut text: &str) -> &str {
    let mut is_continued = false;
    loop {
        text = if is_continued {
            text
        } else {
            text.trim_ascii_start()
        };
        if !is_continued && !text.starts_with('#') {
            return text;
        }
        let line;
        (line, text) = text.split_once('\n').unwrap_or((text, &text[text.len()..]));
        let line = line.strip_suffix('\r').unwrap_or(line);
        is_continued = (line.len() - line.trim_end_matches('\\').len()) % 2 == 1;
    }
}

fn string_token(text: &str) -> (Kind, usize) {
    let mut len = 0;
    loop {
        match &text.as_bytes()[len..] {
            [b'"', ..] if len == 0 => return (Kind::Symbol, 1),
            [b'\\', b'(', ..] if len == 0 => return (Kind::Symbol, 2),
            [] | [b'"', ..] | [b'\\', b'(', ..] => return (Kind::Text, len),
            [b'\\', _, ..] => len += 2,
            _ => len += 1,
        }
    }
}

fn code_token(text: &str) -> (Kind, usize) {
    let bytes = text.as_bytes();
    match bytes {
        [first, ..] if starts_name(*first) => (Kind::Word, qualified_name_len(bytes)),
        [b'$', first, ..] if starts_name(*first) => {
            (Kind::Variable, 1 + qualified_name_len(&bytes[1..]))
        }
        [b'.', first, ..] if starts_name(*first) => (Kind::Field, 1 + name_len(&bytes[1..])),
        [b'@', rest @ ..] if name_len(rest) > 0 => (Kind::Format, 1 + name_len(rest)),
        [b'0'..=b'9', ..] | [b'.', b'0'..=b'9', ..] => (Kind::Number, number_len(bytes)),
        _ => match SYMBOLS.iter().find(|symbol| text.starts_with(**symbol)) {
            Some(symbol) => (Kind::Symbol, symbol.len()),
            None if text.starts_with(|first| ".?=;,:|+-*/%<>()[]{}\"".contains(first)) => {
                (Kind::Symbol, 1)
            }
            None => (Kind::Invalid, text.ceil_char_boundary(1)),
        },
    }
}

fn starts_name(byte: u8) -> bool {
    byte.is_ascii_alphabetic() || byte == b'_'
}

fn name_len(bytes: &[u8]) -> usize {
    bytes
        .iter()
        .take_while(|&&byte| starts_name(byte) || byte.is_ascii_digit())
        .count()
}

fn qualified_name_len(bytes: &[u8]) -> usize {
    let mut len = name_len(bytes);
    while matches!(bytes[len..], [b':', b':', first, ..] if starts_name(first)) {
        len += 2 + name_len(&bytes[len + 2..]);
    }
    len
}

fn number_len(bytes: &[u8]) -> usize {
    let after_digits = |start: usize| {
        start
            + bytes[start..]
                .iter()
                .take_while(|byte| byte.is_ascii_digit())
                .count()
    };
    let whole = after_digits(0);
    let len = if bytes.get(whole) == Some(&b'.') {
        after_digits(whole + 1)
    } else {
        whole
    };
    match bytes[len..] {
        [b'e' | b'E', b'0'..=b'9', ..] | [b'e' | b'E', b'+' | b'-', b'0'..=b'9', ..] => {
            after_digits(len + 2)
        }
        _ => len,
    }
}
