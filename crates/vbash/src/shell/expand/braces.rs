//! Brace expansion.

use vbash_kernel::tick;

use crate::shell::{Outcome, Shell, Words};
use crate::syntax::{
    braces::{Braces, Piece, Sequence, SequenceStyle},
    parse,
};
use crate::text::{Buffer, Charge, Text};

/// The pieces that are still to come after the current choice.
struct Rest<'a> {
    pieces: &'a [Piece],
    outer: Option<&'a Rest<'a>>,
}

type Emit<'a> = dyn FnMut(&[u8]) -> Outcome<()> + 'a;

fn generate(rest: &Rest, word: &mut Buffer, emit: &mut Emit) -> Outcome<()> {
    tick()?;
    let Some((piece, later)) = rest.pieces.split_first() else {
        return match rest.outer {
            Some(outer) => generate(outer, word, emit),
            None => emit(word),
        };
    };
    let (later, length) = (
        Rest {
            pieces: later,
            outer: rest.outer,
        },
        word.len(),
    );
    match piece {
        Piece::Text(text) => {
            word.extend(text)?;
            generate(&later, word, emit)
        }
        Piece::Choice(choices) => choices.iter().try_for_each(|pieces| {
            word.truncate(length);
            generate(
                &Rest {
                    pieces,
                    outer: Some(&later),
                },
                word,
                emit,
            )
        }),
        Piece::Sequence(Sequence {
            first,
            last,
            step,
            style,
        }) => (0..=first.abs_diff(*last) / step).try_for_each(|count| {
            let value = if first <= last {
                first.wrapping_add_unsigned(count * step)
            } else {
                first.wrapping_sub_unsigned(count * step)
            };
            word.truncate(length);
            match *style {
                SequenceStyle::Letters if value == i64::from(b'\\') => word.extend(b"''")?,
                SequenceStyle::Letters if value == i64::from(b'`') && later.pieces.is_empty() => {
                    word.extend(b"\\`")?
                }
                SequenceStyle::Letters => word.push(value as u8)?,
                SequenceStyle::Numbers { width } => {
                    let digits = Text::from(value);
                    let (sign, digits) = digits.split_at(usize::from(value < 0));
                    word.extend(sign)?;
                    (sign.len() + digits.len()..width).try_for_each(|_| word.push(b'0'))?;
                    word.extend(digits)?;
                }
            }
            generate(&later, word, emit)
        }),
    }
}

impl Shell<'_> {
    pub(super) fn expand_braces(&mut self, braces: &Braces, output: &mut Words) -> Outcome<()> {
        generate(
            &Rest {
                pieces: &braces.pieces,
                outer: None,
            },
            &mut Buffer::default(),
            &mut |text| match text {
                [] => Ok(()),
                _ if braces.plain => Ok(output.push(Text::new(text)?)?),
                _ => {
                    let mut charge = Charge::default();
                    self.expand_to_fields(&parse::word(text, &mut charge)?.parts, output)
                }
            },
        )
    }
}
