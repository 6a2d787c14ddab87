//! The lines to sort. They are ordered by numbers that summarise a key, and each run of equal numbers then by the
//! next few bytes or the next key, so that text is seldom compared.

use std::cmp::Ordering;
use std::ops::Range;

use vbash_kernel::or_unwind;
use vbash_toolkit::framework::prelude::*;

use super::key::Key;
use super::order::{Remainder, SUMMARY_BYTES};
use crate::text::marks::{self, Line, WINDOW};

/// Fewer rows that are tied in the start of a key are compared directly.
const FEW_LINES: usize = 4;
/// So are rows that are still tied after this many summaries.
const MAX_DEPTH: usize = 24;
/// So many lines stay in the nearest cache.
pub(super) const PREFETCHED: usize = 128;

#[derive(Clone, Copy)]
pub(super) struct Row {
    pub(super) summary: u64,
    pub(super) start: u32,
    len: u32,
}

impl Row {
    /// With its terminator.
    pub(super) fn record_len(self) -> usize {
        self.len as usize + 1
    }
}

/// What a summary is made of: a key, from one of its bytes on.
#[derive(Clone, Copy, Default)]
pub(super) struct Level {
    key: usize,
    offset: usize,
    depth: usize,
}

/// How far the sorting of some rows has come. They are equal in all that comes before the level or
/// the key that it names.
#[derive(Clone, Copy)]
pub(super) enum Stage {
    /// They need their summaries of this level.
    Tied(Level),
    /// They hold their summaries of this level.
    Summarised(Level),
    /// Summaries tell no more of them.
    Compared { first_key: usize },
    /// Their lines are the same, so any order is right.
    Sorted,
}

pub(super) struct Table {
    text: Vec<u8>,
    terminator: u8,
    keys: Vec<Key>,
    separator: Option<u8>,
}

impl Table {
    /// `text` must end with `terminator`, and be shorter than 4 GiB.
    pub(super) fn new(
        text: Vec<u8>,
        terminator: u8,
        keys: Vec<Key>,
        separator: Option<u8>,
    ) -> Self {
        Self {
            text,
            terminator,
            keys,
            separator,
        }
    }

    pub(super) fn starts_with_plain_key(&self) -> bool {
        self.keys[0].is_plain()
    }

    pub(super) fn text(&self) -> &[u8] {
        &self.text
    }

    /// The lines from `start` on that cover `len` bytes or reach the end, and their number.
    pub(super) fn whole_lines(&self, start: usize, len: usize) -> (Range<usize>, usize) {
        let near_end = (start + len).min(self.text.len()) - 1;
        let rest = memchr::memchr(self.terminator, &self.text[near_end..]);
        let end = rest.map_or(self.text.len(), |at| near_end + at + 1);
        let count = bytecount::count(&self.text[start..end], self.terminator);
        (start..end, count)
    }

    /// Adds a row for each line of `slice`, with its first summary.
    pub(super) fn add_rows(&self, slice: Range<usize>, rows: &mut Vec<Row>) -> Result<()> {
        let key = &self.keys[0];
        let mut start = slice.start;
        for line in marks::lines(&self.text[slice], self.terminator) {
            tick_bytes(line.len)?;
            rows.push(Row {
                summary: key.order.summary(key.locate_in(line, self.separator), 0),
                start: start as u32,
                len: line.len as u32,
            });
            start += line.len + 1;
        }
        Ok(())
    }

    /// With its terminator.
    #[inline]
    pub(super) fn record(&self, row: Row) -> &[u8] {
        &self.text[row.start as usize..][..row.record_len()]
    }

    #[inline]
    fn key_text(&self, key: &Key, row: Row) -> &[u8] {
        let line = Line {
            onward: &self.text[row.start as usize..],
            len: row.len as usize,
        };
        key.locate_in(line, self.separator)
    }

    /// Brings the start of each row's line into the processor's cache. In a loop that does nothing
    /// else, the waits for memory overlap.
    pub(super) fn prefetch(&self, rows: &[Row]) {
        let mut sink = 0;
        for row in rows {
            let start = row.start as usize;
            let window_end = (start + WINDOW).min(self.text.len());
            sink ^= self.text[start] ^ self.text[window_end - 1];
        }
        std::hint::black_box(sink);
    }

