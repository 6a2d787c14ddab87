//! The syntax of configuration files.

use std::ops::Range;

use crate::prelude::*;

/// A section's header or a setting, and the text that it spans.
pub struct Item {
    /// `section`, or `section.subsection`. The section is in lower case.
    pub section: Rc<[u8]>,
    /// In lower case. A header has none.
    pub name: Option<Vec<u8>>,
    /// `None` for a bare name, which means true.
    pub value: Option<Vec<u8>>,
    pub span: Range<usize>,
}

struct Parser<'a> {
    text: &'a [u8],
    at: usize,
}

pub fn parse(text: &[u8], file: &[u8]) -> Result<Buffer<Item>> {
    let mut parser = Parser {
        text,
        at: if text.starts_with(b"\xef\xbb\xbf") {
            3
        } else {
            0
        },
    };
    let (mut items, mut section) = (Buffer::new(), Rc::<[u8]>::from(&b""[..]));
    while parser.at < text.len() {
        tick()?;
        let start = parser.at;
        parser.take_while(|byte| matches!(byte, b' ' | b'\t' | b'\r'));
        let setting = match parser.peek() {
            b'\n' | b'#' | b';' => {
                parser.skip_line();
                continue;
            }
            b'[' => parser
                .header()
                .map(|name| section = name.into())
                .map(|()| (None, None)),
            _ => parser.setting().map(|(name, value)| (Some(name), value)),
        };
        let line = || text[..start].find_iter("\n").count() + 1;
        let (name, value) = setting
            .ok_or_else(|| fatal!("bad config line {} in file {}", line(), file.as_bstr()))?;
        let span = start..parser.at.min(text.len());
        items.push_owning(
            span.len() + 32,
            Item {
                section: section.clone(),
                name,
                value,
                span,
            },
        )?;
    }
    Ok(items)
}

impl<'a> Parser<'a> {
    /// The end of the text reads as a newline, and so does CRLF.
    fn peek(&self) -> u8 {
        match self.text.get(self.at..).unwrap_or_default() {
            [] | [b'\r', b'\n', ..] => b'\n',
            [byte, ..] => *byte,
        }
    }

    fn next(&mut self) -> u8 {
        let byte = self.peek();
        self.at += if byte == b'\n' && self.text.get(self.at) == Some(&b'\r') {
            2
        } else {
            1
        };
        byte
    }

    fn take_while(&mut self, test: impl Fn(u8) -> bool) -> &'a [u8] {
        let rest = self.text.get(self.at..).unwrap_or_default();
        let len = rest.iter().take_while(|&&byte| test(byte)).count();
        self.at += len;
        &rest[..len]
    }

    fn skip_line(&mut self) {
        while self.next() != b'\n' {}
    }

    fn header(&mut self) -> Option<Vec<u8>> {
        self.next();
        let mut name = self
            .take_while(|byte| is_name_byte(byte) || byte == b'.')
            .to_ascii_lowercase();
        if !self
            .take_while(|byte| matches!(byte, b' ' | b'\t'))
            .is_empty()
        {
            (self.next() == b'"').then(|| name.push(b'.'))?;
            loop {
                match self.next() {
                    b'\n' => return None,
                    b'"' => break,
                    b'\\' => name.push(self.next()),
                    byte => name.push(byte),
                }
            }
        }
        let is_closed = self.next() == b']' && !name.is_empty();
        if self.peek() == b'\n' {
            self.next();
        }
        is_closed.then_some(name)
    }

    fn setting(&mut self) -> Option<(Vec<u8>, Option<Vec<u8>>)> {
        let name = self.take_while(is_name_byte).to_ascii_lowercase();
        name.first().filter(|first| first.is_ascii_alphabetic())?;
        self.take_while(|byte| matches!(byte, b' ' | b'\t'));
        match self.next() {
            b'\n' => Some((name, None)),
            b'=' => Some((name, Some(self.value()?))),
            _ => None,
        }
    }

    fn value(&mut self) -> Option<Vec<u8>> {
        let (mut value, mut is_quoted, mut blanks) = (Vec::new(), false, 0);
        loop {
            match self.next() {
                b'\n' => return (!is_quoted).then_some(value),
                b'#' | b';' if !is_quoted => {
                    self.skip_line();
                    return Some(value);
                }
                b' ' | b'\t' | b'\r' if !is_quoted => blanks += usize::from(!value.is_empty()),
                byte => {
                    value.resize(value.len() + std::mem::take(&mut blanks), b' ');
                    match byte {
                        b'"' => is_quoted = !is_quoted,
                        b'\\' => value.extend(unescape(self.next())?),
                        _ => value.push(byte),
                    }
                }
            }
        }
    }
}

fn unescape(byte: u8) -> Option<&'static [u8]> {
    let meanings: [(u8, &[u8]); 6] = [
        (b'\n', b""),
        (b'n', b"\n"),
        (b't', b"\t"),
        (b'b', b"\x08"),
        (b'\\', b"\\"),
        (b'"', b"\""),
    ];
    meanings
        .iter()
        .find(|(letter, _)| *letter == byte)
        .map(|&(_, meaning)| meaning)
}

pub fn is_name_byte(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || byte == b'-'
}
