//! Commands that filter and rearrange text.

mod cat;
mod cut;
mod ends;
mod fields;
mod seq;
pub(crate) mod sort;
mod tee;
mod tr;
mod uniq;
mod wc;

use crate::framework::Command;
use crate::framework::prelude::*;

pub(crate) const COMMANDS: &[&dyn Command] =
    &[&cat::CAT, &cut::CUT, &ends::HEAD, &seq::SEQ, &sort::SORT, &ends::TAIL, &tee::TEE, &tr::TR, &uniq::UNIQ, &wc::WC];

/// The byte that ends a line: NUL after `-z`.
fn terminator(zero_terminated: bool) -> u8 {
    if zero_terminated { 0 } else { b'\n' }
}

fn without_terminator(record: &[u8], terminator: u8) -> &[u8] {
    record.strip_suffix(&[terminator]).unwrap_or(record)
}

fn is_blank(byte: &u8) -> bool {
    matches!(byte, b' ' | b'\t' | b'\n')
}

fn extra_operand(operand: &[u8]) -> Error {
    Error::usage(format_args!("extra operand {}", quote_value(operand)))
}

/// The names in the file of `--files0-from`.
fn listed_files(cx: &Context, list: &[u8], operands: &[Vec<u8>]) -> Result<Buffer<Vec<u8>>> {
    if let Some(extra) = operands.first() {
        return Err(Error::usage(format_args!(
            "extra operand {}\nfile operands cannot be combined with --files0-from",
            quote(extra)
        )));
    }
    let mut input = cx.input(list).context(|| format!("cannot open {} for reading", quote(list)))?;
    let mut names = Buffer::new();
    while let Some(name) = input.record(0)? {
        names.hold(Lease::new(name.len())?);
        names.push(without_terminator(name, 0).to_vec())?;
    }
    Ok(names)
}
