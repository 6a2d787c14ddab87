//! Patterns, joined by `--and`, `--or` and `--not`.

use vbash_toolkit::regex::{Options, Regex};

use crate::prelude::*;

#[derive(Clone)]
pub enum Token {
    Pattern(Vec<u8>),
    File(Vec<u8>),
    And,
    Not,
    Open,
    Close,
}

pub enum Expression {
    Pattern(Box<Regex>),
    Not(Box<Self>),
    All(Vec<Self>),
    Any(Vec<Self>),
}

pub struct Patterns {
    /// Matches what any of them does. It skips files, and finds what to colour.
    pub any: Regex,
    /// What a line must match one of, unless `any` alone decides.
    pub alternatives: Option<Vec<Expression>>,
}

struct Parser<'a> {
    tokens: &'a [Token],
    options: Options,
}

impl Patterns {
    /// With `keeps_apart`, even plain alternatives are compiled one by one.
    pub fn compile(
        cx: &Context,
        typed: &[Token],
        options: Options,
        keeps_apart: bool,
    ) -> Result<Self> {
        let mut tokens = Buffer::new();
        for token in typed {
            let text = match token {
                Token::Pattern(text) => Buffer::adopt(text.clone())?,
                Token::File(name) => cx
                    .input(name)
                    .and_then(|mut input| input.read_all())
                    .context(|| format!("cannot open '{}'", name.as_bstr()))?,
                other => {
                    tokens.push(other.clone())?;
                    continue;
                }
            };
            for line in text
                .split_str("\n")
                .filter(|line| !line.is_empty() || matches!(token, Token::Pattern(_)))
            {
                tokens.push_owning(line.len(), Token::Pattern(line.to_vec()))?;
            }
        }
        let patterns = || {
            tokens.iter().filter_map(|token| {
                if let Token::Pattern(text) = token {
                    Some(&text[..])
                } else {
                    None
                }
            })
        };
        let any = Regex::any_of(patterns(), options)?;
        if !keeps_apart && patterns().count() == tokens.len() {
            return Ok(Self {
                any,
                alternatives: None,
            });
        }
        let mut parser = Parser {
            tokens: &tokens,
            options,
        };
        let alternatives = parser.alternatives()?;
        if !parser.tokens.is_empty() {
            return Err(fatal!("unmatched parenthesis"));
        }
        Ok(Self {
            any,
            alternatives: Some(alternatives),
        })
    }

    pub fn matches(&self, line: &[u8]) -> Result<bool> {
        match &self.alternatives {
            Some(alternatives) => any_gives(true, alternatives, line),
            None => self.any.is_match(line),
        }
    }
}

fn any_gives(answer: bool, parts: &[Expression], line: &[u8]) -> Result<bool> {
    for part in parts {
        if part.matches(line)? == answer {
            return Ok(true);
        }
    }
    Ok(false)
}

impl Expression {
    pub fn matches(&self, line: &[u8]) -> Result<bool> {
        tick()?;
        match self {
            Self::Pattern(regex) => regex.is_match(line),
            Self::Not(inner) => Ok(!inner.matches(line)?),
            Self::All(parts) => Ok(!any_gives(false, parts, line)?),
            Self::Any(parts) => any_gives(true, parts, line),
        }
    }
}

impl Parser<'_> {
    fn alternatives(&mut self) -> Result<Vec<Expression>> {
        let mut alternatives = Vec::new();
        while !matches!(self.tokens.first(), None | Some(Token::Close)) {
            let mut parts = vec![self.operand()?];
            while let [Token::And, rest @ ..] = self.tokens {
                self.tokens = rest;
                parts.push(self.operand()?);
            }
            alternatives.push(Expression::All(parts));
        }
        Ok(alternatives)
    }

    fn operand(&mut self) -> Result<Expression> {
        tick()?;
        match self.tokens.split_off_first() {
            Some(Token::Pattern(text)) => Ok(Expression::Pattern(Box::new(Regex::new(
                text,
                self.options,
            )?))),
            Some(Token::Not) => Ok(Expression::Not(Box::new(self.operand()?))),
            Some(Token::Open) => {
                let inner = self.alternatives()?;
                self.tokens
                    .split_off_first()
                    .ok_or_else(|| fatal!("unmatched parenthesis"))?;
                Ok(Expression::Any(inner))
            }
            _ => Err(fatal!("incomplete pattern expression")),
        }
    }
}
