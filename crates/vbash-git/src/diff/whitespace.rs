//! White space errors: `--check`, and their colour in a patch.

use super::Change;
use super::report::{Compared, Report};
use crate::paths::Attribute;
use crate::prelude::*;
use crate::pretty::color::Color;

/// What counts as an error in a file, by its `whitespace` attribute or else by `core.whitespace`.
#[derive(Default)]
pub(super) struct Rules {
    blank_at_eol: bool,
    pub blank_at_eof: bool,
    space_before_tab: bool,
    indent_with_non_tab: bool,
    tab_in_indent: bool,
    /// A carriage return at the end of a line is no trailing blank.
    cr_at_eol: bool,
    tab_width: usize,
}

/// A line without its newline, cut where errors start and end.
struct Parts<'l> {
    /// The indent, up to its last tab.
    tabbed: &'l [u8],
    /// The rest of the indent, if it is too long for spaces.
    bad_spaces: &'l [u8],
    text: &'l [u8],
    bad_end: &'l [u8],
    allowed_end: &'l [u8],
}

impl Rules {
    pub fn of(repo: &Repo, path: &[u8]) -> Result<Self> {
        match repo.attributes_of(path, ["whitespace"])? {
            [Attribute::Unset] => Ok(Self::default()),
            [Attribute::Set] => Self::parse(b"indent-with-non-tab"),
            [Attribute::Value(words)] => Self::parse(&words),
            [Attribute::Unspecified] => {
                Self::parse(repo.config.get("core.whitespace").unwrap_or_default())
            }
        }
    }

    fn parse(words: &[u8]) -> Result<Self> {
        let mut rules = Self {
            blank_at_eol: true,
            blank_at_eof: true,
            space_before_tab: true,
            tab_width: 8,
            ..Self::default()
        };
        for word in words.split_str(",").map(<[u8]>::trim_ascii) {
            tick()?;
            let is_on = !word.starts_with(b"-");
            match word.strip_prefix(b"-").unwrap_or(word) {
                b"trailing-space" | b"trailing" => {
                    rules.blank_at_eol = is_on;
                    rules.blank_at_eof = is_on;
                }
                b"blank-at-eol" => rules.blank_at_eol = is_on,
                b"blank-at-eof" => rules.blank_at_eof = is_on,
                b"space-before-tab" | b"space" => rules.space_before_tab = is_on,
                b"indent-with-non-tab" | b"indent" => rules.indent_with_non_tab = is_on,
                b"tab-in-indent" | b"tab" => rules.tab_in_indent = is_on,
                b"cr-at-eol" => rules.cr_at_eol = is_on,
                other => {
                    let width = other.strip_prefix(b"tabwidth=").and_then(number);
                    if let Some(width @ 1..64) = width {
                        rules.tab_width = width;
                    }
                }
            }
        }
        if rules.tab_in_indent && rules.indent_with_non_tab {
            return Err(fatal!(
                "cannot enforce both tab-in-indent and indent-with-non-tab"
            ));
        }
        Ok(rules)
    }

    fn split<'l>(&self, line: &'l [u8]) -> Parts<'l> {
        let has_allowed_end = self.cr_at_eol && line.ends_with(b"\r");
        let (line, allowed_end) = line.split_at(line.len() - usize::from(has_allowed_end));
        let (line, bad_end) = line.split_at(match self.blank_at_eol {
            true => line.trim_ascii_end().len(),
            false => line.len(),
        });
        let indent = &line[..line.find_not_byteset(" \t").unwrap_or(line.len())];
        let (tabbed, rest) = line.split_at(indent.rfind_byte(b'\t').map_or(0, |tab| tab + 1));
        let spaces = indent.len() - tabbed.len();
        let has_too_many = self.indent_with_non_tab && spaces >= self.tab_width;
        let (bad_spaces, text) = rest.split_at(if has_too_many { spaces } else { 0 });
        Parts {
            tabbed,
            bad_spaces,
            text,
            bad_end,
            allowed_end,
        }
    }

    /// Each tab of an indent with the spaces before it, and whether those are an error.
    fn tab_stops<'l>(&self, tabbed: &'l [u8]) -> impl Iterator<Item = (&'l [u8], bool)> {
        let stops = tabbed.split_inclusive(|&byte| byte == b'\t');
        stops.map(|stop| {
            (
                &stop[..stop.len() - 1],
                self.space_before_tab && stop.len() > 1,
            )
        })
    }

    fn problems(&self, line: &[u8]) -> Vec<&'static str> {
        let parts = self.split(line);
        let has_stop = |wanted| {
            self.tab_stops(parts.tabbed)
                .any(|(_, is_bad)| is_bad == wanted)
        };
        let problems = [
            (!parts.bad_end.is_empty(), "trailing whitespace"),
            (has_stop(true), "space before tab in indent"),
            (!parts.bad_spaces.is_empty(), "indent with spaces"),
            (self.tab_in_indent && has_stop(false), "tab in indent"),
        ];
        let found = problems.into_iter().filter(|(is_found, _)| *is_found);
        found.map(|(_, problem)| problem).collect()
    }
}

/// How many blank lines end a file.
pub(super) fn blank_end(lines: &[&[u8]]) -> usize {
    lines
        .iter()
        .rev()
        .take_while(|line| line.trim_ascii().is_empty())
        .count()
}

impl Report<'_> {
    /// A line without its newline, in `color` but for its errors.
    pub(super) fn highlight_errors(&self, rules: &Rules, color: &Color, line: &[u8]) -> Vec<u8> {
        let error = &self.colors.whitespace;
        let parts = rules.split(line);
        let mut painted = Vec::new();
        for (spaces, is_bad) in rules.tab_stops(parts.tabbed) {
            painted.extend(match is_bad {
                true => bytes![error.paint(spaces), "\t"],
                false if rules.tab_in_indent => bytes![spaces, error.paint("\t")],
                false => bytes![spaces, "\t"],
            });
        }
        let rest = [
            (error, parts.bad_spaces),
            (color, parts.text),
            (error, parts.bad_end),
        ];
        for (color, part) in rest {
            if !part.is_empty() {
                painted.extend(color.paint(part));
            }
        }
        painted.extend(parts.allowed_end);
        painted
    }

    pub(super) fn check(&self, change: &Change) -> Result<()> {
        let contents = self.contents(change)?;
        if contents.is_binary {
            return Ok(());
        }
        let rules = Rules::of(self.repo, &change.path)?;
        let Compared { old, new, edits } = self.compare(&contents)?;
        let complain = |at: usize, problem: &str| {
            self.has_failed_check.set(true);
            self.line(bytes![
                self.shown(&change.path),
                format!(":{}: {problem}", at + 1)
            ])
        };
        for at in edits.iter().flat_map(|edit| edit.new.clone()) {
            tick()?;
            let line = new[at].strip_suffix(b"\n").unwrap_or(new[at]);
            if matches!(line.first(), Some(b'<' | b'=' | b'>' | b'|'))
                && line.split(u8::is_ascii_whitespace).next() == Some(&[line[0]; 7])
            {
                complain(at, "leftover conflict marker")?;
            }
            let problems = rules.problems(line);
            if !problems.is_empty() {
                complain(at, &(problems.join(", ") + "."))?;
                self.line(bytes![
                    self.colors.new.paint("+"),
                    self.highlight_errors(&rules, &self.colors.new, line)
                ])?;
            }
        }
        let before = blank_end(&old);
        let after = blank_end(&new);
        if rules.blank_at_eof && after > before {
            complain(new.len() - after, "new blank line at EOF.")
        } else {
            Ok(())
        }
    }
}
