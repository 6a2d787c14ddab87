//! What a repository's index tracks.

use std::collections::BTreeMap;
use std::fs::File;
use std::io::{self, BufRead, BufReader, Read};
use std::path::{Path, PathBuf};

use bstr::ByteSlice;
use sha1::{Digest, Sha1};
use sha2::Sha256;

use super::Repository;
use crate::files::{entries, open_regular};
use crate::names::{self, fold};

/// That is millions of files. A command may have made the index, and reading it
/// cannot be cancelled.
pub(super) const LARGEST_INDEX: u64 = 512 << 20;
const LONGEST_PATH: u64 = 8192;

/// Times, device, inode, mode, owner and size, four bytes each.
const STAT_BYTES: usize = 40;
const MODE_AT: usize = 24;
const SUBMODULE_MODE: [u8; 4] = 0o160000_u32.to_be_bytes();
const HAS_MORE_FLAGS: u8 = 0x40;
const STAGE_AND_ASSUMED_VALID: u8 = 0xb0;
const SKIPS_WORK_TREE: u8 = 0x40;
const HEADER_BYTES: usize = 12;

/// What git has noted of a file, to tell without reading it that it has not changed. All zeros
/// match no file, so git then reads it.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
#[allow(missing_docs, reason = "they are those of `stat`, cut to 32 bits")]
pub struct FileStat {
    pub changed: [u32; 2],
    pub modified: [u32; 2],
    pub device: u32,
    pub inode: u32,
    pub owner: [u32; 2],
    pub size: u32,
}

impl FileStat {
    /// Gives it with the mode, which stands in its midst.
    fn decode(bytes: &[u8]) -> (Self, u32) {
        let (words, _) = bytes.as_chunks();
        let word = |at: usize| u32::from_be_bytes(words[at]);
        let stat = Self {
            changed: [word(0), word(1)],
            modified: [word(2), word(3)],
            device: word(4),
            inode: word(5),
            owner: [word(7), word(8)],
            size: word(9),
        };
        (stat, word(6))
    }

    fn encode(self, mode: u32) -> Vec<u8> {
        let pairs = [
            self.changed,
            self.modified,
            [self.device, self.inode],
            [mode, self.owner[0]],
            [self.owner[1], self.size],
        ];
        let words = pairs.into_iter().flatten();
        words.flat_map(u32::to_be_bytes).collect()
    }
}

/// One tracked path.
pub struct IndexEntry<'a> {
    /// From the top of the checkout, with slashes.
    pub path: &'a [u8],
    /// Its object's id.
    pub id: &'a [u8],
    /// Whether git enters it as a submodule.
    pub is_submodule: bool,
    /// Its kind and its permissions.
    pub mode: u32,
    /// What its file was like.
    pub stat: FileStat,
    /// Whether git leaves its file alone, as outside a sparse checkout.
    pub skips_work_tree: bool,
    /// Its stage and its marks, such as intent-to-add.
    pub(super) flags: [u8; 2],
    /// Where it starts in its index file.
    offset: usize,
}

impl Repository {
    /// Opens its index. Git replaces that file, so this one stays as it is now.
    pub fn open_index(&self) -> Option<File> {
        open_regular(&self.own.join("index"))
    }

