//! Fusing variables, and what binds them.

use std::rc::Rc;

use super::{Fuser, MAX_DEPTH, index};
use crate::builtins::MAX_ARGUMENTS;
use crate::fused::{Fold, Fused, Step};
use crate::lower::scope::Variable;
use crate::syntax::{Node, Pattern};

/// Variables that are bound in turn, each to the output of a step.
pub(super) type Parts = Vec<(usize, Fused)>;

/// `body`, with `parts` bound around it.
pub(super) fn bound(parts: Parts, body: Fused) -> Fused {
    parts.into_iter().rfold(body, |body, (variable, source)| {
        Rc::new(Step::Bind {
            source,
            variable,
            body,
        })
    })
}

impl<'a> Fuser<'_, 'a> {
    /// A number that no other variable of the filter has.
    pub(super) fn new_variable(&mut self) -> usize {
        self.lowerer.names_made += 1;
        self.lowerer.names_made
    }

    /// What a name that the steps have declared stands for.
    pub(super) fn declared(&self, name: &str) -> Option<Fused> {
        let (_, step) = self.names.iter().rfind(|(known, _)| *known == name)?;
        Some(Rc::clone(step))
    }

    pub(super) fn variable(&mut self, name: &'a str) -> Option<Fused> {
        let declared = self.declared(name);
        if declared.is_some() || self.is_in_prelude {
            return declared;
        }
        Some(Rc::new(match self.lowerer.find_variable(name)? {
            Variable::Constant(value) => Step::Constant(value),
            Variable::Bound(unique) => {
                if !self.variables.contains(&unique) {
                    self.variables.push(unique);
                }
                let mut passed = self.variables.iter().take(MAX_ARGUMENTS);
                Step::Variable(passed.position(|known| *known == unique)?)
            }
        }))
    }

    /// Gives `body` a step with one output at most, which stands for each output of `source`.
    pub(super) fn with_each(&mut self, source: Fused, body: impl FnOnce(Fused) -> Step) -> Step {
        if source.is_single() {
            return body(source);
        }
        let variable = self.new_variable();
        Step::Bind {
            source,
            variable,
            body: Rc::new(body(Rc::new(Step::Local(variable)))),
        }
    }

    /// Declares the variables of a pattern whose keys are constants, and gives the one that holds the whole value.
    fn declare(&mut self, pattern: &Pattern<'a>, parts: &mut Parts) -> Option<usize> {
        let whole = self.new_variable();
        let children = match pattern {
            Pattern::Variable(name) => {
                self.names.push((name, Rc::new(Step::Local(whole))));
                return Some(whole);
            }
            Pattern::Children(children) => children,
        };
        for (key, child) in children {
            if parts.len() >= MAX_DEPTH {
                return None;
            }
            let key = Rc::new(Step::Constant(key.constant()?.clone()));
            let step = Step::Pipe(Rc::new(Step::Local(whole)), Rc::new(index(key, false)));
            let position = parts.len();
            parts.push((0, Rc::new(step)));
            parts[position].0 = self.declare(child, parts)?;
        }
        Some(whole)
    }

    /// Runs `body` with the variables of a pattern in sight.
    fn with_pattern<T>(
        &mut self,
        patterns: &[Pattern<'a>],
        body: impl FnOnce(&mut Self) -> Option<T>,
    ) -> Option<(usize, Parts, T)> {
        let [pattern] = patterns else {
            return None;
        };
        let outer_len = self.names.len();
        let mut parts = Parts::new();
        let whole = self.declare(pattern, &mut parts)?;
        let result = self.deeper(parts.len(), body)?;
        self.names.truncate(outer_len);
        Some((whole, parts, result))
    }

    pub(super) fn bind(
        &mut self,
        source: Node<'a>,
        patterns: &[Pattern<'a>],
        body: Node<'a>,
    ) -> Option<Step> {
        let source = self.any(source)?;
        let (variable, parts, body) = self.with_pattern(patterns, |fuser| fuser.any(body))?;
        Some(Step::Bind {
            source,
            variable,
            body: bound(parts, body),
        })
    }

    /// `reduce`, or with `extract`, `foreach`.
    pub(super) fn fold(
        &mut self,
        source: Node<'a>,
        patterns: &[Pattern<'a>],
        start: Node<'a>,
        update: Node<'a>,
        extract: Option<Node<'a>>,
    ) -> Option<(Fold, Option<Fused>)> {
        let source = self.any(source)?;
        let start = self.single(start)?;
        let (variable, parts, (body, extract)) = self.with_pattern(patterns, |fuser| {
            Some((fuser.any(update)?, extract.and_then(|it| fuser.any(it))))
        })?;
        let fold = Fold {
            source,
            variable,
            parts,
            start,
            body,
        };
        Some((fold, extract))
    }
}
