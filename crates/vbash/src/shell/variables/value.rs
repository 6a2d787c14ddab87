//! One variable: its value and its attributes.

use vbash_kernel::Result;

use super::{associative::Associative, indexed::Indexed, special::Special};
use crate::shell::Words;
use crate::text::{self, Census, ChargedVec, Name, Shared, Text};

#[derive(Clone, Default)]
pub(in crate::shell) struct Variable {
    pub value: Value,
    pub attributes: Attributes,
    /// 0 for a global variable.
    pub scope: u32,
}

#[derive(Clone, Default)]
pub(in crate::shell) enum Value {
    #[default]
    Unset,
    Text(Text),
    Integer(i64),
    Indexed(Shared<Indexed>),
    Associative(Shared<Associative>),
    /// Worked out whenever it is read.
    Special(Special),
}

/// An evaluated subscript.
#[derive(Clone)]
pub(in crate::shell) enum Key {
    Index(i64),
    Name(Name),
    /// An index before the array's start, an empty key, `@` or `*`; as it was written.
    Invalid(Text),
}

#[derive(Clone, Copy, Default, PartialEq)]
pub(in crate::shell) struct Attributes(u16);

impl Attributes {
    pub const NONE: Self = Self(0);
    pub const INTEGER: Self = Self(1);
    pub const NAMEREF: Self = Self(1 << 1);
    pub const READONLY: Self = Self(1 << 2);
    pub const TRACED: Self = Self(1 << 3);
    pub const EXPORTED: Self = Self(1 << 4);
    pub const CAPITALIZED: Self = Self(1 << 5);
    pub const LOWERCASE: Self = Self(1 << 6);
    pub const UPPERCASE: Self = Self(1 << 7);
    /// An array that has been declared, but never assigned.
    pub const UNASSIGNED: Self = Self(1 << 8);
    /// From the environment, with a name that no variable can have. It is only passed on.
    pub const FOREIGN: Self = Self(1 << 9);
    /// `OPTIND`, as long as nothing but `getopts` has assigned it.
    pub const SET_BY_GETOPTS: Self = Self(1 << 10);
    /// From an assignment in front of a command.
    pub const TEMPORARY: Self = Self(1 << 11);
    /// A variable that the shell reacts to, so that assigning it must not take the short way.
    pub const WATCHED: Self = Self(1 << 12);
    /// A temporary variable that `local` has taken over.
    pub const MADE_LOCAL: Self = Self(1 << 13);
    /// A temporary variable that passes to the enclosing scope when its own ends, as `export` makes it.
    pub const OUTLASTS_SCOPE: Self = Self(1 << 14);
    /// Those that only say how a temporary variable ends.
    pub const ANY_TEMPORARY: Self =
        Self(Self::TEMPORARY.0 | Self::MADE_LOCAL.0 | Self::OUTLASTS_SCOPE.0);
    pub const ANY_CASE: Self = Self(Self::CAPITALIZED.0 | Self::LOWERCASE.0 | Self::UPPERCASE.0);

    /// In the order that `declare -p` prints them.
    pub const LETTERS: [(u8, Self); 8] = [
        (b'i', Self::INTEGER),
        (b'n', Self::NAMEREF),
        (b'r', Self::READONLY),
        (b't', Self::TRACED),
        (b'x', Self::EXPORTED),
        (b'c', Self::CAPITALIZED),
        (b'l', Self::LOWERCASE),
        (b'u', Self::UPPERCASE),
    ];

    pub fn from_letters(letters: impl IntoIterator<Item = u8>) -> Self {
        let find = |letter| {
            Self::LETTERS
                .into_iter()
                .find(|(known, _)| *known == letter)
                .map(|(_, attribute)| attribute)
        };
        letters
            .into_iter()
            .filter_map(find)
            .fold(Self::NONE, |all, attribute| all | attribute)
    }

    /// Whether it has any of `other`.
    #[inline]
    pub fn has(self, other: Self) -> bool {
        self.0 & other.0 != 0
    }

    pub fn set(&mut self, other: Self, on: bool) {
        self.0 = if on {
            self.0 | other.0
        } else {
            self.0 & !other.0
        };
    }
}

impl std::ops::BitOr for Attributes {
    type Output = Self;

    fn bitor(self, other: Self) -> Self {
        Self(self.0 | other.0)
    }
}

impl Variable {
    /// Its attributes as `declare` options.
    pub fn letters(&self) -> Vec<u8> {
        let shape = match self.value {
            Value::Associative(_) => Some(b'A'),
            _ => self.value.is_array().then_some(b'a'),
        };
        let others = Attributes::LETTERS
            .into_iter()
            .filter(|(_, attribute)| self.attributes.has(*attribute));
        shape
            .into_iter()
            .chain(others.map(|(letter, _)| letter))
            .collect()
    }

    pub fn is_temporary(&self) -> bool {
        self.attributes.has(Attributes::TEMPORARY) && !self.attributes.has(Attributes::MADE_LOCAL)
    }

    #[inline]
    pub fn is_reference(&self) -> bool {
        self.attributes.has(Attributes::NAMEREF)
    }

    pub fn is_assigned(&self) -> bool {
        !matches!(self.value, Value::Unset) && !self.attributes.has(Attributes::UNASSIGNED)
    }

