//! `${...}`.

use super::{
    Parsed, Parser,
    quoted::QuotedEnd,
    tilde,
    word::{PartsBuilder, WordEnd},
};
use crate::{
    syntax::tree::{
        Anchor, Arithmetic, CaseChange, Expansion, Fallback, Operator, Parameter, Part,
        PatternWord, Spread, Transform,
    },
    text::{Name, Text, is_name_byte},
};

impl Parameter {
    /// The parameter that this one character names.
    pub(super) fn special(byte: u8) -> Option<Self> {
        Some(match byte {
            b'0'..=b'9' => Self::Positional(usize::from(byte - b'0')),
            b'@' => Self::Arguments(Spread::Separate),
            b'*' => Self::Arguments(Spread::Joined),
            b'#' => Self::Count,
            b'?' => Self::Status,
            b'-' => Self::Flags,
            b'$' => Self::ProcessId,
            b'!' => Self::LastJob,
            _ => return None,
        })
    }
}

impl Parser<'_> {
    /// Parses from the `{` to the `}`.
    pub(super) fn braced_parameter(&mut self, quoted: bool) -> Parsed<Part> {
        let start = self.input.position;
        self.input.position += 1;
        if let Some(expansion) = self.expansion(quoted)?
            && self.input.eat("}")?
        {
            return Ok(match expansion {
                Expansion {
                    parameter: Parameter::Variable(name),
                    indirect: false,
                    operator: Operator::None,
                    ..
                } => Part::Variable(name),
                expansion => Part::Parameter(Box::new(expansion)),
            });
        }
        self.unquoted_parts(WordEnd::Brace)?;
        self.input.position += 1;
        Ok(Part::Invalid(Text::concat(&[
            b"$",
            self.input.since(start),
            b": bad substitution",
        ])?))
    }

    /// Returns `None` for a bad substitution.
    fn expansion(&mut self, quoted: bool) -> Parsed<Option<Expansion>> {
        let start = self.input.position;
        // `#` and `!` are parameters themselves, unless another parameter follows them.
        let prefix = match (self.input.peek()?, self.input.peek_at(1)?) {
            (Some(prefix @ (b'#' | b'!')), Some(next)) if is_name_byte(next) => Some(prefix),
            (Some(b'!'), Some(b'#' | b'?')) if self.dialect.posix => None,
            (Some(b'!'), Some(b'#' | b'?' | b'@' | b'*')) => Some(b'!'),
            (Some(b'#'), Some(next))
                if (Parameter::special(next).is_some() || b"+=%/".contains(&next))
                    && self.input.peek_at(2)? == Some(b'}') =>
            {
                Some(b'#')
            }
            _ => None,
        };
        self.input.position += usize::from(prefix.is_some());
        let Some(parameter) = self.parameter()? else {
            return Ok(None);
        };
        let label = self.source_since(start + usize::from(prefix == Some(b'#')))?;
        let listing = match (prefix, &parameter) {
            (Some(b'#'), _) => Some(Operator::Length),
            (Some(_), Parameter::Elements(..)) if self.input.looking_at("}")? => {
                Some(Operator::Keys)
            }
            (Some(_), Parameter::Variable(_))
                if self.input.looking_at("@}")? || self.input.looking_at("*}")? =>
            {
                Some(Operator::Names(if self.input.take(1) == b"@" {
                    Spread::Separate
                } else {
                    Spread::Joined
                }))
            }
            _ => None,
        };
        let indirect = prefix.is_some() && listing.is_none();
        let operator = if listing.is_some() {
            listing
        } else {
            self.parameter_operator(quoted)?
        };
        Ok(operator.map(|operator| Expansion {
            parameter,
            indirect,
            operator,
            label,
        }))
    }

    pub(super) fn parameter(&mut self) -> Parsed<Option<Parameter>> {
        let digits = self.input.measure(|byte| byte.is_ascii_digit())?;
        if digits > 0 {
            let add_digit = |total: usize, digit: &u8| {
                total
                    .saturating_mul(10)
                    .saturating_add(usize::from(digit - b'0'))
            };
            return Ok(Some(Parameter::Positional(
                self.input.take(digits).iter().fold(0, add_digit),
            )));
        }
        let length = self.input.measure(is_name_byte)?;
        if length == 0 {
            let opens_expansion = self.input.looking_at("${")? || self.input.looking_at("$(")?;
            let special = self
                .input
                .peek()?
                .and_then(Parameter::special)
                .filter(|_| !opens_expansion);
            self.input.position += usize::from(special.is_some());
            return Ok(special);
        }
        let name = Name::new(self.input.take(length))?;
        if !self.input.looking_at("[")? {
            return Ok(Some(Parameter::Variable(name)));
        }
        let line = self.input.rest_of_line()?;
        if line.contains(&b'}') && !line.contains(&b']') {
            return Ok(None);
        }
        let (parts, source) = self.bracketed()?;
        Ok(match &*source {
            b"" => None,
            b"@" => Some(Parameter::Elements(name, Spread::Separate)),
            b"*" => Some(Parameter::Elements(name, Spread::Joined)),
            _ => Some(Parameter::Element(
                name,
                Box::new(Arithmetic::new(parts, source, self.depth)?),
            )),
        })
    }

    fn parameter_operator(&mut self, quoted: bool) -> Parsed<Option<Operator>> {
        let if_empty = self.input.eat(":")?;
        let Some(byte) = self.input.peek()? else {
            return Ok(None);
        };
        let action = match byte {
            b'-' => Fallback::Use,
            b'=' => Fallback::Assign,
            b'?' => Fallback::Fail,
            b'+' => Fallback::Alternative,
            b'}' => return Ok((!if_empty).then_some(Operator::None)),
            _ if if_empty => return self.slice().map(Some),
            b'#' | b'%' | b'/' | b'^' | b',' | b'~' => {
                return self.pattern_operator(byte).map(Some);
            }
            b'@' => return self.transformation(),
            _ => return Ok(None),
        };
        self.input.position += 1;
        let word = if quoted {
            self.quoted_parts(QuotedEnd::Brace)?
        } else {
            self.operand(PartsBuilder::default(), WordEnd::Brace)?
        };
        Ok(Some(Operator::Fallback {
            action,
            if_empty,
            word,
        }))
    }

    fn operand(&mut self, mut builder: PartsBuilder, end: WordEnd) -> Parsed<Box<[Part]>> {
        self.read_unquoted(&mut builder, end)?;
        Ok(tilde::mark(builder.finish()?, self.operand_tildes)?)
    }

    fn slice(&mut self) -> Parsed<Operator> {
        let offset = Box::new(self.arithmetic(QuotedEnd::Offset)?);
        let length = if self.input.eat(":")? {
            Some(Box::new(self.arithmetic(QuotedEnd::Length)?))
        } else {
            None
        };
        Ok(Operator::Slice { offset, length })
    }

    fn pattern_operator(&mut self, symbol: u8) -> Parsed<Operator> {
        self.input.position += 1;
        let doubled = self.input.peek()? == Some(symbol);
        self.input.position += usize::from(doubled);
        if symbol == b'/' {
            return self.replacement(doubled);
        }
        let pattern = Box::new(PatternWord::new(
            self.operand(PartsBuilder::default(), WordEnd::Brace)?,
            Text::EMPTY,
        ));
        let change = match symbol {
            b'^' => CaseChange::Upper,
            b',' => CaseChange::Lower,
            b'~' => CaseChange::Toggle,
            _ => {
                return Ok(Operator::Strip {
                    suffix: symbol == b'%',
                    longest: doubled,
                    pattern,
                });
            }
        };
        Ok(Operator::ChangeCase {
            is_transform: false,
            change,
            all: doubled,
            pattern: Some(pattern).filter(|pattern| !pattern.parts.is_empty()),
        })
    }

    fn replacement(&mut self, every: bool) -> Parsed<Operator> {
        let mut builder = PartsBuilder::default();
        let anchor = if every {
            // In `${name///}` the third slash is the pattern.
            if self.input.eat("/")? {
                builder.literal.append(b"/")?;
            }
            Anchor::Every
        } else if self.input.eat("#")? {
            Anchor::Start
        } else if self.input.eat("%")? {
            Anchor::End
        } else {
            Anchor::First
        };
        let pattern = Box::new(PatternWord::new(
            self.operand(builder, WordEnd::SlashOrBrace)?,
            Text::EMPTY,
        ));
        self.input.eat("/")?;
        Ok(Operator::Replace {
            anchor,
            pattern,
            replacement: self.operand(PartsBuilder::default(), WordEnd::Brace)?,
        })
    }

    fn transformation(&mut self) -> Parsed<Option<Operator>> {
        self.input.position += 1;
        let length = self.input.measure(is_name_byte)?;
        let change_case = |change, all| {
            Ok(Some(Operator::ChangeCase {
                change,
                all,
                pattern: None,
                is_transform: true,
            }))
        };
        Ok(Some(Operator::Transform(match self.input.take(length) {
            b"U" => return change_case(CaseChange::Upper, true),
            b"u" => return change_case(CaseChange::Upper, false),
            b"L" => return change_case(CaseChange::Lower, true),
            b"Q" => Transform::Quote,
            b"E" => Transform::Unescape,
            b"P" => Transform::Prompt,
            b"A" => Transform::Declaration,
            b"a" => Transform::Attributes,
            b"K" => Transform::QuotedPairs,
            b"k" => Transform::Pairs,
            other => Transform::Unknown(other.first().copied()),
        })))
    }
}
