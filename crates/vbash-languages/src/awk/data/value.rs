//! What a variable holds, and how it turns into a number, a string or a truth value.

use vbash_kernel::Result;
use vbash_toolkit::format::{Sink, Spec, is_space};

use super::{Array, Text, leading_number, printf};

#[derive(Clone, Default)]
pub(in crate::awk) enum Value {
    /// Both zero and the empty string.
    #[default]
    Untyped,
    Number(f64),
    String(Text),
    /// Text from outside the program, which compares as a number if it looks like one.
    Input(Text),
    Regex(Text),
    Array(Array),
}

impl Value {
    pub(in crate::awk) fn string(bytes: impl AsRef<[u8]>) -> Result<Self> {
        Text::new(bytes.as_ref()).map(Self::String)
    }

    #[inline]
    pub(in crate::awk) fn input(bytes: &[u8]) -> Result<Self> {
        Text::new(bytes).map(Self::Input)
    }

    /// Whether it is an array that has been used as one.
    #[inline]
    pub(in crate::awk) fn is_array(&self) -> bool {
        matches!(self, Self::Array(array) if !array.borrow().is_tentative())
    }

    #[inline]
    pub(in crate::awk) fn number(&self) -> f64 {
        match self {
            Self::Number(number) => *number,
            Self::String(text) | Self::Input(text) => {
                leading_number(text).map_or(0.0, |(number, _)| number)
            }
            Self::Untyped | Self::Regex(_) | Self::Array(_) => 0.0,
        }
    }

    /// Its number, if it compares as one.
    #[inline]
    pub(in crate::awk) fn numeric(&self) -> Option<f64> {
        match self {
            Self::Number(number) => Some(*number),
            Self::Input(text) => leading_number(text)
                .filter(|(_, rest)| rest.iter().all(|&byte| is_space(byte)))
                .map(|found| found.0),
            Self::String(_) | Self::Regex(_) => None,
            Self::Untyped | Self::Array(_) => Some(0.0),
        }
    }

    /// Its text, if it needs no conversion.
    #[inline]
    pub(in crate::awk) fn as_text(&self) -> Option<&Text> {
        match self {
            Self::String(text) | Self::Input(text) | Self::Regex(text) => Some(text),
            _ => None,
        }
    }

    #[inline]
    pub(in crate::awk) fn is_true(&self) -> bool {
        self.numeric().map_or_else(
            || self.as_text().is_some_and(|text| !text.is_empty()),
            |number| number != 0.0,
        )
    }

    /// What `typeof` gives.
    pub(in crate::awk) fn type_name(&self) -> &'static str {
        match self {
            _ if self.is_array() => "array",
            Self::Untyped | Self::Array(_) => "untyped",
            Self::Number(_) => "number",
            Self::Input(_) if self.numeric().is_some() => "strnum",
            Self::String(_) | Self::Input(_) => "string",
            Self::Regex(_) => "regexp",
        }
    }
}

impl From<usize> for Value {
    fn from(count: usize) -> Self {
        Self::Number(count as f64)
    }
}

/// How values become text: `CONVFMT` or `OFMT`, and the locale.
#[derive(Clone)]
pub(in crate::awk) struct Conversion {
    /// `None` is the default, `%.6g`.
    pub(in crate::awk) format: Option<Text>,
    pub(in crate::awk) is_utf8: bool,
}

impl Conversion {
    #[inline]
    pub(in crate::awk) fn text(&self, value: &Value) -> Result<Text> {
        if let Some(text) = value.as_text() {
            return Ok(text.clone());
        }
        let mut text = Text::EMPTY;
        self.write(value, &mut text).map(|()| text)
    }

    #[inline]
    pub(in crate::awk) fn write(&self, value: &Value, out: &mut impl Sink) -> Result<()> {
        match value {
            Value::String(text) | Value::Input(text) | Value::Regex(text) => out.put(text),
            Value::Number(number) => self.write_number(*number, out),
            Value::Untyped | Value::Array(_) => Ok(()),
        }
    }

    fn write_number(&self, number: f64, out: &mut impl Sink) -> Result<()> {
        if let Some(integer) = exact_integer(number) {
            return out.put(itoa::Buffer::new().format(integer).as_bytes());
        }
        match &self.format {
            _ if !number.is_finite() => out.put(non_finite_name(number)),
            _ if number.fract() == 0.0 => Spec {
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
