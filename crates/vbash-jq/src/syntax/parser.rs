//! Parsing modules, definitions, pipelines and operators. Terms are in [`super::term`].

use jaq_core::ops::{Cmp, Math};
use vbash_kernel::{Error, Result, tick};

use super::lexer::{Kind, Token, tokenize};
use super::{
    Assignment, Definition, Expr, Import, MAX_NESTING, Module, Node, Operator, Pattern, Source,
    Storage,
};
use crate::Value;

const KEYWORDS: [&str; 18] = [
    "as", "def", "module", "import", "include", "if", "then", "elif", "else", "end", "and", "or",
    "reduce", "foreach", "try", "catch", "label", "break",
];

pub(crate) fn parse<'a>(source: Source<'a>, storage: &'a Storage<'a>) -> Result<Module<'a>> {
    let tokens = tokenize(source.text)?;
    Parser {
        source,
        storage,
        tokens: &tokens,
        position: 0,
        depth: 0,
    }
    .module()
}

pub(super) struct Parser<'a, 't> {
    pub(super) source: Source<'a>,
    storage: &'a Storage<'a>,
    tokens: &'t [Token<'a>],
    position: usize,
    depth: usize,
}

/// How tightly an operator binds.
#[derive(Clone, Copy, PartialEq, PartialOrd)]
enum Level {
    Alternative,
    Assignment,
    Or,
    And,
    Comparison,
    Sum,
    Product,
    Term,
}

/// An operator, its level, and the level of its right operand.
fn operator(text: &str) -> Option<(Operator, Level, Level)> {
    let assign = |kind| (Operator::Assign(kind), Level::Assignment, Level::Or);
    let compare = |kind| (Operator::Compare(kind), Level::Comparison, Level::Sum);
    let math = |text| {
        [Math::Add, Math::Sub, Math::Mul, Math::Div, Math::Rem]
            .into_iter()
            .find(|math| math.as_str() == text)
    };
    let comparison = [Cmp::Eq, Cmp::Ne, Cmp::Lt, Cmp::Le, Cmp::Gt, Cmp::Ge]
        .into_iter()
        .find(|kind| kind.as_str() == text);
    Some(match text {
        "//" => (
            Operator::Alternative,
            Level::Alternative,
            Level::Alternative,
        ),
        "=" => assign(Assignment::Set),
        "|=" => assign(Assignment::Update),
        "//=" => assign(Assignment::Default),
        "+=" | "-=" | "*=" | "/=" | "%=" => assign(Assignment::Math(math(&text[..1])?)),
        "or" => (Operator::Or, Level::Or, Level::And),
        "and" => (Operator::And, Level::And, Level::Comparison),
        "+" | "-" => (Operator::Math(math(text)?), Level::Sum, Level::Product),
        "*" | "/" | "%" => (Operator::Math(math(text)?), Level::Product, Level::Term),
        _ => compare(comparison?),
    })
}

