//! Reads the lines to sort. Where many are the same, each is kept once, with a count.

use std::hash::BuildHasher;

use foldhash::fast::RandomState;
use hashbrown::HashTable;
use vbash_kernel::memory_left;
use vbash_toolkit::framework::prelude::*;

use super::table::Row;
use crate::text::marks::{self, Line};

/// The counting starts after this many bytes, since it would only slow a small sort.
const UNCOUNTED: usize = 16 << 10;
/// With more different lines than this, looking one up costs as much as sorting it.
const MAX_DISTINCT: usize = 200_000;
/// It takes this many lines to tell how many different ones there are.
const SAMPLE: usize = 4096;
/// The lines that are looked up together.
const GROUP: usize = 64;

/// What may be done with a line that is the same as an earlier one.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Repeats {
    /// Its place in the input matters.
    Keep,
    /// It is printed right after the earlier one.
    Count,
    /// It is not printed.
    Drop,
}

/// A line, and how many copies of it were left out.
#[derive(Clone, Copy)]
pub(super) struct Copies {
    pub(super) start: u32,
    len: u32,
    pub(super) count: u32,
}

pub(super) struct Lines {
    /// Each line has its terminator.
    pub(super) text: Buffer,
    /// How many of each file's lines are in `text`.
    pub(super) counts: Vec<usize>,
    /// In the order of `text`.
    pub(super) copies: Buffer<Copies>,
}

struct Reader {
    lines: Lines,
    terminator: u8,
    repeats: Repeats,
    tally: Option<Tally>,
    /// The bytes of the copies that were left out.
    omitted: usize,
    /// What their rows would take, so that endless short lines meet the memory limit soon.
    omitted_rows: Lease,
}

pub(super) fn read(
    cx: &Context,
    files: &[Vec<u8>],
    terminator: u8,
    repeats: Repeats,
) -> Result<Lines> {
    let mut reader = Reader {
        lines: Lines {
            text: Buffer::new(),
            counts: Vec::new(),
            copies: Buffer::new(),
        },
        terminator,
        repeats,
        tally: (repeats != Repeats::Keep).then(Tally::default),
        omitted: 0,
        omitted_rows: Lease::default(),
    };
    for name in files {
        reader.read(cx, name)?;
    }
    reader.stop_counting()?;
    Ok(reader.lines)
}

impl Reader {
    fn read(&mut self, cx: &Context, name: &[u8]) -> Result<()> {
        let shown = || quote_if_needed(name);
        let opened = cx.input(name);
        let mut input = opened.context(|| format!("cannot read: {}", shown()))?;
        let metadata = input.file().metadata().optional()?;
        if let Some(file) = metadata.filter(Metadata::is_file) {
            self.reserve(file.size as usize)?;
        }
        self.lines.counts.push(0);
        let failure = || format!("read failed: {}", shown());
        while let Some(chunk) = input.chunk().context(failure)? {
            self.add(chunk)?;
        }
        let last = self.lines.text.last();
        if last.is_some_and(|&last| last != self.terminator) {
            self.append(&[self.terminator])?;
        }
        Ok(())
    }

    /// Copies get room too. It is never touched, but an endless input meets the memory limit.
    fn reserve(&mut self, len: usize) -> Result<()> {
        let text = &mut self.lines.text;
        let additional = self.omitted.saturating_add(len);
        text.reserve(additional)?;
        if text.len() + additional >= u32::MAX as usize {
            return Err(Error::new("more than 4 GiB cannot be sorted"));
        }
        Ok(())
    }

    fn add(&mut self, chunk: &[u8]) -> Result<()> {
        self.reserve(chunk.len())?;
        if self.tally.is_none() || self.lines.text.len() < UNCOUNTED {
            return self.append(chunk);
        }
        // A line that two chunks share is not counted.
        let first = memchr::memchr(self.terminator, chunk);
        let last = memchr::memrchr(self.terminator, chunk);
        let Some((first, last)) = first.zip(last) else {
            return self.append(chunk);
        };
        self.append(&chunk[..=first])?;
        self.count(&chunk[first + 1..=last])?;
        self.append(&chunk[last + 1..])
    }

    fn append(&mut self, bytes: &[u8]) -> Result<()> {
        self.note_lines(bytecount::count(bytes, self.terminator));
        self.lines.text.extend_from_slice(bytes)
    }

    fn note_lines(&mut self, added: usize) {
        if let Some(count) = self.lines.counts.last_mut() {
            *count += added;
        }
    }

    fn count(&mut self, whole_lines: &[u8]) -> Result<()> {
        let text = &mut self.lines.text;
        let Some(tally) = &mut self.tally else {
            return self.append(whole_lines);
        };
        let old_len = text.len();
        let old_seen = tally.seen;
        let mut added = 0;
        let mut lines = marks::lines(whole_lines, self.terminator);
        let mut group = Vec::with_capacity(GROUP);
        loop {
            let hashed = |line| (line, Key::of(line).hash(&tally.hasher));
            group.extend(lines.by_ref().take(GROUP).map(hashed));
            if group.is_empty() {
                break;
            }
            tally.prefetch(&group, text);
            for (line, hash) in group.drain(..) {
                tick()?;
                if tally.add(line, hash, text)? {
                    text.extend_from_slice(&line.onward[..=line.len])?;
                    added += 1;
                }
            }
        }
        self.omitted += whole_lines.len() - (text.len() - old_len);
        let copies = tally.seen - old_seen - added;
        self.omitted_rows.grow(copies * size_of::<Row>())?;
        let pays = tally.pays();
        self.note_lines(added);
        if pays { Ok(()) } else { self.stop_counting() }
    }

