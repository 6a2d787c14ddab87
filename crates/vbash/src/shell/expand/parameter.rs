//! `${...}`: finds a parameter's value, and applies the operators that depend on what kind of parameter it is.

use super::{Fields, Purpose, Within};
use crate::shell::{
    Flag, Flow, Origin, Outcome, Shell, Words,
    variables::{Attributes, Place, Reach, Subscript, Value},
};
use crate::syntax::{
    parse,
    tree::{Expansion, Fallback, Operator, Parameter, Part, Spread, Transform},
};
use crate::text::{Charge, Name, Text};

/// A parameter's value.
pub(super) enum Found {
    Nothing,
    One(Text),
    List(Words, Spread),
}

impl From<Option<Text>> for Found {
    fn from(text: Option<Text>) -> Self {
        text.map_or(Self::Nothing, Self::One)
    }
}

impl Found {
    /// The same, but joined by spaces wherever a list is joined.
    fn spaced(self) -> Self {
        match self {
            Self::List(list, _) => Self::List(list, Spread::Separate),
            other => other,
        }
    }
}

/// In a here-document `${array[*]}` is joined by `IFS`, but `$*` and the results of most operators by spaces.
fn joins_in_document(parameter: &Parameter, operator: &Operator) -> bool {
    match operator {
        Operator::None | Operator::Fallback { .. } => matches!(parameter, Parameter::Elements(..)),
        Operator::Replace { .. }
        | Operator::ChangeCase {
            is_transform: false,
            ..
        } => true,
        _ => false,
    }
}

