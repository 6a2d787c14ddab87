//! JSON values whose memory is charged, and whose operations tick.

mod access;
mod arithmetic;
mod array;
mod heap;
mod keys;
mod number;
mod object;
mod order;
mod plain;
mod sort;
mod text;
mod unparsed;
mod update;

use std::fmt;
use std::rc::Rc;

use bstr::ByteSlice;
use vbash_kernel::{Errno, or_unwind};

pub use self::array::Array;
pub(crate) use self::heap::{boxed, boxed_buffer};
pub(crate) use self::keys::Keys;
pub use self::number::Number;
pub use self::object::Object;
pub(crate) use self::order::sort_values;
pub(crate) use self::plain::PlainDecimal;
pub(crate) use self::sort::{Ranked, sorted_order};
pub use self::text::Text;
pub(crate) use self::unparsed::Unparsed;
pub(crate) use self::update::{check_path_len, path_keys};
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

const _: () = assert!(size_of::<Value>() <= 24);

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

    /// Whether it is a container, or a string too long to lie in the value itself.
    pub(crate) fn is_allocated(&self) -> bool {
        self.is_container() || self.as_text().is_some_and(|text| !text.is_inline())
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
    #[inline]
    pub(crate) fn child(&self, position: usize) -> Option<Self> {
        match self {
            Self::Array(items) => items.item(position),
            Self::Object(object) => object.values().get(position).cloned(),
            _ => None,
        }
    }

    /// The key of that child.
    pub(crate) fn key_at(&self, position: usize) -> Self {
        match self {
            Self::Object(object) => object
                .keys()
                .get(position)
                .map_or(Self::Null, |key| key.clone().into()),
            _ => position.into(),
        }
    }

    pub(crate) fn child_count(&self) -> Outcome<usize> {
        match self {
            Self::Array(items) => Ok(items.len()),
            Self::Object(object) => Ok(object.len()),
            _ => Err(self.cannot_iterate()),
        }
    }

    /// What `.[]` gives.
    pub(crate) fn children(&self) -> Outcome<impl Iterator<Item = &Self>> {
        let children = match self {
            Self::Array(items) => &items[..],
            Self::Object(object) => object.values(),
            _ => return Err(self.cannot_iterate()),
        };
        Ok(children.iter().inspect(|_| crate::tick()))
    }

    /// Gives `take` the same, and uses the value up.
    pub(crate) fn give_children(self, take: impl FnMut(Self) -> Outcome<()>) -> Outcome<()> {
        match self {
            Self::Array(items) => items.give_each(take),
            _ => self.children()?.cloned().try_for_each(take),
        }
    }

    fn cannot_iterate(&self) -> Error {
        error!("Cannot iterate over {}", self.describe())
    }

    /// Its compact JSON.
    pub fn to_json(&self) -> Text {
        if let Self::Number(number) = self {
            return number.to_text();
        }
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
        array.trimmed().into()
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
