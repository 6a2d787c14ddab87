//! The grammar of expressions. Operators of one precedence group to the right, and `,` binds less tightly than `|`.

mod jq_signs;
mod lexer;
mod names;

use vbash_kernel::{Buffer, Error, Lease};

use self::jq_signs::JqSigns;
use self::lexer::Token;
pub(super) use self::names::Property;
use crate::Text;

/// Expressions nest no deeper than this.
const MAX_NESTING: usize = 1000;

/// Why a text was not parsed.
pub(crate) enum Refusal {
    /// It is not in yq's language.
    Invalid(Error),
    /// It may be, but cannot be run.
    Unsupported(Error),
}

impl From<Error> for Refusal {
    fn from(error: Error) -> Self {
        Self::Unsupported(error)
    }
}

impl From<Refusal> for Error {
    fn from(refusal: Refusal) -> Self {
        let (Refusal::Invalid(error) | Refusal::Unsupported(error)) = refusal;
        error
    }
}

type Parsed<T> = Result<T, Refusal>;

fn invalid(problem: impl std::fmt::Display) -> Refusal {
    Refusal::Invalid(Error::new(format_args!("bad expression: {problem}")))
}

pub(crate) struct Program {
    pub(super) expression: Expression,
    pub(crate) signs: JqSigns,
    _lease: Lease,
}

