//! Line comparison: two lists of lines in, the ranges that differ out.
//!
//! Where several answers are equally short, it picks GNU diff's. The diff crates pick others, and cannot tick.

mod hunk;
mod myers;
mod prune;
mod slide;
pub mod three_way;

use std::hash::BuildHasher;
use std::ops::Range;

use hashbrown::HashTable;

pub use self::hunk::{Hunk, Row, hunks};
pub use self::myers::mark_differences;
use crate::framework::prelude::*;

/// The lines `old` give way to the lines `new`. They count from 0, and one of the two may be empty.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Change {
    /// The lines that go.
    pub old: Range<usize>,
    /// The lines that come.
    pub new: Range<usize>,
    /// The caller may set this for a change that does not deserve a hunk of its own.
    pub is_ignorable: bool,
}

/// How hard to look.
#[derive(Clone, Copy, Default)]
pub struct Effort {
    /// How many lines of the common start and end take part, so that a change can slide into them.
    pub horizon: usize,
    /// Find a shortest answer, however long that takes.
    pub minimal: bool,
}

/// The lines of `text`, each with its newline if it has one.
pub fn split_lines(text: &[u8]) -> Result<Buffer<&[u8]>> {
    let (mut lines, mut start) = (Buffer::new(), 0);
    for newline in memchr::memchr_iter(b'\n', text) {
        tick_bytes(newline - start)?;
        lines.push(&text[start..=newline])?;
        start = newline + 1;
    }
    if start < text.len() {
        lines.push(&text[start..])?;
    }
    Ok(lines)
}

/// The changes that turn `old` into `new`, in order.
pub fn compare(old: &[&[u8]], new: &[&[u8]], effort: Effort) -> Result<Buffer<Change>> {
    compare_by_keys([old, new], [old, new], effort)
}

/// As [`compare`], where two lines count as equal if their keys are. There is one key for each line.
pub fn compare_by_keys(
    lines: [&[&[u8]]; 2],
    keys: [&[&[u8]]; 2],
    effort: Effort,
) -> Result<Buffer<Change>> {
    let [old, new] = lines;
    let start = count_equal(old.iter().zip(new))?.saturating_sub(effort.horizon);
    let end = count_equal(old[start..].iter().rev().zip(new[start..].iter().rev()))?
        .saturating_sub(effort.horizon);
    let ([old, new], class_count) = classify(keys.map(|keys| &keys[start..keys.len() - end]))?;
    let [mut deleted, mut inserted] = [filled(old.len(), false)?, filled(new.len(), false)?];
    if !effort.minimal {
        prune::mark_hopeless(&old, &new, class_count, &mut deleted)?;
        prune::mark_hopeless(&new, &old, class_count, &mut inserted)?;
    }
    mark_differences([&old, &new], [&mut deleted, &mut inserted], effort.minimal)?;
    slide::settle(&old, &mut deleted, &inserted)?;
    slide::settle(&new, &mut inserted, &deleted)?;
    collect(&deleted, &inserted, start)
}

fn count_equal<'a>(pairs: impl Iterator<Item = (&'a &'a [u8], &'a &'a [u8])>) -> Result<usize> {
    pairs
        .take_while(|(old, new)| old == new)
        .try_fold(0, |count, (line, _)| {
            tick_bytes(line.len()).map(|()| count + 1)
        })
}

/// Equal lines have the same class.
pub type Class = u32;

/// The class of each line, and how many classes there are.
pub fn classify(files: [&[&[u8]]; 2]) -> Result<([Buffer<Class>; 2], usize)> {
    let total = files[0].len() + files[1].len();
    if i32::try_from(total).is_err() {
        return Err(Error::new("too many lines to compare"));
    }
    // The table never grows, since moving it could not be interrupted.
    let _lease = Lease::new(total.saturating_mul(12))?;
    let (mut table, hasher) = (
        HashTable::<Class>::with_capacity(total),
        foldhash::fast::RandomState::default(),
    );
    let mut samples: Buffer<&[u8]> = Buffer::new();
    let mut classes = [
        Buffer::with_capacity(files[0].len())?,
        Buffer::with_capacity(files[1].len())?,
    ];
    for (lines, classes) in files.into_iter().zip(&mut classes) {
        let mut expected = 0;
        for &line in lines {
            tick_bytes(line.len())?;
            // Lines mostly come in the order in which they were first met, which spares the table.
            let class = if samples.get(expected) == Some(&line) {
                expected as Class
            } else {
                let rehash = |&class: &Class| hasher.hash_one(samples[class as usize]);
                let entry = table.entry(
                    hasher.hash_one(line),
                    |&class| samples[class as usize] == line,
                    rehash,
                );
                *entry.or_insert(samples.len() as Class).get()
            };
            if class as usize == samples.len() {
                samples.push(line)?;
            }
            expected = class as usize + 1;
            classes.push(class)?;
        }
    }
    Ok((classes, samples.len()))
}

fn filled<T: Clone>(len: usize, value: T) -> Result<Buffer<T>> {
    let mut buffer = Buffer::new();
    buffer.resize(len, value)?;
    Ok(buffer)
}

/// Where the run of marks that starts at `start` ends.
fn run_end(marks: &[bool], start: usize) -> usize {
    start
        + marks
            .iter()
            .skip(start)
            .take_while(|&&is_marked| is_marked)
            .count()
}

/// The changes that marked lines make, with `offset` lines before the first mark.
pub fn collect(deleted: &[bool], inserted: &[bool], offset: usize) -> Result<Buffer<Change>> {
    let (mut changes, mut old, mut new) = (Buffer::new(), 0, 0);
    while old < deleted.len() || new < inserted.len() {
        tick()?;
        let (old_end, new_end) = (run_end(deleted, old), run_end(inserted, new));
        if old_end > old || new_end > new {
            let (old, new) = (
                offset + old..offset + old_end,
                offset + new..offset + new_end,
            );
            changes.push(Change {
                old,
                new,
                is_ignorable: false,
            })?;
        }
        (old, new) = (old_end + 1, new_end + 1);
    }
    Ok(changes)
}
