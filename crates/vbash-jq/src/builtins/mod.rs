//! jq's builtins: natives, each a row of a table, and those that `prelude.jq` defines in jq itself.
//!
//! Names that start with `_` are for lowering and for the prelude.

/// The row of a function from the input and its arguments' values to one output.
macro_rules! function {
    ($name:literal, |$input:pat_param $(, $argument:ident)*| $body:expr) => {
        function!($name, _runtime, |$input $(, $argument)*| $body)
    };
    ($name:literal, $runtime:ident, |$input:pat_param $(, $argument:ident)*| $body:expr) => {{
        const PARAMETERS: &[$crate::builtins::Parameter] = &[$(function!(@parameter $argument)),*];
        fn apply($runtime: &$crate::engine::Runtime, $input: Value, arguments: &mut $crate::builtins::Arguments) -> Outcome {
            let [$($argument,)* ..] = arguments;
            $(let $argument = std::mem::take($argument);)*
            $body
        }
        let native = Native::new($name, PARAMETERS, Outputs::One, |(context, input)| {
            $crate::builtins::call(apply, PARAMETERS.len(), context, input)
        });
        Native { apply: Some(apply), ..native }
    }};
    (@parameter $argument:ident) => { $crate::builtins::Parameter::Value };
}

/// The row of a function that is generic over [`Item`], and so also works in a path expression.
macro_rules! path_aware {
    ($name:literal, [$($parameter:ident),*], $outputs:ident, $function:ident) => {
        Native {
            paths: Some(|(context, item)| $function(context, item)),
            ..Native::new($name, &[$(Parameter::$parameter),*], Outputs::$outputs, |(context, input)| $function(context, input))
        }
    };
}

mod collections;
mod control;
mod formats;
mod item;
mod math;
mod paths;
mod regex;
mod strings;
mod strptime;
mod system;
mod time;

use jaq_core::box_iter::box_once;
use jaq_core::{Bind, PathsPtr, RunPtr, ValXs};

pub(crate) use self::control::{Cells, numbers};
use self::item::{Closure, Item};
pub(crate) use self::regex::substitute;
use crate::engine::{Jq, Runtime};
use crate::{Outcome, Value};

type Context<'a> = jaq_core::Ctx<'a, Jq>;
type Stream<'a, T = Value> = ValXs<'a, T, Value>;

/// The most values that a function takes.
pub(crate) const MAX_ARGUMENTS: usize = 3;
type Arguments = [Value; MAX_ARGUMENTS];
/// A function from the input and its arguments' values to one output.
pub(crate) type Apply = fn(&Runtime, Value, &mut Arguments) -> Outcome;

const TABLES: [&[Native]; 9] = [
    paths::NATIVES,
    control::NATIVES,
    collections::NATIVES,
    strings::NATIVES,
    formats::NATIVES,
    regex::NATIVES,
    system::NATIVES,
    time::NATIVES,
    math::NATIVES,
];

const PRELUDE: &str = include_str!("prelude.jq");

/// A builtin that is written in Rust.
pub(crate) struct Native {
    pub(crate) name: &'static str,
    pub(crate) parameters: &'static [Parameter],
    outputs: Outputs,
    run: RunPtr<Jq>,
    paths: Option<PathsPtr<Jq>>,
    /// The same without jaq-core, if it is a plain function.
    pub(crate) apply: Option<Apply>,
}

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Parameter {
    /// The native is called for each output of the argument.
    Value,
    /// A filter that the native runs for its values.
    Filter,
    /// A filter that it runs for its paths.
    Paths,
    /// A filter whose outputs it passes on, with their paths if it is asked for them.
    Source,
}

/// How many outputs one call has.
#[derive(Clone, Copy)]
enum Outputs {
    /// One at most.
    One,
    /// No more than its filters have.
    AsFilters,
    /// Any number, or it has an effect whose order matters.
    Many,
}

