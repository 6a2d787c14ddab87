//! Counting operands and listing input files, with GNU's messages.

use vbash_kernel::{Buffer, Error, Lease, Result, ResultExt};

use super::{Context, quote, quote_value};

/// The complaint about one operand too many.
pub fn extra_operand(operand: &[u8]) -> Error {
    Error::usage(format_args!("extra operand {}", quote_value(operand)))
}

/// Refuses more than `most` operands.
pub fn limit_operands(operands: &[Vec<u8>], most: usize) -> Result<()> {
    operands
        .get(most)
        .map_or(Ok(()), |extra| Err(extra_operand(extra)))
}

/// Refuses fewer than `fewest` operands.
pub fn require_operands(operands: &[Vec<u8>], fewest: usize) -> Result<()> {
    match operands.last() {
        _ if operands.len() >= fewest => Ok(()),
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
    require_operands(operands, 2)
        .and(limit_operands(operands, 2))
        .map(|()| [&operands[0][..], &operands[1][..]])
}

/// The names of `files`, or `-` if there is none.
pub fn or_stdin(files: &[Vec<u8>]) -> impl Iterator<Item = &[u8]> {
    files
        .iter()
        .map(Vec::as_slice)
        .chain(files.is_empty().then_some(&b"-"[..]))
}

/// The names in the file of `--files0-from`.
pub fn listed_files(cx: &Context, list: &[u8], operands: &[Vec<u8>]) -> Result<Buffer<Vec<u8>>> {
    if let Some(extra) = operands.first() {
        return Err(Error::usage(format_args!(
            "extra operand {}\nfile operands cannot be combined with --files0-from",
            quote(extra)
        )));
    }
    let mut input = cx
        .input(list)
        .context(|| format!("cannot open {} for reading", quote(list)))?;
    let mut names = Buffer::new();
    while let Some(name) = input.record(0)? {
        names.hold(Lease::new(name.len())?);
        names.push(name.strip_suffix(b"\0").unwrap_or(name).to_vec())?;
    }
    Ok(names)
}
