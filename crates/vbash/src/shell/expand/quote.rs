//! The ways in which the shell quotes text that it prints.

use bstr::ByteSlice;
use vbash_kernel::{Result, tick};
use vbash_toolkit::format::{self, Dialect};

use crate::shell::Shell;
use crate::text::{Buffer, Text};

/// All but `Single` use `$'...'` for text that is not printable.
#[derive(Clone, Copy, PartialEq)]
pub(in crate::shell) enum Quoting {
    Single,
    /// Single quotes, as `${name@Q}` gives.
    Reusable,
    Double,
    /// Single quotes if the text needs any, as `set` prints.
    IfNeeded,
    /// The same, for `set -x`, which shows an empty word and prefers single quotes to `$'...'`.
    Trace,
    /// Double quotes if the text needs any, as for a subscript.
    Key,
    /// No other quotes.
    Printable,
}

/// The value of `$'...'`, which ends at the first NUL.
pub(crate) fn decode_ansi_c(text: &[u8], is_utf8: bool) -> Result<Text> {
    let mut decoded = Buffer::default();
    format::unescape(text, Dialect::DollarQuote, is_utf8, &mut decoded)?;
    decoded.truncate(decoded.find_byte(0).unwrap_or(decoded.len()));
    Text::from_buffer(decoded)
}

fn has_special_characters(text: &[u8]) -> bool {
    text.find_byteset(" \t\n'\"\\|&;()<>!{}*[?]^$`").is_some()
        || matches!(text.first(), Some(b'~' | b'#'))
        || text.contains_str("=~")
        || text.contains_str(":~")
}

fn enclose(
    text: &[u8],
    quote: &[u8],
    special: &[u8],
    escape: [&[u8]; 2],
    output: &mut Buffer,
) -> Result<()> {
    output.extend(quote)?;
    for piece in text.split_inclusive(|byte| special.contains(byte)) {
        tick()?;
        match piece.split_last() {
            Some((last, before)) if special.contains(last) => {
                output.put(&[before, escape[0], &[*last], escape[1]])?
            }
            _ => output.extend(piece)?,
        }
    }
    output.extend(quote)
}

impl Shell<'_> {
    pub(in crate::shell) fn quote(
        &self,
        text: &[u8],
        quoting: Quoting,
        output: &mut Buffer,
    ) -> Result<()> {
        let (is_utf8, is_special) = (
            self.is_utf8(),
            has_special_characters(text) || (quoting == Quoting::Key && text == b"@"),
        );
        let prefers_single = quoting == Quoting::Single
            || (quoting == Quoting::Trace && (is_special || text.is_empty()));
        match quoting {
            _ if !prefers_single && format::needs_ansi_c_quotes(text, is_utf8) => {
                format::ansi_c_quote(text, is_utf8, output)
            }
            Quoting::Printable => output.extend(text),
            Quoting::Key | Quoting::IfNeeded | Quoting::Trace if !is_special && !prefers_single => {
                output.extend(text)
            }
            Quoting::Double | Quoting::Key => enclose(text, b"\"", b"\"$`\\", [b"\\", b""], output),
            _ if text == b"'" => output.extend(b"\\'"),
            _ => enclose(text, b"'", b"'", [b"'\\", b"'"], output),
        }
    }

    pub(in crate::shell) fn quoted(&self, text: &[u8], quoting: Quoting) -> Result<Text> {
        let mut output = Buffer::default();
        self.quote(text, quoting, &mut output)?;
        Text::from_buffer(output)
    }
}
