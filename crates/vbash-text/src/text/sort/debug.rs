//! `sort --debug`, which underlines the part of each line that each key compares.

use unicode_width::UnicodeWidthStr;
use vbash_toolkit::framework::prelude::*;

use super::key::Key;

/// Prints a line, without its terminator, and one more for each key.
pub(super) fn annotate(
    line: &[u8],
    keys: &[Key],
    separator: Option<u8>,
    out: &Output,
) -> Result<()> {
    for &byte in line {
        // A tab is one column wide here, so that the marks line up.
        out.byte(if byte == b'\t' { b'>' } else { byte })?;
    }
    out.byte(b'\n')?;
    for key in keys {
        let compared = key.order.compared_part(key.locate(line, separator));
        let start = compared.as_ptr().addr() - line.as_ptr().addr();
        out.repeat(b' ', width(&line[..start]))?;
        match width(compared) {
            0 => out.write(b"^ no match for key")?,
            columns => out.repeat(b'_', columns)?,
        }
        out.byte(b'\n')?;
    }
    Ok(())
}

fn width(text: &[u8]) -> usize {
    let text = text.to_str_lossy();
    let mut columns = text.matches('\t').count();
    for printable in text.split(char::is_control) {
        columns += printable.width();
    }
    columns
}
