//! Operands: constants, variables, fields, calls and `getline`.

use vbash_toolkit::format::Sink;
use vbash_toolkit::framework::prelude::*;

use super::expression::Level;
use super::parser::Parser;
use super::token::{Keyword, Token};
use super::{Expression, ExpressionId, Phase, unescape};
use crate::awk::builtin::{Builtin, Math, Role, Signature};
use crate::awk::bytecode::{Comparison, Operator, Origin};
use crate::awk::data::{Numerals, Text, Value, leading_integer};

impl<'a> Parser<'a> {
    pub(super) fn primary(&mut self) -> Result<ExpressionId> {
        tick()?;
        let expression = match self.token {
            Token::Number(number) => self.advance().map(|()| Expression::Number(number))?,
            Token::LargeNumber(text, number) => {
                self.advance()?;
                match leading_integer(text, Numerals::AnyRadix)? {
                    Some(integer) => Expression::Big(Value::integer(integer)?),
                    None => Expression::Number(number),
                }
            }
            Token::String(raw) => Expression::String(self.string(raw)?),
            _ if self.is_at_slash() => Expression::Regex(self.regex()?),
            Token::At => self.after_at_sign()?,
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
                        self.resolve(word)?,
                        self.enclosed(Token::CloseParenthesis, true)?,
                    )
                }
            },
            _ => return Err(self.unexpected()),
        };
        Ok(self.add(expression))
    }

    pub(super) fn string(&mut self, raw: &[u8]) -> Result<Text> {
        let text = unescape(raw, self.mode, |warning| self.warn(warning));
        let text = text.map_err(|error| match error {
            Error::Failure(_) => self.fatal(error),
            other => other,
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
        let mut raw = self.lexer.regex()?;
        while let Some((plain, escaped)) = raw.split_once_str("\\") {
            tick()?;
            pattern.put(plain)?;
            raw = match escaped {
                [b'\n', rest @ ..] | [b'\r', b'\n', rest @ ..] => rest,
                [letter, rest @ ..] => {
                    self.check_regex_escape(*letter)?;
                    pattern.put(&[b'\\', *letter])?;
                    rest
                }
                [] => escaped,
            };
        }
        pattern.put(raw)?;
        self.advance().map(|()| pattern)
    }

    /// Warns of an escape such as `\d`, which means something in other languages.
    fn check_regex_escape(&mut self, letter: u8) -> Result<()> {
        let is_standard = br"abfnrtvx01234567{}()|*+?.^$\[]/-".contains(&letter);
        let is_operator = self.mode.is_gawk() && b"<>`'BsSwWy".contains(&letter);
        if is_standard || is_operator || !letter.is_ascii() {
            return Ok(());
        }
        let letter = char::from(letter);
        self.warn(if letter.is_ascii_digit() {
            format!("regexp escape sequence `\\{letter}' treated as plain `{letter}'")
        } else {
            format!("regexp escape sequence `\\{letter}' is not a known regexp operator")
        })
    }

    /// `@/x/`, or `@variable(arguments)`.
    fn after_at_sign(&mut self) -> Result<Expression> {
        self.advance()?;
        if self.is_at_slash() {
            return self.regex().map(Expression::TypedRegex);
        }
        let Token::CallName(word) = self.token else {
            return Err(self.unexpected());
        };
        if self.resolve(word)?.is_special() {
            return Err(self.error(format_args!(
                "cannot use special variable `{}' for indirect function call",
                word.as_bstr()
            )));
        }
        let variable = self.variable(word)?;
        let arguments = self.enclosed(Token::CloseParenthesis, true)?;
        Ok(Expression::IndirectCall(variable, arguments))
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
        if let Some(signed) = self.prefixed()? {
            return Ok(signed);
        }
        let is_field = self.token == Token::Dollar;
        let index = self.primary()?;
        // In `$$i++` it is the inner field that is incremented.
        if is_field {
            self.postfixed(index)
        } else {
            Ok(index)
        }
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
        let name = self.resolve(word)?;
        if !self.parameters.contains(&name) {
            self.tree.globals.insert(name);
        }
        self.advance()?;
        let mut id = self.add(Expression::Variable(name));
        while self.token == Token::OpenBracket {
            if !self.mode.is_gawk() && matches!(self.tree[id].kind, Expression::Element { .. }) {
                return Err(self.fatal("arrays of arrays are a gawk extension"));
            }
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

    fn builtin(&mut self, signature: &Signature) -> Result<Expression> {
        let builtin = signature.builtin;
        self.advance()?;
        let mut arguments = match self.token {
            Token::OpenParenthesis => self.enclosed(Token::CloseParenthesis, true)?,
            _ if builtin == Builtin::Length => Vec::new(),
            _ => return Err(self.unexpected()),
        };
        self.check_arguments(signature, &arguments)?;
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

    fn check_arguments(&self, signature: &Signature, arguments: &[ExpressionId]) -> Result<()> {
        let Signature { name, builtin, .. } = *signature;
        let count = arguments.len();
        let is_regex = |&id: &ExpressionId| {
            matches!(
                self.tree[id].kind,
                Expression::Regex(_) | Expression::TypedRegex(_)
            )
        };
        let extension = || format!("{name}: argument {count} is a gawk extension");
        Err(match (builtin, count) {
            (Builtin::Math(Math::And | Math::Or | Math::Xor), 1) => {
                self.fatal(format_args!("{name}: called with less than two arguments"))
            }
            _ if !signature.arity.contains(&count) => self.error(format_args!(
                "{count} is invalid as number of arguments for {name}"
            )),
            (Builtin::Index, _) if is_regex(&arguments[1]) => {
                self.fatal("index: regexp constant as second argument is not allowed")
            }
            (Builtin::Match, 3) | (Builtin::Close, 2) if !self.mode.is_gawk() => {
                self.error(extension())
            }
            (Builtin::Split, 4) if !self.mode.is_gawk() => self.fatal(extension()),
            _ => return Ok(()),
        })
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
        } else if matches!(self.phase, Phase::BeginFile | Phase::EndFile) {
            return Err(self.error(format_args!(
                "non-redirected `getline' invalid inside `{}' rule",
                self.phase.name()
            )));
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
