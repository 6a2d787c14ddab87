//! Collects what a word's parts expand to: as one text, as a pattern, or split into fields.

use std::ops::Range;

use smallvec::SmallVec;
use vbash_kernel::{Result, tick, tick_bytes};

use super::{Separator, Within};
use crate::shell::{Flag, Outcome, Shell, Words};
use crate::syntax::tree::Spread;
use crate::text::{Buffer, Text};

pub(super) enum Purpose<'a> {
    /// Split into fields, and match each against file names.
    Split(&'a mut Words),
    Text,
    /// As `Text`, but most lists are joined by spaces.
    Document,
    /// For these three, what was quoted gets a backslash wherever it would otherwise be special.
    Pattern,
    Regex,
    Replacement,
}

pub(super) struct Fields<'a> {
    purpose: Purpose<'a>,
    /// The field being built.
    pub text: Buffer,
    /// Whether that field exists, which an empty one does if it was quoted.
    pub exists: bool,
    /// Whether an empty `"$@"` was in the current quotes, which then do not make a field.
    pub saw_empty_list: bool,
    /// Whether whitespace ended the last field, so that another separator makes no empty field.
    after_whitespace: bool,
    may_be_glob: bool,
    quoted: SmallVec<[Range<usize>; 2]>,
}

fn escape(text: &[u8], is_special: impl Fn(&u8) -> bool, output: &mut Buffer) -> Result<()> {
    for piece in text.split_inclusive(&is_special) {
        tick()?;
        match piece.split_last() {
            Some((last, before)) if is_special(last) => output.put(&[before, &[b'\\', *last]])?,
            _ => output.extend(piece)?,
        }
    }
    Ok(())
}

fn is_special_in_pattern(byte: &u8) -> bool {
    b"\\*?[]()|!^-+@#%".contains(byte)
}

/// Whether a regular expression that starts this way is inside `[...]`, where a backslash quotes nothing.
fn is_inside_brackets(regex: &[u8]) -> bool {
    let (mut open, mut index) = (None, 0);
    while let Some(&byte) = regex.get(index) {
        match (open, byte) {
            (None, b'\\') => index += 1,
            (None, b'[') => {
                open = Some(index + 1 + usize::from(regex.get(index + 1) == Some(&b'^')))
            }
            (Some(first), b']')
                if index > first
                    && !(regex[index - 1] == b':'
                        && regex[first..index].windows(2).any(|pair| pair == b"[:")) =>
            {
                open = None
            }
            _ => {}
        }
        index += 1;
    }
    open.is_some()
}

impl<'a> Fields<'a> {
    pub fn new(purpose: Purpose<'a>, text: Buffer) -> Self {
        Self {
            purpose,
            text,
            exists: false,
            saw_empty_list: false,
            after_whitespace: false,
            may_be_glob: false,
            quoted: SmallVec::new(),
        }
    }

    #[inline]
    pub fn add_quoted(&mut self, text: &[u8]) -> Result<()> {
        tick_bytes(text.len())?;
        match self.purpose {
            Purpose::Text | Purpose::Document => self.text.extend(text),
            Purpose::Split(_) => {
                let (start, end) = (self.text.len(), self.text.len() + text.len());
                match self.quoted.last_mut() {
                    Some(last) if last.end == start => last.end = end,
                    _ => self.quoted.push(start..end),
                }
                self.exists |= !text.is_empty();
                self.text.extend(text)
            }
            Purpose::Pattern => escape(text, is_special_in_pattern, &mut self.text),
            Purpose::Regex if is_inside_brackets(&self.text) => self.text.extend(text),
            Purpose::Regex => escape(text, |byte| b"\\.[()*+?{|^$".contains(byte), &mut self.text),
            Purpose::Replacement => {
                escape(text, |byte| matches!(byte, b'\\' | b'&'), &mut self.text)
            }
        }
    }

    #[inline]
    pub fn add_unquoted(&mut self, text: &[u8]) -> Result<()> {
        tick_bytes(text.len())?;
        if let Purpose::Split(_) = self.purpose {
            self.exists |= !text.is_empty();
            self.may_be_glob |= text
                .iter()
                .any(|byte| matches!(byte, b'*' | b'?' | b'[' | b'('));
        }
        self.text.extend(text)
    }

    pub fn splits(&self) -> bool {
        matches!(self.purpose, Purpose::Split(_))
    }

