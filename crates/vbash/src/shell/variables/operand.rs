//! The variables and elements that a builtin's operands name.
//!
//! Such an operand has been expanded once already. Bash expands its subscript again, but for the keys of an
//! associative array in two cases: `assoc_expand_once` is on, or `unset` is given an element with no quotes around it.

use super::{Place, Reach, Subscript, split_reference};
use crate::shell::{Flag, Outcome, Shell, builtins::invalid_identifier};
use crate::text::{self, Name, Text, leading_identifier};

/// A name, and its subscript if it has one.
type Split<'a> = (&'a [u8], Option<&'a [u8]>);

impl Shell<'_> {
    /// Whether `name` is an associative array, or refers to one.
    pub(in crate::shell) fn is_associative(&self, name: &[u8]) -> bool {
        let array = Name::new(name)
            .ok()
            .and_then(|name| self.follow(&name, Reach::Visible).ok());
        array
            .and_then(|(place, _)| self.variable_at(&place))
            .is_some_and(|array| array.value.is_associative())
    }

    /// Whether the script has this operand of the running command as `name[subscript]`, with no quotes around it.
    pub(in crate::shell) fn is_written_element(&self, operand: &[u8]) -> bool {
        self.written_elements
            .iter()
            .any(|element| **element == *operand)
    }

    /// The array and the key of `name[key]`, if the key is to be taken as it is.
    pub(in crate::shell) fn literal_element<'a>(
        &self,
        operand: &'a [u8],
        is_unset: bool,
    ) -> Option<(&'a [u8], &'a [u8])> {
        let (name, [b'[', key @ .., b']']) = operand.split_at(leading_identifier(operand).len())
        else {
            return None;
        };
        let expands_once = self.is_on(Flag::AssocExpandOnce);
        let is_literal = if self.is_written_element(operand) {
            expands_once || is_unset
        } else {
            expands_once && !key.contains(&b']')
        };
        (is_literal && !key.is_empty() && self.is_associative(name)).then_some((name, key))
    }

    /// Gives `None` if the operand names neither a variable nor an element.
    pub(in crate::shell) fn split_operand<'a>(&self, operand: &'a [u8]) -> Option<Split<'a>> {
        if let Some((name, key)) = self.literal_element(operand, false) {
            return Some((name, Some(key)));
        }
        let (name, subscript) = split_reference(operand)?;
        // With this option a key ends at the first bracket, which is not the last one here.
        let ends_early =
            subscript.is_some() && self.is_on(Flag::AssocExpandOnce) && self.is_associative(name);
        (!ends_early).then_some((name, subscript))
    }

    /// The place that a builtin's operand names.
    pub(in crate::shell) fn locate_operand(&mut self, operand: &[u8]) -> Outcome<Place> {
        if let Some((name, key)) = self.literal_element(operand, false) {
            return self.locate(
                &Name::new(name)?,
                Some(Subscript::Expanded(&Text::new(key)?)),
            );
        }
        let (name, subscript) = self
            .split_operand(operand)
            .ok_or_else(|| invalid_identifier(operand))?;
        self.locate(&Name::new(name)?, subscript.map(Subscript::Unexpanded))
    }

    /// Assigns to what a builtin's operand names.
    pub(in crate::shell) fn assign_operand(&mut self, operand: &Text, text: Text) -> Outcome<()> {
        if text::is_identifier(operand) {
            return self.assign_named(&operand.clone().into(), text, false);
        }
        let place = self.locate_operand(operand)?;
        self.assign(&place, text, false)
    }

    /// `test -v`.
    pub(in crate::shell) fn is_set(&mut self, operand: &[u8]) -> Outcome<bool> {
        match self.literal_element(operand, false) {
            // Unlike the other builtins, `test` takes no key with a bracket or a lone quote in it.
            Some((_, key)) if key.contains(&b']') || split_reference(operand).is_none() => {
                Ok(false)
            }
            Some((name, key)) => {
                self.has_element(&Name::new(name)?, Subscript::Expanded(&Text::new(key)?))
            }
            None if operand.ends_with(b"]") && self.split_operand(operand).is_none() => Ok(false),
            None => self.is_parameter_set(operand),
        }
    }

    /// Whether a parameter is set. Its subscript is still to be expanded.
    pub(in crate::shell) fn is_parameter_set(&mut self, parameter: &[u8]) -> Outcome<bool> {
        if let Some(position) = text::parse_integer(parameter) {
            return Ok(usize::try_from(position)
                .is_ok_and(|position| position <= self.context.arguments.len()));
        }
        match split_reference(parameter) {
            None => Ok(false),
            Some((name, None)) => Ok(self.scalar(&Name::new(name)?)?.is_some()),
            Some((name, Some(subscript))) => {
                self.has_element(&Name::new(name)?, Subscript::Unexpanded(subscript))
            }
        }
    }

    pub(in crate::shell) fn has_element(
        &mut self,
        name: &Name,
        subscript: Subscript,
    ) -> Outcome<bool> {
        let (mut place, None) = self.follow_leniently(name, Reach::Visible)? else {
            return Ok(false);
        };
        if self.is_reference_at(&place) {
            return Ok(false);
        }
        if matches!(subscript.source(), b"@" | b"*") {
            let array = self.value_at(&place)?;
            if !array.is_associative() || self.compatibility() <= 51 {
                return Ok(array.count() > 0);
            }
        }
        place.key = Some(self.key(&place, subscript)?);
        let is_empty_key = subscript.source().is_empty();
        Ok(!is_empty_key && self.read(&place)?.is_some())
    }
}
