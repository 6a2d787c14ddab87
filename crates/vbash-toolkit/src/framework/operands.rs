//! Counting operands and listing input files, with GNU's messages.

use vbash_kernel::{Buffer, Error, Lease, Result, ResultExt};

use super::{Context, quote, quote_value};

/// The complaint about one operand too many.
pub fn extra_operand(operand: &[u8]) -> Error {
    Error::usage(format_args!("extra operand {}", quote_value(operand)))
}

/// Refuses more than `most` operands.
pub fn limit_operands(operands: &[Vec<u8>], most: usize) -> Result<()> {
    match operands.get(most) {
        Some(extra) => Err(extra_operand(extra)),
        None => Ok(()),
    }
}

/// Refuses fewer than `fewest` operands.
pub fn require_operands(operands: &[Vec<u8>], fewest: usize) -> Result<()> {
    if operands.len() >= fewest {
        return Ok(());
    }
    match operands.last() {
        Some(last) => Err(Error::usage(format_args!(
            "missing operand after {}",
            quote_value(last)
        ))),
        None => Err(Error::usage("missing operand")),
    }
}

/// Refuses fewer than `fewest` operands, and more than `most`.
pub fn expect_operands(operands: &[Vec<u8>], fewest: usize, most: usize) -> Result<()> {
    limit_operands(operands, most)?;
    require_operands(operands, fewest)
}

/// Exactly two operands.
pub fn two_operands(operands: &[Vec<u8>]) -> Result<[&[u8]; 2]> {
    expect_operands(operands, 2, 2)?;
    Ok([&operands[0], &operands[1]])
}

/// The names of `files`, or `-` if there is none.
pub fn or_stdin(files: &[Vec<u8>]) -> impl Iterator<Item = &[u8]> {
    let stdin = files.is_empty().then_some(&b"-"[..]);
    files.iter().map(Vec::as_slice).chain(stdin)
}

/// The names in the file of `--files0-from`.
pub fn listed_files(cx: &Context, list: &[u8], operands: &[Vec<u8>]) -> Result<Buffer<Vec<u8>>> {
    if let Some(extra) = operands.first() {
        return Err(Error::usage(format_args!(
            "extra operand {}\nfile operands cannot be combined with --files0-from",
            quote(extra)
        )));
    }
    let cannot_open = || format!("cannot open {} for reading", quote(list));
    let mut input = cx.input(list).context(cannot_open)?;
    let mut names = Buffer::new();
    while let Some(name) = input.record(0)? {
        names.hold(Lease::new(name.len())?);
        let name = name.strip_suffix(b"\0").unwrap_or(name);
        names.push(name.to_vec())?;
    }
    Ok(names)
}
