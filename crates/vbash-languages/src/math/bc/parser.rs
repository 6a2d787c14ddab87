//! Compiles one line of statements, or one function, straight to instructions.

use std::rc::Rc;

use vbash_toolkit::framework::prelude::*;

use super::code::{Code, Definitions, Function, Local, Name, Op, Operator};
use super::expression::Outcome;
use super::lexer::{Lexer, Token};

pub(super) const NEWLINE: Token = Token::Mark(b'\n');

pub(super) enum Item {
    Code(Code),
    /// A definition, or a line with a mistake.
    Nothing,
    Quit,
    End,
}

/// Why parsing breaks off.
pub(super) enum Interruption {
    Mistake(&'static str),
    /// `quit` acts when it is read, even in a branch that would not run.
    Quit,
    Failure(Error),
}

pub(super) const SYNTAX_ERROR: Interruption = Interruption::Mistake("syntax error");

impl From<Error> for Interruption {
    fn from(error: Error) -> Self {
        Self::Failure(error)
    }
}

pub(super) type Parsed<T = ()> = std::result::Result<T, Interruption>;

/// The innermost loop.
struct Loop {
    next_round: usize,
    /// The jump that leaves it.
    exit: usize,
}

pub(super) struct Parser<'p, 'a> {
    pub(super) lexer: &'p mut Lexer<'a>,
    pub(super) definitions: &'p mut Definitions,
    pub(super) token: Token,
    code: Code,
    inner_loop: Option<Loop>,
}

impl<'p, 'a> Parser<'p, 'a> {
    pub(super) fn new(lexer: &'p mut Lexer<'a>, definitions: &'p mut Definitions) -> Self {
        Self {
            lexer,
            definitions,
            token: NEWLINE,
            code: Code::default(),
            inner_loop: None,
        }
    }

    pub(super) fn item(mut self) -> Result<Item> {
        self.lexer.has_failed = false;
        self.token = self.lexer.next()?;
        if self.token == Token::End {
            return Ok(Item::End);
        }
        let parsed = self.line();
        match self.recover(parsed, &[NEWLINE]) {
            Err(Interruption::Failure(error)) => Err(error),
            Err(_) => Ok(Item::Quit),
            Ok(()) if self.lexer.has_failed => Ok(Item::Nothing),
            Ok(()) => Ok(Item::Code(self.code)),
        }
    }

    /// Reports a mistake, and skips to one of `stops`.
    fn recover(&mut self, parsed: Parsed, stops: &[Token]) -> Parsed {
        let Err(Interruption::Mistake(mistake)) = parsed else {
            return parsed;
        };
        self.lexer.report(mistake)?;
        while self.token != Token::End && !stops.contains(&self.token) {
            self.advance()?;
        }
        Ok(())
    }

    /// Stops at the newline, so that the line runs before the next is read.
    fn line(&mut self) -> Parsed {
        while self.accept(Token::Keyword("define"))? {
            self.definition()?;
        }
        loop {
            match self.token {
                NEWLINE => return Ok(()),
                Token::Mark(b';') => self.advance()?,
                _ => self.statement_before(NEWLINE)?,
            }
        }
    }

    pub(super) fn advance(&mut self) -> Parsed {
        Ok(self.lexer.next().map(|token| self.token = token)?)
    }

    pub(super) fn accept(&mut self, token: Token) -> Parsed<bool> {
        if self.token == token {
            self.advance().map(|()| true)
        } else {
            Ok(false)
        }
    }

    pub(super) fn accept_mark(&mut self, mark: u8) -> Parsed<bool> {
        self.accept(Token::Mark(mark))
    }

    pub(super) fn expect(&mut self, mark: u8) -> Parsed {
        if self.accept_mark(mark)? {
            Ok(())
        } else {
            Err(SYNTAX_ERROR)
        }
    }

    pub(super) fn name(&mut self) -> Parsed<Name> {
        if self.token != Token::Name {
            return Err(SYNTAX_ERROR);
        }
        let name = self.definitions.intern(&self.lexer.text.to_str_lossy())?;
        self.advance().map(|()| name)
    }

    fn skip_newlines(&mut self) -> Parsed {
        while self.accept(NEWLINE)? {}
        Ok(())
    }

    pub(super) fn emit(&mut self, ops: impl IntoIterator<Item = Op>) -> Parsed {
        Ok(ops.into_iter().try_for_each(|op| self.code.ops.push(op))?)
    }

