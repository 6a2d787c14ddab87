//! Comparing lines and reading patches, for diff, patch and git.
//!
//! [`engine`] finds what differs between lists of lines. [`patchfile`] reads patches and applies their hunks.

pub mod engine;
mod names;
pub mod patchfile;

use bstr::ByteSlice;

pub use self::names::quote_name;

/// A line without its newline.
#[inline]
pub fn chomp(line: &[u8]) -> &[u8] {
    line.strip_suffix(b"\n").unwrap_or(line)
}

/// The number that `text` starts with, and the rest. It is small enough for sums of a few not to overflow.
pub fn leading_number(text: &[u8]) -> Option<(usize, &[u8])> {
    let (digits, rest) =
        text.split_at(text.iter().take_while(|byte| byte.is_ascii_digit()).count());
    Some((
        digits
            .to_str()
            .ok()?
            .parse()
            .ok()
            .filter(|&number| number <= usize::MAX >> 4)?,
        rest,
    ))
}
