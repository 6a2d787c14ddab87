//! Associative arrays. They are listed in the order that bash's hash table would give, which scripts come to rely on.

use vbash_kernel::{Result, catch_stop, or_unwind, tick};

use crate::text::{Census, ChargedVec, Name, NameMap, Text, TryClone};

const FIRST_BUCKET_COUNT: usize = 1024;

/// A key's bucket, and its place in that.
type Rank = (usize, i64);

#[derive(Default)]
pub(in crate::shell) struct Associative {
    /// Each value has a rank: of the keys in one of bash's buckets, the highest comes first.
    table: NameMap<(Text, i64)>,
    insertions: i64,
    /// How often bash would have quadrupled its buckets.
    growths: u32,
    element_bytes: usize,
}

/// FNV-1, over signed bytes.
fn bash_hash(key: &[u8]) -> u32 {
    key.iter().fold(2_166_136_261, |hash: u32, &byte| {
        hash.wrapping_mul(16_777_619) ^ byte as i8 as u32
    })
}

impl Associative {
    /// An empty array that lists its keys as one with these [`growths`](Self::growths) does.
    pub fn after_growths(growths: u32) -> Self {
        Self {
            growths: growths.min(10),
            ..Self::default()
        }
    }

    pub fn growths(&self) -> u32 {
        self.growths
    }

    pub fn len(&self) -> usize {
        self.table.len()
    }

    pub fn get(&self, key: &Name) -> Option<&Text> {
        self.table.get(key).map(|(value, _)| value)
    }

    fn bucket_count(&self) -> usize {
        FIRST_BUCKET_COUNT << (2 * self.growths)
    }

    pub fn update(
        &mut self,
        key: &Name,
        change: impl FnOnce(&mut Text) -> Result<()>,
    ) -> Result<()> {
        if self.table.len() >= 2 * self.bucket_count() && self.table.get(key).is_none() {
            // Moving the keys to new buckets reverses their order.
            self.table.values_mut().for_each(|(_, rank)| *rank = -*rank);
            self.growths += 1;
        }
        let (element, _) = self.table.get_or_insert_with(key, || {
            self.insertions += 1;
            self.element_bytes += key.text().heap_bytes();
            (Text::EMPTY, self.insertions)
        })?;
        self.element_bytes -= element.heap_bytes();
        let changed = change(element);
        self.element_bytes += element.heap_bytes();
        changed
    }

    pub fn remove(&mut self, key: &Name) {
        if let Some((key, (value, _))) = self.table.remove(key) {
            self.element_bytes -= key.text().heap_bytes() + value.heap_bytes();
        }
    }

    pub fn entries(&self) -> Result<ChargedVec<(Text, Text)>> {
        let ranked = self.ranked()?;
        ChargedVec::collect(
            ranked
                .iter()
                .map(|&(_, key, value)| (key.text().clone(), value.clone())),
        )
    }

    /// The keys and values in listing order, each after its place in that order.
    pub fn ranked(&self) -> Result<ChargedVec<(Rank, &Name, &Text)>> {
        let mask = self.bucket_count() - 1;
        let ranked = self
            .table
            .iter()
            .map(|(key, (value, rank))| ((bash_hash(key) as usize & mask, -rank), key, value));
        let mut ranked = ChargedVec::collect(ranked)?;
        catch_stop(|| {
            ranked.sort_unstable_by(|left, right| {
                or_unwind(tick());
                left.0.cmp(&right.0)
            });
        })?;
        Ok(ranked)
    }

    pub fn count_memory(&self, census: &mut Census) {
        // Short strings need no visit.
        if self.element_bytes == 0 {
            return census.add(self.table.table_bytes());
        }
        self.table
            .count_memory(census, |census, (value, _)| census.add_text(value));
    }
}

impl TryClone for Associative {
    fn try_clone(&self) -> Result<Self> {
        Ok(Self {
            table: self.table.try_clone()?,
            ..*self
        })
    }
}
