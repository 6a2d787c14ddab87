//! Lines of a patch, as they are or for a terminal.

use std::io::{self, Write};

use bstr::ByteSlice;

pub(super) const PLAIN: &str = "";
pub(super) const BOLD: &str = "1";
pub(super) const RED: &str = "31";
pub(super) const GREEN: &str = "32";
pub(super) const CYAN: &str = "36";

pub(super) struct Printer<'a> {
    pub out: &'a mut dyn Write,
    is_colored: bool,
    /// The start of a character that the last piece cut.
    held: Vec<u8>,
}

impl<'a> Printer<'a> {
    pub fn new(out: &'a mut dyn Write, is_colored: bool) -> Self {
        Self {
            out,
            is_colored,
            held: Vec::new(),
        }
    }

    pub fn line(&mut self, color: &str, text: &str) -> io::Result<()> {
        self.start_line(color)?;
        self.piece(text.as_bytes())?;
        self.end_line()
    }

    pub fn start_line(&mut self, color: &str) -> io::Result<()> {
        if self.is_colored {
            write!(self.out, "\x1b[{color}m")?;
        }
        Ok(())
    }

    pub fn piece(&mut self, bytes: &[u8]) -> io::Result<()> {
        if !self.is_colored {
            return self.out.write_all(bytes);
        }
        let mut text = std::mem::take(&mut self.held);
        text.extend_from_slice(bytes);
        if let (None, cut) = bstr::decode_last_utf8(&text) {
            self.held = text.split_off(text.len() - cut);
        }
        self.show(&text)
    }

    pub fn end_line(&mut self) -> io::Result<()> {
        if self.is_colored {
            let held = std::mem::take(&mut self.held);
            self.show(&held)?;
            self.out.write_all(b"\x1b[m")?;
        }
        self.out.write_all(b"\n")
    }

    /// A file's own escapes could hide its lines from the reviewer.
    fn show(&mut self, text: &[u8]) -> io::Result<()> {
        self.out.write_all(visible(&text.to_str_lossy()).as_bytes())
    }
}

/// A command's text, with escapes for what a terminal would act on.
pub(crate) fn visible(text: &str) -> String {
    let mut visible = String::new();
    for character in text.chars() {
        if is_deceptive(character) {
            visible.extend(character.escape_debug());
        } else {
            visible.push(character);
        }
    }
    visible
}

/// Whether a terminal would act on it, or reorder the text around it.
pub(super) fn is_deceptive(c: char) -> bool {
    c.is_control() && c != '\t' || matches!(c, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
}
