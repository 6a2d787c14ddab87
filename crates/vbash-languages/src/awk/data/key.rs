//! The keys of arrays.

use std::hash::{Hash, Hasher};

use vbash_kernel::{Result, tick_bytes};

use super::conversion::exact_integer;
use super::{Conversion, Text, Value};

/// Integer keys have at most this many digits, so that a number holds each one exactly.
const MAX_KEY_DIGITS: usize = 15;

/// A subscript. Text that is how an integer prints is that integer.
#[derive(Clone, PartialEq, Eq)]
pub(in crate::awk) enum Key {
    Integer(i64),
    Text(Text),
}

impl Key {
    #[inline]
    pub(in crate::awk) fn new(value: &Value, conversion: &Conversion) -> Result<Self> {
        if let Value::Number(number) = value
            && let Some(integer) = exact_integer(*number)
            && integer.unsigned_abs() < 10u64.pow(MAX_KEY_DIGITS as u32)
        {
            return Ok(Self::Integer(integer));
        }
        if let Value::Index { integer, .. } = value {
            return Ok(Self::Integer(*integer));
        }
        let text = conversion.text(value)?;
        tick_bytes(text.len())?;
        Ok(text.into())
    }

    pub(in crate::awk) fn named(name: impl AsRef<[u8]>) -> Result<Self> {
        Text::new(name.as_ref()).map(Self::from)
    }

    pub(in crate::awk) fn text(&self) -> Result<Text> {
        match self {
            Self::Integer(integer) => Text::new(itoa::Buffer::new().format(*integer).as_bytes()),
            Self::Text(text) => Ok(text.clone()),
        }
    }

    #[inline(always)]
    pub(super) fn is(&self, text: &Text) -> bool {
        matches!(self, Self::Text(own) if own == text)
    }

    #[inline]
    pub(super) fn index(&self) -> Option<usize> {
        if let Self::Integer(integer) = self {
            usize::try_from(*integer).ok()
        } else {
            None
        }
    }
}

/// The integer key that prints as `text`.
#[inline(always)]
pub(super) fn spelled_integer(text: &Text) -> Option<i64> {
    let (sign, digits) = match &**text {
        [b':'..=u8::MAX, ..] => return None,
        b"0" => return Some(0),
        [b'-', b'1'..=b'9', ..] => (-1, &text[1..]),
        [b'1'..=b'9', ..] => (1, &text[..]),
        _ => return None,
    };
    if let Some(integer) = text.small_integer() {
        return Some(integer.into());
    }
    if digits.len() > MAX_KEY_DIGITS || !digits.iter().all(u8::is_ascii_digit) {
        return None;
    }
    let append = |sum, digit: &u8| sum * 10 + i64::from(digit - b'0');
    Some(sign * digits.iter().fold(0, append))
}

impl From<Text> for Key {
    #[inline]
    fn from(text: Text) -> Self {
        spelled_integer(&text).map_or(Self::Text(text), Self::Integer)
    }
}

impl From<usize> for Key {
    fn from(index: usize) -> Self {
        Self::Integer(index as i64)
    }
}

/// A text key hashes as its text does, so that a look-up needs no key.
impl Hash for Key {
    #[inline]
    fn hash<H: Hasher>(&self, state: &mut H) {
        match self {
            Self::Integer(integer) => integer.hash(state),
            Self::Text(text) => text.hash(state),
        }
    }
}
