//! Writing a value as JSON.

use bstr::ByteSlice;
use vbash_kernel::{Result, tick, tick_bytes};

use super::string::find_special;
use crate::{MAX_DEPTH, Text, Value};

/// How JSON is laid out. The default is compact.
#[derive(Clone, Default)]
pub struct Style {
    /// One level of indentation, or `None` for a single line.
    pub indent: Option<Indent>,
    /// Whether keys are sorted.
    pub sort_keys: bool,
    /// Whether characters beyond ASCII are escaped.
    pub ascii: bool,
    /// The colours, if any.
    pub colors: Option<Colors>,
}

/// One level of indentation.
#[derive(Clone, Copy)]
pub enum Indent {
    /// This many spaces.
    Spaces(u8),
    /// A tab.
    Tab,
}

/// The terminal's escapes for null, false, true, numbers, strings, arrays, objects and keys.
#[derive(Clone)]
pub struct Colors([String; 8]);

#[derive(Clone, Copy)]
enum Role {
    Null,
    False,
    True,
    Number,
    String,
    Array,
    Object,
    Key,
}

impl Colors {
    /// The usual colours, changed by the value of `JQ_COLORS`, unless that is malformed.
    pub fn new(setting: &[u8]) -> Option<Self> {
        let mut chosen = str::from_utf8(setting).ok()?.split_terminator(':');
        let codes = [
            "0;90", "0;39", "0;39", "0;39", "0;32", "1;39", "1;39", "1;34",
        ]
        .map(|usual| chosen.next().unwrap_or(usual));
        let is_valid = codes.iter().all(|code| {
            code.bytes()
                .all(|byte| byte.is_ascii_digit() || byte == b';')
        });
        is_valid.then(|| Self(codes.map(|code| format!("\x1b[{code}m"))))
    }
}

/// Gives `write` the JSON of `value`, in pieces.
pub fn print(value: &Value, style: &Style, write: impl FnMut(&[u8]) -> Result<()>) -> Result<()> {
    Printer { style, write }.value(value, 0)
}

struct Printer<'a, W> {
    style: &'a Style,
    write: W,
}

impl<W: FnMut(&[u8]) -> Result<()>> Printer<'_, W> {
    fn value(&mut self, value: &Value, depth: usize) -> Result<()> {
        tick()?;
        match value {
            _ if depth > MAX_DEPTH => (self.write)(b"<skipped: too deep>"),
            Value::Array(items) if items.is_empty() => self.token(Role::Array, b"[]"),
            Value::Object(object) if object.entries().is_empty() => self.token(Role::Object, b"{}"),
            Value::Array(items) => {
                self.members(Role::Array, items.iter().map(|item| (None, item)), depth)
            }
            Value::Object(object) if self.style.sort_keys => self.members(
                Role::Object,
                object
                    .sorted_entries()
                    .iter()
                    .map(|(key, value)| (Some(key), value)),
                depth,
            ),
            Value::Object(object) => self.members(
                Role::Object,
                object
                    .entries()
                    .iter()
                    .map(|(key, value)| (Some(key), value)),
                depth,
            ),
            Value::String(text) => self.string(Role::String, text),
            Value::Number(number) if !number.value().is_nan() => {
                self.token(Role::Number, &number.to_text())
            }
            Value::Bool(true) => self.token(Role::True, b"true"),
            Value::Bool(false) => self.token(Role::False, b"false"),
            _ => self.token(Role::Null, b"null"),
        }
    }

    fn members<'v>(
        &mut self,
        role: Role,
        members: impl Iterator<Item = (Option<&'v Text>, &'v Value)>,
        depth: usize,
    ) -> Result<()> {
        let (mut separator, closer) = if matches!(role, Role::Array) {
            (b"[", b"]")
        } else {
            (b"{", b"}")
        };
        for (key, value) in members {
            self.token(role, separator)?;
            separator = b",";
            self.new_line(depth + 1)?;
            if let Some(key) = key {
                self.key(key)?;
            }
            self.value(value, depth + 1)?;
        }
        self.new_line(depth)?;
        self.token(role, closer)
    }

    fn key(&mut self, key: &Text) -> Result<()> {
        self.string(Role::Key, key)?;
        self.token(Role::Object, b":")?;
        if self.style.indent.is_some() {
            (self.write)(b" ")
        } else {
            Ok(())
        }
    }

    fn new_line(&mut self, depth: usize) -> Result<()> {
        const RUN: usize = 64;
        let (filler, width): (&[u8], _) = match self.style.indent {
            None => return Ok(()),
            Some(Indent::Spaces(count)) => (&[b' '; RUN], depth * usize::from(count)),
            Some(Indent::Tab) => (&[b'\t'; RUN], depth),
        };
        (self.write)(b"\n")?;
        (0..width)
            .step_by(RUN)
            .try_for_each(|done| (self.write)(&filler[..RUN.min(width - done)]))
    }

    #[inline]
    fn token(&mut self, role: Role, text: &[u8]) -> Result<()> {
        self.colored(role, |printer| (printer.write)(text))
    }

    #[inline]
    fn colored(&mut self, role: Role, print: impl FnOnce(&mut Self) -> Result<()>) -> Result<()> {
        let Some(colors) = &self.style.colors else {
            return print(self);
        };
        (self.write)(colors.0[role as usize].as_bytes())?;
        print(self)?;
        (self.write)(b"\x1b[0m")
    }

    fn string(&mut self, role: Role, text: &[u8]) -> Result<()> {
        self.colored(role, |printer| {
            (printer.write)(b"\"")?;
            if find_special(text).is_none() && !text.contains(&0x7f) {
                (printer.write)(text)?;
            } else {
                printer.escaped(text)?;
            }
            (printer.write)(b"\"")
        })
    }

    fn escaped(&mut self, mut text: &[u8]) -> Result<()> {
        let ascii = self.style.ascii;
        let needs_escape =
            |byte: &u8| matches!(byte, b'"' | b'\\' | ..0x20 | 0x7f) || (ascii && !byte.is_ascii());
        while let Some(at) = text.iter().position(needs_escape) {
            tick_bytes(at)?;
            (self.write)(&text[..at])?;
            let (character, len) = bstr::decode_utf8(&text[at..]);
            match b"\"\\\x08\x0c\n\r\t".find_byte(text[at]) {
                Some(index) => (self.write)(&[b'\\', b"\"\\bfnrt"[index]])?,
                None => {
                    for unit in character
                        .unwrap_or(char::REPLACEMENT_CHARACTER)
                        .encode_utf16(&mut [0; 2])
                    {
                        (self.write)(format!("\\u{unit:04x}").as_bytes())?;
                    }
                }
            }
            text = &text[at + len..];
        }
        (self.write)(text)
    }
}
