//! The hunks of unified, context and normal diffs.

use std::ops::Range;

use super::{Parser, line_range};
use crate::diff::patchfile::{Hunk, Line, Role};
use crate::framework::prelude::*;

/// Mailers drop the blank lines at the end of a text, so this many may be missing.
const MAX_LOST_LINES: usize = 3;

impl<'a> Parser<'a> {
    /// A line whose text was just taken, with the note about its newline that may follow.
    fn line(&mut self, role: Role, text: &'a [u8]) -> Line<'a> {
        let has_newline = !self.peek().is_some_and(|next| next.starts_with(b"\\"));
        self.next += usize::from(!has_newline);
        Line {
            role,
            text,
            has_newline,
        }
    }

    pub(super) fn unified_hunk(&mut self) -> Result<Option<Hunk<'a>>> {
        let Some(numbers) = self.peek().and_then(|line| line.strip_prefix(b"@@ -")) else {
            return Ok(None);
        };
        self.next += 1;
        let missing = || {
            Error::new(format!(
                "missing line number at line {}: @@ -{}\n",
                self.next,
                crate::format::shown(numbers)
            ))
        };
        let (old, rest) = counted_range(numbers).ok_or_else(missing)?;
        let rest = rest
            .trim_ascii_start()
            .strip_prefix(b"+")
            .ok_or_else(|| self.malformed())?;
        let (new, rest) = counted_range(rest).ok_or_else(missing)?;
        let rest = rest
            .trim_ascii_start()
            .strip_prefix(b"@")
            .ok_or_else(|| self.malformed())?;
        let (mut old_left, mut new_left) = (old.len(), new.len());
        let mut hunk = Hunk {
            old,
            new,
            heading: rest.strip_prefix(b"@").unwrap_or_default(),
            lines: Buffer::new(),
        };
        while old_left > 0 || new_left > 0 {
            let (role, text) = match self.take()? {
                None if new_left > MAX_LOST_LINES => {
                    return Err(Error::new("unexpected end of file in patch"));
                }
                None if old_left != new_left => {
                    return Err(Error::new(format_args!(
                        "malformed patch at line {}:  \n",
                        self.next
                    )));
                }
                None => (Role::Context, &b""[..]),
                Some([b'#', ..]) => continue,
                Some([b'-', text @ ..]) => (Role::Deleted, text),
                Some([b'+', text @ ..]) => (Role::Inserted, text),
                Some([b' ' | b'=', text @ ..] | text @ ([] | [b'\t', ..])) => (Role::Context, text),
                Some(_) => return Err(self.malformed()),
            };
            old_left = old_left
                .checked_sub(usize::from(role != Role::Inserted))
                .ok_or_else(|| self.malformed())?;
            new_left = new_left
                .checked_sub(usize::from(role != Role::Deleted))
                .ok_or_else(|| self.malformed())?;
            hunk.lines.push(self.line(role, text))?;
        }
        if hunk.lines.iter().all(Line::is_context) {
            Err(self.malformed())
        } else {
            Ok(Some(hunk))
        }
    }

