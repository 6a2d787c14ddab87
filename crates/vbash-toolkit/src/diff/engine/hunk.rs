//! Nearby changes, grouped with the lines around them.

use std::ops::Range;

use super::Change;

/// Some changes, and the lines that they span with their context.
pub struct Hunk<'a> {
    /// The old lines that it spans.
    pub old: Range<usize>,
    /// The new lines that it spans.
    pub new: Range<usize>,
    /// In order, and never empty.
    pub changes: &'a [Change],
}

/// One line of a hunk, by its index in the new lines if it is inserted, and else in the old.
#[derive(Clone, Copy)]
pub enum Row {
    /// A line of both files.
    Common(usize),
    /// A line of the old file alone.
    Deleted(usize),
    /// A line of the new file alone.
    Inserted(usize),
}

/// Groups the changes to a file of `old_len` lines. A group of nothing but ignorable changes is left out.
pub fn hunks(changes: &[Change], context: usize, old_len: usize) -> impl Iterator<Item = Hunk<'_>> {
    let is_near = move |before: &Change, after: &Change| {
        let gap = after.old.start - before.old.end;
        if after.is_ignorable {
            gap < context
        } else {
            gap <= context.saturating_mul(2)
        }
    };
    changes
        .chunk_by(is_near)
        .filter(|group| group.iter().any(|change| !change.is_ignorable))
        .map(move |changes| {
            let (first, last) = (&changes[0], &changes[changes.len() - 1]);
            let before = context.min(first.old.start).min(first.new.start);
            let after = context.min(old_len - last.old.end);
            let before_and_after =
                |first: &Range<usize>, last: &Range<usize>| first.start - before..last.end + after;
            Hunk {
                old: before_and_after(&first.old, &last.old),
                new: before_and_after(&first.new, &last.new),
                changes,
            }
        })
}

impl Hunk<'_> {
    /// Its lines, in the order of a unified diff.
    pub fn rows(&self) -> impl Iterator<Item = Row> {
        let (mut old, mut new, mut changes) = (self.old.start, self.new.start, self.changes);
        std::iter::from_fn(move || {
            if changes
                .first()
                .is_some_and(|change| (old, new) == (change.old.end, change.new.end))
            {
                changes = &changes[1..];
            }
            let row = match changes.first().filter(|change| old >= change.old.start) {
                Some(change) if old < change.old.end => Row::Deleted(old),
                Some(_) => Row::Inserted(new),
                None if old < self.old.end => Row::Common(old),
                None => return None,
            };
            old += usize::from(!matches!(row, Row::Inserted(_)));
            new += usize::from(!matches!(row, Row::Deleted(_)));
            Some(row)
        })
    }
}
