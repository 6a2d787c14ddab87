//! What the dump commands share: files read as one stream, and C's numbers.

use std::io::SeekFrom;

use vbash_toolkit::framework::prelude::*;

pub(super) const CONTROL_NAMES: [&str; 32] = [
    "nul", "soh", "stx", "etx", "eot", "enq", "ack", "bel", "bs", "ht", "nl", "vt", "ff", "cr",
    "so", "si", "dle", "dc1", "dc2", "dc3", "dc4", "nak", "syn", "etb", "can", "em", "sub", "esc",
    "fs", "gs", "rs", "us",
];

/// Files read one after the other. One that fails is reported and passed over.
pub(super) struct Joined<'a> {
    cx: &'a Context<'a>,
    names: std::vec::IntoIter<Vec<u8>>,
    current: Option<(Vec<u8>, Input)>,
    /// How many more bytes may be read.
    limit: u64,
    pub(super) has_opened_any: bool,
}

impl<'a> Joined<'a> {
    pub(super) fn new(cx: &'a Context<'a>, names: Operands, limit: Option<u64>) -> Result<Self> {
        let names = if names.is_empty() {
            vec![b"-".to_vec()]
        } else {
            names
        }
        .into_iter();
        let mut joined = Self {
            cx,
            names,
            current: None,
            limit: limit.unwrap_or(u64::MAX),
            has_opened_any: false,
        };
        joined.open_next()?;
        Ok(joined)
    }

    fn open_next(&mut self) -> Result<()> {
        self.current = None;
        for name in self.names.by_ref() {
            if let Some(input) = self
                .cx
                .attempt(self.cx.input(&name).context(|| quote_if_needed(&name)))?
            {
                (self.current, self.has_opened_any) = (Some((name, input)), true);
                break;
            }
        }
        Ok(())
    }

    /// Gives `take` up to `wanted` bytes, in pieces, and tells how many there were.
    fn read(&mut self, wanted: u64, mut take: impl FnMut(&[u8]) -> Result<()>) -> Result<u64> {
        let mut left = wanted;
        while let Some((name, input)) = self.current.as_mut().filter(|_| left > 0) {
            tick()?;
            match self
                .cx
                .attempt(input.peek(1).context(|| quote_if_needed(name)))?
            {
                Some(bytes @ [_, ..]) => {
                    let count = left.min(bytes.len() as u64);
                    take(&bytes[..count as usize])?;
                    input.consume(count as usize);
                    left -= count;
                }
                _ => self.open_next()?,
            }
        }
        Ok(wanted - left)
    }

    /// Passes over up to `count` bytes, and tells how many there were.
    pub(super) fn skip(&mut self, count: u64) -> Result<u64> {
        let mut sought = 0;
        if let Some((_, input)) = self.current.as_mut().filter(|_| count > 0)
            && let Some(size) = input
                .file()
                .metadata()
                .optional()?
                .filter(Metadata::is_file)
                .map(|file| file.size)
            && let Some(position) = input.seek(SeekFrom::Current(0)).optional()?
        {
            sought = count.min(size.saturating_sub(position));
            input.seek(SeekFrom::Start(position + sought))?;
        }
        Ok(sought + self.read(count - sought, |_| Ok(()))?)
    }

    /// Replaces `block` with the next `len` bytes, or with what is left, and tells whether there was any.
    pub(super) fn next_block(&mut self, block: &mut Buffer, len: usize) -> Result<bool> {
        block.clear();
        self.limit -= self.read(self.limit.min(len as u64), |bytes| {
            block.extend_from_slice(bytes)
        })?;
        Ok(!block.is_empty())
    }
}

/// The number that starts `text`, in C's notation for base 8, 10 or 16, and what follows it.
pub(super) fn split_c_number(text: &[u8], default_radix: u32) -> (Option<u64>, &[u8]) {
    let (radix, text) = match text {
        [b'0', b'x' | b'X', digits @ ..] => (16, digits),
        [b'0', ..] => (8, text),
        _ => (default_radix, text),
    };
    let (digits, rest) = text.split_at(
        text.iter()
            .take_while(|&&byte| char::from(byte).is_digit(radix))
            .count(),
    );
    (
        str::from_utf8(digits)
            .ok()
            .and_then(|digits| u64::from_str_radix(digits, radix).ok()),
        rest,
    )
}

/// A count in C's notation, with a suffix such as `K`.
pub(super) fn parse_count(text: &[u8]) -> Option<u64> {
    let (number, suffix) = split_c_number(text.strip_prefix(b"+").unwrap_or(text), 10);
    let scale = match suffix {
        [] => 1,
        [digit, ..] if digit.is_ascii_digit() => return None,
        _ => parse_size(suffix, "").ok()?,
    };
    number?.checked_mul(scale)
}

/// Writes `number` at the end of `field`, with at least `min_digits` digits, and gives them.
#[inline]
pub(super) fn digits<const RADIX: u64>(
    field: &mut [u8; 24],
    mut number: u64,
    min_digits: usize,
) -> &[u8] {
    let mut start = field.len();
    while number > 0 || field.len() - start < min_digits {
        start -= 1;
        field[start] = b"0123456789abcdef"[(number % RADIX) as usize];
        number /= RADIX;
    }
    &field[start..]
}

pub(super) fn is_printable(byte: u8) -> bool {
    matches!(byte, b' '..=b'~')
}

/// The byte, or a dot in place of one that does not print.
pub(super) fn or_dot(byte: u8) -> u8 {
    if is_printable(byte) { byte } else { b'.' }
}

/// The byte as itself, as a C escape or in octal.
pub(super) fn c_character(field: &mut [u8; 24], byte: u8) -> &[u8] {
    match b"\0\x07\x08\t\n\x0b\x0c\r".find_byte(byte) {
        Some(index) => &br"\0\a\b\t\n\v\f\r"[index * 2..][..2],
        None if is_printable(byte) => {
            field[0] = byte;
            &field[..1]
        }
        None => digits::<8>(field, byte.into(), 3),
    }
}

/// An unsigned little-endian number of up to eight bytes.
#[inline]
pub(super) fn little_endian(bytes: &[u8]) -> u64 {
    bytes
        .iter()
        .rev()
        .fold(0, |number, &byte| number << 8 | u64::from(byte))
}

/// The signed value of a number of `size` bytes.
pub(super) fn sign_extend(number: u64, size: usize) -> i64 {
    let spare_bits = 64 - size * 8;
    (number << spare_bits) as i64 >> spare_bits
}