    pub fn is_document(&self) -> bool {
        matches!(self.purpose, Purpose::Document)
    }

    fn to_pattern(&self) -> Result<Buffer> {
        let (mut pattern, mut done) = (Buffer::default(), 0);
        for range in &self.quoted {
            pattern.extend(&self.text[done..range.start])?;
            escape(
                &self.text[range.clone()],
                is_special_in_pattern,
                &mut pattern,
            )?;
            done = range.end;
        }
        pattern.extend(&self.text[done..])?;
        Ok(pattern)
    }
}

impl Shell<'_> {
    #[inline]
    pub(super) fn add_literal(
        &mut self,
        text: &[u8],
        within: Within,
        fields: &mut Fields,
    ) -> Outcome<()> {
        if within == Within::Word {
            Ok(fields.add_unquoted(text)?)
        } else {
            self.add_result(text, within, fields)
        }
    }

    /// Adds what an expansion gave.
    #[inline]
    pub(super) fn add_result(
        &mut self,
        text: &[u8],
        within: Within,
        fields: &mut Fields,
    ) -> Outcome<()> {
        match within {
            Within::Quotes => Ok(fields.add_quoted(text)?),
            _ if fields.splits() => self.add_split(text, fields),
            _ => Ok(fields.add_unquoted(text)?),
        }
    }

    fn add_split(&mut self, mut text: &[u8], fields: &mut Fields) -> Outcome<()> {
        let separators = self.separators()?;
        while let Some((start, kind, length)) = separators.find(text) {
            fields.add_unquoted(&text[..start])?;
            text = &text[start + length..];
            if fields.exists || kind == Separator::Other {
                fields.exists |= !fields.after_whitespace;
                self.end_field(fields)?;
                fields.after_whitespace = kind == Separator::Whitespace;
            }
        }
        Ok(fields.add_unquoted(text)?)
    }

    /// Adds the elements of `$@`, `$*` or an array.
    pub(super) fn add_list(
        &mut self,
        list: &[Text],
        spread: Spread,
        within: Within,
        fields: &mut Fields,
    ) -> Outcome<()> {
        let separators = self.separators()?;
        // In `${name-$@}` bash parts the elements by spaces, which split them only if they are in `IFS`.
        if within == Within::Operand
            && spread == Spread::Separate
            && fields.splits()
            && !matches!(separators.first(), b"" | b" ")
        {
            for (index, element) in list.iter().enumerate() {
                if index > 0 {
                    self.add_split(b" ", fields)?;
                }
                fields.add_quoted(element)?;
                fields.exists |= list.len() > 1;
            }
            return Ok(());
        }
        let is_spaced = spread == Spread::Separate && !fields.splits();
        let joiner = if is_spaced { b" " } else { separators.first() };
        let are_fields = fields.splits()
            && if within == Within::Quotes {
                spread == Spread::Separate
            } else {
                joiner.is_empty()
            };
        fields.saw_empty_list |= are_fields && list.is_empty();
        for (index, element) in list.iter().enumerate() {
            if index > 0 && are_fields {
                self.end_field(fields)?;
            } else if index > 0 {
                self.add_result(joiner, within, fields)?;
            }
            let is_whole =
                are_fields && within == Within::Quotes && !fields.exists && index + 1 < list.len();
            if let (true, Purpose::Split(output)) = (is_whole, &mut fields.purpose) {
                tick()?;
                output.push(element.clone())?;
                continue;
            }
            self.add_result(element, within, fields)?;
            fields.exists |= within == Within::Quotes;
        }
        Ok(())
    }

    pub(super) fn end_field(&mut self, fields: &mut Fields) -> Outcome<()> {
        if !std::mem::take(&mut fields.exists) {
            return Ok(());
        }
        let pattern = if std::mem::take(&mut fields.may_be_glob) && !self.is_on(Flag::Noglob) {
            Some(fields.to_pattern()?)
        } else {
            None
        };
        if let Purpose::Split(output) = &mut fields.purpose {
            match pattern.filter(|pattern| self.is_glob(pattern)) {
                Some(pattern) => self.expand_pathnames(&pattern, &fields.text, output)?,
                None => output.push(Text::new(&fields.text)?)?,
            }
        }
        fields.text.clear();
        fields.quoted.clear();
        fields.after_whitespace = false;
        Ok(())
    }
}
