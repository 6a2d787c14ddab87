//! Variables as a snapshot stores them. The order of fields and variants is part of the stored format.

use std::sync::Arc;

use serde::{Deserialize, Serialize};
use serde_bytes::ByteBuf;
use vbash_kernel::{Error, Result, tick};

use super::{
    Attributes, Key, Reach, Value, Variable, Variables, associative::Associative, special::DEFAULTS,
};
use crate::text::{Name, Text};

/// The attributes that `declare` has no letter for.
const OTHER_LETTERS: [(u8, Attributes); 3] = [
    (b'U', Attributes::UNASSIGNED),
    (b'F', Attributes::FOREIGN),
    (b'G', Attributes::SET_BY_GETOPTS),
];

#[derive(Serialize, Deserialize)]
pub(in crate::shell) struct SavedVariable {
    name: ByteBuf,
    letters: ByteBuf,
    value: SavedValue,
}

#[derive(Serialize, Deserialize)]
enum SavedValue {
    /// One of the shell's own variables, which the script has removed.
    Removed,
    /// One of the shell's own variables, with only its attributes changed.
    Special,
    Unset,
    Text(ByteBuf),
    Integer(i64),
    Indexed(Vec<(i64, ByteBuf)>),
    /// In listing order.
    Associative {
        growths: u32,
        entries: Vec<(ByteBuf, ByteBuf)>,
    },
}

fn all_letters() -> impl Iterator<Item = (u8, Attributes)> {
    Attributes::LETTERS.into_iter().chain(OTHER_LETTERS)
}

impl Variables {
    pub fn save(&self) -> Result<Vec<SavedVariable>> {
        let save = |name: &Name, variable: Option<&Variable>| {
            let attributes = variable.map_or(Attributes::NONE, |variable| variable.attributes);
            let letters = all_letters()
                .filter(|&(_, attribute)| attributes.has(attribute))
                .map(|(letter, _)| letter);
            Ok(SavedVariable {
                name: ByteBuf::from(&**name),
                letters: ByteBuf::from(letters.collect::<Vec<_>>()),
                value: variable.map_or(Ok(SavedValue::Removed), |variable| {
                    SavedValue::new(&variable.value)
                })?,
            })
        };
        self.store
            .table
            .sorted()
            .into_iter()
            .map(|(name, bindings)| save(name, bindings.first()))
            .collect()
    }

    pub fn restore(&mut self, saved: &[SavedVariable]) -> Result<()> {
        for SavedVariable {
            name,
            letters,
            value,
        } in saved
        {
            let name = Name::new(name)?;
            let Some(value) = value.restore(&name)? else {
                self.remove(&name, Reach::Global)?;
                continue;
            };
            let named = all_letters().filter(|(letter, _)| letters.contains(letter));
            let attributes = named.fold(Attributes::NONE, |all, (_, attribute)| all | attribute);
            let variable = self.entry(&name, Reach::Global)?;
            (variable.value, variable.attributes) = (value, attributes);
        }
        Ok(())
    }
}

impl SavedValue {
    fn new(value: &Value) -> Result<Self> {
        let bytes = |text: &[u8]| ByteBuf::from(text);
        Ok(match value {
            Value::Unset => Self::Unset,
            Value::Special(_) => Self::Special,
            Value::Text(text) => Self::Text(bytes(text)),
            Value::Integer(number) => Self::Integer(*number),
            Value::Indexed(array) => Self::Indexed(
                array
                    .iter_from(0)
                    .map(|(at, text)| (at, bytes(text)))
                    .collect(),
            ),
            Value::Associative(array) => Self::Associative {
                growths: array.growths(),
                entries: array
                    .entries()?
                    .iter()
                    .map(|(key, text)| (bytes(key), bytes(text)))
                    .collect(),
            },
        })
    }

    fn restore(&self, name: &Name) -> Result<Option<Value>> {
        tick()?;
        Ok(Some(match self {
            Self::Removed => return Ok(None),
            Self::Special => DEFAULTS
                .get(name)
                .map(|variable| variable.value.clone())
                .unwrap_or_default(),
            Self::Unset => Value::Unset,
            Self::Text(text) => Value::Text(Text::new(text)?),
            Self::Integer(number) => Value::Integer(*number),
            Self::Indexed(elements) if elements.iter().any(|&(index, _)| index < 0) => {
                return Err(Error::new("it holds an array with a negative index"));
            }
            Self::Indexed(elements) => {
                let mut array = Value::empty_array(false);
                elements.iter().try_for_each(|(at, text)| {
                    array.set_element(&Key::Index(*at), Text::new(text)?)
                })?;
                array
            }
            Self::Associative { growths, entries } => {
                let mut array = Value::Associative(Arc::new(Associative::after_growths(*growths)));
                // Within a bucket, the newest key is listed first.
                for (key, text) in entries.iter().rev() {
                    array.set_element(&Key::Name(Name::new(key)?), Text::new(text)?)?;
                }
                array
            }
        }))
    }
}
