//! Finding the expressions that can run directly. See [`crate::fused`].

mod bindings;
mod calls;

use std::rc::Rc;

use jaq_core::ops::Math;
use vbash_kernel::{Lease, Result};

pub(super) use self::calls::FusedFunction;
use super::Lowerer;
use super::code::Code;
use crate::fused::{Fused, Sight, Step};
use crate::syntax::{Assignment, Expr, Node, Operator};
use crate::value::Keys;
use crate::{Value, tick};

/// A failed attempt is repeated one level further down, so its depth bounds the time that they all take.
const MAX_DEPTH: usize = 48;

impl<'a> Lowerer<'a> {
    /// One call that does the work of `node`, if that is simple enough, but more than a single term of jaq-core's.
    pub(super) fn fuse(&mut self, node: Node<'a>) -> Result<Option<Code<'a>>> {
        if matches!(node, Expr::Identity | Expr::Constant(_) | Expr::Variable(_)) {
            return Ok(None);
        }
        let mut fuser = Fuser::new(self);
        let Some(step) = fuser.single(node) else {
            return Ok(None);
        };
        fuser.keep_charge();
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

    /// The whole filter as a step, which may have any number of outputs.
    pub(super) fn fuse_main(&mut self, body: Node<'a>) -> Option<Fused> {
        let mut fuser = Fuser::new(self);
        let main = fuser.any(body)?;
        fuser.keep_charge();
        Some(main)
    }
}

struct Fuser<'l, 'a> {
    lowerer: &'l mut Lowerer<'a>,
    /// The unique names of the variables that the call must pass.
    variables: Vec<&'a str>,
    /// What the variables and parameters that the steps have declared stand for, the innermost last.
    names: Vec<(&'a str, Fused)>,
    /// A definition of the prelude sees none of the filter's names.
    is_in_prelude: bool,
    depth: usize,
    deepest: usize,
    /// Pays for the steps that come from the prelude. An attempt that fails gives it back.
    lease: Lease,
}

fn nothing() -> Fused {
    Rc::new(Step::Comma(Vec::new()))
}

fn ignores_input(step: &Step) -> bool {
    matches!(step, Step::Constant(_) | Step::Variable(_) | Step::Local(_))
}

/// `.[key]`
fn index(key: Fused, is_optional: bool) -> Step {
    match &*key {
        Step::Constant(Value::String(name)) if !is_optional => Step::Field(name.clone()),
        _ => Step::Index { key, is_optional },
    }
}

impl<'l, 'a> Fuser<'l, 'a> {
    fn new(lowerer: &'l mut Lowerer<'a>) -> Self {
        Self {
            lowerer,
            variables: Vec::new(),
            names: Vec::new(),
            is_in_prelude: false,
            depth: 0,
            deepest: 0,
            lease: Lease::default(),
        }
    }

    /// Leaves the steps charged for as long as the filter lives.
    fn keep_charge(&mut self) {
        let lease = std::mem::take(&mut self.lease);
        self.lowerer.storage.lease.borrow_mut().merge(lease);
    }

    fn single(&mut self, node: Node<'a>) -> Option<Fused> {
        self.any(node).filter(|step| step.is_single())
    }

    fn any(&mut self, node: Node<'a>) -> Option<Fused> {
        tick();
        self.deeper(1, |fuser| match node {
            Expr::Variable(name) => fuser.variable(name),
            Expr::Call(name, arguments) => fuser.call(name, arguments),
            Expr::Builtin(name, arguments) => fuser.builtin(name, arguments),
            _ => fuser.step(node).map(Rc::new),
        })
    }

    /// Runs `body` some levels further down, unless that is too deep.
    fn deeper<T>(&mut self, levels: usize, body: impl FnOnce(&mut Self) -> Option<T>) -> Option<T> {
        if self.depth + levels > MAX_DEPTH {
            return None;
        }
        self.depth += levels;
        self.deepest = self.deepest.max(self.depth);
        let result = body(self);
        self.depth -= levels;
        result
    }

    fn step(&mut self, node: Node<'a>) -> Option<Step> {
        Some(match node {
            Expr::Identity => Step::Input,
            Expr::Constant(value) => Step::Constant(value.clone()),
            Expr::Index {
                target: Expr::Identity,
                key,
                is_optional,
            } => index(self.single(key)?, *is_optional),
            Expr::Index {
                target,
                key,
                is_optional,
            } => self.index(target, key, *is_optional)?,
            Expr::Array(items) => Step::Array(self.any(items)?),
            Expr::Object(entries) => self.object(entries)?,
            Expr::Negate(operand) => Step::Negate(self.single(operand)?),
            Expr::Binary(Operator::Assign(assignment), left, right) => {
                self.assignment(*assignment, left, right)?
            }
            Expr::Binary(operator, left, right) => match interpolated(node) {
                Some(parts) => Step::Interpolate(self.singles(&parts)?),
                None => self.binary(*operator, left, right)?,
            },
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
            } => {
                let (condition, then) = (self.any(condition)?, self.any(then)?);
                let otherwise = self.any(otherwise)?;
                self.conditional(condition, then, otherwise)
            }
            Expr::Try { body, handler } => Step::Try(
                self.single(body)?,
                handler.map_or_else(|| Some(nothing()), |it| self.single(it))?,
            ),
            Expr::Bind {
                source,
                patterns,
                body,
            } => self.bind(source, patterns, body)?,
            Expr::Reduce {
                source,
                patterns,
                start,
                update,
            } => Step::Reduce(self.fold(source, patterns, start, update, None)?.0),
            Expr::Foreach {
                source,
                patterns,
                start,
                update,
                extract,
            } => {
                let (fold, extract) = self.fold(source, patterns, start, update, Some(extract))?;
                Step::Foreach(fold, extract?)
            }
            _ => return None,
        })
    }

    fn conditional(&mut self, condition: Fused, then: Fused, otherwise: Fused) -> Step {
        self.with_each(condition, |condition| Step::If {
            condition,
            then,
            otherwise,
        })
    }

    fn index(&mut self, target: Node<'a>, key: Node<'a>, is_optional: bool) -> Option<Step> {
        let (target, key) = (self.any(target)?, self.single(key)?);
        if ignores_input(&key) {
            return Some(Step::Pipe(target, Rc::new(index(key, is_optional))));
        }
        (target.is_single() && !is_optional).then(|| {
            Step::Call(
                |_, _, values| values[0].get(&values[1]),
                Sight::Surface,
                vec![target, key],
            )
        })
    }

    fn object(&mut self, entries: &[(Node<'a>, Node<'a>)]) -> Option<Step> {
        let entries: Vec<_> = entries
            .iter()
            .map(|(key, value)| Some((self.single(key)?, self.single(value)?)))
            .collect::<Option<_>>()?;
        let name = |(key, _): &(Fused, Fused)| match &**key {
            Step::Constant(Value::String(name)) => Some(name.clone()),
            _ => None,
        };
        let names: Option<Vec<_>> = entries.iter().map(name).collect();
        let Some(keys) = names.and_then(|names| Keys::distinct(names.into_iter())) else {
            return Some(Step::Object(entries));
        };
        let values = entries.into_iter().map(|(_, value)| value);
        Some(Step::Record(Rc::new(keys), values.collect()))
    }

    fn binary(&mut self, operator: Operator, left: Node<'a>, right: Node<'a>) -> Option<Step> {
        // As in `select(.tags[] == "new")`. With a constant beside it, the order of the operands cannot be seen.
        if let (Operator::Compare(comparison), Some(constant)) = (operator, right.constant()) {
            let (left, right) = (self.any(left)?, Rc::new(Step::Constant(constant.clone())));
            if left.is_single() {
                return Some(Step::Compare(comparison, left, right));
            }
            let test = Step::Compare(comparison, Rc::new(Step::Input), right);
            return Some(Step::Pipe(left, Rc::new(test)));
        }
        let (left, right) = (self.single(left)?, self.single(right)?);
        Some(match operator {
            Operator::Alternative => Step::Alternative(left, right),
            Operator::Or | Operator::And => Step::Logic {
                decisive: matches!(operator, Operator::Or),
                left,
                right,
            },
            Operator::Math(math) => Step::Math(math, left, right),
            Operator::Compare(comparison) => Step::Compare(comparison, left, right),
            Operator::Assign(_) => return None,
        })
    }

    fn assignment(
        &mut self,
        assignment: Assignment,
        left: Node<'a>,
        right: Node<'a>,
    ) -> Option<Step> {
        let right = self.single(right)?;
        let Some(keys) = plain_keys(left) else {
            let source = self.any(left).filter(|step| step.is_path())?;
            return Some(Step::AssignEach {
                source,
                assignment,
                right,
            });
        };
        let keys = keys.into_iter().map(|key| self.single(key));
        Some(Step::Assign {
            keys: keys.collect::<Option<_>>()?,
            assignment,
            right,
        })
    }
}

/// The parts of a string such as `"a\(b)c"`, which is parsed as their sum.
fn interpolated(mut sum: Node<'_>) -> Option<Vec<Node<'_>>> {
    fn part(node: Node<'_>) -> Option<Node<'_>> {
        match node {
            Expr::Constant(Value::String(_)) => Some(node),
            Expr::Pipe(value, Expr::Builtin("tostring", _)) => Some(value),
            _ => None,
        }
    }
    let mut parts = Vec::new();
    while let Expr::Binary(Operator::Math(Math::Add), left, right) = sum
        && parts.len() < MAX_DEPTH
    {
        parts.push(part(right)?);
        sum = left;
    }
    parts.push(part(sum)?);
    parts.reverse();
    Some(parts)
}

/// The keys of `.[key][key]...`
fn plain_keys(mut path: Node<'_>) -> Option<Vec<Node<'_>>> {
    let mut keys = Vec::new();
    while let Expr::Index {
        target,
        key,
        is_optional: false,
    } = path
        && keys.len() < MAX_DEPTH
    {
        keys.insert(0, *key);
        path = target;
    }
    matches!(path, Expr::Identity).then_some(keys)
}
