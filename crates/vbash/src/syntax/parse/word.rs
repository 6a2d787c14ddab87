//! Words, and other text in which quotes have their usual meaning.

use std::sync::Arc;

use vbash_kernel::Result;

use super::{
    Parsed, Parser, assignment_operator, is_metacharacter, opens_extglob,
    quoted::QuotedEnd,
    tilde::{self, TildePlaces},
};
use crate::{
    syntax::{
        braces::Braces,
        tree::{Part, Word, is_fixed},
    },
    text::Text,
};

/// Where a run of unquoted text stops. The byte that stops it is left unread.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum WordEnd {
    Metacharacter,
    /// As `Metacharacter`, but `( ... )` belongs to the word.
    AfterParentheses,
    /// The right side of `=~`, to which `( ... )` and `|` belong.
    Regex,
    Brace,
    SlashOrBrace,
    Bracket,
    Input,
}

#[derive(Default)]
pub(super) struct PartsBuilder {
    parts: Vec<Part>,
    /// The literal text since the last part.
    pub literal: Text,
    /// Where the unquoted `{`, `,` and `}` are in the input, from the first `{` on.
    pub brace_marks: Vec<usize>,
}

impl PartsBuilder {
    pub fn push(&mut self, part: Part) -> Result<()> {
        if let Part::Literal(text) = &part {
            return self.literal.append(text);
        }
        self.end_literal();
        self.parts.push(part);
        Ok(())
    }

    fn end_literal(&mut self) {
        if !self.literal.is_empty() {
            self.parts
                .push(Part::Literal(std::mem::take(&mut self.literal)));
        }
    }

    pub fn finish(mut self) -> Result<Vec<Part>> {
        self.end_literal();
        Ok(self.parts)
    }
}

impl Word {
    pub(super) fn literal(text: Text) -> Self {
        Self {
            parts: Box::new([Part::Literal(text.clone())]),
            constant: Some(text.clone()),
            braces: None,
            source: text,
        }
    }
}

fn is_ordinary(byte: u8) -> bool {
    byte.is_ascii_alphanumeric()
        || byte >= 0x80
        || matches!(byte, b'-' | b'_' | b'.' | b'=' | b':' | b'%')
}

/// Appends the text of parts that hold no expansion, without their quotes.
pub(super) fn append_unquoted(parts: &[Part], text: &mut Text) -> Result<()> {
    parts.iter().try_for_each(|part| match part {
        Part::Literal(piece) | Part::SingleQuoted(piece) | Part::Escaped(piece) => {
            text.append(piece)
        }
        Part::DoubleQuoted(inner) => append_unquoted(inner, text),
        _ => Ok(()),
    })
}

fn may_be_glob(parts: &[Part]) -> bool {
    let has = |bytes: &[u8]| {
        parts.iter().any(|part| matches!(part, Part::Literal(text) if text.iter().any(|byte| bytes.contains(byte))))
    };
    has(b"*?(") || (has(b"[") && has(b"]"))
}

