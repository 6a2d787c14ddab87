//! The assignments in front of a command, and the ways in which one outlasts it.

use super::{Attributes, Place, Reach, ScopeKind, Value, Variable};
use crate::shell::{Flag, Outcome, Shell};
use crate::syntax::parse;
use crate::syntax::tree::{AssignedValue, Assignment};
use crate::text::{self, Charge, Name, Text};

impl Shell<'_> {
    /// Binds an assignment that stands in front of a command, in the innermost scope.
    /// Gives false, after reporting it, if the variable is read-only.
    pub(in crate::shell) fn assign_temporary(&mut self, assignment: &Assignment) -> Outcome<bool> {
        if assignment.subscript.is_some() {
            self.warn(format_args!(
                "`{}': not a valid identifier",
                assignment.target()
            ))?;
            return Ok(true);
        }
        let value = match &assignment.value {
            AssignedValue::Scalar(parts) => self.expand_to_text(parts)?,
            AssignedValue::Array(_) => {
                let start = assignment.name.len() + 1 + usize::from(assignment.append);
                let mut charge = Charge::default();
                self.expand_word_to_text(&parse::word(&assignment.source[start..], &mut charge)?)?
            }
        };
        self.bind_temporary(&assignment.name, value, assignment.append)
    }

    pub(in crate::shell) fn bind_temporary(
        &mut self,
        name: &Name,
        mut value: Text,
        append: bool,
    ) -> Outcome<bool> {
        let prefix = Attributes::EXPORTED | Attributes::TEMPORARY;
        if !append && !self.is_on(Flag::Xtrace) {
            let variables = &mut self.state.variables;
            if variables.push_binding(name, Value::Text(value.clone()), prefix)? {
                variables.forget_exports();
                return Ok(true);
            }
        }
        let place = match self.follow_leniently(name, Reach::Visible)? {
            (place, None) => place,
            // An element cannot be in the environment, so the reference itself is hidden.
            (_, Some(_)) => Place::new(name, Reach::Visible),
        };
        let attributes = match self.check_writable(&place) {
            Ok(attributes) => attributes,
            Err(flow) => return self.report("", flow).map(|_| false),
        };
        self.trace_binding(name, append, &value)?;
        if append {
            let old = self.read(&place)?.unwrap_or_default();
            value = if attributes.has(Attributes::INTEGER) {
                self.convert(attributes, Some(old), value)?
            } else {
                Text::concat(&[&old, &value])?
            };
        }
        let variables = &mut self.state.variables;
        variables.forget_exports();
        let variable = variables.entry(&place.name, Reach::Scope(variables.depth()))?;
        variable.value = Value::Text(value);
        variable.attributes = prefix;
        // These say how the shell behaves for this one command.
        if matches!(
            &*place.name,
            b"POSIXLY_CORRECT" | b"GLOBIGNORE" | b"BASH_COMPAT"
        ) {
            self.react_to_change(&place.name)?;
        }
        Ok(true)
    }

    /// If `place` is an assignment in front of the running builtin, gives its value to the variable that it hides.
    pub(in crate::shell) fn assign_beneath_prefix(
        &mut self,
        place: &Place,
    ) -> Outcome<Option<Place>> {
        let variables = &self.state.variables;
        let is_prefix =
            |variable: &&Variable| variables.scope_kind(variable) == Some(ScopeKind::Command);
        let Some(prefix) = self.variable_at(place).filter(is_prefix) else {
            return Ok(None);
        };
        let beneath = Place::new(&place.name, Reach::Outward(prefix.scope - 1));
        self.assign(&beneath, prefix.value.scalar().unwrap_or_default(), false)?;
        Ok(Some(beneath))
    }

    /// After `export` or `readonly`, a temporary variable outlasts the command or function that it stands in front of.
    pub(in crate::shell) fn make_lasting(&mut self, place: &Place) -> Outcome<()> {
        let Some(variable) = self
            .variable_at(place)
            .filter(|variable| variable.attributes.has(Attributes::TEMPORARY))
        else {
            return Ok(());
        };
        let attributes = variable.attributes;
        match self.assign_beneath_prefix(place)? {
            Some(beneath) => self.inherit_attributes(&beneath, attributes),
            None => self.outlast_scope(place),
        }
    }

    /// Adds a temporary variable's attributes to the variable that has got its value.
    fn inherit_attributes(&mut self, place: &Place, mut attributes: Attributes) -> Outcome<()> {
        attributes.set(Attributes::ANY_TEMPORARY, false);
        self.state.variables.forget_exports();
        let variable = self.state.variables.entry(&place.name, place.reach)?;
        variable.attributes.set(attributes, true);
        Ok(())
    }

    fn outlast_scope(&mut self, place: &Place) -> Outcome<()> {
        let variable = self.state.variables.entry(&place.name, place.reach)?;
        variable.attributes.set(Attributes::OUTLASTS_SCOPE, true);
        let scope = variable.scope;
        Ok(self.state.variables.expect_aftermath(scope)?)
    }

    /// Ends the scope that was opened at `depth`, if one was.
    #[inline]
    pub(in crate::shell) fn close_scope(&mut self, depth: u32) -> Outcome<()> {
        if self.state.variables.depth() <= depth {
            return Ok(());
        } else if self.state.variables.has_aftermath() {
            return self.close_scope_with_aftermath();
        }
        self.state.variables.pop_scopes_to(depth);
        Ok(())
    }

    fn close_scope_with_aftermath(&mut self) -> Outcome<()> {
        for (name, variable) in self.state.variables.take_innermost() {
            if variable.attributes.has(Attributes::OUTLASTS_SCOPE) {
                self.pass_outward(&name, variable)?;
            } else if variable.attributes.has(Attributes::WATCHED) {
                self.react_to_change(&name)?;
            }
        }
        Ok(())
    }

    /// Moves a variable to the scope around its own. Like bash, it goes on from there even if a local took its value.
    fn pass_outward(&mut self, name: &Name, variable: Variable) -> Outcome<()> {
        let scope = self.state.variables.depth();
        if scope == 0 {
            return self.hand_over(&Place::new(name, Reach::Global), variable);
        }
        let place = Place::new(name, Reach::Scope(scope));
        let is_local = variable.attributes.has(Attributes::MADE_LOCAL)
            || self
                .variable_at(&place)
                .is_some_and(|outer| !outer.is_temporary());
        self.hand_over(&place, variable)?;
        let outer = self.state.variables.entry(name, place.reach)?;
        outer.attributes.set(Attributes::TEMPORARY, true);
        outer.attributes.set(Attributes::MADE_LOCAL, is_local);
        self.outlast_scope(&place)
    }

    /// Ends the scope of the assignments in front of a special builtin, which in POSIX mode all last.
    pub(in crate::shell) fn keep_prefix(&mut self, kind: ScopeKind) -> Outcome<()> {
        for (name, variable) in self.state.variables.take_innermost() {
            let place = Place::new(&name, Reach::Visible);
            self.hand_over(&place, variable)?;
            if kind == ScopeKind::Command
                && self.variable_at(&place).is_some_and(Variable::is_temporary)
            {
                self.outlast_scope(&place)?;
            }
        }
        Ok(())
    }

    /// Gives the value and the attributes of a variable whose scope has ended to the one at `place`.
    fn hand_over(&mut self, place: &Place, variable: Variable) -> Outcome<()> {
        if self.check_writable(place).is_err() {
            return Ok(());
        }
        text::check_room_to_keep()?;
        match variable.value.scalar() {
            Some(value) if !variable.value.is_array() => self.assign(place, value, false)?,
            _ => self.state.variables.entry(&place.name, place.reach)?.value = variable.value,
        }
        self.inherit_attributes(place, variable.attributes)
    }
}
