//! The ways in which two keys compare.

use std::cmp::Ordering;

use md5::{Digest, Md5};
use smallvec::SmallVec;
use vbash_toolkit::format::Float;
use vbash_toolkit::version::compare_versions;

use crate::text::is_blank;

#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(super) enum Method {
    #[default]
    Text,
    Numeric,
    General,
    Human,
    Month,
    Version,
    Random,
}

/// How one key is compared.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(super) struct Order {
    pub(super) method: Method,
    pub(super) dictionary: bool,
    pub(super) printable: bool,
    pub(super) fold_case: bool,
    pub(super) reverse: bool,
    pub(super) salt: Salt,
}

/// What a random order hashes with each key. The same source of it gives the same order as GNU's.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(super) struct Salt {
    pub(super) bytes: [u8; 16],
    /// Outside the C locale, a NUL follows the key.
    pub(super) ends_with_nul: bool,
}

/// How many bytes of text a summary holds. Its last byte is their number, or 255 if others follow.
pub(super) const SUMMARY_BYTES: usize = 7;

/// What may still tell apart keys with the same summary.
pub(super) enum Remainder {
    Nothing,
    MoreBytes,
    Unknown,
}

impl Order {
    /// A number that sorts as the key does, as far as it tells keys apart. For text, it starts at `offset`.
    #[inline]
    pub(super) fn summary(&self, key: &[u8], offset: usize) -> u64 {
        let summary = match self.method {
            Method::Text if !self.changes_text() => first_bytes(&key[offset..]),
            _ => self.derived_summary(key, offset),
        };
        if self.reverse { !summary } else { summary }
    }

    fn derived_summary(&self, key: &[u8], offset: usize) -> u64 {
        match self.method {
            Method::Text if !self.dictionary && !self.printable => {
                let mut bytes = first_bytes(&key[offset..]).to_be_bytes();
                // The last byte is a count, which is never a letter.
                bytes.make_ascii_uppercase();
                u64::from_be_bytes(bytes)
            }
            Method::Text => first_bytes(
                &self
                    .significant(key)
                    .skip(offset)
                    .take(8)
                    .collect::<SmallVec<[u8; 8]>>(),
            ),
            Method::Numeric => whole_summary(key).unwrap_or_else(|| Number::parse(key).summary()),
            Method::General => {
                // The lowest bit tells whether any of the bits that were left out is set.
                let rank = general_rank(key);
                (rank >> 64) as u64 | u64::from(rank as u64 != 0)
            }
            Method::Month => month(key),
            Method::Random => self.random_rank(key),
            Method::Human => {
                let number = Number::parse(key);
                ((number.unit_rank() + 16) as u64) << 59 | number.summary() >> 5
            }
            Method::Version => 0,
        }
    }

    fn random_rank(&self, key: &[u8]) -> u64 {
        let mut hash = Md5::new_with_prefix(self.salt.bytes);
        hash.update(self.significant(key).collect::<Vec<u8>>());
        if self.salt.ends_with_nul {
            hash.update([0]);
        }
        (u128::from_be_bytes(hash.finalize().into()) >> 64) as u64
    }

    pub(super) fn remainder(&self, summary: u64) -> Remainder {
        let summary = if self.reverse { !summary } else { summary };
        match self.method {
            Method::Text if usize::from(summary as u8) > SUMMARY_BYTES => Remainder::MoreBytes,
            Method::Numeric if !Number::is_complete(summary) => Remainder::Unknown,
            Method::General if summary & 1 == 1 => Remainder::Unknown,
            Method::Human | Method::Random | Method::Version => Remainder::Unknown,
            _ => Remainder::Nothing,
        }
    }