    /// Turns a scalar into an array with that one element. An array stays as it is.
    pub fn make_array(&mut self, associative: bool) -> Result<()> {
        if matches!(self.value, Value::Indexed(_) | Value::Associative(_)) {
            return Ok(());
        }
        let scalar = self.value.scalar();
        self.attributes
            .set(Attributes::UNASSIGNED, scalar.is_none());
        self.attributes.set(Attributes::NAMEREF, false);
        self.value = Value::empty_array(associative);
        scalar.map_or(Ok(()), |scalar| {
            self.value.set_element(&self.value.first_key(), scalar)
        })
    }
}

impl Key {
    pub fn is_invalid(&self) -> bool {
        matches!(self, Self::Invalid(_))
    }
}

impl Value {
    pub fn empty_array(associative: bool) -> Self {
        if associative {
            Self::Associative(Shared::default())
        } else {
            Self::Indexed(Shared::default())
        }
    }

    pub fn list(elements: impl IntoIterator<Item = Text>) -> Result<Self> {
        Ok(Self::Indexed(Shared::new(Words::collect(elements)?.into())))
    }

    pub fn is_array(&self) -> bool {
        match self {
            Self::Special(special) => special.is_array(),
            _ => matches!(self, Self::Indexed(_) | Self::Associative(_)),
        }
    }

    pub fn is_associative(&self) -> bool {
        matches!(
            self,
            Self::Associative(_) | Self::Special(Special::Aliases | Special::Commands)
        )
    }

    /// The element that stands for the whole array where there is no subscript.
    pub fn first_key(&self) -> Key {
        if self.is_associative() {
            Key::Name(Name::short("0"))
        } else {
            Key::Index(0)
        }
    }

    /// What `$name` gives.
    #[inline]
    pub fn scalar(&self) -> Option<Text> {
        match self {
            Self::Text(text) => Some(text.clone()),
            Self::Integer(number) => Some(Text::from(*number)),
            Self::Unset | Self::Special(_) => None,
            _ => self.element(&self.first_key()),
        }
    }

    /// An array's element.
    #[inline]
    pub fn get(&self, key: &Key) -> Option<&Text> {
        match (self, key) {
            (Self::Indexed(array), Key::Index(index)) => array.get(*index),
            (Self::Associative(array), Key::Name(name)) => array.get(name),
            _ => None,
        }
    }

    /// The same, where a scalar counts as an array with one element.
    pub fn element(&self, key: &Key) -> Option<Text> {
        match (self, key) {
            (Self::Text(_) | Self::Integer(_), Key::Index(0)) => self.scalar(),
            _ => self.get(key).cloned(),
        }
    }

    /// Changes an array's element, which starts empty if it is new.
    pub fn update_element(
        &mut self,
        key: &Key,
        change: impl FnOnce(&mut Text) -> Result<()>,
    ) -> Result<()> {
        match (self, key) {
            (Self::Indexed(array), Key::Index(index)) => {
                text::unshare(array)?.update(*index, change)
            }
            (Self::Associative(array), Key::Name(name)) => {
                text::unshare(array)?.update(name, change)
            }
            _ => Ok(()),
        }
    }

    pub fn set_element(&mut self, key: &Key, value: Text) -> Result<()> {
        self.update_element(key, |element| {
            *element = value;
            Ok(())
        })
    }

    pub fn remove_element(&mut self, key: &Key) -> Result<()> {
        match (self, key) {
            (Self::Indexed(array), Key::Index(index)) => text::unshare(array)?.remove(*index)?,
            (Self::Associative(array), Key::Name(name)) => text::unshare(array)?.remove(name),
            _ => {}
        }
        Ok(())
    }

    pub fn count(&self) -> usize {
        match self {
            Self::Indexed(array) => array.len(),
            Self::Associative(array) => array.len(),
            Self::Unset | Self::Special(_) => 0,
            Self::Text(_) | Self::Integer(_) => 1,
        }
    }

    /// One more than the highest index.
    pub fn next_index(&self) -> i64 {
        match self {
            Self::Indexed(array) => array.last_index().map_or(0, |last| last.wrapping_add(1)),
            _ => self.count() as i64,
        }
    }

    /// The keys and values, in bash's order. A scalar has the one key 0.
    pub fn entries(&self) -> Result<ChargedVec<(Text, Text)>> {
        match self {
            Self::Indexed(array) => ChargedVec::collect(
                array
                    .iter_from(0)
                    .map(|(index, value)| (index.into(), value.clone())),
            ),
            Self::Associative(array) => array.entries(),
            _ => ChargedVec::collect(self.scalar().map(|value| (Text::from(0), value))),
        }
    }

    pub fn values(&self) -> Result<Words> {
        match self {
            Self::Indexed(array) => {
                Words::collect(array.iter_from(0).map(|(_, value)| value.clone()))
            }
            _ => Words::collect(self.entries()?.drain(..).map(|(_, value)| value)),
        }
    }

    pub fn count_memory(&self, census: &mut Census) {
        match self {
            Self::Text(text) => census.add_text(text),
            Self::Indexed(array) => array.count_memory(census),
            Self::Associative(array) => array.count_memory(census),
            Self::Unset | Self::Integer(_) | Self::Special(_) => {}
        }
    }
}
