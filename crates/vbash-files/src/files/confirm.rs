//! The questions that `-i` asks.

use std::fmt::Display;

use vbash_toolkit::framework::prelude::*;

/// Asks on standard error, and reads one line of standard input. Only `y` or `Y` at its start agrees.
pub(super) fn confirm(cx: &Context, question: impl Display) -> Result<bool> {
    cx.write_stderr(format!("{}: {question}? ", cx.name()).as_bytes())?;
    let mut first = None;
    let mut byte = [0];
    while cx
        .fd(0)
        .and_then(|input| input.read(&mut byte))
        .optional()?
        == Some(1)
        && byte != *b"\n"
    {
        first = first.or(Some(byte[0]));
    }
    Ok(matches!(first, Some(b'y' | b'Y')))
}
