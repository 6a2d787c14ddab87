//! Follows name references.

use super::{Attributes, Place, Reach, Value, Variable, Variables, split_reference};
use crate::shell::{Flow, Outcome, Shell, Words};
use crate::syntax::tree::Spread;
use crate::text::{Name, Text, is_identifier};

/// How many name references bash follows.
const MAX_REFERENCES: usize = 8;

/// Where references lead. One of them may end in a subscript, which is still text.
type Destination = (Place, Option<Text>);

fn circular(name: &Name) -> String {
    format!("warning: {name}: circular name reference")
}

impl Variables {
    /// What a reference names, if that is a whole variable other than itself.
    pub(super) fn referent(&self, name: &Name) -> Option<Name> {
        let reference = self.get(name).filter(|variable| variable.is_reference())?;
        let Value::Text(target) = &reference.value else {
            return None;
        };
        let is_other = target.heap_bytes() == 0 && is_identifier(target) && target != name.text();
        is_other.then(|| target.clone().into())
    }

    /// The variable behind a reference, if it exists and is no reference itself.
    #[inline(never)]
    fn get_referent(&self, name: &Name) -> Option<&Variable> {
        let variable = self.get(&self.referent(name)?)?;
        (!variable.is_reference()).then_some(variable)
    }

    /// The visible variable, or the one that it refers to directly.
    #[inline(always)]
    pub fn get_through(&self, name: &Name) -> Option<&Variable> {
        match self.get(name)? {
            variable if variable.is_reference() => self.get_referent(name),
            variable => Some(variable),
        }
    }
}

impl Shell<'_> {
    /// What the variable at `place` names, and its scope, if it is a reference that has been set.
    fn reference_at(&self, place: &Place) -> Option<(&Text, u32)> {
        let variable = self.variable_at(place)?;
        match &variable.value {
            Value::Text(target) if variable.is_reference() => Some((target, variable.scope)),
            _ => None,
        }
    }

    /// Gives `None` if the references form a circle.
    fn destination(&self, name: &Name, reach: Reach) -> Outcome<Option<Destination>> {
        let mut place = Place::new(name, reach);
        let mut element = None;
        for _ in 0..=MAX_REFERENCES {
            let Some((target, scope)) = self.reference_at(&place) else {
                return Ok(Some((place, element)));
            };
            let Some((next, subscript)) = split_reference(target) else {
                return Ok(Some((place, element)));
            };
            // An element has no elements.
            if element.is_some() && subscript.is_some() {
                return Err(Flow::complaint(format_args!(
                    "`{target}': not a valid identifier"
                )));
            }
            let reach = match place.reach {
                _ if *next == *place.name && scope > 0 => {
                    self.warn(circular(&place.name))?;
                    Reach::Global
                }
                Reach::Global => Reach::Global,
                Reach::Outward(_) if scope > 0 && subscript.is_none() => Reach::Outward(scope),
                _ => Reach::Visible,
            };
            place = Place::new(&Name::new(next)?, reach);
            if let Some(subscript) = subscript {
                element = Some(Text::new(subscript)?);
            }
        }
        Ok(None)
    }

    pub(in crate::shell) fn follow(&self, name: &Name, reach: Reach) -> Outcome<Destination> {
        self.destination(name, reach)?
            .ok_or_else(|| Flow::complaint(circular(name)))
    }

    /// The same, but a circle is only warned of, and leads to the reference that it starts from.
    pub(in crate::shell) fn follow_leniently(
        &self,
        name: &Name,
        reach: Reach,
    ) -> Outcome<Destination> {
        if let Some(destination) = self.destination(name, reach)? {
            return Ok(destination);
        }
        self.warn(circular(name))?;
        Ok((Place::new(name, reach), None))
    }

    /// The last reference on the way from `name`, which is the one that `for` and `declare +n` change.
    pub(in crate::shell) fn last_reference(&self, name: &Name, reach: Reach) -> Outcome<Place> {
        let mut place = Place::new(name, reach);
        for _ in 0..=MAX_REFERENCES {
            let Some((target, _)) = self.reference_at(&place) else {
                return Ok(place);
            };
            let next = Place::new(&target.clone().into(), Reach::Visible);
            if !self.is_reference_at(&next) {
                return Ok(place);
            }
            place = next;
        }
        Err(Flow::complaint(circular(name)))
    }

    pub(in crate::shell) fn is_reference_at(&self, place: &Place) -> bool {
        self.variable_at(place)
            .is_some_and(|variable| variable.is_reference())
    }

    /// Empties a reference that is about to become an array.
    pub(in crate::shell) fn drop_reference(&mut self, place: &Place) -> Outcome<()> {
        if self.is_reference_at(place) {
            self.check_writable(place)?;
            self.warn(format_args!(
                "warning: {}: removing nameref attribute",
                place.name
            ))?;
            let variable = self.state.variables.entry(&place.name, place.reach)?;
            variable.attributes.set(Attributes::NAMEREF, false);
            variable.value = Value::Unset;
        }
        Ok(())
    }

    /// The elements, if `name` is a reference to `array[@]` or `array[*]`.
    pub(in crate::shell) fn referenced_elements(
        &mut self,
        name: &Name,
    ) -> Outcome<Option<(Words, Spread)>> {
        let reference = self
            .state
            .variables
            .get(name)
            .filter(|variable| variable.attributes.has(Attributes::NAMEREF));
        let target = reference
            .and_then(|reference| reference.value.scalar())
            .unwrap_or_default();
        let (array, spread) = match split_reference(&target) {
            Some((array, Some(b"@"))) => (array, Spread::Separate),
            Some((array, Some(b"*"))) => (array, Spread::Joined),
            _ => return Ok(None),
        };
        Ok(Some((
            self.whole_value(&Name::new(array)?)?.values()?,
            spread,
        )))
    }
}
