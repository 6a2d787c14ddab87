//! Compiles expressions, by precedence climbing.

use vbash_kernel::{Buffer, tick};

use super::code::{Function, Name, Op, Operator, Place};
use super::lexer::Token;
use super::notation::Constant;
use super::parser::{Interruption, Parsed, Parser, SYNTAX_ERROR};

/// What an expression turned out to be. All but an array leave a number on the stack.
pub(super) enum Outcome {
    Value,
    /// As a statement, it prints nothing.
    Assignment,
    /// A call of a void function.
    Void,
    /// `name[]`
    Array(Name),
}

impl Outcome {
    fn require_number(self) -> Parsed {
        match self {
            Self::Value | Self::Assignment => Ok(()),
            Self::Void => Err(Interruption::Mistake("a void function has no value")),
            Self::Array(_) => Err(SYNTAX_ERROR),
        }
    }
}

/// How tightly an operator binds.
#[derive(Clone, Copy, PartialEq, PartialOrd)]
enum Level {
    Or,
    And,
    Comparison,
    Sum,
    Product,
    Power,
    Sign,
}

/// The level of an operator, and that of its right operand.
fn levels(token: Token) -> Option<(Level, Level)> {
    Some(match token {
        Token::Or => (Level::Or, Level::And),
        Token::And => (Level::And, Level::Comparison),
        Token::Binary(Operator::Compare(..)) => (Level::Comparison, Level::Sum),
        Token::Binary(Operator::Add | Operator::Subtract) => (Level::Sum, Level::Product),
        Token::Binary(Operator::Power) => (Level::Power, Level::Power),
        Token::Binary(_) => (Level::Product, Level::Power),
        _ => return None,
    })
}

impl Parser<'_, '_> {
    pub(super) fn expression(&mut self) -> Parsed<Outcome> {
        self.binary(Level::Or)
    }

    pub(super) fn value(&mut self) -> Parsed {
        self.expression()?.require_number()
    }

    pub(super) fn parenthesized(&mut self) -> Parsed {
        self.expect(b'(')?;
        self.value()?;
        self.expect(b')')
    }

    fn operand(&mut self, least: Level) -> Parsed {
        self.binary(least)?.require_number()
    }

    fn binary(&mut self, least: Level) -> Parsed<Outcome> {
        tick()?;
        let mut outcome = self.primary()?;
        while let Some((_, right_level)) = levels(self.token).filter(|(level, _)| *level >= least) {
            std::mem::replace(&mut outcome, Outcome::Value).require_number()?;
            let token = self.token;
            self.advance()?;
            match token {
                Token::Binary(operator) => self
                    .operand(right_level)
                    .and_then(|()| self.emit([Op::Binary(operator)]))?,
                _ => self.logical(token == Token::Or, right_level)?,
            }
        }
        Ok(outcome)
    }

    /// Either operand decides the result if its truth is `decisive`.
    fn logical(&mut self, decisive: bool, right_level: Level) -> Parsed {
        let by_left = self.jump(Some(decisive))?;
        self.operand(right_level)?;
        let by_right = self.jump(Some(decisive))?;
        self.emit([Op::Integer((!decisive).into())])?;
        let end = self.jump(None)?;
        self.land(by_left);
        self.land(by_right);
        self.emit([Op::Integer(decisive.into())])
            .map(|()| self.land(end))
    }

    fn primary(&mut self) -> Parsed<Outcome> {
        match self.token {
            Token::Number => {
                let constant = Constant::new(std::mem::take(&mut self.lexer.text))?;
                self.emit([Op::Constant(constant)])?;
                self.advance()?;
            }
            Token::Mark(b'(') => self.parenthesized()?,
            Token::Binary(Operator::Subtract) => {
                self.against_zero(Operator::Subtract, Level::Sign)?
            }
            Token::Mark(b'!') => self.against_zero(
                Operator::Compare(std::cmp::Ordering::Equal, true),
                Level::Comparison,
            )?,
            Token::Step(step) => {
                self.advance()?;
                let place = self.place()?;
                let place = self.subscripted(place)?.map_err(|_| SYNTAX_ERROR)?;
                self.step(place, step)?;
            }
            Token::Keyword("length") => self.advance().and_then(|()| self.built_in(Op::Length))?,
            Token::Keyword("sqrt") => self
                .advance()
                .and_then(|()| self.built_in(Op::SquareRoot))?,
            Token::Keyword("read") => {
                self.advance()?;
                self.expect(b'(')?;
                self.expect(b')')?;
                self.emit([Op::Read])?;
            }
            _ => return self.named(),
        }
        Ok(Outcome::Value)
    }

