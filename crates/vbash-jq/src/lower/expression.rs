//! Lowering each kind of expression.

use bstr::ByteSlice;
use jaq_core::load::lex::StrPart;
use jaq_core::load::parse::{BinaryOp, Term};
use jaq_core::ops::Math;
use vbash_kernel::{Result, tick};

use super::code::Code;
use super::scope::Meaning;
use super::{Lowerer, Role, too_deep};
use crate::Value;
use crate::syntax::{Assignment, Definition, Expr, MAX_NESTING, Node, Operator};

/// A string up to this long is copied each time, which is quicker than fetching it.
const SHORT_STRING: usize = 22;

impl<'a> Lowerer<'a> {
    pub(super) fn lower(&mut self, node: Node<'a>, role: Role) -> Result<Code<'a>> {
        tick()?;
        self.nesting += 1;
        if self.nesting > MAX_NESTING {
            return Err(too_deep());
        }
        let fused = if role == Role::Values {
            self.fuse(node)?
        } else {
            None
        };
        let code = fused.map_or_else(|| self.unfused(node, role), Ok);
        self.nesting -= 1;
        code
    }

    fn unfused(&mut self, node: Node<'a>, role: Role) -> Result<Code<'a>> {
        match node {
            Expr::Identity => Ok(Code::identity()),
            Expr::Call(name, arguments) => self.call(name, arguments, role),
            Expr::Builtin(name, arguments) => self.call_builtin(name, arguments, role),
            Expr::Index {
                target,
                key,
                is_optional,
            } => self.index(target, key, *is_optional, role),
            Expr::Pipe(left, right) => self
                .both(left, right, role)
                .map(|(left, right)| left.pipe(right)),
            Expr::Comma(items) => self.comma(items, role),
            Expr::Binary(Operator::Alternative, left, right) => self.alternative(left, right, role),
            Expr::If {
                condition,
                then,
                otherwise,
            } => self.conditional(condition, then, otherwise, role),
            Expr::Try { body, handler } => self.try_catch(body, *handler, role),
            Expr::Bind {
                source,
                patterns,
                body,
            } => self.bind(source, patterns, body, role),
            Expr::Reduce {
                source,
                patterns,
                start,
                update,
            } => self.reduce(source, patterns, start, update, role),
            Expr::Label(name, body) => self.labelled(name, body, role),
            Expr::Break(name) => self.label(name),
            Expr::Define(definitions, body) => self.with_definitions(definitions, body, role),
            _ if role == Role::Paths => {
                self.values(node).and_then(|code| self.computed(code, role))
            }
            _ => self.new_value(node),
        }
    }

    /// Lowers an expression whose outputs are not parts of its input.
    fn new_value(&mut self, node: Node<'a>) -> Result<Code<'a>> {
        match node {
            Expr::Constant(value) => self.constant(value),
            Expr::Variable(name) => self.variable(name),
            Expr::Array(items) => Ok(Code::of([self.values(items)?], |[items]| {
                Term::Arr(Some(items.into()))
            })
            .single_if(true)),
            Expr::Negate(operand) => Ok(Code::of([self.values(operand)?], |[operand]| {
                Term::Neg(operand.into())
            })),
            Expr::Object(entries) => self.object(entries),
            Expr::Binary(operator, left, right) => self.binary(*operator, left, right),
            Expr::Foreach {
                source,
                patterns,
                start,
                update,
                extract,
            } => self.foreach(source, patterns, [start, update, extract]),
            _ => self.values(node),
        }
    }

    pub(super) fn values(&mut self, node: Node<'a>) -> Result<Code<'a>> {
        self.lower(node, Role::Values)
    }

    fn both(
        &mut self,
        left: Node<'a>,
        right: Node<'a>,
        role: Role,
    ) -> Result<(Code<'a>, Code<'a>)> {
        Ok((self.lower(left, role)?, self.lower(right, role)?))
    }

    /// Marks code that leaves its input's path, where that can be noticed.
    pub(super) fn computed(&mut self, code: Code<'a>, role: Role) -> Result<Code<'a>> {
        if role == Role::Paths {
            self.native("_computed", vec![code])
        } else {
            Ok(code)
        }
    }

    /// Tells jaq-core, which cannot see it for itself, if there is only one output. It then keeps no copy of the
    /// input, so that an update further on can work in place.
    pub(super) fn settled(&mut self, code: Code<'a>) -> Result<Code<'a>> {
        if code.is_single {
            self.native("first", vec![code])
        } else {
            Ok(code)
        }
    }

    pub(super) fn constant(&mut self, value: &Value) -> Result<Code<'a>> {
        if let Value::Number(number) = value
            && let Some(integer) = number.as_integer_literal()
        {
            return Ok(self.integer(integer));
        }
        match value {
            Value::String(text) if text.len() <= SHORT_STRING => Ok(Code::leaf(Term::Str(
                None,
                vec![StrPart::Str(self.storage.text(&text.to_str_lossy()))],
            ))),
            _ => self.with_constant("_constant", value.clone()),
        }
    }

    pub(super) fn integer(&self, integer: impl itoa::Integer) -> Code<'a> {
        Code::leaf(Term::Num(
            self.storage.text(itoa::Buffer::new().format(integer)),
        ))
    }

    /// Calls a native with the number of a constant.
    fn with_constant(&mut self, name: &str, value: Value) -> Result<Code<'a>> {
        self.lowered.constants.push(value);
        self.native(name, vec![self.integer(self.lowered.constants.len() - 1)])
    }

    /// Gives `body` a way to refer to each output of `source`, whatever its input has become.
    pub(super) fn with_each(
        &mut self,
        source: Code<'a>,
        body: impl FnOnce(&mut Self, &'a str) -> Result<Code<'a>>,
    ) -> Result<Code<'a>> {
        if let Term::Var(name) = source.term {
            return body(self, name);
        }
        let name = self.unique_name("$");
        Ok(source.bind(name, body(self, name)?))
    }

    fn index(
        &mut self,
        mut target: Node<'a>,
        key: Node<'a>,
        is_optional: bool,
        role: Role,
    ) -> Result<Code<'a>> {
        if let (Expr::Constant(last), false) = (key, is_optional) {
            let mut keys = vec![last];
            while let Expr::Index {
                target: outer,
                key: Expr::Constant(key),
                is_optional: false,
            } = target
            {
                keys.push(key);
                target = outer;
            }
            let lookup = self.with_constant("_get", keys.into_iter().rev().cloned().collect())?;
            return Ok(self.lower(target, role)?.pipe(lookup));
        }
        let name = if is_optional {
            "_index_if_possible"
        } else {
            "_index"
        };
        let key = self.values(key)?;
        if matches!(target, Expr::Identity) {
            return self.native(name, vec![key]);
        }
        self.with_each(key, |this, key| {
            Ok(this
                .lower(target, role)?
                .pipe(this.native(name, vec![Code::variable(key)])?))
        })
    }

    /// The tree is balanced, so that a long list is not deep.
    fn comma(&mut self, items: &[Node<'a>], role: Role) -> Result<Code<'a>> {
        if let [only] = items {
            return self.lower(only, role);
        }
        let (left, right) = items.split_at(items.len() / 2);
        Ok(self
            .comma(left, role)?
            .binary(BinaryOp::Comma, self.comma(right, role)?)
            .single_if(false))
    }

    fn alternative(&mut self, left: Node<'a>, right: Node<'a>, role: Role) -> Result<Code<'a>> {
        let (left, right) = self.both(left, right, role)?;
        match role {
            Role::Values => Ok(left.binary(BinaryOp::Alt, right)),
            Role::Paths => self.native("_alternative", vec![left, right]),
        }
    }

    fn conditional(
        &mut self,
        condition: Node<'a>,
        then: Node<'a>,
        otherwise: Node<'a>,
        role: Role,
    ) -> Result<Code<'a>> {
        let parts = [
            self.values(condition)?,
            self.lower(then, role)?,
            self.lower(otherwise, role)?,
        ];
        Ok(Code::of(parts, |[condition, then, otherwise]| {
            Term::IfThenElse(vec![(condition, then)], Some(otherwise.into()))
        }))
    }

    fn try_catch(
        &mut self,
        body: Node<'a>,
        handler: Option<Node<'a>>,
        role: Role,
    ) -> Result<Code<'a>> {
        let body = self.lower(body, role)?;
        let handler = match handler {
            Some(handler) => self.values(handler)?,
            None => self.native("empty", Vec::new())?,
        };
        self.settled(body.try_catch(handler))
    }

    fn labelled(&mut self, name: &'a str, body: Node<'a>, role: Role) -> Result<Code<'a>> {
        self.scoped(|this| {
            let unique = this.declare(name, Meaning::Label)?;
            Ok(Code::of([this.lower(body, role)?], |[body]| {
                Term::Label(unique, body.into())
            }))
        })
    }

