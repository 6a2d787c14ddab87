//! Statements.

use std::collections::HashSet;

use bstr::{BString, ByteSlice};
use vbash_kernel::{Result, tick};

use super::expression::Level;
use super::parser::Parser;
use super::token::{Keyword, Token};
use super::*;
use crate::awk::bytecode::{Comparison, Operator, Redirection};

impl Parser<'_> {
    pub(super) fn statement(&mut self) -> Result<StatementId> {
        tick()?;
        let location = self.lexer.location;
        let statement = match self.token {
            Token::OpenBrace => {
                self.advance()?;
                let block = self.block()?;
                self.expect(Token::CloseBrace).map(|()| block)?
            }
            Token::Semicolon => self.advance().map(|()| Statement::Block(Vec::new()))?,
            Token::Keyword(Keyword::If) => self.if_statement()?,
            Token::Keyword(Keyword::While) => {
                let (condition, body) = (Some(self.condition()?), self.statement()?);
                Statement::Loop {
                    start: None,
                    condition,
                    step: None,
                    body,
                    tests_first: true,
                }
            }
            Token::Keyword(Keyword::Do) => self.do_loop()?,
            Token::Keyword(Keyword::For) => self.for_loop()?,
            Token::Keyword(Keyword::Switch) => self.switch()?,
            _ => {
                let simple = self.simple_statement()?;
                if self.token != Token::CloseBrace && !self.accept(Token::Semicolon)? {
                    self.expect(Token::Newline)?;
                }
                return Ok(simple);
            }
        };
        Ok(self.add_statement(statement, location))
    }

    fn block(&mut self) -> Result<Statement> {
        let mut statements = Vec::new();
        loop {
            self.skip_newlines()?;
            match self.token {
                Token::CloseBrace | Token::Keyword(Keyword::Case | Keyword::Default) => {
                    return Ok(Statement::Block(statements));
                }
                _ => statements.push(self.statement()?),
            }
        }
    }

    /// A keyword and the expression in parentheses after it.
    fn condition(&mut self) -> Result<ExpressionId> {
        self.advance()?;
        self.expect(Token::OpenParenthesis)?;
        let condition = self.expression()?;
        self.expect(Token::CloseParenthesis)?;
        self.skip_newlines().map(|()| condition)
    }

    fn if_statement(&mut self) -> Result<Statement> {
        let (condition, then) = (self.condition()?, self.statement()?);
        self.skip_newlines()?;
        let has_else = self.accept_continued(Token::Keyword(Keyword::Else))?;
        Ok(Statement::If {
            condition,
            then,
            otherwise: has_else.then(|| self.statement()).transpose()?,
        })
    }

    fn do_loop(&mut self) -> Result<Statement> {
        self.accept_continued(self.token)?;
        let body = self.statement()?;
        self.skip_newlines()?;
        if self.token != Token::Keyword(Keyword::While) {
            return Err(self.unexpected());
        }
        let condition = Some(self.condition()?);
        self.accept(Token::Semicolon)?;
        Ok(Statement::Loop {
            start: None,
            condition,
            step: None,
            body,
            tests_first: false,
        })
    }

    fn for_loop(&mut self) -> Result<Statement> {
        self.advance()?;
        self.expect(Token::OpenParenthesis)?;
        let start = (self.token != Token::Semicolon)
            .then(|| self.simple_statement())
            .transpose()?;
        if let Some(start) = start
            && let Statement::Expression(header) = self.tree[start].kind
            && let Expression::In {
                array,
                ref subscripts,
            } = self.tree[header].kind
            && let [variable] = subscripts[..]
            && matches!(self.tree[variable].kind, Expression::Variable(_))
            && self.accept_continued(Token::CloseParenthesis)?
        {
            return Ok(Statement::ForIn {
                variable,
                array,
                body: self.statement()?,
            });
        }
        self.end_clause(Token::Semicolon)?;
        let condition = (self.token != Token::Semicolon)
            .then(|| self.expression())
            .transpose()?;
        self.end_clause(Token::Semicolon)?;
        let step = (self.token != Token::CloseParenthesis)
            .then(|| self.simple_statement())
            .transpose()?;
        self.end_clause(Token::CloseParenthesis)?;
        Ok(Statement::Loop {
            start,
            condition,
            step,
            body: self.statement()?,
            tests_first: true,
        })
    }

    pub(super) fn end_clause(&mut self, token: Token) -> Result<()> {
        self.expect(token)?;
        self.skip_newlines()
    }

    fn switch(&mut self) -> Result<Statement> {
        let subject = self.condition()?;
        self.end_clause(Token::OpenBrace)?;
        let mut cases = Vec::new();
        let mut seen = HashSet::new();
        while !self.accept(Token::CloseBrace)? {
            let value = if self.accept(Token::Keyword(Keyword::Default))? {
                None
            } else {
                self.expect(Token::Keyword(Keyword::Case))?;
                Some(self.case_value(&mut seen)?)
            };
            self.expect(Token::Colon)?;
            let block = self.block()?;
            cases.push((value, self.add_statement(block, self.lexer.location)));
        }
        if cases.iter().filter(|(value, _)| value.is_none()).count() > 1 {
            return Err(self.error("duplicate `default' detected in switch body"));
        }
        Ok(Statement::Switch { subject, cases })
    }

    /// A constant, which must not be among those `seen`.
    fn case_value(&mut self, seen: &mut HashSet<BString>) -> Result<ExpressionId> {
        self.accept(Token::Arithmetic(Operator::Add))?;
        let value = self.binary(Level::Unary)?;
        let text = match &self.tree[value].kind {
            Expression::Number(number) => BString::from(number.to_string()),
            Expression::String(text) => text.as_bstr().to_owned(),
            Expression::Regex(_) | Expression::TypedRegex(_) => return Ok(value),
            _ => return Err(self.unexpected()),
        };
        match seen.replace(text) {
            Some(text) => {
                Err(self.error(format_args!("duplicate case values in switch body: {text}")))
            }
            None => Ok(value),
        }
    }

    fn simple_statement(&mut self) -> Result<StatementId> {
        let location = self.lexer.location;
        let statement = match self.token {
            Token::Keyword(Keyword::Return) if self.phase != Phase::Function => {
                return Err(self.lexer.error("`return' used outside function context"));
            }
            Token::Keyword(keyword) if keyword != Keyword::Getline => {
                self.keyword_statement(keyword)?
            }
            _ => Statement::Expression(self.expression()?),
        };
        Ok(self.add_statement(statement, location))
    }

    fn keyword_statement(&mut self, keyword: Keyword) -> Result<Statement> {
        let misplaced = |name| {
            self.error(format_args!(
                "`{name}' used in {} action",
                self.phase.name()
            ))
        };
        let parse: fn(&mut Self) -> Result<Statement> = match (keyword, self.phase) {
            (Keyword::Next, Phase::Rules | Phase::Function) => |_| Ok(Statement::Next),
            (Keyword::Next, _) => return Err(misplaced("next")),
            (Keyword::NextFile, Phase::Rules | Phase::Function | Phase::BeginFile) => {
                |_| Ok(Statement::NextFile)
            }
            (Keyword::NextFile, _) => return Err(misplaced("nextfile")),
            (Keyword::Break, _) => |_| Ok(Statement::Break),
            (Keyword::Continue, _) => |_| Ok(Statement::Continue),
            (Keyword::Exit, _) => |parser| parser.optional_expression().map(Statement::Exit),
            (Keyword::Return, _) => |parser| parser.optional_expression().map(Statement::Return),
            (Keyword::Delete, _) => Self::delete,
            (Keyword::Print, _) => |parser| parser.print(false),
            (Keyword::Printf, _) => |parser| parser.print(true),
            _ => return Err(self.unexpected()),
        };
        self.advance()?;
        parse(self)
    }

    fn is_at_statement_end(&self) -> bool {
        matches!(
            self.token,
            Token::Semicolon
                | Token::Newline
                | Token::CloseBrace
                | Token::CloseParenthesis
                | Token::End
        )
    }

    fn optional_expression(&mut self) -> Result<Option<ExpressionId>> {
        (!self.is_at_statement_end())
            .then(|| self.expression())
            .transpose()
    }

    fn delete(&mut self) -> Result<Statement> {
        let is_parenthesized = self.accept(Token::OpenParenthesis)?;
        let target = self.array()?;
        if is_parenthesized {
            self.expect(Token::CloseParenthesis)?;
        }
        Ok(Statement::Delete(target))
    }

    fn redirection(&self) -> Option<Redirection> {
        Some(match self.token {
            Token::Compare(Comparison::GREATER) => Redirection::Truncate,
            Token::Append => Redirection::Append,
            Token::Pipe => Redirection::Command,
            Token::TwoWayPipe => Redirection::Coprocess,
            _ => return None,
        })
    }

    fn print(&mut self, is_formatted: bool) -> Result<Statement> {
        self.is_in_print = true;
        let has_values = !self.is_at_statement_end() && self.redirection().is_none();
        let mut values = if has_values {
            self.expression_list()?
        } else {
            Vec::new()
        };
        if let [only] = values[..]
            && let Expression::Group(items) = &self.tree[only].kind
        {
            values = items.clone();
        }
        let redirection = match self.redirection() {
            Some(kind) => Some((
                kind,
                self.advance()
                    .and_then(|()| self.binary(Level::Concatenation))?,
            )),
            None => None,
        };
        self.is_in_print = false;
        Ok(Statement::Print {
            is_formatted,
            values,
            redirection,
        })
    }
}
