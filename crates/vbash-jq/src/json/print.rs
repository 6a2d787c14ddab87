//! Writing a value as JSON.

use bstr::ByteSlice;
use vbash_kernel::{Result, tick, tick_bytes};

use super::string::find_unprintable;
use crate::{Array, MAX_DEPTH, Text, Value};

/// Tokens are gathered into pieces of this size, since each write has a cost of its own.
const PIECE_BYTES: usize = 512;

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
    let mut printer = Printer {
        style,
        write,
        piece: [0; PIECE_BYTES],
        len: 0,
    };
    printer.value(value, 0)?;
    printer.flush()
}

struct Printer<'a, W> {
    style: &'a Style,
    write: W,
    piece: [u8; PIECE_BYTES],
    len: usize,
}

// A debug build does not inline, since its frames would be too large for a value of the greatest depth.
impl<W: FnMut(&[u8]) -> Result<()>> Printer<'_, W> {
    #[cfg_attr(not(debug_assertions), inline(always))]
    fn put(&mut self, bytes: &[u8]) -> Result<()> {
        let Some(room) = self.piece.get_mut(self.len..self.len + bytes.len()) else {
            return self.put_after_flush(bytes);
        };
        room.copy_from_slice(bytes);
        self.len += bytes.len();
        Ok(())
    }

    #[inline(never)]
    fn put_after_flush(&mut self, bytes: &[u8]) -> Result<()> {
        self.flush()?;
        (self.write)(bytes)
    }

    fn flush(&mut self) -> Result<()> {
        let len = std::mem::take(&mut self.len);
        (self.write)(&self.piece[..len])
    }

    fn value(&mut self, value: &Value, depth: usize) -> Result<()> {
        tick()?;
        match value {
            _ if depth > MAX_DEPTH => self.put(b"<skipped: too deep>"),
            Value::Array(items) if items.is_empty() => self.token(Role::Array, b"[]"),
            Value::Object(object) if object.is_empty() => self.token(Role::Object, b"{}"),
            Value::Array(items) => self.items(items, depth),
            Value::Object(object) if self.style.sort_keys => {
                self.entries(object.sorted_entries().iter().copied(), depth)
            }
            Value::Object(object) => self.entries(object.entries(), depth),
            Value::String(text) => self.string(Role::String, text),
            Value::Number(number) if !number.value().is_nan() => {
                match number.as_printed_integer() {
                    Some(whole) => {
                        self.token(Role::Number, itoa::Buffer::new().format(whole).as_bytes())
                    }
                    None => self.token(Role::Number, &number.to_text()),
                }
            }
            Value::Bool(true) => self.token(Role::True, b"true"),
            Value::Bool(false) => self.token(Role::False, b"false"),
            _ => self.token(Role::Null, b"null"),
        }
    }

    fn items(&mut self, items: &Array, depth: usize) -> Result<()> {
        let mut separator = b"[";
        items.visit(|item| {
            self.token(Role::Array, separator)?;
            separator = b",";
            self.new_line(depth + 1)?;
            self.value(item, depth + 1)
        })?;
        self.new_line(depth)?;
        self.token(Role::Array, b"]")
    }

    fn entries<'v>(
        &mut self,
        entries: impl Iterator<Item = (&'v Text, &'v Value)>,
        depth: usize,
    ) -> Result<()> {
        let mut separator = b"{";
        for (key, value) in entries {
            self.token(Role::Object, separator)?;
            separator = b",";
            self.new_line(depth + 1)?;
            self.string(Role::Key, key)?;
            self.token(Role::Object, b":")?;
            if self.style.indent.is_some() {
                self.put(b" ")?;
            }
            self.value(value, depth + 1)?;
        }
        self.new_line(depth)?;
        self.token(Role::Object, b"}")
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn new_line(&mut self, depth: usize) -> Result<()> {
        const RUN: usize = 64;
        let (filler, width): (&[u8], _) = match self.style.indent {
            None => return Ok(()),
            Some(Indent::Spaces(count)) => (&[b' '; RUN], depth * usize::from(count)),
            Some(Indent::Tab) => (&[b'\t'; RUN], depth),
        };
        self.put(b"\n")?;
        (0..width)
            .step_by(RUN)
            .try_for_each(|done| self.put(&filler[..RUN.min(width - done)]))
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn token(&mut self, role: Role, text: &[u8]) -> Result<()> {
        self.colored(role, |printer| printer.put(text))
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn colored(&mut self, role: Role, print: impl FnOnce(&mut Self) -> Result<()>) -> Result<()> {
        let Some(colors) = &self.style.colors else {
            return print(self);
        };
        self.put(colors.0[role as usize].as_bytes())?;
        print(self)?;
        self.put(b"\x1b[0m")
    }

    fn string(&mut self, role: Role, text: &[u8]) -> Result<()> {
        self.colored(role, |printer| {
            printer.put(b"\"")?;
            if find_unprintable(text, printer.style.ascii).is_none() {
                printer.put(text)?;
            } else {
                printer.escaped(text)?;
            }
            printer.put(b"\"")
        })
    }

    fn escaped(&mut self, mut text: &[u8]) -> Result<()> {
        while let Some(at) = find_unprintable(text, self.style.ascii) {
            tick_bytes(at)?;
            self.put(&text[..at])?;
            let (character, len) = bstr::decode_utf8(&text[at..]);
            match b"\"\\\x08\x0c\n\r\t".find_byte(text[at]) {
                Some(index) => self.put(&[b'\\', b"\"\\bfnrt"[index]])?,
                None => {
                    for unit in character
                        .unwrap_or(char::REPLACEMENT_CHARACTER)
                        .encode_utf16(&mut [0; 2])
                    {
                        self.put(format!("\\u{unit:04x}").as_bytes())?;
                    }
                }
            }
            text = &text[at + len..];
        }
        self.put(text)
    }
}
