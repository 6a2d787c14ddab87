//! Both files in one, through `-D` or the group and line formats. A malformed directive stands for itself.

use std::ops::Range;

use vbash_toolkit::diff::{chomp, leading_number};
use vbash_toolkit::format::Spec;
use vbash_toolkit::framework::prelude::*;

use super::Printer;
use crate::diff::compare::options::set_text;

#[derive(Default)]
pub(in crate::diff) struct Formats {
    pub(in crate::diff) old_group: Option<Vec<u8>>,
    pub(in crate::diff) new_group: Option<Vec<u8>>,
    pub(in crate::diff) changed_group: Option<Vec<u8>>,
    pub(in crate::diff) unchanged_group: Option<Vec<u8>>,
    pub(in crate::diff) old_line: Option<Vec<u8>>,
    pub(in crate::diff) new_line: Option<Vec<u8>>,
    pub(in crate::diff) unchanged_line: Option<Vec<u8>>,
}

impl Formats {
    pub(in crate::diff) fn use_ifdef(&mut self, name: &[u8]) -> Result<()> {
        let name = name.replace("%", "%%");
        [
            (&mut self.unchanged_group, "%="),
            (&mut self.old_group, "#ifndef @\n%<#endif /* ! @ */\n"),
            (&mut self.new_group, "#ifdef @\n%>#endif /* @ */\n"),
            (
                &mut self.changed_group,
                "#ifndef @\n%<#else /* @ */\n%>#endif /* @ */\n",
            ),
        ]
        .into_iter()
        .try_for_each(|(slot, format)| set_text(slot, &format.as_bytes().replace("@", &name), "-D"))
    }

    pub(in crate::diff) fn prints_common_lines(&self) -> bool {
        match self.unchanged_group.as_deref() {
            None | Some(b"%=") => self
                .unchanged_line
                .as_ref()
                .is_none_or(|format| !format.is_empty()),
            Some(format) => !format.is_empty(),
        }
    }
}

struct Group {
    old: Range<usize>,
    new: Range<usize>,
}

impl Group {
    fn number(&self, letter: u8) -> Option<usize> {
        let lines = if letter.is_ascii_uppercase() {
            &self.new
        } else {
            &self.old
        };
        let index = b"eflmn".find_byte(letter.to_ascii_lowercase())?;
        Some(
            [
                lines.start,
                lines.start + 1,
                lines.end,
                lines.end + 1,
                lines.len(),
            ][index],
        )
    }

    /// Whether the `A=B?` at the start of `text` holds, and what follows it.
    fn test<'t>(&self, text: &'t [u8]) -> Option<(bool, &'t [u8])> {
        let operand = |text: &'t [u8]| {
            leading_number(text).or_else(|| Some((self.number(*text.first()?)?, &text[1..])))
        };
        let (left, rest) = operand(text)?;
        let (right, rest) = operand(rest.strip_prefix(b"=")?)?;
        Some((left == right, rest.strip_prefix(b"?")?))
    }
}

