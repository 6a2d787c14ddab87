//! Signs that an expression was written for jq. yq 4 accepts each of them, with another meaning.

use std::cell::Cell;

use super::lexer::Token;
use super::{Arithmetic, Expression, Operator};
use crate::yq::node::STR;

#[derive(Default)]
pub(crate) struct JqSigns {
    /// yq's meaning is one that nobody wants.
    pub(crate) is_misread: Cell<bool>,
    /// As in `.[] | .a, .b`, where either meaning may be wanted.
    pub(crate) has_comma_after_loop: Cell<bool>,
}

const JQ_TYPES: [&str; 6] = ["null", "boolean", "number", "string", "array", "object"];

/// yq takes `.a+1` and `.>0` for keys. A letter after the sign makes a likely one, as in `.apps/v1` and `.+content`.
pub(super) fn key_holds_operator(key: &str) -> bool {
    let mut signs = key.match_indices(['+', '-', '*', '/', '%', '<', '>']);
    signs.any(|(at, sign)| match (sign, key[at + 1..].chars().next()) {
        ("*", None) => false,
        (_, None) => true,
        ("-", Some(_)) => false,
        (_, Some(next)) => !next.is_alphabetic() && !"@_".contains(next),
    })
}

pub(super) fn ends_like_jq(tokens: &[Token]) -> bool {
    use Operator::{Equal, Pair, Union};
    use Token::{Function, Mark, Term};
    match tokens {
        // yq's types are tags, such as !!map.
        [
            ..,
            Function(function),
            Token::Operator(Equal(_)),
            Term(Expression::Literal(STR, name)),
        ] => function.name == "tag" && JQ_TYPES.iter().any(|it| **name == *it.as_bytes()),
        // No collections are equal in yq.
        [.., Token::Operator(Equal(_)), Mark('[' | '{')] => true,
        // In `{kind: .kind}`, yq calls a function for the key.
        [
            ..,
            Mark('{') | Token::Operator(Union),
            Function(function),
            Token::Operator(Pair) | Mark('}'),
        ] => !["key", "filename"].contains(&function.name),
        _ => false,
    }
}

/// Whether `pipeline` goes through a collection's items, and what follows its comma is no pipeline of its own.
pub(super) fn leaves_loop(mut pipeline: &Expression, after_comma: &Expression) -> bool {
    if matches!(after_comma, Expression::Binary(Operator::Pipe, _)) {
        return false;
    }
    while let Expression::Binary(Operator::Pipe, sides) = pipeline {
        if matches!(&sides[0], Expression::Index { index, .. } if matches!(**index, Expression::Nothing))
        {
            return true;
        }
        pipeline = &sides[1];
    }
    false
}

/// Whether it matters that yq reads `a FIRST b SECOND c` as `a FIRST (b SECOND c)`.
pub(super) fn groups_wrongly(first: Operator, second: Operator) -> bool {
    use Arithmetic::{Add, Multiply, Subtract};
    let (Operator::Arithmetic(first), Operator::Arithmetic(second)) = (first, second) else {
        return false;
    };
    match first {
        Add => false,
        Subtract => matches!(second, Add | Subtract),
        Multiply(_) => !matches!(second, Multiply(_)),
        _ => true,
    }
}
