//! The parser's state, and the top level: rules and functions.

use std::collections::HashSet;

use indexmap::IndexSet;
use vbash_toolkit::framework::prelude::*;

use super::lexer::Lexer;
use super::token::{Keyword, Token};
use super::*;
use crate::awk::builtin::Builtin;
use crate::awk::special;

/// What a token costs, as a node and then as instructions and slots.
const TOKEN_COST: usize = 256;

pub(super) struct Parser<'a> {
    pub(super) cx: &'a Context<'a>,
    pub(super) sources: &'a [Source],
    pub(super) lexer: Lexer<'a>,
    pub(super) token: Token<'a>,
    pub(super) tree: Tree<'a>,
    pub(super) phase: Phase,
    /// The parameters of the function that is being read.
    pub(super) parameters: IndexSet<Name, foldhash::fast::RandomState>,
    /// Among the operands of `print`, `>` and `|` redirect unless they are in parentheses.
    pub(super) is_in_print: bool,
    /// Each warning is given once.
    pub(super) warnings: HashSet<String>,
}

pub(in crate::awk) fn parse<'a>(cx: &'a Context<'a>, sources: &'a [Source]) -> Result<Tree<'a>> {
    let names = special::NAMES.iter().map(|name| name.as_bytes()).collect();
    let mut parser = Parser {
        cx,
        sources,
        lexer: Lexer::new(cx.name(), sources, 0),
        token: Token::End,
        tree: Tree {
            names,
            ..Tree::default()
        },
        phase: Phase::Rules,
        parameters: IndexSet::default(),
        is_in_print: false,
        warnings: HashSet::new(),
    };
    for source in 0..sources.len() {
        parser.lexer = Lexer::new(cx.name(), sources, source);
        parser.advance()?;
        parser.items()?;
    }
    Ok(parser.tree)
}

impl<'a> Parser<'a> {
    pub(super) fn advance(&mut self) -> Result<()> {
        self.tree.lease.grow(TOKEN_COST)?;
        self.lexer.next().map(|token| self.token = token)
    }

    pub(super) fn accept(&mut self, token: Token) -> Result<bool> {
        if self.token == token {
            self.advance().map(|()| true)
        } else {
            Ok(false)
        }
    }

    pub(super) fn expect(&mut self, token: Token) -> Result<()> {
        if self.accept(token)? {
            Ok(())
        } else {
            Err(self.unexpected())
        }
    }

    pub(super) fn skip_newlines(&mut self) -> Result<()> {
        while self.accept(Token::Newline)? {}
        Ok(())
    }

    /// Accepts a token after which the line may break.
    pub(super) fn accept_continued(&mut self, token: Token) -> Result<bool> {
        if self.accept(token)? {
            self.skip_newlines().map(|()| true)
        } else {
            Ok(false)
        }
    }

    pub(super) fn unexpected(&self) -> Error {
        let is_line_end = matches!(self.token, Token::Newline | Token::End);
        self.lexer.error(if is_line_end {
            "unexpected newline or end of string"
        } else {
            "syntax error"
        })
    }

    pub(super) fn error(&self, message: impl std::fmt::Display) -> Error {
        self.lexer.location.error(self.sources, message)
    }

    pub(super) fn intern(&mut self, name: &'a [u8]) -> Name {
        Name(self.tree.names.insert_full(name).0 as u32)
    }

    pub(super) fn add(&mut self, kind: Expression) -> ExpressionId {
        let has_effects = self.tree.has_effects(&kind);
        self.tree.expressions.push(Node {
            kind,
            location: self.lexer.location,
            has_effects,
        });
        ExpressionId(self.tree.expressions.len() - 1)
    }

    pub(super) fn add_statement(&mut self, kind: Statement, location: Location) -> StatementId {
        self.tree.statements.push(Node {
            kind,
            location,
            has_effects: true,
        });
        StatementId(self.tree.statements.len() - 1)
    }

