//! Finding out what a received pack holds. Nothing in it is taken on trust.

use std::ops::Range;

use super::pack::{Base, Entry, Stored, apply_delta};
use super::pack_index::Row;
use super::paged::PagedFile;
use super::zlib::Inflater;
use super::{MAX_DELTA_CHAIN, Object, Store};
use crate::index::require_safe;
use crate::object::{NULL_ID, SHA1, hash_object};
use crate::prelude::*;

const HEADER_LEN: u64 = 12;
const CHECKSUM_LEN: u64 = 20;

pub struct Contents {
    /// In the pack's order. No two have the same id.
    pub rows: Buffer<Row>,
    /// The bases that a thin pack leaves out, since the store has them.
    pub outside_bases: Buffer<Id>,
    /// Where the entries end.
    pub end: u64,
    pub checksum: Id,
}

pub struct Indexer<'a> {
    pack: &'a PagedFile<'a>,
    inflater: Inflater,
    entries: Buffer<Entry>,
    /// One for each entry. A delta's id is null until it has been resolved.
    rows: Buffer<Row>,
    /// Each delta's base and position, in order.
    deltas: Buffer<(Base, usize)>,
}

impl<'a> Indexer<'a> {
    pub fn run(pack: &'a PagedFile<'a>, length: u64, store: &Store) -> Result<Contents> {
        let end = length.saturating_sub(CHECKSUM_LEN);
        if end < HEADER_LEN || &pack.array(0)? != b"PACK" || !matches!(pack.u32(4)?, 2 | 3) {
            return Err(pack.corrupt());
        }
        let checksum = checksum_of(pack, end)?;
        if checksum != Id::from(pack.array::<20>(end)?) {
            return Err(pack.corrupt());
        }
        let mut indexer = Self {
            pack,
            inflater: Inflater::new(),
            entries: Buffer::new(),
            rows: Buffer::new(),
            deltas: Buffer::new(),
        };
        indexer.scan(end)?;
        let outside_bases = indexer.resolve_all(store)?;
        Ok(Contents {
            rows: indexer.rows,
            outside_bases,
            end,
            checksum,
        })
    }

    /// Finds each entry, and the ids of those that are no deltas.
    fn scan(&mut self, end: u64) -> Result<()> {
        let mut offset = HEADER_LEN;
        for position in 0..self.pack.u32(8)? as usize {
            let entry = Entry::read(self.pack, offset)?;
            let (data, next) = entry.inflate(self.pack, &mut self.inflater)?;
            let id = match entry.stored {
                Stored::Whole(kind) => checked_id(kind, &data)?,
                Stored::Delta(base) => {
                    self.deltas.push((base, position))?;
                    NULL_ID
                }
            };
            let crc = crc_of(self.pack, offset..next)?;
            self.rows.push(Row { id, offset, crc })?;
            self.entries.push(entry)?;
            offset = next;
        }
        if offset != end {
            return Err(self.pack.corrupt());
        }
        sort_by(&mut self.deltas, Ord::cmp)
    }

    /// Gives every delta its id, and tells which bases came from the store.
    fn resolve_all(&mut self, store: &Store) -> Result<Buffer<Id>> {
        let mut outside = self.resolve(store, &[])?;
        let ids = self.distinct_ids()?;
        // A base from the store may turn out to be in the pack too. The stored pack will use that
        // one, so it must not depend on itself.
        if outside.iter().any(|id| ids.binary_search(id).is_ok()) {
            for &(_, position) in self.deltas.iter() {
                self.rows[position].id = NULL_ID;
            }
            outside = self.resolve(store, &ids)?;
        }
        Ok(outside)
    }

    fn distinct_ids(&self) -> Result<Buffer<Id>> {
        let mut ids = Buffer::adopt(self.rows.iter().map(|row| row.id).collect())?;
        sort_by(&mut ids, Id::cmp)?;
        match ids.windows(2).find(|pair| pair[0] == pair[1]) {
            Some(pair) => Err(fatal!("the received pack holds {} twice", pair[0])),
            None => Ok(ids),
        }
    }

