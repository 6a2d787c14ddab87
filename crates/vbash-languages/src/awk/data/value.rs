//! What a variable holds, and how it turns into a number, a string or a truth value.

use std::cell::Cell;
use std::rc::Rc;

use vbash_kernel::Result;
use vbash_toolkit::format::{Sink, Spec, is_space};

use super::{Array, Big, Numerals, Table, Text, Undecided, printf};
use crate::awk::mode::Mode;

/// The variants from `Untyped` on are not plain scalars. They stay together, so that one test finds them all.
#[derive(Clone)]
pub(in crate::awk) enum Value {
    Number(f64),
    String(Text),
    /// Text from outside the program, which compares as a number if it looks like one.
    Input(Text),
    Regex(Text),
    Bool(bool),
    Big(Rc<Big>),
    /// An integer key that a loop gave. It is a string, but gawk compares it as a number until its text has been made,
    /// or it has been compared once.
    Index {
        integer: i64,
        is_text: Cell<bool>,
    },
    /// A field past the last one: the empty string, and not zero.
    MissingField,
    /// A scalar that is both zero and the empty string.
    Unassigned,
    /// It can still become an array, unless it has been read as a scalar.
    Untyped {
        is_scalar: Cell<bool>,
    },
    Undecided(Rc<Undecided>),
    Array(Array),
    Reflection(Reflection),
}

/// An array that shows the program itself.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(in crate::awk) enum Reflection {
    Variables,
    Functions,
}

impl Reflection {
    pub(in crate::awk) fn name(self) -> &'static str {
        match self {
            Self::Variables => "SYMTAB",
            Self::Functions => "FUNCTAB",
        }
    }
}

impl Default for Value {
    #[inline]
    fn default() -> Self {
        Self::Untyped {
            is_scalar: Cell::new(false),
        }
    }
}

impl Value {
    pub(in crate::awk) fn string(bytes: impl AsRef<[u8]>) -> Result<Self> {
        Text::new(bytes.as_ref()).map(Self::String)
    }

    #[inline]
    pub(in crate::awk) fn input(bytes: &[u8]) -> Result<Self> {
        Text::new(bytes).map(Self::Input)
    }

    pub(in crate::awk) fn index(integer: i64) -> Self {
        Self::Index {
            integer,
            is_text: Cell::new(false),
        }
    }

    #[inline(always)]
    pub(in crate::awk) fn is_plain(&self) -> bool {
        !matches!(
            self,
            Self::Untyped { .. } | Self::Undecided(_) | Self::Array(_) | Self::Reflection(_)
        )
    }

    /// Whether it is an array, or is shared with a function that could make it one.
    #[inline(always)]
    pub(in crate::awk) fn may_be_array(&self) -> bool {
        matches!(
            self,
            Self::Undecided(_) | Self::Array(_) | Self::Reflection(_)
        )
    }

    pub(in crate::awk) fn as_array(&self) -> Option<&Array> {
        match self {
            Self::Array(array) => Some(array),
            Self::Undecided(undecided) => undecided.array(),
            _ => None,
        }
    }

    pub(in crate::awk) fn is_array(&self) -> bool {
        self.as_array().is_some() || matches!(self, Self::Reflection(_))
    }

    /// Notes a use as a scalar, and tells whether it is one.
    pub(in crate::awk) fn make_scalar(&self) -> bool {
        match self {
            Self::Untyped { is_scalar } => {
                is_scalar.set(true);
                true
            }
            Self::Undecided(undecided) => undecided.make_scalar(),
            _ => self.is_plain(),
        }
    }

    /// Its array. If it is untyped, it becomes one, inside `depth` others. A scalar gives `None`.
    pub(in crate::awk) fn make_array(&mut self, depth: usize) -> Result<Option<Array>> {
        let array = match self {
            Self::Untyped { is_scalar } if !is_scalar.get() => Some(Table::create(depth)?),
            Self::Undecided(undecided) => undecided.make_array()?,
            other => return Ok(other.as_array().cloned()),
        };
        if let Some(array) = &array {
            *self = Self::Array(array.clone());
        }
        Ok(array)
    }

