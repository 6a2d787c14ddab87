//! The index file. Versions 2 to 4 are read. Of the extensions that only cache things, `TREE` is kept, and git rebuilds the others.

use sha1::{Digest, Sha1};

use super::table::Table;
use super::trees::KnownTrees;
use super::{Entry, Index, Stages, Stat};
use crate::prelude::*;
use crate::store::offset_varint;

/// An entry's attributes, id and flags.
const FIXED_BYTES: usize = 62;
const CHECKSUM_BYTES: usize = 20;
/// The file passes through a buffer of this size, since fresh memory costs more than reading does.
const WINDOW_BYTES: usize = 64 << 10;

const ASSUMED_UNCHANGED: u16 = 0x8000;
const HAS_MORE_FLAGS: u16 = 0x4000;
const NAME_LENGTH: u16 = 0xfff;
const SKIPS_WORK_TREE: u16 = 0x4000;
const INTENDED: u16 = 0x2000;

fn take<const N: usize>(bytes: &mut &[u8]) -> Option<[u8; N]> {
    bytes.split_off(..N)?.try_into().ok()
}

fn word(bytes: &mut &[u8]) -> Option<u32> {
    take(bytes).map(u32::from_be_bytes)
}

fn corrupt() -> Error {
    fatal!("index file corrupt")
}

/// The part of a file that is being decoded.
struct Window<'a> {
    file: &'a File,
    bytes: Buffer,
    unread: std::ops::Range<usize>,
}

impl Window<'_> {
    fn rest(&self) -> &[u8] {
        &self.bytes[self.unread.clone()]
    }

    /// Reads on, and tells whether there was more.
    fn extend(&mut self) -> Result<bool> {
        let kept = self.unread.len();
        if self.unread.start > 0 {
            self.bytes.copy_within(self.unread.clone(), 0);
        }
        if kept == self.bytes.len() {
            self.bytes.resize(2 * kept, 0)?;
        }
        let count = self.file.read(&mut self.bytes[kept..])?;
        self.unread = 0..kept + count;
        Ok(count > 0)
    }
}

pub fn decode(file: &File) -> Result<Index> {
    let metadata = file.metadata()?;
    let written = Stat::of(&metadata).modified[0];
    let size = usize::try_from(metadata.size).map_err(|_| Errno::TooLarge)?;
    let mut window = Window {
        file,
        bytes: Buffer::new(),
        unread: 0..0,
    };
    window.bytes.resize(size.min(WINDOW_BYTES) + 1, 0)?;
    while window.unread.len() < 12 && window.extend()? {}
    let mut header = window.rest().strip_prefix(b"DIRC").ok_or_else(corrupt)?;
    let version = word(&mut header).ok_or_else(corrupt)?;
    let len = word(&mut header).ok_or_else(corrupt)? as usize;
    window.unread.start += 12;
    if !(2..=4).contains(&version) {
        return Err(fatal!("index file version {version} is not supported"));
    }
    // The count is only a claim.
    let room = len.min(size / FIXED_BYTES);
    let mut index = Index {
        table: Table::with_capacity(room, size - room * FIXED_BYTES)?,
        ..Index::default()
    };
    let mut whole_path = Buffer::new();
    let mut left = len;
    while left > 0 {
        tick()?;
        let mut rest = window.rest();
        let Some(stored) = decode_entry(&mut rest, version) else {
            if window.extend()? {
                continue;
            }
            return Err(corrupt());
        };
        let mut path = stored.path;
        if version == 4 {
            let shared = whole_path.len().checked_sub(stored.dropped);
            whole_path.truncate(shared.ok_or_else(corrupt)?);
            whole_path.extend_from_slice(path)?;
            path = &whole_path;
        }
        let mut entry = stored.entry;
        entry.is_racy = entry.stat.modified[0] >= written;
        append(&mut index, path, stored.stage, entry)?;
        window.unread.start = window.unread.end - rest.len();
        left -= 1;
    }
    while window.extend()? {}
    let len = window.unread.len().checked_sub(CHECKSUM_BYTES);
    index.trees = decode_extensions(&window.rest()[..len.ok_or_else(corrupt)?])?;
    for (path, entry) in index.table.range(0..index.table.len()) {
        if entry.is_intended || entry.conflict.is_some() {
            index.trees.forget_above(path);
        }
    }
    Ok(index)
}

/// Adds the file's next entry. The stages of a conflict come one after the other.
fn append(index: &mut Index, path: &[u8], stage: usize, entry: Entry) -> Result<()> {
    let last = index.table.last();
    let is_next = last.is_none_or(|(last, _)| last < path);
    if is_next && stage == 0 {
        return index.table.push(path, entry);
    }
    let mut stages = match last {
        _ if is_next => Stages::default(),
        Some((last, earlier)) if last == path && stage > 0 => {
            earlier.conflict.as_deref().copied().unwrap_or_default()
        }
        _ => return Err(corrupt()),
    };
    stages[stage - 1] = Some(entry.version);
    let entry = Entry::conflicted(stages).ok_or_else(corrupt)?;
    if is_next {
        index.lease.grow(size_of::<Stages>())?;
        return index.table.push(path, entry);
    }
    *index.table.entry_mut(index.table.len() - 1) = entry;
    Ok(())
}

