//! A file's text, with its byte order mark set apart, and its line endings changed.

use vbash_toolkit::framework::prelude::*;

use super::Settings;
use crate::text::iconv::charset::{Charset, Decoded, MAX_LEN};

const MARKS: [(&[u8], &str, Charset); 3] = [
    (b"\xef\xbb\xbf", "UTF-8", Charset::Utf8),
    (
        b"\xff\xfe",
        "UTF-16LE",
        Charset::Wide {
            size: 2,
            is_big_endian: Some(false),
        },
    ),
    (
        b"\xfe\xff",
        "UTF-16BE",
        Charset::Wide {
            size: 2,
            is_big_endian: Some(true),
        },
    ),
];

pub(super) struct Text {
    /// The name of its mark.
    pub(super) mark: Option<&'static str>,
    charset: Charset,
    /// In UTF-8, if it was UTF-16.
    content: Buffer,
}

impl Text {
    pub(super) fn read(input: &mut Input, assumed: Option<Charset>) -> Result<Self> {
        let start = input.peek(3)?;
        let found = MARKS
            .into_iter()
            .find(|(bytes, ..)| start.starts_with(bytes));
        input.consume(found.map_or(0, |(bytes, ..)| bytes.len()));
        let (mark, charset) = (
            found.map(|row| row.1),
            found.map(|row| row.2).or(assumed).unwrap_or(Charset::Utf8),
        );
        let raw = input.read_all()?;
        let content = if charset == Charset::Utf8 {
            raw
        } else {
            recode(&raw, charset, Charset::Utf8)?
        };
        Ok(Self {
            mark,
            charset,
            content,
        })
    }

    /// The first control byte that text does not have, and its line.
    pub(super) fn binary_symbol(&self) -> Option<(u8, usize)> {
        let at = self
            .content
            .iter()
            .position(|byte| *byte < b' ' && !b"\t\n\x0c\r".contains(byte))?;
        Some((
            self.content[at],
            bytecount::count(&self.content[..at], b'\n') + 1,
        ))
    }

    /// How many DOS, Unix and Mac line breaks it has.
    pub(super) fn count_breaks(&self) -> [usize; 3] {
        let dos = self.content.find_iter("\r\n").count();
        [
            dos,
            bytecount::count(&self.content, b'\n') - dos,
            bytecount::count(&self.content, b'\r') - dos,
        ]
    }

    pub(super) fn convert(&self, settings: &Settings, to_dos: bool) -> Result<Buffer> {
        let mut result = Buffer::new();
        if settings.adds_mark || self.mark.is_some() && settings.keeps_mark.unwrap_or(to_dos) {
            result.extend_from_slice(MARKS[0].0)?;
        }
        let ending: &[u8] = match (to_dos, settings.for_mac) {
            (false, _) => b"\n",
            (true, false) => b"\r\n",
            (true, true) => b"\r",
        };
        let mut rest = &self.content[..];
        while let Some(at) = rest.find_byteset("\r\n") {
            tick_bytes(at)?;
            let found = &rest[at..][..if rest[at..].starts_with(b"\r\n") {
                2
            } else {
                1
            }];
            let is_break = if settings.for_mac {
                found == if to_dos { b"\n" } else { b"\r" }
            } else {
                found != b"\r"
            };
            result.extend_from_slice(&rest[..at])?;
            result.extend_from_slice(if is_break { ending } else { found })?;
            if is_break && settings.adds_newline && found != ending {
                result.extend_from_slice(ending)?;
            }
            rest = &rest[at + found.len()..];
        }
        result.extend_from_slice(rest)?;
        if settings.seven_bit && self.mark.is_none() {
            result
                .iter_mut()
                .filter(|byte| !byte.is_ascii())
                .for_each(|byte| *byte = b' ');
        }
        if settings.keeps_utf16 && self.charset != Charset::Utf8 {
            recode(&result, Charset::Utf8, self.charset)
        } else {
            Ok(result)
        }
    }
}

fn recode(mut bytes: &[u8], from: Charset, to: Charset) -> Result<Buffer> {
    let (mut result, mut encoded) = (Buffer::new(), [0; 2 * MAX_LEN]);
    while !bytes.is_empty() {
        tick()?;
        let Decoded::Character(c, len) = from.decode(bytes) else {
            return Err(Error::new("invalid UTF-16"));
        };
        let encoded_len = to.encode(c, &mut encoded).unwrap_or(0);
        result.extend_from_slice(&encoded[..encoded_len])?;
        bytes = &bytes[len..];
    }
    Ok(result)
}
