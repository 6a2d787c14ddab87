//! The index file. Versions 2 to 4 are read. Extensions that only cache things are dropped, and git rebuilds them.

use super::{ENTRY_OVERHEAD, Entry, Index, Stat};
use crate::object::checksum;
use crate::prelude::*;
use crate::store::offset_varint;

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

/// `written` is the second in which the file was written.
pub fn decode(file: &[u8], written: u32) -> Result<Index> {
    let corrupt = || fatal!("index file corrupt");
    let mut rest = file
        .strip_prefix(b"DIRC")
        .and_then(|rest| rest.get(..rest.len().checked_sub(20)?))
        .ok_or_else(corrupt)?;
    let (version, len) = word(&mut rest).zip(word(&mut rest)).ok_or_else(corrupt)?;
    if !(2..=4).contains(&version) {
        return Err(fatal!("index file version {version} is not supported"));
    }
    let (mut entries, mut lease) = (Vec::<(Vec<u8>, Entry)>::new(), Lease::default());
    for _ in 0..len {
        tick()?;
        let previous = (version == 4).then(|| entries.last().map_or(&b""[..], |(path, _)| path));
        let (path, stage, mut entry) = decode_entry(&mut rest, previous).ok_or_else(corrupt)?;
        lease.grow(path.len() + ENTRY_OVERHEAD)?;
        entry.is_racy = entry.stat.modified[0] >= written;
        if stage > 0 {
            let earlier = entries
                .pop_if(|(last, _)| *last == path)
                .and_then(|(_, entry)| entry.conflict);
            let mut stages = *earlier.unwrap_or_default();
            stages[stage - 1] = Some(entry.version);
            entry = Entry::conflicted(stages).ok_or_else(corrupt)?;
        }
        entries.push((path, entry));
    }
    let mut known_tree = None;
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
            known_tree = cached_root(content, len);
        }
    }
    if !entries.is_sorted_by(|a, b| a.0 < b.0) {
        return Err(corrupt());
    }
    Ok(Index {
        entries: entries.into_iter().collect(),
        known_tree,
        lease,
    })
}

/// The first tree of the cache, if it is valid for all `len` entries.
fn cached_root(cache: &[u8], len: u32) -> Option<Id> {
    let (_, mut rest) = cache
        .strip_prefix(format!("\0{len} ").as_bytes())?
        .split_once_str("\n")?;
    take::<20>(&mut rest).map(Into::into)
}

/// A path, its stage and its entry. In version 4, a path shares its start with the `previous` one.
fn decode_entry(rest: &mut &[u8], previous: Option<&[u8]>) -> Option<(Vec<u8>, usize, Entry)> {
    let available = rest.len();
    let (changed, modified) = ([word(rest)?, word(rest)?], [word(rest)?, word(rest)?]);
    let (device, inode, mode) = (word(rest)?, word(rest)?, Mode::from_bits(word(rest)?));
    let stat = Stat {
        changed,
        modified,
        inode,
        owner: [device, word(rest)?, word(rest)?],
        size: word(rest)?,
    };
    let (id, flags) = (take::<20>(rest)?.into(), u16::from_be_bytes(take(rest)?));
    let more_flags = if flags & HAS_MORE_FLAGS == 0 {
        0
    } else {
        u16::from_be_bytes(take(rest)?)
    };
    let shared = match previous {
        Some(previous) => {
            &previous[..previous
                .len()
                .checked_sub(offset_varint(rest)?.try_into().ok()?)?]
        }
        None => b"",
    };
    let path = [shared, rest.split_off(..rest.find_byte(0)?)?].concat();
    rest.split_off(
        ..if previous.is_some() {
            1
        } else {
            8 - (available - rest.len()) % 8
        },
    )?;
    let entry = Entry {
        is_assumed_unchanged: flags & ASSUMED_UNCHANGED != 0,
        skips_work_tree: more_flags & SKIPS_WORK_TREE != 0,
        is_intended: more_flags & INTENDED != 0,
        ..Entry::new(Version { mode, id }, stat)
    };
    Some((path, usize::from(flags >> 12 & 3), entry))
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
    let mut file = Buffer::adopt(bytes!["DIRC", version.to_be_bytes(), len.to_be_bytes()])?;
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
            for word in [
                changed,
                modified,
                [device, inode],
                [mode as u32, user],
                [group, size],
            ]
            .as_flattened()
            {
                file.extend_from_slice(&word.to_be_bytes())?;
            }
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
    let sum = checksum(&[&file])?;
    file.extend_from_slice(sum.as_slice())?;
    Ok(file)
}