    /// Calls `visit` for each tracked path. Of a split index it reads every part.
    pub fn for_each_tracked(&self, mut visit: impl FnMut(IndexEntry<'_>)) {
        let is_shared = |entry: &std::fs::DirEntry| {
            entry
                .file_name()
                .as_encoded_bytes()
                .starts_with(b"sharedindex.")
        };
        let shared = entries(&self.own).filter(is_shared);
        for file in shared
            .filter_map(|entry| open_regular(&entry.path()))
            .chain(self.open_index())
        {
            read_index(self, &file, &mut visit);
        }
    }

    pub(super) fn id_length(&self) -> usize {
        match self.setting("extensions.objectformat").as_deref() {
            Some(b"sha256") => Sha256::output_size(),
            _ => Sha1::output_size(),
        }
    }
}

/// Calls `visit` for each entry of an index file of `repository`.
pub fn read_index(repository: &Repository, file: &File, visit: impl FnMut(IndexEntry<'_>)) {
    let mut input = BufReader::new(file.take(LARGEST_INDEX));
    // Git refuses a damaged index, so what follows the damage tracks nothing.
    let _ = read_entries(&mut input, repository.id_length(), visit);
}

/// An index file of `repository`, with the stats that `stat_for` gives in place of its own. It is
/// `None` if that changes nothing, or the file is damaged.
pub fn with_stats(
    repository: &Repository,
    index: &[u8],
    mut stat_for: impl FnMut(&IndexEntry<'_>) -> Option<FileStat>,
) -> Option<Vec<u8>> {
    let id_length = repository.id_length();
    let (body, checksum) = index.split_at(index.len().checked_sub(id_length)?);
    let checksum_of = |body: &[u8]| {
        if id_length == Sha1::output_size() {
            Sha1::digest(body).to_vec()
        } else {
            Sha256::digest(body).to_vec()
        }
    };
    let mut changed = body.to_vec();
    let visit = |entry: IndexEntry<'_>| {
        if let Some(stat) = stat_for(&entry) {
            changed[entry.offset..][..STAT_BYTES].copy_from_slice(&stat.encode(entry.mode));
        }
    };
    read_entries(&mut &body[..], id_length, visit).ok()?;
    // With `index.skipHash`, git writes zeros.
    let is_whole = || checksum.iter().all(|&byte| byte == 0) || checksum == checksum_of(body);
    if changed == body || !is_whole() {
        return None;
    }
    changed.extend(checksum_of(&changed));
    Some(changed)
}

/// It leaves `input` at the extensions.
pub(super) fn read_entries(
    input: &mut impl BufRead,
    id_length: usize,
    mut visit: impl FnMut(IndexEntry<'_>),
) -> io::Result<()> {
    let [signature, version, count] = [word(input)?, word(input)?, word(input)?];
    if &signature != b"DIRC" {
        return Err(io::ErrorKind::InvalidData.into());
    }
    let shares_path_starts = u32::from_be_bytes(version) == 4;
    let mut fixed = vec![0; STAT_BYTES + id_length + 2];
    let mut path = Vec::new();
    let mut offset = HEADER_BYTES;
    for _ in 0..u32::from_be_bytes(count) {
        input.read_exact(&mut fixed)?;
        let mut length = fixed.len();
        let flags = fixed[STAT_BYTES + id_length];
        let mut more_flags = [0; 2];
        if flags & HAS_MORE_FLAGS != 0 {
            input.read_exact(&mut more_flags)?;
            length += 2;
        }

        let dropped = if shares_path_starts {
            varint(input, &mut length)?
        } else {
            path.len()
        };
        path.truncate(path.len().saturating_sub(dropped));
        let room = LONGEST_PATH.saturating_sub(path.len() as u64);
        length += input.take(room).read_until(0, &mut path)?;
        if path.pop() != Some(0) {
            return Err(io::ErrorKind::InvalidData.into());
        }
        if !shares_path_starts {
            let padding = length.next_multiple_of(8) - length;
            input.read_exact(&mut [0; 8][..padding])?;
            length += padding;
        }
        let (stat, mode) = FileStat::decode(&fixed);
        visit(IndexEntry {
            path: &path,
            id: &fixed[STAT_BYTES..STAT_BYTES + id_length],
            is_submodule: fixed[MODE_AT..MODE_AT + 4] == SUBMODULE_MODE,
            mode,
            stat,
            skips_work_tree: more_flags[0] & SKIPS_WORK_TREE != 0,
            flags: [flags & STAGE_AND_ASSUMED_VALID, more_flags[0]],
            offset,
        });
        offset += length;
    }
    Ok(())
}

pub(super) fn word(input: &mut impl Read) -> io::Result<[u8; 4]> {
    let mut bytes = [0; 4];
    input.read_exact(&mut bytes)?;
    Ok(bytes)
}

/// Git's own encoding, in which each further byte also adds one. `length` counts the bytes.
fn varint(input: &mut impl Read, length: &mut usize) -> io::Result<usize> {
    let mut value = 0usize;
    loop {
        let mut byte = [0];
        input.read_exact(&mut byte)?;
        *length += 1;
        value = value.saturating_add(usize::from(byte[0] & 0x7f));
        if byte[0] & 0x80 == 0 {
            return Ok(value);
        }
        value = value.saturating_add(1).saturating_mul(0x80);
    }
}

/// The object ids of the tracked files that may be keys, by checkout and then by path.
#[derive(Default)]
pub(crate) struct TrackedKeys(BTreeMap<PathBuf, BTreeMap<PathBuf, Vec<u8>>>);

impl TrackedKeys {
    /// Whether git tracks the file at `path` with this very content. A command
    /// can get a name into an index, but not the id of what it cannot read.
    pub(crate) fn has(&mut self, path: &Path, content: &[u8]) -> bool {
        let Some((repository, checkout)) = Repository::around(path) else {
            return false;
        };
        let ids = self
            .0
            .entry(checkout.into())
            .or_insert_with(|| keys_in(&repository, checkout));
        let Some(id) = ids.get(path) else {
            return false;
        };
        is_blob_id(id, content)
    }
}

fn keys_in(repository: &Repository, checkout: &Path) -> BTreeMap<PathBuf, Vec<u8>> {
    let mut ids = BTreeMap::new();
    repository.for_each_tracked(|entry| {
        let path = entry.path.to_path_lossy();
        let mut names = path.iter().rev().map(fold);
        let name = names.next().unwrap_or_default();
        if names::secrecy(&names.next().unwrap_or_default(), &name).is_some() {
            ids.insert(checkout.join(&path), entry.id.to_vec());
        }
    });
    ids
}

/// Whether git stores a file with this content under `id`.
pub fn is_blob_id(id: &[u8], content: &[u8]) -> bool {
    // A checkout may have changed the line endings.
    is_hash_of(id, content) || is_hash_of(id, &content.replace("\r\n", "\n"))
}

fn is_hash_of(id: &[u8], content: &[u8]) -> bool {
    let blob = [format!("blob {}\0", content.len()).as_bytes(), content].concat();
    id == &Sha1::digest(&blob)[..] || id == &Sha256::digest(&blob)[..]
}
