//! Quoting text so that bash reads it back.

use bstr::ByteSlice;
use vbash_kernel::{Result, tick};

use super::Sink;

/// Each character's bytes, and whether it can be printed.
fn characters(mut text: &[u8], is_utf8: bool) -> impl Iterator<Item = (&[u8], bool)> {
    std::iter::from_fn(move || {
        let first = *text.first()?;
        let (len, is_printable) = match bstr::decode_utf8(text) {
            (Some(character), len) if is_utf8 => (len, !character.is_control()),
            _ => (1, matches!(first, b' '..=b'~')),
        };
        let character;
        (character, text) = text.split_at(len);
        Some((character, is_printable))
    })
}

/// Whether `text` holds something unprintable, which bash shows inside `$'...'`.
pub fn needs_ansi_c_quotes(text: &[u8], is_utf8: bool) -> bool {
    let is_plain = text.iter().fold(true, |is_plain, byte| {
        is_plain & matches!(byte, b' '..=b'~')
    });
    !is_plain && characters(text, is_utf8).any(|(_, is_printable)| !is_printable)
}

/// `$'...'`. The result is at most four times as long, plus three.
pub fn ansi_c_quote(text: &[u8], is_utf8: bool, out: &mut impl Sink) -> Result<()> {
    out.put(b"$'")?;
    for (character, is_printable) in characters(text, is_utf8) {
        tick()?;
        match b"\x07\x08\t\n\x0b\x0c\r\x1b\\'".find(character) {
            Some(index) => out.put(&[b'\\', b"abtnvfrE\\'"[index]])?,
            None if is_printable => out.put(character)?,
            None => character
                .iter()
                .try_for_each(|byte| out.put(format!("\\{byte:03o}").as_bytes()))?,
        }
    }
    out.put(b"'")
}

/// What `printf %q` gives: `a\ b`, `''` or `$'a\nb'`.
pub fn backslash_quote(text: &[u8], is_utf8: bool, out: &mut impl Sink) -> Result<()> {
    if text.is_empty() {
        return out.put(b"''");
    }
    if needs_ansi_c_quotes(text, is_utf8) {
        return ansi_c_quote(text, is_utf8, out);
    }
    let mut previous = None;
    for &byte in text {
        tick()?;
        let is_special = match byte {
            b'#' => previous.is_none(),
            b'~' => matches!(previous, None | Some(b':' | b'=')),
            _ => b" !\"$&'()*,;<>?[\\]^`{|}".contains(&byte),
        };
        out.put(&[b'\\', byte][usize::from(!is_special)..])?;
        previous = Some(byte);
    }
    Ok(())
}

/// What `${name@Q}` gives: `'a b'`, `'it'\''s'` or `$'a\nb'`.
pub fn single_quote(text: &[u8], is_utf8: bool, out: &mut impl Sink) -> Result<()> {
    if text == b"'" {
        return out.put(b"\\'");
    }
    if needs_ansi_c_quotes(text, is_utf8) {
        return ansi_c_quote(text, is_utf8, out);
    }
    for (index, piece) in text.split_str("'").enumerate() {
        tick()?;
        out.put(if index == 0 { b"'" } else { b"'\\''" })?;
        out.put(piece)?;
    }
    out.put(b"'")
}
