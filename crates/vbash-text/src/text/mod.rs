//! Commands that filter and rearrange text.

mod cat;
mod col;
mod colrm;
mod column;
mod comm;
mod csplit;
mod cut;
mod ed;
mod ends;
mod fields;
mod fmt;
mod fold;
mod iconv;
mod join;
mod line_endings;
mod look;
mod marks;
mod nl;
mod numfmt;
mod paste;
mod pr;
mod rev;
mod seq;
mod shuf;
mod sort;
mod split;
mod sponge;
mod strings;
mod tabs;
mod tac;
mod tee;
mod template;
mod tr;
mod tsort;
mod uniq;
mod wc;

use std::ops::RangeBounds;

use vbash_toolkit::framework::prelude::*;
use vbash_toolkit::framework::{Command, extra_operand, or_stdin, two_operands};

/// The family's rows of the command table.
pub const COMMANDS: &[&dyn Command] = &[
    &cat::CAT,
    &col::COL,
    &colrm::COLRM,
    &column::COLUMN,
    &comm::COMM,
    &csplit::CSPLIT,
    &cut::CUT,
    &line_endings::DOS2UNIX,
    &ed::ED,
    &tabs::EXPAND,
    &fmt::FMT,
    &fold::FOLD,
    &ends::HEAD,
    &iconv::ICONV,
    &join::JOIN,
    &look::LOOK,
    &nl::NL,
    &numfmt::NUMFMT,
    &paste::PASTE,
    &pr::PR,
    &rev::REV,
    &seq::SEQ,
    &shuf::SHUF,
    &sort::SORT,
    &split::SPLIT,
    &sponge::SPONGE,
    &strings::STRINGS,
    &tac::TAC,
    &ends::TAIL,
    &tee::TEE,
    &tr::TR,
    &tsort::TSORT,
    &tabs::UNEXPAND,
    &uniq::UNIQ,
    &line_endings::UNIX2DOS,
    &wc::WC,
];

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

/// The lines of `text`, with their terminators.
fn index_lines(text: &[u8], terminator: u8) -> Result<Buffer<&[u8]>> {
    let mut lines = Buffer::new();
    for line in marks::lines(text, terminator) {
        tick_bytes(line.len)?;
        lines.push(line.onward.get(..=line.len).unwrap_or(line.onward))?;
    }
    Ok(lines)
}

/// Opens an input, or fails with `name: cause`.
fn open(cx: &Context, name: &[u8]) -> Result<Input> {
    cx.input(name).context(|| quote_if_needed(name))
}

/// The file `name`, or standard output if there is none. The caller finishes it.
fn output_to<'a>(cx: &'a Context<'a>, name: Option<&[u8]>) -> Result<Destination<'a>> {
    Destination::open(cx, name).context(|| quote_if_needed(name.unwrap_or_default()))
}

/// A decimal number in `range`, or the error `{complaint}: ‘text’`.
fn parse_within(text: &[u8], range: impl RangeBounds<usize>, complaint: &str) -> Result<usize> {
    let number = usize::try_from(parse_number::<u128>(text, complaint)?).ok();
    number
        .filter(|number| range.contains(number))
        .ok_or_else(|| out_of_range(text, complaint))
}

fn out_of_range(text: &[u8], complaint: &str) -> Error {
    Error::new(format_args!(
        "{complaint}: {}: Numerical result out of range",
        quote_value(text)
    ))
}
