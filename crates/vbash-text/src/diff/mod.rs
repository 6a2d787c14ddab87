//! Commands that compare and patch files.

mod apply_patch;
mod cmp;
mod compare;
mod diff3;
mod patch;
mod ranges;
mod sdiff;

use vbash_toolkit::framework::Command;
use vbash_toolkit::framework::prelude::*;

/// The family's rows of the command table.
pub const COMMANDS: &[&dyn Command] = &[
    &apply_patch::APPLY_PATCH,
    &cmp::CMP,
    &compare::DIFF,
    &diff3::DIFF3,
    &patch::PATCH,
    &sdiff::SDIFF,
];

/// GNU's test: a NUL in the first block.
fn looks_binary(start: &[u8]) -> bool {
    start[..start.len().min(4096)].contains(&0)
}

/// Drops each carriage return that comes before a newline.
fn strip_carriage_returns(text: &mut Buffer) -> Result<()> {
    let (mut read, mut written) = (0, 0);
    while read < text.len() {
        let end = text[read..].find("\r\n").map_or(text.len(), |at| read + at);
        tick_bytes(end - read)?;
        text.copy_within(read..end, written);
        (read, written) = (end + 1, written + end - read);
    }
    text.truncate(written);
    Ok(())
}

/// `text`, in quotes if a shell needs them.
fn shell_word(text: &[u8]) -> Vec<u8> {
    let is_special = text.find_byteset(" \t\r\n!\"$&'()*;<=>?[\\^`|").is_some()
        || matches!(text, [] | [b'#' | b'~', ..]);
    match text.contains(&b'\'') {
        _ if !is_special => text.into(),
        true if text.find_byteset("!\"$&()*;<=>?[\\^`|").is_none() => [b"\"", text, b"\""].concat(),
        _ => [b"'", &text.replace("'", "'\\''")[..], b"'"].concat(),
    }
}

fn usage_hint(name: &str) -> String {
    format!("{name}: Try '{name} --help' for more information.")
}

fn missing_operand(cx: &Context, last_argument: Option<&Vec<u8>>) -> Error {
    let last = last_argument.map_or(cx.name().as_bytes(), |last| last);
    Error::usage(format_args!("missing operand after '{}'", last.as_bstr()))
}

fn extra_operand(operand: &[u8]) -> Error {
    Error::usage(format_args!("extra operand '{}'", operand.as_bstr()))
}
