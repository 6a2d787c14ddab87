//! Assigning to variables and arrays.

use super::{Attributes, Key, Place, Reach, Subscript, Value, Variable, split_reference};
use crate::shell::{Flag, Flow, Outcome, Shell, expand::change_case};
use crate::syntax::parse;
use crate::syntax::tree::{ArrayItem, AssignedValue, Assignment, CaseChange, Part};
use crate::text::{self, Charge, ChargedVec, Name, Text};

/// The expanded words of `( ... )`.
pub(in crate::shell) type ArrayValue = ChargedVec<Item>;

pub(in crate::shell) struct Item {
    pub key: Option<Text>,
    pub append: bool,
    pub value: Text,
}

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
                let place = self.locate(name, None)?;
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
        let place = self.locate(name, Some(Subscript::Parsed(subscript)))?;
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
        let place = self.locate(name, None)?;
        self.assign(&place, text, append)
    }

    /// Sets one of the variables through which the shell gives results.
    pub(in crate::shell) fn set_result(&mut self, name: &'static str, text: Text) -> Outcome<()> {
        self.assign_named(&Name::short(name), text, false)
    }

    /// Assigns to what a builtin's operand names.
    pub(in crate::shell) fn assign_operand(&mut self, operand: &Text, text: Text) -> Outcome<()> {
        if text::is_identifier(operand) {
            return self.assign_named(&operand.clone().into(), text, false);
        }
        let place = self.locate_operand(operand)?;
        self.assign(&place, text, false)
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
        if attributes.has(Attributes::NAMEREF)
            && place.key.is_none()
            && !append
            && split_reference(&text).is_none()
        {
            return Err(Flow::complaint(format_args!(
                "`{text}': not a valid identifier"
            )));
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

    /// Applies the attributes that change a value as it is assigned. `old` is what it is appended to.
    fn convert(&mut self, attributes: Attributes, old: Option<Text>, text: Text) -> Outcome<Text> {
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

    /// Brings up to date what depends on a variable.
    pub(in crate::shell) fn react_to_change(&mut self, name: &Name) -> Outcome<()> {
        let value = |shell: &Self| {
            shell
                .state
                .variables
                .get(name)
                .and_then(|variable| variable.value.scalar())
        };
        match &**name {
            b"POSIXLY_CORRECT" => self.state.options.set(Flag::Posix, value(self).is_some()),
            b"GLOBIGNORE" if value(self).is_some_and(|patterns| patterns.is_empty()) => {}
            b"GLOBIGNORE" => self.state.options.set(Flag::Dotglob, value(self).is_some()),
            b"PATH" => self.state.records_mut().hashed = Default::default(),
            _ => return Ok(()),
        }
        if value(self).is_some() {
            self.state
                .variables
                .entry(name, Reach::Visible)?
                .attributes
                .set(Attributes::WATCHED, true);
        }
        Ok(())
    }

    pub(in crate::shell) fn expand_array(
        &mut self,
        items: &[ArrayItem],
        is_associative: bool,
    ) -> Outcome<ArrayValue> {
        let mut expanded = ArrayValue::default();
        let mut words = self.scratch.words.take();
        for item in items {
            match item {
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
            words.drain(..).try_for_each(|value| {
                expanded.push(Item {
                    key: None,
                    append: false,
                    value,
                })
            })?;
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
        let variable = self.state.variables.entry(&place.name, place.reach)?;
        if matches!(variable.value, Value::Special(special) if special.is_array()) {
            return Ok(false);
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
        let old = if append {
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
                self.warn(format_args!(
                    "[{subscript}]={}: bad array subscript",
                    item.value
                ))?;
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
        let place = self.locate(name, None)?;
        let items = elements.into_iter().map(|value| Item {
            key: None,
            append: false,
            value,
        });
        self.assign_array(&place, ArrayValue::collect(items)?, false)
    }

    /// Binds an assignment that stands in front of a command, in the innermost scope.
    pub(in crate::shell) fn assign_temporary(&mut self, assignment: &Assignment) -> Outcome<()> {
        if assignment.subscript.is_some() {
            return Ok(self.warn(format_args!(
                "`{}': not a valid identifier",
                assignment.target()
            ))?);
        }
        let mut value = match &assignment.value {
            AssignedValue::Scalar(parts) => self.expand_to_text(parts)?,
            AssignedValue::Array(_) => {
                let (start, mut charge) = (
                    assignment.name.len() + 1 + usize::from(assignment.append),
                    Charge::default(),
                );
                self.expand_word_to_text(&parse::word(&assignment.source[start..], &mut charge)?)?
            }
        };
        let (place, _) = self.follow(&assignment.name, Reach::Visible)?;
        let attributes = match self.check_writable(&place) {
            Err(flow) if !self.is_on(Flag::Posix) => return self.report("", flow).map(drop),
            attributes => attributes?,
        };
        self.trace_assignment(assignment, &value)?;
        if assignment.append {
            let old = self.read(&place)?.unwrap_or_default();
            value = if attributes.has(Attributes::INTEGER) {
                self.convert(attributes, Some(old), value)?
            } else {
                Text::concat(&[&old, &value])?
            };
        }
        self.bind_temporary(&place.name, value)
    }

    pub(in crate::shell) fn bind_temporary(&mut self, name: &Name, value: Text) -> Outcome<()> {
        let variables = &mut self.state.variables;
        variables.forget_exports();
        let variable = variables.entry(name, Reach::Scope(variables.depth()))?;
        (variable.value, variable.attributes) = (
            Value::Text(value),
            Attributes::EXPORTED | Attributes::TEMPORARY,
        );
        Ok(())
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
