//! Assigning to variables and elements.

use super::{Attributes, Key, Place, Reach, Subscript, Value, Variable, split_reference};
use crate::shell::{Flag, Flow, Outcome, Shell, arithmetic::Selector, expand::change_case};
use crate::syntax::tree::{AssignedValue, Assignment, CaseChange};
use crate::text::{self, Name, Text};

impl Shell<'_> {
    /// Performs an assignment that stands alone as a command.
    #[inline]
    pub(in crate::shell) fn run_assignment(&mut self, assignment: &Assignment) -> Outcome<()> {
        match (&assignment.value, &assignment.subscript) {
            (AssignedValue::Scalar(parts), None) if !self.is_on(Flag::Xtrace) => {
                self.assign_word(&assignment.name, parts, assignment.append)
            }
            _ => self.run_other_assignment(assignment),
        }
    }

    fn run_other_assignment(&mut self, assignment: &Assignment) -> Outcome<()> {
        let Assignment {
            name,
            subscript,
            append,
            value,
            ..
        } = assignment;
        let parts = match value {
            AssignedValue::Scalar(parts) => parts,
            AssignedValue::Array(_) if subscript.is_some() => {
                return Err(Flow::complaint(format_args!(
                    "{}: cannot assign list to array member",
                    assignment.target()
                )));
            }
            AssignedValue::Array(items) => {
                self.trace_text(&assignment.source)?;
                if *append && self.append_words(name, items)? {
                    return Ok(());
                }
                let place = self.locate_array(name)?;
                let is_associative = self
                    .variable_at(&place)
                    .is_some_and(|variable| variable.value.is_associative());
                let items = self.expand_array(items, is_associative)?;
                return self.assign_array(&place, items, *append);
            }
        };
        let value = self.expand_to_text(parts)?;
        self.trace_assignment(assignment, &value)?;
        let Some(subscript) = subscript else {
            return self.assign_named(name, value, *append);
        };
        if let Some(key) = self.peek_key(name, Selector::Written(subscript)) {
            return self.assign_element(name, key, value, *append);
        }
        if subscript.source.is_empty() {
            return Err(Flow::complaint(format_args!(
                "{}: bad array subscript",
                assignment.target()
            )));
        }
        let mut place = self.locate(name, Some(Subscript::Parsed(subscript)))?;
        // Bash makes a scalar an array first, so that -1 is its value.
        if place
            .key
            .as_ref()
            .is_some_and(|key| matches!(key, Key::Invalid(index) if *index == *"-1"))
            && self
                .variable_at(&place)
                .is_some_and(|variable| variable.value.count() == 1)
        {
            place.key = Some(Key::Index(0));
        }
        self.assign(&place, value, *append)
    }

    /// The visible variable, if assigning it takes nothing but storing the value.
    #[inline(always)]
    pub(in crate::shell) fn plain_mut(&mut self, name: &Name) -> Option<&mut Value> {
        if self.is_on(Flag::Allexport) {
            return None;
        }
        self.state.variables.scalar_mut(name, Attributes::NONE)
    }

    #[inline]
    pub(in crate::shell) fn assign_integer(&mut self, name: &Name, number: i64) -> Outcome<()> {
        match self.plain_mut(name) {
            Some(Value::Integer(old)) => *old = number,
            Some(value) => *value = Value::Integer(number),
            None => self.assign_with_attributes(name, number.into(), false)?,
        }
        Ok(())
    }

    #[inline]
    pub(in crate::shell) fn assign_named(
        &mut self,
        name: &Name,
        text: Text,
        append: bool,
    ) -> Outcome<()> {
        match self.plain_mut(name) {
            Some(value) => Ok(store(value, text, append)?),
            None => self.assign_with_attributes(name, text, append),
        }
    }

    /// Assigns to an element of the visible array, or of the one that it refers to directly.
    #[inline]
    pub(in crate::shell) fn assign_element(
        &mut self,
        name: &Name,
        key: Key,
        text: Text,
        append: bool,
    ) -> Outcome<()> {
        if let Some(array) = self.state.variables.plain_array_mut(name) {
            return Ok(store_element(array, &key, text, append)?);
        }
        let referent = self.state.variables.referent(name);
        let name = referent.as_ref().unwrap_or(name);
        let place = Place {
            key: Some(key),
            ..Place::new(name, Reach::Visible)
        };
        self.assign(&place, text, append)
    }

    #[inline(never)]
    fn assign_with_attributes(&mut self, name: &Name, text: Text, append: bool) -> Outcome<()> {
        if !self.is_on(Flag::Allexport)
            && let Some(value) = self.state.variables.scalar_mut(name, Attributes::INTEGER)
            && !super::settings::is_watched(name)
            && let Some(number) = text::plain_integer(&text)
        {
            let old = match value {
                _ if !append => Some(0),
                Value::Text(old) => text::plain_integer(old),
                _ => None,
            };
            if let Some(old) = old {
                *value = Value::Text(old.wrapping_add(number).into());
                return Ok(());
            }
        }
        // A local reference assigns past the variables of the functions that its own has called.
        let place = self.locate_in(name, Reach::Outward(u32::MAX), None)?;
        self.assign(&place, text, append)?;
        self.assign_beneath_prefix(&place).map(drop)
    }

    /// Sets one of the variables through which the shell gives results.
    pub(in crate::shell) fn set_result(&mut self, name: &'static str, text: Text) -> Outcome<()> {
        self.assign_named(&Name::short(name), text, false)
    }

    /// The attributes of the variable at `place`, if it may be changed.
    pub(in crate::shell) fn check_writable(&self, place: &Place) -> Outcome<Attributes> {
        match self
            .variable_at(place)
            .map_or(Attributes::NONE, |variable| variable.attributes)
        {
            attributes if attributes.has(Attributes::READONLY) => Err(Flow::complaint(
                format_args!("{}: readonly variable", place.name),
            )),
            attributes => Ok(attributes),
        }
    }

    pub(in crate::shell) fn assign(
        &mut self,
        place: &Place,
        mut text: Text,
        mut append: bool,
    ) -> Outcome<()> {
        let attributes = self.check_writable(place)?;
        if let Some(Key::Invalid(subscript)) = &place.key {
            return Err(Flow::complaint(format_args!(
                "{}[{subscript}]: bad array subscript",
                place.name
            )));
        }
        if attributes.has(Attributes::NAMEREF) {
            self.check_reference(place, &text, append)?;
        }
        if let Some(&Variable {
            value: Value::Special(special),
            ..
        }) = self.variable_at(place)
        {
            if !special.is_replaceable() {
                return self.assign_special(special, place.key.as_ref(), text);
            }
            self.state.variables.entry(&place.name, place.reach)?.value =
                self.special_value(special)?;
        }
        if attributes.has(Attributes::INTEGER | Attributes::ANY_CASE) {
            let old = if std::mem::take(&mut append) {
                self.read(place)?
            } else {
                None
            };
            text = self.convert(attributes, old, text)?;
        }
        let variable = self.variable_to_assign(place)?;
        if place.key.is_none() && !variable.value.is_array() {
            store(&mut variable.value, text, append)?;
        } else {
            variable.make_array(false)?;
            variable.attributes.set(Attributes::UNASSIGNED, false);
            let array = &mut variable.value;
            match &place.key {
                Some(key) => store_element(array, key, text, append)?,
                None => {
                    let key = array.first_key();
                    store_element(array, &key, text, append)?
                }
            }
        }
        self.react_to_change(&place.name)
    }

    /// Refuses to point a reference at what is no variable or element.
    fn check_reference(&mut self, place: &Place, text: &Text, append: bool) -> Outcome<()> {
        let target = match self.read(place)? {
            _ if place.key.is_some() => Text::EMPTY,
            Some(old) if append => Text::concat(&[&old, text])?,
            _ => text.clone(),
        };
        if split_reference(&target).is_none() {
            return Err(Flow::complaint(format_args!(
                "`{target}': not a valid identifier"
            )));
        }
        Ok(())
    }

    /// Applies the attributes that change a value as it is assigned. `old` is what it is appended to.
    pub(super) fn convert(
        &mut self,
        attributes: Attributes,
        old: Option<Text>,
        text: Text,
    ) -> Outcome<Text> {
        if attributes.has(Attributes::INTEGER) {
            let mut evaluate = |text: &Text| {
                self.evaluate_text(text)
                    .map_err(|flow| self.abandon_input(flow))
            };
            return Ok(old
                .as_ref()
                .map_or(Ok(0), &mut evaluate)?
                .wrapping_add(evaluate(&text)?)
                .into());
        }
        let whole = Text::concat(&[&old.unwrap_or_default(), &text])?;
        let change = if attributes.has(Attributes::UPPERCASE) {
            CaseChange::Upper
        } else {
            CaseChange::Lower
        };
        let changed = change_case(&whole, change, true, self.is_utf8(), |_| Ok(true))?;
        if attributes.has(Attributes::CAPITALIZED) {
            return Ok(change_case(
                &changed,
                CaseChange::Upper,
                false,
                self.is_utf8(),
                |_| Ok(true),
            )?);
        }
        Ok(changed)
    }

    fn variable_to_assign(&mut self, place: &Place) -> Outcome<&mut Variable> {
        let exports = self.is_on(Flag::Allexport) && place.key.is_none();
        if exports {
            self.state.variables.forget_exports();
        }
        let variable = self.state.variables.entry(&place.name, place.reach)?;
        variable.attributes.set(Attributes::SET_BY_GETOPTS, false);
        if exports && !variable.value.is_array() {
            variable.attributes.set(Attributes::EXPORTED, true);
        }
        Ok(variable)
    }
}

#[inline]
fn store_element(
    array: &mut Value,
    key: &Key,
    text: Text,
    append: bool,
) -> vbash_kernel::Result<()> {
    text::check_room_to_keep()?;
    if append {
        array.update_element(key, |element| element.append(&text))
    } else {
        array.set_element(key, text)
    }
}

#[inline(always)]
fn store(value: &mut Value, text: Text, append: bool) -> vbash_kernel::Result<()> {
    if append || text.heap_bytes() > 0 {
        text::check_room_to_keep()?;
    }
    match value {
        Value::Text(old) if append => old.append(&text)?,
        Value::Integer(old) if append => {
            *value = Value::Text(Text::concat(&[&Text::from(*old), &text])?)
        }
        _ => *value = Value::Text(text),
    }
    Ok(())
}
