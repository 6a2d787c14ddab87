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
mod scalar;
mod scope;
mod settings;
mod special;
mod temporary;
mod value;

use std::sync::OnceLock;

use smallvec::SmallVec;
use vbash_kernel::Result;

pub(super) use self::array::ArrayValue;
use self::environment::Exports;
pub(super) use self::place::{Place, Subscript, split_reference};
pub(super) use self::saved::SavedVariable;
use self::scope::Scope;
pub(super) use self::scope::ScopeKind;
pub(super) use self::value::{Attributes, Key, Value, Variable};
use crate::text::{self, Census, Charge, Name, NameMap, Shared, Text, TryClone};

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
    store: Shared<Store>,
    /// The environment for commands, while it is still right. A subshell may be the one that fills it in.
    exports: Option<Shared<OnceLock<Exports>>>,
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

#[inline(never)]
fn default_variable(name: &Name) -> Option<&'static Variable> {
    special::DEFAULTS.get(name)
}

impl Variables {
    #[inline(always)]
    pub fn get(&self, name: &Name) -> Option<&Variable> {
        match self.store.table.recall(name) {
            Some(bindings) => bindings.last(),
            None => default_variable(name),
        }
    }

    /// The visible variable, unless it is as every shell starts with it. This is for the names that the shell itself
    /// consults: threads share those, so they must not remember a bucket.
    #[inline]
    pub fn changed(&self, name: &Name) -> Option<&Variable> {
        self.store.table.get(name)?.last()
    }

    pub fn get_in(&self, name: &Name, reach: Reach) -> Option<&Variable> {
        match self.store.table.recall(name) {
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

    /// The visible variable, unless changing it would first need a copy of the table.
    #[inline(always)]
    fn own_mut(&mut self, name: &Name) -> Option<&mut Variable> {
        let store = Shared::get_mut(&mut self.store)?;
        store.table.recall_mut(name)?.last_mut()
    }

    /// The visible variable, if it is a scalar with exactly these attributes.
    #[inline(always)]
    fn scalar_mut(&mut self, name: &Name, attributes: Attributes) -> Option<&mut Value> {
        let variable = self.own_mut(name)?;
        let is_scalar = matches!(
            variable.value,
            Value::Unset | Value::Text(_) | Value::Integer(_)
        );
        (is_scalar && variable.attributes == attributes).then_some(&mut variable.value)
    }

    /// Gives false, and does nothing, unless assigning the visible variable takes nothing but storing the value.
    pub fn replace_plain(&mut self, name: &Name, text: Text) -> bool {
        match self.scalar_mut(name, Attributes::NONE) {
            Some(value) if !settings::is_watched(name) => {
                *value = Value::Text(text);
                true
            }
            _ => false,
        }
    }

    /// The visible variable, if it is an array with no attribute that bears on assigning it.
    #[inline]
    fn plain_array_mut(&mut self, name: &Name) -> Option<&mut Value> {
        let variable = self.own_mut(name)?;
        let is_plain = matches!(variable.value, Value::Indexed(_) | Value::Associative(_))
            && variable.attributes == Attributes::NONE
            && !settings::is_watched(name);
        is_plain.then_some(&mut variable.value)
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

    /// Lets the subshells that follow share one environment with this shell, until either changes it.
    pub fn share_exports(&mut self) {
        self.exports.get_or_insert_default();
    }

    pub fn forget_exports(&mut self) {
        self.exports = None;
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
        let Some(bindings) = self.table.recall_mut(name) else {
            return false;
        };
        let removed = match position(bindings, reach) {
            Some(index) if index + 1 == bindings.len() => bindings.pop(),
            index => index.map(|index| bindings.remove(index)),
        };
        if bindings.is_empty() && special::DEFAULTS.get(name).is_none() {
            self.table.remove(name);
        }
        removed.is_some_and(|variable| variable.attributes.has(Attributes::EXPORTED))
    }
}
