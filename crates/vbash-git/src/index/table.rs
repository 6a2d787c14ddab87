//! The index's entries, sorted by path.

use std::cell::Cell;
use std::ops::Range;

use super::Entry;
use crate::prelude::*;

/// Paths and rows are only ever appended, so reading an index allocates three blocks, and a change
/// moves nothing but the numbers in `order`.
#[derive(Default)]
pub struct Table {
    paths: Buffer,
    rows: Buffer<Row>,
    /// The rows that are in use, by path.
    order: Buffer<u32>,
    /// The position that was last found. Most searches ask for it again, or for the next one.
    latest: Cell<usize>,
}

struct Row {
    path: Range<u32>,
    entry: Entry,
}

fn narrow(number: usize) -> Result<u32> {
    u32::try_from(number).map_err(|_| fatal!("the index is too large"))
}

impl Table {
    pub fn with_capacity(entries: usize, path_bytes: usize) -> Result<Self> {
        Ok(Self {
            paths: Buffer::with_capacity(path_bytes)?,
            rows: Buffer::with_capacity(entries)?,
            order: Buffer::with_capacity(entries)?,
            latest: Cell::default(),
        })
    }

    pub fn len(&self) -> usize {
        self.order.len()
    }

    pub fn path_bytes(&self) -> usize {
        self.paths.len()
    }

    #[inline]
    fn row(&self, number: u32) -> (&[u8], &Entry) {
        let Row { path, entry } = &self.rows[number as usize];
        (&self.paths[path.start as usize..path.end as usize], entry)
    }

    #[inline]
    pub fn at(&self, position: usize) -> Option<(&[u8], &Entry)> {
        Some(self.row(*self.order.get(position)?))
    }

    pub fn last(&self) -> Option<(&[u8], &Entry)> {
        Some(self.row(*self.order.last()?))
    }

    pub fn entry_mut(&mut self, position: usize) -> &mut Entry {
        &mut self.rows[self.order[position] as usize].entry
    }

    pub fn range(&self, positions: Range<usize>) -> impl Iterator<Item = (&[u8], &Entry)> {
        self.order[positions].iter().map(|&number| self.row(number))
    }

    /// Where `path` is, or else where it belongs.
    pub fn find(&self, path: &[u8]) -> std::result::Result<usize, usize> {
        if self.last().is_none_or(|(last, _)| last < path) {
            return Err(self.len());
        }
        let is_at = |position| self.at(position).is_some_and(|(known, _)| known == path);
        let latest = self.latest.get();
        let position = if is_at(latest + 1) {
            latest + 1
        } else if is_at(latest) {
            latest
        } else {
            let compare = |&number: &u32| self.row(number).0.cmp(path);
            self.order.binary_search_by(compare)?
        };
        self.latest.set(position);
        Ok(position)
    }

    /// The positions of the paths that start with `prefix`.
    pub fn starting_with(&self, prefix: &[u8]) -> Range<usize> {
        let (Ok(start) | Err(start)) = self.find(prefix);
        let matches = |&number: &u32| self.row(number).0.starts_with(prefix);
        let rest = &self.order[start..];
        // Few paths usually match, so the end is looked for nearby first.
        let mut reach = 1;
        while rest.get(reach - 1).is_some_and(matches) {
            reach *= 2;
        }
        start..start + rest[..reach.min(rest.len())].partition_point(matches)
    }

    /// Adds a path that comes after all others.
    #[inline]
    pub fn push(&mut self, path: &[u8], entry: Entry) -> Result<()> {
        let start = self.paths.len();
        let range = narrow(start)?..narrow(start + path.len())?;
        let number = narrow(self.rows.len())?;
        self.paths.extend_from_slice(path)?;
        self.rows.push(Row { path: range, entry })?;
        self.order.push(number)
    }

    /// Adds a path at the position where it belongs.
    pub fn insert(&mut self, position: usize, path: &[u8], entry: Entry) -> Result<()> {
        tick_bytes(self.len() - position)?;
        self.push(path, entry)?;
        self.order[position..].rotate_right(1);
        Ok(())
    }

    pub fn remove(&mut self, position: usize) {
        self.order.drain(position..=position);
    }
}
