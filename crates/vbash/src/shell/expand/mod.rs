//! Word expansion.

mod braces;
mod fields;
mod operators;
mod parameter;
mod pathname;
mod pattern;
mod peek;
mod prompt;
mod quote;
mod separators;
mod slice;
mod substitution;
mod transform;
mod unsplit;

use vbash_kernel::tick;

use self::fields::{Fields, Purpose};
pub(super) use self::operators::{change_case, characters};
pub(crate) use self::pattern::CompiledPattern;
pub(super) use self::pattern::Matching;
pub(super) use self::peek::Piece;
pub(super) use self::quote::Quoting;
pub(crate) use self::quote::decode_ansi_c;
pub(super) use self::separators::{Separator, Separators};
use super::{Flag, Flow, Outcome, Shell, Words, builtins::stack_entry};
use crate::syntax::{
    parse,
    tree::{Part, Word, inside_quotes},
};
use crate::text::{Charge, Name, Text};

/// What surrounds the parts being expanded.
#[derive(Clone, Copy, PartialEq)]
enum Within {
    Word,
    /// The word of an unquoted `${name:-word}`, whose literal text is split too.
    Operand,
    Quotes,
}

/// Whether a word is one value that exists as a string already, and so is better shared than copied.
pub(super) fn is_whole_value(parts: &[Part]) -> bool {
    matches!(inside_quotes(parts), [Part::Variable(_) | Part::Command(_)])
}

