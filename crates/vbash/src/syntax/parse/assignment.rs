//! Assignments, array literals, and the arguments of `declare` and its kin.

use super::{
    Parsed, Parser,
    simple::ArgumentStyle,
    tilde::{self, TildePlaces},
    word::{PartsBuilder, WordEnd},
};
use crate::{
    syntax::Site,
    syntax::tree::{Argument, Arithmetic, ArrayItem, AssignedValue, Assignment, Part, Word},
    text::{Name, Text, is_name_byte, leading_identifier},
};

/// What stands before a command's arguments.
pub(super) enum Leading {
    Assignment(Assignment),
    Word(Word),
}

/// The length of the `[...]` that `text` starts with, brackets included.
pub(crate) fn subscript_length(text: &[u8]) -> Option<usize> {
    let (mut depth, mut parentheses, mut quote) = (0_usize, 0_usize, None);
    let mut bytes = text.iter().enumerate();
    while let Some((index, &byte)) = bytes.next() {
        match (quote, byte) {
            (None | Some(b'"' | b'`'), b'\\') => drop(bytes.next()),
            (Some(open), _) if open == byte => quote = None,
            (Some(_), _) => {}
            (None, b'\'' | b'"' | b'`') => quote = Some(byte),
            (None, b'(') if parentheses > 0 || text[..index].ends_with(b"$") => parentheses += 1,
            (None, b')') => parentheses = parentheses.saturating_sub(1),
            (None, _) if parentheses > 0 => {}
            (None, b'[') => depth += 1,
            (None, b']') if depth <= 1 => return Some(index + 1),
            (None, b']') => depth -= 1,
            (None, _) => {}
        }
    }
    None
}

/// If `text` starts like an assignment, the range of its `=` or `+=`.
pub(crate) fn assignment_operator(text: &[u8]) -> Option<std::ops::Range<usize>> {
    let mut start = Some(leading_identifier(text).len()).filter(|&length| length > 0)?;
    if text.get(start) == Some(&b'[') {
        start += subscript_length(&text[start..])?;
    }
    match text[start..] {
        [b'=', ..] => Some(start..start + 1),
        [b'+', b'=', ..] => Some(start..start + 2),
        _ => None,
    }
}

