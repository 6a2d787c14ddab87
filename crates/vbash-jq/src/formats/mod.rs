//! The formats that yq reads and writes besides JSON.
//!
//! Each parser is a library's stream of events, from which our own values are built. So depth costs no stack, and an
//! alias shares what it names.

mod table;
mod toml;
mod xml;
pub(crate) mod yaml;

use bstr::ByteSlice;
use vbash_kernel::{Error, Result, tick_bytes};

pub use self::yaml::revise as revise_yaml;
use crate::json::{self, Indent, Style};
use crate::{Array, MAX_DEPTH, Text, Value};

/// A way to write data down.
#[derive(Clone, Copy, PartialEq)]
pub enum Format {
    Yaml,
    Json,
    Toml,
    Xml,
    Csv,
    Tsv,
}

/// What a file holds.
#[derive(Default)]
pub struct Documents {
    /// One value for each document.
    pub values: Array,
    /// Something in the file that the values lack, such as "comments".
    pub extra: Option<&'static str>,
}

impl Format {
    /// Reads a whole file.
    pub fn read(self, bytes: &[u8]) -> Result<Documents> {
        let text = decode(bytes)?;
        match self {
            Self::Yaml => yaml::read(text),
            Self::Json => Ok(Documents {
                values: json::Parser::parse_all(bytes).map_err(Error::new)?,
                extra: None,
            }),
            Self::Toml => toml::read(text),
            Self::Xml => xml::read(text),
            Self::Csv => table::read(text, b','),
            Self::Tsv => table::read(text, b'\t'),
        }
    }

    /// The text of one document, with its final newline.
    pub fn write(self, value: &Value, style: &Style) -> Result<Text> {
        let mut page = Page::new(style);
        match self {
            Self::Json => page.json(value, style)?,
            _ if !value.is_container() && self != Self::Yaml => page.text.push(&value.to_text()),
            Self::Yaml => yaml::write(value, &mut page)?,
            Self::Toml => toml::write(value, &mut page)?,
            Self::Xml => xml::write(value, &mut page)?,
            Self::Csv => table::write(value, b',', &mut page)?,
            Self::Tsv => table::write(value, b'\t', &mut page)?,
        }
        if !value.is_container() || !page.text.is_empty() {
            page.put("\n");
        }
        Ok(page.text)
    }
}

pub(crate) fn decode(bytes: &[u8]) -> Result<&str> {
    let text = bytes
        .to_str()
        .map_err(|error| at_offset(bytes, error.valid_up_to(), "the text is not UTF-8"))?;
    Ok(text.strip_prefix('\u{feff}').unwrap_or(text))
}

/// An error in the line that holds `offset`.
fn at_offset(text: &[u8], offset: usize, problem: impl std::fmt::Display) -> Error {
    let line = memchr::memchr_iter(b'\n', &text[..offset.min(text.len())]).count() + 1;
    Error::new(format_args!("line {line}: {problem}"))
}

/// Ticks, and gives the next depth unless that is too deep.
pub(crate) fn descend(depth: usize) -> Result<usize> {
    vbash_kernel::tick()?;
    if depth < MAX_DEPTH {
        Ok(depth + 1)
    } else {
        Err(Error::new(format_args!(
            "nested more than {MAX_DEPTH} levels deep"
        )))
    }
}

/// Text that is being written.
struct Page {
    text: Text,
    /// The spaces in a level of indentation.
    step: usize,
    sort_keys: bool,
}

impl Page {
    fn new(style: &Style) -> Self {
        let step = if let Some(Indent::Spaces(count)) = style.indent {
            count.into()
        } else {
            2
        };
        Self {
            text: Text::default(),
            step,
            sort_keys: style.sort_keys,
        }
    }

    fn put(&mut self, text: impl AsRef<[u8]>) {
        self.text.push(text.as_ref());
    }

    /// Starts a line, unless the page is empty.
    fn new_line(&mut self, column: usize) {
        if !self.text.is_empty() {
            self.put("\n");
            self.put(" ".repeat(column));
        }
    }

    fn json(&mut self, value: &Value, style: &Style) -> Result<()> {
        json::print(value, style, |piece| {
            self.put(piece);
            tick_bytes(piece.len())
        })
    }

    /// The entries of an object in the order in which they are written. Anything else has none.
    fn entries<'a>(
        &self,
        value: &'a Value,
    ) -> Box<dyn Iterator<Item = (&'a Text, &'a Value)> + 'a> {
        match value {
            Value::Object(object) if self.sort_keys => {
                let sorted = object.sorted_entries();
                Box::new((0..sorted.len()).map(move |position| sorted[position]))
            }
            Value::Object(object) => Box::new(object.entries()),
            _ => Box::new(std::iter::empty()),
        }
    }
}
