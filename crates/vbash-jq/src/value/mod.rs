//! JSON values whose memory is charged, and whose operations tick.

mod access;
mod arithmetic;
mod array;
mod number;
mod object;
mod order;
mod text;
mod update;

use std::fmt;
use std::rc::Rc;

use bstr::ByteSlice;
use vbash_kernel::{Buffer, Errno, Lease, or_unwind};

pub use self::array::Array;
pub use self::number::Number;
pub use self::object::Object;
pub(crate) use self::order::sort_by_key;
pub use self::text::Text;
pub(crate) use self::update::path_keys;
use crate::{Error, Outcome, json};

/// A JSON value. Clones share their contents until one is changed.
#[derive(Clone, Default)]
#[expect(missing_docs, reason = "the variants are JSON's types")]
pub enum Value {
    #[default]
    Null,
    Bool(bool),
    Number(Number),
    String(Text),
    Array(Rc<Array>),
    Object(Rc<Object>),
}

/// How much of a value an error message shows.
const EXCERPT_BYTES: usize = 29;

impl Value {
    /// The name of its type.
    pub fn kind(&self) -> &'static str {
        match self {
            Self::Null => "null",
            Self::Bool(_) => "boolean",
            Self::Number(_) => "number",
            Self::String(_) => "string",
            Self::Array(_) => "array",
            Self::Object(_) => "object",
        }
    }

    /// Whether it is neither null nor false.
    pub fn is_truthy(&self) -> bool {
        !matches!(self, Self::Null | Self::Bool(false))
    }

    pub(crate) fn is_container(&self) -> bool {
        matches!(self, Self::Array(_) | Self::Object(_))
    }

    pub(crate) fn as_f64(&self) -> Option<f64> {
        if let Self::Number(number) = self {
            Some(number.value())
        } else {
            None
        }
    }

    pub(crate) fn as_text(&self) -> Option<&Text> {
        if let Self::String(text) = self {
            Some(text)
        } else {
            None
        }
    }

    pub(crate) fn as_array(&self) -> Option<&[Self]> {
        if let Self::Array(items) = self {
            Some(items)
        } else {
            None
        }
    }

    pub(crate) fn into_key(self) -> Outcome<Text> {
        if let Self::String(key) = self {
            Ok(key)
        } else {
            Err(error!("Cannot use {} as object key", self.describe()))
        }
    }

    /// The child at a position, in an array or an object.
    pub(crate) fn child(&self, position: usize) -> Option<&Self> {
        match self {
            Self::Array(items) => items.get(position),
            Self::Object(object) => object.entries().get(position).map(|(_, value)| value),
            _ => None,
        }
    }

    /// The key of that child.
    pub(crate) fn key_at(&self, position: usize) -> Self {
        match self {
            Self::Object(object) => object
                .entries()
                .get(position)
                .map_or(Self::Null, |(key, _)| key.clone().into()),
            _ => position.into(),
        }
    }

    pub(crate) fn child_count(&self) -> Outcome<usize> {
        match self {
            Self::Array(items) => Ok(items.len()),
            Self::Object(object) => Ok(object.entries().len()),
            _ => Err(error!("Cannot iterate over {}", self.describe())),
        }
    }

    /// What `.[]` gives.
    pub(crate) fn children(&self) -> Outcome<impl Iterator<Item = &Self>> {
        Ok((0..self.child_count()?)
            .inspect(|_| crate::tick())
            .filter_map(|position| self.child(position)))
    }

    /// Its compact JSON.
    pub fn to_json(&self) -> Text {
        let mut text = Text::default();
        or_unwind(json::print(self, &json::Style::default(), |piece| {
            text.push(piece);
            Ok(())
        }));
        text
    }

    /// A string as it is, and anything else as JSON.
    pub fn to_text(&self) -> Text {
        self.as_text().cloned().unwrap_or_else(|| self.to_json())
    }

    /// Its JSON, cut short for a message.
    pub(crate) fn excerpt(&self) -> String {
        let mut shown = Vec::new();
        let printed = json::print(self, &json::Style::default(), |piece| {
            shown.extend(piece.iter().take(EXCERPT_BYTES + 1));
            if shown.len() > EXCERPT_BYTES {
                Err(Errno::NoSpace.into())
            } else {
                Ok(())
            }
        });
        if printed.is_ok() {
            return shown.to_str_lossy().into_owned();
        }
        let closer = match self {
            Self::String(_) => "\"",
            Self::Array(_) => "]",
            Self::Object(_) => "}",
            _ => "",
        };
        let shown = shown.to_str_lossy();
        format!(
            "{}...{closer}",
            &shown[..shown.floor_char_boundary(EXCERPT_BYTES - "...".len() - closer.len())]
        )
    }

    /// `kind (excerpt)`
    pub(crate) fn describe(&self) -> String {
        format!("{} ({})", self.kind(), self.excerpt())
    }

    /// The error `kind (excerpt) problem`.
    pub(crate) fn error(&self, problem: &str) -> Error {
        error!("{} {problem}", self.describe())
    }

    /// The same, about two values.
    pub(crate) fn error_with(&self, other: &Self, problem: &str) -> Error {
        error!(
            "{} and {}",
            self.describe(),
            format_args!("{} {problem}", other.describe())
        )
    }

    /// Whether both are the very same value, which is how jq tells that a filter kept to a path.
    pub(crate) fn is_identical(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::Array(left), Self::Array(right)) => Rc::ptr_eq(left, right),
            (Self::Object(left), Self::Object(right)) => Rc::ptr_eq(left, right),
            (Self::Number(left), Self::Number(right)) => {
                left.value().to_bits() == right.value().to_bits()
            }
            _ => self == other,
        }
    }
}

