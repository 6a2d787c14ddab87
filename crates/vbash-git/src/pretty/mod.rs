//! Showing commits and messages.

pub mod date;
mod decorations;
mod graph;
mod history;
mod mailmap;
mod placeholders;
mod style;

use unicode_width::UnicodeWidthChar;

pub use self::graph::Graph;
pub use self::history::{History, Merges};
pub use self::mailmap::Mailmap;
pub use self::style::{HasStyle, Layout, Printer, Shown, Style};
use crate::prelude::*;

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
