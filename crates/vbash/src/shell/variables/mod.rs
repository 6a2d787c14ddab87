//! Variables and their scopes.
//!
//! One table maps each name to all its bindings, innermost last, so a look-up costs the same at any depth of calls.

mod arguments;
mod array;
mod assign;
mod associative;
mod display;
mod environment;
mod indexed;
mod operand;
mod place;
mod reference;
mod saved;
mod settings;
mod special;
mod temporary;
mod value;

use std::sync::Arc;

use smallvec::SmallVec;
use vbash_kernel::Result;

pub(super) use self::array::ArrayValue;
use self::environment::Exports;
pub(super) use self::place::{Place, Subscript, split_reference};
pub(super) use self::saved::SavedVariable;
pub(super) use self::value::{Attributes, Key, Value, Variable};
use crate::text::{self, Census, Charge, Name, NameMap, Text, TryClone};

/// What a local variable costs besides its value.
const BINDING_BYTES: usize = 160;

/// Which of a name's bindings is meant.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Reach {
    Visible,
    Global,
    /// The one in this scope; scopes count from 1.
    Scope(u32),
    /// The innermost one that is in this scope or around it.
    Outward(u32),
}

#[derive(Clone, Default)]
pub(super) struct Variables {
    store: Arc<Store>,
    /// The environment of the last command that was run, while it is still right.
    exports: Option<Arc<Exports>>,
}

#[derive(Clone, Default)]
struct Store {
    /// A name that is missing has its default; one with no bindings has been unset.
    table: NameMap<SmallVec<[Variable; 1]>>,
    scopes: Vec<Scope>,
    /// The names bound in each scope, one scope after another.
    names: Vec<Name>,
    charge: Charge,
}

#[derive(Clone, Copy)]
struct Scope {
    kind: ScopeKind,
    first_name: usize,
    /// Whether ending it takes more than dropping its variables.
    has_aftermath: bool,
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum ScopeKind {
    Function,
    /// The assignments in front of a function's name. It becomes that function's scope.
    Call,
    /// The assignments in front of a builtin that treats them as ordinary variables, such as `eval`.
    Evaluation,
    /// The assignments in front of any other command. What it assigns to one also reaches the variable beneath.
    Command,
}

impl TryClone for Store {
    fn try_clone(&self) -> Result<Self> {
        let charge = Charge::new(self.names.len() * BINDING_BYTES + size_of_val(&*self.scopes))?;
        Ok(Self {
            table: self.table.try_clone()?,
            scopes: self.scopes.clone(),
            names: self.names.clone(),
            charge,
        })
    }
}

fn position(bindings: &[Variable], reach: Reach) -> Option<usize> {
    match reach {
        Reach::Visible => bindings.len().checked_sub(1),
        Reach::Global => bindings
            .first()
            .filter(|variable| variable.scope == 0)
            .map(|_| 0),
        Reach::Scope(scope) => bindings
            .iter()
            .rposition(|variable| variable.scope == scope),
        Reach::Outward(scope) => bindings
            .iter()
            .rposition(|variable| variable.scope <= scope),
    }
}

impl Variables {
    #[inline]
    pub fn get(&self, name: &Name) -> Option<&Variable> {
        match self.store.table.get(name) {
            Some(bindings) => bindings.last(),
            None => special::DEFAULTS.get(name),
        }
    }

    pub fn get_in(&self, name: &Name, reach: Reach) -> Option<&Variable> {
        match self.store.table.get(name) {
            Some(bindings) => bindings.get(position(bindings, reach)?),
            None => special::DEFAULTS
                .get(name)
                .filter(|_| !matches!(reach, Reach::Scope(_))),
        }
    }

    /// The value of the visible variable, if it is a scalar that is set and is no reference.
    #[inline]
    pub fn plain_scalar(&self, name: &Name) -> Option<Text> {
        match self.get(name)? {
            Variable {
                value: Value::Text(text),
                attributes,
                ..
            } if !attributes.has(Attributes::NAMEREF) => Some(text.clone()),
            Variable {
                value: Value::Integer(number),
                ..
            } => Some(Text::from(*number)),
            _ => None,
        }
    }

