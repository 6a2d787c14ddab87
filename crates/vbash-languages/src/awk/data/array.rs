//! Arrays: a vector for the small integer keys, and a hash table for the rest.

use std::cell::{Cell, RefCell};
use std::hash::BuildHasher;
use std::rc::Rc;

use indexmap::IndexMap;
use indexmap::map::RawEntryApiV1;
use indexmap::map::raw_entry_v1::RawEntryMut;
use vbash_kernel::{Buffer, Error, Lease, Result, tick, tick_bytes};

use super::key::spelled_integer;
use super::{Conversion, Key, Text, Value};

/// Dropping an array recurses into its subarrays.
const MAX_DEPTH: usize = 500;
/// What one place in the hash table takes: the entry, its hash and its index.
const HASHED_SIZE: usize = size_of::<(Key, Value)>() + 3 * size_of::<usize>();

pub(in crate::awk) type Array = Rc<RefCell<Table>>;

#[derive(Default)]
pub(in crate::awk) struct Table {
    /// Every element whose key is an index into this.
    dense: Buffer<Option<Value>>,
    dense_count: usize,
    hashed: IndexMap<Key, Value, foldhash::fast::RandomState>,
    /// Where in `hashed` a loop over the keys has got to. It is likely to ask for that entry or the next, and comparing
    /// with those is faster than a look-up.
    walked: Cell<Option<usize>>,
    lease: Lease,
    depth: usize,
    /// Whether its first key was input. gawk gives such keys back as input, which may compare as a number.
    pub(in crate::awk) has_input_keys: bool,
}

impl Table {
    /// An empty array, inside `depth` others.
    pub(in crate::awk) fn create(depth: usize) -> Result<Array> {
        if depth >= MAX_DEPTH {
            return Err(Error::new(format_args!(
                "arrays are nested more than {MAX_DEPTH} deep"
            )));
        }
        Ok(Rc::new(RefCell::new(Self {
            depth,
            lease: Lease::new(2 * size_of::<Self>())?,
            ..Self::default()
        })))
    }

    pub(in crate::awk) fn depth(&self) -> usize {
        self.depth
    }

    pub(in crate::awk) fn len(&self) -> usize {
        self.dense_count + self.hashed.len()
    }

    #[inline]
    pub(in crate::awk) fn get(&self, key: &Key) -> Option<&Value> {
        match key.index().and_then(|index| self.dense.get(index)) {
            Some(place) => place.as_ref(),
            None => self.hashed.get(key),
        }
    }

    /// Whether `subscript` has an element.
    #[inline(always)]
    pub(in crate::awk) fn contains(
        &self,
        subscript: &Value,
        conversion: &Conversion,
    ) -> Result<bool> {
        if let Value::Number(number) = subscript
            && let Some(index) = self.dense_index(*number)
        {
            return Ok(self.dense[index].is_some());
        }
        match subscript {
            Value::String(text) | Value::Input(text) if spelled_integer(text).is_none() => {
                text.tick()?;
                let hash = self.hashed.hasher().hash_one(text);
                let entries = self.hashed.raw_entry_v1();
                Ok(entries.index_from_hash(hash, |key| key.is(text)).is_some())
            }
            _ => Ok(self.get(&Key::new(subscript, conversion)?).is_some()),
        }
    }

    #[inline(always)]
    fn dense_index(&self, number: f64) -> Option<usize> {
        let index = number as u32;
        let is_dense = f64::from(index) == number && (index as usize) < self.dense.len();
        is_dense.then_some(index as usize)
    }

    /// The element that a program's `subscript` stands for, which is created if it is missing.
    #[inline(always)]
    pub(in crate::awk) fn subscript(
        &mut self,
        subscript: &Value,
        conversion: &Conversion,
    ) -> Result<&mut Value> {
        if let Value::Number(number) = subscript
            && let Some(index) = self.dense_index(*number)
            && self.dense[index].is_some()
        {
            return Ok(self.dense[index].get_or_insert_default());
        }
        if self.len() == 0 {
            self.has_input_keys = matches!(subscript, Value::Input(_));
        }
        match subscript {
            Value::String(text) | Value::Input(text) => self.text_element(text),
            _ => self.converted_element(subscript, conversion),
        }
    }

    #[inline(never)]
    fn converted_element(
        &mut self,
        subscript: &Value,
        conversion: &Conversion,
    ) -> Result<&mut Value> {
        self.element(Key::new(subscript, conversion)?)
    }

    /// It makes a key only for a new element.
    #[inline(never)]
    fn text_element(&mut self, text: &Text) -> Result<&mut Value> {
        if let Some(integer) = spelled_integer(text) {
            return self.element(Key::Integer(integer));
        }
        text.tick()?;
        if let Some(index) = self.walk_to(text) {
            return Ok(&mut self.hashed[index]);
        }
        self.reserve_hashed()?;
        let hash = self.hashed.hasher().hash_one(text);
        let entries = self.hashed.raw_entry_mut_v1();
        Ok(match entries.from_hash(hash, |key| key.is(text)) {
            RawEntryMut::Occupied(entry) => entry.into_mut(),
            RawEntryMut::Vacant(entry) => {
                let key = Key::Text(text.clone());
                entry.insert_hashed_nocheck(hash, key, Value::default()).1
            }
        })
    }

    #[inline(always)]
    fn walk_to(&self, text: &Text) -> Option<usize> {
        let walked = self.walked.get()?;
        let has_text = |&index: &usize| {
            self.hashed
                .get_index(index)
                .is_some_and(|(key, _)| key.is(text))
        };
        let found = (walked..walked + 2).find(has_text);
        self.walked.set(found);
        found
    }

