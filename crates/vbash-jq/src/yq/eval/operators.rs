//! The operators that stand between two expressions.

use vbash_kernel::{Error, Result};

use super::{Scope, Variable, arithmetic, compare, groups};
use crate::yq::node::{Node, Nodes, list};
use crate::yq::syntax::{Arithmetic, Expression, Operator};

impl<'a> Scope<'a, '_> {
    pub(super) fn binary(
        self,
        operator: Operator,
        left: &Expression,
        right: &Expression,
        input: &[Node<'a>],
    ) -> Result<Nodes<'a>> {
        let verdict = |truth: bool, about: Option<Node<'a>>| {
            let verdict = self.arena.boolean(truth);
            Some(about.map_or(verdict, |node| verdict.standing_for(node)))
        };
        let is_truthy = |node: Option<Node>| node.is_some_and(Node::is_truthy);
        match operator {
            Operator::Pipe => match left {
                Expression::Binary(Operator::Bind { is_reference }, binding) => {
                    self.bind(binding, *is_reference, right, input)
                }
                _ => self.eval(right, &self.eval(left, input)?),
            },
            Operator::Union => {
                let mut results = self.eval(left, input)?;
                let more = self.eval(right, input)?;
                // Two assignments both give their input, which is not doubled.
                if !(gives_input(left) && gives_input(right)) {
                    results.extend_from_slice(&more)?;
                }
                Ok(results)
            }
            Operator::Reduce => self.reduce(left, right, input),
            Operator::Assign { .. } | Operator::SetProperty { .. } | Operator::Update(_) => {
                self.assign(operator, left, right, input)?;
                Ok(list(input.iter().copied()))
            }
            Operator::Or | Operator::And => {
                let decisive = operator == Operator::Or;
                let early = |it| {
                    if is_truthy(it) == decisive {
                        verdict(decisive, it)
                    } else {
                        None
                    }
                };
                self.reading().cross(left, right, input, &early, &|a, b| {
                    Ok(verdict(is_truthy(b), a))
                })
            }
            Operator::Alternative => {
                let early = |it: Option<Node<'a>>| it.filter(|node| node.is_truthy());
                self.cross(left, right, input, &early, &|a, b| Ok(b.or(a)))
            }
            Operator::Equal(wanted) => {
                let scope = if wanted { self } else { self.reading() };
                let equal = |a, b| Ok(verdict(compare::is_equal(a, b) == wanted, a));
                scope.cross(left, right, input, &|_| None, &equal)
            }
            Operator::Compare(order, or_equal) => {
                self.cross(left, right, input, &|_| None, &|a, b| {
                    let found = compare::order(a, b)?;
                    Ok(verdict(
                        found.is_some_and(|it| it == order || (or_equal && it.is_eq())),
                        a,
                    ))
                })
            }
            Operator::Arithmetic(operation) => {
                let calculate = |a, b| arithmetic::calculate(operation, a, b);
                self.reading()
                    .cross(left, right, input, &|_| None, &calculate)
            }
            Operator::Bind { .. } => Err(Error::new(
                "a variable needs a pipe after it: EXPRESSION as $x | ...",
            )),
            Operator::Pair => Err(Error::new("':' belongs in {} or in a slice")),
            Operator::Block => Err(Error::new("';' belongs between a function's arguments")),
        }
    }

    /// Combines each result of `left` with each of `right`, unless `early` has the answer. A side with no result is `None`.
    fn cross(
        self,
        left: &Expression,
        right: &Expression,
        input: &[Node<'a>],
        early: &dyn Fn(Option<Node<'a>>) -> Option<Node<'a>>,
        combine: &dyn Fn(Option<Node<'a>>, Option<Node<'a>>) -> Result<Option<Node<'a>>>,
    ) -> Result<Nodes<'a>> {
        let mut results = Nodes::new();
        for group in groups(input).filter(|group| !group.is_empty()) {
            for first in or_none(&self.eval(left, group)?) {
                if let Some(answer) = early(first) {
                    results.push(answer)?;
                    continue;
                }
                for second in or_none(&self.eval(right, group)?) {
                    results.extend_from_slice(combine(first, second)?.as_slice())?;
                }
            }
        }
        Ok(results)
    }

    fn with_variable(
        self,
        name: &Expression,
        value: &[Node<'a>],
        body: &Expression,
        input: &[Node<'a>],
    ) -> Result<Nodes<'a>> {
        let Expression::Variable(name) = name else {
            return Err(Error::new("'as' needs the name of a variable, such as $x"));
        };
        let variable = Variable {
            name,
            value,
            outer: self.variables,
        };
        Scope {
            variables: Some(&variable),
            ..self
        }
        .eval(body, input)
    }

    fn bind(
        self,
        [source, name]: &[Expression; 2],
        is_reference: bool,
        body: &Expression,
        input: &[Node<'a>],
    ) -> Result<Nodes<'a>> {
        let mut results = Nodes::new();
        for group in groups(input) {
            let values = self.reading().eval(source, group)?;
            if values.is_empty() {
                results.extend_from_slice(&self.eval(body, group)?)?;
            }
            for &value in values.iter() {
                let value = if is_reference { value } else { value.copy() };
                results.extend_from_slice(&self.with_variable(name, &[value], body, group)?)?;
            }
        }
        Ok(results)
    }

    fn reduce(
        self,
        left: &Expression,
        right: &Expression,
        input: &[Node<'a>],
    ) -> Result<Nodes<'a>> {
        let (
            Expression::Binary(Operator::Bind { .. }, binding),
            Expression::Binary(Operator::Block, block),
        ) = (left, right)
        else {
            return Err(Error::new(
                "write ireduce as: ITEMS as $item ireduce (START; STEP)",
            ));
        };
        let items = self.eval(&binding[0], input)?;
        let mut total = self.eval(&block[0], input)?;
        let mut is_own = false;
        for &item in items.iter() {
            // With `. + x` or `. * x`, a copy of the total in each round would fill the arena.
            if let Expression::Binary(Operator::Arithmetic(operation), sides) = &block[1]
                && let ([Expression::Identity, operand], [so_far]) = (&**sides, &total[..])
            {
                let reading = self.reading();
                let operands = reading.with_variable(&binding[1], &[item], operand, &total)?;
                total = accumulate(*operation, *so_far, &operands, is_own)?;
                is_own = true;
            } else {
                total = self.with_variable(&binding[1], &[item], &block[1], &total)?;
            }
        }
        Ok(total)
    }
}

fn or_none<'a>(nodes: &[Node<'a>]) -> impl Iterator<Item = Option<Node<'a>>> {
    (0..nodes.len().max(1)).map(|index| nodes.get(index).copied())
}

