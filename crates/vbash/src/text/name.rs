//! Names of variables and functions, hashed once when they are parsed.

use std::sync::atomic::{AtomicU32, Ordering::Relaxed};
use std::{fmt, hash::BuildHasher, ops::Deref, sync::LazyLock};

use hashbrown::HashTable;
use vbash_kernel::Result;

use super::{Census, Charge, Text, TryClone};

/// One seed for the whole process, because trees and tables move between sandboxes when one is forked.
static HASHER: LazyLock<foldhash::fast::RandomState> = LazyLock::new(Default::default);

#[derive(Debug)]
pub(crate) struct Name {
    hash: u32,
    /// The bucket where [`NameMap::recall`] last found it. It is only a guess, which is checked on each use.
    bucket: AtomicU32,
    text: Text,
}

impl Clone for Name {
    #[inline]
    fn clone(&self) -> Self {
        Self {
            hash: self.hash,
            bucket: AtomicU32::new(self.bucket.load(Relaxed)),
            text: self.text.clone(),
        }
    }
}

impl PartialEq for Name {
    #[inline(always)]
    fn eq(&self, other: &Self) -> bool {
        self.hash == other.hash && self.text == other.text
    }
}

impl Eq for Name {}

impl Name {
    #[inline]
    pub fn new(bytes: &[u8]) -> Result<Self> {
        Text::new(bytes).map(Self::from)
    }

    /// A constant of at most 22 bytes.
    pub fn short(name: &'static str) -> Self {
        let text = Text::inline(name.as_bytes());
        text.expect("a constant name is short").into()
    }

    pub fn text(&self) -> &Text {
        &self.text
    }

    /// The table uses both ends of a hash.
    #[inline]
    fn hash(&self) -> u64 {
        u64::from(self.hash) << 32 | u64::from(self.hash)
    }
}

impl From<Text> for Name {
    #[inline]
    fn from(text: Text) -> Self {
        Self {
            hash: HASHER.hash_one(&*text) as u32,
            bucket: AtomicU32::new(0),
            text,
        }
    }
}

impl Deref for Name {
    type Target = [u8];

    #[inline]
    fn deref(&self) -> &[u8] {
        &self.text
    }
}

impl fmt::Display for Name {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.text.fmt(formatter)
    }
}

#[inline]
pub(crate) fn is_name_byte(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || byte == b'_'
}

/// The longest variable name that `bytes` starts with; it may be empty.
pub(crate) fn leading_identifier(bytes: &[u8]) -> &[u8] {
    if bytes.first().is_some_and(u8::is_ascii_digit) {
        return &[];
    }
    &bytes[..bytes.iter().take_while(|&&byte| is_name_byte(byte)).count()]
}

pub(crate) fn is_identifier(bytes: &[u8]) -> bool {
    !bytes.is_empty() && leading_identifier(bytes).len() == bytes.len()
}

/// A charged table whose keys are never hashed again.
#[derive(Clone, Debug)]
pub(crate) struct NameMap<V> {
    table: HashTable<(Name, V)>,
    charge: Charge,
}

impl<V> NameMap<V> {
    /// A full table doubles, and keeps some room spare.
    const ENTRY_BYTES: usize = 3 * size_of::<(Name, V)>();

    /// A table of up to this many names may grow even in a full shell, which needs a few to run `rm`.
    const SMALL: usize = 64;

    /// A table of constants, which belongs to no call.
    pub fn constant(entries: impl IntoIterator<Item = (Name, V)>) -> Self {
        let mut table = HashTable::new();
        for entry in entries {
            table.insert_unique(entry.0.hash(), entry, |(name, _): &(Name, V)| name.hash());
        }
        Self {
            table,
            charge: Charge::default(),
        }
    }

    #[inline]
    pub fn get(&self, name: &Name) -> Option<&V> {
        self.table
            .find(name.hash(), |(key, _)| key == name)
            .map(|(_, value)| value)
    }

    #[inline]
    pub fn get_mut(&mut self, name: &Name) -> Option<&mut V> {
        self.table
            .find_mut(name.hash(), |(key, _)| key == name)
            .map(|(_, value)| value)
    }

