//! `git log -L`: the commits that changed some lines of a file.

use std::ops::Range;

use super::Settings;
use crate::diff::Report;
use crate::diff::lines::{Edit, split_lines};
use crate::paths::Pathspec;
use crate::prelude::*;
use crate::pretty::History;
use crate::revision::{
    Filter, LineFinder, Order, Selection, Source, Step, Walk, WalkOptions, joined,
};

type Ranges = Vec<Range<usize>>;

/// How a commit changed the lines against one parent.
struct Comparison {
    old: Option<Rc<Source>>,
    edits: Buffer<Edit>,
}

impl Comparison {
    fn of(repo: &Repo, settings: &Settings, old: Option<Rc<Source>>, new: &Source) -> Result<Self> {
        let texts = [
            repo.content(old.as_ref().map(|old| old.version))?,
            repo.blob(new.version.id)?,
        ];
        let edits = settings
            .diff
            .comparison
            .edits(&split_lines(&texts[0])?, &split_lines(&texts[1])?)?;
        Ok(Self { old, edits })
    }

    fn touching(&self, range: &Range<usize>) -> &[Edit] {
        let edits = &self.edits[self
            .edits
            .partition_point(|edit| edit.new.end <= range.start)..];
        &edits[..edits.partition_point(|edit| edit.new.start < range.end)]
    }

    /// The old lines that became these.
    fn before(&self, range: &Range<usize>) -> Range<usize> {
        let earlier = &self.edits[..self
            .edits
            .partition_point(|edit| edit.new.end <= range.start)];
        let shifted = |line: usize, last: Option<&Edit>| {
            last.map_or(line, |edit| line - edit.new.end + edit.old.end)
        };
        let touching = self.touching(range);
        let start = match touching.first() {
            Some(edit) if edit.new.start <= range.start => edit.old.start,
            _ => shifted(range.start, earlier.last()),
        };
        match touching.last() {
            Some(edit) if edit.new.end >= range.end => start..edit.old.end,
            last => start..shifted(range.end, last.or(earlier.last())),
        }
    }
}

fn start(repo: &Repo, settings: &Settings, selection: &Selection) -> Result<(Source, Ranges)> {
    let mut shown = selection.tips.iter().filter(|tip| !tip.is_hidden);
    let (Some(tip), None, []) = (shown.next(), shown.next(), &selection.paths[..]) else {
        return Err(fatal!("-L needs one commit to start from, and no paths"));
    };
    let mut texts = Vec::new();
    let mut path = None;
    for typed in &settings.traced_lines {
        let (range, file) = typed.rsplit_once_str(":").ok_or_else(|| {
            fatal!(
                "-L argument not 'start,end:file' or ':funcname:file': {}",
                typed.as_bstr()
            )
        })?;
        if *path.get_or_insert(file) != file {
            return Err(fatal!("-L is only supported for one file at a time"));
        }
        texts.push(range.to_vec());
    }
    let source = crate::commands::inspect::blame::committed(
        repo,
        &tip.name,
        repo.resolve_path(path.unwrap_or_default())?,
    )?;
    let text = repo.blob(source.version.id)?;
    let ranges = LineFinder {
        repo,
        path: &source.path,
        lines: &split_lines(&text)?,
    }
    .ranges(&texts)?;
    Ok((source, ranges))
}

