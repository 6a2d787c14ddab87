//! The lines such as `Signed-off-by: Ann` that end a message.

use crate::object::first_paragraph;
use crate::prelude::*;

/// git writes these itself, so they mark a paragraph that also holds other text.
const GENERATED: [&str; 2] = ["Signed-off-by: ", "(cherry picked from commit "];

/// The options of `%(trailers)`.
#[derive(Default)]
pub struct Trailers {
    keys: Vec<Vec<u8>>,
    drops_other_lines: bool,
    unfolds: bool,
    only_keys: bool,
    only_values: bool,
    separator: Option<Vec<u8>>,
    key_separator: Option<Vec<u8>>,
}

/// The key and the value, if the line is a trailer.
fn split(line: &[u8]) -> Option<(&[u8], &[u8])> {
    let (key, value) = line.split_once_str(":")?;
    let key = key.trim_ascii_end();
    let is_token = !key.is_empty()
        && key
            .iter()
            .all(|&byte| byte.is_ascii_alphanumeric() || byte == b'-');
    is_token.then_some((key, value.trim_ascii()))
}

/// The entries of a paragraph. A line that starts with a blank goes on with the trailer before it.
fn entries(mut text: &[u8]) -> impl Iterator<Item = &[u8]> {
    std::iter::from_fn(move || {
        let mut lines = text.lines_with_terminator();
        let first = lines.next()?;
        let folded =
            lines.take_while(|line| matches!(line[0], b' ' | b'\t') && split(first).is_some());
        let entry;
        (entry, text) = text.split_at(first.len() + folded.map(<[u8]>::len).sum::<usize>());
        Some(entry)
    })
}

/// The last paragraph, if it is one of trailers. The subject never is.
pub fn block(message: &[u8]) -> Result<&[u8]> {
    let mut rest = &message[first_paragraph(message).end..];
    let mut last: &[u8] = b"";
    loop {
        let paragraph = first_paragraph(rest);
        tick_bytes(paragraph.end)?;
        if paragraph.is_empty() {
            break;
        }
        last = &rest[paragraph.clone()];
        rest = &rest[paragraph.end..];
    }
    let is_generated = |entry: &[u8]| GENERATED.iter().any(|start| entry.starts_with_str(start));
    let lines = || entries(last).filter(|entry| !entry.starts_with(b"#"));
    let trailers = lines()
        .filter(|entry| is_generated(entry) || split(entry).is_some())
        .count();
    let others = lines().count() - trailers;
    let counts = others == 0 || lines().any(is_generated) && 3 * trailers >= others;
    Ok(if counts { last } else { b"" })
}

/// `%n` and `%x2C` in a separator.
fn unescape(mut text: &[u8]) -> Vec<u8> {
    let mut plain = Vec::new();
    while let Some((&first, rest)) = text.split_first() {
        let (byte, len) = match text {
            [b'%', b'%', ..] => (b'%', 1),
            [b'%', b'n', ..] => (b'\n', 1),
            [b'%', b'x', digits @ ..] => {
                super::hex_byte(digits).map_or((first, 0), |byte| (byte, 3))
            }
            _ => (first, 0),
        };
        plain.push(byte);
        text = &rest[len..];
    }
    plain
}

impl Trailers {
    /// The values of one key, a line each.
    pub fn values_of(key: &[u8]) -> Self {
        Self {
            keys: vec![key.to_vec()],
            drops_other_lines: true,
            unfolds: true,
            only_values: true,
            ..Self::default()
        }
    }

    /// `None` if git does not know one of the options.
    pub fn parse(options: &[u8]) -> Option<Self> {
        let mut this = Self::default();
        for option in options.split_str(",").filter(|option| !option.is_empty()) {
            let (name, value) = super::split_option(option);
            match name {
                b"key" => {
                    let key = value?;
                    this.keys
                        .push(key.strip_suffix(b":").unwrap_or(key).to_vec());
                    this.drops_other_lines = true;
                }
                b"separator" => this.separator = Some(unescape(value.unwrap_or_default())),
                b"key_value_separator" => {
                    this.key_separator = Some(unescape(value.unwrap_or_default()))
                }
                b"only" => this.drops_other_lines = super::truth(value)?,
                b"unfold" => this.unfolds = super::truth(value)?,
                b"keyonly" => this.only_keys = super::truth(value)?,
                b"valueonly" => this.only_values = super::truth(value)?,
                _ => return None,
            }
        }
        Some(this)
    }

    pub fn format(&self, message: &[u8]) -> Result<Vec<u8>> {
        let block = block(message)?;
        let changes_lines =
            self.drops_other_lines || self.unfolds || self.only_keys || self.only_values;
        if !changes_lines && self.separator.is_none() && self.key_separator.is_none() {
            return Ok(block.to_vec());
        }
        let mut text = Buffer::new();
        for entry in entries(block).filter_map(|entry| self.entry(entry)) {
            tick_bytes(entry.len() + 16 * self.keys.len())?;
            if let Some(separator) = self.separator.as_ref().filter(|_| !text.is_empty()) {
                text.extend_from_slice(separator)?;
            }
            text.extend_from_slice(&entry)?;
            if self.separator.is_none() {
                text.push(b'\n')?;
            }
        }
        Ok(text.to_vec())
    }

    fn entry(&self, entry: &[u8]) -> Option<Vec<u8>> {
        let Some((key, value)) = split(entry) else {
            return (!self.drops_other_lines).then(|| entry.trim_ascii_end().to_vec());
        };
        if !self.keys.is_empty()
            && !self
                .keys
                .iter()
                .any(|wanted| wanted.eq_ignore_ascii_case(key))
        {
            return None;
        }
        let value = if self.unfolds {
            bstr::join(" ", value.lines().map(<[u8]>::trim_ascii_start))
        } else {
            value.to_vec()
        };
        Some(match (self.only_keys, self.only_values) {
            (true, true) => Vec::new(),
            (true, false) => key.to_vec(),
            (false, true) => value,
            (false, false) => bytes![key, self.key_separator.as_deref().unwrap_or(b": "), value],
        })
    }
}
