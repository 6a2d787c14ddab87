//! The operators of `${...}` that change a value, or each value of a list.

use vbash_kernel::{Result, tick, tick_bytes};

use super::{CompiledPattern, Matching, Purpose, Within, parameter::Found};
use crate::shell::{Flag, Outcome, Shell};
use crate::syntax::tree::{Anchor, CaseChange, Operator, Part, PatternWord};
use crate::text::{Buffer, Text};

/// Each character's bytes. A byte that is not valid UTF-8 counts as a character.
pub(in crate::shell) fn characters(mut text: &[u8], is_utf8: bool) -> impl Iterator<Item = &[u8]> {
    std::iter::from_fn(move || {
        let length = match bstr::decode_utf8(text) {
            (Some(_), length) if is_utf8 => length,
            _ => 1,
        };
        let (character, rest) = text.split_at_checked(length)?;
        text = rest;
        Some(character)
    })
}

/// Changes the case of the first character, or of `all`, where `applies` agrees.
pub(in crate::shell) fn change_case(
    text: &[u8],
    change: CaseChange,
    all: bool,
    is_utf8: bool,
    applies: impl Fn(&[u8]) -> Result<bool>,
) -> Result<Text> {
    fn single(mut mapping: impl ExactSizeIterator<Item = char>) -> Option<char> {
        if mapping.len() == 1 {
            mapping.next()
        } else {
            None
        }
    }
    let mut changed = Buffer::default();
    changed.reserve(text.len())?;
    for (index, bytes) in characters(text, is_utf8).enumerate() {
        tick()?;
        let character = bstr::decode_utf8(bytes).0.filter(|_| all || index == 0);
        let mapped = character.and_then(|character| match change {
            CaseChange::Lower => single(character.to_lowercase()),
            CaseChange::Toggle if character.is_uppercase() => single(character.to_lowercase()),
            _ => single(character.to_uppercase()),
        });
        match mapped {
            Some(mapped) if applies(bytes)? => {
                changed.extend(mapped.encode_utf8(&mut [0; 4]).as_bytes())?
            }
            _ => changed.extend(bytes)?,
        }
    }
    Text::from_buffer(changed)
}

impl Found {
    pub(super) fn map(mut self, mut change: impl FnMut(&Text) -> Outcome<Text>) -> Outcome<Self> {
        let texts = match &mut self {
            Self::Nothing => &mut [],
            Self::One(text) => std::slice::from_mut(text),
            Self::List(list, _) => &mut list[..],
        };
        for text in texts {
            tick_bytes(text.len())?;
            *text = change(text)?;
        }
        Ok(self)
    }
}

/// Bash tries only substrings as long as a pattern with no `*`, and takes `[^]]` for two characters: so it finds none.
fn is_mismeasured(pattern: &[u8]) -> bool {
    pattern
        .windows(4)
        .any(|window| matches!(window, b"[^]]" | b"[!]]"))
        && !pattern.iter().any(|byte| b"*(".contains(byte))
}

/// What replaces a match.
struct Replacement {
    text: Text,
    /// Whether `&` stands for the match, and a backslash quotes.
    is_template: bool,
}

impl Replacement {
    fn write(&self, matched: &[u8], output: &mut Buffer) -> Result<()> {
        if !self.is_template {
            return output.extend(&self.text);
        }
        let mut bytes = self.text.iter().copied().peekable();
        while let Some(byte) = bytes.next() {
            tick()?;
            match byte {
                b'&' => output.extend(matched)?,
                b'\\' => output.push(
                    bytes
                        .next_if(|next| matches!(next, b'&' | b'\\'))
                        .unwrap_or(byte),
                )?,
                _ => output.push(byte)?,
            }
        }
        Ok(())
    }

    fn apply(
        &self,
        text: &[u8],
        pattern: &CompiledPattern,
        anchor: Anchor,
        output: &mut Buffer,
    ) -> Result<()> {
        let mut rest = text;
        loop {
            let found = match anchor {
                Anchor::Start => pattern.prefix(rest, true)?.map(|end| 0..end),
                Anchor::End => pattern.suffix(rest, true)?.map(|start| start..rest.len()),
                _ if pattern.text().is_empty() => None,
                _ => pattern.find(rest, 0)?,
            };
            let Some(found) = found else { break };
            output.extend(&rest[..found.start])?;
            self.write(&rest[found.clone()], output)?;
            rest = &rest[found.end..];
            if anchor == Anchor::Every && found.is_empty() {
                let passed = characters(rest, pattern.is_utf8())
                    .next()
                    .unwrap_or_default();
                output.extend(passed)?;
                rest = &rest[passed.len()..];
            }
            if anchor != Anchor::Every || rest.is_empty() {
                break;
            }
            tick()?;
        }
        output.extend(rest)
    }
}

