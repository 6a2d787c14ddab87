//! The tokens of an expression.

use std::cmp::Ordering;

use vbash_kernel::{Buffer, Error, tick};

use super::jq_signs::{self, JqSigns};
use super::names::{self, Function, Property};
use super::{Arithmetic, Expression, Merge, Operator, Parsed, invalid, parse_nested};
use crate::Text;
use crate::yq::node::{BOOL, FLOAT, INT, NULL, STR};
use crate::yq::yaml::implied_tag;

pub(super) enum Token {
    Term(Expression),
    Function(&'static Function),
    Operator(Operator),
    Mark(char),
}

/// One that starts another comes after it.
const SYMBOLS: &[(&str, Operator)] = &[
    ("==", Operator::Equal(true)),
    ("!=", Operator::Equal(false)),
    ("<=", Operator::Compare(Ordering::Less, true)),
    (">=", Operator::Compare(Ordering::Greater, true)),
    ("<", Operator::Compare(Ordering::Less, false)),
    (">", Operator::Compare(Ordering::Greater, false)),
    ("+=", Operator::Update(Arithmetic::Add)),
    ("-=", Operator::Update(Arithmetic::Subtract)),
    ("//", Operator::Alternative),
    ("+", Operator::Arithmetic(Arithmetic::Add)),
    ("-", Operator::Arithmetic(Arithmetic::Subtract)),
    ("/", Operator::Arithmetic(Arithmetic::Divide)),
    ("%", Operator::Arithmetic(Arithmetic::Modulo)),
    ("|", Operator::Pipe),
    (",", Operator::Union),
    (":", Operator::Pair),
    (";", Operator::Block),
];

struct Lexer<'t> {
    rest: &'t str,
    depth: usize,
    signs: &'t JqSigns,
}

pub(super) fn tokens(text: &str, depth: usize, signs: &JqSigns) -> Parsed<Buffer<Token>> {
    let mut lexer = Lexer {
        rest: text,
        depth,
        signs,
    };
    let mut tokens = Buffer::new();
    loop {
        tick()?;
        lexer.rest = lexer.rest.trim_start();
        match lexer.rest.chars().next() {
            None => return Ok(tokens),
            Some('#') => _ = lexer.take_while(|it| it != '\n'),
            Some(first) => tokens.push(lexer.token(first)?)?,
        }
        if jq_signs::ends_like_jq(&tokens) {
            signs.is_misread.set(true);
        }
    }
}

fn is_in_word(character: char) -> bool {
    character.is_ascii_alphanumeric() || character == '_'
}

impl<'t> Lexer<'t> {
    fn eat(&mut self, start: &str) -> bool {
        let rest = self.rest.strip_prefix(start);
        self.rest = rest.unwrap_or(self.rest);
        rest.is_some()
    }

