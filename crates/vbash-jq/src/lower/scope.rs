//! Resolving names: variables, the filter's functions, and builtins.

use std::rc::Rc;

use jaq_core::load::parse::{Def, Term};
use vbash_kernel::{Error, Result};

use super::code::Code;
use super::fuse::FusedFunction;
use super::{Lowerer, Role, too_deep};
use crate::builtins::{self, Native, Parameter};
use crate::syntax::{self, Definition, MAX_NESTING, Node, Source};
use crate::{Text, Value, tick_bytes};

/// The names in sight, the innermost last.
#[derive(Clone, Default)]
pub(super) struct Scope<'a> {
    pub(super) entries: Vec<Entry<'a>>,
    /// How many of them take a place in jaq-core's list of bindings, which is dropped recursively.
    bindings: usize,
}

#[derive(Clone)]
pub(super) struct Entry<'a> {
    pub(super) name: &'a str,
    pub(super) meaning: Meaning<'a>,
}

#[derive(Clone)]
pub(super) enum Meaning<'a> {
    Variable(&'a str),
    Label(&'a str),
    Data(Value),
    Function(Function<'a>),
}

/// Where a variable's value comes from.
pub(super) enum Variable<'a> {
    /// A binding with this unique name.
    Bound(&'a str),
    Constant(Value),
}

#[derive(Clone)]
pub(super) struct Function<'a> {
    unique: &'a str,
    arity: usize,
    takes_filters: bool,
    /// Its body is being lowered, so a call of it recurses.
    is_open: bool,
    /// It has at most one output, if its arguments do.
    is_single: bool,
    fused: Option<Rc<FusedFunction>>,
}

impl<'a> Scope<'a> {
    fn find<T>(&self, name: &str, select: impl Fn(&Meaning<'a>) -> Option<T>) -> Option<T> {
        tick_bytes(self.entries.len() * 8);
        self.entries
            .iter()
            .rev()
            .filter(|entry| entry.name == name)
            .find_map(|entry| select(&entry.meaning))
    }

    pub(super) fn defines(&self, name: &str, arity: usize) -> bool {
        self.function(name, arity).is_some()
    }

    pub(super) fn fused_function(&self, name: &str, arity: usize) -> Option<Rc<FusedFunction>> {
        self.function(name, arity)?.fused
    }

    fn function(&self, name: &str, arity: usize) -> Option<Function<'a>> {
        self.find(name, |meaning| match meaning {
            Meaning::Function(function) if function.arity == arity => Some(function.clone()),
            _ => None,
        })
    }
}

fn builtin_source(text: &str) -> Source<'_> {
    Source {
        name: "<builtin>",
        text,
    }
}

impl<'a> Lowerer<'a> {
    /// Runs `body`, and forgets the names that it declared.
    pub(super) fn scoped<T>(&mut self, body: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        let (len, bindings) = (self.scope.entries.len(), self.scope.bindings);
        let result = body(self);
        self.scope.entries.truncate(len);
        self.scope.bindings = bindings;
        result
    }

