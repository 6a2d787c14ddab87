//! The ways in which two keys compare.

use std::cmp::Ordering;
use std::hash::BuildHasher;

use super::version::compare_versions;
use crate::format::Float;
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
    pub(super) seed: u64,
}

impl Order {
    /// A number that sorts as the key does, as far as it tells keys apart, and whether equal numbers mean equal keys.
    pub(super) fn summary(&self, key: &[u8]) -> (u64, bool) {
        let (summary, is_exact) = match self.method {
            Method::Text if !self.changes_text() => {
                (first_bytes(key.iter().copied()), key.len() <= 8 && key.last() != Some(&0))
            }
            Method::Text => (first_bytes(self.significant(key)), false),
            Method::Numeric => Number::parse(key).summary(),
            Method::General => (general_rank(key), true),
            Method::Month => (month(key), true),
            Method::Random => (
                foldhash::quality::FixedState::with_seed(self.seed)
                    .hash_one(self.significant(key).collect::<Vec<u8>>()),
                false,
            ),
            Method::Human | Method::Version => (0, false),
        };
        (if self.reverse { !summary } else { summary }, is_exact)
    }

    /// Orders two keys whose summaries are equal.
    pub(super) fn compare(&self, a: &[u8], b: &[u8]) -> Ordering {
        let ordering = match self.method {
            Method::Text | Method::Random if self.changes_text() => self.significant(a).cmp(self.significant(b)),
            Method::Text | Method::Random => a.cmp(b),
            Method::Numeric => Number::parse(a).compare(&Number::parse(b)),
            Method::Human => {
                let (a, b) = (Number::parse(a), Number::parse(b));
                a.unit_rank().cmp(&b.unit_rank()).then_with(|| a.compare(&b))
            }
            Method::Version if self.changes_text() => {
                compare_versions(&self.significant(a).collect::<Vec<_>>(), &self.significant(b).collect::<Vec<_>>())
            }
            Method::Version => compare_versions(a, b),
            Method::General | Method::Month => Ordering::Equal,
        };
        if self.reverse { ordering.reverse() } else { ordering }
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
        key.iter().filter(counts).map(|byte| if self.fold_case { byte.to_ascii_uppercase() } else { *byte })
    }
}

fn first_bytes(bytes: impl Iterator<Item = u8>) -> u64 {
    let mut first = [0; 8];
    first.iter_mut().zip(bytes).for_each(|(slot, byte)| *slot = byte);
    u64::from_be_bytes(first)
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
fn general_rank(key: &[u8]) -> u64 {
    let key = key.trim_ascii_start();
    let text = str::from_utf8(&key[..Float::parse(key).len]).unwrap_or_default();
    let hexadecimal = || Some(u64::from_str_radix(text.get(2..)?, 16).ok()? as f64);
    match text.parse().ok().or_else(hexadecimal) {
        None => 0,
        Some(number) if number.is_nan() => 1,
        Some(number) if number < 0.0 => !number.to_bits(),
        Some(number) => number.abs().to_bits() | 1 << 63,
    }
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
        let digits = |text: &'a [u8]| text.split_at(text.iter().take_while(|byte| byte.is_ascii_digit()).count());
        let key = skip_blanks(key);
        let (whole, rest) = digits(key.strip_prefix(b"-").unwrap_or(key));
        let (fraction, rest) = rest.strip_prefix(b".").map_or((&b""[..], rest), digits);
        let whole = &whole[whole.iter().take_while(|&&digit| digit == b'0').count()..];
        let fraction = &fraction[..fraction.iter().rposition(|&digit| digit != b'0').map_or(0, |last| last + 1)];
        let is_zero = whole.is_empty() && fraction.is_empty();
        Self {
            is_negative: key.starts_with(b"-") && !is_zero,
            whole,
            fraction,
            unit: rest.first().copied().filter(|_| !is_zero),
        }
    }

    /// The sign, the length of the whole part, and the first 16 digits.
    fn summary(&self) -> (u64, bool) {
        const DIGITS: usize = 16;
        const MAX_LEN: usize = 255;
        let digits = self.whole.iter().chain(self.fraction).chain(std::iter::repeat(&b'0')).take(DIGITS);
        let leading = if self.whole.len() < MAX_LEN {
            digits.fold(0, |value, digit| value * 10 + u64::from(digit - b'0'))
        } else {
            0
        };
        let magnitude = 1 << 63 | (self.whole.len().min(MAX_LEN) as u64) << 54 | leading;
        (if self.is_negative { !magnitude } else { magnitude }, self.whole.len() + self.fraction.len() <= DIGITS)
    }

    fn compare(&self, other: &Self) -> Ordering {
        let magnitude =
            (self.whole.len(), self.whole, self.fraction).cmp(&(other.whole.len(), other.whole, other.fraction));
        other.is_negative.cmp(&self.is_negative).then(if self.is_negative { magnitude.reverse() } else { magnitude })
    }

    fn unit_rank(&self) -> isize {
        let unit = self.unit.map(|unit| if unit == b'k' { b'K' } else { unit });
        let rank = b"KMGTPEZY".iter().position(|&known| Some(known) == unit).map_or(0, |index| index as isize + 1);
        if self.is_negative { -rank } else { rank }
    }
}
