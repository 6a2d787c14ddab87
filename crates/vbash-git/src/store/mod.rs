//! The object database: loose objects, packs and alternates. Packs are read on demand.

mod cache;
mod incoming;
mod indexer;
mod loose;
mod pack;
mod pack_index;
mod paged;
mod zlib;

use std::cell::{Cell, RefCell};

use self::cache::Cache;
pub use self::incoming::Incoming;
use self::pack::{Entry, Pack, Stored};
pub use self::pack::{apply_delta, offset_varint};
use self::pack_index::PackIndex;
use self::paged::Pages;
pub use self::zlib::Inflater;
use crate::object::{EMPTY_TREE, hash_object};
use crate::prelude::*;

const BASE_CACHE_BYTES: usize = 64 << 20;
const LOOSE_CACHE_BYTES: usize = 2 << 20;
const MAX_ALTERNATES: usize = 32;
/// Far beyond git's own limit of 4095, so only a cycle gets here.
const MAX_DELTA_CHAIN: usize = 20_000;

#[derive(Clone)]
pub struct Object {
    pub kind: ObjectKind,
    pub data: Rc<Buffer>,
}

pub struct Store<'a> {
    process: &'a Process,
    /// The repository's own folder, then its alternates.
    dirs: Vec<Vec<u8>>,
    packs: Buffer<Pack<'a>>,
    /// The pack that held the last object, and so probably holds the next.
    latest_pack: Cell<usize>,
    /// Entries by pack and offset, which are likely bases of the next deltas.
    unpacked: Cache<(usize, u64), Object>,
    /// The loose objects that were last read. A walk asks for most of them twice.
    loose: Cache<Id, Object>,
    loose_ids: RefCell<HashMap<u8, Rc<Buffer<Id>>>>,
    inflater: RefCell<Inflater>,
    /// Objects that exist only for this command, so that reading commands need not write.
    drafts: RefCell<(HashMap<Id, Object>, Lease)>,
}

impl<'a> Store<'a> {
    pub fn open(process: &'a Process, dir: Vec<u8>) -> Result<Self> {
        let (mut dirs, mut visited) = (vec![dir], 0);
        while let Some(dir) = dirs.get(visited).cloned() {
            let list = process
                .read_file(&bytes![dir, "/info/alternates"])
                .or_absent()?
                .unwrap_or_default();
            for line in list
                .lines()
                .filter(|line| !line.is_empty() && !line.starts_with(b"#"))
            {
                if dirs.len() == MAX_ALTERNATES {
                    return Err(fatal!("too many alternate object stores"));
                }
                dirs.push(crate::paths::absolute(&dir, line));
            }
            visited += 1;
        }
        Ok(Self {
            process,
            packs: Self::open_packs(process, &dirs)?,
            dirs,
            latest_pack: Cell::default(),
            unpacked: Cache::new(BASE_CACHE_BYTES),
            loose: Cache::new(LOOSE_CACHE_BYTES),
            loose_ids: RefCell::default(),
            inflater: RefCell::new(Inflater::new()),
            drafts: RefCell::default(),
        })
    }

    /// The repository's own folder of objects, then its alternates.
    pub fn folders(&self) -> &[Vec<u8>] {
        &self.dirs
    }

