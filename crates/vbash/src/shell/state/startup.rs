//! What a shell does before its first command.

use std::sync::Arc;

use vbash_kernel::{Environment, Result};

use super::{Definition, Flag};
use crate::shell::{
    Shell,
    variables::{Attributes, Reach, Value},
};
use crate::syntax::{Input, ParseError, parse, tree::CommandKind, tree::Function};
use crate::text::{self, Name, Text, is_identifier};

impl Shell<'_> {
    pub(in crate::shell) fn start(&mut self) -> Result<()> {
        if let Some(environment) = self.state.inherited.clone() {
            self.import(&environment)?;
            self.state.inherited = None;
        }
        self.context.last_argument = Text::short(b"/usr/bin/bash");
        self.install_traps();
        self.apply_options()?;
        let cwd = self.process.cwd();
        let known = self.state.records.directory.clone();
        if *known != *cwd && !self.is_working_folder(&known) {
            let inherited = self
                .plain_value("PWD")
                .filter(|path| self.is_working_folder(path));
            let directory = inherited.map_or_else(|| Text::new(&cwd), Ok)?;
            self.export("PWD", Value::Text(directory.clone()))?;
            self.state.records_mut().directory = directory;
        }
        Ok(())
    }

    pub(in crate::shell) fn is_working_folder(&self, path: &[u8]) -> bool {
        path.starts_with(b"/")
            && self
                .process
                .canonicalize(path)
                .is_ok_and(|real| *real == *self.process.cwd())
    }

    fn export(&mut self, name: &'static str, value: Value) -> Result<()> {
        let variable = self
            .state
            .variables
            .entry(&Name::short(name), Reach::Global)?;
        variable.value = value;
        variable.attributes.set(Attributes::EXPORTED, true);
        self.state.variables.forget_exports();
        Ok(())
    }

    fn import(&mut self, environment: &Environment) -> Result<()> {
        self.state.records_mut().started = self.process.now();
        for (name, value) in environment.iter() {
            vbash_kernel::tick()?;
            match name {
                b"SHELLOPTS" | b"BASHOPTS" => self.import_options(name, value)?,
                b"IFS" | b"OPTIND" | b"_" => {}
                b"OLDPWD"
                    if !self
                        .process
                        .stat(value)
                        .is_ok_and(|metadata| metadata.is_dir()) => {}
                _ => match name
                    .strip_prefix(b"BASH_FUNC_")
                    .and_then(|name| name.strip_suffix(b"%%"))
                {
                    Some(name) => self.import_function(name, value)?,
                    None => self.import_variable(name, value)?,
                },
            }
        }
        let level = self
            .plain_value("SHLVL")
            .and_then(|level| text::parse_integer(&level))
            .unwrap_or(0);
        self.export(
            "SHLVL",
            Value::Integer(if level >= 999 { 1 } else { (level + 1).max(0) }),
        )?;
        if self.plain_value("OLDPWD").is_none() {
            self.export("OLDPWD", Value::Unset)?;
        }
        if self.plain_value("POSIXLY_CORRECT").is_some() {
            self.state.options.set(Flag::Posix, true);
        }
        Ok(())
    }

    fn import_variable(&mut self, name: &[u8], value: &[u8]) -> Result<()> {
        let variable = self
            .state
            .variables
            .entry(&Name::new(name)?, Reach::Global)?;
        if !variable.attributes.has(Attributes::READONLY) {
            variable.value = Value::Text(Text::new(value)?);
            variable.attributes = if is_identifier(name) {
                Attributes::EXPORTED
            } else {
                Attributes::EXPORTED | Attributes::FOREIGN
            };
        }
        Ok(())
    }

    fn import_options(&mut self, variable: &[u8], names: &[u8]) -> Result<()> {
        self.state.options.import(variable, names);
        self.state.initial_options.import(variable, names);
        self.state
            .variables
            .entry(&Name::new(variable)?, Reach::Global)?
            .attributes
            .set(Attributes::EXPORTED, true);
        Ok(())
    }

    fn import_function(&mut self, name: &[u8], body: &[u8]) -> Result<()> {
        let Some(function) = parse_function(Text::concat(&[name, b" ", body])?)?
            .filter(|function| *function.name == *name)
        else {
            return self.warn(format_args!(
                "error importing function definition for `{}'",
                text::show(name)
            ));
        };
        let name = function.name.clone();
        let definition = Definition {
            function,
            source: Text::short(b"environment"),
            is_exported: true,
            is_readonly: false,
            is_traced: false,
            _nested_charge: None,
        };
        text::unshare(&mut self.state.functions)?.insert(&name, definition)
    }
}

/// Parses a text that must be one function definition and nothing else. Nothing in it is run.
pub(super) fn parse_function(text: Text) -> Result<Option<Arc<Function>>> {
    let mut input = Input::from_text(text, 0);
    let list = match parse::next_command(
        &mut input,
        parse::Dialect {
            extglob: true,
            ..Default::default()
        },
    ) {
        Err(ParseError::Kernel(error)) => return Err(error),
        parsed => parsed.ok().flatten().unwrap_or_default(),
    };
    Ok(
        match (
            &*list,
            list.first().map(|statement| &*statement.first.commands),
        ) {
            ([statement], Some([command])) if statement.rest.is_none() => match &command.kind {
                CommandKind::Define(function) => Some(function.clone()),
                _ => None,
            },
            _ => None,
        },
    )
}
