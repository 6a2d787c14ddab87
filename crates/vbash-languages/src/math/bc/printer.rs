//! Output, with long lines broken by a backslash.

use vbash_toolkit::framework::prelude::*;

const DEFAULT_LINE_LENGTH: i64 = 70;

pub(super) struct Printer {
    out: Output,
    /// The bytes that fit before the backslash.
    room: usize,
    column: usize,
}

impl Printer {
    pub(super) fn new(cx: &Context) -> Self {
        let setting = cx
            .var("BC_LINE_LENGTH")
            .map(|text| text.to_str_lossy().parse().unwrap_or(0));
        // The length counts the backslash and the newline.
        let room = match setting {
            Some(0) => usize::MAX,
            _ => {
                setting
                    .filter(|&length| length >= 3)
                    .unwrap_or(DEFAULT_LINE_LENGTH) as usize
                    - 2
            }
        };
        Self {
            out: cx.out.clone(),
            room,
            column: 0,
        }
    }

    pub(super) fn put(&mut self, text: &[u8]) -> Result<()> {
        for &byte in text {
            if self.column == self.room && byte != b'\n' {
                self.out.write(b"\\\n")?;
                self.column = 0;
            }
            self.column = if byte == b'\n' { 0 } else { self.column + 1 };
            self.out.byte(byte)?;
        }
        Ok(())
    }
}
