//! Finding the expressions that can run directly. See [`crate::fused`].

use std::rc::Rc;

use vbash_kernel::{Result, or_unwind};

use super::Lowerer;
use super::code::Code;
use super::scope::Variable;
use crate::builtins::{self, MAX_ARGUMENTS};
use crate::fused::{Fused, Step};
use crate::syntax::{Assignment, Expr, Node, Operator};
use crate::tick;

/// A failed attempt is repeated one level further down, so its depth bounds the time that they all take.
const MAX_DEPTH: usize = 48;

impl<'a> Lowerer<'a> {
    /// One call that does the work of `node`, if that is simple enough, but more than a single term of jaq-core's.
    pub(super) fn fuse(&mut self, node: Node<'a>) -> Result<Option<Code<'a>>> {
        if matches!(node, Expr::Identity | Expr::Constant(_) | Expr::Variable(_)) {
            return Ok(None);
        }
        let mut fuser = Fuser {
            lowerer: self,
            variables: Vec::new(),
            parameters: None,
            depth: 0,
        };
        let Some(step) = fuser.single(node) else {
            return Ok(None);
        };
        let variables = fuser
            .variables
            .into_iter()
            .map(Code::variable)
            .collect::<Vec<_>>();
        let number = self.integer(self.lowered.fused.len());
        self.lowered.fused.push((step, variables.len()));
        self.native("_fused", std::iter::once(number).chain(variables).collect())
            .map(Some)
    }
}

struct Fuser<'l, 'a> {
    lowerer: &'l mut Lowerer<'a>,
    /// The unique names of the variables that the call must pass.
    variables: Vec<&'a str>,
    /// Inside a definition of the prelude, what each of its parameters stands for.
    parameters: Option<Vec<(&'a str, Fused)>>,
    depth: usize,
}

fn nothing() -> Fused {
    Rc::new(Step::Comma(Vec::new()))
}

fn ignores_input(step: &Step) -> bool {
    matches!(step, Step::Constant(_) | Step::Variable(_))
}

impl<'a> Fuser<'_, 'a> {
    fn single(&mut self, node: Node<'a>) -> Option<Fused> {
        self.any(node).filter(|step| step.is_single())
    }

    fn any(&mut self, node: Node<'a>) -> Option<Fused> {
        tick();
        self.depth += 1;
        let step = match node {
            _ if self.depth > MAX_DEPTH => None,
            Expr::Variable(name) => self.variable(name),
            Expr::Call(name, arguments) => self.call(name, arguments),
            Expr::Builtin(name, arguments) => self.builtin(name, arguments),
            _ => self.step(node).map(Rc::new),
        };
        self.depth -= 1;
        step
    }

    fn step(&mut self, node: Node<'a>) -> Option<Step> {
        Some(match node {
            Expr::Identity => Step::Input,
            Expr::Constant(value) => Step::Constant(value.clone()),
            Expr::Index {
                target: Expr::Identity,
                key,
                is_optional,
            } => Step::Index {
                key: self.single(key)?,
                is_optional: *is_optional,
            },
            Expr::Index {
                target,
                key,
                is_optional,
            } => self.index(target, key, *is_optional)?,
            Expr::Array(items) => Step::Array(self.any(items)?),
            Expr::Object(entries) => {
                let fused = entries
                    .iter()
                    .map(|(key, value)| Some((self.single(key)?, self.single(value)?)));
                Step::Object(fused.collect::<Option<_>>()?)
            }
            Expr::Negate(operand) => Step::Negate(self.single(operand)?),
            Expr::Binary(Operator::Assign(assignment), left, right) => {
                self.assignment(*assignment, left, right)?
            }
            Expr::Binary(operator, left, right) => {
                binary(*operator, self.single(left)?, self.single(right)?)?
            }
            Expr::Pipe(left, right) => Step::Pipe(self.any(left)?, self.any(right)?),
            Expr::Comma(items) => Step::Comma(
                items
                    .iter()
                    .map(|item| self.any(item))
                    .collect::<Option<_>>()?,
            ),
            Expr::If {
                condition,
                then,
                otherwise,
            } => Step::If {
                condition: self.single(condition)?,
                then: self.any(then)?,
                otherwise: self.any(otherwise)?,
            },
            Expr::Try { body, handler } => Step::Try {
                body: self.single(body)?,
                handler: handler.map_or_else(|| Some(nothing()), |it| self.single(it))?,
            },
            _ => return None,
        })
    }

