//! What a variable holds, and how it turns into a number, a string or a truth value.

use std::cell::Cell;
use std::rc::Rc;

use vbash_kernel::Result;

use super::{Array, Big, Numerals, Table, Text, Undecided};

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

    #[inline(always)]
    pub(in crate::awk) fn number(&self, numerals: Numerals) -> f64 {
        match self {
            Self::Number(number) => *number,
            _ => self.convert_to_number(numerals),
        }
    }

    #[inline(never)]
    fn convert_to_number(&self, numerals: Numerals) -> f64 {
        match self {
            Self::String(text) | Self::Input(text) => numerals.number(text.padded(), 0..text.len()),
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
            Self::Input(text) => numerals.whole(text),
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

    /// Accounts for a pass over its text, such as the one that reads a number from it.
    #[inline(always)]
    pub(in crate::awk) fn tick(&self) -> Result<()> {
        self.as_text().map_or(Ok(()), Text::tick)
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

/// Assignments that change a value where it lies. Building a new one and moving it there takes several times as long.
impl Value {
    #[inline(always)]
    pub(in crate::awk) fn set_number(&mut self, number: f64) {
        match self {
            Self::Number(old) => *old = number,
            // These own nothing, which spares the call that drops a value.
            Self::Untyped { .. } | Self::Unassigned | Self::Index { .. } => {
                std::mem::forget(std::mem::replace(self, Self::Number(number)))
            }
            _ => *self = Self::Number(number),
        }
    }

    #[inline(always)]
    pub(in crate::awk) fn assign(&mut self, source: &Self) {
        match source {
            Self::Number(number) => self.set_number(*number),
            Self::String(text) => self.make_string().clone_from(text),
            Self::Input(text) => self.make_input().clone_from(text),
            _ => *self = source.clone(),
        }
    }

    /// Makes it a string, with the text that it had or else an empty one.
    #[inline(always)]
    pub(in crate::awk) fn make_string(&mut self) -> &mut Text {
        if !matches!(self, Self::String(_)) {
            self.rewrap(Self::String);
        }
        let Self::String(text) = self else {
            unreachable!("it was made a string")
        };
        text
    }

    /// As [`make_string`](Self::make_string), for input.
    #[inline(always)]
    pub(in crate::awk) fn make_input(&mut self) -> &mut Text {
        if !matches!(self, Self::Input(_)) {
            self.rewrap(Self::Input);
        }
        let Self::Input(text) = self else {
            unreachable!("it was made input")
        };
        text
    }

    #[inline(never)]
    fn rewrap(&mut self, wrap: impl FnOnce(Text) -> Self) {
        match self {
            Self::String(text) | Self::Input(text) => *self = wrap(std::mem::take(text)),
            _ => *self = wrap(Text::EMPTY),
        }
    }

    #[inline(always)]
    pub(in crate::awk) fn swap(&mut self, other: &mut Self) {
        match (self, other) {
            (Self::Number(first), Self::Number(second)) => std::mem::swap(first, second),
            (first, second) => std::mem::swap(first, second),
        }
    }
}

impl From<usize> for Value {
    fn from(count: usize) -> Self {
        Self::Number(count as f64)
    }
}
