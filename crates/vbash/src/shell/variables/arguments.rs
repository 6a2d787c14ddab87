//! `BASH_ARGV` and `BASH_ARGC`: the arguments of the script, and of the calls that were made under `extdebug`.

use vbash_kernel::{Result, tick};

use super::Value;
use crate::shell::{Arguments, Flag, Shell, Words};
use crate::text::{Shared, Text};

impl Shell<'_> {
    /// Notes the script's arguments, as they are when they are first needed.
    pub(in crate::shell) fn keep_script_arguments(&mut self) {
        if self.context.script_arguments.is_none() {
            self.context.script_arguments = Some(self.context.arguments.clone());
        }
    }

    /// What a call that is starting adds to these variables.
    #[inline]
    pub(in crate::shell) fn traced_arguments(&self) -> Option<Arguments> {
        self.is_on(Flag::Extdebug)
            .then(|| self.context.arguments.clone())
    }

    /// Innermost first.
    fn argument_lists(&mut self) -> impl Iterator<Item = &Arguments> {
        if self.state.variables.function_scope().is_none() {
            self.keep_script_arguments();
        }
        let of_calls = self.calls().filter_map(|call| call.arguments.as_ref());
        of_calls.chain(&self.context.script_arguments)
    }

    pub(super) fn argument_counts(&mut self) -> Result<Value> {
        Value::list(
            self.argument_lists()
                .map(|arguments| Text::from(arguments.len() as i64)),
        )
    }

    pub(super) fn argument_values(&mut self) -> Result<Value> {
        let mut values = Words::default();
        for argument in self
            .argument_lists()
            .flat_map(|arguments| arguments.iter().rev())
        {
            tick()?;
            values.push(argument.clone())?;
        }
        Ok(Value::Indexed(Shared::new(values.into())))
    }
}