    fn take(&mut self, length: usize) -> &'t str {
        let (taken, rest) = self.rest.split_at(length);
        self.rest = rest;
        taken
    }

    fn take_while(&mut self, test: impl Fn(char) -> bool) -> &'t str {
        self.take(self.rest.find(|it| !test(it)).unwrap_or(self.rest.len()))
    }

    fn token(&mut self, first: char) -> Parsed<Token> {
        let unsigned = self.rest.strip_prefix('-').unwrap_or(self.rest);
        if unsigned.starts_with(|it: char| it.is_ascii_digit()) {
            return self.number();
        }
        if !self.rest.starts_with("==")
            && let Some(is_relative) = self.assignment()
        {
            let clobbers_tags = self.rest.starts_with("c ") && self.eat("c");
            return Ok(Token::Operator(Operator::Assign {
                is_relative,
                clobbers_tags,
            }));
        }
        if let Some(&(_, operator)) = SYMBOLS.iter().find(|(symbol, _)| self.eat(symbol)) {
            return Ok(Token::Operator(operator));
        }
        if is_in_word(first) || first == '@' {
            return self.word();
        }
        self.take(first.len_utf8());
        Ok(match first {
            '(' | ')' | '[' | ']' | '{' | '}' | '?' => Token::Mark(first),
            '*' => Token::Operator(self.multiplication()),
            '.' => Token::Term(self.path()?),
            '"' => Token::Term(self.string()?),
            '~' => Token::Term(Expression::Literal(NULL, "~".into())),
            '$' => match self.take_while(|it| is_in_word(it) || it == '-') {
                "ENV" | "__loc__" | "" => {
                    return Err(invalid("use env(NAME) for a variable of the environment"));
                }
                name => Token::Term(Expression::Variable(name.into())),
            },
            _ => return Err(invalid(format_args!("unexpected {first}"))),
        })
    }

    /// Takes `=` or `|=`, and tells whether it was the latter.
    fn assignment(&mut self) -> Option<bool> {
        [("|=", true), ("=", false)]
            .into_iter()
            .find(|(symbol, _)| self.eat(symbol))
            .map(|it| it.1)
    }

    fn multiplication(&mut self) -> Operator {
        let assigns = self.eat("=");
        let flags = self.take_while(|it| "+?dnc".contains(it));
        let merge = Arithmetic::Multiply(Merge {
            appends: flags.contains('+'),
            is_deep: flags.contains('d'),
            only_existing: flags.contains('?'),
            only_new: flags.contains('n'),
            clobbers_tags: flags.contains('c'),
        });
        if assigns {
            Operator::Update(merge)
        } else {
            Operator::Arithmetic(merge)
        }
    }

    fn number(&mut self) -> Parsed<Token> {
        let start = self.rest;
        self.eat("-");
        let digits = self.take_while(|it| it.is_ascii_alphanumeric() || it == '.');
        if digits.ends_with(['e', 'E'])
            && !digits.starts_with("0x")
            && (self.eat("-") || self.eat("+"))
        {
            self.take_while(|it| it.is_ascii_digit());
        }
        let text = &start[..start.len() - self.rest.len()];
        match implied_tag(text) {
            tag @ (INT | FLOAT) => Ok(Token::Term(Expression::Literal(tag, text.into()))),
            _ => Err(invalid(format_args!("{text} is not a number"))),
        }
    }

    /// What follows a dot.
    fn path(&mut self) -> Parsed<Expression> {
        if self.eat(".") {
            return Ok(Expression::Recurse {
                with_keys: self.eat("."),
            });
        }
        if self.eat("\"") {
            let name = self.take_while(|it| it != '"');
            if !self.eat("\"") {
                return Err(invalid("a quote is missing"));
            }
            return Ok(Expression::Key {
                name: name.into(),
                is_optional: self.eat("?"),
            });
        }
        let name = self.take_while(|it| !it.is_whitespace() && !";{}:[],|.()=!".contains(it));
        if jq_signs::key_holds_operator(name) {
            self.signs.is_misread.set(true);
        }
        Ok(match name {
            "" => Expression::Identity,
            name => Expression::Key {
                name: name.strip_suffix('?').unwrap_or(name).into(),
                is_optional: name.ends_with('?'),
            },
        })
    }

    /// What follows a quote.
    fn string(&mut self) -> Parsed<Expression> {
        let mut parts = Vec::new();
        let mut text = Text::default();
        loop {
            tick()?;
            text.push(self.take_while(|it| it != '"' && it != '\\').as_bytes());
            if self.eat("\"") {
                break;
            }
            if self.eat("\\(") {
                parts.push(Expression::Literal(STR, std::mem::take(&mut text)));
                parts.push(self.interpolated()?);
                continue;
            }
            let Some(escaped) = self.rest.chars().nth(1) else {
                return Err(invalid("a quote is missing"));
            };
            // Only jq knows \u.
            if escaped == 'u' {
                self.signs.is_misread.set(true);
            }
            let written = self.take(1 + escaped.len_utf8());
            text.push(match escaped {
                'n' => b"\n",
                't' => b"\t",
                'r' => b"\r",
                '"' => b"\"",
                '\\' => b"\\",
                _ => written.as_bytes(),
            });
        }
        let last = Expression::Literal(STR, text);
        if parts.is_empty() {
            return Ok(last);
        }
        parts.push(last);
        Ok(Expression::Interpolation(parts))
    }

    fn interpolated(&mut self) -> Parsed<Expression> {
        let mut open = 1;
        let end = self.rest.find(|character| {
            open += i32::from(character == '(') - i32::from(character == ')');
            open == 0
        });
        let inner = self.take(end.ok_or_else(|| invalid(") is missing in a string"))?);
        self.eat(")");
        parse_nested(&inner.replace("\\\"", "\""), self.depth + 1, self.signs)
    }

    fn word(&mut self) -> Parsed<Token> {
        let start = self.rest;
        self.eat("@");
        self.take_while(is_in_word);
        let word = &start[..start.len() - self.rest.len()];
        if matches!(word, "env" | "strenv" | "envsubst") && self.eat("(") {
            let argument = Expression::Literal(STR, self.take_while(|it| it != ')').trim().into());
            if !self.eat(")") {
                return Err(invalid(") is missing"));
            }
            let name = ["env", "strenv"].into_iter().find(|name| *name == word);
            return Ok(Token::Term(Expression::Call(
                name.unwrap_or("envsubst"),
                vec![argument],
            )));
        }
        self.rest = self.rest.trim_start();
        if let Some(property) = Property::named(word)
            && !self.rest.starts_with("==")
            && let Some(is_relative) = self.assignment()
        {
            return Ok(Token::Operator(Operator::SetProperty {
                property,
                is_relative,
            }));
        }
        Ok(match (word, implied_tag(word)) {
            ("or", _) => Token::Operator(Operator::Or),
            ("and", _) => Token::Operator(Operator::And),
            ("ireduce", _) => Token::Operator(Operator::Reduce),
            ("as" | "ref", _) => Token::Operator(Operator::Bind {
                is_reference: word == "ref",
            }),
            (_, tag @ (NULL | BOOL)) => Token::Term(Expression::Literal(tag, word.into())),
            _ if names::is_unsupported(word) => {
                return Err(Error::new(format_args!("{word} is not supported")).into());
            }
            _ => Token::Function(
                names::function(word)
                    .ok_or_else(|| invalid(format_args!("unknown name {word}")))?,
            ),
        })
    }
}