    fn stop_counting(&mut self) -> Result<()> {
        let Some(tally) = self.tally.take() else {
            return Ok(());
        };
        if self.repeats == Repeats::Drop {
            return Ok(());
        }
        // Printing is quickest without counts, so a few copies are put back.
        let are_few = self.omitted < self.lines.text.len() / 4;
        for &copies in tally.distinct.iter().filter(|line| line.count > 0) {
            tick()?;
            if are_few {
                self.put_back(copies)?;
            } else {
                self.lines.copies.push(copies)?;
            }
        }
        self.lines.copies.sort_unstable_by_key(|line| line.start);
        Ok(())
    }

    fn put_back(&mut self, copies: Copies) -> Result<()> {
        let text = &mut self.lines.text;
        let start = copies.start as usize;
        let len = copies.len as usize + 1;
        for _ in 0..copies.count {
            tick_bytes(len)?;
            let end = text.len();
            text.resize(end + len, 0)?;
            text.copy_within(start..start + len, end);
            self.omitted -= len;
        }
        self.note_lines(copies.count as usize);
        Ok(())
    }
}

/// The different lines so far.
#[derive(Default)]
struct Tally {
    distinct: HashTable<Copies>,
    hasher: RandomState,
    seen: usize,
    lease: Lease,
}

impl Tally {
    /// Brings what these lookups will read into the processor's cache, so that their waits for
    /// memory overlap. A small table is there already.
    fn prefetch(&self, group: &[(Line, u64)], text: &[u8]) {
        if self.distinct.len() < 2 * SAMPLE {
            return;
        }
        let mut sink = 0;
        for &(_, hash) in group {
            if let Some(likely) = self.distinct.find(hash, |_| true) {
                sink ^= text[likely.start as usize];
            }
        }
        std::hint::black_box(sink);
    }

    /// Tells whether the line is new. The caller must then append it to `text`.
    #[inline]
    fn add(&mut self, line: Line, hash: u64, text: &[u8]) -> Result<bool> {
        self.seen += 1;
        let key = Key::of(line);
        let is_same = |known: &Copies| known.len as usize == line.len && known.key(text) == key;
        if let Some(known) = self.distinct.find_mut(hash, is_same) {
            known.count += 1;
            return Ok(false);
        }
        if self.distinct.len() == self.distinct.capacity() && !self.grow(text)? {
            return Ok(true);
        }
        let new = Copies {
            start: text.len() as u32,
            len: line.len as u32,
            count: 0,
        };
        let rehash = |known: &Copies| known.key(text).hash(&self.hasher);
        self.distinct.insert_unique(hash, new, rehash);
        Ok(true)
    }

    /// Counting only saves time, so it does not take memory that is short.
    #[cold]
    fn grow(&mut self, text: &[u8]) -> Result<bool> {
        let additional = (3 * self.distinct.len()).max(SAMPLE / 2);
        // The old table and the new one exist together, and each has spare places.
        let size = 4 * additional * size_of::<Copies>();
        if size > memory_left() / 4 {
            return Ok(false);
        }
        self.lease.resize(size)?;
        let rehash = |known: &Copies| known.key(text).hash(&self.hasher);
        self.distinct.reserve(additional, rehash);
        Ok(true)
    }

    fn pays(&self) -> bool {
        let distinct = self.distinct.len();
        // Among n lines that are drawn from d different ones, about n² / 2d are repeats.
        let fewest_repeats = self.seen.saturating_mul(self.seen) / (2 * MAX_DISTINCT);
        let has_repeats = self.seen - distinct >= fewest_repeats.min(self.seen / 4);
        distinct < MAX_DISTINCT && (self.seen < SAMPLE || has_repeats)
    }
}

/// A short line is a number, which is hashed and compared without a loop.
#[derive(PartialEq)]
enum Key<'a> {
    Short(u128),
    Long(&'a [u8]),
}

impl<'a> Key<'a> {
    #[inline(always)]
    fn of(line: Line<'a>) -> Self {
        const SHORT: usize = size_of::<u128>();
        if line.len >= SHORT {
            return Self::Long(line.bytes());
        }
        let mut bytes = [0; SHORT];
        match line.onward.first_chunk() {
            Some(start) => bytes = *start,
            None => bytes[..line.len].copy_from_slice(line.bytes()),
        }
        Self::Short(u128::from_le_bytes(bytes) & !(u128::MAX << (8 * line.len)))
    }

    #[inline(always)]
    fn hash(&self, hasher: &RandomState) -> u64 {
        match self {
            Self::Short(number) => hasher.hash_one(number),
            Self::Long(bytes) => hasher.hash_one(bytes),
        }
    }
}

impl Copies {
    #[inline(always)]
    fn key<'a>(&self, text: &'a [u8]) -> Key<'a> {
        Key::of(Line {
            onward: &text[self.start as usize..],
            len: self.len as usize,
        })
    }
}