    /// The visible variable, if it is a scalar with no attribute that bears on assigning it.
    #[inline]
    pub fn plain_mut(&mut self, name: &Name) -> Option<&mut Value> {
        let variable = Arc::get_mut(&mut self.store)?
            .table
            .get_mut(name)?
            .last_mut()?;
        let is_scalar = matches!(
            variable.value,
            Value::Unset | Value::Text(_) | Value::Integer(_)
        );
        (is_scalar && variable.attributes == Attributes::NONE).then_some(&mut variable.value)
    }

    /// The binding to change, made if it is missing. After changing whether it is exported, call `forget_exports`.
    pub fn entry(&mut self, name: &Name, reach: Reach) -> Result<&mut Variable> {
        let store = text::unshare(&mut self.store)?;
        let bindings = store.table.get_or_insert_with(name, || {
            special::DEFAULTS.get(name).into_iter().cloned().collect()
        })?;
        let index = match position(bindings, reach) {
            Some(index) => index,
            None => {
                let scope = if let Reach::Scope(scope) = reach {
                    scope
                } else {
                    0
                };
                if scope > 0 {
                    store.charge.grow(BINDING_BYTES)?;
                    let later = store.scopes.get_mut(scope as usize..).unwrap_or_default();
                    store.names.insert(
                        later
                            .first()
                            .map_or(store.names.len(), |next| next.first_name),
                        name.clone(),
                    );
                    later.iter_mut().for_each(|later| later.first_name += 1);
                }
                let index = bindings
                    .iter()
                    .rposition(|variable| variable.scope < scope)
                    .map_or(0, |outer| outer + 1);
                bindings.insert(
                    index,
                    Variable {
                        scope,
                        ..Variable::default()
                    },
                );
                index
            }
        };
        if bindings[index].attributes.has(Attributes::EXPORTED) {
            self.exports = None;
        }
        Ok(&mut bindings[index])
    }

    /// Removes a binding, which uncovers the one that it hid.
    pub fn remove(&mut self, name: &Name, reach: Reach) -> Result<()> {
        if self.get_in(name, reach).is_some() {
            self.entry(name, reach)?;
            if text::unshare(&mut self.store)?.remove(name, reach) {
                self.exports = None;
            }
        }
        Ok(())
    }

    pub fn forget_exports(&mut self) {
        self.exports = None;
    }

    /// The number of open scopes.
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
    fn expect_aftermath(&mut self, scope: u32) -> Result<()> {
        if let Some(index) = (scope as usize).checked_sub(1) {
            text::unshare(&mut self.store)?.scopes[index].has_aftermath = true;
        }
        Ok(())
    }

    #[inline]
    fn has_aftermath(&self) -> bool {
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

    /// Every visible variable, in order.
    pub fn sorted(&self) -> Vec<(Name, Variable)> {
        let own = self
            .store
            .table
            .iter()
            .filter_map(|(name, bindings)| Some((name, bindings.last()?)));
        let defaults = special::DEFAULTS
            .iter()
            .filter(|(name, _)| self.store.table.get(name).is_none());
        let listed = own
            .chain(defaults)
            .filter(|(_, variable)| !variable.attributes.has(Attributes::FOREIGN));
        let mut all: Vec<_> = listed
            .map(|(name, variable)| (name.clone(), variable.clone()))
            .collect();
        all.sort_unstable_by(|(left, _), (right, _)| left.text().cmp(right.text()));
        all
    }

    pub fn count_memory(&self, census: &mut Census) {
        self.store.table.count_memory(census, |census, bindings| {
            for variable in bindings {
                variable.value.count_memory(census);
            }
        });
    }
}

impl Store {
    /// Tells whether the binding was exported.
    fn remove(&mut self, name: &Name, reach: Reach) -> bool {
        let Some(bindings) = self.table.get_mut(name) else {
            return false;
        };
        let removed = position(bindings, reach).map(|index| bindings.remove(index));
        if bindings.is_empty() && special::DEFAULTS.get(name).is_none() {
            self.table.remove(name);
        }
        removed.is_some_and(|variable| variable.attributes.has(Attributes::EXPORTED))
    }
}