fn decode_extensions(mut rest: &[u8]) -> Result<KnownTrees> {
    let mut trees = KnownTrees::default();
    while let Some((name, size)) = take::<4>(&mut rest).zip(word(&mut rest)) {
        tick()?;
        if !name[0].is_ascii_uppercase() {
            return Err(fatal!(
                "split and sparse indexes are not supported (extension '{}')",
                name.as_bstr()
            ));
        }
        let content = rest.split_off(..size as usize).ok_or_else(corrupt)?;
        if name == *b"TREE" {
            trees = KnownTrees::decode(content)?;
        }
    }
    Ok(trees)
}

struct StoredEntry<'a> {
    /// In version 4, it follows the previous path without its last `dropped` bytes.
    path: &'a [u8],
    dropped: usize,
    stage: usize,
    entry: Entry,
}

/// `None` if `rest` does not start with a whole entry.
fn decode_entry<'a>(rest: &mut &'a [u8], version: u32) -> Option<StoredEntry<'a>> {
    let available = rest.len();
    let fixed = &mut rest.split_off(..FIXED_BYTES)?;
    let changed = [word(fixed)?, word(fixed)?];
    let modified = [word(fixed)?, word(fixed)?];
    let device = word(fixed)?;
    let inode = word(fixed)?;
    let mode = Mode::from_bits(word(fixed)?);
    let stat = Stat {
        changed,
        modified,
        inode,
        owner: [device, word(fixed)?, word(fixed)?],
        size: word(fixed)?,
    };
    let id = take::<20>(fixed)?.into();
    let flags = u16::from_be_bytes(take(fixed)?);
    let more_flags = if flags & HAS_MORE_FLAGS == 0 {
        0
    } else {
        u16::from_be_bytes(take(rest)?)
    };
    let dropped = match version {
        4 => offset_varint(rest)?.try_into().ok()?,
        _ => 0,
    };
    let path = rest.split_off(..rest.find_byte(0)?)?;
    let padding = match version {
        4 => 1,
        _ => 8 - (available - rest.len()) % 8,
    };
    rest.split_off(..padding)?;
    let entry = Entry {
        is_assumed_unchanged: flags & ASSUMED_UNCHANGED != 0,
        skips_work_tree: more_flags & SKIPS_WORK_TREE != 0,
        is_intended: more_flags & INTENDED != 0,
        ..Entry::new(Version { mode, id }, stat)
    };
    Some(StoredEntry {
        path,
        dropped,
        stage: usize::from(flags >> 12 & 3),
        entry,
    })
}

pub fn encode(index: &Index) -> Result<Buffer> {
    let flag = |is_set: bool, bit: u16| if is_set { bit } else { 0 };
    let more_flags = |entry: &Entry| {
        flag(entry.skips_work_tree, SKIPS_WORK_TREE) | flag(entry.is_intended, INTENDED)
    };
    let version: u32 = if index.iter().any(|(_, entry)| more_flags(entry) != 0) {
        3
    } else {
        2
    };
    let len = index
        .iter()
        .map(|(_, entry)| entry.stages().count() as u32)
        .sum::<u32>();
    let mut file =
        Buffer::with_capacity(len as usize * (FIXED_BYTES + 10) + index.table.path_bytes())?;
    file.extend_from_slice(&bytes!["DIRC", version.to_be_bytes(), len.to_be_bytes()])?;
    for (path, entry) in index.iter() {
        tick()?;
        for (stage, Version { mode, id }) in entry.stages() {
            let (start, more_flags) = (file.len(), more_flags(entry));
            let Stat {
                changed,
                modified,
                inode,
                size,
                owner: [device, user, group],
            } = entry.stat;
            let words = [
                changed,
                modified,
                [device, inode],
                [mode as u32, user],
                [group, size],
            ];
            let words = words.map(|pair| pair.map(u32::to_be_bytes));
            file.extend_from_slice(words.as_flattened().as_flattened())?;
            let flags = flag(entry.is_assumed_unchanged, ASSUMED_UNCHANGED)
                | flag(more_flags != 0, HAS_MORE_FLAGS)
                | (stage as u16) << 12
                | path.len().min(NAME_LENGTH.into()) as u16;
            let more_flags = &more_flags.to_be_bytes()[..if more_flags == 0 { 0 } else { 2 }];
            [id.as_slice(), &flags.to_be_bytes(), more_flags, path]
                .iter()
                .try_for_each(|piece| file.extend_from_slice(piece))?;
            file.resize(start + (file.len() - start + 1).next_multiple_of(8), 0)?;
        }
    }
    index.encode_trees(&mut file)?;
    // The sum names nothing, so it needs none of the slow checks for collisions that objects get.
    let mut sum = Sha1::new();
    for chunk in file.chunks(WINDOW_BYTES) {
        tick_bytes(chunk.len())?;
        sum.update(chunk);
    }
    file.extend_from_slice(&sum.finalize())?;
    Ok(file)
}
