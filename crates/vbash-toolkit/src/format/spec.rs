//! One `%` conversion: its flags, width and precision, and how they shape text and integers.

use vbash_kernel::Result;

use super::Sink;

/// What stands between a `%` and its conversion letter.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Spec {
    /// `-`
    pub left_align: bool,
    /// `+`
    pub plus_sign: bool,
    /// A space.
    pub space_sign: bool,
    /// `#`
    pub alternate: bool,
    /// `0`
    pub zero_pad: bool,
    /// The least width.
    pub width: usize,
    /// The number after the point.
    pub precision: Option<usize>,
}

impl Spec {
    /// Reads flags, width and precision from the start of `text`, and gives what follows them. `star` supplies the
    /// value of each `*`.
    pub fn parse(mut text: &[u8], mut star: impl FnMut() -> Result<i64>) -> Result<(Self, &[u8])> {
        let mut spec = Self::default();
        while let [flag, rest @ ..] = text
            && spec.set_flag(*flag)
        {
            text = rest;
        }
        if let [b'*', rest @ ..] = text {
            spec.set_width(star()?);
            text = rest;
        } else {
            (spec.width, text) = Self::count(text);
        }
        match text {
            [b'.', b'*', rest @ ..] => {
                (spec.precision, text) = (usize::try_from(star()?).ok(), rest)
            }
            [b'.', rest @ ..] => {
                let (precision, rest) = Self::count(rest);
                (spec.precision, text) = (Some(precision), rest);
            }
            _ => {}
        }
        Ok((spec, text))
    }

    /// Applies a flag character, and tells whether it is one.
    #[inline]
    pub fn set_flag(&mut self, flag: u8) -> bool {
        match flag {
            b'-' => self.left_align = true,
            b'+' => self.plus_sign = true,
            b' ' => self.space_sign = true,
            b'#' => self.alternate = true,
            b'0' => self.zero_pad = true,
            // The C locales do not group thousands.
            b'\'' => {}
            _ => return false,
        }
        true
    }

    /// Applies the value of a `*`: a negative one aligns left.
    pub fn set_width(&mut self, width: i64) {
        self.left_align |= width < 0;
        self.width = usize::try_from(width.unsigned_abs()).unwrap_or(usize::MAX);
    }

    /// The decimal count at the start of `text`, and what follows it.
    #[inline]
    pub fn count(text: &[u8]) -> (usize, &[u8]) {
        let (digits, rest) =
            text.split_at(text.iter().take_while(|byte| byte.is_ascii_digit()).count());
        let append = |count: usize, digit: &u8| {
            count
                .saturating_mul(10)
                .saturating_add(usize::from(digit - b'0'))
        };
        (digits.iter().fold(0, append), rest)
    }

    /// `%s`, counting bytes.
    #[inline]
    pub fn text(&self, text: &[u8], out: &mut impl Sink) -> Result<()> {
        let text = &text[..self
            .precision
            .map_or(text.len(), |precision| precision.min(text.len()))];
        self.padded(text, text.len(), out)
    }

    /// Pads `text`, which counts as `len` characters, to the width.
    #[inline]
    pub fn padded(&self, text: &[u8], len: usize, out: &mut impl Sink) -> Result<()> {
        let padding = self.width.saturating_sub(len);
        if self.left_align {
            out.put(text)?;
            out.fill(b' ', padding)
        } else {
            out.fill(b' ', padding)?;
            out.put(text)
        }
    }

    /// `%d`
    pub fn signed(&self, value: i64, out: &mut impl Sink) -> Result<()> {
        self.integer(
            self.sign(value < 0),
            itoa::Buffer::new().format(value.unsigned_abs()).as_bytes(),
            out,
        )
    }

    /// `%o`, `%x` or `%X`, and `%u` for any other `conversion`.
    pub fn unsigned(&self, conversion: u8, value: u64, out: &mut impl Sink) -> Result<()> {
        let (bits, symbols, prefix): (u32, &[u8; 16], &[u8]) = match conversion {
            b'o' => (3, b"0123456789abcdef", b"0"),
            b'x' => (4, b"0123456789abcdef", b"0x"),
            b'X' => (4, b"0123456789ABCDEF", b"0X"),
            _ => return self.integer(b"", itoa::Buffer::new().format(value).as_bytes(), out),
        };
        let mut digits = [0; 22];
        let digits = &mut digits[..(value.max(1).ilog2() / bits + 1) as usize];
        for (place, digit) in (0..).zip(digits.iter_mut().rev()) {
            *digit = symbols[(value >> (place * bits)) as usize & ((1 << bits) - 1)];
        }
        let has_prefix = match conversion {
            b'o' if value == 0 => self.precision == Some(0),
            b'o' => self
                .precision
                .is_none_or(|precision| precision <= digits.len()),
            _ => value != 0,
        };
        self.integer(
            if self.alternate && has_prefix {
                prefix
            } else {
                b""
            },
            digits,
            out,
        )
    }

    /// Lays out an integer whose digits are known.
    pub fn integer(&self, prefix: &[u8], digits: &[u8], out: &mut impl Sink) -> Result<()> {
        let digits = if self.precision == Some(0) && digits == b"0" {
            b""
        } else {
            digits
        };
        let zeros = self.precision.unwrap_or(0).saturating_sub(digits.len());
        let spec = Self {
            zero_pad: self.zero_pad && self.precision.is_none(),
            ..*self
        };
        spec.number(prefix, zeros.saturating_add(digits.len()), out, |out| {
            out.fill(b'0', zeros)?;
            out.put(digits)
        })
    }

    /// What stands before the digits of a signed number.
    #[inline]
    pub fn sign(&self, is_negative: bool) -> &'static [u8] {
        match self {
            _ if is_negative => b"-",
            Self {
                plus_sign: true, ..
            } => b"+",
            Self {
                space_sign: true, ..
            } => b" ",
            _ => b"",
        }
    }

    /// Pads a number: `prefix`, then the `len` bytes that `body` writes.
    pub(super) fn number<S: Sink>(
        &self,
        prefix: &[u8],
        len: usize,
        out: &mut S,
        body: impl FnOnce(&mut S) -> Result<()>,
    ) -> Result<()> {
        let padding = self.width.saturating_sub(len.saturating_add(prefix.len()));
        let (spaces_before, zeros, spaces_after) = match self {
            Self {
                left_align: true, ..
            } => (0, 0, padding),
            Self { zero_pad: true, .. } => (0, padding, 0),
            _ => (padding, 0, 0),
        };
        out.fill(b' ', spaces_before)?;
        out.put(prefix)?;
        out.fill(b'0', zeros)?;
        body(out)?;
        out.fill(b' ', spaces_after)
    }
}