pub fn show(
    repo: &Repo,
    settings: &Settings,
    history: &mut History,
    selection: &Selection,
) -> Result<()> {
    let (source, ranges) = start(repo, settings, selection)?;
    let mut waiting = HashMap::<Id, (Rc<Source>, Ranges)>::default();
    waiting.insert(source.commit.id, (Rc::new(source), ranges));
    let mut options = WalkOptions::default();
    options.order = Some(Order::Lines);
    options.first_parent = settings.walk.first_parent;
    let mut walk = Walk::new(repo, &selection.tips, options, Pathspec::default())?;
    let filter = Filter::new(repo, &settings.walk)?;
    let wanted = settings
        .walk
        .max_count
        .unwrap_or(usize::MAX)
        .saturating_add(settings.walk.skip);
    let mut found = Buffer::<(Step, Rc<Source>, Ranges, Comparison)>::new();
    while !waiting.is_empty()
        && found.len() < wanted
        && let Some(step) = walk.next()?
    {
        let Some((source, ranges)) = waiting.remove(&step.commit.id) else {
            continue;
        };
        let mut comparisons = Vec::new();
        for old in repo.earlier_versions(&source, settings.walk.first_parent)? {
            comparisons.push(Comparison::of(repo, settings, Some(old), &source)?);
        }
        // A parent that has the same lines explains them alone.
        let same = comparisons.iter().position(|comparison| {
            ranges
                .iter()
                .all(|range| comparison.touching(range).is_empty())
        });
        for comparison in same.map_or(&comparisons[..], |at| &comparisons[at..=at]) {
            let Some(old) = &comparison.old else { continue };
            let mut before: Ranges = ranges
                .iter()
                .map(|range| comparison.before(range))
                .collect();
            before.extend(
                waiting
                    .remove(&old.commit.id)
                    .map(|(_, others)| others)
                    .unwrap_or_default(),
            );
            let before = joined(before)?;
            if !before.is_empty() {
                waiting.insert(old.commit.id, (old.clone(), before));
            }
        }
        let is_recent = filter
            .since
            .is_none_or(|since| step.commit.seconds >= since);
        if same.is_none()
            && is_recent
            && filter.accepts(&settings.walk, &step.commit, step.parents.len())?
        {
            let comparison = comparisons
                .pop()
                .map_or_else(|| Comparison::of(repo, settings, None, &source), Ok)?;
            found.push((step, source, ranges, comparison))?;
        }
    }
    found.drain(..settings.walk.skip.min(found.len()));
    if settings.walk.is_reversed {
        found.reverse();
    }
    for (step, source, ranges, comparison) in found.iter() {
        history.show(step, None)?;
        if settings.diff.formats.nothing {
            continue;
        }
        let report = history.report(&settings.diff)?;
        report.line("")?;
        if step.parents.len() < 2 || settings.walk.first_parent {
            print(repo, &report, source, ranges, comparison)?;
        }
    }
    Ok(())
}

fn print(
    repo: &Repo,
    report: &Report,
    new: &Source,
    ranges: &Ranges,
    comparison: &Comparison,
) -> Result<()> {
    let colors = &report.colors;
    let old = comparison.old.as_ref();
    let old_name = bytes!["a/", old.map_or(&new.path, |old| &old.path)];
    report.line(
        colors
            .meta
            .paint(bytes!["diff --git ", old_name, " b/", new.path]),
    )?;
    report.line(colors.meta.paint(bytes![
        "--- ",
        if old.is_some() {
            &old_name
        } else {
            crate::diff::NO_FILE
        }
    ]))?;
    report.line(colors.meta.paint(bytes!["+++ b/", new.path]))?;
    let texts = [
        repo.content(old.map(|old| old.version))?,
        repo.blob(new.version.id)?,
    ];
    let [old_lines, new_lines] = [split_lines(&texts[0])?, split_lines(&texts[1])?];
    let rows = |color, sign: &[u8], lines: &[&[u8]]| {
        lines
            .iter()
            .try_for_each(|line| report.colored_line(color, sign, line))
    };
    for range in ranges
        .iter()
        .filter(|range| !comparison.touching(range).is_empty())
    {
        let before = comparison.before(range);
        let old_start = if before.end == 0 { 0 } else { before.start + 1 };
        report.line(colors.range.paint(format!(
            "@@ -{old_start},{} +{},{} @@",
            before.len(),
            range.start + 1,
            range.len()
        )))?;
        let mut next = range.start;
        for edit in comparison.touching(range) {
            let added = edit.new.start.max(next)..edit.new.end.min(range.end);
            rows(&colors.context, b" ", &new_lines[next..added.start])?;
            rows(&colors.old, b"-", &old_lines[edit.old.clone()])?;
            next = added.end;
            rows(&colors.new, b"+", &new_lines[added])?;
        }
        rows(&colors.context, b" ", &new_lines[next..range.end])?;
    }
    Ok(())
}
