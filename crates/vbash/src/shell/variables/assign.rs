//! Assigning to variables and elements.

use super::{Attributes, Key, Place, Reach, Subscript, Value, Variable, split_reference};
use crate::shell::{Flag, Flow, Outcome, Shell, expand::change_case};
use crate::syntax::tree::{AssignedValue, Assignment, CaseChange, Part};
use crate::text::{self, Name, Text};

impl Shell<'_> {
    /// Performs an assignment that stands alone as a command.
    pub(in crate::shell) fn run_assignment(&mut self, assignment: &Assignment) -> Outcome<()> {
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
                let place = self.locate_array(name)?;
                let is_associative = self
                    .variable_at(&place)
                    .is_some_and(|variable| variable.value.is_associative());
                let items = self.expand_array(items, is_associative)?;
                return self.assign_array(&place, items, *append);
            }
        };
        if let ([Part::Arithmetic(expression)], None, false, false) =
            (&**parts, subscript, append, self.is_on(Flag::Xtrace))
        {
            let number = self.evaluate(expression)?;
            return self.assign_integer(name, number);
        }
        let value = self.expand_to_text(parts)?;
        self.trace_assignment(assignment, &value)?;
        let Some(subscript) = subscript else {
            return self.assign_named(name, value, *append);
        };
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

    #[inline]
    pub(in crate::shell) fn assign_integer(&mut self, name: &Name, number: i64) -> Outcome<()> {
        if !self.is_on(Flag::Allexport)
            && let Some(value) = self.state.variables.plain_mut(name)
        {
            *value = Value::Integer(number);
            return Ok(());
        }
        self.assign_named(name, number.into(), false)
    }

    pub(in crate::shell) fn assign_named(
        &mut self,
        name: &Name,
        text: Text,
        append: bool,
    ) -> Outcome<()> {
        if !self.is_on(Flag::Allexport)
            && let Some(value) = self.state.variables.plain_mut(name)
        {
            return Ok(store(value, text, append)?);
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
            text::check_room_to_keep()?;
            match (
                place.key.as_ref().unwrap_or(&variable.value.first_key()),
                append,
            ) {
                (key, true) => variable
                    .value
                    .update_element(key, |element| element.append(&text))?,
                (key, false) => variable.value.set_element(key, text)?,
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