    pub(super) fn summarise(&self, rows: &mut [Row], level: Level) -> Result<()> {
        let key = &self.keys[level.key];
        // Fewer rows are a tie that was prefetched with its neighbours.
        let are_cached = rows.len() <= PREFETCHED;
        for part in rows.chunks_mut(PREFETCHED) {
            if !are_cached {
                self.prefetch(part);
            }
            for row in part {
                tick_bytes(row.len as usize)?;
                row.summary = key.order.summary(self.key_text(key, *row), level.offset);
            }
        }
        Ok(())
    }

    pub(super) fn compare(&self, a: Row, b: Row) -> Ordering {
        self.compare_from(0, a, b)
    }

    /// For rows that hold their first summaries.
    pub(super) fn compare_summarised(&self, a: Row, b: Row) -> Ordering {
        a.summary.cmp(&b.summary).then_with(|| {
            let is_decided = matches!(self.keys[0].order.remainder(a.summary), Remainder::Nothing);
            self.compare_from(usize::from(is_decided), a, b)
        })
    }

    fn compare_from(&self, first_key: usize, a: Row, b: Row) -> Ordering {
        let mut orderings = self.keys[first_key..].iter().map(|key| {
            or_unwind(tick_bytes(a.len.max(b.len) as usize));
            key.order
                .compare(self.key_text(key, a), self.key_text(key, b))
        });
        orderings
            .find(|ordering| ordering.is_ne())
            .unwrap_or(Ordering::Equal)
    }

    /// Rows that are equal in every key keep the order of the input.
    pub(super) fn break_tie(&self, first_key: usize, a: Row, b: Row) -> Ordering {
        or_unwind(tick());
        self.compare_from(first_key, a, b)
            .then(a.start.cmp(&b.start))
    }

    /// It stops by unwinding. Sorting the summaries does not tick, so the rows must be few.
    pub(super) fn sort(&self, rows: &mut [Row], stage: Stage) -> Result<()> {
        match stage {
            Stage::Tied(level) => {
                self.summarise(rows, level)?;
                self.sort_by_summary(rows, level)?;
            }
            Stage::Summarised(level) => self.sort_by_summary(rows, level)?,
            Stage::Compared { first_key } => {
                rows.sort_unstable_by(|&a, &b| self.break_tie(first_key, a, b));
            }
            Stage::Sorted => {}
        }
        Ok(())
    }

    fn sort_by_summary(&self, rows: &mut [Row], level: Level) -> Result<()> {
        rows.sort_unstable_by_key(|row| row.summary);
        tick_bytes(size_of_val(rows))?;
        let mut cached = if rows.len() <= PREFETCHED {
            rows.len()
        } else {
            0
        };
        let mut end = 0;
        while end < rows.len() {
            let start = end;
            let summary = rows[start].summary;
            end += rows[start..]
                .iter()
                .take_while(|row| row.summary == summary)
                .count();
            if end - start == 1 {
                continue;
            }
            let stage = self.after_tie(&rows[start..end], level);
            if end > cached && !matches!(stage, Stage::Sorted) {
                cached = rows.len().min(start + PREFETCHED);
                self.prefetch(&rows[start..cached]);
            }
            self.sort(&mut rows[start..end], stage)?;
        }
        Ok(())
    }

    /// What orders rows whose summaries of `level` are equal.
    pub(super) fn after_tie(&self, tied: &[Row], level: Level) -> Stage {
        let current = &self.keys[level.key];
        let (key, offset) = match current.order.remainder(tied[0].summary) {
            Remainder::Nothing if current.is_plain() => return Stage::Sorted,
            Remainder::Nothing => (level.key + 1, Some(0)),
            Remainder::MoreBytes if tied.len() >= FEW_LINES => {
                (level.key, Some(level.offset + SUMMARY_BYTES))
            }
            Remainder::MoreBytes | Remainder::Unknown => (level.key, None),
        };
        let depth = level.depth + 1;
        match offset {
            Some(offset) if key < self.keys.len() && depth <= MAX_DEPTH => {
                Stage::Tied(Level { key, offset, depth })
            }
            _ => Stage::Compared { first_key: key },
        }
    }

    /// Gives `emit` the rows of sorted runs in order. Of equal ones, the earlier run's comes first.
    pub(super) fn merge(
        &self,
        mut runs: Vec<&[Row]>,
        mut emit: impl FnMut(Row) -> Result<()>,
    ) -> Result<()> {
        while let Some(run) = runs
            .iter_mut()
            .filter(|run| !run.is_empty())
            .min_by(|a, b| self.compare_summarised(a[0], b[0]))
        {
            emit(run[0])?;
            *run = &run[1..];
            tick_bytes(32 * runs.len())?;
        }
        Ok(())
    }
}
