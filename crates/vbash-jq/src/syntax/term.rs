//! Parsing terms: literals, constructions, calls and what may follow them. Constants are folded on the way.

use jaq_core::ops::Math;
use vbash_kernel::{Result, tick};

use super::lexer::Kind;
use super::parser::Parser;
use super::{Expr, Node, Operator};
use crate::{Number, Value, json};

impl<'a> Parser<'a, '_> {
    pub(super) fn term(&mut self) -> Result<Node<'a>> {
        let mut term = self.primary()?;
        loop {
            tick()?;
            term = if self.peek().kind == Kind::Field {
                let name = &self.advance()[1..];
                self.index(term, self.constant(name))
            } else if self.accept("?") {
                self.node(Expr::Try {
                    body: term,
                    handler: None,
                })
            } else if self.accept(".") || self.is_at("[") {
                self.subscript(term)?
            } else {
                return Ok(term);
            };
        }
    }

    fn builtin(&self, name: &'static str, arguments: &[Node<'a>]) -> Node<'a> {
        self.node(Expr::Builtin(name, arguments.to_vec()))
    }

    fn index(&mut self, target: Node<'a>, key: Node<'a>) -> Node<'a> {
        let is_optional = self.accept("?");
        self.node(Expr::Index {
            target,
            key,
            is_optional,
        })
    }

    /// `"key"`, `[]`, `[key]` or `[start:end]`.
    fn subscript(&mut self, target: Node<'a>) -> Result<Node<'a>> {
        if !self.accept("[") {
            let key = self.formatted_string()?;
            return Ok(self.index(target, key));
        }
        if self.accept("]") {
            let name = if self.accept("?") {
                "_children_if_any"
            } else {
                "_children"
            };
            return Ok(self.node(Expr::Pipe(target, self.builtin(name, &[]))));
        }
        let has_start = !self.is_at(":");
        let mut key = if has_start {
            self.pipeline()?
        } else {
            self.constant(Value::Null)
        };
        if self.accept(":") {
            let end = if has_start && self.is_at("]") {
                self.constant(Value::Null)
            } else {
                self.pipeline()?
            };
            key = self.object_of(vec![
                (self.constant("start"), key),
                (self.constant("end"), end),
            ]);
        }
        self.expect("]")?;
        Ok(self.index(target, key))
    }

    fn is_at_string(&self) -> bool {
        self.is_at("\"") || self.peek().kind == Kind::Format
    }

    fn primary(&mut self) -> Result<Node<'a>> {
        let token = self.peek();
        let rest: fn(&mut Self) -> Result<Node<'a>> = match (token.kind, token.text) {
            (Kind::Field, _) => return Ok(self.node(Expr::Identity)),
            (Kind::Variable, _) => return Ok(self.variable()),
            (Kind::Number, _) => return self.number(),
            (Kind::Format, _) | (Kind::Symbol, "\"") => return self.formatted_string(),
            (Kind::Symbol, ".") => Self::after_dot,
            (Kind::Symbol, "..") => |parser| Ok(parser.builtin("recurse", &[])),
            (Kind::Symbol, "-") => |parser| parser.nested(Self::negation),
            (Kind::Symbol, "(") => |parser| parser.pipeline_until(")"),
            (Kind::Symbol, "[") => Self::array,
            (Kind::Symbol, "{") => Self::object,
            (Kind::Word, "if") => Self::conditional,
            (Kind::Word, "try") => |parser| parser.nested(Self::try_catch),
            (Kind::Word, "reduce") => |parser| parser.nested(|parser| parser.fold(false)),
            (Kind::Word, "foreach") => |parser| parser.nested(|parser| parser.fold(true)),
            (Kind::Word, "break") => |parser| {
                parser
                    .expect_kind(Kind::Variable)
                    .map(|name| parser.node(Expr::Break(name)))
            },
            _ => return self.call(),
        };
        self.advance();
        rest(self)
    }

    fn after_dot(&mut self) -> Result<Node<'a>> {
        let identity = self.node(Expr::Identity);
        if self.is_at_string() {
            self.subscript(identity)
        } else {
            Ok(identity)
        }
    }

    fn number(&mut self) -> Result<Node<'a>> {
        let number = Number::parse(self.peek().text.as_bytes()).ok_or_else(|| self.unexpected())?;
        self.advance();
        Ok(self.constant(number))
    }

    fn variable(&mut self) -> Node<'a> {
        match self.advance() {
            name @ "$__loc__" => {
                let place = [
                    ("file", self.source.name.into()),
                    ("line", self.source.line_of(name).into()),
                ];
                self.constant(Value::from_iter::<[(&str, Value); 2]>(place))
            }
            name => self.node(Expr::Variable(name)),
        }
    }

    fn negation(&mut self) -> Result<Node<'a>> {
        Ok(match self.term()? {
            Expr::Constant(Value::Number(number)) => self.constant(number.negated()),
            operand => self.node(Expr::Negate(operand)),
        })
    }

    fn call(&mut self) -> Result<Node<'a>> {
        let (name, arguments) = (self.name()?, self.arguments(Self::pipeline)?);
        Ok(match (name, arguments.len()) {
            ("null", 0) => self.constant(Value::Null),
            ("true" | "false", 0) => self.constant(name == "true"),
            _ => self.node(Expr::Call(name, arguments)),
        })
    }

    fn conditional(&mut self) -> Result<Node<'a>> {
        let (condition, then) = (self.pipeline_until("then")?, self.pipeline()?);
        let otherwise = if self.accept("elif") {
            self.nested(Self::conditional)?
        } else if self.accept("else") {
            self.pipeline_until("end")?
        } else {
            self.expect("end")?;
            self.node(Expr::Identity)
        };
        Ok(self.node(Expr::If {
            condition,
            then,
            otherwise,
        }))
    }

    fn try_catch(&mut self) -> Result<Node<'a>> {
        let body = self.term()?;
        let handler = self.accept("catch").then(|| self.term()).transpose()?;
        Ok(self.node(Expr::Try { body, handler }))
    }

    fn fold(&mut self, is_foreach: bool) -> Result<Node<'a>> {
        let (source, patterns) = (self.expression()?, self.patterns()?);
        self.expect("(")?;
        let (start, update) = (self.pipeline_until(";")?, self.pipeline()?);
        let expr = if is_foreach {
            let extract = if self.accept(";") {
                self.pipeline()?
            } else {
                self.node(Expr::Identity)
            };
            Expr::Foreach {
                source,
                patterns,
                start,
                update,
                extract,
            }
        } else {
            Expr::Reduce {
                source,
                patterns,
                start,
                update,
            }
        };
        self.expect(")").map(|()| self.node(expr))
    }

    fn array(&mut self) -> Result<Node<'a>> {
        if self.accept("]") {
            return Ok(self.constant(crate::Array::default()));
        }
        let content = self.pipeline_until("]")?;
        let items = if let Expr::Comma(items) = content {
            items
        } else {
            std::slice::from_ref(&content)
        };
        let folded: Option<Value> = items.iter().map(|item| item.constant().cloned()).collect();
        Ok(self.node(folded.map_or(Expr::Array(content), Expr::Constant)))
    }

    fn object(&mut self) -> Result<Node<'a>> {
        let mut entries = Vec::new();
        while !self.accept("}") {
            entries.push(self.entry()?);
            if !self.is_at("}") {
                self.expect(",")?;
            }
        }
        Ok(self.object_of(entries))
    }

    fn object_of(&self, entries: Vec<(Node<'a>, Node<'a>)>) -> Node<'a> {
        let fold = |(key, value): &(Node, Node)| {
            Some((
                key.constant()?.as_text()?.clone(),
                value.constant()?.clone(),
            ))
        };
        let folded: Option<Value> = entries.iter().map(fold).collect();
        self.node(folded.map_or(Expr::Object(entries), Expr::Constant))
    }

    fn entry(&mut self) -> Result<(Node<'a>, Node<'a>)> {
        tick()?;
        let first = self.peek();
        let key = if first.kind == Kind::Variable {
            self.variable()
        } else {
            self.key()?
        };
        if self.accept(":") {
            Ok((key, self.entry_value()?))
        } else if first.kind == Kind::Variable {
            Ok((self.constant(&first.text[1..]), key))
        } else if first.text == "(" {
            Err(self.unexpected())
        } else {
            Ok((
                key,
                self.node(Expr::Index {
                    target: self.node(Expr::Identity),
                    key,
                    is_optional: false,
                }),
            ))
        }
    }

    fn entry_value(&mut self) -> Result<Node<'a>> {
        self.nested(|parser| {
            let left = parser.expression()?;
            parser.pipe_on(left, Self::entry_value)
        })
    }

    /// A word, a string or a pipeline in parentheses.
    pub(super) fn key(&mut self) -> Result<Node<'a>> {
        if self.is_at_string() {
            return self.formatted_string();
        }
        if !self.accept("(") {
            return self.expect_kind(Kind::Word).map(|word| self.constant(word));
        }
        let place = self.peek().text;
        match self.pipeline_until(")")? {
            Expr::Constant(key) if key.as_text().is_none() => Err(self.source.error(
                format_args!("Cannot use {} as object key", key.describe()),
                place,
            )),
            key => Ok(key),
        }
    }

    /// A string, `@format` and a string, or `@format` alone.
    fn formatted_string(&mut self) -> Result<Node<'a>> {
        if self.peek().kind != Kind::Format {
            return self.string(None);
        }
        let name = &self.advance()[1..];
        let format = self.builtin("format", &[self.constant(name)]);
        if self.is_at("\"") {
            self.string(Some(format))
        } else {
            Ok(format)
        }
    }

    /// A string, as the sum of its parts.
    pub(super) fn string(&mut self, format: Option<Node<'a>>) -> Result<Node<'a>> {
        self.expect("\"")?;
        let mut sum = None;
        while !self.accept("\"") {
            let part = if self.accept("\\(") {
                let value = self.pipeline_until(")")?;
                self.node(Expr::Pipe(
                    value,
                    format.unwrap_or_else(|| self.builtin("tostring", &[])),
                ))
            } else {
                let raw = self.expect_kind(Kind::Text)?;
                self.constant(
                    json::unescape(raw.as_bytes())
                        .map_err(|problem| self.source.error(problem, raw))?,
                )
            };
            sum = Some(sum.map_or(part, |sum| {
                self.node(Expr::Binary(Operator::Math(Math::Add), sum, part))
            }));
        }
        Ok(sum.unwrap_or_else(|| self.constant("")))
    }
}
