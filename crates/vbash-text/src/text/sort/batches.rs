//! Sorting on all cores. The rows are split into batches that follow one another in the result.
//! Workers sort those, and gather their text, while the first ones are already printed.

use std::cell::Cell;
use std::cmp::Ordering;
use std::sync::Arc;

use vbash_kernel::{catch_stop, memory_left};
use vbash_toolkit::framework::prelude::*;
use vbash_toolkit::parallel::Jobs;

use super::table::{Level, PREFETCHED, Row, Stage, Table};

/// Fewer rows are not worth a worker.
const MIN_BATCH: usize = 8 << 10;
/// So many numbers are sorted without a tick. Larger batches would also touch more new memory.
const MAX_BATCH: usize = 20 << 10;
/// The text whose rows one worker makes.
const SLICE: usize = 1 << 20;
/// Longer lines are printed as quickly from where they are.
const MAX_GATHERED_LINE: usize = 256;

/// What is wanted of each batch, beside its order.
#[derive(Clone, Copy)]
pub(super) struct Wanted {
    /// Only the first of the rows that are equal.
    pub(super) unique: bool,
    /// Its text in one piece, if that is worth the memory.
    pub(super) text: bool,
}

/// A sorted part of the result.
pub(super) struct Batch {
    pub(super) rows: Vec<Row>,
    pub(super) text: Option<Vec<u8>>,
}

/// All the rows, with their first summaries. The caller has charged for `count` of them.
pub(super) fn rows(table: &Arc<Table>, count: usize) -> Result<Vec<Row>> {
    let mut rows = Vec::with_capacity(count);
    // A whole line is summarised as quickly as a worker's row would be copied.
    if count < 2 * MIN_BATCH || table.starts_with_plain_key() {
        table.add_rows(0..table.text().len(), &mut rows)?;
        return Ok(rows);
    }
    let mut jobs = Jobs::new(|made: Vec<Row>| {
        rows.extend(made);
        Ok(())
    });
    // Short lines make many rows, so they get smaller slices.
    let slice_len = SLICE.min(MAX_BATCH * (table.text().len() / count));
    let mut start = 0;
    while start < table.text().len() {
        let (slice, count) = table.whole_lines(start, slice_len);
        start = slice.end;
        let table = table.clone();
        let job = move || {
            let mut made = Vec::with_capacity(count);
            table.add_rows(slice, &mut made).map(|()| made)
        };
        jobs.add(count * size_of::<Row>(), || Ok(job))?;
    }
    jobs.finish()?;
    Ok(rows)
}

/// Gives `print` the rows in order.
pub(super) fn sort(
    table: &Arc<Table>,
    mut rows: Vec<Row>,
    wanted: Wanted,
    mut print: impl FnMut(Batch) -> Result<()>,
) -> Result<()> {
    let stage = Stage::Summarised(Level::default());
    if rows.len() < 2 * MIN_BATCH {
        return print(sort_batch(table, rows, stage, wanted.unique, None)?);
    }
    let mut splitter = Splitter {
        table,
        wanted,
        batch_len: (rows.len() / 6).clamp(MIN_BATCH, MAX_BATCH),
        jobs: Jobs::new(print),
    };
    catch_stop(|| splitter.split(&mut rows, stage)).flatten()?;
    splitter.jobs.finish()
}

struct Splitter<'a> {
    table: &'a Arc<Table>,
    wanted: Wanted,
    batch_len: usize,
    jobs: Jobs<'a, Batch>,
}

