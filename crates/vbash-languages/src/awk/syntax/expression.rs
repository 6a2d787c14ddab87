//! Operators, by precedence climbing.

use vbash_kernel::{Result, tick};

use super::parser::Parser;
use super::token::{Keyword, Token};
use super::{Expression, ExpressionId};
use crate::awk::bytecode::{Comparison, Operator, Origin};

/// How tightly an operator binds.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Level {
    Conditional,
    Or,
    And,
    In,
    Match,
    Comparison,
    PipeToGetline,
    Concatenation,
    Sum,
    Product,
    Unary,
    Power,
}

impl Parser<'_> {
    pub(super) fn expression(&mut self) -> Result<ExpressionId> {
        self.binary(Level::Conditional)
    }

    pub(super) fn expression_list(&mut self) -> Result<Vec<ExpressionId>> {
        let mut list = vec![self.expression()?];
        while self.accept_continued(Token::Comma)? {
            list.push(self.expression()?);
        }
        Ok(list)
    }

    /// An expression whose operators bind at least as tightly as `least`.
    pub(super) fn binary(&mut self, least: Level) -> Result<ExpressionId> {
        tick()?;
        let mut left = self.unary(least < Level::Concatenation)?;
        while let Some(level) = self.level().filter(|&level| level >= least) {
            let combined = self.infix(left, level)?;
            left = self.add(combined);
            if level == Level::Comparison && self.level() == Some(level) {
                return Err(self.unexpected());
            }
        }
        Ok(left)
    }

    /// The level of the operator that the next token is, or implies.
    fn level(&self) -> Option<Level> {
        Some(match self.token {
            Token::Compare(Comparison::GREATER) | Token::Pipe | Token::TwoWayPipe
                if self.is_in_print =>
            {
                return None;
            }
            Token::Question => Level::Conditional,
            Token::Or => Level::Or,
            Token::And => Level::And,
            Token::Keyword(Keyword::In) => Level::In,
            Token::Tilde | Token::NotTilde => Level::Match,
            Token::Compare(_) => Level::Comparison,
            Token::Pipe | Token::TwoWayPipe => Level::PipeToGetline,
            Token::Arithmetic(Operator::Add | Operator::Subtract) => Level::Sum,
            Token::Arithmetic(Operator::Power) => Level::Power,
            Token::Arithmetic(_) => Level::Product,
            Token::Number(_)
            | Token::LargeNumber(..)
            | Token::String(_)
            | Token::Name(_)
            | Token::CallName(_) => Level::Concatenation,
            Token::Dollar | Token::Not | Token::Step(_) | Token::OpenParenthesis | Token::At => {
                Level::Concatenation
            }
            // Where nothing can be assigned to, it starts a regular expression.
            Token::Assign(Some(Operator::Divide)) => Level::Concatenation,
            Token::Keyword(Keyword::Getline) => Level::Concatenation,
            _ => return None,
        })
    }

    fn infix(&mut self, left: ExpressionId, level: Level) -> Result<Expression> {
        let operator = self.token;
        match level {
            Level::Concatenation => {
                return Ok(Expression::Concatenate(left, self.binary(Level::Sum)?));
            }
            Level::Conditional if self.mode.is_posix() => self.advance()?,
            Level::Conditional | Level::Or | Level::And => self.end_clause(operator)?,
            _ => self.advance()?,
        }
        Ok(match operator {
            Token::Question => {
                let then = self.expression()?;
                self.end_clause(Token::Colon)?;
                Expression::Conditional {
                    condition: left,
                    then,
                    otherwise: self.expression()?,
                }
            }
            Token::Or => Expression::Or(left, self.binary(Level::And)?),
            Token::And => Expression::And(left, self.binary(Level::In)?),
            Token::Keyword(Keyword::In) => {
                let subscripts = if let Expression::Group(items) = &self.tree[left].kind {
                    items.clone()
                } else {
                    vec![left]
                };
                Expression::In {
                    array: self.array()?,
                    subscripts,
                }
            }
            Token::Tilde | Token::NotTilde => {
                let pattern = self.binary(Level::Comparison)?;
                Expression::Match {
                    text: left,
                    pattern,
                    is_negated: operator == Token::NotTilde,
                }
            }
            Token::Compare(comparison) => {
                Expression::Compare(comparison, left, self.binary(Level::PipeToGetline)?)
            }
            Token::Arithmetic(operator) => {
                let right = self.binary(if level == Level::Sum {
                    Level::Product
                } else {
                    Level::Unary
                })?;
                self.arithmetic(operator, left, right)?
            }
            _ => {
                self.expect(Token::Keyword(Keyword::Getline))?;
                let origin = if operator == Token::Pipe {
                    Origin::Command
                } else {
                    Origin::Coprocess
                };
                Expression::Getline {
                    origin,
                    name: Some(left),
                    target: self.getline_target()?,
                }
            }
        })
    }

    fn arithmetic(
        &self,
        operator: Operator,
        left: ExpressionId,
        right: ExpressionId,
    ) -> Result<Expression> {
        match (operator, &self.tree[right].kind) {
            (Operator::Divide | Operator::Remainder, Expression::Number(0.0)) => {
                Err(self.error(operator.division_by_zero()))
            }
            _ => Ok(Expression::Arithmetic(operator, left, right)),
        }
    }

    fn unary(&mut self, may_assign: bool) -> Result<ExpressionId> {
        if let Some(signed) = self.prefixed()? {
            return Ok(signed);
        }
        let target = self.primary()?;
        // An assignment takes just what is next to it as its target, so `a && b = c` assigns to `b`.
        if let Token::Assign(operator) = self.token
            && may_assign
            && self.tree.is_assignable(target)
        {
            self.advance()?;
            let value = self.expression()?;
            return Ok(self.add(Expression::Assign {
                target,
                operator,
                value,
            }));
        }
        self.postfixed(target)
    }

    /// `target`, with the `++` or `--` that may follow it.
    pub(super) fn postfixed(&mut self, target: ExpressionId) -> Result<ExpressionId> {
        match self.token {
            Token::Step(step) if self.tree.is_assignable(target) => {
                self.advance()?;
                Ok(self.add(Expression::Step {
                    target,
                    step,
                    is_prefix: false,
                }))
            }
            _ => Ok(target),
        }
    }

    /// `!`, `-` or `+` and its operand, if one of them comes next.
    pub(super) fn prefixed(&mut self) -> Result<Option<ExpressionId>> {
        let prefix @ (Token::Not | Token::Arithmetic(Operator::Add | Operator::Subtract)) =
            self.token
        else {
            return Ok(None);
        };
        self.advance()?;
        let operand = self.binary(Level::Unary)?;
        let expression = match (prefix, &self.tree[operand].kind) {
            (Token::Not, _) => Expression::Not(operand),
            (Token::Arithmetic(Operator::Subtract), Expression::Number(number)) => {
                Expression::Number(-number)
            }
            (Token::Arithmetic(Operator::Subtract), _) => Expression::Negate(operand),
            _ => Expression::Arithmetic(
                Operator::Multiply,
                operand,
                self.add(Expression::Number(1.0)),
            ),
        };
        Ok(Some(self.add(expression)))
    }
}
