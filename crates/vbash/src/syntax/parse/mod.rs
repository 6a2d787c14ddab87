//! Turns text into a tree, one complete command at a time.
//!
//! The lexer reads everything that depends on bytes and context: words, aliases, here-documents and the heads of
//! compound commands. How commands combine is left to brush-parser's grammar (see [`grammar`]).

mod assignment;
mod commands;
mod compound;
mod dollar;
mod fragment;
mod grammar;
mod parameter;
mod quoted;
mod redirect;
mod simple;
mod test;
mod tilde;
mod word;

use std::ops::Range;

use vbash_kernel::tick;

pub(crate) use assignment::{assignment_operator, subscript_length};
pub(crate) use commands::KEYWORDS;
pub(crate) use fragment::{array_items, parameter, respellings, subscript, template, word};

use self::{redirect::PendingDocument, tilde::TildePlaces};
use super::{Input, MAX_NESTING, ParseError, SyntaxError, tree::List};
use crate::text::{Charge, Name, NameMap, Text};

type Parsed<T> = Result<T, ParseError>;

/// What a part, word or token is taken to cost, besides its text.
const NODE_BYTES: usize = 192;

/// What a piece of a word is printed as.
pub(crate) enum Respelling {
    /// The inside of `$( )`, `<( )` or `>( )`.
    Commands(List),
    /// What `$'...'` stands for.
    SingleQuoted(Text),
    /// The `$` of `$"..."`.
    Nothing,
}

/// The shell's settings that change how text is read.
#[derive(Clone, Copy, Default)]
pub(crate) struct Dialect<'a> {
    pub aliases: Option<&'a NameMap<Text>>,
    pub extglob: bool,
    pub posix: bool,
    /// The locale is not a UTF-8 one.
    pub bytes_only: bool,
    /// `$'...'` is plain text in the word of `"${name:-word}"`, as it is without `extquote`.
    pub plain_operands: bool,
}

/// Parses the next complete command, which is empty for a blank line. Returns `None` at the end of the input.
pub(crate) fn next_command(input: &mut Input, dialect: Dialect<'_>) -> Parsed<Option<List>> {
    input.start_command();
    if input.peek_raw(0)?.is_none() {
        return Ok(None);
    }
    Parser::new(input, dialect, 0).complete_command().map(Some)
}

struct Parser<'a> {
    input: &'a mut Input,
    dialect: Dialect<'a>,
    depth: usize,
    /// Here-documents whose bodies start after the next newline.
    pending_documents: Vec<PendingDocument>,
    inside_substitution: bool,
    inside_function: bool,
    /// Where `~` is expanded in the word of `${name:-word}`.
    operand_tildes: TildePlaces,
    /// Pays for what has been parsed, until the next command to be finished takes it over.
    charge: Charge,
    total_charged: usize,
    /// Collected only for printing.
    respellings: Option<Vec<(Range<usize>, Respelling)>>,
}

impl<'a> Parser<'a> {
    fn new(input: &'a mut Input, dialect: Dialect<'a>, depth: usize) -> Self {
        Self {
            input,
            dialect,
            depth,
            pending_documents: Vec::new(),
            inside_substitution: false,
            inside_function: false,
            operand_tildes: TildePlaces::Start,
            charge: Charge::default(),
            total_charged: 0,
            respellings: None,
        }
    }

    /// Accounts for one more node. Every loop and recursion of the parser comes through here.
    fn add_node(&mut self) -> Parsed<()> {
        tick()?;
        self.total_charged += NODE_BYTES;
        Ok(self.charge.grow(NODE_BYTES)?)
    }

    fn nested<T>(&mut self, parse: impl FnOnce(&mut Self) -> Parsed<T>) -> Parsed<T> {
        self.add_node()?;
        if self.depth >= MAX_NESTING {
            return Err(self.error(format!(
                "syntax error: nested more than {MAX_NESTING} levels deep"
            )));
        }
        self.depth += 1;
        let result = parse(self);
        self.depth -= 1;
        result
    }

    /// Parses a text that was cut out of the input, such as a here-document's body.
    fn inner<T>(
        &mut self,
        text: Text,
        line: u32,
        parse: impl FnOnce(&mut Parser) -> Parsed<T>,
    ) -> Parsed<T> {
        let mut input = Input::from_text(text, line);
        let mut parser = Parser::new(&mut input, self.dialect, self.depth);
        std::mem::swap(&mut parser.charge, &mut self.charge);
        let result = parser.nested(|parser| parse(parser));
        std::mem::swap(&mut parser.charge, &mut self.charge);
        self.total_charged += parser.total_charged;
        result
    }

    /// Notes how a range of the input is printed, in place of what was noted inside it.
    fn respell(&mut self, range: Range<usize>, respelling: impl FnOnce() -> Respelling) {
        if let Some(respellings) = &mut self.respellings {
            while respellings
                .pop_if(|(inner, _)| inner.start >= range.start)
                .is_some()
            {}
            respellings.push((range, respelling()));
        }
    }

    fn source_since(&mut self, start: usize) -> Parsed<Text> {
        let source = self.input.since(start);
        self.total_charged += 2 * source.len();
        Ok(Text::new(source)?)
    }