    /// Leaves only the elements 1 to `count`, which `assign` must overwrite, given each one's offset. Their old values
    /// are there for their allocations.
    #[inline(always)]
    pub(in crate::awk) fn refill(
        &mut self,
        count: usize,
        mut assign: impl FnMut(usize, &mut Value) -> Result<()>,
    ) -> Result<()> {
        if !self.hashed.is_empty() {
            self.clear();
        }
        if self.dense.len() != count + 1 {
            self.dense.resize(count + 1, None)?;
        }
        self.dense[0] = None;
        self.dense_count = count;
        self.has_input_keys = false;
        for (offset, place) in self.dense[1..].iter_mut().enumerate() {
            tick()?;
            assign(offset, place.get_or_insert_default())?;
        }
        Ok(())
    }

    /// The element, which is created if it is missing.
    #[inline]
    pub(in crate::awk) fn element(&mut self, key: Key) -> Result<&mut Value> {
        // The vector grows only while it stays about a quarter full.
        let Some(index) = key
            .index()
            .filter(|&index| index < self.dense.len().max(4 * self.len() + 8))
        else {
            return self.hashed_element(key);
        };
        if index >= self.dense.len() {
            self.extend_dense(index)?;
        }
        let place = &mut self.dense[index];
        self.dense_count += usize::from(place.is_none());
        Ok(place.get_or_insert_default())
    }

    pub(in crate::awk) fn set(&mut self, key: impl Into<Key>, value: Value) -> Result<()> {
        self.element(key.into()).map(|element| *element = value)
    }

    fn extend_dense(&mut self, last: usize) -> Result<()> {
        for index in self.dense.len()..=last {
            tick()?;
            if self.hashed.is_empty() {
                self.dense.push(None)?;
                continue;
            }
            let moved = self.hashed.swap_remove(&Key::from(index));
            self.dense_count += usize::from(moved.is_some());
            self.dense.push(moved)?;
        }
        Ok(())
    }

    fn hashed_element(&mut self, key: Key) -> Result<&mut Value> {
        self.reserve_hashed()?;
        Ok(self.hashed.entry(key).or_default())
    }

    /// Makes room for one more entry.
    #[inline(always)]
    fn reserve_hashed(&mut self) -> Result<()> {
        if self.hashed.len() < self.hashed.capacity() {
            return Ok(());
        }
        self.grow_hashed()
    }

    #[cold]
    fn grow_hashed(&mut self) -> Result<()> {
        let additional = self.hashed.len().max(3);
        self.lease
            .resize(2 * size_of::<Self>() + (self.hashed.len() + additional) * HASHED_SIZE)?;
        self.hashed.reserve_exact(additional);
        Ok(())
    }

    pub(in crate::awk) fn remove(&mut self, key: &Key) -> Option<Value> {
        match key.index().and_then(|index| self.dense.get_mut(index)) {
            Some(place) => place.take().inspect(|_| self.dense_count -= 1),
            None => self.hashed.swap_remove(key),
        }
    }

    pub(in crate::awk) fn clear(&mut self) {
        self.dense.clear();
        // Clearing takes as long as the table is large, however little it holds.
        if self.hashed.len() < self.hashed.capacity() / 8 {
            self.hashed = IndexMap::default();
            self.lease
                .shrink(self.lease.bytes().saturating_sub(2 * size_of::<Self>()));
        }
        self.hashed.clear();
        self.dense_count = 0;
        self.has_input_keys = false;
    }

    /// The text keys, oldest first, and then the integers, ascending.
    pub(in crate::awk) fn keys(&self) -> Result<Buffer<Key>> {
        self.walked.set(Some(0));
        let (mut keys, mut integers) = (Buffer::with_capacity(self.len())?, Buffer::new());
        for key in self.hashed.keys() {
            tick()?;
            if let Key::Integer(integer) = key {
                integers.push(*integer)?
            } else {
                keys.push(key.clone())?
            }
        }
        integers.sort_unstable_by(|left, right| {
            vbash_kernel::or_unwind(tick().map(|()| left.cmp(right)))
        });
        let (negative, large) = integers.split_at(integers.partition_point(|&integer| integer < 0));
        let dense = (0..)
            .zip(self.dense.iter())
            .filter_map(|(index, place)| place.as_ref().map(|_| index));
        tick_bytes(self.dense.len())?;
        for integer in negative
            .iter()
            .copied()
            .chain(dense)
            .chain(large.iter().copied())
        {
            tick()?;
            keys.push(Key::Integer(integer))?;
        }
        Ok(keys)
    }

    /// A copy that shares no subarray, inside `depth` others.
    fn copy(&self, depth: usize) -> Result<Array> {
        let copy = Self::create(depth)?;
        for key in self.keys()?.drain(..) {
            tick()?;
            let value = self
                .get(&key)
                .map_or(Ok(Value::default()), |value| value.copy(depth + 1))?;
            copy.borrow_mut().set(key, value)?;
        }
        Ok(copy)
    }
}

impl Value {
    /// A copy that shares no array with this one, to put inside `depth` arrays.
    pub(in crate::awk) fn copy(&self, depth: usize) -> Result<Self> {
        match self.as_array() {
            Some(array) => array.borrow().copy(depth).map(Self::Array),
            None if self.is_plain() => Ok(self.clone()),
            None => Ok(Self::default()),
        }
    }
}
