//! Parses a text that is less than a command, which the shell meets only while it runs.

use std::ops::Range;

use super::{Dialect, Parsed, Parser, Respelling, quoted::QuotedEnd, word::WordEnd};
use crate::syntax::tree::{Arithmetic, ArrayItem, Parameter, Part, Word};
use crate::syntax::{Input, ParseError};
use crate::text::{Charge, Text};

/// Parses a word that brace expansion produced. Here and below, `charge` pays for the result.
pub(crate) fn word(text: &[u8], charge: &mut Charge) -> Parsed<Word> {
    fragment(text, 0, charge, |parser| parser.word_until(WordEnd::Input))
}

/// Parses text that is expanded as a here-document is, such as a prompt.
pub(crate) fn template(text: &[u8], charge: &mut Charge) -> Parsed<Box<[Part]>> {
    fragment(text, 0, charge, |parser| {
        parser.quoted_parts(QuotedEnd::Input)
    })
}

/// Parses what is between the brackets of `name[...]`.
pub(crate) fn subscript(text: &[u8], depth: usize, charge: &mut Charge) -> Parsed<Arithmetic> {
    fragment(text, depth, charge, |parser| {
        let parts = parser.unquoted_parts(WordEnd::Input)?.finish()?;
        Ok(Arithmetic::new(parts.into(), Text::new(text)?, depth)?)
    })
}

/// Finds what bash prints in another form than it was written in, in the text of a word or an expression.
pub(crate) fn respellings(
    text: &[u8],
    charge: &mut Charge,
) -> Parsed<Vec<(Range<usize>, Respelling)>> {
    fragment(text, 0, charge, |parser| {
        parser.respellings = Some(Vec::new());
        parser.unquoted_parts(WordEnd::Input)?;
        // Joining a continued line would have moved them.
        let is_in_place = parser.input.consumed() == text;
        Ok(parser
            .respellings
            .take()
            .filter(|_| is_in_place)
            .unwrap_or_default())
    })
}

/// Parses `( ... )`, as `declare` does with a value in that form.
pub(crate) fn array_items(text: &[u8], charge: &mut Charge) -> Parsed<Box<[ArrayItem]>> {
    fragment(text, 0, charge, |parser| Ok(parser.array_items()?.0))
}

/// Parses the target of `${!name}`. Returns `None` if the text does not name a parameter.
pub(crate) fn parameter(text: &[u8], charge: &mut Charge) -> Parsed<Option<Parameter>> {
    fragment(text, 0, charge, |parser| {
        let parameter = parser.parameter()?;
        Ok(if parser.input.peek()?.is_none() {
            parameter
        } else {
            None
        })
    })
    .or_else(|error| {
        if matches!(error, ParseError::Syntax(_)) {
            Ok(None)
        } else {
            Err(error)
        }
    })
}

fn fragment<T>(
    text: &[u8],
    depth: usize,
    charge: &mut Charge,
    parse: impl FnOnce(&mut Parser) -> Parsed<T>,
) -> Parsed<T> {
    let mut input = Input::from_text(Text::new(text)?, 1);
    let mut parser = Parser::new(
        &mut input,
        Dialect {
            extglob: true,
            ..Dialect::default()
        },
        depth,
    );
    std::mem::swap(&mut parser.charge, charge);
    let result = parse(&mut parser);
    std::mem::swap(&mut parser.charge, charge);
    result
}
