//! Text that is read as if inside double quotes: those quotes themselves, here-documents and arithmetic.

use super::{Parsed, Parser, word::PartsBuilder};
use crate::syntax::tree::{Arithmetic, Part};

/// Where such text stops. The byte that stops it is left unread.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum QuotedEnd {
    DoubleQuote,
    /// The second quote in `"${name:-"..."}"`.
    InnerQuote,
    /// A here-document or a prompt, where `"` is ordinary.
    Input,
    /// The word of `"${name:-word}"`.
    Brace,
    /// The end of what single quotes enclose in such a word.
    OperandInput,
    /// `$(( ))` or `(( ))`.
    Parenthesis,
    /// `$[ ]`.
    Bracket,
    /// One of the three clauses of `for (( ))`.
    LoopClause,
    /// The offset in `${name:offset:length}`.
    Offset,
    Length,
}

impl QuotedEnd {
    fn is_arithmetic(self) -> bool {
        matches!(
            self,
            Self::Parenthesis | Self::Bracket | Self::LoopClause | Self::Offset | Self::Length
        )
    }

    fn closer(self) -> Option<u8> {
        match self {
            Self::DoubleQuote | Self::InnerQuote => Some(b'"'),
            Self::Brace | Self::Offset | Self::Length => Some(b'}'),
            Self::Parenthesis | Self::LoopClause => Some(b')'),
            Self::Bracket => Some(b']'),
            Self::Input | Self::OperandInput => None,
        }
    }

    /// Whether a backslash before `byte` is removed.
    fn is_escapable(self, byte: u8) -> bool {
        match byte {
            b'$' | b'`' | b'\\' => true,
            b'"' => self != Self::Input,
            b'}' if matches!(self, Self::Brace | Self::OperandInput) => true,
            _ => self == Self::InnerQuote,
        }
    }
}

impl Parser<'_> {
    pub(super) fn double_quoted(&mut self, end: QuotedEnd) -> Parsed<Part> {
        self.input.position += 1;
        let parts = self.quoted_parts(end)?;
        self.input.next_raw()?;
        Ok(Part::DoubleQuoted(parts))
    }

    pub(super) fn arithmetic(&mut self, end: QuotedEnd) -> Parsed<Arithmetic> {
        let start = self.input.position;
        let parts = self.nested(|parser| parser.quoted_parts(end))?;
        Ok(Arithmetic::new(
            parts,
            self.source_since(start)?,
            self.depth,
        )?)
    }

    /// Parses what follows `((`, up to and including the `))`.
    pub(super) fn parenthesized_arithmetic(&mut self) -> Parsed<Arithmetic> {
        let expression = self.arithmetic(QuotedEnd::Parenthesis)?;
        if self.input.eat("))")? {
            Ok(expression)
        } else {
            Err(self.unexpected())
        }
    }

    pub(super) fn quoted_parts(&mut self, end: QuotedEnd) -> Parsed<Box<[Part]>> {
        let line = self.input.line;
        let mut builder = PartsBuilder::default();
        let (mut parentheses, mut conditionals) = (0_usize, 0_usize);
        loop {
            self.add_node()?;
            let length = if end.is_arithmetic() {
                self.input
                    .measure(|byte| !b"\\\"`$()[]};:?".contains(&byte))?
            } else {
                self.input
                    .measure(|byte| !matches!(byte, b'\\' | b'"' | b'`' | b'$' | b'\'' | b'}'))?
            };
            builder.literal.append(self.input.take(length))?;
            let byte = match (self.input.peek()?, end.closer()) {
                (None, Some(closer)) => return Err(self.unterminated(closer.into(), line)),
                (None, None) => break,
                (Some(byte), closer)
                    if closer == Some(byte) && (byte != b')' || parentheses == 0) =>
                {
                    break;
                }
                (Some(b';'), _) if end == QuotedEnd::LoopClause => break,
                (Some(b':'), _)
                    if end == QuotedEnd::Offset && parentheses == 0 && conditionals == 0 =>
                {
                    break;
                }
                (Some(byte), _) => byte,
            };
            match byte {
                b'\\' => match self.input.peek_raw(1)? {
                    Some(next) if end.is_escapable(next) => {
                        builder.literal.append(&self.input.take(2)[1..])?
                    }
                    next => builder
                        .literal
                        .append(self.input.take(1 + usize::from(next.is_some())))?,
                },
                b'`' => builder
                    .push(self.backquoted(!matches!(end, QuotedEnd::Input | QuotedEnd::Brace))?)?,
                b'$' => builder.push(self.dollar(Some(end))?)?,
                b'"' if end == QuotedEnd::OperandInput => self.input.position += 1,
                b'"' if end == QuotedEnd::Brace => {
                    builder.push(self.double_quoted(QuotedEnd::InnerQuote)?)?
                }
                b'"' if end.is_arithmetic() => {
                    builder.push(self.double_quoted(QuotedEnd::DoubleQuote)?)?
                }
                b'[' => builder.push(Part::Subscript(self.bracketed()?.0))?,
                b'\'' if end == QuotedEnd::Brace && !self.dialect.posix => {
                    self.quotes_in_operand(&mut builder)?
                }
                _ => {
                    match byte {
                        b'(' => parentheses += 1,
                        b')' => parentheses = parentheses.saturating_sub(1),
                        b'?' => conditionals += 1,
                        b':' => conditionals = conditionals.saturating_sub(1),
                        _ => {}
                    }
                    builder.literal.append(self.input.take(1))?;
                }
            }
        }
        Ok(builder.finish()?.into())
    }

    /// In `"${name:-'...'}"` the single quotes hide a `}`, but they stay in the result and do not stop expansions.
    fn quotes_in_operand(&mut self, builder: &mut PartsBuilder) -> Parsed<()> {
        let text = self.single_quoted()?;
        builder.literal.append(b"'")?;
        let parts = self.deferred_parts(text, self.input.line, QuotedEnd::OperandInput)?;
        parts.into_iter().try_for_each(|part| builder.push(part))?;
        Ok(builder.literal.append(b"'")?)
    }

    /// Parses text that bash looks into only when it expands it, so that a syntax error is reported then.
    pub(super) fn deferred_parts(
        &mut self,
        text: crate::text::Text,
        line: u32,
        end: QuotedEnd,
    ) -> Parsed<Box<[Part]>> {
        match self.inner(text, line, |parser| parser.quoted_parts(end)) {
            Err(super::ParseError::Syntax(error)) => Ok(Box::new([Part::Invalid(
                crate::text::Text::new(error.message.as_bytes())?,
            )])),
            result => result,
        }
    }
}
