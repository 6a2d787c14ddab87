//! One patch against several parents, for a merge or a conflict. It shows where the result differs from all of them.

use std::ops::Range;

use super::hunks::is_heading;
use super::is_binary;
use super::lines::split_lines;
use super::report::Report;
use crate::prelude::*;

/// A set of parents, one bit each.
type Parents = u64;

/// A line of the result, or the place after its end.
#[derive(Clone, Default)]
struct Slot<'a> {
    /// The parents that lack the line.
    added: Parents,
    /// The lines that went away just before it, each with the parents that had it.
    lost: Vec<(&'a [u8], Parents)>,
    is_shown: bool,
    /// It is shown only as the context before a change.
    hides_lost: bool,
}

impl Slot<'_> {
    fn is_changed(&self) -> bool {
        self.added != 0 || !self.lost.is_empty()
    }

    /// How many lines of a parent it accounts for, if it stands for a line.
    fn lines_of(&self, parent: usize, is_line: bool) -> usize {
        self.lost
            .iter()
            .filter(|(_, parents)| parents >> parent & 1 == 1)
            .count()
            + usize::from(is_line && self.added >> parent & 1 == 0)
    }
}

impl Report<'_> {
    /// With `is_conflict`, the header is shown even if no hunk is.
    pub fn combined(
        &self,
        path: &[u8],
        parents: &[Option<Version>],
        result: Option<Version>,
        is_conflict: bool,
    ) -> Result<()> {
        if parents.len() > Parents::BITS as usize {
            return Err(fatal!(
                "cannot combine the changes from {} parents",
                parents.len()
            ));
        }
        let texts = parents
            .iter()
            .map(|&parent| self.repo.content(parent))
            .collect::<Result<Vec<_>>>()?;
        let text = self.repo.content(result)?;
        let header = || self.combined_header(path, parents, result, is_conflict);
        if !self.options.is_text && texts.iter().chain([&text]).any(|text| is_binary(text)) {
            header()?;
            return self.line("Binary files differ");
        }
        let lines = split_lines(&text)?;
        let mut slots = self.slots(&texts, &lines)?;
        choose(
            &mut slots,
            self.context(),
            Parents::MAX >> (Parents::BITS as usize - parents.len()),
            self.options.keeps_trivial_hunks,
        )?;
        let changes_mode = parents
            .iter()
            .any(|parent| parent.map(|parent| parent.mode) != result.map(|result| result.mode));
        if !(is_conflict || changes_mode || slots.iter().any(|slot| slot.is_shown)) {
            return Ok(());
        }
        header()?;
        let is_new = parents.iter().all(Option::is_none);
        self.meta_line(bytes![
            "--- ",
            if is_new {
                b"/dev/null".to_vec()
            } else {
                self.label(0, path)?
            }
        ])?;
        self.meta_line(bytes![
            "+++ ",
            if result.is_none() {
                b"/dev/null".to_vec()
            } else {
                self.label(1, path)?
            }
        ])?;
        if result.is_some() {
            self.combined_hunks(&slots, &lines, parents.len())
        } else {
            Ok(())
        }
    }

    fn combined_header(
        &self,
        path: &[u8],
        parents: &[Option<Version>],
        result: Option<Version>,
        is_conflict: bool,
    ) -> Result<()> {
        self.meta_line(bytes![
            if self.options.keeps_trivial_hunks {
                "diff --combined "
            } else {
                "diff --cc "
            },
            self.name(path)
        ])?;
        let ids = parents
            .iter()
            .map(|&parent| self.index_id(parent))
            .collect::<Result<Vec<_>>>()?;
        self.meta_line(format!(
            "index {}..{}",
            ids.join(","),
            self.index_id(result.filter(|_| !is_conflict))?
        ))?;
        let (modes, mode): (Vec<_>, _) = (
            parents
                .iter()
                .map(|&parent| Version::columns(parent).0)
                .collect(),
            Version::columns(result).0,
        );
        match result {
            None => self.meta_line(format!("deleted file mode {}", modes.join(","))),
            _ if parents.iter().all(Option::is_none) => {
                self.meta_line(format!("new file mode {mode}"))
            }
            _ if modes.iter().any(|other| *other != mode) => {
                self.meta_line(format!("mode {}..{mode}", modes.join(",")))
            }
            _ => Ok(()),
        }
    }

    /// One record of `--raw`, `--name-status` or `--name-only` for a merge.
    pub fn combined_record(
        &self,
        path: &[u8],
        parents: &[Option<Version>],
        result: Option<Version>,
    ) -> Result<()> {
        let formats = self.options.formats.resolved();
        let mut record = String::new();
        if formats.raw {
            let columns = || {
                parents
                    .iter()
                    .chain([&result])
                    .map(|&version| Version::columns(version))
            };
            record = ":".repeat(parents.len());
            record.extend(columns().map(|(mode, _)| mode + " "));
            for (_, id) in columns() {
                record += &(self.raw_id(id)? + " ");
            }
        }
        if !formats.names {
            record.extend(
                parents
                    .iter()
                    .map(|&parent| super::Change::new(path, [parent, result]).letter()),
            );
            record.push(if self.options.is_nul_terminated {
                '\0'
            } else {
                '\t'
            });
        }
        self.write(&[
            record.as_bytes(),
            &self.name(path),
            self.quoting.terminator(),
        ])
    }

    fn meta_line(&self, text: impl AsRef<[u8]>) -> Result<()> {
        self.line(self.colors.meta.paint(text))
    }

    fn slots<'t>(&self, texts: &'t [Rc<Buffer>], lines: &[&[u8]]) -> Result<Buffer<Slot<'t>>> {
        let mut slots = Buffer::new();
        slots.resize(lines.len() + 1, Slot::default())?;
        for (parent, text) in texts.iter().enumerate() {
            let old = split_lines(text)?;
            slots.hold(Lease::new(old.len() * 48)?);
            for edit in self.options.comparison.edits(&old, lines)?.iter() {
                slots[edit.new.clone()]
                    .iter_mut()
                    .for_each(|slot| slot.added |= 1 << parent);
                // A line that other parents lost here too is shown once.
                let (gone, known) = (
                    &old[edit.old.clone()],
                    std::mem::take(&mut slots[edit.new.start].lost),
                );
                let known_lines: Vec<_> = known.iter().map(|&(line, _)| line).collect();
                let (lost, mut next) = (&mut slots[edit.new.start].lost, 0);
                let shared = |&(line, parents): &(&'t [u8], Parents)| (line, parents | 1 << parent);
                for difference in self.options.comparison.edits(&known_lines, gone)?.iter() {
                    lost.extend(known[next..difference.old.start].iter().map(shared));
                    lost.extend(&known[difference.old.clone()]);
                    lost.extend(
                        gone[difference.new.clone()]
                            .iter()
                            .map(|&line| (line, 1 << parent)),
                    );
                    next = difference.old.end;
                }
                lost.extend(known[next..].iter().map(shared));
            }
        }
        Ok(slots)
    }

    fn combined_hunks(&self, slots: &[Slot], lines: &[&[u8]], parents: usize) -> Result<()> {
        let (mut start, mut heading, mut positions) = (0, &b""[..], vec![1; parents]);
        for run in slots.chunk_by(|a, b| a.is_shown == b.is_shown) {
            let span = start..start + run.len();
            let own = &lines[span.start..span.end.min(lines.len())];
            let len_in = |parent| {
                run.iter()
                    .enumerate()
                    .map(|(at, slot)| slot.lines_of(parent, at < own.len()))
                    .sum::<usize>()
            };
            if run[0].is_shown {
                let ranges: String = (0..parents)
                    .map(|parent| format!(" -{},{}", positions[parent], len_in(parent)))
                    .collect();
                let fence = "@".repeat(parents + 1);
                // git drops the last character of the heading.
                let heading = heading[..heading.len().min(40)]
                    .trim_ascii_end()
                    .split_last()
                    .map_or(&b""[..], |(_, rest)| rest);
                let mut line = self.colors.range.paint(format!(
                    "{fence}{ranges} +{},{} {fence}",
                    start + 1,
                    own.len()
                ));
                if !heading.is_empty() {
                    line.extend(bytes![
                        self.colors.context.paint(" "),
                        self.colors.heading.paint(heading)
                    ]);
                }
                self.line(line)?;
                run.iter().enumerate().try_for_each(|(at, slot)| {
                    self.combined_rows(slot, own.get(at).copied(), parents)
                })?;
            }
            heading = own
                .iter()
                .rev()
                .find(|line| is_heading(line))
                .map_or(b"", |line| line);
            positions
                .iter_mut()
                .enumerate()
                .for_each(|(parent, position)| *position += len_in(parent));
            start = span.end;
        }
        Ok(())
    }

    fn combined_rows(&self, slot: &Slot, line: Option<&[u8]>, parents: usize) -> Result<()> {
        let lost = slot
            .lost
            .iter()
            .filter(|_| !slot.hides_lost)
            .map(|&(line, set)| (line, set, b'-'));
        for (line, set, sign) in lost.chain(line.map(|line| (line, slot.added, b'+'))) {
            let signs: Vec<u8> = (0..parents)
                .map(|parent| if set >> parent & 1 == 1 { sign } else { b' ' })
                .collect();
            let color = match sign {
                b'-' => &self.colors.old,
                _ if set == 0 => &self.colors.context,
                _ => &self.colors.new,
            };
            self.colored_line(color, &signs, line)?;
        }
        Ok(())
    }
}

