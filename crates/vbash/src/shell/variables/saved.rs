//! Variables as a snapshot stores them. The order of fields and variants is part of the stored format.

use serde::{Deserialize, Serialize};
use serde_bytes::ByteBuf;
use vbash_kernel::{Error, Result, tick};

use super::associative::Associative;
use super::special::DEFAULTS;
use super::{Attributes, Key, Reach, Value, Variables};
use crate::shell::Words;
use crate::text::{Name, SavedText, Shared, SharedTexts, StoredText, Text};

/// The attributes that `declare` has no letter for.
const OTHER_LETTERS: [(u8, Attributes); 3] = [
    (b'U', Attributes::UNASSIGNED),
    (b'F', Attributes::FOREIGN),
    (b'G', Attributes::SET_BY_GETOPTS),
];

#[derive(Serialize, Deserialize)]
pub(in crate::shell) struct SavedVariable<S> {
    name: S,
    letters: ByteBuf,
    value: SavedValue<S>,
}

#[derive(Serialize, Deserialize)]
enum SavedValue<S> {
    /// One of the shell's own variables, which the script has removed.
    Removed,
    /// One of the shell's own variables, with only its attributes changed.
    Special,
    Unset,
    Text(S),
    Integer(i64),
    Indexed(Vec<(i64, S)>),
    /// In listing order.
    Associative {
        growths: u32,
        entries: Vec<(S, S)>,
    },
}

fn all_letters() -> impl Iterator<Item = (u8, Attributes)> {
    Attributes::LETTERS.into_iter().chain(OTHER_LETTERS)
}

impl Variables {
    pub fn save<'a>(
        &'a self,
        texts: &mut SharedTexts<'a>,
    ) -> Result<Vec<SavedVariable<SavedText<'a>>>> {
        let mut saved = Vec::with_capacity(self.store.table.len());
        for (name, bindings) in self.store.table.sorted() {
            let (attributes, value) = match bindings.first() {
                Some(variable) => (
                    variable.attributes,
                    SavedValue::new(&variable.value, texts)?,
                ),
                None => (Attributes::NONE, SavedValue::Removed),
            };
            let letters = all_letters()
                .filter(|&(_, attribute)| attributes.has(attribute))
                .map(|(letter, _)| letter);
            saved.push(SavedVariable {
                name: texts.save(name.text()),
                letters: ByteBuf::from(letters.collect::<Vec<_>>()),
                value,
            });
        }
        Ok(saved)
    }

    pub fn restore(
        &mut self,
        saved: &[SavedVariable<impl StoredText>],
        shared: &[Text],
    ) -> Result<()> {
        for SavedVariable {
            name,
            letters,
            value,
        } in saved
        {
            let name = Name::from(name.restore(shared)?);
            let Some(value) = value.restore(&name, shared)? else {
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

impl<'a> SavedValue<SavedText<'a>> {
    fn new(value: &'a Value, texts: &mut SharedTexts<'a>) -> Result<Self> {
        Ok(match value {
            Value::Unset => Self::Unset,
            Value::Special(_) => Self::Special,
            Value::Text(text) => Self::Text(texts.save(text)),
            Value::Integer(number) => Self::Integer(*number),
            Value::Indexed(array) => {
                let mut elements = Vec::with_capacity(array.len());
                for (index, text) in array.iter_from(0) {
                    elements.push((index, texts.save(text)));
                }
                Self::Indexed(elements)
            }
            Value::Associative(array) => Self::Associative {
                growths: array.growths(),
                entries: array
                    .ranked()?
                    .iter()
                    .map(|&(_, key, text)| (texts.save(key.text()), texts.save(text)))
                    .collect(),
            },
        })
    }
}

impl<S: StoredText> SavedValue<S> {
    fn restore(&self, name: &Name, shared: &[Text]) -> Result<Option<Value>> {
        tick()?;
        Ok(Some(match self {
            Self::Removed => return Ok(None),
            Self::Special => DEFAULTS
                .get(name)
                .map(|variable| variable.value.clone())
                .unwrap_or_default(),
            Self::Unset => Value::Unset,
            Self::Text(text) => Value::Text(text.restore(shared)?),
            Self::Integer(number) => Value::Integer(*number),
            Self::Indexed(elements) => restore_indexed(elements, shared)?,
            Self::Associative { growths, entries } => {
                let mut array =
                    Value::Associative(Shared::new(Associative::after_growths(*growths)));
                // Within a bucket, the newest key is listed first.
                for (key, text) in entries.iter().rev() {
                    let key = Key::Name(key.restore(shared)?.into());
                    array.set_element(&key, text.restore(shared)?)?;
                }
                array
            }
        }))
    }
}

fn restore_indexed(elements: &[(i64, impl StoredText)], shared: &[Text]) -> Result<Value> {
    if elements.iter().any(|&(index, _)| index < 0) {
        return Err(Error::new("it holds an array with a negative index"));
    }
    let is_in_place = |&(position, (index, _)): &(i64, &(i64, _))| position == *index;
    let first_gap = (0..).zip(elements).take_while(is_in_place).count();
    let (dense, sparse) = elements.split_at(first_gap);

    // Growing it step by step could take more memory than the array that was saved.
    let mut words = Words::with_capacity(dense.len())?;
    for (_, text) in dense {
        words.push(text.restore(shared)?)?;
    }
    let mut array = Value::Indexed(Shared::new(words.into()));
    for (index, text) in sparse {
        array.set_element(&Key::Index(*index), text.restore(shared)?)?;
    }
    Ok(array)
}