    fn index(&mut self, target: Node<'a>, key: Node<'a>, is_optional: bool) -> Option<Step> {
        let (target, key) = (self.any(target)?, self.single(key)?);
        if ignores_input(&key) {
            return Some(Step::Pipe(
                target,
                Rc::new(Step::Index { key, is_optional }),
            ));
        }
        (target.is_single() && !is_optional)
            .then(|| Step::Call(|_, _, values| values[0].get(&values[1]), vec![target, key]))
    }

    fn assignment(
        &mut self,
        assignment: Assignment,
        mut left: Node<'a>,
        right: Node<'a>,
    ) -> Option<Step> {
        let mut keys = Vec::new();
        while let Expr::Index {
            target,
            key,
            is_optional: false,
        } = left
            && keys.len() < MAX_DEPTH
        {
            keys.insert(0, self.single(key)?);
            left = target;
        }
        matches!(left, Expr::Identity).then_some(())?;
        Some(Step::Assign {
            keys,
            assignment,
            right: self.single(right)?,
        })
    }

    fn parameter(&self, name: &str) -> Option<Fused> {
        self.parameters
            .iter()
            .flatten()
            .find(|(known, _)| *known == name)
            .map(|(_, step)| Rc::clone(step))
    }

    fn variable(&mut self, name: &'a str) -> Option<Fused> {
        if self.parameters.is_some() {
            return self.parameter(name);
        }
        Some(Rc::new(match self.lowerer.find_variable(name)? {
            Variable::Constant(value) => Step::Constant(value),
            Variable::Bound(unique) => {
                if !self.variables.contains(&unique) {
                    self.variables.push(unique);
                }
                Step::Variable(
                    self.variables
                        .iter()
                        .take(MAX_ARGUMENTS)
                        .position(|known| *known == unique)?,
                )
            }
        }))
    }

    fn call(&mut self, name: &'a str, arguments: &[Node<'a>]) -> Option<Fused> {
        if self.parameters.is_none() && self.lowerer.scope.defines(name, arguments.len()) {
            return None;
        }
        self.parameter(name)
            .filter(|_| arguments.is_empty())
            .or_else(|| self.builtin(name, arguments))
    }

    fn builtin(&mut self, name: &'a str, arguments: &[Node<'a>]) -> Option<Fused> {
        Some(Rc::new(match (name, arguments) {
            ("empty", []) => return Some(nothing()),
            ("_children" | "_children_if_any", []) => Step::Children {
                is_optional: name != "_children",
            },
            ("select", [condition]) => Step::If {
                condition: self.single(condition)?,
                then: Rc::new(Step::Input),
                otherwise: nothing(),
            },
            _ => match builtins::find_native(name, arguments.len()) {
                Some(native) => Step::Call(
                    native.apply?,
                    arguments
                        .iter()
                        .map(|it| self.single(it))
                        .collect::<Option<_>>()?,
                ),
                None => return self.inline(name, arguments),
            },
        }))
    }

    /// The body of a definition in the prelude, with the arguments in place of its parameters.
    fn inline(&mut self, name: &'a str, arguments: &[Node<'a>]) -> Option<Fused> {
        let definition = or_unwind(self.lowerer.prelude_definition(name, arguments.len()))?;
        let bind = |(&parameter, argument): (&&'a str, &Node<'a>)| {
            Some((
                parameter,
                self.any(argument)
                    .filter(|step| !parameter.starts_with('$') || ignores_input(step))?,
            ))
        };
        let parameters = definition
            .parameters
            .iter()
            .zip(arguments)
            .map(bind)
            .collect::<Option<_>>()?;
        let outer = self.parameters.replace(parameters);
        let body = self.any(definition.body);
        self.parameters = outer;
        body
    }
}

fn binary(operator: Operator, left: Fused, right: Fused) -> Option<Step> {
    Some(match operator {
        Operator::Alternative => Step::Alternative(left, right),
        Operator::Or | Operator::And => Step::Logic {
            decisive: matches!(operator, Operator::Or),
            left,
            right,
        },
        Operator::Math(math) => Step::Math(math, left, right),
        Operator::Compare(comparison) => Step::Call(
            builtins::find_native(comparison.as_str(), 2)?.apply?,
            vec![left, right],
        ),
        Operator::Assign(_) => return None,
    })
}