    /// A prefix operator: `-x` is `0 - x`, and `!x` is `0 == x`.
    fn against_zero(&mut self, operator: Operator, level: Level) -> Parsed {
        self.advance()?;
        self.emit([Op::Integer(0)])?;
        self.operand(level)?;
        self.emit([Op::Binary(operator)])
    }

    fn built_in(&mut self, op: Op) -> Parsed {
        self.parenthesized()?;
        self.emit([op])
    }

    fn place(&mut self) -> Parsed<Place> {
        let special = match self.token {
            Token::Keyword("scale") => Place::Scale,
            Token::Keyword("ibase") => Place::InputBase,
            Token::Keyword("obase") => Place::OutputBase,
            Token::Keyword("last") => Place::Last,
            _ => return self.name().map(Place::Variable),
        };
        self.advance().map(|()| special)
    }

    /// The place with any subscript that follows it, or else the name of a whole array.
    fn subscripted(&mut self, place: Place) -> Parsed<Result<Place, Name>> {
        let (Place::Variable(name), Token::Mark(b'[')) = (place, self.token) else {
            return Ok(Ok(place));
        };
        self.advance()?;
        if self.accept_mark(b']')? {
            return Ok(Err(name));
        }
        self.value()?;
        self.expect(b']').map(|()| Ok(Place::Element(name)))
    }

    fn named(&mut self) -> Parsed<Outcome> {
        let place = match (self.place()?, self.token) {
            (Place::Scale, Token::Mark(b'(')) => {
                return self.built_in(Op::Scale).map(|()| Outcome::Value);
            }
            (Place::Variable(name), Token::Mark(b'(')) => return self.call(name),
            (place, _) => match self.subscripted(place)? {
                Ok(place) => place,
                Err(array) => return Ok(Outcome::Array(array)),
            },
        };
        match self.token {
            Token::Assign(operator) => {
                return self
                    .assignment(place, operator)
                    .map(|()| Outcome::Assignment);
            }
            Token::Step(step) => {
                self.advance()?;
                self.step(place, step)?;
                self.emit([Op::Integer(step), Op::Binary(Operator::Subtract)])?;
            }
            _ => self.emit([Op::Load(place)])?,
        }
        Ok(Outcome::Value)
    }

    fn assignment(&mut self, place: Place, operator: Option<Operator>) -> Parsed {
        self.advance()?;
        if operator.is_some() {
            self.load_for_update(place)?;
        }
        self.operand(Level::Sum)?;
        self.emit(
            operator
                .map(Op::Binary)
                .into_iter()
                .chain([Op::Store(place)]),
        )
    }

    fn load_for_update(&mut self, place: Place) -> Parsed {
        self.emit(
            matches!(place, Place::Element(_))
                .then_some(Op::Duplicate)
                .into_iter()
                .chain([Op::Load(place)]),
        )
    }

    fn step(&mut self, place: Place, step: i8) -> Parsed {
        self.load_for_update(place)?;
        self.emit([
            Op::Integer(step),
            Op::Binary(Operator::Add),
            Op::Store(place),
        ])
    }

    fn call(&mut self, name: Name) -> Parsed<Outcome> {
        let mut arguments = Buffer::new();
        self.advance()?;
        while !self.accept_mark(b')')? {
            if !arguments.is_empty() {
                self.expect(b',')?;
            }
            arguments.push(match self.expression()? {
                Outcome::Array(array) => Some(array),
                other => other.require_number().map(|()| None)?,
            })?;
        }
        self.emit([Op::Call(name, arguments)])?;
        let is_void =
            matches!(self.definitions.function(name), Function::Defined(code) if code.is_void);
        Ok(if is_void {
            Outcome::Void
        } else {
            Outcome::Value
        })
    }
}