impl Shell<'_> {
    /// Applies every expansion to a word, and appends the fields that result.
    #[inline(always)]
    pub(super) fn expand_word(&mut self, word: &Word, output: &mut Words) -> Outcome<()> {
        match &word.constant {
            Some(constant) => Ok(output.push(constant.clone())?),
            None => self.expand_varying_word(word, output),
        }
    }

    #[inline(never)]
    fn expand_varying_word(&mut self, word: &Word, output: &mut Words) -> Outcome<()> {
        if let Some(field) = self.peek_field(word) {
            return Ok(output.push(field.to_text()?)?);
        }
        match &word.braces {
            Some(braces) if self.is_on(Flag::Braceexpand) => self.expand_braces(braces, output),
            _ => self.expand_to_fields(&word.parts, output),
        }
    }

    #[inline(never)]
    fn expand_to_fields(&mut self, parts: &[Part], output: &mut Words) -> Outcome<()> {
        if let [Part::DoubleQuoted(inner)] = parts
            && inner.iter().all(|part| self.is_single(part))
        {
            return Ok(output.push(self.join_parts(parts)?)?);
        }
        let mut fields = Fields::new(Purpose::Split(output), self.scratch.buffers.take());
        self.expand_parts(parts, Within::Word, &mut fields)?;
        self.end_field(&mut fields)?;
        self.scratch.buffers.give(fields.text);
        Ok(())
    }

    /// Expands a word without splitting or globbing it.
    #[inline]
    pub(super) fn expand_word_to_text(&mut self, word: &Word) -> Outcome<Text> {
        match &word.constant {
            Some(constant) => Ok(constant.clone()),
            None => self.expand_to_text(&word.parts),
        }
    }

    #[inline]
    pub(super) fn expand_to_text(&mut self, parts: &[Part]) -> Outcome<Text> {
        match self.peek_unsplit(parts) {
            Some(piece) => Ok(piece.to_text()?),
            None => self.join_parts(parts),
        }
    }

    /// The same for parts that cannot be peeked at.
    pub(super) fn join_parts(&mut self, parts: &[Part]) -> Outcome<Text> {
        match parts {
            [Part::Variable(name)] => self.required_scalar(name),
            [Part::Command(list)] => self.substitute_command(list),
            [Part::DoubleQuoted(inner)] if is_whole_value(parts) => self.join_parts(inner),
            _ => self.build_text(|shell, text| shell.write_unsplit(parts, text)),
        }
    }

    /// Expands a here-document.
    pub(super) fn expand_document(&mut self, parts: &[Part]) -> Outcome<Text> {
        match parts {
            [Part::Literal(text)] => Ok(text.clone()),
            _ => self.expand_for(Purpose::Document, parts, Within::Quotes),
        }
    }

    /// Expands the right side of `=~`.
    pub(super) fn expand_regex(&mut self, word: &Word) -> Outcome<Text> {
        match word.as_literal() {
            Some(literal) => Ok(literal.clone()),
            // Until bash 3.2, quotes did not make a part of it literal.
            None if self.is_on(Flag::Compat31) => self.expand_word_to_text(word),
            None => self.expand_for(Purpose::Regex, &word.parts, Within::Word),
        }
    }

    /// Expands text that is not in the script, as a word.
    pub(super) fn expand_source(&mut self, source: &[u8], output: &mut Words) -> Outcome<()> {
        let mut charge = Charge::default();
        let word = parse::word(source, &mut charge)?;
        self.expand_word(&word, output)
    }

    fn expand_for(&mut self, purpose: Purpose, parts: &[Part], within: Within) -> Outcome<Text> {
        let mut fields = Fields::new(purpose, self.scratch.buffers.take());
        self.expand_parts(parts, within, &mut fields)?;
        Ok(self.finish_text(fields.text)?)
    }

    #[inline]
    fn required_scalar(&mut self, name: &Name) -> Outcome<Text> {
        match self.scalar(name)? {
            Some(value) => Ok(value),
            None if self.is_on(Flag::Nounset) => {
                Err(self.fatal(format_args!("{name}: unbound variable")))
            }
            None => Ok(Text::EMPTY),
        }
    }

    fn expand_parts(&mut self, parts: &[Part], within: Within, fields: &mut Fields) -> Outcome<()> {
        for part in parts {
            tick()?;
            let result = match part {
                Part::Literal(text) => {
                    self.add_literal(text, within, fields)?;
                    continue;
                }
                Part::SingleQuoted(text) | Part::Escaped(text) => {
                    fields.add_quoted(text)?;
                    fields.exists = true;
                    continue;
                }
                Part::DoubleQuoted(inner) => {
                    fields.saw_empty_list = false;
                    self.expand_parts(inner, Within::Quotes, fields)?;
                    fields.exists |= !fields.saw_empty_list;
                    continue;
                }
                Part::Tilde(prefix) => {
                    match self.tilde(prefix)? {
                        Some(folder) => fields.add_quoted(&folder)?,
                        None => fields.add_unquoted(&Text::concat(&[b"~", prefix])?)?,
                    }
                    fields.exists = true;
                    continue;
                }
                Part::Subscript(inner) => {
                    self.add_literal(b"[", within, fields)?;
                    self.expand_parts(inner, within, fields)?;
                    self.add_literal(b"]", within, fields)?;
                    continue;
                }
                Part::Parameter(expansion) => match self.peek(part) {
                    // Whether an empty value makes a field depends on its operator.
                    Some(piece) if !piece.is_empty() => piece.to_text()?,
                    _ => {
                        self.expand_parameter(expansion, within, fields)?;
                        continue;
                    }
                },
                Part::Process { reads_output, body } => {
                    fields.add_quoted(&self.substitute_process(*reads_output, body)?)?;
                    continue;
                }
                Part::Variable(name) => match self.state.variables.plain_scalar(name) {
                    Some(value) => value,
                    None => {
                        self.add_variable(name, within, fields)?;
                        continue;
                    }
                },
                Part::Command(list) => self.substitute_command(list)?,

                Part::Arithmetic(expression) => self.evaluate(expression)?.into(),
                Part::Invalid(message) => return Err(Flow::complaint(message)),
            };
            self.add_result(&result, within, fields)?;
        }
        Ok(())
    }

    /// Adds `$name`, which a name reference can make a whole array.
    fn add_variable(&mut self, name: &Name, within: Within, fields: &mut Fields) -> Outcome<()> {
        if let Some((list, spread)) = self.referenced_elements(name)? {
            return self.add_list(&list, spread, within, fields);
        }
        let value = self.required_scalar(name)?;
        self.add_result(&value, within, fields)
    }

    fn tilde(&mut self, prefix: &[u8]) -> Outcome<Option<Text>> {
        let identity = self.process.identity();
        Ok(match prefix {
            b"" => Some(
                self.setting("HOME")?
                    .map_or_else(|| Text::new(identity.home().as_bytes()), Ok)?,
            ),
            b"+" => self.setting("PWD")?,
            b"-" => self.setting("OLDPWD")?,
            b"root" => Some(Text::short(b"/root")),
            user if user == identity.user.as_bytes() => {
                Some(Text::new(identity.home().as_bytes())?)
            }
            _ => {
                let directories = self.directories()?;
                stack_entry(prefix, directories.len())
                    .and_then(|index| directories.get(index).cloned())
            }
        })
    }
}