/// Marks what to show. A hunk in which the result simply takes some parents' version is left out.
fn choose(slots: &mut [Slot], context: usize, all: Parents, keeps_all: bool) -> Result<()> {
    let mut groups: Buffer<Range<usize>> = Buffer::new();
    // A slot that only lost lines is itself the first line of context.
    let reach = |slots: &[Slot], group: &Range<usize>| {
        group.end - usize::from(slots[group.end - 1].added == 0)
    };
    for at in (0..slots.len()).filter(|&at| slots[at].is_changed()) {
        tick()?;
        match groups.last_mut() {
            Some(group) if at < (reach(slots, group) + context).max(group.end + 1) => {
                group.end = at + 1
            }
            _ => groups.push(at..at + 1)?,
        }
    }
    for group in groups.iter() {
        let sets = slots[group.clone()]
            .iter()
            .flat_map(|slot| slot.lost.iter().map(|&(_, set)| set).chain([slot.added]));
        let mut sets = sets.filter(|&set| set != 0);
        if sets
            .next()
            .is_some_and(|first| keeps_all || first == all || sets.any(|set| set != first))
        {
            let (start, end) = (
                group.start.saturating_sub(context),
                (reach(slots, group) + context).clamp(group.end, slots.len()),
            );
            tick_bytes(end - start)?;
            slots[start..group.start]
                .iter_mut()
                .for_each(|slot| slot.hides_lost |= !slot.is_shown);
            slots[start..end]
                .iter_mut()
                .for_each(|slot| slot.is_shown = true);
        }
    }
    Ok(())
}
