//! Searches one file, and prints what is found.

use std::ops::Range;

use vbash_toolkit::regex::{Options, Syntax};

use super::expression::Patterns;
use super::options::{Answer, Settings};
use crate::diff::{Headings, is_binary};
use crate::paths::{Attribute, Quoting};
use crate::prelude::*;
use crate::pretty::color::{Color, Palette};

pub struct Search<'a> {
    repo: &'a Repo<'a>,
    settings: &'a Settings,
    patterns: Patterns,
    quoting: Quoting,
    colors: Colors,
}

struct Colors {
    name: Color,
    line_number: Color,
    column: Color,
    separator: Color,
    /// Of a selected line, of context and of a function's start: that of its text, and that of its matches.
    lines: [[Color; 2]; 3],
}

impl Colors {
    fn load(repo: &Repo, palette: Palette) -> Result<Self> {
        let of_matches = repo
            .config
            .get("color.grep.match")
            .unwrap_or(b"bold red")
            .to_str_lossy();
        Ok(Self {
            name: palette.get("grep.filename", "magenta")?,
            line_number: palette.get("grep.linenumber", "green")?,
            column: palette.get("grep.column", "green")?,
            separator: palette.get("grep.separator", "cyan")?,
            lines: [
                [
                    palette.get("grep.selected", "")?,
                    palette.get("grep.matchselected", &of_matches)?,
                ],
                [
                    palette.get("grep.context", "")?,
                    palette.get("grep.matchcontext", &of_matches)?,
                ],
                [
                    palette.get("grep.function", "")?,
                    palette.get("grep.matchcontext", &of_matches)?,
                ],
            ],
        })
    }
}

#[derive(Clone, Copy, PartialEq)]
enum Role {
    Selected,
    Context,
    Function,
}

impl<'a> Search<'a> {
    pub fn new(repo: &'a Repo<'a>, settings: &'a Settings) -> Result<Self> {
        let usual = Options::new(settings.syntax.unwrap_or(Syntax::Basic), repo.cx.is_utf8());
        let options = Options {
            ignore_case: settings.ignores_case,
            extent: settings.extent,
            ..usual
        };
        Ok(Self {
            repo,
            settings,
            patterns: Patterns::compile(repo.cx, &settings.tokens, options, settings.needs_all)?,
            quoting: Quoting::of(&repo.config, settings.is_nul_separated)?,
            colors: Colors::load(repo, Palette::new(repo, "grep", settings.color)?)?,
        })
    }

    fn is_binary(&self, path: &[u8], text: &[u8]) -> Result<bool> {
        Ok(match self.repo.attributes_of(path, ["diff"])? {
            [Attribute::Unset] => true,
            [Attribute::Set] => false,
            _ => is_binary(text),
        })
    }

    pub fn file(&self, tree: &[u8], path: &[u8], text: &[u8]) -> Result<()> {
        let cx = self.repo.cx;
        let settings = self.settings;
        let skips_binary = settings.binary_is_text == Some(false);
        if skips_binary && self.is_binary(path, text)? {
            return Ok(());
        }
        let mut lines = Buffer::new();
        if settings.is_inverted
            || self.patterns.alternatives.is_some()
            || self.patterns.any.find_line(text, 0, b'\n')?.is_some()
        {
            text.lines_with_terminator()
                .try_for_each(|line| lines.push(line.strip_suffix(b"\n").unwrap_or(line)))?;
        }
        let selected = self.select(&lines)?;
        if selected.is_empty() != (settings.answer == Answer::OtherNames) {
            return Ok(());
        }
        let is_binary = settings.binary_is_text.is_none() && self.is_binary(path, text)?;
        let prefix: &[u8] = if settings.has_full_names {
            b""
        } else {
            &self.repo.prefix
        };
        let name = self
            .colors
            .name
            .tint(bytes![tree, self.quoting.relative(path, prefix)]);
        match settings.answer {
            Answer::Status => {}
            Answer::Names | Answer::OtherNames => {
                cx.out.write(&bytes![name, self.quoting.terminator()])?
            }
            Answer::Count if settings.hides_names => writeln!(cx.out, "{}", selected.len())?,
            Answer::Count => cx.out.line(&bytes![
                name,
                self.separator(Role::Selected),
                selected.len().to_string()
            ])?,
            _ if is_binary => cx.out.line(&bytes!["Binary file ", name, " matches"])?,
            _ => self.print(&name, &lines, &self.rows(path, &lines, &selected)?)?,
        }
        cx.set_status(0);
        Ok(())
    }

