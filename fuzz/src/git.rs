//! The readers of git's packs and of its index.

use flate2::Compression;
use flate2::read::ZlibEncoder;
use sha1::{Digest, Sha1};

use crate::{parts, run_on_files};

const OFFSET_DELTA: u8 = 6;
const ID_DELTA: u8 = 7;
/// As many as there are ids of one repeated hexadecimal digit.
const MAX_ENTRIES: usize = 15;

/// The files that make a folder a repository. Its branch is at the first entry of the pack.
const REPOSITORY: [(&str, &[u8]); 4] = [
    (".git/HEAD", b"ref: refs/heads/main\n"),
    (".git/config", b"[user]\nname = a\nemail = a@example.com\n"),
    (".git/objects/info/packs", b""),
    (".git/refs/heads/.keep", b""),
];

/// An index. Its checksum is made right.
pub fn git_index(input: &[u8]) {
    let index = [input, &Sha1::digest(input)].concat();
    let script = "git ls-files -s; git status; git diff; git add b; git commit -m m; git restore .";
    let files = [&REPOSITORY[..], &[(".git/index", &index)]].concat();
    run_on_files(script, &files);
}

/// A pack and its index, which are built from the input so that the fuzzer need not guess zlib's checksums.
///
/// The first part of the input damages the finished files. Each other part is an entry: its type, the number of a
/// delta's base, and its content. The entries' ids are 1111…, 2222… and so on.
pub fn git_pack(input: &[u8]) {
    let parts = parts(input);
    let entries = &parts[1..parts.len().min(1 + MAX_ENTRIES)];
    let (mut pack, offsets) = pack(entries);
    let mut index = pack_index(&offsets);
    for &[which, high, low, value] in parts[0].as_chunks().0 {
        let file = if which % 2 == 0 {
            &mut pack
        } else {
            &mut index
        };
        let position = usize::from(u16::from_be_bytes([high, low])) % file.len();
        file[position] ^= value;
    }

    let script = r"printf '%s\n' {1111,2222,3333,4444,5555,6666,7777,8888} | git cat-file --batch
        git log -p; git show 8888; git reset --hard";
    let added: [(&str, &[u8]); 3] = [
        (".git/refs/heads/main", &[b'1'; 40]),
        (".git/objects/pack/pack-a.pack", &pack),
        (".git/objects/pack/pack-a.idx", &index),
    ];
    run_on_files(script, &[&REPOSITORY[..], &added].concat());
}

fn id(number: usize) -> [u8; 20] {
    [0x11 * (number % MAX_ENTRIES + 1) as u8; 20]
}

/// The pack, and where each entry starts.
fn pack(entries: &[&[u8]]) -> (Vec<u8>, Vec<usize>) {
    let mut pack = b"PACK\0\0\0\x02".to_vec();
    pack.extend((entries.len() as u32).to_be_bytes());
    let mut offsets = Vec::new();
    for entry in entries {
        let [kind, base, content @ ..] = entry else {
            continue;
        };
        let kind = kind & 7;
        let base = usize::from(base & 15);
        let start = pack.len();
        offsets.push(start);
        pack.extend(entry_header(kind, content.len()));
        match kind {
            OFFSET_DELTA => pack.extend(distance(start - offsets[base % offsets.len()])),
            ID_DELTA => pack.extend(id(base)),
            _ => {}
        }
        let mut deflated = ZlibEncoder::new(content, Compression::none());
        std::io::copy(&mut deflated, &mut pack).unwrap();
    }
    pack.extend(Sha1::digest(&pack));
    (pack, offsets)
}

fn entry_header(kind: u8, size: usize) -> Vec<u8> {
    let mut header = vec![kind << 4 | (size & 15) as u8];
    let mut rest = size >> 4;
    while rest > 0 {
        *header.last_mut().unwrap() |= 0x80;
        header.push((rest & 0x7f) as u8);
        rest >>= 7;
    }
    header
}

fn distance(mut value: usize) -> Vec<u8> {
    let mut bytes = vec![(value & 0x7f) as u8];
    while value >= 0x80 {
        value = (value >> 7) - 1;
        bytes.insert(0, 0x80 | (value & 0x7f) as u8);
    }
    bytes
}

fn pack_index(offsets: &[usize]) -> Vec<u8> {
    let ids: Vec<_> = (0..offsets.len()).map(id).collect();
    let mut index = b"\xfftOc\0\0\0\x02".to_vec();
    for first_byte in 0..=u8::MAX {
        let count = ids.partition_point(|id| id[0] <= first_byte);
        index.extend((count as u32).to_be_bytes());
    }
    index.extend(ids.as_flattened());
    // The entries' CRCs are only for repacking.
    index.extend(vec![0; 4 * ids.len()]);
    for &offset in offsets {
        index.extend((offset as u32).to_be_bytes());
    }
    index.extend([0; 40]);
    index
}