    /// A [`get`](Self::get) for a name in the tree, which is looked up in the same table again and again.
    #[inline(always)]
    pub fn recall(&self, name: &Name) -> Option<&V> {
        match self.table.get_bucket(name.bucket.load(Relaxed) as usize) {
            Some((key, value)) if key == name => Some(value),
            _ => Some(&self.table.get_bucket(self.find_bucket(name)?)?.1),
        }
    }

    #[inline(always)]
    pub fn recall_mut(&mut self, name: &Name) -> Option<&mut V> {
        let guess = name.bucket.load(Relaxed) as usize;
        let bucket = match self.table.get_bucket(guess) {
            Some((key, _)) if key == name => guess,
            _ => self.find_bucket(name)?,
        };
        Some(&mut self.table.get_bucket_mut(bucket)?.1)
    }

    #[inline(never)]
    fn find_bucket(&self, name: &Name) -> Option<usize> {
        let is_match = |(key, _): &(Name, V)| key == name;
        let bucket = self.table.find_bucket_index(name.hash(), is_match)?;
        name.bucket.store(bucket as u32, Relaxed);
        Some(bucket)
    }

    pub fn get_or_insert_with(&mut self, name: &Name, make: impl FnOnce() -> V) -> Result<&mut V> {
        let is_full = self.table.len() == self.table.capacity();
        let is_long = name.text.heap_bytes() > 0;
        // A name that is there must need no memory, or a full table could not be emptied.
        if (is_full || is_long) && self.get(name).is_none() {
            if is_long {
                super::check_room_to_keep()?;
            }
            if is_full {
                self.grow()?;
            }
        }
        let entry = match self.table.find_entry(name.hash(), |(key, _)| key == name) {
            Ok(entry) => entry,
            Err(absent) => {
                let entry = (name.clone(), make());
                let table = absent.into_table();
                table.insert_unique(name.hash(), entry, |(key, _)| key.hash())
            }
        };
        Ok(&mut entry.into_mut().1)
    }

    /// Makes room for one more name. The charge ends as the table's real size, so that it does not depend on how
    /// the table came about.
    #[cold]
    fn grow(&mut self) -> Result<()> {
        let wanted = (self.table.len() + 4) * Self::ENTRY_BYTES;
        let while_growing = Charge::new(wanted.saturating_sub(self.charge.bytes()))?;
        if self.table.len() > Self::SMALL {
            super::check_room_to_keep()?;
        }
        self.table.reserve(1, |(key, _)| key.hash());
        drop(while_growing);
        let size = self.table.allocation_size();
        self.charge.grow(size.saturating_sub(self.charge.bytes()))
    }

    pub fn insert(&mut self, name: &Name, value: V) -> Result<()> {
        self.remove(name);
        self.get_or_insert_with(name, || value).map(drop)
    }

    pub fn remove(&mut self, name: &Name) -> Option<(Name, V)> {
        let entry = self
            .table
            .find_entry(name.hash(), |(key, _)| key == name)
            .ok()?;
        Some(entry.remove().0)
    }

    pub fn table_bytes(&self) -> usize {
        self.charge.bytes()
    }

    pub fn len(&self) -> usize {
        self.table.len()
    }

    pub fn values_mut(&mut self) -> impl Iterator<Item = &mut V> {
        self.table.iter_mut().map(|(_, value)| value)
    }

    pub fn is_empty(&self) -> bool {
        self.table.is_empty()
    }

    pub fn iter(&self) -> impl Iterator<Item = (&Name, &V)> {
        self.table.iter().map(|(name, value)| (name, value))
    }

    pub fn sorted(&self) -> Vec<(&Name, &V)> {
        let mut entries: Vec<_> = self.iter().collect();
        entries.sort_unstable_by_key(|(name, _)| name.text());
        entries
    }

    /// Counts the table and its keys, and has `count_value` count each value.
    pub fn count_memory(&self, census: &mut Census, count_value: impl Fn(&mut Census, &V)) {
        census.add(self.charge.bytes());
        for (name, value) in self.iter() {
            census.add_text(&name.text);
            count_value(census, value);
        }
    }
}

impl<V: Clone> TryClone for NameMap<V> {
    fn try_clone(&self) -> Result<Self> {
        let charge = Charge::new(self.table.allocation_size())?;
        Ok(Self {
            table: self.table.clone(),
            charge,
        })
    }
}

impl<V> Default for NameMap<V> {
    fn default() -> Self {
        Self {
            table: HashTable::new(),
            charge: Charge::default(),
        }
    }
}
