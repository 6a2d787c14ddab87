//! Counts of added and deleted lines: `--stat`, `--numstat` and `--shortstat`.

use std::borrow::Cow;

use super::Change;
use super::report::Report;
use crate::prelude::*;
use crate::pretty::{last_columns, width};

/// For a binary file, these are its sizes.
pub(super) struct Count<'a> {
    change: &'a Change,
    pub added: usize,
    pub deleted: usize,
    pub is_binary: bool,
}

/// The widths of the columns of `--stat`.
struct Layout {
    name: usize,
    number: usize,
    bar: usize,
    most_changed: usize,
}

fn digits(number: usize) -> usize {
    number.max(1).ilog10() as usize + 1
}

impl Report<'_> {
    pub(super) fn statistics(&self, changes: &[Change]) -> Result<()> {
        let mut counts = Buffer::new();
        for change in changes {
            self.count(change)?
                .map_or(Ok(()), |count| counts.push(count))?;
        }
        let formats = self.options.formats;
        if formats.numstat {
            counts.iter().try_for_each(|count| self.numstat(count))?;
        }
        if formats.stat {
            let rows = &counts[..counts
                .len()
                .min(self.options.stat_limits[2].unwrap_or(usize::MAX))];
            let layout = self.layout(rows);
            rows.iter().try_for_each(|count| self.bar(count, &layout))?;
            if rows.len() < counts.len() {
                self.line(" ...")?;
            }
        }
        for _ in [formats.stat, formats.shortstat]
            .iter()
            .filter(|&&is_on| is_on && !counts.is_empty())
        {
            self.totals(&counts)?;
        }
        Ok(())
    }

    /// `None` for a file in which only ignored white space has changed.
    pub(super) fn count<'c>(&self, change: &'c Change) -> Result<Option<Count<'c>>> {
        let contents = self.contents(change)?;
        let (mut added, mut deleted) = (0, 0);
        // A submodule that is only dirty has no lines that count.
        let is_only_dirty =
            change.old == change.new && change.dirt.iter().any(|dirt| dirt.is_any());
        if !contents.is_binary && !is_only_dirty {
            for edit in self.compare(&contents)?.edits.iter() {
                (added, deleted) = (added + edit.new.len(), deleted + edit.old.len());
            }
        } else if contents.is_binary && contents.old[..] != contents.new[..] {
            (added, deleted) = (contents.new.len(), contents.old.len());
        }
        let keeps_mode = change.letter() == 'M'
            && change.old.map(|old| old.mode) == change.new.map(|new| new.mode);
        Ok(
            (added + deleted > 0 || !keeps_mode || is_only_dirty).then_some(Count {
                change,
                added,
                deleted,
                is_binary: contents.is_binary,
            }),
        )
    }

    fn numstat(
        &self,
        &Count {
            change,
            added,
            deleted,
            is_binary,
        }: &Count,
    ) -> Result<()> {
        let numbers = if is_binary {
            "-\t-\t".into()
        } else {
            format!("{added}\t{deleted}\t")
        };
        let name = match &change.source {
            Some((source, _)) if self.options.is_nul_terminated => {
                bytes!["\0", self.shown(source), "\0", self.shown(&change.path)]
            }
            _ => self.stat_name(change),
        };
        self.write(&[numbers.as_bytes(), &name, self.quoting.terminator()])
    }

    /// For a rename, such as `src/{old => new}/main.c`.
    pub(super) fn stat_name(&self, change: &Change) -> Vec<u8> {
        let (old, new) = (self.name(change.old_path()), self.name(&change.path));
        match (&old, &new) {
            _ if change.source.is_none() => return new.into_owned(),
            (Cow::Borrowed(_), Cow::Borrowed(_)) => {}
            _ => return bytes![old, " => ", new],
        }
        let shared = old
            .iter()
            .zip(new.iter())
            .take_while(|(a, b)| a == b)
            .count();
        let start = old[..shared].rfind_byte(b'/').map_or(0, |slash| slash + 1);
        // The slash that ends the common start may also begin the common end.
        let from = start.saturating_sub(1);
        let shared = old[from..]
            .iter()
            .rev()
            .zip(new[from..].iter().rev())
            .take_while(|(a, b)| a == b)
            .count();
        let end = old[old.len() - shared..]
            .find_byte(b'/')
            .map_or(0, |slash| shared - slash);
        let [old_middle, new_middle] =
            [&old, &new].map(|name| name.get(start..name.len() - end).unwrap_or_default());
        match start + end {
            0 => bytes![old, " => ", new],
            _ => bytes![
                old[..start],
                "{",
                old_middle,
                " => ",
                new_middle,
                "}",
                old[old.len() - end..]
            ],
        }
    }

    /// A name in `--stat`, with what `--compact-summary` adds.
    fn row_name(&self, change: &Change) -> Vec<u8> {
        let note = match (
            change.old.map(|old| old.mode),
            change.new.map(|new| new.mode),
        ) {
            _ if !self.options.has_compact_summary => "",
            (None, Some(Mode::Symlink)) => " (new +l)",
            (None, Some(Mode::Executable)) => " (new +x)",
            (None, Some(_)) => " (new)",
            (Some(_), None) => " (gone)",
            (old, new) if old == new => "",
            (Some(Mode::Symlink), _) => " (mode -l)",
            (_, Some(Mode::Symlink)) => " (mode +l)",
            (_, Some(Mode::Executable)) => " (mode +x)",
            _ => " (mode -x)",
        };
        bytes![self.stat_name(change), note]
    }

    fn layout(&self, counts: &[Count]) -> Layout {
        let (mut name, mut most_changed, mut number, mut bar) = (0, 0, 1, 0);
        for count in counts {
            name = name.max(width(&self.row_name(count.change)));
            if count.change.is_unmerged {
                bar = bar.max(4);
            } else if count.is_binary {
                (number, bar) = (3, bar.max(10 + digits(count.added) + digits(count.deleted)));
            } else {
                most_changed = most_changed.max(count.added + count.deleted);
            }
        }
        (number, bar) = (number.max(digits(most_changed)), bar.max(most_changed));
        let columns = crate::pretty::terminal_width(self.repo.cx);
        let configured = self
            .repo
            .config
            .get("diff.statgraphwidth")
            .and_then(|text| count(text).ok());
        let widest_bar = self.options.stat_limits[3]
            .or(configured)
            .unwrap_or(usize::MAX)
            .max(1);
        bar = bar.min(widest_bar);
        name = name.min(self.options.stat_limits[1].unwrap_or(usize::MAX));
        let frame = number + 6;
        let total = self.options.stat_limits[0]
            .unwrap_or(columns.saturating_sub(self.margin.len()))
            .max(16 + frame);
        if name + frame + bar > total {
            let share = (total * 3 / 8).saturating_sub(frame);
            bar = if bar > share { share.max(6) } else { bar };
            bar = bar.min(widest_bar);
            name = name.min(total - frame - bar);
            bar = total - frame - name;
        }
        Layout {
            name,
            number,
            bar,
            most_changed,
        }
    }

    fn bar(
        &self,
        &Count {
            change,
            mut added,
            mut deleted,
            is_binary,
        }: &Count,
        layout: &Layout,
    ) -> Result<()> {
        let mut name = self.row_name(change);
        if width(&name) > layout.name {
            let tail = last_columns(&name, layout.name.saturating_sub(3));
            name = bytes!["...", tail[tail.find_byte(b'/').unwrap_or(0)..]];
        }
        let (total, number) = (added + deleted, layout.number);
        let figures = match total {
            _ if change.is_unmerged => "Unmerged".into(),
            0 => format!("{:>number$}", if is_binary { "Bin" } else { "0" }),
            _ if is_binary => {
                let old = self.colors.old.paint(deleted.to_string());
                let new = self.colors.new.paint(added.to_string());
                format!(
                    "{:>number$} {} -> {} bytes",
                    "Bin",
                    old.as_bstr(),
                    new.as_bstr()
                )
            }
            _ => {
                if layout.bar <= layout.most_changed {
                    let scale = |lines: usize| {
                        if lines == 0 {
                            0
                        } else {
                            1 + lines * (layout.bar - 1) / layout.most_changed
                        }
                    };
                    let len = scale(total).max(if added > 0 && deleted > 0 { 2 } else { 0 });
                    (added, deleted) = if added < deleted {
                        (scale(added), len - scale(added))
                    } else {
                        (len - scale(deleted), scale(deleted))
                    };
                }
                let bars = [
                    (&self.colors.new, "+", added),
                    (&self.colors.old, "-", deleted),
                ];
                let bars = bars
                    .iter()
                    .filter(|(.., len)| *len > 0)
                    .flat_map(|(color, sign, len)| color.paint(sign.repeat(*len)));
                format!("{total:>number$} {}", bars.collect::<Vec<_>>().as_bstr())
            }
        };
        self.line(bytes![
            " ",
            name,
            " ".repeat(layout.name.saturating_sub(width(&name))),
            " | ",
            figures
        ])
    }

    fn totals(&self, counts: &[Count]) -> Result<()> {
        let text = || counts.iter().filter(|count| !count.is_binary);
        let (added, deleted) = (
            text().map(|count| count.added).sum(),
            text().map(|count| count.deleted).sum(),
        );
        let files = counts
            .iter()
            .filter(|count| !count.change.is_unmerged)
            .count();
        let mut line = format!(" {} changed", plural(files, "file"));
        if files > 0 && (added > 0 || deleted == 0) {
            line += &format!(", {}(+)", plural(added, "insertion"));
        }
        if files > 0 && (deleted > 0 || added == 0) {
            line += &format!(", {}(-)", plural(deleted, "deletion"));
        }
        self.line(line)
    }
}
