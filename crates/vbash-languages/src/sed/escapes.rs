//! The escapes that stand for one byte, such as `\t` and `\x41`, and the `l` command's way back.

use vbash_toolkit::framework::prelude::*;

const LETTERS: &[u8] = b"abtnvfr";
const FIRST_CONTROL: u8 = 0x07;

/// The byte of the escape that `text` starts with, after its backslash, and the text that follows it.
pub(super) fn byte_escape(text: &[u8]) -> Result<Option<(u8, &[u8])>> {
    Ok(match text {
        [b'd', rest @ ..] => Some(number(rest, 10, 3).unwrap_or((b'd', rest))),
        [b'o', rest @ ..] => Some(number(rest, 8, 3).unwrap_or((b'o', rest))),
        [b'x', rest @ ..] => Some(number(rest, 16, 2).unwrap_or((b'x', rest))),
        [b'c'] => Some((b'\\', &[])),
        [b'c', b'\\', b'\\', rest @ ..] => Some((b'\\' ^ 0x40, rest)),
        [b'c', b'\\', ..] => return Err(Error::new("recursive escaping after \\c not allowed")),
        [b'c', letter, rest @ ..] => Some((letter.to_ascii_uppercase() ^ 0x40, rest)),
        [b'b', ..] | [] => None,
        [letter, rest @ ..] => LETTERS
            .find_byte(*letter)
            .map(|index| (FIRST_CONTROL + index as u8, rest)),
    })
}

fn number(text: &[u8], radix: u32, max_digits: usize) -> Option<(u8, &[u8])> {
    let digits = text
        .iter()
        .take(max_digits)
        .map_while(|&byte| char::from(byte).to_digit(radix));
    let (count, value) = digits.fold((0, 0), |(count, value), digit| {
        (count + 1, value * radix + digit)
    });
    (count > 0).then(|| (value as u8, &text[count..]))
}

/// What becomes of the backslash before any other character.
#[derive(PartialEq)]
pub(super) enum Backslashes {
    Kept,
    Dropped,
}

pub(super) fn expand(mut text: &[u8], backslashes: Backslashes) -> Result<Vec<u8>> {
    let mut expanded = Vec::with_capacity(text.len());
    while let Some((plain, after)) = text.split_once_str("\\") {
        tick()?;
        expanded.extend_from_slice(plain);
        if let Some((byte, rest)) = byte_escape(after)? {
            expanded.push(byte);
            text = rest;
        } else {
            expanded.extend((backslashes == Backslashes::Kept).then_some(b'\\'));
            expanded.extend(after.first());
            text = after.get(1..).unwrap_or_default();
        }
    }
    expanded.extend_from_slice(text);
    Ok(expanded)
}

/// Expands the escapes of a pattern, but for those in brackets, where POSIX makes a backslash stand for itself.
pub(super) fn expand_outside_brackets(mut text: &[u8]) -> Result<Vec<u8>> {
    let mut expanded = Vec::with_capacity(text.len());
    let mut at = 0;
    while at < text.len() {
        tick()?;
        match text[at] {
            b'\\' => at += 2,
            b'[' => {
                let end = at + 1 + bracket_len(&text[at + 1..])?;
                expanded.extend(expand(&text[..at], Backslashes::Kept)?);
                expanded.extend_from_slice(&text[at..end]);
                text = &text[end..];
                at = 0;
            }
            _ => at += 1,
        }
    }
    expanded.extend(expand(text, Backslashes::Kept)?);
    Ok(expanded)
}

/// How far it is from a `[` to past the `]` that closes it, or to the end of the line.
pub(super) fn bracket_len(text: &[u8]) -> Result<usize> {
    let mut at = usize::from(text.starts_with(b"^"));
    at += usize::from(text[at..].starts_with(b"]"));
    let mut inner = None;
    loop {
        tick()?;
        at += match (&text[at..], inner) {
            ([] | [b'\n', ..], _) => return Ok(at),
            ([b']', ..], None) => return Ok(at + 1),
            ([b'[', kind @ (b':' | b'.' | b'='), ..], None) => {
                inner = Some(*kind);
                2
            }
            ([kind, b']', ..], Some(open)) if *kind == open => {
                inner = None;
                2
            }
            _ => 1,
        };
    }
}

/// Prints `text` so that every byte can be told, in lines of `width` columns. Zero never wraps.
pub(super) fn list(text: &[u8], width: usize, terminator: u8, out: &Output) -> Result<()> {
    let mut column = 0;
    for &byte in text {
        let shown: &[u8] = match byte {
            b'\\' => b"\\\\",
            b' '..=b'~' => &[byte],
            FIRST_CONTROL..=b'\r' => &[b'\\', LETTERS[usize::from(byte - FIRST_CONTROL)]],
            _ => &[
                b'\\',
                b'0' + (byte >> 6),
                b'0' + (byte >> 3 & 7),
                b'0' + (byte & 7),
            ],
        };
        if width > 0 && column + shown.len() >= width {
            out.write(&[b'\\', terminator])?;
            column = 0;
        }
        out.write(shown)?;
        column += shown.len();
    }
    out.write(b"$")
}