    pub(super) fn normal_hunk(&mut self) -> Result<Option<Hunk<'a>>> {
        let Some((old, [command @ (b'a' | b'c' | b'd'), rest @ ..])) =
            self.peek().and_then(line_range)
        else {
            return Ok(None);
        };
        self.next += 1;
        let (new, _) = line_range(rest).ok_or_else(|| self.malformed())?;
        let range = |(first, last): (usize, Option<usize>), is_empty| {
            if is_empty {
                first..first
            } else {
                first.saturating_sub(1)..last.unwrap_or(first).max(first)
            }
        };
        let (old, new) = (range(old, *command == b'a'), range(new, *command == b'd'));
        let mut hunk = Hunk {
            old,
            new,
            heading: b"",
            lines: Buffer::new(),
        };
        self.normal_lines(hunk.old.len(), '<', Role::Deleted, &mut hunk.lines)?;
        if *command == b'c' && !self.take()?.is_some_and(|line| line.starts_with(b"-")) {
            return Err(Error::new(format_args!(
                "'---' expected at line {} of patch",
                self.next
            )));
        }
        self.normal_lines(hunk.new.len(), '>', Role::Inserted, &mut hunk.lines)?;
        Ok(Some(hunk))
    }

    fn normal_lines(
        &mut self,
        count: usize,
        mark: char,
        role: Role,
        lines: &mut Buffer<Line<'a>>,
    ) -> Result<()> {
        for _ in 0..count {
            let line = self.take()?;
            let problem = match line.and_then(|line| line.strip_prefix(&[mark as u8])) {
                Some([b' ' | b'\t', text @ ..] | text @ []) => {
                    lines.push(self.line(role, text))?;
                    continue;
                }
                _ if line.is_none() => {
                    format!("unexpected end of file in patch at line {}", self.next)
                }
                _ => format!(
                    "'{mark}' followed by space or tab expected at line {} of patch",
                    self.next
                ),
            };
            return Err(Error::new(problem));
        }
        Ok(())
    }

    pub(super) fn context_hunk(&mut self) -> Result<Option<Hunk<'a>>> {
        let Some(stars) = self.peek().filter(|line| line.starts_with(b"********")) else {
            return Ok(None);
        };
        self.next += 1;
        let (old_first, old) = self.context_half(b"*** ", b'-', Role::Deleted)?;
        let (new_first, new) = self.context_half(b"--- ", b'+', Role::Inserted)?;
        let lines = interleave(&old, &new)?;
        let lines = lines.ok_or_else(|| {
            Error::new(format_args!(
                "context mangled in hunk at line {}",
                self.next
            ))
        })?;
        let range = |first: usize, other_role| match lines
            .iter()
            .filter(|line| line.role != other_role)
            .count()
        {
            0 => first..first,
            count => first.saturating_sub(1)..first.saturating_sub(1) + count,
        };
        let (old, new) = (
            range(old_first, Role::Inserted),
            range(new_first, Role::Deleted),
        );
        Ok(Some(Hunk {
            old,
            new,
            heading: stars.trim_start_with(|c| c == '*'),
            lines,
        }))
    }

    /// The number of its first line, and its lines. A half with no change of its own has none.
    fn context_half(
        &mut self,
        prefix: &[u8],
        mark: u8,
        role: Role,
    ) -> Result<(usize, Buffer<Line<'a>>)> {
        let numbers = self
            .take()?
            .ok_or_else(|| Error::new("unexpected end of file in patch"))?;
        let ((first, last), _) = numbers
            .strip_prefix(prefix)
            .and_then(line_range)
            .ok_or_else(|| self.malformed())?;
        let count = (last.unwrap_or(first) + 1).saturating_sub(first.max(1));
        let (start, mut lines) = (self.next, Buffer::new());
        while lines.len() < count {
            let (role, text) = match self.peek() {
                Some([b' ', b' ' | b'\t', text @ ..] | text @ []) => (Role::Context, text),
                Some([sign, b' ' | b'\t', text @ ..] | [sign, text @ ..])
                    if [mark, b'!'].contains(sign) && !self.is_at_numbers() =>
                {
                    (role, text)
                }
                _ => break,
            };
            self.take()?;
            lines.push(self.line(role, text))?;
        }
        if lines.iter().all(Line::is_context) && role == Role::Inserted && lines.len() < count {
            self.next = start;
            lines.clear();
        } else if !lines.is_empty() && lines.len() < count {
            return Err(Error::new(format_args!(
                "unexpected end of hunk at line {}",
                self.next + 1
            )));
        }
        Ok((first, lines))
    }

    fn is_at_numbers(&self) -> bool {
        self.peek().is_some_and(|line| line.starts_with(b"--- "))
    }
}

/// `FIRST,COUNT` as a range, and what follows.
fn counted_range(text: &[u8]) -> Option<(Range<usize>, &[u8])> {
    let ((first, count), rest) = line_range(text)?;
    let count = count.unwrap_or(1);
    let start = if count == 0 {
        first
    } else {
        first.saturating_sub(1)
    };
    Some((start..start + count, rest))
}

/// The two halves of a context hunk as one list, or `None` if their context differs in length.
fn interleave<'a>(old: &[Line<'a>], new: &[Line<'a>]) -> Result<Option<Buffer<Line<'a>>>> {
    let mut lines = Buffer::new();
    if old.is_empty() || new.is_empty() {
        lines.extend_from_slice(if old.is_empty() { new } else { old })?;
        return Ok(Some(lines));
    }
    let (mut old, mut new) = (old.iter().peekable(), new.iter().peekable());
    loop {
        tick()?;
        match old
            .next_if(|line| !line.is_context())
            .or_else(|| new.next_if(|line| !line.is_context()))
        {
            Some(line) => lines.push(*line)?,
            None => match (old.next(), new.next()) {
                (Some(line), Some(_)) => lines.push(*line)?,
                (None, None) => return Ok(Some(lines)),
                _ => return Ok(None),
            },
        }
    }
}