impl Printer<'_> {
    pub(super) fn common_group(&self, old: Range<usize>, new: Range<usize>) -> Result<()> {
        if old.is_empty() && new.is_empty() {
            return Ok(());
        }
        let format = self
            .differ
            .settings
            .formats
            .unchanged_group
            .as_deref()
            .unwrap_or(b"%=");
        self.group(format, &Group { old, new }, None, true)
            .map(drop)
    }

    pub(super) fn changed_group(&self, old: Range<usize>, new: Range<usize>) -> Result<()> {
        let Formats {
            old_group,
            new_group,
            changed_group,
            ..
        } = &self.differ.settings.formats;
        let deleted = old_group
            .as_deref()
            .or(changed_group.as_deref())
            .unwrap_or(b"%<");
        let inserted = new_group
            .as_deref()
            .or(changed_group.as_deref())
            .unwrap_or(b"%>");
        let format = match (old.is_empty(), new.is_empty()) {
            (true, _) => inserted,
            (_, true) => deleted,
            _ => &changed_group
                .clone()
                .unwrap_or_else(|| [deleted, inserted].concat()),
        };
        self.group(format, &Group { old, new }, None, true)
            .map(drop)
    }

    /// Goes through `format` as far as `stop`, and gives what follows that.
    fn group<'t>(
        &self,
        mut format: &'t [u8],
        group: &Group,
        stop: Option<u8>,
        is_shown: bool,
    ) -> Result<&'t [u8]> {
        let formats = &self.differ.settings.formats;
        let lines = |format: &Option<Vec<u8>>, lines: &[&[u8]], range: &Range<usize>| {
            let mut shown = range.clone().filter(|_| is_shown);
            shown.try_for_each(|index| {
                self.line(
                    format.as_deref().unwrap_or(b"%l\n"),
                    lines[index],
                    index + 1,
                )
            })
        };
        loop {
            tick()?;
            format = match format {
                [] => return Ok(format),
                [byte, rest @ ..] if Some(*byte) == stop => return Ok(rest),
                [b'%', b'<', rest @ ..] => {
                    lines(&formats.old_line, self.old, &group.old).map(|()| rest)?
                }
                [b'%', b'>', rest @ ..] => {
                    lines(&formats.new_line, self.new, &group.new).map(|()| rest)?
                }
                [b'%', b'=', rest @ ..] => {
                    lines(&formats.unchanged_line, self.old, &group.old).map(|()| rest)?
                }
                _ => match format.strip_prefix(b"%(").and_then(|rest| group.test(rest)) {
                    Some((holds, rest)) => {
                        let rest = self.group(rest, group, Some(b':'), is_shown && holds)?;
                        self.group(rest, group, Some(b')'), is_shown && !holds)?
                    }
                    None => self.piece(format, is_shown, |letter| group.number(letter))?,
                },
            };
        }
    }

    fn line(&self, mut format: &[u8], line: &[u8], number: usize) -> Result<()> {
        loop {
            tick()?;
            format = match format {
                [] => return Ok(()),
                [b'%', b'l', rest @ ..] => self.text(chomp(line), b"").map(|()| rest)?,
                [b'%', b'L', rest @ ..] => self.text(line, b"").map(|()| rest)?,
                _ => self.piece(format, true, |letter| (letter == b'n').then_some(number))?,
            };
        }
    }

    /// Prints one byte or one number, and gives the rest of the format.
    fn piece<'t>(
        &self,
        format: &'t [u8],
        is_shown: bool,
        number: impl Fn(u8) -> Option<usize>,
    ) -> Result<&'t [u8]> {
        if let Some(directive) = format.strip_prefix(b"%")
            && let Some((spec, [conversion @ (b'd' | b'o' | b'x' | b'X'), letter, rest @ ..])) =
                Spec::parse(directive, || Err(Errno::Invalid.into())).optional()?
            && let Some(number) = number(*letter)
        {
            return if is_shown {
                spec.unsigned(*conversion, number as u64, &mut &*self.out)
            } else {
                Ok(())
            }
            .map(|()| rest);
        }
        let (byte, rest) = match format {
            [b'%', b'%', rest @ ..] => (b'%', rest),
            _ => format
                .strip_prefix(b"%c'")
                .and_then(character)
                .unwrap_or((format[0], &format[1..])),
        };
        if is_shown {
            self.out.byte(byte)
        } else {
            Ok(())
        }
        .map(|()| rest)
    }
}

/// `C'` or `\OOO'`
fn character(text: &[u8]) -> Option<(u8, &[u8])> {
    match text.split_once_str("'")? {
        ([b'\\', digits @ ..], rest) => {
            Some((u8::from_str_radix(digits.to_str().ok()?, 8).ok()?, rest))
        }
        (&[byte], rest) => Some((byte, rest)),
        _ => None,
    }
}
