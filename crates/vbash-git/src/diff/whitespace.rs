//! White space errors: `--check`, and their colour in a patch.

use super::Change;
use super::report::{Compared, Report};
use crate::prelude::*;
use crate::pretty::color::Color;

/// How many blank lines end a file.
pub(super) fn blank_end(lines: &[&[u8]]) -> usize {
    lines
        .iter()
        .rev()
        .take_while(|line| line.trim_ascii().is_empty())
        .count()
}

impl Report<'_> {
    /// A line without its newline, in `color` but for blanks before a tab of the indent, and those at the end.
    pub(super) fn highlight_errors(&self, color: &Color, line: &[u8]) -> Vec<u8> {
        let (text, trailing) = line.split_at(line.trim_ascii_end().len());
        let indent = &text[..text.find_not_byteset(" \t").unwrap_or(0)];
        let (indent, rest) = text.split_at(indent.rfind_byte(b'\t').map_or(0, |tab| tab + 1));
        let mut painted = Vec::new();
        for run in indent.chunk_by(|a, b| a == b) {
            painted.extend(if run[0] == b' ' {
                self.colors.whitespace.paint(run)
            } else {
                run.to_vec()
            });
        }
        for (color, part) in [(color, rest), (&self.colors.whitespace, trailing)] {
            if !part.is_empty() {
                painted.extend(color.paint(part));
            }
        }
        painted
    }

    pub(super) fn check(&self, change: &Change) -> Result<()> {
        let contents = self.contents(change)?;
        if contents.is_binary {
            return Ok(());
        }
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
            let text = line.trim_ascii_end();
            let indent = &text[..text.len() - text.trim_ascii_start().len()];
            let problems = [
                (text.len() < line.len(), "trailing whitespace"),
                (indent.contains_str(" \t"), "space before tab in indent"),
            ];
            let problems: Vec<_> = problems
                .iter()
                .filter(|(is_found, _)| *is_found)
                .map(|&(_, problem)| problem)
                .collect();
            if !problems.is_empty() {
                complain(at, &(problems.join(", ") + "."))?;
                self.line(bytes![
                    self.colors.new.paint("+"),
                    self.highlight_errors(&self.colors.new, line)
                ])?;
            }
        }
        let before = blank_end(&old);
        let after = blank_end(&new);
        if after > before {
            complain(new.len() - after, "new blank line at EOF.")
        } else {
            Ok(())
        }
    }
}
