//! The three ways to print a line, as commands and as suffixes.

use vbash_toolkit::framework::prelude::*;

use super::Editor;

/// Where `l` folds a line.
const LIST_WIDTH: usize = 72;

#[derive(Clone, Copy, Default, PartialEq)]
pub(super) struct Print {
    plain: bool,
    list: bool,
    number: bool,
}

impl Print {
    pub(super) fn with(mut self, letter: u8) -> Self {
        self.add(letter);
        self
    }

    /// Tells whether `letter` is a suffix that was not there yet.
    pub(super) fn add(&mut self, letter: u8) -> bool {
        let flag = match letter {
            b'p' => &mut self.plain,
            b'l' => &mut self.list,
            b'n' => &mut self.number,
            _ => return false,
        };
        !std::mem::replace(flag, true)
    }

    pub(super) fn is_wanted(self) -> bool {
        self != Self::default()
    }
}

pub(super) fn invalid_suffix() -> Error {
    Error::new("Invalid command suffix")
}

impl Editor<'_> {
    /// Reads the end of a command.
    pub(super) fn suffix(&mut self) -> Result<Print> {
        let mut print = Print::default();
        while let Some(letter) = self.command.next() {
            if !print.add(letter) {
                return Err(invalid_suffix());
            }
        }
        Ok(print)
    }

    pub(super) fn print(&mut self, (first, last): (usize, usize), how: Print) -> Result<()> {
        if first == 0 {
            return Err(super::address::invalid_address());
        }
        let out = &self.cx.out;
        for number in first..=last {
            self.lines.current = number;
            if how.number {
                write!(out, "{number}\t")?;
            }
            if how.list {
                list(out, self.lines.text(number), if how.number { 8 } else { 0 })?;
            } else {
                out.line(self.lines.text(number))?;
            }
        }
        Ok(())
    }
}

fn list(out: &Output, text: &[u8], mut column: usize) -> Result<()> {
    for &byte in text {
        if column >= LIST_WIDTH {
            out.write(b"\\\n")?;
            column = 0;
        }
        let shown = match byte {
            b'$' | b'\\' => format!("\\{}", char::from(byte)),
            7..=13 => format!("\\{}", char::from(b"abtnvfr"[usize::from(byte - 7)])),
            b' '..=b'~' => char::from(byte).into(),
            _ => format!("\\{byte:03o}"),
        };
        out.write(shown.as_bytes())?;
        column += shown.len();
    }
    out.line(b"$")
}
