//! Cuts a source into tokens. It reads a line only when a token needs it, so that bc can answer line by line.

use std::cell::RefCell;
use std::cmp::Ordering::{Equal, Greater, Less};
use std::fmt::Display;

use vbash_toolkit::framework::prelude::*;

use super::code::Operator;

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Token {
    /// For these three, see [`Lexer::text`].
    Number,
    Name,
    String,
    Keyword(&'static str),
    Binary(Operator),
    /// `=`, or `+=` and the like.
    Assign(Option<Operator>),
    /// `++` is 1, and `--` is -1.
    Step(i8),
    And,
    Or,
    /// One of `!(),;[]{}`, or a newline.
    Mark(u8),
    End,
}

const KEYWORDS: &[&str] = &[
    "auto", "break", "continue", "define", "else", "for", "halt", "history", "ibase", "if", "last",
    "length", "limits", "obase", "print", "quit", "random", "read", "return", "scale", "sqrt",
    "void", "warranty", "while",
];

pub(super) struct Lexer<'a> {
    cx: &'a Context<'a>,
    source_name: &'a str,
    input: &'a RefCell<Input>,
    line: Buffer,
    position: usize,
    line_number: u64,
    /// The latest number, name or string.
    pub(super) text: Buffer,
    /// Whether a mistake was reported since this was last cleared.
    pub(super) has_failed: bool,
}

impl<'a> Lexer<'a> {
    pub(super) fn new(
        cx: &'a Context<'a>,
        source_name: &'a str,
        input: &'a RefCell<Input>,
    ) -> Self {
        let (line, text) = Default::default();
        Self {
            cx,
            source_name,
            input,
            line,
            position: 0,
            line_number: 1,
            text,
            has_failed: false,
        }
    }

    pub(super) fn report(&mut self, mistake: impl Display) -> Result<()> {
        self.has_failed = true;
        self.cx.write_stderr(
            format!("{} {}: {mistake}\n", self.source_name, self.line_number).as_bytes(),
        )
    }

    /// What is left of the line, or the next one. It is empty at the end of the source.
    fn rest(&mut self) -> Result<&[u8]> {
        tick()?;
        if self.position == self.line.len() {
            self.line.clear();
            self.position = 0;
            let mut input = self.input.borrow_mut();
            self.line.extend_from_slice(
                input
                    .line()
                    .context(|| self.source_name)?
                    .unwrap_or_default(),
            )?;
        }
        Ok(&self.line[self.position..])
    }

    fn skip(&mut self, len: usize) {
        self.position += len;
        self.line_number += u64::from(self.line[..self.position].ends_with(b"\n") && len > 0);
    }

    fn keep(&mut self, len: usize) -> Result<()> {
        self.text
            .extend_from_slice(&self.line[self.position..][..len])
            .map(|()| self.skip(len))
    }

    pub(super) fn next(&mut self) -> Result<Token> {
        loop {
            self.text.clear();
            let blank_len = match *self.rest()? {
                [] => return Ok(Token::End),
                [b' ' | b'\t', ..] => 1,
                [b'\\', b'\n', ..] => 2,
                [b'#', ref comment @ ..] => 1 + comment.find_byte(b'\n').unwrap_or(comment.len()),
                [b'/', b'*', ..] => self.enclosed("/*", "*/", "comment").map(|()| 0)?,
                [b'"', ..] => return self.enclosed("\"", "\"", "string").map(|()| Token::String),
                [b'0'..=b'9' | b'A'..=b'Z' | b'.', ..] => return self.number(),
                [b'a'..=b'z', ..] => return self.word(),
                ref rest @ [first, ..] => match symbol(rest) {
                    Some((token, len)) => {
                        self.skip(len);
                        return Ok(token);
                    }
                    None => self
                        .report(format_args!("illegal character: {}", describe(first)))
                        .map(|()| 1)?,
                },
            };
            self.skip(blank_len);
        }
    }

    fn enclosed(&mut self, opening: &str, closing: &str, what: &str) -> Result<()> {
        self.skip(opening.len());
        loop {
            let rest = self.rest()?;
            match (rest.find(closing), rest.len()) {
                (Some(len), _) => return self.keep(len).map(|()| self.skip(closing.len())),
                (None, 0) => return self.report(format_args!("unterminated {what}")),
                (None, len) => self.keep(len)?,
            }
        }
    }

    fn number(&mut self) -> Result<Token> {
        let mut has_point = false;
        loop {
            match *self.rest()? {
                [b'0'..=b'9' | b'A'..=b'Z', ..] => self.keep(1)?,
                [b'.', ..] if !has_point => self.keep(1).map(|()| has_point = true)?,
                [b'\\', b'\n', ..] => self.skip(2),
                _ => {
                    return Ok(if *self.text == *b"." {
                        Token::Keyword("last")
                    } else {
                        Token::Number
                    });
                }
            }
        }
    }

    fn word(&mut self) -> Result<Token> {
        let len = self
            .rest()?
            .iter()
            .take_while(|byte| matches!(byte, b'a'..=b'z' | b'0'..=b'9' | b'_'))
            .count();
        self.keep(len)?;
        let keyword = KEYWORDS
            .iter()
            .find(|keyword| *keyword.as_bytes() == *self.text);
        Ok(keyword.map_or(Token::Name, |keyword| Token::Keyword(keyword)))
    }
}

fn symbol(text: &[u8]) -> Option<(Token, usize)> {
    let compare = |order, holds, len| (Token::Binary(Operator::Compare(order, holds)), len);
    let arithmetic = |operator| match text {
        [_, b'=', ..] => (Token::Assign(Some(operator)), 2),
        _ => (Token::Binary(operator), 1),
    };
    Some(match *text {
        [b'+', b'+', ..] => (Token::Step(1), 2),
        [b'-', b'-', ..] => (Token::Step(-1), 2),
        [b'&', b'&', ..] => (Token::And, 2),
        [b'|', b'|', ..] => (Token::Or, 2),
        [b'=', b'=', ..] => compare(Equal, true, 2),
        [b'!', b'=', ..] => compare(Equal, false, 2),
        [b'<', b'=', ..] => compare(Greater, false, 2),
        [b'>', b'=', ..] => compare(Less, false, 2),
        [b'<', ..] => compare(Less, true, 1),
        [b'>', ..] => compare(Greater, true, 1),
        [b'=', ..] => (Token::Assign(None), 1),
        [b'+', ..] => arithmetic(Operator::Add),
        [b'-', ..] => arithmetic(Operator::Subtract),
        [b'*', ..] => arithmetic(Operator::Multiply),
        [b'/', ..] => arithmetic(Operator::Divide),
        [b'%', ..] => arithmetic(Operator::Remainder),
        [b'^', ..] => arithmetic(Operator::Power),
        [mark, ..] if b"!(),;[]{}\n".contains(&mark) => (Token::Mark(mark), 1),
        _ => return None,
    })
}

fn describe(byte: u8) -> String {
    match byte {
        ..b' ' => format!("^{}", char::from(byte + b'@')),
        b' '..=b'~' => char::from(byte).into(),
        _ => format!("\\{byte:03o}"),
    }
}
