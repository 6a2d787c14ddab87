//! What follows a `$` or a backquote.

use super::{ParseError, Parsed, Parser, Respelling, grammar::Symbol, quoted::QuotedEnd};
use crate::{
    syntax::{
        MAX_NESTING,
        tree::{Expansion, Operator, Parameter, Part, Substitution},
    },
    text::{Name, Text, is_name_byte},
};

impl Parser<'_> {
    /// Parses the expansion that starts with the `$` here, in unquoted text or in the given kind of quoted text.
    pub(super) fn dollar(&mut self, context: Option<QuotedEnd>) -> Parsed<Part> {
        let start = self.input.position;
        self.input.position += 1;
        let is_plain_operand = self.dialect.plain_operands && context == Some(QuotedEnd::Brace);
        let allows_quotes = !is_plain_operand
            && !matches!(
                context,
                Some(
                    QuotedEnd::DoubleQuote
                        | QuotedEnd::InnerQuote
                        | QuotedEnd::Input
                        | QuotedEnd::OperandInput
                )
            );
        Ok(match self.input.peek()? {
            Some(b'{') => self.nested(|parser| parser.braced_parameter(context.is_some()))?,
            Some(b'(') if self.at_double_parentheses()? => {
                self.input.position += 2;
                Part::Arithmetic(Box::new(self.parenthesized_arithmetic()?))
            }
            Some(b'(') => {
                self.input.position += 1;
                Part::Command(Box::new(self.parenthesized_commands()?))
            }
            Some(b'[') => {
                self.input.position += 1;
                let expression = self.arithmetic(QuotedEnd::Bracket)?;
                self.input.position += 1;
                Part::Arithmetic(Box::new(expression))
            }
            Some(b'\'') if allows_quotes => {
                let text = self.ansi_c_quoted()?;
                if context.is_none() {
                    self.respell(start..self.input.position, || {
                        Respelling::SingleQuoted(text.clone())
                    });
                }
                Part::SingleQuoted(text)
            }
            Some(b'"') if allows_quotes => {
                self.respell(start..self.input.position, || Respelling::Nothing);
                self.double_quoted(QuotedEnd::DoubleQuote)?
            }
            Some(byte) if is_name_byte(byte) && !byte.is_ascii_digit() => {
                let length = self.input.measure(is_name_byte)?;
                Part::Variable(Name::new(self.input.take(length))?)
            }
            byte => match byte.and_then(Parameter::special) {
                Some(parameter) => {
                    let label = Text::concat(&[b"$", self.input.take(1)])?;
                    Part::Parameter(Box::new(Expansion {
                        parameter,
                        indirect: false,
                        operator: Operator::None,
                        label,
                    }))
                }
                None => Part::Literal(Text::short(b"$")),
            },
        })
    }

    /// Parses the commands after a `(`, and the `)`.
    pub(super) fn parenthesized_commands(&mut self) -> Parsed<Substitution> {
        let start = self.input.position;
        let plain_operands = std::mem::take(&mut self.dialect.plain_operands);
        let commands = self.substituted_commands(Some(Symbol::Operator(")")))?;
        self.dialect.plain_operands = plain_operands;
        self.respell(start..self.input.position - 1, || {
            Respelling::Commands(commands.clone())
        });
        let source = self.input.since(start);
        self.total_charged += source.len();
        Ok(Substitution {
            commands: Some(commands),
            source: Text::new(source.strip_suffix(b")").unwrap_or(source))?,
        })
    }

    /// Whether `((` comes next and is closed by `))`. If it is not, it opens two subshells.
    pub(super) fn at_double_parentheses(&mut self) -> Parsed<bool> {
        if !self.input.looking_at("((")? {
            return Ok(false);
        }
        let (mut ahead, mut depth, mut quote) = (2, 0_usize, None);
        while let Some(byte) = self.input.peek_raw(ahead)? {
            vbash_kernel::tick()?;
            ahead += 1;
            match (quote, byte) {
                (None | Some(b'"' | b'`'), b'\\') => ahead += 1,
                (Some(open), _) if open == byte => quote = None,
                (Some(_), _) => {}
                (None, b'\'' | b'"' | b'`') => quote = Some(byte),
                (None, b'(') if depth > 4 * MAX_NESTING => break,
                (None, b'(') => depth += 1,
                (None, b')') if depth == 0 => return Ok(self.input.peek_at(ahead)? == Some(b')')),
                (None, b')') => depth -= 1,
                (None, _) => {}
            }
        }
        Ok(true)
    }

    fn ansi_c_quoted(&mut self) -> Parsed<Text> {
        let line = self.input.line;
        self.input.position += 1;
        let start = self.input.position;
        loop {
            vbash_kernel::tick()?;
            match self.input.next_raw()? {
                None => return Err(self.unterminated('\'', line)),
                Some(b'\\') => drop(self.input.next_raw()?),
                Some(b'\'') => break,
                Some(_) => {}
            }
        }
        let quoted = self.input.since(start);
        Ok(crate::shell::decode_ansi_c(
            &quoted[..quoted.len() - 1],
            !self.dialect.bytes_only,
        )?)
    }

    pub(super) fn backquoted(&mut self, in_double_quotes: bool) -> Parsed<Part> {
        let line = self.input.line;
        self.input.position += 1;
        let mut text = Text::EMPTY;
        loop {
            vbash_kernel::tick()?;
            let length = self.input.measure(|byte| !matches!(byte, b'`' | b'\\'))?;
            text.append(self.input.take(length))?;
            match self.input.next_raw()? {
                None => return Err(self.unterminated('`', line)),
                Some(b'`') => break,
                Some(_) => match self.input.peek_raw(0)? {
                    Some(b'$' | b'`' | b'\\') => text.append(self.input.take(1))?,
                    Some(b'"') if in_double_quotes => text.append(self.input.take(1))?,
                    _ => text.append(b"\\")?,
                },
            }
        }
        let parse = |parser: &mut Parser| {
            let list = parser.substituted_commands(None)?;
            parser.read_documents().map(|()| list)
        };
        let commands = match self.inner(text.clone(), line, parse) {
            Err(ParseError::Syntax(_)) => None,
            commands => Some(commands?),
        };
        Ok(Part::Command(Box::new(Substitution {
            commands,
            source: text,
        })))
    }
}
