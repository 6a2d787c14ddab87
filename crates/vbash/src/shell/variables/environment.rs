//! The environment that the shell hands to the programs that it runs.

use vbash_kernel::{Environment, Result};

use super::{Attributes, Value, special::Special};
use crate::shell::{Shell, State};
use crate::syntax::print;
use crate::text::{Charge, Text};

pub(super) struct Exports {
    environment: Environment,
    _charge: Charge,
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
            _charge: charge,
        })
    }

    pub(in crate::shell) fn exported(&self) -> Result<Environment> {
        Ok(self.exports()?.environment)
    }
}

impl Shell<'_> {
    pub(in crate::shell) fn environment(&mut self) -> Result<Environment> {
        let shared = self.state.variables.exports.as_ref();
        if let Some(exports) = shared.and_then(|shared| shared.get()) {
            return Ok(exports.environment.clone());
        }
        let exports = self.state.exports()?;
        // A subshell's options may differ from its parent's with no variable changed.
        let lists_options = |name| exports.environment.get(name).is_some();
        if lists_options("SHELLOPTS") || lists_options("BASHOPTS") {
            self.state.variables.forget_exports();
        }
        let environment = exports.environment.clone();
        let shared = self.state.variables.exports.get_or_insert_default();
        shared.get_or_init(|| exports);
        Ok(environment)
    }
}
