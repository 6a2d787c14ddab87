//! Fills the holes that expansions leave in an expression.

use bstr::ByteSlice;
use smallvec::SmallVec;
use vbash_kernel::Result;

use crate::shell::{Outcome, Shell};
use crate::syntax::{
    arithmetic::{self, HOLE, Program},
    tree::{Arithmetic, Part},
};
use crate::text::{Buffer, Text, plain_integer};

/// What an expansion inside an expression gave.
pub(super) enum Filling {
    Integer(i64),
    /// Text that becomes part of the expression.
    Text(Text),
    /// A whole subscript, which is not expanded again.
    Key(Text),
}

pub(super) type Fillings = SmallVec<[Filling; 3]>;

/// Whether a negative number in a hole might make another token: `x-$k` becomes `x--2`.
pub(super) fn joins_minus(program: &Program) -> bool {
    program.text.contains_str([b'-', HOLE])
}

/// Puts the fillings into an expression's text. Subscripts stay holes if `keep_keys`.
pub(super) fn fill(template: &[u8], fillings: &[Filling], keep_keys: bool) -> Result<Text> {
    let mut text = Buffer::default();
    let mut fillings = fillings.iter();
    for piece in template.split(|&byte| byte == HOLE) {
        text.extend(piece)?;
        match fillings.next() {
            Some(Filling::Integer(number)) => text.put_integer(*number)?,
            Some(Filling::Key(_)) if keep_keys => text.push(HOLE)?,
            Some(Filling::Text(piece) | Filling::Key(piece)) => text.extend(piece)?,
            None => {}
        }
    }
    Text::from_buffer(text)
}

impl Shell<'_> {
    pub(super) fn evaluate_filled(
        &mut self,
        expression: &Arithmetic,
        mut fillings: Fillings,
    ) -> Outcome<i64> {
        let changes_tokens = |filling: &Filling, program: &Program| match filling {
            Filling::Integer(number) => *number < 0 && joins_minus(program),
            other => matches!(other, Filling::Text(_)),
        };
        if let Some(program) = &expression.program
            && !fillings
                .iter()
                .any(|filling| changes_tokens(filling, program))
        {
            return self.execute(program, &fillings);
        }
        let mut template = Buffer::default();
        arithmetic::write_template(&expression.parts, &mut template)?;
        let text = fill(&template, &fillings, true)?;
        fillings.retain(|filling| matches!(filling, Filling::Key(_)));
        let program = self.compile(text)?;
        self.execute(&program, &fillings)
    }

    pub(super) fn expand_holes(&mut self, parts: &[Part], fillings: &mut Fillings) -> Outcome<()> {
        for part in parts {
            match part {
                Part::Literal(_) | Part::SingleQuoted(_) | Part::Escaped(_) | Part::Tilde(_) => {}
                Part::DoubleQuoted(inner) => self.expand_holes(inner, fillings)?,
                Part::Subscript(inner) if arithmetic::is_bare(inner) => {}
                Part::Subscript(inner) => fillings.push(Filling::Key(
                    self.expand_to_text(inner)
                        .map_err(|flow| self.abandon(flow))?,
                )),
                _ => {
                    let text = self
                        .expand_to_text(std::slice::from_ref(part))
                        .map_err(|flow| self.abandon(flow))?;
                    fillings
                        .push(plain_integer(&text).map_or(Filling::Text(text), Filling::Integer));
                }
            }
        }
        Ok(())
    }
}