    pub(super) fn compare(&self, a: &[u8], b: &[u8]) -> Ordering {
        let by_summary = || self.derived_summary(a, 0).cmp(&self.derived_summary(b, 0));
        let ordering = match self.method {
            Method::Text if !self.changes_text() => a.cmp(b),
            Method::Text => self.significant(a).cmp(self.significant(b)),
            Method::Random => {
                by_summary().then_with(|| self.significant(a).cmp(self.significant(b)))
            }
            Method::Numeric => Number::parse(a).compare(&Number::parse(b)),
            Method::Human => {
                let (a, b) = (Number::parse(a), Number::parse(b));
                a.unit_rank()
                    .cmp(&b.unit_rank())
                    .then_with(|| a.compare(&b))
            }
            Method::Version if self.changes_text() => compare_versions(
                &self.significant(a).collect::<Vec<_>>(),
                &self.significant(b).collect::<Vec<_>>(),
            ),
            Method::Version => compare_versions(a, b),
            Method::General => general_rank(a).cmp(&general_rank(b)),
            Method::Month => by_summary(),
        };
        if self.reverse {
            ordering.reverse()
        } else {
            ordering
        }
    }

    /// The part of `key` that counts.
    pub(super) fn compared_part<'a>(&self, key: &'a [u8]) -> &'a [u8] {
        let trimmed = skip_blanks(key);
        let len = match self.method {
            Method::Text | Method::Random | Method::Version => return key,
            Method::General => Float::parse(trimmed).len,
            Method::Month if month(trimmed) == 0 => 0,
            Method::Month => 3,
            Method::Numeric | Method::Human => {
                let len = decimal_len(trimmed);
                let has_unit = trimmed
                    .get(len)
                    .is_some_and(|unit| b"kKMGTPEZY".contains(unit));
                len + usize::from(self.method == Method::Human && len > 0 && has_unit)
            }
        };
        &trimmed[..len]
    }

    fn changes_text(&self) -> bool {
        self.dictionary || self.printable || self.fold_case
    }

    fn significant(&self, key: &[u8]) -> impl Iterator<Item = u8> {
        let counts = |byte: &&u8| {
            if self.dictionary {
                byte.is_ascii_alphanumeric() || is_blank(byte)
            } else {
                !self.printable || matches!(byte, b' '..=b'~')
            }
        };
        key.iter().filter(counts).map(|byte| {
            if self.fold_case {
                byte.to_ascii_uppercase()
            } else {
                *byte
            }
        })
    }
}

#[inline]
fn first_bytes(text: &[u8]) -> u64 {
    // Shorter text is read in pieces that overlap, since a loop's end is hard to predict.
    let (len, byte) = (text.len(), |index: usize| {
        u64::from(text[index]) << (56 - 8 * index)
    });
    match (
        text.first_chunk(),
        text.first_chunk().zip(text.last_chunk()),
    ) {
        (Some(eight), _) => u64::from_be_bytes(*eight) | 0xff,
        (None, Some((first, last))) => {
            u64::from(u32::from_be_bytes(*first)) << 32
                | u64::from(u32::from_be_bytes(*last)) << (64 - 8 * len)
                | len as u64
        }
        _ if len == 0 => 0,
        _ => byte(0) | byte(len / 2) | byte(len - 1) | len as u64,
    }
}

pub(super) fn skip_blanks(text: &[u8]) -> &[u8] {
    &text[text.iter().take_while(|byte| is_blank(byte)).count()..]
}

fn month(key: &[u8]) -> u64 {
    let name = skip_blanks(key).get(..3).unwrap_or_default();
    b"JANFEBMARAPRMAYJUNJULAUGSEPOCTNOVDEC"
        .chunks(3)
        .position(|month| month.eq_ignore_ascii_case(name))
        .map_or(0, |index| index as u64 + 1)
}

/// What is not a number comes first, then NaN, then the numbers.
fn general_rank(key: &[u8]) -> u128 {
    let parsed = Float::parse(key);
    if parsed.len == 0 {
        0
    } else {
        parsed.value.rank()
    }
}

/// The length of the decimal that `text` starts with, as it is written.
fn decimal_len(text: &[u8]) -> usize {
    let after_digits = |start: usize| {
        start
            + text[start..]
                .iter()
                .take_while(|byte| byte.is_ascii_digit())
                .count()
    };
    let mut len = after_digits(usize::from(text.starts_with(b"-")));
    if text.get(len) == Some(&b'.') {
        len = after_digits(len + 1);
    }
    let has_digits = text[..len].iter().any(u8::is_ascii_digit);
    if has_digits { len } else { 0 }
}

