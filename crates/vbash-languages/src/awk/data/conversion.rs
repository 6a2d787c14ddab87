//! Turning values into text.

use vbash_kernel::Result;
use vbash_toolkit::format::{Sink, Spec};

use super::{EXACT_LIMIT, Numerals, Text, Value, printf};
use crate::awk::mode::Mode;

/// How values become text and numbers: `CONVFMT` or `OFMT`, the locale and the dialect.
#[derive(Clone)]
pub(in crate::awk) struct Conversion {
    /// `None` is the default, `%.6g`.
    pub(in crate::awk) format: Option<Text>,
    pub(in crate::awk) mode: Mode,
    pub(in crate::awk) numerals: Numerals,
}

impl Conversion {
    pub(in crate::awk) fn new(mode: Mode) -> Self {
        Self {
            format: None,
            mode,
            numerals: Numerals::of(mode),
        }
    }

    #[inline]
    pub(in crate::awk) fn text(&self, value: &Value) -> Result<Text> {
        if let Some(text) = value.as_text() {
            return Ok(text.clone());
        }
        let mut text = Text::EMPTY;
        self.write(value, &mut text).map(|()| text)
    }

    #[inline(always)]
    pub(in crate::awk) fn write(&self, value: &Value, out: &mut impl Sink) -> Result<()> {
        match value {
            Value::String(text) | Value::Input(text) => out.put(text),
            Value::Number(number) => self.write_number(*number, out),
            _ => self.write_other(value, out),
        }
    }

    #[inline(never)]
    fn write_other(&self, value: &Value, out: &mut impl Sink) -> Result<()> {
        match value {
            Value::Regex(text) => out.put(text),
            Value::Big(big) => big.write(out),
            Value::Bool(truth) => out.put(if *truth { b"1" } else { b"0" }),
            Value::Index { integer, is_text } => {
                is_text.set(true);
                out.put(itoa::Buffer::new().format(*integer).as_bytes())
            }
            _ => Ok(()),
        }
    }

    #[inline(never)]
    fn write_number(&self, number: f64, out: &mut impl Sink) -> Result<()> {
        if let Some(integer) = exact_integer(number) {
            return out.put(itoa::Buffer::new().format(integer).as_bytes());
        }
        self.write_fraction(number, out)
    }

    #[inline(never)]
    fn write_fraction(&self, number: f64, out: &mut impl Sink) -> Result<()> {
        match &self.format {
            _ if !number.is_finite() => out.put(non_finite_name(number)),
            // It is an integer, but too large for the machine's.
            _ if number.abs() >= EXACT_LIMIT => Spec {
                precision: Some(0),
                ..Spec::default()
            }
            .float(b'f', number, out),
            None => Spec::default().float(b'g', number, out),
            Some(format) => {
                let (value, plain) = (
                    Value::Number(number),
                    Self {
                        format: None,
                        ..*self
                    },
                );
                printf(format, &|index| (index == 0).then_some(&value), &plain, out)
            }
        }
    }
}

#[inline]
pub(super) fn exact_integer(number: f64) -> Option<i64> {
    let integer = number as i64;
    (integer as f64 == number && integer != i64::MAX).then_some(integer)
}

pub(super) fn non_finite_name(number: f64) -> &'static [u8] {
    match (number.is_nan(), number.is_sign_negative()) {
        (true, true) => b"-nan",
        (true, false) => b"+nan",
        (false, true) => b"-inf",
        (false, false) => b"+inf",
    }
}
