//! Finds the patches in a text, which may hold anything else between them, and reads their hunks.

mod hunks;

use super::{Format, Header, Hunk};
use crate::diff::{chomp, leading_number};
use crate::framework::prelude::*;

/// Reads the headers and hunks of a patch, and passes over other text.
pub struct Parser<'a> {
    lines: &'a [&'a [u8]],
    next: usize,
    /// Whether a patch with CRLF line ends means them.
    keeps_returns: bool,
    format: Format,
    indent: usize,
    strips_returns: bool,
    has_run_out: bool,
}

impl<'a> Parser<'a> {
    /// A parser of `lines`, each with its newline.
    pub fn new(lines: &'a [&'a [u8]], keeps_returns: bool) -> Self {
        Self {
            lines,
            next: 0,
            keeps_returns,
            format: Format::Unified,
            indent: 0,
            strips_returns: false,
            has_run_out: false,
        }
    }

    /// How many lines it has read.
    pub fn lines_read(&self) -> usize {
        self.next
    }

    /// Whether the text ended inside the latest hunk.
    pub fn has_run_out(&self) -> bool {
        self.has_run_out
    }

    /// Moves to the first hunk of the next file's patch. `only` leaves out the other formats.
    pub fn next_header(&mut self, only: Option<Format>) -> Result<Option<Header<'a>>> {
        let (mut header, start) = (Header::default(), self.next);
        let (mut found, mut follows_stars) = (None, false);
        while let Some(line) = self.lines.get(self.next) {
            tick_bytes(line.len())?;
            let (text, indent) = unindent(chomp(line), usize::MAX);
            if header.stands_alone && text.starts_with(b"diff --git ") {
                break;
            }
            found = self
                .format_at(text, header.is_git)
                .filter(|&format| only.is_none_or(|only| only == format));
            if let Some(format) = found {
                header.indent = indent;
                header.has_crlf |= format != Format::Unified && text.ends_with(b"\r");
                break;
            }
            read_header_line(&mut header, text, follows_stars);
            follows_stars = text.starts_with(b"*** ");
            self.next += 1;
        }
        if found.is_none() && !header.stands_alone {
            self.next = start;
            return Ok(None);
        }
        (header.format, header.text) = (found.unwrap_or_default(), &self.lines[start..self.next]);
        (self.format, self.indent) = (header.format, header.indent);
        self.strips_returns = header.has_crlf && !self.keeps_returns;
        self.look_ahead(&mut header)?;
        Ok(Some(header))
    }

    /// The format of the hunk that starts with `text`, the next line.
    fn format_at(&self, text: &[u8], is_git: bool) -> Option<Format> {
        let following = self
            .lines
            .get(self.next + 1)
            .map_or(&b""[..], |line| unindent(line, usize::MAX).0);
        match text {
            [b'@', b'@', b' ', b'-', ..] => Some(Format::Unified),
            [b'*', ..] if text.starts_with(b"********") && following.starts_with(b"*** ") => {
                Some(Format::Context)
            }
            [b'G', ..] if is_git && text.starts_with(b"GIT binary patch") => {
                Some(Format::GitBinary)
            }
            _ => match line_range(text)?.1.trim_ascii_end() {
                b"a" | b"c" | b"d" if self.next == 0 => Some(Format::Ed),
                [b'a' | b'c' | b'd', new @ ..] if line_range(new)?.1.is_empty() => {
                    matches!(following, [b'<' | b'>', b' ' | b'\t' | b'\n', ..])
                        .then_some(Format::Normal)
                }
                _ => None,
            },
        }
    }

    /// The first hunk's numbers tell whether the patch creates or empties the file.
    fn look_ahead(&mut self, header: &mut Header<'a>) -> Result<()> {
        let start = self.next;
        if let Some(hunk) = self.next_hunk().optional()?.flatten() {
            for (version, lines) in [(&mut header.old, hunk.old), (&mut header.new, hunk.new)] {
                if lines.end == 0 && header.format != Format::Normal {
                    version.note_no_lines();
                }
            }
        }
        self.next = start + usize::from(matches!(self.format, Format::Ed | Format::GitBinary));
        Ok(())
    }

    /// The next hunk of this file's patch.
    pub fn next_hunk(&mut self) -> Result<Option<Hunk<'a>>> {
        match self.format {
            Format::Unified => self.unified_hunk(),
            Format::Context => self.context_hunk(),
            Format::Normal => self.normal_hunk(),
            Format::Ed | Format::GitBinary => Ok(None),
        }
    }

    /// The next line, without its indent or its line end.
    fn peek(&self) -> Option<&'a [u8]> {
        let text = unindent(chomp(self.lines.get(self.next)?), self.indent).0;
        Some(
            text.strip_suffix(b"\r")
                .filter(|_| self.strips_returns)
                .unwrap_or(text),
        )
    }

    fn take(&mut self) -> Result<Option<&'a [u8]>> {
        tick()?;
        self.has_run_out = self.next == self.lines.len();
        Ok(self.peek().inspect(|_| self.next += 1))
    }

    /// A complaint about the line that was last taken.
    fn malformed(&self) -> Error {
        let line = crate::format::shown(self.lines[self.next - 1]);
        Error::new(format_args!(
            "malformed patch at line {}: {line}",
            self.next
        ))
    }
}

/// `---` names the new file in a context diff, where it follows `***`, and the old one in a unified diff.
fn read_header_line<'a>(header: &mut Header<'a>, line: &'a [u8], follows_stars: bool) {
    let text = line.strip_suffix(b"\r").unwrap_or(line);
    match text.split_once_str(" ").unwrap_or((text, b"")) {
        (b"***", label) => header.old.read_label(label),
        (b"---", label) if follows_stars => header.new.read_label(label),
        (b"---", label) if !label.is_empty() => header.old.read_label(label),
        (b"+++", label) => header.new.read_label(label),
        (b"Index:", name) => header.index = Some(name.trim_ascii().into()),
        (b"Prereq:", words) => {
            header.prerequisite = words.trim_ascii().split(u8::is_ascii_whitespace).next()
        }
        (b"diff", rest) if rest.starts_with(b"--git ") => header.read_git_names(&rest[6..]),
        _ if header.is_git => return header.read_git_line(text),
        _ => return,
    }
    header.has_crlf = text.len() < line.len();
}

/// Takes off up to `most` columns of indent, as a mail or a shell archive adds it, and tells how many there were.
fn unindent(mut line: &[u8], most: usize) -> (&[u8], usize) {
    let mut columns = 0;
    while let Some((&byte @ (b' ' | b'\t' | b'X'), rest)) =
        line.split_first().filter(|_| columns < most)
    {
        (line, columns) = (
            rest,
            if byte == b'\t' {
                (columns + 8) & !7
            } else {
                columns + 1
            },
        );
    }
    (line, columns)
}

/// `N` or `N,M`.
type Numbers = (usize, Option<usize>);

/// The numbers, and what follows.
fn line_range(text: &[u8]) -> Option<(Numbers, &[u8])> {
    let (first, rest) = leading_number(text)?;
    match rest.strip_prefix(b",") {
        Some(rest) => leading_number(rest).map(|(second, rest)| ((first, Some(second)), rest)),
        None => Some(((first, None), rest)),
    }
}