/// How many digits the summary of a number holds.
const DIGITS: usize = 16;

const POWERS_OF_TEN: [u64; DIGITS + 1] = {
    let mut powers = [1; DIGITS + 1];
    let mut exponent = 1;
    while exponent <= DIGITS {
        powers[exponent] = 10 * powers[exponent - 1];
        exponent += 1;
    }
    powers
};

/// [`Number::summary`] in one pass, for a key that starts with a short whole number above zero.
#[inline]
fn whole_summary(key: &[u8]) -> Option<u64> {
    let key = skip_blanks(key);
    if !matches!(key.first(), Some(b'1'..=b'9')) {
        return None;
    }
    let mut value = 0;
    let mut len = 0;
    for &byte in key {
        match byte {
            b'0'..=b'9' if len < DIGITS => value = 10 * value + u64::from(byte - b'0'),
            b'0'..=b'9' | b'.' => return None,
            _ => break,
        }
        len += 1;
    }
    Some(1 << 63 | (len as u64) << 55 | (value * POWERS_OF_TEN[DIGITS - len]) << 1)
}

/// The decimal at the start of a key, of any length, without its idle zeros.
struct Number<'a> {
    is_negative: bool,
    whole: &'a [u8],
    fraction: &'a [u8],
    unit: Option<u8>,
}

impl<'a> Number<'a> {
    fn parse(key: &'a [u8]) -> Self {
        let digits = |text: &'a [u8]| {
            text.split_at(text.iter().take_while(|byte| byte.is_ascii_digit()).count())
        };
        let key = skip_blanks(key);
        let (whole, rest) = digits(key.strip_prefix(b"-").unwrap_or(key));
        let (fraction, rest) = rest.strip_prefix(b".").map_or((&b""[..], rest), digits);
        let whole = &whole[whole.iter().take_while(|&&digit| digit == b'0').count()..];
        let fraction = &fraction[..fraction
            .iter()
            .rposition(|&digit| digit != b'0')
            .map_or(0, |last| last + 1)];
        let is_zero = whole.is_empty() && fraction.is_empty();
        Self {
            is_negative: key.starts_with(b"-") && !is_zero,
            whole,
            fraction,
            unit: rest.first().copied().filter(|_| !is_zero),
        }
    }

    /// The sign, the length of the whole part, the first 16 digits, and a bit that tells whether more follow.
    fn summary(&self) -> u64 {
        const MAX_LEN: usize = 255;
        let count = self.whole.len() + self.fraction.len();
        let digits = self
            .whole
            .iter()
            .chain(self.fraction)
            .take(if self.whole.len() < MAX_LEN {
                DIGITS
            } else {
                0
            });
        let leading = digits.fold(0, |value, digit| value * 10 + u64::from(digit - b'0'));
        let scaled = leading * POWERS_OF_TEN[DIGITS.saturating_sub(count)];
        let magnitude = 1 << 63
            | (self.whole.len().min(MAX_LEN) as u64) << 55
            | scaled << 1
            | u64::from(count > DIGITS);
        if self.is_negative {
            !magnitude
        } else {
            magnitude
        }
    }

    /// Whether `summary` holds all of a number's digits. A negative one's bits are all inverted.
    fn is_complete(summary: u64) -> bool {
        summary >> 63 != summary & 1
    }

    fn compare(&self, other: &Self) -> Ordering {
        let magnitude = (self.whole.len(), self.whole, self.fraction).cmp(&(
            other.whole.len(),
            other.whole,
            other.fraction,
        ));
        other
            .is_negative
            .cmp(&self.is_negative)
            .then(if self.is_negative {
                magnitude.reverse()
            } else {
                magnitude
            })
    }

    fn unit_rank(&self) -> isize {
        let unit = self.unit.map(|unit| if unit == b'k' { b'K' } else { unit });
        let rank = b"KMGTPEZY"
            .iter()
            .position(|&known| Some(known) == unit)
            .map_or(0, |index| index as isize + 1);
        if self.is_negative { -rank } else { rank }
    }
}
