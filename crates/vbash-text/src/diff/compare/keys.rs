//! What is left of a line to compare, once the differences that do not count are taken out.

use vbash_toolkit::format::{Sink, is_space};
use vbash_toolkit::framework::prelude::*;

/// Which blanks are ignored.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Blanks {
    #[default]
    None,
    Trailing,
    Amount,
    All,
}

#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(super) struct Equality {
    pub(super) ignores_case: bool,
    pub(super) expands_tabs: bool,
    pub(super) blanks: Blanks,
}

impl Equality {
    pub(super) fn ignore(&mut self, blanks: Blanks) {
        self.blanks = self.blanks.max(blanks);
    }

    pub(super) fn is_exact(self) -> bool {
        self == Self::default()
    }

    /// A text with one line for each of `lines`.
    pub(super) fn keys(self, lines: &[&[u8]], tab_size: usize) -> Result<Buffer> {
        let mut keys = Buffer::new();
        for &line in lines {
            let start = keys.len();
            if self.blanks == Blanks::None {
                self.push_key(line, tab_size, &mut keys)?;
            } else {
                self.push_key(trim_end(line), tab_size, &mut keys)?;
                keys.push(b'\n')?;
            }
            if self.ignores_case {
                keys[start..].make_ascii_lowercase();
            }
        }
        Ok(keys)
    }

    fn push_key(self, text: &[u8], tab_size: usize, key: &mut Buffer) -> Result<()> {
        let (mut column, mut after_blank) = (0usize, false);
        for &byte in text {
            tick()?;
            let was_blank = std::mem::replace(&mut after_blank, is_space(byte));
            match self.blanks {
                Blanks::All if after_blank => {}
                Blanks::Amount if after_blank && was_blank => {}
                Blanks::Amount if after_blank => key.push(b' ')?,
                _ if byte == b'\t' && self.expands_tabs => {
                    key.fill(b' ', tab_size - column % tab_size)?
                }
                _ => key.push(byte)?,
            }
            column = next_column(column, byte, tab_size);
        }
        Ok(())
    }
}

fn next_column(column: usize, byte: u8, tab_size: usize) -> usize {
    match byte {
        b'\t' | b'\r' => 0,
        0x08 => (column + tab_size - 1) % tab_size,
        _ => column + 1,
    }
}

pub(super) fn trim_end(text: &[u8]) -> &[u8] {
    &text[..text
        .iter()
        .rposition(|&byte| !is_space(byte))
        .map_or(0, |last| last + 1)]
}