pub(super) enum Expression {
    Identity,
    Nothing,
    Recurse {
        with_keys: bool,
    },
    /// A tag and a text.
    Literal(&'static str, Text),
    Interpolation(Vec<Expression>),
    Variable(Text),
    Key {
        name: Text,
        is_optional: bool,
    },
    Index {
        of: Box<Expression>,
        index: Box<Expression>,
        is_optional: bool,
    },
    Array(Box<Expression>),
    Object(Box<Expression>),
    Call(&'static str, Vec<Expression>),
    Binary(Operator, Box<[Expression; 2]>),
}

/// The letters after `*`.
#[derive(Clone, Copy, Default, PartialEq)]
pub(super) struct Merge {
    pub(super) appends: bool,
    pub(super) is_deep: bool,
    pub(super) only_existing: bool,
    pub(super) only_new: bool,
    pub(super) clobbers_tags: bool,
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Arithmetic {
    Add,
    Subtract,
    Multiply(Merge),
    Divide,
    Modulo,
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Operator {
    Block,
    Union,
    Pair,
    Or,
    And,
    Pipe,
    Reduce,
    Bind {
        is_reference: bool,
    },
    Assign {
        is_relative: bool,
        clobbers_tags: bool,
    },
    SetProperty {
        property: Property,
        is_relative: bool,
    },
    Update(Arithmetic),
    Equal(bool),
    /// It holds for this order, and perhaps for equal values.
    Compare(std::cmp::Ordering, bool),
    Arithmetic(Arithmetic),
    Alternative,
}

impl Operator {
    fn precedence(self) -> u8 {
        match self {
            Self::Block | Self::Union => 1,
            Self::Pair => 2,
            Self::Or | Self::And => 3,
            Self::Pipe => 4,
            Self::Reduce => 5,
            Self::Update(Arithmetic::Multiply(_)) | Self::Arithmetic(_) | Self::Alternative => 7,
            _ => 6,
        }
    }
}

pub(crate) fn parse(text: &str) -> Parsed<Program> {
    let lease = Lease::new(text.len() * 2 * size_of::<Expression>())?;
    let signs = JqSigns::default();
    Ok(Program {
        expression: parse_nested(text, 0, &signs)?,
        signs,
        _lease: lease,
    })
}

fn parse_nested(text: &str, depth: usize, signs: &JqSigns) -> Parsed<Expression> {
    let mut tokens = lexer::tokens(text, depth, signs)?;
    tokens.reverse();
    if tokens.is_empty() {
        return Ok(Expression::Identity);
    }
    let mut parser = Parser {
        tokens,
        depth,
        signs,
    };
    let expression = parser.expression(None)?;
    if !parser.tokens.is_empty() {
        return Err(invalid("an operator is missing"));
    }
    Ok(expression)
}

struct Parser<'p> {
    /// The next one is last.
    tokens: Buffer<Token>,
    depth: usize,
    signs: &'p JqSigns,
}

fn binary(operator: Operator, left: Expression, right: Expression) -> Expression {
    Expression::Binary(operator, Box::new([left, right]))
}

impl Parser<'_> {
    fn eat(&mut self, mark: char) -> bool {
        let is_next = matches!(self.tokens.last(), Some(Token::Mark(next)) if *next == mark);
        if is_next {
            self.tokens.pop();
        }
        is_next
    }

    fn descend(&mut self) -> Parsed<()> {
        vbash_kernel::tick()?;
        self.depth += 1;
        if self.depth > MAX_NESTING {
            return Err(Error::new(format_args!(
                "the expression nests more than {MAX_NESTING} levels deep"
            ))
            .into());
        }
        Ok(())
    }

    /// The right side of `before`, or a whole expression.
    fn expression(&mut self, before: Option<Operator>) -> Parsed<Expression> {
        let loosest = before.map_or(0, Operator::precedence);
        let depth = self.depth;
        self.descend()?;
        let mut left = self.postfix()?;
        let mut previous = None;
        while let Some(&Token::Operator(operator)) = self.tokens.last()
            && operator.precedence() >= loosest
        {
            self.tokens.pop();
            if before.is_some_and(|before| jq_signs::groups_wrongly(before, operator)) {
                self.signs.is_misread.set(true);
            }
            let is_open_slice =
                operator == Operator::Pair && matches!(self.tokens.last(), Some(Token::Mark(']')));
            let right = if is_open_slice {
                Expression::Call("length", Vec::new())
            } else {
                self.expression(Some(operator))?
            };
            if (previous, operator) == (Some(Operator::Pipe), Operator::Union)
                && jq_signs::leaves_loop(&left, &right)
            {
                self.signs.has_comma_after_loop.set(true);
            }
            previous = Some(operator);
            left = binary(operator, left, right);
        }
        self.depth = depth;
        Ok(left)
    }

    /// What is left of a pair of brackets.
    fn enclosed(&mut self, closer: char) -> Parsed<Expression> {
        if self.eat(closer) {
            return Ok(Expression::Nothing);
        }
        if closer == ']' && matches!(self.tokens.last(), Some(Token::Operator(Operator::Pair))) {
            let start = Expression::Literal(super::node::INT, "0".into());
            self.tokens.push(Token::Term(start))?;
        }
        let inner = self.expression(None)?;
        if !self.eat(closer) {
            return Err(invalid(format_args!("{closer} is missing")));
        }
        Ok(inner)
    }

    fn postfix(&mut self) -> Parsed<Expression> {
        let mut term = self.term()?;
        loop {
            self.descend()?;
            term = match self.tokens.last() {
                Some(Token::Term(Expression::Key { .. })) => {
                    binary(Operator::Pipe, term, self.term()?)
                }
                Some(Token::Term(Expression::Identity)) if self.is_before_index() => {
                    self.tokens.pop();
                    term
                }
                Some(Token::Mark('[')) => {
                    self.tokens.pop();
                    Expression::Index {
                        of: term.into(),
                        index: self.enclosed(']')?.into(),
                        is_optional: self.eat('?'),
                    }
                }
                _ => return Ok(term),
            };
        }
    }

    fn is_before_index(&self) -> bool {
        matches!(self.tokens[..], [.., Token::Mark('['), _])
    }

    fn term(&mut self) -> Parsed<Expression> {
        match self.tokens.pop() {
            Some(Token::Term(term)) => Ok(term),
            Some(Token::Mark('(')) => self.enclosed(')'),
            Some(Token::Mark('[')) => Ok(Expression::Array(self.enclosed(']')?.into())),
            Some(Token::Mark('{')) => Ok(Expression::Object(self.enclosed('}')?.into())),
            Some(Token::Function(function)) => self.call(function),
            _ => Err(invalid("an operand is missing")),
        }
    }

    fn call(&mut self, function: &'static names::Function) -> Parsed<Expression> {
        let mut arguments = Vec::new();
        if self.eat('(') && !self.eat(')') {
            let mut rest = self.enclosed(')')?;
            // sub's two arguments may be separated by a comma too.
            while let Expression::Binary(operator, _) = &rest
                && (*operator == Operator::Block
                    || (*operator == Operator::Union && function.name == "sub"))
                && let Expression::Binary(_, sides) =
                    std::mem::replace(&mut rest, Expression::Nothing)
            {
                let [first, others] = *sides;
                arguments.push(first);
                rest = others;
            }
            arguments.push(rest);
        }
        if !function.arity.contains(&arguments.len()) {
            return Err(invalid(format_args!(
                "{} does not take {} arguments",
                function.name,
                arguments.len()
            )));
        }
        Ok(Expression::Call(function.name, arguments))
    }
}
