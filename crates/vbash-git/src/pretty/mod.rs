//! Showing commits and messages.

pub mod color;
mod column;
pub mod date;
mod decorations;
mod graph;
mod history;
mod layout;
pub mod mail;
mod mailmap;
mod notes;
mod placeholders;
mod printer;
mod style;
pub mod trailers;
mod wrap;

use unicode_width::UnicodeWidthChar;

pub use self::decorations::Decorations;
pub use self::graph::Graph;
pub use self::history::{Header, History, Merges};
pub use self::layout::Layout;
pub use self::mailmap::Mailmap;
pub use self::placeholders::file_name;
pub use self::printer::{Printer, Shown};
pub use self::style::{HasStyle, Style};
pub use self::trailers::Trailers;
pub use self::wrap::Wrap;
use crate::prelude::*;

/// The widest column or indent that a template can ask for.
pub const MAX_COLUMN: usize = 16 << 10;

pub fn terminal_width(cx: &Context) -> usize {
    let columns = cx.var("COLUMNS").and_then(|text| count(&text).ok());
    columns.filter(|&columns| columns > 0).unwrap_or(80)
}

/// The byte that the two digits at the start of `text` stand for.
pub fn hex_byte(text: &[u8]) -> Option<u8> {
    let digits = text
        .get(..2)
        .filter(|digits| digits.iter().all(u8::is_ascii_hexdigit))?;
    u8::from_str_radix(digits.to_str().ok()?, 16).ok()
}

/// Fills in the `%(field)`, `%n` and `%x09` of a template for files or objects. `field` gives `None` for one that it lacks.
pub fn fill_fields(
    mut template: &[u8],
    mut field: impl FnMut(&[u8]) -> Result<Option<Vec<u8>>>,
) -> Result<Buffer> {
    let mut text = Buffer::new();
    while let Some((plain, rest)) = template.split_once_str("%") {
        tick()?;
        text.extend_from_slice(plain)?;
        let call = rest
            .strip_prefix(b"(")
            .and_then(|rest| rest.split_once_str(")"));
        let byte = rest.strip_prefix(b"x").and_then(hex_byte);
        let (value, len) = match (rest, call, byte) {
            (_, Some((name, _)), _) => (
                field(name)?.ok_or_else(|| fatal!("unknown format element: {}", name.as_bstr()))?,
                name.len() + 2,
            ),
            (_, _, Some(byte)) => (vec![byte], 3),
            ([b'n', ..], ..) => (vec![b'\n'], 1),
            _ => (vec![b'%'], usize::from(rest.starts_with(b"%"))),
        };
        text.extend_from_slice(&value)?;
        template = &rest[len..];
    }
    text.extend_from_slice(template)?;
    Ok(text)
}

/// `name` or `name=value`, within a placeholder.
pub fn split_option(option: &[u8]) -> (&[u8], Option<&[u8]>) {
    option
        .split_once_str("=")
        .map_or((option, None), |(name, value)| (name, Some(value)))
}

/// The value of such an option as a boolean.
fn truth(value: Option<&[u8]>) -> Option<bool> {
    match &value.unwrap_or(b"true").to_ascii_lowercase()[..] {
        b"true" | b"yes" | b"on" | b"1" => Some(true),
        b"false" | b"no" | b"off" | b"0" | b"" => Some(false),
        _ => None,
    }
}

/// The columns that text takes on a terminal.
pub fn width(text: &[u8]) -> usize {
    if text.is_ascii() {
        text.len()
    } else {
        text.chars().map(|c| c.width().unwrap_or(0)).sum()
    }
}

/// The longest run of `pieces` that fits, in bytes.
fn fitting(pieces: impl Iterator<Item = (usize, usize, char)>, mut columns: usize) -> usize {
    let fits = |&(_, _, c): &(usize, usize, char)| {
        columns
            .checked_sub(c.width().unwrap_or(0))
            .map(|left| columns = left)
            .is_some()
    };
    pieces
        .take_while(fits)
        .map(|(start, end, _)| end - start)
        .sum()
}

pub fn first_columns(text: &[u8], columns: usize) -> &[u8] {
    &text[..fitting(text.char_indices(), columns)]
}

pub fn last_columns(text: &[u8], columns: usize) -> &[u8] {
    &text[text.len() - fitting(text.char_indices().rev(), columns)..]
}

/// `text`, with blanks after it up to `columns`.
pub fn padded(text: &[u8], columns: usize) -> Vec<u8> {
    bytes![text, " ".repeat(columns.saturating_sub(width(text)))]
}
