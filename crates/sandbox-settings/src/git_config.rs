//! The syntax of git's configuration files. The guards and the virtual `git` both read them with it.

use std::ops::Range;
use std::rc::Rc;

use bstr::ByteSlice;

const BYTE_ORDER_MARK: &[u8] = b"\xef\xbb\xbf";

/// A section's header or a setting, and the text that it spans.
pub struct Item {
    /// `section`, or `section.subsection`. The section is in lower case.
    pub section: Rc<[u8]>,
    /// In lower case. A header has none.
    pub name: Option<Vec<u8>>,
    /// `None` for a bare name, which means true.
    pub value: Option<Vec<u8>>,
    /// Where it is in the text, with a setting's comment and line ending.
    pub span: Range<usize>,
}

/// The number of a line that git would refuse, from 1.
#[derive(Debug, PartialEq, Eq)]
pub struct BadLine(pub usize);

/// The items of one file, in order. They end after a bad line.
pub struct Items<'a> {
    text: &'a [u8],
    at: usize,
    section: Rc<[u8]>,
}

/// Reads a configuration file. It follows no `include`.
pub fn items(text: &[u8]) -> Items<'_> {
    let at = if text.starts_with(BYTE_ORDER_MARK) {
        BYTE_ORDER_MARK.len()
    } else {
        0
    };
    let section = Rc::default();
    Items { text, at, section }
}

impl Iterator for Items<'_> {
    type Item = Result<Item, BadLine>;

    fn next(&mut self) -> Option<Self::Item> {
        while self.at < self.text.len() {
            let start = self.at;
            self.take_while(|byte| matches!(byte, b' ' | b'\t' | b'\r'));
            if matches!(self.peek(), b'\n' | b'#' | b';') {
                self.skip_line();
                continue;
            }
            let Some(item) = self.item(start) else {
                self.at = self.text.len();
                let line = self.text[..start].find_iter("\n").count() + 1;
                return Some(Err(BadLine(line)));
            };
            return Some(Ok(item));
        }
        None
    }
}

impl<'a> Items<'a> {
    fn item(&mut self, start: usize) -> Option<Item> {
        let (name, value) = if self.peek() == b'[' {
            self.section = self.header()?.into();
            (None, None)
        } else {
            let (name, value) = self.setting()?;
            (Some(name), value)
        };
        Some(Item {
            section: self.section.clone(),
            name,
            value,
            span: start..self.at.min(self.text.len()),
        })
    }

    /// The end of the text reads as a newline, and so does CRLF.
    fn peek(&self) -> u8 {
        match self.text.get(self.at..).unwrap_or_default() {
            [] | [b'\r', b'\n', ..] => b'\n',
            [byte, ..] => *byte,
        }
    }

    fn take_byte(&mut self) -> u8 {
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
        while self.take_byte() != b'\n' {}
    }

    fn header(&mut self) -> Option<Vec<u8>> {
        self.take_byte();
        let mut name = self
            .take_while(|byte| is_name_byte(byte) || byte == b'.')
            .to_ascii_lowercase();
        if !self
            .take_while(|byte| matches!(byte, b' ' | b'\t'))
            .is_empty()
        {
            (self.take_byte() == b'"').then(|| name.push(b'.'))?;
            loop {
                match self.take_byte() {
                    b'\n' => return None,
                    b'"' => break,
                    b'\\' => name.push(self.take_byte()),
                    byte => name.push(byte),
                }
            }
        }
        let is_closed = self.take_byte() == b']' && !name.is_empty();
        if self.peek() == b'\n' {
            self.take_byte();
        }
        is_closed.then_some(name)
    }

    fn setting(&mut self) -> Option<(Vec<u8>, Option<Vec<u8>>)> {
        let name = self.take_while(is_name_byte).to_ascii_lowercase();
        name.first().filter(|first| first.is_ascii_alphabetic())?;
        self.take_while(|byte| matches!(byte, b' ' | b'\t'));
        match self.take_byte() {
            b'\n' => Some((name, None)),
            b'=' => Some((name, Some(self.value()?))),
            _ => None,
        }
    }

    fn value(&mut self) -> Option<Vec<u8>> {
        let (mut value, mut is_quoted, mut blanks) = (Vec::new(), false, 0);
        loop {
            match self.take_byte() {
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
                        b'\\' => value.extend(unescape(self.take_byte())?),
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

/// Whether a section's or a setting's name may hold this byte.
pub fn is_name_byte(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || byte == b'-'
}