    /// Emits a jump that [`land`](Self::land) completes.
    pub(super) fn jump(&mut self, when: Option<bool>) -> Parsed<usize> {
        self.emit([when.map_or(Op::Jump(0), |when| Op::JumpIf(when, 0))])
            .map(|()| self.code.ops.len() - 1)
    }

    pub(super) fn land(&mut self, jump: usize) {
        let here = self.code.ops.len();
        if let Op::Jump(target) | Op::JumpIf(_, target) = &mut self.code.ops[jump] {
            *target = here;
        }
    }

    fn definition(&mut self) -> Parsed {
        let is_void = self.accept(Token::Keyword("void"))?;
        let name = self.name()?;
        self.definitions.define(name, Function::Undefined);
        self.code = Code {
            name: Some(name),
            is_void,
            ..Code::default()
        };
        self.expect(b'(')?;
        if self.token != Token::Mark(b')') {
            self.locals()?;
        }
        self.code.parameter_count = self.code.locals.len();
        self.expect(b')')?;
        self.skip_newlines()?;
        self.expect(b'{')?;
        self.skip_newlines()?;
        if self.accept(Token::Keyword("auto"))? {
            self.locals()?;
        }
        self.block()?;
        self.emit([Op::Integer(0), Op::Return])?;
        let code = std::mem::take(&mut self.code);
        if !self.lexer.has_failed {
            self.definitions
                .define(name, Function::Defined(Rc::new(code)));
        }
        Ok(())
    }

    fn locals(&mut self) -> Parsed {
        loop {
            let (is_shared, name) = (
                self.accept(Token::Binary(Operator::Multiply))?,
                self.name()?,
            );
            let local = match self.accept_mark(b'[')? {
                true => self.expect(b']').map(|()| {
                    if is_shared {
                        Local::SharedArray(name)
                    } else {
                        Local::Array(name)
                    }
                })?,
                false if is_shared => return Err(SYNTAX_ERROR),
                false => Local::Number(name),
            };
            tick_bytes(size_of_val(&self.code.locals[..]))?;
            if self.code.locals.contains(&local) {
                self.lexer.report("duplicate parameter names")?;
            }
            self.code.locals.push(local)?;
            if !self.accept_mark(b',')? {
                return Ok(());
            }
        }
    }

    /// What follows a `{`.
    fn block(&mut self) -> Parsed {
        loop {
            match self.token {
                Token::End => return Err(SYNTAX_ERROR),
                Token::Mark(b'}') => return self.advance(),
                Token::Mark(b';' | b'\n') => self.advance()?,
                _ => {
                    let parsed = self.statement_before(Token::Mark(b'}'));
                    self.recover(parsed, &[NEWLINE, Token::Mark(b'}')])?;
                }
            }
        }
    }

    fn statement_before(&mut self, end: Token) -> Parsed {
        self.statement()?;
        if [end, NEWLINE, Token::Mark(b';')].contains(&self.token) {
            Ok(())
        } else {
            Err(SYNTAX_ERROR)
        }
    }

    fn statement(&mut self) -> Parsed {
        let parse: fn(&mut Self) -> Parsed = match self.token {
            Token::Keyword("quit") => return Err(Interruption::Quit),
            Token::Keyword("history" | "limits" | "random" | "warranty") => {
                return Err(Interruption::Mistake(
                    "history, limits, random and warranty are not supported",
                ));
            }
            Token::String => return self.string(false),
            Token::Mark(b'{') => Self::block,
            Token::Keyword("if") => Self::if_statement,
            Token::Keyword("while") => Self::while_loop,
            Token::Keyword("for") => Self::for_loop,
            Token::Keyword("break") => {
                |parser| parser.leave(|inner| inner.exit, "Break outside a for/while")
            }
            Token::Keyword("continue") => {
                |parser| parser.leave(|inner| inner.next_round, "Continue outside a for")
            }
            Token::Keyword("return") => Self::return_statement,
            Token::Keyword("print") => Self::print,
            Token::Keyword("halt") => |parser| parser.emit([Op::Halt]),
            _ => return self.expression_statement(),
        };
        self.advance()?;
        parse(self)
    }