impl<'a> Parser<'a, '_> {
    pub(super) fn node(&self, expr: Expr<'a>) -> Node<'a> {
        self.storage.node(expr)
    }

    pub(super) fn constant(&self, value: impl Into<Value>) -> Node<'a> {
        self.node(Expr::Constant(value.into()))
    }

    pub(super) fn peek(&self) -> Token<'a> {
        self.tokens[self.position.min(self.tokens.len() - 1)]
    }

    pub(super) fn advance(&mut self) -> &'a str {
        let text = self.peek().text;
        self.position += 1;
        text
    }

    /// Whether a symbol or a keyword is next.
    pub(super) fn is_at(&self, text: &str) -> bool {
        matches!(self.peek(), Token { kind: Kind::Symbol | Kind::Word, text: found } if found == text)
    }

    pub(super) fn accept(&mut self, text: &str) -> bool {
        let is_there = self.is_at(text);
        self.position += usize::from(is_there);
        is_there
    }

    pub(super) fn expect(&mut self, text: &str) -> Result<()> {
        if self.accept(text) {
            Ok(())
        } else {
            Err(self.unexpected())
        }
    }

    pub(super) fn expect_kind(&mut self, kind: Kind) -> Result<&'a str> {
        if self.peek().kind == kind {
            Ok(self.advance())
        } else {
            Err(self.unexpected())
        }
    }

    /// A word that is not a keyword.
    pub(super) fn name(&mut self) -> Result<&'a str> {
        if KEYWORDS.contains(&self.peek().text) {
            Err(self.unexpected())
        } else {
            self.expect_kind(Kind::Word)
        }
    }

    pub(super) fn unexpected(&self) -> Error {
        let Token { kind, text } = self.peek();
        let shown = match kind {
            Kind::Symbol if text == "\"" => "QQSTRING_START",
            Kind::Symbol if text.len() == 1 => &format!("'{text}'"),
            Kind::Word if !KEYWORDS.contains(&text) => "IDENT",
            Kind::Symbol | Kind::Word => text,
            Kind::Field => "FIELD",
            Kind::Variable => "BINDING",
            Kind::Format => "FORMAT",
            Kind::Number => "LITERAL",
            Kind::Text => "QQSTRING_TEXT",
            Kind::Invalid => "INVALID_CHARACTER",
            Kind::End => "end of file",
        };
        self.source
            .error(format_args!("syntax error, unexpected {shown}"), text)
    }

    /// Runs `parse` one level deeper.
    pub(super) fn nested<T>(&mut self, parse: fn(&mut Self) -> Result<T>) -> Result<T> {
        tick()?;
        if self.depth >= MAX_NESTING {
            return Err(crate::lower::too_deep());
        }
        self.depth += 1;
        let parsed = parse(self);
        self.depth -= 1;
        parsed
    }

    pub(super) fn separated<T>(
        &mut self,
        separator: &str,
        parse: fn(&mut Self) -> Result<T>,
    ) -> Result<Vec<T>> {
        let mut items = vec![parse(self)?];
        while self.accept(separator) {
            tick()?;
            self.storage.lease.borrow_mut().grow(size_of::<T>() * 2)?;
            items.push(parse(self)?);
        }
        Ok(items)
    }

    /// `(a; b)`, if it is there.
    pub(super) fn arguments<T>(&mut self, parse: fn(&mut Self) -> Result<T>) -> Result<Vec<T>> {
        if !self.accept("(") {
            return Ok(Vec::new());
        }
        let items = self.separated(";", parse)?;
        self.expect(")").map(|()| items)
    }

    /// A pipeline, and then `closer`.
    pub(super) fn pipeline_until(&mut self, closer: &str) -> Result<Node<'a>> {
        let body = self.pipeline()?;
        self.expect(closer).map(|()| body)
    }

    fn module(&mut self) -> Result<Module<'a>> {
        let metadata = if self.accept("module") {
            self.metadata()?
        } else {
            Value::Null
        };
        let mut imports = Vec::new();
        while self.is_at("import") || self.is_at("include") {
            imports.push(self.import()?);
        }
        let definitions = self.definitions()?;
        let body = if self.peek().kind == Kind::End {
            None
        } else {
            Some(self.pipeline()?)
        };
        self.expect_kind(Kind::End).map(|_| Module {
            metadata,
            imports,
            definitions,
            body,
        })
    }

    fn import(&mut self) -> Result<Import<'a>> {
        let has_alias = self.advance() == "import";
        let place = self.peek().text;
        let path = self
            .string(None)?
            .constant()
            .and_then(Value::as_text)
            .cloned();
        let path = path.ok_or_else(|| self.source.error("Import path must be constant", place))?;
        let alias = has_alias
            .then(|| self.expect("as").and_then(|()| self.parameter()))
            .transpose()?;
        let metadata = if self.accept(";") {
            Value::Null
        } else {
            self.metadata()?
        };
        Ok(Import {
            path,
            alias,
            metadata,
        })
    }

    fn metadata(&mut self) -> Result<Value> {
        let place = self.peek().text;
        match self.pipeline_until(";")?.constant() {
            Some(object @ Value::Object(_)) => Ok(object.clone()),
            Some(_) => Err(self
                .source
                .error("Module metadata must be an object", place)),
            None => Err(self.source.error("Module metadata must be constant", place)),
        }
    }

    fn parameter(&mut self) -> Result<&'a str> {
        if self.peek().kind == Kind::Variable {
            Ok(self.advance())
        } else {
            self.name()
        }
    }

    fn definitions(&mut self) -> Result<Vec<Definition<'a>>> {
        let mut definitions = Vec::new();
        while self.accept("def") {
            let (name, mut parameters) = (self.name()?, self.arguments(Self::parameter)?);
            self.expect(":")?;
            let start = self.position;
            let mut body = self.pipeline_until(";")?;
            // `$a` is short for a filter `a` that is bound at once. Only a body that calls `a` can tell.
            let is_called = |parameter: &&str| {
                crate::tick_bytes(self.position - start);
                self.tokens[start..self.position]
                    .iter()
                    .any(|token| Some(token.text) == parameter.strip_prefix('$'))
            };
            if parameters.iter().any(is_called) {
                for parameter in parameters
                    .iter_mut()
                    .rev()
                    .filter(|parameter| parameter.starts_with('$'))
                {
                    let patterns = vec![Pattern::Variable(parameter)];
                    *parameter = &parameter[1..];
                    body = self.node(Expr::Bind {
                        source: self.node(Expr::Call(parameter, vec![])),
                        patterns,
                        body,
                    });
                }
            }
            definitions.push(Definition {
                name,
                parameters,
                body,
            });
        }
        Ok(definitions)
    }

    pub(super) fn pipeline(&mut self) -> Result<Node<'a>> {
        self.nested(|parser| {
            let items = parser.separated(",", Self::item)?;
            let left = if let [only] = items[..] {
                only
            } else {
                parser.node(Expr::Comma(items))
            };
            parser.pipe_on(left, Self::pipeline)
        })
    }

    /// `left`, or `left | right`.
    pub(super) fn pipe_on(
        &mut self,
        left: Node<'a>,
        right: fn(&mut Self) -> Result<Node<'a>>,
    ) -> Result<Node<'a>> {
        if self.accept("|") {
            right(self).map(|right| self.node(Expr::Pipe(left, right)))
        } else {
            Ok(left)
        }
    }

    /// What lies between commas. A definition, a label or a binding takes in all that follows.
    fn item(&mut self) -> Result<Node<'a>> {
        let expr = if self.is_at("def") {
            Expr::Define(self.definitions()?, self.pipeline()?)
        } else if self.accept("label") {
            let name = self.expect_kind(Kind::Variable)?;
            self.expect("|")?;
            Expr::Label(name, self.pipeline()?)
        } else {
            let source = self.expression()?;
            if !self.is_at("as") {
                return Ok(source);
            }
            let patterns = self.patterns()?;
            self.expect("|")?;
            Expr::Bind {
                source,
                patterns,
                body: self.pipeline()?,
            }
        };
        Ok(self.node(expr))
    }

    pub(super) fn expression(&mut self) -> Result<Node<'a>> {
        self.operation(Level::Alternative)
    }

    fn operation(&mut self, lowest: Level) -> Result<Node<'a>> {
        let mut left = self.term()?;
        let mut previous = None;
        while let Token {
            kind: Kind::Symbol | Kind::Word,
            text,
        } = self.peek()
            && let Some((operator, level, operand_level)) =
                operator(text).filter(|&(_, level, _)| level >= lowest)
        {
            if previous.replace(level) == Some(level)
                && matches!(level, Level::Assignment | Level::Comparison)
            {
                return Err(self.unexpected());
            }
            self.advance();
            let right = self.operation(operand_level)?;
            left = self.node(Expr::Binary(operator, left, right));
        }
        Ok(left)
    }

    /// `as pattern ?// pattern`
    pub(super) fn patterns(&mut self) -> Result<Vec<Pattern<'a>>> {
        self.expect("as")?;
        self.separated("?//", Self::pattern)
    }

    fn pattern(&mut self) -> Result<Pattern<'a>> {
        self.nested(|parser| {
            let (children, closer) = if parser.accept("[") {
                let items = parser
                    .separated(",", Self::pattern)?
                    .into_iter()
                    .enumerate();
                (
                    items
                        .map(|(index, item)| (parser.constant(index), item))
                        .collect(),
                    "]",
                )
            } else if parser.accept("{") {
                (
                    parser
                        .separated(",", Self::entry_patterns)?
                        .into_iter()
                        .flatten()
                        .collect(),
                    "}",
                )
            } else if parser.peek().text == "$__loc__" {
                return Err(parser.unexpected());
            } else {
                return parser.expect_kind(Kind::Variable).map(Pattern::Variable);
            };
            parser.expect(closer).map(|()| Pattern::Children(children))
        })
    }

    /// `key: pattern`, `$key`, or `$key: pattern`, which matches twice.
    fn entry_patterns(&mut self) -> Result<Vec<(Node<'a>, Pattern<'a>)>> {
        if self.peek().kind != Kind::Variable {
            let key = self.key()?;
            self.expect(":")?;
            return Ok(vec![(key, self.pattern()?)]);
        }
        let variable = self.advance();
        let key = self.constant(&variable[1..]);
        let mut entries = vec![(key, Pattern::Variable(variable))];
        if self.accept(":") {
            entries.push((key, self.pattern()?));
        }
        Ok(entries)
    }
}
