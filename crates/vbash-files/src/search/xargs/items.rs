//! Splitting xargs's input into items.

use vbash_toolkit::framework::prelude::*;

use super::options::{Grouping, Settings};

pub(super) struct Item {
    pub(super) text: Vec<u8>,
    /// Whether it ends a line, for `-L`. A trailing blank carries a line on.
    pub(super) ends_line: bool,
}

pub(super) struct Items<'a> {
    cx: &'a Context<'a>,
    settings: &'a Settings,
    input: Input,
    /// An item this long is an error.
    limit: usize,
    has_warned_of_nul: bool,
}

impl<'a> Items<'a> {
    pub(super) fn new(
        cx: &'a Context<'a>,
        settings: &'a Settings,
        input: Input,
        limit: usize,
    ) -> Self {
        Self {
            cx,
            settings,
            input,
            limit,
            has_warned_of_nul: false,
        }
    }

    pub(super) fn next(&mut self) -> Result<Option<Item>> {
        let item = match self.settings.delimiter {
            Some(delimiter) => self.delimited(delimiter)?,
            None => self
                .quoted()?
                .filter(|item| Some(&item.text) != self.settings.end_marker.as_ref()),
        };
        let Some(mut item) = item else {
            return Ok(None);
        };
        if let Some(nul) = item.text.find_byte(0) {
            item.text.truncate(nul);
            if !std::mem::replace(&mut self.has_warned_of_nul, true) {
                self.cx.warn(
                    "WARNING: a NUL character occurred in the input.  It cannot be passed through in the argument \
                     list.  Did you mean to use the --null option?",
                )?;
            }
        }
        Ok(Some(item))
    }

    #[inline]
    fn byte(&mut self) -> Result<Option<u8>> {
        let byte = self.input.peek(1)?.first().copied();
        self.input.consume(1);
        Ok(byte)
    }

    #[inline]
    fn append(&self, text: &mut Vec<u8>, byte: u8) -> Result<()> {
        text.push(byte);
        if text.len() < self.limit {
            Ok(())
        } else {
            Err(Error::new("argument line too long"))
        }
    }

    fn delimited(&mut self, delimiter: u8) -> Result<Option<Item>> {
        let mut text = Vec::new();
        loop {
            match self.byte()? {
                None if text.is_empty() => return Ok(None),
                Some(byte) if byte != delimiter => self.append(&mut text, byte)?,
                _ => {
                    return Ok(Some(Item {
                        text,
                        ends_line: true,
                    }));
                }
            }
        }
    }

    fn quoted(&mut self) -> Result<Option<Item>> {
        let splits_at_blanks = !matches!(self.settings.grouping, Grouping::Replacing(_));
        let (mut text, mut has_started) = (Vec::new(), false);
        while let Some(byte) = self.byte()? {
            match byte {
                b' ' | b'\t'..=b'\r' if !has_started => continue,
                b'\n' => {
                    return Ok(Some(Item {
                        text,
                        ends_line: true,
                    }));
                }
                b' ' | b'\t' if splits_at_blanks => {
                    return Ok(Some(Item {
                        text,
                        ends_line: false,
                    }));
                }
                b'\'' | b'"' => self.append_through(byte, &mut text)?,
                b'\\' => self
                    .byte()?
                    .map_or(Ok(()), |escaped| self.append(&mut text, escaped))?,
                _ => self.append(&mut text, byte)?,
            }
            has_started = true;
        }
        Ok((!text.is_empty()).then_some(Item {
            text,
            ends_line: true,
        }))
    }

    fn append_through(&mut self, quote: u8, text: &mut Vec<u8>) -> Result<()> {
        while let Some(byte) = self.byte()?.filter(|&byte| byte != b'\n') {
            if byte == quote {
                return Ok(());
            }
            self.append(text, byte)?;
        }
        let kind = if quote == b'"' { "double" } else { "single" };
        Err(Error::new(format_args!(
            "unmatched {kind} quote; by default quotes are special to xargs unless you use the -0 option"
        )))
    }
}