    fn items(&mut self) -> Result<()> {
        loop {
            self.skip_newlines()?;
            self.phase = match self.token {
                Token::End => return Ok(()),
                Token::Keyword(Keyword::Function) => Phase::Function,
                Token::Keyword(Keyword::Begin) => Phase::Begin,
                Token::Keyword(Keyword::BeginFile) => Phase::BeginFile,
                Token::Keyword(Keyword::EndFile) => Phase::EndFile,
                Token::Keyword(Keyword::End) => Phase::End,
                Token::Semicolon => {
                    return Err(self.incomplete("each rule must have a pattern or an action part"));
                }
                _ => Phase::Rules,
            };
            if self.phase == Phase::Function {
                self.function()?
            } else {
                self.rule()?
            }
            self.skip_newlines()?;
            self.accept(Token::Semicolon)?;
        }
    }

    fn incomplete(&self, message: &str) -> Error {
        Error::new(message)
            .context(self.lexer.location.describe(self.sources))
            .with_status(1)
    }

    fn rule(&mut self) -> Result<()> {
        let (mut pattern, mut until) = (None, None);
        if self.phase != Phase::Rules {
            self.advance()?;
        } else if self.token != Token::OpenBrace {
            pattern = Some(self.expression()?);
            until = if self.accept_continued(Token::Comma)? {
                Some(self.expression()?)
            } else {
                None
            };
        }
        let action = match self.token {
            Token::OpenBrace => self.statement()?,
            Token::Newline | Token::Semicolon | Token::End if self.phase == Phase::Rules => {
                let print = Statement::Print {
                    is_formatted: false,
                    values: Vec::new(),
                    redirection: None,
                };
                self.add_statement(print, self.lexer.location)
            }
            Token::Newline | Token::Semicolon | Token::End => {
                return Err(self.incomplete(&format!(
                    "{} blocks must have an action part",
                    self.phase.name()
                )));
            }
            _ => return Err(self.unexpected()),
        };
        self.tree.rules.push(Rule {
            phase: self.phase,
            pattern,
            until,
            action,
        });
        Ok(())
    }

    fn function(&mut self) -> Result<()> {
        self.advance()?;
        let (Token::Name(word) | Token::CallName(word)) = self.token else {
            return Err(self.unexpected());
        };
        let (name, shown) = (self.intern(word), word.as_bstr());
        if Builtin::find(word).is_some() {
            return Err(self.lexer.error(&format!(
                "`{shown}' is a built-in function, it cannot be redefined"
            )));
        }
        if self.tree.functions.contains_key(&name) || (name.0 as usize) < special::NAMES.len() {
            return Err(self.error(format_args!("function name `{shown}' previously defined")));
        }
        self.advance()?;
        self.expect(Token::OpenParenthesis)?;
        while self.token != Token::CloseParenthesis {
            if !self.parameters.is_empty() && !self.accept_continued(Token::Comma)? {
                return Err(self.unexpected());
            }
            self.parameter(name)?;
        }
        self.accept_continued(Token::CloseParenthesis)?;
        if self.token != Token::OpenBrace {
            return Err(self.unexpected());
        }
        let first = self.tree.expressions.len();
        let body = self.statement()?;
        let (parameters, expressions) = (
            std::mem::take(&mut self.parameters),
            first..self.tree.expressions.len(),
        );
        self.tree.functions.insert(
            name,
            Definition {
                parameters,
                body,
                expressions,
            },
        );
        Ok(())
    }

    fn parameter(&mut self, function: Name) -> Result<()> {
        let Token::Name(word) = self.token else {
            return Err(self.unexpected());
        };
        if Builtin::find(word).is_some_and(|signature| !signature.is_extension) {
            return Err(self.unexpected());
        }
        let (name, shown) = (self.intern(word), word.as_bstr());
        let problem = match self.parameters.insert_full(name) {
            _ if name == function => "cannot use function name as parameter name".into(),
            _ if (name.0 as usize) < special::NAMES.len() => {
                format!("cannot use special variable `{shown}' as a function parameter")
            }
            (earlier, false) => {
                format!(
                    "parameter #{}, `{shown}', duplicates parameter #{}",
                    self.parameters.len() + 1,
                    earlier + 1
                )
            }
            _ => return self.advance(),
        };
        Err(self.error(format_args!(
            "function `{}': {problem}",
            self.tree.name(function)
        )))
    }
}
