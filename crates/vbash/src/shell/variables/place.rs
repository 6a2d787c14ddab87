//! Finds the variable or element that a name refers to, and reads it.

use std::sync::LazyLock;

use vbash_kernel::{Environment, Result};

use super::{Attributes, Key, Reach, Value, Variable};
use crate::shell::{Flow, Outcome, Shell};
use crate::syntax::{parse, tree::Arithmetic};
use crate::text::{Charge, Name, Text, leading_identifier};

/// A variable or one of its elements, after following name references.
#[derive(Clone)]
pub(in crate::shell) struct Place {
    pub name: Name,
    pub reach: Reach,
    pub key: Option<Key>,
}

#[derive(Clone, Copy)]
pub(in crate::shell) enum Subscript<'a> {
    Parsed(&'a Arithmetic),
    /// Text that is still to be expanded, as in `unset 'a[$i]'`.
    Unexpanded(&'a [u8]),
    Expanded(&'a Text),
}

impl Subscript<'_> {
    pub fn source(&self) -> &[u8] {
        match self {
            Self::Parsed(parsed) => &parsed.source,
            Self::Unexpanded(text) => text,
            Self::Expanded(text) => text,
        }
    }
}

/// Splits `name` or `name[subscript]`. Returns `None` for anything else.
pub(in crate::shell) fn split_reference(text: &[u8]) -> Option<(&[u8], Option<&[u8]>)> {
    match text.split_at(leading_identifier(text).len()) {
        ([], _) => None,
        (name, []) => Some((name, None)),
        (name, brackets @ [b'[', inside @ .., b']']) if !inside.is_empty() => {
            let is_closed = parse::subscript_length(brackets) == Some(brackets.len());
            is_closed.then_some((name, Some(inside)))
        }
        _ => None,
    }
}

impl Place {
    pub fn new(name: &Name, reach: Reach) -> Self {
        Self {
            name: name.clone(),
            reach,
            key: None,
        }
    }
}

impl Shell<'_> {
    pub(in crate::shell) fn variable_at(&self, place: &Place) -> Option<&Variable> {
        self.state.variables.get_in(&place.name, place.reach)
    }

    /// The place that `name` or `name[subscript]` refers to.
    pub(in crate::shell) fn locate(
        &mut self,
        name: &Name,
        subscript: Option<Subscript>,
    ) -> Outcome<Place> {
        self.locate_in(name, Reach::Visible, subscript)
    }

    pub(in crate::shell) fn locate_in(
        &mut self,
        name: &Name,
        reach: Reach,
        subscript: Option<Subscript>,
    ) -> Outcome<Place> {
        let (mut place, referenced) = self.follow(name, reach)?;
        let subscript = match (&referenced, subscript) {
            (Some(referenced), Some(_)) => {
                return Err(Flow::complaint(format_args!(
                    "`{}[{referenced}]': not a valid identifier",
                    place.name
                )));
            }
            (Some(all), None) if matches!(&**all, b"@" | b"*") => {
                place.key = Some(Key::Invalid(all.clone()));
                return Ok(place);
            }
            (Some(referenced), None) => Subscript::Unexpanded(referenced),
            (None, Some(subscript)) => subscript,
            (None, None) => return Ok(place),
        };
        place.key = Some(self.key(&place, subscript)?);
        Ok(place)
    }

    /// Evaluates a subscript of the array at `place`.
    pub(in crate::shell) fn key(&mut self, place: &Place, subscript: Subscript) -> Outcome<Key> {
        let is_associative = self
            .variable_at(place)
            .is_some_and(|variable| variable.value.is_associative());
        let invalid = || Ok(Key::Invalid(Text::new(subscript.source())?));
        let named = |name: Text| {
            if name.is_empty() {
                invalid()
            } else {
                Ok(Key::Name(name.into()))
            }
        };
        let index = match subscript {
            Subscript::Unexpanded(text) => {
                let mut charge = Charge::default();
                let parsed = parse::subscript(text, 0, &mut charge)?;
                return self.key(place, Subscript::Parsed(&parsed));
            }
            Subscript::Parsed(parsed) if is_associative => {
                return named(self.expand_to_text(&parsed.parts)?);
            }
            Subscript::Expanded(text) if is_associative => return named(text.clone()),
            _ if matches!(subscript.source(), b"@" | b"*") => return invalid(),
            Subscript::Parsed(parsed) if parsed.source.is_empty() => return invalid(),
            Subscript::Parsed(parsed) => self.evaluate(parsed),
            Subscript::Expanded(text) => self.evaluate_text(text),
        };
        let mut index = index.map_err(|flow| self.abandon_input(flow))?;
        if index < 0
            && let array = self.value_at(place)?
            && array.is_array()
        {
            index = array.next_index().wrapping_add(index);
        }
        if index < 0 {
            invalid()
        } else {
            Ok(Key::Index(index))
        }
    }

    /// The whole value of the variable at `place`.
    pub(in crate::shell) fn value_at(&mut self, place: &Place) -> Result<Value> {
        match self.variable_at(place).map(|variable| &variable.value) {
            Some(&Value::Special(special)) => self.special_value(special),
            value => Ok(value.cloned().unwrap_or_default()),
        }
    }

    pub(in crate::shell) fn read(&mut self, place: &Place) -> Result<Option<Text>> {
        let read = |value: &Value| {
            place
                .key
                .as_ref()
                .map_or_else(|| value.scalar(), |key| value.element(key))
        };
        match &place.key {
            Some(Key::Invalid(all)) if matches!(&**all, b"@" | b"*" | b"") => {
                self.warn(format_args!("{}[{all}]: bad array subscript", place.name))?
            }
            Some(Key::Invalid(_)) => {
                self.warn(format_args!("{}: bad array subscript", place.name))?
            }
            _ => {}
        }
        Ok(
            match self.variable_at(place).map(|variable| &variable.value) {
                Some(&Value::Special(special)) => read(&self.special_value(special)?),
                value => value.and_then(read),
            },
        )
    }

    /// What `$name` gives.
    #[inline]
    pub(in crate::shell) fn scalar(&mut self, name: &Name) -> Outcome<Option<Text>> {
        match self.state.variables.get(name) {
            Some(Variable {
                value: Value::Special(_),
                ..
            }) => {}
            Some(variable) if variable.attributes.has(Attributes::NAMEREF) => {}
            variable => return Ok(variable.and_then(|variable| variable.value.scalar())),
        }
        match self.follow_leniently(name, Reach::Visible)? {
            (place, None) if self.is_reference_at(&place) => Ok(None),
            (place, Some(all)) if matches!(&*all, b"@" | b"*") => Ok(Some(Text::join(
                self.value_at(&place)?.values()?.iter(),
                b" ",
            )?)),
            (mut place, subscript) => {
                place.key = subscript
                    .map(|subscript| self.key(&place, Subscript::Unexpanded(&subscript)))
                    .transpose()?;
                Ok(self.read(&place)?)
            }
        }
    }

    /// The value of one of the variables that the shell itself consults.
    pub(in crate::shell) fn setting(&mut self, name: &'static str) -> Outcome<Option<Text>> {
        self.scalar(&Name::short(name))
    }

    /// The same, for a variable that is never special or a reference.
    pub(in crate::shell) fn plain_value(&self, name: &'static str) -> Option<Text> {
        self.state.variables.get(&Name::short(name))?.value.scalar()
    }

    /// Whether characters are UTF-8, rather than bytes.
    pub(in crate::shell) fn is_utf8(&self) -> bool {
        static NAMES: LazyLock<[Name; 3]> =
            LazyLock::new(|| ["LC_ALL", "LC_CTYPE", "LANG"].map(Name::short));
        let locale =
            NAMES
                .iter()
                .find_map(|name| match &self.state.variables.changed(name)?.value {
                    Value::Text(locale) if !locale.is_empty() => Some(locale),
                    _ => None,
                });
        locale.is_some_and(|locale| {
            locale.ends_with(b".UTF-8") || Environment::is_utf8_locale(locale)
        })
    }
}