impl Shell<'_> {
    pub(super) fn apply_operator(&mut self, operator: &Operator, found: Found) -> Outcome<Found> {
        match (operator, &found) {
            (Operator::Length, Found::One(text)) => {
                tick_bytes(text.len())?;
                let length = if text.is_ascii() {
                    text.len()
                } else {
                    characters(text, self.is_utf8()).count()
                };
                Ok(Found::One(Text::from(length as i64)))
            }
            (Operator::Length, _) => Ok(Found::One(Text::from(0))),
            (_, Found::Nothing) => Ok(found),
            (Operator::Slice { offset, length }, Found::One(text)) => {
                Ok(self.substring(text, offset, length.as_deref())?.into())
            }
            (Operator::Slice { offset, length }, _) => found.map(|text| {
                Ok(self
                    .substring(text, offset, length.as_deref())?
                    .unwrap_or_default())
            }),
            (Operator::Strip { .. }, Found::One(text)) if text.is_empty() => Ok(found),
            (
                Operator::Strip {
                    suffix,
                    longest,
                    pattern,
                },
                _,
            ) => {
                let pattern = self.pattern(pattern, Matching::Strip)?;
                found.map(|text| {
                    let kept = if *suffix {
                        pattern.suffix(text, *longest)?.map(|start| &text[..start])
                    } else {
                        pattern.prefix(text, *longest)?.map(|end| &text[end..])
                    };
                    Ok(kept.map_or_else(|| Ok(text.clone()), Text::new)?)
                })
            }
            (
                Operator::Replace {
                    anchor,
                    pattern,
                    replacement,
                },
                _,
            ) => self.replace(found, *anchor, pattern, replacement),
            (
                Operator::ChangeCase {
                    change,
                    all,
                    pattern,
                    ..
                },
                _,
            ) => {
                let pattern = pattern
                    .as_ref()
                    .map(|pattern| self.pattern(pattern, Matching::Strip))
                    .transpose()?;
                let applies = |character: &[u8]| {
                    pattern
                        .as_ref()
                        .map_or(Ok(true), |pattern| pattern.matches(character))
                };
                found.map(|text| {
                    Ok(change_case(
                        text,
                        *change,
                        *all,
                        !text.is_ascii() && self.is_utf8(),
                        applies,
                    )?)
                })
            }
            _ => Ok(found),
        }
    }

    fn replace(
        &mut self,
        found: Found,
        mut anchor: Anchor,
        word: &PatternWord,
        replacement: &[Part],
    ) -> Outcome<Found> {
        let pattern = if anchor == Anchor::First && word.compiled.is_none() {
            // An expansion can supply the anchor too.
            let mut text = self.expand_for(Purpose::Pattern, &word.parts, Within::Word)?;
            if let [mark @ (b'#' | b'%'), rest @ ..] = &*text {
                (anchor, text) = (
                    if *mark == b'#' {
                        Anchor::Start
                    } else {
                        Anchor::End
                    },
                    Text::new(rest)?,
                );
            }
            self.pattern_from_text(text, Matching::Case)?
        } else {
            self.pattern(word, Matching::Case)?
        };
        if is_mismeasured(pattern.text()) {
            return Ok(found);
        }
        let has_templates = self.is_on(Flag::PatsubReplacement);
        let text = self.expand_for(
            if has_templates {
                Purpose::Replacement
            } else {
                Purpose::Text
            },
            replacement,
            Within::Word,
        )?;
        let replacement = Replacement {
            is_template: has_templates && text.iter().any(|byte| matches!(byte, b'&' | b'\\')),
            text,
        };
        found.map(|text| {
            self.build_text(|_, output| Ok(replacement.apply(text, &pattern, anchor, output)?))
        })
    }
}