impl Splitter<'_> {
    fn split(&mut self, rows: &mut [Row], stage: Stage) -> Result<()> {
        tick()?;
        if rows.len() <= self.batch_len {
            return self.submit(rows, stage);
        }
        let boundary = match stage {
            Stage::Summarised(level) => return self.split_by_summary(rows, level),
            Stage::Tied(level) => {
                summarise(self.table, rows, level)?;
                return self.split_by_summary(rows, level);
            }
            Stage::Compared { first_key } => {
                // No two rows are equal in this order, so both sides of the pivot get some.
                let compare = |a: &Row, b: &Row| self.table.break_tie(first_key, *a, *b);
                let pivot = likely_median(rows, compare);
                partition(rows, |row| compare(row, &pivot).is_lt())?
            }
            Stage::Sorted => rows.len() / 2,
        };
        let (lower, higher) = rows.split_at_mut(boundary);
        self.split(lower, stage)?;
        self.split(higher, stage)
    }

    fn split_by_summary(&mut self, rows: &mut [Row], level: Level) -> Result<()> {
        let pivot = likely_median(rows, |a, b| a.summary.cmp(&b.summary)).summary;
        let boundary = partition(rows, |row| row.summary < pivot)?;
        let (lower, mut rest) = rows.split_at_mut(boundary);
        self.split(lower, Stage::Summarised(level))?;
        // Where nothing is lower, setting the pivot's equals aside makes the progress.
        if boundary == 0 {
            let boundary = partition(rest, |row| row.summary == pivot)?;
            let tied;
            (tied, rest) = rest.split_at_mut(boundary);
            self.split(tied, self.table.after_tie(tied, level))?;
        }
        self.split(rest, Stage::Summarised(level))
    }

    fn submit(&mut self, rows: &[Row], stage: Stage) -> Result<()> {
        if rows.is_empty() {
            return Ok(());
        }
        let size: usize = rows.iter().map(|row| row.record_len()).sum();
        let most = (MAX_GATHERED_LINE * rows.len()).min(memory_left() / 16);
        let text_size = (self.wanted.text && size <= most).then_some(size);
        let unique = self.wanted.unique;
        let table = self.table.clone();
        let memory = size_of_val(rows) + text_size.unwrap_or(0);
        self.jobs.add(memory, || {
            let rows = rows.to_vec();
            Ok(move || sort_batch(&table, rows, stage, unique, text_size))
        })
    }
}

fn sort_batch(
    table: &Table,
    mut rows: Vec<Row>,
    stage: Stage,
    unique: bool,
    text_size: Option<usize>,
) -> Result<Batch> {
    catch_stop(|| table.sort(&mut rows, stage)).flatten()?;
    if unique {
        catch_stop(|| drop_equals(table, &mut rows))?;
    }
    let text = text_size.map(|size| {
        let mut text = Vec::with_capacity(size);
        for part in rows.chunks(PREFETCHED) {
            table.prefetch(part);
            for &row in part {
                text.extend_from_slice(table.record(row));
            }
        }
        text
    });
    Ok(Batch { rows, text })
}

/// Keeps the first of each run of equal rows. It stops by unwinding.
fn drop_equals(table: &Table, rows: &mut Vec<Row>) {
    let mut kept = 0;
    for index in 0..rows.len() {
        if index % PREFETCHED == 0 {
            table.prefetch(&rows[index..rows.len().min(index + PREFETCHED)]);
        }
        if kept == 0 || table.compare(rows[kept - 1], rows[index]).is_ne() {
            rows[kept] = rows[index];
            kept += 1;
        }
    }
    rows.truncate(kept);
}

fn summarise(table: &Arc<Table>, rows: &mut [Row], level: Level) -> Result<()> {
    let rows = Cell::from_mut(rows).as_slice_of_cells();
    let mut places = rows.iter();
    let mut jobs = Jobs::new(|done: Vec<Row>| {
        for (row, place) in done.into_iter().zip(&mut places) {
            place.set(row);
        }
        Ok(())
    });
    for part in rows.chunks(MAX_BATCH) {
        let table = table.clone();
        jobs.add(size_of_val(part), || {
            let mut part: Vec<Row> = part.iter().map(|row| row.get()).collect();
            Ok(move || table.summarise(&mut part, level).map(|()| part))
        })?;
    }
    jobs.finish()
}

fn likely_median(rows: &[Row], compare: impl Fn(&Row, &Row) -> Ordering) -> Row {
    const SAMPLES: usize = 31;
    let step = rows.len() / SAMPLES;
    let mut samples: [Row; SAMPLES] = std::array::from_fn(|index| rows[step * index]);
    *samples.select_nth_unstable_by(SAMPLES / 2, compare).1
}

/// Moves the lower rows to the front, without branching, and tells how many there are.
fn partition(rows: &mut [Row], is_lower: impl Fn(&Row) -> bool) -> Result<usize> {
    let mut lower = 0;
    for start in (0..rows.len()).step_by(MAX_BATCH) {
        tick_bytes(MAX_BATCH)?;
        for index in start..rows.len().min(start + MAX_BATCH) {
            let moves = is_lower(&rows[index]);
            rows.swap(lower, index);
            lower += usize::from(moves);
        }
    }
    Ok(lower)
}
