//! Reading the text between `*** Begin Patch` and `*** End Patch`.

use vbash_toolkit::framework::prelude::*;

/// What a patch does to one file.
pub(super) struct Section<'a> {
    pub(super) path: &'a [u8],
    pub(super) action: Action<'a>,
}

pub(super) enum Action<'a> {
    Add(Buffer<&'a [u8]>),
    Delete,
    Update {
        move_to: Option<&'a [u8]>,
        hunks: Buffer<Hunk<'a>>,
    },
}

#[derive(Default)]
pub(super) struct Hunk<'a> {
    /// Its line in the patch.
    pub(super) number: usize,
    /// The texts after `@@`: lines that come before the hunk, such as a class and then its method.
    pub(super) headings: Buffer<&'a [u8]>,
    pub(super) lines: Buffer<(Role, &'a [u8])>,
    /// How many empty lines follow them. They may be context, or only set the hunks apart.
    pub(super) blanks_after: usize,
    pub(super) is_at_end: bool,
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Role {
    Context,
    Removed,
    Added,
}

struct Parser<'a> {
    lines: Buffer<&'a [u8]>,
    position: usize,
}

pub(super) fn parse(text: &[u8]) -> Result<Buffer<Section<'_>>> {
    let mut lines = Buffer::new();
    for line in super::without_bom(text).trim_ascii_end().lines() {
        tick()?;
        lines.push(line)?;
    }
    let mut parser = Parser { lines, position: 0 };
    parser.skip_blank_lines();
    if parser.marker("*** Begin Patch") != Some(b"") {
        return Err(Error::new("the patch must start with '*** Begin Patch'"));
    }
    if parser.lines.pop().map(<[u8]>::trim_ascii) != Some(b"*** End Patch") {
        return Err(Error::new("the patch must end with '*** End Patch'"));
    }
    let mut sections = Buffer::new();
    parser.skip_blank_lines();
    while parser.peek().is_some() {
        sections.push(parser.section()?)?;
        parser.skip_blank_lines();
    }
    if sections.is_empty() {
        return Err(Error::new("the patch names no file"));
    }
    Ok(sections)
}

impl<'a> Parser<'a> {
    fn peek(&self) -> Option<&'a [u8]> {
        self.lines.get(self.position).copied()
    }

    fn skip_blank_lines(&mut self) {
        while self.peek().is_some_and(|it| it.trim_ascii().is_empty()) {
            self.position += 1;
        }
    }

    /// Takes the next line if it starts with `marker`, and gives the rest of it.
    fn marker(&mut self, marker: &str) -> Option<&'a [u8]> {
        let line = self.peek()?.trim_ascii_start();
        let rest = line.strip_prefix(marker.as_bytes())?;
        self.position += 1;
        Some(rest.trim_ascii())
    }

    fn path_after(&mut self, marker: &str) -> Result<Option<&'a [u8]>> {
        match self.marker(marker) {
            Some(b"") => Err(mistake(self.position, format!("'{marker}' needs a path"))),
            path => Ok(path),
        }
    }

    fn unexpected(&self, expected: &str) -> Error {
        let found = super::excerpt(self.peek().unwrap_or_default());
        mistake(self.position + 1, format!("{expected}, but found: {found}"))
    }

    /// The next line, unless it is a marker.
    fn body_line(&self) -> Option<&'a [u8]> {
        self.peek().filter(|line| !line.starts_with(b"*** "))
    }

    fn section(&mut self) -> Result<Section<'a>> {
        tick()?;
        let (path, action) = if let Some(path) = self.path_after("*** Add File:")? {
            (path, Action::Add(self.new_lines()?))
        } else if let Some(path) = self.path_after("*** Delete File:")? {
            (path, Action::Delete)
        } else if let Some(path) = self.path_after("*** Update File:")? {
            (path, self.update()?)
        } else {
            return Err(self.unexpected(
                "expected '*** Add File: PATH', '*** Delete File: PATH' or '*** Update File: PATH'",
            ));
        };
        Ok(Section { path, action })
    }

    fn new_lines(&mut self) -> Result<Buffer<&'a [u8]>> {
        let mut lines = Buffer::new();
        while let Some(text) = self.peek().and_then(|line| line.strip_prefix(b"+")) {
            tick()?;
            lines.push(text)?;
            self.position += 1;
        }
        let end = self.position;
        self.skip_blank_lines();
        if self.body_line().is_some() {
            self.position = end;
            return Err(
                self.unexpected("each line of a new file starts with '+', an empty one too")
            );
        }
        Ok(lines)
    }

    fn update(&mut self) -> Result<Action<'a>> {
        let header = self.position;
        let move_to = self.path_after("*** Move to:")?;
        let mut hunks = Buffer::new();
        loop {
            // An empty line here only sets the hunks apart.
            while self.peek() == Some(b"") {
                self.position += 1;
            }
            if self.body_line().is_none() {
                break;
            }
            hunks.push(self.hunk()?)?;
        }
        if hunks.is_empty() && move_to.is_none() {
            return Err(mistake(header, "'*** Update File:' has no changes"));
        }
        Ok(Action::Update { move_to, hunks })
    }

    fn hunk(&mut self) -> Result<Hunk<'a>> {
        let mut hunk = Hunk {
            number: self.position + 1,
            ..Hunk::default()
        };
        while let Some(heading) = self.peek().and_then(|line| line.strip_prefix(b"@@")) {
            tick()?;
            self.position += 1;
            if !heading.trim_ascii().is_empty() {
                hunk.headings
                    .push(heading.strip_prefix(b" ").unwrap_or(heading))?;
            }
        }
        let mut has_old_text = false;
        // Empty lines count as context that has lost its space.
        while let Some(line) = self.body_line().filter(|line| !line.starts_with(b"@@")) {
            tick()?;
            hunk.lines.push(match line {
                [] => (Role::Context, line),
                [b' ', text @ ..] => (Role::Context, text),
                [b'-', text @ ..] => (Role::Removed, text),
                [b'+', text @ ..] => (Role::Added, text),
                _ => {
                    return Err(self
                        .unexpected("each line of a hunk starts with ' ' (context), '-' or '+'"));
                }
            })?;
            has_old_text |= matches!(line, [b' ' | b'-', _, ..]);
            let is_blank = line.is_empty() || (line == b" " && has_old_text);
            hunk.blanks_after = if is_blank { hunk.blanks_after + 1 } else { 0 };
            self.position += 1;
        }
        hunk.is_at_end = self.marker("*** End of File").is_some();
        hunk.lines.truncate(hunk.lines.len() - hunk.blanks_after);
        if hunk.lines.is_empty() {
            return Err(mistake(hunk.number, "the hunk has no lines"));
        }
        Ok(hunk)
    }
}

fn mistake(line: usize, problem: impl std::fmt::Display) -> Error {
    Error::new(format_args!("line {line} of the patch: {problem}"))
}