    /// Runs `body` on another source, which sees none of the present names, and gives those that it declared.
    pub(super) fn apart(
        &mut self,
        source: Source<'a>,
        body: impl FnOnce(&mut Self) -> Result<()>,
    ) -> Result<Scope<'a>> {
        let outer = (
            std::mem::replace(&mut self.source, source),
            std::mem::take(&mut self.scope),
        );
        body(self)?;
        self.source = outer.0;
        Ok(std::mem::replace(&mut self.scope, outer.1))
    }

    /// Declares a variable, a label or a filter parameter, and gives its unique name.
    pub(super) fn declare(
        &mut self,
        name: &'a str,
        meaning: fn(&'a str) -> Meaning<'a>,
    ) -> Result<&'a str> {
        self.scope.bindings += 1;
        if self.scope.bindings > MAX_NESTING * 4 {
            return Err(too_deep());
        }
        let unique = self.unique_name(if name.starts_with('$') { "$" } else { "" });
        self.scope.entries.push(Entry {
            name,
            meaning: meaning(unique),
        });
        Ok(unique)
    }

    /// Lowers a definition, which stays in sight, and tells how deep it is.
    pub(super) fn define(&mut self, definition: &Definition<'a>) -> Result<(Def<&'a str>, usize)> {
        let Definition {
            name,
            parameters,
            body,
        } = definition;
        let takes_filters = parameters
            .iter()
            .any(|parameter| !parameter.starts_with('$'));
        let unique = self.unique_name("");
        let function = Function {
            unique,
            arity: parameters.len(),
            takes_filters,
            is_open: true,
            is_single: false,
            fused: None,
        };
        let position = self.scope.entries.len();
        self.scope.entries.push(Entry {
            name,
            meaning: Meaning::Function(function.clone()),
        });
        let (args, code) = self.scoped(|lowerer| {
            let args: Result<Vec<_>> = parameters
                .iter()
                .map(|name| lowerer.declare_parameter(name))
                .collect();
            Ok((args?, lowerer.lower(body, lowerer.function_role)?))
        })?;
        let function = Function {
            is_open: false,
            is_single: code.is_single,
            fused: self.fuse_function(definition),
            ..function
        };
        self.scope.entries[position].meaning = Meaning::Function(function);
        Ok((
            Def {
                name: unique,
                args,
                body: code.term,
            },
            code.depth + 1,
        ))
    }

    pub(super) fn define_at_top(&mut self, definition: &Definition<'a>) -> Result<()> {
        self.define(definition)
            .map(|(definition, depth)| self.hoist(definition, depth))
    }

    fn declare_parameter(&mut self, name: &'a str) -> Result<&'a str> {
        if name.starts_with('$') {
            return self.declare(name, Meaning::Variable);
        }
        self.declare(name, |unique| {
            Meaning::Function(Function {
                unique,
                arity: 0,
                takes_filters: false,
                is_open: false,
                is_single: false,
                fused: None,
            })
        })
    }

    pub(super) fn find_variable(&self, name: &str) -> Option<Variable<'a>> {
        let declared = self.scope.find(name, |meaning| match meaning {
            Meaning::Variable(unique) => Some(Variable::Bound(unique)),
            Meaning::Data(value) => Some(Variable::Constant(value.clone())),
            _ => None,
        });
        let global = || match name {
            "$ENV" => {
                let environment = self.process.environment();
                Some(
                    environment
                        .iter()
                        .map(|(name, value)| (Text::lossy(name), Text::lossy(value).into()))
                        .collect(),
                )
            }
            _ => self.linkage.variables.get(&name[1..].into()).cloned(),
        };
        declared.or_else(|| global().map(Variable::Constant))
    }

    pub(super) fn variable(&mut self, name: &'a str) -> Result<Code<'a>> {
        match self.find_variable(name).ok_or_else(|| {
            self.source
                .error(format_args!("{name} is not defined"), name)
        })? {
            Variable::Bound(unique) => Ok(Code::variable(unique)),
            Variable::Constant(value) => self.constant(&value),
        }
    }

    pub(super) fn label(&self, name: &'a str) -> Result<Code<'a>> {
        let unique = self.scope.find(name, |meaning| {
            if let Meaning::Label(unique) = meaning {
                Some(*unique)
            } else {
                None
            }
        });
        let unique = unique.ok_or_else(|| {
            self.source
                .error(format_args!("$*label-{} is not defined", &name[1..]), name)
        })?;
        Ok(Code::leaf(Term::Break(unique)))
    }

    pub(super) fn call(
        &mut self,
        name: &'a str,
        arguments: &[Node<'a>],
        role: Role,
    ) -> Result<Code<'a>> {
        match self.scope.function(name, arguments.len()) {
            Some(function) => self.call_function(function, arguments),
            None => self.call_builtin(name, arguments, role),
        }
    }

    fn call_function(
        &mut self,
        function: Function<'a>,
        arguments: &[Node<'a>],
    ) -> Result<Code<'a>> {
        let arguments: Result<_> = arguments
            .iter()
            .map(|argument| self.lower(argument, self.function_role))
            .collect();
        let code = Code::call(function.unique, arguments?);
        let is_single = function.is_single && code.is_single;
        let code = code.single_if(is_single);
        // Passing filters on in a tail call would chain closures without end, and dropping the chain recurses.
        if function.is_open && function.takes_filters {
            self.native("_no_tail_call", vec![code])
        } else {
            Ok(code)
        }
    }

    pub(super) fn call_builtin(
        &mut self,
        name: &'a str,
        arguments: &[Node<'a>],
        role: Role,
    ) -> Result<Code<'a>> {
        let arity = arguments.len();
        if let Some(native) = builtins::find_native(name, arity).filter(|_| name != "_fused") {
            let lower = |(argument, parameter): (&Node<'a>, &Parameter)| match parameter {
                Parameter::Value | Parameter::Filter => self.lower(argument, Role::Values),
                Parameter::Paths => self.lower(argument, Role::Paths),
                Parameter::Source => self.lower(argument, role),
            };
            let arguments = arguments
                .iter()
                .zip(native.parameters)
                .map(lower)
                .collect::<Result<_>>()?;
            let code = self.link(native, arguments);
            return if native.keeps_paths() {
                Ok(code)
            } else {
                self.computed(code, role)
            };
        }
        if !self.builtins.defines(name, arity)
            && let Some(definition) = self.prelude_definition(name, arity)?
        {
            let scope = self.apart(builtin_source(""), |lowerer| {
                lowerer.define_at_top(&definition)
            })?;
            self.builtins.entries.extend(scope.entries);
        }
        let undefined = || {
            self.source
                .error(format_args!("{name}/{arity} is not defined"), name)
        };
        self.call_function(
            self.builtins.function(name, arity).ok_or_else(undefined)?,
            arguments,
        )
    }

    /// A definition of the prelude, which is parsed when it is first needed.
    pub(super) fn prelude_definition(
        &mut self,
        name: &str,
        arity: usize,
    ) -> Result<Option<Rc<Definition<'a>>>> {
        if let Some(known) = self
            .prelude
            .iter()
            .find(|known| known.name == name && known.parameters.len() == arity)
        {
            return Ok(Some(Rc::clone(known)));
        }
        let Some(text) = builtins::find_definition(name, arity) else {
            return Ok(None);
        };
        let parsed = syntax::parse(builtin_source(text), self.storage)?
            .definitions
            .pop()
            .map(Rc::new);
        self.prelude.extend(parsed.clone());
        Ok(parsed)
    }

    /// A call of one of the natives that lowering relies on.
    pub(super) fn native(&mut self, name: &str, arguments: Vec<Code<'a>>) -> Result<Code<'a>> {
        let native = builtins::find_native(name, arguments.len());
        Ok(self.link(
            native.ok_or_else(|| Error::new(format_args!("{name} is not defined")))?,
            arguments,
        ))
    }

    /// jq runs through a native's last argument in its outermost loop, so the arguments are bound in reverse.
    fn link(&mut self, native: &'static Native, mut arguments: Vec<Code<'a>>) -> Code<'a> {
        if !self
            .lowered
            .natives
            .iter()
            .any(|&linked| std::ptr::eq(linked, native))
        {
            self.lowered.natives.push(native);
        }
        let is_single = native.is_single(arguments.iter().map(|argument| argument.is_single));
        arguments.reverse();
        Code::call(native.name, arguments).single_if(is_single)
    }
}
