//! The blocks of a `GIT binary patch`: deflated, and then in base 85.

use crate::prelude::*;
use crate::store::{Inflater, apply_delta};

const DIGITS: &[u8; 85] =
    b"0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz!#$%&()*+-;<=>?@^_`{|}~";

/// What the patch that starts at `lines` makes of `old`. Its second block undoes the first.
pub(super) fn apply(lines: &[&[u8]], old: &[u8], is_reversed: bool) -> Result<Option<Buffer>> {
    let mut blocks = lines.split(|line| line.trim_ascii().is_empty());
    let Some([heading, rows @ ..]) = blocks.nth(usize::from(is_reversed)) else {
        return Ok(None);
    };
    let Some((kind, size)) = heading.trim_ascii().split_once_str(" ") else {
        return Ok(None);
    };
    let mut deflated = Buffer::new();
    for row in rows {
        tick()?;
        match decode_row(row.trim_ascii()) {
            Some(bytes) => deflated.extend_from_slice(&bytes)?,
            None => return Ok(None),
        }
    }
    let Some(size) = number(size) else {
        return Ok(None);
    };
    let mut inflater = Inflater::new();
    let mut stream = inflater.start(size)?;
    while !stream.is_finished() {
        if !stream.feed(&deflated[stream.consumed() as usize..])? {
            return Ok(None);
        }
    }
    match kind {
        b"literal" => Ok(Some(stream.into_output())),
        b"delta" => apply_delta(old, &stream.into_output()),
        _ => Ok(None),
    }
}

/// A letter gives the number of bytes, and each five digits hold four of them.
fn decode_row(row: &[u8]) -> Option<Vec<u8>> {
    let (length, digits) = match row.split_first()? {
        (letter @ b'A'..=b'Z', digits) => (usize::from(letter - b'A') + 1, digits),
        (letter @ b'a'..=b'z', digits) => (usize::from(letter - b'a') + 27, digits),
        _ => return None,
    };
    if digits.len() != 5 * length.div_ceil(4) {
        return None;
    }
    let mut bytes = Vec::new();
    for group in digits.chunks(5) {
        let mut value = 0_u32;
        for &digit in group {
            value = value
                .checked_mul(85)?
                .checked_add(DIGITS.find_byte(digit)? as u32)?;
        }
        bytes.extend(value.to_be_bytes());
    }
    bytes.truncate(length);
    Some(bytes)
}