    fn expression_statement(&mut self) -> Parsed {
        match self.expression()? {
            Outcome::Value => {
                let mut newline = Buffer::new();
                newline.push(b'\n')?;
                self.emit([Op::Print, Op::PrintText(newline)])
            }
            Outcome::Assignment | Outcome::Void => self.emit([Op::Discard]),
            Outcome::Array(_) => Err(SYNTAX_ERROR),
        }
    }

    fn body(&mut self) -> Parsed {
        self.skip_newlines()?;
        self.statement()
    }

    fn if_statement(&mut self) -> Parsed {
        self.parenthesized()?;
        let mut skip = self.jump(Some(false))?;
        self.body()?;
        if self.accept(Token::Keyword("else"))? {
            let end = self.jump(None)?;
            self.land(std::mem::replace(&mut skip, end));
            self.body()?;
        }
        self.land(skip);
        Ok(())
    }

    fn while_loop(&mut self) -> Parsed {
        let next_round = self.code.ops.len();
        self.parenthesized()?;
        let (enter, exit) = (self.jump(Some(true))?, self.jump(None)?);
        self.loop_body(enter, Loop { next_round, exit })
    }

    fn for_loop(&mut self) -> Parsed {
        self.expect(b'(')?;
        self.effect_before(b';')?;
        let test = self.code.ops.len();
        if self.token == Token::Mark(b';') {
            self.emit([Op::Integer(1)])?
        } else {
            self.value()?
        }
        self.expect(b';')?;
        let (enter, exit, next_round) = (
            self.jump(Some(true))?,
            self.jump(None)?,
            self.code.ops.len(),
        );
        self.effect_before(b')')?;
        self.emit([Op::Jump(test)])?;
        self.loop_body(enter, Loop { next_round, exit })
    }

    fn effect_before(&mut self, end: u8) -> Parsed {
        if self.token != Token::Mark(end) {
            if let Outcome::Array(_) = self.expression()? {
                return Err(SYNTAX_ERROR);
            }
            self.emit([Op::Discard])?;
        }
        self.expect(end)
    }

    fn loop_body(&mut self, enter: usize, inner @ Loop { next_round, exit }: Loop) -> Parsed {
        self.land(enter);
        let outer = self.inner_loop.replace(inner);
        let parsed = self.body();
        self.inner_loop = outer;
        parsed?;
        self.emit([Op::Jump(next_round)]).map(|()| self.land(exit))
    }

    fn leave(&mut self, target: fn(&Loop) -> usize, mistake: &'static str) -> Parsed {
        let target = self
            .inner_loop
            .as_ref()
            .map(target)
            .ok_or(Interruption::Mistake(mistake))?;
        self.emit([Op::Jump(target)])
    }

    fn return_statement(&mut self) -> Parsed {
        match self.token {
            _ if self.code.name.is_none() => {
                return Err(Interruption::Mistake("Return outside of a function."));
            }
            Token::Mark(b';' | b'\n' | b'}') | Token::Keyword("else") => {
                self.emit([Op::Integer(0)])?
            }
            _ if self.code.is_void => {
                return Err(Interruption::Mistake(
                    "Return expression in a void function.",
                ));
            }
            _ => self.value()?,
        }
        self.emit([Op::Return])
    }

    fn print(&mut self) -> Parsed {
        loop {
            if self.token == Token::String {
                self.string(true)?
            } else {
                self.value().and_then(|()| self.emit([Op::Print]))?
            }
            if !self.accept_mark(b',')? {
                return Ok(());
            }
        }
    }

    fn string(&mut self, has_escapes: bool) -> Parsed {
        let raw = std::mem::take(&mut self.lexer.text);
        self.emit([Op::PrintText(if has_escapes {
            unescape(&raw)?
        } else {
            raw
        })])?;
        self.advance()
    }
}

/// An escape that `print` does not know stands for nothing.
fn unescape(mut raw: &[u8]) -> Result<Buffer> {
    let mut text = Buffer::new();
    while let Some((plain, escaped)) = raw.split_once_str("\\") {
        tick()?;
        text.extend_from_slice(plain)?;
        raw = escaped;
        if let Some(index) = raw
            .split_off_first()
            .and_then(|&letter| b"abfnqrt\\".find_byte(letter))
        {
            text.push(b"\x07\x08\x0c\n\"\r\t\\"[index])?;
        }
    }
    text.extend_from_slice(raw).map(|()| text)
}