    /// A copy for a function, which stays linked to this one while both are untyped.
    #[inline]
    pub(in crate::awk) fn share(&mut self, depth: usize) -> Result<Self> {
        if matches!(self, Self::Untyped { is_scalar } if !is_scalar.get()) {
            *self = Self::Undecided(Undecided::new(depth)?);
        }
        Ok(self.clone())
    }

    #[inline]
    pub(in crate::awk) fn number(&self, numerals: Numerals) -> f64 {
        match self {
            Self::Number(number) => *number,
            Self::String(text) | Self::Input(text) => {
                numerals.leading(text).map_or(0.0, |(number, _)| number)
            }
            Self::Bool(truth) => u8::from(*truth).into(),
            Self::Big(big) => big.approximate(),
            Self::Index { integer, .. } => *integer as f64,
            _ => 0.0,
        }
    }

    /// Its number, if it compares as one.
    #[inline]
    pub(in crate::awk) fn numeric(&self, numerals: Numerals) -> Option<f64> {
        match self {
            Self::Number(number) => Some(*number),
            Self::Input(text) => numerals
                .leading(text)
                .filter(|(_, rest)| rest.iter().all(|&byte| is_space(byte)))
                .map(|found| found.0),
            Self::String(_) | Self::Regex(_) | Self::Index { .. } | Self::MissingField => None,
            Self::Bool(truth) => Some(u8::from(*truth).into()),
            Self::Big(big) => Some(big.approximate()),
            _ => Some(0.0),
        }
    }

    /// Its number in a comparison that involves an [`Index`](Self::Index).
    pub(in crate::awk) fn numeric_beside_index(&self) -> Option<f64> {
        match self {
            Self::Index { is_text, .. } if is_text.replace(true) => None,
            Self::Index { .. } | Self::Number(_) | Self::Bool(_) => {
                Some(self.number(Numerals::Decimal))
            }
            _ => None,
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
    pub(in crate::awk) fn is_true(&self, numerals: Numerals) -> bool {
        match (self.numeric(numerals), self.as_text()) {
            (Some(number), _) => number != 0.0,
            (None, Some(text)) => !text.is_empty(),
            (None, None) => self.note_text_made(),
        }
    }

    /// Tells whether it is an [`Index`](Self::Index), which from now on compares as a string.
    fn note_text_made(&self) -> bool {
        let Self::Index { is_text, .. } = self else {
            return false;
        };
        is_text.set(true);
        true
    }

    /// What `typeof` gives.
    pub(in crate::awk) fn type_name(&self, numerals: Numerals) -> &'static str {
        match self {
            Self::Array(_) | Self::Reflection(_) => "array",
            Self::Undecided(undecided) if undecided.array().is_some() => "array",
            Self::Undecided(undecided) if !undecided.is_scalar() => "untyped",
            Self::Untyped { is_scalar } if !is_scalar.get() => "untyped",
            Self::Untyped { .. } | Self::Undecided(_) | Self::Unassigned | Self::MissingField => {
                "unassigned"
            }
            Self::Number(_) | Self::Big(_) => "number",
            Self::Bool(_) => "number|bool",
            Self::Input(_) if self.numeric(numerals).is_some() => "strnum",
            Self::String(_) | Self::Input(_) | Self::Index { .. } => "string",
            Self::Regex(_) => "regexp",
        }
    }
}

impl From<usize> for Value {
    fn from(count: usize) -> Self {
        Self::Number(count as f64)
    }
}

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

    #[inline]
    pub(in crate::awk) fn write(&self, value: &Value, out: &mut impl Sink) -> Result<()> {
        match value {
            Value::String(text) | Value::Input(text) | Value::Regex(text) => out.put(text),
            Value::Number(number) => self.write_number(*number, out),
            Value::Big(big) => big.write(out),
            Value::Bool(truth) => out.put(if *truth { b"1" } else { b"0" }),
            Value::Index { integer, is_text } => {
                is_text.set(true);
                out.put(itoa::Buffer::new().format(*integer).as_bytes())
            }
            _ => Ok(()),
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
