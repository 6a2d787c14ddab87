//! File names in the headers of a diff, where odd ones are written as C strings.

use bstr::ByteSlice;

const ESCAPED: &[u8] = b"\x07\x08\t\n\x0b\x0c\r\"\\";
const ESCAPES: &[u8] = b"abtnvfr\"\\";

/// `name`, in double quotes if it holds a space or anything but plain ASCII.
pub fn quote_name(name: &[u8]) -> Vec<u8> {
    let mut quoted = Vec::with_capacity(name.len());
    for &byte in name {
        match ESCAPED.find_byte(byte) {
            Some(index) => quoted.extend([b'\\', ESCAPES[index]]),
            None if (b' '..=0x7f).contains(&byte) => quoted.push(byte),
            None => quoted.extend(format!("\\{byte:03o}").bytes()),
        }
    }
    if quoted == name && !name.contains(&b' ') {
        quoted
    } else {
        [b"\"", &quoted[..], b"\""].concat()
    }
}

/// The C string at the start of `text`, and what follows it.
pub(super) fn unquote_name(text: &[u8]) -> Option<(Vec<u8>, &[u8])> {
    let (mut name, mut rest) = (Vec::new(), text.strip_prefix(b"\"")?);
    loop {
        let (byte, len) = match *rest {
            [b'"', ..] => return Some((name, &rest[1..])),
            [
                b'\\',
                high @ b'0'..=b'3',
                middle @ b'0'..=b'7',
                low @ b'0'..=b'7',
                ..,
            ] => ((high & 7) << 6 | (middle & 7) << 3 | low & 7, 4),
            [b'\\', escape, ..] => (ESCAPED[ESCAPES.find_byte(escape)?], 2),
            [byte, ..] => (byte, 1),
            [] => return None,
        };
        name.push(byte);
        rest = &rest[len..];
    }
}