/// Combines `total` with each operand. If it `is_own`, as the result of an earlier round is, it may change in place.
fn accumulate<'a>(
    operation: Arithmetic,
    total: Node<'a>,
    operands: &[Node<'a>],
    is_own: bool,
) -> Result<Nodes<'a>> {
    let is_apart = |operand: Node<'a>| !operand.resolved().lineage().any(|node| node == total);
    let start: fn(Node<'a>) -> Node<'a> = match operands {
        [only] if is_own && total.is_collection() && is_apart(*only) => std::convert::identity,
        _ => Node::copy,
    };
    let mut results = Nodes::new();
    for operand in or_none(operands) {
        let result = arithmetic::calculate_into(operation, Some(total), operand, start)?;
        results.extend_from_slice(result.as_slice())?;
    }
    Ok(results)
}

fn gives_input(expression: &Expression) -> bool {
    use Operator::{Assign, Pipe, SetProperty, Union, Update};
    match expression {
        Expression::Binary(Pipe | Union, sides) => sides.iter().all(gives_input),
        Expression::Binary(operator, _) => {
            matches!(operator, Assign { .. } | SetProperty { .. } | Update(_))
        }
        Expression::Call(name, _) => ["del", "with", "explode", "sort_keys"].contains(name),
        other => matches!(other, Expression::Identity),
    }
}
