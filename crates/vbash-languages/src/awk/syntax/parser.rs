//! The parser's state, and the top level: rules and functions.

use vbash_toolkit::framework::prelude::*;

use super::lexer::Lexer;
use super::source::Source;
use super::token::{Keyword, Token};
use super::*;
use crate::awk::builtin::Builtin;
use crate::awk::mode::Mode;

/// What a token costs, as a node and then as instructions and slots.
const TOKEN_COST: usize = 256;
/// The expressions of a short program, which is then parsed without growing a vector.
const SHORT_PROGRAM: usize = 16;

pub(super) struct Parser<'a> {
    pub(super) cx: &'a Context<'a>,
    pub(super) mode: Mode,
    pub(super) lexer: Lexer<'a>,
    pub(super) token: Token<'a>,
    pub(super) tree: &'a mut Tree,
    /// `None` is `awk`.
    pub(super) namespace: Option<Vec<u8>>,
    pub(super) phase: Phase,
    /// The parameters of the function that is being read.
    pub(super) parameters: NameSet,
    /// Among the operands of `print`, `>` and `|` redirect unless they are in parentheses.
    pub(super) is_in_print: bool,
}

pub(in crate::awk) fn parse(cx: &Context, mode: Mode, parts: Vec<Part>) -> Result<Tree> {
    let mut tree = Tree {
        expressions: Vec::with_capacity(SHORT_PROGRAM),
        statements: Vec::with_capacity(SHORT_PROGRAM / 2),
        ..Tree::default()
    };
    // All are loaded first, so that `@include` knows which files the command line names.
    let mut sources = Vec::new();
    for part in parts {
        let missing = |message| Error::new(message).context("fatal");
        sources.extend(tree.sources.load(cx, mode, part, missing)?);
    }
    for source in &sources {
        parse_source(cx, mode, &mut tree, source)?;
    }
    Ok(tree)
}

pub(super) fn parse_source(
    cx: &Context,
    mode: Mode,
    tree: &mut Tree,
    source: &Source,
) -> Result<()> {
    let mut parser = Parser {
        cx,
        mode,
        lexer: Lexer::new(cx.name(), mode, &tree.sources, source),
        token: Token::End,
        tree,
        namespace: None,
        phase: Phase::Rules,
        parameters: NameSet::default(),
        is_in_print: false,
    };
    parser.advance()?;
    parser.items()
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
        self.lexer.location.error(&self.tree.sources, message)
    }

    pub(super) fn fatal(&self, message: impl std::fmt::Display) -> Error {
        self.lexer.location.fatal(&self.tree.sources, message)
    }

    /// Gives each warning once.
    pub(super) fn warn(&mut self, warning: String) -> Result<()> {
        if self.tree.warnings.contains(&warning) {
            return Ok(());
        }
        let place = self.lexer.location.describe(&self.tree.sources);
        self.cx.warn(format_args!("{place}: warning: {warning}"))?;
        self.tree.warnings.insert(warning);
        Ok(())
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
            match self.token {
                Token::Directive(directive) => self.directive(directive)?,
                Token::Keyword(Keyword::Function) => self.function()?,
                _ => self.rule()?,
            }
            self.skip_newlines()?;
            self.accept(Token::Semicolon)?;
        }
    }

    fn incomplete(&self, message: &str) -> Error {
        Error::new(message)
            .context(self.lexer.location.describe(&self.tree.sources))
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
        let shown = word.as_bstr();
        if self.builtin_named(word).is_some() {
            return Err(self.lexer.error(&format!(
                "`{shown}' is a built-in function, it cannot be redefined"
            )));
        }
        let name = self.resolve(word)?;
        let location = self.lexer.location;
        if self.tree.functions.contains_key(&name) || name.is_special() {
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
        let body = self.statement()?;
        let parameters = std::mem::take(&mut self.parameters);
        self.tree.functions.insert(
            name,
            Definition {
                parameters,
                body,
                location,
            },
        );
        Ok(())
    }

    fn parameter(&mut self, function: Name) -> Result<()> {
        let Token::Name(word) = self.token else {
            return Err(self.unexpected());
        };
        if Builtin::find(word, self.mode).is_some_and(|signature| !signature.is_extension) {
            return Err(self.unexpected());
        }
        let name = self.tree.intern(word)?;
        let shown = word.as_bstr();
        let problem = match self.parameters.insert_full(name) {
            _ if name == function => "cannot use function name as parameter name".into(),
            _ if word.contains(&b':') => format!("parameter `{shown}' cannot contain a namespace"),
            _ if name.is_special() => {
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