impl Shell<'_> {
    pub(super) fn expand_parameter(
        &mut self,
        expansion: &Expansion,
        within: Within,
        fields: &mut Fields,
    ) -> Outcome<()> {
        if expansion.indirect {
            return self.expand_indirect(expansion, within, fields);
        }
        self.apply_to_parameter(&expansion.parameter, expansion, within, fields)
    }

    fn apply_to_parameter(
        &mut self,
        parameter: &Parameter,
        expansion: &Expansion,
        within: Within,
        fields: &mut Fields,
    ) -> Outcome<()> {
        let found = match (&expansion.operator, parameter) {
            (Operator::Names(spread), Parameter::Variable(prefix)) => {
                let variables = self.state.variables.sorted();
                let matching = variables
                    .iter()
                    .filter(|(name, variable)| name.starts_with(prefix) && variable.is_assigned());
                let names = Words::collect(matching.map(|(name, _)| name.text().clone()))?;
                self.listing(names, *spread, b"")?
            }
            (Operator::Keys, Parameter::Elements(name, spread)) => {
                let keys = Words::collect(
                    self.whole_value(name)?
                        .entries()?
                        .drain(..)
                        .map(|(key, _)| key),
                )?;
                self.listing(
                    keys,
                    *spread,
                    if within == Within::Quotes && !fields.is_document() {
                        b""
                    } else {
                        b" "
                    },
                )?
            }
            (Operator::Length, Parameter::Arguments(_)) => {
                Found::One(Text::from(self.context.arguments.len() as i64))
            }
            (Operator::Length, Parameter::Elements(name, _)) => {
                Found::One(Text::from(self.array_to_measure(name)?.count() as i64))
            }
            (Operator::Length, Parameter::Element(name, _)) => {
                self.array_to_measure(name)?;
                let (found, place) = self.find(parameter)?;
                if place
                    .and_then(|place| place.key)
                    .is_some_and(|key| key.is_invalid())
                {
                    return Err(Flow::Abandon(1));
                }
                self.apply_operator(&Operator::Length, found)?
            }
            (Operator::Slice { offset, length }, Parameter::Arguments(spread)) => {
                let arguments = self.context.arguments.clone();
                let all =
                    std::iter::once(self.context.name.clone()).chain(arguments.iter().cloned());
                let (first, count) = self
                    .slice_bounds(offset, length.as_deref(), arguments.len() as i64 + 1, true)?
                    .unwrap_or_default();
                Found::List(
                    Words::collect(all.skip(first as usize).take(count))?,
                    *spread,
                )
            }
            (Operator::Slice { offset, length }, Parameter::Elements(name, spread))
                if self.whole_value(name)?.is_array() =>
            {
                Found::List(self.slice_array(name, offset, length.as_deref())?, *spread)
            }
            _ => {
                let (mut found, place) = self.find(parameter)?;
                if fields.is_document() && !joins_in_document(parameter, &expansion.operator) {
                    found = found.spaced();
                }
                return self.apply_to_found(found, place, expansion, within, fields);
            }
        };
        let found = if fields.is_document() {
            found.spaced()
        } else if within == Within::Quotes {
            self.join_if_unsplit(found, fields)?
        } else {
            found
        };
        self.add_found(&found, within, fields)
    }

    /// Names or keys. Unlike values, with `*` they stay one word if `IFS` is empty; `joiner` then parts them.
    fn listing(&mut self, names: Words, spread: Spread, joiner: &[u8]) -> Outcome<Found> {
        if spread == Spread::Joined && self.separators()?.first().is_empty() {
            return Ok(Found::One(Text::join(names.iter(), joiner)?));
        }
        Ok(Found::List(names, spread))
    }

    fn apply_to_found(
        &mut self,
        found: Found,
        place: Option<Place>,
        expansion: &Expansion,
        within: Within,
        fields: &mut Fields,
    ) -> Outcome<()> {
        // In quotes beside an empty `$@`, an empty value vanishes, but not one that an operator has made.
        let makes_value = match &expansion.operator {
            Operator::Strip { .. } => matches!(&found, Found::One(text) if !text.is_empty()),
            Operator::Replace { .. }
            | Operator::ChangeCase { .. }
            | Operator::Slice { .. }
            | Operator::Transform(Transform::Unescape) => matches!(found, Found::One(_)),
            _ => false,
        };
        let found = match &expansion.operator {
            Operator::Fallback {
                action,
                if_empty,
                word,
            } => {
                let is_indirect_list = expansion.indirect && matches!(found, Found::List(..));
                let is_absent = self.is_absent(&found, *if_empty && !is_indirect_list, within)?;
                match (action, is_absent) {
                    (Fallback::Use, true) | (Fallback::Alternative, false) => {
                        return self.add_operand(word, within, fields);
                    }
                    (Fallback::Assign, true) => {
                        self.assign_fallback(place, expansion, word, within)?
                    }
                    (Fallback::Fail, true) => {
                        let default = if *if_empty {
                            "parameter null or not set"
                        } else {
                            "parameter not set"
                        };
                        let message = if word.is_empty() {
                            Text::new(default.as_bytes())?
                        } else {
                            self.expand_to_text(word)?
                        };
                        return Err(self.fatal(format_args!("{}: {message}", expansion.label)));
                    }
                    _ => found,
                }
            }
            operator
                if matches!(found, Found::Nothing)
                    && self.is_on(Flag::Nounset)
                    && !self.describes_array(operator, place.as_ref()) =>
            {
                return Err(self.fatal(format_args!("{}: unbound variable", expansion.label)));
            }
            Operator::Transform(transform) => {
                let found = self.transform(*transform, found, place, &expansion.label)?;
                self.join_if_unsplit(found, fields)?
            }
            operator @ (Operator::Strip { .. }
            | Operator::Replace { .. }
            | Operator::ChangeCase { .. }) => {
                let found = self.apply_operator(operator, found)?;
                let always_joins = matches!(
                    operator,
                    Operator::Strip { .. }
                        | Operator::ChangeCase {
                            is_transform: true,
                            ..
                        }
                );
                if always_joins || within == Within::Quotes {
                    self.join_if_unsplit(found, fields)?
                } else {
                    found
                }
            }
            operator => self.apply_operator(operator, found)?,
        };
        fields.exists |= makes_value && within == Within::Quotes && matches!(found, Found::One(_));
        self.add_found(&found, within, fields)
    }

    /// Where no fields are made, what an operator makes of `@` is joined by `IFS`, although `$@` itself is not.
    fn join_if_unsplit(&mut self, found: Found, fields: &Fields) -> Outcome<Found> {
        Ok(match found {
            Found::List(list, _)
                if !fields.splits()
                    && !fields.is_document()
                    && !self.separators()?.first().is_empty() =>
            {
                Found::List(list, Spread::Joined)
            }
            found => found,
        })
    }

    /// Whether this is `${array@a}` or `${array@A}`, which need no element 0.
    fn describes_array(&self, operator: &Operator, place: Option<&Place>) -> bool {
        matches!(
            operator,
            Operator::Transform(Transform::Attributes | Transform::Declaration)
        ) && place
            .and_then(|place| self.variable_at(place))
            .is_some_and(|array| array.value.count() > 0)
    }

    fn add_found(&mut self, found: &Found, within: Within, fields: &mut Fields) -> Outcome<()> {
        match found {
            Found::Nothing => Ok(()),
            Found::One(text) => self.add_result(text, within, fields),
            Found::List(list, spread) => self.add_list(list, *spread, within, fields),
        }
    }

    /// A parameter's value, and where it is kept if it is a variable.
    fn find(&mut self, parameter: &Parameter) -> Outcome<(Found, Option<Place>)> {
        let number = |number: i64| Found::One(number.into());
        let found = match parameter {
            Parameter::Variable(name) => {
                return Ok((
                    self.scalar(name)?.into(),
                    Some(Place::new(name, Reach::Visible)),
                ));
            }
            Parameter::Element(name, subscript) => {
                let (array, None) = self.follow(name, Reach::Visible)? else {
                    return Ok((Found::Nothing, None));
                };
                let place = Place {
                    key: Some(self.key(&array, Subscript::Parsed(subscript))?),
                    ..array
                };
                let element = self.read(&place)?;
                if self.errors_end_shell() && place.key.as_ref().is_some_and(|key| key.is_invalid())
                {
                    return Err(Flow::Exit(1));
                }
                return Ok((element.into(), Some(place)));
            }
            Parameter::Elements(name, spread) => {
                return Ok((
                    Found::List(self.whole_value(name)?.values()?, *spread),
                    Some(Place::new(name, Reach::Visible)),
                ));
            }
            Parameter::Positional(0) => Found::One(self.context.name.clone()),
            Parameter::Positional(position) => {
                self.context.arguments.get(position - 1).cloned().into()
            }
            Parameter::Arguments(spread) => {
                Found::List(Words::copy_of(&self.context.arguments)?, *spread)
            }
            Parameter::Count => number(self.context.arguments.len() as i64),
            Parameter::Status => number(self.state.status.into()),
            Parameter::ProcessId => number(self.context.shell_pid.into()),
            Parameter::LastJob => self
                .context
                .last_job
                .map_or(Found::Nothing, |pid| number(pid.into())),
            Parameter::Flags => {
                let origin: &[u8] = match self.context.origin {
                    Origin::CommandString => b"c",
                    Origin::StandardInput => b"s",
                    Origin::File => b"",
                };
                Found::One(Text::concat(&[&self.state.options.letters(), origin])?)
            }
        };
        Ok((found, None))
    }

    pub(in crate::shell) fn whole_value(&mut self, name: &Name) -> Outcome<Value> {
        match self.follow_leniently(name, Reach::Visible)? {
            (place, None) if !self.is_reference_at(&place) => Ok(self.value_at(&place)?),
            _ => Ok(Value::Unset),
        }
    }

    fn array_to_measure(&mut self, name: &Name) -> Outcome<Value> {
        if self.is_on(Flag::Nounset)
            && !self
                .state
                .variables
                .get(name)
                .is_some_and(|variable| variable.is_assigned())
        {
            return Err(Flow::complaint(format_args!("{name}: unbound variable")));
        }
        self.whole_value(name)
    }

    fn expand_indirect(
        &mut self,
        expansion: &Expansion,
        within: Within,
        fields: &mut Fields,
    ) -> Outcome<()> {
        let variable = match &expansion.parameter {
            Parameter::Variable(name)
            | Parameter::Element(name, _)
            | Parameter::Elements(name, _) => {
                let invalid = || {
                    Flow::complaint(format_args!(
                        "{}: invalid indirect expansion",
                        crate::text::show(&expansion.label[1..])
                    ))
                };
                Some(self.state.variables.get(name).ok_or_else(invalid)?)
            }
            _ => None,
        };
        if let (Parameter::Variable(name), Some(true)) = (
            &expansion.parameter,
            variable.map(|variable| variable.attributes.has(Attributes::NAMEREF)),
        ) {
            let (place, subscript) = self.follow(name, Reach::Visible)?;
            if self.is_reference_at(&place) {
                return Err(Flow::complaint(format_args!(
                    "{name}: invalid indirect expansion"
                )));
            }
            let target = subscript.map_or(Ok(place.name.text().clone()), |subscript| {
                Text::concat(&[&place.name, b"[", &subscript, b"]"])
            })?;
            return self.apply_to_found(Found::One(target), None, expansion, within, fields);
        }
        let target = match self.find(&expansion.parameter)?.0 {
            Found::One(target) => target,
            Found::List(words, _) if !words.is_empty() => Text::join(words.iter(), b" ")?,
            _ => return self.apply_to_found(Found::Nothing, None, expansion, within, fields),
        };
        let mut charge = Charge::default();
        let parameter = if crate::text::is_identifier(&target) {
            Some(Parameter::Variable(target.clone().into()))
        } else {
            parse::parameter(&target, &mut charge)?
        };
        let parameter = parameter
            .ok_or_else(|| Flow::complaint(format_args!("{target}: invalid variable name")))?;
        self.apply_to_parameter(&parameter, expansion, within, fields)
    }

    fn is_absent(&mut self, found: &Found, if_empty: bool, within: Within) -> Outcome<bool> {
        Ok(match found {
            Found::Nothing => true,
            Found::One(text) => if_empty && text.is_empty(),
            Found::List(list, _) if list.is_empty() => true,
            Found::List(list, spread) => {
                let joins_tightly = *spread == Spread::Joined
                    && within == Within::Quotes
                    && self.separators()?.first().is_empty();
                if_empty
                    && (list.len() == 1 || joins_tightly)
                    && list.iter().all(|element| element.is_empty())
            }
        })
    }

    fn add_operand(&mut self, word: &[Part], within: Within, fields: &mut Fields) -> Outcome<()> {
        let saw_empty_list = fields.saw_empty_list;
        self.expand_parts(
            word,
            if within == Within::Quotes {
                within
            } else {
                Within::Operand
            },
            fields,
        )?;
        fields.saw_empty_list = saw_empty_list;
        Ok(())
    }

    fn assign_fallback(
        &mut self,
        place: Option<Place>,
        expansion: &Expansion,
        word: &[Part],
        within: Within,
    ) -> Outcome<Found> {
        let label = &expansion.label;
        let mut place = place
            .ok_or_else(|| Flow::complaint(format_args!("${label}: cannot assign in this way")))?;
        if let (Parameter::Elements(_, spread), false) = (&expansion.parameter, expansion.indirect)
        {
            let subscript = Text::short(if *spread == Spread::Separate {
                b"@"
            } else {
                b"*"
            });
            place.key = Some(self.key(&place, Subscript::Expanded(&subscript))?);
        }
        let value = self.expand_for(Purpose::Text, word, within)?;
        if place.key.is_none() {
            place = self.locate(&place.name, None)?;
        }
        self.assign(&place, value, false)?;
        Ok(self.read(&place)?.into())
    }
}