impl Parser<'_> {
    pub(super) fn at_word(&mut self) -> Parsed<bool> {
        Ok(match self.input.peek()? {
            Some(b'<' | b'>') => self.input.peek_at(1)? == Some(b'('),
            Some(byte) => !is_metacharacter(byte),
            None => false,
        })
    }

    pub(super) fn optional_word(&mut self) -> Parsed<Option<Word>> {
        self.skip_blanks()?;
        if self.at_word()? {
            self.word_until(WordEnd::Metacharacter).map(Some)
        } else {
            Ok(None)
        }
    }

    pub(super) fn required_word(&mut self) -> Parsed<Word> {
        self.optional_word()?.ok_or_else(|| self.unexpected())
    }

    pub(super) fn word_until(&mut self, end: WordEnd) -> Parsed<Word> {
        let start = self.input.position;
        let builder = self.unquoted_parts(end)?;
        self.finish_word(builder, start)
    }

    pub(super) fn finish_word(&mut self, builder: PartsBuilder, start: usize) -> Parsed<Word> {
        let source = self.input.since(start);
        let is_assignment =
            source.contains(&b'~') && !self.dialect.posix && assignment_operator(source).is_some();
        self.build_word(
            builder,
            start,
            if is_assignment {
                TildePlaces::Assignment
            } else {
                TildePlaces::Start
            },
        )
    }

    pub(super) fn build_word(
        &mut self,
        mut builder: PartsBuilder,
        start: usize,
        tildes: TildePlaces,
    ) -> Parsed<Word> {
        let source = self.source_since(start)?;
        let marks: Vec<_> = builder
            .brace_marks
            .drain(..)
            .map(|mark| mark - start)
            .collect();
        let parts = tilde::mark(builder.finish()?, tildes)?;
        let is_plain = is_fixed(&parts) && !may_be_glob(&parts);
        let mut braces = None;
        if !marks.is_empty() {
            let is_bare = is_plain
                && matches!(&*parts, [Part::Literal(text)] if !text.contains(&b'~') && !text.contains(&b'$'));
            braces = Braces::parse(&source, &marks, is_bare)?.map(Box::new);
        }
        let mut constant = None;
        if is_plain && braces.is_none() && !parts.is_empty() {
            append_unquoted(&parts, constant.insert(Text::EMPTY))?;
        }
        Ok(Word {
            parts,
            constant,
            braces,
            source,
        })
    }

    pub(super) fn unquoted_parts(&mut self, end: WordEnd) -> Parsed<PartsBuilder> {
        let mut builder = PartsBuilder::default();
        self.read_unquoted(&mut builder, end)?;
        Ok(builder)
    }

    pub(super) fn read_unquoted(&mut self, builder: &mut PartsBuilder, end: WordEnd) -> Parsed<()> {
        let line = self.input.line;
        let mut parentheses = 0_usize;
        loop {
            self.add_node()?;
            let length = self.input.measure(is_ordinary)?;
            builder.literal.append(self.input.take(length))?;
            let Some(byte) = self.input.peek()? else {
                return match end {
                    WordEnd::Brace | WordEnd::SlashOrBrace => Err(self.unterminated('}', line)),
                    WordEnd::Bracket => Err(self.unterminated(']', line)),
                    WordEnd::Input => Ok(()),
                    _ if parentheses > 0 => Err(self.unterminated(')', line)),
                    _ => Ok(()),
                };
            };
            if let Some(part) = self.quote_or_expansion(byte, end)? {
                builder.push(part)?;
                continue;
            }
            let after_extglob = self.dialect.extglob
                && builder
                    .literal
                    .last()
                    .is_some_and(|&last| opens_extglob(last));
            match (end, byte) {
                (WordEnd::Brace | WordEnd::SlashOrBrace, b'}')
                | (WordEnd::SlashOrBrace, b'/')
                | (WordEnd::Bracket, b']') => {
                    return Ok(());
                }
                (WordEnd::Brace | WordEnd::SlashOrBrace | WordEnd::Bracket | WordEnd::Input, _)
                | (WordEnd::Regex, b'|') => {}
                (_, b'(') if parentheses > 0 || after_extglob || end != WordEnd::Metacharacter => {
                    parentheses += 1
                }
                (_, b')') if parentheses > 0 => parentheses -= 1,
                _ if parentheses == 0 && is_metacharacter(byte) => return Ok(()),
                _ => {}
            }
            if byte == b'{' || (matches!(byte, b',' | b'}') && !builder.brace_marks.is_empty()) {
                builder.brace_marks.push(self.input.position);
            }
            builder.literal.append(self.input.take(1))?;
        }
    }

    /// Reads the quoted text or the expansion that `byte` starts, if it starts one.
    fn quote_or_expansion(&mut self, byte: u8, end: WordEnd) -> Parsed<Option<Part>> {
        Ok(Some(match byte {
            b'\\' => self.escaped()?,
            b'\'' => Part::SingleQuoted(self.single_quoted()?),
            b'"' => self.double_quoted(QuotedEnd::DoubleQuote)?,
            b'`' => self.backquoted(false)?,
            b'$' => self.dollar(None)?,
            b'[' if end == WordEnd::Bracket => Part::Subscript(self.bracketed()?.0),
            b'<' | b'>' if end != WordEnd::Bracket && self.input.peek_at(1)? == Some(b'(') => {
                self.input.position += 2;
                Part::Process {
                    reads_output: byte == b'<',
                    body: Arc::new(self.parenthesized_commands()?),
                }
            }
            _ => return Ok(None),
        }))
    }

    /// Reads a backslash and the character after it.
    pub(super) fn escaped(&mut self) -> Parsed<Part> {
        self.input.position += 1;
        let Some(first) = self.input.peek_raw(0)? else {
            return Ok(Part::Escaped(Text::short(b"\\")));
        };
        let mut length = 1;
        while first >= 0xC0
            && length < 4
            && self
                .input
                .peek_raw(length)?
                .is_some_and(|byte| byte & 0xC0 == 0x80)
        {
            length += 1;
        }
        Ok(Part::Escaped(Text::new(self.input.take(length))?))
    }

    pub(super) fn single_quoted(&mut self) -> Parsed<Text> {
        let line = self.input.line;
        self.input.position += 1;
        let start = self.input.position;
        loop {
            if self.input.peek_raw(0)?.is_none() {
                return Err(self.unterminated('\'', line));
            }
            if self.input.skip_to(b'\'') {
                let text = self.source_since(start)?;
                self.input.position += 1;
                return Ok(text);
            }
        }
    }

    /// Reads `[...]`, and returns the parts and the text of its inside.
    pub(super) fn bracketed(&mut self) -> Parsed<(Box<[Part]>, Text)> {
        self.input.position += 1;
        let start = self.input.position;
        let parts = self
            .nested(|parser| parser.unquoted_parts(WordEnd::Bracket))?
            .finish()?;
        let source = self.source_since(start)?;
        self.input.position += 1;
        Ok((parts.into(), source))
    }
}
