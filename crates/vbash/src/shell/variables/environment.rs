//! The environment that the shell hands to the programs that it runs.

use std::sync::OnceLock;

use vbash_kernel::{Environment, Result};

use super::{Attributes, Value, special::Special};
use crate::shell::{Shell, State};
use crate::syntax::print;
use crate::text::{Charge, Text};

/// How many programs' environments are kept.
const KEPT_PROGRAMS: usize = 8;
/// What a copy of the environment costs for each variable, whose name and value it shares.
const SHARED_VARIABLE_BYTES: usize = 64;

/// A program's file, and the environment whose `_` names it.
type ForProgram = (Text, Environment, Charge);

pub(super) struct Exports {
    environment: Environment,
    for_programs: [OnceLock<ForProgram>; KEPT_PROGRAMS],
    _charge: Charge,
}

impl Exports {
    fn for_program(&self, file: &Text) -> Result<Environment> {
        let mut kept = self.for_programs.iter().map_while(OnceLock::get);
        if let Some((_, environment, _)) = kept.find(|(known, ..)| known == file) {
            return Ok(environment.clone());
        }
        let count = self.environment.iter().count();
        let charge = Charge::new(count * SHARED_VARIABLE_BYTES + file.len())?;
        let mut environment = self.environment.clone();
        environment.set(b"_", file);
        if let Some(free) = self.for_programs.iter().find(|slot| slot.get().is_none()) {
            free.get_or_init(|| (file.clone(), environment.clone(), charge));
        }
        Ok(environment)
    }
}

impl State {
    fn exports(&self) -> Result<Exports> {
        let mut pairs = Vec::new();
        for (name, bindings) in self.variables.store.table.iter() {
            // A local variable that is unset or not exported does not hide an exported one.
            let mut exported = bindings
                .iter()
                .rev()
                .filter(|variable| variable.attributes.has(Attributes::EXPORTED));
            let value = match exported
                .find(|variable| variable.is_assigned())
                .map(|variable| &variable.value)
            {
                Some(Value::Special(Special::SetOptions)) => {
                    Some(Text::new(self.options.list(true).as_bytes())?)
                }
                Some(Value::Special(Special::ShoptOptions)) => {
                    Some(Text::new(self.options.list(false).as_bytes())?)
                }
                value => value
                    .filter(|value| !value.is_array())
                    .and_then(Value::scalar),
            };
            pairs.extend(value.map(|value| (name.text().clone(), value)));
        }
        for (name, definition) in self
            .functions
            .iter()
            .filter(|(_, definition)| definition.is_exported)
        {
            pairs.push((
                Text::concat(&[b"BASH_FUNC_", name, b"%%"])?,
                print::exported_function(&definition.function)?,
            ));
        }
        pairs.sort_unstable();
        let charge = Charge::new(
            pairs
                .iter()
                .map(|(name, value)| name.len() + value.len() + 96)
                .sum(),
        )?;
        Ok(Exports {
            environment: pairs
                .iter()
                .map(|(name, value)| (&**name, &**value))
                .collect(),
            for_programs: Default::default(),
            _charge: charge,
        })
    }

    pub(in crate::shell) fn exported(&self) -> Result<Environment> {
        Ok(self.exports()?.environment)
    }
}

impl Shell<'_> {
    /// Lets `read` see the exports, which are built unless this shell or one that shares them has done that.
    fn read_exports<T>(&mut self, read: impl FnOnce(&Exports) -> T) -> Result<T> {
        let shared = self.state.variables.exports.as_deref();
        if let Some(exports) = shared.and_then(OnceLock::get) {
            return Ok(read(exports));
        }
        let exports = self.state.exports()?;
        // A subshell's options may differ from its parent's with no variable changed.
        let lists_options = |name| exports.environment.get(name).is_some();
        if lists_options("SHELLOPTS") || lists_options("BASHOPTS") {
            self.state.variables.forget_exports();
        }
        let shared = self.state.variables.exports.get_or_insert_default();
        Ok(read(shared.get_or_init(|| exports)))
    }

    pub(in crate::shell) fn environment(&mut self) -> Result<Environment> {
        self.read_exports(|exports| exports.environment.clone())
    }

    /// The same, with `_` naming the program's file.
    pub(in crate::shell) fn environment_for(&mut self, file: &Text) -> Result<Environment> {
        self.read_exports(|exports| exports.for_program(file))?
    }
}
