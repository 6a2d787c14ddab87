//! Arrays: a vector for the small integer keys, and a hash table for the rest.

use std::cell::RefCell;
use std::hash::{Hash, Hasher};
use std::rc::Rc;

use indexmap::IndexMap;
use vbash_kernel::{Buffer, Error, Lease, Result, tick, tick_bytes};

use super::value::exact_integer;
use super::{Conversion, Text, Value};

/// Dropping an array recurses into its subarrays.
const MAX_DEPTH: usize = 500;
/// Integer keys have at most this many digits, so that a number holds each one exactly.
const MAX_KEY_DIGITS: usize = 15;
/// What one place in the hash table takes: the entry, its hash and its index.
const HASHED_SIZE: usize = size_of::<(Key, Value)>() + 3 * size_of::<usize>();

pub(in crate::awk) type Array = Rc<RefCell<Table>>;

/// A subscript. Text that is how an integer prints is that integer.
#[derive(Clone, PartialEq, Eq)]
pub(in crate::awk) enum Key {
    Integer(i64),
    Text(Text),
}

impl Key {
    #[inline]
    pub(in crate::awk) fn new(value: &Value, conversion: &Conversion) -> Result<Self> {
        if let Value::Number(number) = value
            && let Some(integer) = exact_integer(*number)
            && integer.unsigned_abs() < 10u64.pow(MAX_KEY_DIGITS as u32)
        {
            return Ok(Self::Integer(integer));
        }
        if let Value::Index { integer, .. } = value {
            return Ok(Self::Integer(*integer));
        }
        let text = conversion.text(value)?;
        tick_bytes(text.len())?;
        Ok(text.into())
    }

    pub(in crate::awk) fn named(name: impl AsRef<[u8]>) -> Result<Self> {
        Text::new(name.as_ref()).map(Self::from)
    }

    pub(in crate::awk) fn text(&self) -> Result<Text> {
        match self {
            Self::Integer(integer) => Text::new(itoa::Buffer::new().format(*integer).as_bytes()),
            Self::Text(text) => Ok(text.clone()),
        }
    }

    #[inline]
    fn index(&self) -> Option<usize> {
        if let Self::Integer(integer) = self {
            usize::try_from(*integer).ok()
        } else {
            None
        }
    }
}

impl From<Text> for Key {
    #[inline]
    fn from(text: Text) -> Self {
        let (sign, digits) = match &*text {
            b"0" => return Self::Integer(0),
            [b'-', b'1'..=b'9', ..] => (-1, &text[1..]),
            [b'1'..=b'9', ..] => (1, &text[..]),
            _ => return Self::Text(text),
        };
        if digits.len() > MAX_KEY_DIGITS || !digits.iter().all(u8::is_ascii_digit) {
            return Self::Text(text);
        }
        Self::Integer(
            sign * digits
                .iter()
                .fold(0, |sum, digit| sum * 10 + i64::from(digit - b'0')),
        )
    }
}

impl From<usize> for Key {
    fn from(index: usize) -> Self {
        Self::Integer(index as i64)
    }
}

impl Hash for Key {
    #[inline]
    fn hash<H: Hasher>(&self, state: &mut H) {
        match self {
            Self::Integer(integer) => integer.hash(state),
            Self::Text(text) => text.hash(state),
        }
    }
}

#[derive(Default)]
pub(in crate::awk) struct Table {
    /// Every element whose key is an index into this.
    dense: Buffer<Option<Value>>,
    dense_count: usize,
    hashed: IndexMap<Key, Value, foldhash::fast::RandomState>,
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

    /// Notes what kind of value the next subscript is made of.
    #[inline]
    pub(in crate::awk) fn note_subscript(&mut self, subscript: &Value) {
        if self.len() == 0 {
            self.has_input_keys = matches!(subscript, Value::Input(_));
        }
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
            let moved = self.hashed.swap_remove(&Key::from(index));
            self.dense_count += usize::from(moved.is_some());
            self.dense.push(moved)?;
        }
        Ok(())
    }

    fn hashed_element(&mut self, key: Key) -> Result<&mut Value> {
        if self.hashed.len() == self.hashed.capacity() {
            let additional = self.hashed.len().max(3);
            self.lease
                .resize(2 * size_of::<Self>() + (self.hashed.len() + additional) * HASHED_SIZE)?;
            self.hashed.reserve_exact(additional);
        }
        Ok(self.hashed.entry(key).or_default())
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
