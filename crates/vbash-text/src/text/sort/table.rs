//! The lines to sort. They are ordered by numbers that summarise a key, and each run of equal numbers then by the
//! next few bytes or the next key, so that text is seldom compared.

use std::cmp::Ordering;
use std::sync::Arc;

use vbash_kernel::{Worker, catch_stop, or_unwind};
use vbash_toolkit::framework::prelude::*;

use super::key::Key;
use super::order::{Remainder, SUMMARY_BYTES};

/// From this many lines on, a second thread sorts half of them.
const PARALLEL_LINES: usize = 20_000;
/// So many numbers are sorted in about a millisecond, which needs no tick.
const QUICK_LINES: usize = 1 << 16;
/// Runs that are shorter, or still tied after this many summaries, are compared directly.
const FEW_LINES: usize = 4;
const MAX_DEPTH: usize = 24;

#[derive(Clone, Copy)]
pub(super) struct Row {
    summary: u64,
    start: u32,
    len: u32,
}

/// What a summary is made of: a key, from one of its bytes on.
#[derive(Clone, Copy, Default)]
struct Level {
    key: usize,
    offset: usize,
    depth: usize,
}

pub(super) struct Table {
    text: Vec<u8>,
    keys: Vec<Key>,
    separator: Option<u8>,
}

impl Table {
    /// `text` must end with `terminator`. The lease pays for the table and the rows.
    pub(super) fn new(
        text: Buffer,
        terminator: u8,
        keys: Vec<Key>,
        separator: Option<u8>,
        count: usize,
    ) -> Result<(Self, Vec<Row>, Lease)> {
        let (text, mut lease) = text.into_parts();
        if u32::try_from(text.len()).is_err() {
            return Err(Error::new("more than 4 GiB cannot be sorted"));
        }
        lease.grow(count.saturating_mul(size_of::<Row>()))?;
        let (table, mut rows, mut start) = (
            Self {
                text,
                keys,
                separator,
            },
            Vec::with_capacity(count),
            0,
        );
        for end in memchr::memchr_iter(terminator, &table.text) {
            let mut row = Row {
                summary: 0,
                start: start as u32,
                len: (end - start) as u32,
            };
            table.summarise(&mut row, Level::default())?;
            rows.push(row);
            start = end + 1;
        }
        Ok((table, rows, lease))
    }

    /// With its terminator.
    pub(super) fn record(&self, row: Row) -> &[u8] {
        &self.text[row.start as usize..][..=row.len as usize]
    }

    #[inline]
    fn key_text(&self, key: &Key, row: Row) -> &[u8] {
        key.locate(
            &self.text[row.start as usize..][..row.len as usize],
            self.separator,
        )
    }

    #[inline]
    fn summarise(&self, row: &mut Row, level: Level) -> Result<()> {
        let key = &self.keys[level.key];
        row.summary = key.order.summary(self.key_text(key, *row), level.offset);
        tick_bytes(row.len as usize)
    }

    pub(super) fn compare(&self, a: Row, b: Row) -> Ordering {
        self.compare_from(0, a, b)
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

    /// Sorts `rows`, in parts that follow one another.
    pub(super) fn sort(
        self: &Arc<Self>,
        mut rows: Vec<Row>,
        lease: &mut Lease,
    ) -> Result<[Vec<Row>; 2]> {
        let sort = |table: &Self, mut rows: Vec<Row>| {
            catch_stop(|| table.refine(&mut rows, Level::default()))
                .flatten()
                .map(|()| rows)
        };
        if rows.len() < PARALLEL_LINES {
            return Ok([sort(self, rows)?, Vec::new()]);
        }
        let mut samples: Vec<u64> = rows
            .iter()
            .step_by(rows.len() / 255)
            .map(|row| row.summary)
            .collect();
        let middle = samples.len() / 2;
        let boundary = partition(&mut rows, *samples.select_nth_unstable(middle).1)?;
        lease.grow((rows.len() - boundary) * size_of::<Row>())?;
        let (higher, table) = (rows.split_off(boundary), self.clone());
        let worker = Worker::start(move || sort(&table, higher))?;
        Ok([sort(self, rows)?, worker.join()??])
    }

    /// Sorts rows that hold their summaries of `level`, and are equal in all that comes before it.
    fn refine(&self, rows: &mut [Row], level: Level) -> Result<()> {
        sort_by_summary(rows)?;
        for tied in rows
            .chunk_by_mut(|a, b| a.summary == b.summary)
            .filter(|tied| tied.len() > 1)
        {
            let (key, offset) = match self.keys[level.key].order.remainder(tied[0].summary) {
                Remainder::Nothing if self.keys[level.key].is_plain() => continue,
                Remainder::Nothing => (level.key + 1, Some(0)),
                Remainder::MoreBytes => (level.key, Some(level.offset + SUMMARY_BYTES)),
                Remainder::Unknown => (level.key, None),
            };
            let goes_deeper =
                key < self.keys.len() && tied.len() >= FEW_LINES && level.depth < MAX_DEPTH;
            if let Some(offset) = offset.filter(|_| goes_deeper) {
                let next = Level {
                    key,
                    offset,
                    depth: level.depth + 1,
                };
                tied.iter_mut()
                    .try_for_each(|row| self.summarise(row, next))?;
                self.refine(tied, next)?;
            } else {
                tied.sort_unstable_by(|&a, &b| {
                    or_unwind(tick());
                    self.compare_from(key, a, b).then(a.start.cmp(&b.start))
                });
            }
        }
        Ok(())
    }

    /// Gives `emit` the rows of sorted runs in order. Of equal ones, the earlier run's comes first.
    pub(super) fn merge(
        &self,
        mut runs: Vec<&[Row]>,
        mut emit: impl FnMut(Row) -> Result<()>,
    ) -> Result<()> {
        let compare = |a: Row, b: Row| a.summary.cmp(&b.summary).then_with(|| self.compare(a, b));
        while let Some(run) = runs
            .iter_mut()
            .filter(|run| !run.is_empty())
            .min_by(|a, b| compare(a[0], b[0]))
        {
            emit(run[0])?;
            *run = &run[1..];
            tick_bytes(32 * runs.len())?;
        }
        Ok(())
    }
}

fn sort_by_summary(rows: &mut [Row]) -> Result<()> {
    if rows.len() <= QUICK_LINES {
        rows.sort_unstable_by_key(|row| row.summary);
        return tick_bytes(size_of_val(rows));
    }
    let mut samples: [u64; 15] = std::array::from_fn(|index| rows[rows.len() / 15 * index].summary);
    let pivot = *samples.select_nth_unstable(7).1;
    let boundary = partition(rows, pivot)?;
    let (lower, rest) = rows.split_at_mut(boundary);
    // Where nothing is lower, setting the pivot's equals aside makes the progress.
    let equals = if lower.is_empty() {
        pivot
            .checked_add(1)
            .map_or(Ok(rest.len()), |next| partition(rest, next))?
    } else {
        0
    };
    sort_by_summary(lower)?;
    sort_by_summary(&mut rest[equals..])
}

/// Moves the rows below `pivot` to the front, without branching, and tells how many there are.
fn partition(rows: &mut [Row], pivot: u64) -> Result<usize> {
    let mut lower = 0;
    for start in (0..rows.len()).step_by(QUICK_LINES) {
        tick_bytes(QUICK_LINES)?;
        for index in start..rows.len().min(start + QUICK_LINES) {
            let is_lower = rows[index].summary < pivot;
            rows.swap(lower, index);
            lower += usize::from(is_lower);
        }
    }
    Ok(lower)
}