    fn open_packs(process: &'a Process, dirs: &[Vec<u8>]) -> Result<Buffer<Pack<'a>>> {
        let (pages, mut packs) = (Pages::new(process), Buffer::new());
        for dir in dirs {
            let files = process
                .read_dir(&bytes![dir, "/pack"])
                .or_absent()?
                .unwrap_or_default();
            for stem in files
                .iter()
                .filter_map(|file| file.name.strip_suffix(b".idx"))
            {
                if files
                    .binary_search_by(|file| file.name.cmp(&bytes![stem, ".pack"]))
                    .is_ok()
                {
                    let file = |number, suffix| {
                        pages.file(
                            2 * packs.len() + number,
                            bytes![dir, "/pack/", stem, suffix],
                        )
                    };
                    let pack = Pack {
                        index: PackIndex::open(file(0, ".idx"))?,
                        data: file(1, ".pack"),
                    };
                    packs.push_owning(2 * (dir.len() + stem.len()), pack)?;
                }
            }
        }
        Ok(packs)
    }

    fn find_packed(&self, id: Id) -> Result<Option<(usize, u64)>> {
        let latest = self.latest_pack.get();
        for number in (latest..self.packs.len()).chain(0..latest) {
            if let Some(offset) = self.packs[number].index.offset_of(id)? {
                self.latest_pack.set(number);
                return Ok(Some((number, offset)));
            }
        }
        Ok(None)
    }

    pub fn find(&self, id: Id) -> Result<Option<Object>> {
        if let Some(draft) = self.drafts.borrow().0.get(&id) {
            return Ok(Some(draft.clone()));
        }
        if let Some((number, offset)) = self.find_packed(id)? {
            return self.unpack(number, offset).map(Some);
        }
        if let Some(object) = self.loose.get(id)? {
            return Ok(Some(object));
        }
        for dir in &self.dirs {
            if let Some(object) = loose::read(self.process, dir, id)? {
                self.loose.insert(id, object.clone(), object.data.len())?;
                return Ok(Some(object));
            }
        }
        Ok((id == EMPTY_TREE).then(|| Object {
            kind: ObjectKind::Tree,
            data: Rc::default(),
        }))
    }

    pub fn read(&self, id: Id) -> Result<Object> {
        tick()?;
        self.find(id)?.ok_or_else(|| fatal!("bad object {id}"))
    }

    /// The content of an object that must be of this kind.
    pub fn read_as(&self, id: Id, kind: ObjectKind) -> Result<Rc<Buffer>> {
        let object = self.read(id)?;
        if object.kind == kind {
            Ok(object.data)
        } else {
            Err(fatal!("object {id} is a {}, not a {kind}", object.kind))
        }
    }

    fn unpack(&self, number: usize, mut offset: u64) -> Result<Object> {
        let (pack, inflater) = (&self.packs[number], &mut *self.inflater.borrow_mut());
        let remember = |offset, object: &Object| {
            self.unpacked
                .insert((number, offset), object.clone(), object.data.len())
        };
        let mut deltas = Buffer::new();
        let mut object = loop {
            if let Some(object) = self.unpacked.get((number, offset))? {
                break object;
            }
            let entry = Entry::read(&pack.data, offset)?;
            match entry.stored {
                Stored::Whole(kind) => {
                    let object = Object {
                        kind,
                        data: Rc::new(entry.inflate(&pack.data, inflater)?.0),
                    };
                    remember(offset, &object)?;
                    break object;
                }
                Stored::Delta(_) if deltas.len() == MAX_DELTA_CHAIN => {
                    return Err(pack.data.corrupt());
                }
                Stored::Delta(base) => {
                    deltas.push((offset, entry))?;
                    offset = pack.offset_of(base)?;
                }
            }
        };
        while let Some((offset, entry)) = deltas.pop() {
            let (delta, _) = entry.inflate(&pack.data, inflater)?;
            let data = pack::apply_delta(&object.data, &delta)?;
            object.data = Rc::new(data.ok_or_else(|| pack.data.corrupt())?);
            remember(offset, &object)?;
        }
        Ok(object)
    }

    /// Whether the object is on disk. Drafts do not count.
    pub fn contains(&self, id: Id) -> Result<bool> {
        if self.find_packed(id)?.is_some() {
            return Ok(true);
        }
        for dir in &self.dirs {
            if self
                .process
                .lstat(&loose::path_of(dir, id))
                .or_absent()?
                .is_some()
            {
                return Ok(true);
            }
        }
        Ok(false)
    }

    pub fn write(&self, kind: ObjectKind, data: &[u8]) -> Result<Id> {
        let id = hash_object(kind, data)?;
        if !self.contains(id)? {
            loose::write(self.process, &self.dirs[0], id, kind, data)
                .context(|| "unable to write an object")?;
            self.loose_ids.borrow_mut().remove(&id.first_byte());
        } else if kind == ObjectKind::Blob {
            loose::freshen(self.process, &self.dirs[0], id)?;
        }
        Ok(id)
    }

    /// Makes an object readable until the command ends.
    pub fn draft(&self, kind: ObjectKind, data: Buffer) -> Result<Id> {
        let id = hash_object(kind, &data)?;
        let (drafts, table) = &mut *self.drafts.borrow_mut();
        if drafts
            .insert(
                id,
                Object {
                    kind,
                    data: Rc::new(data),
                },
            )
            .is_none()
        {
            table.grow(160)?;
        }
        Ok(id)
    }

    /// The objects whose ids start with `prefix`, in order.
    pub fn matching(&self, prefix: gix_hash::Prefix) -> Result<Buffer<Id>> {
        let (lowest, mut found) = (
            prefix.as_oid().to_owned(),
            std::collections::BTreeSet::new(),
        );
        for pack in self.packs.iter() {
            let mut position = pack.index.position(lowest)?;
            while let Some(id) = pack
                .index
                .id_at(position)?
                .filter(|id| prefix.cmp_oid(id).is_eq())
            {
                found.insert(id);
                position += 1;
            }
        }
        found.extend(
            self.loose_starting_with(lowest.first_byte())?
                .iter()
                .filter(|id| prefix.cmp_oid(id).is_eq()),
        );
        Buffer::adopt(found.into_iter().collect())
    }

    /// The most hexadecimal digits at the start of `id` that another object shares.
    pub fn shared_digits(&self, id: Id) -> Result<usize> {
        let mut most = 0;
        let mut compare = |other: Id| {
            let mut pairs = id.as_slice().iter().zip(other.as_slice()).enumerate();
            if let Some((at, (a, b))) = pairs.find(|(_, (a, b))| a != b) {
                most = most.max(2 * at + usize::from(a >> 4 == b >> 4));
            }
        };
        for pack in self.packs.iter() {
            let position = pack.index.position(id)?;
            for neighbour in position.saturating_sub(1)..=position + 1 {
                if let Some(other) = pack.index.id_at(neighbour)? {
                    compare(other);
                }
            }
        }
        let loose = self.loose_starting_with(id.first_byte())?;
        tick_bytes(20 * loose.len())?;
        loose.iter().copied().for_each(compare);
        Ok(most)
    }

    fn loose_starting_with(&self, byte: u8) -> Result<Rc<Buffer<Id>>> {
        if let Some(ids) = self.loose_ids.borrow().get(&byte) {
            return Ok(ids.clone());
        }
        let mut ids = Buffer::new();
        for dir in &self.dirs {
            ids.extend_from_slice(&loose::list(self.process, dir, byte)?)?;
        }
        Ok(self
            .loose_ids
            .borrow_mut()
            .entry(byte)
            .or_insert(Rc::new(ids))
            .clone())
    }

    pub fn packed_count(&self) -> Result<u64> {
        Ok(self.packs.iter().map(|pack| pack.index.len).sum())
    }
}
