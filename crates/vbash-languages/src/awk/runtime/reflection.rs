//! `SYMTAB` and `FUNCTAB`, whose elements are the program's global variables and functions.

use vbash_toolkit::format::shown;
use vbash_toolkit::framework::prelude::*;

use super::Machine;
use crate::awk::builtin::{Builtin, SIGNATURES};
use crate::awk::bytecode::{Access, Callee, Slot};
use crate::awk::data::{Array, Key, Reflection, Table, Value};
use crate::awk::special::{self, FUNCTAB, NF, SYMTAB};
use crate::awk::syntax::without_default_namespace;

impl<'a> Machine<'a> {
    pub(super) fn callee(&self, name: &[u8]) -> Option<Callee> {
        if let Some(function) = self.program.function_named(name) {
            return Some(Callee::Defined(function));
        }
        let name = without_default_namespace(name);
        let found =
            Builtin::find(name, self.mode).or_else(|| self.program.sources.loaded_function(name));
        found.map(Callee::Builtin)
    }

    fn reflected_variable(&self, name: &[u8]) -> Option<Slot> {
        let variable = self.program.global_named(name)?;
        (!matches!(variable, SYMTAB | FUNCTAB)).then_some(variable)
    }

    pub(super) fn is_reflected(&self, reflection: Reflection, name: &[u8]) -> bool {
        match reflection {
            Reflection::Variables => self.reflected_variable(name).is_some(),
            Reflection::Functions => self.callee(name).is_some(),
        }
    }

    #[cold]
    pub(super) fn get_reflected(
        &mut self,
        reflection: Reflection,
        access: Access,
        key: Slot,
    ) -> Result<Value> {
        let name = self.text(key)?;
        if !self.is_reflected(reflection, &name) {
            return Err(Error::new(format_args!(
                "reference to uninitialized element `{}[\"{}\"] is not allowed'",
                reflection.name(),
                shown(&name)
            )));
        }
        match (self.reflected_variable(&name), access) {
            (None, _) => Ok(Value::String(name)),
            (Some(variable), Access::Subarray | Access::SubarrayIfAny) => {
                self.array(variable).map(Value::Array)
            }
            (Some(NF), _) => self.record.field_count().map(Value::from),
            (Some(variable), Access::Scalar) => self.scalar(variable).cloned(),
            (Some(variable), Access::Argument) => self.slots[variable.0 as usize].share(0),
            (Some(variable), Access::ScalarOrArray) => Ok(self.value(variable).clone()),
        }
    }

    #[cold]
    pub(super) fn set_reflected(
        &mut self,
        reflection: Reflection,
        key: Slot,
        value: Value,
    ) -> Result<()> {
        if reflection == Reflection::Functions {
            return Err(Error::new("cannot assign to elements of FUNCTAB"));
        }
        match self.reflected_variable(&self.text(key)?) {
            Some(variable) => self.assign_global(variable, value),
            None => Err(Error::new("cannot assign to arbitrary elements of SYMTAB")),
        }
    }

    /// An ordinary array with the elements that `reflection` has now.
    pub(super) fn reflect(&mut self, reflection: Reflection) -> Result<Array> {
        let array = Table::create(0)?;
        if reflection == Reflection::Functions {
            for (name, _) in self.function_names() {
                tick()?;
                array
                    .borrow_mut()
                    .set(Key::named(name)?, Value::string(name)?)?;
            }
            return Ok(array);
        }
        for (name, variable) in self.globals() {
            tick()?;
            let value = match variable {
                SYMTAB | FUNCTAB => continue,
                NF => self.record.field_count()?.into(),
                _ => self.value(variable).clone(),
            };
            array.borrow_mut().set(Key::named(name)?, value)?;
        }
        Ok(array)
    }

    /// What `PROCINFO["identifiers"]` holds: the kind of each name, before the program runs.
    pub(super) fn identifiers(&self) -> Result<Array> {
        let variables = self
            .globals()
            .map(|(name, variable)| match self.value(variable) {
                value if value.is_array() => (name, "array"),
                value if value.is_plain() => (name, "scalar"),
                _ => (name, "untyped"),
            });
        let array = Table::create(1)?;
        for (name, kind) in variables.chain(self.function_names()) {
            tick()?;
            array
                .borrow_mut()
                .set(Key::named(name)?, Value::string(kind)?)?;
        }
        Ok(array)
    }

    fn globals(&self) -> impl Iterator<Item = (&'a [u8], Slot)> + use<'a> {
        let program = self.program;
        let specials = special::NAMES
            .iter()
            .zip(0..)
            .map(|(name, index)| (name.as_bytes(), Slot(index)));
        let own = program.globals.iter().filter(|name| !name.is_special());
        specials.chain(own.map(|&name| (program.name(name), Slot(name.0))))
    }

    /// Each function's name and kind.
    fn function_names(&self) -> impl Iterator<Item = (&'a [u8], &'static str)> + use<'a> {
        let program = self.program;
        let built_in = SIGNATURES
            .iter()
            .map(|function| (function.name.as_bytes(), "builtin"));
        let loaded = program
            .sources
            .loaded_functions()
            .map(|function| (function.name.as_bytes(), "extension"));
        let defined = program
            .function_names
            .iter()
            .map(|&name| (program.name(name), "user"));
        built_in.chain(loaded).chain(defined)
    }
}
