//! Operands: constants, variables, fields, calls and `getline`.

use vbash_toolkit::framework::prelude::*;

use super::expression::Level;
use super::parser::Parser;
use super::token::{Keyword, Token};
use super::{Expression, ExpressionId, Name, unescape};
use crate::awk::builtin::{Builtin, Role, Signature};
use crate::awk::bytecode::{Comparison, Operator, Origin};
use crate::awk::data::Text;

impl<'a> Parser<'a> {
    pub(super) fn primary(&mut self) -> Result<ExpressionId> {
        tick()?;
        let expression = match self.token {
            Token::Number(number) => self.advance().map(|()| Expression::Number(number))?,
            Token::String(raw) => Expression::String(self.string(raw)?),
            _ if self.is_at_slash() => Expression::Regex(self.regex()?),
            Token::At => Expression::TypedRegex(self.typed_regex()?),
            Token::OpenParenthesis => {
                Expression::Group(self.enclosed(Token::CloseParenthesis, false)?)
            }
            Token::Dollar => Expression::Field(self.advance().and_then(|()| self.field_index())?),
            Token::Step(step) => {
                self.advance()?;
                Expression::Step {
                    target: self.assignable()?,
                    step,
                    is_prefix: true,
                }
            }
            Token::Keyword(Keyword::Getline) => self.getline()?,
            Token::Name(word) | Token::CallName(word) => match self.builtin_named(word) {
                Some(signature) => self.builtin(signature)?,
                None if self.token == Token::Name(word) => return self.variable(word),
                None => {
                    self.advance()?;
                    Expression::Call(
                        self.intern(word),
                        self.enclosed(Token::CloseParenthesis, true)?,
                    )
                }
            },
            _ => return Err(self.unexpected()),
        };
        Ok(self.add(expression))
    }

    fn string(&mut self, raw: &[u8]) -> Result<Text> {
        let text = unescape(raw, |warning| {
            if !self.warnings.insert(warning.clone()) {
                return Ok(());
            }
            self.cx.warn(format_args!(
                "{}: warning: {warning}",
                self.lexer.location.describe(self.sources)
            ))
        })?;
        self.advance().map(|()| text)
    }

    fn is_at_slash(&self) -> bool {
        matches!(
            self.token,
            Token::Arithmetic(Operator::Divide) | Token::Assign(Some(Operator::Divide))
        )
    }

    fn regex(&mut self) -> Result<Text> {
        let mut pattern = Text::EMPTY;
        for piece in self.lexer.regex()?.split_str("\\\n") {
            vbash_toolkit::format::Sink::put(&mut pattern, piece)?;
        }
        self.advance().map(|()| pattern)
    }

    fn typed_regex(&mut self) -> Result<Text> {
        self.advance()?;
        if self.is_at_slash() {
            return self.regex();
        }
        Err(self
            .lexer
            .error("indirect calls, @include, @load and @namespace are not supported"))
    }

    /// The expressions between the opening token that comes next, and `close`.
    fn enclosed(&mut self, close: Token, may_be_empty: bool) -> Result<Vec<ExpressionId>> {
        let was_in_print = std::mem::replace(&mut self.is_in_print, false);
        self.advance()?;
        let list = if may_be_empty && self.token == close {
            Vec::new()
        } else {
            self.expression_list()?
        };
        self.is_in_print = was_in_print;
        self.expect(close).map(|()| list)
    }

    fn field_index(&mut self) -> Result<ExpressionId> {
        self.prefixed(Self::field_index)?
            .map_or_else(|| self.primary(), Ok)
    }

    fn assignable(&mut self) -> Result<ExpressionId> {
        let target = self.primary()?;
        if self.tree.is_assignable(target) {
            Ok(target)
        } else {
            Err(self.unexpected())
        }
    }

    fn variable(&mut self, word: &'a [u8]) -> Result<ExpressionId> {
        if matches!(word, b"SYMTAB" | b"FUNCTAB") {
            return Err(self.lexer.error("SYMTAB and FUNCTAB are not supported"));
        }
        self.advance()?;
        let name = self.intern(word);
        let mut id = self.add(Expression::Variable(name));
        while self.token == Token::OpenBracket {
            self.mark_as_array(id);
            let subscripts = self.enclosed(Token::CloseBracket, false)?;
            id = self.add(Expression::Element {
                array: id,
                subscripts,
            });
        }
        Ok(id)
    }

    /// An array's name, or an element.
    pub(super) fn array(&mut self) -> Result<ExpressionId> {
        let Token::Name(word) = self.token else {
            return Err(self.unexpected());
        };
        self.variable(word).inspect(|&id| self.mark_as_array(id))
    }

    fn mark_as_array(&mut self, id: ExpressionId) {
        if let Expression::Variable(name) = self.tree[id].kind {
            self.tree.expressions[id.0].kind = Expression::Array(name);
        }
    }

    fn builtin_named(&self, word: &[u8]) -> Option<&'static Signature> {
        let is_parameter = |index| self.parameters.contains(&Name(index as u32));
        Builtin::find(word)
            .filter(|_| !self.tree.names.get_index_of(word).is_some_and(is_parameter))
    }

    fn builtin(&mut self, signature: &Signature) -> Result<Expression> {
        let Signature { name, builtin, .. } = *signature;
        self.advance()?;
        let mut arguments = match self.token {
            Token::OpenParenthesis => self.enclosed(Token::CloseParenthesis, true)?,
            _ if builtin == Builtin::Length => Vec::new(),
            _ => return Err(self.unexpected()),
        };
        if !signature.arity.contains(&arguments.len()) {
            return Err(self.error(format_args!(
                "{} is invalid as number of arguments for {name}",
                arguments.len()
            )));
        }
        if matches!(
            (builtin, arguments.len()),
            (Builtin::Length, 0) | (Builtin::Sub | Builtin::Gsub, 2) | (Builtin::Gensub, 3)
        ) {
            let zero = self.add(Expression::Number(0.0));
            arguments.push(self.add(Expression::Field(zero)));
        }
        for (index, &argument) in arguments.iter().enumerate() {
            if builtin.role(index) == Role::Array {
                self.mark_as_array(argument);
            }
        }
        Ok(Expression::Builtin(builtin, arguments))
    }

    fn getline(&mut self) -> Result<Expression> {
        self.advance()?;
        let target = self.getline_target()?;
        Ok(if self.accept(Token::Compare(Comparison::LESS))? {
            Expression::Getline {
                origin: Origin::File,
                name: Some(self.binary(Level::Sum)?),
                target,
            }
        } else {
            Expression::Getline {
                origin: Origin::MainInput,
                name: None,
                target,
            }
        })
    }

    pub(super) fn getline_target(&mut self) -> Result<Option<ExpressionId>> {
        matches!(self.token, Token::Name(_) | Token::Dollar)
            .then(|| self.assignable())
            .transpose()
    }
}
