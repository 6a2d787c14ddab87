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

/// Prints `text` so that every byte can be told, in lines of `width` columns. Zero never wraps.
pub(super) fn list(text: &[u8], width: usize, out: &Output) -> Result<()> {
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
            out.write(b"\\\n")?;
            column = 0;
        }
        out.write(shown)?;
        column += shown.len();
    }
    out.write(b"$")
}