impl Parser<'_> {
    /// Reads `=` or `+=`, and tells whether it appends.
    fn eat_assignment_operator(&mut self) -> Parsed<Option<bool>> {
        Ok(if self.input.eat("+=")? {
            Some(true)
        } else {
            self.input.eat("=")?.then_some(false)
        })
    }

    pub(super) fn assignment_or_word(&mut self) -> Parsed<Leading> {
        let start = self.input.position;
        let length = self.input.measure(is_name_byte)?;
        if leading_identifier(self.input.ahead(length)).is_empty() {
            return self.word_until(WordEnd::Metacharacter).map(Leading::Word);
        }
        let name = Text::new(self.input.take(length))?;
        let subscript = if self.input.looking_at("[")? {
            Some(self.bracketed()?)
        } else {
            None
        };
        let Some(append) = self.eat_assignment_operator()? else {
            let mut builder = PartsBuilder::default();
            builder.literal.append(&name)?;
            let builder = self.rest_of_word(builder, subscript.map(|(parts, _)| parts))?;
            return self.finish_word(builder, start).map(Leading::Word);
        };
        let subscript = subscript
            .map(|(parts, source)| Arithmetic::new(parts, source, self.depth))
            .transpose()?
            .map(Box::new);
        let head = self.source_since(start)?;
        let (value, source) = if self.input.looking_at("(")? {
            let (items, source) = self.array_items()?;
            let source = Text::concat(&[&head, &source])?;
            if self.at_word()? {
                // `a=(b)c` is a string.
                let tail = self.unquoted_parts(WordEnd::Metacharacter)?.finish()?;
                let parts =
                    std::iter::once(Part::Literal(Text::new(&source[head.len()..])?)).chain(tail);
                (
                    AssignedValue::Scalar(parts.collect()),
                    self.source_since(start)?,
                )
            } else {
                (AssignedValue::Array(items), source)
            }
        } else {
            (
                AssignedValue::Scalar(self.assigned_parts()?.0),
                self.source_since(start)?,
            )
        };
        Ok(Leading::Assignment(Assignment {
            name: name.into(),
            subscript,
            append,
            value,
            source,
        }))
    }

    /// Reads the rest of a word whose start was read in the hope of an assignment.
    fn rest_of_word(
        &mut self,
        mut builder: PartsBuilder,
        subscript: Option<Box<[Part]>>,
    ) -> Parsed<PartsBuilder> {
        if let Some(parts) = subscript {
            builder.literal.append(b"[")?;
            parts.into_iter().try_for_each(|part| builder.push(part))?;
            builder.literal.append(b"]")?;
        }
        self.read_unquoted(&mut builder, WordEnd::Metacharacter)?;
        Ok(builder)
    }

    /// Reads the value of an assignment, and tells whether it holds unquoted braces.
    fn assigned_parts(&mut self) -> Parsed<(Box<[Part]>, bool)> {
        let outer = std::mem::replace(&mut self.operand_tildes, TildePlaces::Value);
        let builder = self.unquoted_parts(WordEnd::Metacharacter)?;
        self.operand_tildes = outer;
        let has_braces = !builder.brace_marks.is_empty();
        Ok((
            tilde::mark(builder.finish()?, TildePlaces::Value)?,
            has_braces,
        ))
    }

    /// Parses `( ... )`. Also returns its text, with one space between the words.
    pub(super) fn array_items(&mut self) -> Parsed<(Box<[ArrayItem]>, Text)> {
        let line = self.input.line;
        self.input.eat("(")?;
        let (mut items, mut source) = (Vec::new(), Text::short(b"("));
        loop {
            self.skip_blank_lines()?;
            if self.input.eat(")")? {
                source.append(b")")?;
                return Ok((items.into(), source));
            } else if self.input.peek()?.is_none() {
                return Err(self.unterminated(')', line));
            } else if !self.at_word()? {
                return Err(self.unexpected().inside(Site::Array));
            }
            let start = self.input.position;
            source.append(if items.is_empty() { b"" } else { b" " })?;
            items.push(self.array_item()?);
            source.append(self.input.since(start))?;
        }
    }

    fn array_item(&mut self) -> Parsed<ArrayItem> {
        let start = self.input.position;
        let key = if self.input.looking_at("[")? {
            Some(self.bracketed()?.0)
        } else {
            None
        };
        let operator = if key.is_some() {
            self.eat_assignment_operator()?
        } else {
            None
        };
        let (key, append) = match (key, operator) {
            (Some(key), Some(append)) => (key, append),
            (key, _) => {
                let builder = self.rest_of_word(PartsBuilder::default(), key)?;
                return self
                    .build_word(builder, start, TildePlaces::Start)
                    .map(ArrayItem::Plain);
            }
        };
        let (value, has_braces) = self.assigned_parts()?;
        let mut braced = None;
        if has_braces
            && crate::syntax::tree::is_fixed(&value)
            && crate::syntax::tree::is_fixed(&key)
        {
            let source = self.source_since(start)?;
            let word = self.inner(source, self.input.line, |parser| {
                parser.word_until(WordEnd::Input)
            })?;
            braced = word.braces.is_some().then(|| Box::new(word));
        }
        Ok(ArrayItem::Keyed {
            key,
            append,
            value,
            braced,
        })
    }

    pub(super) fn argument(&mut self, style: ArgumentStyle) -> Parsed<Argument> {
        let start = self.input.position;
        let builder = self.unquoted_parts(WordEnd::Metacharacter)?;
        // Even in POSIX mode, a declaration's value has its tildes expanded.
        let word = if style == ArgumentStyle::Declarations
            && assignment_operator(self.input.since(start)).is_some()
        {
            self.build_word(builder, start, TildePlaces::Assignment)?
        } else {
            self.finish_word(builder, start)?
        };
        let operator = if matches!(style, ArgumentStyle::Ordinary | ArgumentStyle::Command) {
            None
        } else {
            assignment_operator(&word.source)
        };
        let Some(operator) = operator else {
            return Ok(Argument::Word(word));
        };
        if operator.end < word.source.len() || !self.input.looking_at("(")? {
            return Ok(if style == ArgumentStyle::Declarations {
                Argument::Declaration(word)
            } else {
                Argument::Word(word)
            });
        }
        if style == ArgumentStyle::ArrayText {
            self.input.position = start;
            return self
                .word_until(WordEnd::AfterParentheses)
                .map(Argument::Word);
        }
        let (items, source) = self.array_items()?;
        Ok(Argument::Array(Box::new(Assignment {
            name: Name::new(&word.source[..operator.start])?,
            subscript: None,
            append: operator.len() > 1,
            value: AssignedValue::Array(items),
            source: Text::concat(&[&word.source, &source])?,
        })))
    }
}
