//! Opens and closes the scopes of functions, and of the assignments in front of commands.

use vbash_kernel::Result;

use super::settings::is_watched;
use super::{Attributes, BINDING_BYTES, Reach, Value, Variable, Variables, default_variable};
use crate::text::{self, Name};

#[derive(Clone, Copy)]
pub(super) struct Scope {
    kind: ScopeKind,
    pub first_name: usize,
    /// Whether ending it takes more than dropping its variables.
    has_aftermath: bool,
}

#[derive(Clone, Copy, PartialEq)]
pub(in crate::shell) enum ScopeKind {
    Function,
    /// The assignments in front of a function's name. It becomes that function's scope.
    Call,
    /// The assignments in front of a builtin that treats them as ordinary variables, such as `eval`.
    Evaluation,
    /// The assignments in front of any other command. What it assigns to one also reaches the variable beneath.
    Command,
}

impl Variables {
    /// The number of open scopes.
    #[inline]
    pub fn depth(&self) -> u32 {
        self.store.scopes.len() as u32
    }

    pub fn push_scope(&mut self, kind: ScopeKind) -> Result<()> {
        let store = text::unshare(&mut self.store)?;
        match store.scopes.last_mut() {
            Some(call) if call.kind == ScopeKind::Call && kind == ScopeKind::Function => {
                call.kind = kind
            }
            _ => store.scopes.push(Scope {
                kind,
                first_name: store.names.len(),
                has_aftermath: false,
            }),
        }
        Ok(())
    }

    /// Binds a name in the innermost scope, in front of a variable with no attributes or of none. Gives false, and does
    /// nothing, if that is not so, or if the shell reacts to the name.
    pub fn push_binding(
        &mut self,
        name: &Name,
        value: Value,
        attributes: Attributes,
    ) -> Result<bool> {
        let store = text::unshare(&mut self.store)?;
        let scope = store.scopes.len() as u32;
        let is_plain =
            |outer: &Variable| outer.attributes == Attributes::NONE && outer.scope < scope;
        if scope == 0 || is_watched(name) {
            return Ok(false);
        }
        let bindings = match store.table.recall_mut(name) {
            Some(bindings) => bindings,
            None => {
                let default = default_variable(name);
                let make = || default.into_iter().cloned().collect();
                if !default.is_none_or(is_plain) {
                    return Ok(false);
                }
                store.table.get_or_insert_with(name, make)?
            }
        };
        if !bindings.last().is_none_or(is_plain) {
            return Ok(false);
        }
        store.charge.grow(BINDING_BYTES)?;
        store.names.push(name.clone());
        bindings.push(Variable {
            value,
            attributes,
            scope,
        });
        Ok(true)
    }

    /// Closes scopes until `depth` are left. It cannot fail, so no stop leaves a local variable behind.
    pub fn pop_scopes_to(&mut self, depth: u32) {
        while self.depth() > depth {
            let scope = self.depth();
            let store = text::unshare_regardless(&mut self.store);
            let first_name = store.scopes.pop().map_or(0, |scope| scope.first_name);
            while store.names.len() > first_name
                && let Some(name) = store.names.pop()
            {
                store.charge.shrink(BINDING_BYTES);
                if store.remove(&name, Reach::Scope(scope)) {
                    self.exports = None;
                }
            }
        }
    }

    /// Notes that a scope holds a variable that outlasts it, or that the shell reacts to.
    pub(super) fn expect_aftermath(&mut self, scope: u32) -> Result<()> {
        if let Some(index) = (scope as usize).checked_sub(1) {
            text::unshare(&mut self.store)?.scopes[index].has_aftermath = true;
        }
        Ok(())
    }

    #[inline]
    pub(super) fn has_aftermath(&self) -> bool {
        self.store
            .scopes
            .last()
            .is_some_and(|scope| scope.has_aftermath)
    }

    /// Makes the running command's assignments ordinary variables, for a builtin behind `command` or `builtin`.
    pub fn open_prefix_scope(&mut self) -> Result<()> {
        if self
            .store
            .scopes
            .last()
            .is_some_and(|scope| scope.kind == ScopeKind::Command)
            && let Some(scope) = text::unshare(&mut self.store)?.scopes.last_mut()
        {
            scope.kind = ScopeKind::Evaluation;
        }
        Ok(())
    }

    /// Closes the innermost scope, and gives what it held.
    pub fn take_innermost(&mut self) -> Vec<(Name, Variable)> {
        let names = self
            .store
            .scopes
            .last()
            .map_or(&[][..], |scope| &self.store.names[scope.first_name..]);
        let held = names
            .iter()
            .filter_map(|name| {
                Some((
                    name.clone(),
                    self.get_in(name, Reach::Scope(self.depth()))?.clone(),
                ))
            })
            .collect();
        self.pop_scopes_to(self.depth().saturating_sub(1));
        held
    }

    pub fn restore_scope(&mut self, kind: ScopeKind, held: Vec<(Name, Variable)>) -> Result<()> {
        self.push_scope(kind)?;
        self.forget_exports();
        if held
            .iter()
            .any(|(_, variable)| variable.attributes.has(Attributes::WATCHED))
        {
            self.expect_aftermath(self.depth())?;
        }
        held.into_iter().try_for_each(|(name, variable)| {
            self.entry(&name, Reach::Scope(variable.scope))
                .map(|slot| *slot = variable)
        })
    }

    /// The scope of the running function.
    pub fn function_scope(&self) -> Option<u32> {
        self.store
            .scopes
            .iter()
            .rposition(|scope| scope.kind == ScopeKind::Function)
            .map(|index| index as u32 + 1)
    }

    /// What kind of scope holds a variable, unless it is global.
    pub fn scope_kind(&self, variable: &Variable) -> Option<ScopeKind> {
        Some(
            self.store
                .scopes
                .get((variable.scope as usize).checked_sub(1)?)?
                .kind,
        )
    }

    /// Whether it is one of the running function's local variables.
    pub fn is_own_local(&self, variable: &Variable) -> bool {
        self.function_scope()
            .is_some_and(|scope| variable.scope >= scope)
            && !variable.is_temporary()
    }
}