impl Native {
    const fn new(
        name: &'static str,
        parameters: &'static [Parameter],
        outputs: Outputs,
        run: RunPtr<Jq>,
    ) -> Self {
        Self {
            name,
            parameters,
            outputs,
            run,
            paths: None,
            apply: None,
        }
    }

    pub(crate) fn keeps_paths(&self) -> bool {
        self.paths.is_some()
    }

    pub(crate) fn takes_paths(&self) -> bool {
        self.parameters.contains(&Parameter::Paths)
    }

    /// Whether it has at most one output, given which of its arguments do.
    pub(crate) fn is_single(&self, arguments: impl Iterator<Item = bool>) -> bool {
        let mut arguments = arguments.zip(self.parameters);
        match self.outputs {
            Outputs::One => {
                arguments.all(|(is_single, &parameter)| is_single || parameter != Parameter::Value)
            }
            Outputs::AsFilters => arguments.all(|(is_single, _)| is_single),
            Outputs::Many => false,
        }
    }

    /// The parameters are reversed, as lowering reverses the arguments. A native therefore pops them in order.
    pub(crate) fn for_compiler(&self) -> (&'static str, Box<[Bind]>, jaq_core::Native<Jq>) {
        let bind = |&parameter: &Parameter| {
            if parameter == Parameter::Value {
                Bind::Var(())
            } else {
                Bind::Fun(())
            }
        };
        let native = jaq_core::Native::<Jq>::new(self.run);
        let native = if let Some(paths) = self.paths {
            native.with_paths(paths)
        } else {
            native
        };
        (
            self.name,
            self.parameters.iter().rev().map(bind).collect(),
            native,
        )
    }
}

pub(crate) fn find_native(name: &str, arity: usize) -> Option<&'static Native> {
    TABLES
        .into_iter()
        .flatten()
        .find(|native| native.name == name && native.parameters.len() == arity)
}

/// The text of a definition in the prelude.
pub(crate) fn find_definition(name: &str, arity: usize) -> Option<&'static str> {
    definitions()
        .find(|text| text["def ".len()..].starts_with(name) && signature(text) == (name, arity))
}

/// A definition starts with `def` in the first column, and runs up to the next.
fn definitions() -> impl Iterator<Item = &'static str> {
    let mut starts = memchr::memmem::find_iter(PRELUDE.as_bytes(), "\ndef ")
        .map(|newline| newline + 1)
        .peekable();
    std::iter::from_fn(move || {
        Some(&PRELUDE[starts.next()?..*starts.peek().unwrap_or(&PRELUDE.len())])
    })
}

fn signature(definition: &str) -> (&str, usize) {
    let head = definition["def ".len()..]
        .split(':')
        .next()
        .unwrap_or_default();
    head.split_once('(')
        .map_or((head, 0), |(name, parameters)| {
            (name, parameters.split(';').count())
        })
}

/// What `builtins` gives.
fn public_names() -> Value {
    let natives = TABLES
        .into_iter()
        .flatten()
        .map(|native| (native.name, native.parameters.len()));
    let public = natives
        .chain(definitions().map(signature))
        .filter(|(name, _)| name.starts_with(char::is_alphabetic));
    public
        .map(|(name, arity)| Value::from(format!("{name}/{arity}")))
        .collect()
}

fn pop_arguments(context: &mut Context, count: usize) -> Arguments {
    std::array::from_fn(|position| {
        if position < count {
            context.pop_var()
        } else {
            Value::Null
        }
    })
}

fn call(apply: Apply, arity: usize, mut context: Context<'_>, input: Value) -> Stream<'_> {
    let mut arguments = pop_arguments(&mut context, arity);
    one(apply(context.data(), input, &mut arguments))
}

#[inline]
fn one<'a, T: 'a>(outcome: Outcome<T>) -> Stream<'a, T> {
    box_once(outcome.map_err(Into::into))
}

fn nothing<'a, T: 'a>() -> Stream<'a, T> {
    Box::new(std::iter::empty())
}
