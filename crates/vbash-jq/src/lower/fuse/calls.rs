//! Fusing calls: of natives, of the prelude, and of the filter's own definitions.

use std::rc::Rc;

use vbash_kernel::or_unwind;

use super::bindings::{Parts, bound};
use super::{Fuser, ignores_input, nothing};
use crate::builtins;
use crate::fused::{Fused, Sight, Step};
use crate::lower::Lowerer;
use crate::syntax::{Definition, Node};
use crate::value::path_keys;

/// What the steps of one call of the prelude take, at most.
const INLINED_BYTES: usize = 2 << 10;

/// One of the filter's definitions, as steps.
pub(in crate::lower) struct FusedFunction {
    parameters: Vec<usize>,
    body: Fused,
    depth: usize,
}

impl<'a> Lowerer<'a> {
    /// The steps of a definition that takes only values, sees no outer variable, and does not call itself.
    pub(in crate::lower) fn fuse_function(
        &mut self,
        definition: &Definition<'a>,
    ) -> Option<Rc<FusedFunction>> {
        let mut fuser = Fuser::new(self);
        let mut parameters = Vec::new();
        for &name in &definition.parameters {
            if !name.starts_with('$') {
                return None;
            }
            let variable = fuser.new_variable();
            fuser.names.push((name, Rc::new(Step::Local(variable))));
            parameters.push(variable);
        }
        let body = fuser.deeper(parameters.len(), |fuser| fuser.any(definition.body))?;
        if !fuser.variables.is_empty() {
            return None;
        }
        fuser.keep_charge();
        let is_single = body.is_single();
        Some(Rc::new(FusedFunction {
            parameters,
            body: Rc::new(Step::Shared { body, is_single }),
            depth: fuser.deepest,
        }))
    }
}

fn sight(native: &str) -> Sight {
    match native {
        "type" | "not" => Sight::Surface,
        "length" | "keys" | "keys_unsorted" | "has" => Sight::Keys,
        "_sort_by" | "_unique_by" => Sight::Reorders,
        "_group_by" => Sight::Groups,
        "_min_by" | "_max_by" => Sight::PicksOne,
        _ => Sight::All,
    }
}

impl<'a> Fuser<'_, 'a> {
    pub(super) fn call(&mut self, name: &'a str, arguments: &[Node<'a>]) -> Option<Fused> {
        if !self.is_in_prelude && self.lowerer.scope.defines(name, arguments.len()) {
            let function = self.lowerer.scope.fused_function(name, arguments.len())?;
            let arguments = self.singles(arguments)?;
            let parts = function.parameters.iter().copied().zip(arguments);
            let call = bound(parts.collect(), Rc::clone(&function.body));
            return self.deeper(function.depth, |_| Some(call));
        }
        self.declared(name)
            .filter(|_| arguments.is_empty())
            .or_else(|| self.builtin(name, arguments))
    }

    pub(super) fn singles(&mut self, nodes: &[Node<'a>]) -> Option<Vec<Fused>> {
        nodes.iter().map(|node| self.single(node)).collect()
    }

    pub(super) fn builtin(&mut self, name: &'a str, arguments: &[Node<'a>]) -> Option<Fused> {
        Some(Rc::new(match (name, arguments) {
            ("empty", []) => return Some(nothing()),
            ("_children" | "_children_if_any", []) => Step::Children {
                is_optional: name != "_children",
            },
            ("recurse", []) => Step::Descendants,
            ("inputs", []) => Step::Inputs,
            ("select", [condition]) => {
                let condition = self.any(condition)?;
                self.conditional(condition, Rc::new(Step::Input), nothing())
            }
            ("first", [source]) => Step::First(self.any(source)?),
            ("path", [source]) => Step::Path(self.any(source).filter(|step| step.is_path())?),
            ("getpath", [_]) => Step::Call(
                |_, input, values| input.get_path(path_keys(&values[0])?),
                Sight::All,
                self.singles(arguments)?,
            ),
            ("_range", [_, _, _]) => Step::Range(self.singles(arguments)?.try_into().ok()?),
            ("_limit", [count, source]) => Step::Limit {
                count: self.single(count)?,
                source: self.any(source)?,
            },
            ("_sort_keys", [key]) => Step::SortKeys(self.any(key)?),
            ("_sub", [pattern, flags, source]) => Step::Substitute {
                pattern: self.single(pattern)?,
                flags: self.single(flags)?,
                source: self.any(source)?,
            },
            _ => match builtins::find_native(name, arguments.len()) {
                Some(native) => Step::Call(native.apply?, sight(name), self.singles(arguments)?),
                None => return self.inline(name, arguments),
            },
        }))
    }

    /// The body of a definition in the prelude, with the arguments in place of its parameters.
    fn inline(&mut self, name: &'a str, arguments: &[Node<'a>]) -> Option<Fused> {
        let definition = or_unwind(self.lowerer.prelude_definition(name, arguments.len()))?;
        let mut names = Vec::new();
        let mut parts = Parts::new();
        for (&parameter, argument) in definition.parameters.iter().zip(arguments) {
            let mut step = self.any(argument)?;
            // A value is computed once, before the body.
            if parameter.starts_with('$') && !ignores_input(&step) {
                let variable = self.new_variable();
                parts.push((variable, step));
                step = Rc::new(Step::Local(variable));
            }
            names.push((parameter, step));
        }
        let outer_names = std::mem::replace(&mut self.names, names);
        let was_in_prelude = std::mem::replace(&mut self.is_in_prelude, true);
        let body = self.any(definition.body);
        self.names = outer_names;
        self.is_in_prelude = was_in_prelude;
        let body = body?;
        or_unwind(self.lease.grow(INLINED_BYTES));
        Some(bound(parts, body))
    }
}
