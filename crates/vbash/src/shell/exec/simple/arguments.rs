//! Expands a simple command's words, and binds the assignments among them.

use crate::shell::{
    Flag, Outcome, Shell, Words,
    variables::{ArrayValue, split_reference},
};
use crate::syntax::{
    parse,
    tree::{Argument, AssignedValue, Shape, SimpleCommand, Word},
};
use crate::text::{Name, Text, is_identifier, leading_identifier};

/// A `name=( ... )` argument. Only its name is among the command's words.
pub(in crate::shell) struct ArrayArgument {
    /// How many words follow it.
    pub from_end: usize,
    pub append: bool,
    pub value: ArrayValue,
}

/// Whether a word is written as `name[subscript]` or as an assignment to that.
#[inline]
fn is_element(word: &Word) -> bool {
    let name = leading_identifier(&word.source);
    if name.is_empty() || word.source.get(name.len()) != Some(&b'[') {
        return false;
    }
    split_reference(&word.source).is_some() || parse::assignment_operator(&word.source).is_some()
}

/// Whether `set -k` takes an argument for an assignment.
fn is_keyword(word: &Word) -> bool {
    parse::assignment_operator(&word.source)
        .is_some_and(|operator| is_identifier(&word.source[..operator.start]))
}

impl Shell<'_> {
    #[inline]
    pub(super) fn expand_arguments(
        &mut self,
        command: &SimpleCommand,
        words: &mut Words,
    ) -> Outcome<Vec<ArrayArgument>> {
        self.written_elements.clear();
        if command.shape == Shape::General || self.is_on(Flag::Keyword) {
            return self.expand_any_arguments(command, words);
        }
        for argument in &command.arguments {
            match argument {
                Argument::Word(word) => self.expand_word(word, words)?,
                Argument::Declaration(word) => words.push(self.expand_word_to_text(word)?)?,
                Argument::Array(_) => {}
            }
        }
        Ok(Vec::new())
    }

    #[inline(never)]
    fn expand_any_arguments(
        &mut self,
        command: &SimpleCommand,
        words: &mut Words,
    ) -> Outcome<Vec<ArrayArgument>> {
        let mut arrays = Vec::new();
        for argument in &command.arguments {
            match argument {
                Argument::Word(word) | Argument::Declaration(word)
                    if self.is_on(Flag::Keyword) && is_keyword(word) => {}
                Argument::Word(word) if is_element(word) => {
                    let count = words.len();
                    self.expand_word(word, words)?;
                    if let [element] = &words[count..] {
                        self.written_elements.push(element.clone());
                    }
                }
                Argument::Word(word) => self.expand_word(word, words)?,
                Argument::Declaration(word) if word.braces.is_some() => {
                    self.expand_word(word, words)?
                }
                Argument::Declaration(word) => {
                    let declaration = self.expand_word_to_text(word)?;
                    if is_element(word) {
                        self.written_elements.push(declaration.clone());
                    }
                    words.push(declaration)?
                }
                Argument::Array(assignment) => {
                    let AssignedValue::Array(items) = &assignment.value else {
                        continue;
                    };
                    let is_associative = words
                        .iter()
                        .any(|word| word.starts_with(b"-") && word.contains(&b'A'))
                        || (words[0] != *"local"
                            && self
                                .state
                                .variables
                                .get(&assignment.name)
                                .is_some_and(|old| old.value.is_associative()));
                    let value = self.expand_array(items, is_associative)?;
                    self.trace_array(assignment, &value)?;
                    words.push(assignment.name.text().clone())?;
                    arrays.push(ArrayArgument {
                        from_end: words.len(),
                        append: assignment.append,
                        value,
                    });
                }
            }
        }
        arrays
            .iter_mut()
            .for_each(|array| array.from_end = words.len() - array.from_end);
        Ok(arrays)
    }

    /// Binds the assignments in front of a command, and under `set -k` those among its arguments.
    /// Gives false if one of the variables is read-only.
    pub(super) fn bind_assignments(&mut self, command: &SimpleCommand) -> Outcome<bool> {
        let mut are_bound = true;
        for assignment in &command.assignments {
            are_bound &= self.assign_temporary(assignment)?;
        }
        if !self.is_on(Flag::Keyword) {
            return Ok(are_bound);
        }
        for argument in &command.arguments {
            if let Argument::Word(word) | Argument::Declaration(word) = argument
                && is_keyword(word)
                && let Some(operator) = parse::assignment_operator(&word.source)
            {
                let text = self.expand_word_to_text(word)?;
                let name = Name::new(&text[..operator.start])?;
                are_bound &= self.bind_temporary(
                    &name,
                    Text::new(&text[operator.end..])?,
                    operator.len() > 1,
                )?;
            }
        }
        Ok(are_bound)
    }
}
