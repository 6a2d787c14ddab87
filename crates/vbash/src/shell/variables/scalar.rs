//! `name=word`, with as few copies and allocations as the word allows.

use super::Value;
use crate::shell::expand::{Piece, is_whole_value};
use crate::shell::{Outcome, Shell};
use crate::syntax::tree::{Part, inside_quotes};
use crate::text::{self, Name, Text};

/// A longer value takes over the buffer that it was built in.
const LONGEST_COPIED: usize = 1024;

impl Shell<'_> {
    /// Expands a word, and assigns it to a variable.
    pub(super) fn assign_word(&mut self, name: &Name, parts: &[Part], append: bool) -> Outcome<()> {
        if let ([Part::Arithmetic(expression)], false) = (parts, append) {
            let number = self.evaluate(expression)?;
            return self.assign_integer(name, number);
        }
        let text = match self.peek_unsplit(parts) {
            Some(Piece::Slice(bytes)) => Text::inline(bytes),
            Some(piece) => Some(piece.to_text()?),
            None if is_whole_value(parts) => Some(self.join_parts(parts)?),
            None => None,
        };
        match text {
            Some(text) => self.assign_named(name, text, append),
            None => self.assign_joined(name, parts, append),
        }
    }

    #[inline(never)]
    fn assign_joined(&mut self, name: &Name, parts: &[Part], mut append: bool) -> Outcome<()> {
        let mut buffer = self.scratch.buffers.take();
        match self.tail_after_itself(name, parts).filter(|_| !append) {
            Some(tail) => {
                self.write_unsplit(tail, &mut buffer)?;
                append = true;
            }
            None => self.write_unsplit(parts, &mut buffer)?,
        }
        if buffer.len() > LONGEST_COPIED {
            return self.assign_named(name, Text::from_buffer(buffer)?, append);
        }
        self.assign_bytes(name, &buffer, append)?;
        self.scratch.buffers.give(buffer);
        Ok(())
    }

    /// What `name="$name..."` adds to a long string, if finding that changes nothing. Appending it in place keeps a
    /// loop of these linear.
    fn tail_after_itself<'a>(&mut self, name: &Name, parts: &'a [Part]) -> Option<&'a [Part]> {
        let [Part::Variable(first), tail @ ..] = inside_quotes(parts) else {
            return None;
        };
        let is_long = first == name
            && matches!(self.plain_mut(name), Some(Value::Text(text)) if text.heap_bytes() > 0);
        let is_pure = |part| self.peek_unsplit(std::slice::from_ref(part)).is_some();
        (is_long && tail.iter().all(is_pure)).then_some(tail)
    }

    /// Assigns bytes, in the allocation of the old value where that will do.
    pub(in crate::shell) fn assign_bytes(
        &mut self,
        name: &Name,
        bytes: &[u8],
        append: bool,
    ) -> Outcome<()> {
        if let Some(text) = Text::inline(bytes) {
            return self.assign_named(name, text, append);
        }
        match self.plain_mut(name) {
            Some(Value::Text(old)) if bytes.len() <= LONGEST_COPIED => {
                text::check_room_to_keep()?;
                if append {
                    old.append(bytes)?;
                } else {
                    old.overwrite(bytes)?;
                }
                Ok(())
            }
            _ => self.assign_named(name, Text::new(bytes)?, append),
        }
    }
}
