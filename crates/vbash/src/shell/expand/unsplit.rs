//! Expands words that stay whole, as the value of an assignment does, straight into one buffer.

use std::mem::take;

use vbash_kernel::{Result, tick, tick_bytes};

use super::{Fields, Piece, Purpose, Within};
use crate::shell::{Flag, Outcome, Shell};
use crate::syntax::{
    affix::Affix,
    tree::{Anchor, CaseChange, Expansion, Operator, Parameter, Part},
};
use crate::text::Buffer;

fn replace(
    mut text: &[u8],
    affix: &Affix,
    replacement: &[u8],
    every: bool,
    output: &mut Buffer,
) -> Result<()> {
    while let Some(start) = affix.first_in(text) {
        tick_bytes(start + replacement.len())?;
        output.extend(&text[..start])?;
        output.extend(replacement)?;
        text = &text[start + affix.literal.len()..];
        if !every {
            break;
        }
    }
    tick_bytes(text.len())?;
    output.extend(text)
}

impl Shell<'_> {
    /// Appends what a word gives without splitting or globbing.
    #[inline]
    pub(in crate::shell) fn write_unsplit(
        &mut self,
        parts: &[Part],
        output: &mut Buffer,
    ) -> Outcome<()> {
        match parts {
            [Part::DoubleQuoted(inner)] => self.write_parts(inner, Within::Quotes, output),
            _ => self.write_parts(parts, Within::Word, output),
        }
    }

    fn write_parts(&mut self, parts: &[Part], within: Within, output: &mut Buffer) -> Outcome<()> {
        for part in parts {
            if let Some(piece) = self.peek(part) {
                piece.write(output)?;
                continue;
            }
            tick()?;
            match part {
                Part::DoubleQuoted(inner) => self.write_parts(inner, Within::Quotes, output)?,
                Part::Parameter(expansion) if self.write_changed(expansion, output)? => {}
                _ => {
                    let mut fields = Fields::new(Purpose::Text, take(output));
                    self.expand_parts(std::slice::from_ref(part), within, &mut fields)?;
                    *output = fields.text;
                }
            }
        }
        Ok(())
    }

    /// Appends the usual changes of case and replacements. Gives false, having done nothing, for anything else.
    fn write_changed(&self, expansion: &Expansion, output: &mut Buffer) -> Result<bool> {
        let text = match self.peek_parameter(&expansion.parameter) {
            Some(Some(Piece::Whole(text))) if !expansion.indirect => text,
            _ => return Ok(false),
        };
        match &expansion.operator {
            Operator::ChangeCase {
                change: change @ (CaseChange::Upper | CaseChange::Lower),
                all: true,
                pattern: None,
                ..
            } if text.is_ascii() => {
                tick_bytes(text.len())?;
                let start = output.len();
                output.extend(text)?;
                if *change == CaseChange::Upper {
                    output[start..].make_ascii_uppercase();
                } else {
                    output[start..].make_ascii_lowercase();
                }
            }
            Operator::Replace {
                anchor: anchor @ (Anchor::First | Anchor::Every),
                pattern,
                replacement,
            } if !self.is_on(Flag::Nocasematch) => {
                let (Some(affix), Some(replacement)) =
                    (self.peek_affix(pattern), self.peek_unsplit(replacement))
                else {
                    return Ok(false);
                };
                let mut digits = itoa::Buffer::new();
                let replacement = replacement.bytes(&mut digits);
                tick_bytes(replacement.len())?;
                // An expansion can supply an anchor, and `&` can stand for the match.
                if affix.star_before
                    || affix.star_after
                    || matches!(*affix.literal, [] | [b'#' | b'%', ..])
                    || replacement.iter().any(|byte| matches!(byte, b'&' | b'\\'))
                {
                    return Ok(false);
                }
                replace(text, &affix, replacement, *anchor == Anchor::Every, output)?;
            }
            _ => return Ok(false),
        }
        Ok(true)
    }

    /// Whether a part surely gives no list, so that in double quotes it makes no field of its own.
    pub(super) fn is_single(&self, part: &Part) -> bool {
        let is_direct = |name| {
            let variable = self.state.variables.get(name);
            !variable.is_some_and(|variable| variable.is_reference())
        };
        match part {
            Part::Literal(_) | Part::Escaped(_) | Part::Command(_) | Part::Arithmetic(_) => true,
            Part::Variable(name) => is_direct(name),
            Part::Parameter(expansion) if !expansion.indirect => {
                match (&expansion.parameter, &expansion.operator) {
                    (_, Operator::Length) => true,
                    (Parameter::Elements(..) | Parameter::Arguments(_), _) => false,
                    (
                        _,
                        Operator::None
                        | Operator::Slice { .. }
                        | Operator::Strip { .. }
                        | Operator::Replace { .. }
                        | Operator::ChangeCase { .. },
                    ) => true,
                    _ => false,
                }
            }
            _ => false,
        }
    }
}
