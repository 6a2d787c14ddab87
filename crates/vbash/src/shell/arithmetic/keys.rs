//! Keeps a subscript that has been expanded from being expanded again, where a word is evaluated as arithmetic.

use bstr::ByteSlice;
use vbash_kernel::{Result, tick};

use super::holes::{Filling, Fillings, fill};
use crate::shell::{Flag, Outcome, Shell, variables::Subscript};
use crate::syntax::{
    arithmetic::HOLE,
    tree::{Part, Word},
};
use crate::text::{Buffer, Charge, Name, Text, is_identifier, is_name_byte};

/// An expanded operand of `[[ ]]`, with a hole for each subscript that held an expansion or quotes.
pub(in crate::shell) struct Operand {
    template: Text,
    keys: Fillings,
}

impl Operand {
    pub fn text(&self) -> Result<Text> {
        if self.keys.is_empty() {
            return Ok(self.template.clone());
        }
        fill(&self.template, &self.keys, false)
    }
}

#[derive(Default)]
struct Builder {
    template: Buffer,
    keys: Fillings,
    /// How many of the word's own brackets are open.
    depth: usize,
    /// Where the open subscript starts in the template.
    start: usize,
    /// Whether that subscript is more than literal text.
    is_expanded: bool,
}

impl Builder {
    fn add_literal(&mut self, text: &[u8]) -> Result<()> {
        for &byte in text {
            tick()?;
            match (byte, self.depth) {
                (b'[', 0) => {
                    self.depth = 1;
                    self.start = self.template.len() + 1;
                    self.is_expanded = false;
                }
                (b'[', _) => self.depth += 1,
                (b']', 1) if self.is_expanded => {
                    self.depth = 0;
                    self.keys
                        .push(Filling::Key(Text::new(&self.template[self.start..])?));
                    self.template.truncate(self.start);
                    self.template.push(HOLE)?;
                }
                (b']', 1..) => self.depth -= 1,
                _ => {}
            }
            self.template.push(byte)?;
        }
        Ok(())
    }
}

impl Shell<'_> {
    pub(in crate::shell) fn expand_operand(&mut self, word: &Word) -> Outcome<Operand> {
        if !word.source.contains(&b'[') {
            return Ok(Operand {
                template: self.expand_word_to_text(word)?,
                keys: Fillings::new(),
            });
        }
        let mut builder = Builder::default();
        self.add_to_operand(&word.parts, &mut builder)?;
        Ok(Operand {
            template: Text::from_buffer(builder.template)?,
            keys: builder.keys,
        })
    }

    fn add_to_operand(&mut self, parts: &[Part], builder: &mut Builder) -> Outcome<()> {
        for part in parts {
            match part {
                Part::Literal(text) => builder.add_literal(text)?,
                Part::DoubleQuoted(inner) if builder.depth == 0 => {
                    self.add_to_operand(inner, builder)?
                }
                _ => {
                    builder
                        .template
                        .extend(&self.expand_to_text(std::slice::from_ref(part))?)?;
                    builder.is_expanded = true;
                }
            }
        }
        Ok(())
    }

    #[inline]
    pub(in crate::shell) fn evaluate_operand(&mut self, operand: &Operand) -> Outcome<i64> {
        if operand.keys.is_empty() {
            return self.evaluate_text(&operand.template);
        }
        let program = self.compile(operand.template.clone())?;
        self.execute(&program, &operand.keys)
    }

    /// `[[ -v ]]`
    pub(in crate::shell) fn is_operand_set(&mut self, operand: &Operand) -> Outcome<bool> {
        match (
            operand.template.strip_suffix(&[b'[', HOLE, b']']),
            &*operand.keys,
        ) {
            (Some(name), [Filling::Key(key)]) if is_identifier(name) => {
                self.has_element(&Name::new(name)?, Subscript::Expanded(key))
            }
            _ => self.is_parameter_set(&operand.text()?),
        }
    }

    /// Evaluates an argument of `let`. Under `assoc_expand_once`, a key is all the text up to the first bracket.
    pub(in crate::shell) fn evaluate_argument(&mut self, text: &Text) -> Outcome<i64> {
        if !self.is_on(Flag::AssocExpandOnce) {
            return self.evaluate_text(text);
        }
        let mut template = Buffer::default();
        let mut keys = Fillings::new();
        let mut charge = Charge::default();
        let mut rest = &**text;
        while let Some((before, after)) = rest.split_once_str("[") {
            tick()?;
            template.put(&[before, b"["])?;
            rest = after;
            let name_length = before
                .iter()
                .rev()
                .take_while(|&&byte| is_name_byte(byte))
                .count();
            if let Some(end) = rest.find_byte(b']')
                && self.is_associative(&before[before.len() - name_length..])
            {
                charge.grow(2 * size_of::<Filling>())?;
                keys.push(Filling::Key(Text::new(&rest[..end])?));
                template.push(HOLE)?;
                rest = &rest[end..];
            }
        }
        template.extend(rest)?;
        self.evaluate_operand(&Operand {
            template: Text::from_buffer(template)?,
            keys,
        })
    }
}
