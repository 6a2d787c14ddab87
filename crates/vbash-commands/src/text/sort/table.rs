//! The lines to sort, with their keys located and summarised once.

use std::cmp::Ordering;
use std::ops::Range;
use std::sync::Arc;

use vbash_kernel::{Worker, catch_stop, or_unwind};

use super::key::Key;
use crate::framework::prelude::*;

/// From this many lines on, a second thread sorts half of them.
const PARALLEL_LINES: usize = 20_000;

/// What is moved about while sorting. Most comparisons need nothing else.
#[derive(Clone, Copy)]
pub(super) struct Row {
    summary: u64,
    pub(super) index: usize,
}

struct Cell {
    summary: u64,
    /// In the text.
    range: Range<usize>,
    is_exact: bool,
}

pub(super) struct Table {
    text: Vec<u8>,
    /// Where each line starts, and then the end of the text.
    starts: Vec<usize>,
    keys: Vec<Key>,
    /// For each line, one for each key. Whole lines as text need none.
    cells: Vec<Cell>,
    /// Whether lines with equal keys are compared whole, and whether in reverse.
    last_resort: Option<bool>,
}

impl Table {
    /// `text` must end with `terminator`. The lease pays for the table and the rows.
    pub(super) fn new(
        text: Buffer,
        terminator: u8,
        mut keys: Vec<Key>,
        separator: Option<u8>,
        mut last_resort: Option<bool>,
    ) -> Result<(Self, Vec<Row>, Lease)> {
        let (text, mut lease) = text.into_parts();
        let first = keys[0];
        if keys.len() == 1 && first.is_plain() {
            (keys, last_resort) = (Vec::new(), Some(first.order.reverse));
        }
        let count = text.chunks(1 << 20).try_fold(0, |count, piece| {
            tick_bytes(piece.len()).map(|()| count + bytecount::count(piece, terminator))
        })?;
        lease.grow(count.saturating_mul(size_of::<usize>() + size_of::<Row>() + keys.len() * size_of::<Cell>()))?;
        let (mut starts, mut rows, mut cells) =
            (Vec::with_capacity(count + 1), Vec::with_capacity(count), Vec::with_capacity(count * keys.len()));
        let mut start = 0;
        for end in memchr::memchr_iter(terminator, &text) {
            let line = &text[start..end];
            for key in &keys {
                tick_bytes(line.len())?;
                let range = key.locate(line, separator);
                let (summary, is_exact) = key.order.summary(&line[range.clone()]);
                cells.push(Cell { summary, range: start + range.start..start + range.end, is_exact });
            }
            tick()?;
            let summary =
                cells.get(rows.len() * keys.len()).map_or_else(|| first.order.summary(line).0, |cell| cell.summary);
            rows.push(Row { summary, index: rows.len() });
            starts.push(std::mem::replace(&mut start, end + 1));
        }
        starts.push(start);
        Ok((Self { text, starts, keys, cells, last_resort }, rows, lease))
    }

    /// With its terminator.
    pub(super) fn record(&self, row: Row) -> &[u8] {
        &self.text[self.starts[row.index]..self.starts[row.index + 1]]
    }

    pub(super) fn line(&self, row: Row) -> &[u8] {
        self.record(row).split_last().map_or(&[], |(_, line)| line)
    }

    #[inline]
    pub(super) fn compare(&self, a: Row, b: Row) -> Ordering {
        a.summary.cmp(&b.summary).then_with(|| self.compare_fully(a, b))
    }

    fn compare_fully(&self, a: Row, b: Row) -> Ordering {
        let cells = |row: Row| &self.cells[row.index * self.keys.len()..];
        for ((key, a), b) in self.keys.iter().zip(cells(a)).zip(cells(b)) {
            let in_full = || {
                or_unwind(tick_bytes(a.range.len()));
                key.order.compare(&self.text[a.range.clone()], &self.text[b.range.clone()])
            };
            let ordering = a
                .summary
                .cmp(&b.summary)
                .then_with(|| if a.is_exact && b.is_exact { Ordering::Equal } else { in_full() });
            if ordering.is_ne() {
                return ordering;
            }
        }
        let Some(reverse) = self.last_resort else { return Ordering::Equal };
        let (a, b) = (self.line(a), self.line(b));
        or_unwind(tick_bytes(a.len() / 16));
        if reverse { b.cmp(a) } else { a.cmp(b) }
    }

    fn sort_run(&self, rows: &mut [Row]) -> Result<()> {
        // Lines that are equal whole cannot be told apart, so their order is free.
        let is_stable = self.last_resort.is_none();
        catch_stop(|| {
            rows.sort_unstable_by(|&a, &b| {
                or_unwind(tick());
                self.compare(a, b).then(if is_stable { a.index.cmp(&b.index) } else { Ordering::Equal })
            });
        })
    }

    /// Sorts `rows` into runs, for [`merge`](Self::merge).
    pub(super) fn sort(self: &Arc<Self>, mut rows: Vec<Row>, lease: &mut Lease) -> Result<Vec<Vec<Row>>> {
        if rows.len() < PARALLEL_LINES {
            return self.sort_run(&mut rows).map(|()| vec![rows]);
        }
        lease.grow(rows.len() / 2 * size_of::<Row>())?;
        let (mut second, table) = (rows.split_off(rows.len() / 2), self.clone());
        let worker = Worker::start(move || table.sort_run(&mut second).map(|()| second))?;
        self.sort_run(&mut rows)?;
        Ok(vec![rows, worker.join()??])
    }

    /// Gives `emit` the rows of sorted runs in order. Of equal ones, the earlier run's comes first.
    pub(super) fn merge(&self, mut runs: Vec<&[Row]>, mut emit: impl FnMut(Row) -> Result<()>) -> Result<()> {
        while let Some(run) = runs.iter_mut().filter(|run| !run.is_empty()).min_by(|a, b| self.compare(a[0], b[0])) {
            emit(run[0])?;
            *run = &run[1..];
            tick_bytes(32 * runs.len())?;
        }
        Ok(())
    }
}
