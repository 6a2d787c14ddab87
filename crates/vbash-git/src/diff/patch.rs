//! Patches, and the white space errors in them.

use std::ops::Range;

use super::Change;
use super::lines::{Row, hunks};
use super::report::{Compared, Report};
use crate::paths::Quoting;
use crate::prelude::*;

const MAX_HEADING: usize = 80;

impl Report<'_> {
    /// A path in a patch's header. `side` is 0 for the old one.
    pub(super) fn label(&self, side: usize, path: &[u8]) -> Result<Vec<u8>> {
        let side = side ^ usize::from(self.options.is_reversed);
        let usual: &[u8] = if self.repo.config.is_on("diff.noprefix") {
            b""
        } else {
            [b"a/", b"b/"][side]
        };
        let path = self.shown(path);
        let label = bytes![
            self.options.prefixes[side].as_deref().unwrap_or(usual),
            path.strip_prefix(b"/").unwrap_or(path)
        ];
        Ok(Quoting::of(&self.repo.config, false)?
            .apply(&label)
            .into_owned())
    }

    pub(super) fn index_id(&self, version: Option<Version>) -> Result<String> {
        self.repo.abbreviate(
            Version::columns(version).1,
            if self.options.has_full_ids {
                Some(40)
            } else {
                self.options.abbrev
            },
        )
    }

    pub(super) fn patch(&self, change: &Change) -> Result<()> {
        match change.letter() {
            'U' => return self.line(bytes!["* Unmerged path ", self.shown(&change.path)]),
            'T' => {
                self.patch(&Change::new(&change.path, [change.old, None]))?;
                return self.patch(&Change::new(&change.path, [None, change.new]));
            }
            _ => {}
        }
        let labels = [
            self.label(0, change.old_path())?,
            self.label(1, &change.path)?,
        ];
        let mut header = vec![bytes!["diff --git ", labels[0], " ", labels[1]]];
        header.extend(self.events(change)?);
        let is_eventful = header.len() > 1;
        if change.old.map(|old| old.id) == change.new.map(|new| new.id) {
            return header.iter().try_for_each(|line| self.line(line));
        }
        let mode = change
            .old
            .zip(change.new)
            .filter(|(old, new)| old.mode == new.mode)
            .map(|(old, _)| format!(" {}", old.mode));
        header.push(
            format!(
                "index {}..{}{}",
                self.index_id(change.old)?,
                self.index_id(change.new)?,
                mode.unwrap_or_default()
            )
            .into(),
        );
        let [old_label, new_label] = [(change.old, &labels[0]), (change.new, &labels[1])]
            .map(|(version, label)| version.map_or(&b"/dev/null"[..], |_| label));
        let contents = self.contents(change)?;
        if contents.is_binary && !self.options.is_text {
            header.push(bytes![
                "Binary files ",
                old_label,
                " and ",
                new_label,
                " differ"
            ]);
            return header.iter().try_for_each(|line| self.line(line));
        }
        let compared = self.compare(&contents)?;
        if !compared.edits.is_empty() {
            // A tab shows `patch` where a name with blanks ends.
            let named = |sign: &str, label: &[u8]| {
                bytes![sign, label, if label.contains(&b' ') { "\t" } else { "" }]
            };
            header.extend([named("--- ", old_label), named("+++ ", new_label)]);
        } else if !is_eventful {
            return Ok(());
        }
        header.iter().try_for_each(|line| self.line(line))?;
        self.hunks(&compared)
    }

    /// The header's lines about modes and renames.
    fn events(&self, change: &Change) -> Result<Vec<Vec<u8>>> {
        let mut lines = match (change.old, change.new) {
            (None, Some(new)) => vec![format!("new file mode {}", new.mode).into()],
            (Some(old), None) => vec![format!("deleted file mode {}", old.mode).into()],
            (Some(old), Some(new)) if old.mode != new.mode => {
                vec![
                    format!("old mode {}", old.mode).into(),
                    format!("new mode {}", new.mode).into(),
                ]
            }
            _ => Vec::new(),
        };
        // Two files that are compared by name are no rename, and have no similarity.
        if let Some((source, similarity @ 1..)) = &change.source {
            let quoting = Quoting::of(&self.repo.config, false)?;
            lines.push(format!("similarity index {similarity}%").into());
            lines.push(bytes!["rename from ", quoting.apply(self.shown(source))]);
            lines.push(bytes![
                "rename to ",
                quoting.apply(self.shown(&change.path))
            ]);
        }
        Ok(lines)
    }

    fn hunks(&self, Compared { old, new, edits }: &Compared) -> Result<()> {
        let (mut heading, mut searched) = (&b""[..], 0);
        for hunk in hunks(edits, self.context(), old.len()) {
            heading = old[searched..hunk.old.start]
                .iter()
                .rev()
                .find(|line| is_heading(line))
                .map_or(heading, |line| shorten(line));
            searched = hunk.old.start;
            let gap = if heading.is_empty() { "" } else { " " };
            self.line(bytes![
                format!("@@ -{} +{} @@{gap}", span(&hunk.old), span(&hunk.new)),
                heading
            ])?;
            let mut next_new = hunk.new.start;
            for row in hunk.rows() {
                let (sign, line) = match row {
                    Row::Common(_) => (b" ", new[next_new]),
                    Row::Deleted(at) => (b"-", old[at]),
                    Row::Inserted(at) => (b"+", new[at]),
                };
                next_new += usize::from(sign != b"-");
                self.write(&[sign, line])?;
                if !line.ends_with(b"\n") {
                    self.repo.cx.out.byte(b'\n')?;
                    self.line("\\ No newline at end of file")?;
                }
            }
        }
        Ok(())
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
                self.line(bytes!["+", line])?;
            }
        }
        let [before, after] = [&old, &new].map(|lines| {
            lines
                .iter()
                .rev()
                .take_while(|line| line.trim_ascii().is_empty())
                .count()
        });
        if after > before {
            complain(new.len() - after, "new blank line at EOF.")
        } else {
            Ok(())
        }
    }
}

pub(super) fn is_heading(line: &[u8]) -> bool {
    line.first()
        .is_some_and(|&first| first.is_ascii_alphabetic() || matches!(first, b'_' | b'$'))
}

fn shorten(heading: &[u8]) -> &[u8] {
    let heading = heading[..heading.len().min(MAX_HEADING)].trim_ascii_end();
    &heading[..heading
        .to_str()
        .map_or_else(|invalid| invalid.valid_up_to(), str::len)]
}

fn span(lines: &Range<usize>) -> String {
    match lines.len() {
        0 => format!("{},0", lines.start),
        1 => lines.end.to_string(),
        len => format!("{},{len}", lines.start + 1),
    }
}