    fn with_definitions(
        &mut self,
        definitions: &[Definition<'a>],
        body: Node<'a>,
        role: Role,
    ) -> Result<Code<'a>> {
        self.scoped(|this| {
            let lowered: Result<(Vec<_>, Vec<_>)> = definitions
                .iter()
                .map(|definition| this.define(definition))
                .collect();
            let (definitions, depths) = lowered?;
            let code = Code::of([this.lower(body, role)?], |[body]| {
                Term::Def(definitions, body.into())
            });
            Ok(Code {
                depth: depths.into_iter().fold(code.depth, usize::max) + 1,
                ..code
            })
        })
    }

    fn object(&mut self, entries: &[(Node<'a>, Node<'a>)]) -> Result<Code<'a>> {
        let parts: Result<Vec<_>> = entries
            .iter()
            .flat_map(|&(key, value)| [key, value])
            .map(|part| self.values(part))
            .collect();
        let mut parts = parts?;
        // jaq-core drops a part's error if a later part has no output, so each is bound in turn.
        let mut bindings = Vec::new();
        let last = parts.len().saturating_sub(1);
        for part in parts[..last].iter_mut().filter(|part| !part.is_plain()) {
            let name = self.unique_name("$");
            bindings.push((name, std::mem::replace(part, Code::variable(name))));
        }
        let mut object = Code::of_many(parts, |parts| {
            let mut parts = parts.into_iter();
            Term::Obj(std::iter::from_fn(|| Some((parts.next()?, parts.next()))).collect())
        });
        for (name, source) in bindings.into_iter().rev() {
            object = source.bind(name, object);
        }
        Ok(object)
    }

    fn binary(&mut self, operator: Operator, left: Node<'a>, right: Node<'a>) -> Result<Code<'a>> {
        let left = self.lower(
            left,
            if matches!(operator, Operator::Assign(_)) {
                Role::Paths
            } else {
                Role::Values
            },
        )?;
        let right = self.values(right)?;
        match operator {
            Operator::Alternative => Ok(left.binary(BinaryOp::Alt, right)),
            Operator::Or => Ok(left.binary(BinaryOp::Or, right)),
            Operator::And => Ok(left.binary(BinaryOp::And, right)),
            Operator::Compare(comparison) => self.native(comparison.as_str(), vec![left, right]),
            Operator::Math(math) => self.math(math, left, right),
            Operator::Assign(assignment) => self.assign(assignment, left, right),
        }
    }

    /// jq runs through the right operand in its outer loop, and jaq-core through the left.
    fn math(&mut self, math: Math, left: Code<'a>, right: Code<'a>) -> Result<Code<'a>> {
        // The order cannot be seen if one operand is plain.
        if left.is_plain() || right.is_plain() {
            return Ok(left.binary(BinaryOp::Math(math), right));
        }
        self.with_each(right, |_, right| {
            Ok(left.binary(BinaryOp::Math(math), Code::variable(right)))
        })
    }

    fn assign(
        &mut self,
        assignment: Assignment,
        paths: Code<'a>,
        right: Code<'a>,
    ) -> Result<Code<'a>> {
        let operator = match assignment {
            Assignment::Set => return self.native("_assign", vec![paths, right]),
            Assignment::Update => return self.native("_modify", vec![paths, right]),
            Assignment::Default => BinaryOp::Alt,
            Assignment::Math(math) => BinaryOp::Math(math),
        };
        self.with_each(right, |this, right| {
            this.native(
                "_modify",
                vec![
                    paths,
                    Code::identity().binary(operator, Code::variable(right)),
                ],
            )
        })
    }
}