    fn select(&self, lines: &[&[u8]]) -> Result<Buffer<usize>> {
        let settings = self.settings;
        let mut selected = Buffer::new();
        for alternative in self
            .patterns
            .alternatives
            .iter()
            .flatten()
            .filter(|_| settings.needs_all)
        {
            let first = lines
                .iter()
                .map(|line| alternative.matches(line))
                .find(|found| !matches!(found, Ok(false)));
            if first.transpose()?.is_none() {
                return Ok(selected);
            }
        }
        for (number, line) in lines.iter().enumerate() {
            if Some(selected.len()) != settings.most
                && self.patterns.matches(line)? != settings.is_inverted
            {
                selected.push(number)?;
            }
        }
        Ok(selected)
    }

    /// The lines to show, in order.
    fn rows(
        &self,
        path: &[u8],
        lines: &[&[u8]],
        selected: &[usize],
    ) -> Result<Buffer<(usize, Role)>> {
        let settings = self.settings;
        let [before, after] = settings.context;
        let mut headings = None;
        if settings.names_functions || settings.shows_functions {
            headings = Some(Headings::of(self.repo, path)?);
        }
        let mut rows = Buffer::new();
        let mut next = 0;
        for &number in selected {
            let mut span: Range<usize> =
                number.saturating_sub(before)..lines.len().min(number + after + 1);
            let mut function = None;
            if let Some(headings) = &headings {
                function = headings.first(lines, (next..=number).rev())?;
                if settings.shows_functions && number >= next {
                    let whole = headings.around(lines, number..number + 1)?;
                    span = span.start.min(whole.start)..span.end.max(whole.end);
                }
            }
            let far_function = function.filter(|&start| start < span.start);
            for at in far_function
                .into_iter()
                .chain(span.start.max(next)..span.end)
            {
                tick()?;
                let role = match selected.binary_search(&at) {
                    Ok(_) => Role::Selected,
                    Err(_) if function == Some(at) => Role::Function,
                    Err(_) => Role::Context,
                };
                rows.push((at, role))?;
            }
            next = next.max(span.end);
        }
        Ok(rows)
    }

    fn print(&self, name: &[u8], lines: &[&[u8]], rows: &[(usize, Role)]) -> Result<()> {
        let settings = self.settings;
        let out = &self.repo.cx.out;
        let has_context = settings.context != [0, 0] || settings.shows_functions;
        let rule = self.colors.separator.tint("--");
        let has_printed = self.repo.cx.status() == 0;
        if has_printed && settings.parts_files {
            out.byte(b'\n')?;
        } else if has_printed && has_context {
            out.line(&rule)?;
        }
        if settings.has_headings {
            out.line(name)?;
        }
        let mut previous = None;
        for &(at, role) in rows {
            if has_context && previous.is_some_and(|previous| at > previous + 1) {
                out.line(&rule)?;
            }
            previous = Some(at);
            self.print_line(name, at, role, lines[at])?;
        }
        Ok(())
    }

    fn print_line(&self, name: &[u8], at: usize, role: Role, line: &[u8]) -> Result<()> {
        let settings = self.settings;
        let out = &self.repo.cx.out;
        let [plain, matching] = &self.colors.lines[role as usize];
        let mut matches = Buffer::new();
        if settings.answer == Answer::Matches
            || settings.numbers_columns
            || !matching.code.is_empty()
        {
            for found in self.patterns.any.matches(line) {
                matches.push(found?.range())?;
            }
            matches.retain(|found| !found.is_empty());
        }
        let start = |column: usize| {
            tick()?;
            let separator = self.separator(role);
            if !settings.hides_names && !settings.has_headings {
                out.write(&bytes![name, separator])?;
            }
            if settings.numbers_lines == Some(true) {
                out.write(&bytes![
                    self.colors.line_number.tint((at + 1).to_string()),
                    separator
                ])?;
            }
            if settings.numbers_columns && role == Role::Selected {
                out.write(&bytes![
                    self.colors.column.tint((column + 1).to_string()),
                    separator
                ])?;
            }
            Ok::<_, Error>(())
        };
        if settings.answer == Answer::Matches {
            return matches.iter().try_for_each(|found| {
                start(found.start).and_then(|()| out.line(&matching.tint(&line[found.clone()])))
            });
        }
        start(matches.first().map_or(0, |found| found.start))?;
        let mut shown = 0;
        for found in matches.iter() {
            out.write(&bytes![
                plain.tint(&line[shown..found.start]),
                matching.tint(&line[found.clone()])
            ])?;
            shown = found.end;
        }
        out.line(&plain.tint(&line[shown..]))
    }

    fn separator(&self, role: Role) -> Vec<u8> {
        if self.settings.is_nul_separated {
            vec![0]
        } else {
            self.colors.separator.tint([b":-="[role as usize]])
        }
    }
}