    /// No base among the sorted `excluded` is taken from the store.
    fn resolve(&mut self, store: &Store, excluded: &[Id]) -> Result<Buffer<Id>> {
        for position in 0..self.entries.len() {
            tick()?;
            let entry = self.entries[position];
            if let Stored::Whole(kind) = entry.stored
                && self.dependents_of(position).next().is_some()
            {
                let data = Rc::new(entry.inflate(self.pack, &mut self.inflater)?.0);
                let first = Buffer::adopt(self.dependents_of(position).collect())?;
                self.apply(&Object { kind, data }, &first)?;
            }
        }
        let mut outside = Buffer::new();
        for number in 0..self.deltas.len() {
            tick()?;
            if let (Base::Id(id), position) = self.deltas[number]
                && self.rows[position].id == NULL_ID
                && excluded.binary_search(&id).is_err()
                && let Some(base) = store.find(id)?
            {
                outside.push(id)?;
                let first = Buffer::adopt(self.deltas_on(Base::Id(id)).collect())?;
                self.apply(&base, &first)?;
            }
        }
        match self.rows.iter().filter(|row| row.id == NULL_ID).count() {
            0 => Ok(outside),
            count => Err(fatal!("pack has {}", plural(count, "unresolved delta"))),
        }
    }

    fn deltas_on(&self, base: Base) -> impl Iterator<Item = usize> {
        let first = self.deltas.partition_point(|(other, _)| *other < base);
        let found = self.deltas[first..].iter();
        found.map_while(move |&(other, position)| (other == base).then_some(position))
    }

    fn dependents_of(&self, position: usize) -> impl Iterator<Item = usize> {
        let row = &self.rows[position];
        let by_offset = self.deltas_on(Base::Offset(row.offset));
        by_offset.chain(self.deltas_on(Base::Id(row.id)))
    }

    /// Resolves the deltas at `first`, and then those that build on them. A base stays in memory
    /// only while a delta waits for it.
    fn apply(&mut self, base: &Object, first: &[usize]) -> Result<()> {
        let mut waiting = Buffer::new();
        for &position in first {
            waiting.push((position, base.data.clone(), 1))?;
        }
        while let Some((position, source, depth)) = waiting.pop() {
            tick()?;
            if self.rows[position].id != NULL_ID {
                continue;
            }
            if depth == MAX_DELTA_CHAIN {
                return Err(self.pack.corrupt());
            }
            let (delta, _) = self.entries[position].inflate(self.pack, &mut self.inflater)?;
            let data = apply_delta(&source, &delta)?.ok_or_else(|| self.pack.corrupt())?;
            self.rows[position].id = checked_id(base.kind, &data)?;
            let data = Rc::new(data);
            for dependent in self.dependents_of(position) {
                tick()?;
                waiting.push((dependent, data.clone(), depth + 1))?;
            }
        }
        Ok(())
    }
}

fn checked_id(kind: ObjectKind, data: &[u8]) -> Result<Id> {
    let id = hash_object(kind, data)?;
    if kind == ObjectKind::Tree {
        require_plain_names(id, data)?;
    }
    Ok(id)
}

/// A checkout of a tree with other names could write outside its folder, or in `.git`.
fn require_plain_names(id: Id, tree: &[u8]) -> Result<()> {
    let mut names = Buffer::new();
    for entry in crate::tree::entries(tree) {
        let (name, version) = entry?;
        if name.contains(&b'/') || require_safe(name, version.mode).is_err() {
            return Err(fatal!(
                "tree {id} holds the invalid path {:?}",
                name.as_bstr()
            ));
        }
        names.push(name)?;
    }
    sort_by(&mut names, Ord::cmp)?;
    match names.windows(2).find(|pair| pair[0] == pair[1]) {
        Some(pair) => Err(fatal!("tree {id} holds {:?} twice", pair[0].as_bstr())),
        None => Ok(()),
    }
}

/// The checksum of what lies before `end`.
pub fn checksum_of(pack: &PagedFile, end: u64) -> Result<Id> {
    let mut hasher = gix_hash::hasher(SHA1);
    pack.each_piece(0..end, |piece| hasher.update(piece))?;
    hasher.try_finalize().map_err(Error::new)
}

pub fn crc_of(pack: &PagedFile, range: Range<u64>) -> Result<u32> {
    let mut crc = flate2::Crc::new();
    pack.each_piece(range, |piece| crc.update(piece))?;
    Ok(crc.sum())
}
