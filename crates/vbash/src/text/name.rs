//! Names of variables and functions, hashed once when they are parsed.

use std::{fmt, hash::BuildHasher, ops::Deref, sync::LazyLock};

use hashbrown::HashTable;
use vbash_kernel::Result;

use super::{Charge, Text, TryClone};

/// One seed for the whole process, because trees and tables move between sandboxes when one is forked.
static HASHER: LazyLock<foldhash::fast::RandomState> = LazyLock::new(Default::default);

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Name {
    hash: u64,
    text: Text,
}

impl Name {
    pub fn new(bytes: &[u8]) -> Result<Self> {
        Text::new(bytes).map(Self::from)
    }

    /// A constant of at most 22 bytes.
    pub fn short(name: &'static str) -> Self {
        Text::short(name.as_bytes()).into()
    }

    pub fn text(&self) -> &Text {
        &self.text
    }
}

impl From<Text> for Name {
    fn from(text: Text) -> Self {
        Self {
            hash: HASHER.hash_one(&*text),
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

    /// A table of constants, which belongs to no call.
    pub fn constant(entries: impl IntoIterator<Item = (Name, V)>) -> Self {
        let mut table = HashTable::new();
        for entry in entries {
            table.insert_unique(entry.0.hash, entry, |(name, _): &(Name, V)| name.hash);
        }
        Self {
            table,
            charge: Charge::default(),
        }
    }

    #[inline]
    pub fn get(&self, name: &Name) -> Option<&V> {
        self.table
            .find(name.hash, |(key, _)| key == name)
            .map(|(_, value)| value)
    }

    #[inline]
    pub fn get_mut(&mut self, name: &Name) -> Option<&mut V> {
        self.table
            .find_mut(name.hash, |(key, _)| key == name)
            .map(|(_, value)| value)
    }

    pub fn get_or_insert_with(&mut self, name: &Name, make: impl FnOnce() -> V) -> Result<&mut V> {
        if self.table.len() == self.table.capacity() {
            let wanted = (self.table.len() + 4) * Self::ENTRY_BYTES;
            self.charge
                .grow(wanted.saturating_sub(self.charge.bytes()))?;
            super::check_room_to_keep()?;
        }
        let entry = self
            .table
            .entry(name.hash, |(key, _)| key == name, |(key, _)| key.hash);
        Ok(&mut entry.or_insert_with(|| (name.clone(), make())).into_mut().1)
    }

    pub fn insert(&mut self, name: &Name, value: V) -> Result<()> {
        self.remove(name);
        self.get_or_insert_with(name, || value).map(drop)
    }

    pub fn remove(&mut self, name: &Name) -> Option<(Name, V)> {
        let entry = self
            .table
            .find_entry(name.hash, |(key, _)| key == name)
            .ok()?;
        Some(entry.remove().0)
    }

    pub fn len(&self) -> usize {
        self.table.len()
    }

    pub fn values_mut(&mut self) -> impl Iterator<Item = &mut V> {
        self.table.iter_mut().map(|(_, value)| value)
    }

    pub fn table_bytes(&self) -> usize {
        self.charge.bytes()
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

    /// The bytes of the table and its keys, and `weigh` of each value.
    pub fn held_bytes(&self, weigh: impl Fn(&V) -> usize) -> usize {
        self.charge.bytes()
            + self
                .iter()
                .map(|(name, value)| name.text.heap_bytes() + weigh(value))
                .sum::<usize>()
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