    /// Skips blanks and a comment, but not the newline.
    fn skip_blanks(&mut self) -> Parsed<()> {
        self.input.position += self.input.measure(|byte| matches!(byte, b' ' | b'\t'))?;
        if self.input.peek()? == Some(b'#') {
            let comment = self.input.rest_of_line()?;
            self.input.position += comment.strip_suffix(b"\n").unwrap_or(comment).len();
        }
        Ok(())
    }

    fn eat_newline(&mut self) -> Parsed<bool> {
        let found = self.input.eat("\n")?;
        if found {
            self.read_documents()?;
        }
        Ok(found)
    }

    fn skip_blank_lines(&mut self) -> Parsed<()> {
        self.skip_blanks()?;
        while self.eat_newline()? {
            self.skip_blanks()?;
        }
        Ok(())
    }

    /// The coming word if it has no quotes or expansions, as keywords and aliases must not; otherwise nothing.
    fn peek_bare_word(&mut self) -> Parsed<&[u8]> {
        let length = self
            .input
            .measure(|byte| !is_metacharacter(byte) && !b"\\'\"`$".contains(&byte))?;
        let continues = match self.input.peek_at(length)? {
            Some(b'(') => {
                self.dialect.extglob
                    && self
                        .input
                        .ahead(length)
                        .last()
                        .is_some_and(|&last| opens_extglob(last))
            }
            Some(byte) => !is_metacharacter(byte),
            None => false,
        };
        Ok(if continues {
            &[]
        } else {
            self.input.ahead(length)
        })
    }

    fn eat_bare_word(&mut self, expected: &str) -> Parsed<bool> {
        let found = self.peek_bare_word()? == expected.as_bytes();
        if found {
            self.input.position += expected.len();
        }
        Ok(found)
    }

    /// Expands the coming word if it is an alias.
    fn expand_alias(&mut self) -> Parsed<bool> {
        let Some(aliases) = self.dialect.aliases.filter(|aliases| !aliases.is_empty()) else {
            return Ok(false);
        };
        if self.dialect.posix && self.peek_keyword()?.is_some() {
            return Ok(false);
        }
        let name = Name::new(self.peek_bare_word()?)?;
        let Some(value) = aliases.get(&name) else {
            return Ok(false);
        };
        self.add_node()?;
        Ok(self.input.expand_alias(name.text(), value)?)
    }

    /// Skips blanks, and expands the next word if it is an alias that follows one which ends in a blank.
    fn skip_blanks_and_chained_aliases(&mut self) -> Parsed<()> {
        self.skip_blanks()?;
        if self.input.follows_blank_alias() {
            while self.expand_alias()? {
                self.skip_blanks()?;
            }
        }
        Ok(())
    }

    fn error(&self, message: impl Into<String>) -> ParseError {
        SyntaxError::new(message, self.input.line).into()
    }

    fn unterminated(&self, closer: char, line: u32) -> ParseError {
        let message = format!("unexpected EOF while looking for matching `{closer}'");
        SyntaxError::new(message, line).into()
    }

    fn unexpected_end(&self) -> ParseError {
        let line = self.input.line.saturating_add(1);
        if self.inside_substitution {
            return self.unterminated(')', line);
        }
        SyntaxError::new("syntax error: unexpected end of file", line).into()
    }

    fn unexpected_token(&self, token: &str) -> ParseError {
        let message = format!("syntax error near unexpected token `{token}'");
        SyntaxError {
            excerpt: Some(abbreviate(self.input.last_line())),
            ..SyntaxError::new(message, self.input.line)
        }
        .into()
    }

    /// The error for whatever comes next, where the command may go on over several lines.
    fn unexpected_or_end(&mut self) -> ParseError {
        if matches!(self.input.peek(), Ok(None)) {
            self.unexpected_end()
        } else {
            self.unexpected()
        }
    }

    /// The error for whatever comes next.
    fn unexpected(&mut self) -> ParseError {
        match self.describe_next_token() {
            Ok(token) => self.unexpected_token(&token),
            Err(error) => error,
        }
    }

    fn describe_next_token(&mut self) -> Parsed<String> {
        if matches!(self.input.peek()?, None | Some(b'\n')) {
            return Ok("newline".into());
        }
        if let Some(operator) = self.peek_operator()? {
            return Ok(operator.into());
        }
        if let Some(operator) = self.peek_redirect_operator(0)? {
            return Ok(operator.spelling().into());
        }
        let length = self.input.measure(|byte| !is_metacharacter(byte))?;
        Ok(abbreviate(self.input.ahead(length)))
    }
}

/// A script's text as it is quoted in a message.
fn abbreviate(text: &[u8]) -> String {
    crate::text::show(text).to_string()
}

fn is_metacharacter(byte: u8) -> bool {
    matches!(
        byte,
        b' ' | b'\t' | b'\n' | b';' | b'&' | b'|' | b'(' | b')' | b'<' | b'>'
    )
}

fn opens_extglob(byte: u8) -> bool {
    matches!(byte, b'?' | b'*' | b'+' | b'@' | b'!')
}