/// An empty buffer that also pays for the shared box that will hold it.
fn boxed_buffer<T>(capacity: usize) -> Buffer<T> {
    const BOX_BYTES: usize = 96;
    // Most values are small, and a buffer of its own accord would make room for eight items.
    let mut buffer = or_unwind(if capacity < 8 {
        Buffer::adopt(Vec::with_capacity(capacity))
    } else {
        Buffer::with_capacity(capacity)
    });
    buffer.hold(or_unwind(Lease::new(BOX_BYTES)));
    buffer
}

/// Drops values without recursing, so that they may nest to any depth.
fn release(values: impl Iterator<Item = Value>) {
    let mut pending: Vec<Value> = values.filter(Value::is_container).collect();
    while let Some(mut value) = pending.pop() {
        match &mut value {
            Value::Array(shared) => {
                pending.extend(
                    Rc::get_mut(shared)
                        .into_iter()
                        .flat_map(Array::drain)
                        .filter(Value::is_container),
                );
            }
            Value::Object(shared) => {
                let entries = Rc::get_mut(shared).into_iter().flat_map(Object::drain);
                pending.extend(entries.map(|(_, value)| value).filter(Value::is_container));
            }
            _ => {}
        }
    }
}

impl fmt::Display for Value {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.excerpt())
    }
}

macro_rules! conversions {
    ($($source:ty => |$name:ident| $value:expr,)*) => {$(
        impl From<$source> for Value {
            #[inline]
            fn from($name: $source) -> Self {
                $value
            }
        }
    )*};
}

conversions! {
    bool => |truth| Self::Bool(truth),
    f64 => |number| Self::Number(number.into()),
    usize => |count| (count as f64).into(),
    Number => |number| Self::Number(number),
    Text => |text| Self::String(text),
    &str => |text| Self::String(text.into()),
    String => |text| text.as_str().into(),
    Array => |array| Self::Array(Rc::new(array)),
    Object => |object| Self::Object(Rc::new(object)),
}

impl FromIterator<Value> for Value {
    fn from_iter<I: IntoIterator<Item = Value>>(items: I) -> Self {
        let items = items.into_iter();
        let mut array = Array::with_capacity(items.size_hint().0);
        array.extend(items);
        array.into()
    }
}

impl<K: Into<Text>> FromIterator<(K, Value)> for Value {
    fn from_iter<I: IntoIterator<Item = (K, Value)>>(entries: I) -> Self {
        let entries = entries.into_iter();
        let mut object = Object::with_capacity(entries.size_hint().0);
        entries.for_each(|(key, value)| object.insert(key.into(), value));
        object.into()
    }
}
