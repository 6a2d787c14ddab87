//! Lowering jq's tree to jaq-core's terms.
//!
//! jaq-core runs calls, bindings, pipes, conditions, `try`, labels and arithmetic. What it does differently from jq
//! (indexing, assignment, `foreach`, the order of generators) becomes a call of one of our natives. Every name is
//! resolved here and replaced by a unique one, which links modules, and only those builtins that are used.

mod binding;
mod code;
mod expression;
mod fuse;
mod modules;
mod scope;

use std::rc::Rc;

use jaq_core::load::parse::Def;
use vbash_kernel::{Error, Process, Result};

pub(crate) use self::modules::module_metadata;
use self::scope::Scope;
use crate::builtins::Native;
use crate::fused::Fused;
use crate::syntax::{self, Definition, MAX_NESTING, Source, Storage};
use crate::{Object, Value};

/// The definition that holds the filter itself.
pub(crate) const MAIN: &str = "main";

/// What a filter's free names refer to.
#[derive(Default)]
pub struct Linkage {
    /// Global variables, named without their `$`.
    pub variables: Object,
    /// The folders in which modules are looked for, in place of the usual ones.
    pub library_paths: Vec<Vec<u8>>,
    /// The folder of the filter's file, or the working folder.
    pub origin: Vec<u8>,
}

/// What jaq-core's compiler is given.
#[derive(Default)]
pub(crate) struct Lowered<'a> {
    pub(crate) definitions: Vec<Def<&'a str>>,
    pub(crate) natives: Vec<&'static Native>,
    pub(crate) constants: Vec<Value>,
    /// Each fused expression, and how many variables it is passed.
    pub(crate) fused: Vec<(Fused, usize)>,
    /// The whole filter, if it can run directly. Nothing else is then needed.
    pub(crate) main: Option<Fused>,
    pub(crate) depth: usize,
}

/// Whether a term's outputs may be asked for their paths.
#[derive(Clone, Copy, PartialEq)]
enum Role {
    Values,
    Paths,
}

struct Lowerer<'a> {
    storage: &'a Storage<'a>,
    linkage: &'a Linkage,
    process: &'a Process,
    /// The role of a function's body and arguments, which is [`Role::Paths`] if anything in the filter takes paths.
    function_role: Role,
    source: Source<'a>,
    scope: Scope<'a>,
    builtins: Scope<'a>,
    /// Those of the prelude's definitions that have been parsed.
    prelude: Vec<Rc<Definition<'a>>>,
    modules: modules::Loaded<'a>,
    names_made: usize,
    nesting: usize,
    lowered: Lowered<'a>,
}

pub(crate) fn too_deep() -> Error {
    Error::new(format_args!(
        "the filter is nested more than {MAX_NESTING} levels deep"
    ))
}

pub(crate) fn lower<'a>(
    text: &str,
    linkage: &'a Linkage,
    process: &'a Process,
    storage: &'a Storage<'a>,
) -> Result<Lowered<'a>> {
    let source = Source {
        name: "<top-level>",
        text: storage.text(text),
    };
    let module = syntax::parse(source, storage)?;
    let body = module
        .body
        .ok_or_else(|| Error::new("Top-level program not given (try \".\")"))?;
    let lower_with = |function_role| {
        let (scope, builtins, prelude, modules, lowered) = Default::default();
        let mut lowerer = Lowerer {
            storage,
            linkage,
            process,
            function_role,
            source,
            scope,
            builtins,
            prelude,
            modules,
            names_made: 0,
            nesting: 0,
            lowered,
        };
        lowerer.include_home_file()?;
        lowerer.module(&module, &linkage.origin)?;
        if let Some(main) = lowerer.fuse_main(body) {
            return Ok(Lowered {
                main: Some(main),
                ..Lowered::default()
            });
        }
        let code = lowerer.lower(body, Role::Values)?;
        lowerer.hoist(
            Def {
                name: MAIN,
                args: Vec::new(),
                body: code.term,
            },
            code.depth,
        );
        Ok::<_, Error>(lowerer.lowered)
    };
    // Keeping track of paths slows functions down, and most filters never ask for one.
    let lowered = lower_with(Role::Values)?;
    if lowered.natives.iter().any(|native| native.takes_paths()) {
        lower_with(Role::Paths)
    } else {
        Ok(lowered)
    }
}

impl<'a> Lowerer<'a> {
    /// A new name. That of a variable or a label starts with `$`.
    fn unique_name(&mut self, prefix: &str) -> &'a str {
        self.names_made += 1;
        self.storage.text(&format!("{prefix}{}", self.names_made))
    }

    /// Puts a definition at the top level.
    fn hoist(&mut self, definition: Def<&'a str>, depth: usize) {
        self.lowered.definitions.push(definition);
        self.lowered.depth = self.lowered.depth.max(depth);
    }
}
