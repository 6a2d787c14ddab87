//! Assigning lists to arrays.

use super::{Attributes, Key, Place, Reach, Subscript, Value};
use crate::shell::{Flow, Outcome, Shell};
use crate::syntax::tree::{ArrayItem, Part};
use crate::text::{ChargedVec, Name, Text};

/// The expanded words of `( ... )`.
pub(in crate::shell) type ArrayValue = ChargedVec<Item>;

pub(in crate::shell) struct Item {
    pub key: Option<Text>,
    pub append: bool,
    pub value: Text,
}

impl Item {
    fn plain(value: Text) -> Self {
        Self {
            key: None,
            append: false,
            value,
        }
    }
}

impl Shell<'_> {
    /// The place that a list is assigned to.
    pub(in crate::shell) fn locate_array(&mut self, name: &Name) -> Outcome<Place> {
        match self.follow_leniently(name, Reach::Visible)? {
            (place, None) => Ok(place),
            (place, Some(subscript)) => Err(Flow::complaint(format_args!(
                "`{}[{subscript}]': not a valid identifier",
                place.name
            ))),
        }
    }

    /// `name+=( words )`. Gives false, having done nothing, unless it is a plain indexed array and no word has a key.
    pub(super) fn append_words(&mut self, name: &Name, items: &[ArrayItem]) -> Outcome<bool> {
        let next_index = |shell: &mut Self| match shell.state.variables.plain_array_mut(name)? {
            array @ Value::Indexed(_) => Some(array.next_index()),
            _ => None,
        };
        let is_plain = |item: &ArrayItem| matches!(item, ArrayItem::Plain(_));
        if !items.iter().all(is_plain) || next_index(self).is_none() {
            return Ok(false);
        }
        let mut words = self.scratch.words.take();
        for item in items {
            if let ArrayItem::Plain(word) = item {
                self.expand_word(word, &mut words)?;
            }
        }
        // The expansions may have added elements, and the indices may be about to wrap.
        match next_index(self).filter(|next| (0..i64::MAX / 2).contains(next)) {
            Some(next) => {
                for (index, word) in (next..).zip(words.drain(..)) {
                    vbash_kernel::tick()?;
                    self.assign_element(name, Key::Index(index), word, false)?;
                }
            }
            None => {
                let items = ArrayValue::collect(words.drain(..).map(Item::plain))?;
                self.assign_array(&Place::new(name, Reach::Visible), items, true)?;
            }
        }
        self.scratch.words.give(words);
        Ok(true)
    }

    pub(in crate::shell) fn expand_array(
        &mut self,
        items: &[ArrayItem],
        is_associative: bool,
    ) -> Outcome<ArrayValue> {
        let mut expanded = ArrayValue::default();
        let mut words = self.scratch.words.take();
        let is_pairs = is_associative && matches!(items.first(), Some(ArrayItem::Plain(_)));
        for item in items {
            match item {
                // Among pairs of keys and values, brackets are only text.
                ArrayItem::Keyed {
                    key, append, value, ..
                } if is_pairs => {
                    let key = self.expand_to_text(key)?;
                    let operator: &[u8] = if *append { b"]+=" } else { b"]=" };
                    words.push(Text::concat(&[
                        b"[",
                        &key,
                        operator,
                        &self.expand_without_tildes(value)?,
                    ])?)?
                }
                ArrayItem::Plain(word) if is_associative => {
                    words.push(self.expand_word_to_text(word)?)?
                }
                ArrayItem::Plain(word) => self.expand_word(word, &mut words)?,
                ArrayItem::Keyed {
                    braced: Some(word), ..
                } if !is_associative => self.expand_word(word, &mut words)?,
                ArrayItem::Keyed {
                    key, append, value, ..
                } => {
                    let key = Some(self.expand_to_text(key)?);
                    let value = if is_associative {
                        self.expand_without_tildes(value)
                    } else {
                        self.expand_to_text(value)
                    }?;
                    expanded.push(Item {
                        key,
                        append: *append,
                        value,
                    })?;
                }
            }
            expanded.reserve(words.len())?;
            words
                .drain(..)
                .try_for_each(|value| expanded.push(Item::plain(value)))?;
        }
        self.scratch.words.give(words);
        Ok(expanded)
    }

    /// Bash 5.2 leaves `~` alone in the values of an associative array's list.
    fn expand_without_tildes(&mut self, parts: &[Part]) -> Outcome<Text> {
        self.build_text(|shell, text| {
            parts.iter().try_for_each(|part| match part {
                Part::Tilde(prefix) => Ok(text.put(&[b"~", prefix])?),
                part => Ok(text.extend(&shell.expand_to_text(std::slice::from_ref(part))?)?),
            })
        })
    }

    /// Makes the variable at `place` an array, and unless `keep` empties it. Returns false if it ignores assignments.
    pub(in crate::shell) fn prepare_array(&mut self, place: &Place, keep: bool) -> Outcome<bool> {
        self.check_writable(place)?;
        if place.key.is_some() {
            return Err(Flow::complaint(format_args!(
                "{}: cannot assign list to array member",
                place.name
            )));
        }
        self.drop_reference(place)?;
        let variable = self.state.variables.entry(&place.name, place.reach)?;
        if matches!(variable.value, Value::Special(special) if special.is_array()) {
            // The tables of aliases and commands take new elements, and lose none.
            return Ok(variable.value.is_associative());
        }
        variable.make_array(false)?;
        variable.attributes.set(Attributes::UNASSIGNED, false);
        if !keep {
            variable.value = Value::empty_array(variable.value.is_associative());
        }
        Ok(true)
    }

    pub(in crate::shell) fn assign_array(
        &mut self,
        place: &Place,
        mut items: ArrayValue,
        append: bool,
    ) -> Outcome<()> {
        let old = if append || self.is_reference_at(place) {
            Value::Unset
        } else {
            self.value_at(place)?
        };
        if !self.prepare_array(place, append)? {
            return Ok(());
        }
        let (is_associative, mut next) = self.variable_at(place).map_or((false, 0), |array| {
            (array.value.is_associative(), array.value.next_index())
        });
        let is_pairs = is_associative && items.first().is_some_and(|item| item.key.is_none());
        let mut element = place.clone();
        let mut items = items.drain(..);
        while let Some(mut item) = items.next() {
            vbash_kernel::tick()?;
            let key = match &item.key {
                _ if is_pairs && item.value.is_empty() => {
                    items.next();
                    self.warn("\"\": bad array subscript")?;
                    continue;
                }
                Some(key) if key.is_empty() => Key::Invalid(Text::EMPTY),
                _ if is_pairs => Key::Name(
                    std::mem::replace(
                        &mut item.value,
                        items.next().map(|item| item.value).unwrap_or_default(),
                    )
                    .into(),
                ),
                Some(key) => self.key(place, Subscript::Expanded(key))?,
                None if is_associative => {
                    self.warn(format_args!(
                        "{}: {}: must use subscript when assigning associative array",
                        place.name, item.value
                    ))?;
                    continue;
                }
                None if next < 0 => Key::Invalid(next.into()),
                None => Key::Index(next),
            };
            if let Key::Invalid(subscript) = &key {
                let problem = if matches!(&**subscript, b"@" | b"*") {
                    "cannot assign to non-numeric index"
                } else {
                    "bad array subscript"
                };
                self.warn(format_args!("[{subscript}]={}: {problem}", item.value))?;
                continue;
            }
            if let Key::Index(index) = key {
                next = index.wrapping_add(1);
            } else if item.append && !append {
                // Bash appends to the element of the array that is being replaced.
                (item.value, item.append) = (
                    Text::concat(&[&old.element(&key).unwrap_or_default(), &item.value])?,
                    false,
                );
            }
            if place.reach == Reach::Visible {
                self.assign_element(&place.name, key, item.value, item.append)?;
                continue;
            }
            element.key = Some(key);
            self.assign(&element, item.value, item.append)?;
        }
        Ok(())
    }

    /// Replaces one of the arrays through which the shell gives results.
    pub(in crate::shell) fn set_result_array(
        &mut self,
        name: &Name,
        elements: impl IntoIterator<Item = Text>,
    ) -> Outcome<()> {
        let place = self.locate_array(name)?;
        let items = elements.into_iter().map(Item::plain);
        self.assign_array(&place, ArrayValue::collect(items)?, false)
    }
}
